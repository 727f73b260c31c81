"""A verb asks for a metric's sums several times. They are worked out once for each table."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions

Value = TypeVar("Value")

_known: WeakKeyDictionary[Decisions, dict[tuple[int, object], Any]] = WeakKeyDictionary()


def remembered(table: Decisions, metric: object, what: object, make: Callable[[], Value]) -> Value:
    """What `make` gave before for this table and metric. It is forgotten with the table."""
    known, key = _known.setdefault(table, {}), (id(metric), what)
    if key not in known:
        known[key] = metric, make()  # While the metric is held, no other can get its id.
    value: Value = known[key][1]
    return value
