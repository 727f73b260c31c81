"""fairlearn has one `y_pred`, which holds labels or scores, as the metric needs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import fairness_adversary as fa


@dataclass(frozen=True)
class Predictions:
    """The `origin` of a table whose only predictions are fairlearn's `y_pred`."""


def as_needed_by(parts: Iterable[Any], decisions: fa.Decisions) -> fa.Decisions:
    """The table with `y_pred` as both its scores and its decisions, if the metric reads scores."""
    area = fa.find_component("metric", "roc_auc")
    on_scores = [part == area or getattr(part, "uses_score", False) for part in parts]
    if not isinstance(decisions.origin, Predictions) or not any(on_scores):
        return decisions
    if decisions.decision is None and decisions.score is not None and all(on_scores):
        # Only the tables of selection rates use these. A fixed cut is the same for every table.
        note = "y_pred holds scores. In the selection rates, those from 0.5 up count as favourable."
        decisions = decisions.with_decisions(decisions.score >= 0.5)
    elif decisions.score is None and decisions.decision is not None:
        note = "As in fairlearn, y_pred serves as the scores."
        is_cut = decisions.roles.threshold is not None
        values = decisions.frame[decisions.roles.decision] if is_cut else decisions.decision
        decisions = replace(decisions, score=np.asarray(values, dtype=np.float64))
    else:
        return decisions
    return replace(decisions, notes=(*decisions.notes, note))
