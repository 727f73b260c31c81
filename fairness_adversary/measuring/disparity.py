"""How far apart the groups are: the one answer that every verb gives for a table.

Each group column is compared alone, and so is their intersection. In each of those groupings, a
group under the minimum share is left out.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.data import JOINER, Decisions
from fairness_adversary.measuring.bar import Bar, adverse_ratio_of, gap_of, ratio_of
from fairness_adversary.measuring.blanks import sum_by_group, undecided_groups, undecided_weights
from fairness_adversary.measuring.clusters import quotient
from fairness_adversary.measuring.comparisons import Comparisons
from fairness_adversary.measuring.estimates import FEWEST_ROWS, Estimate
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.measuring.outcomes import group_rows
from fairness_adversary.traits import traits_of


@dataclass(frozen=True, eq=False)
class Grouping:
    """A table's groups by one column or by several, and which of them are too small to count."""

    table: Decisions
    min_share: float
    #: Whether each group's share includes all the rows of unknown group.
    claims_unknown: bool = False

    @property
    def attribute(self) -> str:
        return JOINER.join(self.table.roles.group)

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        return group_rows(self.table)

    @property
    def unknown_rows(self) -> int:
        """The rows of unknown group, with those that have no decision either."""
        return self.table.n_rows - int(self.sizes.sum()) + self.table.undecided.get(None, 0)

    @cached_property
    def left_out(self) -> NDArray[np.bool_]:
        return self.under_share(self.min_share)

    @cached_property
    def compared(self) -> list[int]:
        return [int(group) for group in np.flatnonzero(~self.left_out & (self.sizes > 0))]

    @cached_property
    def undecided(self) -> list[str]:
        """The groups that would be compared, but for having no decision at all."""
        names = undecided_groups(self.table)
        return [name for name in names if self._shares([name])[0] >= self.min_share]

    @cached_property
    def filled(self) -> "Grouping":
        """The same, but a group is small only if no filling of the blanks makes it large."""
        if not self.min_share:
            return self
        wider = replace(self, claims_unknown=True)
        return (
            self if (wider.compared, wider.undecided) == (self.compared, self.undecided) else wider
        )

    @cached_property
    def tested(self) -> Decisions:
        """The table in which the groups that are left out count as unknown."""
        if not self.left_out.any():
            return self.table
        group = self.table.group
        return replace(self.table, group=np.where(self.left_out[group], -1, group))

    def under_share(self, share: float) -> NDArray[np.bool_]:
        return np.asarray((self.sizes > 0) & (self._shares(self.table.group_names) < share))

    def _shares(self, names: Sequence[str]) -> NDArray[np.float64]:
        """The largest share of each: in rows or in weight, with its own undecided rows counted."""
        table, shares = self.table, []
        measures: list[tuple[Any, Mapping[str | None, float]]] = [
            (np.append(table.n_rows - self.sizes.sum(), self.sizes), table.undecided)
        ]
        if table.weight is not None:
            measures.append((sum_by_group(table, True), undecided_weights(table)))
        for sums, undecided in measures:
            decided = dict(zip(table.group_names, sums[1:], strict=True))
            unknown = sums[0] + undecided.get(None, 0) if self.claims_unknown else 0
            own = np.array([decided.get(name, 0) for name in names])
            more = np.array([undecided.get(name, 0) for name in names]) + unknown
            # Dividing keeps a group of exactly that share: 0.07 × 100 rounds to more than 7.
            shares.append(quotient(own + more, sums[1:].sum() + more))
        return np.asarray(np.max(shares, axis=0))


def groupings(decisions: Decisions, min_share: float) -> list[Grouping]:
    """The intersection comes last."""
    columns = decisions.roles.group if len(decisions.roles.group) > 1 else ()
    tables = [*(_grouped_by(decisions, column) for column in columns), decisions]
    return [Grouping(table, min_share) for table in tables]


def _grouped_by(decisions: Decisions, column: str) -> Decisions:
    columns = decisions.roles.group

    def regrouped(amounts: Mapping[str | None, Any]) -> dict[str | None, Any]:
        summed: Counter[str | None] = Counter()
        for name, amount in amounts.items():
            parts = (name or "").split(JOINER)
            summed[parts[columns.index(column)] if len(parts) == len(columns) else None] += amount
        return dict(summed)

    group, names = decisions.attributes[column]
    return replace(
        decisions,
        roles=replace(decisions.roles, group=(column,)),
        group=group,
        group_names=names,
        undecided=regrouped(decisions.undecided),
        undecided_weight=regrouped(decisions.undecided_weight),
    )


@dataclass(frozen=True)
class Spread:
    """The widest gap, the lowest ratio and the highest adverse ratio in some comparisons."""

    gap: float | None
    ratio: float | None
    #: Only for rates of favourable decisions. Infinite if a group is never refused.
    adverse_ratio: float | None
    #: The lowest and the highest value of each comparison.
    extremes: tuple[tuple[float, float], ...]

    @classmethod
    def of(cls, comparisons: Iterable[Sequence[Estimate]], *, favourable: bool = False) -> Self:
        """Each comparison holds an estimate for each group. Those without a value are skipped."""
        extremes, ratios = [], []
        for estimates in comparisons:
            values = [estimate.value for estimate in estimates if estimate.value is not None]
            if len(values) > 1:
                extremes.append((min(values), max(values)))
                if min(values) >= 0 < max(values) and all(e.has_ratios for e in estimates):
                    ratios.append(ratio_of(*extremes[-1]))
        adverse = [adverse_ratio_of(*ends) for ends in extremes if favourable]
        gap = max((gap_of(*ends) for ends in extremes), default=None)
        return cls(gap, min(ratios, default=None), max(adverse, default=None), tuple(extremes))

    @property
    def middle(self) -> float:
        """Halfway between the two values of the widest gap."""
        return sum(max(self.extremes, key=lambda ends: ends[1] - ends[0])) / 2

    def misses(self, bar: Bar) -> bool:
        return not all(map(bar.is_cleared_by, self.extremes))


@dataclass(frozen=True, eq=False)
class Disparity:
    """A metric's spread over every grouping of a table. Without strata, all three are equal.

    A result's `gap` and `ratio` are the `common` ones, unless its field says otherwise.
    """

    table: Decisions
    metric: Any
    min_share: float = 0.0

    @cached_property
    def groupings(self) -> list[Grouping]:
        """Those in which two groups are compared. The intersection comes last."""
        return [one for one in groupings(self.table, self.min_share) if len(one.compared) > 1]

    @cached_property
    def pooled(self) -> Spread:
        """With the strata ignored."""
        return self._spread([one.pooled[g] for g in one.groups] for one in self._comparisons)

    @cached_property
    def common(self) -> Spread:
        """With each pair's values averaged over the strata that they share (Mantel-Haenszel)."""
        if self.table.stratum is None:
            return self.pooled
        return self._spread(both for one in self._comparisons for both in one.common.values())

    @cached_property
    def worst(self) -> Spread:
        """In any one stratum, among the groups that have enough rows there. Else the common one."""
        strata = (stratum for one in self._comparisons for stratum in one.in_strata())
        enough = ([e for e in stratum if e.rows >= FEWEST_ROWS] for stratum in strata)
        found = self.common if self.table.stratum is None else self._spread(enough)
        return self.common if found.gap is None else found

    def pairs(self) -> Iterator[Sequence[Estimate]]:
        """The two estimates of each comparison behind `common`."""
        for one in self._comparisons:
            if self.table.stratum is None:
                yield from combinations([one.pooled[group] for group in one.groups], 2)
            else:
                yield from filter(None, one.common.values())

    @cached_property
    def _comparisons(self) -> list[Comparisons]:
        parts = parts_of(self.metric).values()
        return [Comparisons(p, one.tested, one.compared) for one in self.groupings for p in parts]

    def _spread(self, comparisons: Iterable[Sequence[Estimate]]) -> Spread:
        parts = parts_of(self.metric).values()
        return Spread.of(comparisons, favourable=all(traits_of(part).favourable for part in parts))
