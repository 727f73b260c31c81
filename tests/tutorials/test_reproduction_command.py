"""Runs the smallest parts of the reproduction, through its command."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

COMMAND = Path(__file__).parents[2] / "experiments" / "reproduce"


def reproduce(out, *words, **environment):
    command = [sys.executable, COMMAND, *words, "--quick", "--out", out]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("reproduction")
    parts = ("runtime", "synthetic", "level", "compas")
    done = reproduce(out, *parts, "--runs", "1", FAIRNESS_ADVERSARY_DATA=str(out))
    return out, done.stdout


def test_each_part_gives_a_table_and_a_plot(first_run):
    out, printed = first_run
    for part in ("runtime", "synthetic", "level"):
        assert f"## {part}, runs: 1" in printed
        assert (out / f"{part}-quick.png").read_bytes().startswith(b"\x89PNG")


def test_a_part_without_its_data_says_so(first_run):
    assert "## compas: skipped. No compas.csv" in first_run[1]


def test_attacks_close_the_gap_and_sbs_stays_nearer_than_case_control(first_run):
    table = pd.read_csv(first_run[0] / "synthetic-quick.csv").set_index(["sampler", "alpha"])
    assert table.drop("honest", level="sampler")["gap"].max() < 0.02
    assert table.loc[("exact-sbs", "0.6"), "held-out ratio"] < 0.5


def test_the_speed_up_is_over_the_quicker_version_of_the_papers_solver(first_run):
    out, printed = first_run
    table = pd.read_csv(out / "runtime-quick.csv").query("rows == 2000").set_index("solver")
    seconds = table["seconds"]
    speed_up = min(seconds["FastSBS"], seconds["FastSBS in NumPy"]) / seconds["exact-sbs"]
    assert f"| 2000 | exact-sbs over FastSBS | – | – | {speed_up:.2f} (" in printed
    assert table.loc["exact-sbs", "ratio"] < 1
    assert (out / "runtime-quick-exact.png").read_bytes().startswith(b"\x89PNG")


def test_the_plain_test_loses_its_level(first_run):
    rejected = pd.read_csv(first_run[0] / "level-quick.csv").set_index(["test", "base rate"])
    plain, studentized = (
        rejected.loc[(f"{name}-permutation", 0.9), "rejected"] for name in ("plain", "studentized")
    )
    assert studentized < 0.12 < plain


def test_resuming_makes_only_the_missing_runs(first_run, tmp_path):
    saved = pd.read_csv(first_run[0] / "level-quick.csv")
    saved.to_csv(tmp_path / "level-quick.csv", index=False)
    progress = reproduce(tmp_path, "level", "--runs", "2", "--resume").stderr
    assert "run 1 of 2" not in progress
    first, second = (one for _, one in pd.read_csv(tmp_path / "level-quick.csv").groupby("run"))
    pd.testing.assert_frame_equal(first, saved)
    assert list(second["rejected"]) != list(first["rejected"])
