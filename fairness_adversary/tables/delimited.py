"""Text in columns. Every cell is read as text: guessing types is where readers go wrong."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.tables.cells import TEXT, as_strings
from fairness_adversary.tables.layout import HEADER_SEARCH_ROWS, Table, find_body, find_header
from fairness_adversary.tables.limits import check_shape
from fairness_adversary.tables.names import quoted
from fairness_adversary.wording import counted

_SEPARATORS = ",;\t| "
_HEAD_BYTES = 1 << 21
_BLOCK_BYTES = 1 << 24  # No row may be longer.
_SPARE_SPACES = re.compile(rb'((?<![^ \r\n])"[^"]*")|(?<![^\r\n]) +| +(?![^\r\n])|( ) +')


class _Head(NamedTuple):
    """The first rows under one separator."""

    merit: tuple[int, ...]
    separator: str
    above: list[list[str]]
    rows: list[list[str]]
    """From the header on, or from the first record if there is no header."""
    start: int
    """The byte at which the records start."""


def read_delimited(text: bytes, expect: Sequence[str], header: bool, skip_short: bool) -> Table:
    """The table in UTF-8 `text`, under the separator that suits the first rows best."""
    lines = text[:_HEAD_BYTES].splitlines(keepends=True)[: 10 * HEADER_SEARCH_ROWS]
    heads = [_read_head(lines, separator, expect, header) for separator in _SEPARATORS]
    _, separator, above, rows, start = max(heads, key=lambda head: head.merit)
    if not any(map(_is_filled, rows)):
        raise InputError("The file holds no table.")
    names = rows[0]
    first = next(filter(_is_filled, rows[1:]), names) if header else names
    if separator == " " and text.startswith(b'"') and len(first) == len(names) + 1:
        names = ["", *names]  # R gives the column of row names no header.
    # Some exports end the header with a separator and not the rows, or the other way round.
    width = len(names) if _is_filled(first[len(names) :] + names[len(first) :]) else len(first)
    check_shape(text.count(b"\r" if lines[0].endswith(b"\r") else b"\n", start), width)

    grid = _read_grid(text, start, separator, width, skip_short)
    table = find_body(grid, names[:width] if header else None, grid)
    if skipped := sum(map(_is_filled, above)):
        said = f"Skipped {counted(skipped, 'line')} above the table."
        table.notes.insert(0, Note("titles_skipped", said))
    table.form |= {"format": "tsv" if separator == "\t" else "csv", "separator": separator}
    return table


def delimited_text(frame: pd.DataFrame, separator: str, line_end: str, header: bool) -> str:
    # The csv module leaves a line break bare unless it is part of the line end. Between spaces,
    # an empty cell would vanish.
    words = (as_strings(cells) for _, cells in frame.select_dtypes(exclude="number").items())
    at_risk = "\r" if line_end == "\n" else "\n"
    quotes_all = separator == " " and (frame.isna() | frame.eq("")).any(axis=None)
    quotes_all |= line_end != "\r\n" and any(w.str.contains(at_risk).any() for w in words)
    quoting = csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
    text: str = frame.to_csv(
        sep=separator, header=header, index=False, lineterminator=line_end, quoting=quoting
    )
    return text


def _is_filled(row: Sequence[str]) -> bool:
    return bool("".join(row).strip())


def _read_head(lines: list[bytes], separator: str, expect: Sequence[str], header: bool) -> _Head:
    offsets = [0, *accumulate(map(len, lines))]
    tidy = (line.rstrip() + b"\n" if separator == " " else line for line in lines)
    decoded = (line.decode(errors="ignore") for line in tidy)
    reader = csv.reader(decoded, delimiter=separator, skipinitialspace=True)
    rows, starts = list[list[str]](), [0]
    with suppress(csv.Error, StopIteration):  # A wrong separator can make one endless cell.
        while len(rows) < HEADER_SEARCH_ROWS:
            rows.append(next(reader))
            starts.append(offsets[reader.line_num])
    if not any(map(_is_filled, rows)):
        return _Head((), separator, [], [], 0)

    # Ordinary cells hold spaces too, so they separate columns only where nothing else does.
    merit: tuple[int, ...]
    if header:
        found = find_header(rows, expect)
        at, has_others = found.row, set(_SEPARATORS[:-1]) & set("".join(rows[found.row]))
        is_plain = separator != " " and (found.names > 1 or found.matches > 0)
        merit = () if separator == " " and has_others else (found.matches, is_plain, *found.merit)
    else:
        width, count = Counter(len(row) for row in rows if _is_filled(row)).most_common(1)[0]
        at = next(at for at, row in enumerate(rows) if 2 * len(row) > width and _is_filled(row))
        merit = (width > 1, separator != " ", count, (separator != ",") == (width > 1))
    return _Head(merit, separator, rows[:at], rows[at:], starts[at + 1 if header else at])


def _cell_openings(separator: str) -> re.Pattern[bytes]:
    """Matches a cell's padding, and with it the cell if it is quoted, or else an unclosed quote."""
    inside, padding = rf"[^{separator}\r\n]", "" if separator == " " else " *"
    closed = rf'("[^"]*(?:""[^"]*)*"){padding}(?!{inside})'
    return re.compile(rf'(?<!{inside})(?=[ "]){padding}(?:{closed}|("))?'.encode())


def _without_padding(text: bytes, separator: str) -> bytes:
    """Rewrite `a, "b, c"`, in which Arrow would take the quotes for part of the cell."""

    def trimmed(match: re.Match[bytes]) -> bytes:
        if match[2]:
            raise InputError(
                f"A quotation mark on line {len(text[: match.end()].splitlines()):,} below the "
                "header is not closed where its cell ends, so later rows would be lost. "
                "Close it or remove it."
            )
        return match[1] or b""

    return _cell_openings(separator).sub(trimmed, text)


def _read_grid(
    text: bytes, start: int, separator: str, width: int, skip_short: bool
) -> pd.DataFrame:
    if separator == " ":
        text, start = _SPARE_SPACES.sub(rb"\1\2", text[start:]), 0
    elif b' "' in (head := text[start : start + _HEAD_BYTES]) and any(
        match[0].startswith(b" ") and match.lastindex
        for match in _cell_openings(separator).finditer(head)
    ):
        text, start = _without_padding(text[start:], separator), 0
    has_quotes = text.find(b'"', start) >= 0
    ragged = []

    def skip_if_blank(row: Any) -> str:
        is_blank = not row.text.replace(separator, "").strip(" \t\xa0\x1a")
        if is_blank or (skip_short and row.actual_columns < width):
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(at) for at in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start:] if start < len(text) else b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=width > 1,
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
    grid = table.to_pandas(types_mapper=lambda _: TEXT).set_axis(range(width), axis="columns")
    if has_quotes and any(grid[at].str.contains("[\r\n]").any() for at in grid):
        _without_padding(text[start:], separator)  # Arrow lets a stray quote swallow rows.
    return grid
