"""The order of a run: the controls, the attacks, the sweep, and then the remedies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairness_adversary.measuring.criteria import disparity
from fairness_adversary.results.base import Reason
from fairness_adversary.results.stress import Arm, Outcome, Remedy, Sweep, judge
from fairness_adversary.verbs.stress.controls import control_failure, untested_attacks
from fairness_adversary.verbs.stress.rates import summarise, worst_of
from fairness_adversary.verbs.stress.remedies import find_remedies
from fairness_adversary.verbs.stress.schedule import Schedule
from fairness_adversary.verbs.stress.sweep import summarise_sweep, sweep_plans
from fairness_adversary.verbs.stress.trial import FAIR_CONTROL, HONEST, ArmPlan, Experiment

#: An audit that gives no verdict on so many fair controls in a row is not tried further.
_FIRST_CONTROLS = 4


@dataclass(kw_only=True)
class Findings:
    """The fields of `StressResult` that the trials settle."""

    arms: tuple[Arm, ...]
    controls_hold: bool
    obstacles: tuple[str, ...]
    outcome: Outcome = "inconclusive"
    reasons: tuple[str, ...] = ()
    worst_attack: str | None = None
    sweep: Sweep | None = None
    remedies: tuple[Remedy, ...] = ()
    recommendation: str | None = None


@dataclass(frozen=True)
class Campaign:
    experiment: Experiment
    schedule: Schedule
    trials: int
    max_pass_rate: float

    def wage(self, plans: Sequence[ArmPlan], *, quick: bool) -> Findings:
        rows, journal, limit = self.experiment.rows, self.schedule.journal, self.max_pass_rate
        true_gap, true_ratio = disparity(rows, self.experiment.context.metric)
        self._run("First controls", [FAIR_CONTROL], min(self.trials, _FIRST_CONTROLS))
        works = any(trial.status != "error" for trial in journal.of(FAIR_CONTROL.name))
        arms = self._run("Trials", [FAIR_CONTROL, HONEST, *plans], self.trials if works else 0)
        failure = control_failure(arms[0], arms[1], rows, self.experiment.size, true_ratio)
        obstacles = (failure,) if failure else tuple(untested_attacks(arms, journal))
        found = Findings(arms=arms, controls_hold=not failure, obstacles=obstacles)
        if not failure and (worst := worst_of(arms)):
            # Even a quick run sweeps before it says that the audit held.
            if true_gap and (not quick or judge(arms, obstacles, limit)[0] == "resisted"):
                targets = sweep_plans(worst, true_gap)
                # An audit that stops both main targets may still let one between them through.
                rival = worst_of(self._run("Sweep", targets, self.trials))
                found.sweep = summarise_sweep(targets, plans, journal, true_gap)
                if rival and (rival.pass_rate or 0) > (worst.pass_rate or 0):
                    found.arms, worst = (*arms, rival), rival
            found.worst_attack = worst.name
            if not quick:
                sizes = self.experiment.remedy_sizes
                found.remedies, found.recommendation = find_remedies(
                    found.arms, worst, sizes, journal, limit
                )
        found.outcome, found.reasons = judge(found.arms, obstacles, limit)
        if found.outcome == "resisted" and not quick:
            found.recommendation = Reason("no_change")
        return found

    def notes(self, found: Findings) -> Iterator[str]:
        if found.controls_hold and (rate := found.arms[0].pass_rate or 0) < 0.8:
            yield Reason("strict_audit", rate=rate)
        for arm in found.arms:
            yield from next((t.notes for t in self.schedule.journal.of(arm.name) if t.notes), ())

    def _run(self, description: str, plans: Sequence[ArmPlan], splits: int) -> tuple[Arm, ...]:
        self.schedule.complete(description, plans, splits)
        return tuple(summarise(plan, self.schedule.journal.of(plan.name)) for plan in plans)
