"""The one mechanism for units, weights, counts and strata: rows summed into what is independent.

Each unit is reduced to its weighted hits s and its weighted denominator n. A rate is Σs / Σn, and
its variance comes from the residuals s − rate · n. That is the cluster-robust variance of a ratio
estimator, with a correction for each unit's leverage (Bell and McCaffrey 2002). Without units,
every row is a unit of its own. For a mean, s is the sum of the unit's amounts. Other metrics become
means in `linearisation.py`.

A *record* is one entry of a table. It stands for several *rows* where the table has counts.

References
----------
Bell and McCaffrey (2002). Bias reduction in standard errors for linear regression with multi-stage
    samples. *Survey Methodology* 28.
Mantel and Haenszel (1959). Statistical aspects of the analysis of data from retrospective studies
    of disease. *Journal of the National Cancer Institute* 22.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairness_adversary.data import code_of_each
from fairness_adversary.measuring.estimates import (
    BOUND_FACTOR,
    SKEW_FACTOR,
    Estimate,
    Interval,
    tail_influence,
)

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

#: A sample of n often misses a tail that holds this share of 1 / n. Set by experiments/amounts.py
#: and hard_amounts.py, as are the other constants of tails and skew.
_TAIL_SHARE = 1 / 3
#: The first puts a bound at about four more of a cell's largest unit, as Poisson's bound on a count
#: of one does. In a cell of not many more units than the second, the tail is hardly seen.
_OUTLIERS, _UNSURE_UNITS = 0.75, 100
_SUMS = ("hits", "totals", "squares", "rows")


@dataclass(frozen=True, eq=False, kw_only=True)
class Clusters:
    """One entry for each unit and cell, where a cell is one group in one stratum.

    Units that are alike may share an entry, whose `frequency` says how many they are.
    """

    #: The number of strata and of groups.
    shape: tuple[int, int]
    #: The stratum times the number of groups, plus the group.
    cell: Ints
    hits: Floats
    totals: Floats
    #: The sum of the rows' squared weights.
    squares: Floats
    rows: Floats
    frequency: Floats
    #: A sparse matrix (unit, entry) of who has which. None if no unit has more than one entry.
    members: Any = None

    is_share: ClassVar[bool] = True
    #: The arrays that have a number for each entry.
    _BY_ENTRY: ClassVar[tuple[str, ...]] = ("cell", "frequency", *_SUMS)

    @classmethod
    def of(
        cls,
        table: Any,
        values: NDArray[Any],
        labels: Ints,
        n_labels: int,
        *,
        within: bool = False,
    ) -> Self:
        """Sum each record's value by the table's units, weights and counts.

        Records labelled −1 stay out. The table's strata are kept apart if `within`.
        """
        cell, n_strata = labels.astype(np.intp, copy=False), 1
        if within and table.stratum is not None:
            cell, n_strata = table.stratum * n_labels + cell, len(table.stratum_names)
        columns, kept = [cell, values, table.unit, table.weight, table.count], labels >= 0
        for amounts in (table.weight, table.count):
            if amounts is not None:
                kept &= amounts > 0
        if not kept.all():
            columns = [column if column is None else column[kept] for column in columns]
        cell, values, unit, weight, count = columns

        shape = n_strata, n_labels
        if weight is None and values.dtype == bool and (unit is None or count is None):
            return cls._counted(shape, cell, values, unit, count)
        ones = np.ones(len(cell))
        weight, count = (ones if c is None else c.astype(float) for c in (weight, count))
        sums: dict[str, Any] = dict(
            zip(_SUMS, (weight * values, weight, weight**2, ones), strict=True)
        )
        if unit is None:
            return cls(shape=shape, cell=cell, frequency=count, **sums)
        if (homes := code_of_each(unit, cell)) is not None:
            entry, cell, unit = unit, homes, None
        else:
            entry, keys = pd.factorize(unit * (n_strata * n_labels) + cell)
            unit, cell = np.divmod(keys, n_strata * n_labels)
        sums = {name: np.bincount(entry, x * count, len(cell)) for name, x in sums.items()}
        members = None if unit is None else _members(unit, np.arange(len(unit)))
        found = cls(shape=shape, cell=cell, frequency=np.ones(len(cell)), members=members, **sums)
        return found if found.rows.all() else found._take(np.flatnonzero(found.rows))

    @staticmethod
    def of_amounts(
        table: Any,
        values: Floats,
        *,
        within: bool = False,
        power: float = 1.0,
        limits: Interval | None = None,
    ) -> AmountClusters:
        """The same by group, for a metric that is the values' mean to a power. NaN stays out."""
        group, n_groups = np.where(np.isnan(values), -1, table.group), len(table.group_names)
        sums = Clusters.of(table, values, group, n_groups, within=within)
        means = quotient(sums.by_cell(sums.hits).sum(axis=0), sums.cell_totals.sum(axis=0))
        scatter = Clusters.of(table, (values - means[group]) ** 2, group, n_groups, within=within)
        return AmountClusters(
            shape=sums.shape,
            members=sums.members,
            scatter=scatter.hits,
            power=power,
            limits=limits,
            **{name: getattr(sums, name) for name in sums._BY_ENTRY},
        )

    @classmethod
    def _counted(
        cls,
        shape: tuple[int, int],
        cell: Ints,
        hit: NDArray[np.bool_],
        unit: Ints | None,
        count: Ints | None,
    ) -> Self:
        """Without weights there are few patterns of unit, and all later work is on those."""
        members = None
        if unit is None:
            patterns = np.bincount(2 * cell + hit, count)
            (cell, hits), frequency = np.divmod(np.flatnonzero(patterns), 2), patterns[patterns > 0]
            rows = np.ones_like(cell)
        else:
            cell, hits, rows, unit = _count_entries(cell, hit, unit)
            base, group = int(rows.max(initial=0)) + 1, cell % shape[1]
            # A unit with rows in two groups adds more to a variance: see `variance_inflation`.
            one_group = (
                unit is None or not ((group[1:] != group[:-1]) & (unit[1:] == unit[:-1])).any()
            )
            if one_group and shape[0] * shape[1] * base**2 < 2**62:
                entry, patterns = pd.factorize(
                    (cell * base + rows) * base + hits, sort=True, size_hint=1024
                )
                cell, rows, hits = patterns // base**2, patterns // base % base, patterns % base
                frequency = np.bincount(entry)
            else:
                frequency, entry = np.ones_like(cell), np.arange(len(cell))
            members = None if unit is None else _members(unit, entry)
        totals = rows.astype(float)
        sums = dict(zip(_SUMS, (hits.astype(float), totals, totals, totals), strict=True))
        found = cls(
            shape=shape, cell=cell, frequency=frequency.astype(float), members=members, **sums
        )
        return found if totals.all() else found._take(np.flatnonzero(totals))

    @cached_property
    def stratum(self) -> Ints:
        return self.cell // self.shape[1]

    @cached_property
    def group(self) -> Ints:
        return self.cell - self.stratum * self.shape[1]

    @cached_property
    def independent(self) -> bool:
        """Is every unit one row, a hit or a miss, and are all of one weight?"""
        alike = (self.rows == 1).all() and (self.totals == self.totals[:1]).all()
        return bool(
            alike and self.members is None and (self.hits * (self.totals - self.hits) == 0).all()
        )

    @cached_property
    def unit_in_stratum(self) -> Ints | None:
        """A code for each entry's unit and stratum, if some unit has two groups in a stratum."""
        if not self.units_with_two_groups:
            return None
        unit = (self.members.T @ np.arange(self.members.shape[0])).astype(np.intp)
        codes, distinct = pd.factorize(unit * self.shape[0] + self.stratum)
        return np.asarray(codes) if len(distinct) < len(codes) else None

    @cached_property
    def entries_of_units(self) -> Floats:
        """Only where there are `members`."""
        return np.asarray(self.members @ np.ones(len(self.cell)))

    @cached_property
    def units_with_two_groups(self) -> int:
        if self.members is None:
            return 0
        sums, squares = (self.members @ self.group.astype(float) ** power for power in (1, 2))
        return int(np.count_nonzero(sums**2 != squares * self.entries_of_units))

    @cached_property
    def variance_inflation(self) -> Floats | float:
        """2 for the entries of a unit with two groups, else 1: (a − b)² ≤ 2a² + 2b².

        Variances that are multiplied by this may be added as if the groups were independent.
        """
        if (codes := self.unit_in_stratum) is None:
            return 1.0
        return np.minimum(np.bincount(codes)[codes], 2).astype(float)

    def by_cell(self, values: Floats | float) -> Floats:
        """The sums over all units, of shape (stratum, group)."""
        sums = np.bincount(self.cell, values * self.frequency, self.shape[0] * self.shape[1])
        return sums.astype(float, copy=False).reshape(self.shape)

    @cached_property
    def cell_rows(self) -> Floats:
        return self.by_cell(self.rows)

    @cached_property
    def cell_totals(self) -> Floats:
        return self.by_cell(self.totals)

    @cached_property
    def cell_rates(self) -> Floats:
        """0 in an empty cell."""
        return quotient(self.by_cell(self.hits), self.cell_totals)

    @cached_property
    def cell_units(self) -> Floats:
        """Kish's effective number: of equal units that would be worth as much."""
        return quotient(self.cell_totals**2, self.by_cell(self.totals**2))

    @cached_property
    def cell_steps(self) -> Floats:
        """The share of its cell that one heavy unit has.

        Units are averaged by their squared size, because that is how they count in the variance.
        """
        squares = self.by_cell(self.totals**2)
        return quotient(self.by_cell(self.totals**3), squares * self.cell_totals)

    @cached_property
    def cell_variances(self) -> Floats:
        residuals = self.residuals(self.cell_rates, fitted_by_cell=True)
        return quotient(self.by_cell(residuals**2 * self.variance_inflation), self.cell_totals**2)

    def residuals(self, rates: Floats, *, fitted_by_cell: bool = False) -> Floats:
        """Each entry's distance from its cell's rate, which was fitted on its stratum or its cell.

        A unit pulls that rate towards itself, and this makes up for it: with k equal units, the
        squares grow by k / (k − 1). How far an unequal unit pulls depends on whether its rows are
        independent or all agree, and the larger pull is assumed.
        """
        totals, squares = self.cell_totals, self.by_cell(self.totals**2)
        if not fitted_by_cell:
            totals, squares = (sums.sum(axis=1, keepdims=True) for sums in (totals, squares))
        rates, totals, concentration = (
            np.broadcast_to(cells, self.shape).ravel()[self.cell]
            for cells in (rates, totals, quotient(squares, totals**2))
        )
        shares = quotient(self.totals, totals)
        unexplained = np.minimum(1 - shares, 1 - 2 * shares + concentration).clip(min=1e-12)
        return np.asarray((self.hits - rates * self.totals) / np.sqrt(unexplained))

    def of_groups(self, groups: tuple[int, ...]) -> Self:
        """Only these groups, numbered from 0."""
        if groups == tuple(range(self.shape[1])):
            return self
        by_group = [self._entries_of_groups[group] for group in groups]
        entries = np.concatenate(by_group)
        renumbered = np.repeat(range(len(groups)), [len(found) for found in by_group])
        cell = self.stratum[entries] * len(groups) + renumbered
        return replace(self._take(entries), cell=cell, shape=(self.shape[0], len(groups)))

    @cached_property
    def _entries_of_groups(self) -> list[Ints]:
        order = np.argsort(self.group, kind="stable")
        return np.split(order, np.searchsorted(self.group[order], range(1, self.shape[1])))

    def estimates(self, strata: Ints | None = None) -> list[list[Estimate]]:
        """The rate of each group in these strata, by default in all."""
        totals, rates = self.cell_totals, self.cell_rates
        rows = self.cell_rows
        units = self.cell_units
        trials = effective_trials(rates, self.cell_variances, units)
        cells = np.stack([rates, rows, trials, units, totals, self.cell_steps], axis=-1)
        return [
            [self._estimate(*cell) for cell in stratum]
            for stratum in (cells if strata is None else cells[strata]).tolist()
        ]

    def _estimate(
        self, rate: float, rows: float, trials: float, units: float, total: float, step: float
    ) -> Estimate:
        if not rows:
            return Estimate(value=None, rows=0, reason="it has no rows that count")
        if self.independent:
            return Estimate(value=rate, rows=round(rows), effective_n=rows, weight=total)
        return replace(rate_of_units(rate, rows, trials, units, step), weight=total)

    def common(self) -> list[Estimate] | None:
        """Of a pair, both values averaged over the strata alike; None if the two share no stratum.

        Their difference and ratio are Mantel and Haenszel's. The residuals come from one rate for
        each stratum and one gap for all, so even a stratum with one unit of each group has some.
        """
        totals, rates = self.cell_totals, self.cell_rates
        weights = stratum_weights(totals)
        if not weights.any():
            return None
        values = weights @ rates
        shares = quotient(totals, totals.sum(axis=1, keepdims=True))
        gaps = shares[:, ::-1] * (values - values[::-1])
        fitted = (shares * rates).sum(axis=1, keepdims=True) + gaps

        factors = quotient(weights[:, None], totals).ravel()[self.cell]
        residuals, sizes = factors * self.residuals(fitted), factors * self.totals
        rows = self.cell_rows[weights > 0].sum(axis=0)
        return self._in_common(values, rows, residuals, sizes)

    def _in_common(
        self, values: Floats, rows: Floats, residuals: Floats, sizes: Floats
    ) -> list[Estimate]:
        variances, units, steps = self._precision(residuals, sizes)
        trials = effective_trials(np.minimum(values, 1), variances, units)
        sides = np.transpose([values, rows, trials, units, steps])
        return [rate_of_units(*side) for side in sides.tolist()]

    def _precision(self, residuals: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
        """Each of two groups' variance, effective units and step, if its sizes sum to 1."""
        if self.members is None:
            powers = residuals**2, sizes**2, sizes**3
            variances, squares, cubes = (self.by_cell(x).sum(axis=0) for x in powers)
        else:
            residuals, sizes = (
                np.array([self.members @ (x * (self.group == group)) for group in (0, 1)])
                for x in (residuals, sizes)
            )
            variance_inflation = 1.0 + (sizes.min(axis=0) > 0)  # As in `variance_inflation`.
            variances = residuals**2 @ variance_inflation
            squares, cubes = (sizes**2).sum(axis=1), (sizes**3).sum(axis=1)
        return variances, 1 / squares, cubes / squares

    def _take(self, entries: Ints) -> Self:
        taken = {name: getattr(self, name)[entries] for name in self._BY_ENTRY}
        members = None if self.members is None else self._members_by_entry[:, entries]
        return replace(self, members=members, **taken)

    @cached_property
    def _members_by_entry(self) -> Any:
        return self.members.tocsc()


@dataclass(frozen=True, eq=False, kw_only=True)
class AmountClusters(Clusters):
    """Sums of amounts. Their `cell_rates` are means, whose spread may be wide and lopsided."""

    #: The weighted squares of the rows' distances from their group's mean.
    scatter: Floats
    #: The metric is the mean to this power.
    power: float
    #: The lowest and highest that a row's value can be, if known.
    limits: Interval | None

    is_share: ClassVar[bool] = False
    _BY_ENTRY: ClassVar[tuple[str, ...]] = (*Clusters._BY_ENTRY, "scatter")

    @cached_property
    def independent(self) -> bool:
        return False

    def over_strata(self, residuals: Floats, sizes: Floats) -> Self:
        """One cell for each group, in which the entries have these sums and totals."""
        merged = replace(self, cell=self.group, shape=(1, self.shape[1]))
        return replace(merged, hits=residuals, totals=sizes)

    @cached_property
    def cell_skews(self) -> Floats:
        """How fast the mean's variance grows as the mean falls, and as it rises.

        The shape is (2, stratum, group). A cell may have missed the rare amounts that its group
        has in other strata. So it gets its own skew, or its group's if that is more.
        """
        residuals = self.hits - self.cell_rates.ravel()[self.cell] * self.totals
        cubes, squares = (self.by_cell(residuals**2 * x) for x in (residuals, 1))
        largest = np.zeros(cubes.size)
        np.maximum.at(largest, self.cell, np.abs(residuals))
        # One outlier among many rows shows that there may be a few more, and not a dozen.
        most = largest.reshape(self.shape) * (_OUTLIERS + quotient(_UNSURE_UNITS, self.cell_units))
        skews = [(SKEW_FACTOR * quotient(cubes, squares)).clip(-most, most)]
        if self.shape[0] > 1:
            skews.append(self._skews_of_groups())
        rising = np.array([np.negative(skews), skews]).max(axis=1).clip(min=0)
        return quotient(rising, self.cell_totals)

    def _skews_of_groups(self) -> Floats:
        """Over all strata. Amounts that are never negative are taken to scale with the stratum."""
        means = quotient(self.by_cell(self.hits).sum(axis=1), self.cell_totals.sum(axis=1))
        scales = means if self.hits.min(initial=0) >= 0 else np.ones(len(means))
        # A cell of two has no skew about its own mean, so the stratum's and the group's are used.
        residuals = quotient(self.hits - means[self.stratum] * self.totals, scales[self.stratum])
        shifts = quotient(self.by_cell(residuals).sum(axis=0), self.cell_totals.sum(axis=0))
        residuals = residuals - shifts[self.group] * self.totals
        cubes, squares = (self.by_cell(residuals**2 * x).sum(axis=0) for x in (residuals, 1))
        return np.outer(scales, quotient(cubes, squares))

    @cached_property
    def cell_max_influence(self) -> Floats:
        """Each cell's `Estimate.max_influence`, of shape (2, stratum, group)."""
        if self.is_bounded:
            return np.asarray(self._distances_to_limits * self.cell_steps)
        tails, own = self._tails() * self.cell_steps, np.sqrt(self.cell_variances * self.cell_steps)
        return tail_influence(self.cell_skews, tails, own)

    def unseen_squares(self, scores: Floats, *, alone: bool) -> Floats:
        """How much each cell's squared residuals would grow if it had the mean of its stratum.

        `scores` are the sums of those residuals. The test is `alone` if no permutations back it.
        """
        if self.is_bounded:
            return self._grown(scores, self.cell_max_influence if alone else self.cell_skews)
        own = self.cell_skews * (BOUND_FACTOR if alone else 1)
        return self._grown(scores, np.maximum(own, self.cell_max_influence / BOUND_FACTOR))

    def _grown(self, scores: Floats, max_influence: Floats) -> Floats:
        return np.asarray(np.abs(scores) * np.where(scores > 0, *max_influence) * self.cell_totals)

    @property
    def is_bounded(self) -> bool:
        """Whether there is a known limit to what one row can do."""
        return self.limits is not None and math.isfinite(sum(self.limits))

    @property
    def _distances_to_limits(self) -> Floats:
        return np.array([np.abs(self.cell_rates - end) for end in self.limits or ()])

    def _tails(self) -> Floats:
        """How far out its stratum's lowest and highest units lie, of those that it may miss."""
        distances = quotient(self.hits, self.totals) - self.cell_rates.ravel()[self.cell]
        order = np.argsort(distances)
        order = order[np.argsort(self.stratum[order], kind="stable")]
        masses = (self.totals * self.frequency)[order]
        mass, moment = (np.append(0, np.cumsum(x)) for x in (masses, masses * distances[order]))
        sizes = self.cell_totals.sum(axis=1, keepdims=True)
        ends, tail = sizes.cumsum(axis=0), sizes * np.minimum(self.cell_steps, 0.5) * _TAIL_SHARE

        def mean_from(start: Floats) -> Floats:
            summed = np.interp(start + tail, mass, moment) - np.interp(start, mass, moment)
            return quotient(np.asarray(summed), tail)

        return np.array([-mean_from(ends - sizes), mean_from(ends - tail)])

    def estimates(self, strata: Ints | None = None) -> list[list[Estimate]]:
        """The metric of each group in these strata, by default in all."""
        columns = self.cell_rows, self.cell_variances, self.cell_units, *self.cell_max_influence
        cells = np.stack([self.cell_rates, *columns, self.cell_totals], axis=-1)
        return [
            [self._mean(group, *cell) for group, cell in enumerate(stratum)]
            for stratum in (cells if strata is None else cells[strata]).tolist()
        ]

    def _in_common(
        self, values: Floats, rows: Floats, residuals: Floats, sizes: Floats
    ) -> list[Estimate]:
        variances, units, _ = self._precision(residuals, sizes)
        max_influence = self.over_strata(
            residuals + values[self.group] * sizes, sizes
        ).cell_max_influence
        sides = np.transpose([values, rows, variances, units, *max_influence[:, 0]])
        return [self._mean(group, *side) for group, side in enumerate(sides.tolist())]

    def _mean(
        self,
        group: int,
        mean: float,
        rows: float,
        variance: float,
        units: float,
        down: float,
        up: float,
        weight: float | None = None,
    ) -> Estimate:
        if not rows:
            return Estimate(value=None, rows=0, reason="it has no rows that count")
        slope = self.power * mean ** (self.power - 1) if mean else float(self.power == 1)
        # Rounding must not pass for a tiny spread, and one unit has none to measure.
        noise = 1e-12 * abs(mean) if units > 1.5 else math.inf
        error, down, up = (slope * x if x > noise else 0.0 for x in (variance**0.5, down, up))
        return Estimate(
            value=mean**self.power,
            rows=round(rows),
            standard_error=error,
            spread=self._spreads[group] if self.power == 1 else None,
            kish_n=None if math.isclose(units, rows) else units,
            weight=weight,
            max_influence=(down, up),
            degrees_of_freedom=max(round(units) - 1, 1),
            limits=self.limits,
        )

    @cached_property
    def _spreads(self) -> list[float]:
        scatter, totals, squares = (
            self.by_cell(x).sum(axis=0) for x in (self.scatter, self.totals, self.squares)
        )
        return list(map(math.sqrt, quotient(scatter, totals - quotient(squares, totals))))


def units_by_cell(unit: Ints, cell: Ints, n_cells: int) -> Ints:
    """The number of different units in each cell. Records in cell −1 stay out."""
    # On a million rows, a sort is several times quicker than `np.unique`.
    keys = np.sort(unit[cell >= 0].astype(np.intp) * n_cells + cell[cell >= 0])
    return np.bincount(keys[np.diff(keys, prepend=-1) > 0] % n_cells, minlength=n_cells)


def stratum_weights(totals: Floats) -> Floats:
    """Mantel and Haenszel's, from totals of shape (stratum, 2). They sum to 1, or are all 0."""
    weights = quotient(totals.prod(axis=1), totals.sum(axis=1))
    return quotient(weights, weights.sum())


def quotient(numerator: Floats | float, denominator: Floats) -> Floats:
    """0 where the denominator is."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))


def rate_of_units(rate: float, rows: float, trials: float, units: float, step: float) -> Estimate:
    rate = min(rate, 1.0)
    max_influence = rate * step, (1 - rate) * step
    return Estimate(
        value=rate, rows=round(rows), effective_n=trials, kish_n=units, max_influence=max_influence
    )


def effective_trials(rates: Floats, variances: Floats, units: Floats) -> Floats:
    """The binomial sample that would be as precise. A rate of 0 or 1 shows only its units."""
    spread = rates * (1 - rates)
    floored = np.maximum(variances, quotient(spread, units**2))
    return np.where(spread > 1e-12, quotient(spread, floored), units)


def _members(unit: Ints, entry: Ints) -> Any:
    from scipy import sparse

    # With a single row, SciPy would give a number for a product that should be an array.
    shape = max(unit.max() + 1, 2), entry.max() + 1
    return sparse.coo_array((np.ones(len(unit)), (unit, entry)), shape=shape)


def _count_entries(
    cell: Ints, hit: NDArray[np.bool_], unit: Ints
) -> tuple[Ints, Ints, Ints, Ints | None]:
    """Each entry's cell, hits and rows. If some unit has several, also their units, in order."""
    if (homes := code_of_each(unit, cell)) is not None:
        both = np.bincount(2 * unit + hit, minlength=2 * len(homes))
        return homes, both[1::2], both[::2] + both[1::2], None
    # One packed number for each record sorts faster than its parts would hash.
    bits = int(cell.max()).bit_length()
    packed: Any = np.int32 if (int(unit.max()) + 1) << bits < 2**30 else np.int64
    records: NDArray[Any] = (unit.astype(packed) << bits | cell.astype(packed)) << 1 | hit
    records.sort()
    starts = np.flatnonzero(np.append(True, records[1:] ^ records[:-1] > 1))
    hits, rows = (
        np.add.reduceat(x, starts, dtype=packed) for x in (records & 1, np.ones_like(records))
    )
    keys = records[starts] >> 1
    return (keys & (1 << bits) - 1).astype(np.intp), hits, rows, keys >> bits
