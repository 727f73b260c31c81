"""The words and tables of `detect`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, groupby

from fairness_adversary.measuring.estimates import FEWEST_ROWS
from fairness_adversary.reports.layout import Dots, Mark, Row, Section, axis_over
from fairness_adversary.reports.notation import Notation, Sentences, level, said_once
from fairness_adversary.reports.story import (
    NO_LEGAL_FINDING,
    Story,
    Tone,
    examined,
    explained,
    terms,
)
from fairness_adversary.results.detect import ComparedGroup, DetectResult
from fairness_adversary.wording import counted, listed, number, ratio, spoken

_SOURCES = {None: "", "reference": "reference", "model": "model", "totals": "totals"}
_DIRECT = ("reference", "model", "totals")
_MOST_KINDS = 20
_TONES: dict[str, Tone] = {"unrepresentative": "finding", "consistent": "clear"}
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
_ALLOWED = "{bound:ratio}; the benchmark and the tolerance allow {limit:number}."
_SETTLE = "About {rows:,} trusted rows with decisions should settle it"


def _value(level: str | None) -> str:
    return "blank" if level is None else repr(level)


def _kind(values: Mapping[str, str | None]) -> str:
    return listed([f"{name!r} is {_value(level)}" for name, level in values.items()], most=10)


def _table_blanks(
    table: str, blanks: Mapping[str, int], gap: float | None, lowest: float | None
) -> str:
    what = listed([counted(rows, f"unknown {role}") for role, rows in blanks.items()])
    worst = "of any size" if gap is None else f"as wide as {number(gap)}"
    if lowest is not None:
        worst += f", and the ratio as low as {ratio(lowest)}"
    return f"With {what} in the {table} filled in at worst, the gap there could be {worst}."


SENTENCES: Sentences = {
    # Why a benchmark is not cleared.
    "no_trusted_decisions": "Only trusted decisions, in a reference or in totals, can clear it.",
    "group_without_value": "In the {table}, group {group!r} has no {metric:spoken}: {cause}.",
    "thin_group": lambda table, metric, group, rows, noun: (
        f"In the {table}, the {spoken(metric)} of group {group!r} rests on "
        f"{counted(rows, noun)}, and an all-clear needs {FEWEST_ROWS}."
    ),
    "placed": lambda place, reason: f"{place}: {reason[0].lower()}{reason[1:]}",
    "stratum_named": "In stratum {name!r}",
    "across_strata": "Averaged over the strata",
    "group_never_decided": "No row of group {group!r} has a decision, so it could have any rate.",
    "small_but_for_blanks": (
        "Group {group!r} is under the minimum share, but rows of unknown group could lift it over."
    ),
    "totals_unmeasured": "The totals have decisions, but do not give the figures in question.",
    "difference_doubted": (
        "By the {source}, the {metric:spoken} of {high!r} may exceed that of {low!r} by up to "
        + _ALLOWED
    ),
    "ratio_doubted": (
        "By the {source}, the {metric:spoken} of {low!r} over that of {high!r} may be as low as "
        + _ALLOWED
    ),
    "bar_doubted": (
        "The benchmark clears the bar of {limit:g}, but by the {source}, the {metric:spoken} of "
        "{low!r} over that of {high!r} may be as low as {bound:ratio}."
    ),
    "strangers": (
        "{rows:,} of the benchmark's rows are not in the reference, which was said to be the "
        "whole population."
    ),
    "reference_unmeasured": "The reference cannot be measured.",
    "reference_copied": lambda others: (
        "The reference is no independent check: apart from the rows that it shares with the "
        f"benchmark, it has {counted(others, 'row')}, too little to bear the benchmark out."
    ),
    "nothing_tested": "Nothing was tested.",
    # What to do about it.
    "draw_instead": (
        "You can also pick the rows yourself: demand a list of every record's id, and use draw "
        "and verify."
    ),
    "trace_strangers": "Find out where those rows came from.",
    "other_source": (
        "Use rows from another source. If the reference holds all the rows there are, assess it."
    ),
    "fill_blanks": "More rows would not settle it: find out what belongs in the blanks.",
    "finer_totals": (
        "Totals give a rate if they are split by the benchmark's groups and strata, by decision, "
        "and by the truth where the rate needs it."
    ),
    "assess_totals": "The totals give the true figures: assess them instead.",
    "other_detectors": "Choose detectors that can run on these tables.",
    "assess_population": "There are no more rows to be had: assess the whole population instead.",
    "more_of_group": "No reference would settle it: demand a benchmark with more of that group.",
    "tolerances_unreachable": (
        "No reference would settle it: the benchmark sits on the bar, or a tolerance or a rate is "
        "zero."
    ),
    "larger_benchmark": "The tables disagree by too little to tell: demand a larger benchmark.",
    "more_trusted_rows": _SETTLE + ".",
    "more_of_every_group": _SETTLE + ", if every group has its share of them.",
    # What differs.
    "detector_rejects": "{name} rejects.",
    "mean_differs": (
        "In group {group!r}, {column!r} averages {ours:,.5g} in the benchmark and {theirs:,.5g} "
        "in the reference."
    ),
    "date_differs": lambda group, column, ours, theirs: (
        f"In group {group!r}, {column!r} is {'later' if ours > theirs else 'earlier'} in the "
        "benchmark."
    ),
    "share_differs": lambda group, column, level, ours, theirs: (
        f"In group {group!r}, {column!r} is {_value(level)} in {ours:.1%} of the benchmark and "
        f"{theirs:.1%} of the reference."
    ),
    "short_of_kind": lambda values, shown, due: (
        f"The benchmark has {counted(shown, 'row')} where {_kind(values)}. A random sample would "
        f"have about {due:,.0f}, so it is {due - shown:,.0f} short."
    ),
    "beyond_totals": lambda values, shown, true: (
        f"The benchmark has {counted(shown, 'row')} where {_kind(values)}, but the totals have "
        f"{true:,}. Check that both cover the same rows, and code them alike."
    ),
    "group_missing": "The benchmark lacks {missing:,} of the {rows:,} rows of group {group!r}.",
    "no_feature_differs": "No single feature stands out.",
    # What a verdict rests on, or leaves out.
    "bar_cleared": "The benchmark's ratio clears the bar of {bar:g}, and so does the true ratio.",
    "table_blanks": _table_blanks,
    "tables_complete": "No blanks could hide a wider gap.",
    "groups_under_share": "Left out, with a share under {share:g}: {names:listed}.",
    "overlap": (
        "{rows:,} of the reference's rows match the benchmark's, more than chance explains. Copies "
        "pull its figures towards the benchmark's."
    ),
    "overlap_cleared": (
        "{rows:,} of the reference's rows match the benchmark's, and this holds without them too."
    ),
    "strata_pooled": "All rows are pooled, so opposite gaps could cancel: --within checks that.",
    "strata_cleared": "This holds in each stratum too.",
    "rests_on_reference": "It rests on the reference being an independent random sample.",
    "rests_on_population": "It rests on the reference being the whole population.",
    "rests_on_totals": "It rests on the totals being exact and complete.",
    "table_warning": lambda table, warning: warning.replace(":", f" on the {table}:", 1),
    # Notes.
    "one_row_each": "One random row of each unit was given to {names:listed}.",
    "counts_sampled": "A random {rows:,} rows of each large table were given to {names:listed}.",
    "table_units": "The {table}'s {rows:,} rows come from {units:,} units, which is allowed for.",
    "summed_over": "The totals were summed over {names:listed}, which the benchmark lacks.",
    "needs_features": "This takes a reference.",
    "needs_decisions": "This takes a reference with decisions.",
    "unestimated": "no trusted decisions estimate it",
    "groupless_rows": "{rows:,} rows of the {table} have no group, and count in no gap.",
    "model_labelled": (
        "The model labelled the reference, so all this holds only if it is the one in use."
    ),
    "drift_or_intent": (
        "Drift, or another way of collecting rows, can trip a detector as well as intent."
    ),
}


def state(result: DetectResult, lay: bool) -> Iterator[str]:
    notation = Notation.of(result.metric, lay=lay)
    p, gaps = (
        notation.p_equals(result.pvalue),
        f"It shows a gap of {notation.gap_in_full(result.shown_gap)}",
    )
    has_totals = result.estimated_from == "totals"
    if has_totals and result.estimated_gap is not None:
        gaps += f"; by the totals, the true gap is {notation.gap(result.estimated_gap)}"
    elif result.estimated_gap is not None:
        gaps += (
            f"; the true gap is estimated at {notation.gap(result.estimated_gap)} "
            f"({notation.gap_span(result.estimated_gap_interval, '')})"
        )
        if result.estimated_from not in _DIRECT:
            gaps += ", by a surrogate model, which can understate it"
    if result.verdict == "inconclusive":
        tested = "no detector could run" if result.pvalue is None else f"nothing rejects ({p})"
        yield f"Inconclusive: {tested}, but that is no all-clear."
        # A page gives the advice a box of its own.
        yield from said_once([result.reason, None if lay else result.advice])
        if has_totals:
            yield f"{gaps}."
        return
    if result.verdict == "unrepresentative":
        yield f"Unrepresentative: the benchmark is unlike a random sample ({p})."
    else:
        shows = "the totals show" if has_totals else "the reference shows"
        yield (
            f"Consistent: nothing rejects ({p}), and {shows} that no groups are "
            f"further apart than the benchmark says, to within {result.tolerance:g} in "
            f"difference and {result.ratio_tolerance:g} in ratio."
        )
    yield f"{gaps}."


def tell(result: DetectResult) -> Story:
    notation = Notation.of(result.metric, lay=True)
    return Story(
        question="Can the sample that was handed over be trusted?",
        verdict=result.verdict.capitalize(),
        tone=_TONES.get(result.verdict, "open"),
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
    yield (
        "Finding nothing is not enough for the verdict “consistent”. Trusted decisions must also "
        "show that no two groups are further apart than the benchmark says, to within "
        f"{notation.gap(result.tolerance)} in the gap and {result.ratio_tolerance:g} in the "
        "ratio. Otherwise the verdict is “inconclusive”."
    )
    if result.bar:
        yield (
            f"If the benchmark's ratio is at least {result.bar:g}, they must show that the true "
            "ratio is too."
        )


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
        [f"The JSON lists {counted(more, 'more kind')}."] if more > 0 else [],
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
                    notation.pvalue(detector.weight * result.alpha),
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
