"""Counts rows by truth and decision. Every rate, and every test of one, starts from these."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.errors import InputError

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions

#: A row's outcome is 2·truth + decision, where 1 is favourable and an unknown truth is 2.
OUTCOMES = ("tn", "fp", "fn", "tp")
_BLOCK = 1 << 16  # Small enough to stay in the cache.
_tallies: WeakKeyDictionary[Decisions, NDArray[np.intp]] = WeakKeyDictionary()


class Outcomes(Protocol):
    @property
    def decision(self) -> NDArray[np.bool_] | None: ...
    @property
    def truth(self) -> NDArray[np.float64] | None: ...
    @property
    def score(self) -> NDArray[np.float64] | None: ...


def require_column(rows: Outcomes, role: str) -> NDArray[Any]:
    """The rows' `decision`, `truth` or `score`, or an error that says how to supply it.

    Parameters
    ----------
    rows
        `Decisions`, or anything with those three attributes.
    role
        "decision", "truth" or "score".
    """
    values: NDArray[Any] | None = getattr(rows, role)
    if values is None:
        remedy = f"name it with {role}= or --{role}."
        if role == "decision" and rows.score is not None:
            remedy += " To decide by the scores, name them there and set a threshold."
        elif role == "decision":
            remedy += " For a table of totals, name --count and --favorable-count instead."
        raise InputError(f"This needs a {role} column: {remedy}")
    return values


def outcome_codes(rows: Outcomes, block: slice = slice(None)) -> NDArray[np.uint8]:
    """Each row's column of `tally`."""
    codes: NDArray[np.uint8] = require_column(rows, "decision")[block] + np.uint8(4)
    if rows.truth is not None:
        truth = rows.truth[block]
        codes -= np.uint8(2) * (truth == 1) + np.uint8(4) * (truth == 0)
    return codes


def tally(rows: Outcomes, labels: NDArray[np.integer], n_labels: int) -> NDArray[np.intp]:
    """Count the rows of each label by outcome.

    Parameters
    ----------
    rows : Decisions
        Or anything with a `decision` and a `truth`. A line with a `count` stands for so many
        rows. Weights play no part.
    labels : ndarray of int
        Each line's label. Lines labelled −1 are left out.
    n_labels : int
        One more than the highest label.

    Returns
    -------
    ndarray of shape (n_labels, 6)
        The columns are tn, fp, fn and tp, then the unfavourable and the favourable decisions of
        unknown truth.
    """
    require_column(rows, "decision")
    count = getattr(rows, "count", None)
    counts = np.zeros(6 * (n_labels + 1), dtype=np.intp)
    for start in range(0, len(labels), _BLOCK):
        block = slice(start, start + _BLOCK)
        slots = labels[block].astype(np.intp) * 6 + (outcome_codes(rows, block) + np.uint8(6))
        found = np.bincount(slots, None if count is None else count[block], len(counts))
        counts += found.astype(np.intp, copy=False)
    return counts.reshape(-1, 6)[1:]


def tally_groups(decisions: Decisions) -> NDArray[np.intp]:
    """`tally` by group, counted once for each table.

    Parameters
    ----------
    decisions
        The table, with its groups.
    """
    if decisions not in _tallies:
        counts = tally(decisions, decisions.group, len(decisions.group_names))
        counts.flags.writeable = False
        _tallies[decisions] = counts
    return _tallies[decisions]
