"""The columns without a role: typed as numbers, dates or categories, and placed as points."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairness_adversary.data.arrays import Bools, Floats, Ints, read_only, recode
from fairness_adversary.data.labels import (
    JOINER,
    MAX_GROUPS,
    OVERFLOW,
    PLACEHOLDERS,
    distinct,
    merge_spellings,
    spell,
)
from fairness_adversary.data.numbers import (
    NUMBERED,
    Conventions,
    NumberReader,
    are_words,
    as_days,
    as_text,
    has_twins,
    is_placeholder,
    looks_like_date,
    matches,
    read_dates,
)
from fairness_adversary.data.roles import Column
from fairness_adversary.errors import InputError
from fairness_adversary.memory import usable_bytes
from fairness_adversary.notes import Note
from fairness_adversary.options import flag
from fairness_adversary.tables.cells import TEXT
from fairness_adversary.tables.names import fold, quoted
from fairness_adversary.wording import counted

Values: TypeAlias = "Floats | pd.Categorical"

_STRAY_SHARE = 0.1
"""More text than this among numbers or dates makes the column one of text."""
_FEW_VALUES = 20
"""With no more values than this, text such as "3+" beside numbers is a level of its own."""
_COUNTED_ROWS, _NEIGHBOURS = 100, 20
"""A quantity with so many pairs of neighbouring values has no tie in under 1 table of 1,000."""

_SAMPLE_ROWS = 50_000
_LEAST_ROWS = 10
"""With fewer of either decision, a feature can separate them by chance."""
_MISTAKE_SHARE = 0.01
_GLANCE_STRIDE = 16

MAX_LEVELS = 64
MAX_POINT_BYTES = 4_000_000_000
#: Attacks and detectors copy the points, so these may fill only a part of the memory.
_WORKING_COPIES = 4
_SMALL_BYTES = 1 << 24
_BLOCK_BYTES = 1 << 20  # Rows are filled a block at a time, which stays in the cache.


@dataclass(frozen=True)
class Features:
    values: Mapping[str, Values]
    columns: Mapping[str, Column]
    """The use of every column without a role, including those left out."""
    notes: tuple[Note, ...] = ()
    levels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By column, how the table spells each category."""

    def take(self, positions: Ints) -> Self:
        return replace(self, values={name: v[positions] for name, v in self.values.items()})


@dataclass(frozen=True)
class _Typed:
    use: str
    values: "Values | None" = None
    reason: str = ""
    notes: tuple[Note, ...] = ()
    levels: Mapping[str, str] = field(default_factory=dict)


def read_features(
    frame: pd.DataFrame,
    names: Iterable[str],
    left_out: Mapping[str, str],
    conventions: Conventions,
    *,
    chosen: bool,
    labelled: Collection[str],
    strata: Collection[str],
) -> Features:
    """Type the named columns. Those that the user has `chosen` never count as identifiers."""
    reader = NumberReader(frame, conventions)
    typed = {
        name: _Typed("left out", reason=left_out[name])
        if name in left_out
        else _categories(name, *distinct(frame[name]), as_names=True)
        if name in labelled or (name in strata and _holds_codes(frame[name]))
        else _type_column(frame[name], reader, conventions.day_first, chosen)
        for name in names
    }
    return Features(
        {name: column.values for name, column in typed.items() if column.values is not None},
        {name: Column(name, column.use, column.reason) for name, column in typed.items()},
        tuple(note for column in typed.values() for note in column.notes),
        {name: column.levels for name, column in typed.items() if column.levels},
    )


def _holds_codes(cells: pd.Series) -> bool:
    """Codes such as 2.1 and 2.10, which would be one number."""
    if pd.api.types.infer_dtype(cells) != "string":
        return False
    return len(spellings := distinct(cells)[1]) <= MAX_GROUPS and has_twins(spellings)


def _type_column(
    cells: pd.Series, reader: NumberReader, day_first: bool | None, chosen: bool
) -> _Typed:
    if cells.dtype.kind in "biuf":
        return _numbers(cells.name, reader.read(cells.name).values, chosen)
    if cells.dtype.kind in "mM":
        return _Typed("date" if cells.dtype.kind == "M" else "number", as_days(cells), "in days")
    try:
        codes, spellings = distinct(cells)
    except InputError:
        return _Typed("left out", reason="lists or objects")
    text = as_text(spellings)
    filled = np.append(~is_placeholder(text), False).take(codes)
    if not filled.any():
        return _Typed("left out", reason="no values")
    typed = _Typed("category")
    if not are_words(spellings):
        typed = _parsed(cells, (codes, spellings, text), filled, reader, day_first, chosen)
    if typed.use != "category":
        return typed
    if not chosen and _is_mostly_unique(len(text), int(filled.sum())):
        reason = "an identifier or free text: few values repeat"
        return _Typed("left out", reason=reason, notes=typed.notes)
    levels = _categories(cells.name, codes, spellings)
    return replace(levels, notes=typed.notes + levels.notes)


def _parsed(
    cells: pd.Series,
    distinct_cells: tuple[Ints, pd.Index, pd.Series],
    filled: Bools,
    reader: NumberReader,
    day_first: bool | None,
    chosen: bool,
) -> _Typed:
    """Text as dates or numbers. Failing that, a category that has no values yet."""
    codes, spellings, text = distinct_cells
    legible = filled & ~np.append(matches(text, OVERFLOW), False)[codes]
    if legible.any() and _mostly(np.append(looks_like_date(text), False)[codes], legible):
        days = np.append(read_dates(cells.name, text, day_first), np.nan)[codes]
        if _mostly(~np.isnan(days), legible):
            return _Typed("date", days, "in days", _stray_notes(cells, filled & np.isnan(days)))
    # A leading zero marks a code, such as a postcode; a Categorical has been declared as one.
    is_coded = matches(text, "0[0-9]{2,}").any() or matches(text, NUMBERED).mean() > 0.5
    if is_coded or isinstance(cells.dtype, pd.CategoricalDtype):
        return _Typed("category")
    numbers = reader.read_distinct(cells.name, codes, spellings)
    words = numbers.stray & legible
    if not words.any() or (len(text) > _FEW_VALUES and _mostly(~words, legible)):
        typed = _numbers(cells.name, numbers.fractions, chosen)
        return replace(typed, notes=typed.notes + _stray_notes(cells, numbers.stray))
    if 2 * words.sum() >= legible.sum():
        return _Typed("category")
    sentence = (
        f"Column {cells.name!r} is mostly numbers, but was read as text for its other cells. "
        f"If those mean no value, name them in {flag('unknown', 'COLUMN=VALUE')}."
    )
    private = f"One of them is {quoted(spell(cells.iloc[words.argmax()]))}."
    return _Typed("category", notes=(Note("numbers_as_text", sentence, private=private),))


def _numbers(name: str, values: Floats, chosen: bool) -> _Typed:
    notes: tuple[Note, ...] = ()
    if (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
        sentence = f"In {name!r}, {counted(infinite.sum(), 'infinite value')} counted as missing."
        notes = (Note("infinite_values", sentence),)
    if np.isnan(values).all():
        return _Typed("left out", reason="no values", notes=notes)
    if not chosen and is_identifier(values):
        return _Typed("left out", reason="an identifier")
    return _Typed("number", read_only(values), notes=notes)


def _categories(name: str, codes: Ints, spellings: pd.Index, *, as_names: bool = False) -> _Typed:
    labels = merge_spellings(codes, spellings, as_names=as_names)
    # Readers disagree on whether "NA" is text or missing, and the two must not look different.
    position = {key: at for at, key in enumerate(k for k in labels.keys if k not in PLACEHOLDERS)}
    coded = recode(labels.codes, [position.get(key, -1) for key in labels.keys])
    values = pd.Categorical.from_codes(coded, pd.Index(list(position), dtype=TEXT), validate=False)
    notes = tuple(labels.merge_notes(name, may_quote=False))
    return _Typed("category", values, "", notes, dict(zip(labels.keys, labels.names, strict=True)))


def _mostly(passes: Bools, filled: Bools) -> bool:
    return bool((filled & ~passes).sum() <= _STRAY_SHARE * filled.sum())


def _stray_notes(cells: pd.Series, stray: Bools) -> tuple[Note, ...]:
    if not stray.any():
        return ()
    example = quoted(spell(cells.iloc[stray.argmax()]))
    count = counted(stray.sum(), "unreadable cell")
    sentence = f"In {cells.name!r}, {count} counted as missing."
    return (Note("unreadable_cells", sentence, private=f"One of them is {example}."),)


def _is_mostly_unique(values: int, rows: int) -> bool:
    return (rows >= 10 and values >= 0.9 * rows) or values > max(100, rows / 2)


def is_identifier(values: Floats) -> bool:
    """Whole numbers that count the rows, or that never repeat although a quantity's would."""
    if (values[:_COUNTED_ROWS] % 1 > 0).any():
        return False
    known = values[~np.isnan(values)] if np.isnan(values).any() else values
    if len(steps := np.diff(known)) < _LEAST_ROWS:
        return False
    if steps[0] and not np.ptp(steps):
        return True
    if np.mean(steps == 1) > 0.9 and np.ptp(known) >= max(_COUNTED_ROWS, len(known) / 10):
        return True  # It starts again in each group or file.
    if len(pd.unique(head := known[: _SAMPLE_ROWS // 10])) < len(head):
        return False
    steps = np.diff(np.sort(known))
    return bool(steps.all() and np.count_nonzero(steps == 1) >= _NEIGHBOURS)


def counts_rows(values: Floats) -> bool:
    """Whether they are whole, and rise or fall with every row, as row numbers with gaps do."""
    steps = np.sign(np.diff(values))
    return abs(steps.sum()) == len(steps) >= _COUNTED_ROWS and not (values % 1).any()


def restatement_notes(features: Features, decision: Bools) -> Iterator[Note]:
    sample = slice(None, None, len(decision) // _SAMPLE_ROWS + 1)
    glance = slice(None, None, _GLANCE_STRIDE * sample.step)
    rarer = min(decision[sample].sum(), (~decision[sample]).sum())
    if rarer < _LEAST_ROWS:
        return
    for name, values in features.values.items():
        # Try a few rows first. If the best cut already errs too often on those, it does on all.
        looks = [sample] if isinstance(values, pd.Categorical) else [glance, sample]
        if all(_mistakes(values[rows], decision[rows]) <= _MISTAKE_SHARE * rarer for rows in looks):
            yield Note(
                "restated_decision",
                f"Column {name!r} restates the decision, so any change in the decisions shows in "
                f"the features too. Set {flag('ignore', name)} or, if it is a score, "
                f"{flag('score', name)}.",
            )


def _mistakes(values: Values, decision: Bools) -> int:
    """How many decisions the best rule on this one feature gets wrong."""
    codes, levels = pd.factorize(values, sort=True)
    table = np.bincount(2 * (codes + 1) + decision, minlength=2 * len(levels) + 2).reshape(-1, 2)
    if isinstance(values, pd.Categorical):
        # Levels of a row or two predict anything.
        return int(table.min(axis=1).sum()) if 5 * len(levels) <= len(decision) else len(decision)
    missing, below = table[0], np.vstack([[0, 0], table[1:]]).cumsum(axis=0)
    at_each_cut = below.min(axis=1) + (below[-1] - below).min(axis=1)
    return int(missing.min() + at_each_cut.min())


@dataclass(frozen=True)
class _Standardised:
    """A z-score that is 0 where the value is missing, and then a flag for those rows."""

    unit: float
    mean: float
    spread: float
    flags_missing: bool

    @classmethod
    def fit(cls, values: Floats) -> "_Standardised":
        known, high = values, values.max(initial=-np.inf)
        if np.isnan(high):
            known = values[~np.isnan(values)]
            high = known.max(initial=-np.inf)
        flags_missing, low = 0 < len(known) < len(values), known.min(initial=np.inf)
        if not low < high:
            return cls(1.0, 0.0, 0.0, flags_missing)
        unit = float(max(high, -low))  # Keeps the squares from overflowing.
        scaled = known / unit
        mean = float(scaled.mean())
        # As `std` does it, but in place.
        scaled -= mean
        scaled *= scaled
        return cls(unit, mean, math.sqrt(scaled.mean()), flags_missing)

    @property
    def width(self) -> int:
        return (self.spread > 0) + self.flags_missing

    def fill(self, block: Floats, values: Floats) -> None:
        if self.spread > 0:
            scores = np.divide(values, self.unit, out=block[0])
            scores -= self.mean
            scores /= self.spread
            scores[np.isnan(scores)] = 0.0
        if self.flags_missing:
            block[-1] = np.isnan(values)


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
        np.multiply(self.slots[codes] == np.arange(len(block))[:, None], self.mark, out=block)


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
        columns = [(coder, _raw(features.values[name])) for name, coder in self.features.items()]
        points = np.empty((len(group), width))
        step = max(4096, _BLOCK_BYTES // (8 * width))
        # A coder fills whole lines of a block, which is then turned on its side.
        block = np.zeros((width, min(step, len(group))))
        for start in range(0, len(group), step):
            rows, top = slice(start, start + step), 0
            part = block[:, : len(group[rows])]
            for coder, values in [*columns, (self.group, group)]:
                coder.fill(part[top : top + coder.width], values[rows])
                top += coder.width
            points[rows] = part.T
        return read_only(points)

    def fitting(self, rows: int) -> Self:
        """Itself, if so many rows are within the limit on memory."""
        _check_size(rows, len(self.columns()))
        return self


def _check_size(rows: int, width: int) -> None:
    size = 8 * rows * width
    if size <= min(MAX_POINT_BYTES, _SMALL_BYTES):
        return  # Small tables are encoded often, and need no look at the machine.
    limit = min(MAX_POINT_BYTES, usable_bytes() // _WORKING_COPIES)
    if size > limit:
        why = "" if limit == MAX_POINT_BYTES else ", a quarter of the memory that may be used here"
        raise InputError(
            f"{rows:,} rows encoded in {width:,} columns would take {size / 1e9:.2f} GB, and the "
            f"limit is {limit / 1e9:.3g} GB{why}. Choose fewer columns with "
            f"{flag('features')} or {flag('ignore')}, or use a random sample of the rows."
        )


def describe_levels(values: pd.Categorical) -> str:
    levels = len(np.unique(values.codes))
    pooled = f", the rarest {levels - MAX_LEVELS + 1:,} pooled" if levels > MAX_LEVELS else ""
    return f"{counted(levels, 'level')}{pooled}"


def _raw(values: Values) -> NDArray[Any]:
    return np.asarray(values.codes if isinstance(values, pd.Categorical) else values)


def _joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
