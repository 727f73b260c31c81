"""Searches all pairs of rows for the arcs worth adding, without ever storing all pairs.

Pairs are screened in single precision, by a cost that errs on the low side. The few that pass
are then priced in double precision, so the screen costs the certificate nothing.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fairness_adversary_sbs.arrays import Floats, Integers, Singles
from fairness_adversary_sbs.exact.network import Network, Plan
from fairness_adversary_sbs.kernels import in_parallel, reordering_kernel

NEIGHBOURS = 2
#: Beyond this many cells, neighbouring cells share a block, so that memory stays linear.
MOST_BLOCKS = 16
_TILE = 256


@dataclass(frozen=True, eq=False)
class Offer:
    """Arcs of negative reduced cost, and a bound on what all such arcs together could save."""

    arcs: Integers
    possible_saving: float


class Pricer:
    """Finds each target's nearest sources in every cell, and later the arcs that they missed.

    An arc improves a plan if cost − u(source) − v(target) < 0. Sources beyond a target's nearest
    cost at least its `horizon`, so if horizon ≥ max u + v, that cell needs no second look.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        starts = np.flatnonzero(np.diff(network.cell_of_source, prepend=-1))
        starts = starts[:: -(-len(starts) // MOST_BLOCKS)]
        self._blocks = [slice(*ends) for ends in pairwise([*starts, len(network.supplies)])]
        self._tiles = [_tile(network.targets[network.target_of_source[b]]) for b in self._blocks]

        everyone = np.arange(len(network.targets))
        unbounded, free = np.full(len(everyone), np.inf), np.zeros(len(network.supplies))
        self._horizons, arcs = [], []
        for index in range(len(self._blocks)):
            costs, sources = self._best(index, everyone, free, unbounded, NEIGHBOURS + 1)
            self._horizons.append(costs[:, -1].copy())
            arcs.append(self._arcs(index, sources[:, :-1], everyone))
        self.nearest_arcs: Integers = np.concatenate(arcs)

    def price(self, plan: Plan, breadth: int, tolerance: float) -> Offer:
        """Offer each target its `breadth` best arcs from each block."""
        u, v = plan.source_potentials, plan.target_potentials
        savings, arcs = np.zeros(len(v)), []
        for index, block in enumerate(self._blocks):
            doubtful = np.flatnonzero(self._horizons[index] < u[block].max() + v)
            values, sources = self._best(index, doubtful, u, v[doubtful], breadth)
            gains = v[doubtful, None] - values
            savings[doubtful] = np.maximum(savings[doubtful], gains[:, 0])
            arcs.append(self._arcs(index, np.where(gains > tolerance, sources, -1), doubtful))
        return Offer(np.concatenate(arcs), float((savings * self._network.demands).sum()))

    def _best(
        self, index: int, targets: Integers, u: Floats, ceilings: Floats, count: int
    ) -> tuple[Floats, Integers]:
        """Return each target's lowest values of cost − u below its ceiling, and their sources."""
        tiles, block = self._tiles[index], self._blocks[index]
        potentials = np.full(len(tiles) * _TILE, -np.inf)  # The padding is never chosen.
        potentials[: block.stop - block.start] = u[block]
        values = np.repeat(ceilings[:, None], count, axis=1)
        sources = np.full(values.shape, -1)

        points, homes = self._network.targets, self._network.target_of_source[block]

        def search(start: int, stop: int) -> None:
            for first in range(start, stop, _TILE):
                part = slice(first, min(first + _TILE, stop))
                queries = points[targets[part]]
                _scan(
                    points, homes, tiles, potentials, queries, *_sparse_terms(queries),
                    self._network.squared, np.empty(_TILE, np.float32), values[part], sources[part],
                )  # fmt: skip

        in_parallel(search, items=len(targets), work=len(targets) * len(potentials))
        return values, sources

    def _arcs(self, index: int, sources: Integers, targets: Integers) -> Integers:
        arcs = (sources + self._blocks[index].start) * len(self._network.targets) + targets[:, None]
        return np.asarray(arcs[sources >= 0])


def _low_norms(points: Floats) -> Floats:
    """Return |x|², lowered by more than single precision can add to |x|² + |y|² − 2x·y."""
    slack = 2 * (points.shape[1] + 8) * float(np.finfo(np.float32).eps)
    return np.asarray((1 - slack) * np.square(points).sum(axis=1))


def _tile(points: Floats) -> Singles:
    """Lift each x to (x, |x|², 1), and lay them out as (tiles, d + 2, _TILE)."""
    lifted = np.zeros((-(-len(points) // _TILE) * _TILE, points.shape[1] + 2), dtype=np.float32)
    lifted[: len(points)] = np.c_[points, _low_norms(points), np.ones(len(points))]
    return np.ascontiguousarray(lifted.reshape(-1, _TILE, lifted.shape[1]).transpose(0, 2, 1))


def _sparse_terms(points: Floats) -> tuple[Integers, Singles, Integers]:
    """Lift each y to (−2y, 1, |y|²), whose product with a lifted x is |x − y|².

    Returns its columns and weights, non-zero ones first, and the number of those. A one-hot
    table then costs no more than its categories would as numbers.
    """
    n, dimension = points.shape
    # Spare zeros let the kernel take four terms at a time.
    lifted = np.zeros((n, dimension + 5), dtype=np.float32)
    lifted[:, : dimension + 2] = np.c_[-2 * points, np.ones(n), _low_norms(points)]
    columns = np.argsort(lifted == 0, axis=1, kind="stable")
    weights = np.take_along_axis(lifted, columns, axis=1)
    return np.minimum(columns, dimension + 1), weights, np.count_nonzero(lifted, axis=1)


@reordering_kernel
def _scan(
    points: Floats,
    homes: Integers,
    tiles: Singles,
    potentials: Floats,
    queries: Floats,
    columns: Integers,
    weights: Singles,
    terms: Integers,
    squared: bool,
    row: Singles,
    values: Floats,
    sources: Integers,
) -> None:
    last = values.shape[1] - 1
    for t in range(len(tiles)):
        tile, u = tiles[t], potentials[t * _TILE : (t + 1) * _TILE]
        for j in range(len(terms)):
            for i in range(len(row)):
                row[i] = 0.0
            for k in range(0, terms[j], 4):
                x0, x1 = tile[columns[j, k]], tile[columns[j, k + 1]]
                x2, x3 = tile[columns[j, k + 2]], tile[columns[j, k + 3]]
                w0, w1 = weights[j, k], weights[j, k + 1]
                w2, w3 = weights[j, k + 2], weights[j, k + 3]
                for i in range(len(row)):
                    row[i] += w0 * x0[i] + w1 * x1[i] + w2 * x2[i] + w3 * x3[i]
            if not squared:
                for i in range(len(row)):
                    row[i] = np.sqrt(row[i] if row[i] > 0 else np.float32(0))

            # Counting is vectorised and searching is not; most tiles hold nothing of interest.
            ceiling, hits = values[j, last], 0
            for i in range(len(row)):
                hits += row[i] - u[i] < ceiling
            for i in range(len(row) if hits else 0):
                if row[i] - u[i] >= ceiling:
                    continue
                source, cost = points[homes[t * _TILE + i]], 0.0
                for k in range(len(source)):
                    cost += (source[k] - queries[j, k]) * (source[k] - queries[j, k])
                value = (cost if squared else np.sqrt(cost)) - u[i]
                if value < ceiling:
                    place = last
                    while place > 0 and values[j, place - 1] > value:
                        values[j, place] = values[j, place - 1]
                        sources[j, place] = sources[j, place - 1]
                        place -= 1
                    values[j, place], sources[j, place] = value, t * _TILE + i
                    ceiling = values[j, last]
