"""From a file in any supported format to a DataFrame."""

import hashlib
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.options import flag
from fairness_adversary.tables.bytes import ZIP_SIGNATURE, codec_named, decompress, load, to_utf8
from fairness_adversary.tables.cells import join_columns
from fairness_adversary.tables.columnar import read_feather, read_parquet
from fairness_adversary.tables.delimited import read_delimited
from fairness_adversary.tables.json_records import read_records
from fairness_adversary.tables.layout import Table
from fairness_adversary.tables.names import naming
from fairness_adversary.tables.source import Source, permissions
from fairness_adversary.tables.statistical import read_arff, read_labelled
from fairness_adversary.tables.workbook import read_workbook

_SIGNATURES = {
    "parquet": rb"PAR1\x15",
    "feather": rb"ARROW1\0",
    "xls": rb"\xd0\xcf\x11\xe0",
    "dta": rb"<stata_dta>|[f-s][\x01\x02]\x01",
    "sav": rb"\$FL[23]",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xpt": rb"HEADER RECORD\*{7}LIB",
    "PDF": rb"%PDF-",
    "SQLite": rb"SQLite format",
}
_WORKBOOK_MEMBERS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
_JSON_OPENING = re.compile(rb'\s*(\[\s*)?\{\s*["}]')
_ARFF_OPENING = re.compile(rb"(?:\s|%[^\n]*\n)*+@relation\s", re.IGNORECASE)
_UNMARKED_UTF16 = re.compile(rb"\0?(?:[^\0-\x08]\0){4}")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")
_SAVE_AS = "Save the table as CSV, xlsx or Parquet."


def read_table(
    path: str | Path,
    *,
    expect: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    skip_short: bool = False,
) -> tuple[pd.DataFrame, Source]:
    """Read a table in any supported format, told apart by content.

    Cells come as they are stored: all text for CSV and TSV. `expect` names some of the columns,
    which finds the header, the separator and the sheet. `sheet` applies to workbooks only, and
    `encoding` to text, Stata, SPSS and SAS. Without a `header`, columns are named 1, 2 and so on.
    A line of text with too few cells is refused, unless the caller can afford to `skip_short` ones.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected a path, not {type(path).__name__}; see Decisions.from_frame.")
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (which fails on a name such as ~loans.csv)
    with naming(path):
        stored, encoding = load(path), encoding and codec_named(encoding)
        sha256 = hashlib.sha256(stored).hexdigest()
        with _blaming("The file cannot be unpacked"):
            data = stored if _format_of(stored) else decompress(stored)
            kind = _format_of(data)
        with _blaming(
            f"The {kind or 'text'} file is damaged, too large or protected by a password"
        ):
            match kind:
                case "PDF" | "SQLite":
                    raise InputError(f"{kind} files cannot be read. {_SAVE_AS}")
                case "xlsx" | "xlsb" | "xls" | "ods":
                    table = read_workbook(data, kind, expect, sheet, header)
                case "parquet" | "feather":
                    table = read_parquet(data) if kind == "parquet" else read_feather(data)
                case str():
                    table = read_labelled(data, kind, path, encoding)
                case None:
                    table = _read_text(data, path, expect, encoding, header, skip_short)
        frame, repeats = join_columns(table.columns, expect)
    names, notes = tuple(name for name, _ in table.columns), (*table.notes, *repeats)
    table.form = {"format": kind, "permissions": permissions(path)} | table.form
    return frame, Source(path, sha256, names=names, notes=notes, **table.form)


def _format_of(data: bytes) -> str | None:
    if data.startswith(ZIP_SIGNATURE):
        members = zipfile.ZipFile(io.BytesIO(data)).namelist()
        return next((kind for name, kind in _WORKBOOK_MEMBERS.items() if name in members), None)
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, data)), None)


def _read_text(
    data: bytes,
    path: Path,
    expect: Sequence[str],
    encoding: str | None,
    header: bool,
    skip_short: bool,
) -> Table:
    decoded = to_utf8(data, encoding)
    head = (decoded[0] if decoded else data)[:4096]
    # Some exports pad their cells with NUL, which alone proves nothing below the first line.
    in_first_line = _CONTROL.findall(re.split(rb"[\r\n]", head)[0])
    is_binary = len(in_first_line) > 2 or len(set(_CONTROL.findall(head))) > 3
    if is_binary and not _UNMARKED_UTF16.match(data.removeprefix(b"\xff\xfe")):
        raise InputError(f"The file is binary, and in no format that can be read. {_SAVE_AS}")
    if decoded is None or is_binary:
        raise InputError(
            f"The file is not text in {encoding or 'UTF-8, marked UTF-16 or Windows-1252'}. "
            f"Save it as UTF-8, or name its encoding with {flag('encoding')}."
        )
    text, found, mark = decoded
    if _ARFF_OPENING.match(text):
        with _blaming("The ARFF file is damaged"):
            table = read_arff(text)
    elif _JSON_OPENING.match(text) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        table = read_records(text)
    else:
        table = read_delimited(text, expect, header, skip_short)
    # Any bytes are valid in some code page, so this one is an assumption worth stating.
    if found == "cp1252" and not encoding:
        table.notes.insert(0, Note("windows_1252", "Read the text as Windows-1252."))
    line_end = re.search(rb"\r\n?|\n", text)
    table.form |= {"encoding": found, "byte_order_mark": mark}
    table.form["line_end"] = line_end[0].decode() if line_end else "\n"
    return table


@contextmanager
def _blaming(problem: str) -> Iterator[None]:
    """Turn a library's error on a broken file, whatever its type, into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        is_readable = str(error).isascii() and str(error).isprintable() and "\\x" not in str(error)
        reason = f" ({str(error)[:200].rstrip('.')})" if is_readable else ""
        raise InputError(f"{problem}{reason}. Fetch or save a new copy.") from error
