"""The decision, truth and score columns, where a misread would change the finding."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairness_adversary.data.arrays import Bools, Floats
from fairness_adversary.data.labels import (
    NO_VALUE,
    OVERFLOW,
    YES_NO,
    Labels,
    as_number,
    canonical,
    distinct,
    merge_spellings,
    spell,
)
from fairness_adversary.data.numbers import NumberReader
from fairness_adversary.errors import InputError
from fairness_adversary.tables.names import listing, quoted, suggestion

_MAX_LABELS = 1_000
_REMEDY_FOR_SCORES = {
    "favorable": "If they are scores, set threshold (--threshold) and not favorable (--favorable).",
    "truth_favorable": "The truth must be an outcome, such as repaid or not.",
}


@dataclass(frozen=True)
class Outcome:
    values: Floats
    """1 for favourable, 0 for not, NaN for unknown."""
    favorable: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    threshold: float | None = None


def read_outcome(
    cells: pd.Series,
    favorable: Sequence[object],
    *,
    option: str,
    lenient: bool,
    default: Sequence[object] = (),
) -> Outcome:
    """Read labels. With no `favorable`, take `default` if it occurs, or 1 in a binary column."""
    name = cells.name
    codes, spellings = distinct(cells)
    if len(spellings) > _MAX_LABELS:
        raise _not_labels(name, [spell(value) for value in spellings[:3]], option)
    labels = merge_spellings(codes, spellings)
    present = _present(labels)
    if len(present) > 2 and any("." in key and as_number(key) for key in present):
        raise _not_labels(name, labels.names[:3], option)

    if favorable:
        good = _stated(labels, name, favorable, option, lenient)
    elif not (good := present & {canonical(value) for value in default}):
        good = _implied(labels, name, option)
    bad, unknown = present - good, set(labels.keys) - present - good
    if not bad and unknown == {"na"} and as_number(min(good)) is None:
        bad, unknown = unknown, set()  # Beside "A" alone, "NA" is "not approved".

    notes = labels.merge_notes(name)
    if len(bad) > 1 or "na" in bad:
        notes.append(f"In {name!r}, counted as unfavourable: {listing(labels.names_of(bad))}.")
    values = np.where(labels.rows_with(good | bad), labels.rows_with(good), np.nan)
    return Outcome(values, labels.names_of(good) or tuple(sorted(good)), tuple(notes))


def apply_threshold(
    name: str, scores: Floats, threshold: float, *, low_is_favorable: bool, lenient: bool
) -> Outcome:
    known = scores[~np.isnan(scores)]
    if len(known) and not lenient and not known.min() <= threshold <= known.max():
        raise InputError(
            f"Column {name!r} runs from {known.min():g} to {known.max():g}, so at {threshold:g} "
            "everyone gets the same decision. Set threshold (--threshold) within that range."
        )
    favoured = scores < threshold if low_is_favorable else scores >= threshold
    return Outcome(np.where(np.isnan(scores), np.nan, favoured), threshold=float(threshold))


def split_at_median(
    name: str, scores: Floats, weights: Floats, *, low_is_favorable: bool, lenient: bool
) -> Outcome:
    """Favourable is strictly beyond the median. A score with weight 2 counts as two scores."""
    known = np.flatnonzero(np.isfinite(scores) & (weights > 0))
    if not len(known):
        raise InputError(f"Column {name!r} holds no scores. Choose another column.")
    known = known[np.argsort(scores[known])]
    below = np.cumsum(weights[known])
    middle = [np.searchsorted(below, below[-1] * (0.5 + slack)) for slack in (-1e-12, 1e-12)]
    median = float(scores[known[middle]].mean())
    # Favourable scores start at the threshold, so the next float up leaves the median out.
    threshold = median if low_is_favorable else math.nextafter(median, math.inf)
    outcome = apply_threshold(
        name, scores, threshold, low_is_favorable=low_is_favorable, lenient=True
    )
    side = "below" if low_is_favorable else "above"
    if not lenient and not (outcome.values == 1).any():
        raise InputError(
            f"No score in {name!r} is {side} the median, {median:g}, so everyone gets the same "
            "decision. Set threshold (--threshold) to a number."
        )
    return replace(
        outcome, notes=(f"In {name!r}, scores {side} the median, {median:.12g}, are favourable.",)
    )


def read_scores(cells: pd.Series, reader: NumberReader, rows: Bools) -> Floats:
    """Read numbers, and refuse anything else among `rows`."""
    numbers = reader.read(cells.name)
    unusable = np.flatnonzero((numbers.stray | np.isinf(numbers.values)) & rows)
    if len(unusable):
        raise InputError(
            f"Column {cells.name!r} should hold scores, but row {unusable[0] + 1:,} has "
            f"{quoted(spell(cells.iloc[unusable[0]]))}. Make it a finite number, or leave it blank."
        )
    return numbers.values


def _present(labels: Labels) -> set[str]:
    return {key for key in labels.keys if key not in NO_VALUE and not re.fullmatch(OVERFLOW, key)}


def _stated(
    labels: Labels, name: str, favorable: Sequence[object], option: str, lenient: bool
) -> set[str]:
    good, absent = set(), []
    for value in favorable:
        key = canonical(value)
        matches = {
            found for found in labels.keys if YES_NO.get(found, found) == YES_NO.get(key, key)
        }
        # "Y" and "yes" stand for 1 only in a column of nothing but such answers.
        is_binary = {YES_NO.get(found, found) for found in _present(labels)} <= {"0", "1"}
        matches = matches if is_binary else matches & {key}
        good |= matches
        if not matches:
            absent.append(spell(value))
    if absent and not (lenient and good):
        found = f"Its values are {listing(labels.names)}" if labels.keys else "It is empty"
        raise InputError(
            f"{absent[0]!r} never occurs in column {name!r}.{suggestion(absent[0], labels.names)} "
            f"{found}. Set {_both_names(option)} to a value that does."
        )
    return good


def _implied(labels: Labels, name: str, option: str) -> set[str]:
    present = _present(labels)
    if present <= {"0", "1"} or present <= {"-1", "1"}:
        return {"1"}
    may_be_scores = option == "favorable" and all(as_number(key) is not None for key in present)
    or_cut = ", or cut them with threshold (--threshold)" if may_be_scores else ""
    raise InputError(
        f"Column {name!r} holds {listing(labels.names)}. Say which is favourable with "
        f"{_both_names(option)}{or_cut}."
    )


def _not_labels(name: str, examples: Sequence[str], option: str) -> InputError:
    return InputError(
        f"Column {name!r} holds values such as {listing(examples)}, not a few labels. "
        + _REMEDY_FOR_SCORES[option]
    )


def _both_names(option: str) -> str:
    return f"{option} (--{option.replace('_', '-')})"
