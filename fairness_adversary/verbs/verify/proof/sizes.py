"""Which rows to draw, and how many. A poor choice here costs rows, and never adds risk.

A record's chance follows the most that a false claim about it could hide. That is sampling in
proportion to an error bound, as in the audit of elections.

References
----------
Aslam, Popa and Rivest (2008). On auditing elections when precincts have different sizes. *USENIX
    Electronic Voting Technology Workshop*.
"""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairness_adversary.verbs.verify.proof.assertions import Assertion, Assertions
from fairness_adversary.verbs.verify.proof.bounds import first_success
from fairness_adversary.verbs.verify.proof.claims import Claims, Floats, Ints, Rules
from fairness_adversary.verbs.verify.proof.comparisons import CellPair, Credit
from fairness_adversary.verbs.verify.proof.examination import Examination
from fairness_adversary.verbs.verify.proof.tally import DrawSequence, Tally

# Tuned. After a change, check the figures of experiments/verification.py.
#: This many more rows go to the patterns that are drawn least. Then every record can be drawn, and
#: the easy pairs are shown early, as a small budget needs.
_SPREAD = 0.02
#: A plan that rests on more trusted counts must save this much, which is more than a size varies
#: from seed to seed.
_LEAST_SAVING = 0.015
#: A forecast looks at about so many pairs, and at least at one on either side of each cell.
_FORECAST_PAIRS = 150
#: Forecasts from few rows are noisy, so a round grows by a factor between these.
_LEAST_GROWTH, _MOST_GROWTH, _LOOKS = 1.15, 2.5, 8
#: With ids alone, a first round is this times log(1/alpha), over the square of the bar's leeway.
_BLIND_ROWS = 2.2


class Weighting(NamedTuple):
    """The roster with weights for its patterns."""

    assertions: Assertions
    #: The assertion that takes the most rows by itself.
    driver: Assertion | None


def weighted(rules: Rules, claims: Claims) -> Weighting:
    """Weight each pattern by the largest share of a margin that one of its records could hide."""
    even = Assertions(rules, claims)
    if claims.ids_alone:
        return Weighting(even, None)
    credit, *others = Credit.allowed_by(claims)
    if others:
        credit = _cheapest(Assertions(rules, claims, hardest_pairs(even)))[0]
    return _weighted_for(even, credit)


def _cheapest(even: Assertions) -> tuple[Credit, int | None]:
    """The use of the trusted counts that takes the fewest rows, and about how many those are."""
    credits = Credit.allowed_by(even.claims)
    sizes = [expected_size(_weighted_for(even, credit).assertions) for credit in credits]
    costs = [(size or np.inf) * (1 + _LEAST_SAVING) ** at for at, size in enumerate(sizes)]
    return credits[best := int(np.argmin(costs))], sizes[best]


def forecast_size(rules: Rules, claims: Claims, pairs: Set[CellPair]) -> int | None:
    """About what a weighted draw takes to confirm a true roster, going by these pairs."""
    return _cheapest(Assertions(rules, claims, pairs))[1]


def hardest_pairs(assertions: Assertions) -> set[CellPair]:
    """Each cell's few hardest pairs, with it on either side. They all but decide a draw's size."""
    ranked: list[tuple[float, CellPair]] = []
    for comparisons in assertions.comparisons(assertions.compared):
        needs = [comparisons.hardest_sums(one, Credit.TOTAL).needs() for one in assertions.lines]
        rows = np.max(needs, axis=0) @ assertions.claims.counts
        # A pair without any margin needs nothing, as no number of rows would show it.
        ranked += zip(np.where(rows > 0, rows, np.inf).tolist(), comparisons.pairs, strict=True)
    seen, hardest = Counter[tuple[int, object]](), set()
    each = max(_FORECAST_PAIRS // (2 * len(assertions.compared) or 1), 1)
    for _, pair in sorted(ranked, reverse=True):
        seen.update(enumerate(pair))
        if min(seen[side] for side in enumerate(pair)) <= each:
            hardest.add(pair)
    return hardest


def _weighted_for(even: Assertions, credit: Credit) -> Weighting:
    claims = even.claims
    weights, most, driver = np.zeros(len(claims.patterns)), 0.0, None
    for asserted, needs in _needs(even, credit):
        weights, rows = np.maximum(weights, needs.max(axis=0)), needs @ claims.counts
        if rows.max() > most:
            most, driver = rows.max(), asserted[int(rows.argmax())]
    if driver is None:
        return Weighting(even, None)
    weights = _with_floor(weights * np.log(1 / even.rules.alpha), claims.counts)
    weights *= claims.size / (weights @ claims.counts)
    # They are published, so they are rounded. Upwards, as too little weight costs the most.
    weights = np.maximum(np.ceil(np.round(weights * 10_000, 3)), 1) / 10_000
    return Weighting(Assertions(even.rules, replace(claims, weights=weights), even.only), driver)


def _with_floor(waits: Floats, counts: Ints) -> Floats:
    """Raise the lowest to one level. A pattern's share to be drawn is about 1 − exp(−wait)."""
    order = np.flatnonzero(counts)[np.argsort(waits[counts > 0])]
    rows = np.cumsum(-counts[order] * np.expm1(-waits[order]))
    share = ((rows + _SPREAD * rows[-1]) / np.cumsum(counts[order])).min()
    return np.asarray(np.maximum(waits, -np.log1p(-min(share, 0.9))))


def _needs(assertions: Assertions, credit: Credit) -> Iterator[tuple[Sequence[Assertion], Floats]]:
    for asserted, bets in assertions.share_bets:
        yield asserted, bets.sums.needs()
    for comparisons in assertions.comparisons(assertions.compared):
        for line in assertions.lines:
            yield comparisons.pairs, comparisons.hardest_sums(line, credit).needs()


def expected_size(assertions: Assertions) -> int | None:
    """About what confirms a true roster, whatever the seed. None if nothing does."""
    start = Tally.empty(assertions.claims)

    def after(rows: int) -> Tally:
        """So many rows, if they were drawn with replacement."""
        return start.continued(rows / assertions.claims.total_weight, start.shares_as_claimed())

    def confirms(rows: int) -> bool:
        return Examination(assertions, after(rows)).is_shown

    most = int(start.time_of_census * assertions.claims.total_weight)
    rows = None if assertions.misses else first_success(confirms, 0, most, 256)
    return None if rows is None else max(after(rows).size, 1)


def at_census(examination: Examination) -> Examination:
    """As it would stand if all the other rows were checked, and as claimed."""
    tally = examination.tally
    return Examination(
        examination.assertions, tally.continued(tally.time_of_census, tally.shares_as_claimed())
    )


def blind_size(assertions: Assertions) -> int:
    """A first round with ids alone: about what two equal groups with rates of a half would need."""
    rules, claims = assertions.rules, assertions.claims
    leeway = max(min(0.5 - 0.5 * line.slope - line.offset for line in assertions.lines), 1e-6)
    rows = max(_BLIND_ROWS / leeway**2, 2.5 / rules.unnamed_share) * np.log(1 / rules.alpha)
    return min(int(np.ceil(rows)), claims.size)


def size_without_errors(assertions: Assertions, sequence: DrawSequence, after: int) -> int | None:
    """The least size above `after` that confirms, if the course goes on as it is laid out."""
    if assertions.misses:
        return None

    def confirms(size: int) -> bool:
        return Examination(assertions, sequence.at(size)).is_shown

    return first_success(confirms, after, len(sequence), max(after // 2, 256))


def next_size(examination: Examination, sequence: DrawSequence) -> int | None:
    """The size to draw after an inconclusive round, or None if more rows would not settle it.

    In `sequence`, the rows still to come are as claimed.
    """
    assertions, tally = examination.assertions, examination.tally
    if tally.size == len(sequence) or examination.blank_refusals:
        return None
    if examination.claims.ids_alone:
        forecasts = tally.shares_so_far(), _at_equal_rates(tally)
        return min(_likely_size(examination, shares) for shares in forecasts)
    hopeful = size_without_errors(assertions, sequence, tally.size)
    if not tally.counts[tally.claimed != tally.found].any() and hopeful is not None:
        return hopeful
    as_so_far = tally.shares_so_far()
    if hopeful is None and len(sequence) == examination.claims.size:
        in_the_end = Examination(assertions, tally.continued(tally.time_of_census, as_so_far))
        if at_census(examination).verdict == in_the_end.verdict == "inconclusive":
            return None
    return max(hopeful or 0, _likely_size(examination, as_so_far))


def _likely_size(examination: Examination, shares: Floats) -> int:
    """The first of a few sizes that would settle it, if the rows to come are in these shares."""
    tally, claims = examination.tally, examination.claims
    # The weight that is left sets the pace of the draw.
    left = claims.total_weight - float(tally.claimed_counts @ claims.weights)
    for growth in np.geomspace(_LEAST_GROWTH, _MOST_GROWTH, _LOOKS):
        size = min(int(np.ceil(tally.size * growth)), claims.size)

        def has_size(rows: int, size: int = size) -> bool:
            return tally.continued(rows / left, shares).size >= size

        rows = first_success(has_size, 0, int(tally.time_of_census * left) + 1, size)
        forecast = Examination(examination.assertions, tally.continued((rows or 0) / left, shares))
        if size == claims.size or forecast.verdict != "inconclusive":
            break
    return size


def _at_equal_rates(tally: Tally) -> Floats:
    """The shares of the rows so far, with every group favoured at its layer's pooled rate."""
    fields, shares = tally.claims.patterns.fields[:, tally.found], tally.shares_so_far()

    def pooled(rows: Sequence[int]) -> Floats:
        """For each column, the share of all those that agree with it in these fields."""
        classes: Ints = np.unique(fields[rows], axis=1, return_inverse=True)[1].ravel()
        return np.asarray(np.bincount(classes, shares)[classes])

    equal = pooled(range(len(fields) - 1)) * pooled([0, 1, -1]) / np.maximum(pooled([0, 1]), 1e-12)
    equal = equal * (shares > 0)
    return np.asarray(equal / equal.sum())
