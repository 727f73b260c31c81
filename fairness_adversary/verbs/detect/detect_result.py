"""The result of `detect`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fairness_adversary.host.records import Profile
from fairness_adversary.measuring.bar import Bar
from fairness_adversary.reports.blocks import Interval
from fairness_adversary.reports.deferring import deferrable
from fairness_adversary.reports.result import Result, Verdicts
from fairness_adversary.traits import Holding

Verdict = Literal["unrepresentative", "consistent", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class Detection:
    """One detector. If it could not run, it has a `reason` and no p-value."""

    name: str
    statistic: float | None = None
    pvalue: float | None = None
    #: Its share of alpha; the shares of those that ran sum to 1.
    weight: float = 0.0
    rejects: bool = False
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class ComparedGroup:
    """One group's metric, as the benchmark shows it and as the reference suggests."""

    name: str
    metric: str
    benchmark_rows: int
    reference_rows: int
    shown: float | None
    shown_interval: Interval | None
    estimated: float | None
    estimated_interval: Interval | None
    reason: str | None
    #: Under `min_share`: listed, but no part of the gap or the ratio.
    left_out: bool = False
    #: The population's rows that the benchmark lacks, if the population is known.
    missing_rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class KindOfRow:
    """The rows that share their values in some columns, where the population is known."""

    #: By column. None is a blank.
    values: Mapping[str, str | None]
    benchmark_rows: int
    population_rows: int
    #: Negative if the benchmark has more than there are.
    missing_rows: int
    #: What a random sample of the benchmark's size holds on average.
    expected_rows: float


@deferrable
@dataclass(frozen=True, kw_only=True)
class DetectResult(Result):
    command, _main_table = "detect", "detectors"
    _verdicts = Verdicts("verdict", "consistent", "inconclusive", "unrepresentative")

    verdict: Verdict
    #: Family-wise, over the detectors that ran; None if none could.
    pvalue: float | None
    alpha: float
    tolerance: float | None
    ratio_tolerance: float | None
    metric: str
    reference_holds: Holding
    detectors: tuple[Detection, ...]
    shown_gap: float | None
    shown_ratio: float | None
    estimated_gap: float | None
    estimated_gap_interval: Interval | None
    #: "reference" or "totals" for their decisions, "model" for the caller's, or a detector's name.
    estimated_from: str | None
    #: A toolkit metric's own figure on each table.
    shown_value: float | None
    reference_value: float | None
    groups: tuple[ComparedGroup, ...]
    #: What differs, if the verdict is unrepresentative.
    differences: tuple[str, ...]
    #: Why the verdict is inconclusive.
    reason: str | None
    #: Trusted rows with decisions that should settle an inconclusive verdict.
    reference_rows: int | None
    #: What to do about an inconclusive verdict.
    advice: str | None
    #: Each limit that the benchmark clears, the truth must be shown to clear too.
    bar: Bar
    estimated_ratio: float | None = None
    #: How long each detector took. JSON does not hold it.
    seconds: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    #: The trusted decisions' gap and ratio with their blanks filled in at worst, if they have any.
    worst_gap: float | None = None
    worst_ratio: float | None = None
    #: The benchmark against the totals, or against a reference that is the population.
    kinds: tuple[KindOfRow, ...] = ()
    #: By detector, a group's share of the benchmark's rows near the score's threshold.
    profiles: Mapping[str, Profile] = field(default_factory=dict, repr=False)
