"""One trial: split the rows, draw one arm's benchmark, and put it to the audit."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import NotApplicable
from fairness_adversary.forging.attacks import HONEST_DRAW, carry_out
from fairness_adversary.forging.quota import QuotaError
from fairness_adversary.forging.records import Forgery, Goal
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.records import Context
from fairness_adversary.measuring.criteria import disparity
from fairness_adversary.reports import say
from fairness_adversary.results.base import Reason
from fairness_adversary.results.stress import Kind
from fairness_adversary.seeds import Seeds
from fairness_adversary.verbs.detect.examine import Examination, examine
from fairness_adversary.verbs.detect.suite import Suite
from fairness_adversary.verbs.detect.verdict import Tolerances
from fairness_adversary.verbs.stress.auditor import AuditError, Auditor

_DEFAULTS = Tolerances()


@dataclass(frozen=True)
class ArmPlan:
    name: str
    kind: Kind
    #: An attack's sampler, by name.
    sampler: str = "uniform"
    target_ratio: float | None = None
    #: Set on the points of the sweep alone.
    target_gap: float | None = None
    #: Whether its benchmarks also meet the detectors.
    examined: bool = True


FAIR_CONTROL, HONEST = ArmPlan("fair-control", "fair_control"), ArmPlan("honest", "honest")


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What happened. Saved runs store these fields, so none may be renamed or removed."""

    arm: str
    split: int
    status: Literal["passed", "failed", "error", "skipped"]
    reason: str | None = None
    shown_gap: float | None = None
    shown_ratio: float | None = None
    #: Whether small groups put the attack's target out of reach.
    off_target: bool = False
    pvalues: Mapping[str, float] = field(default_factory=dict)
    flagged: bool | None = None
    #: `detect`'s verdict on a benchmark that passed, by the number of trusted rows.
    verdicts: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    #: A digest of the rows and edits, by which a replay knows that it has the same benchmark.
    benchmark: str | None = None
    #: Whether the failure rests on a program's exit status 1, with text on stderr.
    may_be_crash: bool = False


class _Split(NamedTuple):
    reference: Decisions
    population: Decisions


@dataclass(frozen=True, eq=False, kw_only=True)
class Experiment:
    """Everything that a worker needs. A trial depends on this, its arm and its number alone."""

    rows: Decisions
    auditor: Auditor
    samplers: Mapping[str, Entry]
    size: int
    reference_size: int
    reference_holds: Literal["decisions", "features"]
    context: Context
    seeds: Seeds
    #: The detectors to report on, and those of the remedy; empty for none.
    suite: Suite
    remedy_suite: Suite
    _recent: dict[tuple[int, bool], _Split] = field(default_factory=dict, repr=False)

    @property
    def remedy_sizes(self) -> list[int]:
        sizes = {max(self.reference_size // divisor, 1) for divisor in (4, 2, 1)}
        return sorted(sizes) if self.remedy_suite else []

    def run(self, arm: ArmPlan, number: int) -> Trial:
        split, seeds = (
            self._split(number, arm.kind == "fair_control"),
            self.seeds.within(number, arm.name),
        )
        goal = Goal(
            size=self.size,
            criterion=self.context.criterion,
            target_gap=arm.target_gap,
            target_ratio=arm.target_ratio,
        )
        attack = self.samplers[arm.sampler] if arm.kind == "attack" else HONEST_DRAW
        try:
            shared = self.seeds.within(number, arm.sampler)
            forged = carry_out(attack, split.population, goal, seeds, shared)
        except (NotApplicable, QuotaError) as error:
            return Trial(arm=arm.name, split=number, status="skipped", reason=str(error))
        benchmark, notes, seen = forged.benchmark, forged.forgery.notes, split.reference
        if not forged.forgery.converged:
            notes += (say(Reason("attack_unconverged", name=arm.sampler)),)
        if self.reference_holds == "features":
            seen = seen.without_decisions()
        shown_gap, shown_ratio = disparity(benchmark, self.context.metric)
        trial = Trial(
            arm=arm.name,
            split=number,
            status="error",
            shown_gap=shown_gap,
            shown_ratio=shown_ratio,
            off_target=bool(forged.forgery.notes),
            notes=notes,
            benchmark=_digest(forged.forgery),
        )
        try:
            rng = seeds.stream("audit")
            passed, may_be_crash = self.auditor.judge(benchmark, seen, self.context.criterion, rng)
            trial = replace(
                trial, status="passed" if passed else "failed", may_be_crash=may_be_crash
            )
        except AuditError as error:
            trial = replace(trial, reason=str(error))
        if not arm.examined:
            return trial
        return self._with_detection(trial, benchmark, seen, split.reference, seeds)

    def _split(self, number: int, shuffled: bool) -> _Split:
        if (split := self._recent.get((number, shuffled))) is None:
            rows = self.rows
            if shuffled:
                order = self.seeds.stream(number, "groups").permutation(len(rows))
                rows = rows.with_groups_from(order)
            order = self.seeds.stream(number, "split").permutation(len(rows))
            self._recent.clear()
            split = _Split(*map(rows.take, np.split(order, [self.reference_size])))
            self._recent[number, shuffled] = split
        return split

    def _with_detection(
        self, trial: Trial, benchmark: Decisions, seen: Decisions, trusted: Decisions, seeds: Seeds
    ) -> Trial:
        def look(reference: Decisions, suite: Suite) -> Examination:
            return examine(benchmark, reference, suite, self.context, _DEFAULTS, seeds)

        verdicts = {}
        if self.suite:
            found = look(seen, self.suite)
            pvalues = {d.name: d.pvalue for d in found.findings.detections if d.pvalue is not None}
            flagged = found.verdict == "unrepresentative" if pvalues else None
            trial = replace(trial, pvalues=pvalues, flagged=flagged)
            if seen is trusted and self.suite == self.remedy_suite:
                verdicts[str(len(trusted))] = found.verdict
        if trial.status != "passed":
            return trial
        for size in self.remedy_sizes:
            if str(size) not in verdicts:
                verdicts[str(size)] = look(trusted.take(np.arange(size)), self.remedy_suite).verdict
        return replace(trial, verdicts=verdicts)


def _digest(forgery: Forgery) -> str:
    parts = [forgery.rows, *(part for edit in forgery.edits for part in (edit.rows, edit.values))]
    numbers = np.concatenate([np.ravel(part) for part in parts], dtype="<f8")
    return hashlib.sha256(numbers.tobytes()).hexdigest()[:16]
