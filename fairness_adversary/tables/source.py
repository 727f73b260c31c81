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
    """The format's usual suffix, such as "csv", "jsonl", "xlsx" or "dta"."""
    separator: str | None = None
    """None unless the file is delimited text."""
    encoding: str | None = None
    sheet: str | None = None
    notes: tuple[str, ...] = ()
    """What the reader set aside or assumed, in plain sentences."""
    byte_order_mark: bytes = b""
    line_end: str = "\n"
    is_json_array: bool = False
    has_header: bool = True
    names: tuple[str, ...] = ()
    """The file's columns in order, including those that it repeats."""
    blank_rows: int = 0
    """How many rows of empty cells were left out, though they may be records."""
