"""Collects aif360's arrays into the one table that `Decisions` reads."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

import fairness_adversary as fa

_ARRAY_NAMES = {"decision": "prediction", "truth": "truth", "score": "score", "weight": "weight"}


class Columns:
    """Columns of one length, matched by position, each under a name of its own."""

    def __init__(self, rows: int) -> None:
        self._rows = rows
        self._columns: dict[str, pd.Series] = {}
        self._ignored: list[str] = []

    def add(self, name: Hashable, values: Any, *, ignored: bool = False) -> str:
        """Add a column, and return its name, which is numbered if it was taken."""
        if not isinstance(values, pd.Series | pd.Index | pd.Categorical):
            values = np.asarray(values)
            values = values[:, 0] if values.shape[1:] == (1,) else values
        if values.shape != (self._rows,):
            raise fa.InputError(
                f"{name} must hold one value for each of {self._rows:,} rows; "
                f"its shape is {values.shape}."
            )
        free, copies = str(name), 1
        while free in self._columns:
            copies += 1
            free = f"{name} ({copies})"
        self._columns[free] = pd.Series(values).reset_index(drop=True)
        if ignored:
            self._ignored.append(free)
        return free

    def add_feature(self, name: Hashable, values: Any) -> str:
        """aif360 repeats protected attributes among the features. An exact copy is kept once."""
        known = self._columns.get(str(name))
        if known is not None and np.array_equal(known, values):
            return str(name)
        return self.add(name, values)

    def add_roles(self, roles: dict[str, Any]) -> dict[str, Any]:
        """Add the roles that were given as arrays, and return every role by its column's name."""
        return roles | {
            role: self.add(name, roles[role])
            for role, name in _ARRAY_NAMES.items()
            if not isinstance(roles.get(role), str | None)
        }

    def labels(self, name: str | None) -> set[Any]:
        return set(self._columns[name].dropna().unique()) if name in self._columns else set()

    def to_decisions(self, roles: dict[str, Any]) -> fa.Decisions:
        ignore = roles.get("ignore") or ()
        ignore = [*self._ignored, *([ignore] if isinstance(ignore, str) else ignore)]
        roles = {**roles, "ignore": ignore}
        return fa.Decisions.from_frame(pd.DataFrame(self._columns), **roles)


def with_known_group(decisions: fa.Decisions) -> fa.Decisions:
    """aif360 would refuse a row of unknown group, or count it as unprivileged."""
    known = decisions.group >= 0
    return decisions if known.all() else decisions.take(np.flatnonzero(known))
