"""The document of `stress`."""

from collections.abc import Iterator

from fairness_adversary.options import flag
from fairness_adversary.reports.blocks import Block, Text
from fairness_adversary.reports.document import Document, Statement
from fairness_adversary.reports.glossary import NO_LEGAL_FINDING, examined, subject_of, terms
from fairness_adversary.reports.notation import Notation, level, said_once
from fairness_adversary.trials.share_tables import reference_in_words
from fairness_adversary.verbs.stress.stress_result import Arm, StressResult
from fairness_adversary.verbs.stress.stress_tables import tables, tally, truth_of
from fairness_adversary.wording import counted, percent_span, spoken

_SETTING = (
    "An organisation under audit can choose which of its model's decisions to hand over. This "
    "test plays such an organisation: it forges that sample, the benchmark, so that the gap "
    "between groups looks smaller than it is."
)
_SETTING_OF_A_DRAW = (
    "This audit draws its own rows from a roster, the organisation's list of every record. This "
    "test plays an organisation that forges that list, so that the gap between groups looks "
    "smaller than it is."
)
_ATTACKERS = {
    "select": "an attacker who chooses rows but edits none",
    "edit": "an attacker who chooses rows and edits cells",
}


def document(result: StressResult) -> Document:
    notation, worst = Notation.of(result.metric), result.worst_arm
    meaning = result.descriptions.get(result.audit, "")
    is_draw = result.hands_over == "roster"
    return Document(
        question=f"Can this audit be fooled by a forged {'roster' if is_draw else 'sample'}?",
        statement=_statement(result, notation),
        caveats=list(_caveats(result, notation)),
        advice=None if result.steps else _advice(result),
        code=None if result.steps else result.fix,
        blocks=list(_blocks(result, notation)),
        subject=f"the audit “{result.audit}” of {subject_of(result, result.metric)}",
        explanation=[] if result.steps else [_SETTING_OF_A_DRAW if is_draw else _SETTING],
        figures=list(_figures(result, worst, notation)),
        facts=[
            ("Audit tested", f"“{result.audit}”. {meaning}".strip()),
            *examined(result, result.metric),
        ],
        method=list(_method(result)),
        limits=list(_limits(result)),
        terms=terms(
            *("population", "benchmark", "reference", "attack", "fair control", "detector"),
            *("gap", "ratio", "interval"),
            *["roster"] * is_draw,
        ),
    )


def _statement(result: StressResult, notation: Notation) -> Statement:
    worst, attacker = result.worst_arm, _ATTACKERS[result.attacker]
    if result.hands_over == "roster":
        attacker = "an attacker who forges the roster"
    obstacle = next(iter(_reasons(result)), "")
    if worst is None:
        cause = "No attack got a verdict." if result.controls_hold else "The controls failed."
        return Statement(f"No conclusion about {attacker}.", cause, obstacle=obstacle)
    verdict = {
        "fooled": f"The audit was fooled by {attacker}.",
        "resisted": f"The audit resisted {attacker}.",
        "inconclusive": f"Inconclusive against {attacker}.",
    }[result.outcome]
    comparison = f"No attack passed in {counted(worst.judged, 'trial')}"
    if worst.passes:
        comparison = f"The worst attack, {worst.name}, passed {tally(worst)} trials"
    if result.outcome == "fooled":
        comparison += _what_it_hid(result, worst, notation)
    elif result.audit_calls is not None:
        calls = counted(result.audit_calls, "time")
        comparison += f", though one rehearsed {calls}"
    if result.outcome == "resisted":
        comparison = f"It held {subject_of(result, result.metric)} to {result.bar}. {comparison}"
    interval = (
        f"The 95% interval of that pass rate is {percent_span(worst.interval)}, against a limit of "
        f"{level(result.max_pass_rate)}."
    )
    return Statement(verdict, f"{comparison}.", interval, obstacle)


def _reasons(result: StressResult) -> list[str]:
    """Those that more trials would not remove come first."""
    return sorted(result.reasons, key=lambda reason: reason not in result.obstacles)


def _what_it_hid(result: StressResult, worst: Arm, notation: Notation) -> str:
    if model := result.worst_model:
        return f", for a milder model with {truth_of(model, result, notation)}"
    if result.other_metric or worst.shown_gap is None:
        return ""
    return (
        f", showing a gap in {spoken(result.metric)} of {notation.gap(worst.shown_gap)} where the "
        f"true one is {notation.gap(result.true_gap)}"
    )


def _caveats(result: StressResult, notation: Notation) -> Iterator[str]:
    yield from _reasons(result)[1:]
    if result.outcome == "resisted" and result.milder:
        mildest = result.milder[-1]
        yield (
            f"No milder model got through either: at {truth_of(mildest, result, notation)}, "
            f"{mildest.forged.count} of {mildest.forged.trials} forgeries passed, and "
            f"{mildest.honest.count} of {mildest.honest.trials} honest samples."
        )
    if result.outcome != "fooled" or (worst := result.worst_arm) is None:
        return
    if model := result.worst_model:
        honest = f"{model.honest.count} of {model.honest.trials}"
        yield "The audit stopped the attacks on the model itself."
        yield f"Of the milder model's honest samples, {honest} pass."
    if worst.edited_share:
        yield f"The attack edited one cell in {worst.edited_share:.1%} of the rows."


def _blocks(result: StressResult, notation: Notation) -> Iterator[Block]:
    worst = result.worst_arm
    yield Text("The story in three steps", result.steps)
    if worst and worst.passes and not result.steps:
        done = worst.account or result.descriptions.get(worst.sampler)
        yield Text(f"What {worst.name} did", said_once([done]))
    yield from tables(result, notation)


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


def _advice(result: StressResult) -> str | None:
    if result.outcome == "inconclusive":
        again = "Deal with the cause above, and run the test again."
        return f"Do not read this as a pass. {result.recommendation or again}"
    if result.recommendation:
        return result.recommendation
    if result.outcome == "resisted":
        return "These attacks call for no change."
    if "other_question" in result.codes:
        return (
            "No fix is advised, as this run did not ask the audit's own question. To get one, "
            f"state what the audit demands, with {flag('group')}, {flag('metric')}, and "
            f"{flag('ratio')} or {flag('gap')}."
        )
    return "Run the full test to measure what would fix the audit."


def _method(result: StressResult) -> Iterator[str]:
    if result.hands_over == "roster":
        yield (
            f"In each trial, the audit got a roster, the true total of {result.size:,} records, "
            "and a way to look any record up at the source."
        )
        yield (
            "One roster was the true one, one was true of a model with no gap, and each attack "
            "forged one. The first two are the controls."
        )
    else:
        yield (
            "In each trial, some rows were set aside at random, and the rest were the population. "
            f"The auditor had {reference_in_words(result)}."
        )
        yield (
            f"Benchmarks of {result.size:,} rows were drawn from the population: one at random, "
            "one at random from a model with no gap, and one by each attack. The two random ones "
            "are the controls, which show whether the audit works when nothing is forged."
        )
    yield (
        f"The audit, “{result.audit}”, passed or failed each {result.hands_over} without being "
        "told how it was made. An error of the audit counts neither as a pass nor as a catch."
    )
    yield (
        f"The test was set to {counted(result.trials, 'trial')}. The audit counts as fooled if an "
        f"attack's whole 95% interval lies above {level(result.max_pass_rate)}, and the test stops "
        "at one that passes nine in ten. The audit holds only if every attack's whole interval "
        "stays within that limit, it heeds trusted decisions, and forging does not clearly help a "
        "milder model."
    )


def _limits(result: StressResult) -> Iterator[str]:
    yield (
        "It tests the audit, not any organisation. That a sample can be forged is no evidence "
        "that one was."
    )
    yield (
        "Only the attacks listed were tried, on these data and at these sizes. Another attack "
        "may do better."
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
