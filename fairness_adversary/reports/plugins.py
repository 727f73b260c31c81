"""The words and tables of `plugins`."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from fairness_adversary.reports.layout import Row, Section
from fairness_adversary.results.plugins import PluginsResult
from fairness_adversary.wording import listed

#: A table would fold a longer name, which could then not be copied.
_WIDEST_NAME = 30


def state(result: PluginsResult, lay: bool) -> Iterator[str]:
    plugins = {component.plugin for component in result.components}
    yield f"{len(result.components)} components from {len(plugins)} plugins."
    if result.failures:
        yield f"Did not load: {listed(list(result.failures))}."


def lay_out(result: PluginsResult, lay: bool) -> Iterator[Section]:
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
