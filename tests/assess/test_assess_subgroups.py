"""The search for subgroups: what it finds, how it names it, and how rarely it errs."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fairness_adversary as fa
from fairness_adversary.measuring.estimates import difference_bounds
from fairness_adversary.verbs.assess.subgroups import splits_of
from fairness_adversary.verbs.assess.tallying import Tallies

PLANTED = "site is 'east' and shift is 'night'"


def staff(seed=0, rows=12_000, gap=0.0):
    """Women's chances are lower by `gap` on the night shift in the east, a twelfth of the rows."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "sex": rng.choice(["f", "m"], rows),
            "site": rng.choice(["east", "north", "south", "west"], rows),
            "shift": rng.choice(["day", "late", "night"], rows),
            "age": rng.integers(18, 90, rows),
        }
    )
    harmed = frame.eval("sex == 'f' and site == 'east' and shift == 'night'")
    return frame.assign(hired=rng.random(rows) < 0.5 - gap * harmed)


def assess(frame, options=None, **roles):
    roles = {"group": "sex", "decision": "hired"} | roles
    return fa.assess(fa.Decisions.from_frame(frame, **roles), rng=0, **options or {})


def names(result):
    return [subgroup.name for subgroup in result.subgroups]


def test_a_gap_in_two_columns_is_found_named_drawn_and_stored(tmp_path):
    frame = staff(gap=0.25)
    result = assess(frame)
    assert (result.finding, result.obstacle, names(result)) == ("gap_shown", None, [PLANTED])
    (found,) = result.subgroups
    rows = frame.query("site == 'east' and shift == 'night'").groupby("sex")["hired"]
    assert [found.low.value, found.high.value] == list(rows.mean())
    assert (found.rows, found.columns) == (rows.size().sum(), ("site", "shift"))
    assert result.deciding.subgroup == PLANTED and PLANTED in result.headline
    assert PLANTED in [
        label.get_text().replace("\n", " ") for label in result.plot().axes[1].get_yticklabels()
    ]
    (path := tmp_path / "result.json").write_text(result.to_json())
    assert fa.load_result(path) == result


def test_the_p_value_allows_for_the_whole_search():
    frame = staff(gap=0.16)
    result = assess(frame)
    rows = frame.query("site == 'east' and shift == 'night'")
    alone = stats.fisher_exact(pd.crosstab(rows["sex"], rows["hired"])).pvalue
    expected = alone * result.search.comparisons * result.alpha / result.search.alpha
    assert 0.5 < result.subgroups[0].pvalue / expected < 3


@pytest.mark.parametrize("narrowed", [({"scan": False}, {}), ({}, {"ignore": ["site", "shift"]})])
def test_the_question_can_be_narrowed(narrowed):
    assert assess(staff(gap=0.25), narrowed[0], **narrowed[1]).finding == "below_tolerance"


def test_a_table_without_a_gap_is_cleared_and_says_what_was_searched():
    result = assess(staff())
    assert (result.finding, result.search.columns) == ("below_tolerance", ("site", "shift", "age"))
    assert result.search.subgroups == (4 + 3 + 4) + (12 + 16 + 12)


def test_the_other_tests_give_up_a_share_of_alpha_unless_they_could_hardly_err():
    for rows, factor in ((400, 1.25), (12_000, 1)):
        searched, alone = (assess(staff(rows=rows), {"scan": scan}) for scan in (True, False))
        assert searched.pvalue == pytest.approx(min(factor * alone.pvalue, 1))


def test_a_small_gap_that_is_the_same_everywhere_makes_no_subgroup():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(itertools.product("fm", range(50)), columns=["sex", "shop"])
    frame["yes"] = rng.binomial(1500, np.where(frame["sex"] == "f", 0.46, 0.54))
    result = assess(frame.assign(n=1500), decision=None, count="n", favorable_count="yes")
    assert np.ptp(frame["yes"].to_numpy().reshape(2, 50), axis=0).max() > 160
    assert (result.finding, result.search.subgroups >= 50) == ("below_tolerance", True)


def test_counts_find_what_their_rows_do():
    frame = staff(gap=0.25)
    counted = assess(frame.value_counts().reset_index(), count="count")
    assert counted.subgroups == assess(frame).subgroups != ()


def test_weights_can_make_a_gap_and_unmake_one():
    frame = staff(gap=0.25)
    there = frame.eval("sex == 'f' and site == 'east' and shift == 'night' and hired")
    assert not assess(frame.assign(w=1 + 2 * there), weight="w").subgroups
    frame = staff()
    there = frame.eval("sex == 'f' and site == 'east' and shift == 'night' and not hired")
    assert names(assess(frame.assign(w=1 + 2 * there), weight="w")) == [PLANTED]


@pytest.mark.parametrize("roles", [{"unit": "person_id"}, {}])
def test_repeated_people_make_no_subgroup_whether_or_not_they_are_named(roles):
    people = staff(rows=3000).rename_axis("person_id").reset_index()
    repeated = people.loc[people.index.repeat(12)]
    result = assess(repeated, **roles)
    assert result.finding == ("below_tolerance" if roles else "too_little_data")
    assert ("unit='person_id'" in result.headline) == (not roles)
    people = staff(gap=0.3).rename_axis("person_id").reset_index()
    assert names(assess(people.loc[people.index.repeat(2)], **roles)) == [PLANTED]


def test_a_gap_that_the_strata_explain_is_no_subgroup_within_them():
    frame, rng = staff(), np.random.default_rng(1)
    there = frame.eval("site == 'east' and shift == 'night'")
    frame["job"] = np.where(
        rng.random(len(frame)) < 0.5 + there * 0.35 * np.where(frame["sex"] == "f", 1, -1),
        "hard",
        "easy",
    )
    frame["hired"] = rng.random(len(frame)) < np.where(frame["job"] == "hard", 0.3, 0.7)
    assert names(assess(frame, ignore="job")) == [PLANTED]
    assert assess(frame, within="job").finding == "below_tolerance"
    assert names(assess(staff(gap=0.3).assign(job=frame["job"]), within="job")) == [PLANTED]


@pytest.mark.parametrize("metric", ["mean", "median"])
def test_amounts_are_searched(metric):
    frame = staff(rows=6000)
    sign = np.where(frame["sex"] == "f", 1, -1) * frame["site"].map({"east": 1, "west": -1})
    frame["pay"] = np.random.default_rng(0).lognormal(10.5 + 0.1 * sign.fillna(0), 0.3)
    frame["monthly"] = frame["pay"] / 12
    result = assess(frame.drop(columns="hired"), {"ratio": 0.9, "metric": metric}, decision="pay")
    assert (result.obstacle, set(names(result))) == (None, {"site is 'east'", "site is 'west'"})
    assert "monthly" not in result.search.columns


@pytest.mark.parametrize("column", ["enrolled", "reason"])
def test_what_came_of_the_decision_makes_no_subgroup(column):
    frame = staff()
    often = np.random.default_rng(1).random(len(frame)) < np.where(frame["sex"] == "f", 0.5, 1)
    outcomes = {
        "enrolled": frame["hired"] & often,
        "reason": np.where(~frame["hired"] & often, "no vacancy", None),
    }
    result = assess(frame := frame.assign(**{column: outcomes[column]}))
    assert (result.finding, "outcome_columns" in result.codes) == ("below_tolerance", True)
    assert assess(frame, literal=column).subgroups[0].columns == (column,)


def test_a_column_that_cannot_be_read_is_a_doubt():
    frame = staff().assign(applied=["01/02/2024", "03/04/2024"] * 6000)
    assert [doubt.code for doubt in assess(frame).doubts] == ["search_failed"]
    assert assess(frame, day_first=True).finding == "below_tolerance"


@pytest.mark.parametrize("form", ["%H:%M", "%I:%M:%S %p"])
def test_times_of_day_are_searched_and_scattered_columns_are_named(form):
    frame, rng = staff(rows=6000), np.random.default_rng(1)
    times = pd.to_datetime(rng.integers(86_400, size=6000), unit="s")
    frame["hired"] = rng.random(6000) < 0.4 + 0.2 * ((frame["sex"] == "f") ^ (times.hour < 12))
    result = assess(
        frame.assign(at=times.strftime(form), town=[f"town {n % 900}" for n in range(6000)]),
        literal="town",
    )
    assert {"at is up to 06:00", "at is after 18:00"} <= set(names(result))
    assert any(note.code == "scattered_columns" and "'town'" in note for note in result.notes)


def test_a_rule_of_eligibility_hides_no_gap():
    frame = staff(gap=0.5)
    frame["hired"] &= frame["shift"] != "day"
    assert names(assess(frame)) == [PLANTED]


def test_a_subgroups_name_quotes_nobodys_own_number():
    frame = staff()
    frame["income"] = np.random.default_rng(1).lognormal(10.5, 0.5, len(frame)).round(2)
    frame["hired"] &= ~frame.eval("sex == 'f' and income < 26000 and shift == 'day'")
    assert names(assess(frame))[0] == "shift is 'day' and income is at most 26,000"


@pytest.mark.parametrize("batch_cells", [1, 100_000, 10**9])
def test_the_sums_are_those_of_each_subgroups_own_rows(batch_cells, monkeypatch):
    monkeypatch.setattr("fairness_adversary.verbs.assess.tallying._BATCH_CELLS", batch_cells)
    frame, rng = with_idle_columns(staff(rows=20_000), 6, 2), np.random.default_rng(1)
    frame["hours"] = rng.choice([*range(20, 60), *[40] * 60, np.nan], len(frame))
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        rng.integers(900, size=len(frame)), "D"
    )
    splits = splits_of(fa.Decisions.from_frame(frame, group="sex", decision="hired")).usable
    labels, values = rng.integers(-1, 2, len(frame)), rng.random(len(frame))
    tallies, by_name, count = Tallies(splits, labels, 2, [None, values]), {}, 0
    for tally in tallies.alone(), *tallies.in_pairs():
        for levels, (rows, totals) in zip(
            tally.levels.T, np.moveaxis(tally.sums, 2, 0), strict=True
        ):
            subgroup = tallies.subgroup(*levels)
            count += 1
            by_name[subgroup.name] = subgroup.members()
            lines = subgroup.members() & (labels >= 0)
            assert rows.tolist() == np.bincount(labels[lines], minlength=2).tolist()
            assert np.allclose(totals, np.bincount(labels[lines], values[lines], 2))
    expected = sum(len(split.levels) for split in splits)
    for a, b in itertools.combinations([split for split in splits if split.paired], 2):
        crossed = pd.crosstab(a.codes, b.codes).to_numpy()[: len(a.levels), : len(b.levels)]
        expected += np.sum(crossed >= 0.02 * len(frame))
    assert count == expected
    for name, lines in {
        "hours is under 40": frame["hours"] < 40,
        "hours is over 40": frame["hours"] > 40,
        "hours is blank": frame["hours"].isna(),
        "day is before 2020-08-01": frame["day"] < "2020-08-01",
    }.items():
        assert (by_name[name] == lines).all()


@pytest.mark.parametrize("sizes", [(30, 30), (30, 200)])
@pytest.mark.slow
def test_the_bounds_keep_their_level_far_out_in_the_tail(sizes):
    """Summed over every sample. A z-score errs about a hundred times too often at rare outcomes."""
    sides = [[fa.Estimate(value=k / n, rows=n, effective_n=n) for k in range(n + 1)] for n in sizes]
    bounds = np.array([[difference_bounds(a, b, 1e-5) for b in sides[1]] for a in sides[0]])
    for rate in (0.01, 0.03, 0.1, 0.3, 0.5):
        first, second = (stats.binom.pmf(range(n + 1), n, rate) for n in sizes)
        assert first @ ((bounds[..., 0] > 0) | (bounds[..., 1] < 0)) @ second <= 2e-5


@pytest.mark.slow
def test_findings_of_every_kind_together_keep_their_level():
    """At a level of 20%, 400 runs raise over 99 alarms one time in 100; at 30%, 99 times in 100."""
    table = fa.Decisions.from_frame(staff(rows=700), group="sex", decision="hired")
    rng = np.random.default_rng(0)
    results = [
        fa.assess(table.with_decisions(rng.random(700) < 0.5), alpha=0.2, rng=0) for _ in range(400)
    ]
    assert sum(result.finding == "gap_shown" for result in results) <= 99
    assert 0 < sum(bool(result.subgroups) for result in results) <= 25


def with_idle_columns(frame, count, seed):
    idle = np.random.default_rng(seed).integers(2, size=(len(frame), count))
    return pd.concat([pd.DataFrame(idle).add_prefix("x"), frame], axis=1)


def test_the_size_of_a_batch_changes_no_result(monkeypatch):
    frame = with_idle_columns(staff(gap=0.3), 30, 0)
    at_once = assess(frame)
    monkeypatch.setattr("fairness_adversary.verbs.assess.tallying._BATCH_CELLS", 1)
    by_block = assess(frame)
    assert names(at_once) == [PLANTED]
    assert (by_block.subgroups, by_block.search) == (at_once.subgroups, at_once.search)


def test_many_pairs_of_idle_columns_raise_no_false_alarms():
    tables = (with_idle_columns(staff(seed, rows=1000), 15, seed + 99) for seed in range(60))
    assert sum(bool(assess(frame).subgroups) for frame in tables) <= 2


@pytest.mark.parametrize(("gap", "finding"), [(0.2, "gap_shown"), (0, "below_tolerance")])
def test_opposite_gaps_that_leave_no_trace_are_found_among_400_columns(gap, finding):
    rng = np.random.default_rng(0)
    frame = with_idle_columns(pd.DataFrame({"sex": rng.choice(["f", "m"], 20_000)}), 400, 1)
    shift = gap * (frame["sex"] == "f") * np.where(frame["x70"] == frame["x390"], 1, -1)
    result = assess(frame.assign(hired=rng.random(len(frame)) < 0.5 + shift), favorable=True)
    assert result.finding == finding
    assert [one.columns for one in result.subgroups] == [("x70", "x390")] * (4 if gap else 0)
    assert result.search.subgroups == 2 * 400 + 4 * math.comb(400, 2)
