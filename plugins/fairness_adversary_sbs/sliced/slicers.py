"""Draws random slices of a point cloud: lines, or trees."""

import numpy as np

from fairness_adversary_sbs.arrays import Bins, Integers, Singles
from fairness_adversary_sbs.kernels import in_parallel, kernel
from fairness_adversary_sbs.sliced.directions import random_directions
from fairness_adversary_sbs.sliced.forest import Forest
from fairness_adversary_sbs.trees import grow_trees
from fairness_adversary_sbs.vectors import LANES, weighted_sums

#: A bin takes one byte. Below this many rows half as many do as well, and shorten every step.
BINS, _ROWS_FOR_ALL_BINS = 256, 50_000
_PILOT_ROWS = 4096


def random_lines(points: Singles, count: int, rng: np.random.Generator) -> Forest:
    """Project on random lines and bin each projection, so that no step has to sort.

    Bins are even in z / (1 + |z|): fine where the rows are, yet wide enough for any outlier.
    """
    n, dimension = points.shape
    pilot = points[:: max(1, n // _PILOT_ROWS)]
    radius = float(np.sqrt(np.einsum("nd,nd->n", pilot, pilot)).mean()) or 1.0
    unit = 2 * radius / np.sqrt(max(1, dimension))
    directions = np.zeros((dimension, count + -count % LANES), dtype=np.float32)
    directions[:, :count] = random_directions(dimension, count, rng).T / unit
    homes = np.empty((count, n), dtype=np.uint8)
    bins = BINS if n >= _ROWS_FOR_ALL_BINS else BINS // 2

    def project(start: int, stop: int) -> None:
        scratch = (
            np.empty(dimension + 1, "i8"),
            np.empty(dimension + 1, "f4"),
            np.empty(LANES, "f4"),
        )
        _bin_rows(
            points, directions.ravel(), directions.shape[1], *scratch, bins, homes, start, stop
        )

    in_parallel(project, items=n, work=2 * homes.size)

    warped = (2 * np.arange(bins) + 1) / bins - 1
    centres = unit * warped / (1 - np.abs(warped))
    parents = np.arange(-1, bins - 1).clip(0).astype(np.uint16)
    lengths = centres - centres[parents]
    return Forest(np.tile(parents, (count, 1)), np.tile(lengths, (count, 1)), homes)


def random_trees(points: Singles, count: int, depth: int, rng: np.random.Generator) -> Forest:
    trees = grow_trees(points, count, depth, rng)
    # Smaller trees are padded with empty nodes on edges of length zero.
    shape = count, max(len(tree.parents) for tree in trees)
    parents, lengths = np.zeros(shape, dtype=np.uint16), np.zeros(shape)
    leaf_lengths = np.zeros(len(points))
    for index, tree in enumerate(trees):
        parents[index, : len(tree.parents)] = tree.parents
        lengths[index, : len(tree.parents)] = tree.lengths
        leaf_lengths += tree.leaf_lengths
    return Forest(parents, lengths, np.stack([tree.homes for tree in trees]), leaf_lengths / count)


@kernel
def _bin_rows(
    points: Singles,
    directions: Singles,
    row_length: int,
    offsets: Integers,
    weights: Singles,
    z: Singles,
    bins: int,
    homes: Bins,
    start: int,
    stop: int,
) -> None:
    one, half = np.float32(1), np.float32(bins / 2 - 0.001)
    for i in range(start, stop):
        terms = 0  # Only non-zero coordinates are listed, as one-hot columns have few.
        for k in range(points.shape[1]):
            offsets[terms], weights[terms] = k * row_length, points[i, k]
            terms += points[i, k] != 0
        for first in range(0, len(homes), LANES):
            weighted_sums(directions, first, LANES, offsets, weights, 0, terms, z)
            for lane in range(LANES):
                z[lane] = half * (one + z[lane] / (one + abs(z[lane])))
            for lane in range(LANES if first + LANES < len(homes) else len(homes) - first):
                homes[np.uint64(first + lane), np.uint64(i)] = np.int32(z[lane])
