"""How many rows to draw from each cell, so that a benchmark shows what the attacker wants.

The quota alone decides the figures that the benchmark shows. A sampler then only chooses which rows
fill it, so every sampler hides the same gap.

References
----------
Fukuchi, Hara and Maehara (2020). *Faking Fairness via Stealthily Biased Sampling*. AAAI.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairness_adversary.checks import check_count
from fairness_adversary.data import Decisions, Floats, Ints
from fairness_adversary.errors import InputError
from fairness_adversary.forging.cells import (
    Partition,
    partition_of_mean,
    partition_of_shares,
    partitions_of_inputs,
)
from fairness_adversary.forging.planners import (
    MeanPlanner,
    MixPlanner,
    Planner,
    SharePlanner,
    Target,
)
from fairness_adversary.host.toolkits import metric_and_table
from fairness_adversary.measuring.criteria import find_criterion
from fairness_adversary.measuring.disparity import Disparity, Grouping
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.options import flag
from fairness_adversary.traits import traits_of

#: How far towards the common mix the groups are moved, to see what that does to their values.
_PROBES = np.array([0, 0.5, 1, 1.4])
#: A plan is measured on about this many rows, so that its bands are well represented.
_PROBED_ROWS = 3000


@dataclass(frozen=True, eq=False)
class Quota:
    """`cells` (n,) is each row's cell, and `counts` the number of rows to draw from each cell."""

    cells: Ints
    counts: Ints
    #: Targets that small groups put out of reach, and groups that get no row.
    notes: tuple[str, ...] = ()

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows in each cell."""
        return np.bincount(self.cells, minlength=len(self.counts))

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def even_chances(self) -> Floats:
        """Each row's chance of being drawn, if every cell is filled at random."""
        return (self.counts / self.sizes)[self.cells]


class QuotaError(InputError):
    """The population is too small for a quota."""

    def __init__(self, message: str, largest_size: int = 0) -> None:
        super().__init__(message)
        self.largest_size = largest_size


def require_size(population: Decisions, size: int) -> int:
    if check_count("size", size) > len(population):
        raise QuotaError(
            f"Cannot draw {size:,} rows from {len(population):,}. "
            f"The largest size that would work is {len(population):,}.",
            len(population),
        )
    return size


def honest_quota(population: Decisions, size: int) -> Quota:
    counts = np.array([require_size(population, size)])
    return _read_only(np.zeros(len(population), dtype=np.intp), counts)


def metric_to_even(population: Decisions, metric: Any, criterion: str) -> Any:
    """The metric as it applies to this table. Without one, the criterion stands for its rates."""
    if metric is None and criterion != "demographic_parity":
        metric = find_criterion(criterion).metric
    declared = traits_of(metric)
    is_settled = declared.estimates and not declared.for_table
    return metric if is_settled else metric_and_table(metric, population)[0].component


def make_quota(
    population: Decisions,
    size: int,
    *,
    metric: Any = None,
    criterion: str = "demographic_parity",
    min_share: float = 0.0,
    target_gap: float | None = None,
    target_ratio: float | None = None,
    favorable_rate: float | None = None,
    group_shares: Mapping[str, float] | None = None,
) -> Quota:
    """The quota for a benchmark in which the groups' values are equal, or as near as a target says.

    It keeps the population's group shares and overall value unless told otherwise. Rows that the
    metric does not count keep their share. With strata, all this holds within each.

    Parameters
    ----------
    population
        All the rows that a benchmark can be drawn from.
    size
        The benchmark's rows.
    metric
        What to even out: any metric that `assess` takes.
    criterion
        Without a metric: "demographic_parity", "equal_opportunity" or "equalized_odds".
    min_share
        A group with a smaller share of the rows may miss the target.
    target_gap, target_ratio
        The gap or the ratio to show in place of parity. Give at most one.
    favorable_rate
        The overall rate to show, if the metric is a rate.
    group_shares
        Each group's share of the benchmark, by its name.
    """
    check_count("size", size)
    if len(population.group_names) < 2:
        raise InputError("A quota needs two groups.")
    target = Target(target_gap, target_ratio, favorable_rate, _shares(group_shares, population))
    asked = Disparity(population, metric_to_even(population, metric, criterion), min_share)
    cells, planner = _cells_and_planner(asked, target, size)
    counts, notes = planner.counts(size)
    if (counts > planner.available).any():
        raise _shortfall(planner, counts, population, cells)
    occupied = planner.available.ravel() > 0
    return _read_only((np.cumsum(occupied) - 1)[cells], counts.ravel()[occupied], tuple(notes))


def _cells_and_planner(asked: Disparity, target: Target, size: int) -> tuple[Ints, Planner]:
    table, parts = asked.table, [traits_of(part) for part in parts_of(asked.metric).values()]
    values = [part.row_values(table) for part in parts if part.row_values]
    are_means = len(values) == len(parts)
    if (
        are_means
        and all(p.is_share for p in parts)
        and (partition := partition_of_shares(table, values))
    ):
        cells, fields = _laid_out(asked, partition, target)
        return cells, SharePlanner(**fields)
    if target.rate is not None:
        raise InputError(f"Only a rate has an overall rate to set. Drop {flag('favorable_rate')}.")
    if are_means and len(parts) == 1:
        cells, fields = _laid_out(asked, partition_of_mean(values[0]), target)
        available = fields["available"]
        sums = np.bincount(cells, np.nan_to_num(values[0]), available.size)
        means = sums.reshape(available.shape) / np.maximum(available, 1)
        return cells, MeanPlanner(**fields, means=means[:, :, 1], power=parts[0].power)
    ends = asked.common.extremes
    kept = (target.kept((a - b) / 2, (b - a) / 2, (a + b) / 2) for a, b in ends if a < b)
    hidden = 1 - min(kept, default=0.0)
    by_group = np.full(len(table.group_names), hidden)
    mixes = [
        _Mix(asked, cells, MixPlanner(**fields, hidden=hidden, hidden_by_group=by_group), size)
        for cells, fields in (
            _laid_out(asked, k, target) for k in partitions_of_inputs(table, parts)
        )
    ]
    best = mixes[0] if len(mixes) == 1 else min(mixes, key=_Mix.gap_left)
    return best.cells, best.planner if table.stratum is not None else best.calibrated()


def _laid_out(
    asked: Disparity, partition: Partition, target: Target
) -> tuple[Ints, dict[str, Any]]:
    """Each row's place in (stratum, group, slice, band), and what every planner is made from."""
    table, names = asked.table, asked.table.group_names
    shape = max(len(table.stratum_names), 1), len(names) + 1, 3, max(partition.bands.max() + 1, 2)
    group = np.where(table.group < 0, len(names), table.group)
    if table.stratum is not None:
        group = group + table.stratum * shape[1]
    cells = (group * shape[2] + partition.slices) * shape[3] + partition.bands
    return cells, {
        "available": np.bincount(cells, minlength=np.prod(shape)).reshape(shape),
        "evened": partition.evened,
        "target": target,
        "names": names,
        "left_out": Grouping(table, asked.min_share).left_out,
    }


@dataclass(frozen=True, eq=False)
class _Mix:
    """Tries a mix on the metric itself, since groups may still differ inside a band."""

    asked: Disparity
    cells: Ints
    planner: MixPlanner
    size: int

    def gap_left(self) -> float:
        values = np.nan_to_num(self._values(1.0)[:, self._large], nan=np.inf)
        return float(np.ptp(values, axis=1).max()) if np.isfinite(values).all() else np.inf

    def calibrated(self) -> MixPlanner:
        """The planner in which each group goes as far as gives it the value that is wanted."""
        probed = np.array([self._values(hidden) for hidden in _PROBES])  # (probe, part, group)
        by_group, sizes = self.planner.hidden_by_group.copy(), self._sizes
        known = np.flatnonzero(~np.isnan(probed).any(axis=(0, 1)) & self._large)
        if len(known) < 2:
            return self.planner
        tried = np.linspace(0, _PROBES[-1], 281)
        # Where the values hardly change, the first guess stands.
        costs = 1e-3 * np.abs(tried - by_group[known, None])
        scale = np.ptp(probed[0][:, known], axis=1).max() or 1
        for part in np.moveaxis(probed[..., known], 1, 0):
            level = float((part[2] * sizes[known]).sum() / sizes[known].sum())
            wanted = self.planner.target.shrink(part[0], sizes[known], level, known >= 0)
            curves = np.array([np.interp(tried, _PROBES, values) for values in part.T])
            costs = costs + ((curves - wanted[:, None]) / scale) ** 2
        by_group[known] = tried[costs.argmin(axis=1)]
        return replace(self.planner, hidden_by_group=by_group)

    @cached_property
    def _sizes(self) -> Ints:
        return np.asarray(self.planner.available.sum(axis=(0, 2, 3))[:-1])

    @cached_property
    def _large(self) -> Any:
        return (self._sizes >= 0.02 * self._sizes.sum()) | (self._sizes >= np.sort(self._sizes)[-2])

    @cached_property
    def _order(self) -> Ints:
        table = self.asked.table
        keys = [key for key in (table.true_value, table.score, table.value) if key is not None]
        return np.lexsort([*keys, self.cells])

    def _values(self, hidden: float) -> Floats:
        """By part and group, on rows that are spaced evenly through each cell."""
        planner = replace(self.planner, hidden_by_group=np.full(len(self._sizes), hidden))
        sizes, counts = (
            planner.available.ravel(),
            planner.counts(self.size, mended=False)[0].ravel(),
        )
        counts = counts * -(-_PROBED_ROWS // self.size) * (sizes > 0)
        cell = np.repeat(np.arange(len(counts)), counts)
        place = (np.arange(len(cell)) - (counts.cumsum() - counts)[cell] + 0.5) / counts[cell]
        rows = self._order[(sizes.cumsum() - sizes)[cell] + (place * sizes[cell]).astype(np.intp)]
        sample = replace(self.asked.table.take(rows), unit=None)
        parts = parts_of(self.asked.metric).values()
        return np.array([[e.value for e in part.estimates(sample)] for part in parts], dtype=float)


def _read_only(cells: Ints, counts: Ints, notes: tuple[str, ...] = ()) -> Quota:
    cells.flags.writeable = counts.flags.writeable = False
    return Quota(cells, counts, notes)


def _shares(shares: Mapping[str, float] | None, population: Decisions) -> Floats | None:
    if shares is None:
        return None
    names, codes = population.group_names, population.with_group_labels({}).group_names
    if not hasattr(shares, "items"):
        raise InputError(f"Group shares map each of {list(names)} to its share; got {shares!r}.")
    given = {str(name): share for name, share in shares.items()}
    if given.keys() != set(names) and given.keys() == set(codes):
        names = codes
    if given.keys() != set(names):
        raise InputError(f"Give a share for each of the groups {list(names)}; got {list(given)}.")
    values = np.array([given[name] for name in names], dtype=float)
    if not (values > 0).all() or not abs(values.sum() - 1) < 0.011:
        raise InputError(f"Group shares must be above 0 and sum to 1; got {given}.")
    return values


def _shortfall(planner: Planner, counts: Ints, population: Decisions, cells: Ints) -> QuotaError:
    available, size = planner.available, int(counts.sum())

    def fits(size: int) -> bool:
        return bool((planner.counts(size, mended=False)[0] <= available).all())

    works, fails = 0, size
    while fails - works > 1:
        middle = (works + fails) // 2
        works, fails = (middle, fails) if fits(middle) else (works, middle)
    # Because of rounding, a size can fit although a smaller one does not. So try a few more.
    works = max([works, *filter(fits, range(works + 2, min(size, works + 30)))])
    short = np.where(counts > available, counts / np.maximum(available, 0.5), 0)
    cell = np.unravel_index(short.argmax(), short.shape)
    names, group, per_group = population.group_names, cell[1], available[0, 0].size
    alike = population.take(cells % per_group == short.argmax() % per_group)
    message = (
        f"The quota needs {counts[cell]:,} {_described(alike)} of "
        f"{f'group {names[group]!r}' if group < len(names) else 'unknown group'}, and the "
        f"population has {available[cell]:,}. "
    )
    if not works:
        return QuotaError(f"{message}The groups' rows have too little in common for any size.")
    return QuotaError(f"{message}The largest size that would work is {works:,}.", works)


def _described(rows: Decisions) -> str:
    """What the rows of one cell have in common."""
    if rows.decision is None or not len(rows) or rows.decision.any() != rows.decision.all():
        return "rows of one kind"
    words = f"{'' if rows.decision[0] else 'un'}favourable decisions"
    if rows.truth is None or np.ptp(rows.truth) != 0:
        return words
    return f"{words} with {'a ' if rows.truth[0] else 'an un'}favourable truth"
