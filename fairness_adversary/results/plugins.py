"""The result of `plugins`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from fairness_adversary.results.base import Result, flat


@dataclass(frozen=True, kw_only=True)
class Component:
    kind: str
    name: str
    plugin: str
    description: str
    options: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class PluginsResult(Result):
    command: ClassVar[str] = "plugins"

    components: tuple[Component, ...]
    #: Why each plugin that did not load failed.
    failures: Mapping[str, str]

    def _records(self) -> list[dict[str, Any]]:
        return [flat(component) for component in self.components]
