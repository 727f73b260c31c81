"""Parquet."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairness_adversary.errors import InputError
from fairness_adversary.tables.cells import as_strings, frame_from_arrow
from fairness_adversary.tables.limits import check_bytes, check_shape


def read_parquet(data: bytes) -> pd.DataFrame:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_shape(file.metadata.num_rows, len(file.schema_arrow))
        batches, size = [], 0
        # The footer gives sizes before dictionaries are expanded, so measure while reading.
        for batch in file.iter_batches():
            size += batch.nbytes
            check_bytes(size)
            batches.append(batch)
        frame = frame_from_arrow(pa.Table.from_batches(batches, file.schema_arrow))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"The Parquet file is damaged ({error}). Fetch a new copy.") from error
    return frame.drop(columns="__index_level_0__", errors="ignore")  # pandas' row labels


def write_parquet(frame: pd.DataFrame, path: Path) -> None:
    pq.write_table(pa.table({str(name): _to_arrow(cells) for name, cells in frame.items()}), path)


def _to_arrow(cells: pd.Series) -> pa.Array:
    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError, TypeError):
        # A Parquet column has one type, and only text can hold every cell of a mixed one.
        return pa.array(as_strings(cells))
