"""The words and tables of `assess`."""

from collections.abc import Iterator, Mapping

from fairness_adversary.measuring.criteria import FOUR_FIFTHS
from fairness_adversary.measuring.estimates import FEWEST_ROWS
from fairness_adversary.reports.layout import BLANK, Dots, Mark, Row, Section, axis_over
from fairness_adversary.reports.notation import Notation, Sentences, level, said_once
from fairness_adversary.reports.story import NO_LEGAL_FINDING, Story, Tone, examined, terms
from fairness_adversary.results.assess import (
    AssessResult,
    Comparison,
    ImpactRow,
    ImpactTable,
    Stratum,
)
from fairness_adversary.wording import counted, listed, number, percent, ratio, ratio_span, spoken

_MOST_PAIRS = 15
_MOST_STRATA = 20
#: Past this many groups a reader looks for the extremes, not for a name.
_MOST_UNSORTED = 12
_VERDICTS: dict[str, tuple[Tone, str]] = {
    "gap_shown": ("finding", "Groups differ"),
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


def _omitted(
    unknown_rows: int, unknown_favorable: int, undecided_rows: int, small_groups: int
) -> str:
    omitted = []
    if unknown_rows:
        omitted.append(
            f"{counted(unknown_rows, 'row')} of unknown group ({unknown_favorable:,} favourable)"
        )
    if undecided_rows:
        omitted.append(f"{counted(undecided_rows, 'row')} without a decision")
    if small_groups:
        omitted.append(f"{counted(small_groups, 'group')} under the minimum share")
    return f"This leaves out {listed(omitted)}."


def _blanks_worst(blanks: Mapping[str, int], gap: float | None, lowest: float | None) -> str:
    what = listed([counted(rows, f"unknown {role}") for role, rows in blanks.items()])
    worst = "of any size" if gap is None else f"as wide as {number(gap)}"
    if lowest is not None:
        worst += f", and the ratio as low as {ratio(lowest)}"
    return f"With {what} filled in at worst, the gap could be {worst}."


def _typical_gap(uncleared: int, compared: int, bound: float, covers: float) -> str:
    tiny = (
        f" That leaves out the tiniest, with {percent(1 - covers)} of the weight."
        if covers < 0.9999
        else ""
    )
    return (
        f"In {uncleared:,} of {compared:,} strata the rows are too few to show it there alone. The "
        f"typical stratum's gap, in either direction, is at most {number(bound)}.{tiny}"
    )


SENTENCES: Sentences = {
    "omitted": _omitted,
    "no_blanks": "No row lacks a group or an outcome that it needs.",
    "blanks_worst": _blanks_worst,
    "blanks_bar": "Only the blanks stand in the way of showing that the gap is small.",
    "rests_on_units": lambda rows, units: (
        f"The {counted(rows, 'row')} come from {counted(units, 'unit')}, which is allowed for."
    ),
    "weighted": lambda weightless: (
        f"The rows are weighted, and a weight of 0 leaves out {counted(weightless, 'row')}."
        if weightless
        else "The rows are weighted."
    ),
    "blank_strata": lambda rows: (
        f"It pools {counted(rows, 'row')} of unknown stratum, so opposite gaps there would cancel."
    ),
    "pooled": (
        "All rows are pooled, so opposite gaps, as in two jobs, would cancel: --within checks that."
    ),
    "pooled_gap": "This holds within strata. With the strata pooled, the gap is {gap:number}.",
    "typical_gap": _typical_gap,
    "uncompared_rows": lambda rows: (
        f"It cannot speak for {counted(rows, 'row')} in strata that hold only one group."
    ),
    "straddling_units": (
        "Units with rows in more than one group or stratum: {count:,}, of which {two_groups:,} "
        "have two groups or more. Each row counts where it is recorded, and a unit's rows are "
        "still taken to move together. Such units cannot be shuffled, so the p-value comes from "
        "the statistic's large-sample distribution."
    ),
    "group_undecided": "no row of {group!r} has a decision",
    "among_blanks": "{group!r} seems absent, but may be among the blanks",
    "in_stratum": "in the stratum {stratum!r}, {doubt}",
    "no_common_stratum": "no stratum has a {metric:spoken} for both {first!r} and {second!r}",
    "strata_too_small": (
        "the common gap is small, but too few strata hold two units each of {first!r} and "
        "{second!r} to tell opposite gaps from chance"
    ),
    "typical_gap_unproved": (
        "the common gap is small, but opposite gaps between {first!r} and {second!r} may cancel in "
        "it: the typical stratum's may be {bound:number}, against a limit of {limit:number}"
    ),
    "stratum_of_one_group": "It holds only one group.",
    "nobody_favoured": "No group has a favourable decision.",
    "impact_left_out": "It is under the minimum share.",
    "impact_without_rows": "It has no rows.",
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
        "the {metric:spoken} of {low!r} over that of {high!r} may be as low as {bound:ratio}, "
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


def _comparisons(result: AssessResult) -> dict[tuple[str, str], Comparison]:
    """By attribute and part of the metric. A lone group column goes by the name "group"."""
    groupings = result.attributes or {"group": result.components or {result.metric: result}}
    return {(by, name): part for by, parts in groupings.items() for name, part in parts.items()}


def state(result: AssessResult, lay: bool) -> Iterator[str]:
    defined = {key: part for key, part in _comparisons(result).items() if part.gap is not None}
    if not defined:
        yield f"Too little data: the gap in {spoken(result.metric)} is undefined. {result.reason}"
        return

    def weakness(key: tuple[str, str]) -> tuple[float, float]:
        pvalue = defined[key].pvalue if result.finding == "gap_shown" else None
        return 1 if pvalue is None else pvalue, -(defined[key].gap or 0)

    # The part that is quoted must be the one that bears the finding out.
    attribute, name = min(defined, key=weakness)
    part, notation = defined[attribute, name], Notation.of(name, lay=lay)
    facts = (_facts_within if part.within else _facts)(name, part, notation)
    if result.attributes:
        facts = f"by {attribute}, {facts}"
    if result.finding == "gap_shown":
        yield f"Groups differ: {facts}."
    elif result.finding == "below_tolerance":
        real = ", though not zero" if (result.pvalue or 1) <= result.alpha else ""
        yield f"The gap is below the tolerance of {result.tolerance:g}{real}: {facts}."
    elif result.pvalue is None:
        yield f"The gap is untested: {facts}. {result.reason}"
    else:
        yield f"Too little data to show a gap, or to show that it is small: {facts}."
    clearest = min(part.strata, key=_clarity, default=None)
    if clearest and result.finding == "gap_shown" and (clearest.pvalue or 1) <= result.alpha:
        values = {group.name: group.value for group in clearest.groups}
        yield (
            f"The clearest stratum is {clearest.name!r}, with {_extremes(values, notation)} "
            f"({notation.p_equals(clearest.pvalue)})."
        )


def _clarity(stratum: Stratum) -> tuple[float, float]:
    return 2 if stratum.pvalue is None else stratum.pvalue, -(stratum.gap or 0)


def _extremes(values: Mapping[str, float | None], notation: Notation) -> str:
    low, *_, high = sorted(values, key=lambda name: values[name] or 0)
    return " and ".join(f"{notation.value(values[name])} for {name!r}" for name in (high, low))


def _facts(name: str, part: Comparison, notation: Notation) -> str:
    groups = [group for group in part.groups if group.value is not None and not group.left_out]
    low, *_, high = sorted(groups, key=lambda group: group.value or 0)
    figures = [f"gap {notation.gap(part.gap)}"]
    if part.ratio is not None:
        figures.append(f"ratio {ratio(part.ratio, 2)}")
    if part.pvalue is not None:
        # With more groups, the two extremes need not be the pair that the test tells apart.
        across = f" across {len(groups):,} groups" if len(groups) > 2 else ""
        figures.append(f"{notation.p_equals(part.pvalue)}{across}")
    values = _extremes({group.name: group.value for group in groups}, notation)
    facts = f"{spoken(name)} is {values} ({', '.join(figures)})"
    if len(groups) > 2 and (fewest := min(high.counted, low.counted)) < FEWEST_ROWS:
        facts += (
            f". One of those two rests on only {counted(fewest, 'row')}, so that gap may be "
            "mostly chance: see the pairs, or set tiny groups aside with --min-share"
        )
    return facts


def _facts_within(name: str, part: Comparison, notation: Notation) -> str:
    pair = max(part.pairs, key=lambda pair: abs(pair.difference))
    values = _extremes({pair.first: pair.first_value, pair.second: pair.second_value}, notation)
    return (
        f"within strata, {spoken(name)} averages {values} "
        f"(common gap {notation.gap(part.gap)}, {notation.p_equals(pair.pvalue)})"
    )


def tell(result: AssessResult) -> Story:
    notation = Notation.of(result.metric, lay=True)
    tone, verdict = _VERDICTS[result.finding]
    return Story(
        question="Is the gap between groups more than chance?",
        verdict=verdict,
        tone=tone,
        figures=[
            (notation.gap(result.gap), "gap: highest group minus lowest"),
            (ratio(result.ratio, 2), "ratio: lowest group over highest"),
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
    options = result.provenance.options
    if options.get("unit"):
        yield "A unit, such as a person with several rows, is shuffled and counted as a whole."
    if options.get("within"):
        yield (
            "Rows are compared only within their stratum. The common gap averages the strata's "
            "gaps (Mantel and Haenszel's method), and each stratum is also tested on its own."
        )
    if result.attributes:
        yield "Each group column is tested, as is their intersection. The p-values allow for that."
    ratios = ""
    if result.ratio_tolerance is not None and notation.percentages:
        ratios = f", and every ratio above {1 - result.ratio_tolerance:g}"
    yield (
        "The finding is “below the tolerance” if, allowing for chance, every difference between "
        f"groups is under {notation.gap(result.tolerance)}{ratios}. Failing that, it is “groups "
        f"differ” if p is at most {result.alpha:g}, which chance alone brings about some "
        f"{level(result.alpha)} of the time. Otherwise it is “too little data”."
    )


def _limits(result: AssessResult) -> Iterator[str]:
    yield (
        "It takes the rows as they come. A sample that was chosen to hide a gap passes this "
        "test; only a comparison with trusted rows can expose that."
    )
    yield "It looks at one metric and these groups. Another metric or grouping may differ."
    apart = ", apart from their strata" if result.provenance.options.get("within") else ""
    yield f"It makes no adjustment for other differences between the groups{apart}."
    if any(len(part.groups) > 2 for part in (result, *result.components.values())):
        yield "Among many groups, chance alone tends to widen the gap from highest to lowest."
    yield "The tolerance is a setting of this run, not a legal threshold."
    yield NO_LEGAL_FINDING


def lay_out(result: AssessResult, lay: bool) -> Iterator[Section]:
    interval = f"{level(1 - result.alpha)} interval"
    parts = [
        (attribute, name, part, interval, Notation.of(name, lay=lay))
        for (attribute, name), part in _comparisons(result).items()
    ]
    yield from (_groups(*part) for part in parts)
    if result.value is not None:
        figure = f"{result.metric} is {ratio(result.value)}."
        yield Section("The toolkit's own figure", sentences=[figure])
    yield from (_pairs(*part) for part in parts)
    yield from (_strata(*part) for part in parts)
    for table in result.tables:
        yield _impact(table, interval, Notation.of("selection_rate", lay=lay))


def _groups(
    attribute: str, metric: str, part: Comparison, interval: str, notation: Notation
) -> Section:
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
                *([f"{group.counted:,}"] if counts_fewer else []),
            ],
            [Mark(group.value, group.interval)],
            tag="left out" if group.left_out else "",
        )
        for group in groups
    ]
    subtitle = f"Gap {notation.gap(part.gap)}; ratio {ratio(part.ratio, 2)}"
    subtitle += f"; {notation.p_equals(part.pvalue)}"
    if part.within:
        gap, lowest = notation.gap(part.within.pooled_gap), ratio(part.within.pooled_ratio, 2)
        subtitle = f"Strata pooled: gap {gap}; ratio {lowest}"
    return Section(
        f"By {attribute}: {spoken(metric)}",
        ["group", "value", interval, "rows", *(["rows counted"] if counts_fewer else [])],
        rows,
        said_once([part.reason]),
        subtitle=subtitle,
        guide=(
            "Each mark is a group's value, and its line is the range that the data leave "
            "plausible. Small groups have long lines."
        ),
        picture=Dots(axis_over(spoken(metric), rows, notation.tick), ["value"], interval=interval),
    )


def _pairs(
    attribute: str, metric: str, part: Comparison, interval: str, notation: Notation
) -> Section:
    pairs = sorted(part.pairs, key=lambda p: (p.pvalue is None, p.pvalue, -abs(p.difference)))
    where = "" if attribute == "group" else f", by {attribute}"
    rest = f"These are the {_MOST_PAIRS} clearest of {len(pairs):,} pairs. The JSON holds them all."
    return Section(
        f"Pair by pair{where}{', within strata' if part.within else ''}: {spoken(metric)}",
        ["pair", notation.gap_header("difference"), "ratio", "p"],
        [
            Row(
                [
                    f"{pair.first} against {pair.second}",
                    f"{notation.gap(pair.difference, '')} "
                    f"({notation.gap_span(pair.difference_interval, '')})",
                    ratio(pair.ratio, 2)
                    + (f" ({ratio_span(pair.ratio_interval, 2)})" if pair.ratio_interval else ""),
                    notation.pvalue(pair.pvalue),
                ]
            )
            for pair in pairs[:_MOST_PAIRS]
        ],
        [rest] if len(pairs) > _MOST_PAIRS else [],
        subtitle=f"{interval}s in brackets; p allows for the number of pairs",
        guide="A negative difference, or a ratio under 1, means that the first group is lower.",
    )


def _strata(
    attribute: str, metric: str, part: Comparison, interval: str, notation: Notation
) -> Section:
    strata, sentences = list(part.strata), []
    if len(strata) > _MOST_STRATA:
        sentences.append(
            f"These are the {_MOST_STRATA} clearest strata. The JSON holds {len(strata):,}."
        )
        strata = sorted(strata, key=_clarity)[:_MOST_STRATA]
    if part.within and part.within.typical_gap is not None:
        sentences.append(
            "With chance allowed for, the typical stratum's gap in either direction is about "
            f"{notation.gap(part.within.typical_gap)}, and at most "
            f"{notation.gap(part.within.typical_gap_bound)}."
        )
    rows = []
    for stratum in strata:
        low, *_, high = sorted(stratum.groups * 2, key=lambda group: group.value)
        ends = [f"{g.name}: {notation.value(g.value)} of {g.counted:,}" for g in (high, low)]
        figures = [
            notation.gap(stratum.gap, ""),
            ratio(stratum.ratio, 2),
            notation.pvalue(stratum.pvalue),
        ]
        if high is low:
            ends[1], figures = BLANK, [BLANK] * len(figures)
        rows.append(
            Row(
                [stratum.name, *ends, *figures],
                tag="below the tolerance" if stratum.cleared else "",
            )
        )
    where = "" if attribute == "group" else f", by {attribute}"
    return Section(
        f"Stratum by stratum{where}: {spoken(metric)}",
        ["stratum", "highest group", "lowest group", notation.gap_header("gap"), "ratio", "p"],
        rows,
        sentences,
        text_columns=3,
        subtitle="p allows for the number of strata",
        guide="A stratum is a set of rows that are compared only with each other.",
    )


def _impact(table: ImpactTable, interval: str, notation: Notation) -> Section:
    def row(group: ImpactRow) -> Row:
        impact = "left out" if group.left_out else ratio(group.impact_ratio)
        if group.impact_ratio_interval:
            impact += f" ({ratio_span(group.impact_ratio_interval, 2)})"
        tags = {"under four-fifths": group.under_four_fifths, "small": group.small}
        counts = [f"{count:,}" for count in (group.rows, group.favorable)]
        return Row(
            [group.name, *counts, notation.estimate(group.rate, group.rate_interval), impact],
            tag=", ".join(tag for tag, holds in tags.items() if holds),
        )

    return Section(
        f"Impact ratios by {table.attribute}",
        ["group", "rows", "favourable", "rate", "impact ratio"],
        [row(group) for group in table.groups],
        list(_impact_sentences(table)),
        subtitle=f"{interval}s in brackets",
        guide=(
            "A group's impact ratio is its rate of favourable decisions divided by that of the "
            "group with the highest rate. Four-fifths (0.8) is a customary bar for it. The mark "
            "goes by the ratio itself, and makes no allowance for chance."
        ),
    )


def _impact_sentences(table: ImpactTable) -> Iterator[str]:
    unknown = f"Rows of unknown group: {table.unknown_rows:,}"
    if table.unknown_favorable is not None and table.unknown_rows:
        unknown += f", of which {table.unknown_favorable:,} favourable"
    if table.ratio_range:
        unknown += (
            f". They could put the lowest ratio anywhere from {ratio_span(table.ratio_range)}"
        )
    yield f"{unknown}."
    if undecided := [f"{g.undecided:,} of {g.name!r}" for g in table.groups if g.undecided]:
        yield f"Left out for want of a decision: {listed(undecided, most=len(undecided))}."
    ways = [
        f"{verb} {counted(count, noun)}"
        for verb, count, noun in [
            ("omitting", table.fewest_omitted, "row"),
            ("changing", table.fewest_changed, "decision"),
        ]
        if count is not None
    ]
    if ways and table.ratio is not None:
        across = (
            "lift the lowest ratio to"
            if table.ratio < FOUR_FIFTHS
            else "take the lowest ratio under"
        )
        yield f"To {across} four-fifths would take {', or '.join(ways)}."
    if any(group.small for group in table.groups):
        yield "A group marked small has few rows, or a small share of them: read it with care."
