"""Matching the names that people type to the names in a table, and quoting them in messages."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fairness_adversary.errors import InputError

_WORD_BREAKS = re.compile(r"[\s_.\-\ufeff\u200b]+")


def fold(name: str) -> str:
    """What `Score Text`, `score_text` and `SCORETEXT` have in common."""
    return _WORD_BREAKS.sub("", unicodedata.normalize("NFKC", name).casefold())


def closest(name: str, candidates: Iterable[str], cutoff: float = 0.6) -> str | None:
    folded = {fold(candidate): candidate for candidate in candidates}
    matches = difflib.get_close_matches(fold(name), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """A question to append to a message, or nothing."""
    match = closest(name, candidates)
    return "" if match is None else f" Did you mean {match!r}?"


def listing(values: Sequence[str], limit: int = 12) -> str:
    shown = ", ".join(quoted(value) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def quoted(value: str, limit: int = 60) -> str:
    return repr(value if len(value) <= limit else value[:limit] + "...")


def check_unique(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"More than one column is named {listing(repeated)}. Give each its own name."
        )


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Open the message of any `InputError` with the file that it is about."""
    try:
        yield
    except InputError as error:
        if path is not None:
            error.args = (f"{path}: {error}",)
        raise
