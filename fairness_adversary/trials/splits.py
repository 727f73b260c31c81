"""Divides the rows into a reference and a population, and shuffles the gap away for a control."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError, NotApplicable
from fairness_adversary.forging.goal import Goal
from fairness_adversary.forging.quota import QuotaError
from fairness_adversary.measuring.estimates import FEWEST_ROWS
from fairness_adversary.notes import Note

_DEFAULT_SIZE, _DEFAULT_REFERENCE_SIZE = 1000, 2000
#: Cells vary from split to split, so the default size keeps clear of the largest that fits.
_HEADROOM = 0.7
#: Even errors are this common, so that a benchmark holds enough of them for a steady ratio.
_ERROR_RATE = 0.2


class Split(NamedTuple):
    reference: Decisions
    population: Decisions


class Sizes(NamedTuple):
    benchmark: int
    reference: int
    notes: tuple[Note, ...] = ()


def settle_sizes(
    rows: Decisions, size: int | None, reference_size: int | None, parity: Goal
) -> Sizes:
    """The sizes that were asked for, or defaults at which `parity` can be forged."""
    reference_size = reference_size or max(1, min(_DEFAULT_REFERENCE_SIZE, len(rows) // 4))
    left = len(rows) - reference_size
    wanted = size or max(2, min(_DEFAULT_SIZE, left // 3))
    if wanted > left:
        raise InputError(
            f"A benchmark of {wanted:,} and a reference of {reference_size:,} need more than the "
            f"{len(rows):,} rows that there are."
        )
    roomy = min(len(rows), round(wanted * len(rows) / (_HEADROOM * left)))
    try:
        replace(parity, size=size or roomy).quota(rows)
    except QuotaError as error:
        if size:
            raise InputError(f"{error} Setting the reference aside leaves fewer still.") from None
        if (fits := max(2, int(_HEADROOM * error.largest_size * left / len(rows)))) < wanted:
            shrunk = Note(
                "benchmarks_shrunk",
                f"Benchmarks have only {fits:,} rows. One kind of row is so rare in some group "
                "that a larger one cannot be forged to parity.",
            )
            return Sizes(fits, reference_size, (shrunk,))
    return Sizes(wanted, reference_size)


def split_rows(rows: Decisions, reference_size: int, rng: np.random.Generator) -> Split:
    if rows.unit is None:
        order = rng.permutation(len(rows))
    else:
        order = np.argsort(rng.permutation(rows.unit.max() + 1)[rows.unit], kind="stable")
    cut = _whole_units(None if rows.unit is None else rows.unit[order], reference_size)
    return Split(*map(rows.take, np.split(order, [cut])))


def first_rows(reference: Decisions, size: int) -> Decisions:
    """A smaller reference. Its rows are in random order already, with each unit's together."""
    return reference.take(np.arange(_whole_units(reference.unit, min(size, len(reference)))))


def with_shuffled_groups(rows: Decisions, rng: np.random.Generator) -> Decisions:
    return rows.with_groups_from(_donors(rows, rows.unit, rng))


def with_shuffled_outcomes(rows: Decisions, rng: np.random.Generator) -> Decisions:
    """This leaves no gap by any column."""
    return rows.with_outcomes_from(_donors(rows, None, rng))


def without_errors(rows: Decisions) -> Decisions:
    """The same decisions, with a truth that bears each one out."""
    return _with_truth(rows, rows.value if rows.decision is None else rows.decision)


def with_even_errors(rows: Decisions, rng: np.random.Generator) -> Decisions:
    """The same decisions, with a truth from which every group's err alike."""
    if rows.decision is None:
        assert rows.value is not None and rows.true_value is not None
        errors = rows.true_value - rows.value
        drawn = rng.choice(errors[~np.isnan(errors)], len(rows))
        if rows.kind == "amount":
            return _with_truth(rows, rows.value + drawn)
        return _with_truth(rows, (rows.value + (drawn != 0)) % len(rows.class_names))
    group = rows.group + 1
    sizes = np.bincount(group)
    rates = np.bincount(group, rows.decision) / np.maximum(sizes, 1)
    # Each group gets the base rate at which both kinds of error have this one rate.
    room = np.minimum(rates, 1 - rates)[sizes >= FEWEST_ROWS]
    error = np.min(room / 2, initial=_ERROR_RATE)
    base, rate = ((rates - error) / (1 - 2 * error))[group], rates[group]
    joint = base * np.where(rows.decision, 1 - error, error)
    chance = joint / np.where(rows.decision, rate, 1 - rate)
    return _with_truth(rows, rng.random(len(rows)) < chance)


def _with_truth(rows: Decisions, truth: Any) -> Decisions:
    try:
        return rows.with_edits("truth", np.arange(len(rows)), truth)
    except InputError as error:  # The table's truth never takes one of these values.
        raise NotApplicable(str(error)) from error


def _whole_units(unit: NDArray[np.intp] | None, size: int) -> int:
    """The first place from `size` on at which no unit is cut in two."""
    return size if unit is None else int(np.flatnonzero(unit == unit[size - 1])[-1]) + 1


def _donors(
    rows: Decisions, unit: NDArray[np.intp] | None, rng: np.random.Generator
) -> NDArray[np.intp]:
    """For each row, a row of a random unit in its stratum. A unit's rows share their donor."""
    codes = np.arange(len(rows)) if unit is None else unit
    _, first, own = np.unique(codes, return_index=True, return_inverse=True)
    donors = rng.permutation(len(first))
    if rows.stratum is not None:
        stratum = rows.stratum[first]
        donors[np.argsort(stratum, kind="stable")] = donors[
            np.argsort(stratum[donors], kind="stable")
        ]
    return np.asarray(first[donors][own])
