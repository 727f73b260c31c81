"""From a DataFrame to a file in the format that its suffix names."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.tables.atomic import atomic_path
from fairness_adversary.tables.bytes import COMPRESSED_SUFFIXES
from fairness_adversary.tables.delimited import write_delimited
from fairness_adversary.tables.names import naming
from fairness_adversary.tables.parquet import write_parquet
from fairness_adversary.tables.records import write_records
from fairness_adversary.tables.source import Source
from fairness_adversary.tables.workbook import write_workbook

_TEXT_FORMATS = {".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_BINARY_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}


def output_format(path: str | Path) -> str:
    """The format that `write_table` would use. An unknown suffix is refused."""
    name = Path(Path(path).name.lower())
    if name.suffix in _BINARY_FORMATS:
        return _BINARY_FORMATS[name.suffix]
    suffix = Path(name.stem).suffix if name.suffix in COMPRESSED_SUFFIXES else name.suffix
    if suffix not in _TEXT_FORMATS:
        raise InputError(
            f"{path}: The suffix names no table format. Use .parquet, .xlsx, .csv, .tsv or .jsonl; "
            f"the last three may be followed by one of {', '.join(COMPRESSED_SUFFIXES)}."
        )
    return _TEXT_FORMATS[suffix]


def write_table(
    frame: pd.DataFrame,
    path: str | Path,
    *,
    like: Source | None = None,
    protect: Sequence[Path] = (),
) -> None:
    """Write the cells as they are, without the index, whole or not at all.

    A CSV file takes the separator of `like`. Neither `like` nor any of `protect` is replaced.
    """
    kind = output_format(path)
    inputs = [*protect, like.path] if like else protect
    with atomic_path(path, inputs) as draft, naming(Path(path)):
        match kind:
            case "parquet":
                write_parquet(frame, draft)
            case "xlsx":
                write_workbook(frame, draft)
            case "jsonl":
                write_records(frame, draft)
            case "tsv":
                write_delimited(frame, draft, "\t", like)
            case _:
                inherited = like.separator if like and like.format == "csv" else None
                write_delimited(frame, draft, inherited or ",", like)
