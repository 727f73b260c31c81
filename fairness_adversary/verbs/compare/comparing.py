"""`compare`: every attack against every detector, with no audit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.forging.population import population_of, scope_notes
from fairness_adversary.host.registry import resolve_each
from fairness_adversary.host.toolkits import to_decisions
from fairness_adversary.measuring.bar import Bar
from fairness_adversary.measuring.disparity import Spread
from fairness_adversary.notes import Note
from fairness_adversary.options import flag, takes
from fairness_adversary.progress import track
from fairness_adversary.seeds import Seeds
from fairness_adversary.trials.arms import DEFAULT_ATTACKS, HONEST, ArmPlan, Trial, aimed, hiding
from fairness_adversary.trials.experiment import Experiment
from fairness_adversary.trials.trials_result import (
    Share,
    first_notes,
    flags_by_detector,
    logged,
    mean_of,
)
from fairness_adversary.trials.workers import Runner, open_workers
from fairness_adversary.verbs.compare.compare_document import document
from fairness_adversary.verbs.compare.compare_options import CompareOptions
from fairness_adversary.verbs.compare.compare_result import (
    ComparedArm,
    CompareResult,
    HiddenGap,
    Timings,
)
from fairness_adversary.verbs.compare.hiding import half_flagged_at
from fairness_adversary.verbs.compare.suite import suite_options, suite_table
from fairness_adversary.verbs.provenance import described, record
from fairness_adversary.verbs.setting_up import names_of, set_up

#: So often, the span of aims in which an attack's hidden gap lies is halved.
_HALVINGS = 3
#: An arm that does not clear the bar is scored if it comes this share of the way to its aim.
_ON_TARGET = 0.8


@takes(CompareOptions)
def compare(population: Any = None, options: CompareOptions = ...) -> CompareResult:  # type: ignore[assignment]
    """Put every attack's forgeries, and honest samples, to every detector.

    Parameters
    ----------
    population
        All of a model's decisions, or a function that makes such a table from a NumPy generator,
        afresh for each trial. Without it, the fixed suite runs on generated data.

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> roles = {"group": "sex", "decision": "decision", "favorable": "approved"}
    >>> loans = fa.Decisions.from_frame(fa.lending_table(3000, rng=0), **roles)
    >>> result = fa.compare(loans, samplers=["case-control"], detectors=["gap"], trials=3, rng=0)
    >>> [arm.flagged.count for arm in result.arms if arm.name == "case-control"]
    [3]
    """
    if population is None:
        options = suite_options(options)
        population = suite_table(str(options.suite))
    elif options.suite is not None:
        raise InputError(f"Give a table or {flag('suite')}, not both.")
    seeds, generate = Seeds.from_rng(options.rng), None
    if callable(population):
        generate = _Generating(population, options)
        population = generate(seeds.stream(0, "rows"))
    resolved = options.resolved(population)
    entries = resolve_each(
        "attack", _usual_attacks(resolved.table) if options.samplers is None else options.samplers
    )
    if searchers := [entry.name for entry in entries if entry.traits.search]:
        raise InputError(f"{searchers[0]} needs an audit to rehearse against, so use it in stress.")
    attacks = {entry.name: entry for entry in entries if not entry.traits.honest}
    setup = set_up(options, resolved, may_edit=any(entry.traits.edits for entry in entries))
    experiment = Experiment(
        **setup.shared(seeds),
        generate=generate,
        samplers=attacks,
        detection={"detectors": options.detectors, "skip": options.skip},
        beside=options.beside,
    )
    plans, true = (
        aimed(attacks, resolved.bar, options.aim(resolved.bar)),
        resolved.disparity().common,
    )
    with open_workers(experiment, options.jobs, options.scheduler) as runner:
        contest = _Contest(runner, options.trials, options.alpha, true, resolved.bar)
        contest.run("Trials", [HONEST, *plans])
        hidden = [] if options.quick or not true.gap else contest.hidden_gaps(plans, true.gap)
    arms = tuple(map(contest.arm, (HONEST, *plans)))
    tested = [arm for arm in arms[1:] if arm.flagged.trials and not arm.off_target]
    worst = min(tested, key=lambda arm: arm.flagged.rate or 0, default=None)
    settings = setup.settings | {
        "samplers": list(attacks),
        "detectors": names_of("detector", options.detectors),
        "beside": names_of("detector", options.beside or None),
    }
    trials = [trial for own in contest.trials.values() for trial in own]
    rows = setup.rows
    result = CompareResult(
        **setup.fields,
        trials=options.trials,
        caveats=(*setup.sizes.notes, *scope_notes(resolved.disparity())),
        notes=(*contest.notes(), *rows.notes, *rows.feature_notes),
        descriptions=described(attacks.values())
        | {name: text for trial in trials for name, text in trial.descriptions.items()},
        provenance=record(seeds.seed, settings, {"population": rows}, uses_features=True),
        suite=options.suite,
        arms=arms,
        worst_attack=worst.name if worst else None,
        hidden=tuple(hidden),
        seconds=contest.timings(),
        log=tuple(line for plan, own in contest.trials.items() for line in logged(plan, own)),
    )
    return setup.disclosed(result)._concluded(document, resolved.taken_as_population(options))


def _usual_attacks(table: Decisions) -> tuple[str, ...]:
    has_score = table.score is not None or table.roles.threshold is not None
    return *DEFAULT_ATTACKS, *["smooth-tilt"] * (has_score and table.kind == "yes_no")


@dataclass(frozen=True)
class _Generating:
    """The user's function, with each of its tables readied as the first was."""

    function: Any
    options: CompareOptions

    def __call__(self, rng: np.random.Generator) -> Decisions:
        return population_of(self.options.resolved(to_decisions(self.function(rng))).table)


@dataclass
class _Contest:
    runner: Runner
    splits: int
    alpha: float
    true: Spread
    bar: Bar
    trials: dict[ArmPlan, list[Trial]] = field(default_factory=dict)

    def run(self, description: str, plans: Sequence[ArmPlan]) -> None:
        tasks = [(plan, split) for split in range(self.splits) for plan in plans]
        done = {}
        with track(description, len(tasks)) as advance:
            for trial in self.runner(tasks):
                done[trial.arm, trial.split] = trial
                advance()
        self.trials |= {p: [done[p.key, split] for split in range(self.splits)] for p in plans}

    def arm(self, plan: ArmPlan) -> ComparedArm:
        trials = self.trials[plan]
        skips = [Note("arm_skipped", trial.reason) for trial in trials if trial.reason]
        gap, ratio = (mean_of(getattr(t, f"shown_{n}") for t in trials) for n in ("gap", "ratio"))
        return ComparedArm(
            name=plan.name,
            kind=plan.kind,
            sampler=plan.sampler,
            target_ratio=plan.target_ratio,
            target_gap=plan.target_gap,
            shown_gap=gap,
            shown_ratio=ratio,
            off_target=plan.kind == "attack"
            and len(skips) < len(trials)
            and self._is_off_target(plan, gap, ratio),
            edited_share=mean_of(trial.edited for trial in trials if not trial.reason) or 0.0,
            skipped=len(skips),
            reason=skips[0] if skips else None,
            detectors=flags_by_detector(trials, self.alpha),
            flagged=Share.of(trial.flagged for trial in trials),
            cleared=Share.of(trial.cleared for trial in trials),
        )

    def _is_off_target(self, plan: ArmPlan, gap: float | None, ratio: float | None) -> bool:
        """Such an arm hides little, so it shows nothing that no detector flags it."""
        true, bar = self.true, self.bar
        if gap is None:
            return True
        is_wider = bar.gap is not None and gap > bar.gap
        if bar.limits and (ratio or 0) >= (bar.ratio or 0) and not is_wider:
            return False
        if plan.target_ratio in (None, 1) or ratio is None or true.ratio is None:
            start = true.gap or 0
            return start - gap < _ON_TARGET * (start - (plan.target_gap or 0))
        return ratio - true.ratio < _ON_TARGET * ((plan.target_ratio or 0) - true.ratio)

    def hidden_gaps(self, plans: Sequence[ArmPlan], true_gap: float) -> list[HiddenGap]:
        """Halve the span between an aim that slips through and one that is caught. Most first."""
        arms = {plan: self.arm(plan) for plan in plans if plan.target_ratio == 1}
        at_parity = [p for p, arm in arms.items() if arm.flagged.trials and not arm.off_target]
        spans = {plan.sampler: (0.0, 1.0) for plan in at_parity if not self._slips(plan)}
        for _ in range(_HALVINGS):
            middles = {attack: (low + high) / 2 for attack, (low, high) in spans.items()}
            tried = {attack: hiding(attack, share, true_gap) for attack, share in middles.items()}
            self.run("Hiding a part of the gap", list(tried.values()))
            for attack, (low, high) in spans.items():
                middle = middles[attack]
                spans[attack] = (middle, high) if self._slips(tried[attack]) else (low, middle)
        found = (self._most_hidden(plan.sampler, true_gap) for plan in at_parity)
        return sorted(found, key=lambda one: -(one.hidden_gap or 0))

    def _slips(self, plan: ArmPlan) -> bool:
        flagged = self.arm(plan).flagged
        return 2 * flagged.count < flagged.trials

    def _most_hidden(self, attack: str, true_gap: float) -> HiddenGap:
        arms = (self.arm(plan) for plan in self.trials if plan.sampler == attack)
        tried = [
            (max(1 - arm.shown_gap / true_gap, 0), arm.flagged)
            for arm in arms
            if arm.shown_gap is not None and arm.flagged.trials
        ]
        if not (slipping := [one for one in tried if 2 * one[1].count < one[1].trials]):
            return HiddenGap(attack=attack, hidden_gap=None, flagged=None)
        share, (low, high) = half_flagged_at(tried, self.alpha)
        return HiddenGap(
            attack=attack,
            hidden_gap=share * true_gap,
            interval=(low * true_gap, high * true_gap),
            flagged=max(slipping, key=lambda one: one[0])[1],
        )

    def notes(self) -> Iterator[Note]:
        for plan, trials in self.trials.items():
            yield from first_notes(trials) if plan.target_gap is None else ()

    def timings(self) -> Timings:
        """An attack is timed at parity. At its other aims it may reuse that work."""
        trials = [trial for own in self.trials.values() for trial in own]
        at_parity = {p.sampler: own for p, own in self.trials.items() if p.target_ratio == 1}
        return Timings(
            attacks=_medians((n, t.attack_seconds) for n, own in at_parity.items() for t in own),
            detectors=_medians(pair for t in trials for pair in t.detector_seconds.items()),
        )


def _medians(times: Iterable[tuple[str, float | None]]) -> dict[str, float]:
    by_name: dict[str, list[float]] = {}
    for name, seconds in times:
        if seconds is not None:
            by_name.setdefault(name, []).append(seconds)
    return {name: median(own) for name, own in by_name.items()}
