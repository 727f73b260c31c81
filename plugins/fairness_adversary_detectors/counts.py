"""Detectors that compare tables of counts: outcomes within groups, and the groups themselves."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_detectors.common import group_label, honours, needs, sequential_pvalue
from fairness_adversary_permutation import shuffle_table

_DECISIONS = ("unfavourable decisions", "favourable decisions")
_OUTCOMES = (
    *("true negatives", "false positives", "false negatives", "true positives"),
    *(f"{decisions} of unknown truth" for decisions in _DECISIONS),
)


@needs("decisions")
@honours("count")
def table(
    benchmark: fa.Decisions,
    reference: fa.Decisions,
    *,
    context: fa.Context,
    rng: np.random.Generator,
) -> fa.Evidence:
    """Does each group have the same mix of decisions in both tables?

    Where the metric needs the truth, the mix is that of the four outcomes.
    """
    n_strata = len(benchmark.group_names) + 1
    counts = np.stack([fa.tally(t, t.group + 1, n_strata) for t in (benchmark, reference)], axis=1)
    uses_truth = any(getattr(p, "needs_truth", True) for p in fa.parts_of(context.metric).values())
    outcomes: tuple[str, ...] = _OUTCOMES
    if not uses_truth or benchmark.truth is None or reference.truth is None:
        counts, outcomes = counts.reshape(n_strata, 2, 3, 2).sum(axis=2), _DECISIONS
    shared = np.flatnonzero(counts.sum(axis=2).min(axis=1))
    if not len(shared):
        raise fa.NotApplicable("No group is in both tables.")
    excess = _residuals(counts[shared])[:, 0]
    worst, outcome = np.unravel_index(excess.argmax(), excess.shape)
    stratum = shared[worst]
    shares = counts[stratum, :, outcome] / counts[stratum].sum(axis=1)
    finding = (
        f"In {group_label(benchmark, stratum - 1)}, {outcomes[outcome]} are {shares[0]:.1%} of "
        f"the benchmark and {shares[1]:.1%} of the reference."
    )
    return _evidence(counts[shared], finding, context, rng)


@needs("features")
@honours("count")
def group_shares(
    benchmark: fa.Decisions,
    reference: fa.Decisions,
    *,
    context: fa.Context,
    rng: np.random.Generator,
) -> fa.Evidence:
    """Does each group have the same share of both tables?"""
    if context.stratified:
        raise fa.NotApplicable("The sample is stratified, so its group shares were chosen.")
    n_strata = len(benchmark.group_names) + 1
    counts = np.array(
        [np.bincount(t.group + 1, t.count, n_strata) for t in (benchmark, reference)], dtype=np.intp
    )
    stratum = int(np.abs(_residuals(counts)[0]).argmax())
    shares = counts[:, stratum] / counts.sum(axis=1)
    finding = (
        f"The share of {group_label(benchmark, stratum - 1)} is {shares[0]:.1%} in the benchmark "
        f"and {shares[1]:.1%} in the reference. If that was by design, say that it is stratified."
    )
    return _evidence(counts[None], finding, context, rng)


def _residuals(tables: NDArray[np.intp]) -> NDArray[np.float64]:
    """Pearson's residuals over the last two axes: each count, studentized."""
    margins = tables.sum(axis=-1, keepdims=True) * tables.sum(axis=-2, keepdims=True)
    expected = margins / tables.sum(axis=(-2, -1), keepdims=True)
    return np.asarray((tables - expected) / np.sqrt(np.where(margins > 0, expected, 1)))


def _evidence(
    tables: NDArray[np.intp], finding: str, context: fa.Context, rng: np.random.Generator
) -> fa.Evidence:
    """Pearson's statistic, summed over tables that are each shuffled on their own."""

    def permute(count: int) -> NDArray[np.float64]:
        shuffled = (_residuals(shuffle_table(one, count, rng)[1:]) for one in tables)
        return np.asarray(sum((residuals**2).sum(axis=(1, 2)) for residuals in shuffled))

    observed = float((_residuals(tables) ** 2).sum())
    pvalue = sequential_pvalue(observed, permute, context.n_resamples, batch=700, enough=200)
    return fa.Evidence(statistic=observed, pvalue=pvalue, finding=finding)
