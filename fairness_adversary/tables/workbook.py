"""Spreadsheets. Their libraries are slow to import, so they load only when one turns up."""

import datetime as dt
import io
import math
import posixpath
import re
import struct
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.options import flag
from fairness_adversary.tables.cells import as_strings, cells_from_series, series_from_cells, whole
from fairness_adversary.tables.layout import HEADER_SEARCH_ROWS, Table, find_body, find_header
from fairness_adversary.tables.limits import check_bytes, check_shape
from fairness_adversary.tables.names import fold, listing, quoted
from fairness_adversary.wording import counted

_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_EXACT_DIGITS = 15
_MERGE = re.compile(rb"""[<:]mergeCell ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")
#: A formula's column, and its saved result.
_FORMULA = re.compile(rb"""<c r="([A-Z]+)\d+"[^>]*><f[ >/](?:(?!</c>|<v>).)*(?:<v>([^<]*))?""")
#: The records BrtBeginMergeCells, BrtMergeCell and BrtEndMergeCells of [MS-XLSB].
_XLSB_MERGES = re.compile(rb"\xb1\x01\x04.{4}((?:\xb0\x01\x10.{16})+)\xb2\x01\x00", re.DOTALL)
#: What XML cannot hold, and so is written as in `_x000D_`; and text that looks like that.
_TO_ESCAPE = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class _Xlsx:
    """Read by openpyxl, because calamine would blank error cells and round long integers."""

    def __init__(self, data: bytes) -> None:
        import openpyxl

        self._book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        self.titles = [sheet.title for sheet in self._book.worksheets]
        self._data = data

    def rows(self, title: str) -> Iterable[Sequence[Any]]:
        self._book[title].reset_dimensions()  # Some programs state too small a range.
        for row in self._book[title].values:
            yield [_unescaped(c) if isinstance(c, str) and "_x" in c else c for c in row]

    def merges(self, title: str) -> Iterator[tuple[int, int, int]]:
        """The first column, top row and bottom row of each merged range, counted from 0."""
        from openpyxl.utils import column_index_from_string

        with self._book[title]._get_source() as xml:  # Streamed sheets do not list them.
            for column, top, bottom in _MERGE.findall(xml.read()):
                yield column_index_from_string(column.decode()) - 1, int(top) - 1, int(bottom) - 1

    def uncalculated(self, title: str) -> set[int]:
        """The columns with formulas, if the program that wrote them saved 0 or nothing for each."""
        from openpyxl.utils import column_index_from_string

        settings = zipfile.ZipFile(io.BytesIO(self._data)).read("xl/workbook.xml")
        if not re.search(rb'fullCalcOnLoad="(1|true)"', settings):
            return set()
        with self._book[title]._get_source() as xml:
            formulas = set(_FORMULA.findall(xml.read()))
        if any(result not in (b"", b"0") for _, result in formulas):
            return set()
        return {column_index_from_string(column.decode()) - 1 for column, _ in formulas}


class _OtherWorkbook:
    """xls, xlsb, ods and strict xlsx."""

    def __init__(self, data: bytes, kind: str) -> None:
        from python_calamine import SheetTypeEnum, load_workbook

        self._book, self._data, self._kind = load_workbook(io.BytesIO(data)), data, kind
        sheets = self._book.sheets_metadata
        self.titles = [sheet.name for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet]

    def rows(self, title: str) -> Iterable[Sequence[Any]]:
        sheet = self._book.get_sheet_by_name(title, load_merged_cells=False)
        check_shape(sheet.height - 1, sheet.width)
        rows = sheet.to_python(skip_empty_area=False)
        return ([None if cell == "" else whole(cell) for cell in row] for row in rows)

    def merges(self, title: str) -> Iterator[tuple[int, int, int]]:
        if find := {"ods": _ods_merges, "xlsb": _xlsb_merges}.get(self._kind):  # calamine cannot.
            return find(zipfile.ZipFile(io.BytesIO(self._data)), title)
        sheet = self._book.get_sheet_by_name(title, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges or ()
        return ((column, top, bottom) for (top, column), (bottom, _) in ranges)


def _ods_merges(archive: zipfile.ZipFile, title: str) -> Iterator[tuple[int, int, int]]:
    found, sheet, row, next_row, column = [], None, 0, 0, 0

    def enter(tag: str, stated: dict[str, str]) -> None:
        nonlocal sheet, row, next_row, column
        if tag == "table:table":
            sheet, next_row = stated.get("table:name"), 0
        elif tag == "table:table-row":
            row, column = next_row, 0
            next_row += int(stated.get("table:number-rows-repeated", 1))
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if sheet == title and (height := int(stated.get("table:number-rows-spanned", 1))) > 1:
                found.append((column, row, row + height - 1))
            column += int(stated.get("table:number-columns-repeated", 1))

    parser = expat.ParserCreate()
    parser.StartElementHandler = enter
    parser.Parse(archive.read("content.xml"), True)
    return iter(found)


def _xlsb_merges(archive: zipfile.ZipFile, title: str) -> Iterator[tuple[int, int, int]]:
    def stored(text: str) -> bytes:
        return struct.pack("<I", len(wide := text.encode("utf-16-le")) // 2) + wide

    # The workbook's record of a sheet ends with the id of its link, and then its title.
    for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.bin.rels")):
        if stored(link.attrib["Id"]) + stored(title) in archive.read("xl/workbook.bin"):
            sheet = archive.read(posixpath.join("/xl", link.attrib["Target"])[1:])
            records = b"".join(_XLSB_MERGES.findall(sheet))
            for top, bottom, column, _ in struct.iter_unpack("<3x4I", records):
                yield column, top, bottom


def read_workbook(
    data: bytes, kind: str, expect: Sequence[str], sheet: str | None, header: bool
) -> Table:
    """Formulas give their saved results. A merged cell counts in each of its rows."""
    is_xlsx = False
    if kind != "xls":
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_bytes(sum(member.file_size for member in archive.infolist()))
        is_xlsx = kind == "xlsx" and b"oclc.org/ooxml/spr" not in archive.read("xl/workbook.xml")
        # openpyxl would turn an escaped escape into the escape itself.
        strings = (archive.read(name) for name in archive.namelist() if "sharedStrings" in name)
        is_xlsx = is_xlsx and not any(b"_x005F_x" in text for text in strings)
    with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
        book = _Xlsx(data) if is_xlsx else _OtherWorkbook(data, kind)
        title, above = _choose_sheet(book, expect if header else (), sheet)
        rows = list(_trimmed(book.rows(title)))
    start = above + 1 if header else 0
    width = max(map(len, rows))
    cells = pd.DataFrame([row + [None] * (width - len(row)) for row in rows], dtype=object)
    for column, top, bottom in book.merges(title):
        if start <= top < len(cells) and column < width:
            cells.iloc[top : bottom + 1, column] = cells.iat[top, column]
    unset = book.uncalculated(title) if isinstance(book, _Xlsx) else set()
    names = [*map(fold, _as_text(rows[above]))] if header else [*map(str, range(1, width + 1))]
    if lacking := [
        name for name in expect if fold(name) in (names[at] for at in unset if at < len(names))
    ]:
        raise InputError(
            f"The formulas of {listing(lacking)} were never calculated, so the file holds no "
            "results for them. Open it in a spreadsheet, and save it again."
        )
    cells = cells.iloc[start:].reset_index(drop=True)

    text = pd.DataFrame({at: as_strings(cells[at]).fillna("") for at in cells})
    table = find_body(text, _as_text(rows[above]) if header else None, cells)
    table.columns = [(name, series_from_cells(cells_from_series(c))) for name, c in table.columns]
    if above and header:
        said = f"Skipped {counted(above, 'row')} above the header."
        table.notes.insert(0, Note("titles_skipped", said))
    if sheet is None and len(book.titles) > 1:
        table.notes.insert(0, Note("sheet_chosen", f"The rows come from the sheet {title!r}."))
    table.form["sheet"] = title
    return table


def workbook_bytes(frame: pd.DataFrame, title: str, header: bool) -> bytes:
    import openpyxl
    from openpyxl.worksheet._writer import WorksheetWriter
    from openpyxl.writer.excel import ExcelWriter

    if len(frame) >= _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS - 1:,} rows. Write CSV or Parquet instead.")
    columns = [
        [_storable(cell, str(name)) for cell in (str(name), *cells_from_series(cells))]
        for name, cells in frame.items()
    ]
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(title)
    # Left alone, openpyxl keeps the rows in a temporary file, which would outlive a kill.
    sheet._writer = WorksheetWriter(sheet, io.BytesIO())
    sheet._writer.write_top()

    def typed(value: Any) -> Any:
        # Left alone, "=1+1" becomes a formula, "#N/A" an error, and a float loses a digit.
        if not isinstance(value, str | float):
            return value
        cell = openpyxl.cell.WriteOnlyCell(sheet, str(whole(value)))
        cell.data_type = "s" if isinstance(value, str) else "n"
        return cell

    def store(_: Any) -> None:
        archive.writestr(sheet.path[1:], sheet._writer.read())
        sheet._drawing, sheet._rels = None, None
        writer.manifest.append(sheet)

    for row in islice(zip(*columns, strict=True), 0 if header else 1, None):
        sheet.append([typed(cell) for cell in row])
    sheet.close()
    archive = zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED)
    writer = ExcelWriter(book, archive)
    writer.write_worksheet = store
    writer.save()
    return packed.getvalue()


def _choose_sheet(
    book: _Xlsx | _OtherWorkbook, expect: Sequence[str], wanted: str | None
) -> tuple[str, int]:
    """The sheet's title, and how many rows stand above its header."""
    titles = book.titles
    if wanted is not None:
        named = [wanted] if wanted in titles else [t for t in titles if fold(t) == fold(wanted)]
        if not named:
            raise InputError(f"There is no sheet {wanted!r}. The sheets are {listing(titles)}.")
        titles = named
    heads = {title: islice(_trimmed(book.rows(title)), HEADER_SEARCH_ROWS) for title in titles}
    headers = {title: find_header([*map(_as_text, rows)], expect) for title, rows in heads.items()}
    title, best = max(headers.items(), key=lambda item: item[1].merit)
    if not best.names:
        raise InputError("The workbook holds no table.")
    rivals = [t for t, h in headers.items() if h.matches == best.matches and h.names > 1]
    if len(rivals) > 1 and (best.matches or not expect):
        raise InputError(
            f"The sheets {listing(rivals)} could each be the table. Choose with {flag('sheet')}."
        )
    return title, best.row


def _trimmed(rows: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
    width = 0
    for count, row in enumerate(rows):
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
    match cell:
        case None | "":
            return None
        case int() if abs(cell) < 10**_EXACT_DIGITS:
            return cell
        case float() if math.isfinite(cell):
            return cell
        case dt.date() if cell.year > 1900 and getattr(cell, "tzinfo", None) is None:
            return cell
    text = _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(cell))
    if len(text) > _CELL_CHARACTERS:
        raise InputError(
            f"Column {column!r} holds {quoted(text)}, which is too long for Excel. "
            "Write CSV or Parquet instead."
        )
    return text


def _unescaped(text: str) -> str:
    from openpyxl.utils.escape import unescape

    # Each half of an emoji has an escape of its own.
    return str(unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
