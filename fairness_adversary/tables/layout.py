"""Finding the table in a grid of text: its header, and the rows and columns that hold data."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairness_adversary.tables.names import check_unique, fold, quoted
from fairness_adversary.wording import counted

HEADER_SEARCH_ROWS = 100
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|totaal|totale", re.IGNORECASE)


class Header(NamedTuple):
    row: int
    matches: int
    """How many of the expected names it holds."""
    names: int

    @property
    def merit(self) -> tuple[int, bool, int, int]:
        """Ranks the headers found with different separators, or on different sheets."""
        return self.matches, self.names > 1, -self.row, self.names


class Body(NamedTuple):
    rows: NDArray[np.bool_]
    columns: dict[int, str]
    """The name for each position that is kept."""
    notes: list[str]

    def cut_from(self, grid: pd.DataFrame) -> pd.DataFrame:
        frame = pd.DataFrame({name: grid[at] for at, name in self.columns.items()}, copy=False)
        return frame if self.rows.all() else frame[self.rows].reset_index(drop=True)


def find_header(rows: Sequence[Sequence[str]], expect: Sequence[str]) -> Header:
    """The first row with the most expected names. A title is too narrow to tie with it."""
    wanted = {fold(name) for name in expect}
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    headers = [
        Header(row, len(wanted.intersection(map(fold, cells))), len(cells))
        for row, cells in enumerate(filled)
    ]
    widest = max(map(len, filled), default=0)
    return max(headers, key=lambda h: (h.matches, 2 * h.names > widest), default=Header(0, 0, 0))


def find_body(grid: pd.DataFrame, header: Sequence[str]) -> Body:
    """Sort out the text below a header. The grid's columns are numbered from 0."""
    names = [cell.strip() for cell in header] + [""] * (grid.shape[1] - len(header))
    columns = {
        at: name or f"Unnamed: {at}"
        for at, name in enumerate(names)
        if name or grid[at].str.strip().ne("").any()
    }
    check_unique(columns.values())

    keep, notes = np.ones(len(grid), dtype=bool), []
    keep[_rows_where(grid, lambda cells, _: cells == "")] = False
    repeats = _rows_where(grid, lambda cells, at: cells.str.lstrip("\ufeff") == names[at])
    if len(repeats):
        keep[repeats] = False
        notes.append(f"Left out {counted(len(repeats), 'row')} repeating the header.")
    if keep.any():
        last = int(np.flatnonzero(keep)[-1])
        if label := _total_label(grid, last):
            keep[last] = False
            notes.append(f"Left out the last row, a summary marked {quoted(label)}.")
    return Body(keep, columns, notes)


def _rows_where(
    grid: pd.DataFrame, holds: Callable[[pd.Series, int], pd.Series]
) -> NDArray[np.intp]:
    """The rows in which every cell passes. The first column rules out nearly all of them."""
    rows = np.arange(len(grid))
    for at, cells in grid.items():
        if not len(rows):
            break
        candidates = cells if len(rows) == len(grid) else cells.iloc[rows]
        rows = rows[holds(candidates.str.strip(), at).to_numpy()]
    return rows


def _total_label(grid: pd.DataFrame, row: int) -> str | None:
    """A word like "Total" that opens the row, unless it is an ordinary value of its column."""
    at, label = next((at, cell) for at, cell in enumerate(grid.iloc[row]) if cell.strip())
    return label if _TOTAL.fullmatch(label.strip()) and grid[at].eq(label).sum() == 1 else None
