"""The four-fifths rule, as fairlearn computes it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fairness_adversary as fa
from fairness_adversary_fairlearn.metrics import CRITERIA, Summary

#: 0.24 / 0.3 is four-fifths, but not in floating point.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class FourFifths:
    """Passes if the lowest group's rate is at least four-fifths of the highest."""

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
        # This is fairlearn's number, from the counts. Its own functions take 40 ms a call, and
        # make up a 0 for a rate without a denominator.
        ratio = Summary.of(criterion, "ratio", CRITERIA[criterion]).value
        if benchmark.stratum is None:
            ratios = [ratio(benchmark)]
        else:  # As with fairlearn's control features, each stratum is judged by itself.
            strata = (benchmark.take(benchmark.stratum == s) for s in np.unique(benchmark.stratum))
            ratios = [
                ratio(s) for s in strata if np.count_nonzero(fa.tally_groups(s).sum(axis=1)) > 1
            ]
        return bool(ratios) and all(r is not None and r >= self.ratio - _ROUNDING for r in ratios)
