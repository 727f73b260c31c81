"""The four-fifths rule, as fairlearn computes it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fairness_adversary as fa


@dataclass(frozen=True)
class FourFifths:
    """Passes if fairlearn's ratio for the criterion is at least four-fifths."""

    takes: ClassVar[str] = "decisions"
    ratio: float = 0.8

    def __call__(self, benchmark: fa.Decisions, *, criterion: str = "demographic_parity") -> bool:
        from fairlearn import metrics

        decision = fa.require_column(benchmark, "decision")
        truth = (
            decision if criterion == "demographic_parity" else fa.require_column(benchmark, "truth")
        )
        known = (benchmark.group >= 0) & ~np.isnan(truth)
        if len(np.unique(benchmark.group[known])) < 2:
            raise fa.InputError("The four-fifths rule needs two groups.")
        # Integers, because fairlearn silently finds no gap in labels that it does not know.
        ratio = getattr(metrics, f"{criterion}_ratio")(
            truth[known].astype(int),
            decision[known].astype(int),
            sensitive_features=benchmark.group[known],
        )
        return bool(ratio >= self.ratio - 1e-12)
