"""The words and tables of `forge`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from fairness_adversary.reports.notation import Notation
from fairness_adversary.reports.sections import Dots, Mark, Row, Section, axis_over
from fairness_adversary.reports.story import (
    NO_LEGAL_FINDING,
    Story,
    examined,
    explained,
    subject_of,
    terms,
)
from fairness_adversary.wording import counted, ratio, spoken

if TYPE_CHECKING:
    from fairness_adversary.verbs.forge.forge_result import ForgedGroup, ForgeResult


def state(result: ForgeResult, lay: bool) -> Iterator[str]:
    gap = Notation.of(_metric(result), lay=lay).gap
    yield f"{result.sampler} drew {result.size:,} of {result.provenance.inputs[0].rows:,} rows."
    if None not in (result.shown_gap, result.true_gap) or "amounts_withheld" not in result.codes:
        yield (
            f"They show a gap of {gap(result.shown_gap)} (ratio {ratio(result.shown_ratio, 2)}) in "
            f"{spoken(_metric(result))}, where the population has {gap(result.true_gap)} "
            f"(ratio {ratio(result.true_ratio, 2)})."
        )
    if result.account:
        yield result.account
    for role, cells in result.edited_cells.items():
        yield f"It changed the {role} in {counted(cells, 'row')} ({cells / result.size:.1%})."


def tell(result: ForgeResult) -> Story:
    notation = Notation.of(_metric(result), lay=True)
    return Story(
        question="What would a forged sample look like?",
        verdict="Made for testing",
        subject=subject_of(result, _metric(result)),
        explanation=[] if result.edited_cells else ["Every row in it is genuine and unaltered."],
        figures=[
            (notation.gap(result.true_gap), "true gap between groups"),
            (notation.gap(result.shown_gap), "gap shown by the sample"),
            (ratio(result.true_ratio, 2), "true ratio"),
            (ratio(result.shown_ratio, 2), "ratio shown by the sample"),
        ],
        facts=examined(result, _metric(result)),
        limits=[
            "This sample is for testing an audit. It is no evidence about the model.",
            "It does not show whether any audit would be fooled; a stress test measures that.",
            "A small distance from the population does not mean that no detector would notice.",
            NO_LEGAL_FINDING,
        ],
        terms=[
            *terms("population", "benchmark", "gap", "ratio"),
            *explained([result.sampler], result),
        ],
    )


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
        key=explained([distance.name for distance in result.distances], result),
    )
    facts = [
        f"{spoken(name)} {f'{value:.4g}' if isinstance(value, float) else value}"
        for name, value in result.diagnostics.items()
    ]
    if facts and not lay:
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
            axis_over(spoken(metric), rows, notation.tick),
            ["shown by the benchmark", "true, in the population"],
        ),
    )


def _metric(result: ForgeResult) -> str:
    """A result of the first format names only its criterion."""
    return result.metric or result.criterion
