"""The one rule for every file that a user names as an output.

A file is replaced only if it is the same command's own earlier output, unedited. A page and a
provenance file prove that by a seal: the command's name, and a checksum of their own text. A table
proves it by the checksum in its provenance file. An input is never replaced. While one command
writes a file, a second is refused.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.folders import anchored
from fairness_adversary.options import flag
from fairness_adversary.tables.names import naming
from fairness_adversary.tables.source import Source, permissions
from fairness_adversary.tables.write import check_inert, output_format, table_bytes

_BLANK = b"0" * 64
_LONGEST_LOCK_NAME = 60


def provenance_path(table: str | Path) -> Path:
    return Path(f"{table}.provenance.json")


@dataclass(frozen=True)
class Output:
    """A file to write. Call `check` before the work; writing checks again."""

    path: str | Path
    command: str
    _: KW_ONLY
    #: What the run read. The output replaces none of them, and is no more open than any.
    inputs: Sequence[Source | str | Path | None] = ()
    #: The SHA-256 of further inputs, which is all that a stored result knows of its own.
    checksums: Collection[str] = ()
    overwrite: bool = False

    @property
    def target(self) -> Path:
        return _resolved(self.path)

    def check_place(self) -> None:
        """Refuse a path that cannot be written, or that is an input under any name."""
        target = self.target
        try:
            if target.exists() and not target.is_file():
                problem = "is a folder or a device. Name a file"
            elif self._is_input():
                problem = "is an input, which is never replaced. Choose another name"
            elif not target.parent.is_dir():
                problem = "is in a folder that does not exist. Create it first"
            elif not all(os.access(p, os.W_OK) for p in (target.parent, target) if p.exists()):
                problem = "may not be written. Choose another place"
            else:
                return
        except OSError as error:
            problem = f"cannot be written: {error.strerror}"
        raise InputError(f"{self.path} {problem}.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other commands from writing this file. The lock ends with us, even after a kill."""
        from filelock import FileLock, Timeout

        Output(self.path, self.command).check_place()  # filelock would make a missing folder.
        path = self.target.with_name(f".{self.target.name[:_LONGEST_LOCK_NAME]}.lock")
        lock = FileLock(path, is_singleton=True)  # So that a block may lie within another.
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another command is writing {self.path}. Wait for it, or choose another name."
            ) from None
        except OSError as error:
            raise InputError(f"{self.path} cannot be locked: {error.strerror}.") from error
        try:
            yield
        finally:
            if lock.lock_counter == 1:
                with suppress(OSError):  # filelock never takes a removed file for the lock.
                    path.unlink()
            lock.release()

    def put(self, content: bytes, *beside: tuple["Output", bytes]) -> None:
        """Write whole or not at all, and the files `beside` too, without asking what they hold."""
        # Not in a temporary folder: a rename is atomic only within one file system, and on
        # Windows the file would keep that folder's owner-only access list.
        files = [(self, content), *beside]
        drafts = [file.target.with_name(f".partial-{secrets.token_hex(8)}") for file, _ in files]
        try:
            with self.locked():
                for (file, data), draft in zip(files, drafts, strict=True):
                    file._write_draft(draft, data)
                for (file, _), draft in zip(files, drafts, strict=True):
                    draft.replace(file.target)
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}.") from error
        finally:
            for draft in drafts:
                draft.unlink(missing_ok=True)

    def _write_draft(self, draft: Path, content: bytes) -> None:
        limits = [
            one.permissions if isinstance(one, Source) else permissions(anchored(one))
            for one in (*self.inputs, self.target)
            if one is not None
        ]
        draft.touch(0o666, exist_ok=False)  # While it is empty, learn its group and the umask.
        mode, group = permissions(draft)
        draft.unlink()
        for allowed, owners in limits:
            # To the input, the members of another group are anybody.
            mode &= 0o600 | (allowed if owners == group else (allowed & 0o7) * 0o11)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def _is_input(self) -> bool:
        paths = [one.path if isinstance(one, Source) else one for one in self.inputs if one]
        others = [*map(_resolved, paths), *(_resolved(provenance_path(path)) for path in paths)]
        if not self.target.exists():
            return self.target in others
        known = {*self.checksums, *(one.sha256 for one in self.inputs if isinstance(one, Source))}
        is_same = any(other.exists() and other.samefile(self.target) for other in others)
        return is_same or (bool(known) and _sha256(self._content()) in known)

    def _content(self) -> bytes:
        try:
            return self.target.read_bytes() if self.target.exists() else b""
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from error

    def _check(self, is_own: Callable[[], bool]) -> None:
        self.check_place()
        if not self.overwrite and self._content() and not is_own():
            raise InputError(
                f"{self.path} exists, and is not what {self.command} wrote there, or was edited "
                f"since. Choose another name, or replace it with {flag('overwrite', True)}."
            )


class PageFile(Output):
    def check(self) -> None:
        self._check(lambda: _is_sealed(self._content(), f"{self.command} page"))

    def write(self, page: str) -> None:
        self.check()
        seal = _blank_seal(f"{self.command} page")
        self.put(_sealed(f"{page}\n<!-- {seal} -->\n"))


class TableFile(Output):
    """A table, and beside it the provenance file that says how it was made."""

    def check(self, frame: pd.DataFrame | None = None, like: Source | None = None) -> None:
        """With the `frame` that the rows will come from, its cells are checked too."""
        output_format(self.path)
        self._check(self.is_own)
        self._beside._check(self._has_own_provenance)
        if frame is not None:
            check_inert(frame, self.path, like)

    def is_own(self) -> bool:
        """Whether the table is as this command wrote it."""
        if not self._has_own_provenance():
            return False
        return bool(json.loads(self._beside._content())["table_sha256"] == _sha256(self._content()))

    def write(
        self, frame: pd.DataFrame, provenance: Mapping[str, Any], like: Source | None = None
    ) -> Path:
        """Write the cells in the form of `like`. Returns the provenance file."""
        self.check(frame, like)
        content = self._bytes(frame, like)
        self.put(content, self._provenance(provenance, _sha256(content)))
        return provenance_path(self.path)

    def write_alone(self, frame: pd.DataFrame) -> None:
        """Write a table that another table's provenance file speaks for."""
        self.check(frame)
        self.put(self._bytes(frame, None))

    def amend(self, provenance: Mapping[str, Any]) -> None:
        """Replace the provenance of an edited table, which stays as it is.

        It then holds no checksum, so that no later write takes the table for ours.
        """
        beside, content = self._provenance(provenance, None)
        beside.put(content)

    def _bytes(self, frame: pd.DataFrame, like: Source | None) -> bytes:
        with naming(Path(self.path)):
            return table_bytes(frame, self.path, like)

    @property
    def _beside(self) -> Output:
        return replace(self, path=provenance_path(self.path))

    def _has_own_provenance(self) -> bool:
        return _is_sealed(self._beside._content(), f"{self.command} provenance")

    def _provenance(self, content: Mapping[str, Any], checksum: str | None) -> tuple[Output, bytes]:
        proof = {"table_sha256": checksum, "seal": _blank_seal(f"{self.command} provenance")}
        text = json.dumps({**content, **proof}, indent=2, allow_nan=False) + "\n"
        # It may list the table's ids, so it is no more open than the table.
        return replace(self._beside, inputs=(*self.inputs, self.path)), _sealed(text)


def _blank_seal(label: str) -> str:
    return f"fairness-adversary {label} {_BLANK.decode()}"


def _sealed(text: str) -> bytes:
    """The text, with its checksum in its last blank seal."""
    content = text.encode(errors="backslashreplace")
    before, _, after = content.rpartition(_BLANK)
    return before + _sha256(content).encode() + after


def _is_sealed(content: bytes, label: str) -> bool:
    seals = re.findall(rb"fairness-adversary %b ([0-9a-f]{64})" % label.encode(), content[-200:])
    return any(_sha256(content.replace(seal, _BLANK)).encode() == seal for seal in seals)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _resolved(path: str | Path) -> Path:
    return Path(os.path.realpath(anchored(path)))
