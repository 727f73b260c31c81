"""Readies a table for forging, and measures what there is to hide in it."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairness_adversary.checks import check_share
from fairness_adversary.data import Decisions
from fairness_adversary.data.arrays import Bools, Ints, recode
from fairness_adversary.errors import InputError
from fairness_adversary.measuring.criteria import disparity, gap_and_ratio, require_groups
from fairness_adversary.measuring.estimates import FEWEST_ROWS
from fairness_adversary.measuring.metrics import parts_of

#: A group that is not small cannot be forged without an intersection that has this much of it.
_MUCH = 0.1


def as_population(table: Decisions, min_share: float) -> tuple[Decisions, list[str]]:
    """One line for each row, and the groups under `min_share`, which now count as unknown.

    Their rows and cells stay, so an audit that reads the table still sees them.
    """
    require_groups(table)
    if table.weight is not None and np.ptp(table.weight):
        raise InputError(
            "Forging takes no weights (--weight): a benchmark is drawn from all the decisions, "
            "not from a weighted sample. Give the whole population, or leave the weights out."
        )
    table = table.expanded()
    sizes = np.bincount(table.group + 1, minlength=len(table.group_names) + 1)[1:]
    kept = sizes >= check_share("min_share", min_share, closed=True) * sizes.sum()
    if not kept.all():
        kept |= _parts_of_large_groups(table, sizes, min_share)
    if kept.all():
        return table, []
    if kept.sum() < 2:
        raise InputError(f"A minimum share of {min_share:g} leaves fewer than two groups.")
    names = np.array(table.group_names, dtype=object)
    group = recode(table.group, np.where(kept, np.cumsum(kept) - 1, -1))
    return replace(table, group=group, group_names=tuple(names[kept])), list(names[~kept])


def _parts_of_large_groups(table: Decisions, sizes: Ints, min_share: float) -> Bools:
    """The intersections of large groups that hold much of one, such as the women of a race."""
    groups, first = np.unique(table.group, return_index=True)
    parents = np.ones((len(table.roles.group), len(sizes)))
    for own, (codes, _) in zip(parents, table.attributes.values(), strict=True):
        shares = np.bincount(codes + 1) / np.count_nonzero(codes >= 0)
        own[groups[groups >= 0]] = shares[codes[first[groups >= 0]] + 1]
    smallest = parents.min(axis=0)
    return np.asarray((smallest >= min_share) & (sizes / sizes.sum() >= _MUCH * smallest))


def without_small_groups(table: Decisions) -> Decisions:
    """Less the rows that `as_population` set aside, which `detect` would take for blanks."""
    if (table.group >= 0).all():
        return table
    has_group = np.all(
        [labels.codes >= 0 for labels in table._contents.attributes.get().values()], axis=0
    )
    kept = (table.group >= 0) | ~has_group
    return table if kept.all() else replace(table.take(kept), undecided=table.undecided)


def widest_disparity(table: Decisions, metric: Any) -> tuple[float | None, float | None]:
    """The gap and the ratio. With strata, the worst of any in which two groups have enough rows."""
    if table.stratum is None:
        return disparity(table, metric)
    n_groups, n_strata = len(table.group_names), len(table.stratum_names)
    cell = np.where(table.group < 0, -1, table.stratum * n_groups + table.group)
    by_cell = replace(
        table, group=cell, group_names=table.group_names * n_strata, stratum=None, unit=None
    )
    parts = [part.estimates(by_cell) for part in parts_of(metric).values()]
    strata = [part[at : at + n_groups] for part in parts for at in range(0, len(part), n_groups)]
    found = gap_and_ratio([e for e in stratum if e.rows >= FEWEST_ROWS] for stratum in strata)
    return disparity(table, metric) if found[0] is None else found
