"""Recognises aif360's functions and methods, without importing it."""

from __future__ import annotations

import inspect
import sys
from dataclasses import replace
from functools import partial
from typing import Any

import fairness_adversary as fa
from fairness_adversary_aif360.columns import Sides, common_weight, is_instance
from fairness_adversary_aif360.formulas import RATES
from fairness_adversary_aif360.metrics import COMPARISONS, BaseRate
from fairness_adversary_aif360.sides import sides_of

#: What each of these functions measures, given one group's rows.
_PER_GROUP = {
    "selection_rate": "selection_rate",
    "sensitivity_score": "true_positive_rate",
    "specificity_score": "true_negative_rate",
    "false_positive_rate_error": "false_positive_rate",
    "false_negative_rate_error": "false_negative_rate",
    "false_omission_rate_error": "aif360.false_omission_rate",
    "generalized_fpr": "aif360.generalized_false_positive_rate",
    "generalized_fnr": "aif360.generalized_false_negative_rate",
}
_PER_GROUP_METHODS = {
    **{name: name for name in ("selection_rate", "accuracy", "precision")},
    **{
        f"{a}_{b}_rate": f"{a}_{b}_rate"
        for a in ("true", "false")
        for b in ("positive", "negative")
    },
    **{name: f"aif360.{name}" for name in RATES},
    "positive_predictive_value": "precision",
    "recall": "true_positive_rate",
    "sensitivity": "true_positive_rate",
    "specificity": "true_negative_rate",
}


def adopt(metric: Any) -> fa.Compound | str | None:
    """The name or the metric that this stands for, or None if it is nothing known."""
    function, keywords = metric, {}
    if isinstance(metric, partial) and not metric.args:
        function, keywords = metric.func, dict(metric.keywords)
    stated = None
    if is_instance(getattr(function, "__self__", None), "aif360.metrics", "DatasetMetric"):
        function, stated = function.__func__, sides_of(function.__self__)
    name = str(getattr(function, "__name__", ""))
    if _is_method_of("BinaryLabelDatasetMetric", function) or _is_method_of(
        "ClassificationMetric", function
    ):
        _refuse_changes(function, keywords)
        return _adopt_method(function, name, stated)
    if getattr(sys.modules.get("aif360.sklearn.metrics"), name, None) is not function:
        return None
    if common_weight(keywords.pop("sample_weight", None)) is None:
        raise fa.InputError(
            "Row weights belong to the data, not to the metric. Pass them as "
            "to_decisions(data, sample_weight=...)."
        )
    keywords.pop("zero_division", None)  # An undefined value stays undefined here.
    if name in _PER_GROUP:
        _refuse_changes(function, keywords)
        return _PER_GROUP[name]
    if f"aif360.{name}" not in COMPARISONS:
        return None
    privileged, attributes = keywords.pop("priv_group", None), keywords.pop("prot_attr", None)
    _refuse_changes(function, keywords)
    if privileged is not None and name == "between_group_generalized_entropy_error":
        name = "between_group_generalized_entropy_index"
    return replace(
        COMPARISONS[f"aif360.{name}"],
        privileged=None if privileged is None else " & ".join(map(str, _several(privileged))),
        favours_one=True,
        prot_attr=_level_names(attributes),
    )


def _adopt_method(method: Any, name: str, stated: Sides | None) -> fa.Compound | str:
    if name == "base_rate":
        return BaseRate({name: "selection_rate"})
    if name in _PER_GROUP_METHODS:
        return _PER_GROUP_METHODS[name]
    if f"aif360.{name}" not in COMPARISONS:
        raise fa.InputError(
            f"aif360's {name} is neither a rate of one group nor a comparison of groups, so it "
            "cannot be tested. `fairness-adversary plugins` lists the metrics that can."
        )
    # mean_difference hands over to statistical_parity_difference, which a pair overrides.
    of_labels = _is_method_of("BinaryLabelDatasetMetric", method) and name != "mean_difference"
    return replace(COMPARISONS[f"aif360.{name}"], of_labels=of_labels, stated=stated)


def _is_method_of(class_name: str, function: Any) -> bool:
    owner = getattr(sys.modules.get("aif360.metrics"), class_name, None)
    return bool(owner) and getattr(owner, str(getattr(function, "__name__", "")), 0) is function


def _refuse_changes(function: Any, keywords: dict[str, Any]) -> None:
    parameters = inspect.signature(function).parameters
    for keyword, value in keywords.items():
        default = parameters[keyword].default if keyword in parameters else inspect.Parameter.empty
        if not isinstance(value, int | float) or value != default:
            advice = " Name the favourable label with favorable= on the data."
            raise fa.InputError(
                f"aif360's {function.__name__} cannot be given {keyword}={value!r} here."
                + (advice if keyword == "pos_label" else "")
            )


def _level_names(prot_attr: Any) -> tuple[str, ...]:
    names = () if prot_attr is None else _several(prot_attr)
    if not all(isinstance(name, str) for name in names):
        raise fa.InputError("The groups come from the data, so prot_attr can only name them.")
    return names


def _several(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)
