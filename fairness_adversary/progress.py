"""Lets long work report its progress without printing anything itself."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def track(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce a piece of work, and yield a function to call after each of its steps.

    Parameters
    ----------
    description
        A few words to show beside the progress bar.
    total
        The number of steps, if it is known.
    """
    listener = _listener.get()
    return listener(description, total) if listener else nullcontext(lambda: None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the progress of everything inside the block to `listener`, or nowhere."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
