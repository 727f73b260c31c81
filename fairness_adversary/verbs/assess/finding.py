"""Tells a gap that is shown from one shown to be small, and both from too little data."""

from collections.abc import Mapping
from dataclasses import dataclass

from fairness_adversary.measuring.equivalence import breaches
from fairness_adversary.measuring.estimates import FEWEST_ROWS, Estimate
from fairness_adversary.wording import number


@dataclass(frozen=True)
class Limits:
    tolerance: float
    ratio_tolerance: float | None
    alpha: float

    def doubt(self, metric: str, estimates: Mapping[str, Estimate]) -> str | None:
        """Why the gap between these groups is not shown to be within the limits, if it is not."""
        if len(estimates) < 2:
            return "there are not two groups to compare"
        for name, estimate in estimates.items():
            if estimate.value is None:
                return f"the {metric} of {name!r} is undefined"
            # Unlike exact bounds, those from a standard error are not trusted in a small group.
            if estimate.standard_error is not None and estimate.rows < FEWEST_ROWS:
                return f"the {metric} of {name!r} rests on fewer than {FEWEST_ROWS} rows"
        found = breaches(
            list(estimates.values()),
            [1.0] * len(estimates),
            tolerance=self.tolerance,
            ratio_tolerance=self.ratio_tolerance,
            alpha=self.alpha,
        )
        if (breach := next(found, None)) is None:
            return None
        high, low = (repr(list(estimates)[group]) for group in (breach.high, breach.low))
        if breach.scale == "difference":
            return (
                f"the {metric} of {high} may exceed that of {low} by "
                f"{number(breach.bound) if breach.bound < float('inf') else 'any amount'}, "
                f"against a tolerance of {breach.limit:g}"
            )
        return (
            f"the {metric} of {low} over that of {high} may be as low as {number(breach.bound)}, "
            f"against a least ratio of {breach.limit:g}"
        )
