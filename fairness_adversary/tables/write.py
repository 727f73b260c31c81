"""From a DataFrame to a file in the format that its suffix names."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.tables.bytes import COMPRESSED_SUFFIXES, compressed, encoded
from fairness_adversary.tables.cells import as_strings
from fairness_adversary.tables.columnar import columnar_bytes
from fairness_adversary.tables.delimited import delimited_text
from fairness_adversary.tables.json_records import records_text
from fairness_adversary.tables.names import naming, quoted
from fairness_adversary.tables.source import Source
from fairness_adversary.tables.workbook import workbook_bytes

#: A sign before a plain number, a sum of money or a percentage starts no formula.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![-\s]*$|[$€£]?[\d\s.,]+(?:[eE][+-]?\d+)?\s?[%€]?$))")
_DELIMITED = {".csv": "csv", ".txt": "csv", ".tsv": "tsv"}
_TEXT = _DELIMITED | {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_BINARY = {".parquet": "parquet", ".pq": "parquet", ".feather": "feather", ".xlsx": "xlsx"}


def output_format(path: str | Path) -> str:
    """The format that `write_table` would use. A suffix that it cannot write is refused."""
    if kind := _BINARY.get(Path(path).suffix.lower()) or _TEXT.get(_inner_suffix(path)):
        return kind
    raise InputError(
        f"{path}: The suffix names no table format that can be written. Use .parquet, .feather, "
        ".xlsx, .csv, .tsv, .json or .jsonl; the last four may be followed by one of "
        f"{', '.join(COMPRESSED_SUFFIXES)}."
    )


def suffix_like(source: Source | None) -> str:
    """The suffix under which `write_table` gives an uncompressed file in the form of `source`.

    A format that can only be read is refused, so ask before any long work.
    """
    if source is None:
        return ".csv"
    if f".{source.format}" not in _TEXT | _BINARY:
        raise InputError(
            f"{source.path}: Files in the format {source.format!r} can be read, but not written. "
            "Save the table as CSV, xlsx or Parquet, and use that."
        )
    if source.separator == " ":
        return ".txt"
    return ".json" if source.is_json_array else f".{source.format}"


def write_table(frame: pd.DataFrame, path: Path, *, like: Source | None = None) -> None:
    """Write a table for a program, in a folder of our own. A user's file is a `TableFile`."""
    with naming(path):
        try:
            path.write_bytes(table_bytes(frame, path, like))
        except OSError as error:
            raise InputError(f"The file cannot be written: {error.strerror}.") from error


def table_bytes(frame: pd.DataFrame, path: str | Path, like: Source | None) -> bytes:
    """The cells as they are, without the index, in the format that the suffix names.

    As far as the format allows, they take the form of `like`: its encoding, byte-order mark,
    separator, line ends, sheet name, repeated columns and lack of a header.
    """
    kind, suffix = output_format(path), _inner_suffix(path)
    form = like or Source(Path(path), "", kind)
    if kind in ("parquet", "feather"):
        return columnar_bytes(frame, kind)
    if kind == "xlsx":
        title = form.sheet or "Sheet1"
        return workbook_bytes(_with_repeats(frame, form.names), title, form.has_header)
    if kind == "jsonl":
        text = records_text(frame, form.line_end, suffix == ".json")
        # JSON is UTF-8, unless it is made to match JSON that is not.
        form = form if form.format == kind else Source(Path(path), "", kind)
    else:
        inherits = form.format == "csv" and (form.separator != " " or suffix == ".txt")
        separator = "\t" if kind == "tsv" else (inherits and form.separator) or ","
        frame = _with_repeats(frame, form.names)
        text = delimited_text(frame, separator, form.line_end, form.has_header)
    return compressed(form.byte_order_mark + encoded(text, form), Path(path))


def check_inert(frame: pd.DataFrame, path: str | Path, like: Source | None) -> None:
    """Refuse text that a spreadsheet would run. CSV could only defuse it by changing it.

    Cells that came from a file of the same format are no more of a risk than they were.
    """
    if (kind := output_format(path)) not in ("csv", "tsv") or (like and like.format == kind):
        return
    texts = frame.select_dtypes(exclude=["number", "bool", "datetime"])
    for cells in (frame.columns, *(as_strings(cells).dropna() for _, cells in texts.items())):
        if cell := next(filter(_FORMULA.match, map(str, cells.unique())), None):
            raise InputError(
                f"{path}: A spreadsheet would run the cell {quoted(cell)} as a formula. "
                "Write an .xlsx file, which keeps it as text."
            )


def split_suffix(path: Path) -> tuple[str, str]:
    """The file's name, parted before the suffix that sets its format, such as ".csv.gz"."""
    inner = Path(path.stem) if path.suffix.lower() in COMPRESSED_SUFFIXES else path
    return inner.stem, path.name.removeprefix(inner.stem)


def _inner_suffix(path: str | Path) -> str:
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSED_SUFFIXES else name.suffix


def _with_repeats(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The file's own columns, if reading merged or numbered some and the frame has no others."""
    seen, columns = Counter[str](), []
    for name in names:
        seen[name] += 1
        columns.append(name if name in frame else f"{name} ({seen[name]})")
    if len(seen) == len(names) or set(columns) != set(frame):
        return frame
    return frame[columns].set_axis(list(names), axis="columns")
