"""Closes the gap without a seam at the score's threshold.

A quota scales a group's favourable rows by one factor and its others by another, so the chances
jump where the decision does. Here they follow exp(t × rank of the score), with one t for each
group. That is exponential tilting, the least change that moves a mean.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import fairness_adversary as fa
from fairness_adversary_attacks.raking import Codes, Floats, Margin, binned, capped, crossed, rake

#: The largest t. The chances then rise by a factor of e over a hundredth of the rows.
_STEEPEST = 100
_BINS = 10


@dataclass(frozen=True, kw_only=True)
class SmoothTilt:
    """Prefers high scores in one group and low ones in another, with no jump at the cut-off."""

    #: So often, it restores each feature's distribution in each group, and then tilts again.
    sweeps: int = 0

    def __post_init__(self) -> None:
        fa.check_count("sweeps", self.sweeps, least=0, most=10_000)

    def __call__(
        self, population: fa.Decisions, quota: fa.Quota, *, rng: np.random.Generator
    ) -> Floats:
        rank, families = _ranks(population), _families(population, quota)
        wanted = np.bincount(families, quota.even_chances)
        honest = (wanted / np.bincount(families))[families]
        chances = _tilted(honest, rank, families, population, quota)
        margins = list(_margins(population, honest, rank)) if self.sweeps else []
        for _ in range(self.sweeps):
            chances = _tilted(rake(chances, margins, 1), rank, families, population, quota)
        # What is left to scale is rounding, unless no tilt could meet the quota.
        return capped(chances, Margin(quota.cells, quota.counts.astype(float)))


@dataclass(frozen=True, kw_only=True)
class BalancedTilt(SmoothTilt):
    """Tilts smoothly by the score, among rows whose features look as they do in the full data."""

    sweeps: int = 5


def _ranks(population: fa.Decisions) -> Floats:
    """From 0 to 1, and high for a favourable decision. A row without a score is a typical one."""
    import pandas as pd

    score, favoured = population.score, population.decision
    if score is None and population.roles.threshold is not None:
        score = population.thresholded
    if score is None or favoured is None or np.isnan(score).all():
        raise fa.NotApplicable(f"It needs yes-or-no decisions, and their {fa.flag('score')}.")
    rank = pd.Series(score).rank(pct=True).to_numpy()
    typical = [np.nanmedian(np.append(rank[favoured == side], 0.5)) for side in (False, True)]
    rank = np.where(np.isnan(rank), np.where(favoured, typical[1], typical[0]), rank)
    return np.asarray(rank if typical[1] >= typical[0] else 1 - rank)


def _families(population: fa.Decisions, quota: fa.Quota) -> Codes:
    """Joins the cells that differ only in their decision."""

    def is_fixed(codes: Codes) -> bool:
        return len(np.unique(crossed(quota.cells, codes))) == len(quota.counts)

    if not is_fixed(fa.require_column(population, "decision").astype(np.intp)):
        raise fa.NotApplicable("It tilts only towards a rate of decisions.")
    codes = population.group + 1
    if population.stratum is not None:
        codes = crossed(codes, population.stratum)
    if population.truth is not None and is_fixed(
        truth := np.nan_to_num(population.truth, nan=2).astype(np.intp)
    ):
        codes = crossed(codes, truth)
    return np.unique(codes, return_inverse=True)[1]


def _tilted(
    start: Floats, rank: Floats, families: Codes, population: fa.Decisions, quota: fa.Quota
) -> Floats:
    """Each family's chances, tilted until it has its quota of favourable decisions."""
    from scipy.optimize import brentq

    even, chances = quota.even_chances, np.empty(len(start))
    favoured = fa.require_column(population, "decision")

    def tilt(rows: Codes) -> Floats:
        whole = Margin(np.zeros(len(rows), dtype=np.intp), np.array([even[rows].sum()]))

        def at(t: float) -> Floats:
            logs = np.log(start[rows].clip(1e-300)) + t * rank[rows]
            return capped(np.exp(logs - logs.mean()), whole)

        def excess(t: float) -> float:
            return float((at(t) - even[rows]) @ favoured[rows])

        if excess(-_STEEPEST) >= 0 or excess(_STEEPEST) <= 0:
            return np.asarray(even[rows])
        return at(brentq(excess, -_STEEPEST, _STEEPEST, xtol=1e-6))

    for family in range(families.max() + 1):
        rows = np.flatnonzero(families == family)
        chances[rows] = tilt(rows)
    return chances


def _margins(population: fa.Decisions, honest: Floats, rank: Floats) -> Iterator[Margin]:
    """Each feature by group, and last what a straight line through them all says of the score."""
    import pandas as pd

    points = np.column_stack([population.points, np.ones(len(rank))])
    predicted = pd.Series(points @ np.linalg.lstsq(points, rank, rcond=None)[0])
    for cells in (*(column for _, column in population.features.items()), predicted):
        yield Margin.as_in(honest, crossed(population.group + 1, binned(cells, _BINS)))
