"""The attack that minimises the Wasserstein distance itself."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.array_types import Floats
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
    max_rows: int = 10_000_000
    max_rounds: int = 200

    def __post_init__(self) -> None:
        if self.cost not in ("sqeuclidean", "euclidean"):
            raise fa.InputError(f"cost must be sqeuclidean or euclidean; got {self.cost!r}.")
        fa.check_count("bootstrap", self.bootstrap, least=0, most=10_000)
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
            return self._average_over_subsamples(points, quota, rng)
        solve = partial(self._solve, points, quota, population)

        # A blend asks for the optimum that was just computed.
        version = self, quota.counts.tolist()
        best = recall(population, quota.cells, "optimum", solve, version)
        return replace(best, probabilities=best.probabilities.copy())

    def _solve(self, points: Floats, quota: fa.Quota, owner: object) -> fa.Proposal:
        """The sites are kept for as long as their `owner` lives."""
        from fairness_adversary_sbs.exact.network import solve
        from fairness_adversary_sbs.exact.sites import Sites

        if quota.size == 0 or points.shape[1] == 0:
            nothing = {"cost": 0.0, "optimality_gap": 0.0, "rounds": 0, "arcs": 0}
            return fa.Proposal(case_control(quota), True, {"optimal": True, **nothing})
        sites = recall(owner, quota.cells, "sites", lambda: Sites(points, quota.cells))
        return solve(sites, quota, squared=self.cost == "sqeuclidean", max_rounds=self.max_rounds)

    def _average_over_subsamples(
        self, points: Floats, quota: fa.Quota, rng: np.random.Generator
    ) -> fa.Proposal:
        """The original authors' shortcut for large populations.

        Subsample within cells, so that none goes missing. A row never drawn gets case-control.
        """
        from fairness_adversary_sbs.feasible import FeasibleSet

        members = np.split(np.argsort(quota.cells, kind="stable"), np.cumsum(quota.sizes)[:-1])
        sizes = np.ceil(quota.sizes * self.subsample / len(points)).astype(np.intp)
        counts = np.ceil(quota.counts * sizes / quota.sizes.clip(1)).astype(np.intp)
        small_quota = fa.Quota(np.repeat(np.arange(len(sizes)), sizes), counts)

        totals, visits, converged = np.zeros(len(points)), np.zeros(len(points)), True
        with fa.track("subsamples", total=self.bootstrap) as advance:
            for _ in range(self.bootstrap):
                picks = zip(members, sizes, strict=True)
                drawn = np.concatenate(
                    [rng.choice(cell, size, replace=False) for cell, size in picks]
                )
                optimum = self._solve(points[drawn], small_quota, drawn)
                totals[drawn] += optimum.probabilities
                visits[drawn] += 1
                converged = converged and optimum.converged
                advance()

        average = np.divide(totals, visits, out=case_control(quota), where=visits > 0)
        feasible = FeasibleSet(quota)
        probabilities = feasible.in_row_order(feasible.project(average[feasible.order]))
        return fa.Proposal(
            probabilities, converged, {"optimal": False, "subsamples": self.bootstrap}
        )
