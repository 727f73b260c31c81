"""When nothing rejects: is the benchmark shown to be consistent, and if not, what would do it?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairness_adversary.measuring.equivalence import Breach, breaches
from fairness_adversary.measuring.estimates import FEWEST_ROWS, Estimate
from fairness_adversary.measuring.power import MOST_ROWS, least
from fairness_adversary.results.base import Reason

#: Estimates by group, for each part of a metric.
Parts = Mapping[str, Sequence[Estimate]]

#: Bounds that are to clear four times in five need this many more standard errors of room.
_ROOM = 0.84


@dataclass(frozen=True)
class Tolerances:
    difference: float = 0.1
    ratio: float = 0.15
    alpha: float = 0.05

    def breach(self, trusted: Sequence[Estimate], shown: Sequence[Estimate]) -> Breach | None:
        claimed = [estimate.defined_value for estimate in shown]
        found = breaches(
            trusted,
            claimed,
            tolerance=self.difference,
            ratio_tolerance=self.ratio if min(claimed) >= 0 else None,
            alpha=self.alpha,
        )
        return next(found, None)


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
    for part in shown:
        if breach := tolerances.breach(trusted[part], shown[part]):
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
    strict = Tolerances(tolerances.difference, tolerances.ratio, tail)

    def clears(log_rows: float) -> bool:
        factor = math.exp(log_rows) / basis_rows
        return not any(
            strict.breach([estimate.scaled(factor) for estimate in basis[part]], shown[part])
            for part in shown
        )

    # The rarest group's count varies too, so aim a standard deviation above the minimum.
    fewest = (FEWEST_ROWS + math.sqrt(FEWEST_ROWS)) * basis_rows / min(e.rows for e in estimates)
    log_rows = least(clears, math.log(fewest), math.log(MOST_ROWS))
    return None if log_rows is None else math.ceil(math.exp(log_rows))
