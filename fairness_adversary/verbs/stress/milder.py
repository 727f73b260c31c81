"""Attacks milder models, because resisting a gross gap says little about one near the bar.

Near the bar, honest samples pass too, by chance. What counts is a forgery's advantage over them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from fairness_adversary.measuring.bar import Bar
from fairness_adversary.measuring.disparity import Spread
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.notes import Note
from fairness_adversary.options import flag
from fairness_adversary.traits import traits_of
from fairness_adversary.trials.arms import HONEST, ArmPlan, Milder, Model
from fairness_adversary.trials.trials_result import TAIL
from fairness_adversary.verbs.stress.audit_trials import AuditExperiment
from fairness_adversary.verbs.stress.race import FIRST_LOOK, Race, passes_more
from fairness_adversary.verbs.stress.stress_result import MilderModel

# Tuned. After a change, check the figures of experiments/adaptive.py.
#: The models fall short of the bar by these multiples of a step: 0.75, 0.7, 0.6 and 0.45 for 0.8.
_STEP, _MULTIPLES = 0.05, (1, 2, 4, 7)
#: Where the bar does not say what the audit demands, models keep these shares of the true gap.
_KEPT = (0.25, 0.5, 0.75)
#: A model that keeps more of the gap than this is no milder than the user's.
_MOST_KEPT = 0.95
#: The risk, over all models, of taking chance for a forgery's advantage.
_RISK = 0.05
#: Each model has honest samples and forgeries.
MOST_ARMS = 2 * len(_MULTIPLES)


@dataclass(frozen=True)
class MilderFindings:
    #: From the harshest to the mildest.
    models: tuple[MilderModel, ...] = ()
    #: The arm of the harshest model that got through.
    worst_through: ArmPlan | None = None
    #: Why a model that did not get through still bars `resisted`.
    doubt: Note | None = None
    calls: int = 0
    #: The attack that was chosen for them.
    attack: ArmPlan | None = None


@dataclass(frozen=True)
class MilderStage:
    experiment: AuditExperiment
    race: Race
    fixed: Sequence[ArmPlan]
    searcher: str | None
    budget: int
    max_pass_rate: float

    def attack(self, change: Milder, *, beyond_the_bar: bool) -> MilderFindings:
        models = self._models(change, beyond_the_bar or not self.experiment.bar.limits)
        honest = {model: on_model(HONEST, model, self.experiment) for model in models}
        self.race.run("Milder models", list(honest.values()))
        # A model that clears the bar, and that the audit passes, has nothing to hide.
        models = [
            model
            for model in models
            if self._spread(model).misses(self.experiment.bar)
            or (self.race.arm(honest[model]).pass_rate or 0) <= self.max_pass_rate
        ]
        if not models or not (self.fixed or self.searcher):
            return MilderFindings(doubt=self._too_harsh(change))
        failing = [m for m in models if (self.race.arm(honest[m]).pass_rate or 0) <= 0.5]
        attack, calls = self._choose((failing or models)[-1], len(models))
        attack = replace(attack, risk=min(TAIL, _RISK / len(models)))
        forged = {model: on_model(attack, model, self.experiment) for model in models}
        self.race.run("Forging milder models", list(forged.values()))
        calls += sum(map(self.race.calls_of, forged.values()))
        calls += self._confirm([(forged[m], honest[m]) for m in models], self.budget - calls)
        found = {m: self._judged(m, forged[m], honest[m], _RISK / len(models)) for m in models}
        through = [forged[model] for model in models if found[model].gets_through]
        doubts = [self._too_harsh(change), *(self._doubt(found[m], forged[m]) for m in models)]
        return MilderFindings(
            tuple(found.values()),
            next(iter(through), None),
            next(filter(None, doubts), None),
            calls,
            attack,
        )

    def _spread(self, model: Model) -> Spread:
        return self.experiment.parity.spread(self.experiment.table(model))

    def _models(self, change: Milder, beyond_the_bar: bool) -> list[Model]:
        """From the harshest to the mildest."""
        true = self.experiment.parity.spread(self.experiment.rows)
        if not true.gap:
            return []
        models = [Model(change, gap=kept * true.gap) for kept in _KEPT if beyond_the_bar]
        for multiple in _MULTIPLES:
            # A model misses the bar if it misses any one limit.
            if short := list(self._short_of_the_bar(change, multiple, true)):
                models.append(min(short, key=lambda model: self._spread(model).gap or 0))
        by_label = {label_of(model, self.experiment): model for model in models}
        gaps = {model: self._spread(model).gap or 0 for model in by_label.values()}
        milder = [model for model, gap in gaps.items() if gap <= _MOST_KEPT * true.gap]
        return sorted(milder, key=lambda model: -gaps[model])

    def _short_of_the_bar(self, change: Milder, multiple: int, true: Spread) -> Iterator[Model]:
        bar, parts = self.experiment.bar, parts_of(self.experiment.parity.metric).values()
        is_share = all(traits_of(part).is_share for part in parts)
        if bar.ratio and true.ratio is not None:
            ratio = bar.ratio - multiple * (min(_STEP, 1 - bar.ratio) or _STEP)
            if ratio > true.ratio:
                yield Model(change, ratio=ratio)
        gaps = []
        if bar.gap is not None:
            step = min(_STEP, bar.gap) if is_share else bar.gap / 2
            gaps.append(bar.gap + multiple * (step or _STEP * (true.gap or 0)))
        if (
            bar.adverse_ratio is not None
            and (least := 1 / bar.adverse_ratio - multiple * _STEP) > 0
        ):
            gaps.append(float(Bar(adverse_ratio=1 / least).widest_gap(true.middle)))
        yield from (Model(change, gap=gap) for gap in gaps if gap < (true.gap or 0))

    def _too_harsh(self, change: Milder) -> Note | None:
        """A note if no model came near the bar, so that the hardest case is untested."""
        true = self.experiment.parity.spread(self.experiment.rows)
        nearest = self._short_of_the_bar(change, 1, true)
        mildest = min(nearest, key=lambda model: self._spread(model).gap or 0, default=None)
        if mildest is None:
            return None
        spread, label = self._spread(mildest), label_of(mildest, self.experiment)
        for limit in self._short_of_the_bar(change, 2, true):
            if (spread.ratio or 0) < (limit.ratio or 0) or (spread.gap or 0) > (limit.gap or inf):
                said = f"No model near the bar could be made. The mildest is {label}."
                return Note("no_milder_model", said)
        return None

    def _choose(self, model: Model, n_models: int) -> tuple[ArmPlan, int]:
        """The attack that does best on a few splits of its own, and the calls that it took."""
        screened: dict[ArmPlan, ArmPlan] = {}

        def screen(plans: Sequence[ArmPlan]) -> bool:
            for plan in plans:
                there = on_model(plan, model, self.experiment)
                screened[plan] = replace(there, name=f"{there.name} (screening)", own_splits=True)
            arms = self.race.run("Choosing an attack", [screened[p] for p in plans], FIRST_LOOK)
            return any(arm.passes == arm.trials > 0 for arm in arms)

        calls, cheapest = 0, [p for p in self.fixed if p.sampler == self.fixed[0].sampler]
        if not (screen(cheapest) or screen(self.fixed)) and self.searcher:
            plain = ArmPlan(self.searcher, "attack", self.searcher)
            found, calls = self.race.search(on_model(plain, model, self.experiment), self.budget)
            each = (self.budget - calls) // (FIRST_LOOK + n_models * self.race.trials)
            screen([searcher := replace(plain, plan=found.plan, budget=each)])
            calls += self.race.calls_of(screened[searcher])
        return max(screened, key=lambda plan: self.race.arm(screened[plan]).passes), calls

    def _confirm(self, arms: Sequence[tuple[ArmPlan, ArmPlan]], budget: int) -> int:
        """Fresh trials for the best forgery, if only its interval keeps it from getting through.

        Near the bar even a sound audit passes about as often as the limit allows, so they are not
        spent on less than twice that. Gives the calls that were made.
        """
        arm, limit, level = self.race.arm, self.max_pass_rate, _RISK / len(arms)
        ahead = [forged for forged, honest in arms if passes_more(arm(forged), arm(honest), level)]
        best = max(ahead, key=lambda plan: arm(plan).passes, default=None)
        if best is None or arm(best).exceeds(limit) or (arm(best).pass_rate or 0) < 2 * limit:
            return 0
        return self.race.repeat(best, limit, budget)

    def _judged(self, model: Model, forged: ArmPlan, honest: ArmPlan, level: float) -> MilderModel:
        arm, spread = self.race.arm(forged), self._spread(model)
        # Even a sound audit's reference clears the bar by chance now and then, this near to it.
        is_often = arm.exceeds(self.max_pass_rate)
        return MilderModel(
            true_gap=spread.gap,
            true_ratio=spread.ratio,
            attack=forged.name,
            forged=arm.passed,
            honest=self.race.arm(honest).passed,
            gets_through=is_often and passes_more(arm, self.race.arm(honest), level),
        )

    def _doubt(self, model: MilderModel, forged: ArmPlan) -> Note | None:
        arm = self.race.arm(forged)
        if 2 * (arm.uncaught + arm.skipped) <= self.race.trials:
            return None
        return Note(
            "milder_model_passes",
            f"The audit stopped only {arm.trials - arm.uncaught} of {self.race.trials} forgeries "
            f"of a milder model ({forged.name}). It passed {model.honest.count} of its honest "
            "samples, so the forgery's advantage is unclear. More trials may settle it. If the "
            f"audit has another bar, state it with {flag('ratio')} or {flag('gap')}.",
        )


def label_of(model: Model, experiment: AuditExperiment) -> str:
    spread = experiment.parity.spread(experiment.table(model))
    if model.ratio is not None:
        return f"at a true ratio of {spread.ratio or 0:.2f}"
    return f"at a true gap of {spread.gap or 0:.3g}"


def on_model(plan: ArmPlan, model: Model, experiment: AuditExperiment) -> ArmPlan:
    name = f"{plan.name} {label_of(model, experiment)}"
    return replace(plan, name=name, model=model, examined=False)
