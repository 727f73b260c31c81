"""A `MetricFrame` as a metric.

It keeps neither its functions nor its row weights, only names and results. So the names are a
guess, which stands only once the decisions have reproduced the results.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_fairlearn.metrics import FUNCTIONS, Several, Summary, by_group

_GUESSES = {
    **FUNCTIONS,
    **{name.removesuffix("_score"): metric for name, metric in FUNCTIONS.items()},
    "tpr": "true_positive_rate",
    "tnr": "true_negative_rate",
    "fpr": "false_positive_rate",
    "fnr": "false_negative_rate",
    "auc": "roc_auc",
}
_INSTEAD = "Pass the function, or the dictionary of functions, that it was built from."


def adopt_metric_frame(frame: Any) -> fa.Compound:
    table = frame.by_group
    columns = {table.name: table} if table.ndim == 1 else dict(table.items())
    results = {
        _guess(str(name)): column.to_numpy(dtype=np.float64)
        for name, column in columns.items()
        if name != "count"
    }
    if not results:
        raise fa.InputError("The MetricFrame only counts rows, so there is nothing to test.")
    parts = {metric.removeprefix("fairlearn."): metric for metric in results}
    summary = Summary(parts, name="MetricFrame", transform="difference")
    return Several(parts, figure=_Confirmed(summary, results, bool(frame.control_levels)))


def _guess(name: str) -> str:
    metric = _GUESSES.get(re.sub(r"[ -]", "_", name.lower()))
    if metric is None:
        raise fa.InputError(f"A MetricFrame does not keep the function behind {name!r}. {_INSTEAD}")
    return metric


@dataclass(eq=False)
class _Confirmed:
    """The largest difference, provided that the first table measured gives the frame's results."""

    summary: Summary
    unconfirmed: Mapping[str, NDArray[np.float64]]
    has_strata: bool

    def __call__(self, decisions: fa.Decisions) -> float | None:
        tables = [decisions]
        if self.has_strata:
            if (stratum := decisions.stratum) is None:
                raise fa.InputError(
                    "The MetricFrame compares groups within each stratum. Give the data the same "
                    "control_features."
                )
            tables = [decisions.take(stratum == code) for code in np.unique(stratum)]
            tables = [table for table in tables if fa.tally_groups(table).any(axis=1).sum() > 1]
        for metric, theirs in self.unconfirmed.items():
            ours = np.array([value for table in tables for value in by_group(metric, table)])
            matched = np.isclose(ours[:, None], theirs, rtol=0, atol=1e-9).any(axis=1)
            if not np.all(matched | np.isnan(ours)):
                raise fa.InputError(
                    f"These decisions do not give the MetricFrame's {metric}. It has other row "
                    f"weights (sample_params), rows or labels than the data. {_INSTEAD}"
                )
        self.unconfirmed = {}
        values = [value for table in tables if (value := self.summary.value(table)) is not None]
        return max(values) if values and len(values) == len(tables) else None
