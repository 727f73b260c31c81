"""Tells a program's failure from its crash. Python, pytest and R exit with 1 after either."""

import builtins
import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from fairness_adversary.verbs.stress.audit_endings import (
    ASSERTIONS,
    ASSERTS_FOR_OTHERS,
    AuditError,
    AuditVerdict,
)

_TRACEBACK = "Traceback (most recent call last)"
#: typer and rich draw a box around a traceback, and an exception group indents it.
_PYTHON_STOPPED = re.compile(
    rf"^[^\w\n]*(Exception Group )?{re.escape(_TRACEBACK)}" r'|^[ |]*File ".+", line \d+',
    re.MULTILINE,
)
_EXCEPTION_LINE = re.compile(r"^(?:[\w<>]+\.)*([A-Za-z_]\w*)(?::|$)", re.MULTILINE)
_PYTEST_SUMMARY = re.compile(r"^FAILED [^\[\n]*?(?:\[.*?\])? - (.*)", re.MULTILINE)
#: In its last line, such as "1 failed, 2 errors in 0.31s".
_PYTEST_FAULTS = re.compile(r"\d (failed|error)(?=.* in [\d.]+s)")
_PYTEST_REPORT, _PYTEST_LOG = "pytest.xml", "pytest.log"
_SHOWN_LINES = 12

_SURE, _UNSURE = AuditVerdict(False), AuditVerdict(False, may_be_crash=True)


def reporting_to(folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables by which pytest and R, if the program runs them, tell us how they ended."""
    # The user's own --junitxml overrides ours. The log then still shows that pytest ran.
    asked = [f"--junitxml={folder / _PYTEST_REPORT}", "-o", f"log_file={folder / _PYTEST_LOG}"]
    return {
        "PYTEST_ADDOPTS": f"{variables.get('PYTEST_ADDOPTS', '')} {shlex.join(asked)}",
        "COLUMNS": "250",  # pytest cuts its summary to this width.
        "R_TESTS": str(Path(__file__).with_name("last_error.R")),
    }


class Ending(NamedTuple):
    #: None after a timeout.
    code: int | None
    stdout: str
    stderr: str
    #: That of `reporting_to`.
    folder: Path

    def error(self, problem: str) -> AuditError:
        lines = (self.stdout if self._ran_pytest else self.stderr).splitlines()
        return AuditError(f"The command {problem}.", "\n".join(lines[-_SHOWN_LINES:]))

    def as_failure(self, fails_on: Collection[str]) -> AuditVerdict | None:
        """The verdict, if its exit status is the one for a failure. None if it crashed."""
        failures = {*ASSERTIONS, *fails_on}
        # A wrapper such as make gives pytest's failure a status of its own.
        if self._ran_pytest and (self.code == 1 or _PYTEST_FAULTS.search(self.stdout)):
            return self._of_pytest(failures)
        for printed in (self.stderr, self.stdout):  # A wrapper may have joined the two.
            if _PYTHON_STOPPED.search(printed):
                return _of_python(printed, failures)
        if (noted := self.folder / "last_error").exists():
            return _of_r(noted.read_text(), self.stderr)
        if re.search("^Execution halted", self.stderr, re.MULTILINE):
            return _of_r("an error", self.stderr)
        return _UNSURE if self.code == 1 and self.stderr else _SURE

    @property
    def _ran_pytest(self) -> bool:
        return any((self.folder / name).exists() for name in (_PYTEST_REPORT, _PYTEST_LOG))

    def _of_pytest(self, failures: set[str]) -> AuditVerdict | None:
        """One failed assertion is a verdict, even beside errors."""
        if (report := self.folder / _PYTEST_REPORT).exists():
            failed = list(ElementTree.parse(report).iter("failure"))
            messages = [one.get("message", "") for one in failed]
            places = [(one.text or "").rpartition("\n")[2] for one in failed]
        else:
            messages, places = _PYTEST_SUMMARY.findall(self.stdout), []
            has_errors_alone = {*_PYTEST_FAULTS.findall(self.stdout)} == {"error"}
            if not messages and not has_errors_alone:
                return _UNSURE  # Its summary was turned off too.
        firsts = (re.sub(r"^assert\b", "AssertionError:", m).partition("\n")[0] for m in messages)
        if not (raised := failures.intersection(_EXCEPTION_LINE.findall("\n".join(firsts)))):
            return None
        is_builtin = all(hasattr(builtins, name) and name not in ASSERTIONS for name in raised)
        return _UNSURE if is_builtin or (places and all(map(_in_library, places))) else _SURE


def unexpected_status(reason: str) -> int | None:
    """The exit status, if that alone made a call an error. A saved trial keeps only its reason."""
    found = re.fullmatch(r"The command exited with (\d+)\.", reason)
    return int(found[1]) if found else None


def _of_python(stderr: str, failures: set[str]) -> AuditVerdict | None:
    last = stderr.rpartition(_TRACEBACK)[2].partition("\n")[2]
    raised = _EXCEPTION_LINE.search(last)
    has_errors = re.search(r"^FAILED \(.*errors=", stderr, re.MULTILINE)  # Of unittest.
    if not raised or raised[1] not in failures or has_errors:
        return None
    # Python and IPython each name a frame's file in their own way.
    *_, place = "", *re.findall(r"^\s*(?:File|Cell In) ?(.*)", last[: raised.start()], re.MULTILINE)
    is_stated = raised[1] in ASSERTIONS or f"raise {raised[1]}" in last
    return (
        _UNSURE if hasattr(builtins, raised[1]) and (_in_library(place) or not is_stated) else _SURE
    )


def _in_library(place: str) -> bool:
    return "site-packages" in place and not ASSERTS_FOR_OTHERS.search(place)


def _of_r(cause: str, stderr: str) -> AuditVerdict | None:
    """The `cause` is what `last_error.R` noted."""
    if cause != "an error":
        return {"a false condition": _SURE, "a library's false condition": _UNSURE}.get(cause)
    # knitr raises an error anew, and R in a container never runs our file. Then the words of
    # stopifnot are all that there is, and they are the same for NA.
    return _UNSURE if re.search(r"(is not|are not all) TRUE$", stderr, re.MULTILINE) else None
