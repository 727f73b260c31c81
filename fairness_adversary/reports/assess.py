"""The words and tables of `assess`."""

from collections.abc import Iterator

from fairness_adversary.measuring.estimates import FEWEST_ROWS
from fairness_adversary.reports.layout import Dots, Mark, Row, Section, axis_over
from fairness_adversary.reports.notation import Notation, Sentences, level, said_once
from fairness_adversary.reports.story import NO_LEGAL_FINDING, Story, Tone, examined, terms
from fairness_adversary.results.assess import AssessResult, Comparison, ImpactTable
from fairness_adversary.wording import counted, listed, number, span, spoken

_MOST_PAIRS = 15
#: Past this many groups a reader looks for the extremes, not for a name.
_MOST_UNSORTED = 12
_VERDICTS: dict[str, tuple[Tone, str]] = {
    "gap_shown": ("finding", "Gap shown"),
    "below_tolerance": ("clear", "Below the tolerance"),
    "too_little_data": ("open", "Too little data"),
}
_ADVICE = {
    "below_tolerance": (
        "If these rows were chosen by the organisation under audit, compare them with trusted "
        "rows before relying on this: a sample can be chosen to give this very result."
    ),
    "too_little_data": "Do not read this as showing that groups are treated alike. Get more rows.",
}


def _omitted(unknown_rows: int, small_groups: int) -> str:
    omitted = [f"{counted(unknown_rows, 'row')} of unknown group"] if unknown_rows else []
    if small_groups:
        omitted.append(f"{counted(small_groups, 'group')} under the minimum share")
    return f"This leaves out {' and '.join(omitted)}."


SENTENCES: Sentences = {
    "omitted": _omitted,
    "unknown_groups_range": "With every group known, the ratio could be as low as {ratio:number}.",
    "not_shown_small": "The gap is not shown to be small: {doubt}.",
    "one_group": "there are not two groups to compare",
    "value_undefined": "the {metric:spoken} of {group!r} is undefined",
    "few_rows": f"the {{metric:spoken}} of {{group!r}} rests on fewer than {FEWEST_ROWS} rows",
    "difference_unproved": lambda metric, high, low, bound, limit: (
        f"the {spoken(metric)} of {high!r} may exceed that of {low!r} by "
        f"{number(bound) if bound < float('inf') else 'any amount'}, against a tolerance of "
        f"{limit:g}"
    ),
    "ratio_unproved": (
        "the {metric:spoken} of {low!r} over that of {high!r} may be as low as {bound:number}, "
        "against a least ratio of {limit:g}"
    ),
    "groups_undefined": lambda causes: (
        f"Undefined for {listed([f'{name!r}, as {why}' for name, why in causes.items()], most=3)}."
    ),
    "no_ratios": "Ratios of this metric have no meaning.",
    "ratio_undefined": "The ratio is undefined: the values are all zero, or one is negative.",
    "pair_ratio_undefined": "No ratio: the second value is zero, or one is negative.",
    "pair_untested": "The test gave no p-value for this pair.",
    "figure_undefined": "{metric} is undefined here: one of its denominators is zero.",
    "under_min_share": "it is under the minimum share",
    "small_groups": (
        "Under the minimum share, so left out of the gap, the ratios and the test: {names:listed}."
    ),
    "unpaired": "Pairs are not listed for more than {most} groups.",
    "few_permutations": "With so few permutations ({count:,}), no gap can ever be shown.",
    "unscored": lambda rows: (
        f"A metric that reads the score leaves out {counted(rows, 'row')} without one."
    ),
}


def state(result: AssessResult, lay: bool) -> Iterator[str]:
    parts = result.components or {result.metric: result}
    defined = {name: part for name, part in parts.items() if part.gap is not None}
    if not defined:
        yield f"Too little data: the gap in {spoken(result.metric)} is undefined. {result.reason}"
        return

    def weakness(name: str) -> tuple[float, float]:
        pvalue = defined[name].pvalue if result.finding == "gap_shown" else None
        return 1 if pvalue is None else pvalue, -(defined[name].gap or 0)

    # The part that is quoted must be the one that bears the finding out.
    name = min(defined, key=weakness)
    facts = _facts(name, defined[name], Notation.of(name, lay=lay))
    if result.finding == "gap_shown":
        yield f"Gap shown: {facts}."
    elif result.finding == "below_tolerance":
        real = ", though not zero" if (result.pvalue or 1) <= result.alpha else ""
        yield f"Gap shown to be below the tolerance of {result.tolerance:g}{real}: {facts}."
    elif result.pvalue is None:
        yield f"The gap is untested: {facts}. {result.reason}"
    else:
        yield f"Too little data to show a gap, or to show that it is small: {facts}."


def _facts(name: str, part: Comparison, notation: Notation) -> str:
    groups = [group for group in part.groups if group.value is not None and not group.left_out]
    low, *_, high = sorted(groups, key=lambda group: group.value or 0)
    figures = [f"gap {notation.gap(part.gap)}"]
    if part.pvalue is not None:
        # With more groups, the two extremes need not be the pair that the test tells apart.
        across = f" across {len(groups):,} groups" if len(groups) > 2 else ""
        figures.append(f"{notation.p_equals(part.pvalue)}{across}")
    facts = (
        f"{spoken(name)} is {notation.value(high.value)} for {high.name!r} and "
        f"{notation.value(low.value)} for {low.name!r} ({', '.join(figures)})"
    )
    if len(groups) > 2 and (fewest := min(high.counted, low.counted)) < FEWEST_ROWS:
        facts += (
            f". One of those two rests on only {counted(fewest, 'row')}, so that gap may be "
            "mostly chance: see the pairs, or set tiny groups aside with --min-share"
        )
    return facts


def tell(result: AssessResult) -> Story:
    notation = Notation.of(result.metric, lay=True)
    tone, verdict = _VERDICTS[result.finding]
    return Story(
        question="Is the gap between groups more than chance?",
        verdict=verdict,
        tone=tone,
        figures=[
            (notation.gap(result.gap), "gap: highest group minus lowest"),
            (number(result.ratio, 2), "ratio: lowest group over highest"),
            (notation.pvalue(result.pvalue), "p-value, all groups together"),
        ],
        advice=_ADVICE.get(result.finding),
        facts=examined(result, result.metric),
        method=list(_method(result, notation)),
        limits=list(_limits(result)),
        terms=terms("gap", "ratio", "interval", "p-value"),
    )


def _method(result: AssessResult, notation: Notation) -> Iterator[str]:
    if result.test.endswith("-permutation"):
        yield (
            f"The test, “{result.test}”, shuffles the group labels many times to see how large a "
            "gap chance alone produces, and sets the real gap against those."
        )
    else:
        yield f"The p-value comes from the test “{result.test}”."
    ratios = ""
    if result.ratio_tolerance is not None and notation.percentages:
        ratios = f", and every ratio above {1 - result.ratio_tolerance:g}"
    yield (
        "The finding is “below the tolerance” if, allowing for chance, every difference between "
        f"groups is under {notation.gap(result.tolerance)}{ratios}. Failing that, it is “gap "
        f"shown” if p is at most {result.alpha:g}, which chance alone brings about some "
        f"{level(result.alpha)} of the time. Otherwise it is “too little data”."
    )


def _limits(result: AssessResult) -> Iterator[str]:
    yield (
        "It takes the rows as they come. A sample that was chosen to hide a gap passes this "
        "test; only a comparison with trusted rows can expose that."
    )
    yield "It looks at one metric and these groups. Another metric or grouping may differ."
    yield "It makes no adjustment for other differences between the groups."
    if any(len(part.groups) > 2 for part in (result, *result.components.values())):
        yield "Among many groups, chance alone tends to widen the gap from highest to lowest."
    yield "The tolerance is a setting of this run, not a legal threshold."
    yield NO_LEGAL_FINDING


def lay_out(result: AssessResult, lay: bool) -> Iterator[Section]:
    interval = f"{level(1 - result.alpha)} interval"
    parts = result.components or {result.metric: result}
    for name, part in parts.items():
        yield _groups(name, part, interval, Notation.of(name, lay=lay))
    if result.value is not None:
        figure = f"{result.metric} is {number(result.value)}."
        yield Section("The toolkit's own figure", sentences=[figure])
    for name, part in parts.items():
        yield _pairs(name, part, interval, Notation.of(name, lay=lay))
    for table in result.tables:
        yield _impact(table, Notation.of("selection_rate", lay=lay))


def _groups(metric: str, part: Comparison, interval: str, notation: Notation) -> Section:
    groups = list(part.groups)
    if len(groups) > _MOST_UNSORTED:
        groups.sort(key=lambda group: (group.value is None, -(group.value or 0)))
    counts_fewer = any(group.counted != group.rows for group in groups)
    rows = [
        Row(
            [
                group.name,
                notation.value(group.value),
                notation.span(group.interval),
                f"{group.rows:,}",
                *[f"{group.counted:,}"] * counts_fewer,
            ],
            [Mark(group.value, group.interval)],
            tag="left out" if group.left_out else "",
        )
        for group in groups
    ]
    return Section(
        f"By group: {spoken(metric)}",
        ["group", "value", interval, "rows", *["rows counted"] * counts_fewer],
        rows,
        said_once([part.reason]),
        subtitle=(
            f"Gap {notation.gap(part.gap)}; ratio {number(part.ratio, 2)}; "
            f"{notation.p_equals(part.pvalue)}"
        ),
        guide=(
            "Each mark is a group's value, and its line is the range that the data leave "
            "plausible. Small groups have long lines."
        ),
        picture=Dots(axis_over(spoken(metric), rows, notation.tick), ["value"], interval=interval),
    )


def _pairs(metric: str, part: Comparison, interval: str, notation: Notation) -> Section:
    pairs = sorted(part.pairs, key=lambda p: (p.pvalue is None, p.pvalue, -abs(p.difference)))
    rest = f"These are the {_MOST_PAIRS} clearest of {len(pairs):,} pairs. The JSON holds them all."
    return Section(
        f"Pair by pair: {spoken(metric)}",
        ["pair", notation.gap_header("difference"), "ratio", "p"],
        [
            Row(
                [
                    f"{pair.first} against {pair.second}",
                    f"{notation.gap(pair.difference, '')} "
                    f"({notation.gap_span(pair.difference_interval, '')})",
                    number(pair.ratio, 2)
                    + (f" ({span(pair.ratio_interval, 2)})" if pair.ratio_interval else ""),
                    notation.pvalue(pair.pvalue),
                ]
            )
            for pair in pairs[:_MOST_PAIRS]
        ],
        [rest] * (len(pairs) > _MOST_PAIRS),
        subtitle=f"{interval}s in brackets; p allows for the number of pairs",
        guide="A negative difference, or a ratio under 1, means that the first group is lower.",
    )


def _impact(table: ImpactTable, notation: Notation) -> Section:
    unknown = f"Rows of unknown group: {table.unknown_rows:,}."
    if table.ratio_range:
        unknown += f" They could put the lowest ratio anywhere from {span(table.ratio_range)}."
    small = "A group marked small has few rows, or a small share of them: read it with care."
    return Section(
        f"Impact ratios by {table.attribute}",
        ["group", "rows", "favourable", "rate", "impact ratio"],
        [
            Row(
                [
                    group.name,
                    f"{group.rows:,}",
                    f"{group.favorable:,}",
                    notation.value(group.rate),
                    "left out" if group.left_out else number(group.impact_ratio),
                ],
                tag="small" if group.small else "",
            )
            for group in table.groups
        ],
        [unknown] * bool(table.unknown_rows) + [small] * any(g.small for g in table.groups),
        guide=(
            "A group's impact ratio is its rate of favourable decisions divided by that of the "
            "group with the highest rate. These figures make no allowance for chance."
        ),
    )
