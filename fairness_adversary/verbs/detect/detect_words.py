"""The finding, its tables, and what a page says around them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from typing import TYPE_CHECKING

from fairness_adversary.reports.notation import Notation, level, said_once
from fairness_adversary.reports.sections import Dots, Mark, Row, Section, axis_over
from fairness_adversary.reports.story import (
    NO_LEGAL_FINDING,
    Story,
    examined,
    explained,
    subject_of,
    terms,
)
from fairness_adversary.wording import counted, listed, number, pvalue, ratio, spoken

if TYPE_CHECKING:
    from fairness_adversary.verbs.detect.detect_result import ComparedGroup, DetectResult

_DIRECT = ("reference", "model", "totals")
_COMPARISONS = {
    "decisions": "The benchmark was compared with a reference that holds the model's decisions.",
    "features": (
        "The benchmark was compared with a reference that describes people but holds no "
        "decisions. Any true gap given here comes from an imitation of the model, learnt from "
        "the benchmark and applied to the reference."
    ),
    "nothing": "There was no reference, so the benchmark could only be examined on its own.",
}
_DISTRUST = (
    "Do not rest an audit on this sample alone. Ask how its rows were chosen, and obtain the full "
    "records or a sample that the auditor draws."
)


def state(result: DetectResult, lay: bool) -> Iterator[str]:
    notation = Notation.of(result.metric, lay=lay)
    p = notation.p_equals(result.pvalue)
    if result.verdict == "inconclusive":
        tested = "no detector could run" if result.pvalue is None else f"nothing rejects ({p})"
        yield f"Inconclusive: {tested}, but that is no all-clear."
        # A page gives the advice a box of its own.
        yield from said_once([result.reason, None if lay else result.advice])
        if not _is_exact(result):
            return
    elif result.verdict == "unrepresentative":
        yield f"Unrepresentative: the benchmark is unlike a random sample ({p})."
    else:
        shows = "the totals show" if result.estimated_from == "totals" else "the reference shows"
        groups = listed([*map(repr, said_once(g.name for g in result.groups if not g.left_out))])
        claim = f"no further apart than the benchmark says, to within {_leeway(result, notation)}"
        if result.tolerance is None and result.ratio_tolerance is None:
            claim = "within each limit that the benchmark clears"
        yield (
            f"Consistent: nothing rejects ({p}), and {shows} that in {spoken(result.metric)}, "
            f"{groups} are {claim}."
        )
    yield _gaps(result, notation)


def _is_exact(result: DetectResult) -> bool:
    is_population = result.provenance.options.get("reference_is_population")
    return result.estimated_from == "totals" or bool(
        is_population and result.estimated_from in _DIRECT
    )


def _leeway(result: DetectResult, notation: Notation) -> str:
    parts = [] if result.tolerance is None else [f"{notation.gap(result.tolerance)} in the gap"]
    parts += [] if result.ratio_tolerance is None else [f"{result.ratio_tolerance:g} in the ratio"]
    return listed(parts)


def _gaps(result: DetectResult, notation: Notation) -> str:
    if result.shown_gap is None and "amounts_withheld" in result.codes:
        return "Its gap is withheld."
    shown = f"It shows a gap of {notation.gap_in_full(result.shown_gap)}"
    has_ratios = result.shown_ratio is not None and result.estimated_ratio is not None
    if has_ratios:
        shown += f" and a ratio of {ratio(result.shown_ratio, 2)}"
    if result.estimated_gap is None:
        return f"{shown}."
    true = f"is {notation.gap(result.estimated_gap)}"
    if not _is_exact(result):
        interval = notation.gap_span(result.estimated_gap_interval, "")
        true = f"is estimated at {notation.gap(result.estimated_gap)} ({interval})"
    if has_ratios:
        true += f", with a ratio of {ratio(result.estimated_ratio, 2)}"
    if result.estimated_from not in _DIRECT:
        true += ", by a surrogate model, which can understate the gap"
    return f"{shown}; {'by the totals, ' * (result.estimated_from == 'totals')}the true gap {true}."


def tell(result: DetectResult) -> Story:
    notation = Notation.of(result.metric, lay=True)
    return Story(
        question="Can the sample that was handed over be trusted?",
        verdict=result.verdict.capitalize(),
        subject=subject_of(result, result.metric),
        explanation=["This speaks of the sample. It does not say whether the gap is acceptable."],
        figures=list(_figures(result, notation)),
        advice=_DISTRUST if result.verdict == "unrepresentative" else result.advice,
        facts=examined(result, result.metric),
        method=list(_method(result, notation)),
        limits=list(_limits(result)),
        terms=terms("benchmark", "reference", "detector", "gap", "ratio", "interval", "p-value"),
    )


def _figures(result: DetectResult, notation: Notation) -> Iterator[tuple[str, str]]:
    yield notation.gap(result.shown_gap), "gap shown by the benchmark"
    if result.estimated_gap is not None:
        yield notation.gap(result.estimated_gap), "estimated true gap"
    if ran := [detector for detector in result.detectors if detector.pvalue is not None]:
        flags = sum(detector.rejects for detector in ran)
        yield f"{flags} of {len(ran)}", "detectors flag the benchmark"
        yield notation.pvalue(result.pvalue), "p-value, all detectors together"


def _has_totals(result: DetectResult) -> bool:
    return any(table.role == "totals" for table in result.provenance.inputs)


def _method(result: DetectResult, notation: Notation) -> Iterator[str]:
    if _has_totals(result):
        yield "The benchmark was compared with exact counts of the population, called totals."
    if result.reference_holds != "nothing" or not _has_totals(result):
        yield _COMPARISONS[result.reference_holds]
    if result.provenance.options.get("stratified"):
        yield "The groups' shares of the benchmark were taken to be set by design."
    yield (
        "Each detector looks for one kind of departure from a random sample. If any finds one, "
        "the verdict is “unrepresentative”. They are set so that an honest sample gets that "
        f"verdict at most {level(result.alpha)} of the time."
    )
    yield "Finding nothing is not enough. The verdict “consistent” takes trusted decisions."
    if leeway := _leeway(result, notation):
        yield (
            "They must show that no two groups are further apart than the benchmark says, to "
            f"within {leeway}."
        )
    if result.bar.limits:
        yield f"Where the benchmark has {result.bar}, they must show that the population has too."


def _limits(result: DetectResult) -> Iterator[str]:
    yield "It cannot show intent. It says whether the sample looks random, not why."
    if _has_totals(result):
        yield "Totals must be exact, and say nothing of the columns that they lack."
    elif result.reference_holds == "nothing":
        yield "Without a reference, a careful forger can avoid every check that is possible."
    if result.reference_holds != "nothing":
        yield (
            "It is only as good as the reference, which must be a random sample from the same "
            "source and period, beyond the influence of whoever supplied the benchmark."
        )
    if result.reference_holds == "features" and result.estimated_from not in _DIRECT:
        yield "The imitation learns from the benchmark, so it can understate the true gap."
    yield "It cannot confirm that the rows are genuine, or that they come from the model in use."
    yield "A concealed gap that is smaller than the tolerance can go unnoticed."
    yield NO_LEGAL_FINDING


_SOURCES = {None: "", "reference": "reference", "model": "model", "totals": "totals"}
_MOST_KINDS = 20


def lay_out(result: DetectResult, lay: bool) -> Iterator[Section]:
    for metric, groups in groupby(result.groups, key=lambda group: group.metric):
        yield _groups(result, metric, list(groups), Notation.of(metric, lay=lay))
    yield Section("What differs", sentences=result.differences)
    if result.kinds:
        yield _kinds(result)
    if result.shown_value is not None:
        figures = f"{number(result.shown_value)} in the benchmark"
        if result.reference_value is not None:
            figures += f" and {number(result.reference_value)} in the reference"
        yield Section("The toolkit's own figure", sentences=[f"{result.metric} is {figures}."])
    yield _detectors(result, Notation.of(result.metric, lay=lay))


def _groups(
    result: DetectResult, metric: str, groups: Sequence[ComparedGroup], notation: Notation
) -> Section:
    source = _SOURCES.get(result.estimated_from, "estimated")
    interval = f"{level(1 - result.alpha)} interval"
    has_reference = result.reference_holds != "nothing" or source == "totals"
    headers, rows = ["group", "benchmark", source, "rows", "trusted rows"], []
    columns = [True, True, bool(source), True, has_reference]
    for group in groups:
        cells = [
            f"{group.name} (left out)" if group.left_out else group.name,
            notation.estimate(group.shown, group.shown_interval),
            notation.estimate(group.estimated, group.estimated_interval),
            f"{group.benchmark_rows:,}",
            f"{group.reference_rows:,}",
        ]
        marks = [Mark(group.shown, group.shown_interval)]
        if source:
            marks.append(Mark(group.estimated, group.estimated_interval, series=1))
        rows.append(Row(list(compress(cells, columns)), marks))
    undefined = [g for g in groups if g.shown is None or (source and g.estimated is None)]
    guide = "No trusted decisions were at hand, so this shows only what the benchmark says."
    if source:
        guide = (
            "If the benchmark is a random sample, each group's two marks should lie close "
            "together, with lines that mostly overlap."
        )
    return Section(
        f"By group: {spoken(metric)}",
        list(compress(headers, columns)),
        rows,
        [
            f"Undefined for {listed([g.name for g in undefined if g.reason == reason])}: {reason}."
            for reason in said_once(group.reason for group in undefined)
        ],
        subtitle=f"{interval}s in brackets",
        guide=guide,
        picture=Dots(
            axis_over(spoken(metric), rows, notation.tick),
            [
                "benchmark",
                source if source in ("", "reference", "totals") else "estimated on the reference",
            ],
            interval=interval,
        ),
    )


def _kinds(result: DetectResult) -> Section:
    kinds = sorted(result.kinds, key=lambda kind: kind.benchmark_rows - kind.expected_rows)
    names, more = list(kinds[0].values), len(kinds) - _MOST_KINDS
    return Section(
        "The rows that the benchmark lacks",
        [*names, "population", "benchmark", "missing", "a random sample has"],
        [
            Row(
                [
                    *(kind.values[name] or "(blank)" for name in names),
                    *(f"{n:,}" for n in (kind.population_rows, kind.benchmark_rows)),
                    f"{kind.missing_rows:,}",
                    f"{kind.expected_rows:,.0f}",
                ]
            )
            for kind in kinds[:_MOST_KINDS]
        ],
        [f"The stored result lists {counted(more, 'more kind')}."] if more > 0 else [],
        text_columns=len(names),
        subtitle="The largest shortfall comes first",
        guide="Every sample lacks rows. What matters is whether it lacks more of one kind.",
    )


def _detectors(result: DetectResult, notation: Notation) -> Section:
    ran = [detector for detector in result.detectors if detector.pvalue is not None]
    idle = [detector for detector in result.detectors if detector.pvalue is None]
    return Section(
        "What each detector found",
        ["detector", "flags it", "p", "flags if p is at most", "statistic"],
        [
            Row(
                [
                    detector.name,
                    "yes" if detector.rejects else "no",
                    notation.pvalue(detector.pvalue),
                    pvalue(detector.weight * result.alpha),
                    number(detector.statistic, 2),
                ]
            )
            for detector in ran
        ],
        [
            f"Not run: {listed([d.name for d in idle if d.reason == reason], most=10)}. {reason}"
            for reason in said_once(detector.reason for detector in idle)
        ],
        text_columns=2,
        subtitle=f"All together {notation.p_equals(result.pvalue)}; alpha {result.alpha:g}",
        guide=(
            f"The detectors share one allowance for false alarms, called alpha: together they "
            f"should flag at most {level(result.alpha)} of honest samples. Each flags the "
            "benchmark only if its p is within its own share of that allowance."
        )
        if ran
        else "",
        key=explained([detector.name for detector in ran], result),
    )
