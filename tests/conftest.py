import importlib
import os
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fairness_adversary as fa
from fairness_adversary.cli import app

ROOT = Path(__file__).parent.parent


def absent(reason):
    """CI has everything, so there a skip would hide a test that never runs."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or absent("Chromium is not on PATH")


@pytest.fixture(scope="session")
def rscript():
    return shutil.which("Rscript") or absent("R is not on PATH")


@pytest.fixture(scope="session")
def weasyprint():
    try:
        return importlib.import_module("weasyprint")
    except (ImportError, OSError) as error:
        absent(f"WeasyPrint, or the Pango library that it needs, is missing: {error}")


@pytest.fixture(scope="session")
def compas(data_dir):
    """The 5,278 defendants of the two large groups; a low risk score is favourable."""
    return fa.read_decisions(
        data_dir / "compas.csv",
        group="race",
        decision="score_text",
        favorable="Low",
        ignore="decile_score",
        keep_groups=["African-American", "Caucasian"],
    )


@pytest.fixture(scope="session")
def data_dir():
    """The folder that holds COMPAS and Adult, which the project does not ship."""
    folder = Path(os.environ.get("FAIRNESS_ADVERSARY_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "compas.csv").exists():
        absent("COMPAS and Adult are absent: set FAIRNESS_ADVERSARY_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def lending():
    """A generated population with a gap of about 0.25."""
    return fa.Decisions.from_frame(
        fa.lending_table(4000, rng=0),
        group="sex",
        decision="decision",
        favorable="approved",
        truth="repaid",
        score="score",
    )


@pytest.fixture
def loans_csv(tmp_path):
    path = tmp_path / "loans.csv"
    fa.lending_table(2000, rng=0).to_csv(path, index=False)
    return path


@pytest.fixture
def cli():
    """Runs a command in this process. One that reads a file gets the lending table's flags."""

    def run(command, *arguments):
        reads = command in ("stress", "forge", "detect", "assess", "plan")
        roles = ["--group", "sex", "--decision", "decision", "--favorable", "approved"] * reads
        words = [command, *roles, *map(str, arguments)]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    return run
