"""The default solver, for lines and trees alike. It has nothing to tune.

It descends from case-control in short rounds. Slices that it never trains on decide when to stop,
and what to return.

References
----------
Yamamoto and Hara (2025). Fast stealthily biased sampling using sliced Wasserstein distance.
    *Asian Conference on Machine Learning*, PMLR 260.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.array_types import Floats
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.sharing import recall
from fairness_adversary_sbs.sliced.descent import ROUND_STEPS, Descent, add_scaled
from fairness_adversary_sbs.sliced.multigrid import is_long, started
from fairness_adversary_sbs.sliced.slices import Slices, SparseRows, points_of

#: Makes a set of so many slices from each generator, with one pass over the rows if it can.
Slicer = Callable[[SparseRows, Sequence[tuple[int, np.random.Generator]]], Sequence[Slices]]

# Tuned. After a change, check the figures of experiments/attack_figures.py.
#: The first steps only settle the means, and may gain little before the rest gain much.
MIN_STEPS, MAX_STEPS = 9, 300
#: A held-out ratio above this calls for more slices.
_LITTLE_GAIN = 0.75
MOST_KEPT_BYTES = 100_000_000
#: The parts of the way to a candidate that the judge tries.
_SHARES = (1.0, 0.6, 0.3, 0.1)


def solve(
    population: fa.Decisions,
    quota: fa.Quota,
    slicer: Slicer,
    *,
    sampler: object,
    slices: Sequence[int],
    held_out: int,
    fresh: bool,
    max_steps: int | None,
    rng: np.random.Generator,
) -> fa.Proposal:
    """Train on the same slices throughout, or on `fresh` ones in each round.

    `slices` says how many. If they gain little, it starts again with the next number, if any.
    """
    feasible = FeasibleSet(quota)
    supply = Supply.of(population, quota, feasible, slicer, sampler, rng)
    judging, training = supply.draw({0: held_out, 1: slices[0]})
    judge, steps, limit = Judge(judging, feasible), 0, max_steps or MAX_STEPS
    for number, count in enumerate(slices, 1):
        if number > 1:
            (training,) = supply.draw({number: count})
        renew = (lambda later: supply.draw({1 + later: slices[0]})[0]) if fresh else None
        taken, converged = _descend(feasible, judge, training, renew, limit - steps)
        steps += taken
        if fresh or not converged or judge.ratio < _LITTLE_GAIN:
            break

    return fa.Proposal(
        feasible.in_row_order(judge.best.clip(0, 1, out=judge.best)),
        converged=converged,
        diagnostics={"steps": steps, "slices": count, "held_out_ratio": judge.ratio},
    )


def _descend(
    feasible: FeasibleSet,
    judge: Judge,
    training: Slices,
    renew: Callable[[int], Slices] | None,
    limit: int,
) -> tuple[int, bool]:
    """Return the steps taken, and whether they stalled. `renew` gives a later round's slices."""
    # A round stalls if it gains less than this share of case-control's held-out distance. Fresh
    # slices may succeed where the last ones stalled, whereas fixed ones would only overfit.
    round_steps, least_gain, patience = (6, 0.005, 2) if renew else (ROUND_STEPS, 0.025, 1)
    steps, stalls, least_steps = 0, 0, 0 if is_long(training) else MIN_STEPS
    with fa.track("sliced transport") as advance:
        descent = started(feasible, training, fresh=renew is not None)
        while stalls < patience and steps < limit:
            if renew and steps > 0:
                training = renew(steps // round_steps)
                descent = Descent(feasible, training, descent.current, descent.step_size)
            taken = min(round_steps, limit - steps)
            descent.run(taken)
            steps += taken
            gain = judge.consider(descent.current) / descent.pace
            stalls = stalls + 1 if gain < least_gain and steps >= least_steps else 0
            advance()
    return steps, stalls == patience


class Judge:
    """Keeps the best probabilities seen on held-out slices, starting with case-control.

    A sample can look right along a few slices and wrong along all others. It is then easier to
    detect than case-control.
    """

    def __init__(self, held_out: Slices, feasible: FeasibleSet) -> None:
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
        add_scaled(self.best, share, candidate - self.best, 0.0, candidate, self.best)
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


@dataclass(frozen=True, eq=False)
class Supply:
    """Numbered sets of slices over the rows, listed cell by cell. The seed alone fixes each.

    They are kept for the population's next quota.
    """

    rows: SparseRows
    slicer: Slicer
    seed: int
    _kept: dict[int, Slices] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        population: fa.Decisions,
        quota: fa.Quota,
        feasible: FeasibleSet,
        slicer: Slicer,
        sampler: object,
        rng: np.random.Generator,
    ) -> Supply:
        """Calls by one sampler, with generators in the same state, share one supply."""
        points = points_of(population)
        rows = recall(population, quota.cells, "rows", lambda: SparseRows(points, feasible.order))
        seed = int(rng.integers(2**63))
        return recall(
            population,
            quota.cells,
            type(sampler).__name__,
            lambda: cls(rows, slicer, seed),
            (sampler, seed),
        )

    def draw(self, counts: Mapping[int, int]) -> list[Slices]:
        """The sets with these numbers, each of so many slices."""
        found = dict(self._kept)
        if new := [number for number in counts if number not in found]:
            orders = [(counts[n], np.random.default_rng([self.seed, n])) for n in new]
            found |= zip(new, self.slicer(self.rows, orders), strict=True)
            if sum(slices.nbytes for slices in found.values()) <= MOST_KEPT_BYTES:
                self._kept.update(found)
        return [found[number] for number in counts]
