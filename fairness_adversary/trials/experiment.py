"""One trial: split the rows, draw one arm's benchmark, and put it to the detectors."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import fairness_adversary as fa
from fairness_adversary.data import Decisions
from fairness_adversary.errors import NotApplicable
from fairness_adversary.forging.attacks import HONEST_DRAW, Forged, carry_out
from fairness_adversary.forging.goal import Forgery, Goal
from fairness_adversary.forging.quota import QuotaError
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.sources import SourceFile
from fairness_adversary.measuring.bar import Bar
from fairness_adversary.notes import Note
from fairness_adversary.seeds import Seeds
from fairness_adversary.traits import Holding
from fairness_adversary.trials.arms import REAL, ArmPlan, Model, Trial
from fairness_adversary.trials.splits import Split, split_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Experiment:
    """Everything that a worker needs. A trial depends on this, its arm and its number alone."""

    rows: Decisions
    #: Gives each trial a table of its own, in place of `rows`.
    generate: Callable[[np.random.Generator], Decisions] | None = None
    samplers: Mapping[str, Entry]
    #: A benchmark of the run's size, at parity in its metric.
    parity: Goal
    reference_size: int
    reference_holds: Holding
    bar: Bar
    #: The run's question, as the keywords of another verb.
    question: Mapping[str, Any]
    #: More keywords of `detect`; None if the benchmarks meet no detector.
    detection: Mapping[str, Any] | None
    #: Detectors that every examined benchmark also meets, outside the suite.
    beside: Any = ()
    seeds: Seeds
    _recent: dict[tuple[int, Model], Split] = field(default_factory=dict, repr=False)

    @property
    def files(self) -> list[SourceFile]:
        """The user's code, beside any plugins, that a worker must load to unpickle this."""
        return []

    @property
    def is_safe_in_parallel(self) -> bool:
        return True

    def run(self, arm: ArmPlan, number: int) -> Trial:
        try:
            return self._run(arm, number)
        except (NotApplicable, QuotaError) as error:
            return Trial(arm=arm.key, split=number, status="skipped", reason=str(error))

    def split(self, number: int, model: Model = REAL) -> Split:
        if (split := self._recent.get((number, model))) is None:
            rng = self.seeds.stream(number, "split")
            table = self.table(model, number)
            # A control's table may be shorter than the user's.
            aside = max(1, min(self.reference_size, len(table) - self.parity.size))
            split = split_rows(table, aside, rng)
            self._recent.clear()
            self._recent[number, model] = split
        return split

    def table(self, model: Model, number: int) -> Decisions:
        return self.generate(self.seeds.stream(number, "rows")) if self.generate else self.rows

    def as_seen(self, reference: Decisions) -> Decisions | None:
        """The reference as the auditor has it."""
        if self.reference_holds == "nothing":
            return None
        return reference if self.reference_holds == "decisions" else reference.without_decisions()

    def goal(self, arm: ArmPlan) -> Goal:
        return replace(self.parity, target_gap=arm.target_gap, target_ratio=arm.target_ratio)

    def _run(self, arm: ArmPlan, number: int) -> Trial:
        split = self.split(number, arm.model)
        forged, trial = self._draw(arm, number, self.goal(arm), split.population)
        return self._examined(trial, arm, forged.benchmark, split.reference)

    def _draw(
        self, arm: ArmPlan, number: int, goal: Goal, population: Decisions
    ) -> tuple[Forged, Trial]:
        attack = self.samplers[arm.sampler] if arm.kind == "attack" else HONEST_DRAW
        seeds, shared = (self.seeds.within(number, name) for name in (arm.name, arm.sampler))
        start = time.perf_counter()
        forged = carry_out(attack, population, goal, seeds, shared)
        seconds = time.perf_counter() - start
        return forged, replace(self._recorded(arm, number, forged, goal), attack_seconds=seconds)

    def _recorded(self, arm: ArmPlan, number: int, forged: Forged, goal: Goal) -> Trial:
        forgery, shown = forged.forgery, goal.spread(forged.benchmark)
        notes = {str(n): n.code if isinstance(n, Note) else "plugin_note" for n in forgery.notes}
        if not forgery.converged:
            notes[f"{arm.sampler} did not always converge."] = "attack_unconverged"
        return Trial(
            arm=arm.key,
            split=number,
            status="drawn",
            shown_gap=shown.gap,
            shown_ratio=shown.ratio,
            notes=notes,
            benchmark=_digest(forgery),
            edited=sum(forged.edited.values()) / len(forgery.rows),
            account=forgery.account,
            calls=goal.audit.calls if goal.audit else 0,
        )

    def _examined(
        self, trial: Trial, arm: ArmPlan, benchmark: Decisions, reference: Decisions
    ) -> Trial:
        if self.detection is None or not arm.examined:
            return trial

        def detect(**keywords: Any) -> fa.DetectResult:
            rng = self.seeds.stream(trial.split, arm.name, "detect")
            return fa.detect(
                benchmark, self.as_seen(reference), **self.question, **keywords, quick=True, rng=rng
            )

        found = detect(**self.detection)
        extra = [detect(detectors=self.beside)] if self.beside else []
        named = [found] * bool(self.detection.get("detectors")) + extra
        idle = {
            f"{one.name} did not run. {one.reason}": "detector_skipped"
            for result in named
            for one in result.detectors
            if one.pvalue is None
        }
        ran = [(r, one) for r in (*extra, found) for one in r.detectors if one.pvalue is not None]
        return replace(
            trial,
            pvalues={one.name: one.pvalue for _, one in ran if one.pvalue is not None},
            flagged=None if found.pvalue is None else found.verdict == "unrepresentative",
            cleared=found.verdict == "consistent",
            notes={**trial.notes, **idle},
            detector_seconds={one.name: result.seconds[one.name] for result, one in ran},
            descriptions={n: t for r in (*extra, found) for n, t in r.descriptions.items()},
        )


def _digest(forgery: Forgery) -> str:
    parts = [forgery.rows, *(part for edit in forgery.edits for part in (edit.rows, edit.values))]
    numbers = np.concatenate([np.ravel(part) for part in parts], dtype="<f8")
    return hashlib.sha256(numbers.tobytes()).hexdigest()[:16]
