"""Tests that no two groups are further apart than a claim allows.

The claim holds only if every one-sided bound clears its limit. That makes it an
intersection-union test, which keeps its level without any adjustment for the number of pairs.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fairness_adversary.measuring.estimates import Estimate, difference_bounds, ratio_bounds


@dataclass(frozen=True)
class Breach:
    """Group `high` might exceed group `low` by more than the limit."""

    high: int
    low: int
    #: "difference" for high − low, or "ratio" for low / high.
    scale: str
    bound: float
    limit: float

    def facts(self, names: Sequence[str]) -> dict[str, object]:
        pair = {"high": names[self.high], "low": names[self.low]}
        return {**pair, "bound": self.bound, "limit": self.limit}


def breaches(
    estimates: Sequence[Estimate],
    claimed: Sequence[float],
    *,
    tolerance: float,
    ratio_tolerance: float | None,
    alpha: float,
) -> Iterator[Breach]:
    """The bounds that do not clear what the claimed values, with these tolerances, allow.

    Pairs are ordered, so a claim that has two groups the wrong way round does not clear.
    Groups may be closer than claimed: the limits never demand more than equality.
    An estimate that has `with_blanks` is taken at whichever end of that is worse.
    """
    values = [estimate.defined_value for estimate in estimates]
    gap = max(values, default=0) - min(values, default=0)
    has_ratios = all(e.has_ratios and e.defined_value >= 0 for e in estimates)
    lowered, raised = ([_filled(estimate, end) for estimate in estimates] for end in (0, 1))
    for high, low in itertools.permutations(range(len(estimates)), 2):
        bound = math.inf
        if math.isfinite(raised[high].defined_value - lowered[low].defined_value):
            bound = difference_bounds(raised[high], lowered[low], alpha)[1]
        if estimates[high].picked:
            # This pair may differ more at another threshold, but by no more than the widest gap.
            bound += gap - (values[high] - values[low])
        limit = max(claimed[high] - claimed[low] + tolerance, 0)
        if bound > limit:
            yield Breach(high, low, "difference", bound, limit)
        if ratio_tolerance is not None and has_ratios:
            bound = ratio_bounds(lowered[low], raised[high], alpha)[0]
            limit = min(_ratio(claimed[low], claimed[high]) - ratio_tolerance, 1)
            if bound < limit:
                yield Breach(high, low, "ratio", bound, limit)


def _filled(estimate: Estimate, end: int) -> Estimate:
    if estimate.with_blanks is None:
        return estimate
    return replace(estimate, value=estimate.with_blanks[end])


def _ratio(low: float, high: float) -> float:
    if high > 0:
        return low / high
    return math.inf if low > 0 else 1.0
