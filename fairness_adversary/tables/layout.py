"""Finding the table in a grid of text: its header, and the rows and columns that hold data."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.tables.cells import Columns
from fairness_adversary.tables.names import fold, listing, quoted
from fairness_adversary.wording import counted

HEADER_SEARCH_ROWS = 100
_FEWEST_ROWS = 3
_NARROW = 4
"""With no more columns than this, a real record may have nothing in any of them."""
SUM_WORDS = r"(?:(?:grand |sub[ -]?)?total(?:s|e|es)?|sum|summe|(?:ins)?gesamt|totaal|overall)"
_TOTAL = re.compile(f"{SUM_WORDS}:?", re.IGNORECASE)


@dataclass
class Table:
    """What a reader found."""

    columns: Columns
    notes: list[Note] = field(default_factory=list)
    form: dict[str, Any] = field(default_factory=dict)
    """Fields of `Source`."""


class Header(NamedTuple):
    row: int
    matches: int
    """How many of the expected names it holds."""
    names: int

    @property
    def merit(self) -> tuple[int, bool, int, int]:
        """Ranks the headers found with different separators, or on different sheets."""
        return self.matches, self.names > 1, -self.row, self.names


def find_header(rows: Sequence[Sequence[str]], expect: Sequence[str]) -> Header:
    """The first row with the most expected names. A title is too narrow to tie with it."""
    wanted = {fold(name) for name in expect}
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    headers = [
        Header(row, len(wanted.intersection(map(fold, cells))), len(cells))
        for row, cells in enumerate(filled)
    ]
    widest = max(map(len, filled), default=0)
    best = max(headers, key=lambda h: (h.matches, 2 * h.names > widest), default=Header(0, 0, 0))
    # Right above it may stand a whole table with other names, which must not pass for a title.
    above = [*takewhile(lambda h: 2 * h.names > widest, reversed(headers[: best.row]))]
    return next((h for h in above[_FEWEST_ROWS:] if h.matches and h.names == best.names), best)


def find_body(grid: pd.DataFrame, header: Sequence[str] | None, cells: pd.DataFrame) -> Table:
    """The part of `cells` that holds data. `grid` is their text, in columns numbered from 0."""
    names = [cell.strip() for cell in header or ()]
    names += [""] * (grid.shape[1] - len(names))
    columns = {
        at: str(at + 1) if header is None else name or f"Unnamed: {at}"
        for at, name in enumerate(names)
        if name or header is None or grid[at].str.strip().ne("").any()
    }
    keep, notes = np.ones(len(grid), dtype=bool), []
    keep[_blank_rows(grid)] = False
    if blank := int((~keep).sum()) if len(columns) <= _NARROW else 0:
        said = f"Left out {counted(blank, 'line')} of empty cells, which may be records."
        notes.append(Note("empty_lines", said))
    if repeats := _further_headers(grid, names) if any(names) else {}:
        keep[list(repeats)] = False
        cells = _in_one_order(cells, repeats)
        said = f"Left out {counted(len(repeats), 'row')} repeating the header."
        notes.append(Note("header_repeated", said))
    if keep.any():
        last = int(np.flatnonzero(keep)[-1])
        if label := _total_label(grid, last):
            keep[last] = False
            said = f"Left out the last row, a summary marked {quoted(label)}."
            notes.append(Note("total_left_out", said))
    body = cells if keep.all() else cells[keep].reset_index(drop=True)
    form = {"blank_rows": blank, "has_header": header is not None}
    return Table([(name, body[at]) for at, name in columns.items()], notes, form)


def _blank_rows(grid: pd.DataFrame) -> NDArray[np.intp]:
    rows = np.arange(len(grid))
    for _, cells in grid.items():  # The first column rules out nearly all.
        candidates = cells if len(rows) == len(grid) else cells.iloc[rows]
        rows = rows[(candidates.str.strip() == "").to_numpy()]
    return rows


def _further_headers(grid: pd.DataFrame, names: list[str]) -> dict[int, list[int]]:
    """The headers of files that were joined on: for each such row, where it has each column."""
    folded, found = [fold(name) for name in names], dict[int, list[int]]()
    spellings = {*map(str.lower, names), *folded} - {""}
    named = [at for at, name in enumerate(names) if name]

    def is_name(cells: pd.Series) -> pd.Series:
        return cells.str.strip('\ufeff "').str.lower().isin(spellings)

    # A cell may equal a name, as under "hired", but a header's other cells are names too.
    candidates = grid[is_name(grid[named[0]]) | is_name(grid[named[-1]])]
    # All cells go in one call, because each call lists the names anew.
    are_names = is_name(pd.concat([candidates[at] for at in grid])).to_numpy()
    counts = are_names.reshape(grid.shape[1], len(candidates)).sum(axis=0)
    candidates = candidates[counts >= max(min(2, len(named)), len(named) // 2)]
    are_few = len(candidates) <= 1 + len(grid) // 50
    places = defaultdict(list)
    for at, *row in candidates.itertuples():
        places[tuple(row)].append(at)
    for cells, rows in places.items():
        row = [fold(cell.strip('\ufeff "')) for cell in cells]
        if sorted(row) == sorted(folded):
            order = np.argsort(row, kind="stable")[np.argsort(folded, kind="stable").argsort()]
            found |= dict.fromkeys(rows, order.tolist())
        elif are_few and len(set(row) & set(folded) - {""}) > max(1, len(row) / 2):
            raise InputError(
                f"Row {rows[0] + 1:,} is a second header, with other names: {listing(cells)}. "
                "Give the joined files the same columns."
            )
    return dict(sorted(found.items()))


def _in_one_order(cells: pd.DataFrame, headers: dict[int, list[int]]) -> pd.DataFrame:
    bounds, orders = [0, *headers, len(cells)], [list(cells), *headers.values()]
    parts = (cells.iloc[a:b, order] for (a, b), order in zip(pairwise(bounds), orders, strict=True))
    return pd.concat([part.set_axis(cells.columns, axis="columns") for part in parts])


def _total_label(grid: pd.DataFrame, row: int) -> str | None:
    """A word like "Total" that opens the row, unless it is an ordinary value of its column."""
    at, label = next((at, cell) for at, cell in enumerate(grid.iloc[row]) if cell.strip())
    return label if _TOTAL.fullmatch(label.strip()) and grid[at].eq(label).sum() == 1 else None
