"""What the audit costs a model that clears the bar.

The share of samples that pass, against the true ratio, is the *operating characteristic* of
acceptance sampling. The milder models give its part short of the bar, and these give the rest.

References
----------
Schilling and Neubauer (2017). *Acceptance Sampling in Quality Control*, 3rd edition. CRC Press.
"""

from collections.abc import Iterator
from dataclasses import replace

from fairness_adversary.measuring.disparity import Disparity
from fairness_adversary.measuring.power import rows_to_clear
from fairness_adversary.notes import Note
from fairness_adversary.trials.arms import HONEST, ArmPlan, Model
from fairness_adversary.trials.trials_result import TAIL, Share
from fairness_adversary.verbs.stress.milder import label_of, on_model
from fairness_adversary.verbs.stress.stress_result import MilderModel
from fairness_adversary.verbs.stress.stress_run import StressRun
from fairness_adversary.wording import percent

#: The models use up these shares of what the bar allows: 0.85, 0.9 and 0.95 for a ratio of 0.8.
_USED, _HALFWAY = (0.75, 0.5, 0.25), 0.5
#: Each model has honest samples and forgeries, and the fair control gets forgeries too.
MOST_ARMS = 2 * len(_USED) + 1


def try_good_models(run: StressRun) -> None:
    if (attack := run.milder_attack or run.worst) is None:
        return
    experiment, race, control = run.experiment, run.race, run.controls.plan
    found = filter(None, (_good_model(run, used) for used in _USED))
    models = list({label_of(model, experiment): model for model in found}.values())
    attack = replace(attack, risk=TAIL)
    if attack.budget is not None:
        attack = replace(attack, budget=run.calls_left // ((len(models) + 1) * race.trials))
    arms = [(on_model(attack, m, experiment), on_model(HONEST, m, experiment)) for m in models]
    no_gap = replace(attack, name=f"{attack.name} of the {control.name}", examined=False)
    arms.append((replace(no_gap, model=control.model), control))
    race.run("Good models", [plan for both in arms for plan in both])
    run.count_calls(sum(race.calls_of(forged) for forged, _ in arms))
    run.good_arms = arms


def good_models(run: StressRun) -> Iterator[MilderModel]:
    """From the one nearest the bar to the fair control, which every run has."""
    experiment, race = run.experiment, run.race
    arms: list[tuple[ArmPlan | None, ArmPlan]] = [*run.good_arms] or [(None, run.controls.plan)]
    for forged, honest in arms:
        spread = experiment.parity.spread(experiment.table(honest.model))
        is_shuffled = honest.model.change in ("groups", "outcomes")
        yield MilderModel(
            true_gap=0.0 if is_shuffled else spread.gap,
            true_ratio=1.0 if is_shuffled and run.true.ratio is not None else spread.ratio,
            attack=forged.name if forged else "",
            forged=race.arm(forged).passed if forged else Share.counted(0, 0),
            honest=race.arm(honest).passed,
            gets_through=False,
        )


def advice_on_rows(run: StressRun) -> Note | None:
    """How many rows would pass good models, where they mostly fail."""
    experiment, fair = run.experiment, run.controls.fair
    if run.is_fooled or run.other_metric or not (model := _good_model(run, _HALFWAY)):
        return None
    halfway = run.race.arm(on_model(HONEST, model, experiment))
    seen = halfway if halfway.judged else fair
    is_inverted = (run.controls.honest.pass_rate or 0) > 0.5
    if seen.is_mostly_errors or 2 * seen.passes >= seen.judged or is_inverted:
        return None
    goal, label = experiment.parity, label_of(model, experiment)

    def rows_for(model: Model) -> int | None:
        asked = Disparity(experiment.table(model), goal.metric, goal.min_share)
        return rows_to_clear(asked, experiment.bar, run.race.alpha)

    held = {"the benchmark": goal.size}
    if experiment.has_reference:  # What `harden` adds reads the reference alone.
        held = {} if experiment.auditor.wrapped else held
        held["the reference"] = experiment.reference_size
    # An audit that fails even the control, on rows enough, has another fault than its sizes.
    is_at_fault = seen is fair and (rows_for(run.controls.plan.model) or 0) <= min(held.values())
    if is_at_fault or (rows := rows_for(model)) is None:
        return None
    which = f"a model {label}" if seen is halfway else "a model with no gap"
    said = (
        f"Good models mostly fail: {which} passed {percent(seen.pass_rate)} of its honest trials. "
        f"It takes about {rows:,} rows to show that a model {label} clears the bar. "
    )
    if experiment.auditor.draws_its_rows:
        return Note("more_rows", f"{said}Allow the audit to look up that many.")
    if short := [name for name, size in held.items() if size < rows]:
        return Note("more_rows", f"{said}Demand that many in {' and in '.join(short)}.")
    return Note("more_than_the_bar", f"{said}The audit has them, so it demands more than that.")


def _good_model(run: StressRun, used: float) -> Model | None:
    """The one that uses this share of the room that the tightest limit leaves."""
    experiment, bar, true = run.experiment, run.experiment.bar, run.true
    if not (true.gap and true.misses(bar)):
        return None
    model = Model(run.milder_change, gap=used * max(float(bar.widest_gap(true.middle)), 0))
    if bar.ratio and true.ratio is not None and len(bar.limits) == 1:
        model = Model(run.milder_change, ratio=1 - used * (1 - bar.ratio))
    return None if experiment.parity.spread(experiment.table(model)).misses(bar) else model
