"""Runs any program as an audit."""

import contextlib
import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.tables import write_table

#: Python and R both exit with 1 when they crash, which must not be taken for a failed audit.
_CRASH = re.compile(
    r'^Traceback \(most recent call last\):|^ *File ".+", line \d+|^Execution halted', re.MULTILINE
)
_SCRIPTS = (".py", ".r", ".sh", ".jl", ".js", ".sql")
_TAIL_BYTES = 65_536
_SHOWN_LINES = 12


class CommandError(Exception):
    """The program gave no verdict."""


@dataclass(frozen=True)
class AuditCommand:
    """A command line in which `{benchmark}` and `{reference}` stand for files.

    It is split into arguments and never meets a shell. Exit 0 passes and `fail_code` fails,
    unless the last line on stdout is `{"pass": true}` or `{"pass": false}`.
    """

    takes: ClassVar[str] = "decisions"
    command: str
    fail_code: int = 1
    #: Seconds after which the program and its children are ended.
    timeout: float = 300

    def __post_init__(self) -> None:
        if "{benchmark}" not in self.command:
            raise InputError("The audit command must say where the file goes, with {benchmark}.")
        if not 0 < self.fail_code < 256:
            raise InputError(f"The fail code must be from 1 to 255; got {self.fail_code}.")
        if not self.timeout > 0:
            raise InputError(f"The timeout must be above 0 seconds; got {self.timeout}.")
        if operators := {"|", "||", "&&", ">", ">>", "<"}.intersection(self.arguments):
            raise InputError(
                f"The audit command meets no shell, so {min(operators)} would do nothing. "
                "Put such a pipeline in a script."
            )

    @property
    def arguments(self) -> list[str]:
        try:
            return shlex.split(self.command)
        except ValueError as error:
            raise InputError(f"Cannot split the audit command into arguments: {error}.") from None

    def require_program(self) -> None:
        if shutil.which(self.arguments[0]) is None:
            raise InputError(f"The audit command's program {self.arguments[0]!r} was not found.")

    def scripts_sha256(self) -> str:
        """A hash of the scripts that the command names, so that an edit to one is noticed."""
        named = (Path(word) for word in self.arguments if word.lower().endswith(_SCRIPTS))
        return hashlib.sha256(b"".join(p.read_bytes() for p in named if p.is_file())).hexdigest()

    def __call__(self, benchmark: Decisions, reference: Decisions | None = None) -> bool:
        with tempfile.TemporaryDirectory(prefix="audit-") as name:
            folder, arguments = Path(name), self.arguments
            for role, table in (("benchmark", benchmark), ("reference", reference)):
                if table is not None and f"{{{role}}}" in self.command:
                    path = folder / f"{role}.{table.source.format if table.source else 'csv'}"
                    write_table(table.frame, path, like=table.source)
                    arguments = [word.replace(f"{{{role}}}", str(path)) for word in arguments]
            return self._verdict(*self._run(arguments))

    def _run(self, arguments: list[str]) -> tuple[int | None, str, str]:
        # Files rather than pipes: a child that outlives the program would hold a pipe open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
            )
            try:
                code = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                code = None
            finally:
                _end(process)
            tails = []
            for stream in (out, err):
                stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
                tails.append(stream.read().decode(errors="replace").strip())
        return code, tails[0], tails[1]

    def _verdict(self, code: int | None, stdout: str, stderr: str) -> bool:
        stated = _stated_verdict(stdout)
        if code is None:
            problem = f"timed out after {self.timeout:g} s"
        elif code not in (0, self.fail_code):
            problem = f"exited with {code}"
        elif code and _CRASH.search(stderr):
            problem = "crashed"
        elif not isinstance(stated, bool | None):
            problem = f'printed "pass": {json.dumps(stated)}, which is neither true nor false'
        elif stated and code:
            problem = f"printed a pass but exited with {code}"
        else:
            return code == 0 if stated is None else stated
        tail = "\n".join(stderr.splitlines()[-_SHOWN_LINES:])
        raise CommandError(f"The command {problem}." + (f" Its stderr:\n{tail}" if tail else ""))


def _stated_verdict(stdout: str) -> object:
    try:
        stated = json.loads(stdout.rpartition("\n")[2])
    except ValueError:
        return None
    if isinstance(stated, dict):
        return stated.get("pass", stated.get("passed"))
    return stated if isinstance(stated, bool) else None


def _end(process: "subprocess.Popen[bytes]") -> None:
    if os.name == "posix":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.wait()
