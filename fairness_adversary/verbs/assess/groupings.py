"""The ways in which a table's rows are grouped: by each group column, and by all together."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.data import Decisions
from fairness_adversary.data.groups import JOINER
from fairness_adversary.measuring.blanks import undecided_groups
from fairness_adversary.measuring.outcomes import tally_groups


@dataclass(frozen=True, eq=False)
class Grouping:
    table: Decisions
    min_share: float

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
        rows = self.sizes.sum()
        groups = undecided_groups(self.table).items()
        return [name for name, size in groups if size / (rows + size) >= self.min_share]

    @cached_property
    def tested(self) -> Decisions:
        """The table in which the groups that are left out count as unknown."""
        if not self.left_out.any():
            return self.table
        group = self.table.group
        return replace(self.table, group=np.where(self.left_out[group], -1, group))

    def under_share(self, share: float) -> NDArray[np.bool_]:
        """Which groups are under the minimum share.

        A group must be under it by its rows, with the undecided ones counted, and also by its
        weight.
        """
        undecided = [self.table.undecided.get(name, 0) for name in self.table.group_names]
        amounts: list[NDArray[Any]] = [self.sizes, self.sizes + undecided]
        if self.table.weight is not None:
            amounts.append(
                np.bincount(self.table.group + 1, self.table.weight, len(self.sizes) + 1)[1:]
            )
        # Dividing keeps a group of exactly that share: 0.07 × 100 rounds to more than 7.
        shares = np.max([amount / (amount.sum() or 1) for amount in amounts], axis=0)
        return np.asarray((self.sizes > 0) & (shares < share))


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
