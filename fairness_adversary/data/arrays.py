"""The array types of this package, and what it does with arrays of codes."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

_Array = TypeVar("_Array", bound=NDArray[Any])


def read_only(array: _Array) -> _Array:
    """A view that cannot be written to. The array itself stays as it was."""
    view = array.view()
    view.flags.writeable = False
    return view


def recode(codes: NDArray[Any], new_codes: Any) -> Ints:
    """Replace each code by its entry in `new_codes`. The unknown, -1, stays -1."""
    table = np.append(np.asarray(new_codes, dtype=np.intp), -1)
    return table.take(codes)


def combined(columns: Iterable[Any]) -> Ints:
    """A code for each combination of values, numbered from 0 in order of appearance."""
    kinds: Any = 0
    for column in columns:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        kinds, distinct = pd.factorize(kinds * len(values) + codes)
        if len(distinct) == len(kinds):
            break
    return np.asarray(kinds)


def code_of_each(keys: Ints, codes: Ints) -> Ints | None:
    """For each key from 0 up, the one code that its rows have. None if some key has several."""
    found = np.zeros(keys.max(initial=-1) + 1, dtype=np.int32)
    found[keys] = codes
    return found.astype(np.intp) if (found[keys] == codes).all() else None
