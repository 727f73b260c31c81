"""Permutation tests that a metric is the same in every group."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

import fairness_adversary as fa
from fairness_adversary_permutation.designs import Scores
from fairness_adversary_permutation.distributions import ScoreDistribution, compare_distributions
from fairness_adversary_permutation.pvalues import (
    Floats,
    exact_pair_pvalue,
    heterogeneity,
    holm,
    max_t,
    permutation_pvalue,
    unseen_rows_pvalue,
)
from fairness_adversary_permutation.rates import MeanOfRates
from fairness_adversary_permutation.shuffling import shuffle_metric

#: With fewer rows than these, an exact test and an approximate one say that the sample is small.
_FEW_IF_EXACT, _FEW = 30, 100
#: A statistic, its p-value, and the pairs' adjusted p-values.
Outcome = tuple[float, float, Floats]


@dataclass(frozen=True)
class StudentizedPermutation:
    """Shuffles group labels, and divides by a standard error recomputed in each permutation."""

    honours: ClassVar[tuple[str, ...]] = ("count", "unit", "weight", "within")

    def __call__(
        self, decisions: fa.Decisions, *, context: fa.Context, rng: np.random.Generator
    ) -> fa.Evidence:
        groups = _Groups(decisions, context, rng)
        if groups.has_design:
            return groups.by_design()
        if isinstance(context.metric, ScoreDistribution):
            outcome, exact = groups.distributions(), True
        elif isinstance(context.metric, fa.Rate):
            outcome, exact = groups.rates(), True
        else:
            outcome, exact = groups.studentized(), False
        return groups.evidence(outcome, _small_sample_notes(groups.estimates, exact))


@dataclass(frozen=True)
class PlainPermutation:
    """For teaching: the unstudentized test, which cries wolf where base rates differ."""

    def __call__(
        self, decisions: fa.Decisions, *, context: fa.Context, rng: np.random.Generator
    ) -> fa.Evidence:
        groups = _Groups(decisions, context, rng)
        if isinstance(context.metric, ScoreDistribution):  # It has no variance to leave out.
            return groups.evidence(groups.distributions(), ())
        caveat = "The plain test can reject far too often when groups differ in other ways."
        return groups.evidence(groups.plain(), (caveat,))


class _Groups:
    """The groups that have a value, numbered from 0, and the ways to compare them."""

    def __init__(
        self, decisions: fa.Decisions, context: fa.Context, rng: np.random.Generator
    ) -> None:
        self.decisions, self.rng = decisions, rng
        self.metric, self.n_resamples = context.metric, context.n_resamples
        estimates = self.metric.estimates(decisions)
        self.codes = [code for code, estimate in enumerate(estimates) if estimate.value is not None]
        if len(self.codes) < 2:
            raise fa.NotApplicable("Fewer than two groups have a value, so there is no test.")
        self.estimates: list[fa.Estimate] = [estimates[code] for code in self.codes]
        self.pairs = list(itertools.combinations(range(len(self.codes) * context.pairwise), 2))

    @property
    def has_design(self) -> bool:
        """Counts alone leave a table of outcomes as easy to shuffle as it was."""
        table = self.decisions
        if any(column is not None for column in (table.unit, table.weight, table.stratum)):
            return True
        return table.count is not None and not isinstance(self.metric, fa.Rate | MeanOfRates)

    def by_design(self) -> fa.Evidence:
        """Whole units are shuffled, within each stratum."""
        if (summed := fa.traits_of(self.metric).clusters) is None:
            raise fa.NotApplicable("This metric cannot be summed by unit, weight or stratum.")
        clusters = summed(self.decisions).of_groups(tuple(self.codes))
        scores = Scores(clusters)
        if scores.freedoms.max() < 1:
            raise fa.NotApplicable("No stratum holds two groups, so there is no test.")

        def guarded(pvalue: float, estimates: list[fa.Estimate]) -> float:
            is_rate = isinstance(self.metric, fa.Rate)
            return pvalue if is_rate else max(pvalue, unseen_rows_pvalue(estimates))

        outcome = scores.test(self.n_resamples, self.rng)
        pairs = [
            guarded(
                Scores(clusters.of_groups(pair)).limiting().pvalue,
                [self.estimates[g] for g in pair],
            )
            if len(self.codes) > 2
            else 0.0
            for pair in self.pairs
        ]
        overall = outcome.statistic, guarded(outcome.pvalue, self.estimates), holm(np.array(pairs))
        evidence = self.evidence(
            overall, _small_sample_notes(self.estimates, isinstance(self.metric, fa.Rate))
        )
        if self.decisions.stratum is None:
            return evidence
        strata = {s: p for s, p in enumerate(outcome.strata.tolist()) if not np.isnan(p)}
        return replace(evidence, strata=strata)

    def rates(self) -> Outcome:
        statistics = heterogeneity(*self._shuffled(conditional=True))
        pvalue = permutation_pvalue(statistics[0], statistics[1:])
        if len(self.codes) == 2:
            return statistics[0], pvalue, np.full(len(self.pairs), pvalue)
        hits, sizes = (c[self.codes] for c in self.metric.counts(fa.tally_groups(self.decisions)))
        exact = [exact_pair_pvalue(hits[[a, b]], sizes[[a, b]]) for a, b in self.pairs]
        return statistics[0], pvalue, holm(np.array(exact))

    def studentized(self) -> Outcome:
        """Each p-value is the larger of two, as each guards against what the other misses."""
        values, variances = self._shuffled(conditional=True)
        statistics = heterogeneity(values, variances)
        pvalue = permutation_pvalue(statistics[0], statistics[1:])
        shared = max_t(heterogeneity(values[:, pair], variances[:, pair]) for pair in self.pairs)
        apart = [unseen_rows_pvalue([self.estimates[g] for g in pair]) for pair in self.pairs]
        adjusted = np.maximum(shared, holm(np.array(apart)))
        return statistics[0], max(pvalue, unseen_rows_pvalue(self.estimates)), adjusted

    def plain(self) -> Outcome:
        values, _ = self._shuffled(conditional=False)
        gaps = np.ptp(values, axis=1)
        adjusted = max_t(np.ptp(values[:, pair], axis=1) for pair in self.pairs)
        return gaps[0], permutation_pvalue(gaps[0], gaps[1:]), adjusted

    def distributions(self) -> Outcome:
        return compare_distributions(
            self.metric, self.decisions, self.pairs, self.n_resamples, self.rng
        )

    def evidence(self, outcome: Outcome, notes: tuple[str, ...]) -> fa.Evidence:
        statistic, pvalue, adjusted = outcome
        # No pair is significant unless the overall test is.
        pairs = {
            (self.codes[a], self.codes[b]): max(float(p), pvalue)
            for (a, b), p in zip(self.pairs, adjusted, strict=True)
        }
        return fa.Evidence(statistic=float(statistic), pvalue=pvalue, pairs=pairs, notes=notes)

    def _shuffled(self, *, conditional: bool) -> tuple[Floats, Floats]:
        labels, n_groups = self.decisions.group, len(self.decisions.group_names)
        if len(self.codes) < n_groups:
            renumbered = np.full(n_groups + 1, -1)
            renumbered[self.codes] = range(len(self.codes))
            labels = renumbered[labels]
        return shuffle_metric(
            self.metric,
            self.decisions,
            labels,
            len(self.codes),
            n_resamples=self.n_resamples,
            rng=self.rng,
            conditional=conditional,
        )


def _small_sample_notes(estimates: list[fa.Estimate], exact: bool) -> tuple[str, ...]:
    scarcest = min(estimates, key=lambda estimate: estimate.fewest_rows)
    fewest = scarcest.fewest_rows
    if fewest >= (_FEW_IF_EXACT if exact else _FEW):
        return ()
    rows = f"{fewest} row{'' if fewest == 1 else 's'}"
    if scarcest.units is not None:
        rows = f"the worth of {fewest} independent {rows.split()[1]}"
    if scarcest.rarer_rows is not None:
        rows += " of its rarer truth"
    effect = "keeps its level, but" if exact else "is less exact than in a large sample, and"
    return (
        f"Small sample: one group's value rests on {rows}, so the test {effect} can miss a "
        "large gap.",
    )
