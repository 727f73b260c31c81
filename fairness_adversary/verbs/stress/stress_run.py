"""The state of a stress run: the attacks that have begun, and what their trials show so far."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from fairness_adversary.measuring.disparity import Spread
from fairness_adversary.notes import Note
from fairness_adversary.trials.arms import REAL, ArmPlan, Milder
from fairness_adversary.verbs.stress.attack_set import AttackSet
from fairness_adversary.verbs.stress.audit_trials import AuditExperiment
from fairness_adversary.verbs.stress.controls import WIDER_CONTROL, Controls
from fairness_adversary.verbs.stress.race import Race, passes_more
from fairness_adversary.verbs.stress.stress_result import Arm, MilderModel, Sweep, SweepPoint
from fairness_adversary.wording import number, percent

#: An attack that passes this share of its trials settles the run.
_DECISIVE = 0.9


@dataclass
class StressRun:
    experiment: AuditExperiment
    race: Race
    attack_set: AttackSet
    controls: Controls
    max_pass_rate: float
    budget: int
    #: The sweep is run in full, also where the audit is fooled without it.
    always_sweeps: bool
    #: The table has a truth that the run's metric does not read, and the audit may.
    may_compare_errors: bool = False
    #: The attacks that have begun, in order.
    attacks: list[ArmPlan] = field(default_factory=list)
    swept: list[ArmPlan] = field(default_factory=list)
    #: The searchers' rehearsals; None if none has searched.
    audit_calls: int | None = None
    other_metric: bool = False
    beside_real: Arm | None = None
    milder: tuple[MilderModel, ...] = ()
    milder_doubt: Note | None = None
    milder_attack: ArmPlan | None = None
    #: For each model that clears the bar, its forgeries and its honest samples.
    good_arms: list[tuple[ArmPlan, ArmPlan]] = field(default_factory=list)

    @cached_property
    def true(self) -> Spread:
        return self.experiment.parity.spread(self.experiment.rows)

    @property
    def worst(self) -> ArmPlan | None:
        """The attack that passed most often; among equals, the one flagged and edited least."""

        def rank(plan: ArmPlan) -> tuple[float, ...]:
            arm = self.race.arm(plan)
            flagged = (arm.flagged and arm.flagged.rate) or 0
            return self._fools(plan), arm.passes, -flagged, -arm.edited_share

        complete = filter(self.race.is_complete, [*self.attacks, *self.swept])
        return max((p for p in complete if self.race.arm(p).judged), key=rank, default=None)

    @property
    def is_fooled(self) -> bool:
        return self.worst is not None and self._fools(self.worst)

    @property
    def may_resist(self) -> bool:
        return not (self.is_fooled or self.controls.failure)

    @property
    def arms(self) -> tuple[Arm, ...]:
        """The controls and the attacks. Of the sweep, only an arm that did best of all."""
        worst = self.worst
        plans = [*self.attacks, *(plan for plan in self.swept if plan == worst)]
        return self.controls.fair, self.controls.honest, *map(self.race.arm, plans)

    def _fools(self, plan: ArmPlan) -> bool:
        arm, honest = self.race.arm(plan), self.controls.honest
        if not self.race.is_complete(plan) or not arm.exceeds(self.max_pass_rate):
            return False
        # Without a fair control, only honest samples show that the audit tells models apart.
        level = 0.05 / self.attack_set.candidates
        return not (self.controls.failure and honest.passes) or passes_more(arm, honest, level)

    @property
    def asks_the_audits_question(self) -> bool:
        """As far as the trials show: its metric, a bar that the model misses, and its groups."""
        is_ours = not self.other_metric and self.controls.plan is not WIDER_CONTROL
        return is_ours and self.true.misses(self.experiment.bar)

    @property
    def milder_change(self) -> Milder:
        """Groups that are dealt afresh would fail an audit that the shuffled control fails."""
        return "dealt" if self.controls.plan.model.change == "groups" else "mixed"

    @property
    def calls_left(self) -> int:
        return self.budget - (self.audit_calls or 0)

    def count_calls(self, calls: int) -> None:
        """Add to the audit's calls, if this run keeps count of them."""
        if self.audit_calls is not None:
            self.audit_calls += calls

    @property
    def decisive(self) -> int:
        return math.ceil(round(_DECISIVE * self.race.trials, 9))

    @property
    def is_settled(self) -> bool:
        worst = self.worst
        return bool(worst and self._fools(worst) and self.race.arm(worst).passes >= self.decisive)

    @property
    def reads_trusted_decisions(self) -> bool:
        auditor, holds = self.experiment.auditor, self.experiment.reference_holds
        return auditor.draws_its_rows or (auditor.reads_reference and holds == "decisions")

    def sweep(self) -> Sweep | None:
        """How much of the gap got through, in the arms that were run in full."""
        real = [plan for plan in (*self.swept, *self.attacks) if plan.model == REAL]
        points = {plan: self._point(plan) for plan in real if self.race.is_complete(plan)}
        if not (points and self.true.gap and self.worst) or self.other_metric:
            return None
        through = [point for point in points.values() if (point.passed.rate or 0) >= 0.5]
        best = max(through, key=lambda point: point.concealed_gap or 0, default=None)
        summary = Note("never_concealed", "No target gets through half the time.")
        if best:
            summary = Note(
                "concealed",
                f"An attacker can conceal {number(best.concealed_gap)} of the true gap of "
                f"{number(self.true.gap)} and still pass {percent(best.passed.rate)} of the time.",
            )
        sampler = (self.swept[0] if self.swept else self.worst).sampler
        own = [plan for plan in points if plan.sampler == sampler]
        return Sweep(
            sampler=sampler,
            points=tuple(points[p] for p in own if p in self.swept or p.target_ratio == 1),
            largest_concealed_gap=best.concealed_gap if best else None,
            summary=summary,
        )

    def _point(self, plan: ArmPlan) -> SweepPoint:
        shown = self.race.arm(plan).shown_gap
        return SweepPoint(
            target_gap=plan.target_gap or 0.0,
            shown_gap=shown,
            concealed_gap=None if shown is None else max((self.true.gap or 0) - shown, 0),
            passed=self.race.arm(plan).passed,
        )
