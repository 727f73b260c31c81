"""Transport on a set of slices, each of which is a tree. A line is a tree without branches.

On a tree, whatever mass lies in excess below an edge must cross it, so

    W₁(μ, ν) = Σ over edges of length · |flow|,   flow = Σ over rows below of (μ − ν).

The flows are linear in μ. One pass up computes them, and one pass down applies the transpose.
"""

from functools import cached_property

import numpy as np

from fairness_adversary_sbs.arrays import Floats, Nodes
from fairness_adversary_sbs.kernels import in_parallel, kernel

_TILE_ROWS = 2048


class Forest:
    """Slices over the same n rows.

    `parents` and `lengths` are (slices, nodes), with parents before their children, and `homes`
    (slices, n) is the node that each row hangs from. A row's own edge carries the same flow in
    every slice, so `leaf_lengths` (n,) holds one mean length; lines have no such edges.
    Vectors over edges list the nodes' edges first, slice by slice, and then the rows'.
    """

    def __init__(
        self, parents: Nodes, lengths: Floats, homes: Nodes, leaf_lengths: Floats | None = None
    ) -> None:
        self._parents, self._homes = parents, homes
        self._has_leaves = leaf_lengths is not None
        #: Scaled so that a sum over edges is a mean over slices.
        self.lengths: Floats = lengths.ravel() / len(parents)
        if leaf_lengths is not None:
            self.lengths = np.concatenate([self.lengths, leaf_lengths])

    @cached_property
    def noise(self) -> Floats:
        """The standard deviation of each flow under random sampling, up to a common factor."""
        n = self._homes.shape[1]
        below = self.flows(np.ones(n))
        return np.asarray(np.sqrt(below * (n - below) / n))

    def flows(self, excess: Floats) -> Floats:
        """Return the flow on each edge, given μ − ν."""
        flows = np.zeros(self._parents.shape)
        arguments = self._parents, self._homes, excess, flows
        in_parallel(_pass_up, *arguments, items=len(flows), work=self._homes.size)
        return np.concatenate([flows.ravel(), excess]) if self._has_leaves else flows.ravel()

    def potentials(self, slopes: Floats) -> Floats:
        """Return for each row the sum of `slopes` over the edges above it: the transpose."""
        n, inner = self._homes.shape[1], self._parents.size
        at_nodes = slopes[:inner].reshape(self._parents.shape).copy()
        _pass_down(self._parents, at_nodes)
        at_rows = slopes[inner:].copy() if self._has_leaves else np.zeros(n)
        in_parallel(_look_up, self._homes, at_nodes, at_rows, items=n, work=self._homes.size)
        return at_rows

    def distances(self, excess: Floats) -> Floats:
        """Return W₁ on each slice, given μ − ν."""
        costs = self.lengths * np.abs(self.flows(excess))
        slices, inner = len(self._parents), self._parents.size
        return np.asarray(slices * costs[:inner].reshape(slices, -1).sum(1) + costs[inner:].sum())


@kernel
def _pass_up(
    parents: Nodes, homes: Nodes, excess: Floats, flows: Floats, start: int, stop: int
) -> None:
    for tree in range(start, stop):
        parent, home, flow = parents[tree], homes[tree], flows[tree]
        for i in range(len(excess)):
            flow[home[i]] += excess[i]
        for node in range(len(flow) - 1, 0, -1):
            flow[parent[node]] += flow[node]


@kernel
def _pass_down(parents: Nodes, values: Floats) -> None:
    for tree in range(len(parents)):
        parent, value = parents[tree], values[tree]
        for node in range(1, len(value)):
            value[node] += value[parent[node]]


@kernel
def _look_up(homes: Nodes, at_nodes: Floats, at_rows: Floats, start: int, stop: int) -> None:
    for first in range(start, stop, _TILE_ROWS):  # A tile of sums stays in the fastest cache.
        last = min(first + _TILE_ROWS, stop)
        sums = at_rows[first:last]
        for tree in range(len(homes)):
            home, value = homes[tree, first:last], at_nodes[tree]
            for i in range(len(sums)):
                sums[i] += value[home[i]]
