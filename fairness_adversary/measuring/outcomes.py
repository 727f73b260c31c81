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
    """The rows' `decision`, `truth` or `score`, or an error that says how to supply it."""
    values: NDArray[Any] | None = getattr(rows, role)
    if values is None:
        remedy = f"name it with {role}= or --{role}."
        if role == "decision" and rows.score is not None:
            remedy += " To decide by the scores, name them there and set a threshold."
        elif role == "decision":
            remedy += " For a table of totals, name --count and --favorable-count instead."
        raise InputError(f"This needs a {role} column: {remedy}")
    return values


def tally(rows: Outcomes, labels: NDArray[np.integer], n_labels: int) -> NDArray[np.intp]:
    """Counts of shape (n_labels, 6), leaving out rows labelled −1.

    The columns are tn, fp, fn, tp, then unfavourable and favourable decisions of unknown truth.
    """
    decision = require_column(rows, "decision")
    counts = np.zeros(6 * (n_labels + 1), dtype=np.intp)
    for start in range(0, len(labels), _BLOCK):
        block = slice(start, start + _BLOCK)
        slots = labels[block].astype(np.intp) * 6 + (decision[block] + np.uint8(10))
        if rows.truth is not None:
            truth = rows.truth[block]
            slots -= np.uint8(2) * (truth == 1) + np.uint8(4) * (truth == 0)
        counts += np.bincount(slots, minlength=len(counts))
    return counts.reshape(-1, 6)[1:]


def tally_groups(decisions: Decisions) -> NDArray[np.intp]:
    """`tally` by group, counted once for each table."""
    if decisions not in _tallies:
        counts = tally(decisions, decisions.group, len(decisions.group_names))
        counts.flags.writeable = False
        _tallies[decisions] = counts
    return _tallies[decisions]
