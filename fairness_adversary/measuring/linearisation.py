"""Metrics that are no mean, made into one by Taylor linearisation.

Most metrics are a smooth function of weighted totals, θ = f(Σ w t), where t holds a few terms for
each row. To first order, the error of θ is then the weighted mean of the rows' influence values,
W ∇f · t (Binder 1983, "On the variances of asymptotically normal estimators from complex surveys").
Each row gets a pseudo-value: its cell's θ, plus its influence. Their mean is the metric, and their
spread is the metric's. So `Clusters` carries the metric over to units, weights and strata, and to
the tests, just as it does a mean.

A function with a kink, such as `abs` or `min`, is not smooth, and no estimate of it is free of bias
(Hirano and Porter 2012, "Impossibility results for nondifferentiable functionals"). So each cell's
function is also probed over the range that chance could move it. Where that secant disagrees with
the tangent, the variance and the allowance for bias grow.

Within strata, the jackknife first removes each stratum's bias. The test and the bounds allow for
half as much bias again.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from fairness_adversary.errors import InputError
from fairness_adversary.measuring.clusters import (
    AmountClusters,
    Clusters,
    Floats,
    Ints,
    quotient,
    units_by_cell,
)
from fairness_adversary.measuring.estimates import SKEW_FACTOR, Estimate, Interval
from fairness_adversary.measuring.outcomes import (
    cell_codes,
    mass_of,
    require_column,
    tally,
    tally_groups,
)
from fairness_adversary.measuring.remembering import remembered

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions

#: The jackknife mends a function's bias only in a cell of this many units, by the kind of decision.
#: experiments/designs.py checks the level.
_FEWEST_IN_STRATUM = {"yes_no": 10, "class": 20, "amount": 20}

# Tuned. After a change, check the figures of experiments/designs.py.
#: The bias that may be left, as a share of what the jackknife found.
_HIDDEN_BIAS = 0.5
#: The step of a numerical derivative, as a share of the cell's weight.
_STEP = 1e-7
#: A secant adds this many times √n of a row, which moves the value by as many standard errors. It
#: replaces the tangent if its variance is larger by the second factor. See experiments/designs.py.
_SECANT_SIGMAS, _STEEPER = 2.0, 1.5
#: Of a smooth function, the two measures of bias differ by up to so many times the smaller.
_SMOOTH = 2.0
_TOO_FEW = Estimate(value=None, rows=0, reason="it has too few rows of each kind")


class Linearisation(NamedTuple):
    #: By cell. NaN where the metric is undefined.
    values: Floats
    #: By record: how the value changes as its cell gains weight of that record, per share gained.
    influence: Floats
    #: Of shape (2, cell): the lowest and highest influence that any row could have, if known.
    extremes: Floats | None = None
    #: From a number of rows for each cell, to each record's cell's value with that many more rows
    #: like the record's own. None for a metric that has neither a bias nor a kink.
    moved: Callable[[Floats], Floats] | None = None


class LinearisedMetric:
    """A metric that gives each row's influence, and so allows for every design."""

    honours: ClassVar[tuple[str, ...]] = ("count", "unit", "weight")
    if TYPE_CHECKING:

        @property
        def inputs(self) -> tuple[str, ...]: ...
        @property
        def limits(self) -> Interval | None: ...

    def counted(self, rows: Any) -> Any:
        """Whether each record has all that the metric reads."""
        raise NotImplementedError

    def linearised(self, rows: Any, cell: Ints, n_cells: int) -> Linearisation:
        """The value of each cell, and each record's influence. Records in cell −1 stay out."""
        raise NotImplementedError

    def estimates(self, decisions: Decisions) -> list[Estimate]:
        """The metric in each group, with all strata pooled."""
        clusters, values, rows = self._measured(decisions, within=False)
        return [
            Estimate(value=None, rows=round(counts.sum()), reason=_why_undefined(*counts))
            if math.isnan(value)
            else replace(estimate, value=value)
            for estimate, value, counts in zip(
                clusters.estimates()[0], values.tolist(), rows, strict=True
            )
        ]

    def clusters(self, decisions: Decisions, *, within: bool = True) -> Clusters:
        """The pseudo-values, summed by unit."""
        return self._measured(decisions, within=within and decisions.stratum is not None)[0]

    def _measured(self, table: Decisions, *, within: bool) -> tuple[Clusters, Floats, Floats]:
        return remembered(table, self, within, lambda: self._pseudo_values(table, within=within))

    def _pseudo_values(self, table: Any, *, within: bool) -> tuple[Clusters, Floats, Floats]:
        """Their sums, each cell's value, and its rows whose truth is 0, 1 and not read."""
        if self._reads_outcomes_alone(table) and table.unit is None and table.weight is None:
            table = _counts_of_outcomes(table, within=within)
        (cell, n_cells), mass = cell_codes(table, within=within), mass_of(table)
        cell = np.where((mass > 0) & self.counted(table), cell, -1)
        values, influence, extremes, moved = self.linearised(table, cell, n_cells)

        def summed(amounts: Any) -> Floats:
            return np.asarray(totals_by_cell([amounts], cell, n_cells)[0])

        def centred(amounts: Floats) -> Floats:
            return np.asarray(amounts - quotient(summed(amounts * mass), masses)[cell])

        def changes(more: Floats) -> Floats:
            return np.zeros(len(cell)) if moved is None else moved(more) - values[cell]

        count, masses = 1 if table.count is None else table.count, summed(mass)
        truth = table.truth if "truth" in self.inputs and table.truth is not None else cell * np.nan
        rows = np.transpose([summed(count * x) for x in (truth == 0, truth == 1, np.isnan(truth))])
        sizes, rarer = rows.sum(axis=1), rows[:, :2].min(axis=1)
        rarer = np.where(rarer > 0, rarer, sizes)
        is_measured, influence = ~np.isnan(values), np.nan_to_num(influence)
        bias = hidden_bias = np.zeros(n_cells)

        more = np.ceil(_SECANT_SIGMAS * np.sqrt(sizes))
        far, added = np.nan_to_num(changes(more), posinf=0, neginf=0), more[cell] * mass / count
        secant = centred(far * (1 + quotient(masses[cell], added)))
        is_steeper = summed(mass * secant**2) > _STEEPER * summed(mass * centred(influence) ** 2)
        influence = np.where(is_steeper[cell], secant, influence)
        if within:
            # Over many small strata, biases would add up to a gap. The jackknife removes them.
            near = changes(np.full(n_cells, -1.0))
            others = count - quotient(mass, masses[cell])
            bias = summed(np.where(np.isfinite(near), others * near, 0))
            # The secants show the same bias if the function is smooth. A kink sets the two apart.
            wide = summed(count * far) * quotient(sizes + more, sizes * more) ** 2
            units: Any = sizes if table.unit is None else units_by_cell(table.unit, cell, n_cells)
            kink = (abs(wide - bias) - _SMOOTH * np.minimum(abs(wide), abs(bias))).clip(min=0)
            hidden_bias = _HIDDEN_BIAS * bias + np.sign(wide) * kink
            hidden_bias *= quotient(sizes, units)
            # A value that one row holds up has no variance to measure.
            is_fragile = rarer == 1 if moved is None else summed(~np.isfinite(near)) > 0
            is_measured &= (units >= _FEWEST_IN_STRATUM[table.kind]) & ~is_fragile
        is_used = (cell >= 0) & is_measured[cell]
        influence = np.where(is_used, influence, 0)
        centres = quotient(summed(influence * mass), masses)
        # The rarer truth's own mean was fitted too, which shrinks its rows' influence the most.
        inflation = np.sqrt(rarer / np.maximum(rarer - 1, 1) * (1 - 1 / np.maximum(sizes, 2)))
        pseudo = (values - bias)[cell] + (influence - centres[cell]) * inflation[cell]
        group = np.where(is_used, table.group, -1)
        sums = Clusters.of(table, pseudo, group, len(table.group_names), within=within)
        distances = np.full((2, n_cells), np.nan) if extremes is None else abs(extremes - centres)
        clusters = InfluenceClusters(
            shape=sums.shape,
            members=sums.members,
            **{name: getattr(sums, name) for name in sums._BY_ENTRY},
            scatter=np.zeros(len(sums.cell)),
            power=1.0,
            limits=self.limits,
            extremes=distances.T[sums.cell],
            rarer_share=quotient(rarer, sizes)[sums.cell],
            bias=bias[sums.cell],
            hidden_bias=hidden_bias[sums.cell],
        )
        return clusters, values, rows

    def _reads_outcomes_alone(self, rows: Any) -> bool:
        return bool(rows.kind == "yes_no" and "score" not in self.inputs)


@dataclass(frozen=True, repr=False)
class SmoothMetric(LinearisedMetric):
    """A metric that is a function of weighted totals. It gets every design, test and attack.

    Parameters
    ----------
    terms
        From a table to a few arrays, each with a number for every row. A row with a NaN does not
        count.
    function
        From each term's weighted total to the metric. It gets arrays, and works element by element.
    description
        One sentence, for reports.
    inputs
        What `terms` reads, of "decision", "truth" and "score".
    limits
        The lowest and the highest that the metric can be, if known.
    is_error
        It is an error or a loss on a scale of its own, and so has no default bar.

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> f1 = fa.SmoothMetric(fa.confusion_terms, lambda tn, fp, fn, tp: 2 * tp / (2 * tp + fp + fn))
    >>> rows = fa.Decisions.from_arrays(group=[*"aabb"], truth=[1, 1, 1, 0], decision=[1, 1, 0, 1])
    >>> [estimate.value for estimate in f1.estimates(rows)]
    [1.0, 0.0]
    """

    terms: Callable[[Any], Any]
    function: Callable[..., Any]
    description: str = field(default="", compare=False)
    _: KW_ONLY
    inputs: tuple[str, ...] = ("decision", "truth")
    limits: Interval | None = None
    is_error: bool = False

    def __repr__(self) -> str:
        """Results call a metric that no plugin registers by this."""
        return self.description.removeprefix("The ").removesuffix(".") or "metric"

    def counted(self, rows: Any) -> Any:
        return ~np.isnan(self._terms(rows)).any(axis=0)

    def linearised(self, rows: Any, cell: Ints, n_cells: int) -> Linearisation:
        terms, mass = np.nan_to_num(self._terms(rows)), mass_of(rows)
        totals = totals_by_cell(terms * mass, cell, n_cells)
        (steps,) = _STEP * totals_by_cell([mass], cell, n_cells)

        def influence(own: Floats, of: Any) -> Floats:
            """All of a row's terms move together, so that large ones which cancel do no harm."""
            nudged = self.function(*(totals[:, of] + steps[of] * own))
            return np.asarray((nudged - values[of]) / _STEP)

        def moved(more: Floats) -> Floats:
            added = more[cell] * (1 if rows.weight is None else rows.weight)
            with np.errstate(all="ignore"):
                return np.asarray(self.function(*(totals[:, cell] + added * terms)), dtype=float)

        with np.errstate(all="ignore"):
            values, extremes = np.asarray(self.function(*totals), dtype=float), None
            found = influence(terms, cell)
            if self._reads_outcomes_alone(rows):
                each = np.nan_to_num(self._terms(_EACH_OUTCOME)).T
                effects = np.nan_to_num([influence(own[:, None], slice(None)) for own in each])
                extremes = np.array([effects.min(axis=0), effects.max(axis=0)])
            is_defined = np.isfinite(values + totals_by_cell([found], cell, n_cells)[0])
        is_read = (cell >= 0) & is_defined[cell]
        if not found[is_read].any() and len(np.unique(values[is_defined])) > 1:
            far = moved(steps / _STEP)[is_read]
            if not np.allclose(far, values[cell][is_read]):
                raise InputError(
                    "A SmoothMetric must not round: this one moves in jumps, and so has no slope. "
                    "Leave the rounding out, or write it as a function (y_true, y_pred)."
                )
        return Linearisation(np.where(is_defined, values, np.nan), found, extremes, moved)

    def _terms(self, rows: Any) -> Floats:
        try:
            terms = np.array(np.broadcast_arrays(*self.terms(rows)), dtype=float)
        except TypeError as error:  # As arithmetic on None raises.
            columns = "decision", "truth", "value", "true_value", "score"
            absent = (name for name in columns if getattr(rows, name, None) is None)
            raise InputError(
                f"The metric's terms cannot be worked out on this table, which has no "
                f"{' or '.join(absent)}. Yes-or-no decisions are in `decision`, and amounts and "
                "classes in `value`."
            ) from error
        if terms.ndim != 2 or terms.shape[1] != len(rows.group):
            raise InputError("A metric's terms are a few arrays, each with a number for every row.")
        return terms


def confusion_terms(rows: Any) -> Floats:
    """The terms tn, fp, fn and tp: 1 for a row's own outcome, and NaN without a truth."""
    truth, decision = require_column(rows, "truth"), require_column(rows, "decision")
    return np.array([t * d for t in (1 - truth, truth) for d in (~decision, decision)])


def totals_by_cell(terms: Any, cell: Ints, n_cells: int) -> Floats:
    """Of shape (term, cell). Records in cell −1 stay out."""
    return np.array([np.bincount(cell + 1, term, n_cells + 1)[1:] for term in terms], dtype=float)


@dataclass(frozen=True, eq=False, kw_only=True)
class InfluenceClusters(AmountClusters):
    """Sums of pseudo-values."""

    #: Of shape (entry, 2): how far below and above its cell's value a row could lie. May be NaN.
    extremes: Floats
    #: The share of the entry's cell that has its rarer truth.
    rarer_share: Floats
    #: What was taken from the value of the entry's cell, so that cells can be averaged.
    bias: Floats

    #: What may be left of it, as the jackknife misses some where tails are long or rows are alike.
    hidden_bias: Floats

    _BY_ENTRY = (*AmountClusters._BY_ENTRY, "extremes", "rarer_share", "bias", "hidden_bias")

    def estimates(self, strata: Ints | None = None) -> list[list[Estimate]]:
        """A cell on its own keeps the metric's plain value."""
        biases = quotient(self.by_cell(self.bias * self.totals), self.cell_totals)
        biases = biases if strata is None else biases[strata]
        return [
            [
                _TOO_FEW if estimate.value is None else replace(estimate, value=estimate.value + b)
                for estimate, b in zip(*stratum, strict=True)
            ]
            for stratum in zip(super().estimates(strata), biases.tolist(), strict=True)
        ]

    def unseen_squares(self, scores: Floats, *, alone: bool) -> Floats:
        """Twenty positives often lack the one badly ranked positive that their population has.

        So each cell gets one more row, of the kind that would pull it furthest towards the others.
        """
        hidden = self.by_cell(self.hidden_bias * self.totals) ** 2
        if not self.is_bounded:
            return hidden + super().unseen_squares(scores, alone=alone)
        pull = np.where(scores > 0, *self.cell_max_influence) * self.cell_totals
        # Bounded rows hide no long tail, so their skew counts as it stands.
        grown = self._grown(scores, self.cell_skews / SKEW_FACTOR)
        shift = quotient(scores**2, self.cell_units)  # The residuals hold this already.
        return np.asarray(hidden + pull**2 + (grown - shift).clip(min=0))

    def _in_common(
        self, values: Floats, rows: Floats, residuals: Floats, sizes: Floats
    ) -> list[Estimate]:
        both = super()._in_common(values, rows, residuals, sizes)
        hidden = self.by_cell(self.hidden_bias * sizes).sum(axis=0).tolist()
        return [
            replace(estimate, standard_error=math.hypot(estimate.standard_error or 0, bias))
            for estimate, bias in zip(both, hidden, strict=True)
        ]

    @property
    def is_bounded(self) -> bool:
        return not np.isnan(self.extremes[:1]).any()

    @property
    def _distances_to_limits(self) -> Floats:
        sums = np.array([self.by_cell(side * self.totals) for side in self.extremes.T])
        return quotient(sums, self.cell_totals)

    def _mean(self, group: int, *figures: Any) -> Estimate:
        estimate = super()._mean(group, *figures)
        if estimate.value is None:
            return estimate
        share = self._rarer_shares[group]
        return replace(
            estimate,
            spread=None,
            rarer_rows=round(share * estimate.rows) if share < 1 else None,
            degrees_of_freedom=max(round(share * (estimate.kish_n or estimate.rows)) - 1, 1),
        )

    @cached_property
    def _rarer_shares(self) -> list[float]:
        rarer = self.by_cell(self.rarer_share * self.rows).sum(axis=0)
        return list(quotient(rarer, self.cell_rows.sum(axis=0)).tolist())


def _outcomes(codes: Ints, **more: Any) -> Any:
    """Records that a metric can read, from their columns of `tally`."""
    truth, decision = np.divmod(codes, 2)
    columns = dict.fromkeys(("score", "value", "true_value", "unit", "weight", "count", "stratum"))
    known = {"decision": decision == 1, "truth": np.where(truth < 2, truth, np.nan)}
    return SimpleNamespace(kind="yes_no", class_names=(), **columns | known | more)


_EACH_OUTCOME = _outcomes(np.arange(4), group=np.zeros(4, dtype=np.intp))


def _counts_of_outcomes(table: Decisions, *, within: bool) -> Any:
    """One record for each outcome in each cell, so that the work no longer grows with the rows."""
    counts = tally(table, *cell_codes(table)) if within else tally_groups(table)
    cell, codes = np.nonzero(counts)
    stratum, group = np.divmod(cell, len(table.group_names))
    names = {"group_names": table.group_names, "stratum_names": table.stratum_names}
    lacking = {"truth": None} if table.truth is None else {}
    return _outcomes(
        codes, group=group, stratum=stratum, count=counts[cell, codes], **names | lacking
    )


def _why_undefined(negatives: float, positives: float, others: float) -> str:
    if not negatives + positives + others:
        return "it has no rows that count"
    if not others and not (positives and negatives):
        truth = "negatives (rows whose truth is unfavourable)"
        return f"it has no {truth if positives else 'positives (rows whose truth is favourable)'}"
    return "the function is undefined on its rows"
