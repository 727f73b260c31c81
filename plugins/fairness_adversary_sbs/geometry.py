"""Puts points in a frame where their origin and units no longer matter."""

import numpy as np
import pandas as pd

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


def distinct_rows(points: Floats, labels: Integers) -> tuple[Integers, Integers]:
    """Return the first row of each distinct (label, point), and each row's place among those.

    Rows are matched by one projection, which is far quicker than sorting them whole. Two unequal
    rows that it confuses are kept apart, so at worst some copies go unmerged.
    """
    mixture = np.random.default_rng(0).uniform(1, 2, points.shape[1])
    keys = pd.factorize(np.einsum("nd,d->n", points, mixture))[0]
    codes = pd.factorize(keys * (labels.max() + 1) + labels)[0]
    # Codes count up in order of appearance, so a first row is one that sets a new record.
    twins = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))[codes]
    rows = np.arange(len(points))
    copies = np.flatnonzero(twins != rows)
    unequal = copies[(points[copies] != points[twins[copies]]).any(axis=1)]
    twins[unequal] = unequal
    is_first = twins == rows
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[twins]
