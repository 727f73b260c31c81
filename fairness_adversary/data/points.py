"""Features and group as points, in a space where every column counts about equally."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairness_adversary.data.arrays import Floats, Ints, read_only
from fairness_adversary.data.features import Features, Values
from fairness_adversary.data.groups import JOINER
from fairness_adversary.errors import InputError
from fairness_adversary.memory import usable_bytes
from fairness_adversary.tables.names import fold
from fairness_adversary.wording import counted

MAX_LEVELS = 64
MAX_POINT_BYTES = 4_000_000_000
#: Attacks and detectors copy the points, so these may fill only a part of the memory.
_WORKING_COPIES = 4
_BLOCK_BYTES = 1 << 22  # Rows are filled a block at a time, which stays in the cache.


@dataclass(frozen=True)
class _Standardised:
    """A z-score that is 0 where the value is missing, and then a flag for those rows."""

    unit: float
    mean: float
    spread: float
    flags_missing: bool

    @classmethod
    def fit(cls, values: Floats) -> "_Standardised":
        missing = np.isnan(values)
        known = values[~missing] if missing.any() else values
        flags_missing = 0 < len(known) < len(values)
        if not len(known) or known.min() == known.max():
            return cls(1.0, 0.0, 0.0, flags_missing)
        unit = float(max(known.max(), -known.min()))  # Keeps the squares from overflowing.
        scaled = known / unit
        return cls(unit, float(scaled.mean()), float(scaled.std()), flags_missing)

    @property
    def width(self) -> int:
        return (self.spread > 0) + self.flags_missing

    def fill(self, block: Floats, values: Floats) -> None:
        missing = np.isnan(values)
        if self.spread > 0:
            block[:, 0] = np.where(missing, 0.0, (values / self.unit - self.mean) / self.spread)
        if self.flags_missing:
            block[:, -1] = missing


@dataclass(frozen=True)
class _OneHot:
    """Any two levels lie √2 apart. Missing is a level, and two levels need only one column."""

    slots: Ints
    """For each code, and last for missing, the column to mark, or -1."""
    mark: float

    @classmethod
    def fit(cls, codes: Ints, levels: int, limit: int) -> "_OneHot":
        counts = np.roll(np.bincount(codes + 1, minlength=levels + 1), -1)
        present = np.flatnonzero(counts)
        slots = np.full(levels + 1, -1)
        if len(present) <= 2:
            slots[present[1:]] = 0
            return cls(slots, math.sqrt(2))
        if len(present) > limit:
            slots[present] = limit - 1
            present = np.sort(np.argsort(-counts, kind="stable")[: limit - 1])
        slots[present] = np.arange(len(present))
        return cls(slots, 1.0)

    @property
    def width(self) -> int:
        return int(self.slots.max()) + 1

    def fill(self, block: Floats, codes: Ints) -> None:
        slots = self.slots[codes]
        rows = np.flatnonzero(slots >= 0)
        block[rows, slots[rows]] = self.mark


@dataclass(frozen=True)
class Encoding:
    """How to place rows, fitted on one table or on several with the same features and groups."""

    features: dict[str, _Standardised | _OneHot]
    group: _OneHot
    group_columns: tuple[str, ...]
    group_names: tuple[str, ...]

    @classmethod
    def fit(
        cls,
        tables: Sequence[Features],
        groups: Sequence[Ints],
        group_columns: tuple[str, ...],
        group_names: tuple[str, ...],
    ) -> "Encoding":
        coders: dict[str, _Standardised | _OneHot] = {}
        for name in sorted(tables[0].values, key=lambda name: (fold(name), name)):
            first = tables[0].values[name]
            pooled = _joined([_raw(table.values[name]) for table in tables])
            if isinstance(first, pd.Categorical):
                coders[name] = _OneHot.fit(
                    pooled.astype(np.intp), len(first.categories), MAX_LEVELS
                )
            else:
                coders[name] = _Standardised.fit(pooled)
        group = _OneHot.fit(_joined(groups), len(group_names), limit=len(group_names) + 1)
        return cls(coders, group, group_columns, group_names)

    def columns(self) -> tuple[str, ...]:
        """The source of each coordinate. If nothing varies, the group keeps one of zeros."""
        names = [name for name, coder in self.features.items() for _ in range(coder.width)]
        group_name = JOINER.join(self.group_columns)
        return (*names, *[group_name] * self.group.width) or (group_name,)

    def apply(self, features: Features, group: Ints) -> Floats:
        width = len(self.columns())
        _check_size(len(group), width)
        columns = [(coder, _raw(features.values[name])) for name, coder in self.features.items()]
        points = np.zeros((len(group), width))
        step = max(1024, _BLOCK_BYTES // (8 * width))
        for start in range(0, len(group), step):
            rows, left = slice(start, start + step), 0
            for coder, values in [*columns, (self.group, group)]:
                coder.fill(points[rows, left : left + coder.width], values[rows])
                left += coder.width
        return read_only(points)


def _check_size(rows: int, width: int) -> None:
    size = 8 * rows * width
    if size <= min(MAX_POINT_BYTES, _BLOCK_BYTES):
        return  # Small tables are encoded often, and need no look at the machine.
    limit = min(MAX_POINT_BYTES, usable_bytes() // _WORKING_COPIES)
    if size > limit:
        why = "" if limit == MAX_POINT_BYTES else ", a quarter of the memory that may be used here"
        raise InputError(
            f"{rows:,} rows encoded in {width:,} columns would take {size / 1e9:.2f} GB, and the "
            f"limit is {limit / 1e9:.3g} GB{why}. Choose fewer columns with features (--features) "
            "or ignore (--ignore), or use a random sample of the rows."
        )


def describe_levels(values: pd.Categorical) -> str:
    levels = len(np.unique(values.codes))
    pooled = f", the rarest {levels - MAX_LEVELS + 1:,} pooled" if levels > MAX_LEVELS else ""
    return f"{counted(levels, 'level')}{pooled}"


def _raw(values: Values) -> NDArray[Any]:
    return np.asarray(values.codes if isinstance(values, pd.Categorical) else values)


def _joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
