"""Runs any program as an audit."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, ClassVar

from fairness_adversary.data import Decisions, several
from fairness_adversary.errors import InputError
from fairness_adversary.folders import anchored
from fairness_adversary.janitor import SCRATCH_VARIABLE, end_program, scratch_folder
from fairness_adversary.options import flag
from fairness_adversary.tables import Source, output_format, suffix_like, write_table
from fairness_adversary.verbs.stress.audit_code import SCRIPTS, named_paths
from fairness_adversary.verbs.stress.audit_endings import AuditError, AuditVerdict
from fairness_adversary.verbs.stress.pass_rule import PassRule
from fairness_adversary.verbs.stress.program_endings import Ending, reporting_to
from fairness_adversary.verbs.stress.stand_in import StandIn, forget_reading, place_in, was_read

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
#: Results record a hash of these scripts, so the list cannot grow without changing it.
_HASHED_SCRIPTS = (".py", ".r", ".sh", ".jl", ".js", ".sql")
_TAIL_BYTES = 1_000_000


@dataclass(frozen=True)
class AuditCommand:
    """Any program, as the audit for `stress`.

    Exit status 0 is a pass and `fail_code` a failure, unless `pass_if` is given or the last line
    on stdout is `{"pass": true}` or `{"pass": false}`. Anything else is an error.

    Parameters
    ----------
    command : str
        A command line in which `{benchmark}` and, if wanted, `{reference}` stand for files. It is
        split into arguments and never meets a shell. Results name only its program and scripts.
    fail_code : int
        The exit status of a failed audit. Most programs also exit with 1 when they crash, so
        another number is safer.
    timeout : float
        Seconds after which the program and its children are ended.
    pass_if : str
        A rule on the number or JSON that the program prints, such as "dp_difference < 0.1".
    reads : str or Path
        The fixed path from which the program reads its data. It finds the benchmark there, in a
        copy of your project that is made for each call. What it writes there is thrown away.
    read_only : paths
        With `reads`: files and folders that the program never writes to. They are linked, and not
        copied. Name large ones, and any that it needs from outside the project.
    """

    takes: ClassVar[str] = "decisions"
    command: str = field(repr=False)
    fail_code: int = 1
    timeout: float = 300
    pass_if: str | None = None
    reads: str | Path | None = None
    read_only: Sequence[str | Path] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "read_only", tuple(several(self.read_only)))
        if self.read_only and self.reads is None:
            raise InputError(f"{_spelt('read_only')} applies only beside {_spelt('reads')}.")
        if not self.arguments or ("{benchmark}" not in self.command and self.reads is None):
            raise InputError(
                "The audit command must say where the file goes, with {benchmark}. If the program "
                f"reads a fixed path, name that with {_spelt('reads')}."
            )
        if self.pass_if is not None:
            PassRule(self.pass_if)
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
        words = shlex.shlex(self.command, posix=True)
        words.whitespace_split, words.commenters = True, ""
        if sys.platform == "win32":
            words.escape = ""  # A backslash separates folders there.
        try:
            return list(words)
        except ValueError as error:
            raise InputError(f"Cannot split the audit command into arguments: {error}.") from None

    @property
    def name(self) -> str:
        """The program and its scripts. Any other argument may be a password."""
        program, *others = self.arguments
        named = [path.name for path in self.files if path.suffix.lower() in SCRIPTS]
        is_python = others[:1] == ["-m"] and Path(program).name.startswith("py")
        words = dict.fromkeys([Path(program).name, *(others[:2] if is_python else ()), *named])
        return " ".join(words)

    @property
    def files(self) -> list[Path]:
        """The files that the command names."""
        return [p for p in named_paths(["", *self.arguments]).values() if os.path.isfile(p)]  # noqa: PTH113 (never raises)

    def check(self, source: Source | None, *, local: bool) -> None:
        """Refuse before the trials what would go wrong in each."""
        if "{benchmark}" in self.command or "{reference}" in self.command:
            suffix_like(source)
        if self.reads is not None:
            if anchored(self.reads).is_dir():
                raise InputError(f"{self.reads} is a folder. Name a file in {_spelt('reads')}.")
            _format_at(Path(self.reads), source)
            if local:
                self._stand_in(self.reads)
        if local and shutil.which(self.arguments[0]) is None:
            raise InputError(f"The audit command's program {self.arguments[0]!r} was not found.")

    def scripts_sha256(self) -> str:
        """A hash of the arguments that are scripts by their suffix, which a result records."""
        named = (Path(word) for word in self.arguments if word.lower().endswith(_HASHED_SCRIPTS))
        return hashlib.sha256(b"".join(p.read_bytes() for p in named if p.is_file())).hexdigest()

    def __call__(self, benchmark: Decisions, reference: Decisions | None = None) -> bool:
        return self._judge(benchmark, reference).passed

    def _judge(
        self,
        benchmark: Decisions,
        reference: Decisions | None = None,
        fails_on: Collection[str] = (),
    ) -> AuditVerdict:
        with scratch_folder() as folder:
            arguments, variables, working, unread = self.arguments, dict(os.environ), None, None
            if self.reads is not None:
                stand_in, root = self._stand_in(self.reads), folder.resolve() / "stand-in"
                unread = _put(benchmark, stand_in.build(root), named_like=Path(self.reads))
                arguments = [stand_in.redirected(root, word) for word in arguments]
                variables, working = stand_in.environment(root), place_in(root, Path.cwd())
            for role, table in (("benchmark", benchmark), ("reference", reference)):
                if table is not None and f"{{{role}}}" in self.command:
                    path = folder / f"{role}{suffix_like(table.source)}"
                    write_table(table.cells, path, like=table.source)
                    arguments = [word.replace(f"{{{role}}}", str(path)) for word in arguments]
            try:
                ending = self._run(arguments, variables, folder, working)
            except OSError as error:
                raise AuditError(f"The command cannot be run: {error.strerror}.") from error
            verdict = self._verdict(ending, fails_on)
            if unread and not was_read(unread) and "{benchmark}" not in self.command:
                raise ending.error(
                    f"never read the benchmark at {Path(self.reads or '').name}. It must reach "
                    "that file from its working folder or its own place, and neither by an "
                    "absolute path nor through a cache of its own"
                )
            return verdict

    def _stand_in(self, reads: str | Path) -> StandIn:
        if absent := [path for path in self.read_only if not anchored(path).exists()]:
            raise InputError(f"There is no {absent[0]}, which {_spelt('read_only')} names.")
        # A file that is yet to be written needs its folder. An absolute path, unless it is a
        # script's, may lead out of the stand-in, as to an interpreter.
        words = named_paths(["", *self.arguments]).values()
        paths = [path if os.path.exists(path) else path.parent for path in words]  # noqa: PTH110 (never raises)
        named = [
            path
            for path in paths
            if os.path.exists(path) and (path.suffix.lower() in SCRIPTS or not path.is_absolute())  # noqa: PTH110
        ]
        return StandIn(
            _absolute(reads),
            [*map(_absolute, named)],
            [*map(_absolute, self.read_only)],
            _spelt("read_only"),
        )

    def _run(
        self, arguments: list[str], variables: Mapping[str, str], folder: Path, working: Path | None
    ) -> Ending:
        settings = {SCRATCH_VARIABLE: str(folder), **reporting_to(folder, variables)}
        # Windows would not look for a .bat or .cmd file by itself.
        found = shutil.which(arguments[0], path=variables.get("PATH"))
        # Files rather than pipes: a child that outlives the program would hold a pipe open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            program = subprocess.Popen(
                [found or arguments[0], *arguments[1:]],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=working,
                env={**variables, **settings},
                start_new_session=True,
            )
            try:
                code = program.wait(self.timeout)
            except subprocess.TimeoutExpired:
                code = None
            finally:
                end_program(program)
            return Ending(code, _tail(out, folder), _tail(err, folder), folder)

    def _verdict(self, ending: Ending, fails_on: Collection[str]) -> AuditVerdict:
        code, stated = ending.code, _stated_verdict(ending.stdout)
        if code is None:
            raise ending.error(f"timed out after {self.timeout:g} s")
        if code == 0 and self.pass_if is not None:
            return AuditVerdict(PassRule(self.pass_if).holds(ending.stdout))
        verdict = ending.as_failure(fails_on) if code else AuditVerdict(True)
        if verdict is None:
            raise ending.error("crashed")
        if code not in (0, self.fail_code):
            raise ending.error(f"exited with {code}")
        if not isinstance(stated, bool | None):
            raise ending.error('printed a "pass" that is neither true nor false')
        if stated and code:
            raise ending.error(f"printed a pass but exited with {code}")
        if stated is None and code == 1 and self.pass_if is not None:
            return AuditVerdict(False, may_be_crash=True)  # It fails by the rule, if at all.
        return verdict if stated is None else AuditVerdict(stated)


def _spelt(option: str) -> str:
    """As a flag, an option of a program starts with --audit."""
    return flag(option) if flag(option).endswith("=") else flag(f"audit_{option}")


def _absolute(path: str | Path) -> Path:
    return Path(os.path.normpath(anchored(path)))


def _put(benchmark: Decisions, path: Path, *, named_like: Path) -> Path | None:
    """Write the benchmark at the fixed path. Returns that, if we can tell whether it gets read."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, _format_at(named_like, benchmark.source))
        write_table(benchmark.cells, draft, like=benchmark.source)
        draft.replace(path)
    return path if forget_reading(path) else None


def _format_at(path: Path, source: Source | None) -> str:
    """A name under which the table is written as the program expects it at this path."""
    try:
        output_format(path)
    except InputError:  # Such as adult.data.
        return f"{path.name}{suffix_like(source)}"
    return path.name


def _tail(stream: IO[bytes], folder: Path) -> str:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
    text = stream.read().decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return _COLOUR.sub("", text).replace(f"{folder}{os.sep}", "").strip()


def _stated_verdict(stdout: str) -> object:
    try:
        stated = json.loads(stdout.rpartition("\n")[2])
    except ValueError:
        return None
    if isinstance(stated, dict):
        return stated.get("pass", stated.get("passed"))
    return stated if isinstance(stated, bool) else None
