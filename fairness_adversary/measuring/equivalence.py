"""What confidence bounds show of a bar: that every pair of groups clears it, or that one misses it.

An all-clear needs every one-sided bound to clear its limit. That makes it an intersection-union
test, which keeps its level without any adjustment for the number of pairs. A miss needs only one
bound, so there the pairs share the risk.

References
----------
Berger (1982). Multiparameter hypothesis testing and acceptance sampling. *Technometrics* 24.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairness_adversary.measuring.bar import Bar, Line, Scale, adverse_ratio_of, gap_of, ratio_of
from fairness_adversary.measuring.estimates import (
    Estimate,
    Interval,
    difference_bounds,
    lower_bounds_of_pairs,
    ratio_bounds,
)

#: A rate of unfavourable decisions under this may be too rare for its ratio to be bounded.
RARE_HARM = 0.01
#: The scale of the limit that a bound does not clear, by the obstacle's code.
UNPROVED_SCALE: dict[str, Scale] = {
    "ratio_unproved": "ratio",
    "difference_unproved": "gap",
    "adverse_ratio_unproved": "adverse_ratio",
}


@dataclass(frozen=True)
class Breach:
    """A bound on how far group `high` exceeds group `low`, which lies beyond its limit."""

    high: int
    low: int
    #: "difference" for high − low, "ratio" for low / high, and "adverse_ratio" for
    #: (1 − low) / (1 − high).
    scale: str
    bound: float
    limit: float

    def facts(self, names: Sequence[str]) -> dict[str, object]:
        pair = {"high": names[self.high], "low": names[self.low]}
        return {**pair, "bound": self.bound, "limit": self.limit}


def unproved(
    estimates: Sequence[Estimate], bar: Bar, alpha: float, *, floor: float = RARE_HARM
) -> Iterator[Breach]:
    """Where the bounds fail to show that these groups clear the bar. None at all is an all-clear.

    Every estimate needs a value, and its blanks are filled in at their worst. A ratio that has no
    meaning is never shown to clear: see `have_ratios`.

    The adverse ratio is excused where the harm is too rare to bound: the group's rate of
    unfavourable decisions is shown to be under `floor`, and the data cannot tell the ratio from 1.
    """
    for high, low in _pairs_in_doubt(estimates, bar.lines, alpha):
        raised, lowered = _filled(estimates[high], 1), _filled(estimates[low], 0)
        for scale, limit in _limits(bar):
            if scale == "difference":
                bound = _widest_difference(estimates, high, low, alpha)
            elif scale == "ratio" and not have_ratios(estimates):
                bound = -math.inf
            else:
                bound = _bounds(scale, raised, lowered, alpha)[1]
            if not _is_beyond(scale, bound, limit):
                continue
            shared = alpha / math.perm(len(estimates), 2)
            if not (
                scale == "adverse_ratio"
                and 1 - lowered.bounds(alpha)[0] < floor
                and _bounds(scale, raised, lowered, shared)[0] <= 1
            ):
                yield Breach(high, low, scale, bound, limit)


def shown_misses(estimates: Sequence[Estimate], bar: Bar, alpha: float) -> Iterator[Breach]:
    """Where the bounds show that these groups miss the bar, however the blanks are filled in.

    If the bar is truly cleared, there is any at all with a chance of at most `alpha`. A pair has
    twice the share of one bound, as it can sit at two limits at once. Groups without a value are
    passed over.
    """
    known = [group for group, estimate in enumerate(estimates) if estimate.value is not None]
    with_ratios = have_ratios([estimates[group] for group in known])
    for high, low in itertools.permutations(known, 2):
        lowered, raised = _filled(estimates[high], 0), _filled(estimates[low], 1)
        if lowered.defined_value > raised.defined_value:
            for scale, limit in _limits(bar):
                if scale != "ratio" or with_ratios:
                    bound = _bounds(scale, lowered, raised, alpha / math.perm(len(known), 2))[0]
                    if _is_beyond(scale, bound, limit):
                        yield Breach(high, low, scale, bound, limit)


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
    """
    highs, ratios = np.array(claimed, dtype=float), None
    lows = highs[:, None]
    gaps = np.maximum(highs - lows + tolerance, 0)
    lines = [Line.of("gap", gaps)]
    if ratio_tolerance is not None and have_ratios(estimates):
        over_zero = np.where(lows > 0, math.inf, 1) + np.zeros(len(highs))
        ratios = np.minimum(np.divide(lows, highs, over_zero, where=highs > 0) - ratio_tolerance, 1)
        lines.append(Line.of("ratio", ratios))
    for high, low in _pairs_in_doubt(estimates, lines, alpha):
        if (bound := _widest_difference(estimates, high, low, alpha)) > gaps[low, high]:
            yield Breach(high, low, "difference", bound, float(gaps[low, high]))
        if ratios is not None:
            bound = ratio_bounds(_filled(estimates[low], 0), _filled(estimates[high], 1), alpha)[0]
            if bound < ratios[low, high]:
                yield Breach(high, low, "ratio", bound, float(ratios[low, high]))


def _pairs_in_doubt(
    estimates: Sequence[Estimate], lines: Sequence[Line], alpha: float
) -> Iterator[tuple[int, int]]:
    """Each higher and lower group, but for those whose bounds lie well above every line.

    A line may hold a matrix of limits, by the lower group and then the higher.
    """
    is_clear = np.eye(len(estimates), dtype=bool)
    if have_ratios(estimates):
        lowered, raised = ([_filled(estimate, end) for estimate in estimates] for end in (0, 1))
        rounding = 1e-9 * max((abs(estimate.defined_value) for estimate in raised), default=0)
        rooms = [
            lower_bounds_of_pairs(lowered, raised, alpha, line.slope) > line.offset + rounding
            for line in lines
        ]
        is_clear |= np.all(rooms, axis=0)
    for high, row in enumerate(is_clear.T):
        yield from ((high, low) for low in np.flatnonzero(~row).tolist())


def interval_on(scale: Scale, high: Estimate, low: Estimate, tail: float) -> Interval:
    """Bounds on two groups' gap, ratio or adverse ratio, with their blanks left aside."""
    ends = _bounds("difference" if scale == "gap" else scale, high, low, tail)
    return min(ends), max(ends)


def worst_bound(scale: Scale, pair: Sequence[Estimate], alpha: float) -> float:
    """The one-sided bound that an all-clear must show, whichever of the two is really higher."""
    ends = [
        end
        for high, low in itertools.permutations(pair)
        for end in interval_on(scale, _filled(high, 1), _filled(low, 0), alpha)
    ]
    return min(ends) if scale == "ratio" else max(ends)


def have_ratios(estimates: Sequence[Estimate]) -> bool:
    """False for a signed metric, and where a value is negative."""
    return all(e.has_ratios and (e.value is None or e.value >= 0) for e in estimates)


def adverse_ratio_bounds(high: Estimate, low: Estimate, tail: float) -> Interval:
    """Bounds on (1 − low) / (1 − high), for two rates of favourable decisions."""
    return ratio_bounds(_unfavourable(low), _unfavourable(high), tail)


def _limits(bar: Bar) -> list[tuple[str, float]]:
    return [("difference" if name == "gap" else name, limit) for name, limit in bar.limits.items()]


def _is_beyond(scale: str, bound: float, limit: float) -> bool:
    return not (bound >= limit if scale == "ratio" else bound <= limit)


def _bounds(scale: str, high: Estimate, low: Estimate, tail: float) -> Interval:
    """The bound for the two groups at their closest, and the one for them at their farthest."""
    values = low.defined_value, high.defined_value
    if not math.isfinite(values[1] - values[0]):
        return (1.0, 0.0) if scale == "ratio" else (0.0, math.inf)
    if scale == "ratio":
        farthest, closest = ratio_bounds(low, high, tail)
        exact = ratio_of if values[1] > 0 else _ratio
    else:
        on_scale = difference_bounds if scale == "difference" else adverse_ratio_bounds
        closest, farthest = on_scale(high, low, tail)
        exact = gap_of if scale == "difference" else adverse_ratio_of
    # Values without sampling error may sit exactly at a limit, where rounding must not decide.
    (low_down, low_up), (high_down, high_up) = low.bounds(tail), high.bounds(tail)
    return (
        exact(*values) if (low_up, high_down) == values else closest,
        exact(*values) if (low_down, high_up) == values else farthest,
    )


def _widest_difference(estimates: Sequence[Estimate], high: int, low: int, alpha: float) -> float:
    bound = _bounds("difference", _filled(estimates[high], 1), _filled(estimates[low], 0), alpha)[1]
    if not estimates[high].picked:
        return bound
    # This pair may differ more at another threshold, but by no more than the widest gap.
    values = [estimate.defined_value for estimate in estimates]
    return bound + max(values) - min(values) - (values[high] - values[low])


def _filled(estimate: Estimate, end: int) -> Estimate:
    if estimate.with_blanks is None:
        return estimate
    return replace(estimate, value=estimate.with_blanks[end])


def _unfavourable(rate: Estimate) -> Estimate:
    lowest, highest = rate.limits or (0.0, 1.0)
    value, limits = 1 - rate.defined_value, (1 - highest, 1 - lowest)
    return replace(rate, value=value, max_influence=rate.max_influence[::-1], limits=limits)


def _ratio(low: float, high: float) -> float:
    if high > 0:
        return low / high
    return math.inf if low > 0 else 1.0
