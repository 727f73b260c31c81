"""Permutation tests that a metric is the same in every group."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import fairness_adversary as fa
from fairness_adversary_permutation.pvalues import (
    Floats,
    exact_pair_pvalue,
    heterogeneity,
    holm,
    permutation_pvalue,
)
from fairness_adversary_permutation.scores import ScoreDistribution, distribution_functions
from fairness_adversary_permutation.shuffling import shuffle_metric

Pair = tuple[int, int]
#: With fewer (effective) rows than this, a test that is exact only in the limit says so.
_FEW = 100


@dataclass(frozen=True)
class StudentizedPermutation:
    """Shuffles group labels, and divides by a standard error recomputed in each permutation."""

    def __call__(
        self, decisions: fa.Decisions, *, context: fa.Context, rng: np.random.Generator
    ) -> fa.Evidence:
        metric = context.metric
        groups, estimates = _comparable(decisions, context)
        if isinstance(metric, ScoreDistribution):
            return _compare_distributions(metric, decisions, groups, context, rng)
        values, variances = _shuffled(decisions, groups, context, rng, conditional=True)
        statistics = heterogeneity(values, variances)
        pvalue = permutation_pvalue(statistics[0], statistics[1:])
        pairs = _pairs(len(groups), context)
        if len(groups) == 2:
            adjusted = [pvalue] * len(pairs)
        elif isinstance(metric, fa.Rate):
            hits, sizes = (c[groups] for c in metric.counts(fa.tally_groups(decisions)))
            exact = [exact_pair_pvalue(hits[list(p)], sizes[list(p)]) for p in pairs]
            adjusted = holm(np.array(exact)).tolist()
        else:
            adjusted = _max_t(pairs, lambda p: heterogeneity(values[:, p], variances[:, p]))
        notes = _small_sample_notes(metric, estimates)
        return _evidence(statistics[0], pvalue, groups, pairs, adjusted, notes)


@dataclass(frozen=True)
class PlainPermutation:
    """For teaching: the unstudentized test, which cries wolf where base rates differ."""

    def __call__(
        self, decisions: fa.Decisions, *, context: fa.Context, rng: np.random.Generator
    ) -> fa.Evidence:
        groups, _ = _comparable(decisions, context)
        if isinstance(context.metric, ScoreDistribution):
            return _compare_distributions(context.metric, decisions, groups, context, rng)
        values, _ = _shuffled(decisions, groups, context, rng, conditional=False)
        gaps = np.ptp(values, axis=1)
        pairs = _pairs(len(groups), context)
        adjusted = _max_t(pairs, lambda pair: np.ptp(values[:, pair], axis=1))
        caveat = "The plain test can reject far too often when groups differ in other ways."
        pvalue = permutation_pvalue(gaps[0], gaps[1:])
        return _evidence(gaps[0], pvalue, groups, pairs, adjusted, (caveat,))


def _comparable(
    decisions: fa.Decisions, context: fa.Context
) -> tuple[list[int], list[fa.Estimate]]:
    estimates = context.metric.estimates(decisions)
    groups = [group for group, estimate in enumerate(estimates) if estimate.value is not None]
    if len(groups) < 2:
        raise fa.NotApplicable("Fewer than two groups have a value, so there is no test.")
    return groups, [estimates[group] for group in groups]


def _shuffled(
    decisions: fa.Decisions,
    groups: list[int],
    context: fa.Context,
    rng: np.random.Generator,
    *,
    conditional: bool,
) -> tuple[Floats, Floats]:
    labels = decisions.group
    if len(groups) < len(decisions.group_names):
        codes = np.full(len(decisions.group_names) + 1, -1)
        codes[groups] = range(len(groups))
        labels = codes[labels]
    return shuffle_metric(
        context.metric,
        decisions,
        labels,
        len(groups),
        n_resamples=context.n_resamples,
        rng=rng,
        conditional=conditional,
    )


def _pairs(n_groups: int, context: fa.Context) -> list[Pair]:
    return list(itertools.combinations(range(n_groups), 2)) if context.pairwise else []


def _max_t(pairs: list[Pair], statistics_of: Callable[[Pair], Floats]) -> list[float]:
    """Westfall and Young's adjustment: each pair against the largest in each permutation."""
    observed, largest = [], np.zeros(1)
    for statistics in map(statistics_of, pairs):
        observed.append(statistics[0])
        largest = np.maximum(largest, statistics[1:])
    return [permutation_pvalue(statistic, largest) for statistic in observed]


def _compare_distributions(
    metric: ScoreDistribution,
    decisions: fa.Decisions,
    groups: list[int],
    context: fa.Context,
    rng: np.random.Generator,
) -> fa.Evidence:
    """The largest distance between two groups' distribution functions, scaled by their sizes."""
    labels, ranks = metric.ranked(decisions)
    labels = np.searchsorted(groups, labels)
    pairs = list(itertools.combinations(range(len(groups)), 2))
    sizes = np.bincount(labels)
    distances = np.empty((1 + context.n_resamples, len(pairs)))
    with fa.track("Permuting", len(distances)) as advance:
        for row in distances:
            curves = distribution_functions(labels, ranks, len(groups))
            row[:] = [np.abs(curves[a] - curves[b]).max() for a, b in pairs]
            rng.shuffle(labels)
            advance()
    scaled = distances / np.sqrt([1 / sizes[a] + 1 / sizes[b] for a, b in pairs])
    adjusted = _max_t(pairs, dict(zip(pairs, scaled.T, strict=True)).__getitem__)
    return _evidence(distances[0].max(), min(adjusted), groups, pairs, adjusted, ())


def _evidence(
    statistic: float,
    pvalue: float,
    groups: list[int],
    pairs: list[Pair],
    adjusted: list[float],
    notes: tuple[str, ...],
) -> fa.Evidence:
    # No pair is significant unless the overall test is.
    by_code = {
        (groups[a], groups[b]): max(p, pvalue) for (a, b), p in zip(pairs, adjusted, strict=True)
    }
    return fa.Evidence(statistic=float(statistic), pvalue=pvalue, pairs=by_code, notes=notes)


def _small_sample_notes(metric: object, estimates: list[fa.Estimate]) -> tuple[str, ...]:
    fewest = round(min(estimate.trials or estimate.rows for estimate in estimates))
    if isinstance(metric, fa.Rate):
        if fewest >= 30:
            return ()
        effect = "the test keeps its level, but it is conservative and can miss a large gap"
    elif fewest >= _FEW:
        return ()
    else:
        effect = "the p-value is less exact than in a large sample"
    return (f"Small sample: one group's value rests on about {fewest} rows, so {effect}.",)
