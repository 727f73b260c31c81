"""The ways in which a table's rows are grouped: by each group column, and by all together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.data import Decisions
from fairness_adversary.data.groups import JOINER
from fairness_adversary.measuring.blanks import sum_by_group, undecided_groups, undecided_weights
from fairness_adversary.measuring.clusters import quotient
from fairness_adversary.measuring.outcomes import tally_groups


@dataclass(frozen=True, eq=False)
class Grouping:
    table: Decisions
    min_share: float
    #: Whether each group's share includes all the rows of unknown group.
    claims_unknown: bool = False

    @property
    def attribute(self) -> str:
        return JOINER.join(self.table.roles.group)

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        return np.asarray(tally_groups(self.table).sum(axis=1))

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
