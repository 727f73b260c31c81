"""JSON Lines. Arrow's reader is quicker, but it refuses mixed columns and rewrites dates."""

import io
import json
import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.tables.bytes import open_compressed
from fairness_adversary.tables.cells import cells_from_series, series_from_cells
from fairness_adversary.tables.limits import check_shape
from fairness_adversary.tables.names import check_unique

_BATCH_ROWS = 20_000  # Only so many rows are ever held as Python objects.
_MAX_ARRAY_BYTES = 500_000_000


def read_records(text: bytes) -> pd.DataFrame:
    """One object on each line, or one array of objects."""
    records = _records(text)
    names: dict[str, None] = {}
    batches, rows = [], 0
    while batch := list(islice(records, _BATCH_ROWS)):
        names |= dict.fromkeys(name for record in batch for name in record)
        rows += len(batch)
        check_shape(rows, len(names))
        columns = {name: series_from_cells([row.get(name) for row in batch]) for name in names}
        batches.append(pd.DataFrame(columns, index=pd.RangeIndex(len(batch))))
    return pd.concat(batches, ignore_index=True) if batches else pd.DataFrame()


def write_records(frame: pd.DataFrame, path: Path) -> None:
    names = [str(name) for name in frame]
    with open_compressed(path) as stream:
        for start in range(0, len(frame), _BATCH_ROWS):
            batch = frame.iloc[start : start + _BATCH_ROWS]
            for row in zip(*(cells_from_series(cells) for _, cells in batch.items()), strict=True):
                record = dict(zip(names, map(_json_value, row), strict=True))
                stream.write(json.dumps(record, ensure_ascii=False, default=str).encode() + b"\n")


def _json_value(cell: Any) -> Any:
    return str(cell) if isinstance(cell, float) and math.isinf(cell) else cell


def _records(text: bytes) -> Iterator[dict[str, Any]]:
    if text[:1024].lstrip().startswith(b"["):
        if len(text) > _MAX_ARRAY_BYTES:
            raise InputError(
                f"A JSON array is parsed whole, so its limit is {_MAX_ARRAY_BYTES / 1e6:g} MB. "
                "Write one object on each line instead."
            )
        values = enumerate(_parse(text.decode(), first_line=1), 1)
        yield from (_record(value, f"Item {number:,}") for number, value in values)
        return
    check_shape(text.count(b"\n"), 1)
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text), encoding="utf-8"), 1):
        if line.strip():
            yield _record(_parse(line.rstrip(), first_line=number), f"Line {number:,}")


def _record(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{place} is not a JSON object. Write one object for each row.")
    return value


def _parse(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"Line {line:,} is not valid JSON ({getattr(error, 'msg', error)}). "
            "Write one whole object on each line."
        ) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        check_unique(name for name, _ in pairs)
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
