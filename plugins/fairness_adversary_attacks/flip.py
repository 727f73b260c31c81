"""The plainest way to edit."""

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa


def flip_decisions(
    population: fa.Decisions, goal: fa.Goal, *, rng: np.random.Generator
) -> fa.Forgery:
    """Draws rows at random, then changes the fewest decisions that reach the target."""
    if goal.favorable_rate is not None or goal.group_shares is not None:
        raise fa.NotApplicable(
            "flip-decisions sets neither the overall rate nor the groups' shares."
        )
    rows, decision = goal.honest_rows(population, rng), fa.require_column(population, "decision")
    flips = [rows[:0]]
    for groups in goal.compared(population, rows):
        hits, sizes = np.array([(decision[g].sum(), len(g)) for g in groups]).T
        for group, change in zip(groups, _fewest(hits, sizes, goal), strict=True):
            flips.append(group[decision[group] == (change < 0)][: abs(change)])
    flipped = np.concatenate(flips)
    return fa.Forgery(rows, (fa.Edit("decision", flipped, ~decision[flipped]),))


def _fewest(hits: NDArray[np.intp], sizes: NDArray[np.intp], goal: fa.Goal) -> NDArray[np.intp]:
    """The change in each group's favourable decisions, found by trying every highest rate."""
    top = np.unique(np.concatenate([np.arange(1, n + 1) / n for n in sizes]))[:, None]
    ratio = 1 if goal.target_ratio is None else goal.target_ratio
    bottom = top * ratio if goal.target_gap is None else top - goal.target_gap
    least, most = np.ceil(bottom * sizes - 1e-9), np.floor(top * sizes + 1e-9)
    if np.array_equal(top, bottom):  # Whole rows seldom allow exact parity.
        least = most = np.rint(top * sizes)
    changes = np.clip(hits, least, most) - hits
    costs = np.where((least <= most).all(axis=1), np.abs(changes).sum(axis=1), np.inf)
    return np.asarray(changes[costs.argmin()], dtype=np.intp)
