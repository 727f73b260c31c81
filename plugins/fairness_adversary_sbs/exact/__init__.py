"""The attack that minimises the Wasserstein distance itself."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats
from fairness_adversary_sbs.options import require_choice

# A blend asks for the optimum that was just computed. An entry dies with its quota.
_latest: WeakKeyDictionary[fa.Quota, tuple[ExactSBS, Floats, fa.Proposal]] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class ExactSBS:
    """Picks rows that resemble the full data as closely as possible, by Wasserstein distance.

    Fukuchi, Hara and Maehara, *Faking Fairness via Stealthily Biased Sampling* (AAAI 2020).
    With `bootstrap` above 0, average the optima of that many subsamples of `subsample` rows.
    `max_rows` limits the rows in one solve, whose time grows with their square.
    """

    cost: Literal["sqeuclidean", "euclidean"] = "sqeuclidean"
    bootstrap: int = 0
    subsample: int = 4000
    max_rows: int = 100_000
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
                f"exact-sbs takes at most {self.max_rows:,} rows, not {rows:,}, as its time grows "
                "with their square. Use fast-sbs, or raise the option max_rows."
            )
        points = population.points
        if rows < len(population):
            from fairness_adversary_sbs.exact.bootstrap import average_over_subsamples

            return average_over_subsamples(self._solve, points, quota, self.bootstrap, rows, rng)

        known = _latest.get(quota)
        if known is None or known[0] != self or known[1] is not points:
            known = _latest[quota] = self, points, self._solve(points, quota)
        return replace(known[2], probabilities=known[2].probabilities.copy())

    def _solve(self, points: Floats, quota: fa.Quota) -> fa.Proposal:
        from fairness_adversary_sbs.exact.solver import solve

        return solve(points, quota, squared=self.cost == "sqeuclidean", max_rounds=self.max_rounds)
