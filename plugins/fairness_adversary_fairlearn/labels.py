"""A yes/no table's own labels, and functions that see those in place of 1 and 0."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa

#: The unfavourable label, and then the favourable one.
Pair = tuple[Any, Any]
CODES: Pair = (0, 1)


@dataclass(frozen=True)
class OnLabels:
    """Called with 1 for favourable, as every metric is, it calls a function with the labels."""

    function: Callable[..., float]
    truth: Pair
    #: None for scores, which stay as they are.
    prediction: Pair | None

    @property
    def __wrapped__(self) -> Callable[..., float]:
        """Its name and signature say if it is a loss, reads scores and takes weights."""
        return self.function

    def __call__(self, y_true: NDArray[Any], y_pred: NDArray[Any], **weights: Any) -> float:
        if self.prediction is not None:
            y_pred = np.array(self.prediction)[y_pred.astype(np.intp)]
        return self.function(np.array(self.truth)[y_true.astype(np.intp)], y_pred, **weights)


def labels_by_side(decisions: fa.Decisions, role: str) -> tuple[set[Any], set[Any]]:
    """The unfavourable and the favourable labels that occur as the "decision" or the "truth"."""
    column, favoured = getattr(decisions.roles, role), getattr(decisions, role)
    if column is None or favoured is None:
        return set(), set()
    first = np.flatnonzero(~decisions.frame[column].duplicated().to_numpy())
    # `to_frame` turns a file's text into the numbers or booleans that the user would hold.
    cells = decisions.take(first).to_frame().iloc[:, decisions.frame.columns.get_loc(column)]
    return {*cells[favoured[first] == 0].tolist()}, {*cells[favoured[first] == 1].tolist()}


def own_labels(decisions: fa.Decisions) -> tuple[Pair | None, Pair | None]:
    """The truth's two labels and the decision's. None for a column that has not just two."""
    truth = labels_by_side(decisions, "truth")
    # Decisions that were cut from scores predict the truth, and so go by its labels.
    is_cut = decisions.roles.threshold is not None
    decision = truth if is_cut else labels_by_side(decisions, "decision")
    every = set[Any]().union(*truth, *decision)
    every = {*CODES} if every < {*CODES} else every
    return _pair(truth if any(truth) else decision, every), _pair(decision, every)


def _pair(sides: tuple[set[Any], set[Any]], every: set[Any]) -> Pair | None:
    """A side without a row has the label that the other side leaves over."""
    bad, good = sides[0] or every - sides[1], sides[1] or every - sides[0]
    return (*bad, *good) if len(bad) == len(good) == 1 and bad != good else None
