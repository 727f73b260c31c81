from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """The file that a table came from."""

    path: Path
    sha256: str
    format: str
    separator: str = ","
