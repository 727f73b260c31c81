"""The steps that the default solver takes.

They minimise a smoothed W₁, Σ length · √(flow² + δ²), over the feasible set.
The problem is stiff: moving a mean costs far more than moving a covariance, so plain and even
accelerated gradient steps crawl. Here each step searches the plane of the projected gradient and
the previous move, as conjugate gradients do. Flows are linear in μ, so the search runs on edges
and not on rows. Its step lengths minimise the quadratic that touches the cost from
above (as in iteratively reweighted least squares), which leaves no step size to choose.
"""

from __future__ import annotations

import numpy as np

from fairness_adversary_sbs.array_types import Floats
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.kernels import dot, kernel
from fairness_adversary_sbs.sliced.slices import Slices

# Tuned. After a change, check the figures of experiments/attack_figures.py.
#: δ, as a multiple of the typical flow. It is set anew in each round, so it shrinks as they do.
SOFTNESS = 2.0
ROUND_STEPS = 3


class Descent:
    """Holds the iterate `current`, which is always feasible. It usually starts at case-control."""

    #: The steps that it takes for each one that is asked of it.
    pace = 1

    def __init__(
        self,
        feasible: FeasibleSet,
        slices: Slices,
        current: Floats | None = None,
        step_size: float = 0.0,
    ) -> None:
        self._feasible, self._slices = feasible, slices
        self.current = feasible.case_control() if current is None else current
        #: How far to follow the gradient before projecting; it tracks the steps actually taken.
        self.step_size = step_size
        self._flows = slices.flows(self.current - self._feasible.honest)
        self._move, self._move_flows = np.zeros_like(self.current), np.zeros_like(self._flows)
        # The last move and the sum of all moves, kept as slopes on the edges. They ignore the
        # clipping of μ to [0, 1].
        self._push, self.pushed = np.zeros_like(self._flows), np.zeros_like(self._flows)

    @property
    def distance(self) -> float:
        """W₁ on the slices that it trains on."""
        return dot(self._slices.lengths, np.abs(self._flows))

    def resume(self, current: Floats, flows: Floats) -> None:
        """Go on from these probabilities, as if they had these flows. The momentum stays."""
        self.current, self._flows, self.pushed = current, flows, np.zeros_like(flows)

    def run(self, steps: int) -> None:
        lengths, noise = self._slices.lengths, self._slices.noise
        distance, total_noise = self.distance, dot(lengths, noise)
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
        self.step_size = self.step_size or 0.1 / (float(gradient.std()) or 1.0)

        # Rows move in proportion to their cell's rate, as under multiplicative updates.
        aim = feasible.case_control()
        aim *= gradient
        probe = feasible.project(add_scaled(current, -self.step_size, aim, 0.0, aim, aim))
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
        landed = feasible.project(add_scaled(current, along, probe, again, self._move, aim))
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
        self._push += along * self.step_size * slopes
        self.pushed += self._push
        # The cap keeps μ from being lost in the rounding of a huge step.
        self.step_size = min(self.step_size * min(max(along, 0.3), 3.0), 1e4 / steepest)
        self._move, self._move_flows = move, move_flows
        self.current, self._flows = landed, flows + move_flows


# Each of these saves NumPy's passes over temporary arrays, and returns `out`.


@kernel
def add_scaled(base: Floats, a: float, x: Floats, b: float, y: Floats, out: Floats) -> Floats:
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
