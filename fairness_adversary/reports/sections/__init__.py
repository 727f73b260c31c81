"""Lays each result out as titled tables and pictures, for the terminal, the page and plots."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from fairness_adversary.reports.layout import Section
from fairness_adversary.reports.sections import assess, detect, forge, listings, plan, stress

if TYPE_CHECKING:
    from fairness_adversary.results.base import Result

_LAYOUTS: dict[str, Callable[[Any, bool], Iterator[Section]]] = {
    "stress": stress.lay_out,
    "detect": detect.lay_out,
    "assess": assess.lay_out,
    "forge": forge.lay_out,
    "plan": plan.lay_out,
    "plugins": listings.lay_out_plugins,
    "check": listings.lay_out_checks,
}


def sections(result: Result, *, lay: bool) -> list[Section]:
    """`lay` writes rates as percentages, for readers who never see the JSON."""
    return [s for s in _LAYOUTS[result.command](result, lay) if s.rows or s.sentences]
