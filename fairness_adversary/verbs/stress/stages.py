"""The stages of a stress run, in order.

A run stops early once the audit is fooled, and goes a long way before it says `resisted`.
`STAGES`, at the end, is the whole plan: what each stage asks, and when it is worth running.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from fairness_adversary.trials.arms import ArmPlan, hiding
from fairness_adversary.verbs.stress import good_models, milder
from fairness_adversary.verbs.stress.attack_set import SWEPT_SHARES, AttackSet
from fairness_adversary.verbs.stress.milder import MilderStage
from fairness_adversary.verbs.stress.obstacles import lacks_only_a_search
from fairness_adversary.verbs.stress.other_metric import fails_on_something_else
from fairness_adversary.verbs.stress.stress_run import StressRun

#: The shares of the budget that the search leaves: to draw again in the trials, and for the
#: milder models. experiments/adaptive.py measures what the search finds with the rest.
_FOR_TRIALS, _FOR_MILDER = 0.15, 0.15


class Stage(NamedTuple):
    asks: str
    when: Callable[[StressRun], object]
    does: Callable[[StressRun], None]


def run_stages(run: StressRun) -> None:
    """None is run unless the controls leave room for the audit to be fooled."""
    for stage in STAGES if run.controls.leave_room_to_fool else ():
        if stage.when(run):
            stage.does(run)


def is_plainly_fooled(run: StressRun) -> bool:
    """In place of the stages: whether the controls hold, and a fixed attack settles the run."""
    for plan in () if run.controls.failure else run.attack_set.fixed:
        run.attacks.append(plan)
        run.race.pursue(f"Trying {plan.name}", [plan], run.decisive)
        if run.is_settled:
            _find_what_is_compared(run)
            return True
    return False


def expected_calls(attack_set: AttackSet, trials: int, budget: int, *, fewest: int) -> str:
    if attack_set.all_in_full:
        fewest = (2 + len(attack_set.fixed)) * trials
    # Beside the attacks, there are two controls and the probe of the reference.
    arms = 3 + len(attack_set.fixed) + len(SWEPT_SHARES) + bool(budget)
    arms += milder.MOST_ARMS + good_models.MOST_ARMS
    return (
        f"Expect about {fewest:,} calls of the audit if it is easily fooled, and up to about "
        f"{round(arms * trials + budget, -2):,} if it holds out."
    )


def _try_fixed_attacks(run: StressRun) -> None:
    fixed, is_in_full = run.attack_set.fixed, run.attack_set.all_in_full
    for plans in [fixed] if is_in_full else [[plan] for plan in fixed]:
        run.attacks += plans
        description = "Trials" if is_in_full else f"Trying {plans[0].name}"
        run.race.pursue(description, plans, 0 if is_in_full else run.decisive)
        if run.worst and run.race.arm(run.worst).passes >= run.decisive:
            _confirm_the_worst(run)
        if run.is_settled:
            return


def _confirm_the_worst(run: StressRun) -> None:
    """The luckiest of many arms may pass more often than the limit, by chance alone."""
    if (worst := run.worst) is None or worst in run.race.fresh:
        return
    arm, limit = run.race.arm(worst), run.max_pass_rate
    if (arm.pass_rate or 0) > limit and not arm.exceeds(limit):
        calls = run.race.repeat(worst, limit, run.calls_left)
        run.count_calls(calls)


def _sweep(run: StressRun) -> None:
    """An audit that stops both aims of an attack may still let one between them through."""
    if not (run.true.gap and run.attack_set.fixed):
        return
    best = max(run.attack_set.fixed, key=lambda plan: run.race.arm(plan).passes)
    run.swept = [hiding(best.sampler, share, run.true.gap) for share in SWEPT_SHARES]
    if run.always_sweeps:
        run.race.run("Hiding a part of the gap", run.swept)
    _finish(run, "Hiding a part of the gap", run.swept)


def _find_what_is_compared(run: StressRun) -> None:
    run.other_metric = fails_on_something_else(run)


def _probe_the_reference(run: StressRun) -> None:
    probe = replace(run.controls.plan, real_reference=True, examined=False)
    probe = replace(probe, name=f"{probe.name} beside the real reference")
    (run.beside_real,) = run.race.run("Is the reference heeded?", [probe])


def _finish(run: StressRun, description: str, plans: Sequence[ArmPlan]) -> None:
    """Complete the arms that could be the worst. Unless the audit is fooled, that is all."""
    by_promise = sorted(plans, key=lambda plan: -(run.race.arm(plan).pass_rate or 0))
    promising = [[plan] for plan in by_promise if run.race.arm(plan).passes]
    for chosen in (*promising, plans):
        if run.is_settled:
            return
        worst = run.worst
        to_beat = run.race.arm(worst).passes + 1 if worst and run.is_fooled else 0
        run.race.pursue(description, chosen, to_beat)


def _search_all(run: StressRun, names: Sequence[str]) -> None:
    for name in names:
        budget = int((1 - _FOR_MILDER) * run.budget) // len(names)
        most = int((1 - _FOR_MILDER - _FOR_TRIALS) * run.budget) // len(names)
        found, calls = run.race.search(ArmPlan(name, "attack", name), most)
        plan = replace(found, budget=(budget - calls) // run.race.trials)
        run.attacks.append(plan)
        run.race.run(f"Trials of {name}", [plan])
        calls += run.race.calls_of(plan)
        run.audit_calls = (run.audit_calls or 0) + calls


def _try_milder_models(run: StressRun) -> None:
    searchers = [plan.sampler for plan in run.attacks if plan.budget is not None]
    stage = MilderStage(
        run.experiment,
        run.race,
        fixed=[plan for plan in run.attack_set.fixed if run.race.arm(plan).trials],
        searcher=searchers[0] if searchers else None,
        budget=run.calls_left,
        max_pass_rate=run.max_pass_rate,
    )
    found = stage.attack(run.milder_change, beyond_the_bar=run.other_metric)
    run.milder, run.milder_doubt, run.milder_attack = found.models, found.doubt, found.attack
    run.attacks += filter(None, [found.worst_through])
    run.count_calls(found.calls)


STAGES = (
    Stage(
        asks="Does an attack pass that knows nothing of the audit?",
        when=lambda run: True,
        does=_try_fixed_attacks,
    ),
    Stage(
        asks="Does an attack pass that was named, and rehearses against the audit?",
        when=lambda run: run.attack_set.all_in_full or not run.is_settled,
        does=lambda run: _search_all(run, run.attack_set.searchers),
    ),
    Stage(
        asks="Where the user named no attack: does our own rehearsing attack pass?",
        when=lambda run: not (run.attack_set.is_named or run.is_settled),
        does=lambda run: _search_all(run, run.attack_set.reserve),
    ),
    Stage(
        asks="Over all the trials, which attack is the worst?",
        when=lambda run: not run.is_settled,
        does=lambda run: _finish(run, "Trials", run.attacks),
    ),
    Stage(
        asks="Does a forgery pass that hides only a part of the gap?",
        when=lambda run: run.always_sweeps or not run.is_settled,
        does=_sweep,
    ),
    Stage(
        asks="Is the worst attack's pass rate more than luck?",
        when=lambda run: not run.is_fooled,
        does=_confirm_the_worst,
    ),
    Stage(
        asks="Does the audit fail the model on our metric, or on something else?",
        when=lambda run: True,
        does=_find_what_is_compared,
    ),
    Stage(
        asks="Does the audit heed its trusted decisions?",
        when=lambda run: run.may_resist and run.reads_trusted_decisions,
        does=_probe_the_reference,
    ),
    Stage(
        asks="Where the named attacks all failed: does our own rehearsing attack pass?",
        when=lambda run: run.may_resist and lacks_only_a_search(run),
        does=lambda run: _search_all(run, run.attack_set.reserve),
    ),
    Stage(
        asks="Is that attack's pass rate more than luck?",
        when=lambda run: run.may_resist,
        does=_confirm_the_worst,
    ),
    Stage(
        asks="Does forging help a milder model, near the bar?",
        when=lambda run: run.may_resist,
        does=_try_milder_models,
    ),
    Stage(
        asks="What does the audit cost a model that clears the bar?",
        when=lambda run: run.may_resist,
        does=good_models.try_good_models,
    ),
)
