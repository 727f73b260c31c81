"""The four-fifths rule, on fairlearn's ratios."""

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
    """Passes if fairlearn's ratio for the criterion is at least four-fifths."""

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
        ratio = Summary.of(criterion, "ratio", CRITERIA[criterion]).value(benchmark)
        return ratio is not None and ratio >= self.ratio - _ROUNDING
