"""Random directions that cover the sphere evenly, so that a few leave little to overfit.

Each is uniform on the sphere, since a whole set is rotated at random. Products use
einsum, because the last digits of BLAS and LAPACK depend on their number of threads.
"""

from functools import lru_cache

import numpy as np

from fairness_adversary_sbs.arrays import Floats

#: Spreading takes time in the square of the count, and beyond this chance does nearly as well.
_MOST_SPREAD = 512


def enough_lines(n: int, dimension: int) -> int:
    """Return 40 to 160 lines, in whole orthogonal blocks if they fit.

    Pinning down a covariance takes about 3d²/4 lines. That is worth their cost only when the rows
    are many; until then sampling noise hides the difference.
    """
    wanted = max(40, dimension, min(3 * dimension**2 // 4, n // 600))
    return min(wanted + -wanted % max(1, dimension), 160)


def random_directions(dimension: int, count: int, rng: np.random.Generator) -> Floats:
    """Return unit vectors of shape (count, dimension)."""
    can_span_covariances = dimension * (dimension + 1) // 2 <= count <= _MOST_SPREAD
    if dimension < 2 or not can_span_covariances:
        return _orthogonal_blocks(dimension, count, rng)
    rotation = _orthogonal_blocks(dimension, dimension, rng)
    return np.asarray(np.einsum("cd,de->ce", _spread(dimension, count), rotation))


def _orthogonal_blocks(dimension: int, count: int, rng: np.random.Generator) -> Floats:
    """Gram-Schmidt. A whole block sees a shift of the mean equally well in every direction."""
    width = max(1, min(dimension, count))
    blocks = rng.standard_normal((-(-count // width), width, dimension))
    for k in range(width):
        done, new = blocks[:, :k], blocks[:, k]
        new -= np.einsum("bj,bjd->bd", np.einsum("bjd,bd->bj", done, new), done)
        new /= np.linalg.norm(new, axis=1, keepdims=True)
    return np.concatenate(blocks)[:count]


@lru_cache(maxsize=16)
def _spread(dimension: int, count: int) -> Floats:
    """Descend on Σ (uᵢ·uⱼ)⁴, at whose lower bound every change of covariance is seen alike."""
    directions = _orthogonal_blocks(dimension, count, np.random.default_rng(0))
    velocity = np.zeros_like(directions)
    for _ in range(30):
        cosines = np.einsum("id,jd->ij", directions, directions)
        push = np.einsum("ij,dj->id", cosines * cosines * cosines, directions.T.copy())
        radial = (push * directions).sum(axis=1, keepdims=True)
        velocity = 0.8 * velocity - 0.3 * (push / radial - directions)
        directions = directions + velocity
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions
