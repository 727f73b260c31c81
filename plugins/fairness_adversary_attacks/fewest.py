"""The fewest edits that bring groups' rates within a target.

Each function takes counts of shape (group, decision), with the favourable decision second.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa

Counts = NDArray[np.intp]

_ROUNDING = 1e-9


def lowest_allowed(top: Any, counts: Counts, goal: fa.Goal) -> Any:
    """The lowest rate that meets the target beside this highest one."""
    if goal.target_gap is None:
        lowest = top * (1 if goal.target_ratio is None else goal.target_ratio)
    else:
        lowest = top - goal.target_gap
    # Whole rows seldom allow exact parity, so that is met to within one row.
    return np.where(lowest < top, lowest, top - 1 / counts.sum(axis=1).min()) - _ROUNDING


def flips(counts: Counts, goal: fa.Goal) -> Counts:
    """The change in each group's favourable decisions, found by trying every highest rate."""
    hits, sizes = counts[:, 1], counts.sum(axis=1)
    top = np.unique(np.concatenate([np.arange(1, n + 1) / n for n in sizes]))[:, None]
    least, most = (
        np.ceil(lowest_allowed(top, counts, goal) * sizes),
        np.floor((top + _ROUNDING) * sizes),
    )
    changes = np.clip(hits, least, most) - hits
    costs = np.where((least <= most).all(axis=1), np.abs(changes).sum(axis=1), np.inf)
    return np.asarray(changes[costs.argmin()], dtype=np.intp)


def blanks(counts: Counts, goal: fa.Goal) -> Counts:
    """The rows to take out of each cell: favourable ones lower a rate, and the others raise it."""
    misses, hits = counts.T
    lowered = [np.arange(1, h + 1) / (np.arange(1, h + 1) + m) for m, h in counts]
    raised = [h / (np.arange(m + 1) + h) for m, h in counts if h]
    if not (tops := np.unique(np.concatenate([*lowered, *raised]))).size:
        return np.zeros_like(counts)
    top = tops[:, None] + _ROUNDING
    bottom = np.maximum(lowest_allowed(tops[:, None], counts, goal), _ROUNDING**2)
    kept_hits = np.minimum(hits, np.floor(misses * top / np.maximum(1 - top, _ROUNDING**2)))
    kept_hits = np.where(top >= 1, hits, kept_hits)
    kept_misses = np.minimum(misses, np.floor(hits * (1 - bottom) / bottom))
    kept_misses = np.where(bottom < _ROUNDING, misses, kept_misses)
    # A group that no blank can bring into line is blanked whole.
    rates = kept_hits / np.maximum(kept_hits + kept_misses, 1)
    fits = (
        (rates <= top) & ((rates >= bottom) | (bottom < _ROUNDING)) & (kept_hits + kept_misses > 0)
    )
    taken = counts - np.stack([kept_misses, kept_hits], axis=-1) * fits[..., None]
    best = np.lexsort((taken.sum(axis=(1, 2)), -fits.sum(axis=1)))[0]
    return np.asarray(taken[best], dtype=np.intp)


def relabellings(counts: Counts, goal: fa.Goal) -> Counts:
    """The change in each cell. It is the least for two groups; more are settled pair by pair."""
    now = counts.copy()
    for _ in range(20 * len(counts)):
        rates = now[:, 1] / now.sum(axis=1)
        high, low = rates.argmax(), rates.argmin()
        if rates[low] >= lowest_allowed(rates[high], counts, goal):
            break
        move = _closing_move(now[high], now[low], counts, goal)
        now[high] += move
        now[low] -= move
    return now - counts


def _closing_move(high: Counts, low: Counts, counts: Counts, goal: fa.Goal) -> Counts:
    """The smallest exchange: refusals go to the higher group, and favourable rows to the lower."""
    for total in range(1, low[0] + high[1] + 1):
        refusals = np.arange(max(0, total - high[1]), min(total, low[0]) + 1)
        moves = np.column_stack([refusals, refusals - total])
        pairs = np.stack([high + moves, low - moves])
        sizes = pairs.sum(axis=-1)
        rates = pairs[..., 1] / np.maximum(sizes, 1)
        room = rates.min(axis=0) - lowest_allowed(rates.max(axis=0), counts, goal)
        room[(sizes == 0).any(axis=0)] = -1
        if room.max() >= 0:
            return np.asarray(moves[room.argmax()])
    return np.zeros(2, dtype=np.intp)
