"""CSV and TSV. Every cell is read as text: guessing types is where readers go silently wrong."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairness_adversary.errors import InputError
from fairness_adversary.tables.bytes import open_compressed
from fairness_adversary.tables.cells import as_strings
from fairness_adversary.tables.layout import HEADER_SEARCH_ROWS, find_body, find_header
from fairness_adversary.tables.limits import check_shape
from fairness_adversary.tables.names import quoted
from fairness_adversary.tables.source import Source
from fairness_adversary.wording import counted

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 21
_BLOCK_BYTES = 1 << 24  # No row may be longer.
_PADDED_QUOTE = re.compile(' +"')


class _Head(NamedTuple):
    """The first rows under one separator, and the byte at which each ends."""

    separator: str
    rows: list[list[str]]
    ends: list[int]


def read_delimited(text: bytes, expect: Sequence[str]) -> tuple[pd.DataFrame, str, list[str]]:
    """The table in UTF-8 `text`, its separator, and notes."""
    if b"\0" in text[:2]:
        raise InputError("The file is not plain text. If it is UTF-16, set encoding (--encoding).")
    heads = [_read_head(text, separator) for separator in _SEPARATORS]
    head, header = max(
        ((head, find_header(head.rows, expect)) for head in heads), key=lambda pair: pair[1].merit
    )
    if not header.names:
        raise InputError("The file holds no table.")
    names, start = head.rows[header.row], head.ends[header.row]
    first = next((row for row in head.rows[header.row + 1 :] if "".join(row).strip()), names)
    # Some exports end the header with a separator and not the rows, or the other way round.
    overhang = first[len(names) :] + names[len(first) :]
    width = len(names) if "".join(overhang).strip() else len(first)
    check_shape(max(text.count(b"\n", start), text.count(b"\r", start)), width)

    if _pads_quotes(text[start : head.ends[-1]], head.separator):
        text, start = _without_padding(text[start:], head.separator), 0
    grid = _read_grid(text, start, head.separator, width)
    body = find_body(grid, names[:width])
    above = sum(bool("".join(row).strip()) for row in head.rows[: header.row])
    notes = [f"Skipped {counted(above, 'line')} above the header."] if above else []
    return body.cut_from(grid), head.separator, notes + body.notes


def write_delimited(frame: pd.DataFrame, path: Path, separator: str, like: Source | None) -> None:
    # Excel takes UTF-8 without a mark for the local code page, and garbles it.
    for_excel = like is not None and like.encoding not in (None, "utf-8")
    # The csv module quotes a carriage return only if it is part of the line end.
    has_return = any(
        as_strings(cells).str.contains("\r", regex=False).any()
        for _, cells in frame.select_dtypes(exclude="number").items()
    )
    options: dict[str, Any] = {
        "sep": separator,
        "index": False,
        "encoding": "utf-8-sig" if for_excel else "utf-8",
        "lineterminator": "\r\n" if for_excel or has_return else "\n",
    }
    with open_compressed(path) as stream:
        frame.to_csv(stream, mode="wb", **options)


def _lines(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", errors="ignore", newline="")


def _read_head(text: bytes, separator: str) -> _Head:
    head, position = _Head(separator, [], []), 0

    def measured_lines() -> Iterator[str]:
        nonlocal position
        for line in _lines(text[:_HEAD_BYTES]):
            position += len(line.encode())
            yield line

    reader = csv.reader(measured_lines(), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # A wrong separator can make one endless cell.
        for row in islice(reader, HEADER_SEARCH_ROWS):
            head.rows.append(row)
            head.ends.append(position)
    return head


def _pads_quotes(text: bytes, separator: str) -> bool:
    with suppress(csv.Error):
        rows = csv.reader(_lines(text), delimiter=separator)
        return any(_PADDED_QUOTE.match(cell) for row in rows for cell in row)
    return False


def _without_padding(text: bytes, separator: str) -> bytes:
    """Rewrite `a, "b, c"`, in which Arrow would take the quotes for part of the cell."""
    rewritten = io.StringIO()
    csv.writer(rewritten, delimiter=separator).writerows(_checked_rows(text, separator))
    return rewritten.getvalue().encode()


def _checked_rows(text: bytes, separator: str) -> Iterator[list[str]]:
    lines = (
        line.rstrip(" \r\n") + "\n" if line.rstrip().endswith('"') else line
        for line in _lines(text)
    )
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"A quotation mark on line {line:,} below the header is not closed where its cell "
            "ends, so later rows would be lost. Close it or remove it."
        ) from error


def _read_grid(text: bytes, start: int, separator: str, width: int) -> pd.DataFrame:
    ragged = []

    def skip_if_blank(row: Any) -> str:
        if not row.text.replace(separator, "").strip(" \t\xa0\x1a"):
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(at) for at in range(width)]
    has_quotes = text.find(b'"', start) >= 0
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start:] if start < len(text) else b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"The file cannot be read as a table: {error}.") from error
        raise InputError(
            f"The row {quoted(ragged[0].text, 100)} has "
            f"{counted(ragged[0].actual_columns, 'cell')}, but the header has {width}. "
            f"Mend or remove it; a cell that holds {separator!r} needs quotation marks."
        ) from error
    grid = table.to_pandas().set_axis(range(width), axis="columns")
    if has_quotes and any(grid[at].str.contains("[\r\n]").any() for at in grid):
        # Arrow lets a stray quote swallow the rows after it without complaint.
        for _ in _checked_rows(text[start:], separator):
            pass
    return grid
