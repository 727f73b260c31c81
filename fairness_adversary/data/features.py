"""Typing the columns without a role: as numbers, dates or categories, or not at all."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from fairness_adversary.data.arrays import Bools, Floats, Ints, read_only, recode
from fairness_adversary.data.dates import as_days, looks_like_date, read_dates
from fairness_adversary.data.labels import OVERFLOW, PLACEHOLDERS, distinct, merge_spellings, spell
from fairness_adversary.data.numbers import (
    Conventions,
    NumberReader,
    as_text,
    is_placeholder,
    matches,
)
from fairness_adversary.data.roles import Column
from fairness_adversary.errors import InputError
from fairness_adversary.tables.cells import TEXT
from fairness_adversary.tables.names import quoted
from fairness_adversary.wording import counted

Values: TypeAlias = "Floats | pd.Categorical"

_STRAY_SHARE = 0.1
"""More text than this among numbers or dates makes the column one of text."""
_FEW_VALUES = 20
"""With no more values than this, text such as "3+" beside numbers is a level of its own."""
ID_WORDS = {"id", "uuid", "guid", "ssn", "identifier", "unnamed"}
_SERIAL_WORDS = {"index", "key", "no", "nr", "number", "row"}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@dataclass(frozen=True)
class Features:
    values: Mapping[str, Values]
    columns: Mapping[str, Column]
    """The use of every column without a role, including those left out."""
    notes: tuple[str, ...] = ()

    def take(self, positions: Ints) -> Self:
        return replace(self, values={name: v[positions] for name, v in self.values.items()})


@dataclass(frozen=True)
class _Typed:
    use: str
    values: "Values | None" = None
    reason: str = ""
    notes: tuple[str, ...] = ()


def read_features(
    frame: pd.DataFrame,
    names: Iterable[str],
    left_out: Mapping[str, str],
    conventions: Conventions,
    *,
    chosen: bool,
) -> Features:
    """Type the named columns. Those that the user has `chosen` never count as identifiers."""
    reader = NumberReader(frame, conventions)
    typed = {
        name: _Typed("left out", reason=left_out[name])
        if name in left_out
        else _type_column(frame[name], reader, conventions.day_first, chosen)
        for name in names
    }
    return Features(
        {name: column.values for name, column in typed.items() if column.values is not None},
        {name: Column(name, column.use, column.reason) for name, column in typed.items()},
        tuple(note for column in typed.values() for note in column.notes),
    )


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
    filled = np.append(~is_placeholder(text), False)[codes]
    if not filled.any():
        return _Typed("left out", reason="no values")

    legible = filled & ~np.append(matches(text, OVERFLOW), False)[codes]
    if legible.any() and _mostly(np.append(looks_like_date(text), False)[codes], legible):
        days = np.append(read_dates(cells.name, text, day_first), np.nan)[codes]
        if _mostly(~np.isnan(days), legible):
            return _Typed("date", days, "in days", _stray_notes(cells, filled & np.isnan(days)))
    # A leading zero marks a code, such as a postcode; a Categorical has been declared as one.
    is_code = matches(text, "0[0-9]{2,}").any() or isinstance(cells.dtype, pd.CategoricalDtype)
    notes: tuple[str, ...] = ()
    if not is_code:
        numbers = reader.read_distinct(cells.name, codes, spellings)
        words = numbers.stray & legible
        if not words.any() or (len(text) > _FEW_VALUES and _mostly(~words, legible)):
            typed = _numbers(cells.name, numbers.values, chosen)
            return replace(typed, notes=typed.notes + _stray_notes(cells, numbers.stray))
        if 2 * words.sum() < legible.sum():
            example = quoted(spell(cells.iloc[words.argmax()]))
            notes = (
                f"Column {cells.name!r} is mostly numbers, but was read as text because of "
                f"{example}. If that means no value, name it in unknown (--unknown COLUMN=VALUE).",
            )
    if not chosen and _is_mostly_unique(len(text), int(filled.sum())):
        return _Typed(
            "left out", reason="an identifier or free text: few values repeat", notes=notes
        )
    typed = _categories(cells.name, codes, spellings)
    return replace(typed, notes=notes + typed.notes)


def _numbers(name: str, values: Floats, chosen: bool) -> _Typed:
    notes: tuple[str, ...] = ()
    if (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
        notes = (f"In {name!r}, {counted(infinite.sum(), 'infinite value')} counted as missing.",)
    if np.isnan(values).all():
        return _Typed("left out", reason="no values", notes=notes)
    if not chosen and _is_identifier(name, values):
        return _Typed("left out", reason="an identifier")
    return _Typed("number", read_only(values), notes=notes)


def _categories(name: str, codes: Ints, spellings: pd.Index) -> _Typed:
    labels = merge_spellings(codes, spellings)
    # Readers disagree on whether "NA" is text or missing, and the two must not look different.
    levels = pd.Index([key for key in labels.keys if key not in PLACEHOLDERS], dtype=TEXT)
    values = pd.Categorical.from_codes(
        recode(labels.codes, levels.get_indexer(list(labels.keys))), levels
    )
    return _Typed("category", values, notes=tuple(labels.merge_notes(name)))


def _mostly(passes: Bools, filled: Bools) -> bool:
    return bool((filled & ~passes).sum() <= _STRAY_SHARE * filled.sum())


def _stray_notes(cells: pd.Series, stray: Bools) -> tuple[str, ...]:
    if not stray.any():
        return ()
    example = quoted(spell(cells.iloc[stray.argmax()]))
    count = counted(stray.sum(), "unreadable cell")
    return (f"In {cells.name!r}, {count} counted as missing, such as {example}.",)


def _is_mostly_unique(values: int, rows: int) -> bool:
    return (rows >= 10 and values >= 0.9 * rows) or values > max(100, rows / 2)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def _is_identifier(name: str, values: Floats) -> bool:
    """Whole numbers that seldom repeat, and either count the rows or are named like a key."""
    if not (values[:100] == np.floor(values[:100]))[~np.isnan(values[:100])].all():
        return False
    known = values[~np.isnan(values)]
    words = words_of(name) or [""]
    is_key = not ID_WORDS.isdisjoint({words[0], words[-1]})
    is_serial = words[-1] in _SERIAL_WORDS and len(known) >= _FEW_VALUES
    is_counter = len(known) >= 100 and known.max() < known.min() + 1.1 * len(known)
    if not (is_key or is_serial or is_counter) or (known != np.floor(known)).any():
        return False
    unique = len(pd.unique(known))
    return unique == len(known) or (is_key and _is_mostly_unique(unique, len(known)))
