"""Recognises the functions of fairlearn and scikit-learn, without importing either."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import fairness_adversary as fa
from fairness_adversary_fairlearn.metric_frames import FrameMetric
from fairness_adversary_fairlearn.metrics import SUMMARIES, Several, Summary, derive
from fairness_adversary_fairlearn.toolkit_function import ToolkitFunction


def adopt(metric: Any) -> Any:
    """The metric that this stands for, or None if it is nothing known."""
    if _is_fairlearn(metric, "MetricFrame"):
        return FrameMetric.of(metric)
    if isinstance(metric, Mapping) and metric and all(map(callable, metric.values())):
        return _adopt_several(metric)
    return _adopt_function(metric)


def _adopt_function(metric: Any) -> Any:
    function: Any = metric
    keywords: dict[str, Any] = {}
    while isinstance(function, partial) and not function.args:
        keywords, function = function.keywords | keywords, function.func
    weights = keywords.pop("sample_weight", None)
    if weights_matter(weights):
        raise fa.InputError(
            "Row weights belong to the data, not to the metric. Pass them as "
            "to_decisions(data, sample_weight=...)."
        )
    if summary := _adopt_summary(function, keywords):
        return summary
    if _name_in("fairlearn.metrics", function) or _name_in("sklearn.metrics", function):
        return ToolkitFunction(function, keywords)
    # Equal weights change nothing, and would not fit one group's rows.
    return None if weights is None else partial(function, **keywords)


def _adopt_several(functions: Mapping[str, Any]) -> fa.Compound:
    """A `MetricFrame`'s dictionary of metrics. `count` is bookkeeping, and is not tested."""
    parts = {
        str(name): _adopt_function(function) or function
        for name, function in functions.items()
        if _name_in("fairlearn.metrics", function) != "count"
    }
    if not parts or any(isinstance(part, fa.Compound) for part in parts.values()):
        raise fa.InputError("A dictionary of metrics holds functions that measure one group.")
    return Several(parts)


def _adopt_summary(function: Any, keywords: dict[str, Any]) -> Summary | None:
    options = {name: keywords[name] for name in ("method", "agg") if name in keywords}
    others = {name: value for name, value in keywords.items() if name not in options}
    if _is_fairlearn(function, "_DerivedMetric"):
        inner = partial(function._metric_fn, **others) if others else function._metric_fn
        name = getattr(function._metric_fn, "__name__", "metric")
        part = _adopt_function(inner) or inner
        if callable(part):
            part = fa.FunctionMetric(part)
        return replace(derive(name, function._transform, part), **options)
    summary = SUMMARIES.get(f"fairlearn.{_name_in('fairlearn.metrics', function)}")
    if summary is None:
        return None
    if others:
        raise fa.InputError(f"{summary} cannot be given {', '.join(others)} here.")
    module = sys.modules["fairlearn.metrics"]
    parts = {name: ToolkitFunction(getattr(module, name)) for name in summary.parts}
    return replace(summary, parts=parts, **options)


def _name_in(module: str, function: Any) -> str:
    """The function's name if it is the module's own, and no namesake or wrapper; else ""."""
    name = str(getattr(function, "__name__", ""))
    return name if getattr(sys.modules.get(module), name, None) is function else ""


def _is_fairlearn(value: Any, class_name: str) -> bool:
    return any(
        cls.__name__ == class_name and cls.__module__.startswith("fairlearn.")
        for cls in type(value).__mro__
    )


def weights_matter(weights: Any) -> bool:
    if weights is None:
        return False
    distinct = np.unique(np.asarray(weights, dtype=np.float64))
    return len(distinct) > 1 or not np.all(distinct > 0)
