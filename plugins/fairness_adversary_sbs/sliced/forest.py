"""Transport on a set of slices, each of which is a tree. A line is a tree without branches.

On a tree, whatever mass lies in excess below an edge must cross it, so

    W₁(μ, ν) = Σ over edges of length · |flow|,   flow = Σ over rows below of (μ − ν).

The flows are linear in μ. One pass up computes them, and one pass down applies the transpose.
"""

from functools import cached_property
from math import isqrt

import numpy as np

from fairness_adversary_sbs.arrays import Bins, Floats, Nodes
from fairness_adversary_sbs.kernels import in_parallel, kernel

Homes = Bins | Nodes

_TILE_ROWS = 2048
_ROUGH_ROWS = 500


class Forest:
    """Slices over the same n rows.

    `parents` and `lengths` are (slices, nodes), with parents before their children, and `homes`
    (slices, n) is the node that each row hangs from. A row's own edge carries the same flow in
    every slice, so `leaf_lengths` (n,) holds one mean length; lines have no such edges.
    Vectors over edges list the nodes' edges first, slice by slice, and then the rows'.
    """

    def __init__(
        self, parents: Nodes, lengths: Floats, homes: Homes, leaf_lengths: Floats | None = None
    ) -> None:
        self._parents, self._homes = parents, homes
        self._has_leaves = leaf_lengths is not None
        # An estimate from one row in this many is good enough to choose a step length.
        self._stride = 1 if self._has_leaves else max(1, isqrt(homes.shape[1] // _ROUGH_ROWS))
        #: Scaled so that a sum over edges is a mean over slices.
        self.lengths: Floats = lengths.ravel() / len(parents)
        if leaf_lengths is not None:
            self.lengths = np.concatenate([self.lengths, leaf_lengths])

    @property
    def nbytes(self) -> int:
        return self._homes.nbytes + self._parents.nbytes + self.lengths.nbytes

    @cached_property
    def noise(self) -> Floats:
        """The standard deviation of each flow under random sampling, up to a common factor."""
        n = self._homes.shape[1]
        below = self.flows(np.ones(n))
        return np.asarray(np.sqrt(below * (n - below) / n))

    def thinned(self, stride: int) -> "Forest | None":
        """Return the same slices over one row in `stride`, unless rows have edges of their own."""
        if self._has_leaves:
            return None
        lengths = self.lengths.reshape(self._parents.shape) * len(self._parents)
        return Forest(self._parents, lengths, self._homes[:, ::stride].copy())

    def flows(self, excess: Floats) -> Floats:
        """Return the flow on each edge, given μ − ν."""
        inner = self._inner_flows(self._homes, excess)
        return np.concatenate([inner, excess]) if self._has_leaves else inner

    def rough_flows(self, excess: Floats) -> Floats:
        """Estimate the flows from a part of the rows, if every edge has rows to spare."""
        if self._stride == 1:
            return self.flows(excess)
        part = excess[:: self._stride]
        return self._inner_flows(self._thinned_homes, (part - part.mean()) * self._stride)

    def potentials(self, slopes: Floats) -> Floats:
        """Return for each row the sum of `slopes` over the edges above it: the transpose."""
        n, inner = self._homes.shape[1], self._parents.size
        at_nodes = slopes[:inner].reshape(self._parents.shape).copy()
        _pass_down(self._parents, at_nodes)
        at_rows = slopes[inner:].copy() if self._has_leaves else np.zeros(n)
        in_parallel(_look_up, self._homes, at_nodes, at_rows, items=n, work=self._homes.size)
        return at_rows

    def distances(self, flows: Floats) -> Floats:
        """Return W₁ on each slice."""
        costs = self.lengths * np.abs(flows)
        slices, inner = len(self._parents), self._parents.size
        return np.asarray(slices * costs[:inner].reshape(slices, -1).sum(1) + costs[inner:].sum())

    @cached_property
    def _thinned_homes(self) -> Homes:
        return self._homes[:, :: self._stride].copy()

    def _inner_flows(self, homes: Homes, excess: Floats) -> Floats:
        flows = np.zeros(self._parents.shape)
        in_parallel(
            _pass_up, self._parents, homes, excess, flows, items=len(flows), work=homes.size
        )
        return flows.ravel()


# The loops over rows take four slices at a time, which halves their loads and stores. The loops
# over nodes interleave the slices, because along a line each sum has to wait for the last.
# Views of arrays are avoided, as they take long to compile.


@kernel
def _pass_up(
    parents: Nodes, homes: Homes, excess: Floats, flows: Floats, start: int, stop: int
) -> None:
    whole = stop - (stop - start) % 4
    for t in range(start, whole, 4):
        for i in range(len(excess)):
            mass = excess[i]
            flows[t, homes[t, i]] += mass
            flows[t + 1, homes[t + 1, i]] += mass
            flows[t + 2, homes[t + 2, i]] += mass
            flows[t + 3, homes[t + 3, i]] += mass
    for i in range(len(excess) if whole < stop else 0):
        for t in range(whole, stop):
            flows[t, homes[t, i]] += excess[i]
    for first in range(start, stop, 4):
        for node in range(flows.shape[1] - 1, 0, -1):
            for t in range(first, first + 4 if first < whole else stop):
                flows[t, parents[t, node]] += flows[t, node]


@kernel
def _pass_down(parents: Nodes, values: Floats) -> None:
    for first in range(0, len(parents), 4):
        for node in range(1, values.shape[1]):
            for t in range(first, first + 4 if first + 4 < len(parents) else len(parents)):
                values[t, node] += values[t, parents[t, node]]


@kernel
def _look_up(homes: Homes, at_nodes: Floats, at_rows: Floats, start: int, stop: int) -> None:
    whole = len(homes) - len(homes) % 4
    for top in range(start, stop, _TILE_ROWS):  # A tile of sums stays in the fastest cache.
        rows = range(
            np.uint64(top), np.uint64(top + _TILE_ROWS if top + _TILE_ROWS < stop else stop)
        )
        for t in range(0, whole, 4):
            for i in rows:
                at_rows[i] += (at_nodes[t, homes[t, i]] + at_nodes[t + 1, homes[t + 1, i]]) + (
                    at_nodes[t + 2, homes[t + 2, i]] + at_nodes[t + 3, homes[t + 3, i]]
                )
        for t in range(whole, len(homes)):
            for i in rows:
                at_rows[i] += at_nodes[t, homes[t, i]]
