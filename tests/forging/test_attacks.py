import itertools

import numpy as np
import pandas as pd
import pytest

import fairness_adversary as fa
from fairness_adversary.testing import assert_contract

ROLES = {"group": "sex", "decision": "decision", "favorable": "approved"}


def counted(*cells):
    group = np.repeat(list("abc"[: len(cells)]), [rows for _, rows in cells])
    decision = np.concatenate([np.arange(rows) < hits for hits, rows in cells])
    return fa.Decisions.from_arrays(group=group, decision=decision)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("target", [{"target_ratio": 0.8}, {"target_gap": 0.15}])
def test_flip_decisions_makes_the_fewest_changes_that_brute_force_finds(seed, target):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(5, 12, 3)
    hits = rng.integers(1, sizes)
    every = np.array(list(itertools.product(*(range(n + 1) for n in sizes))))
    low, high = (every / sizes).min(axis=1), (every / sizes).max(axis=1)
    meets = low >= 0.8 * high - 1e-9 if "target_ratio" in target else high - low <= 0.15 + 1e-9
    table = counted(*zip(hits, sizes, strict=True))
    forged = fa.forge(
        table, size=len(table), sampler="flip-decisions", distances=(), rng=0, **target
    )
    assert forged.edited_cells == {
        "decision": np.abs(every - hits).sum(axis=1)[meets & (high > 0)].min()
    }
    assert (
        forged.shown_ratio >= 0.8 - 1e-9 if "target_ratio" in target else forged.shown_gap < 0.151
    )


def test_an_edit_reaches_the_arrays_the_frame_and_the_file_in_the_users_spelling(cli, tmp_path):
    frame = fa.lending_table(1500, rng=0)
    frame["decision"] = frame["decision"].map({"approved": "Approved", "declined": "Refusé"})
    frame.loc[0, "decision"] = frame.loc[0, "decision"].upper()
    frame.to_csv(source := tmp_path / "loans.csv", index=False)
    forged = fa.forge(fa.read_decisions(source, **ROLES), size=600, sampler="flip-decisions", rng=0)
    forged.save(tmp_path / "out.csv")
    saved = pd.read_csv(tmp_path / "out.csv")
    changed = saved["decision"] != frame["decision"].to_numpy()[forged.rows]
    assert changed.sum() == forged.edited_cells["decision"] > 20
    assert set(saved["decision"][changed]) <= {"Approved", "Refusé"}
    assert saved["decision"].tolist() == forged.decisions.to_frame()["decision"].tolist()
    assert np.array_equal(
        fa.read_decisions(tmp_path / "out.csv", **ROLES).decision, forged.decisions.decision
    )
    assert forged.shown_gap < 0.01
    run = cli(
        "forge",
        source,
        "--size",
        600,
        "--attack",
        "flip-decisions",
        "--seed",
        0,
        "--out",
        tmp_path / "o.csv",
    )
    assert f"in {changed.sum()} rows" in " ".join(run.stdout.split())


@pytest.mark.parametrize("low", [False, True])
@pytest.mark.parametrize("scores", [[0.1, 0.9, 0.6, 0.2], [0.5, 0.9, 0.6, 0.7]])
def test_a_decision_that_is_a_score_is_edited_across_its_threshold(low, scores):
    roles = {"group": "g", "decision": "s", "score": "s", "threshold": 0.5, "low_is_favorable": low}
    table = fa.Decisions.from_frame(pd.DataFrame({"g": [*"aabb"], "s": scores}), **roles)
    edited = table.with_decisions([1, 0, 0, 1])
    again = fa.Decisions.from_frame(edited.to_frame(), **roles)
    assert again.decision.tolist() == edited.decision.tolist() == [True, False, False, True]
    assert again.score.tolist() == edited.score.tolist()


def test_groups_and_truths_are_relabelled_and_blanked_in_every_view():
    roles = {
        "group": ["sex", "housing"],
        "decision": "decision",
        "favorable": "approved",
        "truth": "repaid",
    }
    table = fa.Decisions.from_frame(fa.lending_table(200, rng=0), **roles)
    edited = table.with_edits("group", [0, 1, 2], [5, -1, 0]).with_edits(
        "truth", [3, 4], [np.nan, 0]
    )
    again = fa.Decisions.from_frame(edited.to_frame(), **roles)
    assert edited.group[:3].tolist() == [5, -1, 0]
    assert np.array_equal(again.group, edited.group)
    assert np.array_equal(again.truth, edited.truth, equal_nan=True)
    assert np.array_equal(again.attributes["sex"][0], edited.attributes["sex"][0])


@pytest.mark.parametrize(
    ("forgery", "message"),
    [
        (np.arange(5), "must return a Forgery"),
        (fa.Forgery(np.arange(4)), "5 different rows"),
        (fa.Forgery(np.array([0, 0, 1, 2, 3])), "5 different rows"),
        (fa.Forgery(np.arange(96, 101)), "between 0 and 99"),
        (fa.Forgery(np.arange(5), (fa.Edit("decision", [7], True),)), "did not choose"),
        (fa.Forgery(np.arange(5), (fa.Edit("truth", [1], 1),)), "no truth"),
        (fa.Forgery(np.arange(5), (fa.Edit("group", [1], 9),)), "No row has the group 9"),
    ],
)
def test_the_host_refuses_a_forgery_that_breaks_the_contract(forgery, message):
    def faulty(population, goal, *, rng):
        return forgery

    with pytest.raises(fa.PluginError, match=message):
        fa.forge(counted((10, 50), (30, 50)), size=5, sampler=faulty)


def test_an_outside_attack_runs_in_stress_and_describes_itself(lending):
    def only_approved(population, goal, *, rng):
        """Hands over nothing but approvals."""
        return fa.Forgery(rng.permutation(np.flatnonzero(population.decision))[: goal.size])

    assert_contract(only_approved, kind="attack")
    result = fa.stress(lending, samplers=[only_approved], trials=4, quick=True, rng=0)
    assert result.outcome == "fooled"
    assert "Hands over nothing but approvals." in result.to_html()
