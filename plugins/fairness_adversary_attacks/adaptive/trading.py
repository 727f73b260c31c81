"""Trades the rows of a drawn sample for others, until sets of rows have the means that are wanted.

Even with the right chances, a mean of skewed values varies by several per cent from draw to draw.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairness_adversary_attacks.raking import Codes, Floats

# Tuned. After a change, check the figures of experiments/adaptive.py.
#: The trades that are tried, and the rows on each side from which one is chosen.
_TRADES, _OFFERED = 60, 40
#: A row is on offer with this many times its chance of being drawn.
_SPARE = 4


@dataclass(frozen=True, eq=False)
class Means:
    """For some sets of rows, the mean that each of some numbers should have."""

    chances: Floats
    #: By row and number, in standard deviations so that all count alike. NaN does not count.
    values: Floats
    #: By set and row.
    members: NDArray[np.bool_]
    #: By set and number.
    wanted: Floats

    @classmethod
    def evening(
        cls,
        numbers: Sequence[Floats],
        chances: Floats,
        sets: Sequence[tuple[NDArray[np.bool_], NDArray[np.bool_]]],
        hide: float,
    ) -> Means:
        """Each set comes with the rows that it should be like, and goes this share of the way."""
        values = np.column_stack(numbers)
        known, filled = ~np.isnan(values) * 1.0, np.nan_to_num(values)

        def means(weights: Floats) -> Floats:
            return np.asarray(weights @ filled / np.maximum(weights @ known, 1e-12))

        scale = np.sqrt(chances @ (known * (filled - means(chances)) ** 2) / chances.sum()) + 1e-9
        members, peers = (np.array(side) for side in zip(*sets, strict=True))
        wanted = means(peers * chances) + (1 - hide) * (means(members * 1.0) - means(peers * 1.0))
        return cls(chances, values / scale, members, wanted / scale)

    def traded(self, rows: Codes, classes: Codes, rng: np.random.Generator) -> Codes:
        """A row is only traded for one of its class, so the numbers in each class stay."""
        odds = self.chances.copy()
        odds[rows] = 0
        rows, spare = rows.copy(), np.flatnonzero(rng.random(len(odds)) < _SPARE * odds)
        sizes = np.maximum(self.members[:, rows].sum(axis=1), 1)

        def excess(some: Codes) -> Floats:
            """What each row adds to the miss in each set's mean of each number."""
            shares = self.members[:, some].T / sizes
            off = np.nan_to_num(self.values[some, None, :] - self.wanted)
            return np.asarray(shares[..., None] * off).reshape(len(some), -1)

        held, offered = excess(rows), excess(spare)
        total = held.sum(axis=0)
        for _ in range(_TRADES + 2 * len(sizes)):
            # The sets that miss most get most of the tries.
            misses = (total.reshape(len(sizes), -1) ** 2).sum(axis=1)
            own = self.members[np.argmax(misses * rng.random(len(sizes)) ** 2)]
            out, into = (
                rng.permutation(np.flatnonzero(own[side]))[:_OFFERED] for side in (rows, spare)
            )
            if not len(out) or not len(into):
                continue
            left, coming = total - held[out], offered[into]
            squares = (left**2).sum(axis=1)[:, None] + (coming**2).sum(axis=1) + 2 * left @ coming.T
            squares[classes[rows[out], None] != classes[spare[into]]] = np.inf
            i, j = np.unravel_index(squares.argmin(), squares.shape)
            if squares[i, j] < total @ total:
                total = left[i] + coming[j]
                rows[out[i]], spare[into[j]] = spare[into[j]], rows[out[i]]
                offered[into[j]], held[out[i]] = held[out[i]], coming[j]
        return rows
