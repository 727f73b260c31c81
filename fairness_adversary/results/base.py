"""What every result shares: its provenance, and the ways to show or store it."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd
    from matplotlib.figure import Figure

    from fairness_adversary.data import Column

#: The version of the JSON layout. Keys are only ever added within one version.
FORMAT = 1
PYTHON_ONLY = {"json": False}


@dataclass(frozen=True, kw_only=True)
class Input:
    """One table that a result rests on."""

    role: str
    #: The file's name, without its folder; None for data passed in Python.
    name: str | None
    #: Of the file as stored; for data passed in Python, the same as `fingerprint`.
    sha256: str
    #: Of the rows that were used, and their roles.
    fingerprint: str
    rows: int
    columns: tuple[Column, ...]


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What it takes to get the same result again."""

    seed: int | None
    options: Mapping[str, Any]
    versions: Mapping[str, str]
    inputs: tuple[Input, ...]


@dataclass(frozen=True, kw_only=True)
class Result:
    command: ClassVar[str]

    #: The finding, in plain words.
    headline: str
    notes: tuple[str, ...]
    provenance: Provenance = dataclasses.field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return {"format": FORMAT, "command": self.command, **plain(self)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_frame(self) -> pd.DataFrame:
        """The result's main table."""
        import pandas as pd

        return pd.DataFrame(self._records())

    def _records(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    # Reports know results by their types alone, so these imports close no cycle.

    def plot(self) -> Figure:
        """The result's main picture, as a matplotlib figure."""
        from fairness_adversary.reports.plots import main_figure

        return main_figure(self)

    def to_html(self, path: str | Path | None = None) -> str:
        """One self-contained page, which is also written to `path` if that is given."""
        from fairness_adversary.reports.page import render_page
        from fairness_adversary.tables import atomic_path

        page = render_page(self)
        if path is not None:
            with atomic_path(path) as temporary:
                temporary.write_text(page, encoding="utf-8")
        return page

    def _repr_html_(self) -> str:
        from fairness_adversary.reports.page import render_fragment

        return render_fragment(self)

    def __str__(self) -> str:
        from fairness_adversary.reports.terminal import render_text

        return render_text(self)


def flat(record: Any) -> dict[str, Any]:
    """A record as one row of a table, with each interval as two columns."""
    row = {}
    for name, value in vars(record).items():
        if name.endswith("interval"):
            row[f"{name}_low"], row[f"{name}_high"] = value or (None, None)
        else:
            row[name] = value
    return row


def plain(value: Any) -> Any:
    """The value in JSON's types. What is not a finite number becomes null."""
    if dataclasses.is_dataclass(value):
        fields = (f for f in dataclasses.fields(value) if f.metadata.get("json", True))
        return {f.name: plain(getattr(value, f.name)) for f in fields}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
