"""Blanks that hide a group: in a stratum, under the minimum share, or behind their weight."""

import numpy as np
import pandas as pd
import pytest

import fairness_adversary as fa

EVEN = [("x", "a", 4000), ("x", "b", 4000), ("x", "c", 4000), ("y", "a", 4000), ("y", "b", 4000)]
TWO_GROUPS = [cell for cell in EVEN if cell[1] != "c"]


def table(even, *others, **roles):
    """`even` cells have a rate of one half. Others are (job, group, truth, decision, amount)."""
    lines = [(job, g, t, d, n // 4) for job, g, n in even for t in (0, 1) for d in (0, 1)]
    frame = pd.DataFrame([*lines, *others], columns=["job", "g", "t", "d", "n"])
    return fa.Decisions.from_frame(
        frame, group="g", truth="t", decision="d", count="n", drop_undecided=True, **roles
    )


def verdict(trusted, even, **options):
    within = trusted.roles.within
    benchmark = table([(job, group, n // 4) for job, group, n in even], within=within)
    return fa.detect(benchmark, totals=trusted, skip=["too-even"], rng=0, **options).verdict


@pytest.mark.parametrize(
    "hidden", [("y", None, 1, 0, 20), ("y", "c", None, 0, 20), ("y", "c", 1, None, 20)]
)
def test_blanking_a_whole_group_in_a_stratum_gains_no_all_clear(hidden):
    def finding(*others):
        decisions = table(EVEN, *others, within="job")
        return fa.assess(decisions, metric="true_positive_rate", rng=0).finding

    assert finding() == "below_tolerance"
    assert finding(("y", "c", 1, 0, 20)) == "gap_shown"
    assert finding(hidden) == "too_little_data"
    assert verdict(table(EVEN, within="job"), EVEN) == "consistent"
    options = {"criterion": "equal_opportunity"}
    assert verdict(table(EVEN, hidden, within="job"), EVEN, **options) != "consistent"


@pytest.mark.parametrize("within", [(), "job"])
@pytest.mark.parametrize(("blanked", "cleared"), [(10, True), (170, False)])
def test_blanks_cannot_push_a_group_under_the_minimum_share(within, blanked, cleared):
    others = ("x", "c", 1, 0, 170), ("x", None, 1, 0, blanked)
    decisions = table(TWO_GROUPS, *others, within=within)
    result = fa.assess(decisions, min_share=0.02, rng=0)
    assert (result.finding == "below_tolerance") == cleared
    assert (result.worst_gap > 0.4) != cleared

    shown = [(*line[:-1], line[-1] // 4) for line in others]
    benchmark = table([(j, g, n // 4) for j, g, n in TWO_GROUPS], *shown, within=within)
    found = fa.detect(benchmark, totals=decisions, min_share=0.02, skip=["too-even"], rng=0)
    assert found.verdict == ("consistent" if cleared else "inconclusive")


def weighted(undecided_group, decided_too, usual):
    group = ["a", "b"] * 2000 + [undecided_group] * (decided_too + 10)
    decision = [0, 0, 1, 1] * 1000 + [0] * decided_too + [None] * 10
    weight = np.append(np.resize(usual, 4000 + decided_too), [300] * 10)
    return fa.Decisions.from_arrays(
        group=group, decision=decision, weight=weight, drop_undecided=True
    )


def test_undecided_rows_keep_their_weight_when_all_other_weights_are_equal():
    decisions = weighted("b", 0, [1])
    assert fa.assess(decisions, rng=0).worst_gap == pytest.approx(0.5 - 1000 / 5000)
    with pytest.raises(fa.InputError, match="has weights"):
        fa.detect(decisions, rng=0)


@pytest.mark.parametrize("decided_too", [0, 5])
def test_a_group_whose_weight_is_undecided_is_not_small(decided_too):
    result = fa.assess(weighted("c", decided_too, [1, 2, 3]), min_share=0.02, rng=0)
    assert result.finding != "below_tolerance"


@pytest.mark.parametrize(("hired", "misses"), [(3, True), (20, True), (10, False)])
def test_a_group_that_is_left_out_is_named_and_so_is_its_miss(hired, misses):
    frame = pd.DataFrame({"sex": [*"fmx"], "n": [4000, 4000, 20], "hired": [2000, 2000, hired]})
    table = fa.Decisions.from_frame(frame, group="sex", count="n", favorable_count="hired")
    result = fa.assess(table, min_share=0.02, rng=0)
    assert result.finding == "below_tolerance" and "'x'" in result.headline
    assert ("left_out_misses_bar" in result.codes) == misses
