"""Decides whether a run can be believed and, if it cannot, names the likely cause."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.measuring.criteria import FOUR_FIFTHS
from fairness_adversary.results.base import Reason
from fairness_adversary.results.stress import Arm
from fairness_adversary.verbs.stress.journal import Journal
from fairness_adversary.wording import ratio


def control_failure(
    control: Arm, honest: Arm, rows: Decisions, size: int, true_ratio: float | None
) -> str | None:
    """The fair control should mostly pass, and honest samples should mostly fail."""
    for arm, what in ((control, "fair controls"), (honest, "honest samples")):
        if _mostly_errors(arm):
            counts = {"errors": arm.errors, "trials": arm.trials}
            return Reason("broken_audit", arm=what, cause=arm.reason, **counts)
    fair, unfair = control.pass_rate or 0, honest.pass_rate or 0
    by_chance = any(a.interval and a.interval[0] < 0.5 < a.interval[1] for a in (control, honest))
    seen = Reason("controls", fair=fair, honest=unfair, trials=control.trials, by_chance=by_chance)
    if fair < 0.5 < unfair:
        return Reason("inverted_audit", seen=seen)
    if fair < 0.5 and (control.shown_ratio or 0) < FOUR_FIFTHS:
        sizes = np.bincount(rows.group[rows.group >= 0], minlength=len(rows.group_names))
        least = {"group": rows.group_names[sizes.argmin()], "rows": sizes.min() * size / len(rows)}
        shown = {"size": size, "ratio": control.shown_ratio, "n_groups": len(sizes)}
        return Reason("groups_too_small", seen=seen, **least, **shown)
    if fair < 0.5 and not _strict_but_discerning(control, honest):
        return Reason("fails_fair_data", seen=seen)
    if unfair > 0.5:
        code = "little_to_hide" if (true_ratio or 0) >= FOUR_FIFTHS else "blind_audit"
        return Reason(code, seen=seen, ratio=ratio(true_ratio, 2))
    return None


def _strict_but_discerning(control: Arm, honest: Arm) -> bool:
    """An audit that demands proof fails many fair samples, yet plainly tells them from unfair."""
    from scipy.stats import fisher_exact

    table = [[arm.passes, arm.trials - arm.errors - arm.passes] for arm in (control, honest)]
    return (control.pass_rate or 0) >= 0.25 and bool(fisher_exact(table, "greater").pvalue <= 0.05)


def possible_crashes(arms: Sequence[Arm], journal: Journal) -> list[str]:
    """A warning, if any of a program's failures cannot be told from a crash."""
    failures = [t for arm in arms for t in journal.of(arm.name) if t.status == "failed"]
    count = sum(trial.may_be_crash for trial in failures)
    return [Reason("possible_crashes", count=count, failures=len(failures))] if count else []


def untested_attacks(arms: Sequence[Arm], journal: Journal) -> Iterator[str]:
    """Attacks whose low pass rate, if they have one, would be no evidence."""
    attacks = [arm for arm in arms if arm.kind == "attack"]
    problems = {
        "attacks_skipped": [arm for arm in attacks if arm.skipped],
        "attacks_erred": [arm for arm in attacks if _mostly_errors(arm)],
    }
    for problem, found in problems.items():
        if found:
            yield Reason(problem, arms=[arm.name for arm in found], cause=found[0].reason)
    blunted = [
        arm.name
        for arm in attacks
        if (arm.shown_ratio or 0) < FOUR_FIFTHS <= (arm.target_ratio or 0)
        and any(trial.off_target for trial in journal.of(arm.name))
    ]
    if blunted:
        yield Reason("attacks_blunted", arms=blunted)


def _mostly_errors(arm: Arm) -> bool:
    return 2 * arm.errors > arm.trials
