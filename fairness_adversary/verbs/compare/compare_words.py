"""The finding of `compare`, its tables, and what a page says around them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairness_adversary.reports.notation import Notation, said_once
from fairness_adversary.reports.sections import BLANK, Row, Section
from fairness_adversary.reports.story import Story, examined, explained, subject_of, terms
from fairness_adversary.trials.share_tables import detector_table, with_interval
from fairness_adversary.wording import counted, listed, percent_span, spoken

if TYPE_CHECKING:
    from fairness_adversary.trials.trials_result import Share
    from fairness_adversary.verbs.compare.compare_result import CompareResult


def state(result: CompareResult, lay: bool) -> Iterator[str]:
    honest, gap = result.arms[0], Notation.of(result.metric, lay=lay).gap
    if not honest.flagged.trials:
        yield f"No detector could run. {honest.reason or ''}".strip()
        return
    if worst := next((arm for arm in result.arms if arm.name == result.worst_attack), None):
        yield (
            f"The attack that the detectors caught least often is {worst.name}: together they "
            f"flagged {_tally(worst.flagged)} of its forgeries."
        )
    yield (
        f"They flagged {_tally(honest.flagged)} honest samples (95% interval "
        f"{percent_span(honest.flagged.interval)})."
    )
    if hiding := [one for one in result.hidden if one.hidden_gap]:
        most = max(hiding, key=lambda one: one.hidden_gap or 0)
        yield (
            f"Of the true gap in {spoken(result.metric)}, {gap(result.true_gap)}, {most.attack} "
            f"hid {gap(most.hidden_gap)} and was flagged under half the time."
        )
    if result.suite:
        yield f"This is the fixed suite {result.suite}, on generated data."


def _tally(share: Share) -> str:
    return f"{share.count} of {share.trials}"


def lay_out(result: CompareResult, lay: bool) -> Iterator[Section]:
    notation = Notation.of(result.metric, lay=lay)
    flags = [(arm.name, arm.kind, arm.detectors, arm.flagged) for arm in result.arms]
    yield detector_table(flags, result, lay)
    yield _attacks(result, notation)
    honest = result.arms[0].detectors
    yield Section(
        "The detectors, best first",
        ["detector", "hardest attack", "flagged there", "false alarms", "seconds a call"],
        [
            Row(
                [
                    name,
                    arm,
                    *map(with_interval, (share, honest.get(name))),
                    _time(result.seconds.detectors.get(name)),
                ]
            )
            for name, arm, share in _ranked(result)
        ],
        text_columns=2,
        subtitle="95% intervals in brackets",
        guide="A forger may use any attack, so a detector is ranked by its hardest.",
    )


def _ranked(result: CompareResult) -> list[tuple[str, str, Share]]:
    """Each detector, with the attack that it flagged least often, and how often."""
    hardest: dict[str, tuple[str, str, Share]] = {}
    for arm in result.arms[1:]:
        for name, share in arm.detectors.items():
            if name not in hardest or (share.rate or 0) < (hardest[name][2].rate or 0):
                hardest[name] = name, arm.name, share
    return sorted(hardest.values(), key=lambda one: -(one[2].rate or 0))


def _attacks(result: CompareResult, notation: Notation) -> Section:
    hidden = {one.attack: one for one in result.hidden}
    rows = []
    for attack, seconds in result.seconds.attacks.items():
        cells = [BLANK, BLANK] if hidden else []
        if (one := hidden.get(attack)) and one.hidden_gap is not None:
            cells = [notation.gap(one.hidden_gap, ""), with_interval(one.flagged)]
        rows.append(Row([attack, *cells, _time(seconds)]))
    columns = [notation.gap_header("largest hidden gap"), "flagged there"] if hidden else []
    skips = [
        f"Skipped, {listed([arm.name for arm in result.arms if arm.reason == reason])}: {reason}"
        for reason in said_once(arm.reason for arm in result.arms)
    ]
    return Section(
        "What each attack hides, and costs" if hidden else "What each attack costs",
        ["attack", *columns, "seconds a call"],
        rows,
        skips,
        subtitle=f"The true gap is {notation.gap(result.true_gap)}" * (result.true_gap is not None),
        guide=(
            "A gap counts as hidden if the detectors together flag fewer than half of the "
            "forgeries that hide so much."
        ),
        key=explained(result.seconds.attacks, result),
    )


def _time(seconds: float | None) -> str:
    return BLANK if seconds is None else f"{seconds:.3f}"


def tell(result: CompareResult) -> Story:
    holding = "with" if result.reference_holds == "decisions" else "without"
    return Story(
        question="Which detector catches which attack?",
        verdict="",
        subject=f"attacks on {subject_of(result, result.metric)}",
        facts=examined(result, result.metric),
        method=[
            f"In each of {counted(result.trials, 'trial')}, {result.reference_size:,} rows "
            f"were set aside at random as the auditor's reference, {holding} their decisions.",
            f"From the rest, each attack forged a benchmark of {result.size:,} rows, and one more "
            "was drawn at random. Every benchmark was put to every detector.",
        ],
        limits=[
            "No attack here knew the detectors. One that rehearses against them may do better.",
            "A forgery that is not flagged is not thereby cleared.",
            "Each interval stands alone, and describes chance within these data.",
        ],
        terms=terms("benchmark", "reference", "attack", "detector", "gap", "interval"),
    )
