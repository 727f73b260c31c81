"""Where a table came from."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fairness_adversary.notes import Note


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
    notes: tuple[Note, ...] = ()
    """What the reader set aside or assumed, in plain sentences."""
    byte_order_mark: bytes = b""
    line_end: str = "\n"
    is_json_array: bool = False
    has_header: bool = True
    names: tuple[str, ...] = ()
    """The file's columns in order, including those that it repeats."""
    blank_rows: int = 0
    """How many rows of empty cells were left out, though they may be records."""
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict, hash=False)
    """For each labelled column, the label of each code. The frame holds the labels."""
    weight: str | None = None
    """The column that the file itself names as the weight of its rows."""
    permissions: tuple[int, int] = (0o777, -1)
    """The file's mode and group when it was read."""

    @property
    def name(self) -> str:
        """The file's name as JSON can hold it, also if the system's bytes are not UTF-8."""
        return os.fsencode(self.path.name).decode(errors="backslashreplace")


def permissions(path: Path) -> tuple[int, int]:
    """A file's mode and group. A missing file forbids nothing."""
    status = path.stat() if path.exists() else None
    return (status.st_mode & 0o777, status.st_gid) if status else (0o777, -1)
