"""Which rows of one table are also in another, and how many of each pattern the two hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairness_adversary.data.arrays import Ints, combined, recode
from fairness_adversary.data.decisions import Decisions
from fairness_adversary.data.labels import (
    PLACEHOLDERS,
    as_ids,
    label_order,
    name_keys,
    read_attribute,
)
from fairness_adversary.errors import InputError
from fairness_adversary.options import flag
from fairness_adversary.tables.names import fold, listing

_MATCH_BITS = 36
"""Numbers are equal if they agree to about eleven digits: spreadsheets round off the last few."""

_CHANCE = 1e-3
#: A column holds no ids if more than this share of its cells repeat, in so many rows or in all.
_MOST_REPEATED, _FIRST_ROWS = 0.1, 500
#: A code for each line, -1 for a blank, and the codes' names.
Coded = tuple[Ints, Sequence[str]]

_SUMS = {"total", "totals", "subtotal", "grand total", "all", "overall", "sum"}
_OUTCOMES = ("unfavourable", "favourable")


def row_patterns(first: Decisions, second: Decisions) -> Ints:
    """A code for each line of two aligned tables, end to end. Equal rows share a code.

    Rows are equal in group, features and, where both tables have them, decision, truth and score.
    """
    return combined(_columns(first, second))


def names_of(first: Decisions, second: Decisions, role: str) -> NDArray[Any] | None:
    """Each line's "id" or "unit" as written, end to end, if both tables have that role."""
    columns = [getattr(table.roles, role) for table in (first, second)]
    if None in columns:
        return None
    cells = first.frame[columns[0]], second.frame[columns[1]]
    return np.concatenate([as_ids(own).to_numpy(object) for own in cells])


def rows_of(table: Decisions) -> Ints:
    """How many rows each line stands for."""
    return np.ones(len(table), dtype=np.intp) if table.count is None else table.count


def matched_rows(first: Decisions, second: Decisions, patterns: Ints) -> Ints:
    """For each line of the second table, its rows that the first holds too. None counts twice."""
    ours, theirs = np.split(patterns, [len(first)])
    offered = np.bincount(ours, first.count, len(patterns)).astype(np.intp)
    rows = rows_of(second)
    earlier = pd.Series(rows).groupby(theirs).cumsum().to_numpy() - rows
    return np.asarray(np.clip(offered[theirs] - earlier, 0, rows))


def without_rows(table: Decisions, removed: Ints) -> Decisions | None:
    """The table with so many rows fewer in each line; None if none is left."""
    left = rows_of(table) - removed
    if not left.any():
        return None
    rest = table.take(left > 0)
    count = None if table.count is None else left[left > 0]
    return replace(rest, count=count, undecided=table.undecided)


def _columns(first: Decisions, second: Decisions) -> Iterator[NDArray[Any]]:
    for role in ("group", "decision", "truth", "value", "true_value", "score"):
        ours, theirs = getattr(first, role), getattr(second, role)
        if ours is not None and theirs is not None:
            yield _comparable(np.concatenate([ours, theirs]))
    for name, cells in first.features.items():
        sides = [getattr(own.array, "codes", own) for own in (cells, second.features[name])]
        yield _comparable(np.concatenate(sides))


def _comparable(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "f":
        return values
    mantissa, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.round(mantissa * 2**_MATCH_BITS), exponent - _MATCH_BITS - 1))


def shared_ids(benchmark: Decisions, reference: Decisions) -> tuple[str, Ints] | None:
    """A column without a role whose ids show that two aligned tables have rows in common.

    It comes with a 1 for each of those rows in the reference.
    """
    ours, theirs = (
        t._contents.reading.free_columns(t.frame, t.roles) for t in (benchmark, reference)
    )
    partners = {fold(name): name for name in theirs}
    for name in ours:
        if fold(name) not in partners or _plainly_repeats(benchmark, name):
            continue
        ids = _unique_ids(benchmark.frame[name]), _unique_ids(reference.frame[partners[fold(name)]])
        if ids[0] is not None and ids[1] is not None:
            rows = pd.Index(ids[0]).get_indexer(ids[1])
            first, second = ids[0].index[rows[rows >= 0]], ids[1].index[rows >= 0]
            # Two files may each number their own rows, so the rows of an id must be alike too.
            groups = benchmark.group[first], reference.group[second]
            agreed = int((groups[0] == groups[1]).sum())
            by_chance = float(((np.bincount(benchmark.group + 1) / len(benchmark)) ** 2).sum())
            if agreed >= 0.9 * len(first) and by_chance**agreed < _CHANCE:
                return name, np.bincount(second, minlength=len(reference))
    return None


def _plainly_repeats(table: Decisions, name: str) -> bool:
    """A quick look at a feature's first rows, which spares most columns a reading as text."""
    if (values := table._contents.features.get().values.get(name)) is None:
        return False
    known = np.asarray(getattr(values, "codes", values))[:_FIRST_ROWS]
    known = known[~pd.isna(values[:_FIRST_ROWS])]
    # Ids of over 15 digits merge as floats, so their repeats prove nothing.
    is_exact = np.abs(known).max(initial=0) < 2**53
    return bool(is_exact and len(pd.unique(known)) < (1 - _MOST_REPEATED) * len(known))


def _unique_ids(cells: pd.Series) -> pd.Series | None:
    """The cells that are not blank, by position, if they could be ids."""
    if cells.dtype.kind in "bmM":
        return None
    for rows in (cells.iloc[:_FIRST_ROWS], cells):
        ids = as_ids(rows.reset_index(drop=True))
        ids = ids[ids != ""]
        if 2 * len(ids) < len(rows) or ids.duplicated().mean() > _MOST_REPEATED:
            return None
        if ids.iloc[:_FIRST_ROWS].str.fullmatch(r"-?\d*[.,]\d+").any():
            return None
    return ids.drop_duplicates()


@dataclass(frozen=True)
class Census:
    """One entry for each pattern of row, which is a combination of the columns' values."""

    #: By the benchmark's name for a column, each pattern's code, and the codes' names.
    columns: Mapping[str, Coded]
    benchmark: Ints
    population: Ints
    #: The columns that hold the benchmark's groups, and the one that holds its decisions.
    groups: tuple[str, ...]
    decision: str | None
    #: The population's columns that the benchmark lacks.
    summed_over: tuple[str, ...] = ()

    @classmethod
    def of_totals(cls, benchmark: Decisions, totals: Decisions) -> Self:
        ours = {fold(name): name for name in benchmark.frame}
        pairs = dict(_outcomes(benchmark, totals, ("decision", "truth")))
        reading, roles, lacking = totals._contents.reading, totals.roles, []
        free = [] if reading.chosen is not None else reading.free_columns(totals.frame, roles)
        for name in dict.fromkeys([*roles.group, *roles.within, *(reading.chosen or free)]):
            if (own := ours.get(fold(name))) is None:
                lacking.append(name)
            elif own not in pairs and own not in benchmark.roles.counts:
                pairs[own] = _coded(benchmark, own), _coded(totals, name)
                _require_same_coding(name, *pairs[own])
        if not pairs:
            raise InputError(f"The benchmark has none of the totals' columns: {listing(lacking)}.")
        return cls._counted(benchmark, totals, pairs, tuple(lacking))

    @classmethod
    def by_group(cls, benchmark: Decisions, population: Decisions) -> Self:
        """By group and, if the population has them, by decision."""
        both = zip(benchmark.attributes.items(), population.attributes.values(), strict=True)
        pairs: dict[str, tuple[Coded, Coded]] = {name: (a, b) for (name, a), b in both}
        pairs |= _outcomes(benchmark, population, ("decision",))
        return cls._counted(benchmark, population, pairs, ())

    @classmethod
    def _counted(
        cls,
        benchmark: Decisions,
        population: Decisions,
        pairs: Mapping[str, tuple[Coded, Coded]],
        summed_over: tuple[str, ...],
    ) -> Self:
        groups = tuple(name for name in benchmark.roles.group if name in pairs)
        decision = _decision_column(benchmark)
        order = sorted(pairs, key=lambda name: (name not in groups, name == decision))
        columns = {name: _end_to_end(*pairs[name]) for name in order}
        patterns = combined(codes for codes, _ in columns.values())
        first = np.unique(patterns, return_index=True)[1]
        # Sorted, so that the order of the lines changes nothing.
        first = first[np.lexsort([codes[first] for codes, _ in reversed(columns.values())])]
        ours, theirs = (
            np.bincount(own, rows_of(table), len(first))[patterns[first]].astype(np.intp)
            for own, table in zip(
                np.split(patterns, [len(benchmark)]), (benchmark, population), strict=True
            )
        )
        by_pattern = {name: (codes[first], names) for name, (codes, names) in columns.items()}
        return cls(
            by_pattern, ours, theirs, groups, decision if decision in pairs else None, summed_over
        )

    def labels(self, names: Sequence[str]) -> Ints:
        """For each pattern, a code for its values in these columns alone."""
        return combined([np.zeros(len(self.benchmark)), *(self.columns[n][0] for n in names)])

    def values(self, pattern: int, names: Sequence[str] | None = None) -> dict[str, str | None]:
        """The pattern's value in each column, or in those named. None is a blank."""
        return {
            name: None if codes[pattern] < 0 else labels[codes[pattern]]
            for name, (codes, labels) in self.columns.items()
            if names is None or name in names
        }


def _decision_column(table: Decisions) -> str:
    return table.roles.decision or "decision"


def _outcomes(
    benchmark: Decisions, population: Decisions, roles: Sequence[str]
) -> Iterator[tuple[str, tuple[Coded, Coded]]]:
    for role in roles:
        sides = getattr(benchmark, role), getattr(population, role)
        if sides[0] is not None and sides[1] is not None:
            ours, theirs = (np.nan_to_num(s.astype(float), nan=-1).astype(np.intp) for s in sides)
            yield getattr(benchmark.roles, role) or role, ((ours, _OUTCOMES), (theirs, _OUTCOMES))


def _coded(table: Decisions, name: str) -> Coded:
    if name in table.roles.group:
        return table.attributes[name]
    labels = read_attribute(table._contents.reading.recoded(table.frame)[name])
    return labels.codes, labels.names


def _keys(*tables: Sequence[str]) -> list[list[str]]:
    """Publishers write "unknown" where a file has an empty cell."""
    return [["" if key in PLACEHOLDERS else key for key in own] for own in name_keys(*tables)]


def _require_same_coding(column: str, ours: Coded, theirs: Coded) -> None:
    shown, published = (set(keys) - {""} for keys in _keys(ours[1], theirs[1]))
    if sums := (published - shown) & _SUMS:
        raise InputError(
            f"In the totals, {column!r} has the value {min(sums)!r}, which looks like a sum of "
            "other lines. Remove those lines, so that each row is counted once."
        )
    if shown and shown.isdisjoint(published):
        raise InputError(
            f"Column {column!r} holds {listing(ours[1])} in the benchmark and {listing(theirs[1])} "
            f"in the totals. Code it alike in both, or name it in {flag('ignore')}."
        )


def _end_to_end(ours: Coded, theirs: Coded) -> Coded:
    both = zip((ours, theirs), _keys(ours[1], theirs[1]), strict=True)
    sides = [(codes, keys, names) for (codes, names), keys in both]
    spelling = {k: n for _, keys, names in sides[::-1] for k, n in zip(keys, names, strict=True)}
    position = {key: at for at, key in enumerate(sorted(spelling.keys() - {""}, key=label_order))}
    codes = [recode(own, [position.get(key, -1) for key in keys]) for own, keys, _ in sides]
    return np.concatenate(codes), [spelling[key] for key in position]
