"""The table of `plan`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairness_adversary.reports.layout import Axis, Curve, Mark, Row, Section, axis_over
from fairness_adversary.reports.notation import Notation, level

if TYPE_CHECKING:
    from fairness_adversary.results.detect import PlanResult


def lay_out(result: PlanResult, lay: bool) -> Iterator[Section]:
    notation = Notation.of(result.criterion, lay=lay)
    floor = "No reference exposes any gap"
    if result.smallest_gap is not None:
        floor = f"No reference exposes less than {notation.gap(result.smallest_gap)}"
    points = [(p.reference_rows, Mark(p.hidden_gap)) for p in result.curve if p.hidden_gap]
    in_question = None
    if result.hidden_gap is not None:
        in_question = result.hidden_gap, f"the gap in question: {notation.gap(result.hidden_gap)}"
    yield Section(
        "The hidden gap that a reference exposes",
        ["trusted rows", notation.gap_header("hidden gap")],
        [
            Row(
                [
                    f"{point.reference_rows:,}",
                    "none" if point.hidden_gap is None else notation.gap(point.hidden_gap, ""),
                ]
            )
            for point in result.curve
        ],
        [f"{floor} behind a benchmark of {result.benchmark_rows:,} rows."],
        text_columns=0,
        subtitle=f"The smallest that is exposed {level(result.power)} of the time",
        guide=(
            "More trusted rows expose smaller hidden gaps, with diminishing returns. A gap above "
            "the curve is likely to be exposed; one below it can go unnoticed."
        ),
        picture=Curve(
            Axis(
                "trusted rows",
                [(point.reference_rows, f"{point.reference_rows:,}") for point in result.curve],
                log=True,
            ),
            axis_over(
                notation.gap_header("hidden gap"),
                [Mark(result.hidden_gap), *(mark for _, mark in points)],
                notation.gap_tick,
            ),
            points,
            level=in_question,
        ),
    )
