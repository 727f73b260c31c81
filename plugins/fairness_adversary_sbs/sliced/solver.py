"""The default solver, for lines and trees alike. It has nothing to tune.

It descends from case-control in short rounds. Slices that it never trains on decide when to stop,
and what to return.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats, Singles
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.geometry import in_single_precision
from fairness_adversary_sbs.sliced.descent import Descent
from fairness_adversary_sbs.sliced.forest import Forest
from fairness_adversary_sbs.sliced.judge import Judge

Slicer = Callable[[Singles, int, np.random.Generator], Forest]

#: The first steps only settle the means, and may gain little before the rest gain much.
MIN_STEPS, MAX_STEPS = 9, 300
FEWEST_HELD_OUT, MOST_HELD_OUT = 4, 42


def solve(
    points: Floats,
    quota: fa.Quota,
    slicer: Slicer,
    *,
    slices: int,
    fresh: bool,
    max_steps: int | None,
    rng: np.random.Generator,
) -> fa.Proposal:
    """Train on the same slices throughout, or on `fresh` ones in each round."""
    feasible = FeasibleSet(quota)
    framed, _ = in_single_precision(points, feasible.order)
    held_out = slicer(framed, min(max(slices, FEWEST_HELD_OUT), MOST_HELD_OUT), rng)
    judge, descent = Judge(held_out, feasible), Descent(feasible)

    # A round stalls if it gains less than this share of case-control's held-out distance. Fresh
    # slices may succeed where the last ones stalled, whereas fixed ones would only overfit.
    round_steps, least_gain, patience = (6, 0.005, 2) if fresh else (3, 0.025, 1)
    limit, steps, stalls = max_steps or MAX_STEPS, 0, 0
    with fa.track("sliced transport") as advance:
        forest = slicer(framed, slices, rng)
        least_steps = 0 if descent.rehearse(forest) else MIN_STEPS
        descent.train_on(forest)
        while stalls < patience and steps < limit:
            if fresh and steps > 0:
                descent.train_on(forest := slicer(framed, slices, rng))
            taken = min(round_steps, limit - steps)
            descent.run(taken)
            steps += taken
            gain = judge.consider(descent.current)
            stalls = stalls + 1 if gain < least_gain and steps >= least_steps else 0
            advance()

    return fa.Proposal(
        feasible.in_row_order(judge.best.clip(0, 1)),
        converged=stalls == patience,
        diagnostics={"steps": steps, "slices": slices, "held_out_ratio": judge.ratio},
    )
