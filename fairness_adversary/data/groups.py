"""The group of each row, from one column or the intersection of several."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairness_adversary.data.arrays import Bools, Ints, recode
from fairness_adversary.data.labels import Labels, canonical, distinct, label_order, merge_spellings
from fairness_adversary.errors import InputError
from fairness_adversary.tables.names import listing, suggestion

MAX_GROUPS = 1_000
JOINER = " & "
_MAX_SPELLINGS = 100 * MAX_GROUPS


def group_key(name: str) -> tuple[Any, ...]:
    """Identifies and orders a group, however its name is spelt."""
    return tuple(label_order(canonical(part)) for part in name.split(JOINER))


def relabelled(name: str, columns: Sequence[str], labels: Mapping[str, Mapping[str, str]]) -> str:
    """A group's name, with each part replaced by the label that its column has for it."""
    parts = name.split(JOINER, len(columns) - 1)
    pairs = zip(columns, parts, strict=False)
    return JOINER.join(labels.get(column, {}).get(part, part) for column, part in pairs)


def read_attribute(cells: pd.Series) -> Labels:
    codes, values = distinct(cells)
    if len(values) > _MAX_SPELLINGS:
        raise _too_many([cells.name], len(values))
    return merge_spellings(codes, values)


def intersect(attributes: Mapping[str, Labels], rows: Bools) -> tuple[Ints, tuple[str, ...]]:
    """Codes and names of the combinations that occur among `rows`."""
    known = rows & np.logical_and.reduce([labels.codes >= 0 for labels in attributes.values()])
    codes = np.zeros(np.count_nonzero(known), dtype=np.intp)
    combinations: list[tuple[str, ...]] = [()]
    for labels in attributes.values():
        names = labels.names
        codes, pairs = pd.factorize(codes * len(names) + labels.codes[known])
        if len(pairs) > MAX_GROUPS:
            raise _too_many(list(attributes), len(pairs))
        combinations = [(*combinations[p // len(names)], names[p % len(names)]) for p in pairs]

    joined = [JOINER.join(parts) for parts in combinations]
    ordered = sorted(joined, key=group_key)
    if len(set(map(group_key, ordered))) < len(ordered):
        raise InputError(
            f"Two groups of {listing(list(attributes))} would get one name, because their values "
            f"contain {JOINER!r}. Rename those values."
        )
    group = np.full(len(rows), -1, dtype=np.intp)
    group[known] = recode(codes, pd.Index(ordered).get_indexer(joined))
    return group[rows], tuple(ordered)


def rows_in_groups(
    attributes: Mapping[str, Labels], wanted: Sequence[object], *, lenient: bool
) -> Bools:
    """The rows of the groups named in full, and of those picked by a value of each column.

    Values of one column are alternatives; values of different columns must all hold.
    """
    columns = list(attributes.values())
    named, picked = [], [set[str]() for _ in columns]
    for value in wanted:
        key, parts = canonical(value), str(value).split(JOINER)
        homes = [at for at, labels in enumerate(columns) if key in labels.keys]
        if len(homes) > 1:
            raise InputError(
                f"{value!r} occurs in more than one of {listing(list(attributes))}. In keep_groups "
                f"(--keep-group), name whole groups, with their parts joined by {JOINER!r}."
            )
        if homes:
            picked[homes[0]].add(key)
        elif len(parts) == len(columns) and (rows := _rows_named(columns, parts)).any():
            named.append(rows)
        elif not lenient:
            found = [name for labels in columns for name in labels.names]
            raise InputError(
                f"There is no group {value!r} for keep_groups (--keep-group)."
                f"{suggestion(str(value), found)} The values of {listing(list(attributes))} "
                f"are {listing(found)}."
            )
    masks = [labels.rows_with(keys) for labels, keys in zip(columns, picked, strict=True) if keys]
    if masks:
        named.append(np.logical_and.reduce(masks))
    return np.asarray(np.logical_or.reduce([np.zeros(len(columns[0].codes), dtype=bool), *named]))


def _rows_named(columns: Sequence[Labels], parts: Sequence[str]) -> Bools:
    pairs = zip(columns, parts, strict=True)
    return np.asarray(np.logical_and.reduce([c.rows_with([canonical(part)]) for c, part in pairs]))


def _too_many(columns: Sequence[str], count: int) -> InputError:
    return InputError(
        f"Grouping by {listing(columns)} gives {count:,} groups or more, and the limit is "
        f"{MAX_GROUPS:,}. Choose another column, or put its values into bands with cut (--cut)."
    )
