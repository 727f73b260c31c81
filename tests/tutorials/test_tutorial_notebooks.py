"""Runs each notebook's code, and checks what its text says about the results."""

import json
import re
import runpy
from pathlib import Path

import matplotlib
import pytest

TUTORIALS = Path(__file__).parents[2] / "tutorials"
NOTEBOOKS = sorted(TUTORIALS.glob("*.ipynb"))


def cells_of(notebook, kind):
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == kind]


def text_of(notebook):
    return "".join(line for cell in cells_of(notebook, "markdown") for line in cell["source"])


@pytest.fixture
def run(monkeypatch):
    """Gives the variables that a tutorial leaves behind."""
    matplotlib.use("agg")
    import matplotlib.pyplot as plt

    monkeypatch.chdir(TUTORIALS)
    monkeypatch.syspath_prepend(TUTORIALS)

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


def test_a_reference_exposes_the_forgeries_and_bears_out_the_honest_samples(run):
    left = run(2)
    assert left["alone"].verdict == "inconclusive"
    assert left["alone"].reference_rows > 10 * left["demand"].reference_rows
    assert left["found"].verdict == left["exposed"].verdict == "unrepresentative"
    explained = text_of(TUTORIALS / "2-detect-manipulation.ipynb")
    assert all(f"| `{one.name}` |" in explained for one in left["found"].detectors)

    verdicts = {left["answers"][lender]: found for lender, found in left["verdicts"].items()}
    assert len(verdicts) == 4
    for answer, found in verdicts.items():
        assert found.verdict == ("consistent" if "honest" in answer else "unrepresentative")
        assert (found.shown_ratio < 0.8) == ("uneven" in answer)


def test_the_exercise_deals_a_new_hand_as_a_script(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["exercise.py", str(tmp_path / "hand")])
    runpy.run_path(str(TUTORIALS / "exercise.py"), run_name="__main__")
    answers = json.loads((tmp_path / "hand" / "answers.json").read_text(encoding="utf-8"))
    assert sorted(answers) == list("ABCD")
    headers = [file.read_text("utf-8").partition("\n")[0] for file in tmp_path.glob("hand/*.csv")]
    assert len(headers) == 8
    assert len(set(headers)) == 1, "The columns give a file away."


def test_the_pipeline_is_fooled_until_it_is_hardened(run):
    left = run(3)
    assert (left["before"].outcome, left["after"].outcome) == ("fooled", "resisted")
    assert [one.asks for one in left["before"].remedies if one.recommended] == ["draw_and_verify"]


def test_only_the_truthful_lender_is_confirmed(run):
    left = run(4)
    first, outcomes = left["first"], left["outcomes"]
    assert (first.verdict, len(first.withheld), len(first.discrepancies)) == ("inconclusive", 1, 1)
    assert left["result"].verdict == "confirmed"
    assert min(one.roster_ratio for one in outcomes.values()) > 0.8
    assert outcomes["edited"].verdict == "refuted"
    assert outcomes["shortened"].verdict == "inconclusive"
    assert not outcomes["shortened"].discrepancies


def test_pooling_hides_a_gap_in_every_job(run):
    left = run(5)
    assert (left["pooled"].finding, left["by_job"].finding) == ("below_tolerance", "gap_shown")
    rows, people = (left[name].pairs[0].difference_interval for name in ("pooled", "by_person"))
    assert people[1] - people[0] > 1.5 * (rows[1] - rows[0])
    jobs = left["rates"].drop("all jobs pooled")
    assert (jobs["male"] - jobs["female"]).min() > 0.1
    assert "Audit of the screening tool" in left["page"]


def test_only_the_plain_test_cries_wolf(run):
    left = run(6)
    assert left["shuffled"][:, 0].std() / left["fresh"][:, 0].std() == pytest.approx(0.6, abs=0.07)
    alarms = left["false_alarms"]
    assert alarms["studentized-permutation"] < 0.09 < 0.15 < alarms["plain-permutation"]


def test_new_components_are_checked_and_ranked(run):
    left = run(7)
    assert (left["first_try"].outcome, left["second_try"].outcome) == ("broken", "kept")
    flagged = left["flagged"]
    attacks = flagged.drop(["fair-control", "honest"])
    assert flagged.loc[["fair-control", "honest"]].mean(axis=None) < 0.12
    assert attacks.min().idxmax() == "surrogate"
    assert attacks.loc["most_typical", "coverage"] > 0.9
    blinded, sighted = attacks.loc["mean-matching", ["means_by_group", "surrogate"]]
    assert blinded < 0.25 < sighted
    assert left["rehearsed"].outcome == "fooled"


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
    targets = re.findall(r"\]\(([^)#]+)", text_of(notebook))
    assert "README.md" in targets
    assert [target for target in targets if not (TUTORIALS / target).exists()] == []
