"""Counts, units, weights, strata, small groups and blanks."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import fairness_adversary as fa

ROLES = {"group": "g", "decision": "d"}


def read(frame, **roles):
    return fa.Decisions.from_frame(frame, **ROLES | roles)


def rows(seed, size, rates=(0.5, 0.5), shares=None, **columns):
    rng = np.random.default_rng(seed)
    group = rng.choice(len(rates), size, p=shares)
    decided = rng.random(size) < np.take(rates, group)
    return pd.DataFrame({"g": np.take([*"abc"], group), "d": decided.astype(int), **columns})


def people(rng, size, each=5):
    """A person's rows share their features, and nearly always their decision."""
    who = np.arange(size).repeat(rng.integers(1, 2 * each, size))
    frame = rows(rng, size, x=rng.normal(size=size)).iloc[who].assign(person=who)
    return frame.assign(d=frame.d ^ (rng.random(len(frame)) < 0.05))


def counted(seed, size, rates=(0.4, 0.6)):
    chances = [chance / 6 for rate in rates for chance in (1 - rate, rate) for _ in "xyz"]
    lines = pd.MultiIndex.from_product([[*"ab"], [0, 1], [*"xyz"]], names=["g", "d", "site"])
    return lines.to_frame(index=False).assign(
        n=np.random.default_rng(seed).multinomial(size, chances)
    )


def lenient(benchmark, reference, *, context, rng):
    return fa.Evidence(statistic=0, pvalue=1)


@pytest.mark.parametrize("rates", [(0.4, 0.6), (0.5, 0.5)])
@pytest.mark.parametrize("is_population", [False, True])
def test_counts_give_the_answer_of_their_rows(rates, is_population):
    lines = counted(0, 900, rates), counted(1, 4000)
    plain = [read(t.loc[t.index.repeat(t.n)].drop(columns="n")) for t in lines]
    tables = [read(t, count="n") for t in lines]
    options = {"reference_is_population": is_population, "rng": 0}
    ours, theirs = fa.detect(*tables, **options), fa.detect(*plain, **options)
    for field in ("headline", "detectors", "groups", "kinds", "differences", "reference_rows"):
        assert getattr(ours, field) == getattr(theirs, field), field
    assert fa.plan(tables[0]).curve == fa.plan(plain[0]).curve


def test_a_detector_that_knows_no_counts_gets_rows():
    seen = []

    def spy(benchmark, reference, *, context, rng):
        seen.extend(
            (len(t), t.count, t.decision[t.group == 1].mean()) for t in (benchmark, reference)
        )
        return fa.Evidence(statistic=0, pvalue=1)

    tables = [read(counted(seed, size), count="n") for seed, size in enumerate([3000, 10**8])]
    result = fa.detect(*tables, detectors=[spy], rng=0)
    assert [entry[:2] for entry in seen] == [(3000, None), (50_000, None)]
    assert seen[1][2] == pytest.approx(0.6, abs=0.01)
    assert "counts_sampled" in result.codes


def test_a_hundred_million_rows_show_a_tiny_forgery():
    reference = read(counted(0, 10**8), count="n")
    assert fa.detect(read(counted(1, 10**8), count="n"), reference, rng=0).verdict == "consistent"
    forged = read(counted(1, 10**8, (0.401, 0.599)), count="n")
    assert fa.detect(forged, reference, rng=0).verdict == "unrepresentative"


@pytest.mark.slow
def test_people_raise_no_false_alarms_once_they_are_named():
    rng, runs = np.random.default_rng(0), 65
    pairs = [(people(rng, 60), people(rng, 90)) for _ in range(runs)]
    named = [fa.detect(*(read(t, unit="person") for t in pair), alpha=0.3, rng=0) for pair in pairs]
    assert sum(r.verdict == "unrepresentative" for r in named) <= binom.isf(0.005, runs, 0.3)
    unnamed = fa.detect(*map(read, pairs[0]), rng=0)
    assert unnamed.verdict == "unrepresentative"
    assert "repeated_people" in unnamed.codes
    assert "unit=" in fa.plan(read(pairs[0][0])).headline


@pytest.mark.parametrize("straddling", [False, True])
def test_gap_keeps_its_level_on_units_and_strata(straddling):
    rng, gap, context = (
        np.random.default_rng(1),
        fa.find_component("detector", "gap"),
        fa.Context(n_resamples=15),
    )
    frame = people(rng, 20_000)
    frame["job"] = rng.integers(2, size=len(frame)) if straddling else frame.person % 2
    pool, unit = read(frame, unit="person", within="job"), frame.person.to_numpy()
    starts, pvalues = np.searchsorted(unit, range(0, 20_001, 50)), []
    for a, b, c in zip(starts[:-2:2], starts[1::2], starts[2::2], strict=False):
        pair = pool.take(np.arange(a, b)), pool.take(np.arange(b, c))
        pvalues.append(gap(*pair, context=context, rng=rng).pvalue)
    assert 10 < np.sum(np.array(pvalues) <= 0.2) <= binom.isf(0.005, len(pvalues), 0.2)


def test_few_people_cannot_clear_a_benchmark_and_need_more_rows():
    rng = np.random.default_rng(2)
    benchmark, reference = people(rng, 3000), people(rng, 40, each=100)
    result = fa.detect(read(benchmark, unit="person"), read(reference, unit="person"), rng=0)
    assert "thin_group" in result.codes and "unit" in result.reason
    as_rows, as_people = (fa.plan(read(benchmark, **unit)) for unit in ({}, {"unit": "person"}))
    assert as_people.reference_rows > 4 * as_rows.reference_rows


def test_a_forgery_in_the_people_with_many_rows_is_caught():
    def table(heavy_rate):
        light, heavy = rows(0, 3000), rows(1, 200, (heavy_rate, 0.5))
        frame = pd.concat([light, heavy], ignore_index=True).rename_axis("person").reset_index()
        return read(frame.loc[frame.index.repeat([1] * 3000 + [30] * 200)], unit="person")

    assert fa.detect(table(0.9), table(0.3), rng=0).detectors[0].rejects


def test_weights_are_refused_by_name_unless_they_are_equal():
    frame = rows(0, 400, w=np.arange(400) % 2 + 1, same=2.5)
    weighted, even = read(frame, weight="w"), read(frame, weight="same")
    for run in (
        lambda: fa.detect(weighted),
        lambda: fa.detect(even, weighted),
        lambda: fa.plan(weighted),
    ):
        with pytest.raises(fa.InputError, match="weight="):
            run()
    assert fa.plan(even).curve == fa.plan(read(frame)).curve


def jobs(seed, size, *rates, names="xy"):
    parts = [rows(seed + at, size, own, job=names[at]) for at, own in enumerate(rates)]
    return pd.concat(parts, ignore_index=True)


def test_opposite_forgeries_do_not_cancel():
    forged, truth = (
        jobs(0, 1000, (0.5, 0.5), (0.5, 0.5)),
        jobs(5, 3000, (0.35, 0.65), (0.65, 0.35), names="XY"),
    )
    assert fa.detect(read(forged), read(truth), rng=0).verdict == "unrepresentative"
    pooled = fa.detect(read(forged), read(truth), skip=["columns"], rng=0)
    assert (pooled.verdict, "strata_pooled" in pooled.codes) == ("consistent", True)
    pair = read(forged, within="job"), read(truth, within="job")
    result = fa.detect(*pair, rng=0)
    assert (result.verdict, "stratum" in result.differences[0]) == ("unrepresentative", True)
    assert "'x'" in fa.detect(*pair, detectors=[lenient]).reason
    honest = read(jobs(10, 3000, (0.35, 0.65), (0.65, 0.35)), within="job")
    assert "strata_cleared" in fa.detect(honest, pair[1], rng=0).codes
    with pytest.raises(fa.InputError, match="within="):
        fa.detect(pair[0], read(truth))


def test_a_group_is_left_out_only_if_it_is_small_in_both_tables():
    rare, common = (0.495, 0.495, 0.01), (0.45, 0.45, 0.1)
    benchmark = read(rows(0, 2000, (0.5, 0.5, 0.1), rare))
    reference = read(rows(1, 4000, (0.5, 0.5, 0.1), rare))
    assert fa.detect(benchmark, reference, rng=0).verdict == "inconclusive"
    result = fa.detect(benchmark, reference, min_share=0.02, rng=0)
    assert (result.verdict, result.shown_gap < 0.05) == ("consistent", True)
    assert "'c'" in result.headline
    larger = read(rows(1, 4000, (0.5, 0.5, 0.1), common))
    options = {"min_share": 0.02, "stratified": True, "rng": 0}
    assert "'c'" in fa.detect(benchmark, larger, **options).reason
    benchmark = read(rows(0, 2000, (0.5, 0.5, 0.5), rare))
    assert fa.plan(benchmark, hidden_gap=0.15).reference_rows is None
    assert fa.plan(benchmark, hidden_gap=0.15, min_share=0.02).reference_rows < 1000


def test_a_race_whose_halves_are_small_still_counts():
    def table(seed, rate):
        sex = np.random.default_rng(seed + 9).choice(["f", "m"], 20_000)
        return read(
            rows(seed, 20_000, (0.5, 0.5, rate), (0.485, 0.485, 0.03), s=sex), group=["g", "s"]
        )

    options = {"min_share": 0.02, "detectors": [lenient]}
    assert "'c'" in fa.detect(table(0, 0.5), table(1, 0.1), **options).reason
    assert fa.detect(table(0, 0.1), table(1, 0.1), **options).verdict == "consistent"


@pytest.mark.parametrize("column", ["g", "d", "t"])
def test_blanks_in_both_files_buy_no_all_clear(column):
    def table(seed):
        frame = rows(seed, 6000, (0.3, 0.6), t=1.0).astype({"d": float})
        hidden = (frame.g == "a") & (frame.d == 0) & (np.arange(6000) % 7 < 5)
        frame.loc[hidden, column] = None
        return read(frame, truth="t", drop_undecided=True)

    result = fa.detect(table(0), table(1), criterion="equal_opportunity", rng=0)
    assert (result.verdict, result.shown_gap < 0.03) == ("inconclusive", True)
    assert result.worst_gap > 0.28
    assert f"{result.worst_gap:.3f}" in result.headline
    assert "fill_blanks" in result.codes


def test_blanking_a_group_in_one_stratum_does_not_excuse_the_stratum():
    def table(seed):
        small = rows(seed, 100, (0.9, 0.1), job="y")
        frame = pd.concat(
            [rows(seed, 9000, job="x"), small.assign(g=small.g.where(small.g == "a"))]
        )
        return read(frame, within="job")

    assert "'y'" in fa.detect(table(0), table(1), detectors=[lenient]).reason


def test_an_all_clear_states_its_worst_case():
    benchmark, frame = read(rows(0, 3000)), rows(1, 6000)
    assert fa.detect(benchmark, read(frame), rng=0).verdict == "consistent"
    frame.loc[:3, "g"] = None
    result = fa.detect(benchmark, read(frame), rng=0)
    sums, blank = frame.groupby("g").d.agg(["sum", "size"]), frame.d[:4]
    highest = (sums["sum"] + blank.sum()) / (sums["size"] + blank.sum())
    lowest = sums["sum"] / (sums["size"] + 4 - blank.sum())
    assert result.worst_gap == pytest.approx(max(highest.a - lowest.b, highest.b - lowest.a))
    assert (result.verdict, "table_blanks" in result.codes) == ("consistent", True)


@pytest.mark.parametrize("within", [None, "housing"])
def test_the_picture_says_when_it_pools_the_strata(within):
    roles = {"group": "sex", "decision": "decision", "favorable": "approved", "within": within}
    tables = [fa.Decisions.from_frame(fa.lending_table(600, rng=n), **roles) for n in (0, 1)]
    first = fa.detect(*tables, detectors=["gap"], rng=0).document.blocks[0]
    assert ("pooled" in first.title) == (within is not None)
