"""`plan` in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairness_adversary.reports.glossary import terms
from fairness_adversary.reports.layout import Story
from fairness_adversary.reports.notation import Notation, level
from fairness_adversary.reports.stories.common import examined

if TYPE_CHECKING:
    from fairness_adversary.results.detect import PlanResult


def tell(result: PlanResult) -> Story:
    notation = Notation.of(result.criterion, lay=True)
    gap = notation.gap_in_full(result.hidden_gap)
    figures, advice = [], None
    if result.reference_rows is None:
        finding = f"The sample is too small for any trusted rows to expose a hidden gap of {gap}."
        advice = "Demand a larger sample."
    elif result.hidden_gap is None:
        finding = f"{result.reference_rows:,} trusted rows are too few to expose any hidden gap."
        advice = "Demand more trusted rows, or a larger sample."
    else:
        finding = (
            f"It takes {result.reference_rows:,} trusted rows to expose a hidden gap of {gap}."
        )
        figures = [
            (f"{result.reference_rows:,}", "trusted rows, with decisions"),
            (notation.gap(result.hidden_gap), "hidden gap that they expose"),
            (level(result.power), "chance of exposing it"),
        ]
    return Story(
        question="How many trusted rows must the auditor demand?",
        verdict="Too little data" if advice else "Plan",
        tone="open" if advice else "neutral",
        finding=finding,
        explanation=[
            "A hidden gap is the amount by which the true gap between groups exceeds the one in "
            "the sample that was handed over. Trusted rows, obtained independently and with the "
            "model's decisions, can expose it."
        ],
        figures=figures,
        advice=advice,
        facts=examined(result, result.criterion),
        method=[
            f"The groups' sizes and rates were read from the benchmark of "
            f"{result.benchmark_rows:,} rows.",
            "From these, the plan works out how likely a comparison with a reference is to flag "
            f"a hidden gap, while flagging at most {level(result.alpha)} of honest samples.",
        ],
        limits=[
            "It is a forecast, and says nothing about whether this benchmark hides a gap.",
            f"Even at the size given, the gap is missed about {level(1 - result.power)} of the "
            "time, and a smaller gap more often.",
            "The trusted rows must be a random sample that the organisation cannot influence.",
        ],
        terms=terms("benchmark", "reference", "gap"),
    )
