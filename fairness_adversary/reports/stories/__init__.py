"""Tells each result in plain words: the finding, the method, and what it cannot show."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fairness_adversary.reports.layout import Story
from fairness_adversary.reports.stories import assess, detect, forge, plan, stress

if TYPE_CHECKING:
    from fairness_adversary.results.base import Result

_TELLERS: dict[str, Callable[[Any], Story]] = {
    "stress": stress.tell,
    "detect": detect.tell,
    "assess": assess.tell,
    "forge": forge.tell,
    "plan": plan.tell,
}


def story(result: Result) -> Story:
    if teller := _TELLERS.get(result.command):
        return teller(result)
    return Story(
        question=result.command.capitalize(), verdict="", tone="neutral", finding=result.headline
    )
