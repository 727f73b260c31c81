"""`plan`: how many trusted rows must I demand?"""

from typing import Any

import numpy as np

from fairness_adversary.checks import check_count, check_share
from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.host.toolkits import to_decisions
from fairness_adversary.measuring.criteria import find_criterion, require_groups
from fairness_adversary.measuring.outcomes import tally_groups
from fairness_adversary.measuring.power import MOST_ROWS, GapPower
from fairness_adversary.reports import worded
from fairness_adversary.results.base import Reason
from fairness_adversary.results.detect import PlanPoint, PlanResult
from fairness_adversary.verbs.detect.suite import GAP_SHARE
from fairness_adversary.verbs.provenance import record
from fairness_adversary.wording import spoken

_CURVE = (100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)


def plan(
    decisions: Any,
    *,
    hidden_gap: float | None = None,
    reference_rows: int | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
    criterion: str = "demographic_parity",
) -> PlanResult:
    """The trusted rows with decisions that let `detect` expose a hidden gap, or the reverse.

    `decisions` is the benchmark in hand, and `hidden_gap` (0.1 by default) is how much wider
    the true gap is than it shows. Give `reference_rows` instead to learn what can hide.
    """
    decisions = to_decisions(decisions)
    require_groups(decisions)
    check_share("power", power)
    check_share("alpha", alpha)
    if hidden_gap is not None and reference_rows is not None:
        raise InputError("Give a hidden gap or a number of reference rows, not both.")
    options: dict[str, Any] = {"hidden_gap": hidden_gap, "reference_rows": reference_rows}
    options |= {"power": power, "alpha": alpha, "criterion": criterion}
    models = _models(decisions, criterion, alpha)

    def gap_for(rows: int) -> float | None:
        gaps = [model.gap_exposed(rows, power) for model in models]
        return None if None in gaps else max(gap or 0 for gap in gaps)

    reason = None
    if reference_rows is not None:
        hidden_gap = gap_for(check_count("reference_rows", reference_rows, most=MOST_ROWS))
        if hidden_gap is None:
            reason = Reason("reference_too_small", rows=reference_rows)
    else:
        hidden_gap = check_share("hidden_gap", 0.1 if hidden_gap is None else hidden_gap)
        if any(hidden_gap + np.ptp(model.shown) > 1 for model in models):
            raise InputError(f"A further gap of {hidden_gap:g} would put the true gap above 1.")
        needed = [model.rows_to_expose(model.hiding(hidden_gap), power) for model in models]
        if None in needed:
            sizes = tally_groups(decisions).sum(axis=1)
            scarce = {"group": decisions.group_names[sizes.argmin()], "rows": sizes.min()}
            reason = Reason(
                "benchmark_too_small", gap=hidden_gap, power=power, n_groups=len(sizes), **scarce
            )
        else:
            reference_rows = max(rows or 0 for rows in needed)
    result = PlanResult(
        notes=(*decisions.notes, Reason("random_reference")),
        provenance=record(None, options, {"benchmark": decisions}, uses_features=False),
        reference_rows=reference_rows,
        hidden_gap=hidden_gap,
        power=power,
        alpha=alpha,
        criterion=criterion,
        benchmark_rows=len(decisions),
        smallest_gap=gap_for(MOST_ROWS),
        reason=reason,
        curve=tuple(PlanPoint(reference_rows=rows, hidden_gap=gap_for(rows)) for rows in _CURVE),
    )
    return worded(result)


def _models(decisions: Decisions, criterion: str, alpha: float) -> list[GapPower]:
    rates = find_criterion(criterion).rates
    models = []
    for name, rate in rates.items():
        estimates = rate.estimates(decisions)
        for group, estimate in zip(decisions.group_names, estimates, strict=True):
            if estimate.value is None:
                raise InputError(f"Group {group!r} has no {spoken(name)}: {estimate.reason}.")
        shown, counted = (np.array([getattr(e, f) for e in estimates]) for f in ("value", "rows"))
        models.append(GapPower(shown, counted, len(decisions), alpha * GAP_SHARE / len(rates)))
    return models
