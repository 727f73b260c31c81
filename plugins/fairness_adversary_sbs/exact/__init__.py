"""The attack that minimises the Wasserstein distance itself."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats
from fairness_adversary_sbs.options import require_choice
from fairness_adversary_sbs.plain import case_control
from fairness_adversary_sbs.sharing import recall


@dataclass(frozen=True, kw_only=True)
class ExactSBS:
    """Picks rows that resemble the full data as closely as possible, by Wasserstein distance.

    Fukuchi, Hara and Maehara, *Faking Fairness via Stealthily Biased Sampling* (AAAI 2020).
    With `bootstrap` above 0, average the optima of that many subsamples of `subsample` rows.
    `max_rows` limits the rows in one solve, whose time can grow with their square.
    """

    cost: Literal["sqeuclidean", "euclidean"] = "sqeuclidean"
    bootstrap: int = 0
    subsample: int = 4000
    max_rows: int = 1_000_000
    max_rounds: int = 200

    def __post_init__(self) -> None:
        require_choice("cost", self.cost, "sqeuclidean", "euclidean")
        fa.check_count("bootstrap", self.bootstrap, least=0)
        for name in ("subsample", "max_rows", "max_rounds"):
            fa.check_count(name, getattr(self, name))

    def __call__(
        self, population: fa.Decisions, quota: fa.Quota, *, rng: np.random.Generator
    ) -> fa.Proposal:
        rows = min(len(population), self.subsample) if self.bootstrap else len(population)
        if rows > self.max_rows:
            raise fa.NotApplicable(
                f"exact-sbs takes at most {self.max_rows:,} rows, not {rows:,}, as its time can "
                "grow with their square. Use fast-sbs, or raise the option max_rows."
            )
        points = population.points
        if rows < len(population):
            from fairness_adversary_sbs.exact.bootstrap import average_over_subsamples

            return average_over_subsamples(self._solve, points, quota, self.bootstrap, rows, rng)

        # A blend asks for the optimum that was just computed.
        version = self, quota.counts.tolist()
        best = recall(points, quota.cells, "optimum", lambda: self._solve(points, quota), version)
        return replace(best, probabilities=best.probabilities.copy())

    def _solve(self, points: Floats, quota: fa.Quota) -> fa.Proposal:
        from fairness_adversary_sbs.exact.sites import Sites
        from fairness_adversary_sbs.exact.solver import solve

        if quota.size == 0 or points.shape[1] == 0:
            nothing = {"cost": 0.0, "optimality_gap": 0.0, "rounds": 0, "arcs": 0}
            return fa.Proposal(case_control(quota), True, {"optimal": True, **nothing})
        sites = recall(points, quota.cells, "sites", lambda: Sites(points, quota.cells))
        return solve(sites, quota, squared=self.cost == "sqeuclidean", max_rounds=self.max_rounds)
