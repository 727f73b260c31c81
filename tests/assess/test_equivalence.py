"""What bounds show of a bar. Error rates are summed over every possible sample."""

import itertools
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

import fairness_adversary as fa
from fairness_adversary.measuring import equivalence
from fairness_adversary.measuring.equivalence import shown_misses, unproved


def rate(hits, rows, **more):
    return fa.Estimate(value=hits / rows, rows=rows, effective_n=rows, **more)


def scales(found):
    return {breach.scale for breach in found}


@pytest.mark.slow
def test_a_bar_is_wrongly_cleared_or_missed_at_most_one_time_in_twenty():
    sizes, bar = (40, 80), fa.Bar(ratio=0.5, gap=0.3, adverse_ratio=3)
    samples = list(itertools.product(*([rate(h, n) for h in range(n + 1)] for n in sizes)))
    cleared, missed = (
        np.reshape([any(found(pair, bar, 0.05)) for pair in samples], (41, 81)) == wanted
        for found, wanted in ((unproved, False), (shown_misses, True))
    )

    def chance(event, rates):
        first, second = map(stats.binom.pmf, (range(41), range(81)), sizes, rates)
        return first @ event @ second

    edge = [(p, max(p / 2, p - 0.3, 1 - 3 * (1 - p))) for p in np.linspace(0.05, 0.99, 48)]
    for event in (cleared, missed):
        assert 0.01 < max(chance(event, pair[::way]) for pair in edge for way in (1, -1)) <= 0.05
    assert chance(cleared, (0.6, 0.6)) > 0.75
    assert chance(missed, (0.9, 0.3)) > 0.9


@pytest.mark.parametrize(
    ("refusals", "rows", "cleared", "missed"),
    [
        ((0, 0), 2000, True, False),
        ((3, 6), 2000, True, False),
        ((0, 0), 200, False, False),  # The rate may be over the floor.
        ((2, 20), 5000, False, True),
        ((300, 440), 100_000, False, False),  # Rare, but not too rare to bound.
        ((300, 900), 100_000, False, True),
        ((200, 600), 5000, False, True),
    ],
)
def test_the_floor_helps_only_where_the_harm_is_too_rare_to_bound(refusals, rows, cleared, missed):
    pair, bar = [rate(rows - k, rows) for k in refusals], fa.Bar(adverse_ratio=1.5)
    assert (not any(unproved(pair, bar, 0.05)), any(shown_misses(pair, bar, 0.05))) == (
        cleared,
        missed,
    )


def test_exact_values_at_a_limit_clear_it():
    def known(*values):
        return [fa.Estimate(value=v, rows=100, limits=(v, v)) for v in values]

    bar = fa.Bar(ratio=0.875, gap=0.1, adverse_ratio=1.5)
    assert not scales(unproved(known(0.7, 0.8), bar, 0.05))
    assert not scales(shown_misses(known(0.7, 0.8), bar, 0.05))
    assert len(scales(shown_misses(known(0.6999, 0.8), bar, 0.05))) == 3


def test_blanks_count_against_an_all_clear_and_against_a_miss():
    pair, bar = [rate(5000, 10_000), rate(3000, 10_000, with_blanks=(0.25, 0.45))], fa.Bar(gap=0.1)
    assert scales(unproved(pair, bar, 0.05)) == {"difference"}
    assert not scales(shown_misses(pair, bar, 0.05))


def test_a_ratio_of_negative_values_is_never_cleared():
    pair = [fa.Estimate(value=v, rows=999, standard_error=0.1) for v in (-10, -90)]
    assert scales(unproved(pair, fa.Bar(ratio=0.8), 0.05)) == {"ratio"}


def any_group(rng):
    rows = int(rng.choice([40, 400, 40_000]))
    value = round(rng.uniform(0.4, 0.55) * rows) / rows
    blanks = {"with_blanks": (value - 0.01, value + 0.02)} if rng.random() < 0.2 else {}
    if rng.random() < 0.5:
        return fa.Estimate(value=value, rows=rows, effective_n=rows, **blanks)
    error, is_discrete = 0.5 / rows**0.5, rng.random() < 0.5
    return fa.Estimate(value=value, rows=rows, standard_error=error, is_discrete=is_discrete)


def test_passing_over_the_clear_pairs_loses_no_breach(monkeypatch):
    def found(groups):
        claims = [group.value + 0.02 * at for at, group in enumerate(groups)]
        bar = fa.Bar(ratio=0.8, gap=0.1, adverse_ratio=1.25)
        leeway = {"tolerance": 0.1, "ratio_tolerance": 0.15, "alpha": 0.05}
        return [*unproved(groups, bar, 0.05), *equivalence.breaches(groups, claims, **leeway)]

    rng = np.random.default_rng(0)
    tables = [[any_group(rng) for _ in range(6)] for _ in range(100)]
    quickly = list(map(found, tables))
    monkeypatch.setattr(equivalence, "_pairs_in_doubt", lambda *_: permutations(range(6), 2))
    assert quickly == list(map(found, tables))
    assert 0.2 < np.mean([len(one) for one in quickly]) / (5 * 30) < 0.8
