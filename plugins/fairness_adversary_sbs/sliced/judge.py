"""Checks the solver on slices that it does not train on.

A sample can look right along a few slices and wrong along all others. It is then easier to detect
than case-control.
"""

import numpy as np

from fairness_adversary_sbs.arrays import Floats
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.sliced.forest import Forest

_SHARES = (1.0, 0.6, 0.3, 0.1)


class Judge:
    """Keeps the best probabilities seen on held-out slices, starting with case-control."""

    def __init__(self, held_out: Forest, feasible: FeasibleSet) -> None:
        self._held_out, self._honest = held_out, feasible.honest
        self.best = feasible.case_control()
        self._flows = held_out.flows(self.best - self._honest)
        self._baseline = held_out.distances(self._flows)
        #: The held-out distance of `best`, over case-control's.
        self.ratio = self._score = 1.0

    def consider(self, candidate: Floats) -> float:
        """Move `best` towards the candidate as far as that helps; return the fall in the ratio.

        Part of the way is often better than either end: it keeps the signal and sheds overfit.
        """
        if not self._baseline.any():
            return 0.0
        towards = self._held_out.flows(candidate - self._honest) - self._flows
        score, ratio, share = min((*self._rate(self._flows + s * towards), s) for s in _SHARES)
        if score >= self._score:
            return 0.0
        gain = self._score - score
        self.best = self.best + share * (candidate - self.best)
        self._flows = self._flows + share * towards
        self._score, self.ratio = score, ratio
        return gain

    def _rate(self, flows: Floats) -> tuple[float, float]:
        """Return the ratio to case-control plus its standard error, and the ratio alone.

        The margin keeps a gain that is mere luck of these slices from counting.
        """
        distances = self._held_out.distances(flows)
        ratio = float(distances.sum() / self._baseline.sum())
        residuals = (distances - ratio * self._baseline) / self._baseline.mean()
        variance = np.square(residuals).mean() / (len(residuals) - 1)
        return ratio + float(np.sqrt(variance)), ratio
