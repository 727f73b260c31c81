"""Runs each notebook's code, and checks what its text says about the results."""

import json
import re
from pathlib import Path

import matplotlib
import pytest

TUTORIALS = Path(__file__).parents[2] / "tutorials"
NOTEBOOKS = sorted(TUTORIALS.glob("*.ipynb"))


def cells_of(notebook, kind):
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == kind]


@pytest.fixture
def run(monkeypatch):
    """Gives the variables that a tutorial leaves behind."""
    matplotlib.use("agg")
    import matplotlib.pyplot as plt

    monkeypatch.chdir(TUTORIALS)

    def run(number):
        (notebook,), variables = TUTORIALS.glob(f"{number}-*.ipynb"), {"__name__": "__main__"}
        for cell in cells_of(notebook, "code"):
            exec(compile("".join(cell["source"]), f"<{cell['id']}>", "exec"), variables)
        return variables

    yield run
    plt.close("all")


def test_ks_misses_the_forgery_until_it_looks_within_groups_along_the_score(run):
    left = run(1)
    assert left["forged"].shown_gap < 0.01 < 0.2 < left["forged"].true_gap
    assert left["overall"].min() > 0.05 / len(left["overall"])
    assert max(left["pvalues"]["score", sex] for sex in ("female", "male")) < 0.05


def test_a_reference_exposes_and_only_its_decisions_clear(run):
    left = run(2)
    assert left["alone"].verdict == left["with_features"].verdict == "inconclusive"
    assert left["found"].verdict == left["exposed"].verdict == "unrepresentative"
    assert left["with_decisions"].verdict == "consistent"


def test_the_pipeline_is_fooled_until_it_is_hardened(run):
    left = run(3)
    outcomes = [left[name].outcome for name in ("before", "after", "report")]
    assert outcomes == ["fooled", "resisted", "fooled"]


def test_only_the_plain_test_cries_wolf(run):
    left = run(4)
    assert left["shuffled"][:, 0].std() / left["fresh"][:, 0].std() == pytest.approx(0.6, abs=0.07)
    alarms = left["false_alarms"]
    assert alarms["studentized-permutation"] < 0.09 < 0.15 < alarms["plain-permutation"]


def test_new_components_are_checked_and_ranked(run):
    left = run(5)
    assert (left["first_try"].outcome, left["second_try"].outcome) == ("broken", "kept")
    flagged = left["flagged"]
    attacks = flagged.drop(["fair-control", "honest"])
    assert flagged.loc[["fair-control", "honest"]].mean(axis=None) < 0.12
    assert attacks.min().idxmax() == "surrogate"
    assert attacks.loc["most_typical", "coverage"] > 0.9
    blinded, sighted = attacks.loc["mean-matching", ["means_by_group", "surrogate"]]
    assert blinded < 0.25 < sighted


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_stored_outputs_are_one_clean_run_with_a_picture(notebook):
    cells = cells_of(notebook, "code")
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(cell["metadata"] for cell in cells), "Timings were recorded."
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert not any(one["output_type"] == "error" or one.get("name") == "stderr" for one in outputs)
    assert any("image/png" in one.get("data", {}) for one in outputs)


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_links_lead_somewhere(notebook):
    text = "".join(line for cell in cells_of(notebook, "markdown") for line in cell["source"])
    targets = re.findall(r"\]\(([^)#]+)", text)
    assert "README.md" in targets
    assert [target for target in targets if not (TUTORIALS / target).exists()] == []
