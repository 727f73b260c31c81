"""What the solver needs of a set of slices, and the form of the rows from which they are made.

Each slice is a tree, and a line is a tree without branches. On a tree, whatever mass lies in
excess below an edge must cross it, so

    W₁(μ, ν) = Σ over edges of length · |flow|,   flow = Σ over rows below of (μ − ν).

The flows are linear in μ. One pass up computes them, and one pass down applies the transpose.
"""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.array_types import Columns, Floats, Integers, Singles
from fairness_adversary_sbs.kernels import kernel

_PILOT_ROWS = 512
#: A longer table is encoded a block of about so many cells at a time, which stays in the cache.
LONG_ROWS, _BLOCK_CELLS = 200_000, 250_000

#: Where each row's terms start, and the column and the value of each term.
Terms = tuple[Integers, Columns, Singles]


class _LazyPoints:
    """A table's points, of which only those that are asked for are encoded."""

    def __init__(self, population: fa.Decisions) -> None:
        # Kept work must not keep its population alive.
        self._population = weakref.proxy(population)
        self.shape = len(population), len(population.point_columns)

    def __getitem__(self, rows: Integers) -> Floats:
        return np.asarray(self._population.points_of(rows))

    @property
    def whole(self) -> Floats:
        return np.asarray(self._population.points)


def points_of(population: fa.Decisions) -> Floats | _LazyPoints:
    """A long table's points would take more memory than all else that the solver holds."""
    return _LazyPoints(population) if len(population) > LONG_ROWS else population.points


class SparseRows:
    """Points as lists of their non-zero coordinates, in a frame that removes origin and units.

    The origin is a median, so one-hot columns keep their zeros. Each row ends with a 1 in an
    extra column, so that a product with it can add a constant.
    """

    def __init__(self, points: Floats | _LazyPoints, order: Integers) -> None:
        n, self.dimension = points.shape
        pilot = points[np.arange(0, n, max(1, n // _PILOT_ROWS))].copy()
        origin = np.sort(pilot.T)[:, len(pilot) // 2].copy()
        pilot -= origin
        centre = pilot.mean(axis=0)
        pilot -= centre
        radius = np.sqrt(np.square(pilot, out=pilot).sum(axis=1)).mean()
        #: The length that counts as 1 here: about the rows' mean distance from their `centre`.
        self.unit = float(radius or np.ptp(points[order], axis=0).max(initial=0.0) or 1.0)
        self.centre: Floats = centre / self.unit

        self._points, self._order, self._origin = points, order, origin
        if n <= LONG_ROWS:
            _ = self.terms  # Before threads ask for them.

    def __len__(self) -> int:
        return len(self._order)

    @cached_property
    def terms(self) -> Terms:
        """Of all the rows."""
        points = self._points.whole if isinstance(self._points, _LazyPoints) else self._points
        return self._listed(points, self._order)

    def blocks(self, start: int, stop: int) -> Iterator[tuple[int, Terms]]:
        """These rows in blocks, each with the position of its first. A long table keeps none."""
        if len(self) <= LONG_ROWS:
            starts, columns, values = self.terms
            yield start, (starts[start : stop + 1], columns, values)
            return
        step = max(_BLOCK_CELLS // (self.dimension + 1), _PILOT_ROWS)
        for top in range(start, stop, step):
            block = self._points[self._order[top : min(top + step, stop)]]
            yield top, self._listed(block, np.arange(len(block)))

    def _listed(self, points: Floats, rows: Integers) -> Terms:
        room = len(rows) * (self.dimension + 1)  # Pages that are never written take no memory.
        terms = np.zeros(len(rows) + 1, np.int64), np.empty(room, "u4"), np.empty(room, "f4")
        _list_terms(np.ascontiguousarray(points), rows, self._origin, 1 / self.unit, terms)
        return terms


@kernel
def _list_terms(
    points: Floats, order: Integers, origin: Floats, scale: float, terms: Terms
) -> None:
    starts, columns, values = terms
    at = np.uint64(0)
    for i in range(len(order)):
        row = np.uint64(order[i])
        for k in range(len(origin)):
            offset = points[row, k] - origin[k]
            columns[at], values[at] = k, offset * scale
            at += np.uint64(offset != 0)  # A branch here would be mispredicted.
        columns[at], values[at] = len(origin), 1
        at += np.uint64(1)
        starts[i + 1] = at


class Slices(ABC):
    """Slices over the same rows. Vectors over edges list the edges of all slices."""

    n_rows: int
    nbytes: int
    #: Scaled so that a sum over edges is a mean over slices.
    lengths: Floats
    #: Not if rows have edges of their own.
    can_be_thinned = False

    @abstractmethod
    def flows(self, excess: Floats) -> Floats:
        """Return the flow on each edge, given μ − ν."""

    @abstractmethod
    def potentials(self, slopes: Floats) -> Floats:
        """Return for each row the sum of `slopes` over the edges above it: the transpose."""

    @abstractmethod
    def distances(self, flows: Floats) -> Floats:
        """Return W₁ on each slice."""

    def rough_flows(self, excess: Floats) -> Floats:
        """Estimate the flows, more quickly if that is possible."""
        return self.flows(excess)

    def thinned(self, stride: int) -> Slices:
        """Return the same slices over one row in `stride`, if they `can_be_thinned`."""
        raise NotImplementedError

    @cached_property
    def noise(self) -> Floats:
        """The standard deviation of each flow under random sampling, up to a common factor."""
        below = self.rough_flows(np.ones(self.n_rows))
        return np.asarray(np.sqrt(below * (1 - below / self.n_rows).clip(0)))
