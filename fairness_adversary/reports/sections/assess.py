"""The tables of `assess`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairness_adversary.reports.layout import (
    Dots,
    Mark,
    Row,
    Section,
    axis_over,
    marks_of,
    said_once,
)
from fairness_adversary.reports.notation import Notation, level
from fairness_adversary.wording import number, span, spoken

if TYPE_CHECKING:
    from fairness_adversary.results.assess import AssessResult, Comparison, ImpactTable

_MOST_PAIRS = 15
#: Past this many groups a reader looks for the extremes, not for a name.
_MOST_UNSORTED = 12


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
        picture=Dots(
            axis_over(spoken(metric), marks_of(rows), notation.tick), ["value"], interval=interval
        ),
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
