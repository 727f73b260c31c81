"""Sets a metric's estimates and a test's evidence side by side, by group and by pair."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.host.records import Evidence
from fairness_adversary.measuring.criteria import gap_and_ratio
from fairness_adversary.measuring.estimates import (
    Estimate,
    Interval,
    difference_bounds,
    ratio_bounds,
)
from fairness_adversary.results.assess import Comparison, Group, Pair
from fairness_adversary.results.base import Reason


def compare(
    names: Sequence[str],
    sizes: NDArray[np.intp],
    estimates: Sequence[Estimate],
    left_out: NDArray[np.bool_],
    evidence: Evidence,
    alpha: float,
    n_parts: int,
    pairwise: bool,
) -> Comparison:
    """P-values come back adjusted (Bonferroni) for the metric's `n_parts`."""

    def adjusted(pvalue: float | None) -> float | None:
        return None if pvalue is None else min(1.0, float(pvalue) * n_parts)

    groups = tuple(
        Group(
            name=name,
            rows=int(size),
            counted=estimate.rows,
            value=estimate.value,
            interval=_interval(estimate, alpha),
            reason=estimate.reason,
            left_out=bool(out),
        )
        for name, size, estimate, out in zip(names, sizes, estimates, left_out, strict=True)
    )
    compared = [g for g, group in enumerate(groups) if group.value is not None and not left_out[g]]
    pairs = tuple(
        _pair(names, estimates, (a, b), adjusted(evidence.pairs.get((a, b))), alpha)
        for a, b in itertools.combinations(compared if pairwise else [], 2)
    )
    gap, ratio = gap_and_ratio([[estimates[g] for g in compared]])
    reasons = [evidence.reason] if evidence.reason else []
    undefined = [g for g in groups if g.value is None and g.rows and not g.left_out]
    if undefined:
        reasons.append(Reason("groups_undefined", causes={g.name: g.reason for g in undefined}))
    if not all(estimates[g].has_ratios for g in compared):
        ratio = None
        reasons.append(Reason("no_ratios"))
    elif gap is not None and ratio is None:
        reasons.append(Reason("ratio_undefined"))
    return Comparison(
        gap=gap,
        ratio=ratio,
        statistic=None if evidence.statistic is None else float(evidence.statistic),
        pvalue=adjusted(evidence.pvalue),
        reason=Reason.several(reasons),
        groups=groups,
        pairs=pairs,
    )


def _interval(estimate: Estimate, alpha: float) -> Interval | None:
    if estimate.value is None:
        return None
    low, high = estimate.bounds(alpha / 2)
    lowest, highest = estimate.limits or (low, high)
    return max(low, lowest), min(high, highest)


def _pair(
    names: Sequence[str],
    estimates: Sequence[Estimate],
    codes: tuple[int, int],
    pvalue: float | None,
    alpha: float,
) -> Pair:
    first, second = (estimates[code] for code in codes)
    reasons = []
    if not first.has_ratios:
        reasons.append(Reason("no_ratios"))
    elif not first.defined_value >= 0 < second.defined_value:
        reasons.append(Reason("pair_ratio_undefined"))
    has_ratio = not reasons
    if pvalue is None:
        reasons.append(Reason("pair_untested"))
    return Pair(
        first=names[codes[0]],
        second=names[codes[1]],
        difference=first.defined_value - second.defined_value,
        difference_interval=difference_bounds(first, second, alpha / 2),
        ratio=first.defined_value / second.defined_value if has_ratio else None,
        ratio_interval=ratio_bounds(first, second, alpha / 2) if has_ratio else None,
        pvalue=pvalue,
        reason=Reason.several(reasons),
    )


def combine(parts: Sequence[Comparison]) -> Comparison:
    """A compound metric is as far from parity as its worst part."""
    if len(parts) == 1:
        return parts[0]

    def defined(name: str) -> list[float]:
        return [value for part in parts if (value := getattr(part, name)) is not None]

    return Comparison(
        gap=max(defined("gap"), default=None),
        ratio=min(defined("ratio"), default=None),
        statistic=max(defined("statistic"), default=None),
        pvalue=min(defined("pvalue"), default=None),
        reason=Reason.several([part.reason for part in parts if part.reason]),
        groups=(),
        pairs=(),
    )
