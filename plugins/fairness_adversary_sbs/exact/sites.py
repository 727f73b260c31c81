"""The population as the exact solver sees it, whatever the quota: distinct points, in boxes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from fairness_adversary_sbs.array_types import Floats, Integers, Singles
from fairness_adversary_sbs.kernels import products

#: The sites whose distances are worked out at once.
LEAF_SITES = LANES = 128
#: With more sites than the first, the leaves are gathered in branches of up to the second.
MANY_SITES, BRANCH_SITES = 100_000, 4096
#: The most pairs of a leaf and a site whose distance is remembered.
MOST_REMEMBERED = 2**25
_SPLIT_SAMPLE, _PILOT_ROWS = 64, 512
_BLOCK_SITES = 4096
_EPSILON = float(np.finfo(np.float32).eps)


class Sites:
    """A site is a point of one cell, with all the rows of that cell that lie on it.

    Sites are listed cell by cell, and within a cell by the leaves of a k-d tree. The copies in
    single precision serve only to rule pairs out, so they are rounded towards a shorter distance.
    """

    def __init__(self, points: Floats, cells: Integers) -> None:
        firsts, site_of_row = distinct_rows(points, cells)
        by_cell = np.argsort(cells[firsts], kind="stable")
        cuts = np.flatnonzero(np.diff(cells[firsts[by_cell]])) + 1
        pilot = points[:: max(1, len(points) // _PILOT_ROWS)]
        origin = np.sort(pilot, axis=0)[len(pilot) // 2]  # So one-hot columns keep their zeros.
        unit = 2 * float(max(points.max(), -points.min())) or 1.0
        framed = points.take(firsts, axis=0)
        framed -= origin
        framed /= unit
        branches = [
            list(_parts(framed, branch, LEAF_SITES))
            for cell in np.split(by_cell, cuts)
            for branch in _parts(framed, cell, BRANCH_SITES)
        ]
        leaves = [leaf for branch in branches for leaf in branch]
        if len(firsts) <= MANY_SITES:
            branches = [leaves]
        order = np.concatenate(leaves)

        radius = float(np.sqrt(np.square(framed).sum(axis=1)).mean()) or 1.0
        #: The length that counts as 1 here: the sites' mean distance from their median.
        self.unit = unit * radius
        self.points: Floats = framed.take(order, axis=0)
        self.points /= radius
        self.cells: Integers = cells[firsts[order]]
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        self.of_row: Integers = ranks[site_of_row]
        self.copies: Integers = np.bincount(self.of_row)

        #: Leaf k holds the sites from `bounds[k]` up to `bounds[k + 1]`.
        self.bounds: Integers = np.cumsum([0, *map(len, leaves)])
        #: (d + 1, sites + LANES) The coordinates, and under them the squared norms.
        self.columns: Singles = _by_column(self.points)
        coordinates = self.columns[:-1, : len(order)]
        lows = np.minimum.reduceat(coordinates, self.bounds[:-1], axis=1)
        highs = np.maximum.reduceat(coordinates, self.bounds[:-1], axis=1)
        extent = np.maximum(highs, -lows).max(axis=1, keepdims=True)
        sizes = [len(branch) for branch in branches]
        tops = np.cumsum([0, *sizes[:-1]])
        lows = np.hstack([lows, np.minimum.reduceat(lows, tops, axis=1)])
        highs = np.hstack([highs, np.maximum.reduceat(highs, tops, axis=1)])
        #: (d, leaves + branches) The corners of each leaf's box, and then of each branch's.
        self.lows: Singles = lows - 2 * _EPSILON * extent
        self.highs: Singles = highs + 2 * _EPSILON * extent
        #: (leaves,) The number of the box of each leaf's branch.
        self.branches: Integers = len(leaves) + np.repeat(np.arange(len(sizes)), sizes)
        #: (leaves, sites) Lower bounds on squared distances, which searches fill in for later
        #: ones, of any quota. They save time and change no answer. Large tables have none.
        remembered = len(order) if len(leaves) * len(order) <= MOST_REMEMBERED else 0
        self.known: Singles = np.zeros((len(leaves), remembered), dtype=np.float32)
        #: No two sites are farther apart.
        self.diameter = 2 * float(np.sqrt(np.square(extent).sum()))

    def __len__(self) -> int:
        return len(self.points)


def distinct_rows(points: Floats, labels: Integers) -> tuple[Integers, Integers]:
    """Return the first row of each distinct (label, point), and each row's place among those.

    Rows are matched by one projection, which is far quicker than sorting them whole. Two unequal
    rows that it confuses are kept apart, so at worst some copies go unmerged.
    """
    mixture = np.random.default_rng(0).random((1, points.shape[1])) + 1
    keys = pd.factorize(products(points, mixture)[:, 0])[0]
    codes = pd.factorize(keys * (labels.max() + 1) + labels)[0]
    # Codes count up in order of appearance, so a first row is one that sets a new record.
    twins = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))[codes]
    rows = np.arange(len(points))
    copies = np.flatnonzero(twins != rows)
    unequal = copies[(points[copies] != points[twins[copies]]).any(axis=1)]
    twins[unequal] = unequal
    is_first = twins == rows
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[twins]


def shrinkage(dimension: int) -> float:
    """Return a factor that takes more off a sum of squares than single precision can add."""
    return 1 - 2 * (dimension + 8) * _EPSILON


def _by_column(points: Floats) -> Singles:
    n, dimension = points.shape
    columns = np.zeros((dimension + 1, n + LANES), dtype=np.float32)
    for top, end in pairwise([*range(0, n, _BLOCK_SITES), n]):
        columns[:-1, top:end] = points[top:end].T
    columns[-1, :n] = shrinkage(dimension) * np.einsum("nd,nd->n", points, points)
    return columns


def _parts(points: Floats, members: Integers, most: int) -> Iterator[Integers]:
    """Split at the mean of the column that varies most, until no part has over `most` sites."""
    pending = [members]
    while pending:
        members = pending.pop()
        if len(members) <= most:
            yield members
            continue
        sample = points[members[:: len(members) // _SPLIT_SAMPLE or 1]]
        values = points[members, sample.var(axis=0).argmax()]
        below = np.count_nonzero(values < values.mean())
        # Full leaves are quicker to read, but a cut through ties would leave the boxes touching.
        cut = LEAF_SITES * min(max(round(below / LEAF_SITES), 1), (len(members) - 1) // LEAF_SITES)
        threshold = np.partition(values, cut)[cut]
        left = values < threshold
        if np.count_nonzero(left) < cut:
            left = values < values.mean()
        if left.all() or not left.any():
            left = np.arange(len(members)) < cut
        pending += [members[~left], members[left]]
