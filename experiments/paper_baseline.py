"""The paper's solver in plain NumPy, and the held-out ratio by which solvers are judged."""

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa

Floats = NDArray[np.float64]


def paper_solver(
    points: Floats, quota: fa.Quota, *, epsilon: float, step: float, rng: np.random.Generator
) -> Floats:
    """Algorithm 1 on 10 presorted slices, with the update of equation 11 and the stop of 16."""
    n, cells, counts = len(points), quota.cells, quota.counts
    lines = []
    for direction in _directions(points.shape[1], 10, rng):
        positions = points @ direction
        order = np.argsort(positions)
        lines.append((order, np.diff(positions[order])))

    honest, shares = quota.size / n, (counts / quota.size)[cells]
    current = counts[cells] / quota.sizes[cells]
    average, gradient, total_weight = current.copy(), np.empty(n), 0.0
    for number in range(1, 100_000):
        order, spacings = lines[rng.integers(len(lines))]
        flows = np.cumsum(current[order[:-1]] - honest)
        gradient[order[0]] = 0
        gradient[order[1:]] = np.cumsum(np.sign(flows) * -spacings)

        weight = 1 / np.sqrt(number)
        current *= np.exp(-step * weight * shares * gradient)
        current *= (counts / np.bincount(cells, current, len(counts)))[cells]

        total_weight += weight
        change = (current - average) * (weight / total_weight)
        average += change
        if number >= 100 and np.abs(change).sum() < epsilon:
            break
    return average


def held_out_ratios(
    points: Floats, quota: fa.Quota, candidates: list[Floats], rng: np.random.Generator
) -> list[float]:
    """Return each candidate's exact sliced W₁ on 200 fresh directions, over case-control's."""
    case_control = quota.counts[quota.cells] / quota.sizes[quota.cells]
    excesses = [mass - quota.size / len(points) for mass in (case_control, *candidates)]
    totals = np.zeros(len(excesses))
    for direction in _directions(points.shape[1], 200, rng):
        # No BLAS here: its threads go on spinning, and would slow the next timed run.
        positions = np.einsum("nd,d->n", points, direction)
        order = np.argsort(positions)
        spacings = np.diff(positions[order])
        totals += [(np.abs(np.cumsum(excess[order[:-1]])) * spacings).sum() for excess in excesses]
    return list(totals[1:] / totals[0])


def _directions(dimension: int, count: int, rng: np.random.Generator) -> Floats:
    directions = rng.standard_normal((count, dimension))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)
