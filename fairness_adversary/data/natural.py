"""A text table with the types that its owner expects, wherever that loses nothing."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from fairness_adversary.data.labels import distinct
from fairness_adversary.data.numbers import (
    Conventions,
    NumberReader,
    as_text,
    is_placeholder,
    matches,
)
from fairness_adversary.errors import InputError

_USUAL_TEXT = pd.Series([""]).dtype  # In pandas 2, users' code expects objects.
_DIGITS_ONLY = r"[+-]?(?:[0-9., ]*[0-9]\.?(?:e[+-][0-9]+)?|inf)"
_LEADING_ZERO_OR_LONG = r"[+-]?(?:0[0-9].*|[0-9]{16,})"


def natural_types(
    frame: pd.DataFrame, conventions: Conventions, labels: Collection[str]
) -> pd.DataFrame:
    """Numbers and booleans where a column is clean. In `labels` columns, "NA" is not a gap."""
    reader = NumberReader(frame, conventions)
    columns = {name: _natural(cells, reader, name in labels) for name, cells in frame.items()}
    return pd.DataFrame(columns, copy=False)


def _natural(cells: pd.Series, reader: NumberReader, is_label: bool) -> pd.Series:
    if pd.api.types.infer_dtype(cells) != "string":
        return cells
    codes, spellings = distinct(cells)
    text = as_text(spellings)
    blank = (text == "").to_numpy()
    gaps = blank if is_label else is_placeholder(text)
    filled, missing = text[~gaps], np.append(gaps, True)[codes]

    if len(filled) and filled.isin(["true", "false"]).all():
        truths = pd.Series((text == "true").to_numpy()[codes])
        return truths.astype("boolean").mask(missing) if missing.any() else truths
    is_numeric = matches(filled, _DIGITS_ONLY) & ~matches(filled, _LEADING_ZERO_OR_LONG)
    if len(filled) and is_numeric.all():
        with suppress(InputError):  # An ambiguous column stays as it was written.
            numbers = reader.read_distinct(cells.name, codes, spellings)
            if not numbers.stray.any():
                are_whole = not missing.any() and matches(filled, "[+-]?[0-9]+").all()
                return pd.Series(numbers.values.astype(np.int64 if are_whole else np.float64))
    cells = cells.mask(np.append(blank, True)[codes]) if blank.any() else cells
    return cells.astype(_USUAL_TEXT)
