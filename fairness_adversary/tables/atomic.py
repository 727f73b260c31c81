"""Output that appears whole or not at all, and never in place of an input."""

import hashlib
import os
import shutil
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairness_adversary.errors import InputError


def check_output(path: str | Path, protect: Sequence[Path] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of `protect` under any name."""
    target = _target(path)
    try:
        if any(_is_same_file(target, _target(source)) for source in protect):
            problem = "is an input, which is never replaced. Choose another name"
        elif target.exists() and not target.is_file():
            problem = "is a folder or a device. Name a file"
        elif not target.parent.is_dir():
            problem = "is in a folder that does not exist. Create it first"
        elif not all(os.access(p, os.W_OK) for p in (target.parent, target) if p.exists()):
            problem = "may not be written. Choose another place"
        else:
            return
    except OSError as error:
        problem = f"cannot be written: {error.strerror}"
    raise InputError(f"{path} {problem}.")


def check_not_a_copy(path: str | Path, checksums: Container[str]) -> None:
    """Refuse to replace an input that is known only by its SHA-256, as a result knows its own."""
    if (target := _target(path)).is_file():
        with target.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() in checksums:
                raise InputError(
                    f"{path} is an input, which is never replaced. Choose another name."
                )


@contextmanager
def atomic_path(path: str | Path, protect: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path with the same file name, and move it to `path` on success."""
    check_output(path, protect)
    target = _target(path)
    try:
        # Beside the target, because a rename is atomic only within one file system.
        with TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
            draft = Path(folder, Path(path).name)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def _target(path: str | Path) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _is_same_file(one: Path, other: Path) -> bool:
    return one == other or (one.exists() and other.exists() and one.samefile(other))
