"""fairlearn's metrics, computed from counts. None of this imports fairlearn."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_fairlearn.predictions import as_needed_by

_TRANSFORMS = {
    "difference": "the largest minus the smallest",
    "ratio": "the smallest over the largest",
    "group_min": "the smallest",
    "group_max": "the largest",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Summary(fa.Compound):
    """Per-group metrics, with the one number to which fairlearn reduces them."""

    figure: Callable[[fa.Decisions], float | None] = field(init=False, compare=False)
    name: str = field(repr=False)
    transform: str = field(repr=False)
    method: Literal["between_groups", "to_overall"] = "between_groups"
    agg: Literal["worst_case", "mean"] = "worst_case"

    def __post_init__(self) -> None:
        if self.method not in ("between_groups", "to_overall"):
            raise fa.InputError(f"method is between_groups or to_overall; got {self.method!r}.")
        if self.agg not in ("worst_case", "mean"):
            raise fa.InputError(f"agg is worst_case or mean; got {self.agg!r}.")
        object.__setattr__(self, "figure", self.value)

    @classmethod
    def of(cls, stem: str, transform: str, parts: Mapping[str, Any]) -> Self:
        measured = " and ".join(parts).replace("_", " ")
        return cls(
            parts,
            description=f"Of the groups' {measured}, {_TRANSFORMS[transform]}.",
            name=f"fairlearn.{stem}_{transform}",
            transform=transform,
        )

    def __repr__(self) -> str:
        changed = [o for o in ("method", "agg") if getattr(self, o) != getattr(Summary, o)]
        options = ",".join(f"{option}={getattr(self, option)}" for option in changed)
        return f"{self.name}:{options}" if options else self.name

    def reads(self, decisions: fa.Decisions) -> fa.Decisions:
        return as_needed_by(self.parts.values(), decisions)

    def value(self, decisions: fa.Decisions) -> float | None:
        """fairlearn's number, or None where a group's value is undefined and it would use 0."""
        numbers = []
        for part in self.parts.values():
            values = by_group(part, decisions)
            if len(values) < 2 or np.isnan(values).any():
                return None
            numbers.append(self._reduce(values, part, decisions))
        number = self._aggregate(numbers)
        return number if math.isfinite(number) else None

    def _reduce(self, values: NDArray[np.float64], part: Any, decisions: fa.Decisions) -> float:
        if self.transform in ("group_min", "group_max"):
            return float(values.min() if self.transform == "group_min" else values.max())
        anchor = values.max() if self.method == "between_groups" else _overall(part, decisions)
        if self.transform == "difference":
            return float(np.abs(values - anchor).max())
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = values / anchor
            if self.method == "to_overall":
                ratios = np.where(ratios > 1, 1 / ratios, ratios)
            return float(ratios.min())

    def _aggregate(self, numbers: list[float]) -> float:
        # As in fairlearn, a false positive rate of 0 in every group does not void the true
        # positive rates' ratio.
        first, *others = numbers
        numbers = [first, *(number for number in others if not math.isnan(number))]
        if self.agg == "mean":
            return float(np.mean(numbers))
        return float(np.min(numbers) if self.transform == "ratio" else np.max(numbers))


@dataclass(frozen=True, repr=False)
class Several(fa.Compound):
    """The metrics of a `MetricFrame`. Results call it by their names."""

    def __repr__(self) -> str:
        return " and ".join(self.parts)

    def reads(self, decisions: fa.Decisions) -> fa.Decisions:
        return as_needed_by(self.parts.values(), decisions)


def by_group(part: Any, decisions: fa.Decisions) -> NDArray[np.float64]:
    """The part's value in each group that has rows; NaN where it is undefined."""
    estimates = fa.find_component("metric", part).estimates(decisions)
    values = np.array([estimate.value for estimate in estimates], dtype=np.float64)
    return values[fa.tally_groups(decisions).any(axis=1)]


def _overall(part: Any, decisions: fa.Decisions) -> float:
    pooled = replace(decisions, group=np.minimum(decisions.group, 0), group_names=("overall",))
    return float(by_group(part, pooled)[0])


def _f1_score(y_true: NDArray[Any], y_pred: NDArray[Any]) -> float:
    return 2 * int(y_true @ y_pred) / int(y_true.sum() + y_pred.sum())


def _named(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_ZERO_ONE_LOSS = "fairlearn.zero_one_loss"
_RATES = _named(
    "selection_rate",
    "true_positive_rate",
    "true_negative_rate",
    "false_positive_rate",
    "false_negative_rate",
)

#: What each of these functions measures, given one group's truths and decisions.
FAIRLEARN_FUNCTIONS = _RATES | {"mean_prediction": "selection_rate"}
SKLEARN_FUNCTIONS = {
    "accuracy_score": "accuracy",
    "balanced_accuracy_score": "balanced_accuracy",
    "f1_score": "fairlearn.f1_score",
    "mean_absolute_error": _ZERO_ONE_LOSS,
    "mean_squared_error": _ZERO_ONE_LOSS,
    "precision_score": "precision",
    "recall_score": "true_positive_rate",
    "roc_auc_score": "roc_auc",
    "zero_one_loss": _ZERO_ONE_LOSS,
}
FUNCTIONS = FAIRLEARN_FUNCTIONS | SKLEARN_FUNCTIONS

CRITERIA = {
    "demographic_parity": _named("selection_rate"),
    "equal_opportunity": _named("true_positive_rate"),
    "equalized_odds": _named("true_positive_rate", "false_positive_rate"),
}

_DERIVED = {
    "difference": (*_RATES, "accuracy_score", "zero_one_loss"),
    "ratio": (*_RATES, "accuracy_score", "zero_one_loss"),
    "group_min": (
        *("accuracy_score", "balanced_accuracy_score", "f1_score"),
        *("precision_score", "recall_score", "roc_auc_score"),
    ),
    "group_max": ("zero_one_loss", "mean_absolute_error", "mean_squared_error"),
}


def derive(function_name: str, transform: str, part: Any) -> Summary:
    """The counterpart of fairlearn's `make_derived_metric`."""
    label = part.removeprefix("fairlearn.") if isinstance(part, str) else function_name
    return Summary.of(function_name, transform, {label: part})


SUMMARIES = {
    summary.name: summary
    for summary in (
        *(Summary.of(c, t, CRITERIA[c]) for c in CRITERIA for t in ("difference", "ratio")),
        *(derive(name, t, FUNCTIONS[name]) for t in _DERIVED for name in _DERIVED[t]),
    )
}


@dataclass(frozen=True)
class _F1Score(fa.FunctionMetric):
    """The harmonic mean of precision and the true positive rate."""


METRICS: dict[str, object] = {
    **SUMMARIES,
    "fairlearn.f1_score": _F1Score(_f1_score),
    _ZERO_ONE_LOSS: fa.Rate(("fp", "fn"), description="The share of decisions that are wrong."),
}
