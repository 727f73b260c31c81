"""The finding, and what a page says around it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairness_adversary.reports.notation import Notation, level, said_once
from fairness_adversary.reports.sections import Section
from fairness_adversary.reports.story import NO_LEGAL_FINDING, Story, examined, subject_of, terms
from fairness_adversary.verbs.stress.stress_sections import milder_models, passes, tally, truth_of
from fairness_adversary.wording import counted, percent, percent_span, spoken

if TYPE_CHECKING:
    from fairness_adversary.verbs.stress.stress_result import Arm, StressResult

_SETTING = (
    "An organisation under audit can choose which of its model's decisions to hand over. This "
    "test plays such an organisation: it forges that sample, the benchmark, so that the gap "
    "between groups looks smaller than it is."
)
_ATTACKERS = {
    "select": "an attacker who chooses rows but edits none",
    "edit": "an attacker who chooses rows and edits cells",
}


def state(result: StressResult, lay: bool) -> Iterator[str]:
    worst, attacker = result.worst_arm, _ATTACKERS[result.attacker]
    notation = Notation.of(result.metric, lay=lay)
    if worst is None:
        cause = "no attack got a verdict" if result.controls_hold else "the controls failed"
        yield from (f"No conclusion about {attacker}, because {cause}.", *result.reasons)
        return
    held = f"the {subject_of(result, result.metric)} to {result.bar}"
    yield {
        "fooled": f"The audit was fooled by {attacker}.",
        "resisted": f"The audit held {held}, against {attacker}.",
        "inconclusive": f"Inconclusive against {attacker}.",
    }[result.outcome]
    interval = f"95% interval {percent_span(worst.interval)}"
    if worst.passes:
        yield f"The worst attack, {worst.name}, passed {tally(worst)} trials ({interval})."
        yield from _what_it_hid(result, worst, notation)
    else:
        yield f"No attack passed in {counted(worst.judged, 'trial')} ({interval})."
    if result.outcome == "fooled":
        if worst.edited_share:
            yield f"It edited one cell in {worst.edited_share:.1%} of the rows."
        return
    if result.audit_calls is not None:
        calls = counted(result.audit_calls, "time")
        yield f"That includes a search that rehearsed against the audit {calls}."
    elif result.outcome == "resisted":  # Only an earlier release said this without a search.
        yield "No attack that knows the audit was tried, and one may well pass."
    if result.milder and result.outcome == "resisted":
        mildest = result.milder[-1]
        yield (
            f"No milder model got through either: at {truth_of(mildest, result, notation)}, "
            f"{mildest.forged.count} of {mildest.forged.trials} forgeries passed, and "
            f"{mildest.honest.count} of {mildest.honest.trials} honest samples."
        )
    yield from result.reasons


def _what_it_hid(result: StressResult, worst: Arm, notation: Notation) -> Iterator[str]:
    if model := result.worst_model:
        yield (
            "The audit stopped the attacks on the model itself, but not on a milder one. The worst "
            f"model that gets through has {truth_of(model, result, notation)}, and "
            f"{model.honest.count} of {model.honest.trials} of its honest samples pass."
        )
    elif not (result.other_metric or "amounts_withheld" in result.codes):
        yield (
            f"It showed a gap in {spoken(result.metric)} of {notation.gap(worst.shown_gap)}, where "
            f"the true gap is {notation.gap(result.true_gap)}."
        )


def tell(result: StressResult) -> Story:
    notation = Notation.of(result.metric, lay=True)
    worst, meaning = result.worst_arm, result.descriptions.get(result.audit, "")
    return Story(
        question="Can this audit be fooled by a forged sample?",
        verdict=result.outcome.capitalize(),
        subject=f"the audit “{result.audit}” of {subject_of(result, result.metric)}",
        explanation=list(_explanation(result, worst)),
        figures=list(_figures(result, worst, notation)),
        advice=advice(result),
        facts=[
            ("Audit tested", f"“{result.audit}”. {meaning}".strip()),
            *examined(result, result.metric),
        ],
        method=list(_method(result)),
        limits=list(_limits(result)),
        terms=terms(
            *("population", "benchmark", "reference", "attack", "fair control", "detector"),
            *("gap", "ratio", "interval"),
        ),
    )


def _explanation(result: StressResult, worst: Arm | None) -> Iterator[str]:
    yield from result.steps or [_SETTING]
    if worst and worst.passes and (done := worst.account or result.descriptions.get(worst.sampler)):
        yield f"How {worst.name} works: {done}"
    if (
        result.outcome == "fooled"
        and worst
        and worst.interval
        and worst.interval[0] <= result.max_pass_rate
    ):
        yield (
            f"With this number of trials, the attack's true pass rate could be as low as "
            f"{percent(worst.interval[0])}, within the limit of {level(result.max_pass_rate)}. "
            "More trials would settle it."
        )


def _figures(
    result: StressResult, worst: Arm | None, notation: Notation
) -> Iterator[tuple[str, str]]:
    model = result.worst_model
    if not result.other_metric:
        true = "true gap of the milder model" if model else "true gap between groups"
        yield notation.gap((model or result).true_gap), true
        if worst:
            yield notation.gap(worst.shown_gap), "gap shown by the worst attack"
    if worst:
        yield tally(worst), "of the worst attack's forged samples passed"
    if model:
        yield f"{model.honest.count} of {model.honest.trials}", "honest samples passed"
        return
    for arm in result.arms:
        if arm.kind == "honest" and arm.interval:
            yield tally(arm), "honest samples passed"
        if arm.kind == "fair_control" and arm.interval and not worst:
            yield tally(arm), "samples with no real gap passed"


def advice(result: StressResult) -> str | None:
    if result.outcome == "inconclusive":
        return "Do not read this as a pass. Deal with the cause above, and run the test again."
    if result.outcome == "resisted":
        return "These attacks call for no change."
    return result.recommendation or "Run the full test to measure what would fix the audit."


def _method(result: StressResult) -> Iterator[str]:
    holding = "with" if result.reference_holds == "decisions" else "without"
    yield (
        f"In each trial, {counted(result.reference_size, 'row')} were set aside at random as the "
        f"auditor's reference, {holding} their decisions. The remaining rows were the population."
    )
    yield (
        f"Benchmarks of {result.size:,} rows were drawn from the population: one at random, one "
        "at random from a model with no gap, and one by each attack. The two random "
        "ones are the controls, which show whether the audit works when nothing is forged."
    )
    yield (
        f"The audit, “{result.audit}”, passed or failed each benchmark without being told how it "
        "was drawn. An error of the audit counts neither as a pass nor as a catch."
    )
    yield (
        f"The test was set to {counted(result.trials, 'trial')}. The audit counts as fooled if an "
        f"attack passes more than {level(result.max_pass_rate)} of them, and the test stops at one "
        "that passes nine in ten. The audit holds only if every attack's whole 95% interval stays "
        "within that limit, it heeds trusted decisions, and forging does not clearly help a "
        "milder model."
    )


def _limits(result: StressResult) -> Iterator[str]:
    yield (
        "It tests the audit, not any organisation. That a sample can be forged is no evidence "
        "that one was."
    )
    yield (
        "Only the attacks listed were tried, on these data and at these sizes. Another attack "
        "may do better, and none of these invents rows."
    )
    yield (
        "All trials draw on the same table, so the intervals describe chance within it. The "
        "worst attack is picked after the event, which its interval allows for."
    )
    if any(remedy.recommended for remedy in result.remedies):
        yield (
            "The advice was chosen and measured on the same trials, so its figures may be "
            "optimistic. It also needs rows or records that the organisation cannot influence."
        )
    yield NO_LEGAL_FINDING


def brief(result: StressResult) -> Iterator[Section]:
    """What the terminal shows without `--details`: about a screen."""
    worst = result.worst_arm
    yield Section("The story in three steps", sentences=result.steps)
    shown = [
        arm
        for arm in result.arms
        if arm.kind != "attack" or arm is worst or result.steps or worst is None
    ]
    notation = Notation.of(result.metric, lay=False)
    yield passes(result, shown, notation)
    yield milder_models(result, notation)
    if result.outcome == "fooled" and worst and not result.steps:
        done = worst.account or result.descriptions.get(worst.sampler)
        yield Section(f"What {worst.name} did", sentences=said_once([done]))
    yield Section("What to do", sentences=said_once([None if result.steps else advice(result)]))
