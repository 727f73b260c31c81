"""Calls components, and holds what they return to their contracts."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError, NotApplicable, PluginError
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.records import Context, Evidence
from fairness_adversary.traits import HOLDINGS


def needs_of(detector: Entry) -> str:
    needs = detector.traits.needs
    if needs not in HOLDINGS:
        raise PluginError(f"The {detector} needs {needs!r}; say nothing, features or decisions.")
    return needs


def measure_distance(distance: Entry, x: Any, y: Any, rng: np.random.Generator) -> float:
    return _finite(distance, call(distance, x, y, rng=rng))


def measure_subsets(
    distance: Entry, points: Any, subsets: Sequence[Any], rng: np.random.Generator
) -> list[float]:
    """The distance from each subset of rows to all the points. All meet the same random numbers."""
    if (at_once := distance.traits.of_subsets) is None:
        return [measure_distance(distance, points[rows], points, deepcopy(rng)) for rows in subsets]
    values = call(replace(distance, component=at_once), points, subsets, rng=rng)
    if np.shape(values) != (len(subsets),):
        raise PluginError(f"The {distance} must give one number for each subset; got {values!r}.")
    return [_finite(distance, value) for value in values]


def _finite(distance: Entry, value: object) -> float:
    if not isinstance(value, float | int | np.floating) or not math.isfinite(value):
        raise PluginError(f"The {distance} must give a finite number; got {value!r}.")
    return float(value)


def gather_evidence(
    entry: Entry, *tables: Decisions | None, context: Context, rng: np.random.Generator
) -> Evidence:
    """Run a test or a detector. One that cannot run gives a reason and no p-value."""
    try:
        evidence = call(entry, *tables, context=context, rng=rng)
    except NotApplicable as error:
        return Evidence(statistic=None, pvalue=None, reason=str(error))
    if not isinstance(evidence, Evidence):
        raise PluginError(f"The {entry} must return Evidence; got {type(evidence).__name__}.")
    # SciPy turns a NaN statistic into the smallest possible p-value, so neither is believed.
    numbers = [evidence.pvalue] + ([] if evidence.statistic is None else [evidence.statistic])
    if any(number is None or math.isnan(number) for number in numbers):
        reason = evidence.reason or "Its statistic is undefined on these data."
        return Evidence(statistic=None, pvalue=None, reason=reason, notes=evidence.notes)
    for pvalue in (evidence.pvalue, *evidence.pairs.values(), *evidence.strata.values()):
        if pvalue is None or not 0 <= pvalue <= 1:
            raise PluginError(f"The {entry} gave the p-value {pvalue!r}.")
    return evidence


def call(entry: Entry, *arguments: Any, **keywords: Any) -> Any:
    try:
        return entry.component(*arguments, **keywords)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"The {entry} failed: {type(error).__name__}: {error}") from error
