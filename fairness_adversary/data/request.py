"""The columns and values that the user asked for, matched to those that the table has."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal, TypeVar

import pandas as pd

from fairness_adversary.data.labels import canonical, distinct
from fairness_adversary.data.roles import (
    DESIGN_ROLES,
    Roles,
    check_distinct,
    column_named,
    find_column,
    refuse_near_miss,
    several,
)
from fairness_adversary.errors import InputError
from fairness_adversary.tables.names import fold

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Request:
    """The keywords that every way of making `Decisions` takes.

    Parameters
    ----------
    group
        A column, or several for their intersections.
    decision
        A column, or None for a reference without decisions.
    favorable
        The good decision, or several. Not needed for 0/1, -1/1 and booleans.
    truth, truth_favorable
        What really happened, and its good values: by default `favorable` if that occurs, else 1.
    score
        The column with the model's scores.
    features, ignore
        The columns that describe a row (by default, all without a role), and those that do not.
    keep_groups
        Keep only the rows of these groups.
    threshold, low_is_favorable
        The decision column holds scores: favourable at or above this or, if so stated, below it.
        With "median", those strictly above the median (or strictly below it) are favourable.
    unknown
        Values to read as empty cells. A plain value applies to the group, decision, truth, score,
        unit and strata. "COLUMN=VALUE", or a mapping from columns to values, applies to any column.
    cut
        Bands for a numeric group column, as "age=25,40" or {"age": [25, 40]}. Each number
        starts a band.
    drop_undecided
        Leave out rows with a blank decision, instead of refusing them.
    id
        A column that identifies each row, read as text. It is never a feature.
    unit
        The person that a row is about, where one person has several rows. Never a feature.
    count, favorable_count
        Each line stands for so many rows; and, in place of `decision`, so many were favourable.
    weight
        A sampling weight.
    within
        A column, or several, whose values are strata: rows are compared only within one.
    decimal, day_first
        How to read 1,234 ("." or ",") and 01/02/2024, where the column does not settle it.
    """

    group: Any
    decision: Any = None
    favorable: Any = None
    truth: Any = None
    truth_favorable: Any = None
    score: Any = None
    features: Any = None
    ignore: Any = None
    keep_groups: Any = None
    threshold: float | Literal["median"] | None = None
    low_is_favorable: bool = False
    drop_undecided: bool = False
    unknown: Any = None
    cut: Any = None
    id: Any = None
    unit: Any = None
    count: Any = None
    favorable_count: Any = None
    weight: Any = None
    within: Any = None
    decimal: str | None = None
    day_first: bool | None = None
    #: For a reference, which may lack columns and values that the benchmark has.
    lenient: bool = field(default=False, repr=False)
    #: For a reference, the benchmark's columns. None of them is a misspelling of another.
    known_columns: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not several(self.group):
            raise InputError("Name at least one column in group (--group).")
        if self.truth is None and several(self.truth_favorable):
            raise InputError("truth_favorable (--truth-favorable) needs truth (--truth).")
        if self.favorable_count is not None and (self.count is None or self.decision is not None):
            raise InputError(
                "favorable_count (--favorable-count) needs count (--count), and takes the place "
                "of decision (--decision)."
            )
        if self.id is not None and self.count is not None:
            raise InputError("A line with an id (--id) is one row, so it takes no count (--count).")
        if self.threshold is None:
            if self.low_is_favorable:
                raise InputError("low_is_favorable (--low-is-favorable) needs a threshold.")
        elif not (
            math.isfinite(self.threshold)
            if isinstance(self.threshold, Real)
            else str(self.threshold) == "median"
        ):
            raise InputError(
                f"threshold (--threshold) must be a number or 'median', not {self.threshold!r}."
            )
        elif several(self.favorable):
            raise InputError(
                "Set favorable (--favorable) for labels or threshold (--threshold) for scores, not "
                "both. If low scores are the good ones, set low_is_favorable (--low-is-favorable)."
            )

    @property
    def role_names(self) -> list[str]:
        roles = ("group", "decision", "truth", "score", *DESIGN_ROLES)
        return [str(name) for role in roles for name in several(getattr(self, role))]

    def find_roles(self, frame: pd.DataFrame) -> tuple[Roles, list[str]]:
        """The columns for each role, and a note for each that a reference lacks."""
        names = list(frame.columns)
        group = tuple(column_named(name, names, "group") for name in several(self.group))
        found: dict[str, Any] = {}
        notes = []
        for role in ("decision", "truth", "score", *DESIGN_ROLES[:-1]):
            if (wanted := getattr(self, role)) is None:
                continue
            # Without its units, a reference would pass for more people than it holds.
            if self.lenient and role != "unit" and find_column(wanted, names) is None:
                refuse_near_miss(wanted, self._unclaimed(names), role)
                notes.append(f"There is no column {wanted!r}, so these rows have no {role}.")
                continue
            name = column_named(wanted, names, role)
            if self.lenient and not any(map(canonical, distinct(frame[name])[1])):
                notes.append(f"Column {name!r} is empty, so these rows have no {role}.")
            else:
                found[role] = name
        within = tuple(column_named(name, names, "within") for name in several(self.within))
        roles = Roles(group, within=within, **found)
        check_distinct(roles)
        return roles, notes

    def find_columns(self, option: str, names: Sequence[str]) -> tuple[str, ...]:
        """The columns named in `features` or `ignore`."""
        wanted = several(getattr(self, option))
        present = [w for w in wanted if not self.lenient or find_column(w, names) is not None]
        return tuple(column_named(name, names, option) for name in present)

    def _unclaimed(self, names: Sequence[str]) -> list[str]:
        asked = (*self.role_names, *several(self.features), *several(self.ignore))
        claimed = {find_column(name, names) for name in asked}
        others = {*map(fold, self.known_columns)} - {*map(fold, self.role_names)}
        return [name for name in names if name not in claimed and fold(name) not in others]


def with_request_keywords(function: Function) -> Function:
    """Show the keywords of `Request`, in place of `**keywords`, in a signature and its help."""
    *own, _ = inspect.signature(function).parameters.values()
    *shared, _, _ = inspect.signature(Request).parameters.values()
    function.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    described = (inspect.getdoc(Request) or "").partition("----------")[2]
    heading = "" if "----------" in (function.__doc__ or "") else "\n\nParameters\n----------"
    function.__doc__ = f"{inspect.getdoc(function)}{heading}{described}"
    return function
