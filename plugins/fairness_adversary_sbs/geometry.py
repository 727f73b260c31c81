"""Puts points in a frame where their origin and units no longer matter."""

import numpy as np

from fairness_adversary_sbs.arrays import Floats, Integers, Singles
from fairness_adversary_sbs.kernels import in_parallel

_PILOT_ROWS = 512
_BLOCK_ROWS = 2048


def frame_of(points: Floats) -> tuple[Floats, float]:
    """Return an origin and a unit in which every coordinate lies within [-1, 1].

    The origin is a median, so one-hot columns keep their zeros, which the kernels skip.
    """
    pilot = points[:: max(1, len(points) // _PILOT_ROWS)]
    origin = np.sort(pilot, axis=0)[len(pilot) // 2]
    reach = max(points.max(initial=0.0), -points.min(initial=0.0))
    return origin, 2 * float(reach) or 1.0


def in_single_precision(points: Floats, order: Integers) -> tuple[Singles, float]:
    """Return `points[order]` in their frame, and its unit, without a full-size temporary."""
    origin, unit = frame_of(points)
    framed = np.empty(points.shape, dtype=np.float32)

    def convert(start: int, stop: int) -> None:
        for top in range(start, stop, _BLOCK_ROWS):
            block = slice(top, min(top + _BLOCK_ROWS, stop))
            rows = points.take(order[block], axis=0)
            rows -= origin
            rows /= unit
            framed[block] = rows

    in_parallel(convert, items=len(points), work=points.size)
    return framed, unit
