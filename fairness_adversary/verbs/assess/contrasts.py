"""Which two groups decide an assessment.

A *finding* is a pair of groups whose values miss the bar, and that differ by more than chance.
The pair may be in the whole table, a stratum or a subgroup. Without a bar, a difference is enough.

A test of several groups at once shows that some differ, and not which. There a pair counts only if
its own bounds part it too, at a risk that all the pairs share. These are Fisher's protected
comparisons, with Bonferroni's correction.

A miss that is shown leads before one that chance could account for. Then the whole table comes
before a stratum or a subgroup, and one column before an intersection. Among the rest, the pair that
lies the most margins of error beyond its limit leads.

References
----------
Hochberg and Tamhane (1987). *Multiple Comparison Procedures*. Wiley.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from fairness_adversary.data import JOINER
from fairness_adversary.measuring.bar import FIGURE_OF, Line, Scale
from fairness_adversary.measuring.equivalence import interval_on, worst_bound
from fairness_adversary.measuring.estimates import FEWEST_ROWS, Estimate, difference_bounds
from fairness_adversary.verbs.assess.assess_result import Contrast, GroupValue, Miss, Pair
from fairness_adversary.verbs.assess.group_pairs import Limits, Tested

#: Of many groups, so many at each end are paired. The others lie between them.
_AT_EACH_END = 10


@dataclass(frozen=True, eq=False)
class Side:
    """One group of a pair."""

    code: int
    estimate: Estimate
    shown: GroupValue

    @classmethod
    def of(cls, code: int, name: str, estimate: Estimate, limits: Limits) -> "Side":
        return cls(code, estimate, limits.group_value(name, estimate))

    @property
    def value(self) -> float:
        return self.estimate.defined_value

    @property
    def margins(self) -> tuple[float, float]:
        """How far its interval reaches below its value, and above."""
        low, high = self.shown.interval or (-math.inf, math.inf)
        return self.value - low, high - self.value


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """Two groups that could decide the finding."""

    limits: Limits
    attribute: str
    high: Side
    low: Side
    miss: Miss | None
    #: The `miss` was judged at one part in so many of alpha.
    shares: float
    #: The test, or the bounds that stand in for one, tell the two apart.
    is_significant: bool
    pvalue: float | None = None
    at_floor: bool = False
    #: The stratum's code and name.
    stratum: tuple[int, str] | None = None
    subgroup: str | None = None
    is_withheld: bool = False

    @property
    def differs(self) -> bool:
        return self.is_significant or self.is_shown_to_miss

    @property
    def is_shown_to_miss(self) -> bool:
        return self.miss in ("shown", "blanks")

    @property
    def is_finding(self) -> bool:
        has_bar = self.limits.suited_to(self._estimates).limits
        return self.differs and (self.miss is not None or not has_bar)

    def contrast(self, scale: Scale | None, *, is_cleared: bool) -> Contrast:
        """On the scale of the limit that it misses, or else on the one given if it has that."""
        alpha, high, low = self.limits.alpha, self.high, self.low
        scale = self._scale(scale)
        figure = FIGURE_OF[scale](low.value, high.value) if high.value or scale != "ratio" else None
        is_simultaneous = self.miss == "chance" and self._is_beyond(scale)
        tail = alpha / 2 / (self.shares if is_simultaneous else 1)
        bound = worst_bound(scale, self._estimates, alpha) if is_cleared else None
        if scale == "adverse_ratio" and bound is not None and bound > self._limits[scale]:
            bound = None  # The harm is too rare to bound, and is excused.
        record = Contrast(
            attribute=self.attribute,
            metric=self.limits.metric,
            stratum=self.stratum[1] if self.stratum else None,
            subgroup=self.subgroup,
            high=high.shown,
            low=low.shown,
            scale=scale,
            limit=self._limits.get(scale),
            value=None if figure == math.inf else figure,
            interval=interval_on(scale, *self._estimates, tail),
            is_simultaneous=is_simultaneous,
            bound=bound,
            miss=self.miss,
            differs=self.differs,
            pvalue=self.pvalue,
            at_floor=self.at_floor,
        )
        if not self.is_withheld:
            return record
        # By name, as their order would tell which is the higher.
        sides = sorted((high.shown, low.shown), key=lambda side: side.name)
        first, second = (replace(side, value=None, interval=None) for side in sides)
        return replace(record, high=first, low=second, value=None, interval=None, bound=None)

    def excess(self, scale: Scale | None) -> float:
        """How far the pair lies beyond a limit, in margins of error. Over 1, its interval does too.

        It is negative within the limit. Where there is no limit, any gap is an excess.
        """
        scale = self._scale(scale)
        line = Line.of(scale, self._limits.get(scale, 0))
        shortfall = line.at(self.high.value) - self.low.value
        toward = int(shortfall > 0)
        margin = math.hypot(line.slope * self.high.margins[1 - toward], self.low.margins[toward])
        return float(shortfall / max(margin, 1e-300))

    def _scale(self, wanted: Scale | None) -> Scale:
        if self.miss is None:
            return wanted if wanted and wanted in self._limits else next(iter(self._limits), "gap")
        missed = self.limits.missed_by(self._estimates)
        return missed[0] if len(missed) == 1 else next(filter(self._is_beyond, missed), missed[0])

    def _is_beyond(self, scale: Scale) -> bool:
        """Whether the pair's own interval lies wholly beyond this limit."""
        low, high = interval_on(scale, *self._estimates, self.limits.alpha / 2)
        return high < self._limits[scale] if scale == "ratio" else low > self._limits[scale]

    @cached_property
    def _limits(self) -> dict[Scale, float]:
        return self.limits.applied_to(self._estimates).limits

    @property
    def _estimates(self) -> tuple[Estimate, Estimate]:
        return self.high.estimate, self.low.estimate


def deciding(candidates: Iterable[Candidate], scale: Scale | None) -> Candidate | None:
    """The finding that is best shown. If there is none, the pair that comes nearest to one."""

    def standing(one: Candidate) -> tuple[bool, ...]:
        misses = one.miss is not None
        return (
            one.is_finding,
            not one.is_withheld,
            one.is_shown_to_miss,
            one.stratum is None and one.subgroup is None,
            misses,
            # An intersection mostly repeats the miss of one of its columns, in fewer rows.
            misses and one.differs and JOINER not in one.attribute,
            # Two groups that differ, and may well miss, say more than a tiny group's wide interval.
            not misses and one.differs and one.excess(scale) > -1,
        )

    standings = {one: standing(one) for one in candidates}
    best = max(standings.values(), default=None)
    rivals = (one for one, own in standings.items() if own == best)
    return max(rivals, key=lambda one: one.excess(scale), default=None)


def of_pair(tested: Tested, pair: Pair, sides: Iterable[Side]) -> Candidate:
    """Two groups of the whole table."""
    low, high = sorted(sides, key=lambda side: side.value)
    candidate = Candidate(
        limits=tested.limits,
        attribute=tested.grouping.attribute,
        high=high,
        low=low,
        miss=pair.miss,
        shares=tested.shares,
        is_significant=pair.pvalue is not None and pair.pvalue <= tested.limits.alpha,
        pvalue=pair.pvalue,
        at_floor=pair.at_floor,
    )
    if pair.pvalue is not None:
        return candidate
    return _protected(candidate, tested, tested.evidence.pvalue, len(tested.grouping.compared), 1)


def among(
    tested: Tested, estimates: Mapping[int, Estimate], pvalue: float | None, *, tables: int = 1
) -> Iterator[Candidate]:
    """The likeliest pairs among groups that were tested together, in one of so many tables."""
    names, limits = tested.grouping.table.group_names, tested.limits
    sides = [Side.of(code, names[code], estimate, limits) for code, estimate in estimates.items()]
    highest = sorted(sides, key=lambda side: side.margins[0] - side.value)[:_AT_EACH_END]
    lowest = sorted(sides, key=lambda side: side.margins[1] + side.value)[:_AT_EACH_END]
    highest += sorted(sides, key=lambda side: -side.value)[:1]
    lowest += sorted(sides, key=lambda side: side.value)[:1]
    for high, low in dict.fromkeys(itertools.product(highest, lowest)):
        if (high.value, high.code) > (low.value, low.code):
            shares = tested.factor * math.comb(len(sides), 2) * tables
            candidate = Candidate(
                limits=limits,
                attribute=tested.grouping.attribute,
                high=high,
                low=low,
                miss=limits.miss([high.estimate, low.estimate], shares),
                shares=shares,
                is_significant=False,
            )
            yield _protected(candidate, tested, pvalue, len(sides), tables)


def _protected(
    candidate: Candidate, tested: Tested, pvalue: float | None, groups: int, tables: int
) -> Candidate:
    """The candidate with what a test of so many groups together shows of it."""
    alpha, together = tested.limits.alpha, tested.adjusted(pvalue)
    rejects = together["pvalue"] is not None and together["pvalue"] <= alpha
    if groups == 2:
        return replace(candidate, is_significant=rejects, **together)
    high, low = (_with_bounds(side.estimate) for side in (candidate.high, candidate.low))
    is_parted = (
        rejects and difference_bounds(high, low, alpha / math.perm(groups, 2) / tables)[0] > 0
    )
    return replace(candidate, is_significant=is_parted)


def _with_bounds(estimate: Estimate) -> Estimate:
    """Amounts without any spread, as on a pay scale, have no bounds. Enough of them are exact."""
    is_fixed = estimate.standard_error == 0 and not any(estimate.max_influence)
    return (
        estimate.without_error() if is_fixed and estimate.fewest_rows >= FEWEST_ROWS else estimate
    )
