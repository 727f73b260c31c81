"""The default solver, for lines and trees alike. It has nothing to tune.

It descends from case-control in short rounds. Slices that it never trains on decide when to stop,
and what to return.
"""

from __future__ import annotations

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats
from fairness_adversary_sbs.feasible import FeasibleSet
from fairness_adversary_sbs.sliced.descent import Descent
from fairness_adversary_sbs.sliced.judge import Judge
from fairness_adversary_sbs.sliced.supply import Slicer, Supply

#: The first steps only settle the means, and may gain little before the rest gain much.
MIN_STEPS, MAX_STEPS = 9, 300
FEWEST_HELD_OUT, MOST_HELD_OUT = 4, 42


def solve(
    points: Floats,
    quota: fa.Quota,
    slicer: Slicer,
    *,
    sampler: object,
    slices: int,
    fresh: bool,
    max_steps: int | None,
    rng: np.random.Generator,
) -> fa.Proposal:
    """Train on the same slices throughout, or on `fresh` ones in each round."""
    feasible = FeasibleSet(quota)
    supply = Supply.of(points, quota, slicer, sampler, rng)
    held_out = supply.forest(0, min(max(slices, FEWEST_HELD_OUT), MOST_HELD_OUT))
    judge, descent = Judge(held_out, feasible), Descent(feasible)

    # A round stalls if it gains less than this share of case-control's held-out distance. Fresh
    # slices may succeed where the last ones stalled, whereas fixed ones would only overfit.
    round_steps, least_gain, patience = (6, 0.005, 2) if fresh else (3, 0.025, 1)
    limit, steps, stalls = max_steps or MAX_STEPS, 0, 0
    with fa.track("sliced transport") as advance:
        forest = supply.forest(1, slices)
        least_steps = 0 if descent.rehearse(forest) else MIN_STEPS
        descent.train_on(forest)
        while stalls < patience and steps < limit:
            if fresh and steps > 0:
                descent.train_on(supply.forest(1 + steps // round_steps, slices))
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
