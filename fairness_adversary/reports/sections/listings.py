"""The tables of `plugins` and `check`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any

from fairness_adversary.reports.layout import Row, Section

if TYPE_CHECKING:
    from fairness_adversary.results.check import CheckResult
    from fairness_adversary.results.plugins import PluginsResult


def lay_out_plugins(result: PluginsResult, lay: bool) -> Iterator[Section]:
    for kind, components in groupby(result.components, key=lambda component: component.kind):
        yield Section(
            f"{kind.capitalize()}s",
            ["name", "plugin", "what it does"],
            [Row([c.name, c.plugin, c.description + _options(c.options)]) for c in components],
            text_columns=3,
        )
    failures = [f"{plugin}: {why}" for plugin, why in result.failures.items()]
    yield Section("Plugins that did not load", sentences=failures)


def _options(options: Mapping[str, Any]) -> str:
    listing = ", ".join(f"{name}={value}" for name, value in options.items())
    return f" Options: {listing}" if options else ""


def lay_out_checks(result: CheckResult, lay: bool) -> Iterator[Section]:
    for component, checks in groupby(result.checks, key=lambda check: check.component):
        yield Section(
            component,
            ["check", "outcome", "detail"],
            [Row([check.name, check.outcome, check.detail]) for check in checks],
            text_columns=3,
        )
