"""Puts numbers to a verdict: the true gap, what differs, and what to demand."""

import itertools
from collections.abc import Iterator

import numpy as np

from fairness_adversary.measuring.estimates import (
    FEWEST_ROWS,
    Estimate,
    Interval,
    difference_bounds,
)
from fairness_adversary.measuring.power import GapPower
from fairness_adversary.results.base import Reason
from fairness_adversary.results.detect import ComparedGroup
from fairness_adversary.verbs.detect.differences import feature_differences
from fairness_adversary.verbs.detect.examine import Examination
from fairness_adversary.verbs.detect.suite import GAP_SHARE
from fairness_adversary.verbs.detect.verdict import Parts, Tolerances, rows_to_clear


def best_estimates(examination: Examination) -> tuple[Parts | None, str | None]:
    """The metric in the population, and what says so: trusted decisions, or else a detector."""
    if examination.trusted is not None:
        return examination.trusted, "reference"
    offers = {name: e for name, e in examination.findings.evidence.items() if e.estimates}
    if not offers or len(examination.shown) > 1:
        return None, None
    # Ties at the smallest attainable p-value go to the larger statistic.
    name = min(offers, key=lambda name: (offers[name].pvalue, -(offers[name].statistic or 0)))
    return dict.fromkeys(examination.shown, offers[name].estimates), name


def gap_interval(parts: Parts, alpha: float) -> Interval | None:
    """Bounds on the widest gap, from bounds that hold for all pairs at once."""
    pairs = [
        pair
        for estimates in parts.values()
        for pair in itertools.combinations([e for e in estimates if e.value is not None], 2)
    ]
    if not pairs:
        return None
    bounds = np.array([difference_bounds(a, b, alpha / 2 / len(pairs)) for a, b in pairs])
    return float(max(0, bounds[:, 0].max(), -bounds[:, 1].min())), float(np.abs(bounds).max())


def compared_groups(
    examination: Examination, estimated: Parts | None, alpha: float
) -> Iterator[ComparedGroup]:
    def interval(estimate: Estimate) -> Interval | None:
        return None if estimate.value is None else estimate.bounds(alpha / 2)

    benchmark, reference = examination.benchmark, examination.reference
    unknown = Estimate(value=None, rows=0, reason=Reason("unestimated"))
    for metric, shown in examination.shown.items():
        for group, name in enumerate(benchmark.group_names):
            true = estimated[metric][group] if estimated else unknown
            yield ComparedGroup(
                name=name,
                metric=metric,
                benchmark_rows=int((benchmark.group == group).sum()),
                reference_rows=0 if reference is None else int((reference.group == group).sum()),
                shown=shown[group].value,
                shown_interval=interval(shown[group]),
                estimated=true.value,
                estimated_interval=interval(true),
                reason=shown[group].reason or true.reason,
            )


def what_differs(examination: Examination, alpha: float) -> tuple[str, ...]:
    findings = examination.findings
    rejecting = [detection.name for detection in findings.detections if detection.rejects]
    sentences = [
        findings.evidence[name].finding or Reason("detector_rejects", name=name)
        for name in rejecting
    ]
    if rejecting and examination.compared is not None:
        sentences += feature_differences(examination.benchmark, examination.compared, alpha)
    return tuple(sentences)


def what_to_demand(
    examination: Examination, tolerances: Tolerances, *, reference_is_population: bool
) -> tuple[int | None, str]:
    """For an inconclusive verdict: the trusted rows that should settle it, and the advice."""
    if examination.remedy:
        return None, examination.remedy
    shown, trusted = examination.shown, examination.trusted
    if reference_is_population and trusted is not None:
        return None, Reason("assess_population")
    if any(estimate.rows < FEWEST_ROWS for part in shown.values() for estimate in part):
        return None, Reason("more_of_group")
    if_honest = rows_to_clear(shown, len(examination.benchmark), shown, tolerances)
    if if_honest is None:
        return None, Reason("tolerances_unreachable")
    rows: int | None = if_honest
    if trusted is not None and examination.reference is not None:
        in_hand = len(examination.reference)
        if_not = _rows_if_reference_is_right(examination, trusted, in_hand, tolerances)
        rows = min((n for n in (if_honest, *if_not) if n and n > in_hand), default=None)
        if rows is None and any(e.rows < FEWEST_ROWS for part in trusted.values() for e in part):
            return if_honest, Reason("more_of_every_group", rows=if_honest)
    if rows is None:
        return None, Reason("larger_benchmark")
    return rows, Reason("more_trusted_rows", rows=rows)


def _rows_if_reference_is_right(
    examination: Examination, trusted: Parts, in_hand: int, tolerances: Tolerances
) -> Iterator[int | None]:
    """The rows at which the reference's values would clear the benchmark, or expose it."""
    shown = examination.shown
    yield rows_to_clear(trusted, in_hand, shown, tolerances)
    for part, claims in shown.items():
        if all(e.trials and e.value is not None for e in (*claims, *trusted[part])):
            values, true = (np.array([e.value for e in side]) for side in (claims, trusted[part]))
            counted = np.array([estimate.trials for estimate in claims])
            alpha = tolerances.alpha * GAP_SHARE / len(shown)
            model = GapPower(values, counted, len(examination.benchmark), alpha)
            yield model.rows_to_expose([true], power=0.8)
