"""Descends on a part of a long table's rows, and carries the moves over to all of them.

Every move is a potential, a function on the slices, so it extends to any row. Alone, that would fit
the part's sampling noise, and leave the rest's. So each later round starts from the flows of all
the rows, and uses the part only to foretell how they change. This is the coarse-grid correction of
multigrid methods. A round then reads the whole table twice, however many steps it takes.

References
----------
Brandt (1977). Multi-level adaptive solutions to boundary-value problems. *Mathematics of
    Computation* 31.
"""

from __future__ import annotations

import numpy as np

from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.sliced.descent import ROUND_STEPS, Descent
from fairness_adversary_sbs.sliced.slices import Slices

# Tuned. After a change, check the figures of experiments/attack_figures.py.
#: The part has about so many rows. It is worth its while if it is at most one row in so many.
COARSE_ROWS, _LEAST_STRIDE = 30_000, 3
#: Rounds on the part: at the start, and then for each round of the solver.
_FIRST_ROUNDS, _LATER_ROUNDS = 8, 3
#: The part is a guide if its first rounds leave no more than this share of its distance. Heavy
#: tails leave more, since their distance rests on a few rows, most of which the part lacks.
_MOST_LEFT = 0.3


def is_long(slices: Slices) -> bool:
    return slices.can_be_thinned and slices.n_rows >= _LEAST_STRIDE * COARSE_ROWS


def started(feasible: FeasibleSet, slices: Slices, *, fresh: bool) -> Descent | Multigrid:
    """A descent on these slices. For a long table, it has already gone most of the way.

    With `fresh` slices for each round, long rounds would overfit each set.
    """
    if not is_long(slices):
        return Descent(feasible, slices)
    multigrid = Multigrid(feasible, slices, slices.n_rows // COARSE_ROWS)
    distance = multigrid.coarse.distance
    multigrid.descend(_FIRST_ROUNDS, ROUND_STEPS)
    if not fresh and multigrid.coarse.distance <= _MOST_LEFT * distance:
        return multigrid
    return Descent(feasible, slices, multigrid.current, multigrid.step_size)


class Multigrid:
    """Stands in for a `Descent`."""

    pace = _LATER_ROUNDS

    def __init__(self, feasible: FeasibleSet, slices: Slices, stride: int) -> None:
        self._feasible, self._slices, self._stride = feasible, slices, stride
        self._part = feasible.thinned(stride)
        self.coarse = Descent(self._part, slices.thinned(stride))
        self.current = feasible.case_control()

    @property
    def step_size(self) -> float:
        return self.coarse.step_size

    def run(self, steps: int) -> None:
        flows = self._slices.flows(self.current - self._feasible.honest) / self._stride
        self.coarse.resume(self._part.project(self.current[:: self._stride].copy()), flows)
        self.descend(_LATER_ROUNDS, steps)

    def descend(self, rounds: int, steps: int) -> None:
        for _ in range(rounds):
            self.coarse.run(steps)
        aim = self._slices.potentials(self.coarse.pushed)
        self._feasible.scale_by_rates(aim)
        # For a long table, each vector counts.
        self._feasible.project(np.subtract(self.current, aim, out=aim), out=self.current)
