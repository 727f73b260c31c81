"""The tables of `forge`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from fairness_adversary.reports.layout import Dots, Mark, Row, Section, axis_over, marks_of
from fairness_adversary.reports.notation import Notation
from fairness_adversary.wording import spoken

if TYPE_CHECKING:
    from fairness_adversary.results.forge import ForgedGroup, ForgeResult


def lay_out(result: ForgeResult, lay: bool) -> Iterator[Section]:
    for metric, groups in groupby(result.groups, key=lambda group: group.metric):
        yield _groups(metric, list(groups), Notation.of(metric, lay=lay))
    yield Section(
        "Distance from the population",
        ["distance", "this benchmark", "honest samples"],
        [Row([d.name, f"{d.benchmark:.4g}", f"{d.honest:.4g}"]) for d in result.distances],
        guide=(
            "A distance sums up how unlike the population a sample's rows are. A benchmark that "
            "is no further off than honest samples of its size does not stand out by it."
        ),
    )
    if facts := [
        f"{spoken(name)} {f'{value:.4g}' if isinstance(value, float) else value}"
        for name, value in result.diagnostics.items()
    ]:
        yield Section("The sampler's own account", sentences=[f"It reports {', '.join(facts)}."])


def _groups(metric: str, groups: Sequence[ForgedGroup], notation: Notation) -> Section:
    rows = [
        Row(
            [
                group.name,
                notation.value(group.shown_value),
                notation.value(group.true_value),
                f"{group.benchmark_rows:,}",
                f"{group.population_rows:,}",
            ],
            [Mark(group.shown_value), Mark(group.true_value, series=1)],
        )
        for group in groups
    ]
    return Section(
        f"By group: {spoken(metric)}",
        ["group", "shown", "true", "benchmark rows", "population rows"],
        rows,
        guide="The further apart a group's two marks lie, the more the benchmark misstates it.",
        picture=Dots(
            axis_over(spoken(metric), marks_of(rows), notation.tick),
            ["shown by the benchmark", "true, in the population"],
        ),
    )
