"""aif360's formulas that compare groups, and its per-group metrics that no other plugin registers.

A formula takes a table whose groups are the ones to compare. Where those are two sides, the
unprivileged comes first, and rows on neither side come third.
An undefined value is NaN, and stays NaN.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_aif360.sides import SIDE_NAMES
from fairness_adversary_permutation import Mean, MeanOfRates

Floats = NDArray[np.float64]

_BASE_RATE = fa.Rate(("fn", "tp"))


def difference(table: fa.Decisions, parts: Iterable[Any]) -> float:
    return float(_differences(table, parts).mean())


def mean_absolute_difference(table: fa.Decisions, parts: Iterable[Any]) -> float:
    return float(np.abs(_differences(table, parts)).mean())


def largest_absolute_difference(table: fa.Decisions, parts: Iterable[Any]) -> float:
    return float(np.abs(_differences(table, parts)).max())


def ratio(table: fa.Decisions, parts: Iterable[Any]) -> float:
    unprivileged, privileged = _measure(table, *parts)[0][:2]
    return float(unprivileged / privileged)


def kl_divergence(table: fa.Decisions, parts: Iterable[Any]) -> float:
    rates = _measure(table, *parts)[0][:2]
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
    return np.array([np.subtract(*_measure(table, part)[0][:2]) for part in parts])


def _relative(table: fa.Decisions, part: Any) -> tuple[Floats, Floats]:
    values, rows = _measure(table, part)
    if table.group_names == SIDE_NAMES:
        values[2:] = 0  # aif360 counts the rows on neither side, with no benefit.
    return values / np.average(values, weights=rows), rows


def _x_log_y(x: Floats, y: Floats) -> Floats:
    return np.where(x == 0, 0, x * np.log(y))


def _benefits(rows: Any) -> Floats:
    return np.asarray(1 + fa.require_column(rows, "decision") - fa.require_column(rows, "truth"))


def _scores_among(truth: int, complement: bool, rows: Any) -> Floats:
    score = fa.require_column(rows, "score")
    is_among = fa.require_column(rows, "truth") == truth
    return np.where(is_among, 1 - score if complement else score, np.nan)


def _generalized(description: str, *, truth: int, complement: bool = False) -> Mean:
    return Mean(partial(_scores_among, truth, complement), description, inputs=("truth", "score"))


_FAVOURED, _OTHERS = ("fp", "tp"), ("tn", "fn")
_FALSE_OMISSIONS = fa.Rate(("fn",), _OTHERS, "Positives among the unfavourable decisions.")

RATES = {
    "error_rate": fa.Rate(("fp", "fn"), description="The share of decisions that are wrong."),
    "false_discovery_rate": fa.Rate(
        ("fp",), _FAVOURED, "Negatives among the favourable decisions."
    ),
    "false_omission_rate": _FALSE_OMISSIONS,
    "negative_predictive_value": fa.Rate(
        ("tn",), _OTHERS, "Negatives among the unfavourable decisions."
    ),
    "average_predictive_value": MeanOfRates(
        fa.Rate(("tp",), _FAVOURED),
        _FALSE_OMISSIONS,
        "The mean of precision and the false omission rate.",
    ),
    "benefit": Mean(
        _benefits, "The mean of 1 + decision − truth.", inputs=("decision", "truth"), limits=(0, 2)
    ),
    "generalized_true_positive_rate": _generalized("The positives' mean score.", truth=1),
    "generalized_false_positive_rate": _generalized("The negatives' mean score.", truth=0),
    "generalized_true_negative_rate": _generalized(
        "One minus the negatives' mean score.", truth=0, complement=True
    ),
    "generalized_false_negative_rate": _generalized(
        "One minus the positives' mean score.", truth=1, complement=True
    ),
}
