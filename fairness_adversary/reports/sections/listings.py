"""The tables of `plugins` and `check`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any

from fairness_adversary.reports.layout import Row, Section

if TYPE_CHECKING:
    from fairness_adversary.results.check import CheckResult
    from fairness_adversary.results.plugins import PluginsResult

#: A table would fold a longer name, which could then not be copied.
_WIDEST_NAME = 30


def lay_out_plugins(result: PluginsResult, lay: bool) -> Iterator[Section]:
    for (kind, plugin), same in groupby(result.components, key=lambda c: (c.kind, c.plugin)):
        title = f"{kind.capitalize()}s from {plugin}"
        rows = [[c.name, c.description + _options(c.options)] for c in same]
        if max(len(name) for name, _ in rows) > _WIDEST_NAME:
            yield Section(title, sentences=[": ".join(row) for row in rows])
        else:
            yield Section(title, ["name", "what it does"], list(map(Row, rows)), text_columns=2)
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
