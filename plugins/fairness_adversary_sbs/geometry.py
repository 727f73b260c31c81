"""Puts points in a frame where their origin and units no longer matter."""

import numpy as np

from fairness_adversary_sbs.arrays import Floats, Integers, Singles

_PILOT_ROWS = 512
_BLOCK_ROWS = 8192


def frame_of(points: Floats) -> tuple[Floats, float]:
    """Return an origin and a unit in which every coordinate lies within [-1, 1].

    The origin is a median, so one-hot columns keep their zeros, which the kernels skip.
    """
    pilot = points[:: max(1, len(points) // _PILOT_ROWS)]
    origin = np.sort(pilot, axis=0)[len(pilot) // 2]
    reach = np.maximum(points.max(axis=0) - origin, origin - points.min(axis=0))
    return origin, float(reach.max(initial=0.0)) or 1.0


def in_single_precision(points: Floats, order: Integers) -> tuple[Singles, float]:
    """Return `points[order]` in their frame, and its unit, without a full-size temporary."""
    origin, unit = frame_of(points)
    framed = np.empty(points.shape, dtype=np.float32)
    for start in range(0, len(points), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        framed[block] = (points.take(order[block], axis=0) - origin) / unit
    return framed, unit
