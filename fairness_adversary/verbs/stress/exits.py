"""The ways in which an audit can leave without returning."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn

_real_exit = os._exit
#: The process that is calling an audit. A child that the audit forks must still be able to exit.
_caller: ContextVar[int | None] = ContextVar("audit_caller", default=None)


@contextmanager
def no_silent_exit() -> Iterator[None]:
    """Make `os._exit(0)` raise as `sys.exit(0)` does. It would end a test suite with success."""
    previous, os._exit = os._exit, _exit
    token = _caller.set(os.getpid())
    try:
        yield
    finally:
        _caller.reset(token)
        os._exit = previous


def _exit(status: int) -> NoReturn:
    if status == 0 and _caller.get() == os.getpid():
        raise SystemExit("os._exit(0)")
    _real_exit(status)


def pass_on_interrupt(error: BaseException) -> None:
    """Ctrl-C is the one exception that is not the audit's, even when a task group wraps it."""
    if isinstance(error, KeyboardInterrupt):
        raise error
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            pass_on_interrupt(inner)
