"""Sentences that several stories share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairness_adversary.reports.glossary import PROPORTIONS
from fairness_adversary.wording import listed, spoken

if TYPE_CHECKING:
    from fairness_adversary.results.base import Result

NO_LEGAL_FINDING = (
    "This is statistical evidence. It is no legal finding, and does not say whether a gap is "
    "justified or what caused it."
)


def measure(result: Result, metric: str) -> str:
    """What was compared, and between whom."""
    columns = [f"“{column}”" for column in result.provenance.options.get("group", ())]
    groups = f"Groups are formed by {listed(columns)}, and" if columns else "Groups are"
    if metric in PROPORTIONS:
        return f"{groups} compared on {PROPORTIONS[metric]} ({spoken(metric)})."
    return f"{groups} compared on the metric “{spoken(metric)}”."
