"""Random tree metrics by farthest-point clustering.

Le, Yamada, Fukumizu and Cuturi, *Tree-Sliced Variants of Wasserstein Distances* (2019). Each centre
is the farthest of a few random rows, where theirs is the farthest of all. So a level takes one
pass over the rows, and not one for each centre.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairness_adversary_sbs.array_types import Floats, Integers, Shorts, Singles, Words
from fairness_adversary_sbs.kernels import in_parallel, kernel, prefetch, weighted_sums
from fairness_adversary_sbs.sliced.slices import Slices, SparseRows, Terms

__all__ = ["Tree", "random_trees"]

# Tuned. After a change, check the figures of experiments/attack_figures.py.
_FEWEST_CHILDREN, _MOST_CHILDREN = 3, 7
_MOST_NODES = 2**16 - 1
#: Each centre is the farthest of this many rows.
_CANDIDATES = 2
#: An attack gains nothing from splitting a cluster of so few rows, and so small a share.
_FEW_ROWS, _SMALL_SHARE = 16, 0.004
#: The centres of one cluster are scored at once.
_LANES = 8
#: A row is fetched from memory so many rows before it is scored.
_AHEAD = 12
_score_centres = weighted_sums(_LANES)


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes sit at the centroids of nested clusters, and each row hangs from one as a leaf."""

    #: (nodes,) Each node's parent, which precedes it. Node 0, the root, is its own.
    parents: Shorts
    #: (nodes,) The distance from each node to its parent.
    lengths: Floats
    #: (n,) The node that each row hangs from.
    homes: Shorts
    #: (n,) The distance from each row to that node.
    leaf_lengths: Singles

    def transport_cost(self, excess: Floats) -> float:
        """Return W₁ along the tree, given each row's mass in one measure minus the other."""
        forest = Forest([self])
        return float(forest.distances(forest.flows(excess))[0])


class Forest(Slices):
    """Trees as slices. Edges are listed tree by tree, and then come the rows' own.

    A row's own edge carries the same flow in every tree, so it is listed once, at its mean length.
    """

    def __init__(self, trees: list[Tree]) -> None:
        self._starts = np.cumsum([0, *(len(tree.parents) for tree in trees)])
        self._parents = np.concatenate([tree.parents for tree in trees])
        self._homes = np.stack([tree.homes for tree in trees])
        leaf_lengths = np.sum([tree.leaf_lengths for tree in trees], axis=0, dtype=np.float64)
        self.lengths = np.concatenate([tree.lengths for tree in trees] + [leaf_lengths])
        self.lengths /= len(trees)
        self.n_rows = self._homes.shape[1]
        self.nbytes = self._homes.nbytes + self._parents.nbytes + self.lengths.nbytes

    def flows(self, excess: Floats) -> Floats:
        flows = np.concatenate([np.zeros(len(self._parents)), excess])
        arguments = self._starts, self._parents, self._homes, flows
        in_parallel(_pass_up, *arguments, items=len(self._homes), work=self._homes.size)
        return flows

    def potentials(self, slopes: Floats) -> Floats:
        values = slopes.copy()
        _pass_down(self._starts, self._parents, self._homes, values)
        return values[len(self._parents) :]

    def distances(self, flows: Floats) -> Floats:
        costs = np.add.reduceat(self.lengths * np.abs(flows), self._starts)
        return np.asarray(len(self._homes) * costs[:-1] + costs[-1])


def random_trees(points: Floats, count: int, *, depth: int, rng: np.random.Generator) -> list[Tree]:
    """Grow `count` independent trees over points of shape (n, d)."""
    rows = SparseRows(points, np.arange(len(points)))
    return [
        replace(tree, lengths=tree.lengths * rows.unit, leaf_lengths=tree.leaf_lengths * rows.unit)
        for tree in grow_trees(rows, count, depth, 1, rng)
    ]


def random_forests(
    rows: SparseRows, orders: Sequence[tuple[int, np.random.Generator]], *, depth: int
) -> list[Forest]:
    final_size = min(_FEW_ROWS, 1 + int(_SMALL_SHARE * len(rows)))
    return [Forest(grow_trees(rows, count, depth, final_size, rng)) for count, rng in orders]


def grow_trees(
    rows: SparseRows, count: int, depth: int, final_size: int, rng: np.random.Generator
) -> list[Tree]:
    """A cluster of no more than `final_size` rows is not split."""
    seeds = rng.integers(2**63, size=count)
    trees: dict[int, Tree] = {}
    _ = rows.terms  # Before threads ask for them.

    def grow_some(start: int, stop: int) -> None:
        for index in range(start, stop):
            trees[index] = _grow(rows, depth, final_size, int(seeds[index]))

    in_parallel(grow_some, items=count, work=10 * count * depth * len(rows))
    return [trees[index] for index in range(count)]


class _Growth(NamedTuple):
    """A tree while it grows, level by level."""

    parents: Shorts
    homes: Shorts
    #: (nodes,) Each node's level, and the stretch of `order` that holds its rows.
    levels: Integers
    firsts: Integers
    stops: Integers
    order: Integers
    #: (n,) Room for a copy of a stretch.
    spare: Integers


class _Centres(NamedTuple):
    """The centres of the cluster that is being split."""

    rows: Integers
    #: (d + 1, lanes), flat. Its product with a row x scores each centre c by |c|² − 2c·x.
    table: Singles
    scores: Singles
    #: (1,) The state of a linear congruential generator.
    state: Words


def _grow(rows: SparseRows, depth: int, final_size: int, seed: int) -> Tree:
    n, width = len(rows), rows.dimension + 1
    room = min(_MOST_NODES, 2 * n + _MOST_CHILDREN)
    parents, homes = np.zeros(room, dtype=np.uint16), np.zeros(n, dtype=np.uint16)
    levels, firsts, stops = np.zeros((3, room), dtype=np.int64)
    stops[0] = n
    growth = _Growth(parents, homes, levels, firsts, stops, np.arange(n), np.empty(n, np.int64))
    state = np.array([seed], dtype=np.uint64)
    table, scores = np.zeros(width * _LANES, dtype=np.float32), np.empty(_LANES, dtype=np.float32)
    centres = _Centres(np.empty(_LANES, dtype=np.int64), table, scores, state)
    nodes = _split_clusters(rows.terms, growth, centres, depth, final_size)

    parents, lengths, leaf_lengths = parents[:nodes], np.zeros(nodes), np.empty(n, dtype=np.float32)
    centroids = np.zeros((nodes, width))
    _measure(rows.terms, parents, homes, centroids, np.zeros(nodes), lengths, leaf_lengths)
    return Tree(parents, lengths, homes, leaf_lengths)


@kernel
def _split_clusters(
    terms: Terms, growth: _Growth, centres: _Centres, depth: int, final_size: int
) -> int:
    """Split each node in turn, and return the number of nodes."""
    starts, columns, _ = terms
    node, nodes = 0, 1
    while node < nodes <= len(growth.parents) - _MOST_CHILDREN and growth.levels[node] < depth:
        first, stop = growth.firsts[node], growth.stops[node]
        if stop - first > final_size:
            children = _choose_centres(terms, growth.order, first, stop, centres)
            if children > 1:
                _share_out(terms, growth, centres, node, nodes, children)
                nodes += children
            for child in range(children):
                for k in range(starts[centres.rows[child]], starts[centres.rows[child] + 1]):
                    centres.table[columns[k] * _LANES + child] = 0
        node += 1
    return nodes


@kernel
def _choose_centres(terms: Terms, order: Integers, first: int, stop: int, centres: _Centres) -> int:
    """Return how many were chosen, which is fewer than wanted if the rows are all copies."""
    (starts, columns, values), (rows, table, scores, state) = terms, centres

    def random_below(limit: int) -> int:
        state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        return int(np.int64(state[0] >> np.uint64(33)) * limit >> 31)

    zero = np.float32(0)
    wanted = _FEWEST_CHILDREN + random_below(_MOST_CHILDREN - _FEWEST_CHILDREN + 1)
    for chosen in range(wanted):
        best, widest, best_norm = -1, zero, zero
        # If the random rows are all copies of centres, go through the cluster for one that is not.
        for at in range(first - _CANDIDATES, stop):
            if at >= first and best >= 0:
                break
            row = order[at if at >= first else first + random_below(stop - first)]
            a, b, norm = starts[row], starts[row + 1], zero
            for k in range(a, b - 1):
                norm += values[k] * values[k]  # Rounded as in a score, so that a copy is at 0.
            least, _ = _score_centres(table, 0, _LANES, columns, values, a, b, scores, 0, chosen)
            if norm + least > widest:
                best, widest, best_norm = row, norm + least, norm
        if best < 0:
            return chosen
        rows[chosen], table[len(table) - _LANES + chosen] = best, best_norm
        for k in range(starts[best], starts[best + 1] - 1):
            table[columns[k] * _LANES + chosen] = -2 * values[k]
    return wanted


@kernel
def _share_out(
    terms: Terms, growth: _Growth, centres: _Centres, node: int, eldest: int, children: int
) -> None:
    """Move each row of the node to the child with the nearest centre."""
    (starts, columns, values), (_, table, scores, _) = terms, centres
    parents, homes, levels, firsts, stops, order, spare = growth
    stretch = range(np.uint64(firsts[node]), np.uint64(stops[node]))
    for i in stretch:
        if i + np.uint64(2 * _AHEAD) < stops[node]:  # A cluster's rows lie far apart in memory.
            prefetch(starts, order[i + np.uint64(2 * _AHEAD)])
            coming = np.uint64(order[i + np.uint64(_AHEAD)])
            for at in (starts[coming], starts[coming + np.uint64(1)] - 1):
                prefetch(columns, at)
                prefetch(values, at)
            prefetch(homes, coming)
        row = np.uint64(order[i])
        a, b = starts[row], starts[row + np.uint64(1)]
        _, nearest = _score_centres(table, 0, _LANES, columns, values, a, b, scores, 0, children)
        homes[row], spare[i] = eldest + nearest, row
        stops[homes[row]] += 1

    # A counting sort: `stops` holds the children's sizes, and then the next free places.
    at = firsts[node]
    for child in range(eldest, eldest + children):
        parents[child], levels[child] = node, levels[node] + 1
        firsts[child], stops[child], at = at, at, at + stops[child]
    for i in stretch:
        home = homes[np.uint64(spare[i])]
        order[np.uint64(stops[home])] = spare[i]
        stops[home] += 1


@kernel
def _measure(
    terms: Terms,
    parents: Shorts,
    homes: Shorts,
    centroids: Floats,
    norms: Floats,
    lengths: Floats,
    leaf_lengths: Singles,
) -> None:
    """Place each node at its centroid, and set the lengths of all edges."""
    starts, columns, values = terms
    dimension = centroids.shape[1] - 1  # The rows' last term, 1, counts them.
    for i in range(len(homes)):
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            centroids[homes[i], columns[k]] += values[k]
    for node in range(len(parents) - 1, 0, -1):
        for k in range(dimension + 1):
            centroids[parents[node], k] += centroids[node, k]
    for node in range(len(parents)):
        share, norm, square = 1 / max(centroids[node, dimension], 1.0), 0.0, 0.0
        for k in range(dimension):
            centroids[node, k] = x = centroids[node, k] * share
            step = x - centroids[parents[node], k]
            norm += x * x
            square += step * step
        norms[node], lengths[node] = norm, np.sqrt(square)
    for i in range(len(homes)):
        square = norms[homes[i]]
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1] - 1)):
            square += np.float64(values[k]) * (values[k] - 2 * centroids[homes[i], columns[k]])
        leaf_lengths[i] = np.sqrt(max(square, 0.0))


@kernel
def _pass_up(
    starts: Integers, parents: Shorts, homes: Shorts, flows: Floats, start: int, stop: int
) -> None:
    leaves = np.uint64(len(parents))
    for tree in range(start, stop):
        root = np.uint64(starts[tree])
        for i in range(np.uint64(homes.shape[1])):
            flows[root + homes[tree, i]] += flows[leaves + i]
        for node in range(starts[tree + 1] - 1, starts[tree], -1):
            flows[root + parents[node]] += flows[node]


@kernel
def _pass_down(starts: Integers, parents: Shorts, homes: Shorts, values: Floats) -> None:
    leaves = np.uint64(len(parents))
    for tree in range(len(homes)):
        root = np.uint64(starts[tree])
        for node in range(starts[tree] + 1, starts[tree + 1]):
            values[node] += values[root + parents[node]]
        for i in range(np.uint64(homes.shape[1])):
            values[leaves + i] += values[root + homes[tree, i]]
