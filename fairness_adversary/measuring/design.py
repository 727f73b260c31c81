"""Counts, units, weights and strata: the one way to prepare a table for what will read it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fairness_adversary.errors import InputError, NotApplicable
from fairness_adversary.measuring.blanks import undecided_weights
from fairness_adversary.options import flag
from fairness_adversary.traits import traits_of

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions

#: For each role that a component may honour, the table's array and what it holds.
_ROLES = {
    "count": ("count", "counts"),
    "unit": ("unit", "rows that come in units"),
    "weight": ("weight", "weights"),
    "within": ("stratum", "strata"),
}


#: For a detector, counts are expanded into at most 250,000 rows, or else sampled down to 50,000.
_MOST_EXPANDED, SAMPLED_ROWS = 250_000, 50_000

_CHOOSE_ANOTHER = (
    "Choose one that can, such as the default. Your own function takes weights if it has a "
    "parameter sample_weight."
)


@dataclass(frozen=True, eq=False)
class Design:
    """How a table's records differ from independent rows of equal weight."""

    given: Decisions

    @cached_property
    def table(self) -> Decisions:
        """Without the roles that change nothing, such as equal weights."""
        return _without_idle_roles(self.given)

    @property
    def roles(self) -> list[str]:
        """Those that matter here, of "count", "unit", "weight" and "within"."""
        return [r for r, (array, _) in _ROLES.items() if getattr(self.table, array) is not None]

    @property
    def is_too_large_to_expand(self) -> bool:
        return "count" in self.roles and self.table.n_rows > _MOST_EXPANDED

    def prepared(
        self,
        readers: Mapping[str, Collection[str]],
        *,
        thinning: np.random.Generator | None = None,
        advice: str = _CHOOSE_ANOTHER,
    ) -> Decisions:
        """The table in a form that all its readers take rightly, or a refusal that names one.

        Parameters
        ----------
        readers
            By name, such as "The test 'z'", the roles that each allows for. Counts are expanded
            for one that lacks "count". Any other role that it lacks is refused.
        thinning
            Lose rows instead of refusing: keep one of each unit, and a sample of large counts.
        advice
            What to do about a refusal.
        """
        table = self.table
        lacking = {r: name for name, own in readers.items() for r in self.roles if r not in own}
        for role, name in lacking.items():
            if role != "count" and not (role == "unit" and thinning):
                raise NotApplicable(
                    f"{name} cannot allow for {_ROLES[role][1]} ({flag(role)}), and ignoring them "
                    f"would give a wrong answer. {advice}"
                )
        if "count" in lacking:
            if thinning and table.count is not None and self.is_too_large_to_expand:
                return table.expanded(
                    thinning.multivariate_hypergeometric(table.count, SAMPLED_ROWS)
                )
            try:
                return table.expanded()
            except InputError as error:
                raise NotApplicable(
                    f"{lacking['count']} cannot work from counts. {error}"
                ) from error
        if "unit" in lacking and thinning and table.unit is not None:
            order = thinning.permutation(len(table))
            return table.take(np.sort(order[np.unique(table.unit[order], return_index=True)[1]]))
        return table


def as_sample(table: Decisions, parts: Mapping[str, object], role: str) -> Decisions:
    """The table as the detectors compare it, in a form that each part of the metric reads."""
    design = Design(table)
    if "weight" in design.roles:
        raise InputError(
            f"The {role} has weights ({flag('weight')}), and the detectors compare samples in "
            "which every row had the same chance. Use unweighted samples, or assess this one."
        )
    return design.prepared(readers_of(parts))


def readers_of(parts: Mapping[str, object]) -> dict[str, tuple[str, ...]]:
    """For `Design.prepared`. Any metric can be measured in each stratum."""
    return {f"The metric {n!r}": (*traits_of(part).honours, "within") for n, part in parts.items()}


def _without_idle_roles(decisions: Decisions) -> Decisions:
    weight, unit = decisions.weight, decisions.unit
    if weight is not None and len(weight) and 0 < weight.min() == weight.max():
        left_out = undecided_weights(decisions)
        if all(
            np.isclose(left_out[g] / n, weight[0], atol=0) for g, n in decisions.undecided.items()
        ):
            decisions = replace(decisions, weight=None)
    if unit is None or decisions.count is not None or unit.max(initial=0) < len(unit) - 1:
        return decisions
    return decisions if np.bincount(unit).max(initial=0) > 1 else replace(decisions, unit=None)
