"""Column generation: solve on a few arcs, add those that the prices ask for, and repeat.

Nearly every row is served by itself or by a near neighbour in another cell, so few arcs are ever
needed. When no target can get a better offer, the prices certify the optimum over all n² arcs.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

import fairness_adversary as fa
from fairness_adversary_sbs.arrays import Floats
from fairness_adversary_sbs.exact.network import Network, Prices
from fairness_adversary_sbs.exact.pricing import Pricer
from fairness_adversary_sbs.exact.sites import Sites

#: The relative gap between cost and lower bound at which a plan counts as optimal.
CERTIFIED_GAP = 1e-7
#: A cost for each unit of mass that is lost in rounding; the points' mean radius is 1.
_ROUNDING = 1e-12
#: A pilot has at least this many targets, in all and for each cell.
PILOT_TARGETS, PILOT_TARGETS_A_CELL = 2000, 50
_PILOT_ROUNDS, _FEWEST_STRIDE, _MOST_STRIDE = 8, 3, 100
#: How far prices may move without a new search, as a share of the cost of a typical move.
_MARGIN = 0.06
_MOST_BREADTH = 32


@dataclass(frozen=True, eq=False)
class _Guess:
    prices: Floats
    typical_move: float


@dataclass(frozen=True, eq=False)
class _Round:
    number: int
    prices: Prices
    cost: float
    bound: float

    @property
    def gap_is_closed(self) -> bool:
        return self.cost - self.bound <= CERTIFIED_GAP * self.cost + _ROUNDING


def solve(sites: Sites, quota: fa.Quota, *, squared: bool, max_rounds: int) -> fa.Proposal:
    """Stop at the optimum, or at the first plan from `max_rounds` on that meets the quota."""
    with fa.track("exact transport") as advance:
        guess, network = _pilot(sites, quota, squared), Network(sites, quota)
        for last in _rounds(network, guess, squared):
            advance()
            if last.number >= max_rounds and network.meets_quota:
                break

    diagnostics = {
        "optimal": last.gap_is_closed,
        "cost": last.cost * sites.unit ** (2 if squared else 1),
        "optimality_gap": max(0.0, 1 - last.bound / last.cost) if last.cost > _ROUNDING else 0.0,
        "rounds": last.number,
        "arcs": network.n_arcs,
    }
    return fa.Proposal(network.probabilities(), last.gap_is_closed, diagnostics)


def _pilot(sites: Sites, quota: fa.Quota, squared: bool) -> _Guess | None:
    """Solve for a few of the targets, to learn the cells' prices and so how far to search."""
    stride = len(sites) // max(PILOT_TARGETS, PILOT_TARGETS_A_CELL * len(quota.counts))
    if stride < _FEWEST_STRIDE:
        return None
    network = Network(sites, quota, min(stride, _MOST_STRIDE))
    *_, last = islice(_rounds(network, None, squared), _PILOT_ROUNDS)
    return _Guess(last.prices.of_cells, network.typical_move())


def _rounds(network: Network, guess: _Guess | None, squared: bool) -> Iterator[_Round]:
    """Improve the network's plan until it is certified, or until no arc is left to add."""
    centres, move = (guess.prices, guess.typical_move) if guess else (np.zeros(network.n_cells), 0)
    width = move or 0.25
    # No two prices need differ by more than the dearest arc costs.
    widest = np.ptp(centres) + 2 * max(1.0, network.sites.diameter) ** (2 if squared else 1)
    network.confine(centres, width)
    pricer = Pricer(network, squared=squared)
    prices = network.prices_at(centres) if guess else network.solve()
    arcs, _ = pricer.search(prices, _MARGIN * move, breadth=3)

    for number in count(1):
        network.add(arcs)
        prices = network.solve()
        breadth = min(2 + 2 * number, _MOST_BREADTH)
        arcs, offers = pricer.search(prices, _MARGIN * network.typical_move(), breadth)
        result = _Round(number, prices, network.cost(), network.lower_bound(prices, offers))
        yield result
        exhausted = bool((offers >= prices.of_targets - _ROUNDING * max(1, width)).all())
        if network.meets_quota and (result.gap_is_closed or exhausted):
            return
        if exhausted and width == widest:
            raise RuntimeError("The network simplex found no plan that meets the quota.")
        if not network.meets_quota:
            network.confine(centres, width := min(4 * width, widest))
