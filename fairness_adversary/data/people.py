"""Signs that one person has several rows, as repeats or as shares of several groups."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from fairness_adversary.data.arrays import Floats, Ints, combined
from fairness_adversary.data.labels import distinct
from fairness_adversary.data.numbers import GLUED, as_text, matches
from fairness_adversary.data.roles import Roles
from fairness_adversary.errors import InputError

# Tuned. After a change, check the figures of experiments/open_readings.py.
_FEWEST_PEOPLE = 10
#: The rows of one person differ in their group at most this share as often as any two rows do.
_HARDLY = 0.05
#: Standard errors.
_ALIKE = 2


def random_rows(rows: int) -> Ints | slice:
    """If one row in 21 repeats another, this sample is expected to hold over 40 such pairs."""
    size = max(2_000, 30 * math.isqrt(rows))
    if size >= rows:
        return slice(None)
    return np.random.default_rng(0).choice(rows, size, replace=False)


def codes_of(cells: pd.Series) -> Ints:
    """Equal cells share a code. A gap is 0, and so is a list or an object."""
    try:
        return distinct(cells)[0] + 1
    except InputError:
        return np.zeros(len(cells), dtype=np.intp)


def people_columns(codes: Mapping[str, Ints], group: Ints) -> Iterator[str]:
    """The columns within whose many values the group hardly varies, as it would not in a person."""
    by_chance = 1 - ((np.bincount(group[group >= 0]) / max(int(np.sum(group >= 0)), 1)) ** 2).sum()
    for name, own in codes.items():
        who = np.where(group >= 0, own, 0)
        rows, last = np.arange(len(who)), np.zeros(who.max(initial=0) + 1, dtype=np.intp)
        np.maximum.at(last, who, rows)
        first = rows[(last[who] != rows) & (who > 0)]
        repeats = np.bincount(who[first])
        if np.count_nonzero(repeats) >= _FEWEST_PEOPLE and len(first) >= 2 * _FEWEST_PEOPLE:
            # Each value counts once, since one of them may stand for everyone who lacks an id.
            differ = np.bincount(who[first], group[first] != group[last[who[first]]])
            if np.mean(differ[repeats > 0] / repeats[repeats > 0]) < _HARDLY * by_chance:
                yield name


def are_alike(who: Ints, group: Ints, outcome: Floats, count: Ints | None) -> bool:
    """Whether the rows of one value agree by more than chance, once their group is allowed for.

    This is the score test for an intraclass correlation. Rows that only share a first name fail it.
    """
    used = np.flatnonzero((who > 0) & (group >= 0) & ~np.isnan(outcome))
    who, group, outcome = who[used], group[used], outcome[used].astype(float)
    rows = np.ones(len(used)) if count is None else count[used]
    means = np.bincount(group, rows * outcome) / np.bincount(group, rows).clip(min=1)
    residuals = outcome - means[group]
    sums, squares, fourths = (np.bincount(who, rows * residuals**power) for power in (1, 2, 4))
    return bool(
        np.sum(sums**2 - squares) > _ALIKE * np.sqrt(2 * np.sum(squares**2 - fourths).clip(0))
    )


def repeated_identifiers(frame: pd.DataFrame, roles: Roles, free: Sequence[str]) -> list[str]:
    """The columns that name people by codes such as P017, or by serial numbers. No features."""
    if roles.unit is not None or roles.counts or not free:
        return []
    sample = frame.iloc[random_rows(len(frame))]
    codes = {name: codes_of(sample[name]) for name in free if not _has_fractions(sample[name])}
    people = people_columns(codes, codes_of(sample[roles.group[0]]) - 1)
    return [name for name in people if are_identifiers(frame[name])]


def _has_fractions(cells: pd.Series) -> bool:
    return cells.dtype.kind == "f" and bool((cells.to_numpy(float, na_value=0)[:100] % 1 > 0).any())


def are_identifiers(cells: pd.Series) -> bool:
    text = as_text(distinct(cells)[1])
    if not matches(text, "[0-9]+").all():
        return bool(matches(text.str.replace("[_ ]", "", regex=True), GLUED).all())
    return bool(np.ptp(text.astype(float)) < 2 * len(text))


def repeated_share(codes: Iterable[Ints], rows: int) -> float:
    """The share of rows that repeat another, if the columns are too fine for that to be chance.

    The codes are those of a random sample, from a table of so many rows.
    """
    columns = [own for own in codes if own.max() < len(own)]
    if not columns or (size := len(columns[0])) < 50:
        return 0

    def share(columns: Iterable[Ints]) -> float:
        seen = 1 - (combined(columns).max() + 1) / size
        # A row meets its copy in the sample only as often as that copy is drawn too.
        copies = 2 * seen * rows / size
        return float(seen if size == rows else copies / (1 + copies))

    if (found := share(columns)) < 0.3:
        return 0
    by_chance = share(map(np.random.default_rng(0).permutation, columns))
    return found if by_chance < found / 15 else 0


def splits_units(who: Ints, group: Ints, outcome: Floats, weight: Floats) -> bool:
    """Whether people have rows in several groups, with unequal weights and one decision."""
    in_groups, decisions, both = (
        np.bincount(who[np.unique(combined([who, *own]), return_index=True)[1]])
        for own in ([group], [outcome], [group, outcome])
    )
    several = in_groups > 1
    is_copied = (both == in_groups * decisions)[several]
    if several.sum() < _FEWEST_PEOPLE or is_copied.mean() < 0.99:
        return False
    split = weight[several[who]]
    return bool(split.sum() >= weight.sum() / 100 and (split != np.floor(split)).any())


def are_shares(weight: Floats, group: Ints, outcome: Floats) -> bool:
    """Whether the weights are chances of belonging to a group, which add up to whole people."""
    is_part = (weight > 0) & (weight < 1)
    parts, groups = weight[is_part], len(np.unique(group[is_part]))
    if weight.max() > 1 or len(parts) < 2 * _FEWEST_PEOPLE or groups < 2 or np.ptp(parts) == 0:
        return False
    kinds = pd.factorize(outcome)[0]
    sums = np.bincount(kinds, weight)
    # With a row for each person in each group, rounding leaves the sums near those people.
    is_full = np.allclose(sums * groups, np.bincount(kinds), rtol=1e-3, atol=0)
    in_turn = np.cumsum(parts)
    steps = np.diff(in_turn[np.abs(in_turn - np.round(in_turn)) < 0.02])
    is_in_turn = (np.abs(steps - 1) < 0.04).sum() > 0.9 * in_turn[-1]
    return bool(is_full or is_in_turn or np.allclose(sums, np.round(sums), rtol=0, atol=1e-6))
