"""Readies a reference: labels it with a model, or takes the benchmark's own rows out of it."""

from typing import Any

import numpy as np

from fairness_adversary.data import Decisions, match_rows
from fairness_adversary.errors import InputError
from fairness_adversary.measuring.outcomes import require_column

_VARIED = 20


def labelled_by(model: Any, reference: Decisions, benchmark: Decisions) -> Decisions:
    """The reference with a model's decisions, read by the benchmark's favourable values."""
    if reference.decision is not None:
        raise InputError("The reference already has decisions. Drop them, or drop the model.")
    frame = reference.to_frame()
    if (fitted_on := getattr(model, "feature_names_in_", None)) is not None:
        if missing := [name for name in fitted_on if name not in frame]:
            raise InputError(f"The model needs columns that the reference lacks: {missing}.")
        frame = frame[list(fitted_on)]
    predict = getattr(model, "predict", model)
    if not callable(predict):
        raise InputError("A model is a function of a DataFrame, or has a predict method.")
    labels = np.asarray(predict(frame))
    if labels.shape != (len(reference),):
        raise InputError(f"The model must give one decision for each row; got {labels.shape}.")
    read = Decisions.from_frame(
        frame.iloc[:, :0].assign(group="all", **{"the model's decision": labels}),
        group="group",
        decision="the model's decision",
        **_decision_keywords(benchmark),
    )
    return reference.with_decisions(require_column(read, "decision"))


def _decision_keywords(benchmark: Decisions) -> dict[str, Any]:
    roles = benchmark.roles
    if roles.threshold is not None:
        return {"threshold": roles.threshold, "low_is_favorable": roles.low_is_favorable}
    return {"favorable": roles.favorable or None}


def remainder(benchmark: Decisions, population: Decisions) -> tuple[Decisions | None, int]:
    """The population's other rows, and the number of benchmark rows that it does not hold."""
    matches = match_rows(benchmark, population)
    rest = np.setdiff1d(np.arange(len(population)), matches)
    return population.take(rest) if len(rest) else None, int((matches < 0).sum())


def is_copied_from(reference: Decisions, benchmark: Decisions) -> bool:
    """Whether the reference is the benchmark or a part of it, and too varied to be so by chance."""
    if len(reference) > len(benchmark) or (match_rows(reference, benchmark) < 0).any():
        return False
    distinct = len(reference.features.drop_duplicates()) if reference.features.shape[1] else 1
    return distinct >= _VARIED and (
        len(reference) == len(benchmark) or 2 * distinct > len(reference)
    )


def require_same_favorable(benchmark: Decisions, reference: Decisions) -> None:
    """Refuse a label that is favourable in one table and not in the same column of the other."""
    if str(benchmark.roles.decision).casefold() != str(reference.roles.decision).casefold():
        return
    for table, other in ((benchmark, reference), (reference, benchmark)):
        ours, theirs = ({label.casefold() for label in t.roles.favorable} for t in (table, other))
        if ours - theirs and other.decision is not None and other.roles.decision is not None:
            refused = other.frame[other.roles.decision][~other.decision].unique()
            if clash := ours & {str(label).strip().casefold() for label in refused}:
                raise InputError(
                    f"The decision {min(clash)!r} is favourable in one table and not in the other. "
                    "Give both the same favorable."
                )
