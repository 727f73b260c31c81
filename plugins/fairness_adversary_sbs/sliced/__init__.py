"""Attacks that minimise a sliced Wasserstein distance, in time linear in the rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.options import require_choice, require_positive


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
        require_choice("solver", self.solver, "auto", "paper")
        for name in ("slices", "max_steps"):
            if getattr(self, name) is not None:
                fa.check_count(name, getattr(self, name))
        require_positive("epsilon", self.epsilon)
        require_positive("step", self.step)
        if self.solver != "paper" and (self.epsilon, self.step) != (FastSBS.epsilon, FastSBS.step):
            raise fa.InputError("epsilon and step belong to the paper's solver: add solver=paper.")

    def __call__(
        self, population: fa.Decisions, quota: fa.Quota, *, rng: np.random.Generator
    ) -> fa.Proposal:
        from fairness_adversary_sbs.sliced import directions, paper, slicers, solver

        if self.solver == "paper":
            return paper.solve(population.points, quota, self, rng)
        return solver.solve(
            population.points,
            quota,
            slicers.random_lines,
            sampler=self,
            slices=self.slices or directions.enough_lines(*population.points.shape),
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

    `fresh` grows new trees as the solver goes.
    """

    trees: int = 8
    depth: int = 6
    fresh: bool = False
    max_steps: int | None = None

    def __post_init__(self) -> None:
        fa.check_count("trees", self.trees)
        fa.check_count("depth", self.depth)
        if self.max_steps is not None:
            fa.check_count("max_steps", self.max_steps)

    def __call__(
        self, population: fa.Decisions, quota: fa.Quota, *, rng: np.random.Generator
    ) -> fa.Proposal:
        from fairness_adversary_sbs.sliced import slicers, solver

        return solver.solve(
            population.points,
            quota,
            lambda points, count, rng: slicers.random_trees(points, count, self.depth, rng),
            sampler=self,
            slices=self.trees,
            fresh=self.fresh,
            max_steps=self.max_steps,
            rng=rng,
        )
