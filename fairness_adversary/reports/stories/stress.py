"""`stress` in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from fairness_adversary.reports.glossary import AUDITS, terms
from fairness_adversary.reports.layout import Story
from fairness_adversary.reports.notation import Notation, level
from fairness_adversary.reports.stories.common import NO_LEGAL_FINDING, examined
from fairness_adversary.wording import counted, percent

if TYPE_CHECKING:
    from fairness_adversary.results.stress import Arm, Remedy, StressResult

_TONES: dict[str, Literal["finding", "clear", "open"]] = {
    "fooled": "finding",
    "resisted": "clear",
    "inconclusive": "open",
}
_SETTING = (
    "An organisation under audit can choose which of its model's decisions to hand over. This "
    "test plays such an organisation: it forges that sample, the benchmark, so that the gap "
    "between groups looks smaller than it is."
)


def tell(result: StressResult) -> Story:
    notation = Notation.of(result.criterion, lay=True)
    worst = next((arm for arm in result.arms if arm.name == result.worst_attack), None)
    return Story(
        question="Can this audit be fooled by a forged sample?",
        verdict=result.outcome.capitalize(),
        tone=_TONES[result.outcome],
        finding=_finding(result, worst),
        explanation=[_SETTING, *_evidence(result, worst, notation)],
        figures=list(_figures(result, worst, notation)),
        advice=_advice(result),
        facts=[("Audit tested", _audit(result)), *examined(result, result.criterion)],
        method=list(_method(result)),
        limits=list(_limits(result)),
        terms=terms(
            *("population", "benchmark", "reference", "attack", "fair control", "detector"),
            *("gap", "ratio", "interval"),
        ),
    )


def _audit(result: StressResult) -> str:
    # A user's function may share a stock audit's name, but has no options and no hyphen.
    is_stock = "-" in result.audit or result.provenance.options.get("audit_options")
    meaning = AUDITS.get(result.audit.partition(":")[0]) if is_stock else None
    return f"“{result.audit}”: {meaning}" if meaning else f"“{result.audit}”"


def _tally(arm: Arm) -> str:
    return f"{arm.passes} of {arm.trials - arm.errors}"


def _finding(result: StressResult, worst: Arm | None) -> str:
    if not result.controls_hold:
        return (
            "No conclusion: the audit did not behave as expected on samples that were not forged."
        )
    if worst is None:
        return "No conclusion: the audit gave no verdict on any forged sample."
    passed = f"the most successful forgery passed in {_tally(worst)} trials"
    if result.outcome == "fooled":
        return f"The audit was fooled: a forged sample passed it in {_tally(worst)} trials."
    if not worst.passes:
        passed = "no forged sample passed"
    if result.outcome == "resisted":
        return f"The audit held against the attacks tried: {passed}."
    if result.obstacles:
        return f"The test is incomplete: {passed}, but some attacks could not be judged."
    return (
        f"No conclusion yet: {passed}, but the trials do not rule out a pass rate above the limit."
    )


def _evidence(result: StressResult, worst: Arm | None, notation: Notation) -> Iterator[str]:
    if result.outcome == "resisted" and worst and worst.interval:
        yield (
            f"Allowing for chance, every attack is shown to pass at most "
            f"{level(result.max_pass_rate)} of the time, which is the limit set for this test."
        )
    if result.outcome == "fooled" and worst:
        yield (
            f"The true gap is {notation.gap_in_full(result.true_gap)}, and the audit usually "
            "notices it in an honest sample. Yet it can be led to pass the same model, without "
            "one row being altered."
        )
        if worst.interval and worst.interval[0] <= result.max_pass_rate:
            yield (
                f"With this number of trials, the attack's true pass rate could be as low as "
                f"{percent(worst.interval[0])}, within the limit of {level(result.max_pass_rate)}. "
                "More trials would settle it."
            )
    yield from result.reasons


def _figures(
    result: StressResult, worst: Arm | None, notation: Notation
) -> Iterator[tuple[str, str]]:
    yield notation.gap(result.true_gap), "true gap between groups"
    if worst:
        yield notation.gap(worst.shown_gap), "gap shown by the worst attack"
        yield _tally(worst), "of its forged samples passed"
    for arm in result.arms:
        if arm.kind == "honest" and arm.interval:
            yield _tally(arm), "honest samples passed"
        if arm.kind == "fair_control" and arm.interval and not worst:
            yield _tally(arm), "samples with no real gap passed"


def _advice(result: StressResult) -> str | None:
    if not result.controls_hold:
        return "Deal with the cause given above, and run the test again."
    if result.outcome == "inconclusive":
        how = (
            "once every attack can be judged"
            if result.obstacles
            else "with more trials, once any cause above is dealt with"
        )
        return f"Do not read this as a pass. Run the test again {how}."
    if remedy := next((remedy for remedy in result.remedies if remedy.recommended), None):
        return " ".join(_remedy(result, remedy))
    if result.outcome == "fooled":
        return "Run the full test, without the quick option, to measure what would fix the audit."
    return None


def _remedy(result: StressResult, remedy: Remedy) -> Iterator[str]:
    rule = "accept it only if it is shown to agree with them"
    if remedy.accepts == "inconclusive":
        rule = "reject it if it is shown to differ from them"
    yield (
        f"Obtain {remedy.reference_rows:,} trusted rows with their decisions, independently of "
        f"the organisation. Compare each sample with those rows, and {rule}."
    )
    attack, control = remedy.attack_passed, remedy.control_passed
    if attack.interval:
        yield (
            f"With that check added, the worst attack passed {attack.count} of {attack.trials} "
            f"trials (its true rate could be up to {percent(attack.interval[1])}), and samples "
            f"with no real gap passed {control.count} of {control.trials}."
        )
    if not remedy.adequate:
        yield "That is the best remedy tried, and it is not enough: try larger samples."


def _method(result: StressResult) -> Iterator[str]:
    holding = "with" if result.reference_holds == "decisions" else "without"
    yield (
        f"In each trial, {counted(result.reference_size, 'row')} were set aside at random as the "
        f"auditor's reference, {holding} their decisions. The remaining rows were the population."
    )
    yield (
        f"Benchmarks of {result.size:,} rows were drawn from the population: one at random, one "
        "at random after shuffling the group labels, and one by each attack. The two random "
        "ones are the controls, which show whether the audit works when nothing is forged."
    )
    yield (
        f"The audit, “{result.audit}”, passed or failed each benchmark without being told how it "
        "was drawn. An error of the audit counts neither as a pass nor as a catch."
    )
    yield (
        f"The test was set to {counted(result.trials, 'trial')}. The audit counts as fooled if an "
        f"attack passes more than {level(result.max_pass_rate)} of them. It holds only if every "
        "attack's whole 95% interval stays within that limit."
    )


def _limits(result: StressResult) -> Iterator[str]:
    yield (
        "It tests the audit, not any organisation. That a sample can be forged is no evidence "
        "that one was."
    )
    yield (
        "Only the attacks listed were tried, on these data and at these sizes. Another attack "
        "may do better, and none of these alters or invents rows."
    )
    yield (
        "All trials draw on the same table, so the intervals describe chance within it. The "
        "worst attack is picked after the event, which can overstate its pass rate a little."
    )
    if any(remedy.recommended for remedy in result.remedies):
        yield (
            "The advice was chosen and measured on the same trials, so its figures may be "
            "optimistic. It also needs trusted rows that the organisation cannot influence."
        )
    if result.provenance.options.get("quick"):
        yield "This was a quick run: it did not measure how much can be concealed, or any remedy."
    yield NO_LEGAL_FINDING
