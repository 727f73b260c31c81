"""The result of `assess`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from fairness_adversary.measuring.bar import Bar
from fairness_adversary.reports.result import Interval, Result, Verdicts, flat
from fairness_adversary.verbs.assess import assess_sections, assess_words

Finding = Literal["gap_shown", "below_tolerance", "too_little_data"]
#: A miss of the bar is "shown", or else "chance" could account for it, or else "blanks" could.
Miss = Literal["shown", "chance", "blanks"]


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
    gap: float
    ratio: float | None
    adverse_ratio: float | None
    #: Adjusted for the whole search, and for every other test of the run.
    pvalue: float
    at_floor: bool


@dataclass(frozen=True, kw_only=True)
class Search:
    """How far the search for subgroups went."""

    columns: tuple[str, ...]
    #: The subgroups with enough rows of two groups, and all such pairs of groups in them.
    subgroups: int
    comparisons: int
    #: The part of the run's risk of a false alarm that the search had.
    alpha: float


@dataclass(frozen=True, kw_only=True)
class ImpactRow:
    name: str
    rows: int
    favorable: int
    rate: float | None
    #: The rate over that of the best-off group.
    impact_ratio: float | None
    small: bool
    left_out: bool
    reason: str | None
    rate_interval: Interval | None = None
    impact_ratio_interval: Interval | None = None
    under_four_fifths: bool | None = None
    #: Rows without a decision, which are no part of `rows`.
    undecided: int = 0


@dataclass(frozen=True, kw_only=True)
class ImpactTable:
    """Selection rates by one attribute, or by the intersection of all."""

    attribute: str
    groups: tuple[ImpactRow, ...]
    ratio: float | None
    unknown_rows: int
    #: However the rows of unknown group are assigned, the ratio stays in this range.
    ratio_range: Interval | None
    #: The favourable decisions among the rows of unknown group.
    unknown_favorable: int | None = None
    #: The fewest rows to omit, and the fewest decisions to change, that would take `ratio` across
    #: four-fifths. None if none would, if there is no ratio, or if the rows are weighted.
    fewest_omitted: int | None = None
    fewest_changed: int | None = None
    #: Set for one stratum's table, which has none of `ratio_range` and the fewest rows.
    stratum: str | None = None


@dataclass(frozen=True, kw_only=True)
class AssessResult(Comparison, Result):
    """`gap`, `ratio` and `pvalue` are the worst over the metric's parts and the group columns.

    They are those of the whole table. Each of the `subgroups` has its own.
    A compound metric has no `groups`, `pairs` or `strata` of its own: see its `components`.
    """

    command: ClassVar[str] = "assess"
    _verdicts = Verdicts("finding", "below_tolerance", "too_little_data", "gap_shown")
    _state = assess_words.state
    _tell = assess_words.tell
    _lay_out = assess_sections.lay_out
    _brief = assess_sections.in_brief

    metric: str
    test: str
    finding: Finding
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

    def _records(self) -> list[dict[str, Any]]:
        parts = self.components or {self.metric: self}
        return [{"metric": name, **flat(g)} for name, part in parts.items() for g in part.groups]
