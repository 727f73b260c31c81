"""Random lines as slices. Each is cut into bins, so that no step has to sort.

References
----------
Bonneel, Rabin, Peyré and Pfister (2015). Sliced and Radon Wasserstein barycenters of measures.
    *Journal of Mathematical Imaging and Vision* 51.
Yamamoto and Hara (2025). Fast stealthily biased sampling using sliced Wasserstein distance.
    *Asian Conference on Machine Learning*, PMLR 260.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import isqrt

import numpy as np

from fairness_adversary_sbs.array_types import Floats, Integers, Shorts, Singles, Words
from fairness_adversary_sbs.kernels import dot, in_parallel, kernel, products, weighted_sums
from fairness_adversary_sbs.sliced.slices import Slices, SparseRows, Terms

# Tuned. After a change, check the figures of experiments/attack_figures.py.
#: Below this many rows half as many bins do as well, and shorten every step.
BINS, _ROWS_FOR_ALL_BINS = 64, 50_000
#: Half of the bins lie within this many standard deviations of the centre.
_HALF_WIDTH = 2.0
_ROUGH_ROWS = 500
#: A line takes a byte for each row, so a table with more rows than this gets fewer lines.
_MANY_ROWS = 500_000
#: With fewer rows than this, sampling noise hides most of what more lines would gain.
_FEW_ROWS = 10_000
#: Spreading takes time in the square of the count, and beyond this chance does nearly as well.
_MOST_SPREAD = 512
#: Lines are projected `_LANES` at a time, and stored in bundles of four pairs.
_LANES, _BUNDLE = 32, 8
_TILE_ROWS = 128
_sum_lanes = weighted_sums(_LANES)


class SortedLines(Slices):
    """The time goes into one look-up for each row and line, so lines are taken in pairs.

    A row's two bins make one place in a square table, whose margins belong to the two lines.
    `homes` (bundles, n) holds four such places in each word. `spacings` is the length of the edge
    from each bin to the one before it.
    """

    can_be_thinned = True

    def __init__(self, count: int, spacings: Floats, homes: Words) -> None:
        self._count, self._spacings, self._homes = count, spacings, homes
        self._places = homes.view(np.uint16).reshape(len(homes), -1, 4)
        self.n_rows, self.nbytes = homes.shape[1], homes.nbytes
        self.lengths = np.tile(spacings / count, count)
        # An estimate from one row in this many is good enough to choose a step length.
        self._stride = isqrt(self.n_rows // _ROUGH_ROWS)

    def flows(self, excess: Floats) -> Floats:
        places, bins = self._places, len(self._spacings)
        tables = np.zeros((len(places), 4, bins * bins), dtype=np.float32)
        flows = np.zeros((_BUNDLE * len(places), bins))
        excess32 = excess.astype(np.float32)
        in_parallel(_tally, places, excess32, tables, items=len(places), work=places.size)
        _pass_up(tables.ravel(), np.arange(bins), np.ones(bins, "f4"), np.empty(bins, "f4"), flows)
        return flows[: self._count].ravel()

    def potentials(self, slopes: Floats) -> Floats:
        places, bins = self._places, len(self._spacings)
        sums = np.zeros((_BUNDLE * len(places), bins), dtype=np.float32)
        tables = np.empty((len(places), 4, bins * bins), dtype=np.float32)
        _pass_down(slopes.reshape(-1, bins), sums, tables.reshape(-1, bins, bins))
        at_rows = np.zeros(self.n_rows, dtype=np.float32)
        in_parallel(_look_up, places, tables, at_rows, items=self.n_rows, work=places.size)
        return at_rows.astype(np.float64)

    def distances(self, flows: Floats) -> Floats:
        return np.asarray((np.abs(flows).reshape(self._count, -1) * self._spacings).sum(axis=1))

    def rough_flows(self, excess: Floats) -> Floats:
        if self._stride <= 1:
            return self.flows(excess)
        part = excess[:: self._stride] * self._stride
        part += (excess.sum() - part.sum()) / len(part)
        return self._rough.flows(part)

    def thinned(self, stride: int) -> SortedLines:
        return SortedLines(self._count, self._spacings, self._homes[:, ::stride].copy())

    @cached_property
    def _rough(self) -> SortedLines:
        return self.thinned(self._stride)


def line_counts(n: int, dimension: int) -> list[int]:
    """Return the number of lines to try, and a larger one that might succeed where that fails.

    Pinning down a covariance takes about 3d²/4 lines. With few rows, fewer mostly do nearly as
    well, and take much less time. Each count is 56 to 160, in whole orthogonal blocks if they fit.
    """
    enough = 2 * dimension**2 // 3 if n > _MANY_ROWS else 3 * dimension**2 // 4
    wanted = (max(56, dimension, count) for count in (min(enough, n // 600), enough))
    first, more = (min(count + -count % max(1, dimension), 160) for count in wanted)
    could_help = n >= _FEW_ROWS and first < more and _can_span_covariances(dimension, more)
    return [first, more] if could_help else [first]


def _can_span_covariances(dimension: int, count: int) -> bool:
    return dimension * (dimension + 1) // 2 <= count


def held_out_lines(n: int) -> int:
    return 16 if n > _MANY_ROWS else 32


def random_lines(
    rows: SparseRows, orders: Sequence[tuple[int, np.random.Generator]]
) -> list[SortedLines]:
    """Bins are even in z / (1 + |z|): fine where the rows are, yet wide enough for any outlier."""
    n, unit = len(rows), _HALF_WIDTH / np.sqrt(max(1, rows.dimension))
    sets = [random_directions(rows.dimension, count, rng) / unit for count, rng in orders]
    # Each set starts a bundle of its own.
    firsts = np.cumsum([0, *(-(-len(directions) // _BUNDLE) for directions in sets)])
    lanes = _BUNDLE * firsts[-1]
    table = np.zeros((rows.dimension + 1, lanes + -lanes % _LANES), dtype=np.float32)
    for first, directions in zip(_BUNDLE * firsts, sets, strict=False):
        table[:-1, first : first + len(directions)] = directions.T
        table[-1, first : first + len(directions)] = -(directions * rows.centre).sum(axis=1)
    homes = np.empty((firsts[-1], n), dtype=np.uint64)
    bins = BINS if n >= _ROWS_FOR_ALL_BINS else BINS // 2

    def project(start: int, stop: int) -> None:
        z, places = np.zeros(_TILE_ROWS * _LANES, "f4"), np.empty(_TILE_ROWS * _LANES // 2, "u2")
        scratch = z, places, places.view(np.uint64)
        for top, terms in rows.blocks(start, stop):
            _bin_rows(terms, table.ravel(), table.shape[1], bins, scratch, homes, top)

    in_parallel(project, items=n, work=n * lanes)
    warped = (2 * np.arange(bins) + 1) / bins - 1
    centres = unit * warped / (1 - np.abs(warped))
    spacings = np.diff(centres, prepend=centres[0])
    own = np.split(homes, firsts[1:-1])
    return [SortedLines(len(one), spacings, part) for one, part in zip(sets, own, strict=True)]


def random_directions(dimension: int, count: int, rng: np.random.Generator) -> Floats:
    """Return unit vectors (count, dimension) that cover the sphere evenly.

    So a few leave little to overfit. Each is uniform, since a whole set is rotated at random.
    """
    if dimension < 2 or count > _MOST_SPREAD or not _can_span_covariances(dimension, count):
        return _orthogonal_blocks(dimension, count, rng)
    return products(_spread(dimension, count), _orthogonal_blocks(dimension, dimension, rng))


def normal_vectors(dimension: int, count: int, rng: np.random.Generator) -> Floats:
    """NumPy's tails come from the C library's logarithm, so their last digits are cut off."""
    return rng.standard_normal((count, dimension)).astype(np.float32).astype(np.float64)


def _orthogonal_blocks(dimension: int, count: int, rng: np.random.Generator) -> Floats:
    """A whole block sees a shift of the mean equally well in every direction."""
    vectors = normal_vectors(dimension, count, rng)
    _gram_schmidt(vectors)
    return vectors


@kernel
def _gram_schmidt(vectors: Floats) -> None:
    dimension = vectors.shape[1]
    for new in range(len(vectors) if dimension else 0):
        for done in range(new - new % dimension, new):
            overlap = dot(vectors[new], vectors[done])
            for k in range(dimension):
                vectors[new, k] -= overlap * vectors[done, k]
        length = np.sqrt(dot(vectors[new], vectors[new]))
        for k in range(dimension):
            vectors[new, k] /= length


@lru_cache(maxsize=16)
def _spread(dimension: int, count: int) -> Floats:
    """Descend on Σ (uᵢ·uⱼ)⁴, at whose lower bound every change of covariance is seen alike."""
    directions = _orthogonal_blocks(dimension, count, np.random.default_rng(0))
    velocity = np.zeros_like(directions)
    for _ in range(30):
        cosines = products(directions, directions)
        push = products(cosines * cosines * cosines, directions.T)
        radial = (push * directions).sum(axis=1, keepdims=True)
        velocity = 0.8 * velocity - 0.3 * (push / radial - directions)
        directions = directions + velocity
        directions /= np.sqrt(np.square(directions).sum(axis=1, keepdims=True))
    return directions


# Unsigned indices spare numba its check for negative ones.


@kernel
def _bin_rows(
    terms: Terms,
    table: Singles,
    width: int,
    bins: int,
    scratch: tuple[Singles, Shorts, Words],
    homes: Words,
    offset: int,
) -> None:
    (starts, columns, values), (z, places, words) = terms, scratch
    one, half, side = np.float32(1), np.float32(bins / 2 - 0.001), np.float32(bins)
    for top in range(0, len(starts) - 1, _TILE_ROWS):
        rows = min(_TILE_ROWS, len(starts) - 1 - top)
        for lane in range(0, width, _LANES):
            for i in range(rows):
                first, last = starts[top + i], starts[top + i + 1]
                _sum_lanes(table, lane, width, columns, values, first, last, z, i * _LANES, 0)
            for k in range(rows * _LANES):
                z[k] = np.int32(half * (one + z[k] / (one + abs(z[k]))))
            for k in range(rows * _LANES // 2):
                places[k] = np.int32(side * z[2 * k] + z[2 * k + 1])
            for k in range(min(_LANES // _BUNDLE, len(homes) - lane // _BUNDLE)):
                bundle = np.uint64(lane // _BUNDLE + k)
                for i in range(rows):
                    homes[bundle, np.uint64(offset + top + i)] = words[i * (_LANES // _BUNDLE) + k]


@kernel
def _tally(places: Shorts, excess: Singles, tables: Singles, start: int, stop: int) -> None:
    for bundle in range(np.uint64(start), np.uint64(stop)):
        for i in range(len(excess)):
            mass = excess[i]
            for pair in range(4):
                tables[bundle, pair, places[bundle, i, pair]] += mass


@kernel
def _pass_up(tables: Singles, rows: Integers, ones: Singles, sums: Singles, flows: Floats) -> None:
    """Sum each table's margins, from the last bin to the first."""
    bins = len(rows)
    for pair in range(len(flows) // 2):
        corner = pair * bins * bins
        for left in range(0, bins, _LANES):
            _sum_lanes(tables, corner + left, bins, rows, ones, 0, bins, sums, left, 0)
        first = second = 0.0
        for row in range(bins - 1, -1, -1):
            a = b = c = d = np.float32(0)
            for k in range(bins // 4):
                at = corner + row * bins + 4 * k
                a += tables[np.uint64(at)]
                b += tables[np.uint64(at + 1)]
                c += tables[np.uint64(at + 2)]
                d += tables[np.uint64(at + 3)]
            flows[2 * pair, row] = first = first + np.float64((a + b) + (c + d))
            flows[2 * pair + 1, row] = second = second + sums[row]


@kernel
def _pass_down(slopes: Floats, sums: Singles, tables: Singles) -> None:
    """Fill each table with the sums of its two lines' slopes, from the first bin on."""
    bins = sums.shape[1]
    for line in range(len(slopes)):
        total = 0.0
        for k in range(bins):
            sums[line, k] = total = total + slopes[line, k]
    for pair in range(len(tables)):
        for row in range(bins):
            first = sums[2 * pair, row]
            for k in range(bins):
                tables[pair, row, k] = first + sums[2 * pair + 1, k]


@kernel
def _look_up(places: Shorts, tables: Singles, at_rows: Singles, start: int, stop: int) -> None:
    for b in range(len(places)):
        for i in range(np.uint64(start), np.uint64(stop)):
            at_rows[i] += (tables[b, 0, places[b, i, 0]] + tables[b, 1, places[b, i, 1]]) + (
                tables[b, 2, places[b, i, 2]] + tables[b, 3, places[b, i, 3]]
            )
