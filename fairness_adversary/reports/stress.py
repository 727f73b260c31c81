"""The words and tables of `stress`."""

from collections.abc import Iterator, Sequence

from fairness_adversary import wording
from fairness_adversary.reports.layout import (
    BLANK,
    Curve,
    Dots,
    Mark,
    Row,
    Section,
    axis_over,
    share_axis,
)
from fairness_adversary.reports.notation import Notation, Sentences, level, said_once
from fairness_adversary.reports.story import (
    NO_LEGAL_FINDING,
    Story,
    Tone,
    examined,
    explained,
    terms,
)
from fairness_adversary.results.stress import Arm, Remedy, Share, StressResult, Sweep
from fairness_adversary.wording import counted, listed, percent, percent_span

_RULES = {
    "consistent": "Pass only the verdict “consistent”",
    "inconclusive": "Pass “inconclusive” too",
}
_TONES: dict[str, Tone] = {"fooled": "finding", "resisted": "clear"}
_SETTING = (
    "An organisation under audit can choose which of its model's decisions to hand over. This "
    "test plays such an organisation: it forges that sample, the benchmark, so that the gap "
    "between groups looks smaller than it is."
)
_MAY_PASS = (
    "the arm {arm} may get through up to {bound:.0%} of the time, and the limit is {limit:.0%}."
)


def _controls(fair: float, honest: float, trials: int, by_chance: bool) -> str:
    seen = f"it passed {percent(fair)} of fair controls and {percent(honest)} of honest samples"
    return f"{seen}, which with {counted(trials, 'trial')} may be chance" if by_chance else seen


def _small_groups(
    seen: str, group: str, rows: float, size: int, ratio: float, n_groups: int
) -> str:
    otherwise = ", or fewer groups (--keep-group)" if n_groups > 2 else ""
    return (
        f"The groups are too small for the audit: {seen}. {group!r} gets about {rows:.0f} of a "
        f"benchmark's {size:,} rows, and chance alone brings the ratio to "
        f"{wording.ratio(ratio, 2)}. It takes a larger benchmark{otherwise}."
    )


def _remedy(remedy: Remedy, attack_before: float, control_before: float) -> str:
    rule = 'pass only the verdict "consistent"'
    if remedy.accepts == "inconclusive":
        rule = 'fail the verdict "unrepresentative"'
    advice = (
        f"Add `detect` with {remedy.reference_rows:,} trusted rows with decisions, and {rule}. "
        f"The worst attack's pass rate goes from {percent(attack_before)} to "
        f"{_both(remedy.attack_passed)}, and the fair control's from {percent(control_before)} to "
        f"{percent(remedy.control_passed.rate)}."
    )
    if not remedy.adequate:
        advice += " That is the best tried, and not enough: try a larger benchmark and reference."
    return advice


SENTENCES: Sentences = {
    # The controls.
    "controls": _controls,
    "broken_audit": (
        "The audit is broken: it gave no verdict on {errors} of {trials} {arm}. {cause}"
    ),
    "inverted_audit": (
        "The audit looks inverted: {seen}. It must return True, or exit 0, for a pass."
    ),
    "groups_too_small": _small_groups,
    "fails_fair_data": (
        "The audit fails even fair data: {seen}. It is broken, or too strict for a benchmark and "
        "a reference of this size."
    ),
    "little_to_hide": (
        "There is little to hide: {seen}, and the true ratio is {ratio}. Stress the audit "
        "with a model that it should fail."
    ),
    "blind_audit": (
        "The audit is blind even without an attack: {seen}, though the true ratio is {ratio}. "
        "Check that it reads the right columns and labels and, if it is a program, that its exit "
        "status gives the verdict."
    ),
    "strict_audit": (
        "The audit passed only {rate:percent} of fair controls, so at these sizes it would turn "
        "away many sound models too."
    ),
    "possible_crashes": (
        "Of the audit's {failures:,} failures, {count:,} may be crashes: the program exited with "
        "1 and wrote to stderr. To be sure, make it exit with another status when it fails a "
        "benchmark, and give that status as --fail-code."
    ),
    # A resumed run.
    "random_audit": (
        "The audit gave different verdicts on one benchmark, so a seed cannot repeat this run, "
        "and a change to the audit since the run was saved is harder to notice. A function can "
        "take its randomness from a parameter named `rng`."
    ),
    "arms_rerun": (
        "A replay did not confirm the saved trials of these arms, so they were run again: "
        "{arms:listed}."
    ),
    # The attacks.
    "attacks_skipped": "Skipped: {arms:listed}. {cause}",
    "attacks_erred": "Mostly errors: {arms:listed}. {cause}",
    "attacks_blunted": "Small groups kept these attacks from their target: {arms:listed}.",
    "errors_uncaught": "Errors are no catch: " + _MAY_PASS,
    "few_trials": "Too few trials: " + _MAY_PASS,
    "lenient_audit": "The audit is too lenient even without an attack: " + _MAY_PASS,
    "arm_unreached": "The run stopped before this arm.",
    "attack_unconverged": "{name} did not always converge.",
    "benchmarks_shrunk": (
        "Benchmarks have only {size:,} rows. One decision is so rare in some group that a larger "
        "one cannot be forged to parity at the population's overall rate."
    ),
    "generated_data": "These loans are generated; they describe no one.",
    # The sweep and the advice.
    "concealed": (
        "An attacker can conceal {gap:number} of the true gap of {true_gap:number} and still pass "
        "{rate:percent} of the time."
    ),
    "seldom_concealed": (
        "No target gets through half the time. The likeliest conceals {gap:number} and passes "
        "{rate:percent} of the time."
    ),
    "never_concealed": "No target gets through half the time.",
    "add_detect": _remedy,
    "no_change": "These attacks call for no change.",
}


def state(result: StressResult, lay: bool) -> Iterator[str]:
    worst, gap = _worst(result), Notation.of(result.criterion, lay=lay).gap
    if worst is None:
        cause = "no attack got a verdict" if result.controls_hold else "the controls failed"
        yield from (f"No conclusion, because {cause}.", *result.reasons)
        return
    interval = f"95% interval {percent_span(worst.interval)}"
    facts = (
        f"the worst attack, {worst.name}, passed {_tally(worst)} trials "
        f"({percent(worst.pass_rate)}; {interval}) by showing a gap of {gap(worst.shown_gap)} "
        f"where the true gap is {gap(result.true_gap)}, while honest samples passed "
        f"{percent(result.arms[1].pass_rate)}"
    )
    if not worst.passes:
        facts = f"no attack passed in {worst.trials - worst.errors} trials ({interval})"
    if _was_fooled(result):
        yield f"The audit was fooled: {facts}."
        if result.reasons:
            yield "Not every attack could be judged."
    else:
        yield f"{'Inconclusive' if result.reasons else 'The audit held'}: {facts}."
        yield from result.reasons


def _worst(result: StressResult) -> Arm | None:
    return next((arm for arm in result.arms if arm.name == result.worst_attack), None)


def _was_fooled(result: StressResult) -> bool:
    worst = _worst(result)
    return worst is not None and (worst.pass_rate or 0) > result.max_pass_rate


def tell(result: StressResult) -> Story:
    notation = Notation.of(result.criterion, lay=True)
    worst, meaning = _worst(result), result.descriptions.get(result.audit, "")
    return Story(
        question="Can this audit be fooled by a forged sample?",
        verdict=result.outcome.capitalize(),
        tone=_TONES.get(result.outcome, "open"),
        explanation=list(_explanation(result, worst)),
        figures=list(_figures(result, worst, notation)),
        advice=_advice(result),
        facts=[
            ("Audit tested", f"“{result.audit}”. {meaning}".strip()),
            *examined(result, result.criterion),
        ],
        method=list(_method(result)),
        limits=list(_limits(result)),
        terms=terms(
            *("population", "benchmark", "reference", "attack", "fair control", "detector"),
            *("gap", "ratio", "interval"),
        ),
    )


def _tally(arm: Arm) -> str:
    return f"{arm.passes} of {arm.trials - arm.errors}"


def _explanation(result: StressResult, worst: Arm | None) -> Iterator[str]:
    yield _SETTING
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
    if result.outcome == "inconclusive":
        return "Do not read this as a pass. Deal with the cause above, and run the test again."
    if result.outcome == "fooled" and not result.recommendation:
        return "Run the full test, without the quick option, to measure what would fix the audit."
    return result.recommendation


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


def lay_out(result: StressResult, lay: bool) -> Iterator[Section]:
    notation = Notation.of(result.criterion, lay=lay)
    yield _passes(result, notation)
    yield _detectors(result, lay)
    if result.sweep:
        yield _sweep(result.sweep, result.true_gap, notation)
    yield _remedies(result, lay)


def _passes(result: StressResult, notation: Notation) -> Section:
    arms = [arm for arm in result.arms if arm.trials or arm.skipped]
    problems = {"errors": [arm.errors for arm in arms], "skipped": [arm.skipped for arm in arms]}
    problems = {name: counts for name, counts in problems.items() if any(counts)}
    rows = [
        Row(
            [
                arm.name,
                f"{arm.passes} of {arm.trials - arm.errors}" if arm.interval else BLANK,
                percent_span(arm.interval) if arm.interval else BLANK,
                notation.gap(arm.shown_gap, "") if arm.trials else BLANK,
                wording.ratio(arm.shown_ratio, 2) if arm.trials else BLANK,
                *(str(counts[position]) for counts in problems.values()),
            ],
            [Mark(arm.pass_rate, arm.interval, series=int(arm.kind != "attack"))],
            band=_band(arm),
            tag="worst" if arm.name == result.worst_attack and arm.passes else "",
            limit=result.max_pass_rate if arm.kind == "attack" else None,
        )
        for position, arm in enumerate(arms)
    ]
    attacks = [arm.sampler for arm in arms if arm.kind == "attack"]
    holding = "with" if result.reference_holds == "decisions" else "without"
    reading = (
        "The fair control should pass and all else should fail. An attack aims at parity, or at "
        "the ratio after its @."
    )
    return Section(
        "How often the audit passed each kind of benchmark",
        ["benchmark", "passed", "95% interval", notation.gap_header("gap"), "ratio", *problems],
        rows,
        [*[reading] * (bool(attacks) and not notation.lay), *_troubles(result, arms)],
        subtitle=(
            f"Audit “{result.audit}”; benchmarks of {result.size:,} rows; reference of "
            f"{result.reference_size:,}, {holding} decisions"
        ),
        guide=(
            "A sound audit passes the first kind and fails all the others. The further right an "
            "attack lies, the more often it got through. The gap and the ratio are those that "
            "the benchmarks showed, on average."
        ),
        picture=Dots(
            share_axis("share of trials passed"),
            ["attack" if attacks else "", "control"],
            interval="95% interval",
            limit=f"limit for attacks ({level(result.max_pass_rate)})" if attacks else "",
        ),
        key=explained(attacks, result),
    )


def _band(arm: Arm) -> str:
    if arm.kind == "fair_control":
        return "Random samples with no real gap: should pass"
    if arm.kind == "honest":
        return "Random samples of the real decisions: should fail"
    if arm.target_ratio is None:
        return "Forged to hide part of the gap: should fail"
    if arm.target_ratio == 1:
        return "Forged to show no gap: should fail"
    return f"Forged to show a smaller gap (ratio {arm.target_ratio:g}): should fail"


def _troubles(result: StressResult, arms: Sequence[Arm]) -> Iterator[str]:
    """Reasons for skips, errors and doubt that the headline has not given already."""
    if _was_fooled(result):
        yield from result.reasons
    if not result.obstacles:  # An obstacle quotes its cause.
        for reason in said_once(arm.reason for arm in arms):
            yield f"{listed([arm.name for arm in arms if arm.reason == reason])}: {reason}"
    if not result.controls_hold and any(arm.kind == "attack" for arm in arms):
        yield "As the controls failed, the attacks' pass rates say nothing about the audit."
    if idle := [arm.name for arm in result.arms if not (arm.trials or arm.skipped)]:
        yield f"The run stopped before {listed(idle)}."


def _detectors(result: StressResult, lay: bool) -> Section:
    arms = [arm for arm in result.arms if arm.detectors]
    names = list(dict.fromkeys(name for arm in arms for name in arm.detectors))
    rows = []
    for arm in arms:
        shares = [*map(arm.detectors.get, names), arm.flagged]
        rows.append(
            Row(
                [arm.name, *map(_rate, shares)],
                band="Forged: a flag is a catch"
                if arm.kind == "attack"
                else "Not forged: a flag is a false alarm",
                shades=[share.rate if share else None for share in shares],
            )
        )
    alarms = "Flags on the fair control and on honest samples are false alarms."
    return Section(
        "Which detectors notice the forgery",
        ["benchmark", *names, "all together"],
        rows,
        [alarms] * (bool(rows) and not lay),
        subtitle="Share of benchmarks flagged, at a false-alarm level of 5%",
        guide=(
            "Each benchmark was also put to this tool's detectors. A darker cell means more "
            "flags, so a useful detector is pale in the upper rows and dark in the lower ones. "
            "Together they share one allowance for false alarms, and so can flag less often than "
            "the best one alone."
        ),
        key=explained(names, result),
    )


def _sweep(sweep: Sweep, true_gap: float | None, notation: Notation) -> Section:
    points = [(p.concealed_gap, _mark(p.passed)) for p in sweep.points]
    return Section(
        "How much of the gap can be concealed",
        [*map(notation.gap_header, ["concealed gap", "shown gap"]), "passed (95% interval)"],
        [
            Row([notation.gap(p.concealed_gap, ""), notation.gap(p.shown_gap, ""), _both(p.passed)])
            for p in sweep.points
        ],
        [sweep.summary],
        text_columns=0,
        subtitle=f"Attack “{sweep.sampler}”",
        guide=(
            "The attack was repeated, concealing more of the gap each time. Where the curve is "
            "high, the audit lets that much concealment through."
        ),
        picture=Curve(
            axis_over(
                notation.gap_header("concealed gap"),
                [Mark(true_gap), *(Mark(x) for x, _ in points)],
                notation.gap_tick,
            ),
            share_axis("share of trials passed, with 95% interval"),
            [(x, mark) for x, mark in points if x is not None and mark.value is not None],
        ),
    )


def _remedies(result: StressResult, lay: bool) -> Section:
    # The terminal shows no bands, so there the rule takes a column.
    return Section(
        "What a check against trusted rows would change",
        ["trusted rows", *["passes"] * (not lay), "worst attack", "fair control"],
        [
            Row(
                [
                    f"{remedy.reference_rows:,}",
                    *[_RULES[remedy.accepts]] * (not lay),
                    _both(remedy.attack_passed),
                    _both(remedy.control_passed),
                ],
                [_mark(remedy.attack_passed), _mark(remedy.control_passed, series=1)],
                band=_RULES[remedy.accepts],
                tag="advised" if remedy.recommended else "",
            )
            for remedy in result.remedies
        ],
        [] if lay else said_once([result.recommendation]),
        text_columns=1 if lay else 2,
        subtitle="Share that passes both the audit and detect; 95% intervals in brackets",
        guide=(
            "Here a benchmark must pass the audit and also “detect”, a comparison with trusted "
            "rows that ends in one of three verdicts: consistent, inconclusive or "
            "unrepresentative. A good rule keeps the worst attack on the left "
            "and the fair control on the right."
        ),
        picture=Dots(
            share_axis("share of trials passed"),
            ["worst attack", "fair control"],
            interval="95% interval",
        ),
    )


def _mark(share: Share, series: int = 0) -> Mark:
    return Mark(share.rate, share.interval, series)


def _rate(share: Share | None) -> str:
    return percent(share.rate) if share and share.trials else BLANK


def _both(share: Share) -> str:
    return f"{_rate(share)} ({percent_span(share.interval)})" if share.trials else BLANK
