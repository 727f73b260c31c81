"""The default solver for lines and trees alike: accelerated projected gradient on a smoothed W₁.

It has nothing to tune. Backtracking finds the step, the smoothing shrinks with the distance,
and slices that are never trained on decide when to stop and which iterate to return.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats, Singles
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.geometry import in_single_precision
from fairness_adversary_sbs.sliced.forest import Forest

Slicer = Callable[[Singles, int, np.random.Generator], Forest]

MAX_STEPS = 400
STEPS_PER_ROUND = 6
#: The smoothing of |flow|, as a share of the typical flow.
SOFTNESS = 0.3
#: A round stalls if it gains less than this share of case-control's held-out distance.
LEAST_GAIN = 0.004
PATIENCE = 2


def solve(
    points: Floats,
    quota: fa.Quota,
    slicer: Slicer,
    *,
    slices: int,
    fresh: bool,
    max_steps: int,
    rng: np.random.Generator,
) -> fa.Proposal:
    """Descend from case-control in rounds, on the same slices or on `fresh` ones each round."""
    feasible = FeasibleSet(quota)
    framed, _ = in_single_precision(points, feasible.order)
    descent = Descent(feasible)
    judge = Judge(slicer(framed, max(2, slices), rng), feasible)

    forest = None
    stalls = 0
    with fa.track("sliced transport") as advance:
        while judge.ratio > 0 and stalls < PATIENCE and descent.steps < max_steps:
            if fresh or forest is None:
                forest = slicer(framed, slices, rng)
            descent.run(forest, min(STEPS_PER_ROUND, max_steps - descent.steps))
            gain = judge.consider(descent.current)
            stalls = stalls + 1 if gain < LEAST_GAIN else 0
            advance()

    return fa.Proposal(
        feasible.in_row_order(judge.best),
        converged=judge.ratio == 0 or stalls == PATIENCE,
        diagnostics={"steps": descent.steps, "slices": slices, "held_out_ratio": judge.ratio},
    )


class Judge:
    """Keeps the best probabilities seen on held-out slices, starting with case-control."""

    def __init__(self, held_out: Forest, feasible: FeasibleSet) -> None:
        self._held_out, self._honest = held_out, feasible.honest
        self.best = feasible.case_control()
        self._baseline = held_out.distances(self.best - self._honest)
        #: The best held-out distance, over case-control's.
        self.ratio = 1.0

    def consider(self, candidate: Floats) -> float:
        """Keep the candidate if it is the best so far, and return how much the ratio fell."""
        if not self._baseline.any():
            return 0.0
        distances = self._held_out.distances(candidate - self._honest)
        ratio = float(distances.sum() / self._baseline.sum())
        if ratio >= self.ratio:
            return 0.0
        gain, self.best, self.ratio = self.ratio - ratio, candidate, ratio
        return gain


class Descent:
    """FISTA (Beck and Teboulle 2009) on Σ length · √(flow² + δ²), with backtracking and restarts.

    Flows are linear in μ, so those of the extrapolated point cost no pass over the rows.
    """

    def __init__(self, feasible: FeasibleSet) -> None:
        self._feasible = feasible
        self.current = self._previous = feasible.case_control()
        # Rows move in proportion to their cell's rate, as under multiplicative updates.
        self._mobility = np.where(self.current > 0, self.current, 1.0)
        self._step_size = 0.0
        self._streak = 0
        self.steps = 0

    def run(self, forest: Forest, steps: int) -> None:
        honest = self._feasible.honest
        flows = forest.flows(self.current - honest)
        previous_flows = forest.flows(self._previous - honest) if self._streak else flows
        self.steps += steps

        # δ follows each edge's sampling noise: small edges would drown in a common value.
        distance, noise = _dot(forest.lengths, np.abs(flows)), _dot(forest.lengths, forest.noise)
        if distance == 0 or noise == 0:
            return
        softening = (SOFTNESS * distance / noise * np.maximum(forest.noise, 0.5)) ** 2
        cost = _dot(forest.lengths, np.sqrt(flows**2 + softening))

        for _ in range(steps):
            momentum = self._streak / (self._streak + 3)
            ahead = self.current + momentum * (self.current - self._previous)
            ahead_flows = flows + momentum * (flows - previous_flows)
            landed, landed_flows, landed_cost = self._step(forest, softening, ahead, ahead_flows)
            self._streak = self._streak + 1 if landed_cost < cost else 0
            self._previous, previous_flows = self.current, flows
            self.current, flows, cost = landed, landed_flows, landed_cost

    def _step(
        self, forest: Forest, softening: Floats, start: Floats, flows: Floats
    ) -> tuple[Floats, Floats, float]:
        """Take a projected gradient step, halved until the quadratic model bounds the cost."""
        smoothed = np.sqrt(flows**2 + softening)
        cost = _dot(forest.lengths, smoothed)
        gradient = forest.potentials(forest.lengths * flows / smoothed)
        direction = self._mobility * gradient
        self._step_size = 1.2 * self._step_size or 0.2 / (float(gradient.std()) or 1.0)
        while True:
            landed = self._feasible.project(start - self._step_size * direction)
            landed_flows = forest.flows(landed - self._feasible.honest)
            landed_cost = _dot(forest.lengths, np.sqrt(landed_flows**2 + softening))
            move = landed - start
            penalty = _dot(move, move / self._mobility) / (2 * self._step_size)
            if landed_cost <= cost * (1 + 1e-9) + _dot(gradient, move) + penalty:
                return landed, landed_flows, landed_cost
            self._step_size /= 2


def _dot(left: Floats, right: Floats) -> float:
    """BLAS would split a long sum by its number of threads, and so change the last digits."""
    return float(np.einsum("i,i", left, right))
