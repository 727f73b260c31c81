"""Every sentence, table and picture of a result, in one module for each verb.

A verb's module has `SENTENCES` for its reason codes, `state` for the finding, `lay_out` for the
tables and `tell` for what a page adds. The finding is worded once, in either notation.
"""

import dataclasses
from collections import ChainMap
from collections.abc import Mapping
from importlib import import_module
from string import Formatter
from typing import Any, TypeVar

from fairness_adversary import wording
from fairness_adversary.reports.layout import Section
from fairness_adversary.reports.notation import said_once
from fairness_adversary.reports.story import Story
from fairness_adversary.results.base import Reason, Result
from fairness_adversary.results.report import Part

R = TypeVar("R", bound=Result)

_VERBS = (
    "assess",
    "check",
    "detect",
    "draw",
    "forge",
    "plan",
    "plugins",
    "report",
    "stress",
    "verify",
)
_MODULES = {verb: import_module(f"{__name__}.{verb}") for verb in _VERBS}
_SENTENCES = dict(ChainMap(*(getattr(module, "SENTENCES", {}) for module in _MODULES.values())))
_SENTENCES["several"] = lambda parts: " ".join(said_once(parts))


class _Template(Formatter):
    def format_field(self, value: Any, spec: str) -> str:
        return str(getattr(wording, spec)(value)) if hasattr(wording, spec) else format(value, spec)


def worded(result: R) -> R:
    """The result with its headline, and a sentence in place of each `Reason`."""
    codes: list[str] = []
    result = say(result, codes)
    notes = tuple(said_once(result.notes))
    result = dataclasses.replace(result, notes=notes, codes=tuple(said_once(codes)))
    return dataclasses.replace(result, headline=" ".join(finding(result, lay=False)))


def say(value: Any, codes: list[str] | None = None) -> Any:
    """The value with every `Reason` in it worded. Their codes are added to `codes`."""
    if value is None or type(value) in (float, int, bool, str):  # Most values are.
        return value
    if isinstance(value, Reason):
        if codes is not None and value != "several":
            codes.append(str(value))
        sentence, facts = _SENTENCES[value], say(value.facts, codes)
        return sentence(**facts) if callable(sentence) else _Template().format(sentence, **facts)
    if isinstance(value, tuple | list):
        return type(value)(say(item, codes) for item in value)
    if isinstance(value, Mapping):
        return {key: say(item, codes) for key, item in value.items()}
    if isinstance(value, Part):  # Its result is already worded.
        return value
    if type(value).__module__.startswith("fairness_adversary.results"):
        return type(value)(**say(vars(value), codes))
    return value


def finding(result: Result, *, lay: bool) -> list[str]:
    """The headline's sentences. `lay` writes rates as percentages, for those who see no JSON."""
    return said_once([*_MODULES[result.command].state(result, lay), *result.caveats])


def recorded(result: Result) -> str | None:
    """The result's own headline, if another release worded it and it may thus say more."""
    return None if result.headline == " ".join(finding(result, lay=False)) else result.headline


def sections(result: Result, *, lay: bool) -> list[Section]:
    return [s for s in _MODULES[result.command].lay_out(result, lay) if s.rows or s.sentences]


def brief_sections(result: Result) -> list[Section]:
    """What the terminal shows unless it is asked for details. Most verbs show everything."""
    if brief := getattr(_MODULES[result.command], "brief", None):
        return [section for section in brief(result) if section.rows or section.sentences]
    return sections(result, lay=False)


def story_of(result: Result) -> Story:
    if tell := getattr(_MODULES[result.command], "tell", None):
        return tell(result)  # type: ignore[no-any-return]
    return Story(question=result.command.capitalize(), verdict="", tone="neutral")
