"""The attack of Lafargue, Monteiro, Claeys, Risser and Loubes (2025)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import fairness_adversary as fa
from fairness_adversary_attacks.raking import Margin, binned, crossed, rake


@dataclass(frozen=True, kw_only=True)
class Entropic:
    """Picks rows so that each column, taken alone, looks as it does in the full data.

    Of all such choices it is the nearest to an honest draw, in Kullback-Leibler divergence.
    """

    bins: int = 10
    #: Keep each column's distribution in every group, and not only over all rows.
    by_group: bool = True
    sweeps: int = 60

    def __post_init__(self) -> None:
        fa.check_count("bins", self.bins, least=2, most=10_000)
        fa.check_count("sweeps", self.sweeps, most=10_000)

    def __call__(
        self, population: fa.Decisions, quota: fa.Quota, *, rng: np.random.Generator
    ) -> fa.Proposal:
        start = quota.counts[quota.cells] / quota.sizes[quota.cells]
        group = population.group + 1 if self.by_group else np.zeros(len(start), dtype=np.intp)
        honest = (np.bincount(group, start) / np.maximum(np.bincount(group), 1))[group]
        columns = (crossed(group, binned(c, self.bins)) for _, c in population.features.items())
        margins = [Margin.as_in(honest, categories) for categories in columns]
        chances = rake(
            start, [*margins, Margin(quota.cells, quota.counts.astype(float))], self.sweeps
        )
        miss = max((margin.miss(chances) for margin in margins), default=0.0)
        return fa.Proposal(chances, diagnostics={"largest_miss_in_rows": miss})
