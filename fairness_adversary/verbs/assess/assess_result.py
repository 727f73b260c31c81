"""The result of `assess`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from fairness_adversary.measuring.bar import Bar, Scale
from fairness_adversary.reports.blocks import Interval, Mark
from fairness_adversary.reports.glossary import subject_of
from fairness_adversary.reports.result import Result, Trend, Verdicts, flat
from fairness_adversary.reports.short_form import PublishedAudit
from fairness_adversary.verbs.assess.impact_result import ImpactTable
from fairness_adversary.verbs.assess.impact_tables import published

Finding = Literal["gap_shown", "below_tolerance", "too_little_data"]
#: A miss of the bar is "shown", or else "chance" could account for it, or else "blanks" could.
Miss = Literal["shown", "chance", "blanks"]
_WORST = {"ratio": "lowest ratio", "gap": "widest gap", "adverse_ratio": "highest adverse ratio"}


@dataclass(frozen=True, kw_only=True)
class Group:
    name: str
    rows: int
    #: The rows that the value rests on, such as the positives of a true positive rate.
    counted: int
    value: float | None
    interval: Interval | None
    reason: str | None
    #: Under `min_share`: listed, but no part of the gap, the ratio or the test.
    left_out: bool
    #: With units or weights, how many equal, independent units its rows are worth.
    effective_units: float | None = None


@dataclass(frozen=True, kw_only=True)
class Pair:
    """`difference` is first − second and `ratio` is first / second."""

    first: str
    second: str
    #: Within strata, both are averaged over the strata that they share, with the same weights.
    first_value: float | None = None
    second_value: float | None = None
    difference: float
    difference_interval: Interval
    ratio: float | None
    ratio_interval: Interval | None
    #: Adjusted for the number of pairs, and for every other test of the run.
    pvalue: float | None
    reason: str | None
    #: The p-value is the least that its method can give, and so reads "p < …".
    at_floor: bool = False
    #: The higher rate of unfavourable decisions over the lower. None where that is unbounded.
    adverse_ratio: float | None = None
    adverse_ratio_interval: Interval | None = None
    #: For amounts, the difference in standard deviations of the rows.
    standardised_difference: float | None = None
    #: None if the two values clear the bar.
    miss: Miss | None = None

    def interval_of(self, scale: Scale) -> Interval | None:
        """The interval of its gap, its lower value over its higher, or its adverse ratio."""
        if scale == "adverse_ratio":
            return self.adverse_ratio_interval
        if scale == "gap":
            low, high = self.difference_interval
            return (low, high) if self.difference >= 0 else (-high, -low)
        if self.ratio_interval is None or self.difference <= 0:
            return self.ratio_interval
        high, low = (1 / end if end else math.inf for end in self.ratio_interval)
        return low, high


@dataclass(frozen=True, kw_only=True)
class GroupValue:
    """A group's value in one stratum or subgroup."""

    name: str
    counted: int
    #: None for an amount that rests on fewer than five people.
    value: float | None
    interval: Interval | None


@dataclass(frozen=True, kw_only=True)
class Stratum:
    name: str
    gap: float | None
    ratio: float | None
    #: Adjusted for the number of strata, and for every other test of the run.
    pvalue: float | None
    #: Its own rows show that its groups clear the bar.
    cleared: bool
    reason: str | None
    groups: tuple[GroupValue, ...]
    at_floor: bool = False


@dataclass(frozen=True, kw_only=True)
class Within:
    """The strata taken together."""

    #: Of the common gap alone, unadjusted: Cochran, Mantel and Haenszel's test.
    common_pvalue: float | None
    #: What the rows show if the strata are ignored.
    pooled_gap: float | None
    pooled_ratio: float | None
    #: The root mean square of the strata's gaps without their chance part, for the worst pair.
    typical_gap: float | None
    typical_gap_bound: float | None
    #: The share of the strata's weight behind it: those with two units of each group.
    typical_gap_covers: float | None
    #: The strata that hold two groups or more, and those of them that are `cleared`.
    compared: int
    cleared: int
    #: The rows in strata that hold one group.
    uncompared_rows: int


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One metric across the groups.

    With strata, `gap`, `ratio` and `pairs` are those common to the strata, and `pvalue` also
    covers each stratum's own gap. The `groups` pool the strata.
    """

    gap: float | None
    ratio: float | None
    statistic: float | None
    pvalue: float | None
    #: Why something here is undefined.
    reason: str | None
    groups: tuple[Group, ...]
    pairs: tuple[Pair, ...]
    #: With the blanks filled in at their worst. None without blanks, or if there is no limit.
    worst_gap: float | None = None
    worst_ratio: float | None = None
    #: Of more than 1,000 strata, those with the smallest p-values and then the most rows.
    strata: tuple[Stratum, ...] = ()
    within: Within | None = None
    at_floor: bool = False
    #: Only for rates of favourable decisions. None too if some group is never refused.
    adverse_ratio: float | None = None


@dataclass(frozen=True, kw_only=True)
class Subgroup:
    """Rows that share a level of one or two columns, where two groups differ and miss the bar."""

    #: In plain words, such as "region is 'north' and age is under 30".
    name: str
    columns: tuple[str, ...]
    #: The group column, or the intersection, and the part of the metric.
    attribute: str
    metric: str
    rows: int
    high: GroupValue
    low: GroupValue
    #: None, as the groups' values are, if those would give away the amounts of a few people.
    gap: float | None
    ratio: float | None
    adverse_ratio: float | None
    #: Adjusted for the whole search, and for every other test of the run.
    pvalue: float
    at_floor: bool


@dataclass(frozen=True, kw_only=True)
class Search:
    """How far the search for subgroups went."""

    columns: tuple[str, ...]
    #: Those with enough rows of two groups, under the grouping and the metric that have the most.
    subgroups: int
    #: All such pairs of groups, in all subgroups.
    comparisons: int
    #: The part of the run's risk of a false alarm that the search had.
    alpha: float


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """Two groups side by side, on one of the bar's scales."""

    #: The group column, or the intersection, and the part of the metric.
    attribute: str
    metric: str
    #: Both are None for the whole table.
    stratum: str | None
    subgroup: str | None
    #: With strata, the whole table's values are those common to the strata.
    high: GroupValue
    low: GroupValue
    scale: Scale
    #: The bar's limit on that scale, if it has one.
    limit: float | None
    #: The two values' ratio, gap or adverse ratio. None if it is withheld, or unbounded.
    value: float | None
    interval: Interval | None
    #: The interval is widened for the run's other comparisons. It is, where the pair's own would
    #: show a miss that chance could account for among so many.
    is_simultaneous: bool
    #: For an all-clear: the one-sided bound that clears the limit, with blanks at their worst.
    bound: float | None
    #: None if the two values clear the bar, or are excused as a rare harm.
    miss: Miss | None
    #: They differ by more than chance. `pvalue` is None if no test was of these two alone.
    differs: bool
    pvalue: float | None
    at_floor: bool


@dataclass(frozen=True, kw_only=True)
class AssessResult(Comparison, Result):
    """`gap`, `ratio` and `pvalue` are the worst over the metric's parts and the group columns.

    They are those of the whole table. Each of the `subgroups` has its own.
    A compound metric has no `groups`, `pairs` or `strata` of its own: see its `components`.
    """

    command: ClassVar[str] = "assess"
    _verdicts = Verdicts("finding", "below_tolerance", "too_little_data", "gap_shown")

    metric: str
    test: str
    finding: Finding
    #: The comparison that decides the finding. None if no two groups could be compared.
    deciding: Contrast | None = None
    #: The toolkit's own figure, where the metric is one of a toolkit's.
    value: float | None
    alpha: float
    bar: Bar
    components: Mapping[str, Comparison]
    #: For yes-or-no decisions: one for each group column, and last for their intersection.
    tables: tuple[ImpactTable, ...]
    unknown_rows: int
    #: With several group columns: for each and for their intersection, each part of the metric.
    attributes: Mapping[str, Mapping[str, Comparison]] = field(default_factory=dict)
    #: The rows that lack a "group", "truth", "score" or "decision" which the metric reads.
    blanks: Mapping[str, int] = field(default_factory=dict)

    #: What keeps the whole table from being shown to clear the bar, if anything does.
    obstacle: str | None = None
    #: There would be an all-clear, if the blanks were like the other rows.
    only_blanks: bool = False
    #: The clearest that the search found, without those that merely overlap a clearer one.
    subgroups: tuple[Subgroup, ...] = ()
    #: None if the search was turned off, or had nothing to search.
    search: Search | None = None
    #: The same as `tables` for each stratum; of more than 200, for those with the most rows.
    stratum_tables: tuple[ImpactTable, ...] = ()

    @property
    def comparisons(self) -> dict[tuple[str, str], Comparison]:
        """Every comparison, by its attribute and its part of the metric."""
        attribute = " & ".join(self.provenance.options.get("group") or ["group"])
        groupings = self.attributes or {attribute: self.components or {self.metric: self}}
        return {(by, name): one for by, parts in groupings.items() for name, one in parts.items()}

    def _trend(self) -> Trend:
        """The whole table's worst figure, on the scale of the bar's first limit."""
        scale: Scale = next(iter(self.bar.limits), "gap")
        value = getattr(self, scale)
        pairs = [pair for part in self.comparisons.values() for pair in part.pairs]
        interval = next((p.interval_of(scale) for p in pairs if _has_figure(p, scale, value)), None)
        limit = self.bar.limits.get(scale)
        return Trend(subject_of(self, self.metric), _WORST[scale], limit, Mark(value, interval))

    def _published(self) -> list[PublishedAudit]:
        return published(
            self.tables,
            self.stratum_tables,
            self.provenance,
            drops_groups="groups_left_out" in self.codes,
        )

    def _records(self) -> list[dict[str, Any]]:
        parts = self.components or {self.metric: self}
        return [{"metric": name, **flat(g)} for name, part in parts.items() for g in part.groups]


def _has_figure(pair: Pair, scale: Scale, value: float | None) -> bool:
    ratio = pair.ratio and min(pair.ratio, 1 / pair.ratio)
    own = {"gap": abs(pair.difference), "ratio": ratio, "adverse_ratio": pair.adverse_ratio}[scale]
    return own is not None and value is not None and math.isclose(own, value)
