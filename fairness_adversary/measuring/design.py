"""Keeps a component from being run on counts, units, weights or strata that it would ignore."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fairness_adversary.errors import InputError, NotApplicable
from fairness_adversary.measuring.blanks import undecided_weights
from fairness_adversary.traits import traits_of

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions

#: For each role that a component may honour, the table's array and what it holds.
_ROLES = {
    "unit": ("unit", "rows that come in units"),
    "weight": ("weight", "weights"),
    "within": ("stratum", "strata"),
}


def honouring(decisions: Decisions, components: Mapping[str, object]) -> Decisions:
    """The table in a form that all these components read rightly, or a refusal that names one.

    A role that changes nothing is dropped. Counts are expanded for a component that needs rows.
    """
    decisions = _without_idle_roles(decisions)
    honours = {name: traits_of(component).honours for name, component in components.items()}
    for name, honoured in honours.items():
        for role, (array, what) in _ROLES.items():
            if getattr(decisions, array) is not None and role not in honoured:
                raise NotApplicable(
                    f"The {name} cannot allow for {what} ({role}= or --{role}), and ignoring them "
                    "would give a wrong answer. Choose one that can, such as the default."
                )
    for name, honoured in honours.items():
        if decisions.count is not None and "count" not in honoured:
            try:
                return decisions.expanded()
            except InputError as error:
                raise NotApplicable(f"The {name} cannot work from counts. {error}") from error
    return decisions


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
