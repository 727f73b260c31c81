"""The subgroups that a table's other columns make, alone and in pairs."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairness_adversary.data import (
    JOINER,
    Bools,
    Decisions,
    Floats,
    Ints,
    code_of_each,
    counts_rows,
)
from fairness_adversary.measuring.estimates import FEWEST_ROWS

#: A number with so few values is split by value alone. One with up to `_MANY_VALUES` is split
#: into bands, and by value too, as it may be a code.
_FEW_VALUES, _MANY_VALUES = 8, 60
_MOST_LEVELS = 250
_SAMPLE_ROWS = 100_000

#: For numbers and for times, the words for a band's start and stop: at an edge, or after it.
_WORDS = (
    (("at least", "over"), ("under", "at most")),
    (("from", "after"), ("before", "up to")),
)
_TIME = re.compile(r"^\s*([012]?\d):([0-5]\d)(?::[\d.]+)?\s*(?:([ap])\.?m\.?)?\s*$", re.IGNORECASE)
#: One side of the decision is uniform if this share of it has one value. The column then follows
#: from the decision if the second share of the other side has another.
_UNIFORM, _OTHERWISE = 0.99, 0.1


@dataclass(frozen=True, eq=False)
class Cut:
    """One way to divide the rows by a column."""

    column: str
    #: Each row's level. One past the last stands for all those that are too rare to search.
    codes: NDArray[np.uint8]
    #: Words to follow "is", such as "under 30". A level that many rows share is about no one.
    levels: Sequence[str]
    #: Whether its levels are subgroups, and whether they make subgroups with another column's.
    alone: bool = True
    paired: bool = True


class Levels(NamedTuple):
    """A subgroup: a level of one split, or of two."""

    splits: tuple[Cut, ...]
    codes: tuple[int, ...]

    @property
    def name(self) -> str:
        return " and ".join(
            f"{s.column} is {s.levels[code]}" for s, code in zip(*self, strict=True)
        )

    def members(self) -> Bools:
        found = [split.codes == code for split, code in zip(*self, strict=True)]
        return np.asarray(found[0] & found[-1])


class Splits(NamedTuple):
    """The ways to divide a table, and the columns that give none."""

    usable: Sequence[Cut] = ()
    #: Those that follow from the decision, and those whose values are mostly too rare.
    outcomes: Sequence[str] = ()
    scattered: Sequence[str] = ()


def splits_of(table: Decisions) -> Splits:
    if table.n_rows < 2 * FEWEST_ROWS:
        return Splits()
    splits, outcomes, scattered = [], [], []
    features, sample = table.features, _sample(table)
    # A column that seems to count people, or to name them, describes no one.
    doubted = [d.column for d in table.open_doubts if d.is_sign and d.role in ("count", "unit")]
    for column in table.columns:
        name, use = column.name, column.use
        is_text = use == "category" or "free text" in column.reason
        if name in doubted or name in table.roles.within or not (is_text or name in features):
            continue
        values = features[name].array if name in features else None
        if is_text and (hours := _times_of_day(table.frame[name])) is not None:
            values, use = pd.Series(hours).array, "time"
        if values is None:
            scattered.append(name)
        elif _follows_from_decision(values[sample], table, sample) and not table.is_literal(name):
            outcomes.append(name)
        elif use == "category":
            split = _by_level(name, values.codes, list(map(repr, table.level_names(name))), table)
            splits.append(split)
            if np.mean(split.codes[sample] == len(split.levels)) > 0.5:
                scattered.append(name)
        else:
            splits += _by_number(name, values.to_numpy(), use, table, sample)
    if splits and table.stratum is not None:
        # Each stratum has a test of its own already.
        names = [repr(name) for name in table.stratum_names]
        strata = _by_level(JOINER.join(table.roles.within), table.stratum, names, table)
        splits.append(replace(strata, alone=False))
    return Splits([s for s in splits if s.levels and np.ptp(s.codes)], outcomes, scattered)


def _times_of_day(cells: pd.Series) -> Floats | None:
    """Hours since midnight, if the cells are times such as 17:45 or 5:45 PM."""
    first = [text for text in map(str, cells.iloc[:200].dropna()) if text.strip()]
    if not first or np.mean([bool(_TIME.match(text)) for text in first]) < 0.9:
        return None
    codes, spellings = pd.factorize(cells)
    parts = pd.Series(spellings.astype(str)).str.extract(_TIME)
    hours, half = parts[0].astype(float), parts[2].str.lower()
    hours = hours.where(half.isna(), hours % 12 + 12 * half.isin(["p"]))
    return np.asarray(np.append(hours + parts[1].astype(float) / 60, np.nan)[codes])


def _sample(table: Decisions) -> Ints:
    """Records that are each as likely as their rows make them: all, unless the table is long."""
    if table.n_rows <= _SAMPLE_ROWS:
        return np.arange(len(table)).repeat(1 if table.count is None else table.count)
    rows = np.sort(np.random.default_rng(0).integers(table.n_rows, size=_SAMPLE_ROWS // 4))
    return rows if table.count is None else table.count.cumsum().searchsorted(rows, side="right")


def _follows_from_decision(values: Any, table: Decisions, sample: Ints) -> bool:
    """Rows that are picked by what came of the decision can differ, though the decisions do not."""
    blank = np.asarray(pd.isna(values))
    numbers = None if isinstance(values, pd.Categorical) else values.to_numpy()[~blank]
    # A row number says where a row was sorted to, which is often by its group and its decision.
    if numbers is not None and counts_rows(numbers[np.diff(sample[~blank], prepend=-1) > 0]):
        return True
    if table.kind == "amount" and table.value is not None:
        amounts = table.value[sample][~blank]
        if (
            numbers is None
            or len(numbers) < FEWEST_ROWS
            or not (np.ptp(numbers) and np.ptp(amounts))
        ):
            return False
        return bool(abs(np.corrcoef(numbers, amounts)[0, 1]) > 0.99)
    if table.decision is None:
        return False
    favoured = table.decision[sample]
    if min(favoured.sum(), (~favoured).sum()) < FEWEST_ROWS:
        return False
    codes = pd.factorize(pd.Series(values), use_na_sentinel=False)[0]
    for side in (favoured, ~favoured):
        # As with a reason for refusal, which no one has who was approved, or a starting salary.
        is_usual = codes == np.bincount(codes[side]).argmax()
        if is_usual[side].mean() >= _UNIFORM and 1 - is_usual[~side].mean() >= _OTHERWISE:
            return True
    if code_of_each(2 * (table.group[sample] + 1) + favoured, codes) is not None:
        return True  # The group and the decision fix it, as they do the weights of many samples.
    if numbers is None or max(blank[side].mean() for side in (favoured, ~favoured)) > 0.5:
        return False
    # As with the score that the decision was cut from.
    sides = [numbers[side[~blank]] for side in (favoured, ~favoured)]
    lower, upper = sorted(sides, key=np.mean)
    return bool(np.quantile(lower, 0.995) < np.quantile(upper, 0.005))


def _by_level(column: str, codes: NDArray[Any], names: Sequence[str], table: Decisions) -> Cut:
    """A code of −1 is a blank."""
    codes, names = codes.astype(np.intp) + 1, ["blank", *names]
    rows = np.bincount(codes, table.count, len(names))
    largest = np.argsort(-rows, kind="stable")[:_MOST_LEVELS]
    kept = np.sort(largest[rows[largest] >= 2 * FEWEST_ROWS])
    renumbered = np.full(len(names), len(kept), dtype=np.uint8)
    renumbered[kept] = range(len(kept))
    return Cut(column, renumbered.take(codes), [names[level] for level in kept])


def _by_number(
    column: str, values: Floats, use: str, table: Decisions, sample: Ints
) -> Iterator[Cut]:
    def spelt(number: float) -> str:
        if use == "time":
            return "{:02}:{:02}".format(*divmod(round(60 * number), 60))
        if use == "date":
            return str(np.datetime64(math.floor(number), "D"))
        return f"{number:z,.12g}" if abs(number) >= 10_000 else f"{number:z.12g}"

    seen = np.sort(values[sample])
    seen = seen[~np.isnan(seen)]
    distinct = int(np.count_nonzero(np.diff(seen))) + 1
    if distinct <= _MANY_VALUES:
        codes, numbers = pd.factorize(values, sort=True)
        by_value = _by_level(column, codes, [spelt(number) for number in numbers], table)
        yield replace(by_value, paired=distinct <= _FEW_VALUES)
    if distinct > _FEW_VALUES:
        edges = _edges(seen, is_date=use == "date")
        codes = np.zeros(len(values), dtype=np.int8) - np.isnan(values)
        for edge, is_after in edges:
            codes += values > edge if is_after else values >= edge
        starts, stops = _WORDS[use != "number"]
        names = [
            spelt(start[0])
            if start and stop and start[0] == stop[0]
            else " and ".join(
                f"{words[edge[1]]} {spelt(edge[0])}"
                for words, edge in ((starts, start), (stops, stop))
                if edge
            )
            for start, stop in itertools.pairwise([None, *edges, None])
        ]
        yield _by_level(column, codes, names, table)


def _edges(ordered: Floats, is_date: bool) -> list[tuple[float, bool]]:
    """Where each band starts, and whether only after that value. Bands are roughly quarters.

    An edge is rounded, so that it is nobody's own value. A value that a quarter of the rows have,
    such as 40 hours or no capital gain, is a band of its own.
    """
    low, *quartiles, high = ordered[
        (np.array([0.1, 0.25, 0.5, 0.75, 0.9]) * len(ordered)).astype(int)
    ]
    digits = -math.floor(math.log10((high - low or 1) / 16))
    edges = set()
    for quartile in map(float, quartiles):
        if np.count_nonzero(ordered == quartile) >= max(len(ordered) / 4, 2 * FEWEST_ROWS):
            edges |= {(quartile, False), (quartile, True)}
        elif is_date and high - low > 365:
            month = np.datetime64(math.floor(quartile), "D").astype("M8[M]")
            edges.add((float(month.astype("M8[D]").astype(int)), False))
        else:
            edges.add((round(quartile, min(digits, 0) if is_date else digits), True))
    return sorted(edges)
