"""Runs the test on each part of a metric, and reaches one finding."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairness_adversary import wording
from fairness_adversary.checks import check_count, check_share
from fairness_adversary.errors import InputError
from fairness_adversary.host.calls import gather_evidence
from fairness_adversary.host.records import MAX_RESAMPLES, Context
from fairness_adversary.host.registry import resolve
from fairness_adversary.host.toolkits import resolve_metric, to_decisions
from fairness_adversary.measuring.criteria import require_groups
from fairness_adversary.measuring.equivalence import breaches
from fairness_adversary.measuring.estimates import Estimate
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.measuring.outcomes import require_column, tally_groups
from fairness_adversary.results.assess import AssessResult, Comparison, Finding
from fairness_adversary.seeds import RngLike, Seeds
from fairness_adversary.verbs.assess.comparison import combine, compare
from fairness_adversary.verbs.assess.impact import impact_tables
from fairness_adversary.verbs.provenance import distinct, record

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
    and, for proportions, every ratio over 1 − `ratio_tolerance`. Groups with less than
    `min_share` of the rows are listed, and otherwise left out. By default there are 9,999
    permutations of a rate, which cost nothing, and 999 of any other metric.
    """
    decisions = to_decisions(decisions)
    require_groups(decisions)
    require_column(decisions, "decision")
    check_share("alpha", alpha)
    check_share("tolerance", tolerance, closed=True)
    check_share("min_share", min_share, closed=True)
    if ratio_tolerance is not None:
        check_share("ratio_tolerance", ratio_tolerance, closed=True)
    seeds, measure, tester = Seeds.from_rng(rng), resolve_metric(metric), resolve("test", test)
    parts = parts_of(measure.component, measure.name)
    if n_resamples is None:
        n_resamples = 9999 if all(hasattr(part, "counts") for part in parts.values()) else 999
    check_count("n_resamples", n_resamples, most=MAX_RESAMPLES)

    names, sizes = decisions.group_names, tally_groups(decisions).sum(axis=1)
    left_out = sizes < min_share * sizes.sum()
    tested, notes = decisions, []
    if left_out.any():
        if (~left_out).sum() < 2:
            raise InputError(f"A minimum share of {min_share:g} leaves fewer than two groups.")
        tested = replace(decisions, group=np.where(left_out[decisions.group], -1, decisions.group))
        small = wording.listed([repr(names[g]) for g in np.flatnonzero(left_out)])
        notes.append(f"Left out of the gap, the ratios and the test for their share: {small}.")
    pairwise = len(names) <= _MOST_GROUPS_PAIRED
    if not pairwise:
        notes.append(f"Pairs are not listed for more than {_MOST_GROUPS_PAIRED} groups.")
    if len(parts) / (n_resamples + 1) > alpha:
        notes.append(f"{n_resamples} permutations are too few to ever reach p ≤ {alpha:g}.")

    comparisons, kept = {}, []
    for position, (name, part) in enumerate(parts.items()):
        estimates = part.estimates(decisions)
        context = Context(metric=part, metric_name=name, n_resamples=n_resamples, pairwise=pairwise)
        evidence = gather_evidence(tester, tested, context=context, rng=seeds.stream(position))
        comparisons[name] = compare(
            names, sizes, estimates, left_out, evidence, alpha, len(parts), pairwise
        )
        kept.append(
            [e for e, out in zip(estimates, left_out | (sizes == 0), strict=True) if not out]
        )
        notes += evidence.notes
    overall = combine(list(comparisons.values()))

    finding: Finding = "too_little_data"
    if all(_within(estimates, tolerance, ratio_tolerance, alpha) for estimates in kept):
        finding = "below_tolerance"
    elif overall.pvalue is not None and overall.pvalue <= alpha:
        finding = "gap_shown"
    unknown_rows = len(decisions) - int(sizes.sum())
    figure = getattr(measure.component, "figure", None)
    value = figure(tested) if figure else None
    if figure and value is None:
        notes.append(f"{measure.name} is undefined here: one of its denominators is zero.")
    options = {
        "metric": measure.name,
        "test": tester.name,
        "alpha": alpha,
        "tolerance": tolerance,
        "ratio_tolerance": ratio_tolerance,
    }
    return AssessResult(
        **vars(overall),
        **options,  # type: ignore[arg-type]
        headline=_headline(finding, measure.name, overall, comparisons, options, unknown_rows),
        notes=distinct(decisions.notes, notes),
        provenance=record(
            seeds.seed,
            options | {"n_resamples": n_resamples, "min_share": min_share},
            {"decisions": decisions},
            uses_features=False,
        ),
        finding=finding,
        value=value,
        components=comparisons if len(parts) > 1 else {},
        tables=impact_tables(decisions, min_share),
        unknown_rows=unknown_rows,
    )


def _within(
    estimates: Sequence[Estimate], tolerance: float, ratio_tolerance: float | None, alpha: float
) -> bool:
    if len(estimates) < 2 or any(estimate.value is None for estimate in estimates):
        return False
    if any(estimate.trials is None for estimate in estimates):
        ratio_tolerance = None
    parity = [1.0] * len(estimates)
    return not any(
        breaches(
            estimates, parity, tolerance=tolerance, ratio_tolerance=ratio_tolerance, alpha=alpha
        )
    )


def _headline(
    finding: Finding,
    metric: str,
    overall: Comparison,
    comparisons: Mapping[str, Comparison],
    options: Mapping[str, Any],
    unknown_rows: int,
) -> str:
    if overall.gap is None:
        return (
            f"Too little data: the gap in {wording.spoken(metric)} is undefined. {overall.reason}"
        )
    name, widest = max(comparisons.items(), key=lambda item: item[1].gap or 0)
    groups = [group for group in widest.groups if group.value is not None and not group.left_out]
    low, *_, high = sorted(groups, key=lambda group: group.value or 0)
    facts = (
        f"{wording.spoken(name)} is {wording.number(high.value)} for {high.name!r} and "
        f"{wording.number(low.value)} for {low.name!r} (gap {wording.number(overall.gap)}, "
        f"p = {wording.pvalue(overall.pvalue)})"
    )
    limit = f"the tolerance of {options['tolerance']:g}"
    if finding == "gap_shown":
        sentence = f"Gap shown: {facts}."
    elif finding == "below_tolerance":
        real = overall.pvalue is not None and overall.pvalue <= options["alpha"]
        sentence = f"Gap shown to be below {limit}{', though not zero' if real else ''}: {facts}."
    else:
        sentence = f"Too little data to show a gap, or to show that it is small: {facts}."
    if unknown_rows:
        sentence += f" This leaves out {unknown_rows:,} rows of unknown group."
    return sentence
