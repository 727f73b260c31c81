"""aif360's per-group metrics that no other plugin registers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_permutation import MeanOfRates


@dataclass(frozen=True)
class _Described(fa.FunctionMetric):
    description: str = field(default="", compare=False)


def _benefit(y_true: NDArray[Any], y_pred: NDArray[Any]) -> float:
    return float(1 + y_pred.mean() - y_true.mean())


def _generalized_tpr(y_true: NDArray[Any], y_score: NDArray[Any]) -> float:
    return float(y_score[y_true == 1].mean()) if y_true.any() else math.nan


def _generalized_fpr(y_true: NDArray[Any], y_score: NDArray[Any]) -> float:
    return _generalized_tpr(1 - y_true, y_score)


def _generalized_fnr(y_true: NDArray[Any], y_score: NDArray[Any]) -> float:
    return 1 - _generalized_tpr(y_true, y_score)


def _generalized_tnr(y_true: NDArray[Any], y_score: NDArray[Any]) -> float:
    return 1 - _generalized_fpr(y_true, y_score)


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
    "benefit": _Described(_benefit, "The mean of 1 + decision − truth."),
    "generalized_true_positive_rate": _Described(_generalized_tpr, "The positives' mean score."),
    "generalized_false_positive_rate": _Described(_generalized_fpr, "The negatives' mean score."),
    "generalized_true_negative_rate": _Described(
        _generalized_tnr, "One minus the negatives' mean score."
    ),
    "generalized_false_negative_rate": _Described(
        _generalized_fnr, "One minus the positives' mean score."
    ),
}
