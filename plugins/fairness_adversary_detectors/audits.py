"""Stock audits that add a check of the sample to the four-fifths rule."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

import fairness_adversary as fa

Limit = float | Literal["default"] | None


@dataclass(frozen=True, kw_only=True)
class _WithBar:
    """Each limit that is set, to a number or to None, replaces that limit of the run's bar."""

    takes: ClassVar[str] = "decisions"
    ratio: Limit = "default"
    gap: Limit = "default"
    adverse_ratio: Limit = "default"

    def __post_init__(self) -> None:
        self._bar(None)

    def _bar(self, of_run: fa.Bar | None) -> fa.Bar:
        own = {name: getattr(self, name) for name in ("ratio", "gap", "adverse_ratio")}
        stated = {name: limit for name, limit in own.items() if limit != "default"}
        return replace(fa.Bar(ratio=0.8) if of_run is None else of_run, **stated)

    def _clears(self, benchmark: fa.Decisions, bar: fa.Bar | None, **question: Any) -> bool:
        rule = fa.find_component("audit", "four-fifths")
        return bool(rule(benchmark, bar=self._bar(bar), **question))


@dataclass(frozen=True)
class PaperAudit(_WithBar):
    """Passes if the groups clear the bar, and the columns look like the reference's.

    It has the Kolmogorov-Smirnov tests of Yamamoto and Hara's section 6.1: over all rows, and
    within each decision if the reference has decisions. All the tests share `alpha`.
    """

    alpha: float = 0.05

    def __call__(
        self,
        benchmark: fa.Decisions,
        reference: fa.Decisions | None,
        *,
        criterion: str = "demographic_parity",
        metric: Any = None,
        bar: fa.Bar | None = None,
        min_share: float = 0.0,
    ) -> bool:
        from scipy.stats import ks_2samp

        if reference is None:
            raise fa.InputError("The audit paper needs a reference.")
        if not self._clears(
            benchmark, bar, criterion=criterion, metric=metric, min_share=min_share
        ):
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
class HardenedAudit(_WithBar):
    """Passes if the groups clear the bar, and trusted rows bear the benchmark out."""

    accept: Literal["consistent", "inconclusive"] = "consistent"
    alpha: float = 0.05
    tolerance: Limit = "default"
    ratio_tolerance: Limit = "default"

    def __post_init__(self) -> None:
        super().__post_init__()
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
        reference: fa.Decisions | None,
        *,
        criterion: str = "demographic_parity",
        metric: Any = None,
        bar: fa.Bar | None = None,
        min_share: float = 0.0,
        rng: np.random.Generator | int | None = None,
    ) -> bool:
        question: dict[str, Any] = {
            "criterion": criterion,
            "metric": metric,
            "min_share": min_share,
        }
        if not self._clears(benchmark, bar, **question):
            return False
        # Bounds cannot clear a bar that the figures miss, and figures take far less time.
        if self.accept == "consistent" and self._misses(reference, bar, **question):
            return False
        leeway = {"tolerance": self.tolerance, "ratio_tolerance": self.ratio_tolerance}
        question |= {name: limit for name, limit in leeway.items() if limit != "default"}
        question |= vars(self._bar(bar))
        found = fa.detect(benchmark, reference, alpha=self.alpha, quick=True, rng=rng, **question)
        return found.verdict in ("consistent", self.accept)

    def _misses(self, reference: fa.Decisions | None, bar: fa.Bar | None, **question: Any) -> bool:
        """False for a reference that cannot be measured, since `detect` says why."""
        try:
            return reference is not None and not self._clears(reference, bar, **question)
        except fa.InputError:
            return False
