"""From a file in any supported format to a DataFrame."""

import hashlib
import re
from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.tables.bytes import decompress, load, to_utf8
from fairness_adversary.tables.delimited import read_delimited
from fairness_adversary.tables.names import naming
from fairness_adversary.tables.parquet import read_parquet
from fairness_adversary.tables.records import read_records
from fairness_adversary.tables.source import Source
from fairness_adversary.tables.workbook import is_workbook, read_workbook

_JSON_OPENING = re.compile(rb'\s*(\[\s*)?\{\s*["}]')
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old (xls) or password-protected workbook",
    b"%PDF-": "a PDF document",
    b"SQLite format": "an SQLite database",
    b"ARROW1": "a Feather file",
}


def read_table(
    path: str | Path,
    *,
    expect: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> tuple[pd.DataFrame, Source]:
    """Read CSV, TSV or JSON Lines (also compressed), Parquet or xlsx, told apart by content.

    Cells come as they are stored: all text for CSV and TSV. `expect` names some of the columns,
    which finds the header, the separator and the sheet. `sheet` applies to workbooks only, and
    `encoding` to text only.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(f"Expected a path, not {type(path).__name__}; see Decisions.from_frame.")
    path = Path(path).expanduser()
    with naming(path):
        data = load(path)
        source = partial(Source, path, hashlib.sha256(data).hexdigest())
        if not is_workbook(data):
            data = decompress(data)
        if is_workbook(data):
            frame, sheet, notes = read_workbook(data, expect, sheet)
            return frame, source("xlsx", sheet=sheet, notes=tuple(notes))
        if data.startswith(b"PAR1\x15"):
            return read_parquet(data), source("parquet")
        for signature, kind in _UNSUPPORTED.items():
            if data.startswith(signature):
                raise InputError(f"The file is {kind}. Save the table as CSV, xlsx or Parquet.")

        data, found = to_utf8(data, encoding)
        # Any bytes are valid in some code page, so this one is an assumption worth stating.
        notes = ["Read the text as Windows-1252."] if found == "cp1252" and not encoding else []
        if _JSON_OPENING.match(data) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
            return read_records(data), source("jsonl", encoding=found, notes=tuple(notes))
        frame, separator, layout_notes = read_delimited(data, expect)
        kind = "tsv" if separator == "\t" else "csv"
        return frame, source(kind, separator, found, notes=(*notes, *layout_notes))
