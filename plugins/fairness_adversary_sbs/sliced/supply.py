"""Hands out slices of a population, and keeps them for its next quota."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats, Singles
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.geometry import in_single_precision
from fairness_adversary_sbs.sharing import recall
from fairness_adversary_sbs.sliced.forest import Forest

Slicer = Callable[[Singles, int, np.random.Generator], Forest]

MOST_KEPT_BYTES = 100_000_000


@dataclass(frozen=True, eq=False)
class Supply:
    """Numbered sets of slices over the rows, listed cell by cell. The seed alone fixes each."""

    points: Singles
    slicer: Slicer
    seed: int
    _kept: dict[int, Forest] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        points: Floats,
        quota: fa.Quota,
        slicer: Slicer,
        sampler: object,
        rng: np.random.Generator,
    ) -> Supply:
        """Calls by one sampler, with generators in the same state, share one supply."""

        def frame() -> Singles:
            return in_single_precision(points, FeasibleSet(quota).order)[0]

        framed, seed = recall(points, quota.cells, "framed", frame), int(rng.integers(2**63))
        return recall(
            points,
            quota.cells,
            type(sampler).__name__,
            lambda: cls(framed, slicer, seed),
            (sampler, seed),
        )

    def forest(self, number: int, slices: int) -> Forest:
        if (forest := self._kept.get(number)) is None:
            forest = self.slicer(self.points, slices, np.random.default_rng([self.seed, number]))
            if sum(kept.nbytes for kept in (forest, *self._kept.values())) <= MOST_KEPT_BYTES:
                self._kept[number] = forest
        return forest
