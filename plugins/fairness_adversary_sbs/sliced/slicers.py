"""Draws random slices of a point cloud: lines, or trees."""

import numpy as np

from fairness_adversary_sbs.arrays import Bins, Singles
from fairness_adversary_sbs.kernels import in_parallel, kernel
from fairness_adversary_sbs.sliced.directions import random_directions
from fairness_adversary_sbs.sliced.forest import Forest
from fairness_adversary_sbs.trees import grow_trees

BINS = 256  # One byte for each row and line.
_PILOT_ROWS = 4096


def random_lines(points: Singles, count: int, rng: np.random.Generator) -> Forest:
    """Project on random lines and bin each projection, so that no step has to sort.

    Bins are even in z / (1 + |z|): fine where the rows are, yet wide enough for any outlier.
    """
    n, dimension = points.shape
    pilot = points[:: max(1, n // _PILOT_ROWS)]
    radius = float(np.sqrt(np.einsum("nd,nd->n", pilot, pilot)).mean()) or 1.0
    unit = 2 * radius / np.sqrt(max(1, dimension))
    directions = random_directions(dimension, count, rng).T / unit

    homes = np.empty((count, n), dtype=np.uint8)
    arguments = points, np.ascontiguousarray(directions, dtype=np.float32), homes
    in_parallel(_project_and_bin, *arguments, items=n, work=2 * homes.size)

    warped = (2 * np.arange(BINS) + 1) / BINS - 1
    centres = unit * warped / (1 - np.abs(warped))
    parents = np.arange(-1, BINS - 1).clip(0).astype(np.uint16)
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


def _project_and_bin(
    points: Singles, directions: Singles, homes: Bins, start: int, stop: int
) -> None:
    _bin_rows(points, directions, np.empty(len(homes), dtype=np.float32), homes, start, stop)


@kernel
def _bin_rows(
    points: Singles, directions: Singles, z: Singles, homes: Bins, start: int, stop: int
) -> None:
    one, half = np.float32(1), np.float32(BINS / 2 - 0.001)
    for i in range(start, stop):
        for line in range(len(z)):
            z[line] = 0
        for k in range(points.shape[1]):
            coordinate = points[i, k]
            if coordinate != 0:
                for line in range(len(z)):
                    z[line] += coordinate * directions[k, line]
        for line in range(len(z)):
            z[line] = half * (one + z[line] / (one + abs(z[line])))
        for line in range(len(z)):
            homes[line, i] = np.int32(z[line])
