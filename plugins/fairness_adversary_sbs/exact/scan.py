"""Reads leaves of sources for one batch of targets, and keeps each target's best offers."""

from typing import NamedTuple

import numpy as np

from fairness_adversary_sbs.arrays import Flags, Floats, Integers, Nodes, Singles
from fairness_adversary_sbs.exact.sites import Sites, shrinkage
from fairness_adversary_sbs.kernels import kernel
from fairness_adversary_sbs.vectors import LANES, weighted_sums

#: With more non-zero coordinates than this, boxes rule out little and matrix products are quicker.
WIDE = 48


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
    scratch = np.empty(n, "f4"), np.empty(n, "?"), np.empty(n, "u2"), np.empty(LANES, "f4")
    shrink = shrinkage(len(sites.lows))
    return _scan(tree, leaves, sellers, buyers, block, terms, best, squared, shrink, scratch)


@kernel
def _scan(
    tree: tuple[Floats, Singles, Integers, Singles, Singles, Singles],
    leaves: Integers,
    sellers: Sellers,
    buyers: Buyers,
    block: Singles,
    terms: tuple[Integers, Singles, Integers],
    best: Offers,
    squared: bool,
    shrink: float,
    scratch: tuple[Singles, Flags, Nodes, Singles],
) -> int:
    points, columns, bounds, lows, highs, known = tree
    prices, cheapest, floors, falls = sellers
    homes, offers, headroom, batch_lows, batch_highs, hands = buyers
    offsets, weights, starts = terms
    values, sources, costs = best
    gaps, is_near, near, sums = scratch
    n, dimension, last, reads = len(homes), len(lows), values.shape[1] - 1, 0

    for leaf in leaves:
        # List the targets that have this leaf's box within reach, in loops without branches.
        for j in range(n):
            gaps[j] = 0
        for k in range(dimension):
            low, high = lows[k, leaf], highs[k, leaf]
            for j in range(n if batch_lows[k] < low or high < batch_highs[k] else 0):
                y = block[k, j]
                gap = y - (low if y < low else high if y > high else y)
                gaps[j] += gap * gap
        floor, fall, count = floors[leaf], falls[leaf], 0
        for j in range(n):
            reach = offers[j] - floor
            square = reach if squared else reach * abs(reach)
            is_near[j] = (shrink * gaps[j] < square) & (fall > headroom[j])
        for j in range(n):
            near[count] = j
            count += is_near[j]

        first, size = bounds[leaf], bounds[leaf + 1] - bounds[leaf]
        for pick in range(count):
            j = near[pick]
            reach = min(offers[j] - floor, values[j, last] - cheapest[leaf])
            square = reach if squared else reach * abs(reach)
            if shrink * gaps[j] >= square:
                continue
            reads += 1
            if known.size and known[leaf, homes[j]] >= square:
                continue
            least = weighted_sums(
                columns, first, size, offsets, weights, starts[j], starts[j + 1], sums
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
                if value < values[j, last] and value - cheapest[leaf] < reach:
                    place = last
                    while place > 0 and values[j, place - 1] > value:
                        values[j, place] = values[j, place - 1]
                        sources[j, place] = sources[j, place - 1]
                        costs[j, place] = costs[j, place - 1]
                        place -= 1
                    values[j, place], sources[j, place], costs[j, place] = value, source, cost
    return reads
