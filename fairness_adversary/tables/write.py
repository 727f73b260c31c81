"""From a DataFrame to a file in the format that its suffix names."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.tables.atomic import atomic_path
from fairness_adversary.tables.bytes import COMPRESSED_SUFFIXES, open_text
from fairness_adversary.tables.columnar import write_columnar
from fairness_adversary.tables.delimited import write_delimited
from fairness_adversary.tables.names import naming, quoted
from fairness_adversary.tables.records import write_records
from fairness_adversary.tables.source import Source
from fairness_adversary.tables.workbook import write_workbook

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


def write_table(
    frame: pd.DataFrame,
    path: str | Path,
    *,
    like: Source | None = None,
    protect: Sequence[Path] = (),
) -> None:
    """Write the cells as they are, without the index, whole or not at all.

    As far as the format allows, the file takes the form of `like`: its encoding, byte-order mark,
    separator, line ends, sheet name, repeated columns and lack of a header. Neither `like` nor
    any of `protect` is replaced.
    """
    kind, suffix = output_format(path), _inner_suffix(path)
    form = like or Source(Path(path), "", kind)
    if kind in ("csv", "tsv", "xlsx"):
        frame = _with_repeats(frame, form.names)
    inputs = [*protect, like.path] if like else protect
    with atomic_path(path, inputs) as draft, naming(Path(path)):
        if kind == "xlsx":
            return write_workbook(frame, draft, form.sheet or "Sheet1", form.has_header)
        if kind in ("parquet", "feather"):
            return write_columnar(frame, draft, kind)
        try:
            # JSON is UTF-8, unless it is made to match JSON that is not.
            with open_text(draft, form if kind != "jsonl" or form.format == kind else None) as out:
                if kind == "jsonl":
                    return write_records(frame, out, form.line_end, suffix == ".json")
                inherits = form.format == "csv" and (form.separator != " " or suffix == ".txt")
                separator = "\t" if kind == "tsv" else (inherits and form.separator) or ","
                return write_delimited(frame, out, separator, form.line_end, form.has_header)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{quoted(error.object[error.start : error.end])} cannot be written in "
                f"{form.encoding or 'UTF-8'}. Write Parquet or xlsx instead."
            ) from error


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
