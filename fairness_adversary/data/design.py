"""The columns that say what a row is: its id, its person, its stratum, its count and its weight."""

import re

import numpy as np
import pandas as pd

from fairness_adversary.data.arrays import Bools, Floats, Ints
from fairness_adversary.data.groups import JOINER, group_key
from fairness_adversary.data.labels import distinct, merge_spellings, spell
from fairness_adversary.data.numbers import NumberReader
from fairness_adversary.errors import InputError
from fairness_adversary.tables.cells import as_strings
from fairness_adversary.tables.names import quoted

#: NumPy's hypergeometric draws, on which permutations of counts rest, stop here.
MAX_COUNT = 999_999_999
BLANK_STRATUM = "(blank)"


def as_ids(cells: pd.Series) -> pd.Series:
    """The cells as text without padding, so `007` is not `7`. A blank is empty."""
    text = as_strings(cells).where(cells.notna(), "").str.strip()
    return text.str.removesuffix(".0") if cells.dtype.kind == "f" else text


def require_unique_ids(cells: pd.Series) -> None:
    ids = as_ids(cells)
    if (blank := (ids == "").to_numpy()).any():
        raise InputError(f"Column {cells.name!r} has no id in row {blank.argmax() + 1:,}.")
    if (repeated := ids.duplicated().to_numpy()).any():
        again = ids.iloc[repeated.argmax()]
        first, second = np.flatnonzero(ids == again)[:2] + 1
        advice = "An id names one row. For a person with several rows, use unit (--unit)."
        if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", again):
            advice = "It looks as if a spreadsheet rounded long ids. Import that column as text."
        raise InputError(
            f"Column {cells.name!r} has the id {quoted(again)} in rows {first:,} and {second:,}. "
            f"{advice}"
        )


def read_units(cells: pd.Series) -> tuple[Ints, int]:
    """A code for each unit, and the number of blank cells, each of which is a unit of its own."""
    if cells.dtype.kind not in "iu":  # Whole numbers have one spelling, and text is slow.
        cells = (ids := as_ids(cells)).mask(ids == "")
    codes, names = pd.factorize(cells)
    blank = codes < 0
    codes[blank] = len(names) + np.arange(blank.sum())
    return codes, int(blank.sum())


def read_strata(cells: pd.DataFrame) -> tuple[Ints, tuple[str, ...]]:
    """Codes and names of the combinations that occur. A blank is a value like any other."""
    codes = np.zeros(len(cells), dtype=np.intp)
    combinations: list[tuple[str, ...]] = [()]
    for _, column in cells.items():
        labels = merge_spellings(*distinct(column))
        values = (BLANK_STRATUM, *labels.names)
        codes, pairs = pd.factorize(codes * len(values) + labels.codes + 1)
        combinations = [(*combinations[p // len(values)], values[p % len(values)]) for p in pairs]
    names = [JOINER.join(parts) for parts in combinations]
    order = sorted(range(len(names)), key=lambda at: group_key(names[at]))
    return np.argsort(order)[codes], tuple(names[at] for at in order)


def read_amounts(cells: pd.Series, reader: NumberReader, rows: Bools, *, whole: bool) -> Floats:
    """Counts or weights. Anything else among `rows` is refused, and other rows get 0."""
    numbers = reader.read(cells.name)
    values = np.where(rows, numbers.values, 0)
    usable = np.isfinite(values) & (values >= 0) & ((values == np.floor(values)) | (not whole))
    if not usable.all():
        cell = cells.iloc[row := int(usable.argmin())]
        shown = (
            "is blank" if pd.isna(cell) or not spell(cell).strip() else f"has {quoted(spell(cell))}"
        )
        kind = "counts, which are whole numbers" if whole else "weights, which are numbers"
        raise InputError(
            f"Column {cells.name!r} should hold {kind} from 0 up, but row {row + 1:,} {shown}."
        )
    if whole and values.sum() > MAX_COUNT:
        raise InputError(f"The counts in {cells.name!r} pass the limit of {MAX_COUNT:,} in all.")
    return values


def by_decision(
    count: Floats, favoured: Floats, names: tuple[str, str]
) -> tuple[Ints, Bools, Ints]:
    """Each line of a wide table as two: its position, the decision, and the count of that."""
    if (over := favoured > count).any():
        row = int(over.argmax())
        raise InputError(
            f"Row {row + 1:,} has {favoured[row]:,.0f} in {names[1]!r} but only {count[row]:,.0f} "
            f"in {names[0]!r}, which must count all rows, the favourable ones too."
        )
    counts = np.column_stack([favoured, count - favoured]).astype(np.intp)
    lines, side = np.nonzero(counts)
    return lines, side == 0, counts[lines, side]
