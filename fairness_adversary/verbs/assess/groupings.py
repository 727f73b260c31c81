"""The ways in which a table's rows are grouped: by each group column, and by all together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.data import Decisions
from fairness_adversary.measuring.outcomes import tally_groups


@dataclass(frozen=True, eq=False)
class Grouping:
    table: Decisions
    min_share: float

    @property
    def attribute(self) -> str:
        return " & ".join(self.table.roles.group)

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
    def tested(self) -> Decisions:
        """The table in which the groups that are left out count as unknown."""
        if not self.left_out.any():
            return self.table
        group = self.table.group
        return replace(self.table, group=np.where(self.left_out[group], -1, group))

    def under_share(self, share: float) -> NDArray[np.bool_]:
        """With weights, a group must be so small both in its rows and in its weight."""
        amounts = [self.sizes]
        if self.table.weight is not None:
            mass = self.table.weight * (1 if self.table.count is None else self.table.count)
            amounts.append(np.bincount(self.table.group + 1, mass, len(self.sizes) + 1)[1:])
        # Dividing keeps a group of exactly that share: 0.07 × 100 rounds to more than 7.
        shares = np.max([amount / (amount.sum() or 1) for amount in amounts], axis=0)
        return np.asarray((self.sizes > 0) & (shares < share))


def groupings(decisions: Decisions, min_share: float) -> list[Grouping]:
    """The intersection comes last."""
    columns = decisions.roles.group if len(decisions.roles.group) > 1 else ()
    tables = [*(decisions.grouped_by(column) for column in columns), decisions]
    return [Grouping(table, min_share) for table in tables]
