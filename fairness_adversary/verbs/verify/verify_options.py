"""The options of `draw` and `verify`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from fairness_adversary.checks import check_count, check_share
from fairness_adversary.errors import InputError
from fairness_adversary.options import Option, flag
from fairness_adversary.verbs.question import Question


def _asking(text: str, **more: Any) -> Option:
    return Option(text, panel="The question", **more)


def _trusting(text: str, **more: Any) -> Option:
    return Option(text, panel="What you know from elsewhere", **more)


@dataclass(frozen=True, kw_only=True)
class RosterQuestion(Question):
    """The question belongs before the seed. So what is not stated is taken from the request."""

    metric: Annotated[
        Any,
        _asking(
            "selection_rate, true_positive_rate or equalized_odds, in place of a criterion.",
            typed=str | None,
            metavar="NAME",
        ),
    ] = None
    criterion: Annotated[
        str | None,
        _asking(
            "demographic_parity (default), equal_opportunity or equalized_odds.", metavar="NAME"
        ),
    ] = None  # type: ignore[assignment]
    min_share: Annotated[
        float | None, _asking("Leave out the groups that are shown to be under this share.")
    ] = None  # type: ignore[assignment]
    alpha: Annotated[float | None, _asking("The risk of a wrong verdict. By default 0.05.")] = None  # type: ignore[assignment]
    recorded_only: Annotated[
        bool | None,
        _asking(
            "Leave out records with a blank group, truth or stratum. By default a blank takes its "
            "worst value.",
            typed=bool,
            flags=("--recorded-only",),
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.alpha is not None:
            check_share("alpha", self.alpha)
        if self.min_share is not None:
            check_share("min_share", self.min_share, closed=True)


@dataclass(frozen=True, kw_only=True)
class CountedQuestion(RosterQuestion):
    """With the counts that the auditor trusts. A request remembers these too."""

    total: Annotated[
        int | None,
        _trusting("The number of records in the population, from a trusted source."),
    ] = None
    totals: Annotated[
        Any,
        _trusting(
            "The same by group: a table with the group and a column of counts. It shows that no "
            "other group exists.",
            typed=Path | None,
            recorded=False,
        ),
    ] = None
    favorable_total: Annotated[
        int | None,
        _trusting("The number of favourable decisions among them, such as hires from a payroll."),
    ] = None
    all_decided: Annotated[
        bool | None,
        _trusting(
            "Vouch that no counted record is pending. With the totals by group and the favourable "
            "total, that allows the cheapest draw. By default false, or as in the request.",
            flags=("--all-decided/--no-all-decided",),
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.total is not None:
            check_count("total", self.total)
        if self.favorable_total is not None:
            check_count("favorable_total", self.favorable_total, least=0)


@dataclass(frozen=True, kw_only=True)
class DrawOptions(CountedQuestion):
    seed: Annotated[
        str | int | None,
        Option(
            "Any text that nobody could foresee, chosen after you got the roster. By default it "
            "is random.",
            typed=str | None,
            recorded=False,
        ),
    ] = None
    size: Annotated[
        int | None,
        Option(
            "The ids to draw in all. By default, the least that confirms if no error is found. "
            "0 draws none, and shows the cost."
        ),
    ] = None
    request: Annotated[
        Any,
        Option(
            "The request of the last round, or its file. The new one extends it, and keeps its "
            "seed, question and counts.",
            typed=None,
            recorded=False,
        ),
    ] = None
    overwrite: Annotated[
        bool,
        Option(
            "Start again if the roster, seed or question is not that of the request. The verdict "
            "will say so.",
            typed=None,
            recorded=False,
        ),
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size is not None:
            check_count("size", self.size, least=0)
        text = str(self.seed)
        if not (isinstance(self.seed, str | int | None) and text.strip() and text.isprintable()):
            raise InputError(
                f"The seed must be one line of text, such as dice rolls; got {self.seed!r}."
            )


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(CountedQuestion):
    roster: Annotated[
        Any, Option("The roster from which the request was drawn.", typed=Path, recorded=False)
    ]
    request: Annotated[
        Any, Option("The request that draw made, or its file.", typed=Path, recorded=False)
    ]
    size: Annotated[
        int | None,
        Option("Use only so many of the request's first rows, if you have checked no more."),
    ] = None
    known: Annotated[
        Any,
        _trusting(
            "Ids of records that you know of. One that the roster lacks blocks a confirmation.",
            typed=Path | None,
            recorded=False,
        ),
    ] = None
    total_source: Annotated[str | None, _trusting("Where the total comes from.")] = None
    checked_by: Annotated[
        Literal["auditor", "organisation"] | None,
        _trusting(
            "auditor if you saw the records at the source, organisation if it supplied them."
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size is not None:
            check_count("size", self.size)
        if self.checked_by not in (None, "auditor", "organisation"):
            raise InputError(
                f"{flag('checked_by')} takes 'auditor' or 'organisation'; got {self.checked_by!r}."
            )
