"""Divides the rows into a reference and a population, and takes the gap out for the controls."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.data import Decisions
from fairness_adversary.seeds import Seeds

#: What a fair control deals out afresh. Shuffled outcomes leave no gap by any column.
Shuffled = Literal["nothing", "groups", "outcomes"]


class Split(NamedTuple):
    reference: Decisions
    population: Decisions


def split_rows(
    rows: Decisions, reference_size: int, shuffled: Shuffled, seeds: Seeds, number: int
) -> Split:
    if shuffled == "groups":
        rows = rows.with_groups_from(_donors(rows, rows.unit, seeds.stream(number, "groups")))
    elif shuffled == "outcomes":
        rows = rows.with_outcomes_from(_donors(rows, None, seeds.stream(number, "outcomes")))
    rng = seeds.stream(number, "split")
    if rows.unit is None:
        order = rng.permutation(len(rows))
    else:
        order = np.argsort(rng.permutation(rows.unit.max() + 1)[rows.unit], kind="stable")
    cut = _whole_units(None if rows.unit is None else rows.unit[order], reference_size)
    return Split(*map(rows.take, np.split(order, [cut])))


def first_rows(reference: Decisions, size: int) -> Decisions:
    """A smaller reference. Its rows are in random order already, with each unit's together."""
    return reference.take(np.arange(_whole_units(reference.unit, min(size, len(reference)))))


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
