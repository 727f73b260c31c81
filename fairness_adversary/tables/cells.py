"""Typed cells between Python, Arrow and pandas, without changing their values."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from fairness_adversary.errors import InputError
from fairness_adversary.tables.names import check_unique, quoted


def frame_from_arrow(table: pa.Table) -> pd.DataFrame:
    check_unique(table.column_names)
    columns = {name: _series_from_arrow(table[name]) for name in table.column_names}
    return pd.DataFrame(columns, copy=False)


def series_from_cells(cells: Sequence[Any]) -> pd.Series:
    """A column of the cells' type if they have just one, else of objects."""
    types = set(map(type, cells)) - {type(None)}
    if types in ({str}, {bool}, {int}, {float}, {int, float}):
        try:
            return _series_from_arrow(pa.array(cells))
        except (pa.ArrowInvalid, OverflowError):
            pass  # An integer too long for the type: only an object keeps its digits.
        except UnicodeEncodeError as error:
            raise InputError(
                f"The text {quoted(error.object)} holds half of a character. Mend or remove it."
            ) from error
    column = pd.Series(cells, dtype=object)
    return column.infer_objects() if types == {dt.datetime} else column


def cells_from_series(column: pd.Series) -> list[Any]:
    """Python values, with None for every kind of missing."""
    cells = zip(column.tolist(), column.isna(), strict=True)
    return [None if absent else c.tolist() if hasattr(c, "tolist") else c for c, absent in cells]


def as_strings(column: pd.Series) -> pd.Series:
    """Each cell as text, and missing where it was. `astype` alone fails on binary cells."""
    if isinstance(column.dtype, pd.StringDtype):
        return column
    return column.astype(object).map(str, na_action="ignore").astype("str")


def _series_from_arrow(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    if column.null_count and pa.types.is_integer(column.type):
        # By default one gap turns integers into floats, which rounds long account numbers.
        nullable = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
        return column.to_pandas(types_mapper=lambda _: nullable)
    return column.to_pandas()
