"""Results whose costly fields are worked out when they are first read.

A fingerprint, an explanation or a distance can cost as much as the finding itself. A trial that is
run hundreds of times reads none of them.
"""

from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from typing import Any, TypeVar

from fairness_adversary.reports.result import Result

R = TypeVar("R", bound=Result)


def deferrable(kind: type[R]) -> type[R]:
    """Let `deferring` make results of this dataclass. Pickling one works out all of its fields."""
    for field in fields(kind):
        setattr(kind, field.name, _Deferred(field))
    kind.__getstate__ = _all_fields  # type: ignore[method-assign, assignment]
    return kind


def deferring(kind: type[R], known: Mapping[str, Any], whole: Callable[[], R]) -> R:
    """A result with the `known` fields. The others are those of `whole()`, which is called once."""
    result = object.__new__(kind)
    vars(result).update(known, _whole=whole)
    return result


class _Deferred:
    """Stands in for a field until the result holds a value of that name."""

    def __init__(self, field: Field[Any]) -> None:
        self._field = field

    def __get__(self, result: Result | None, owner: type) -> Any:
        if result is None:
            return self._field.default
        state, name = vars(result), self._field.name
        if callable(whole := state["_whole"]):
            whole = state["_whole"] = whole()  # This lets go of the tables that it needed.
        return state.setdefault(name, getattr(whole, name))


def _all_fields(result: Result) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(result)}
