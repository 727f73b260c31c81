"""Excel workbooks. openpyxl is slow to import, so it loads only when one turns up."""

import datetime as dt
import io
import math
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.tables.bytes import ZIP_SIGNATURE
from fairness_adversary.tables.cells import cells_from_series, series_from_cells
from fairness_adversary.tables.layout import HEADER_SEARCH_ROWS, Header, find_body, find_header
from fairness_adversary.tables.limits import check_bytes, check_shape
from fairness_adversary.tables.names import fold, listing, quoted
from fairness_adversary.wording import counted

_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_EXACT_DIGITS = 15
# openpyxl has no error of its own for a broken file; XML parsers raise a SyntaxError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, OSError)


def is_workbook(data: bytes) -> bool:
    if not data.startswith(ZIP_SIGNATURE):
        return False
    try:
        return "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(data)).namelist()
    except _DAMAGE:
        return False


def read_workbook(
    data: bytes, expect: Sequence[str], sheet: str | None
) -> tuple[pd.DataFrame, str, list[str]]:
    """The table, the name of its sheet, and notes. Formulas give their saved results."""
    import openpyxl

    check_bytes(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()))
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            title, header = _choose_sheet(book, expect, sheet)
            names, *rows = islice(_rows(book[title]), header.row, None)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"The workbook is damaged ({error}). Save it again.") from error

    width = max(map(len, [names, *rows]))
    padded = [row + [None] * (width - len(row)) for row in rows]
    cells = pd.DataFrame(padded, columns=range(width), dtype=object)
    body = find_body(cells.astype("str").fillna(""), _as_text(names))
    columns = {name: series_from_cells(c.tolist()) for name, c in body.cut_from(cells).items()}
    notes = [f"Read the sheet {title!r}."] if sheet is None and len(book.worksheets) > 1 else []
    if header.row:
        notes.append(f"Skipped {counted(header.row, 'row')} above the header.")
    return pd.DataFrame(columns), title, notes + body.notes


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if len(frame) >= _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS - 1:,} rows. Write CSV or Parquet instead.")
    columns = [
        [_storable(cell, str(name)) for cell in (str(name), *cells_from_series(cells))]
        for name, cells in frame.items()
    ]
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")

    def as_text(value: str) -> Any:
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # Left alone, "=1+1" becomes a formula and "#N/A" an error.
        return cell

    for row in zip(*columns, strict=True):
        sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in row])
    book.save(path)


def _choose_sheet(book: Any, expect: Sequence[str], wanted: str | None) -> tuple[str, Header]:
    titles = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        named = [wanted] if wanted in titles else [t for t in titles if fold(t) == fold(wanted)]
        if not named:
            raise InputError(f"There is no sheet {wanted!r}. The sheets are {listing(titles)}.")
        titles = named
    headers = {
        title: find_header([*map(_as_text, islice(_rows(book[title]), HEADER_SEARCH_ROWS))], expect)
        for title in titles
    }
    title, best = max(headers.items(), key=lambda item: item[1].merit)
    if not best.names:
        raise InputError("The workbook holds no table.")
    rivals = [t for t, h in headers.items() if h.matches == best.matches and h.names > 1]
    if len(rivals) > 1 and (best.matches or not expect):
        raise InputError(
            f"The sheets {listing(rivals)} could each be the table. Choose with sheet (--sheet)."
        )
    return title, best


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # Some programs state too small a range, which would cut the table.
    width = 0
    for count, row in enumerate(sheet.iter_rows(values_only=True)):
        cells = list(row)
        while cells and cells[-1] is None:
            cells.pop()
        width = max(width, len(cells))
        check_shape(count, width)
        yield cells


def _as_text(row: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in row]


def _storable(cell: Any, column: str) -> Any:
    """The cell itself if Excel keeps such values intact, else its text."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    match cell:
        case None | "":
            return None
        case int() if abs(cell) < 10**_EXACT_DIGITS:
            return cell
        case float() if math.isfinite(cell):
            return cell
        case dt.date() if cell.year > 1900 and getattr(cell, "tzinfo", None) is None:
            return cell
    text = str(cell)
    if len(text) > _CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(text):
        raise InputError(
            f"Column {column!r} holds {quoted(text)}, which is too long for Excel or has a "
            "control character. Write CSV or Parquet instead."
        )
    return text
