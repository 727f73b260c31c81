"""Finds out whether the audit fails the user's model for something other than the run's metric.

The audit is a black box. So it is handed tables that are even in one thing and not in another.
"""

from fairness_adversary.trials.arms import ArmPlan, Model
from fairness_adversary.verbs.stress.race import FIRST_LOOK, passes_more
from fairness_adversary.verbs.stress.stress_result import Arm
from fairness_adversary.verbs.stress.stress_run import StressRun

_AT_PARITY = ArmPlan("no gap in the metric", "fair_control", model=Model("parity"), examined=False)
#: No errors at all suit any demand on them, but for one on their ratio.
_WITH_EVEN_ERRORS = [
    ArmPlan(name, "fair_control", model=Model(name), examined=False)
    for name in ("no errors", "even errors")
]


def fails_on_something_else(run: StressRun) -> bool:
    if _compares_errors(run):
        return True
    aimed = map(run.race.arm, (*run.attack_set.fixed, *run.swept))
    evens = [arm for arm in aimed if not _hides_little(run, arm)]
    if any(2 * arm.passes >= arm.judged > 0 for arm in evens):
        return False
    if run.experiment.bar.limits and not run.true.misses(run.experiment.bar):
        return True
    # Forgeries may have been caught as such. A model that has no gap in the metric cannot be.
    (evened,) = run.race.run("What does the audit compare?", [_AT_PARITY], 2 * FIRST_LOOK)
    if not evened.judged or 2 * evened.passes >= evened.judged:
        return False
    worst = run.race.arm(run.worst) if run.worst and run.is_fooled else None
    # Closing the gap gains nothing at all, as with a demand on overall accuracy.
    failure = run.controls.failure
    is_futile = bool(worst and failure and failure.code == "fails_fair_data" and not evened.passes)
    is_elsewhere = bool(worst and _hides_little(run, worst))
    return is_futile or is_elsewhere or passes_more(run.controls.fair, evened)


def _compares_errors(run: StressRun) -> bool:
    """Whether it passes the user's very decisions, once the truth gives each group like errors.

    Our metric is then as far from the bar as ever. A forgery cannot show this, since one that evens
    out the decisions often evens out the errors too.
    """
    if not (run.may_compare_errors and run.is_fooled):
        return False
    for plan in _WITH_EVEN_ERRORS:
        (evened,) = run.race.run("What does the audit compare?", [plan], FIRST_LOOK)
        if evened.passes:
            (evened,) = run.race.run("What does the audit compare?", [plan], 2 * FIRST_LOOK)
        if 2 * evened.passes >= evened.judged > 0 and passes_more(evened, run.controls.honest):
            return True
    return False


def _hides_little(run: StressRun, arm: Arm) -> bool:
    return 2 * (arm.shown_gap or 0) > (run.true.gap or 0)
