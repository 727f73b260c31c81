"""A metric's value in one group, and confidence bounds on it, on differences and on ratios.

A rate gets Clopper and Pearson's exact bounds, since normal ones clear too many small groups. A
mean gets score bounds, as in Wilson's interval, which widen towards the side of its rare rows.
Bounds on two groups are recovered from each group's own (MOVER). So they keep those safeguards,
whatever the metric.

With units, the one hit that Clopper and Pearson add to the sample becomes one whole unit of hits,
as heavy as those that the variance comes from. So a bound allows for a kind of person that the
sample missed. The variance of a unit with two groups counts twice, which covers any link between
its parts.

References
----------
Clopper and Pearson (1934). The use of confidence or fiducial limits illustrated in the case of the
    binomial. *Biometrika* 26.
Wilson (1927). Probable inference, the law of succession, and statistical inference. *JASA* 22.
Kish (1965). *Survey Sampling*. Wiley.
Zou and Donner (2008). Construction of confidence limits about effect measures: a general approach.
    *Statistics in Medicine* 27.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Interval = tuple[float, float]
Floats = NDArray[np.float64]

#: A group with fewer rows is marked as small, and can rule out an all-clear.
FEWEST_ROWS = 30
#: No result shows an amount that rests on fewer people.
FEWEST_PEOPLE = 5

# Tuned. After a change, check the figures of experiments/amounts.py and hard_amounts.py.
#: A sample understates a long tail, so the skew that it shows counts this many times.
SKEW_FACTOR = 2.25
#: A bound must hold on each side alone, which asks this much more of the skew than a test does.
BOUND_FACTOR = 1.75
_ROWS_A_VALUE = 3
_ONE_SIGMA = 0.1587


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """One group's value. Its precision is in `effective_n`, a `standard_error` or `margins`."""

    value: float | None
    #: The rows that the value rests on: for a rate, its denominator.
    rows: int
    #: The size of a binomial sample that would be as precise; for a rate, `rows`.
    effective_n: float | None = None
    standard_error: float | None = None
    #: From a tail's chance to how far the bounds lie below and above the value.
    margins: Callable[[float], Interval] | None = field(default=None, compare=False, repr=False)
    #: Gives the bias that a bootstrap shows. An average over strata must allow for it.
    bias: Callable[[], float] | None = field(default=None, compare=False, repr=False)
    #: For a mean or median of amounts, the standard deviation of the rows.
    spread: float | None = None
    #: With units or weights, how many equal, independent units it is worth (Kish's number).
    kish_n: float | None = None
    #: The summed weight of its rows, where that may differ from their number.
    weight: float | None = None
    #: How far one more row or unit could lower the value, and raise it. A sample can miss a
    #: rare kind altogether, and its standard error is then far too small.
    max_influence: Interval = (0.0, 0.0)
    #: Of the standard error, if it rests on fewer parts than there are rows.
    degrees_of_freedom: int | None = None
    #: The rows of the rarer class, if the value needs both positives and negatives.
    rarer_rows: int | None = None
    #: The lowest and highest value that the metric can take, if known.
    limits: Interval | None = None
    #: Set where the value was picked as the most extreme point of a distribution function.
    picked: bool = False
    #: The value moves in jumps, as a median of pay in bands does.
    is_discrete: bool = False
    #: The lowest and highest value that filling in the table's blanks could give, if it has any.
    with_blanks: Interval | None = None
    #: Why the value is undefined.
    reason: str | None = None

    def bounds(self, tail: float) -> Interval:
        """A lower and an upper bound, each of which is wrong with probability `tail`."""

        value = self.defined_value
        if self.picked:  # Dvoretzky-Kiefer-Wolfowitz holds at every point at once.
            margin = math.sqrt(math.log(1 / tail) / (2 * self.fewest_rows or 1))
            return value - margin, value + margin
        if self.effective_n is not None and self.kish_n is not None:
            design = (
                self.effective_n,
                1 / sum(self.max_influence) if any(self.max_influence) else self.kish_n,
                tail,
            )
            return 1 - _highest_rate(1 - value, *design), _highest_rate(value, *design)
        if self.effective_n is not None:
            return binomial_bounds(value * self.effective_n, self.effective_n, tail)
        lowest, highest = self.limits or (-math.inf, math.inf)
        if self.margins:
            below, above = self.margins(tail)
        else:
            freedom = self.degrees_of_freedom or self.rows - 1
            below, above = score_margins(
                self.standard_error or 0.0, self.max_influence, freedom, tail
            )
        return max(value - below, lowest), min(value + above, highest)

    @property
    def fewest_rows(self) -> int:
        """The count that limits the value's precision."""
        fewest = self.rows if self.rarer_rows is None else self.rarer_rows
        return fewest if self.kish_n is None else min(fewest, round(self.kish_n))

    @property
    def has_ratios(self) -> bool:
        """False for a signed metric, and for a value picked for its difference alone."""
        return not self.picked and (self.limits is None or self.limits[0] >= 0)

    @property
    def defined_value(self) -> float:
        if self.value is None:
            raise ValueError(f"The value is undefined: {self.reason}")
        return self.value

    @property
    def row_variance(self) -> float:
        """The value's variance times `rows`."""
        if self.margins:
            return (sum(self.margins(_ONE_SIGMA)) / 2) ** 2 * self.rows
        if self.effective_n is None:
            return (self.standard_error or 0.0) ** 2 * self.rows
        return self.defined_value * (1 - self.defined_value) * self.rows / self.effective_n

    def as_part_of(self, whole: "Estimate") -> Self:
        """The same mean of amounts, allowing for the rare rows that its group has, and it may lack.

        The whole group shows its tail well, so the safety factors of a small sample fall away.
        """
        if self.margins or not self.value or not whole.value:
            return self
        factor = (whole.kish_n or whole.rows) / (self.kish_n or self.rows)
        factor *= self.value / whole.value if min(self.value, whole.value) > 0 else 1
        max_influence = np.maximum(self.max_influence, np.multiply(whole.max_influence, factor))
        down, up = (max_influence / (SKEW_FACTOR * BOUND_FACTOR)).tolist()
        return replace(self, max_influence=(down, up))

    def without_error(self) -> Self:
        """For a whole population, whose bounds allow for its blanks alone."""
        ends = self.with_blanks or (self.defined_value, self.defined_value)
        known = replace(self, effective_n=None, kish_n=None, margins=lambda _: (0.0, 0.0))
        # A lower limit under zero is what marks a metric as signed.
        return replace(known, limits=ends) if self.has_ratios else known

    def scaled(self, factor: float) -> Self:
        """The same value, as if it rested on `factor` times as many rows."""
        return replace(
            self,
            rows=max(1, round(self.rows * factor)),
            effective_n=self.effective_n and self.effective_n * factor,
            kish_n=self.kish_n and self.kish_n * factor,
            standard_error=self.standard_error and self.standard_error / math.sqrt(factor),
            margins=self.margins and partial(_narrowed, self.margins, math.sqrt(factor)),
            max_influence=(self.max_influence[0] / factor, self.max_influence[1] / factor),
            rarer_rows=self.rarer_rows and max(1, round(self.rarer_rows * factor)),
        )


def _narrowed(margins: Callable[[float], Interval], factor: float, tail: float) -> Interval:
    below, above = margins(tail)
    return below / factor, above / factor


def score_margins(error: float, max_influence: Interval, freedom: float, tail: float) -> Interval:
    """As in Wilson's interval, the variance is the one at the bound.

    The most extreme rows take the value there: margin² = t²(error² + margin · max_influence).
    """
    from scipy import special

    if not (error or any(max_influence)) or freedom < 1:
        # A sample without any spread says nothing about the spread of its population.
        return math.inf, math.inf
    t = float(special.stdtrit(freedom, tail))
    below, above = (t * t * r / 2 + math.hypot(t * t * r / 2, t * error) for r in max_influence)
    return below, above


def tail_influence(skews: Floats, tails: Floats, own: Floats | float) -> Floats:
    """A `max_influence` for values without limits, from a group's skew and from the table's tails.

    A small group can miss a rare, large value that the table shows to exist. `tails` is what one
    row from either tail of the table would do to its value, and `own` is what one of its own rows
    typically does. Tails of equal length cancel, unless the group looks steadier than they make
    likely. On their first axis, the arrays have the way down and then the way up.
    """
    lopsided, unseen = (tails - tails[::-1]) / 1.5, tails.min(axis=0) / 2.5 - own
    return np.asarray(np.maximum(np.maximum(BOUND_FACTOR * skews, lopsided), unseen).clip(0))


@lru_cache(maxsize=4096)  # Each group meets every other.
def binomial_bounds(hits: float, trials: float, tail: float) -> Interval:
    """Clopper and Pearson's exact bounds."""
    from scipy import special

    misses = trials - hits
    low = special.betaincinv(hits, misses + 1, tail) if hits > 1e-9 else 0.0
    high = special.betaincinv(hits + 1, misses, 1 - tail) if misses > 1e-9 else 1.0
    return float(low), float(high)


@lru_cache(maxsize=4096)
def _highest_rate(rate: float, trials: float, units: float, tail: float) -> float:
    """An upper bound for units of unequal size, which for single rows is Clopper and Pearson's.

    Their bound adds one hit to the sample, and takes a quantile of the beta distribution with the
    mean and variance that result. This one adds a whole unit of hits, so large that `units` of
    them would make up the sample. It therefore allows for a kind of unit that the sample missed,
    which a design effect alone does not.
    """
    from scipy import special

    if rate > 1 - 1e-12:
        return 1.0
    mean = (units * rate + 1) / (units + 1)
    squares = units**2 * rate * (1 - rate) / trials + units * (mean - rate) ** 2 + (1 - mean) ** 2
    size = mean * (1 - mean) * (units + 1) ** 2 / squares
    return float(special.betaincinv(mean * size, (1 - mean) * size, 1 - tail))


def difference_bounds(first: Estimate, second: Estimate, tail: float) -> Interval:
    """Bounds on first − second, by the method of variance estimates recovery (MOVER).

    It adds margins in quadrature, as suits normal errors (Zou and Donner 2008). Two discrete
    values may well have each jumped by a whole margin. So the ends of their intervals are
    compared, each with half of the risk.
    """
    if first.is_discrete and second.is_discrete:
        (a_low, a_high), (b_low, b_high) = first.bounds(tail / 2), second.bounds(tail / 2)
        return a_low - b_high, a_high - b_low
    a, (a_low, a_high) = first.defined_value, first.bounds(tail)
    b, (b_low, b_high) = second.defined_value, second.bounds(tail)
    return a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)


def lower_bounds_of_pairs(
    firsts: Sequence[Estimate], seconds: Sequence[Estimate], tail: float, slope: Any = 1
) -> Floats:
    """The lower end of `difference_bounds` for every first − slope · second, as a matrix.

    A thousand groups make a million pairs, and yet need only two thousand bounds.
    """

    def margins(tail: float) -> tuple[Floats, Floats]:
        below = np.array([e.defined_value - e.bounds(tail)[0] for e in firsts])
        above = np.array([e.bounds(tail)[1] - e.defined_value for e in seconds])
        return below[:, None], slope * above

    a, b = (np.array([e.defined_value for e in side]) for side in (firsts, seconds))
    are_discrete = np.outer([e.is_discrete for e in firsts], [e.is_discrete for e in seconds])
    with np.errstate(invalid="ignore"):  # A bound that is undefined is NaN.
        margin = np.hypot(*margins(tail))
        if are_discrete.any():
            margin = np.where(are_discrete, np.add(*margins(tail / 2)), margin)
        return np.asarray(a[:, None] - slope * b - margin)


def has_few_values(amounts: Floats, rows: int) -> bool:
    """Whether ties are the rule, so that a quantile of these amounts moves in jumps."""
    return _ROWS_A_VALUE * len(pd.unique(amounts)) <= rows


def standardised_difference(first: Estimate, second: Estimate) -> float | None:
    """first − second over the root mean square of their spreads, so that sizes play no part."""
    if first.spread is None or second.spread is None:
        return None
    spread = math.hypot(first.spread, second.spread) / math.sqrt(2)
    return (first.defined_value - second.defined_value) / spread if spread else None


def ratio_bounds(first: Estimate, second: Estimate, tail: float) -> Interval:
    """Bounds on first / second: the ratios r at which MOVER's bounds on first − r·second hold 0."""
    inverse = _lowest_ratio(second, first, tail)
    return _lowest_ratio(first, second, tail), 1 / inverse if inverse > 0 else math.inf


def _lowest_ratio(first: Estimate, second: Estimate, tail: float) -> float:
    tail /= 2 if (are_discrete := first.is_discrete and second.is_discrete) else 1
    a, a_low = first.defined_value, first.bounds(tail)[0]
    b, b_high = second.defined_value, second.bounds(tail)[1]
    if a_low <= 0 or not math.isfinite(b_high):
        return 0.0
    if not b_high:
        return math.inf
    if are_discrete:
        return a_low / b_high
    # The smaller root of (a − rb)² = (a − a_low)² + r²(b_high − b)², in its stable form.
    constant, quadratic = a_low * (2 * a - a_low), b_high * (2 * b - b_high)
    return constant / (a * b + math.sqrt(max((a * b) ** 2 - constant * quadratic, 0)))
