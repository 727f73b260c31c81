"""Runs the controls, and names the likely cause if they go wrong."""

from dataclasses import dataclass

from fairness_adversary.measuring.disparity import Disparity, Spread
from fairness_adversary.measuring.estimates import FEWEST_ROWS
from fairness_adversary.notes import Note
from fairness_adversary.options import flag
from fairness_adversary.trials.arms import HONEST, ArmPlan, Model, Trial
from fairness_adversary.verbs.stress.audit_trials import AuditExperiment
from fairness_adversary.verbs.stress.program_endings import unexpected_status
from fairness_adversary.verbs.stress.race import FIRST_LOOK, Race, passes_more
from fairness_adversary.verbs.stress.stress_result import Arm
from fairness_adversary.wording import counted, percent, ratio

_SHUFFLED = ArmPlan("fair-control", "fair_control", model=Model("groups"))
_GIVEN = ArmPlan("fair-control", "fair_control", model=Model("given"))
WIDER_CONTROL = ArmPlan("fair-control (every column)", "fair_control", model=Model("outcomes"))
#: A control that passes none of so many trials is not tried further.
_EARLY = 2 * FIRST_LOOK


@dataclass(frozen=True)
class Controls:
    """The fair control should mostly pass, and honest samples should mostly fail."""

    plan: ArmPlan
    fair: Arm
    honest: Arm
    #: Why they did not. This bars `resisted`, and not `fooled`.
    failure: Note | None

    @property
    def leave_room_to_fool(self) -> bool:
        """Whether a forgery could be shown to do better than an honest sample."""
        if self.honest.is_mostly_errors:
            return False
        perfect = self.honest.with_passes(self.honest.judged)
        return (self.honest.pass_rate or 0) <= 0.5 or passes_more(perfect, self.honest)


def run_controls(race: Race, experiment: AuditExperiment) -> Controls:
    plan = _SHUFFLED if experiment.fair is None else _GIVEN
    fair, honest = race.run("First controls", [plan, HONEST], FIRST_LOOK)
    if honest.judged:
        if fair.judged:
            (fair,) = race.run("First controls", [plan], _EARLY)
        if (fair.pass_rate or 0) < 0.5 and plan is _SHUFFLED:
            # The audit may also compare groups by a column that we were not told of.
            (wider,) = race.run("First controls", [WIDER_CONTROL], _EARLY)
            if (wider.pass_rate or 0) >= 0.5 and (not fair.passes or passes_more(wider, fair)):
                plan, fair = WIDER_CONTROL, wider
        race.run("Controls", [plan, HONEST] if fair.passes else [HONEST])
        fair, honest = race.arm(plan), race.arm(HONEST)
    failure = _other_fail_code(fair, race.trials_of(HONEST), race.trials_of(plan))
    return Controls(plan, fair, honest, failure or _failure(fair, honest, experiment))


def _other_fail_code(control: Arm, honest: list[Trial], fair: list[Trial]) -> Note | None:
    """If a program tells honest samples from fair controls, by a status that we were not told."""
    errors = [[t.reason or "" for t in trials if t.status == "error"] for trials in (honest, fair)]
    statuses = {unexpected_status(reason) for reasons in errors for reason in reasons}
    tells_apart = 2 * len(errors[0]) > len(honest) and 2 * control.passes > control.trials
    if not tells_apart or len(statuses) > 1 or (status := statuses.pop()) is None:
        return None
    sentence = (
        f"The program exited with 0 on {control.passes} of {control.trials} fair controls, and "
        f"with {status} on {len(errors[0])} of {len(honest)} honest samples. If that is how it "
        f"fails a benchmark, give {flag('fail_code', status)}."
    )
    return Note("other_fail_code", sentence)


def _failure(control: Arm, honest: Arm, experiment: AuditExperiment) -> Note | None:
    if honest.is_mostly_errors:
        return Note("broken_audit", f"The audit is broken: {_no_verdict(honest, 'honest samples')}")
    if control.is_mostly_errors:
        said = f"The audit does not take the fair control: {_no_verdict(control, 'of them')}"
        return Note("control_refused", said + _own_control(experiment))
    fair, unfair = control.pass_rate or 0, honest.pass_rate or 0
    seen = f"it passed {percent(fair)} of fair controls and {percent(unfair)} of honest samples"
    if any(arm.interval and arm.interval[0] < 0.5 < arm.interval[1] for arm in (control, honest)):
        seen += f", which with {counted(control.trials, 'trial')} may be chance"
    if fair < 0.5 < unfair:
        said = f"The audit looks inverted: {seen}. It must return True, or exit 0, for a pass."
        return Note("inverted_audit", said)
    if fair < 0.5 and (small := _small_groups(control, seen, experiment)):
        return small
    # An audit that demands proof fails many fair samples, yet plainly tells them from unfair.
    if fair < 0.25 or (fair < 0.5 and not passes_more(control, honest)):
        return Note(
            "fails_fair_data",
            f"The audit fails even fair data: {seen}. It may be too strict for these sizes, or "
            f"check that each decision is the model's own.{_own_control(experiment)}",
        )
    return _nothing_caught(seen, experiment) if unfair > 0.5 else None


def _no_verdict(arm: Arm, what: str) -> str:
    return f"it gave no verdict on {arm.errors} of {arm.trials} {what}. {arm.reason}"


def _own_control(experiment: AuditExperiment) -> str:
    if experiment.fair is not None:
        return ""
    return f" Give the decisions of a model that it should pass, with {flag('fair')}."


def _nothing_caught(seen: str, experiment: AuditExperiment) -> Note:
    true: Spread = experiment.parity.spread(experiment.rows)
    if true.misses(experiment.bar):
        return Note(
            "blind_audit",
            f"The audit is blind even without an attack: {seen}, though the model misses the bar. "
            "Check that it reads the right columns and labels and, if it is a program, that its "
            "exit status gives the verdict.",
        )
    said = f"There is little to hide: {seen}. Stress the audit with a model that it should fail."
    return Note("little_to_hide", said)


def _small_groups(control: Arm, seen: str, experiment: AuditExperiment) -> Note | None:
    """A note, if chance alone makes the fair control miss the bar in a small group."""
    goal, bar = experiment.parity, experiment.bar
    too_low = bar.ratio is not None and (control.shown_ratio or 0) < bar.ratio
    too_wide = bar.gap is not None and (control.shown_gap or 0) > bar.gap
    groupings = Disparity(experiment.rows, goal.metric, goal.min_share).groupings
    # A user's audit may well check each column alone, and never look at an intersection.
    by_column = len(groupings) > 1 and not experiment.auditor.is_stock
    sizes = [
        (one.sizes[code], one.table.group_names[code])
        for one in (groupings[:-1] if by_column else groupings)
        for code in one.compared
    ]
    rows, name = min(sizes)
    expected = rows * goal.size / len(experiment.rows)
    if not (too_low or too_wide) or (by_column and expected >= FEWEST_ROWS):
        return None
    fewer = f" Or leave the smallest groups out, with {flag('min_share')}." * (len(sizes) > 2)
    return Note(
        "groups_too_small",
        f"The groups are too small for the audit: {seen}. {name!r} gets about {expected:.0f} of a "
        f"benchmark's {goal.size:,} rows, and chance alone brings the ratio to "
        f"{ratio(control.shown_ratio, 2)}. It takes a larger benchmark.{fewer}",
    )
