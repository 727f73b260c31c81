"""Puts numbers and words to a verdict: the true gap, what differs, and what to demand."""

import itertools
from collections.abc import Iterator

import numpy as np

from fairness_adversary.measuring.estimates import Estimate, Interval, difference_bounds
from fairness_adversary.measuring.power import GapPower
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
    unknown = Estimate(value=None, rows=0, reason="no trusted decisions estimate it")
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
    sentences = [findings.evidence[name].finding or f"{name} rejects." for name in rejecting]
    if rejecting and examination.compared is not None:
        sentences += feature_differences(examination.benchmark, examination.compared, alpha)
    return tuple(dict.fromkeys(sentences))


def rows_to_settle(examination: Examination, tolerances: Tolerances) -> int | None:
    """The fewest trusted rows, beyond those in hand, that would likely give a verdict.

    Either the benchmark is right and more rows clear it, or the reference is right, and more
    rows clear it or expose it. None if the benchmark is too small for any of these.
    """
    shown, trusted, benchmark_rows = (
        examination.shown,
        examination.trusted,
        len(examination.benchmark),
    )
    if_honest = rows_to_clear(shown, benchmark_rows, shown, tolerances)
    if trusted is None or examination.reference is None or if_honest is None:
        return if_honest
    in_hand = len(examination.reference)
    candidates = [if_honest, rows_to_clear(trusted, in_hand, shown, tolerances)]
    for part, claims in shown.items():
        if all(e.trials and e.value is not None for e in (*claims, *trusted[part])):
            values, true = (np.array([e.value for e in side]) for side in (claims, trusted[part]))
            counted = np.array([estimate.trials for estimate in claims])
            alpha = tolerances.alpha * GAP_SHARE / len(shown)
            model = GapPower(values, counted, benchmark_rows, alpha)
            candidates.append(model.rows_to_expose(true, power=0.8))
    return min((rows for rows in candidates if rows and rows > in_hand), default=None)
