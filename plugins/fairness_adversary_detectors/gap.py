"""With trusted decisions, test directly what the attacker must change.

It is a studentized permutation test of a difference in differences: whether each group moves by as
much from the reference to the benchmark. Rows are shuffled between the tables within each group, so
the groups' shares of the tables are no evidence.

People are shuffled whole. With strata there are two tests, with half of the risk each: one on all
rows, and one that adds up the strata's statistics, so that opposite forgeries cannot cancel. A
metric that is no rate or mean is compared by its bounds, which is more cautious.

References
----------
Chung and Romano (2013). Exact and asymptotically robust permutation tests. *Annals of Statistics*
    41.
DiCiccio, Vasudevan, Basu, Kenthapadi and Agarwal (2020). *Evaluating Fairness Using Permutation
    Tests*. KDD.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_detectors.common import Positions, honours, needs, shared_strata, strongest
from fairness_adversary_permutation import heterogeneity, permutation_pvalue, shuffled_totals

Floats = NDArray[np.float64]

#: For a rate on single rows, permutations cost next to nothing.
_CHEAP_RESAMPLES = 4999
#: Of more strata than this, the largest are tested one by one.
_MOST_STRATA = 200

# Tuned. After a change, check the figures of experiments/detect_designs.py.
#: A standard error is read off the bounds at so many sigmas, near where the test rejects.
_SIGMAS, _TAIL = 2.326, 0.01


class _Shift(NamedTuple):
    """One group's move from reference to benchmark: as observed, and then in each shuffle."""

    group: int
    values: tuple[float, float]
    shift: Floats
    variance: Floats


@needs("decisions")
@honours("count", "unit")
def gap(
    benchmark: fa.Decisions,
    reference: fa.Decisions,
    *,
    context: fa.Context,
    rng: np.random.Generator,
) -> fa.Evidence:
    """Are the differences between groups the same in both tables?

    Rows, or whole units, are shuffled between the tables within each group. Each group's shift from
    reference to benchmark is studentized, and the statistic is how unequal those shifts are. With
    strata, a second test adds up each stratum's statistic, so that opposite shifts cannot cancel.
    Only a rate or a mean is shuffled: the rows of any other metric depend on their table's fit.
    """
    tables, names, found = (benchmark, reference), benchmark.stratum_names, []
    has_strata = len(names) > 1 and names == reference.stratum_names
    for name, metric in fa.parts_of(context.metric, context.metric_name).items():
        try:
            sides = [metric.estimates(table) for table in tables]
        except fa.InputError as error:
            raise fa.NotApplicable(f"The reference cannot be measured. {error}") from error
        for within in (False, True) if has_strata else (False,):
            if fa.traits_of(metric).row_values and fa.traits_of(metric).clusters:
                units = [_units(metric, table, within, rng) for table in tables]
                each = _shuffled_shifts(units, context, rng)
            else:
                cells = [fa.cells_of(metric, t).estimates() for t in tables] if within else None
                each = _bounded_shifts(cells or [[side] for side in sides], context, rng)
            places = {f" in stratum {names[s]!r}" if within else "": shifts for s, shifts in each}
            found.append(_test(name, places, benchmark))
    if not any(found):
        raise fa.NotApplicable("Fewer than two groups have a value in both tables.")
    return strongest([evidence for evidence in found if evidence])


def _test(name: str, places: dict[str, list[_Shift]], table: fa.Decisions) -> fa.Evidence | None:
    squares = {
        place: heterogeneity(*np.transpose([s[2:] for s in shifts], (1, 2, 0))) ** 2
        for place, shifts in places.items()
        if len(shifts) > 1
    }
    if not squares:
        return None
    statistics = np.sqrt(np.sum(list(squares.values()), axis=0))
    place = max(squares, key=lambda place: squares[place][0])
    shifts = places[place]
    shift, variance = np.transpose([(s.shift[0], s.variance[0] + 1e-12) for s in shifts])
    scores = (shift - np.average(shift, weights=1 / variance)) / np.sqrt(variance)
    raised, lowered = (
        f"{s.values[0]:,.3f} for {table.group_names[s.group]!r} (reference {s.values[1]:,.3f})"
        for s in (shifts[scores.argmax()], shifts[scores.argmin()])
    )
    return fa.Evidence(
        statistic=float(statistics[0]),
        pvalue=permutation_pvalue(statistics[0], statistics[1:]),
        finding=f"The benchmark's {name.replace('_', ' ')}{place} is {raised} and {lowered}.",
    )


def _bounded_shifts(
    sides: list[list[list[fa.Estimate]]], context: fa.Context, rng: np.random.Generator
) -> Iterator[tuple[int, list[_Shift]]]:
    """From estimates by table, stratum and group."""
    strata = list(zip(*sides, strict=True))
    sizes = np.array([sum(e.rows for side in both for e in side) for both in strata])
    for stratum in np.argsort(-sizes, kind="stable")[:_MOST_STRATA].tolist():
        yield stratum, list(_shifts_by_bounds(strata[stratum], context, rng))


def _shifts_by_bounds(
    sides: Sequence[list[fa.Estimate]], context: fa.Context, rng: np.random.Generator
) -> Iterator[_Shift]:
    """Normal draws, as wide as the bounds on either side, take the place of the shuffles."""
    for group, both in enumerate(zip(*sides, strict=True)):
        if group in context.left_out or any(estimate.value is None for estimate in both):
            continue
        values = both[0].defined_value, both[1].defined_value
        margins = [np.abs(np.subtract(e.bounds(_TAIL), e.defined_value)).max() for e in both]
        is_discrete = all(estimate.is_discrete for estimate in both)
        if np.isfinite(error := (sum(margins) if is_discrete else np.hypot(*margins)) / _SIGMAS):
            shift = np.append(values[0] - values[1], rng.normal(0, error, context.n_resamples))
            yield _Shift(group, values, shift, np.full(len(shift), error**2))


def _shuffled_shifts(
    sides: list[fa.Clusters], context: fa.Context, rng: np.random.Generator
) -> Iterator[tuple[int, list[_Shift]]]:
    """The groups' shifts in each stratum."""
    (n_strata, n_groups), power = sides[0].shape, getattr(sides[0], "power", 1)
    # Several tests may share this detector's alpha, and each must have room to reject.
    n_resamples = context.n_resamples * (4 if sides[0].is_share or n_strata > 1 else 1)
    if n_strata == 1 and all(side.independent for side in sides):
        n_resamples = max(context.n_resamples, _CHEAP_RESAMPLES)
    strata: dict[int, list[tuple[int, Positions, Positions]]] = {}
    for cell, ours, theirs in shared_strata(sides[0].cell, sides[1].cell):
        stratum, group = divmod(cell, n_groups)
        if group not in context.left_out:
            strata.setdefault(stratum, []).append((group, ours, theirs))
    sizes = (sides[0].cell_totals + sides[1].cell_totals).sum(axis=1)
    for stratum in sorted(strata, key=lambda stratum: -sizes[stratum])[:_MOST_STRATA]:
        shifts = []
        for group, *members in strata[stratum]:
            values = sides[0].cell_rates[stratum, group], sides[1].cell_rates[stratum, group]
            values = values[0] ** power, values[1] ** power
            shifts.append(_Shift(group, values, *_shuffled(sides, members, n_resamples, rng)))
        yield stratum, shifts


def _units(metric: Any, table: fa.Decisions, within: bool, rng: np.random.Generator) -> fa.Clusters:
    """A unit with rows in several groups or strata takes part with those of one, drawn by lot."""
    clusters: fa.Clusters = metric.clusters(table, within=within)
    if clusters.members is None or table.unit is None:
        return clusters
    group, n_groups = table.group, len(table.group_names)
    cell = table.stratum * n_groups + group if within and table.stratum is not None else group
    counted = rng.permutation(np.flatnonzero((group >= 0) & ~np.isnan(metric.row_values(table))))
    chosen = np.full(table.unit.max() + 1, -1)
    chosen[table.unit[counted]] = cell[counted]
    kept = replace(table, group=np.where(cell == chosen[table.unit], group, -1))
    return metric.clusters(kept, within=within)  # type: ignore[no-any-return]


def _shuffled(
    sides: list[fa.Clusters], members: list[Positions], n_resamples: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """One cell's shift between the tables, and the variance of that."""
    hits, totals, frequency = (
        np.concatenate([getattr(side, name)[own] for side, own in zip(sides, members, strict=True)])
        for name in ("hits", "totals", "frequency")
    )
    # Residuals are from the pooled mean, because each table's own breaks down at extreme rates.
    rows = frequency @ totals
    mean = frequency @ hits / rows
    if sides[0].is_share:
        mean = np.clip(mean, 0.5 / rows, 1 - 0.5 / rows)
    squares = (hits - mean * totals) ** 2
    if sides[0].is_share and totals.max() == 1:
        squares = np.full(len(hits), mean * (1 - mean))
    else:
        # One unit's worth of spread, shared by all, keeps a constant cell from having none.
        squares += (0.5 if sides[0].is_share else frequency @ squares / frequency.sum()) / rows
    table = np.repeat([0, 1], list(map(len, members)))
    batches = shuffled_totals(
        [hits, totals, squares], table, (1, 2), n_resamples, rng, frequency=frequency
    )
    with_hits, sizes, spread = np.concatenate(list(batches))[:, 0].T
    means, variances = with_hits / sizes, spread / sizes**2
    # A root of the mean, such as an RMSE, shifts by another amount in each group.
    power = getattr(sides[0], "power", 1)
    slope = 1 if power == 1 else power * max(mean, 1e-100) ** (power - 1)
    return means[0] ** power - means[1] ** power, slope**2 * (variances[0] + variances[1])
