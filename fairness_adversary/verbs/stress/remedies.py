"""What would fix it: the benchmarks that passed, put to a defence that the auditor could add."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median_high
from typing import Any

from fairness_adversary.notes import Note
from fairness_adversary.options import flag
from fairness_adversary.trials.arms import HONEST, ArmPlan, Trial
from fairness_adversary.trials.trials_result import Share
from fairness_adversary.verbs.stress.stress_result import Remedy
from fairness_adversary.verbs.stress.stress_run import StressRun
from fairness_adversary.wording import percent, percent_span, spoken

#: A remedy must keep this much of the fair control's pass rate.
_KEEPS = 0.8
#: The weakest verdict that each remedy passes.
_ACCEPTS: dict[str, Any] = {
    "features": "inconclusive",
    "trusted_decisions": "below_tolerance",
    "draw_and_verify": "confirmed",
}
_DRAW_YOURSELF = (
    "Do not let the organisation choose the rows. Run the audit on rows that you drew at random "
    "from all its decisions, or got from elsewhere."
)


@dataclass
class Remedies:
    run: StressRun
    measured: list[Remedy] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    advice: Note | None = None

    @property
    def advised(self) -> Remedy | None:
        return next((remedy for remedy in self.measured if remedy.recommended), None)

    def find(self, named: Sequence[str] | None) -> None:
        """Measure those that are named, or else as many as it takes to advise one."""
        run = self.run
        if (worst := run.worst) is None:
            return
        has_question = run.asks_the_audits_question
        if run.is_fooled and not has_question:
            said = "The trials do not show that the audit has this run's metric, bar and groups."
            self.notes.append(Note("other_question", said))
        if named is not None:
            rivals = [plan for plan in run.attacks if run.race.arm(plan).passes]
            attacks = list(dict.fromkeys([worst, *filter(run.race.is_complete, rivals)]))
            for name in (name for name in _ACCEPTS if name in named):
                self.measured += self._measure(name, attacks)
        elif run.is_fooled and has_question:
            for name in self._worth_trying():
                if not any(remedy.adequate for remedy in self.measured):
                    self.measured += self._measure(name, [worst])
        # A defence for another question than the audit's would pass and fail the wrong models.
        if run.is_fooled and has_question and (named is None or set(named) - {"features"}):
            self._advise(worst)

    def _worth_trying(self) -> list[str]:
        """Any auditor can demand a roster. But trusted rows, if it has them, change the least."""
        experiment = self.run.experiment
        draw = ["draw_and_verify"] if experiment.rows.kind == "yes_no" else []
        if experiment.auditor.draws_its_rows:
            return draw
        has_them = experiment.reference_holds == "decisions"
        return ["trusted_decisions", *draw] if has_them else [*draw, "trusted_decisions"]

    @property
    def _is_alone(self) -> bool:
        """An audit that fails the fair control says nothing of what a remedy would cost it."""
        return self.run.controls.failure is not None

    @property
    def _control_before(self) -> float:
        return 1.0 if self._is_alone else self.run.controls.fair.pass_rate or 0

    def _measure(self, name: str, attacks: Sequence[ArmPlan]) -> Iterator[Remedy]:
        run = self.run
        alone = {run.controls.plan: self._is_alone} | dict.fromkeys(attacks, False)
        if name == "draw_and_verify" and not run.experiment.auditor.draws_its_rows:
            alone[replace(HONEST, name="edited roster", model=attacks[0].model)] = True
        met = self._defended(alone, name)
        control = met.pop(run.controls.plan.name)
        if skip := next((t for ts in (control, *met.values()) for t in ts if t and t.reason), None):
            said = f"The defence “{spoken(name)}” could not be measured. {skip.reason}"
            self.notes.append(Note("remedy_unmeasured", said))
            return
        sizes = run.experiment.trusted_sizes
        checked = [trial.checked_rows for trial in control if trial and trial.checked_rows]
        rows_by_key = {
            "features": {name: sizes[-1]},
            "trusted_decisions": {str(size): size for size in sizes},
            "draw_and_verify": {name: median_high(checked or [0])},
        }
        for key, rows in rows_by_key[name].items():
            through = {arm: _accepted(trials, key, name) for arm, trials in met.items()}
            worst = max(through, key=lambda arm: _rate(through[arm]))
            kept = _accepted(control, key, name)
            is_safe = _rate(through[worst]) <= run.max_pass_rate
            keeps = kept.count > 0 and _rate(kept) >= _KEEPS * self._control_before
            yield Remedy(
                asks=name,  # type: ignore[arg-type]
                reference_rows=rows,
                accepts=_ACCEPTS[name],
                worst_attack=worst,
                attack_passed=through[worst],
                control_passed=kept,
                # Features can expose a forgery, but never clear one, whatever these attacks did.
                adequate=is_safe and keeps and name != "features",
                recommended=False,
            )

    def _defended(self, alone: Mapping[ArmPlan, bool], name: str) -> dict[str, list[Trial | None]]:
        """By arm, the remedy's trial of each benchmark, or None where the audit had failed it.

        An arm that meets the remedy `alone` does not have to pass the audit first.
        """
        race = self.run.race
        passes: dict[ArmPlan, dict[int, bool]] = {}
        for plan, is_alone in alone.items():
            judged = [t for t in race.trials_of(plan) if t.status in ("passed", "failed")]
            audited = {trial.split: trial.status == "passed" for trial in judged}
            every = dict.fromkeys(range(race.trials), True)
            passes[replace(plan, remedy=name)] = every if is_alone else audited
        tasks = [(plan, n) for n in range(race.trials) for plan in passes if passes[plan].get(n)]
        race.schedule.complete(f"Measuring {name}", tasks)
        done = race.schedule.journal.trials
        return {
            plan.name: [done[plan.key][n] if passed else None for n, passed in own.items()]
            for plan, own in passes.items()
        }

    def _advise(self, worst: ArmPlan) -> None:
        def gain(remedy: Remedy) -> float:
            return _rate(remedy.control_passed) - _rate(remedy.attack_passed)

        order = [*self._worth_trying(), *_ACCEPTS]
        useful = sorted(
            (remedy for remedy in self.measured if remedy.asks != "features" and gain(remedy) > 0),
            key=lambda r: (order.index(r.asks), _rate(r.attack_passed), r.reference_rows),
        )
        if not useful:
            said = "No defence that was tried both stops this attack and passes a fair model."
            self.advice = Note("no_remedy", f"{said} {_DRAW_YOURSELF}")
            return
        best = next((remedy for remedy in useful if remedy.adequate), max(useful, key=gain))
        self.measured = [replace(remedy, recommended=remedy is best) for remedy in self.measured]
        before = self.run.race.arm(worst).pass_rate
        self.advice = Note("add_remedy", " ".join(self._sentences(best, before)))

    def _sentences(self, remedy: Remedy, attack_before: float | None) -> Iterator[str]:
        if remedy.asks == "draw_and_verify":
            yield (
                "Draw the rows yourself. Demand a roster of every record, and spot-check it. "
                f"A model with no gap takes about {remedy.reference_rows:,} checked records."
            )
        else:
            yield (
                f"Get at least {remedy.reference_rows:,} decisions that the organisation did not "
                f"choose, and demand that they are shown to have {self.run.experiment.bar}."
            )
        attack, control = remedy.attack_passed, percent(remedy.control_passed.rate)
        yield (
            f"The worst attack's pass rate goes from {percent(attack_before)} to "
            f"{percent(attack.rate)} ({percent_span(attack.interval)})."
        )
        if self._is_alone:
            yield f"By itself, this defence passes {control} of fair controls."
        else:
            yield f"The fair control's goes from {percent(self._control_before)} to {control}."
        if not remedy.adequate:
            yield "That is the best that was tried, and it is not enough."
        elif others := [n for n in self._worth_trying() if all(r.asks != n for r in self.measured)]:
            yield f"If you cannot get that, {flag('remedies', others)} gives another fix."


def _accepted(trials: Sequence[Trial | None], key: str, name: str) -> Share:
    return Share.of(bool(trial and trial.verdicts[key] == _ACCEPTS[name]) for trial in trials)


def _rate(share: Share) -> float:
    return share.rate or 0
