"""What the user puts at the top of a page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from fairness_adversary.errors import InputError

Fields = Mapping[str, Any] | Iterable[tuple[str, Any]]


@dataclass(frozen=True)
class Cover:
    """Text that is shown as it was given, and never interpreted."""

    title: str = ""
    date: str = ""
    #: Names with their values. A name may occur twice, as for two auditors.
    about: tuple[tuple[str, str], ...] = ()

    def with_given(self, title: str | None, date: Any, about: Fields | None) -> Self:
        """This cover, with each entry that is given in place of its own."""
        return type(self)(
            self.title if title is None else str(title).strip(),
            self.date if date is None else str(date).strip(),
            self.about if about is None else _pairs(about),
        )


def _pairs(about: Fields) -> tuple[tuple[str, str], ...]:
    if isinstance(about, Iterable):
        pairs = list(about.items() if isinstance(about, Mapping) else about)
        if all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            return tuple((str(name), str(value)) for name, value in pairs)
    raise InputError(f"about maps names to values, as in {{'period': '2025'}}; got {about!r}.")
