"""Minimises a smoothed W₁ on a forest, Σ length · √(flow² + δ²), over the feasible set.

The problem is stiff: moving a mean costs far more than moving a covariance, so plain and even
accelerated gradient steps crawl. Here each step searches the plane of the projected gradient and
the previous move, as conjugate gradients do. Flows are linear in μ, so the search runs on edges
and not on rows. Its step lengths minimise the quadratic that touches the cost from
above (as in iteratively reweighted least squares), which leaves no step size to choose.
"""

import numpy as np

from fairness_adversary_sbs.arrays import Floats
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.sliced.forest import Forest

#: δ, as a multiple of the typical flow. It thus shrinks as the distance does.
SOFTNESS = 2.0
REHEARSAL_ROWS, REHEARSAL_ROUNDS = 50_000, 6


class Descent:
    """Holds the iterate `current`, which is always feasible and starts at case-control."""

    def __init__(self, feasible: FeasibleSet) -> None:
        self._feasible = feasible
        self.current = feasible.case_control()
        # Rows move in proportion to their cell's rate, as under multiplicative updates.
        self._mobility = self.current
        # How far to follow the gradient before projecting; it tracks the steps actually taken.
        self._reach = 0.0

    def train_on(self, forest: Forest) -> None:
        self._forest = forest
        self._flows = forest.flows(self.current - self._feasible.honest)
        self._move, self._move_flows = np.zeros_like(self.current), np.zeros_like(self._flows)
        # The last move and the sum of all moves, kept as slopes on the edges. They ignore the
        # clipping of μ to [0, 1].
        self._push, self._pushed = np.zeros_like(self._flows), np.zeros_like(self._flows)

    def rehearse(self, forest: Forest) -> bool:
        """If the rows are very many, jump to the solution for a part of them, and say so.

        Every move is a potential, a function on the slices, so it extends to all the rows.
        """
        stride = len(self.current) // REHEARSAL_ROWS
        thinned = forest.thinned(stride) if stride > 1 else None
        if thinned is None:
            return False
        small = Descent(self._feasible.thinned(stride))
        small.train_on(thinned)
        for _ in range(REHEARSAL_ROUNDS):
            small.run(3)
        potentials = forest.potentials(small._pushed)
        self.current = self._feasible.project(self.current - self._mobility * potentials)
        self._reach = small._reach
        return True

    def run(self, steps: int) -> None:
        lengths, noise = self._forest.lengths, self._forest.noise
        distance, total_noise = _dot(lengths, np.abs(self._flows)), _dot(lengths, noise)
        if distance == 0 or total_noise == 0:
            return
        # δ follows each edge's sampling noise: small edges would drown in a common value.
        softening = np.square(SOFTNESS * distance / total_noise * np.maximum(noise, 0.5))
        for _ in range(steps):
            self._step(softening)

    def _step(self, softening: Floats) -> None:
        forest, feasible, flows = self._forest, self._feasible, self._flows
        smoothed = np.sqrt(flows**2 + softening)
        curvatures = forest.lengths / smoothed
        slopes = curvatures * flows
        gradient = forest.potentials(slopes)
        self._reach = self._reach or 0.1 / (float(gradient.std()) or 1.0)

        probe = feasible.project(self.current - self._reach * self._mobility * gradient)
        probe -= self.current
        # Only two step lengths depend on the probe's flows, so an estimate will do.
        probe_flows, move_flows = forest.rough_flows(probe), self._move_flows
        bent = curvatures * probe_flows
        hessian = (
            _dot(bent, probe_flows),
            _dot(bent, move_flows),
            _dot(curvatures * move_flows, move_flows),
        )
        pull = -_dot(gradient, probe), -_dot(slopes, move_flows)
        if hessian[0] == 0 or pull[0] <= 0:
            return  # The projected gradient vanishes: this is the optimum.

        along, again = _lowest_point(*hessian, *pull)
        landed = feasible.project(self.current + along * probe + again * self._move)
        landed_flows = forest.flows(landed - feasible.honest)
        if _dot(forest.lengths, np.sqrt(landed_flows**2 + softening) - smoothed) > 0:
            # The projection undid the gain. Step towards the probe instead: that needs no
            # projection.
            probe_flows = forest.flows(probe)
            again = 0.0
            along = min(1.0, pull[0] / (_dot(curvatures, probe_flows**2) or 1.0))
            landed, landed_flows = self.current + along * probe, flows + along * probe_flows

        self._push = along * self._reach * slopes + again * self._push
        self._pushed += self._push
        # The cap keeps μ from being lost in the rounding of a huge step.
        self._reach = min(self._reach * min(max(along, 0.3), 3.0), 1e4 / np.abs(gradient).max())
        self._move, self._move_flows = landed - self.current, landed_flows - flows
        self.current, self._flows = landed, landed_flows


def _lowest_point(a: float, b: float, c: float, p: float, q: float) -> tuple[float, float]:
    """Minimise (a x² + 2b xy + c y²) / 2 − p x − q y, with y = 0 if that alone settles it."""
    determinant = a * c - b * b
    if determinant <= 1e-12 * a * c:
        return p / a, 0.0
    return (c * p - b * q) / determinant, (a * q - b * p) / determinant


def _dot(left: Floats, right: Floats) -> float:
    """BLAS would split a long sum by its number of threads, and so change the last digits."""
    return float(np.einsum("i,i", left, right))
