"""Where a table came from."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """The file that a table was read from, and what it takes to write one like it."""

    path: Path
    sha256: str
    """Of the file as it is stored, before any decompression."""
    format: str
    """One of "csv", "tsv", "parquet", "xlsx" and "jsonl"."""
    separator: str | None = None
    """None unless the file is delimited text."""
    encoding: str | None = None
    sheet: str | None = None
    notes: tuple[str, ...] = ()
    """What the reader set aside or assumed, in plain sentences."""
