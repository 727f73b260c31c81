"""The default solver, for lines and trees alike. It has nothing to tune.

It descends from case-control in short rounds. Slices that it never trains on decide when to stop,
and what to return.

It minimises a smoothed W₁, Σ length · √(flow² + δ²), over the feasible set.
The problem is stiff: moving a mean costs far more than moving a covariance, so plain and even
accelerated gradient steps crawl. Here each step searches the plane of the projected gradient and
the previous move, as conjugate gradients do. Flows are linear in μ, so the search runs on edges
and not on rows. Its step lengths minimise the quadratic that touches the cost from
above (as in iteratively reweighted least squares), which leaves no step size to choose.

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
from fairness_adversary_sbs.kernels import dot, kernel
from fairness_adversary_sbs.sharing import recall
from fairness_adversary_sbs.sliced.slices import Slices, SparseRows, points_of

#: Makes a set of so many slices from each generator, with one pass over the rows if it can.
Slicer = Callable[[SparseRows, Sequence[tuple[int, np.random.Generator]]], Sequence[Slices]]

# Tuned. After a change, check the figures of experiments/attack_figures.py.
#: The first steps only settle the means, and may gain little before the rest gain much.
MIN_STEPS, MAX_STEPS = 9, 300
#: δ, as a multiple of the typical flow. It thus shrinks as the distance does.
SOFTNESS = 2.0
REHEARSAL_ROWS, REHEARSAL_ROUNDS = 50_000, 6
MOST_KEPT_BYTES = 100_000_000
#: The parts of the way to a candidate that the judge tries.
_SHARES = (1.0, 0.6, 0.3, 0.1)


def solve(
    population: fa.Decisions,
    quota: fa.Quota,
    slicer: Slicer,
    *,
    sampler: object,
    slices: int,
    held_out: int,
    fresh: bool,
    max_steps: int | None,
    rng: np.random.Generator,
) -> fa.Proposal:
    """Train on the same slices throughout, or on `fresh` ones in each round."""
    feasible = FeasibleSet(quota)
    supply = Supply.of(population, quota, feasible, slicer, sampler, rng)

    # A round stalls if it gains less than this share of case-control's held-out distance. Fresh
    # slices may succeed where the last ones stalled, whereas fixed ones would only overfit.
    round_steps, least_gain, patience = (6, 0.005, 2) if fresh else (3, 0.025, 1)
    limit, steps, stalls = max_steps or MAX_STEPS, 0, 0
    with fa.track("sliced transport") as advance:
        judging, training = supply.draw({0: held_out, 1: slices})
        judge, descent = Judge(judging, feasible), Descent(feasible)
        least_steps = 0 if descent.rehearse(training) else MIN_STEPS
        descent.train_on(training)
        while stalls < patience and steps < limit:
            if fresh and steps > 0:
                descent.train_on(*supply.draw({1 + steps // round_steps: slices}))
            taken = min(round_steps, limit - steps)
            descent.run(taken)
            steps += taken
            gain = judge.consider(descent.current)
            stalls = stalls + 1 if gain < least_gain and steps >= least_steps else 0
            advance()

    return fa.Proposal(
        feasible.in_row_order(judge.best.clip(0, 1)),
        converged=stalls == patience,
        diagnostics={"steps": steps, "slices": slices, "held_out_ratio": judge.ratio},
    )


class Descent:
    """Holds the iterate `current`, which is always feasible and starts at case-control."""

    def __init__(self, feasible: FeasibleSet) -> None:
        self._feasible = feasible
        self.current = feasible.case_control()
        # How far to follow the gradient before projecting; it tracks the steps actually taken.
        self._step_size = 0.0

    def train_on(self, slices: Slices) -> None:
        self._slices = slices
        self._flows = slices.flows(self.current - self._feasible.honest)
        self._move, self._move_flows = np.zeros_like(self.current), np.zeros_like(self._flows)
        # The last move and the sum of all moves, kept as slopes on the edges. They ignore the
        # clipping of μ to [0, 1].
        self._push, self._pushed = np.zeros_like(self._flows), np.zeros_like(self._flows)

    def rehearse(self, slices: Slices) -> bool:
        """If the rows are very many, jump to the solution for a part of them, and say so.

        Every move is a potential, a function on the slices, so it extends to all the rows.
        """
        stride = len(self.current) // REHEARSAL_ROWS
        thinned = slices.thinned(stride) if stride > 1 else None
        if thinned is None:
            return False
        small = Descent(self._feasible.thinned(stride))
        small.train_on(thinned)
        for _ in range(REHEARSAL_ROUNDS):
            small.run(3)
        potentials = slices.potentials(small._pushed)
        self.current = self._feasible.project(self.current - self.current * potentials)
        self._step_size = small._step_size
        return True

    def run(self, steps: int) -> None:
        lengths, noise = self._slices.lengths, self._slices.noise
        distance, total_noise = dot(lengths, np.abs(self._flows)), dot(lengths, noise)
        if distance == 0 or total_noise == 0:
            return
        # δ follows each edge's sampling noise: small edges would drown in a common value.
        softening = np.square(SOFTNESS * distance / total_noise * np.maximum(noise, 0.5))
        for _ in range(steps):
            self._step(softening)

    def _step(self, softening: Floats) -> None:
        slices, feasible, flows, current = self._slices, self._feasible, self._flows, self.current
        curvatures = _curvatures(slices.lengths, flows, softening, np.empty_like(flows))
        slopes = curvatures * flows
        gradient = slices.potentials(slopes)
        self._step_size = self._step_size or 0.1 / (float(gradient.std()) or 1.0)

        # Rows move in proportion to their cell's rate, as under multiplicative updates.
        aim = feasible.case_control()
        aim *= gradient
        probe = feasible.project(_add(current, -self._step_size, aim, 0.0, aim, aim))
        probe -= current
        # Only two step lengths depend on the probe's flows, so an estimate will do.
        probe_flows, move_flows = slices.rough_flows(probe), self._move_flows
        bent = curvatures * probe_flows
        hessian = (
            dot(bent, probe_flows),
            dot(bent, move_flows),
            dot(curvatures * move_flows, move_flows),
        )
        pull = -dot(gradient, probe), -dot(slopes, move_flows)
        if hessian[0] == 0 or pull[0] <= 0:
            return  # The projected gradient vanishes: this is the optimum.

        along, again = _lowest_point(*hessian, *pull)
        steepest = float(max(gradient.max(), -gradient.min()))
        del gradient  # For a long table, each vector counts.
        landed = feasible.project(_add(current, along, probe, again, self._move, aim))
        move = np.subtract(landed, current, out=aim)
        move_flows = slices.flows(move)
        if dot(slices.lengths, _growth(flows, move_flows, softening, bent)) > 0:
            # The projection undid the gain. Step towards the probe instead: that needs no
            # projection.
            probe_flows = slices.flows(probe)
            again = 0.0
            along = min(1.0, pull[0] / (dot(curvatures, probe_flows**2) or 1.0))
            move, move_flows = along * probe, along * probe_flows
            landed = current + move

        self._push *= again
        self._push += along * self._step_size * slopes
        self._pushed += self._push
        # The cap keeps μ from being lost in the rounding of a huge step.
        self._step_size = min(self._step_size * min(max(along, 0.3), 3.0), 1e4 / steepest)
        self._move, self._move_flows = move, move_flows
        self.current, self._flows = landed, flows + move_flows


# Each of these saves NumPy's passes over temporary arrays, and returns `out`.


@kernel
def _add(base: Floats, a: float, x: Floats, b: float, y: Floats, out: Floats) -> Floats:
    for i in range(len(out)):
        out[i] = base[i] + a * x[i] + b * y[i]
    return out


@kernel
def _curvatures(lengths: Floats, flows: Floats, softening: Floats, out: Floats) -> Floats:
    for i in range(len(out)):
        out[i] = lengths[i] / np.sqrt(flows[i] * flows[i] + softening[i])
    return out


@kernel
def _growth(flows: Floats, change: Floats, softening: Floats, out: Floats) -> Floats:
    """How much each smoothed flow grows."""
    for i in range(len(out)):
        old, new = flows[i], flows[i] + change[i]
        out[i] = np.sqrt(new * new + softening[i]) - np.sqrt(old * old + softening[i])
    return out


def _lowest_point(a: float, b: float, c: float, p: float, q: float) -> tuple[float, float]:
    """Minimise (a x² + 2b xy + c y²) / 2 − p x − q y, with y = 0 if that alone settles it."""
    determinant = a * c - b * b
    if determinant <= 1e-12 * a * c:
        return p / a, 0.0
    return (c * p - b * q) / determinant, (a * q - b * p) / determinant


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
        _add(self.best, share, candidate - self.best, 0.0, candidate, self.best)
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
