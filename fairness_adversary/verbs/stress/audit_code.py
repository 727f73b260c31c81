"""Hashes the user's code behind an audit, so that a saved run notices an edit to it.

Installed libraries are left out, because an upgrade is no reason to give up a run. Replay is the
net for them, and for whatever else an audit reads.
"""

import ast
import dis
import hashlib
import importlib.util
import inspect
import shutil
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from fairness_adversary.annotations import signature_of
from fairness_adversary.host.sources import SourceFile

SCRIPTS = (".py", ".r", ".sh", ".jl", ".js", ".sql", ".ipynb", ".rmd", ".qmd")
#: A threshold is a short number that somebody typed. A long one may be a clock's reading.
_TYPED_DIGITS = 8
_LARGEST_SCRIPT = 2_000_000
#: For each loaded module, its spec and its file's hash when we first met it. A reload makes a
#: new spec.
_first_met: WeakKeyDictionary[ModuleType, tuple[object, str]] = WeakKeyDictionary()


@dataclass
class AuditCode:
    #: By names that stay the same when the project moves to another folder.
    hashes: dict[str, str] = field(default_factory=dict)
    #: The files that a command names, each with its time of modification when it was hashed.
    arguments: dict[str, tuple[Path, int]] = field(default_factory=dict)

    def outputs(self) -> set[str]:
        """The named files that the command has written since, such as its log."""
        return {
            name
            for name, (path, modified) in self.arguments.items()
            if not path.exists() or path.stat().st_mtime_ns != modified
        }

    def add_file(self, file: SourceFile) -> None:
        """The modules that a file imports. Its own text is among a run's settings."""
        self._add_imports(file.text, "", [file.path.parent])

    def add_module(self, name: str, *, even_if_installed: bool = False) -> None:
        package = name.partition(".")[0]
        if folder := _folder_of(package, even_if_installed=even_if_installed):
            self._add_modules(name, [folder])

    def add_function(self, function: Callable[..., Any]) -> None:
        """Hash a function and what it uses.

        The script that starts the run is not hashed whole. Adding `resume=True` to it would then
        count as a change to the audit.
        """
        home = module_of(function)
        if home not in {frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None)}:
            self.add_module(home, even_if_installed=True)
        pending: list[tuple[str, Any]] = [("audit", function)]
        seen = set()
        while pending:
            name, value = pending.pop()
            if isinstance(value, float):
                if len(text := repr(float(value))) <= _TYPED_DIGITS:
                    self._add_text(f"the value of {name}", text)
            elif id(value) not in seen:
                seen.add(id(value))
                pending += self._add_value(name, value, home)

    def _add_value(self, name: str, value: Any, home: str) -> Iterator[tuple[str, Any]]:
        """Hash one thing that the audit reaches, and yield those that it leads to."""
        if isinstance(value, ModuleType):
            self.add_module(value.__name__)
            return
        if isinstance(value, partial):
            yield from ((name, part) for part in (value.func, *value.args))
            yield from value.keywords.items()
        elif isinstance(value, MethodType):
            yield from ((name, value.__func__), (name, value.__self__))
        elif isinstance(value, staticmethod | classmethod):
            yield name, value.__func__
        elif (module := _defining_module(value)) != home:
            self.add_module(module)
            yield name, inspect.getattr_static(value, "__wrapped__", None)
        elif isinstance(value, FunctionType):
            self._add_source(value, home)
            yield from _values_read(value)
        else:
            kind = value if isinstance(value, type) else type(value)
            yield from (*vars(kind).items(), *((name, base) for base in kind.__bases__))

    def add_command(self, words: Sequence[str]) -> None:
        """Every file that a command names, and what those in Python import."""
        files = named_paths(words)
        if (found := shutil.which(words[0])) and _is_users_program(Path(found)):
            files[words[0]] = Path(found)
        for name, path in files.items():
            with suppress(OSError, ValueError):  # Most words are no paths.
                if path.is_file():
                    self.arguments[name] = path.absolute(), path.stat().st_mtime_ns
                    self.hashes[name] = _file_hash(path)
                    if path.suffix in (".py", "") and path.stat().st_size < _LARGEST_SCRIPT:
                        self._add_imports(path.read_bytes(), "", [path.resolve().parent])
        for flag, module in pairwise(words):
            if flag == "-m":
                self._add_modules(f"{module}.__main__", [Path.cwd()])

    def _add_text(self, name: str, text: str) -> None:
        """Several things of one name, such as lambdas, share a hash."""
        self.hashes[name] = hashlib.sha256((self.hashes.get(name, "") + text).encode()).hexdigest()

    def _add_source(self, function: FunctionType, home: str) -> None:
        with suppress(OSError):  # A function that was typed at a prompt has no source.
            source = inspect.getsource(function.__code__)
            self._add_text(f"{function.__qualname__}()", source)
            indented = f"if True:\n{source}" if source[0].isspace() else source
            self._add_imports(indented, home.rpartition(".")[0], [])

    def _add_imports(self, source: str | bytes, package: str, folders: list[Path]) -> None:
        for name in _imported_names(source, package):
            found = _folder_of(name.partition(".")[0])
            self._add_modules(name, [*folders, found] if found else folders)

    def _add_modules(self, name: str, folders: list[Path]) -> None:
        """`a.b` loads the package `a` too."""
        parts = name.split(".")
        for length in range(1, len(parts) + 1):
            stem = "/".join(parts[:length])
            for key in (f"{stem}/__init__.py", f"{stem}.py"):
                for path in (folder / key for folder in folders):
                    if key not in self.hashes and path.is_file():
                        self.hashes[key] = _module_hash(".".join(parts[:length]), path)
                        package = ".".join(Path(key).parent.parts)
                        self._add_imports(path.read_bytes(), package, folders)


def named_paths(words: Sequence[str]) -> dict[str, Path]:
    """What a command's arguments name, if they are paths: also `--in=FILE` and `FILE::test`."""
    parts = (*words[1:], *(word.partition("=")[2] for word in words))
    return {name: Path(name) for part in parts if (name := part.partition("::")[0])}


def _imported_names(source: str | bytes, package: str) -> Iterator[str]:
    """Imports inside functions count too: they may be run in a worker alone, or much later."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return
    for node in nodes:
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                with suppress(ImportError):
                    base = importlib.util.resolve_name("." * level + (module or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Call(func=called, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(called).endswith(("import_module", "__import__")):
                    yield name


def _values_read(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Its defaults, and the outer variables that it reads and does not write."""
    steps = list(_instructions(function.__code__))
    read = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
    written = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    values = {name: function.__globals__.get(name) for name in read}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            values[name] = cell.cell_contents
    parameters = signature_of(function, follow_wrapped=False).parameters
    values |= {name: parameter.default for name, parameter in parameters.items()}
    yield from ((name, value) for name, value in values.items() if name not in written)


def _instructions(code: CodeType) -> Iterable[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _folder_of(package: str, *, even_if_installed: bool = False) -> Path | None:
    """The folder from which this process imports a top-level package, if it is the user's."""
    if package in ("", "__main__") or is_bundled(package):
        return None
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    place = next(iter(spec.submodule_search_locations or ()), spec.has_location and spec.origin)
    if not isinstance(place, str) or (is_installed(Path(place)) and not even_if_installed):
        return None
    return Path(place).parent


def module_of(function: object) -> str:
    """The module in which an audit was written, beneath any decorator or `partial`."""
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__module__", ""))


def _defining_module(value: object) -> str:
    if isinstance(value, FunctionType):  # A decorator's wrapper only borrows its `__module__`.
        return str(value.__globals__.get("__name__"))
    return (value if isinstance(value, type) else type(value)).__module__


def is_bundled(module: str) -> bool:
    """Whether a module came with this package, as the host or as one of its own plugins."""
    return module.partition(".")[0] in _bundled_packages()


@cache
def _bundled_packages() -> set[str]:
    return {point.module.split(".")[0] for point in distribution("fairness-adversary").entry_points}


def is_installed(path: Path) -> bool:
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return "site-packages" in path.parts or any(map(path.is_relative_to, libraries))


def _is_users_program(path: Path) -> bool:
    """A script is, and so is a binary such as ./audit. An interpreter is not."""
    place = path.resolve()
    with suppress(OSError), place.open("rb") as file:
        if file.read(2) == b"#!" or place.suffix.lower() in (".bat", ".cmd"):
            return True
    return not path.is_absolute() and place.is_relative_to(Path.cwd())


def _module_hash(name: str, path: Path) -> str:
    """A module that was edited after it was loaded is neither its old text nor its new one."""
    now, module = _file_hash(path), sys.modules.get(name)
    if module is None or getattr(module, "__file__", None) != str(path):
        return now
    if module not in _first_met or _first_met[module][0] is not module.__spec__:
        _first_met[module] = module.__spec__, now
    then = _first_met[module][1]
    return now if then == now else f"{then} edited to {now}"


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
