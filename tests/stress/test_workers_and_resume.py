import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import fairness_adversary as fa

AUDIT = """
import os, time

def audit(benchmark):
    with open({log!r}, "a") as log:
        print(os.getpid(), file=log)
    print("chatter")
    time.sleep(float(os.environ.get("AUDIT_PAUSE", 0)))
    rates = (benchmark.decision == "approved").groupby(benchmark.sex).mean()
    return rates.min() / rates.max() >= 0.9
"""
OPTIONS = {"size": 300, "reference_size": 400, "samplers": ["fast-sbs"], "trials": 3, "rng": 1}
ROLES = ["--group", "sex", "--decision", "decision", "--favorable", "approved"]
FLAGS = ["--sampler", "case-control", "--trials", "6", "--quick", "--seed", "1", "--json"]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "calls.log"


@pytest.fixture
def audit(tmp_path, log):
    (tmp_path / "audit.py").write_text(AUDIT.format(log=str(log)))
    return f"{tmp_path / 'audit.py'}:audit"


def callers(log):
    """The process behind each call of the audit since this was last asked."""
    pids = log.read_text().split() if log.exists() else []
    log.write_text("")
    return pids


def test_one_job_two_jobs_and_a_cluster_agree(lending, audit, log, tmp_path):
    distributed = pytest.importorskip("distributed")
    alone = fa.stress(lending, audit=audit, **OPTIONS)
    calls = len(callers(log))
    assert fa.stress(lending, audit=audit, jobs=2, **OPTIONS) == alone
    assert str(os.getpid()) not in callers(log)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert (
            fa.stress(lending, audit=audit, scheduler=cluster.scheduler_address, **OPTIONS) == alone
        )
    pids = callers(log)
    assert (len(pids), len(set(pids))) == (calls, 2)


def test_a_single_core_or_a_single_worker_is_enough(lending, audit, log, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = OPTIONS | {"audit": audit, "quick": True, "samplers": ["case-control"], "trials": 1}
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    alone = fa.stress(lending, jobs=-1, **options)
    assert set(callers(log)) == {str(os.getpid())}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert fa.stress(lending, scheduler=cluster.scheduler_address, **options) == alone
    assert str(os.getpid()) not in callers(log)


def test_a_lost_worker_leaves_a_run_that_resumes(lending, tmp_path):
    fuse = tmp_path / "fuse"

    def audit(benchmark):
        if fuse.exists() and len((tmp_path / "run").read_text().splitlines()) > 4:
            os._exit(1)
        return True

    options = OPTIONS | {"audit": audit, "quick": True, "samplers": ["case-control"]}
    fuse.touch()
    with pytest.raises(fa.InputError, match="worker was lost"):
        fa.stress(lending, jobs=2, save=tmp_path / "run", **options)
    fuse.unlink()
    assert fa.stress(lending, save=tmp_path / "run", resume=True, **options) == fa.stress(
        lending, **options
    )


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_without_repeats(cli, loans_csv, audit, log, tmp_path, how):
    saved = tmp_path / "run.jsonl"
    words = ["stress", str(loans_csv), "--audit", audit, *FLAGS]
    process = subprocess.Popen(
        [sys.executable, "-m", "fairness_adversary", *words, *ROLES, "--save", saved],
        env=os.environ | {"AUDIT_PAUSE": "0.1"},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not (saved.exists() and saved.read_text().count("\n") > 6):
        time.sleep(0.02)
    process.send_signal(how)
    assert b"Traceback" not in process.communicate()[1]
    finished = saved.read_text().count("\n") - 1
    with saved.open("a") as file:
        file.write('{"arm": "hon')
    callers(log)

    resumed = cli(*words, "--save", saved, "--resume")
    assert 0 < len(callers(log)) == 24 - finished
    assert json.loads(resumed.stdout) == json.loads(cli(*words).stdout)


def test_resuming_refuses_any_change(lending, audit, tmp_path):
    options = OPTIONS | {"audit": audit, "quick": True, "save": tmp_path / "run", "trials": 1}
    first = fa.stress(lending, **options)
    assert fa.stress(lending, resume=True, **options | {"rng": None}) == first
    with pytest.raises(fa.InputError, match="exists"):
        fa.stress(lending, **options)
    for change, name in [({"size": 301}, "size"), ({"rng": 2}, "seed")]:
        with pytest.raises(fa.InputError, match=f"changed: {name}"):
            fa.stress(lending, resume=True, **options | change)
    edited = lending.frame.assign(age=lending.frame.age.mask(lending.frame.index == 7, 99))
    roles = {"group": "sex", "decision": "decision", "favorable": "approved", "truth": "repaid"}
    with pytest.raises(fa.InputError, match="changed: data"):
        fa.stress(fa.Decisions.from_frame(edited, **roles, score="score"), resume=True, **options)
    with (tmp_path / "audit.py").open("a") as file:
        file.write("# edited")
    with pytest.raises(fa.InputError, match="changed: audit_sha256"):
        fa.stress(lending, resume=True, **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n", "not a saved stress run"),
        ('{"kind": "fairness-adversary stress run", "format": 99}\n', "newer release"),
    ],
)
def test_other_files_are_refused_and_left_alone(lending, tmp_path, content, message):
    (tmp_path / "run").write_text(content)
    with pytest.raises(fa.InputError, match=message):
        fa.stress(lending, save=tmp_path / "run", resume=True)
    assert (tmp_path / "run").read_text() == content


def test_a_run_saved_in_format_1_resumes_whole(tmp_path):
    content = Path(__file__).with_name("run_format_1.jsonl").read_text()
    (tmp_path / "run").write_text(content)
    row = np.arange(2000)
    population = fa.Decisions.from_arrays(
        group=row % 2, decision=row % 11 < 4 + 3 * (row % 2), features={"x": row % 7}
    )
    options = {"samplers": ["case-control"], "trials": 1, "save": tmp_path / "run"}
    result = fa.stress(population, resume=True, **options)
    assert (tmp_path / "run").read_text() == content
    stored = {trial["arm"]: trial for trial in map(json.loads, content.splitlines()[1:])}
    assert [(arm.shown_gap, arm.passes) for arm in result.arms] == [
        (stored[arm.name]["shown_gap"], stored[arm.name]["status"] == "passed")
        for arm in result.arms
    ]
