"""Finds the quick metric that a function of yes/no decisions equals, by trying it on probes."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_fairlearn.labels import OnLabels
from fairness_adversary_fairlearn.metrics import by_group
from fairness_adversary_permutation import Mean, amounts

_OUTCOMES = ("tn", "fp", "fn", "tp")
#: Each probe's rows by outcome. No two rates agree on all. One is mostly wrong, and one never.
_COUNTS = ((23, 3, 7, 41), (2, 29, 13, 5), (11, 17, 1, 37), (6, 0, 0, 19))


def on_probes(function: OnLabels, counts: Any = _COUNTS) -> NDArray[np.float64]:
    """The function's value on each probe. All are NaN if it fails."""
    table = _probes(function.prediction is None, counts)
    truth, prediction = (fa.require_column(table, name) for name in ("truth", "score"))
    rows = (table.group == group for group in range(len(counts)))
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.array([float(function(truth[own], prediction[own])) for own in rows])
    except Exception:  # Toolkits raise all sorts for labels that they cannot read.
        return np.full(len(counts), np.nan)


def equivalent(function: OnLabels, usual: Any, description: str) -> Any:
    """The first quick metric with the function's values, starting with `usual`; or else None."""
    values, probes = on_probes(function), _probes(function.prediction is None, _COUNTS)
    for metric in _candidates(function, usual, description):
        if np.allclose(by_group(metric, probes), values, rtol=1e-12, atol=1e-12):
            return metric
    return None


def _candidates(function: OnLabels, usual: Any, description: str) -> Iterator[Any]:
    if usual is not None:
        special = fa.traits_of(usual).for_table
        yield special(_probes(True, _COUNTS)) if special else usual
    if function.prediction is None:
        return
    for among in (chosen for size in (2, 3, 4) for chosen in combinations(_OUTCOMES, size)):
        for size in range(1, len(among)):
            yield from (fa.Rate(hits, among, description) for hits in combinations(among, size))
    # A mean over rows is, on a table of one outcome, that outcome's value.
    alone = on_probes(function, tuple(map(tuple, 2 * np.eye(4, dtype=int))))
    if np.isfinite(alone).all():
        values = _ByOutcome(tuple(alone.tolist()))
        yield Mean(
            values,
            description,
            inputs=("decision", "truth") if values.needs_truth else ("decision",),
            is_error=fa.traits_of(fa.FunctionMetric(function)).is_error,
            limits=(min(values.values), max(values.values)),
        )


@dataclass(frozen=True)
class _ByOutcome:
    """Each row's value, given those of tn, fp, fn and tp."""

    values: tuple[float, ...]

    @property
    def needs_truth(self) -> bool:
        return self.values[:2] != self.values[2:]

    def __call__(self, rows: Any) -> NDArray[np.float64]:
        outcome = amounts(rows) + (2 * amounts(rows, "true_value") if self.needs_truth else 0)
        return np.append(self.values, np.nan)[np.nan_to_num(outcome, nan=-1).astype(np.intp)]


@cache
def _probes(is_graded: bool, counts: tuple[tuple[int, ...], ...]) -> fa.Decisions:
    """A group for each line of counts. Scores that are not graded are the decisions."""
    group, outcome = np.divmod(np.arange(4 * len(counts)).repeat(np.ravel(counts)), 4)
    truth, decision = np.divmod(outcome, 2)
    score = (decision + np.linspace(0.1, 0.9, len(group))) / 2 if is_graded else decision
    return fa.Decisions.from_arrays(group=group, truth=truth, decision=decision, score=score)
