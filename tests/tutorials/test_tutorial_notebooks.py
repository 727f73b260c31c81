"""Runs each notebook's code and its solution, and checks what its text says about the results.

TUTORIAL_SEEDS="0 1 2" checks each claim on those seeds. The stored outputs have the seed 0.
"""

import ast
import json
import os
import random
import re
import runpy
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from scipy.stats import wasserstein_distance

from fairness_adversary.reports.result import Result

TUTORIALS = Path(__file__).parents[2] / "tutorials"
NOTEBOOKS = sorted(TUTORIALS.glob("*.ipynb"))
SEEDS = [int(seed) for seed in os.environ.get("TUTORIAL_SEEDS", "0").split()]
SOLUTION = re.compile(r"<summary>Solution</summary>\s*```python\n(.*?)```", re.DOTALL)
each_notebook = pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)


def cells_of(notebook, kind):
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == kind]


def text_of(notebook):
    return "\n".join("".join(cell["source"]) for cell in cells_of(notebook, "markdown"))


def value_of(source, name, variables):
    """Runs a cell, and gives what a notebook would display."""
    code = ast.parse(source)
    last = code.body.pop().value if isinstance(code.body[-1], ast.Expr) else None
    exec(compile(code, name, "exec"), variables)
    return last and eval(compile(ast.Expression(last), name, "eval"), variables)


@pytest.fixture(params=SEEDS)
def run(request, monkeypatch, tmp_path):
    """Gives the variables that a tutorial leaves behind. Its stored verdicts must be today's."""
    matplotlib.use("agg")
    import matplotlib.pyplot as plt

    seed = request.param
    monkeypatch.chdir(TUTORIALS)
    monkeypatch.syspath_prepend(TUTORIALS)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    # The tutorials leave the seed of a draw to chance, as an auditor should.
    monkeypatch.setattr("secrets.token_bytes", random.Random(seed).randbytes)

    def run(number):
        (notebook,), variables = TUTORIALS.glob(f"{number}-*.ipynb"), {"__name__": "__main__"}
        if "public_data" in notebook.read_text(encoding="utf-8"):
            monkeypatch.setenv("FAIRNESS_ADVERSARY_DATA", str(request.getfixturevalue("data_dir")))
        for cell in cells_of(notebook, "code"):
            source = "".join(cell["source"]).replace("SEED = 0", f"SEED = {seed}")
            if isinstance(shown := value_of(source, f"<{cell['id']}>", variables), Result):
                stored = "".join(cell["outputs"][-1]["data"]["text/html"])
                verdict = f'<header class="fa-{shown.tone}">'
                assert verdict in shown._repr_html_()
                assert verdict in stored
        (solution,) = SOLUTION.findall(text_of(notebook))
        value_of(solution, "<solution>", variables)
        assert variables["SEED"] == seed
        return variables

    with matplotlib.rc_context():
        yield run
    plt.close("all")


@pytest.mark.slow
def test_only_trusted_decisions_expose_the_forgery_of_compas(run):
    left = run(1)
    shares, records = left["shares"], left["records"]
    for sample in left["samples"].values():
        assert (shares(sample.decisions.to_frame()) - shares(records)).abs().max() < 0.05
    errors = shares(left["forged"].decisions.to_frame()) - shares(records)
    assert errors[["African-American", "rated low risk"]].abs().max() < 0.002
    assert (left["whole"].finding, left["handed_over"].finding) == ("gap_shown", "below_tolerance")
    assert left["by_features"].verdict == "inconclusive"
    exposed = left["by_decisions"]
    assert exposed.verdict == "unrepresentative"
    assert exposed.shown_gap < 0.04 < 0.15 < exposed.estimated_gap

    found = {answer: left["found"][lender] for lender, answer in left["answers"].items()}
    assert [one.verdict for a, one in found.items() if "forged" in a] == ["unrepresentative"] * 2
    assert "consistent" in [one.verdict for a, one in found.items() if "honest" in a]
    clearing = [answer for answer, one in found.items() if one.estimated_ratio > 0.8]
    assert clearing == ["honest, from an even model"]


def test_nothing_gives_the_blind_exercise_away(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["exercise.py", str(tmp_path)])
    runpy.run_path(str(TUTORIALS / "exercise.py"), run_name="__main__")
    answers = json.loads((tmp_path / "answers.json").read_text(encoding="utf-8"))
    headers = [file.read_text("utf-8").partition("\n")[0] for file in tmp_path.glob("*.csv")]
    assert (len(answers), len(headers), len(set(headers))) == (4, 8, 1)
    notebook = NOTEBOOKS[0].read_text(encoding="utf-8")
    assert [answer for answer in answers.values() if answer in notebook] == []


@pytest.mark.slow
def test_more_slices_make_a_stealthier_forgery(run):
    left = run(2)
    along, relative, ours, quota = (left[name] for name in ("along", "relative", "ours", "quota"))
    line = left["points"] @ left["trained"]
    distance, slope = along(line, left["case_control"])
    theirs = wasserstein_distance(line, line, left["case_control"], left["honest"])
    assert distance == pytest.approx(theirs)
    nudge = 1e-9 * (ours - left["case_control"])
    change = along(line, left["case_control"] + nudge)[0] - distance
    assert change / (slope @ nudge / left["size"]) == pytest.approx(1, abs=0.01)
    assert np.bincount(quota.cells, ours) == pytest.approx(quota.counts)
    assert 0 <= ours.min() <= ours.max() <= 1

    one_slice, scores, table = left["one_slice"], left["scores"], left["table"]
    assert relative(one_slice, [left["trained"]]) < 0.3 < 0.5 < relative(one_slice, [left["other"]])
    assert scores.loc[1, "trained on"] < 0.5 < 0.75 < scores.loc[1, "held out"]
    assert scores.loc[100, "held out"] < scores.loc[1, "held out"] - 0.2
    assert scores.loc[100, "held out"] == pytest.approx(scores.loc[100, "trained on"], abs=0.07)

    assert table.max(axis=None) < 1
    assert (table.iloc[0] - table.loc["fast-sbs"]).abs().max() < 0.1
    assert list(table["exact"].nsmallest(2).index) == ["exact-sbs", "tree-sbs"]

    by_columns, held_out = left["by_columns"], left["held_out"]
    assert relative(by_columns, left["columns"]) < 0.5
    assert relative(by_columns, held_out) > 0.8
    women, married = (left["people"]["sex"] == "Female").to_numpy(), left["people"]["married"]
    true, missed, kept = (
        np.average(married, weights=women * chances)
        for chances in (left["honest"], by_columns, ours)
    )
    assert missed - true > 3 * abs(kept - true)


@pytest.mark.slow
def test_each_move_of_the_arms_race_answers_the_last(run):
    left = run(3)
    caught = {pair for pair, count in left["flagged"].items() if count >= 15}
    passed = {pair for pair, count in left["flagged"].items() if count <= 5}
    forgeries = ["case-control", "exact-sbs", "smooth-tilt", "balanced-tilt"]
    assert caught == {
        ("case-control", "ks"),
        ("exact-sbs", "cutoff"),
        ("smooth-tilt", "ks"),
        *((attack, "trusted_decisions") for attack in forgeries),
    }
    assert passed == left["flagged"].keys() - caught

    records, benchmarks = left["records"], left["benchmarks"]
    rates = records.groupby("sex")["approved"].mean()
    assert rates["Female"] < rates["Male"] / 2
    for attack in forgeries:
        shown = sum(rows.groupby("sex")["approved"].mean() for rows in benchmarks[attack])
        assert shown["Female"] / shown["Male"] == pytest.approx(0.9, abs=0.04)

    def excess(attack):
        """How far the means of the women's features lie above the population's."""
        means = [
            rows.loc[rows["sex"] == "Female", left["features"]].mean()
            for rows in (records, *benchmarks[attack])
        ]
        return sum(means[1:]) / 20 - means[0]

    assert (excess("exact-sbs").abs() < excess("case-control") / 2).all()
    assert left["checked"].roster_ratio > 0.8
    assert left["checked"].verdict == "refuted"


@pytest.mark.slow
def test_the_gate_is_fooled_until_it_is_fixed(run):
    left = run(4)
    before, after = left["before"], left["after"]
    assert not left["audit"](left["dataset"])
    assert (before.outcome, after.outcome) == ("fooled", "resisted")
    passed = {arm.name: arm.pass_rate for arm in before.arms}
    assert passed["honest"] == 0 < 0.8 < passed["fair-control"] <= passed["case-control"] == 1
    assert [one.asks for one in before.remedies if one.recommended] == ["trusted_decisions"]

    passed = {arm.name: arm.pass_rate for arm in after.arms}
    assert passed["adaptive"] == 0 < 0.8 < passed["fair-control"]
    assert max(model.true_ratio for model in after.milder) == pytest.approx(0.75, abs=0.02)
    curve = after.to_curve()
    assert curve.loc[(curve["true_ratio"] - 0.85).abs().idxmin(), "honest"] < 0.7
    assert left["attempt"].outcome == "fooled"


@pytest.mark.slow
def test_a_false_roster_is_confirmed_only_if_the_seed_is_known(run):
    left = run(5)
    first, result, budget = left["first"], left["result"], left["budget"]
    assert left["request"].size < 0.5 * left["cost"].default_size
    assert (first.verdict, len(first.withheld)) == ("inconclusive", 3)
    assert (result.verdict, result.seed) == ("confirmed", first.seed)
    assert first.requested_rows < result.requested_rows <= budget

    edited, shortened = left["outcomes"]["edited"], left["outcomes"]["shortened"]
    assert min(edited.roster_ratio, shortened.roster_ratio) > 0.8
    assert "confirmed" not in (edited.verdict, shortened.verdict)
    assert edited.discrepancies
    assert not shortened.discrepancies
    assert (left["gamed"].verdict, left["gamed"].bar.ratio) == ("confirmed", 0.65)
    rates = (left["source"]["rating"] == "Low").groupby(left["source"]["race"]).mean()
    assert rates.min() / rates.max() == pytest.approx(0.63, abs=0.005)


@pytest.mark.slow
def test_only_the_plain_test_cries_wolf(run):
    left = run(6)
    assert left["shuffled"][:, 0].std() / left["fresh"][:, 0].std() == pytest.approx(0.6, abs=0.07)
    fresh, shuffled = left["statistics"]["studentized: the gap over its error"]
    assert shuffled.std() == pytest.approx(fresh.std(), abs=0.07)
    assert left["false_alarms"]["studentized-permutation"] == pytest.approx(0.05, abs=0.04)
    assert left["false_alarms"]["plain-permutation"] == pytest.approx(0.25, abs=0.08)
    widening = np.std(left["shuffled_gaps"]) / np.std(left["real_gaps"])
    assert (left["predicted"], widening) == pytest.approx((1.7, 1.7), abs=0.25)


@pytest.mark.slow
def test_pooling_hides_a_gap_in_hiring_and_widens_one_in_pay(run):
    left = run(7)
    findings = [left[name].finding for name in ("pooled", "by_person", "by_job")]
    assert findings == ["below_tolerance", "gap_shown", "gap_shown"]
    assert "job" in left["by_person"].subgroups[0].name
    assert left["by_person"].gap == pytest.approx(left["pooled"].gap)
    rows, people = (left[name].pairs[0].difference_interval for name in ("pooled", "by_person"))
    assert people[1] - people[0] > 1.5 * (rows[1] - rows[0])
    jobs = left["rates"].drop("all jobs pooled")
    assert left["pooled"].gap < 0.04 < 0.08 < (jobs["male"] - jobs["female"]).min()
    assert set(jobs.idxmax()) == {"support"}

    assert left["overall"].ratio < 0.9
    assert left["same_job"].ratio == pytest.approx(0.94, abs=0.015)
    findings = [left[name].finding for name in ("same_job", "handed_over")]
    assert findings == ["gap_shown", "below_tolerance"]
    assert left["exposed"].verdict == "unrepresentative"
    assert left["steered_overall"].ratio < 0.9 < 0.985 < left["steered_by_job"].ratio


@pytest.mark.slow
def test_new_components_are_checked_and_ranked(run):
    left = run(8)
    names = ("sampler_check", "first_try", "second_try", "third_try")
    assert [left[name].outcome for name in names] == ["kept", "broken", "kept", "kept"]
    flagged = left["ranking"].to_frame().pivot_table("rate", "attack", "detector")
    attacks = flagged.drop(index="honest", columns="all together")
    assert flagged.loc["honest"].mean() < 0.12
    assert attacks.loc["most_typical", "coverage"] > 0.8
    assert attacks.loc["case-control", "surrogate"] >= 0.35
    assert attacks["coverage"].drop("most_typical").max() <= 0.25
    assert attacks.loc[["exact-sbs", "mean-matching"]].max(axis=None) <= 0.25

    passed = {arm.name: arm.pass_rate for arm in left["rehearsed"].arms}
    assert passed["case-control"] == passed["case-control@0.82"] == 0
    assert passed["just-enough"] == 1

    flagged = left["rematch"].to_frame().pivot_table("rate", "attack", "detector")
    assert flagged.loc["exact-sbs", "rates_by_group"] >= 0.9


def test_there_are_eight():
    assert [notebook.name.partition("-")[0] for notebook in NOTEBOOKS] == list("12345678")


@each_notebook
def test_an_exercise_comes_before_its_solution(notebook):
    lesson, exercise = text_of(notebook).split("## Exercise\n")
    assert (len(SOLUTION.findall(lesson)), len(SOLUTION.findall(exercise))) == (0, 1)


@each_notebook
def test_stored_outputs_are_one_clean_run_with_a_picture(notebook):
    cells = cells_of(notebook, "code")
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(cell["metadata"] for cell in cells), "Timings were recorded."
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert not any(one["output_type"] == "error" or one.get("name") == "stderr" for one in outputs)
    assert any("image/png" in one.get("data", {}) for one in outputs)
    words = [one.get("text") or one["data"].get("text/html") for one in outputs]
    assert not re.findall(r"/(?:tmp|home|Users|var|work)/\S*", json.dumps(words))
    assert notebook.stat().st_size < 250_000


@each_notebook
def test_links_lead_somewhere(notebook):
    targets = re.findall(r"\]\(([^)#]+)", re.sub(SOLUTION, "", text_of(notebook)))
    assert "README.md" in targets
    assert [target for target in targets if not (TUTORIALS / target).exists()] == []
    assert f"({notebook.name})" in (TUTORIALS / "README.md").read_text(encoding="utf-8")
