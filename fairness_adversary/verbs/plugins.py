"""`plugins`: what is installed?"""

from fairness_adversary.host.loading import KINDS, Entry
from fairness_adversary.host.options import options_of
from fairness_adversary.host.registry import registry
from fairness_adversary.reports import worded
from fairness_adversary.results.plugins import Component, PluginsResult
from fairness_adversary.verbs.provenance import record


def plugins() -> PluginsResult:
    """List every registered component, and why any plugin failed to load."""
    installed = registry()
    entries = sorted(installed.entries.values(), key=lambda entry: KINDS.index(entry.kind))
    result = PluginsResult(
        provenance=record(None, {}, {}, uses_features=False),
        components=tuple(map(_describe, entries)),
        failures=installed.failures,
    )
    return worded(result)


def _describe(entry: Entry) -> Component:
    return Component(
        kind=entry.kind,
        name=entry.name,
        plugin=entry.plugin or "",
        description=entry.traits.description,
        options=options_of(entry.component),
    )
