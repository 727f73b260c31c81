"""Random tree metrics by farthest-point clustering.

Le, Yamada, Fukumizu and Cuturi, *Tree-Sliced Variants of Wasserstein Distances* (2019).
"""

from dataclasses import dataclass

import numpy as np

from fairness_adversary_sbs.arrays import Floats, Integers, Nodes, Singles
from fairness_adversary_sbs.geometry import in_single_precision
from fairness_adversary_sbs.kernels import in_parallel, kernel, reordering_kernel

__all__ = ["Tree", "random_trees"]

_FEWEST_CHILDREN, _MOST_CHILDREN = 3, 7
_MOST_NODES = 2**16 - 1


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes sit at the centroids of nested clusters, and each row hangs from one as a leaf."""

    #: (nodes,) Each node's parent, which precedes it. Node 0, the root, is its own.
    parents: Nodes
    #: (nodes,) The distance from each node to its parent.
    lengths: Floats
    #: (n,) The node that each row hangs from.
    homes: Nodes
    #: (n,) The distance from each row to that node.
    leaf_lengths: Singles

    def transport_cost(self, excess: Floats) -> float:
        """Return W₁ along the tree, given each row's mass in one measure minus the other."""
        flows = np.bincount(self.homes, excess, len(self.parents)).astype(np.float64)
        _sum_subtrees(self.parents, flows[:, None])
        inner, leaves = self.lengths * np.abs(flows), self.leaf_lengths * np.abs(excess)
        return float(inner.sum() + leaves.sum())


def random_trees(points: Floats, count: int, *, depth: int, rng: np.random.Generator) -> list[Tree]:
    """Grow `count` independent trees over points of shape (n, d)."""
    framed, unit = in_single_precision(points, np.arange(len(points)))
    return [
        Tree(tree.parents, tree.lengths * unit, tree.homes, tree.leaf_lengths * np.float32(unit))
        for tree in grow_trees(framed, count, depth, rng)
    ]


def grow_trees(points: Singles, count: int, depth: int, rng: np.random.Generator) -> list[Tree]:
    streams = rng.spawn(count)
    trees: dict[int, Tree] = {}

    def grow_some(start: int, stop: int) -> None:
        for index in range(start, stop):
            trees[index] = _grow(points, depth, streams[index])

    in_parallel(grow_some, items=count, work=count * depth * points.size)
    return [trees[index] for index in range(count)]


def _grow(points: Singles, depth: int, rng: np.random.Generator) -> Tree:
    """Split all the clusters of one level together, so that every pass reads the rows in order."""
    n = len(points)
    homes = np.zeros(n, dtype=np.uint16)
    parents = np.zeros(1, dtype=np.uint16)
    leaf_lengths = np.empty(n, dtype=np.float32)
    level = 0  # The first node of the deepest level.
    for _ in range(depth):
        width = len(parents) - level
        if width == 0 or len(parents) + _MOST_CHILDREN * width > _MOST_NODES:
            break
        clusters = homes.astype(np.int64) - level  # Negative for rows that settled higher up.
        ranks, children = _farthest_point_split(points, clusters, width, rng)
        children[children == 1] = 0  # A cluster of identical rows is final.
        eldest = len(parents) + np.cumsum(children) - children
        moving = np.flatnonzero((clusters >= 0) & (children[clusters.clip(0)] > 0))
        homes[moving] = eldest[clusters[moving]] + ranks[moving]
        born = np.repeat(np.arange(level, len(parents), dtype=np.uint16), children)
        level, parents = len(parents), np.concatenate([parents, born])

    centroids = _centroids(points, homes, parents)
    _distances_home(points, homes, centroids, leaf_lengths)
    lengths = np.linalg.norm(centroids - centroids[parents], axis=1).astype(np.float64)
    return Tree(parents, lengths, homes, leaf_lengths)


def _farthest_point_split(
    points: Singles, clusters: Integers, width: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Return each row's nearest centre within its cluster, and each cluster's number of centres."""
    wanted = rng.integers(_FEWEST_CHILDREN, _MOST_CHILDREN + 1, size=width)
    ranks = np.zeros(len(points), dtype=np.int64)
    children = np.zeros(width, dtype=np.int64)
    gaps = np.full(len(points), np.inf, dtype=np.float32)
    # The first centre is the row that is "farthest" by a random score.
    scores = 1 - rng.random(len(points), dtype=np.float32)
    for rank in range(_MOST_CHILDREN):
        centres = np.full(width, -1, dtype=np.int64)
        _farthest(clusters, gaps if rank else scores, np.zeros(width, dtype=np.float32), centres)
        centres[wanted <= rank] = -1
        children += centres >= 0
        _claim_rows(points, clusters, centres, rank, gaps, ranks)
    return ranks, children


def _centroids(points: Singles, homes: Nodes, parents: Nodes) -> Singles:
    sums = np.zeros((len(parents), points.shape[1]))
    sizes = np.bincount(homes, minlength=len(parents)).astype(np.float64)[:, None]
    _add_rows(points, homes, sums)
    _sum_subtrees(parents, sums)
    _sum_subtrees(parents, sizes)
    sums /= sizes.clip(1)
    return sums.astype(np.float32)


@kernel
def _farthest(clusters: Integers, gaps: Singles, widest: Singles, centres: Integers) -> None:
    for i in range(len(clusters)):
        if clusters[i] >= 0 and gaps[i] > widest[clusters[i]]:
            widest[clusters[i]] = gaps[i]
            centres[clusters[i]] = i


@reordering_kernel
def _claim_rows(
    points: Singles,
    clusters: Integers,
    centres: Integers,
    rank: int,
    gaps: Singles,
    ranks: Integers,
) -> None:
    for i in range(len(clusters)):
        if clusters[i] < 0 or centres[clusters[i]] < 0:
            continue
        centre = np.uint64(centres[clusters[i]])
        gap = np.float32(0)
        for k in range(points.shape[1]):
            difference = points[i, k] - points[centre, k]
            gap += difference * difference
        ranks[i] = rank if gap < gaps[i] else ranks[i]
        gaps[i] = gap if gap < gaps[i] else gaps[i]


@kernel
def _add_rows(points: Singles, homes: Nodes, sums: Floats) -> None:
    for i in range(len(homes)):
        for k in range(points.shape[1]):
            sums[homes[i], k] += points[i, k]


@reordering_kernel
def _distances_home(points: Singles, homes: Nodes, centroids: Singles, out: Singles) -> None:
    for i in range(len(homes)):
        gap = np.float32(0)
        for k in range(points.shape[1]):
            difference = points[i, k] - centroids[homes[i], k]
            gap += difference * difference
        out[i] = np.sqrt(gap)


@kernel
def _sum_subtrees(parents: Nodes, values: Floats) -> None:
    for node in range(len(values) - 1, 0, -1):
        for k in range(values.shape[1]):
            values[parents[node], k] += values[node, k]
