"""Keeps paths true when the user's code changes the working folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def anchored(path: str | Path) -> Path:
    """The path with `~` expanded, and independent of the working folder."""
    # Path.expanduser would raise for a file whose name merely starts with a tilde.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


@contextmanager
def keeping_working_folder() -> Iterator[None]:
    """Return to the present working folder after the block, if it is still there."""
    before = None
    with suppress(OSError):
        before = Path.cwd()
    try:
        yield
    finally:
        if before is not None:
            with suppress(OSError):
                os.chdir(before)
