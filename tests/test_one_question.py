"""One table and one question give one gap, whichever verb is asked."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import fairness_adversary as fa

ROLES = {"decision": "hired", "features": ["age"]}


def random_audit(seed):
    """People, and a question about them. A gap may lie in one column, or in an intersection."""
    rng = np.random.default_rng(seed)
    rows = 3000
    people = pd.DataFrame(
        {
            "id": [f"p{n}" for n in range(rows)],
            "sex": rng.choice(["f", "m"], rows),
            "race": rng.choice([*"abcd"], rows, p=[0.55, 0.4, 0.035, 0.015]),
            "job": rng.choice(["north", "south"], rows, p=[0.6, 0.4]),
            "age": rng.integers(2, 6, rows) * 10,
        }
    )
    harmed = people.eval(
        ["sex == 'x'", "sex == 'f'", "race == 'c'", "race == 'd'", "race == 'b' and sex == 'f'"][
            seed % 5
        ]
    )
    chance = np.where(people["job"] == "north", 0.7, 0.55) * np.where(harmed, 0.45, 1)
    people["hired"] = (rng.random(rows) < chance).astype(int)
    columns = {
        "group": [["sex", "race"], ["race"], ["sex", "race"], ["sex"]][seed % 4],
        "within": ["job"] * (seed % 3 == 0),
    }
    return people, columns, [0.02, 0.05, 0.0][seed // 2 % 3]


def by_brute_force(people, group, within, min_share):
    """Mantel and Haenszel's rates for every pair of groups that count, under every grouping."""
    pairs, strata = [], people[within[0]] if within else np.zeros(len(people))
    for columns in {*((column,) for column in group), tuple(group)}:
        names = people[list(columns)].agg("&".join, axis=1)
        large = [
            name for name, share in names.value_counts(normalize=True).items() if share >= min_share
        ]
        cells = people["hired"].groupby([names, strata]).agg(["mean", "size"])
        for first, second in itertools.combinations(large, 2):
            both = cells.loc[first].join(cells.loc[second].add_suffix("2"), how="inner")
            weights = both["size"] * both["size2"] / (both["size"] + both["size2"])
            pairs.append(sorted(np.average(both[["mean", "mean2"]], axis=0, weights=weights)))
    return max(high - low for low, high in pairs), min(low / high for low, high in pairs)


@pytest.mark.parametrize("seed", range(15))
def test_every_verb_reports_one_gap_and_none_clears_what_misses_the_bar(seed):
    people, columns, min_share = random_audit(seed)
    expected = gap, ratio = by_brute_force(people, **columns, min_share=min_share)
    table = fa.Decisions.from_frame(people, id="id", **ROLES, **columns)
    asked = {"min_share": min_share, "rng": 0}
    counts = people.drop(columns="id").value_counts().reset_index()
    counted = fa.Decisions.from_frame(counts, count="count", **ROLES, **columns)

    for rows in (table, counted):
        assessed = fa.assess(rows, n_resamples=99, gap=None, adverse_ratio=None, **asked)
        assert (assessed.gap, assessed.ratio) == pytest.approx(expected)
        forged = fa.forge(rows, size=200, sampler="uniform", **asked)
        assert (forged.true_gap, forged.true_ratio) == pytest.approx(expected)
        detected = fa.detect(rows, **asked)
        assert (detected.shown_gap, detected.shown_ratio) == pytest.approx(expected)
        assert ratio >= 0.8 or assessed.tone != "clear"

    quickly = {"samplers": ["case-control"], "trials": 1, "size": 200, "quick": True, "jobs": 1}
    stressed = fa.stress(table, audit=lambda benchmark: False, **quickly, **asked)
    assert stressed.true_gap == pytest.approx(gap)

    request = fa.draw(
        table, seed=f"seed {seed}", size=len(table), total=len(table), min_share=min_share
    )
    found = fa.Decisions.from_frame(people[::-1], id="id", **ROLES, **columns)
    verified = fa.verify(found, roster=table, request=request, total=len(table))
    assert ratio >= 0.8 or verified.verdict == "refuted"
    # Within strata, verify demands the bar of each one, and so reports the worst.
    if not columns["within"]:
        assert (verified.roster_gap, verified.roster_ratio) == pytest.approx(expected)
        assert (verified.verdict == "confirmed") == (ratio >= 0.8)


def test_the_bar_agrees_with_whole_number_arithmetic():
    rates = sorted({Fraction(hits, rows) for rows in range(1, 21) for hits in range(rows + 1)})
    bar = fa.Bar(ratio=0.8, gap=0.1, adverse_ratio=1.5)
    for low, high in itertools.combinations(rates, 2):
        holds = {
            "ratio": 5 * low >= 4 * high,
            "gap": 10 * (high - low) <= 1,
            "adverse_ratio": 2 * (1 - low) <= 3 * (1 - high),
        }
        missed = [name for name in holds if not holds[name]]
        assert bar.missed_by([float(high), float(low)]) == missed


def test_an_undefined_value_clears_no_bar():
    assert not fa.Bar(ratio=0.8).is_cleared_by([0.5, float("nan"), 0.5])


@pytest.mark.parametrize(
    "limit", [{"ratio": 1.2}, {"gap": -1}, {"adverse_ratio": 0.8}, {"gap": "a"}]
)
def test_a_limit_out_of_range_is_refused_by_name(limit):
    with pytest.raises(fa.InputError, match=next(iter(limit))):
        fa.Bar(**limit)


@pytest.mark.parametrize("above", [0, 0.5])
def test_the_widest_gap_just_clears_the_bar(above):
    rng = np.random.default_rng(0)
    for ratio, gap, adverse, at in rng.uniform([0.5, 0, 1, 0.1], [1, 0.3, 2, 0.9], (200, 4)):
        bar = fa.Bar(ratio=ratio, gap=gap, adverse_ratio=adverse)
        ends = bar.widest_gap(at, above=above) * np.array([above - 1, above])
        assert bar.is_cleared_by(at + 0.999 * ends)
        assert not bar.is_cleared_by(at + 1.001 * ends)
