"""The four-fifths rule, as fairlearn computes it."""

from __future__ import annotations

import random
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

import fairness_adversary as fa
from fairness_adversary_fairlearn.metrics import CRITERIA, Summary

#: 0.24 / 0.3 is four-fifths, but not in floating point.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class FourFifths:
    """Passes if the lowest group's rate is at least four-fifths of the highest, by fairlearn."""

    takes: ClassVar[str] = "decisions"
    ratio: float = 0.8

    def __post_init__(self) -> None:
        if not 0 < self.ratio <= 1:
            raise fa.InputError(f"ratio must be above 0 and at most 1; got {self.ratio!r}.")

    def __call__(self, benchmark: fa.Decisions, *, criterion: str = "demographic_parity") -> bool:
        if criterion not in CRITERIA:
            raise fa.InputError(f"The criteria are {', '.join(CRITERIA)}; got {criterion!r}.")
        if np.count_nonzero(fa.tally_groups(benchmark).sum(axis=1)) < 2:
            raise fa.InputError("The four-fifths rule needs two groups.")
        # Where a rate has no denominator, fairlearn would make up a 0 for it.
        if Summary.of(criterion, "ratio", CRITERIA[criterion]).value(benchmark) is None:
            return False
        benchmark = benchmark.expanded()
        decision = fa.require_column(benchmark, "decision")
        truth = (
            decision if criterion == "demographic_parity" else fa.require_column(benchmark, "truth")
        )
        known = (benchmark.group >= 0) & ~np.isnan(truth)
        # Integers, because fairlearn silently finds no gap in labels that it does not know.
        ratio = getattr(_fairlearn_metrics(), f"{criterion}_ratio")(
            truth[known].astype(int),
            decision[known].astype(int),
            sensitive_features=benchmark.group[known],
            sample_weight=None if benchmark.weight is None else benchmark.weight[known],
        )
        return bool(ratio >= self.ratio - _ROUNDING)


@cache
def _fairlearn_metrics() -> Any:
    state = random.getstate()  # One of its imports draws from Python's global generator.
    from fairlearn import metrics

    random.setstate(state)
    return metrics
