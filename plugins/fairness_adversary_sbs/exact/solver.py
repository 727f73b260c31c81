"""Column generation: solve on a few arcs, add those that the duals ask for, and repeat.

Nearly every row is served by one of its nearest neighbours in some cell, so few arcs are ever
needed. When no arc has a negative reduced cost, the duals certify the optimum over all n² arcs.
"""

from __future__ import annotations

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats
from fairness_adversary_sbs.exact.network import Network
from fairness_adversary_sbs.exact.pricing import Pricer
from fairness_adversary_sbs.plain import case_control

#: The relative gap between cost and lower bound at which a plan counts as optimal.
CERTIFIED_GAP = 1e-7
#: A cost for each unit of mass that is lost in rounding; the points' mean radius is 1.
_ROUNDING = 1e-12


def solve(points: Floats, quota: fa.Quota, *, squared: bool, max_rounds: int) -> fa.Proposal:
    if quota.size == 0 or points.shape[1] == 0:
        return _report(case_control(quota), True, cost=0.0, gap=0.0, rounds=0, arcs=0)

    with fa.track("exact transport") as advance:
        network = Network(points, quota, squared=squared)
        pricer = Pricer(network)
        arcs = np.union1d(pricer.nearest_arcs, network.feasible_arcs())
        costs = network.costs(arcs)
        mass = float(network.demands.sum())

        for rounds in range(1, max_rounds + 1):
            plan = network.solve(arcs, costs)
            offer = pricer.price(plan, breadth=min(2 + 2 * rounds, 32), tolerance=_ROUNDING)
            advance()
            # Lowering each target's potential by its best saving makes the duals feasible.
            bound = max(0.0, plan.dual_value - offer.possible_saving)
            optimal = plan.cost - bound <= CERTIFIED_GAP * plan.cost + _ROUNDING * mass
            new_arcs = np.setdiff1d(offer.arcs, arcs, assume_unique=True)
            if optimal or len(new_arcs) == 0:
                break
            arcs = np.concatenate([arcs, new_arcs])
            costs = np.concatenate([costs, network.costs(new_arcs)])

    return _report(
        network.probabilities(plan),
        optimal,
        cost=plan.cost * network.cost_unit,
        gap=max(0.0, 1 - bound / plan.cost) if plan.cost > 0 else 0.0,
        rounds=rounds,
        arcs=len(arcs),
    )


def _report(
    probabilities: Floats, optimal: bool, *, cost: float, gap: float, rounds: int, arcs: int
) -> fa.Proposal:
    diagnostics = {"cost": cost, "optimality_gap": gap, "rounds": rounds, "arcs": arcs}
    return fa.Proposal(probabilities, optimal, {"optimal": optimal, **diagnostics})
