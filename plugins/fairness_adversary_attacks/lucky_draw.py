"""The forgery that no test can see, since its sample is really random."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import fairness_adversary as fa
from fairness_adversary_attacks.looks import Looks


@dataclass(frozen=True)
class LuckyDraw:
    """Draws honest samples again and again, and hands over the one that looks best."""

    draws: int = 100

    def __post_init__(self) -> None:
        fa.check_count("draws", self.draws, most=1_000_000)

    def __call__(
        self, population: fa.Decisions, goal: fa.Goal, *, rng: np.random.Generator
    ) -> fa.Forgery:
        samples = (goal.honest_rows(population, rng) for _ in range(self.draws))
        return fa.Forgery(min(samples, key=Looks(population, goal).of_rows))
