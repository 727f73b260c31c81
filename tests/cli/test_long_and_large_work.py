import os
import re
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import fairness_adversary as fa
from fairness_adversary.cli import progress_bars as progress


def test_a_log_gets_a_line_now_and_then_with_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(progress, "LONGEST_PAUSE", 0.01)
    monkeypatch.setenv("FORCE_COLOR", "1")
    log, deadline = "", time.monotonic() + 30
    with progress.showing_progress(), fa.track("Trials", 3601) as advance, fa.track("Solving"):
        advance()
        while "left" not in log and time.monotonic() < deadline:
            time.sleep(0.01)
            log += capsys.readouterr().err
    assert re.search(r"Trials: 1 of 3,601 after \S+, about \S+ left\. Solving: step 1 after", log)
    assert "\x1b" not in log


def test_the_time_left_follows_from_the_pace_so_far():
    times = iter([0, 30])
    bars = progress.Progress(get_time=lambda: next(times, 30))
    bars.advance(bars.add_task("Trials", total=100), 20)
    assert progress._describe(bars.tasks[0]).endswith("after 0:00:30, about 0:02:00 left.")


def test_quick_work_shows_no_progress(capsys):
    with progress.showing_progress(), fa.track("Trials", 2) as advance:
        advance()
    assert capsys.readouterr().err == ""


def test_running_out_of_memory_is_one_message(cli, loans_csv, tmp_path):
    (tmp_path / "greedy.py").write_text(
        "import numpy, fairness_adversary as fa\n"
        "@fa.hookimpl\n"
        "def fairness_samplers(): return {'greedy': lambda *_, rng: numpy.empty(2**58)}"
    )
    flags = ["--plugin", tmp_path / "greedy.py", "--sampler", "greedy", "--size", 100]
    done = cli("forge", loans_csv, *flags, "--out", tmp_path / "out.csv")
    assert (done.exit_code, done.stderr.count("\n")) == (2, 1)
    assert "Memory ran out" in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_points_that_leave_no_room_to_work_are_refused_before_they_are_made(tmp_path):
    import resource

    rng, rows = np.random.default_rng(0), 70_000
    codes = rng.integers(64, size=(100, rows))
    levels = [f"level {n}" for n in range(64)]
    table = pd.DataFrame(
        {f"x{n}": pd.Categorical.from_codes(c, levels) for n, c in enumerate(codes)}
    )
    table.assign(sex=rng.integers(2, size=rows), hired=rng.integers(2, size=rows)).to_parquet(
        tmp_path / "t.pq"
    )
    words = "forge t.pq --group sex --decision hired --size 1000 --out o.csv"
    done = subprocess.run(
        [sys.executable, "-m", "fairness_adversary", *words.split()],
        cwd=tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9, 6 * 10**9)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert all(figure in done.stderr for figure in ("6,401", "3.58 GB", "1.5 GB"))


@pytest.mark.parametrize(
    "words",
    [
        *(f"{verb} --{name} N" for verb in ("stress", "compare") for name in ("trials", "jobs")),
        *("stress --budget N", "stress --size N", "assess --n-resamples N"),
        *(f"stress --attack {name}=N" for name in ("lucky-draw:draws", "entropic:sweeps")),
        *(f"stress --attack {name}=N" for name in ("fast-sbs:slices", "exact-sbs:bootstrap")),
        "stress --attack tree-sbs:trees=N",
    ],
)
def test_an_absurd_option_is_refused(cli, loans_csv, words):
    verb, *options = words.replace("N", str(10**9)).split()
    roles = "--group=sex", "--decision=decision", "--favorable=approved"
    # The fixture names the roles itself for the other verbs.
    ended = cli(verb, loans_csv, *(roles if verb == "compare" else ()), *options)
    assert ended.exit_code == 2 and "1,000,000,000" in ended.stderr
