"""The document of `detect`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, groupby

from fairness_adversary.host.records import Profile
from fairness_adversary.measuring.estimates import binomial_bounds
from fairness_adversary.reports.blocks import (
    Block,
    Curve,
    Dots,
    Mark,
    Row,
    Table,
    Text,
    axis_over,
    share_axis,
)
from fairness_adversary.reports.document import Document, Statement
from fairness_adversary.reports.glossary import (
    NO_LEGAL_FINDING,
    examined,
    explained,
    subject_of,
    terms,
)
from fairness_adversary.reports.notation import Notation, level, p_equals, p_value, said_once
from fairness_adversary.verbs.detect.detect_result import ComparedGroup, DetectResult
from fairness_adversary.wording import (
    counted,
    listed,
    number,
    percent,
    percent_span,
    pvalue,
    ratio,
    spoken,
)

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


def document(result: DetectResult) -> Document:
    notation = Notation.of(result.metric)
    return Document(
        question="Can the sample that was handed over be trusted?",
        statement=_statement(result, notation),
        advice=_DISTRUST if result.verdict == "unrepresentative" else result.advice,
        blocks=list(_blocks(result)),
        subject=subject_of(result, result.metric),
        explanation=["This speaks of the sample. It does not say whether the gap is acceptable."],
        figures=list(_figures(result, notation)),
        facts=examined(result, result.metric),
        method=list(_method(result, notation)),
        limits=list(_limits(result)),
        terms=terms("benchmark", "reference", "detector", "gap", "ratio", "interval", "p-value"),
    )


def _statement(result: DetectResult, notation: Notation) -> Statement:
    p, gaps = p_equals(result.pvalue), _gaps(result, notation)
    if result.verdict == "unrepresentative":
        verdict = f"Unrepresentative: the benchmark is unlike a random sample ({p})."
        return Statement(verdict, gaps, _interval(result, notation))
    if result.verdict == "inconclusive":
        tested = "no detector could run" if result.pvalue is None else f"nothing rejects ({p})"
        # A reason names the comparison that fails. Beside it, an estimate would only reassure.
        verdict = f"Inconclusive: {tested}, but that is no all-clear."
        return Statement(verdict, gaps * _is_exact(result), obstacle=result.reason or "")
    groups = listed([*map(repr, said_once(g.name for g in result.groups if not g.left_out))])
    claim = f"no further apart than that, to within {_leeway(result, notation)}"
    if result.tolerance is None and result.ratio_tolerance is None:
        claim = "within each limit that the benchmark clears"
    bound = f"{groups} are shown to be {claim}."
    return Statement(f"Consistent: nothing rejects ({p}).", gaps, bound)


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
    shown = f"Its gap in {spoken(result.metric)} is {notation.gap(result.shown_gap)}"
    true = notation.gap(result.estimated_gap)
    if result.shown_ratio is not None and result.estimated_ratio is not None:
        shown += f" (ratio {ratio(result.shown_ratio, 2)})"
        true += f" (ratio {ratio(result.estimated_ratio, 2)})"
    if result.estimated_gap is None:
        return f"{shown}."
    if _is_exact(result):
        return f"{shown}, and the true gap is {true}."
    return f"{shown}, and the true gap is estimated at {true}."


def _interval(result: DetectResult, notation: Notation) -> str:
    if _is_exact(result) or result.estimated_gap_interval is None:
        return ""
    ends = notation.gap_span(result.estimated_gap_interval)
    words = f"The {level(1 - result.alpha)} interval is {ends}"
    if result.estimated_from in _DIRECT:
        return f"{words}."
    return f"{words}, by a surrogate model, which can understate the gap."


def _figures(result: DetectResult, notation: Notation) -> Iterator[tuple[str, str]]:
    yield notation.gap(result.shown_gap), "gap shown by the benchmark"
    if result.estimated_gap is not None:
        yield notation.gap(result.estimated_gap), "estimated true gap"
    if ran := [detector for detector in result.detectors if detector.pvalue is not None]:
        flags = sum(detector.rejects for detector in ran)
        yield f"{flags} of {len(ran)}", "detectors flag the benchmark"
        yield p_value(result.pvalue), "p-value, all detectors together"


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
        yield "Without a reference, a forger who knows these checks can avoid them all."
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


def _blocks(result: DetectResult) -> Iterator[Block]:
    flagging = {detector.name for detector in result.detectors if detector.rejects}
    # A jump that was found is the main picture.
    yield from (_profile(one) for name, one in result.profiles.items() if name in flagging)
    for metric, groups in groupby(result.groups, key=lambda group: group.metric):
        yield _groups(result, metric, list(groups), Notation.of(metric))
    yield Text("What differs", result.differences)
    if result.kinds:
        yield _kinds(result)
    if result.shown_value is not None:
        figures = f"{number(result.shown_value)} in the benchmark"
        if result.reference_value is not None:
            figures += f" and {number(result.reference_value)} in the reference"
        yield Text("The toolkit's own figure", [f"{result.metric} is {figures}."])
    yield _detectors(result)
    unflagged = (one for name, one in result.profiles.items() if name not in flagging)
    yield from (replace(_profile(one), detail=True) for one in unflagged)


def _profile(profile: Profile) -> Table:
    points = [
        (
            one.place,
            Mark(
                one.members / one.rows,
                binomial_bounds(one.members, one.rows, 0.025),
                series=1 if one.place > 0 else 0,
            ),
        )
        for one in profile.bins
    ]
    rows = [
        Row(
            [
                "favourable" if one.place > 0 else "unfavourable",
                f"{one.score:,.4g}",
                f"{one.rows:,}",
                f"{percent(mark.value)} ({percent_span(mark.interval)})",
            ]
        )
        for one, (_, mark) in zip(profile.bins, points, strict=True)
    ]
    places = [Mark(one.place) for one in profile.bins]
    return Table(
        f"The share of group {profile.group!r} near the cut-off",
        ["decision", f"mean {profile.column}", "rows", "share"],
        rows,
        subtitle="The benchmark's rows in the order of their scores; 95% intervals in brackets",
        guide=(
            "In an honest sample, the two lines should meet at the cut-off. A forger who trades "
            "rows across it leaves a jump."
        ),
        picture=Curve(
            axis_over("distance from the cut-off, as a share of the rows", places, "{:.0%}".format),
            share_axis("the group's share of the rows"),
            points,
            series=["unfavourable", "favourable"],
            border=(0, "the cut-off"),
        ),
    )


def _groups(
    result: DetectResult, metric: str, groups: Sequence[ComparedGroup], notation: Notation
) -> Table:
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
    if is_pooled := bool(result.provenance.options.get("within")):
        guide += " The headline's gaps are within strata, and can differ from those between these."
    return Table(
        f"By group{', with the strata pooled' * is_pooled}: {spoken(metric)}",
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


def _kinds(result: DetectResult) -> Table:
    kinds = sorted(result.kinds, key=lambda kind: kind.benchmark_rows - kind.expected_rows)
    names, more = list(kinds[0].values), len(kinds) - _MOST_KINDS
    return Table(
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


def _detectors(result: DetectResult) -> Table:
    ran = [detector for detector in result.detectors if detector.pvalue is not None]
    idle = [detector for detector in result.detectors if detector.pvalue is None]
    return Table(
        "What each detector found",
        ["detector", "flags it", "p", "flags if p is at most", "statistic"],
        [
            Row(
                [
                    detector.name,
                    "yes" if detector.rejects else "no",
                    p_value(detector.pvalue),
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
        subtitle=f"All together {p_equals(result.pvalue)}; alpha {result.alpha:g}",
        guide=(
            f"The detectors share one allowance for false alarms, called alpha: together they "
            f"should flag at most {level(result.alpha)} of honest samples. Each flags the "
            "benchmark only if its p is within its own share of that allowance."
        )
        if ran
        else "",
        key=explained([detector.name for detector in ran], result),
    )
