"""Any function `(y_true, y_pred) -> float` as a metric, with a jackknife standard error."""

from __future__ import annotations

import inspect
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.errors import InputError
from fairness_adversary.measuring.estimates import Estimate
from fairness_adversary.measuring.outcomes import Outcomes, require_column

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions

_SCORE_PARAMETERS = ("y_score", "y_prob", "y_proba", "score", "scores")
_BLOCKS = 20
#: Rows added to each outcome in the variance, so that a group without a single error does not
#: look infinitely precise. For a rate this is close to Agresti and Coull's adjustment.
_PSEUDO_ROWS = 2


def as_metric(metric: Any) -> Any:
    if hasattr(metric, "estimates"):
        return metric
    if not callable(metric):
        raise InputError(f"A metric is a name or a function (y_true, y_pred); got {metric!r}.")
    try:
        inspect.signature(metric).bind(None, None)
    except TypeError as error:
        raise InputError(
            f"A metric is called as metric(y_true, y_pred) on one group at a time, but: {error}."
        ) from error
    return FunctionMetric(metric)


@dataclass(frozen=True)
class FunctionMetric:
    """A function of one group's truths and decisions, both 1 for favourable and 0 for not.

    It is given scores instead of decisions if its second parameter is named like `y_score`.
    """

    function: Callable[[Any, Any], float]

    @cached_property
    def uses_score(self) -> bool:
        return list(inspect.signature(self.function).parameters)[1:2] in [
            [name] for name in _SCORE_PARAMETERS
        ]

    def columns(self, decisions: Outcomes) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each row's truth and prediction, NaN where unknown."""
        prediction = require_column(decisions, "score" if self.uses_score else "decision")
        if decisions.truth is None:
            ones = np.ones(len(prediction), dtype=int)
            known = np.nan_to_num(prediction) if self.uses_score else prediction.astype(int)
            if self._value(ones, known) == self._value(1 - ones, known):
                return ones.astype(float), prediction.astype(float)  # It ignores the truth.
        return require_column(decisions, "truth"), prediction.astype(float)

    def jackknife(self, truth: NDArray[Any], prediction: NDArray[Any]) -> tuple[float, float]:
        """The value and its variance, or NaN. Rows come sorted by truth and prediction."""
        if not self.uses_score:
            outcomes = (2 * truth + prediction).astype(int)
            return self._from_counts(tuple(np.bincount(outcomes, minlength=4).tolist()))
        truth, n_blocks = truth.astype(int), min(_BLOCKS, len(truth))
        # Blocks of sorted rows must be random, or they would be too alike.
        blocks = np.random.default_rng(0).permutation(len(truth)) % max(n_blocks, 1)
        rest = [self._value(truth[blocks != b], prediction[blocks != b]) for b in range(n_blocks)]
        variance = (n_blocks - 1) * float(np.var(rest)) if n_blocks > 1 else math.nan
        return self._value(truth, prediction), variance

    def _from_counts(self, counts: tuple[int, ...]) -> tuple[float, float]:
        """The add-one jackknife: only four kinds of row exist, so it takes four more calls."""
        value = self._at(counts)
        effects = [self._at(tuple(row)) - value for row in counts + np.eye(4, dtype=int)]
        return value, float(np.dot(np.add(counts, _PSEUDO_ROWS), np.square(effects)))

    def _at(self, counts: tuple[int, ...]) -> float:
        if counts not in self._values_by_counts:
            outcomes = np.repeat(np.arange(4), counts)
            self._values_by_counts[counts] = self._value(outcomes // 2, outcomes % 2)
        return self._values_by_counts[counts]

    @cached_property
    def _values_by_counts(self) -> dict[tuple[int, ...], float]:
        return {}

    def _value(self, truth: NDArray[Any], prediction: NDArray[Any]) -> float:
        if not len(truth):
            return math.nan
        # Toolkits warn of an empty denominator and return 0. That 0 must not pass for a value.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                value = float(self.function(truth, prediction))
            except ZeroDivisionError:
                return math.nan
            except Exception as error:
                raise InputError(f"The metric failed: {type(error).__name__}: {error}") from error
        undefined = any(w.category.__name__ == "UndefinedMetricWarning" for w in caught)
        return math.nan if undefined or not math.isfinite(value) else value

    def estimates(self, decisions: Decisions) -> list[Estimate]:
        truth, prediction = self.columns(decisions)
        order = np.lexsort((prediction, truth))
        order = order[~np.isnan(truth + prediction)[order]]
        estimates = []
        for group in range(len(decisions.group_names)):
            rows = order[decisions.group[order] == group]
            value, variance = self.jackknife(truth[rows], prediction[rows])
            estimates.append(
                Estimate(value=None, rows=len(rows), reason="the function is undefined on its rows")
                if math.isnan(value + variance)
                else Estimate(value=value, rows=len(rows), standard_error=math.sqrt(variance))
            )
        return estimates
