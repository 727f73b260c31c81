"""`plugins`: what is installed?"""

import inspect

from fairness_adversary.host.loading import KINDS, Entry
from fairness_adversary.host.options import options_of
from fairness_adversary.host.registry import registry
from fairness_adversary.results.plugins import Component, PluginsResult
from fairness_adversary.verbs.provenance import record
from fairness_adversary.wording import listed


def plugins() -> PluginsResult:
    """List every registered component, and why any plugin failed to load."""
    installed = registry()
    entries = sorted(installed.entries.values(), key=lambda entry: KINDS.index(entry.kind))
    headline = f"{len(entries)} components from {len({e.plugin for e in entries})} plugins."
    if installed.failures:
        headline += f" Did not load: {listed(list(installed.failures))}."
    return PluginsResult(
        headline=headline,
        notes=(),
        provenance=record(None, {}, {}, uses_features=False),
        components=tuple(map(_describe, entries)),
        failures=installed.failures,
    )


def _describe(entry: Entry) -> Component:
    text = getattr(entry.component, "description", None) or inspect.getdoc(entry.component) or ""
    return Component(
        kind=entry.kind,
        name=entry.name,
        plugin=entry.plugin or "",
        description=text.partition("\n")[0],
        options=options_of(entry.component),
    )
