"""Raking: the inclusion probabilities nearest to a start that have given margins.

Scaling the probabilities to each margin in turn converges on the nearest in Kullback-Leibler
divergence (Csiszár, 1975). Where margins contradict each other, the later ones prevail.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]

_TINY = 1e-12


class Margin(NamedTuple):
    """Each row's category, and how many rows of each category are wanted."""

    categories: Codes
    wanted: Floats

    @classmethod
    def as_in(cls, chances: Floats, categories: Codes) -> Margin:
        """The rows of each category that a draw with these chances is expected to hold."""
        return cls(categories, np.bincount(categories, chances).astype(float))

    def miss(self, chances: Floats) -> float:
        return float(
            np.abs(np.bincount(self.categories, chances, len(self.wanted)) - self.wanted).max()
        )


def rake(start: Floats, margins: Sequence[Margin], sweeps: int) -> Floats:
    """Chances of at most 1. They meet the last margin exactly, wherever it has enough rows."""
    weights = start.copy()
    for _ in range(sweeps):
        for categories, wanted in margins:
            held = np.bincount(categories, np.minimum(weights, 1), len(wanted))
            weights *= (wanted / np.maximum(held, _TINY))[categories]
        # A margin that cannot be met would drive weights to zero or to infinity.
        weights = weights.clip(_TINY, 1e3)
    return capped(weights, margins[-1])


def capped(weights: Floats, margin: Margin) -> Floats:
    """Scale each category to its total. What passes 1 is held there, and the rest scaled again."""
    categories, wanted = margin
    weights, full = np.maximum(weights, _TINY), np.zeros(len(weights), dtype=bool)
    while True:
        left = np.maximum(wanted - np.bincount(categories, full, len(wanted)), 0)
        held = np.bincount(categories, np.where(full, 0, weights), len(wanted))
        chances = np.where(full, 1, weights * (left / np.where(held > 0, held, 1))[categories])
        if not (chances > 1).any():
            return chances
        full |= chances > 1


def binned(cells: pd.Series, bins: int) -> Codes:
    """Numbers by quantile, and anything else by value. Blanks and rare values get the code 0."""
    common = cells.value_counts().index
    if cells.dtype.kind not in "iuf":
        return np.asarray(common[: 4 * bins].get_indexer(cells) + 1)
    values = cells.to_numpy(float, na_value=np.nan)
    edges = np.sort(common.to_numpy(float))
    if len(edges) > bins:
        edges = np.nanquantile(values, np.arange(1, bins) / bins)
        # Where nearly all rows share one value, quantiles would lump all the others together.
        others = values[values != common[0]]
        edges = np.unique([*edges, *np.nanquantile(others, [0.25, 0.5, 0.75])])
    return np.where(np.isnan(values), 0, np.searchsorted(edges, values) + 1)


def crossed(first: Codes, second: Codes) -> Codes:
    return np.asarray(first * (second.max() + 1) + second)
