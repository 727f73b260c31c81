"""fairlearn's metrics, and its four-fifths rule. None of this imports fairlearn."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_fairlearn.predictions import as_needed_by
from fairness_adversary_permutation import Mean, amounts, matches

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
        return _as_read_by(self.parts.values(), decisions)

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
        return _as_read_by(self.parts.values(), decisions)


class _MeanOfPredictions(Mean):
    """As in fairlearn, scores in `y_pred` are its amounts."""

    def reads(self, decisions: fa.Decisions) -> fa.Decisions:
        return as_needed_by([self], decisions)


def _as_read_by(parts: Collection[Any], decisions: fa.Decisions) -> fa.Decisions:
    decisions = as_needed_by(parts, decisions)
    for part in parts:
        if reads := fa.traits_of(part).reads:
            decisions = reads(decisions)
    return decisions


def by_group(part: Any, decisions: fa.Decisions) -> NDArray[np.float64]:
    """The part's value in each group that has rows; NaN where it is undefined."""
    estimates = fa.find_component("metric", part).estimates(decisions)
    values = np.array([estimate.value for estimate in estimates], dtype=np.float64)
    return values[_groups_present(decisions)]


def by_stratum(decisions: fa.Decisions) -> list[fa.Decisions]:
    """As with fairlearn's control features, each stratum that holds two groups stands alone."""
    if (stratum := decisions.stratum) is None:
        return [decisions]
    tables = (decisions.take(stratum == code) for code in np.unique(stratum))
    return [table for table in tables if len(_groups_present(table)) > 1]


def _groups_present(decisions: fa.Decisions) -> NDArray[np.intp]:
    return np.flatnonzero(np.bincount(decisions.group + 1)[1:])


def _overall(part: Any, decisions: fa.Decisions) -> float:
    pooled = replace(decisions, group=np.minimum(decisions.group, 0), group_names=("overall",))
    return float(by_group(part, pooled)[0])


def _f1_score(tn: Any, fp: Any, fn: Any, tp: Any) -> Any:
    return 2 * tp / (2 * tp + fp + fn)


def _macro_f1_score(y_true: NDArray[Any], y_pred: NDArray[Any], sample_weight: Any = None) -> float:
    classes = np.unique(np.append(y_true, y_pred), return_inverse=True)[1]
    weight = np.tile(np.ones(len(y_true)) if sample_weight is None else sample_weight, 2)
    hits = np.bincount(classes, weight * np.tile(y_true == y_pred, 2))
    return float(np.mean(hits / np.bincount(classes, weight)))


def _r2_terms(rows: Any) -> tuple[Any, ...]:
    truth = amounts(rows, "true_value")
    errors = amounts(rows) - truth
    if rows.kind == "amount" and np.isfinite(truth).any():
        truth = truth - np.nanmedian(truth)  # Large amounts would lose their spread to rounding.
    return 1, truth, truth**2, errors**2


def _r2_score(weight: Any, truths: Any, squares: Any, squared_errors: Any) -> Any:
    spread = squares - truths**2 / weight
    return np.where(spread > 1e-12 * squares, 1 - squared_errors / spread, np.nan)


def _misses(rows: Any) -> NDArray[np.float64]:
    return 1 - matches(rows)


def _relative_errors(rows: Any) -> NDArray[np.float64]:
    truth = amounts(rows, "true_value")
    return np.asarray(np.abs(amounts(rows) - truth) / np.abs(truth).clip(np.finfo(float).eps))


def _named(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_RATES = _named(
    "selection_rate",
    "true_positive_rate",
    "true_negative_rate",
    "false_positive_rate",
    "false_negative_rate",
)

#: What these functions of fairlearn and scikit-learn measure, where 1 is favourable and 0 is not.
FUNCTIONS = {
    **_RATES,
    "mean_prediction": "fairlearn.mean_prediction",
    "accuracy_score": "accuracy",
    "balanced_accuracy_score": "balanced_accuracy",
    "precision_score": "precision",
    "recall_score": "true_positive_rate",
    "roc_auc_score": "roc_auc",
    **_named("mean_absolute_error", "mean_squared_error"),
    **_named("root_mean_squared_error", "median_absolute_error"),
    **{
        name: f"fairlearn.{name}"
        for name in ("f1_score", "mean_absolute_percentage_error", "r2_score", "zero_one_loss")
    },
}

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
        *("precision_score", "recall_score", "roc_auc_score", "r2_score"),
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


METRICS: dict[str, object] = {
    **SUMMARIES,
    "fairlearn.f1_score": fa.SmoothMetric(
        fa.confusion_terms,
        _f1_score,
        "The harmonic mean of precision and the true positive rate.",
        limits=(0.0, 1.0),
    ),
    "fairlearn.macro_f1_score": fa.FunctionMetric(_macro_f1_score, "The mean of each class's F1."),
    "fairlearn.r2_score": fa.SmoothMetric(
        _r2_terms, _r2_score, "The share of the truth's variance that the amounts explain."
    ),
    "fairlearn.mean_prediction": _MeanOfPredictions(
        amounts, "The mean prediction.", of_yes_no=fa.Rate(("fp", "tp"))
    ),
    "fairlearn.mean_absolute_percentage_error": _MeanOfPredictions(
        _relative_errors,
        "The mean size of the error, as a share of the truth.",
        inputs=("decision", "truth"),
        is_error=True,
        limits=(0.0, math.inf),
    ),
    "fairlearn.zero_one_loss": Mean(
        _misses,
        "The share of decisions that are wrong.",
        inputs=("decision", "truth"),
        is_share=True,
        of_yes_no=fa.Rate(("fp", "fn")),
    ),
}


@dataclass(frozen=True, repr=False)
class FourFifths:
    """Passes if the groups clear the run's bar: by default, a ratio of four-fifths.

    Each option that is set, to a number or to None, replaces that limit of the bar.
    """

    takes: ClassVar[str] = "decisions"
    ratio: float | Literal["default"] | None = "default"
    gap: float | Literal["default"] | None = "default"
    adverse_ratio: float | Literal["default"] | None = "default"

    def __post_init__(self) -> None:
        fa.Bar(**self._limits)

    def __repr__(self) -> str:
        return f"FourFifths({', '.join(f'{name}={x!r}' for name, x in self._limits.items())})"

    @property
    def _limits(self) -> dict[str, Any]:
        return {name: limit for name, limit in vars(self).items() if limit != "default"}

    def __call__(
        self,
        benchmark: fa.Decisions,
        *,
        criterion: str = "demographic_parity",
        metric: Any = None,
        bar: fa.Bar | None = None,
        min_share: float = 0.0,
    ) -> bool:
        if criterion not in CRITERIA:
            raise fa.InputError(f"The criteria are {', '.join(CRITERIA)}; got {criterion!r}.")
        bar = replace(fa.Bar(ratio=0.8) if bar is None else bar, **self._limits)
        if not bar.ratio and bar.gap is None and bar.adverse_ratio is None:
            raise fa.InputError(
                f"The audit needs a bar. Set {fa.flag('ratio')} or {fa.flag('gap')}."
            )
        if len(_groups_present(benchmark)) < 2:
            raise fa.InputError("The four-fifths rule needs two groups.")
        if metric is None:
            metric = fa.Compound({n: fa.find_component("metric", n) for n in CRITERIA[criterion]})
        disparity = fa.Disparity(benchmark, metric, min_share)
        if disparity.common.gap is None or (bar.ratio and disparity.common.ratio is None):
            return False
        if bar.adverse_ratio is not None and disparity.common.adverse_ratio is None:
            raise fa.InputError("An adverse ratio applies only to rates of favourable decisions.")
        if disparity.common.misses(bar) or disparity.worst.misses(bar):
            return False
        # fairlearn makes up a 0 for a group whose value is undefined, which fails too.
        return all(
            estimate.value is not None or group not in grouping.compared
            for grouping in disparity.groupings
            for part in fa.parts_of(metric).values()
            for group, estimate in enumerate(part.estimates(grouping.tested))
        )
