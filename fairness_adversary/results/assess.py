"""The result of `assess`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from fairness_adversary.results.base import Interval, Result, flat

Finding = Literal["gap_shown", "below_tolerance", "too_little_data"]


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


@dataclass(frozen=True, kw_only=True)
class Pair:
    """`difference` is first − second and `ratio` is first / second."""

    first: str
    second: str
    difference: float
    difference_interval: Interval
    ratio: float | None
    ratio_interval: Interval | None
    #: Adjusted for the number of pairs and of components.
    pvalue: float | None
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One metric across the groups."""

    gap: float | None
    ratio: float | None
    statistic: float | None
    pvalue: float | None
    #: Why something here is undefined.
    reason: str | None
    groups: tuple[Group, ...]
    pairs: tuple[Pair, ...]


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


@dataclass(frozen=True, kw_only=True)
class ImpactTable:
    """Selection rates by one attribute, or by the intersection of all."""

    attribute: str
    groups: tuple[ImpactRow, ...]
    ratio: float | None
    unknown_rows: int
    #: However the rows of unknown group are assigned, the ratio stays in this range.
    ratio_range: Interval | None


@dataclass(frozen=True, kw_only=True)
class AssessResult(Comparison, Result):
    """A compound metric has no `groups` or `pairs` of its own: see its `components`."""

    command: ClassVar[str] = "assess"

    metric: str
    test: str
    finding: Finding
    #: The toolkit's own figure, where the metric is one of a toolkit's.
    value: float | None
    alpha: float
    tolerance: float
    ratio_tolerance: float | None
    components: Mapping[str, Comparison]
    tables: tuple[ImpactTable, ...]
    unknown_rows: int

    def _records(self) -> list[dict[str, Any]]:
        parts = self.components or {self.metric: self}
        return [{"metric": name, **flat(g)} for name, part in parts.items() for g in part.groups]
