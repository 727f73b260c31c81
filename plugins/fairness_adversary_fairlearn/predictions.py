"""fairlearn has one `y_pred`, which each metric reads as labels, as scores or as amounts."""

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
    """The table with `y_pred` in each role that these metrics read."""
    if not isinstance(decisions.origin, Predictions):
        return decisions
    on_scores = [reads_scores(part) for part in parts]
    if decisions.score is None:
        return _with_scores(decisions) if any(on_scores) else decisions
    if decisions.roles.decision is not None:
        return decisions
    if all(on_scores):
        # Only the tables of selection rates use these. A fixed cut is the same for every table.
        sentence = (
            "y_pred holds scores. In the selection rates, those from 0.5 up count as favourable."
        )
        return noting(
            decisions.with_decisions(decisions.score >= 0.5), fa.Note("scores_cut", sentence)
        )
    truth = decisions.roles.truth
    are_numbers = truth is not None and decisions.frame[truth].dtype.kind in "biuf"
    return decisions.reread(
        decision=decisions.roles.score,
        decision_kind="amount",
        **({"truth_favorable": None} if are_numbers else {}),
    )


def _with_scores(decisions: fa.Decisions) -> fa.Decisions:
    if decisions.roles.decision is None or decisions.kind == "class":
        return decisions
    are_labels = decisions.kind == "yes_no" and decisions.roles.threshold is None
    scores = decisions.decision if are_labels else decisions.frame[decisions.roles.decision]
    note = fa.Note("predictions_as_scores", "As in fairlearn, y_pred serves as the scores.")
    return noting(replace(decisions, score=np.asarray(scores, dtype=np.float64)), note)


def reads_scores(part: Any) -> bool:
    """Whether a metric or a function reads scores in place of decisions."""
    if isinstance(part, str):
        part = fa.find_component("metric", part)
    return (
        "decision" not in fa.traits_of(fa.FunctionMetric(part) if callable(part) else part).inputs
    )


def noting(decisions: fa.Decisions, note: fa.Note) -> fa.Decisions:
    return (
        decisions if note in decisions.notes else replace(decisions, notes=(*decisions.notes, note))
    )
