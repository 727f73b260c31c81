"""When nothing rejects: is the benchmark shown to be consistent, and if not, what would do it?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fairness_adversary.measuring.criteria import FOUR_FIFTHS, gap_and_ratio
from fairness_adversary.measuring.equivalence import Breach, breaches
from fairness_adversary.measuring.estimates import FEWEST_ROWS, Estimate
from fairness_adversary.measuring.power import MOST_ROWS, least
from fairness_adversary.results.base import Reason

#: Estimates by group, for each part of a metric.
Parts = Mapping[str, Sequence[Estimate]]

#: Bounds that are to clear four times in five need this many more standard errors of room.
_ROOM = 0.84
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Tolerances:
    """What an all-clear must show."""

    difference: float = 0.1
    ratio: float = 0.15
    alpha: float = 0.05
    #: If the benchmark's ratio is at least this, the true ratio must be shown to be so too.
    bar: float = FOUR_FIFTHS
    #: A group with a smaller share of every table is left out of the gap and the ratio.
    min_share: float = 0.0

    def binds(self, shown: Parts) -> bool:
        """Does the benchmark clear the bar, so that the truth must too?"""
        ratio = gap_and_ratio(shown.values())[1]
        return self.bar > 0 and ratio is not None and ratio >= self.bar - _ROUNDING

    def breach(self, trusted: Parts, shown: Parts) -> tuple[str, Breach] | None:
        """The first bound that does not clear its limit, with the part of the metric."""
        for part, estimates in shown.items():
            claimed = [estimate.defined_value for estimate in estimates]
            for found in breaches(
                trusted[part],
                claimed,
                tolerance=self.difference,
                ratio_tolerance=self.ratio if min(claimed) >= 0 else None,
                alpha=self.alpha,
            ):
                return part, found
        for part in shown if self.binds(shown) else ():
            for found in breaches(
                trusted[part],
                [1.0] * len(shown[part]),
                tolerance=math.inf,
                ratio_tolerance=1 - self.bar + _ROUNDING,
                alpha=self.alpha,
            ):
                return part, replace(found, scale="bar", limit=self.bar)
        return None


def doubt(
    names: Sequence[str], shown: Parts, trusted: Parts | None, tolerances: Tolerances
) -> str | None:
    """Why the benchmark cannot be called consistent, or None if it can."""
    if thin := _thin_group(names, shown, "benchmark"):
        return thin
    if trusted is None:
        return Reason("no_trusted_decisions")
    if thin := _thin_group(names, trusted, "reference"):
        return thin
    if found := tolerances.breach(trusted, shown):
        part, breach = found
        return Reason(f"{breach.scale}_doubted", metric=part, **breach.facts(names))
    return None


def _thin_group(names: Sequence[str], parts: Parts, table: str) -> str | None:
    for part, estimates in parts.items():
        for name, estimate in zip(names, estimates, strict=True):
            place = {"table": table, "group": name, "metric": part}
            if estimate.value is None:
                return Reason("group_without_value", cause=estimate.reason, **place)
            if estimate.rows < FEWEST_ROWS:
                return Reason("thin_group", rows=estimate.rows, **place)
    return None


def rows_to_clear(
    basis: Parts, basis_rows: int, shown: Parts, tolerances: Tolerances
) -> int | None:
    """The reference rows at which the bounds would likely clear, were `basis` the truth."""
    from scipy import special

    estimates = [estimate for part in basis.values() for estimate in part]
    claims = [estimate for part in shown.values() for estimate in part]
    if any(estimate.value is None for estimate in (*estimates, *claims)):
        return None
    tail = float(special.ndtr(special.ndtri(tolerances.alpha) - _ROOM))
    strict = replace(tolerances, alpha=tail)

    def clears(log_rows: float) -> bool:
        factor = math.exp(log_rows) / basis_rows
        scaled = {part: [e.scaled(factor) for e in basis[part]] for part in shown}
        return not strict.breach(scaled, shown)

    # The rarest group's count varies too, so aim a standard deviation above the minimum.
    fewest = (FEWEST_ROWS + math.sqrt(FEWEST_ROWS)) * basis_rows / min(e.rows for e in estimates)
    log_rows = least(clears, math.log(fewest), math.log(MOST_ROWS))
    return None if log_rows is None else math.ceil(math.exp(log_rows))
