"""aif360's formulas, on per-group values. An undefined value is NaN, and stays NaN.

Each takes a table whose groups are the ones to compare. Where those are two sides, the
unprivileged comes first.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa

Floats = NDArray[np.float64]

_BASE_RATE = fa.Rate(("fn", "tp"))


def difference(table: fa.Decisions, parts: Iterable[Any]) -> float:
    return float(_differences(table, parts).mean())


def mean_absolute_difference(table: fa.Decisions, parts: Iterable[Any]) -> float:
    return float(np.abs(_differences(table, parts)).mean())


def largest_absolute_difference(table: fa.Decisions, parts: Iterable[Any]) -> float:
    return float(np.abs(_differences(table, parts)).max())


def ratio(table: fa.Decisions, parts: Iterable[Any]) -> float:
    (unprivileged, privileged), _ = _measure(table, *parts)
    return float(unprivileged / privileged)


def kl_divergence(table: fa.Decisions, parts: Iterable[Any]) -> float:
    rates, _ = _measure(table, *parts)
    unprivileged, privileged = np.column_stack([rates, 1 - rates])
    return float(_x_log_y(privileged, privileged / unprivileged).sum())


def generalized_entropy(table: fa.Decisions, parts: Iterable[Any]) -> float:
    """With aif360's default α = 2."""
    benefits, rows = _relative(table, *parts)
    return float(np.average(benefits**2 - 1, weights=rows) / 2)


def coefficient_of_variation(table: fa.Decisions, parts: Iterable[Any]) -> float:
    benefits, rows = _relative(table, *parts)
    return float(np.sqrt(np.average((benefits - 1) ** 2, weights=rows)))


def theil_index(table: fa.Decisions, parts: Iterable[Any]) -> float:
    benefits, rows = _relative(table, *parts)
    return float(np.average(_x_log_y(benefits, benefits), weights=rows))


def differential_fairness(table: fa.Decisions, parts: Iterable[Any]) -> float:
    """With aif360's default concentration of 1."""
    rates, rows = _measure(table, *parts)
    smoothed = (rates * rows + 0.5) / (rows + 1)
    return float(np.ptp(np.log([smoothed, 1 - smoothed]), axis=1).max())


def bias_amplification(table: fa.Decisions, parts: Iterable[Any]) -> float:
    return differential_fairness(table, parts) - differential_fairness(table, [_BASE_RATE])


def demographic_disparity(table: fa.Decisions, parts: Iterable[Any]) -> float:
    rates, rows = _measure(table, *parts)
    favoured, others = rates * rows, (1 - rates) * rows
    return float(np.average(others / others.sum() - favoured / favoured.sum(), weights=rows))


def _measure(table: fa.Decisions, part: Any) -> tuple[Floats, Floats]:
    """The part's value, and the rows or the weight behind it, in each group that has rows."""
    estimates = fa.find_component("metric", part).estimates(table)
    measured = np.array([(e.value, e.weight or e.rows) for e in estimates], dtype=np.float64)
    values, rows = measured[fa.tally_groups(table).any(axis=1)].T
    return values, np.where(np.isnan(values), np.nan, rows)


def _differences(table: fa.Decisions, parts: Iterable[Any]) -> Floats:
    return np.array([np.subtract(*_measure(table, part)[0]) for part in parts])


def _relative(table: fa.Decisions, part: Any) -> tuple[Floats, Floats]:
    values, rows = _measure(table, part)
    return values / np.average(values, weights=rows), rows


def _x_log_y(x: Floats, y: Floats) -> Floats:
    return np.where(x == 0, 0, x * np.log(y))
