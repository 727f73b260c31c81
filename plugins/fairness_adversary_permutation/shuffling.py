"""A metric's value and variance under each label, as observed and after each permutation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_permutation.prepared import (
    Floats,
    Labels,
    Prepared,
    labellings,
    sorted_rows,
)
from fairness_adversary_permutation.rates import MeanOfRates
from fairness_adversary_permutation.tables import shuffle_table

_ROLES = ("decision", "truth", "score")


@dataclass(frozen=True)
class Rows:
    """The columns that metrics read, from one table or from several."""

    decision: NDArray[np.bool_] | None
    truth: Floats | None
    score: Floats | None

    @classmethod
    def pool(cls, *tables: tuple[fa.Decisions, NDArray[Any]]) -> Self:
        """The chosen rows of each table, end to end, in the columns that all tables have.

        Parameters
        ----------
        *tables
            Pairs of a table and the rows to take from it, as positions or booleans.
        """

        def column(role: str) -> Any:
            if any(getattr(table, role) is None for table, _ in tables):
                return None
            return np.concatenate([getattr(table, role)[chosen] for table, chosen in tables])

        return cls(*map(column, _ROLES))


def shuffle_metric(
    metric: Any,
    rows: Any,
    labels: NDArray[np.integer],
    n_labels: int,
    *,
    n_resamples: int,
    rng: np.random.Generator,
    conditional: bool = True,
) -> tuple[Floats, Floats]:
    """Values and variances of shape (1 + n_resamples, n_labels); row 0 is as observed.

    Rows labelled −1 stay out, and an undefined value is NaN. If `conditional`, labels move only
    among the rows of a rate's denominator, and within each truth for the AUC. Groups with
    unlike base rates then remain exchangeable, which makes the test of a rate exact.

    Parameters
    ----------
    metric
        A metric that is not compound.
    rows
        `Decisions` or `Rows`.
    labels
        Each row's label, such as its group's code.
    n_labels
        One more than the highest label.
    n_resamples
        The number of shuffles.
    rng
        The generator to shuffle with.
    conditional
        Whether labels move only among comparable rows, as described above.
    """
    if isinstance(metric, fa.Rate | MeanOfRates):
        by_group = labels is getattr(rows, "group", None)  # Those counts are already at hand.
        table = fa.tally_groups(rows) if by_group else fa.tally(rows, labels, n_labels)
        return _shuffle_rates(metric, table, n_resamples, rng, conditional)
    if isinstance(metric, fa.FunctionMetric):
        prepared = _prepare_function(metric, rows, labels, n_labels)
    elif fa.traits_of(metric).prepare:
        prepared = metric.prepare(rows, labels, n_labels)
    else:
        raise fa.NotApplicable("This metric has no standard error to studentize with.")

    measured = map(prepared.measure, labellings(prepared, n_resamples, rng, conditional))
    values, variances = np.concatenate(list(measured), axis=1)
    return values, variances


def _shuffle_rates(
    metric: fa.Rate | MeanOfRates,
    table: NDArray[np.intp],
    n_resamples: int,
    rng: np.random.Generator,
    conditional: bool,
) -> tuple[Floats, Floats]:
    tables = None if conditional else shuffle_table(table, n_resamples, rng)

    def counts(rate: fa.Rate) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        if tables is not None:
            return rate.counts(tables)
        hits, sizes = rate.counts(table)
        return shuffle_table(np.column_stack([hits, sizes - hits]), n_resamples, rng)[..., 0], sizes

    with np.errstate(divide="ignore", invalid="ignore"):
        if isinstance(metric, fa.Rate):
            hits, sizes = counts(metric)
            # The pooled variance, because each group's own breaks down at extreme rates.
            total = max(sizes.sum(axis=-1).max(), 1)
            pooled = np.clip(hits[0].sum() / total, 0.5 / total, 1 - 0.5 / total)
            return hits / sizes, np.broadcast_to(pooled * (1 - pooled) / sizes, hits.shape)
        values, variances = np.zeros((2, 1 + n_resamples, len(table)))
        # Equal means do not make equal rates, so here each group keeps its own variance.
        for hits, sizes in map(counts, (metric.first, metric.second)):
            adjusted = (hits + 1) / (sizes + 2)
            values += hits / sizes / 2
            variances += adjusted * (1 - adjusted) / sizes / 4
    return values, variances


def _prepare_function(
    metric: fa.FunctionMetric, rows: Any, labels: NDArray[np.integer], n_labels: int
) -> Prepared:
    observed, truth, prediction = sorted_rows(labels, *metric.columns(rows))

    def measure(batch: Labels) -> tuple[Floats, Floats]:
        masks = (labels == label for labels in batch for label in range(n_labels))
        measured = [metric.jackknife(truth[mask], prediction[mask]) for mask in masks]
        values, variances = np.transpose(measured).reshape(2, len(batch), n_labels)
        return values, variances

    return Prepared(observed, measure, most_at_once=1)
