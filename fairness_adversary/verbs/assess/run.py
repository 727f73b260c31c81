"""Runs the test on each part of a metric, and reaches one finding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.checks import check_count, check_share
from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.host.calls import gather_evidence
from fairness_adversary.host.records import MAX_RESAMPLES, Context
from fairness_adversary.host.registry import resolve
from fairness_adversary.host.toolkits import resolve_metric, to_decisions
from fairness_adversary.measuring.criteria import require_groups
from fairness_adversary.measuring.estimates import Estimate
from fairness_adversary.measuring.metrics import SELECTION_RATE, Rate, parts_of
from fairness_adversary.measuring.outcomes import tally_groups
from fairness_adversary.reports import worded
from fairness_adversary.results.assess import AssessResult, Finding
from fairness_adversary.results.base import Reason
from fairness_adversary.seeds import RngLike, Seeds
from fairness_adversary.verbs.assess.comparison import combine, compare
from fairness_adversary.verbs.assess.finding import Limits
from fairness_adversary.verbs.assess.impact import impact_tables, under_share
from fairness_adversary.verbs.provenance import metric_notes, record

#: Past this many groups there are more pairs than anyone reads.
_MOST_GROUPS_PAIRED = 100


def assess(
    decisions: Any,
    *,
    metric: Any = "selection_rate",
    test: Any = "studentized-permutation",
    n_resamples: int | None = None,
    alpha: float = 0.05,
    tolerance: float = 0.1,
    ratio_tolerance: float | None = 0.2,
    min_share: float = 0.0,
    rng: RngLike = None,
) -> AssessResult:
    """Test whether a metric differs between groups, and whether any gap is within a tolerance.

    The gap is below the tolerance if confidence bounds put every difference under `tolerance`
    and, unless the metric is signed, every ratio over 1 − `ratio_tolerance`. Groups with less
    than `min_share` of the rows are listed, and otherwise left out. By default there are 9,999
    permutations of a rate, which cost nothing, and 999 of any other metric.
    """
    decisions = to_decisions(decisions)
    require_groups(decisions)
    limits = _limits(tolerance, ratio_tolerance, alpha)
    min_share = check_share("min_share", min_share, closed=True)
    seeds, measure, tester = Seeds.from_rng(rng), resolve_metric(metric), resolve("test", test)
    parts = parts_of(measure.component, measure.name)
    names, sizes = decisions.group_names, tally_groups(decisions).sum(axis=1)
    pairwise = len(names) <= _MOST_GROUPS_PAIRED
    if n_resamples is None:
        cheap = pairwise and all(isinstance(part, Rate) for part in parts.values())
        n_resamples = 9999 if cheap else 999
    n_resamples = check_count("n_resamples", n_resamples, most=MAX_RESAMPLES)

    left_out = under_share(sizes, min_share)
    tested = _without(decisions, left_out, min_share)
    small = [names[g] for g in np.flatnonzero(left_out)]
    notes = list(_design_notes(small, pairwise, n_resamples, alpha / len(parts)))
    compared = np.flatnonzero(~left_out & (sizes > 0))
    comparisons, doubts = {}, []
    for position, (name, part) in enumerate(parts.items()):
        estimates = _estimates(part, decisions, tested, left_out)
        context = Context(metric=part, metric_name=name, n_resamples=n_resamples, pairwise=pairwise)
        evidence = gather_evidence(tester, tested, context=context, rng=seeds.stream(position))
        comparisons[name] = compare(
            names, sizes, estimates, left_out, evidence, alpha, len(parts), pairwise
        )
        if doubt := limits.doubt(name, {names[g]: estimates[g] for g in compared}):
            doubts.append(doubt)
        notes += [*evidence.notes, *_unscored_notes(part, tested)]
    overall = combine(list(comparisons.values()))

    finding: Finding = "below_tolerance"
    if doubts:
        shown = overall.pvalue is not None and overall.pvalue <= alpha
        finding = "gap_shown" if shown else "too_little_data"
    if finding == "too_little_data" and overall.gap is not None:
        notes.append(Reason("not_shown_small", doubt=doubts[0]))
    figure = measure.traits.figure
    value = figure(tested) if figure else None
    if figure and value is None:
        notes.append(Reason("figure_undefined", metric=measure.name))

    tables, unknown_rows = impact_tables(decisions, min_share), len(decisions) - int(sizes.sum())
    caveats = []
    if unknown_rows or small:
        caveats.append(Reason("omitted", unknown_rows=unknown_rows, small_groups=len(small)))
    if finding == "below_tolerance" and SELECTION_RATE in parts.values() and tables[-1].ratio_range:
        caveats.append(Reason("unknown_groups_range", ratio=tables[-1].ratio_range[0]))
    options = {"metric": measure.name, "test": tester.name, **vars(limits)}
    result = AssessResult(
        **vars(overall),
        **options,
        caveats=tuple(caveats),
        notes=(*decisions.notes, *metric_notes(measure.component, tested), *notes),
        provenance=record(
            seeds.seed,
            options | {"n_resamples": n_resamples, "min_share": min_share},
            {"decisions": decisions},
            uses_features=False,
        ),
        finding=finding,
        value=value,
        components=comparisons if len(parts) > 1 else {},
        tables=tables,
        unknown_rows=unknown_rows,
    )
    return worded(result)


def _limits(tolerance: float, ratio_tolerance: float | None, alpha: float) -> Limits:
    if ratio_tolerance is not None:
        ratio_tolerance = check_share("ratio_tolerance", ratio_tolerance, closed=True)
    tolerance = check_share("tolerance", tolerance, closed=True)
    return Limits(tolerance, ratio_tolerance, check_share("alpha", alpha))


def _without(decisions: Decisions, left_out: NDArray[np.bool_], min_share: float) -> Decisions:
    if not left_out.any():
        return decisions
    if (~left_out).sum() < 2:
        raise InputError(f"A minimum share of {min_share:g} leaves fewer than two groups.")
    return replace(decisions, group=np.where(left_out[decisions.group], -1, decisions.group))


def _estimates(
    part: Any, decisions: Decisions, tested: Decisions, left_out: NDArray[np.bool_]
) -> list[Estimate]:
    """A group that is left out has a value of its own, but no say in those of the others."""
    estimates: list[Estimate] = list(part.estimates(tested))
    if left_out.any():
        for group, estimate in enumerate(part.estimates(decisions)):
            if left_out[group] and estimate.picked:
                reason = Reason("under_min_share")
                estimates[group] = Estimate(value=None, rows=estimate.rows, reason=reason)
            elif left_out[group]:
                estimates[group] = estimate
    return estimates


def _design_notes(
    small: Sequence[str], pairwise: bool, n_resamples: int, alpha_each: float
) -> Iterator[str]:
    if small:
        yield Reason("small_groups", names=[repr(name) for name in small])
    if not pairwise:
        yield Reason("unpaired", most=_MOST_GROUPS_PAIRED)
    if 1 / (n_resamples + 1) > alpha_each:
        yield Reason("few_permutations", count=n_resamples)


def _unscored_notes(part: Any, tested: Decisions) -> Iterator[str]:
    if tested.score is not None and not isinstance(part, Rate):
        unknown = int(np.count_nonzero(np.isnan(tested.score) & (tested.group >= 0)))
        if unknown:
            yield Reason("unscored", rows=unknown)
