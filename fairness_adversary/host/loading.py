"""Finds plugins, and collects the components that they register."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import entry_points
from typing import Any

import pluggy

from fairness_adversary.errors import PluginError
from fairness_adversary.host import hookspecs
from fairness_adversary.host.sources import SourceFile
from fairness_adversary.traits import Traits, traits_of

KINDS = ("sampler", "attack", "distance", "test", "detector", "metric", "audit", "dataset")
_HOOKS = {f"fairness_{kind}s": kind for kind in KINDS}


@dataclass(frozen=True)
class Entry:
    """A component, with the names that messages and results call it by."""

    kind: str
    name: str
    #: None for an object that the caller passed in.
    plugin: str | None
    component: Any

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self.component)

    def __str__(self) -> str:
        origin = f" of plugin {self.plugin!r}" if self.plugin else ""
        return f"{self.kind} {self.name!r}{origin}"


@dataclass(frozen=True)
class Registry:
    entries: Mapping[tuple[str, str], Entry]
    #: Why each plugin that did not load failed.
    failures: Mapping[str, str]


@cache
def load_registry(files: tuple[SourceFile, ...]) -> Registry:
    """Load the installed plugins and these files. One that fails costs only itself."""
    loaders: list[tuple[str, Callable[[], object]]] = sorted(
        ((point.name, point.load) for point in entry_points(group=hookspecs.PROJECT)),
        key=lambda loader: loader[0],
    )
    loaders += [(file.path.name, file.load) for file in files]
    entries: dict[tuple[str, str], Entry] = {}
    failures = {}
    for plugin, load in loaders:
        try:
            offered = list(_entries_of(plugin, load()))
        except PluginError:
            raise
        except (Exception, SystemExit) as error:
            failures[plugin] = f"{type(error).__name__}: {error}"
            warnings.warn(f"Plugin {plugin!r} did not load: {failures[plugin]}", stacklevel=2)
            continue
        for entry in offered:
            first = entries.setdefault((entry.kind, entry.name), entry)
            if first is not entry:
                raise PluginError(
                    f"Plugins {first.plugin!r} and {plugin!r} both register the {entry.kind} "
                    f"{entry.name!r}. Rename one of them."
                )
    return Registry(entries, failures)


def _entries_of(plugin: str, module: object) -> Iterator[Entry]:
    # A manager for each plugin, because pluggy does not say which plugin gave which result.
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(hookspecs)
    try:
        manager.register(module, name=plugin)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise PluginError(
            f"Plugin {plugin!r} has a faulty hook: {str(error).splitlines()[0]}. "
            f"The hooks take no argument and are named {', '.join(_HOOKS)}."
        ) from error
    for hook_name, kind in _HOOKS.items():
        hook = getattr(manager.hook, hook_name)
        if not hook.get_hookimpls() and inspect.isroutine(getattr(module, hook_name, None)):
            raise PluginError(f"Plugin {plugin!r} defines {hook_name} without @hookimpl.")
        for components in hook():
            if not isinstance(components, Mapping):
                raise PluginError(
                    f"{hook_name} of plugin {plugin!r} must return a mapping from name to "
                    f"component; got {type(components).__name__}."
                )
            for name, component in components.items():
                if not isinstance(name, str) or not name or ":" in name:
                    raise PluginError(
                        f"Plugin {plugin!r} gives a {kind} the unusable name {name!r}."
                    )
                yield Entry(kind, name, plugin, component)
