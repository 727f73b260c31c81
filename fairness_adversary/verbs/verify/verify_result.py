"""The results of `draw` and `verify`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from fairness_adversary.measuring.bar import FOUR_FIFTHS, Bar
from fairness_adversary.reports.blocks import Mark
from fairness_adversary.reports.deferring import deferrable
from fairness_adversary.reports.glossary import subject_of
from fairness_adversary.reports.result import Result, Trend, Verdicts
from fairness_adversary.stored import without_unrequested_ids


@dataclass(frozen=True, kw_only=True)
class RequestedQuestion:
    """What the audit asks. It is settled by the first draw."""

    bar: Bar = field(default=Bar(ratio=FOUR_FIFTHS))
    criterion: str = "demographic_parity"
    alpha: float = 0.05
    min_share: float = 0.0
    recorded_only: bool = False


@dataclass(frozen=True, kw_only=True)
class GroupTotal:
    #: One for each group column. None stands for a blank.
    labels: tuple[str | None, ...]
    count: int


@dataclass(frozen=True, kw_only=True)
class TrustedCounts:
    """What the auditor knows of the population from elsewhere."""

    total: int | None = None
    favorable_total: int | None = None
    totals: tuple[GroupTotal, ...] = ()
    #: The auditor vouches that no counted record is pending.
    all_decided: bool = False


@dataclass(frozen=True, kw_only=True)
class DrawnKind:
    """The roster's records that make the same claims. None stands for a blank or no claim."""

    #: One for each group column.
    labels: tuple[str | None, ...]
    stratum: str | None
    favorable_truth: bool | None
    favorable: bool | None
    roster_rows: int
    requested_rows: int
    weight: float
    #: A record is requested if the first 16 digits of its hash are at most these.
    threshold: str


@dataclass(frozen=True, kw_only=True)
class Saving:
    """About how many checks it would take with more that is trusted, or with less that is asked."""

    options: tuple[str, ...]
    size: int


@dataclass(frozen=True, kw_only=True)
class DrawResult(Result):
    """A request: the ids to check, and what it takes to draw them again."""

    command, _main_table = "draw", "ids"

    seed: str
    size: int
    #: The first so many ids were requested in earlier rounds.
    earlier_size: int = 0
    #: The size that `draw` picks by itself; None if no size could confirm this roster.
    default_size: int | None
    #: Why no size could confirm it.
    reason: str | None
    #: What takes the most checks.
    driver: str | None = None
    savings: tuple[Saving, ...] = ()
    question: RequestedQuestion
    counts: TrustedCounts
    roster_rows: int
    #: Of the roster's ids and claims. Sorting the file or saving it again leaves it as it is.
    roster_sha256: str
    #: Whether the roster lacks claims that the test can use.
    ids_alone: bool
    id_column: str
    #: Empty for a request of the first release, which gives every record the same chance.
    kinds: tuple[DrawnKind, ...] = field(default=(), repr=False)
    #: The keywords with which the roster was read, for the commands to read it again.
    reading: Mapping[str, Any] = field(repr=False)
    #: In the order of the draw.
    ids: tuple[str, ...] = field(repr=False)
    #: What differs from an earlier request of this audit, such as "seed" or "ratio".
    changed: tuple[str, ...] = ()
    #: The roster's file, which `save` must not replace.
    roster_path: str | None = field(default=None, repr=False, compare=False)

    def _records(self) -> list[dict[str, Any]]:
        return [{self.id_column: one} for one in self.ids]

    def save(self, path: str | Path, *, overwrite: bool = False) -> Path:
        """Write the ids and, beside them, the seed and all else that `verify` needs.

        If the file holds an earlier round and is unedited, it grows. If it was edited, it stays as
        it is, and the new ids go into a file beside it: see `worksheets_of`. Returns the
        provenance file.

        Parameters
        ----------
        path
            The request. Its suffix sets the format.
        overwrite
            Move aside whatever else is at the path. After another request, the verdict says so.
        """
        from fairness_adversary.verbs.verify.worksheets import save_request

        return save_request(self, path, overwrite=overwrite).provenance


@dataclass(frozen=True, kw_only=True)
class VerifiedGroup:
    """One rate of one group, in the roster and in the checked rows."""

    name: str
    #: The group column, or the columns whose intersection this is.
    attribute: str = ""
    stratum: str | None
    metric: str
    roster_rows: int
    roster_rate: float | None
    checked_rows: int
    checked_rate: float | None
    #: Under `min_share`, and so not compared.
    left_out: bool
    #: Whether the rate is shown to clear the bar beside every other; None if it is not compared.
    #: All that are shown carry one risk of alpha together.
    shown: bool | None = None
    #: A lower bound on the rate over the highest other, wrong with a chance of at most alpha.
    ratio_at_least: float | None = None


@dataclass(frozen=True, kw_only=True)
class Discrepancy:
    """One field in which a checked row differs from the roster. None stands for a blank."""

    id: str
    field: Literal["stratum", "truth", "group", "decision"]
    claimed: str | None
    found: str | None


@dataclass(frozen=True, kw_only=True)
class EvidencePoint:
    """The evidence after the first rows of the request. A verdict takes 1/alpha."""

    rows: int
    to_confirm: float
    to_refute: float


@deferrable
@dataclass(frozen=True, kw_only=True)
class VerifyResult(Result):
    command, _main_table = "verify", "groups"
    _verdicts = Verdicts("verdict", "confirmed", "inconclusive", "refuted")

    verdict: Literal["confirmed", "refuted", "inconclusive"]
    #: Why it is not confirmed.
    reason: str | None
    #: The size to draw next, counting the rows already drawn. None if more rows would not help.
    next_size: int | None
    #: The size that would confirm if no further error were found.
    least_size: int | None = None
    criterion: str
    #: The columns of the strata. With any, the bar and all figures are about the worst stratum.
    within: tuple[str, ...] = ()
    bar: Bar
    alpha: float
    seed: str
    total: int
    favorable_total: int | None = None
    #: If confirmed: the fewest records beyond the total with which it would not be.
    overturning_records: int | None = None
    roster_rows: int
    requested_rows: int
    #: The requested rows that came back.
    checked_rows: int
    #: The rows that came back without being requested. They are not used.
    unrequested_rows: int = 0
    ids_alone: bool
    #: Whether counting every record gave the verdict, which then carries no risk.
    census: bool
    roster_ratio: float | None
    roster_gap: float | None
    #: Each end is wrong with a chance of at most alpha, however many rounds are drawn.
    ratio_bounds: tuple[float, float]
    #: The same for the gap, if the bar has one.
    gap_bounds: tuple[float, float] | None
    #: An upper bound on the share of records in a group that went uncompared for lack of a name.
    unnamed_share: float
    #: An upper bound on the share of the roster that the source does not bear out.
    false_share: float | None = None
    groups: tuple[VerifiedGroup, ...]
    discrepancies: tuple[Discrepancy, ...]
    #: The ids that were requested and did not come back.
    withheld: tuple[str, ...]
    #: Only a result of the first release lists the ids of its unrequested rows.
    unrequested: tuple[str, ...] = ()
    #: The `known` ids that the roster lacks.
    known_missing: tuple[str, ...]
    evidence: tuple[EvidencePoint, ...]

    def _trend(self) -> Trend:
        mark = Mark(self.roster_ratio, self.ratio_bounds)
        return Trend(subject_of(self, self.criterion), "ratio", self.bar.ratio, mark)

    def _to_pass_on(self) -> Self:
        """Without the unrequested ids, which are no part of the finding."""
        if not self.unrequested:
            return self
        notes = without_unrequested_ids(self.notes)
        return replace(self, unrequested=(), notes=notes)
