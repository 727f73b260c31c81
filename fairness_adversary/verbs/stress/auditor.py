"""Finds the audit under test, and calls it with tables in the form that it expects."""

import contextlib
import hashlib
import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.forging.population import without_small_groups
from fairness_adversary.host.registry import entries_of_kind, files_in_use, find_component, resolve
from fairness_adversary.host.sources import SourceFile
from fairness_adversary.host.toolkits import to_dataset
from fairness_adversary.traits import traits_of
from fairness_adversary.verbs.stress.audit_code import AuditCode, is_bundled, module_of
from fairness_adversary.verbs.stress.command import AuditCommand, CommandError, Verdict
from fairness_adversary.verbs.stress.exits import no_silent_exit, pass_on_interrupt

_FUNCTION = re.compile(r"(?P<module>.+):(?P<name>[^\W\d][\w.]*)")


class AuditError(Exception):
    """The audit gave no verdict on one benchmark."""


@dataclass(frozen=True)
class Auditor:
    name: str
    function: Callable[..., Any]
    #: "frame", "decisions", or the name of a converter.
    takes: str
    parameters: frozenset[str]
    #: Of the audit's code, where that can be read.
    sha256: str | None
    #: The user's file, which a worker must load before it can unpickle the function.
    file: SourceFile | None

    #: Whether it came with this package, and so is known to be safe to run many times at once.
    is_stock: bool
    #: The module that the audit was named by, as in "module:function".
    module: str | None

    @property
    def reads_reference(self) -> bool:
        if isinstance(self.function, AuditCommand):
            return "{reference}" in self.function.command
        return "reference" in self.parameters

    def passes(
        self, benchmark: Decisions, reference: Decisions, criterion: str, rng: np.random.Generator
    ) -> bool:
        return self.judge(benchmark, reference, criterion, rng).passed

    def judge(
        self, benchmark: Decisions, reference: Decisions, criterion: str, rng: np.random.Generator
    ) -> Verdict:
        keywords: dict[str, Any] = {"rng": rng} if "rng" in self.parameters else {}
        if "reference" in self.parameters:
            keywords["reference"] = self._converted(reference)
        if "criterion" in self.parameters and self.takes == "decisions":
            keywords["criterion"] = criterion
        table = self._converted(benchmark)
        try:
            if type(self.function) is AuditCommand:
                return self.function._judge(table, **keywords)
            with no_silent_exit():
                verdict = self.function(table, **keywords)
        except CommandError as error:
            raise AuditError(str(error)) from error
        except BaseException as error:
            pass_on_interrupt(error)
            *_, place = traceback.extract_tb(error.__traceback__, limit=2)
            where = f"{Path(place.filename).name}, line {place.lineno}"
            raise AuditError(f"{type(error).__name__}: {error} ({where})") from error
        if not isinstance(verdict, bool | np.bool_):
            raise InputError(
                f"The audit {self.name!r} must return True for a pass or False for a failure, "
                f"but it returned {repr(verdict)[:60]} ({type(verdict).__name__})."
            )
        return Verdict(bool(verdict))

    def code(self) -> AuditCode:
        """The hashes of the user's code, in the audit and behind any plugin files."""
        code = AuditCode()
        for file in filter(None, [self.file, *files_in_use()]):
            code.add_file(file)
        if isinstance(self.function, AuditCommand):
            code.add_command(self.function.arguments)
        elif self.module:
            code.add_module(self.module, even_if_installed=True)
        elif not self.file and not self.is_stock:
            code.add_function(self.function)
        return code

    def _converted(self, table: Decisions) -> Any:
        if self.is_stock:
            table = without_small_groups(table)
        if self.takes == "decisions":
            return table
        return table.to_frame() if self.takes == "frame" else to_dataset(table, self.takes)


def find_auditor(audit: Any, takes: str | None, toolkit: str | None) -> Auditor:
    """`toolkit` is the one whose data the population came as, if any."""
    file, module = None, None
    named = _FUNCTION.fullmatch(audit) if isinstance(audit, str) else None
    if named and named["module"] not in entries_of_kind("audit"):
        file = SourceFile.read(named["module"]) if named["module"].endswith(".py") else None
        module = None if file else named["module"]
        name, function = f"{Path(named['module']).name}:{named['name']}", _load(named, file)
    elif isinstance(audit, AuditCommand):
        name, function = audit.command, audit
    elif isinstance(audit, str) and audit.endswith(".py"):
        raise InputError(f"Name the function too, as in {audit}:audit.")
    else:
        entry = resolve("audit", audit)
        name, function = entry.name, entry.component

    signature = inspect.signature(function)
    try:
        signature.bind(None, **dict.fromkeys({"reference", "rng"} & signature.parameters.keys()))
    except TypeError as error:
        raise InputError(
            f"The audit {name!r} must take (benchmark) or (benchmark, reference), but: {error}."
        ) from None
    takes = takes or traits_of(function).takes or _expected_form(signature, toolkit)
    if takes not in ("frame", "decisions"):
        find_component("dataset", takes)
    sha256 = file.sha256 if file else _code_sha256(function)
    is_stock = not isinstance(function, AuditCommand) and is_bundled(module_of(function))
    parameters = frozenset(signature.parameters)
    return Auditor(name, function, takes, parameters, sha256, file, is_stock, module)


def _load(named: re.Match[str], file: SourceFile | None) -> Callable[..., Any]:
    try:
        if not file and str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        with no_silent_exit():
            found: Any = file.load() if file else importlib.import_module(named["module"])
        for attribute in named["name"].split("."):
            found = getattr(found, attribute, None)
    except BaseException as error:
        pass_on_interrupt(error)
        raise InputError(
            f"Cannot load the audit from {named['module']}: {type(error).__name__}: {error}"
        ) from error
    if not callable(found):
        raise InputError(f"{named['module']} has no function {named['name']!r}.")
    function: Callable[..., Any] = found
    return function


def _expected_form(signature: inspect.Signature, toolkit: str | None) -> str:
    annotation = str(next(iter(signature.parameters.values())).annotation)
    if "Decisions" in annotation:
        return "decisions"
    for name, converter in entries_of_kind("dataset").items():
        if (expected := converter.traits.expected_by) and expected(annotation, name == toolkit):
            return name
    return "frame"


def _code_sha256(function: Callable[..., Any]) -> str | None:
    if isinstance(function, AuditCommand):
        return function.scripts_sha256()
    with contextlib.suppress(OSError, TypeError):  # Objects and typed-in functions have no source.
        return hashlib.sha256(inspect.getsource(function).encode()).hexdigest()
    return None
