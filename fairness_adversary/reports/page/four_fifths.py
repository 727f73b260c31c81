"""The chart that a bias audit files: every impact ratio against the four-fifths line.

Only a page has it. The terminal has the same figures in its tables, and `plot` keeps its panels.
"""

from collections.abc import Iterator

from fairness_adversary.measuring.criteria import FOUR_FIFTHS
from fairness_adversary.reports.layout import Dots, Mark, Row, Section, axis_over
from fairness_adversary.reports.notation import level
from fairness_adversary.results.assess import AssessResult
from fairness_adversary.wording import ratio


def four_fifths_chart(result: AssessResult) -> Iterator[Section]:
    rows = [
        Row(
            [group.name, ratio(group.impact_ratio)],
            [Mark(group.impact_ratio, group.impact_ratio_interval)],
            band=f"By {table.attribute}",
            limit=FOUR_FIFTHS,
        )
        for table in result.tables
        for group in table.groups
        if group.impact_ratio is not None and not group.left_out
    ]
    if not rows:
        return
    has_intervals = any(row.marks[0].interval for row in rows)
    yield Section(
        "Impact ratios against the four-fifths line",
        ["group", "impact ratio"],
        rows,
        guide=(
            "A mark to the left of the dashed line is under four-fifths. Groups without a ratio "
            "are only in the tables above."
        ),
        picture=Dots(
            axis_over("rate, over the highest group's", [Mark(1)], "{:g}".format),
            ["impact ratio"],
            interval=f"{level(1 - result.alpha)} interval" if has_intervals else "",
            limit="four-fifths",
        ),
    )
