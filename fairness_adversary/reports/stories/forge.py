"""`forge` in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairness_adversary.reports.glossary import SAMPLERS, explained, terms
from fairness_adversary.reports.layout import Story
from fairness_adversary.reports.notation import Notation
from fairness_adversary.reports.stories.common import NO_LEGAL_FINDING, examined
from fairness_adversary.wording import number

if TYPE_CHECKING:
    from fairness_adversary.results.forge import ForgeResult


def tell(result: ForgeResult) -> Story:
    notation = Notation.of(result.criterion, lay=True)
    is_honest = result.sampler == "uniform"
    finding = (
        f"This sample of {result.size:,} rows shows a gap of "
        f"{notation.gap_in_full(result.shown_gap)}, where the true gap is "
        f"{notation.gap(result.true_gap)}."
    )
    if result.shown_gap is None:
        finding = f"No gap can be worked out from this sample of {result.size:,} rows."
    origin = (
        "Its rows were drawn at random, for comparison with forged samples."
        if is_honest
        else "Every row in it is genuine and unaltered. Only the choice of rows was steered."
    )
    return Story(
        question="What would a forged sample look like?",
        verdict="Random sample" if is_honest else "Forged for testing",
        tone="neutral",
        finding=finding,
        explanation=[origin],
        figures=[
            (notation.gap(result.true_gap), "true gap between groups"),
            (notation.gap(result.shown_gap), "gap shown by the sample"),
            (number(result.true_ratio, 2), "true ratio"),
            (number(result.shown_ratio, 2), "ratio shown by the sample"),
        ],
        facts=examined(result, result.criterion),
        method=[
            f"The sampler “{result.sampler}” gave each row of the population a chance of being "
            f"chosen, and {result.size:,} rows were drawn by those chances.",
        ],
        limits=[
            "This sample is for testing an audit. It is no evidence about the model.",
            "It does not show whether any audit would be fooled; a stress test measures that.",
            "A small distance from the population does not mean that no detector would notice.",
            NO_LEGAL_FINDING,
        ],
        terms=[
            *terms("population", "benchmark", "gap", "ratio"),
            *explained([result.sampler], SAMPLERS),
        ],
    )
