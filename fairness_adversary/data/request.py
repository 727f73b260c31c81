"""The columns and values that the user asked for, matched to those that the table has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import pandas as pd

from fairness_adversary.data.labels import canonical, distinct
from fairness_adversary.data.roles import (
    Roles,
    check_distinct,
    find_column,
    refuse_near_miss,
    require_column,
    several,
)
from fairness_adversary.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Request:
    """The keywords of `Decisions.from_frame`, as they were given."""

    group: Any
    decision: Any
    favorable: Any
    truth: Any
    truth_favorable: Any
    score: Any
    features: Any
    ignore: Any
    keep_groups: Any
    threshold: float | None
    low_is_favorable: bool
    drop_undecided: bool
    lenient: bool = False
    """For a reference, which may lack columns and values that the benchmark has."""

    def __post_init__(self) -> None:
        if not several(self.group):
            raise InputError("Name at least one column in group (--group).")
        if self.truth is None and several(self.truth_favorable):
            raise InputError("truth_favorable (--truth-favorable) needs truth (--truth).")
        if self.threshold is None:
            if self.low_is_favorable:
                raise InputError("low_is_favorable (--low-is-favorable) needs a threshold.")
        elif not isinstance(self.threshold, Real) or not math.isfinite(self.threshold):
            raise InputError(f"threshold (--threshold) must be a number, not {self.threshold!r}.")
        elif several(self.favorable):
            raise InputError(
                "Set favorable (--favorable) for labels or threshold (--threshold) for scores, not "
                "both. If low scores are the good ones, set low_is_favorable (--low-is-favorable)."
            )

    @property
    def role_names(self) -> list[str]:
        names = (*several(self.group), self.decision, self.truth, self.score)
        return [str(name) for name in names if name is not None]

    def find_roles(self, frame: pd.DataFrame) -> tuple[Roles, list[str]]:
        """The columns for each role, and a note for each that a reference lacks."""
        names = list(frame.columns)
        group = tuple(require_column(name, names, "group") for name in several(self.group))
        found, notes = {}, []
        for role in ("decision", "truth", "score"):
            if (wanted := getattr(self, role)) is None:
                continue
            if self.lenient and find_column(wanted, names) is None:
                refuse_near_miss(wanted, self._unclaimed(names), role)
                notes.append(f"There is no column {wanted!r}, so these rows have no {role}.")
                continue
            name = require_column(wanted, names, role)
            if self.lenient and not any(map(canonical, distinct(frame[name])[1])):
                notes.append(f"Column {name!r} is empty, so these rows have no {role}.")
            else:
                found[role] = name
        roles = Roles(group, found.get("decision"), found.get("truth"), found.get("score"))
        check_distinct(roles)
        return roles, notes

    def find_columns(self, option: str, names: Sequence[str]) -> tuple[str, ...]:
        """The columns named in `features` or `ignore`."""
        wanted = several(getattr(self, option))
        present = [w for w in wanted if not self.lenient or find_column(w, names) is not None]
        return tuple(require_column(name, names, option) for name in present)

    def _unclaimed(self, names: Sequence[str]) -> list[str]:
        asked = (*self.role_names, *several(self.features), *several(self.ignore))
        claimed = {find_column(name, names) for name in asked}
        return [name for name in names if name not in claimed]
