"""Keeps work for the next call, because `stress` asks for several quotas of one population.

Whatever is kept could be made again to the last digit, so the order of calls changes no answer.
Each thread keeps the work on its latest population only, and no longer than the population lives.
"""

import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from fairness_adversary_sbs.array_types import Integers

Work = TypeVar("Work")

_thread = threading.local()


class _Shelf:
    def __init__(self, population: object, cells: Integers) -> None:
        work: dict[str, tuple[object, Any]] = {}
        self.work, self.cells = work, cells.astype(np.min_scalar_type(cells.max(initial=0)))
        self.population = weakref.ref(population, lambda _: work.clear())


def recall(
    population: object,
    cells: Integers,
    kind: str,
    make: Callable[[], Work],
    version: object = None,
) -> Work:
    """Return the last work of this `kind` on these rows if its `version` is equal, or make it."""
    shelf: _Shelf | None = getattr(_thread, "shelf", None)
    is_theirs = shelf is not None and shelf.population() is population
    if shelf is None or not (is_theirs and np.array_equal(shelf.cells, cells)):
        shelf = _thread.shelf = _Shelf(population, cells)
    if kind not in shelf.work or shelf.work[kind][0] != version:
        shelf.work[kind] = version, make()
    return cast(Work, shelf.work[kind][1])
