"""Detects a forgery by learning the model's decision from the benchmark.

To hide a gap, an attacker must favour the kinds of row that the model approves in one group, and
those that it declines in another. A model of the decision measures just that.

The model is cross-fitted, so that no row is scored by a model that has seen it.

A careful forger keeps each column's average right. So the boosted model mostly tests the part of
its predictions that a straight line does not explain.

References
----------
Chernozhukov and others (2018). Double/debiased machine learning for treatment and structural
    parameters. *Econometrics Journal* 21.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_detectors.common import (
    Positions,
    one_thread,
    require_features,
    shared_strata,
    subsampling_note,
    thin,
    varying,
)
from fairness_adversary_detectors.logistic import MOST_COLUMNS, Logistic
from fairness_adversary_detectors.shifts import counts_by_level, shifts_pvalue

Floats = NDArray[np.float64]

# Tuned. After a change, check the figures of experiments/detection.py.
_SMALL_BENCHMARK = 500
_FEWEST_OF_EACH_DECISION = 10
_MOST_BENCHMARK_ROWS, _MOST_REFERENCE_ROWS = 20_000, 200_000
#: A stealthy attacker keeps each feature's mean right. The part of a prediction that is linear in
#: the features then shows little but noise, and a test does better with less of it. Each model maps
#: the share of that part to remove to the share of alpha for that test. So the boosted model has
#: two tests: one with most of the linear part removed, and one of its predictions as they are.
_VIEWS = {"linear": {0.0: 1.0}, "boosted": {0.7: 0.8, 0.0: 0.2}}
#: The share of the decisions' variance that a model must explain to estimate anything.
_LEAST_SKILL = 0.8
_TOO_FEW = fa.Estimate(value=None, rows=0, reason="it has too few rows in one table")
#: The truths within which each criterion compares groups.
_TRUTHS = {"equal_opportunity": (1,), "equalized_odds": (1, 0)}


@dataclass(frozen=True)
class Surrogate:
    """Does a model of the benchmark's decisions predict the same rates on the reference?

    Each row of either table is scored by a model that was not fitted on it. The statistic sums
    the groups' squared studentized shifts in mean score, so hiding a gap must raise it.
    """

    model: Literal["linear", "boosted"] = "linear"

    def __post_init__(self) -> None:
        if self.model not in ("linear", "boosted"):
            raise fa.InputError(f"model must be linear or boosted; got {self.model!r}.")

    def __call__(
        self,
        benchmark: fa.Decisions,
        reference: fa.Decisions,
        *,
        context: fa.Context,
        rng: np.random.Generator,
    ) -> fa.Evidence:
        require_features(benchmark)
        ours = thin(np.arange(len(benchmark)), _MOST_BENCHMARK_ROWS / len(benchmark), rng)
        theirs = thin(np.arange(len(reference)), _MOST_REFERENCE_ROWS / len(reference), rng)
        decision, outcome = _to_learn(benchmark, ours)
        if min(decision.sum(), (~decision).sum()) < _FEWEST_OF_EACH_DECISION:
            raise fa.NotApplicable(
                f"It needs {_FEWEST_OF_EACH_DECISION} decisions of each kind to learn from."
            )
        x, others = benchmark.points_of(ours), reference.points_of(theirs)
        strata = _strata(benchmark, ours, reference, theirs, context.criterion)
        learner = self._learner(x.shape[1])
        with one_thread():
            shown, predicted = _cross_fit(learner, x, decision, others, rng)
            tests = []
            for discount, weight in _VIEWS[self.model].items():
                tables = []
                for _, a, b in strata:
                    scores = np.concatenate([shown[a], predicted[b]])
                    if discount:
                        scores -= discount * _linear_part(scores, np.vstack([x[a], others[b]]))
                    tables.append(counts_by_level(scores, len(a)))
                pvalue, squares = shifts_pvalue(tables, context.n_resamples, rng)
                tests.append((min(1, pvalue / weight), -np.sqrt(squares.sum()), squares.argmax()))
        pvalue, statistic, most_shifted = min(tests)
        group, a, b = strata[most_shifted]
        estimates: tuple[fa.Estimate, ...] = ()
        notes = subsampling_note([len(ours), len(theirs)], [len(benchmark), len(reference)])
        if context.metric == fa.Rate(("fp", "tp")) and context.criterion not in _TRUTHS:
            errors = decision - shown
            if (skill := 1 - np.mean(errors**2) / decision.var()) >= _LEAST_SKILL:
                shared = shared_strata(benchmark.group[ours], reference.group[theirs])
                known = {g: _estimate(predicted[other], errors[own]) for g, own, other in shared}
                estimates = tuple(known.get(g, _TOO_FEW) for g in range(len(benchmark.group_names)))
            else:
                sentence = (
                    f"It explains {max(skill, 0):.0%} of the variance of the decisions, which is "
                    "too little to estimate the true gap."
                )
                notes += (fa.Note("weak_surrogate", sentence),)
        return fa.Evidence(
            statistic=float(-statistic),
            pvalue=pvalue,
            finding=(
                f"Going by their features, {shown[a].mean():.1%} of the benchmark's rows in group "
                f"{benchmark.group_names[group]!r} would get {outcome}, and "
                f"{predicted[b].mean():.1%} of the reference's ({self.model} model)."
            ),
            notes=notes,
            estimates=estimates,
        )

    def _learner(self, columns: int) -> Any:
        if self.model == "linear" and columns <= MOST_COLUMNS:
            return Logistic(C=10)
        if self.model == "linear":
            from sklearn.linear_model import LogisticRegression

            return LogisticRegression(C=10, max_iter=200)
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(
            max_iter=30,
            learning_rate=0.3,
            max_leaf_nodes=10,
            min_samples_leaf=10,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        )


def _to_learn(benchmark: fa.Decisions, rows: Positions) -> tuple[NDArray[np.bool_], str]:
    """A yes or no for each of these rows, and what a yes stands for."""
    if benchmark.value is None:
        return fa.require_column(benchmark, "decision")[rows], "a favourable decision"
    values = benchmark.value[rows]
    if benchmark.class_names:
        commonest = int(np.bincount(values.astype(np.intp)).argmax())
        return values == commonest, repr(benchmark.class_names[commonest])
    middle = np.median(values)
    # Where most amounts sit at the top of their range, none lies above the median.
    above = values > middle if middle < values.max() else values == middle
    return above, "one of the higher amounts"


def _cross_fit(
    learner: Any, x: Floats, decision: NDArray[np.bool_], others: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Predictions for both tables, each row's by the model of a fold drawn at random."""
    # If two folds each train on the other, their errors are correlated. That matters in a small
    # benchmark. There we use five folds, and each trains on the next two only.
    n_folds, teachers = (5, 2) if len(x) < _SMALL_BENCHMARK else (4, 3)
    folds, other_folds = (rng.permutation(len(rows)) % n_folds for rows in (x, others))
    shown, predicted = np.empty(len(x)), np.empty(len(others))
    # A fit that stops early is only a weaker surrogate; the test stays valid.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")
        for fold in range(n_folds):
            held, scored = folds == fold, other_folds == fold
            training = ~held & ((folds - fold) % n_folds <= teachers)
            if decision[training].all() or not decision[training].any():
                raise fa.NotApplicable("One kind of decision is too rare to learn from.")
            learner.fit(x[training], decision[training])
            chances = learner.predict_proba(np.vstack([x[held], others[scored]]))[:, 1]
            shown[held], predicted[scored] = np.split(chances, [held.sum()])
    return shown, predicted


def _strata(
    benchmark: fa.Decisions,
    ours: Positions,
    reference: fa.Decisions,
    theirs: Positions,
    criterion: str,
) -> list[tuple[int, Positions, Positions]]:
    """Each group's rows in either table, within each truth that the criterion conditions on."""
    keys = [(benchmark.group[ours], reference.group[theirs])]
    if criterion in _TRUTHS and benchmark.truth is not None and reference.truth is not None:
        keys = [
            (
                np.where(benchmark.truth[ours] == truth, keys[0][0], -1),
                np.where(reference.truth[theirs] == truth, keys[0][1], -1),
            )
            for truth in _TRUTHS[criterion]
        ]
    strata = [stratum for pair in keys for stratum in shared_strata(*pair) if stratum[0] >= 0]
    if not strata:
        raise fa.NotApplicable("No group is in both tables.")
    return strata


def _linear_part(scores: Floats, points: Floats) -> Floats:
    """The least-squares fit on the pooled rows, which no shuffle of them changes."""
    centred = varying(points)
    centred -= centred.mean(axis=0)
    slopes = np.linalg.lstsq(centred.T @ centred, centred.T @ scores, rcond=1e-9)[0]
    return np.asarray(centred @ slopes)


def _estimate(predicted: Floats, errors: Floats) -> fa.Estimate:
    """The reference's mean prediction, plus what the model misses on the benchmark.

    A forger can also choose among rows that the model cannot tell apart, and no number of rows
    reveals that. So the usual interval is widened by about the model's mean error.
    """
    rows = min(len(predicted), len(errors))
    if rows < 2:
        return _TOO_FEW
    variance = sum(part.var(ddof=1) / len(part) for part in (predicted, errors))
    value = float(np.clip(predicted.mean() + errors.mean(), 0, 1))
    error = float(np.sqrt(variance) + np.abs(errors).mean() / 2)
    return fa.Estimate(value=value, rows=rows, standard_error=error, limits=(0.0, 1.0))
