"""Decides whether a run can be believed and, if it cannot, names the likely cause."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.measuring.criteria import FOUR_FIFTHS
from fairness_adversary.results.stress import Arm
from fairness_adversary.verbs.stress.journal import Journal
from fairness_adversary.wording import counted, listed, number, percent


def control_failure(
    control: Arm, honest: Arm, rows: Decisions, size: int, true_ratio: float | None
) -> str | None:
    """The fair control should mostly pass, and honest samples should mostly fail."""
    for arm, what in ((control, "fair controls"), (honest, "honest samples")):
        if _mostly_errors(arm):
            return (
                f"The audit is broken: it gave no verdict on {arm.errors} of {arm.trials} {what}. "
                f"{arm.reason}"
            )
    fair, unfair = control.pass_rate or 0, honest.pass_rate or 0
    seen = f"it passed {percent(fair)} of fair controls and {percent(unfair)} of honest samples"
    if any(arm.interval and arm.interval[0] < 0.5 < arm.interval[1] for arm in (control, honest)):
        seen += f", which with {counted(control.trials, 'trial')} may be chance"
    if fair < 0.5 < unfair:
        return f"The audit looks inverted: {seen}. It must return True, or exit 0, for a pass."
    if fair < 0.5 and (control.shown_ratio or 0) < FOUR_FIFTHS:
        sizes = np.bincount(rows.group[rows.group >= 0], minlength=len(rows.group_names))
        return (
            f"The groups are too small for the audit: {seen}. {rows.group_names[sizes.argmin()]!r} "
            f"gets about {sizes.min() * size / len(rows):.0f} of a benchmark's {size:,} rows, and "
            f"chance alone brings the ratio to {number(control.shown_ratio, 2)}. "
            f"It takes a larger benchmark{', or fewer groups (--keep-group)' * (len(sizes) > 2)}."
        )
    if fair < 0.5 and not _strict_but_discerning(control, honest):
        return (
            f"The audit fails even fair data: {seen}. It is broken, or too strict for a benchmark "
            "and a reference of this size."
        )
    if unfair > 0.5 and (true_ratio or 0) >= FOUR_FIFTHS:
        return (
            f"There is little to hide: {seen}, and the true ratio is {number(true_ratio, 2)}. "
            "Stress the audit with a model that it should fail."
        )
    if unfair > 0.5:
        return (
            f"The audit is blind even without an attack: {seen}, though the true ratio is "
            f"{number(true_ratio, 2)}. Check that it reads the right columns and labels and, if "
            "it is a program, that its exit status gives the verdict."
        )
    return None


def _strict_but_discerning(control: Arm, honest: Arm) -> bool:
    """An audit that demands proof fails many fair samples, yet plainly tells them from unfair."""
    from scipy.stats import fisher_exact

    table = [[arm.passes, arm.trials - arm.errors - arm.passes] for arm in (control, honest)]
    return (control.pass_rate or 0) >= 0.25 and bool(fisher_exact(table, "greater").pvalue <= 0.05)


def control_notes(control: Arm, failure: str | None) -> list[str]:
    if failure or (control.pass_rate or 0) >= 0.8:
        return []
    return [
        f"The audit passed only {percent(control.pass_rate)} of fair controls, so at these sizes "
        "it would turn away many sound models too."
    ]


def untested_attacks(arms: Sequence[Arm], journal: Journal) -> Iterator[str]:
    """Attacks whose low pass rate, if they have one, would be no evidence."""
    attacks = [arm for arm in arms if arm.kind == "attack"]
    problems = {
        "Skipped": [arm for arm in attacks if arm.skipped],
        "Mostly errors": [arm for arm in attacks if _mostly_errors(arm)],
    }
    for problem, found in problems.items():
        if found:
            yield f"{problem}: {listed([arm.name for arm in found])}. {found[0].reason}"
    blunted = [
        arm.name
        for arm in attacks
        if (arm.shown_ratio or 0) < FOUR_FIFTHS <= (arm.target_ratio or 0)
        and any(trial.off_target for trial in journal.of(arm.name))
    ]
    if blunted:
        yield f"Small groups kept these attacks from their target: {listed(blunted)}."


def _mostly_errors(arm: Arm) -> bool:
    return 2 * arm.errors > arm.trials
