"""Attacks that minimise a sliced Wasserstein distance, in time linear in the rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import ClassVar, Literal

import numpy as np

import fairness_adversary as fa

_FEWEST_HELD_OUT_TREES = 4


@dataclass(frozen=True, kw_only=True)
class FastSBS:
    """Picks rows that resemble the full data when seen from a fixed set of angles.

    Yamamoto and Hara, *Fast Stealthily Biased Sampling Using Sliced Wasserstein Distance*.
    `solver="paper"` is their Algorithm 1, and only it reads `epsilon` and `step`.
    `slices` and `max_steps` default to what suits the solver.
    """

    solver: Literal["auto", "paper"] = "auto"
    slices: int | None = None
    max_steps: int | None = None
    epsilon: float = 0.01
    step: float = 1.0

    fresh: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.solver not in ("auto", "paper"):
            raise fa.InputError(f"solver must be auto or paper; got {self.solver!r}.")
        for name, most in ("slices", 10_000), ("max_steps", None):
            if getattr(self, name) is not None:
                fa.check_count(name, getattr(self, name), most=most)
        for name, value in ("epsilon", self.epsilon), ("step", self.step):
            if not isinstance(value, Real) or not 0 < value < math.inf:
                raise fa.InputError(f"{name} must be a number above 0; got {value!r}.")
        if self.solver != "paper" and (self.epsilon, self.step) != (FastSBS.epsilon, FastSBS.step):
            raise fa.InputError("epsilon and step belong to the paper's solver: add solver=paper.")

    def __call__(
        self, population: fa.Decisions, quota: fa.Quota, *, rng: np.random.Generator
    ) -> fa.Proposal:
        from fairness_adversary_sbs.sliced import lines, paper, slices, solver

        if self.solver == "paper":
            return paper.solve(population.points, quota, self, rng)
        shape = slices.points_of(population).shape
        return solver.solve(
            population,
            quota,
            lines.random_lines,
            sampler=self,
            slices=[self.slices] if self.slices else lines.line_counts(*shape),
            held_out=lines.held_out_lines(len(quota.cells)),
            fresh=self.fresh,
            max_steps=self.max_steps,
            rng=rng,
        )


@dataclass(frozen=True, kw_only=True)
class RandomFastSBS(FastSBS):
    """Picks rows that resemble the full data when seen from ever new angles."""

    fresh: ClassVar[bool] = True


@dataclass(frozen=True, kw_only=True)
class TreeSBS:
    """Picks rows that resemble the full data cluster by cluster.

    It is `fast-sbs` on the trees of Le, Yamada, Fukumizu and Cuturi, *Tree-Sliced Variants of
    Wasserstein Distances* (2019). `fresh` grows new trees as the solver goes.
    """

    trees: int = 8
    depth: int = 6
    fresh: bool = False
    max_steps: int | None = None

    def __post_init__(self) -> None:
        fa.check_count("trees", self.trees, most=1000)
        fa.check_count("depth", self.depth)
        if self.max_steps is not None:
            fa.check_count("max_steps", self.max_steps)

    def __call__(
        self, population: fa.Decisions, quota: fa.Quota, *, rng: np.random.Generator
    ) -> fa.Proposal:
        from fairness_adversary_sbs import trees
        from fairness_adversary_sbs.sliced import solver

        return solver.solve(
            population,
            quota,
            partial(trees.random_forests, depth=self.depth),
            sampler=self,
            slices=[self.trees],
            held_out=max(_FEWEST_HELD_OUT_TREES, self.trees // 2),
            fresh=self.fresh,
            max_steps=self.max_steps,
            rng=rng,
        )
