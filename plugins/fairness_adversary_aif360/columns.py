"""What both converters share: aif360's arrays as one table, and what it takes to get them back."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import fairness_adversary as fa

if TYPE_CHECKING:
    from fairness_adversary_aif360.labels import Labelling

_ARRAY_NAMES = {"decision": "prediction", "truth": "truth", "score": "score", "weight": "weight"}


class Feature(NamedTuple):
    """A feature of aif360's, and the column of `Decisions.frame` that holds it."""

    name: Hashable
    column: str
    #: For a dummy variable, the category for which it is 1.
    category: str | None = None


class Sides(NamedTuple):
    """Each side's groups. A group is pairs of a protected attribute and its code."""

    unprivileged: tuple[tuple[tuple[str, float], ...], ...]
    privileged: tuple[tuple[tuple[str, float], ...], ...]


@dataclass(frozen=True, kw_only=True)
class DatasetOrigin:
    features: tuple[Feature, ...]
    label_name: str
    labels_are_truth: bool = False
    labelling: Labelling
    #: The codes on either side, by protected attribute.
    privileged: Mapping[str, tuple[float, ...]]
    unprivileged: Mapping[str, tuple[float, ...]]
    #: Those of the metric object that held the dataset.
    sides: Sides | None = None
    #: The column that holds the instance names.
    names_column: str | None = None
    #: The weight that every row has, unless the table has weights of its own.
    weight: float = 1.0
    metadata: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class FramesOrigin:
    #: None if the data had no X.
    features: tuple[Feature, ...] | None
    #: The index's levels, each with the column that holds it.
    levels: tuple[tuple[Hashable, str], ...]
    label_name: Hashable
    #: For the decision and the truth, an array of the unfavourable and the favourable label.
    codings: Mapping[str, Any]
    #: The data were (y_true, y_pred).
    paired: bool
    #: The data were (X, y, sample_weight), with weights that matter.
    weighted: bool = False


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


def common_weight(weights: Any) -> float | None:
    """The weight that all rows share, or None if the weights matter."""
    distinct = np.unique(np.asarray(1 if weights is None else weights, dtype=np.float64))
    return float(distinct[0]) if len(distinct) == 1 and distinct[0] > 0 else None


def codes_of(names: Sequence[str]) -> NDArray[np.float64]:
    """The numbers that aif360 would hold: the names themselves if they can be, else their order."""
    values = [value_of(name) for name in names]
    numeric = all(isinstance(value, float) for value in values) and len({*values}) == len(values)
    return np.array(values if numeric else range(len(names)), dtype=np.float64)


def value_of(name: str) -> float | str:
    """A name as a number if it is one, so that 1, 1.0 and True are one group."""
    try:
        number = float({"true": "1", "false": "0"}.get(name.lower(), name))
    except ValueError:
        return name
    return number if np.isfinite(number) else name


def is_instance(data: Any, module: str, class_name: str) -> bool:
    """If the module was never imported, nothing is an instance of its classes."""
    return isinstance(data, getattr(sys.modules.get(module), class_name, ()))


def is_tuple(data: Any, length: int) -> bool:
    return isinstance(data, tuple) and len(data) == length
