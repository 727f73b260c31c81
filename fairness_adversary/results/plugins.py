"""The result of `plugins`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairness_adversary.results.base import Result


@dataclass(frozen=True, kw_only=True)
class Component:
    kind: str
    name: str
    plugin: str
    description: str
    options: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class PluginsResult(Result):
    command, _main_table = "plugins", "components"

    components: tuple[Component, ...]
    #: Why each plugin that did not load failed.
    failures: Mapping[str, str]
