"""What it means when an audit ends: a pass, a failure, or an error, which is no catch."""

import builtins
import dis
import os
import re
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from fairness_adversary.errors import InputError
from fairness_adversary.options import flag
from fairness_adversary.verbs.stress.audit_code import is_installed, module_of

#: These always mean that the audit failed. The second is what `pytest.fail` raises.
ASSERTIONS = ("AssertionError", "Failed")
#: Libraries whose job is to assert for their caller, as `numpy.testing` does.
ASSERTS_FOR_OTHERS = re.compile(r"[\\/](_?testing|unittest|_pytest)[\\/]")

_real_exit = os._exit
#: The process that is calling an audit. A child that the audit forks must still be able to exit.
_caller: ContextVar[int | None] = ContextVar("audit_caller", default=None)


class AuditVerdict(NamedTuple):
    passed: bool
    #: The audit failed in a way in which it might also crash.
    may_be_crash: bool = False


class AuditError(Exception):
    """The audit gave no verdict. Its own words may quote rows, so they are kept in `private`."""

    def __init__(self, reason: str, private: str = "") -> None:
        super().__init__(reason)
        self.private = private


class SilentExit(BaseException):
    """`os._exit(0)`, which would end a test suite with success."""


def call_function(
    call: Callable[[], object], function: object, fails_on: Collection[str]
) -> AuditVerdict:
    """The verdict of a function, whether it returns, asserts, raises or exits."""
    try:
        with no_silent_exit():
            returned = call()
    except BaseException as error:
        pass_on_interrupt(error)
        return _verdict_of_exception(error, module_of(function).partition(".")[0], fails_on)
    if not isinstance(returned, bool | np.bool_ | None):
        raise InputError(
            "The audit must return True or nothing for a pass, and False for a failure, "
            f"but it returned {repr(returned)[:60]} ({type(returned).__name__})."
        )
    return AuditVerdict(returned is None or bool(returned))


def _verdict_of_exception(
    error: BaseException, package: str, fails_on: Collection[str]
) -> AuditVerdict:
    frames = list(traceback.walk_tb(error.__traceback__))
    innermost, _ = frames[-1]
    own = [
        (frame, line)
        for frame, line in frames[2:]  # The first two are ours.
        if frame.f_globals.get("__name__", "").partition(".")[0] == package
        or not is_installed(Path(frame.f_code.co_filename))
    ]
    is_own = bool(own) and own[-1][0] is innermost
    if isinstance(error, SystemExit):
        passed = error.code is None or (np.isscalar(error.code) and error.code == 0)
        # As in `except Exception: sys.exit(1)`, or when a library gives up.
        is_sure = is_own and not isinstance(error.__context__, Exception)
        return AuditVerdict(bool(passed), not passed and not is_sure)
    named = [k.__name__ for k in type(error).__mro__ if k.__name__ in (*ASSERTIONS, *fails_on)]
    if named:
        # A KeyError that the audit raises is a verdict. One that it runs into is a crash.
        is_meant = is_own and _was_raised(error)
        is_meant |= bool(ASSERTS_FOR_OTHERS.search(innermost.f_code.co_filename))
        return AuditVerdict(False, not is_meant and hasattr(builtins, named[0]))
    frame, line = (own or frames)[-1]
    place = f"{Path(frame.f_code.co_filename).name}, line {line}"
    reason = f"{type(error).__name__} ({place})."
    if isinstance(error, Exception) and is_own and _was_raised(error):
        reason += f" If that is how it fails, say {flag('fails_on', type(error).__name__)}."
    raise AuditError(reason, f"{type(error).__name__}: {error}") from error


def _was_raised(error: BaseException) -> bool:
    """Whether it comes from a `raise` or an `assert`, and not from an operation that went wrong."""
    last = error.__traceback__
    assert last is not None
    while last.tb_next is not None:
        last = last.tb_next
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


@contextmanager
def no_silent_exit() -> Iterator[None]:
    previous, os._exit = os._exit, _exit
    token = _caller.set(os.getpid())
    try:
        yield
    finally:
        _caller.reset(token)
        os._exit = previous


def _exit(status: int) -> NoReturn:
    if status == 0 and _caller.get() == os.getpid():
        raise SilentExit("os._exit(0)")
    _real_exit(status)


def pass_on_interrupt(error: BaseException) -> None:
    """Ctrl-C is the one exception that is not the audit's, even when a task group wraps it."""
    if isinstance(error, KeyboardInterrupt):
        raise error
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            pass_on_interrupt(inner)
