"""W₁ = ∫|F⁻¹ − G⁻¹| between equally weighted samples, on many lines at once."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_distances.samples import Floats

Points = NDArray[np.floating]

#: Lines are taken together: as many as give this many values, but enough to pay for a pass.
BLOCK_VALUES, FEWEST_LINES = 32_000, 8
#: Each thread holds a block, so their number bounds the memory.
_WORTH_THREADS, _MOST_THREADS = 500_000, 4


def distances_along(lines: Floats, larger: Points, samples: Points) -> Floats:
    """Return W₁ on each line from each of `samples` (count, m, d) to `larger` (n, d), n ≥ m."""
    count, m, dimension = samples.shape
    distances = np.zeros((len(lines), count))
    step = max(FEWEST_LINES, BLOCK_VALUES // len(larger))

    def measure(top: int) -> None:
        directions = lines[top : top + step].astype(larger.dtype)
        theirs = directions @ larger.T
        ours = (directions @ samples.reshape(-1, dimension).T).reshape(-1, count, m)
        theirs.sort()
        ours.sort()
        _match_ranks(theirs, ours, distances[top : top + step])

    tops = range(0, len(lines), step)
    threads = min(vars(numba.config)["NUMBA_NUM_THREADS"], _MOST_THREADS)
    if threads > 1 and len(lines) * len(larger) > _WORTH_THREADS:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(measure, tops))
    else:
        list(map(measure, tops))
    distances /= len(larger) * m
    return distances


@fa.compiled
def _match_ranks(theirs: Points, ours: Points, distances: Floats) -> None:
    """Our row j, of mass n, travels to a block of their rows, of mass m each.

    Unless it lies within that block, its cost is the distance to the block's mean. So their rows
    are read once, however many samples are compared.
    """
    n, m = theirs.shape[1], ours.shape[2]
    for line in range(len(theirs)):
        for j in range(m):
            first, last = j * n // m, (j * n + n - 1) // m
            # The mass of the first and the last row that belongs to other blocks.
            before, after = j * n - first * m, (last + 1) * m - (j + 1) * n
            low, high = np.float64(theirs[line, first]), np.float64(theirs[line, last])
            rows, total = range(np.uint64(first), np.uint64(last + 1)), 0.0
            for i in rows:
                total += theirs[line, i]
            moment = m * total - before * low - after * high
            for sample in range(ours.shape[1]):
                x = np.float64(ours[line, sample, j])
                cost = abs(n * x - moment)
                if (low < x) & (x < high):
                    cost = -before * (x - low) - after * (high - x)
                    for i in rows:
                        cost += m * abs(x - theirs[line, i])
                distances[line, sample] += cost
