"""The forgery that no test can see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa


@dataclass(frozen=True)
class LuckyDraw:
    """Draws honest samples again and again, and hands over the one that looks best."""

    draws: int = 100

    def __post_init__(self) -> None:
        fa.check_count("draws", self.draws)

    def __call__(
        self, population: fa.Decisions, goal: fa.Goal, *, rng: np.random.Generator
    ) -> fa.Forgery:
        decision = fa.require_column(population, "decision")

        def unevenness(rows: NDArray[np.intp]) -> float:
            rates = [
                np.array([decision[g].mean() for g in groups])
                for groups in goal.compared(population, rows)
            ]
            scale = [1 if goal.target_gap is not None else r.max() or 1 for r in rates]
            return float(max((np.ptp(r) / s for r, s in zip(rates, scale, strict=True)), default=0))

        return fa.Forgery(
            min((goal.honest_rows(population, rng) for _ in range(self.draws)), key=unevenness)
        )
