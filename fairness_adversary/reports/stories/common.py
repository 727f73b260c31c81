"""Sentences that several stories share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fairness_adversary.reports.glossary import PROPORTIONS
from fairness_adversary.wording import counted, listed, spoken

if TYPE_CHECKING:
    from fairness_adversary.results.base import Result

NO_LEGAL_FINDING = (
    "This is statistical evidence. It is no legal finding, and does not say whether a gap is "
    "justified or what caused it."
)


def examined(result: Result, metric: str) -> list[tuple[str, str]]:
    """What was compared, between whom, and in which data."""
    options = result.provenance.options
    measure = spoken(metric)
    if metric in PROPORTIONS:
        measure = f"{PROPORTIONS[metric]} ({measure})"
    tables = [
        f"{counted(table.rows, 'row')} ({', '.join(filter(None, [table.role, table.name]))})"
        for table in result.provenance.inputs
    ]
    facts = {
        "Groups by": _quoted(options.get("group")),
        "Compared on": measure,
        "Favourable decision": _quoted(options.get("favorable")),
        "Data": listed(tables),
    }
    return [(heading, words) for heading, words in facts.items() if words]


def _quoted(values: Sequence[object] | None) -> str:
    return listed([f"“{value}”" for value in values or ()])
