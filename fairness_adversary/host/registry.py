"""Looks components up by name."""

import difflib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from fairness_adversary.annotations import signature_of
from fairness_adversary.errors import InputError
from fairness_adversary.host.loading import KINDS, Entry, Registry, load_registry
from fairness_adversary.host.sources import SourceFile
from fairness_adversary.host.specs import configure, name_in, options_in
from fairness_adversary.options import flags_in_use

_files: ContextVar[tuple[SourceFile, ...]] = ContextVar("plugin_files", default=())


def use_plugins(*paths: str | Path) -> AbstractContextManager[None]:
    """Inside a `with` block, treat these Python files as plugins beside the installed ones.

    Parameters
    ----------
    *paths
        Python files that define hooks.
    """
    return using_files(*map(SourceFile.read, paths))


@contextmanager
def using_files(*files: SourceFile) -> Iterator[None]:
    token = _files.set(tuple(dict.fromkeys(_files.get() + files)))
    try:
        yield
    finally:
        _files.reset(token)


def files_in_use() -> tuple[SourceFile, ...]:
    return _files.get()


def registry() -> Registry:
    return load_registry(_files.get())


def entries_of_kind(kind: str) -> dict[str, Entry]:
    if kind not in KINDS:
        raise InputError(f"There is no kind of component {kind!r}. The kinds: {', '.join(KINDS)}.")
    return {entry.name: entry for entry in registry().entries.values() if entry.kind == kind}


def find_component(kind: str, spec: Any) -> Any:
    """The component that `name` or `name:option=value,…` stands for. An object is itself.

    Parameters
    ----------
    kind
        "attack", "sampler", "distance", "test", "detector", "metric", "audit" or "dataset".
    spec
        A name, with options if you like, or the component itself.
    """
    return resolve(kind, spec).component


def resolve(kind: str, spec: Any) -> Entry:
    if kind == "attack" and _is_sampler(spec):
        kind = "sampler"
    known = entries_of_kind(kind)
    if not isinstance(spec, str):
        return _entry_for_object(kind, spec, known)
    if (name := name_in(spec)) not in known:
        samplers = entries_of_kind("sampler") if kind == "attack" else {}
        raise InputError(_unknown(kind, name, [*samplers, *known]))
    entry = known[name]
    try:
        return Entry(kind, spec, entry.plugin, configure(entry.component, options_in(spec)))
    except InputError as error:
        raise InputError(f"For the {entry}: {error}") from error


def resolve_each(kind: str, specs: Any) -> list[Entry]:
    """Resolve one spec or several, without repeats."""
    several = [specs] if isinstance(specs, str) or callable(specs) else specs
    entries: dict[str, Entry] = {}
    for entry in (resolve(kind, spec) for spec in several):
        if entries.setdefault(entry.name, entry) != entry:
            raise InputError(f"Two different {kind}s are both called {entry.name!r}.")
    return list(entries.values())


def _is_sampler(spec: Any) -> bool:
    """Wherever an attack is asked for, a sampler will do. An attack has a parameter `goal`."""
    if isinstance(spec, str):
        return name_in(spec) in entries_of_kind("sampler")
    return not callable(spec) or "goal" not in signature_of(spec).parameters


def _entry_for_object(kind: str, component: Any, known: dict[str, Entry]) -> Entry:
    if isinstance(component, type):
        raise InputError(f"Pass an instance as the {kind}: {component.__name__}(), not the class.")
    if kind not in ("metric", "dataset") and not callable(component):
        raise InputError(f"The {kind} must be a name or something callable; got {component!r}.")
    for entry in known.values():
        if type(entry.component) is type(component) and entry.component == component:
            return entry
    # The default repr holds an address, which would change the seed from run to run.
    shown = repr(component)
    name = type(component).__name__ if " at 0x" in shown else shown
    return Entry(kind, getattr(component, "__name__", name), None, component)


def how_to_load() -> str:
    loader = "--plugin" if flags_in_use() else "use_plugins"
    return f"If it is in a file of your own, load that with {loader}."


def _unknown(kind: str, name: str, names: list[str]) -> str:
    message = f"There is no {kind} {name!r}."
    if close := difflib.get_close_matches(name, names, n=1):
        message += f" Did you mean {close[0]!r}?"
    plain = [known for known in names if "." not in known]
    message += f" Installed: {', '.join(plain) or 'none'}"
    message += ", and the toolkits' own, which `plugins` lists." if plain != names else "."
    message += f" {how_to_load()}"
    for plugin, why in registry().failures.items():
        message += f" Plugin {plugin!r} did not load: {why}"
    return message
