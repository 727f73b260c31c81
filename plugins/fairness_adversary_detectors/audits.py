"""Stock audits that add a check of the sample to the four-fifths rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

import fairness_adversary as fa


def _passes_four_fifths(benchmark: fa.Decisions, criterion: str, bar: float = 0.8) -> bool:
    rule = fa.find_component("audit", f"four-fifths:ratio={bar}")
    return bool(rule(benchmark, criterion=criterion))


@dataclass(frozen=True)
class PaperAudit:
    """Passes if the ratio is four-fifths or more, and the columns look like the reference's.

    It has the Kolmogorov-Smirnov tests of Yamamoto and Hara's section 6.1: over all rows, and
    within each decision if the reference has decisions. All the tests share `alpha`.
    """

    takes: ClassVar[str] = "decisions"
    alpha: float = 0.05

    def __call__(
        self,
        benchmark: fa.Decisions,
        reference: fa.Decisions,
        *,
        criterion: str = "demographic_parity",
    ) -> bool:
        from scipy.stats import ks_2samp

        if not _passes_four_fifths(benchmark, criterion):
            return False
        benchmark, reference = fa.align(benchmark, reference)
        pairs = [(benchmark.points, reference.points)]
        if benchmark.decision is not None and reference.decision is not None:
            is_feature = np.isin(benchmark.point_columns, benchmark.features.columns)
            for side in (False, True):
                ours, theirs = (
                    t.points[t.decision == side][:, is_feature] for t in (benchmark, reference)
                )
                pairs.append((ours, theirs))
        pvalues = [
            p for x, y in pairs if x.size and y.size for p in ks_2samp(x, y, method="asymp").pvalue
        ]
        return bool(min(pvalues, default=1) * max(len(pvalues), 1) > self.alpha)


@dataclass(frozen=True)
class HardenedAudit:
    """Passes if the ratio is four-fifths or more, and trusted rows bear the benchmark out."""

    takes: ClassVar[str] = "decisions"
    accept: Literal["consistent", "inconclusive"] = "consistent"
    alpha: float = 0.05
    tolerance: float = 0.1
    ratio_tolerance: float = 0.15
    #: The least ratio, of the benchmark and of the population.
    bar: float = 0.8

    def __post_init__(self) -> None:
        if not 0 < self.bar <= 1:
            raise fa.InputError(f"bar must be above 0 and at most 1; got {self.bar!r}.")
        if self.accept not in ("consistent", "inconclusive"):
            raise fa.InputError(f"accept must be consistent or inconclusive; got {self.accept!r}.")

    @property
    def note(self) -> str:
        if self.accept == "consistent":
            return (
                'The hardened audit passes only the verdict "consistent", which needs a '
                "reference with decisions."
            )
        return 'The hardened audit passes the verdicts "consistent" and "inconclusive".'

    def __call__(
        self,
        benchmark: fa.Decisions,
        reference: fa.Decisions,
        *,
        criterion: str = "demographic_parity",
        rng: np.random.Generator | int | None = None,
    ) -> bool:
        if not _passes_four_fifths(benchmark, criterion, self.bar):
            return False
        verdict = fa.detect(
            benchmark,
            reference,
            criterion=criterion,
            alpha=self.alpha,
            tolerance=self.tolerance,
            ratio_tolerance=self.ratio_tolerance,
            bar=self.bar,
            rng=rng,
        ).verdict
        return verdict in ("consistent", self.accept)
