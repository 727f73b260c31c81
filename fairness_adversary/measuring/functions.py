"""Any function `(y_true, y_pred) -> float` as a metric, with bounds found by resampling."""

from __future__ import annotations

import math
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairness_adversary.annotations import signature_of
from fairness_adversary.errors import InputError
from fairness_adversary.measuring.estimates import (
    SKEW_FACTOR,
    Estimate,
    Interval,
    has_few_values,
    reach_of_tails,
    score_margins,
)
from fairness_adversary.measuring.outcomes import Outcomes, not_yes_no, require_column
from fairness_adversary.traits import traits_of

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions

Floats = NDArray[np.float64]
Counts = NDArray[np.intp]

_SCORE_PARAMETERS = ("y_score", "y_prob", "y_proba", "score", "scores", "probas_pred")
#: These take scores under another name, or have renamed the parameter between releases.
_SKLEARN_ON_SCORES = ("log_loss", "d2_log_loss_score", "hinge_loss")
_BLOCKS = 20
#: Rows added to each outcome in the variance, so that a group without a single error does not
#: look infinitely precise. For a rate this is close to Agresti and Coull's adjustment.
_PSEUDO_ROWS = 2
_MAGNIFICATION = 8
#: The bootstrap's resamples, the most rows in one, and the most kinds of row that are tried.
_RESAMPLES, _MOST_DRAWN, _MOST_KINDS = 400, 2000, 100


def as_metric(metric: Any) -> Any:
    if traits_of(metric).estimates or traits_of(metric).for_table:
        return metric
    if not callable(metric):
        raise InputError(f"A metric is a name or a function (y_true, y_pred); got {metric!r}.")
    try:
        signature_of(metric).bind(None, None)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A metric is called as metric(y_true, y_pred) on one group at a time, but: {error}."
        ) from error
    return FunctionMetric(metric)


@dataclass(frozen=True)
class _Function:
    function: Callable[..., float]

    @cached_property
    def uses_score(self) -> bool:
        library = str(getattr(self._plain, "__module__", "")).partition(".")[0]
        if library == "sklearn" and getattr(self._plain, "__name__", "") in _SKLEARN_ON_SCORES:
            return True
        names = list(signature_of(self.function).parameters)
        return len(names) > 1 and names[1] in _SCORE_PARAMETERS

    @property
    def inputs(self) -> tuple[str, ...]:
        return "score" if self.uses_score else "decision", "truth"

    @property
    def is_error(self) -> bool:
        """By scikit-learn's convention for names."""
        return str(getattr(self._plain, "__name__", "")).endswith(("_error", "_loss", "_deviance"))

    @property
    def _plain(self) -> Any:
        return self.function.func if isinstance(self.function, partial) else self.function

    def _call(
        self, truth: NDArray[Any], prediction: NDArray[Any], **more: Any
    ) -> tuple[float, bool]:
        """The value or NaN, and whether a toolkit warned that it put 0 for 0/0."""
        if not len(truth):
            return math.nan, False
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                value = float(self.function(truth, prediction, **more))
            except ZeroDivisionError:
                return math.nan, False
            except Exception as error:
                raise InputError(f"The metric failed: {type(error).__name__}: {error}") from error
        undefined = any(w.category.__name__ == "UndefinedMetricWarning" for w in caught)
        return value if math.isfinite(value) else math.nan, undefined


@dataclass(frozen=True)
class FunctionMetric(_Function):
    """A function of one group's truths and decisions. Yes and no are 1 and 0.

    It is given scores instead of decisions if its second parameter is named like `y_score`, or
    if it is one of scikit-learn's losses of scores, such as `log_loss`.
    """

    description: str = field(default="", compare=False)
    #: The function would make nonsense of amounts or classes.
    yes_no_only: bool = False

    def for_table(self, decisions: Outcomes) -> FunctionMetric | BootstrappedFunction:
        """On amounts and classes, the function is resampled instead of permuted."""
        if decisions.kind == "yes_no":
            return self
        if self.yes_no_only:
            raise InputError(not_yes_no(decisions.kind))
        return BootstrappedFunction(self.function)

    def columns(self, decisions: Outcomes) -> tuple[Floats, Floats]:
        """Each row's truth and prediction, NaN where unknown."""
        prediction = require_column(decisions, "score" if self.uses_score else "decision")
        prediction = prediction.astype(float)
        truth = decisions.truth
        if (truth is None or np.isnan(truth).any()) and self._ignores_truth(prediction):
            return np.ones(len(prediction)), prediction
        return require_column(decisions, "truth"), prediction

    def jackknife(self, truth: NDArray[Any], prediction: NDArray[Any]) -> tuple[float, float]:
        """The value and its variance, or NaN. Rows come sorted by truth and prediction."""
        if self.uses_score:
            return self._block_jackknife(truth.astype(int), prediction)
        counts = _count(truth, prediction)
        value, effects = self._effects(counts)
        return value, float(np.dot(counts + _PSEUDO_ROWS, effects**2))

    def estimates(self, decisions: Decisions) -> list[Estimate]:
        """The function's value in each group, with its standard error."""
        if decisions.kind != "yes_no":
            return self.for_table(decisions).estimates(decisions)
        truth, prediction = self.columns(decisions)
        order = np.lexsort((prediction, truth, decisions.group))
        order = order[~np.isnan(truth + prediction)[order]]
        edges = np.searchsorted(decisions.group[order], range(len(decisions.group_names) + 1))
        return [self._estimate(truth[r], prediction[r]) for r in np.split(order, edges)[1:-1]]

    def _estimate(self, truth: Floats, prediction: Floats) -> Estimate:
        rows = len(truth)
        value, variance = self.jackknife(truth, prediction)
        if math.isnan(value + variance):
            reason = "the function is undefined on its rows" if rows else "it has no usable row"
            return Estimate(value=None, rows=rows, reason=reason)
        positives = int(truth.sum())
        rarer = min(positives, rows - positives) or None
        estimate = Estimate(value=value, rows=rows, rarer_rows=rarer)
        if self.uses_score:
            freedom = min(_BLOCKS, rows) - 1
            return replace(estimate, standard_error=math.sqrt(variance), degrees_of_freedom=freedom)
        counts = _count(truth, prediction)
        _, effects = self._effects(counts)
        reach = -float(effects.min(initial=0)), float(effects.max(initial=0))
        return replace(estimate, standard_error=math.sqrt(counts @ effects**2), reach=reach)

    def _ignores_truth(self, prediction: Floats) -> bool:
        """Does the value stay the same when the truths are replaced?"""
        known = np.sort(prediction[~np.isnan(prediction)])
        known = known if self.uses_score else known.astype(int)
        position = np.arange(len(known))
        upper = 2 * position >= len(known)
        truths = (upper, ~upper, position % 2, position >= 0, position < 0)
        try:
            first, *others = (self._value(truth.astype(int), known) for truth in truths)
        except InputError:
            return False
        return all(other == first for other in others)

    def _block_jackknife(self, truth: NDArray[Any], score: Floats) -> tuple[float, float]:
        n_blocks, value = min(_BLOCKS, len(truth)), self._value(truth, score)
        if n_blocks < 2:
            return value, math.nan
        # The rows are sorted, so one fixed split would misjudge every sample of a size alike.
        rng = np.random.default_rng(zlib.crc32(truth.tobytes() + score.tobytes()))
        blocks = rng.permutation(len(truth)) % n_blocks
        rest = [self._value(truth[blocks != b], score[blocks != b]) for b in range(n_blocks)]
        if value == 0 and not any(rest) and truth[0] == truth[-1] and self._jumps(truth, score):
            return math.nan, math.nan
        return value, (n_blocks - 1) * float(np.var(rest))

    def _jumps(self, truth: NDArray[Any], score: Floats) -> bool:
        """Does one row of the missing class, at either end of the scale, change the value?"""
        truths = np.append(truth, 1 - truth[0])
        ends = min(score[0], 0), max(score[-1], 1)
        return any(self._value(truths, np.append(score, end)) != 0 for end in ends)

    def _effects(self, counts: Counts) -> tuple[float, Floats]:
        """The value, and what one more row of each outcome would do to it.

        A function that returns a stand-in for 0/0, such as 0, gives itself away: one row of a
        missing outcome moves it as far in a large table as in a small one of the same shares.
        """
        value, effects = self._add_one(counts)
        if not counts.all():
            magnified, lasting = self._add_one(counts * _MAGNIFICATION)
            jumps = (counts == 0) & (np.abs(lasting) > 0.9 * np.abs(effects) + 1e-12)
            if jumps.any() and math.isclose(magnified, value, rel_tol=1e-6):
                return math.nan, effects
        return value, effects

    def _add_one(self, counts: Counts) -> tuple[float, Floats]:
        value = self._at(counts)
        return value, np.array([self._at(more) for more in counts + np.eye(4, dtype=int)]) - value

    def _at(self, counts: Counts) -> float:
        key = counts.tobytes()
        if key not in self._values_by_counts:
            outcomes = np.repeat(np.arange(4), counts)
            self._values_by_counts[key] = self._value(outcomes // 2, outcomes % 2)
        return self._values_by_counts[key]

    @cached_property
    def _values_by_counts(self) -> dict[bytes, float]:
        return {}

    def _value(self, truth: NDArray[Any], prediction: NDArray[Any]) -> float:
        value, undefined = self._call(truth, prediction)
        return math.nan if undefined else value


@dataclass(frozen=True)
class BootstrappedFunction(_Function):
    """A function of one group's true and given amounts or classes, as the table spells them."""

    @property
    def honours(self) -> tuple[str, ...]:
        weighs = "sample_weight" in signature_of(self.function).parameters
        return ("unit", "weight") if weighs else ("unit",)

    def columns(self, rows: Outcomes) -> tuple[Floats, Floats]:
        """Each row's truth and prediction, NaN where unknown. A class is given by its position."""
        prediction = require_column(rows, "score" if self.uses_score else "value")
        truth = rows.true_value
        if (truth is None or np.isnan(truth).any()) and self._ignores_truth(rows, prediction):
            return prediction, prediction
        return require_column(rows, "true_value"), prediction

    def measuring(self, rows: Outcomes) -> Callable[..., float]:
        """The function, taking some rows of `columns` and perhaps their weights."""
        labels = class_labels(rows.class_names)

        def measure(truth: Floats, prediction: Floats, weight: Floats | None = None) -> float:
            if rows.kind == "class":
                truth = labels[truth.astype(np.intp)]
                prediction = prediction if self.uses_score else labels[prediction.astype(np.intp)]
            more = {} if weight is None else {"sample_weight": weight}
            # An average over classes counts one that is never predicted as 0, as the toolkits do.
            return self._call(truth, prediction, **more)[0]

        return measure

    def estimates(self, decisions: Decisions) -> list[Estimate]:
        """The function's value in each group. Its bounds are worked out when first asked for."""
        decisions = decisions.expanded()
        truth, prediction = self.columns(decisions)
        weights = [] if decisions.weight is None else [decisions.weight]
        if weights and "weight" not in self.honours:
            raise InputError("To allow for weights, the metric needs a parameter sample_weight.")
        table = np.column_stack([truth, prediction, *weights])
        usable = ~np.isnan(table).any(axis=1) & (decisions.group >= 0) & table[:, 2:].all(axis=1)
        order = np.flatnonzero(usable)[np.lexsort(table[usable].T)]
        table, group = table[order], decisions.group[order]
        unit = np.arange(len(order)) if decisions.unit is None else decisions.unit[order]
        are_classes = decisions.kind == "class" and not self.uses_score
        measure = self.measuring(decisions)
        return [
            _Sample(measure, table[own], pd.factorize(unit[own])[0], table, are_classes).estimate()
            for own in (group == code for code in range(len(decisions.group_names)))
        ]

    def _ignores_truth(self, rows: Outcomes, prediction: Floats) -> bool:
        """Does the value stay the same when the truths are replaced?"""
        known, measure = np.sort(prediction[~np.isnan(prediction)]), self.measuring(rows)
        truths = known, known[::-1], np.zeros(len(known)), np.ones(len(known))
        try:
            first, *others = (measure(truth, known) for truth in truths)
        except InputError:
            return False
        return all(other == first for other in others)


@dataclass(frozen=True, eq=False)
class _Sample:
    """One group's rows. Each is a truth, a prediction and perhaps a weight."""

    measure: Callable[..., float]
    rows: Floats
    unit: Counts
    #: The rows of all groups.
    table: Floats
    are_classes: bool

    def estimate(self) -> Estimate:
        value, rows = self._value, len(self.rows)
        if math.isnan(value):
            reason = "the function is undefined on its rows" if rows else "it has no usable row"
            return Estimate(value=None, rows=rows, reason=reason)
        units = None if math.isclose(self._worth, rows) else self._worth
        return Estimate(
            value=value, rows=rows, margins=self.margins, units=units, is_discrete=self._is_discrete
        )

    def margins(self, tail: float) -> Interval:
        below, above = score_margins(*self._error_and_reach, self._worth - 1, tail)
        if self._is_discrete and self._resampled[1] == self.unit.max() + 1:
            # A standard error says little of one jump, which the percentiles show whole.
            ends = np.nanquantile(self._resampled[0], [tail, 1 - tail]) - self._value
            below, above = max(below, -ends[0]), max(above, ends[1])
        return below, above

    @cached_property
    def _value(self) -> float:
        return self.measure(*self.rows.T)

    @cached_property
    def _is_discrete(self) -> bool:
        return not self.are_classes and has_few_values(self.rows[:, 1])

    @cached_property
    def _worth(self) -> float:
        """Kish's effective number of units."""
        sizes = np.bincount(self.unit, self.rows[:, 2:].prod(axis=1))
        return float(sizes.sum() ** 2 / (sizes @ sizes))

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(self.rows.tobytes()))

    @cached_property
    def _resampled(self) -> tuple[Floats, int, Floats]:
        """The bootstrap's values, the units in each resample, and some rows of that many units.

        Of a large group, fewer units are drawn than it has.
        """
        rng = self._rng
        sizes, by_unit = np.bincount(self.unit), np.argsort(self.unit, kind="stable")
        drawn = min(len(sizes), max(_MOST_DRAWN * len(sizes) // len(self.rows), 100))
        starts = sizes.cumsum() - sizes

        def resample() -> Floats:
            units = rng.integers(len(sizes), size=drawn)
            lengths = sizes[units]
            offsets = np.repeat(starts[units] - lengths.cumsum() + lengths, lengths)
            return np.asarray(self.rows[by_unit[offsets + np.arange(len(offsets))]])

        base = self.rows if drawn == len(sizes) else resample()
        while True:
            values = np.array([self.measure(*resample().T) for _ in range(_RESAMPLES)])
            if np.ptp(values) != 0 or drawn < 40:
                break
            drawn //= 8  # The median of tied amounts moves only in a smaller sample.
        return values, drawn, base

    @cached_property
    def _error_and_reach(self) -> tuple[float, Interval]:
        (values, drawn, base), rng = self._resampled, self._rng
        if np.isnan(values).mean() > 0.05 or self._worth < 2:
            return 0.0, (0.0, 0.0)
        noise, scale = 1e-12 * np.nanmax(np.abs(values)), drawn / (self.unit.max() + 1)
        distances = values[~np.isnan(values)] - np.nanmean(values)
        variance = float(np.mean(distances**2))
        error = math.sqrt(variance * scale * self._worth / (self._worth - 1))
        skew = SKEW_FACTOR * scale * np.mean(distances**3) / variance if error > noise else 0.0
        factor = len(base) / self._worth
        reach = self._one_more_row(base, self.table, rng) * factor
        if not self.are_classes:
            # A bootstrap's skew is noisy, and no real one outdoes the group's most extreme row.
            most = SKEW_FACTOR * self._one_more_row(base, self.rows, rng) * factor
            skews = np.minimum([-skew, skew], most)
            reach = reach_of_tails(skews, reach, error / math.sqrt(self._worth))
        error, down, up = (float(x) if x > noise else 0.0 for x in (error, *reach))
        return error, (down, up)

    def _one_more_row(self, base: Floats, source: Floats, rng: np.random.Generator) -> Floats:
        """How far a row of an extreme kind in the source lowers the value, and raises it."""
        truth, prediction = source.T[:2]
        if self.are_classes:
            cells = rng.permutation(np.unique(truth * (prediction.max() + 1) + prediction, True)[1])
            kinds = cells[:_MOST_KINDS, None]
        else:
            # These stand for the tail of which a sample of this size has about one row.
            tail = (np.array([1, 3, 5]) / 6 * len(truth) / self._worth).astype(np.intp)
            keys = prediction, prediction - truth, np.abs(prediction - truth)
            kinds = np.array([o[end] for o in map(np.argsort, keys) for end in (tail, -1 - tail)])
        weight = base[:, 2:].mean(axis=0)
        values = [
            [self.measure(*np.vstack([base, [*source[row, :2], *weight]]).T) for row in kind]
            for kind in kinds
        ]
        effects = np.nan_to_num(np.mean(values, axis=1) - self.measure(*base.T))
        return np.array([-effects.min(initial=0), effects.max(initial=0)])


def class_labels(names: tuple[str, ...]) -> NDArray[Any]:
    """The classes as a toolkit would hold them: whole numbers if all are, or else text."""
    try:
        return np.array([int(name) for name in names])
    except ValueError:
        return np.array(names)


def _count(truth: NDArray[Any], decision: NDArray[Any]) -> Counts:
    return np.bincount((2 * truth + decision).astype(int), minlength=4)
