"""Calls components, and holds what they return to their contracts."""

import math
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError, NotApplicable, PluginError
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.records import Context, Evidence, Proposal
from fairness_adversary.sampling.quota import Quota

_SLACK = 1e-6


def is_honest(sampler: Entry) -> bool:
    return bool(getattr(sampler.component, "honest", False))


def needs_of(detector: Entry) -> str:
    needs = getattr(detector.component, "needs", "features")
    if needs not in ("nothing", "features", "decisions"):
        raise PluginError(f"The {detector} needs {needs!r}; say nothing, features or decisions.")
    return str(needs)


def propose(
    sampler: Entry, population: Decisions, quota: Quota, rng: np.random.Generator
) -> Proposal:
    returned = _call(sampler, population, quota, rng=rng)
    proposal = returned if isinstance(returned, Proposal) else Proposal(returned)
    try:
        probabilities = np.asarray(proposal.probabilities, dtype=np.float64)
    except (TypeError, ValueError):
        probabilities = np.empty(0)
    if probabilities.shape != (len(population),):
        raise PluginError(f"The {sampler} must give one probability for each row.")
    if not np.all((probabilities >= -_SLACK) & (probabilities <= 1 + _SLACK)):
        raise PluginError(f"The {sampler} gave a probability that is not between 0 and 1.")
    totals = np.bincount(quota.cells, probabilities, len(quota.counts))
    misses = np.abs(totals - quota.counts) / np.maximum(quota.counts, 1)
    if misses.max() > _SLACK:
        cell = int(misses.argmax())
        raise PluginError(
            f"The {sampler} broke its quota: the probabilities in cell {cell} sum to "
            f"{totals[cell]:.8g}, not {quota.counts[cell]}."
        )
    return Proposal(probabilities.clip(0, 1), bool(proposal.converged), proposal.diagnostics)


def measure_distance(distance: Entry, x: Any, y: Any, rng: np.random.Generator) -> float:
    value = _call(distance, x, y, rng=rng)
    if not isinstance(value, float | int | np.floating) or not math.isfinite(value):
        raise PluginError(f"The {distance} must give a finite number; got {value!r}.")
    return float(value)


def gather_evidence(
    entry: Entry, *tables: Decisions | None, context: Context, rng: np.random.Generator
) -> Evidence:
    """Run a test or a detector. One that cannot run gives a reason and no p-value."""
    try:
        evidence = _call(entry, *tables, context=context, rng=rng)
    except NotApplicable as error:
        return Evidence(statistic=None, pvalue=None, reason=str(error))
    if not isinstance(evidence, Evidence):
        raise PluginError(f"The {entry} must return Evidence; got {type(evidence).__name__}.")
    # SciPy turns a NaN statistic into the smallest possible p-value, so neither is believed.
    numbers = [evidence.pvalue] + ([] if evidence.statistic is None else [evidence.statistic])
    if any(number is None or math.isnan(number) for number in numbers):
        reason = evidence.reason or "Its statistic is undefined on these data."
        return Evidence(statistic=None, pvalue=None, reason=reason, notes=evidence.notes)
    for pvalue in (evidence.pvalue, *evidence.pairs.values()):
        if pvalue is None or not 0 <= pvalue <= 1:
            raise PluginError(f"The {entry} gave the p-value {pvalue!r}.")
    return evidence


def _call(entry: Entry, *arguments: Any, **keywords: Any) -> Any:
    try:
        return entry.component(*arguments, **keywords)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"The {entry} failed: {type(error).__name__}: {error}") from error
