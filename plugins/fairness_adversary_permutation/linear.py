"""Carries units and weights over from rates to metrics that are means, or made of means.

Each row gets a pseudo-value: its group's value, plus its own influence on that. Their weighted
mean is the metric and their spread is the metric's, so they can be treated as a rate's hits are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_permutation.prepared import Floats

#: What a metric that is built on this can honour.
HONOURS = ("count", "unit", "weight")


class ClassMeans:
    """A metric that is the mean of its classes' mean outcomes.

    `classes` is −1 for a row that plays no part. A class's mean moves the metric by `gain` times
    its own change.
    """

    def __init__(
        self,
        decisions: fa.Decisions,
        outcomes: Floats,
        classes: NDArray[Any],
        *,
        n_classes: int,
        gain: float,
        limits: tuple[float, float],
    ) -> None:
        group, n_groups = decisions.group, len(decisions.group_names)
        slots = np.where((group < 0) | (classes < 0), -1, group * n_classes + classes)
        by_class = fa.Clusters.of(decisions, outcomes, slots, n_groups * n_classes)
        self.means, totals, self.units, self.steps, rows = (
            cells.reshape(n_groups, n_classes)
            for cells in (
                by_class.cell_rates,
                by_class.cell_totals,
                by_class.cell_units,
                by_class.cell_steps,
                by_class.by_cell(by_class.rows),
            )
        )
        self.rows, self.gain, self.limits = rows.round().astype(int), gain, limits
        used = (slots >= 0) & (totals.min(axis=1) > 0)[group]
        levers = gain * totals.sum(axis=1, keepdims=True) / np.where(totals > 0, totals, 1)
        influence = (outcomes - self.means.ravel()[slots]) * levers.ravel()[slots]
        pseudo = self.means.mean(axis=1)[group] + influence
        self.clusters = fa.Clusters.of(decisions, pseudo, np.where(used, group, -1), n_groups)

    def estimates(self, reasons: Sequence[str]) -> list[fa.Estimate]:
        """`reasons` says why a group has no value if it lacks each class."""
        return [self._estimate(group, reasons) for group in range(len(self.rows))]

    def _estimate(self, group: int, reasons: Sequence[str]) -> fa.Estimate:
        rows, means, units = self.rows[group], self.means[group], self.units[group]
        estimate = fa.Estimate(value=None, rows=int(rows.sum()))
        if not rows.all():
            return replace(estimate, reason=reasons[rows.argmin()])
        down, up = (
            float(self.gain * (np.abs(means - end) * self.steps[group]).max())
            for end in self.limits
        )
        return replace(
            estimate,
            value=float(means.mean()),
            standard_error=float(self.clusters.cell_variances[0, group]) ** 0.5,
            units=float(units.min()),
            weight=float(self.clusters.cell_totals[0, group]),
            reach=(down, up),
            degrees_of_freedom=max(int(units.min()) - 1, 1),
            rarer_rows=int(rows.min()) if len(rows) > 1 else None,
            limits=self.limits,
        )


def has_design(decisions: fa.Decisions) -> bool:
    """Are the lines anything but single, independent rows of one weight?"""
    return any(c is not None for c in (decisions.unit, decisions.weight, decisions.count))
