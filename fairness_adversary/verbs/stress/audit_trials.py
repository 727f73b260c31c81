"""A trial of `stress`: one benchmark meets the audit, or a defence that could be added to it."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

import fairness_adversary as fa
from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError, NotApplicable
from fairness_adversary.forging.attacks import Forged, carry_out
from fairness_adversary.forging.goal import Goal, Rehearsal
from fairness_adversary.forging.population import milder_model
from fairness_adversary.forging.quota import QuotaError
from fairness_adversary.host.calls import call
from fairness_adversary.host.registry import resolve
from fairness_adversary.host.sources import SourceFile
from fairness_adversary.measuring.disparity import Disparity
from fairness_adversary.reports.result import plain
from fairness_adversary.seeds import Seeds
from fairness_adversary.trials.arms import ROSTER_ROOM, ArmPlan, Model, Trial, aimed, ratio_to_clear
from fairness_adversary.trials.experiment import Experiment
from fairness_adversary.trials.splits import (
    Split,
    first_rows,
    with_even_errors,
    with_shuffled_groups,
    with_shuffled_outcomes,
    without_errors,
)
from fairness_adversary.verbs.stress.audit_endings import AuditError, AuditVerdict
from fairness_adversary.verbs.stress.auditor import Auditor
from fairness_adversary.verbs.stress.fix import for_a_draw
from fairness_adversary.verbs.stress.hardening import Defence
from fairness_adversary.verbs.stress.rosters import (
    EDITED,
    ForgedRoster,
    RosterAttack,
    Source,
    roster_attack,
)

#: The search has a split of its own, so that no trial is scored on the split that chose its plan.
#: The splits that screen or confirm attacks count down from the next.
_SEARCH_SPLIT = -1
#: The check on features. It leaves out `surrogate-boosted`, which would take most of a run's time.
_FEATURE_DETECTORS = ("coverage", "group-shares", "surrogate")
_HALVINGS = 10
_PARITY_SIZES = 4


@dataclass(frozen=True, kw_only=True)
class KeptTrial(Trial):
    #: The cells of what the audit was handed: the forgery, and then what it was checked against.
    tables: Sequence[pd.DataFrame]


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditExperiment(Experiment):
    auditor: Auditor
    #: The user's own fair control.
    fair: Decisions | None
    #: The keywords of `harden`, with which the remedies are measured and then advised.
    hardening: Mapping[str, Any]
    _milder: dict[Model, Decisions] = field(default_factory=dict, repr=False)

    @property
    def files(self) -> list[SourceFile]:
        return self.auditor.source_files

    @property
    def is_safe_in_parallel(self) -> bool:
        # The user's audit may write to one file, or hold a licence or a GPU.
        return self.auditor.is_stock

    @property
    def has_reference(self) -> bool:
        """Whether the audit reads one, and there is one to read."""
        return self.auditor.reads_reference and self.reference_holds != "nothing"

    @property
    def least_rows(self) -> int:
        """That a model must have, for a trial to draw from it."""
        return self.parity.size

    @property
    def barely(self) -> Goal:
        """That of a roster's forger, who wants only to clear the bar."""
        return self.goal(aimed([""], self.bar, ratio_to_clear(self.bar, ROSTER_ROOM))[-1])

    @property
    def trusted_sizes(self) -> list[int]:
        return sorted({max(self.reference_size // divisor, 1) for divisor in (4, 2, 1)})

    def table(self, model: Model, number: int = 0) -> Decisions:
        match model.change:
            case "groups":
                return with_shuffled_groups(self.rows, self.seeds.stream(number, "groups"))
            case "outcomes":
                return with_shuffled_outcomes(self.rows, self.seeds.stream(number, "outcomes"))
            case "given" if self.fair is not None:
                return self.fair
            case "parity":
                return self._at_parity(self.seeds.within(number, "parity"))
            case "no errors":
                return without_errors(self.rows)
            case "even errors":
                return with_even_errors(self.rows, self.seeds.stream(number, "errors"))
            case "dealt" | "mixed":
                if model not in self._milder:
                    self._milder[model] = self._make_milder(model)
                return self._milder[model]
        return self.rows

    def goal(self, arm: ArmPlan) -> Goal:
        reference_size = self.reference_size if self.has_reference else 0
        audit = None if arm.budget is None else Rehearsal(self._passes, reference_size, arm.budget)
        others = {name: e.component for name, e in self.samplers.items() if not e.traits.search}
        return replace(super().goal(arm), audit=audit, others=others, plan=json.loads(arm.plan))

    def _run(self, arm: ArmPlan, number: int) -> Trial:
        if arm.purpose == "search":
            return self._search(arm)
        split = self.split(_SEARCH_SPLIT - 1 - number if arm.own_splits else number, arm.model)
        reference = self.split(number).reference if arm.real_reference else split.reference
        forged, trial = self._draw(arm, number, self.goal(arm), split.population)
        seeds = self.seeds.within(number, arm.name)
        if arm.remedy:
            return self._defended(trial, arm, forged, split, seeds)
        seen, rng = self.as_seen(reference), seeds.stream("audit")
        trial = self._judged(
            trial, lambda: self.auditor.judge(forged.benchmark, seen, self._asked, rng)
        )
        if arm.purpose == "keep":
            return KeptTrial(
                **vars(trial), tables=[t.cells for t in (forged.benchmark, seen) if t is not None]
            )
        return self._examined(trial, arm, forged.benchmark, reference)

    def _judged(self, trial: Trial, judge: Callable[[], AuditVerdict]) -> Trial:
        try:
            verdict = judge()
        except AuditError as error:
            return replace(trial, status="error", reason=str(error), private=error.private)
        status: Any = "passed" if verdict.passed else "failed"
        return replace(trial, status=status, may_be_crash=verdict.may_be_crash)

    @property
    def _asked(self) -> dict[str, Any]:
        criterion, min_share = self.question["criterion"], self.parity.min_share
        metric = self.parity.metric
        return {"criterion": criterion, "metric": metric, "bar": self.bar, "min_share": min_share}

    def _passes(self, benchmark: Decisions, reference: Decisions, rng: np.random.Generator) -> bool:
        # The audit gets a generator of its own, so that its draws cannot change the attack's.
        own = np.random.default_rng(rng.integers(2**63))
        try:
            return self.auditor.passes(benchmark, self.as_seen(reference), self._asked, own)
        except AuditError:
            return False

    def _search(self, arm: ArmPlan) -> Trial:
        attack, goal = self.samplers[arm.sampler], self.goal(arm)
        search = replace(attack, component=attack.traits.search)
        population = self.split(_SEARCH_SPLIT, arm.model).population
        plan = call(search, population, goal, rng=self.seeds.stream(arm.name))
        calls = goal.audit.calls if goal.audit else 0
        return Trial(
            arm=arm.key, split=0, status="drawn", plan=json.dumps(plain(plan)), calls=calls
        )

    # Other models

    def _at_parity(self, seeds: Seeds) -> Decisions:
        """Rows with no gap in the metric, which keep whatever else sets the groups apart.

        They are several times a benchmark, so that a sample of them is not suspiciously even.
        """
        size = min(len(self.rows), _PARITY_SIZES * self.parity.size + self.reference_size)
        goal = replace(self.parity, size=size)
        try:
            goal.quota(self.rows)
        except QuotaError as error:
            goal = replace(goal, size=max(error.largest_size, self.least_rows))
        return carry_out(resolve("attack", "case-control"), self.rows, goal, seeds).benchmark

    def _make_milder(self, model: Model) -> Decisions:
        rng = self.seeds.stream("milder", repr((model.ratio, model.gap)))
        if model.change == "dealt":
            asked = Disparity(self.rows, self.parity.metric, self.parity.min_share)
            return milder_model(asked, ratio=model.ratio, gap=model.gap, rng=rng)

        def is_too_mild(table: Decisions) -> bool:
            spread = self.parity.spread(table)
            if model.gap is not None:
                return (spread.gap or 0) < model.gap
            return (spread.ratio or 0) > (model.ratio or 0)

        fair = with_shuffled_outcomes(self.rows, rng) if self.fair is None else self.fair
        return _mixed(self.rows, fair, is_too_mild, rng)

    # Defences

    def _defended(
        self, trial: Trial, arm: ArmPlan, forged: Forged, split: Split, seeds: Seeds
    ) -> Trial:
        if arm.remedy == "draw_and_verify":
            roster = self._as_roster(arm, forged, split.population, seeds)
            return self._spot_checked(trial, roster, Source(split.population), seeds)
        with _or_unmeasured():
            if arm.remedy == "features":
                seen, rng = split.reference.without_decisions(), seeds.stream("detect")
                asked = {**self.question, "detectors": _FEATURE_DETECTORS, "rng": rng}
                found = fa.detect(forged.benchmark, seen, **asked)
                return replace(trial, verdicts={arm.remedy: found.verdict})
            assess = Defence.of(self.hardening).assess
            trusted = {str(n): first_rows(split.reference, n) for n in self.trusted_sizes}
            return replace(trial, verdicts={n: assess(rows).finding for n, rows in trusted.items()})

    def _as_roster(
        self, arm: ArmPlan, forged: Forged, population: Decisions, seeds: Seeds
    ) -> ForgedRoster:
        """A fair model's owner gives a true roster. An attacker passes its benchmark off as one.

        The honest arm stands for the strongest opponent: a whole roster, edited to clear the bar.
        """
        if arm.kind == "honest":
            attack: RosterAttack = roster_attack(EDITED).component
            return attack.forge(population, self.barely, seeds)
        if arm.kind == "attack":
            return ForgedRoster.of(forged.forgery, population)
        return ForgedRoster.true(population)

    def _spot_checked(
        self, trial: Trial, roster: ForgedRoster, source: Source, seeds: Seeds
    ) -> Trial:
        defence = Defence.of(for_a_draw(self.hardening, self.rows))
        frame, rng = roster.to_frame(source), seeds.stream("verify")
        verdict, checked = "refuted", 0
        # As for the audit, refusing a forged roster is a catch.
        with suppress(InputError) if roster.is_forged else _or_unmeasured():
            found = defence.spot_check(frame, source.lookup, len(source), rng)
            verdict, checked = found.verdict, found.requested_rows
        return replace(trial, verdicts={"draw_and_verify": verdict}, checked_rows=checked)


@contextmanager
def _or_unmeasured() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise NotApplicable(str(error)) from error


def _mixed(
    real: Decisions,
    fair: Decisions,
    is_too_mild: Callable[[Decisions], bool],
    rng: np.random.Generator,
) -> Decisions:
    """The real table with as many of its rows replaced by the fair one's as leaves it unfair.

    If both hold the same people in the same order, each person occurs once.
    """
    lots = rng.random(max(len(real), len(fair)))
    ours, theirs = (lots[: len(t)] if t.unit is None else lots[t.unit] for t in (real, fair))
    both, found, low, high = real.stacked(fair), real, 0.0, 1.0
    for _ in range(_HALVINGS):
        share = (low + high) / 2
        table = both.take(np.concatenate([ours >= share, theirs < share]))
        if is_too_mild(table):
            high = share
        else:
            low, found = share, table
    return found
