"""What every result shares: its provenance, and the ways to show or store it."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator
from pydantic_core import to_jsonable_python

from fairness_adversary.data import Column

if TYPE_CHECKING:
    import datetime
    from pathlib import Path

    import pandas as pd
    from matplotlib.figure import Figure

    from fairness_adversary.results.cover import Fields

#: The version of the JSON layout. Keys are only ever added within one version.
FORMAT = 1


def _unbounded(ends: Any) -> Any:
    if not isinstance(ends, list) or len(ends) != 2:
        return ends
    return -math.inf if ends[0] is None else ends[0], math.inf if ends[1] is None else ends[1]


#: JSON has no infinity, so it holds an unbounded end as null.
Interval = Annotated[tuple[float, float], BeforeValidator(_unbounded)]


class Reason(str):
    """A code, with the facts behind it. `reports.worded` puts a sentence in its place."""

    facts: dict[str, Any]

    def __new__(cls, code: str, /, **facts: Any) -> Self:
        reason = super().__new__(cls, code)
        reason.facts = facts
        return reason

    @classmethod
    def several(cls, parts: Sequence[str]) -> Self | None:
        return cls("several", parts=parts) if parts else None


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
    """What the result of every verb has."""

    command: ClassVar[str]
    _main_table: ClassVar[str]

    #: The finding, in plain words. It ends with the `caveats`.
    headline: str = ""
    #: What the finding rests on, or leaves out.
    caveats: tuple[str, ...] = ()
    #: What the run assumed, merged or skipped.
    notes: tuple[str, ...] = ()
    #: A code for each kind of reason, caveat and note in the result, for programs to act on.
    codes: tuple[str, ...] = ()
    #: What each component that the result names says of itself.
    descriptions: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    #: The seed, the options, the versions, and each input's checksum and columns.
    provenance: Provenance = dataclasses.field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        python_only = {f.name for f in dataclasses.fields(self) if not f.compare}
        return {"format": FORMAT, "command": self.command, **plain(self, python_only)}

    def to_json(self) -> str:
        """The text that `--json` prints, which `load_result` reads back."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_frame(self) -> pd.DataFrame:
        """The result's main table."""
        import pandas as pd

        return pd.DataFrame(self._records())

    def _records(self) -> list[dict[str, Any]]:
        return [flat(record) for record in getattr(self, self._main_table)]

    # Reports know results by their types alone, so these imports close no cycle.

    def plot(self) -> Figure:
        """The result's main picture, as a matplotlib figure."""
        from fairness_adversary.reports.plots import main_figure

        return main_figure(self)

    def to_html(
        self,
        path: str | Path | None = None,
        *,
        title: str | None = None,
        date: str | datetime.date | None = None,
        about: Fields | None = None,
    ) -> str:
        """One self-contained page, for the screen or for print.

        Parameters
        ----------
        path
            A file to write the page to. One that the result rests on is never replaced.
        title
            A title to put above the finding.
        date
            The page's date, shown as it is given. By default there is none.
        about
            Your own fields, such as `{"organisation": ..., "period": ...}`. They are shown as text.
        """
        from fairness_adversary.reports.page import render_page
        from fairness_adversary.tables.atomic import atomic_path, check_not_a_copy

        page = render_page(self, title=title, date=date, about=about)
        if path is not None:
            with atomic_path(path) as temporary:
                check_not_a_copy(path, self._checksums())
                temporary.write_text(page, encoding="utf-8")
        return page

    def _checksums(self) -> set[str]:
        return {table.sha256 for table in self.provenance.inputs}

    def _repr_html_(self) -> str:
        from fairness_adversary.reports.page import render_fragment

        return render_fragment(self)

    def to_text(self, *, details: bool = False) -> str:
        """The result as the terminal shows it.

        Parameters
        ----------
        details
            Show every table, and how each column was used.
        """
        from fairness_adversary.reports.terminal import render_text

        return render_text(self, details=details)

    def __str__(self) -> str:
        return self.to_text()


def flat(record: Any) -> dict[str, Any]:
    """A record as one row of a table, with each interval as two columns."""
    row = {}
    for name, value in vars(record).items():
        if name.endswith("interval"):
            row[f"{name}_low"], row[f"{name}_high"] = value or (None, None)
        else:
            row[name] = value
    return row


def plain(value: Any, exclude: set[str] | None = None) -> Any:
    """The value in JSON's types. What is not a finite number becomes null."""

    def otherwise(item: Any) -> Any:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        return dict(item) if isinstance(item, Mapping) else str(item)

    return to_jsonable_python(value, exclude=exclude, inf_nan_mode="null", fallback=otherwise)
