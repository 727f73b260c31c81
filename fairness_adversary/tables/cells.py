"""Typed cells between Python, Arrow and pandas, without changing their values."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.tables.names import check_unique, fold, listing, quoted

try:
    TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
    """pandas 3's `str`. In pandas 2 that name would turn a gap into the text "nan"."""
except TypeError:
    TEXT = pd.StringDtype("pyarrow_numpy")  # The same type in pandas 2.2.

Columns = list[tuple[str, pd.Series]]


def join_columns(columns: Columns, needed: Collection[str]) -> tuple[pd.DataFrame, list[Note]]:
    """One frame, and notes. Equal copies of a column are one; others are numbered, or refused."""
    copies, kept, notes = defaultdict(list), {}, []
    for name, cells in columns:
        copies[name].append(cells)
    for name, (first, *others) in copies.items():
        if all(map(first.equals, others)):
            kept[name] = first
            if others:
                said = f"Column {name!r} is repeated with the same cells, and was read once."
                notes.append(Note("column_repeated", said))
        elif fold(name) in map(fold, needed):
            raise InputError(
                f"More than one column is named {name!r}, and they differ. Give each its own name."
            )
        else:
            numbered = {f"{name} ({n})": cells for n, cells in enumerate(copies[name], 1)}
            check_unique([*copies, *numbered])
            kept |= numbered
            said = f"The columns named {name!r} differ, and are {listing([*numbered])}."
            notes.append(Note("columns_numbered", said))
    return pd.DataFrame(kept, copy=False), notes


def columns_from_arrow(table: pa.Table) -> Columns:
    return list(zip(table.column_names, map(series_from_arrow, table.columns), strict=True))


def series_from_arrow(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    types = {pa.string(): TEXT, pa.large_string(): TEXT}
    if pa.types.is_dictionary(kind := column.type):  # Older pyarrow fails on polars' own codes.
        column = column.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    if column.null_count and pa.types.is_integer(column.type):
        # By default one gap turns integers into floats, which rounds long account numbers.
        types[column.type] = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
    return column.to_pandas(types_mapper=types.get)


def series_from_cells(cells: Sequence[Any]) -> pd.Series:
    """A column of the cells' type if they have just one, else of objects."""
    types = set(map(type, cells)) - {type(None)}
    if types in ({str}, {bool}, {int}, {float}, {int, float}):
        try:
            return series_from_arrow(pa.array(cells))
        except (pa.ArrowInvalid, OverflowError):
            pass  # An integer too long for the type: only an object keeps its digits.
        except UnicodeEncodeError as error:
            raise InputError(
                f"The text {quoted(error.object)} holds half of a character. Mend or remove it."
            ) from error
    column = pd.Series(cells, dtype=object)
    return column.astype("datetime64[us]") if types == {dt.datetime} else column


def cells_from_series(column: pd.Series) -> list[Any]:
    """Python values, with None for every kind of missing."""
    cells = zip(column.tolist(), column.isna(), strict=True)
    return [None if absent else c.tolist() if hasattr(c, "tolist") else c for c, absent in cells]


def as_strings(column: pd.Series) -> pd.Series:
    """Each cell as text, and missing where it was. `astype` alone fails on binary cells."""
    if isinstance(column.dtype, pd.StringDtype):
        return column
    if column.dtype.kind in "iu":  # As ids mostly are. Arrow spells them ten times as fast.
        spelt = pd.array(pa.array(column).cast(pa.large_string()), dtype=TEXT)
        return pd.Series(spelt, column.index, name=column.name)
    return column.astype(object).map(str, na_action="ignore").astype(TEXT)


def whole(cell: Any) -> Any:
    """3.0 as 3, for formats that have only one kind of number."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
