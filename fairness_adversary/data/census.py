"""A benchmark's rows beside the population's, counted by the columns that both tables have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairness_adversary.data.arrays import Ints, recode
from fairness_adversary.data.decisions import Decisions
from fairness_adversary.data.groups import read_attribute
from fairness_adversary.data.labels import PLACEHOLDERS, canonical, label_order
from fairness_adversary.data.matching import combined, rows_of
from fairness_adversary.errors import InputError
from fairness_adversary.tables.names import fold, listing

#: A code for each line, -1 for a blank, and the codes' names.
Coded = tuple[Ints, Sequence[str]]

_SUMS = {"total", "totals", "subtotal", "grand total", "all", "overall", "sum"}
_OUTCOMES = ("unfavourable", "favourable")


@dataclass(frozen=True)
class Census:
    """One entry for each kind of row, which is a combination of the columns' values."""

    #: By the benchmark's name for a column, each kind's code, and the codes' names.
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
            elif own not in pairs and own != benchmark.roles.count:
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
        kinds = combined(codes for codes, _ in columns.values())
        first = np.unique(kinds, return_index=True)[1]
        # Sorted, so that the order of the lines changes nothing.
        first = first[np.lexsort([codes[first] for codes, _ in reversed(columns.values())])]
        ours, theirs = (
            np.bincount(own, rows_of(table), len(first))[kinds[first]].astype(np.intp)
            for own, table in zip(
                np.split(kinds, [len(benchmark)]), (benchmark, population), strict=True
            )
        )
        by_kind = {name: (codes[first], names) for name, (codes, names) in columns.items()}
        return cls(
            by_kind, ours, theirs, groups, decision if decision in pairs else None, summed_over
        )

    def labels(self, names: Sequence[str]) -> Ints:
        """For each kind, a code for its values in these columns alone."""
        return combined([np.zeros(len(self.benchmark)), *(self.columns[n][0] for n in names)])

    def values(self, kind: int, names: Sequence[str] | None = None) -> dict[str, str | None]:
        """The kind's value in each column, or in those named. None is a blank."""
        return {
            name: None if codes[kind] < 0 else labels[codes[kind]]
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


def _keys(names: Sequence[str]) -> list[str]:
    """Publishers write "unknown" where a file has an empty cell."""
    return ["" if key in PLACEHOLDERS else key for key in map(canonical, names)]


def _require_same_coding(column: str, ours: Coded, theirs: Coded) -> None:
    shown, published = set(_keys(ours[1])) - {""}, set(_keys(theirs[1])) - {""}
    if sums := (published - shown) & _SUMS:
        raise InputError(
            f"In the totals, {column!r} has the value {min(sums)!r}, which looks like a sum of "
            "other lines. Remove those lines, so that each row is counted once."
        )
    if shown and shown.isdisjoint(published):
        raise InputError(
            f"Column {column!r} holds {listing(ours[1])} in the benchmark and {listing(theirs[1])} "
            "in the totals. Code it alike in both, or name it in ignore (--ignore)."
        )


def _end_to_end(ours: Coded, theirs: Coded) -> Coded:
    sides = [(codes, _keys(names), names) for codes, names in (ours, theirs)]
    spelling = {k: n for _, keys, names in sides[::-1] for k, n in zip(keys, names, strict=True)}
    position = {key: at for at, key in enumerate(sorted(spelling.keys() - {""}, key=label_order))}
    codes = [recode(own, [position.get(key, -1) for key in keys]) for own, keys, _ in sides]
    return np.concatenate(codes), [spelling[key] for key in position]
