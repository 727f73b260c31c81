import contextlib
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import joblib
import loky
import psutil
import pytest

import fairness_adversary as fa
from fairness_adversary.trials import workers
from fairness_adversary.trials.task_queue import TaskQueue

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
OPTIONS = {"size": 300, "reference_size": 400, "samplers": ["case-control"], "trials": 3, "rng": 1}
QUICK = OPTIONS | {"quick": True, "trials": 1}
SPY = """
import os
import fairness_adversary as fa

def spy(population, quota, *, rng):
    with open({log!r}, "a") as log:
        print(os.getpid(), file=log)
    return fa.find_component("sampler", "case-control")(population, quota, rng=rng)

@fa.hookimpl
def fairness_samplers():
    return {{"spy": spy}}

@fa.hookimpl
def fairness_audits():
    return {{"mine": lambda benchmark: True}}
"""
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


@pytest.mark.slow
def test_one_job_two_jobs_and_a_cluster_agree(lending, audit, log, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = OPTIONS | {"samplers": None, "trials": 12, "audit": audit}
    alone = fa.stress(lending, **options)
    calls = len(callers(log))
    assert fa.stress(lending, jobs=2, **options) == alone
    assert str(os.getpid()) not in callers(log)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert fa.stress(lending, scheduler=cluster.scheduler_address, **options) == alone
    pids = callers(log)
    assert (len(pids), len(set(pids))) == (calls, 2)


@pytest.mark.slow
def test_a_single_core_or_a_single_worker_is_enough(lending, audit, log, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = OPTIONS | {"audit": audit, "quick": True, "trials": 1}
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    alone = fa.stress(lending, jobs=-1, **options)
    assert set(callers(log)) == {str(os.getpid())}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert fa.stress(lending, scheduler=cluster.scheduler_address, **options) == alone
    assert str(os.getpid()) not in callers(log)


@pytest.mark.slow
def test_a_lost_worker_leaves_a_run_that_resumes(lending, tmp_path):
    fuse = tmp_path / "fuse"

    def audit(benchmark):
        if fuse.exists() and len((tmp_path / "run").read_text().splitlines()) > 4:
            os._exit(1)
        return True

    options = OPTIONS | {"audit": audit, "quick": True}
    fuse.touch()
    with pytest.raises(fa.InputError, match="worker was lost"):
        fa.stress(lending, jobs=2, save=tmp_path / "run", **options)
    fuse.unlink()
    assert fa.stress(lending, save=tmp_path / "run", resume=True, **options) == fa.stress(
        lending, **options
    )


@pytest.mark.slow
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
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    finished = saved.read_text().count("\n") - 1
    with saved.open("a") as file:
        file.write('{"arm": "hon')
    callers(log)

    resumed = cli(*words, "--save", saved, "--resume")
    replayed = 4  # One trial of each arm.
    assert finished < 24
    assert len(callers(log)) <= 24 - finished + replayed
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


@pytest.mark.slow
def test_jobs_work_under_any_joblib_backend_and_inside_its_workers(lending):
    options = OPTIONS | {"audit": lambda b: len(b) > 1, "quick": True}
    alone = fa.stress(lending, **options)
    with joblib.parallel_config(backend="threading"):
        assert fa.stress(lending, jobs=2, **options) == alone
    nested = joblib.delayed(fa.stress)(lending, jobs=2, **options)
    assert joblib.Parallel(2)([nested])[0].arms == alone.arms


@pytest.mark.slow
def test_what_an_audit_leaves_running_in_a_worker_does_not_hold_up_the_run(lending, log):
    def audit(benchmark):
        (helper,) = joblib.Parallel(2)([joblib.delayed(os.getpid)()])
        log.write_text(str(helper))
        threading.Thread(target=time.sleep, args=[1000]).start()
        return True

    assert fa.stress(lending, audit=audit, jobs=2, **QUICK).arms[0].passes == 1
    with contextlib.suppress(psutil.NoSuchProcess):
        helper, deadline = psutil.Process(int(log.read_text())), time.monotonic() + 20
        while helper.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_a_process_that_may_have_no_children_runs_the_trials_itself(
    lending, audit, log, monkeypatch
):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    fa.stress(lending, audit=audit, jobs=2, **QUICK)
    assert set(callers(log)) == {str(os.getpid())}


@pytest.mark.slow
def test_the_command_gives_all_cores_to_a_long_run_of_a_stock_audit_alone(
    cli, loans_csv, audit, log, tmp_path, monkeypatch
):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    (tmp_path / "spy.py").write_text(SPY.format(log=str(log)))
    words = ["stress", loans_csv, "--plugin", tmp_path / "spy.py", "--sampler", "spy"]
    words += ["--trials", 4, "--quick", "--seed", 1, "--json"]
    monkeypatch.setattr(workers, "_SECONDS_ALONE", 1000)
    short = cli(*words).stdout
    assert set(callers(log)) == {str(os.getpid())}
    monkeypatch.setattr(workers, "_SECONDS_ALONE", 0)
    # Workers join in once they have started, which a run this short need not outlast.
    monkeypatch.setattr(workers._Workers, "are_ready", lambda _: False)
    assert cli(*words).stdout == short
    assert set(callers(log)) == {str(os.getpid())}
    monkeypatch.setattr(workers._Workers, "are_ready", lambda _: True)
    assert (spread := cli(*words).stdout) == short
    assert len(shared := set(callers(log))) == 2 and str(os.getpid()) in shared
    assert cli(*words, "--jobs", 1).stdout == spread
    for own in (audit, "mine"):
        assert cli(*words, "--audit", own).exit_code == 0
    monkeypatch.setattr(workers, "usable_bytes", lambda: 1_500_000_000)
    assert cli(*words).stdout == spread
    assert set(callers(log)) == {str(os.getpid())}


@pytest.mark.slow
@pytest.mark.parametrize("dies", ["worker", "caller"])
def test_a_shared_run_ends_if_either_side_does(lending, monkeypatch, dies):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    monkeypatch.setattr(workers, "_SECONDS_ALONE", 0)
    monkeypatch.setattr(workers._Workers, "are_ready", lambda _: True)
    caller = os.getpid()

    def sampler(population, quota, *, rng):
        if os.getpid() != caller:
            os._exit(1) if dies == "worker" else time.sleep(1000)
        time.sleep(0.2)  # Meanwhile the worker is given its tasks.
        if dies == "caller":
            raise KeyboardInterrupt
        return fa.find_component("sampler", "case-control")(population, quota, rng=rng)

    options = OPTIONS | {"samplers": [sampler], "detectors": ["gap"], "quick": True, "jobs": None}
    with pytest.raises(fa.InputError if dies == "worker" else KeyboardInterrupt):
        fa.compare(lending, **options)


def test_an_interrupted_run_still_hands_over_what_its_workers_finished(monkeypatch):
    relayed = threading.Event()

    def work_off(queue, at_once):
        yield from iter(lambda: queue.take("worker"), None)
        relayed.set()

    def long_trial(arm, split):
        assert relayed.wait(20)
        raise KeyboardInterrupt

    helpers = SimpleNamespace(work_off=work_off)
    monkeypatch.setattr(workers._Unhurried, "_ready_helpers", lambda *_: helpers)
    experiment = SimpleNamespace(is_safe_in_parallel=True, run=long_trial)
    tasks, kept = [("arm", split) for split in range(4)], []
    with pytest.raises(KeyboardInterrupt), workers.open_workers(experiment, None, None) as runner:
        kept.extend(runner(tasks))
    assert kept == tasks[1:]


def test_a_split_stays_with_one_worker_until_another_has_nothing_to_do():
    tasks = [(arm, split) for split in range(5) for arm in "abcd"]
    queue, hands = TaskQueue(tasks), ([], [])
    while queue:
        for worker, hand in enumerate(hands):
            hand.append(queue.take(worker))
    assert sorted(hands[0] + hands[1]) == sorted(tasks) and queue.take(0) is None
    assert set.intersection(*({split for _, split in hand} for hand in hands)) == {4}


@pytest.mark.slow
def test_a_cluster_without_workers_is_named_as_the_cause(lending, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 1)
    with (
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        pytest.raises(fa.InputError, match="no workers"),
    ):
        fa.stress(lending, scheduler=cluster.scheduler_address, **QUICK)


def test_a_worker_with_another_version_runs_no_trial(monkeypatch):
    shipment = workers._Shipment(SimpleNamespace(files=[]))
    monkeypatch.setattr(workers, "version", lambda name: "0.0.1")
    with pytest.raises(fa.InputError, match=r"has fairness-adversary 0\.0\.1"):
        assert shipment.experiment
