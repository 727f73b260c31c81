"""The four-fifths rule, on aif360's disparate impact."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

import fairness_adversary as fa
from fairness_adversary_aif360.metrics import COMPARISONS

#: 0.24 / 0.3 is four-fifths, but not in floating point.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class DisparateImpact:
    """Passes if aif360's disparate impact is between four-fifths and five-fourths."""

    takes: ClassVar[str] = "decisions"
    ratio: float = 0.8
    privileged: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.ratio <= 1:
            raise fa.InputError(f"ratio must be above 0 and at most 1; got {self.ratio!r}.")

    def __call__(self, benchmark: fa.Decisions) -> bool:
        if np.count_nonzero(fa.tally_groups(benchmark).sum(axis=1)) < 2:
            raise fa.InputError("Disparate impact needs two groups.")
        metric = replace(COMPARISONS["aif360.disparate_impact"], privileged=self.privileged)
        impact = metric.value(benchmark)
        return impact is not None and self.ratio - _ROUNDING <= impact <= 1 / self.ratio + _ROUNDING
