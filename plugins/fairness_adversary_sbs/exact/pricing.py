"""Finds each target's best offers, cost plus price, among all sources, and reads few of them.

A source can beat a target's present offer only within a radius that their prices set. These tests
rule pairs out, each by a value that errs on the low side, so none costs the certificate anything:

1. an earlier search;
2. the box of a leaf against the box of a batch of targets;
3. the box of its branch against each target, and then its own;
4. the distance in single precision.

What passes is priced in double precision.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

import fairness_adversary as fa
from fairness_adversary_sbs.array_types import Flags, Floats, Integers, Shorts, Singles
from fairness_adversary_sbs.exact.simplex import Arcs, joined
from fairness_adversary_sbs.exact.sites import LANES, MANY_SITES, Sites, shrinkage
from fairness_adversary_sbs.kernels import in_parallel, kernel, weighted_sums

if TYPE_CHECKING:
    from fairness_adversary_sbs.exact.network import Network, Prices

# Tuned. After a change, check the figures of experiments/attack_figures.py.
#: A leaf of a large table must be fetched from memory, so it then serves a larger batch.
BATCH_TARGETS, LARGE_BATCH_TARGETS = 512, 4096
#: Sources that are in demand are split into shares, and each target is offered one. There are this
#: many shares for each time that the targets would use the sources up.
_HANDS = 6
#: Progress is reported after this many batches.
_BATCHES_AT_ONCE = 64
#: With more non-zero coordinates than this, boxes rule out little and matrix products are quicker.
WIDE = 48
_squared_distances = weighted_sums(LANES, fused=True)


@dataclass(frozen=True, eq=False)
class _Survey:
    """What the last search of all pairs ruled out.

    At its prices, every arc that it left out was a worse offer than its target's `horizon`.
    """

    prices: Floats
    horizons: Floats
    reads: int


@dataclass(frozen=True, eq=False)
class _Request:
    prices: Prices
    margin: float
    breadth: int
    squared: bool
    hands: int = 1


class Pricer:
    """Searches round after round, and skips what an earlier round has settled."""

    def __init__(self, network: Network, *, squared: bool) -> None:
        self._network, self._squared = network, squared
        self._survey: _Survey | None = None

    def search(self, prices: Prices, margin: float, breadth: int) -> tuple[Arcs, Floats]:
        """Return the arcs worth adding, and each target's best offer over all arcs.

        A target gets up to `breadth` arcs. Those from other cells may miss its present offer by
        `margin`, so that prices can move a little without calling for another search.
        """
        request = _Request(prices, margin, breadth, self._squared)
        search = _Search(self._network, request, self._survey)
        arcs = search.run()
        if self._survey is None:
            self._survey = _Survey(prices.of_sources, search.horizons, search.reads)
        elif 3 * search.reads > self._survey.reads:
            self._survey = None  # Prices have moved so far that it no longer saves much.

        # In few dimensions, crowds want the same sources, and each round would add one thin layer
        # of them. Dealing the sources out among the targets reaches all layers at once.
        eager = search.best_offers < prices.of_targets
        crowding = self._network.crowding(arcs.tails[eager[arcs.heads]], eager)
        if crowding > 1:
            prices = replace(prices, of_targets=np.where(eager, prices.of_targets, -np.inf))
            dealt = _Request(prices, 0.0, breadth, self._squared, hands=int(_HANDS * crowding))
            arcs = joined([arcs, _Search(self._network, dealt, None).run()])
        return arcs, search.best_offers


class _Search:
    def __init__(self, network: Network, request: _Request, survey: _Survey | None) -> None:
        self._sites, self._targets, self._request = network.sites, network.targets, request
        prices = request.prices
        starts = self._sites.bounds[:-1]
        self._cheapest = np.minimum.reduceat(prices.of_sources, starts)
        self._leaf_cells = self._sites.cells[starts]
        # The survey still holds for a target and a leaf while the fall is within the headroom.
        self._headroom, self._falls = np.zeros(len(self._targets)), np.full(len(starts), np.inf)
        if survey is not None:
            self._headroom = survey.horizons - prices.of_targets
            self._falls = np.maximum.reduceat(survey.prices - prices.of_sources, starts)

        self.best_offers = prices.of_targets.copy()
        self.horizons = prices.of_targets + request.margin
        self.reads = 0

    def run(self) -> Arcs:
        batches = self._batches()
        found: dict[int, tuple[Arcs, int]] = {}

        def search_some(first: int, start: int, stop: int) -> None:
            for index in range(first + start, first + stop):
                found[index] = self._search(batches[index])

        firsts = range(0, len(batches), _BATCHES_AT_ONCE)
        with fa.track("searching for neighbours", total=len(firsts)) as advance:
            for first in firsts:
                items = min(_BATCHES_AT_ONCE, len(batches) - first)
                in_parallel(search_some, first, items=items, work=items * len(self._sites))
                advance()
        self.reads = sum(reads for _, reads in found.values())
        return joined(found[index][0] for index in range(len(batches)))

    def _batches(self) -> list[Integers]:
        """Return runs of targets of one cell, mixed so that equal numbers take equal time."""
        cuts = np.flatnonzero(np.diff(self._sites.cells[self._targets])) + 1
        size = LARGE_BATCH_TARGETS if len(self._targets) > MANY_SITES else BATCH_TARGETS
        batches = [
            cell[top : top + size]
            for cell in np.split(np.arange(len(self._targets)), cuts)
            for top in range(0, len(cell), size)
        ]
        return [batches[index] for index in np.random.default_rng(0).permutation(len(batches))]

    def _search(self, batch: Integers) -> tuple[Arcs, int]:
        sites, homes, request = self._sites, self._targets[batch], self._request
        around = sites.columns[:-1, homes[0] : homes[-1] + 1]
        offers, headroom = request.prices.of_targets[batch], self._headroom[batch]
        buyers = Buyers(
            homes, offers, headroom, around.min(axis=1), around.max(axis=1), request.hands
        )
        # A cell's price cancels among its own rows, so they need no margin and have no survey.
        own = self._leaf_cells == sites.cells[homes[0]]
        floors = self._cheapest - np.where(own, 0.0, request.margin)
        falls = np.where(own, np.inf, self._falls)
        sellers = Sellers(request.prices.of_sources, self._cheapest, floors, falls)
        leaves = self._leaves_within_radius(sellers, buyers)
        if not len(leaves):
            return Arcs(batch[:0], batch[:0], offers[:0]), 0

        values = np.repeat(offers[:, None] + request.margin, request.breadth, axis=1)
        best = Offers(values, np.full(values.shape, -1), np.empty(values.shape))
        reads = scan(sites, leaves, sellers, buyers, best, request.squared)
        self.best_offers[batch] = np.minimum(offers, values[:, 0])
        self.horizons[batch] = values[:, -1]
        real = best.sources >= 0
        return Arcs(best.sources[real], batch.repeat(real.sum(axis=1)), best.costs[real]), reads

    def _leaves_within_radius(self, sellers: Sellers, buyers: Buyers) -> Integers:
        """Return the leaves that might serve the batch, by branch, and the likeliest first."""
        radii = buyers.offers.max() - sellers.floors
        leaves = np.flatnonzero((radii > 0) & (sellers.falls > buyers.headroom.min()))
        gaps = np.maximum(
            self._sites.lows.take(leaves, axis=1) - buyers.highs[:, None],
            buyers.lows[:, None] - self._sites.highs.take(leaves, axis=1),
        ).clip(0)
        squares = shrinkage(len(gaps)) * np.square(gaps).sum(axis=0, dtype=np.float64)
        excess = (squares if self._request.squared else np.sqrt(squares)) - radii[leaves]
        near = np.flatnonzero(excess < 0)
        leaves = leaves[near[np.argsort(excess[near], kind="stable")]]
        return leaves[np.argsort(pd.factorize(self._sites.branches[leaves])[0], kind="stable")]


class Sellers(NamedTuple):
    """What each leaf has to offer."""

    #: (sites,) The price of each source.
    prices: Floats
    #: (leaves,) The lowest of them.
    cheapest: Floats
    #: (leaves,) The same, less the margin by which an arc may miss and still be kept.
    floors: Floats
    #: (leaves,) How far a price has fallen since the last search of all pairs.
    falls: Floats


class Buyers(NamedTuple):
    """The targets of a batch."""

    sites: Integers
    #: What each pays now.
    offers: Floats
    #: The fall in price up to which the last search of all pairs still holds for it.
    headroom: Floats
    #: (d,) The corners of the box around them.
    lows: Singles
    highs: Singles
    #: Each looks at only one source in this many.
    hands: int


class _Route(NamedTuple):
    """The leaves to visit, and their branches."""

    leaves: Integers
    #: (branches + 1,) Where each branch's leaves start.
    starts: Integers
    #: (branches,) Its box, and the lowest floor and the largest fall of those leaves.
    boxes: Integers
    floors: Floats
    falls: Floats


class Offers(NamedTuple):
    """(targets, breadth) Cost plus price in rising order, and its arc; a source of -1 is none."""

    values: Floats
    sources: Integers
    costs: Floats


def scan(
    sites: Sites, leaves: Integers, sellers: Sellers, buyers: Buyers, best: Offers, squared: bool
) -> int:
    """Improve `best` in place, and count the pairs of target and leaf that no box ruled out."""
    block, n = sites.columns.take(buyers.sites, axis=1), len(buyers.sites)
    # The product of (−2y, 1) with a source's (x, |x|²) is |x − y|² − |y|². Only its non-zero terms
    # are listed, so that a one-hot table costs no more than its categories would as numbers.
    lifted = np.multiply(block.T, -2, order="C")
    lifted[:, -1] = 1
    used = np.flatnonzero(lifted != 0)
    starts = used.searchsorted(np.arange(n + 1) * len(block))
    terms = used % len(block) * sites.columns.shape[1], lifted.take(used), starts

    if sites.known.size and len(used) > WIDE * n:
        for leaf in leaves[(sites.known[np.ix_(leaves, buyers.sites)] == 0).any(axis=1)]:
            sums = sites.columns[:, sites.bounds[leaf] : sites.bounds[leaf + 1]].T @ lifted.T
            sites.known[leaf, buyers.sites] = sums.min(axis=0) + block[-1]

    tree = sites.points, sites.columns.ravel(), sites.bounds, sites.lows, sites.highs, sites.known
    tops = np.flatnonzero(np.diff(boxes := sites.branches[leaves], prepend=-1))
    floors = np.minimum.reduceat(sellers.floors[leaves], tops)
    falls = np.maximum.reduceat(sellers.falls[leaves], tops)
    route = _Route(leaves, np.append(tops, len(leaves)), boxes[tops], floors, falls)
    close = np.empty_like(block), np.empty(n), np.empty(n)
    scratch = np.empty(n, "f4"), np.empty(n, "?"), np.empty((2, n), "u2"), np.empty(LANES, "f4")
    shrink = shrinkage(len(sites.lows))
    return _scan(tree, route, sellers, buyers, block, close, terms, best, squared, shrink, scratch)


@kernel
def _scan(
    tree: tuple[Floats, Singles, Integers, Singles, Singles, Singles],
    route: _Route,
    sellers: Sellers,
    buyers: Buyers,
    block: Singles,
    close: tuple[Singles, Floats, Floats],
    terms: tuple[Integers, Singles, Integers],
    best: Offers,
    squared: bool,
    shrink: float,
    scratch: tuple[Singles, Flags, Shorts, Singles],
) -> int:
    points, columns, bounds, lows, highs, known = tree
    prices, cheapest, floors, falls = sellers
    homes, offers, headroom, batch_lows, batch_highs, hands = buyers
    offsets, weights, starts = terms
    values, sources, costs = best
    gaps, is_near, near, sums = scratch
    close_block, close_offers, close_headroom = close  # Of the targets near a branch.
    dimension, last, reads = len(lows), values.shape[1] - 1, 0

    def list_near(level: int, n: int, box: int, floor: float, fall: float) -> int:
        """List the targets that have this box within reach, in loops without branches."""
        coordinates = close_block if level else block
        paid, room = (close_offers, close_headroom) if level else (offers, headroom)
        for j in range(n):
            gaps[j] = 0
        for k in range(dimension):
            low, high = lows[k, box], highs[k, box]
            for j in range(n if batch_lows[k] < low or high < batch_highs[k] else 0):
                y = coordinates[k, j]
                gap = y - (low if y < low else high if y > high else y)
                gaps[j] += gap * gap
        for j in range(n):
            radius = paid[j] - floor
            square = radius if squared else radius * abs(radius)
            is_near[j] = (shrink * gaps[j] < square) & (fall > room[j])
        count = 0
        for j in range(n):
            near[level, count] = j
            count += is_near[j]
        return count

    for branch, box in enumerate(route.boxes):
        n = list_near(0, len(homes), box, route.floors[branch], route.falls[branch])
        for k in range(dimension):
            for pick in range(n):
                close_block[k, pick] = block[k, near[0, pick]]
        for pick in range(n):
            close_offers[pick] = offers[near[0, pick]]
            close_headroom[pick] = headroom[near[0, pick]]

        for stop in range(route.starts[branch], route.starts[branch + 1] if n else 0):
            leaf = route.leaves[stop]
            floor, first, size = floors[leaf], bounds[leaf], bounds[leaf + 1] - bounds[leaf]
            for pick in range(list_near(1, n, leaf, floor, falls[leaf])):
                j = near[0, near[1, pick]]
                radius = min(offers[j] - floor, values[j, last] - cheapest[leaf])
                square = radius if squared else radius * abs(radius)
                if shrink * gaps[near[1, pick]] >= square:
                    continue
                reads += 1
                if known.size and known[leaf, homes[j]] >= square:
                    continue
                least, _ = _squared_distances(
                    columns, first, 1, offsets, weights, starts[j], starts[j + 1], sums, 0, size
                )
                if known.size:
                    known[leaf, homes[j]] = least + block[dimension, j]

                limit = square - block[dimension, j]
                for i in range(size if least < limit else 0):
                    if sums[i] >= limit or (hands > 1 and (first + i + homes[j]) % hands):
                        continue
                    source, cost = first + i, 0.0
                    for k in range(dimension):
                        step = points[source, k] - points[homes[j], k]
                        cost += step * step
                    cost = cost if squared else np.sqrt(cost)
                    value = cost + prices[source]
                    if value < values[j, last] and value - cheapest[leaf] < radius:
                        place = last
                        while place > 0 and values[j, place - 1] > value:
                            values[j, place] = values[j, place - 1]
                            sources[j, place] = sources[j, place - 1]
                            costs[j, place] = costs[j, place - 1]
                            place -= 1
                        values[j, place], sources[j, place], costs[j, place] = value, source, cost
    return reads
