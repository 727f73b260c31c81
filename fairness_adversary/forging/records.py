"""What an attack is asked for, and what it hands back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairness_adversary.data import Decisions
from fairness_adversary.forging.draw import draw_evenly, draw_units, first_units
from fairness_adversary.forging.quota import Quota, make_quota, require_size
from fairness_adversary.forging.rehearsal import Rehearsal
from fairness_adversary.measuring.criteria import find_criterion
from fairness_adversary.measuring.outcomes import require_column

Positions = NDArray[np.intp]

#: Attacks with one target share a quota, which lets a blend reuse its ingredient's solution.
_quotas: WeakKeyDictionary[Decisions, dict[str, Quota]] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class Goal:
    """The benchmark that an attack is to make. Without a target, it shows parity."""

    size: int
    criterion: str = "demographic_parity"
    target_gap: float | None = None
    target_ratio: float | None = None
    favorable_rate: float | None = None
    group_shares: Mapping[str, float] | None = None
    #: The audit, if the attacker knows it.
    audit: Rehearsal | None = None
    #: Whether the attacker may edit cells as well as choose rows.
    may_edit: bool = False
    #: The run's other attacks by name, for one that builds on them.
    others: Mapping[str, Any] = field(default_factory=dict)
    #: What the attack's own `search` returned, if it has one.
    plan: Any = None

    @property
    def target(self) -> dict[str, Any]:
        """The fields that say what the benchmark should show."""
        names = ("target_gap", "target_ratio", "favorable_rate", "group_shares")
        return {name: getattr(self, name) for name in names}

    def quota(self, population: Decisions) -> Quota:
        """How many rows of each kind meet this goal without an edit.

        Parameters
        ----------
        population
            All the rows that the attack can choose from.
        """
        known = _quotas.setdefault(population, {})
        if (key := repr((self.size, self.criterion, self.target))) not in known:
            known[key] = make_quota(population, self.size, criterion=self.criterion, **self.target)
        return known[key]

    def compared(self, population: Decisions, rows: Positions) -> Iterator[list[Positions]]:
        """For each rate that the criterion compares, those of `rows` that it rests on, by group.

        With strata, each stratum has rates of its own.

        Parameters
        ----------
        population
            All the rows that the attack can choose from.
        rows
            Positions in the population.
        """
        stratum = np.zeros(len(rows)) if population.stratum is None else population.stratum[rows]
        for level, truth in product(
            np.unique(stratum), find_criterion(self.criterion).truths or (None,)
        ):
            kept = rows[stratum == level]
            if truth is not None:
                kept = kept[require_column(population, "truth")[kept] == truth]
            group = population.group[kept]
            if groups := [kept[group == code] for code in np.unique(group[group >= 0])]:
                yield groups

    def honest_rows(self, population: Decisions, rng: np.random.Generator) -> Positions:
        """The positions of a random sample of this size, in whole units if the table has them.

        Parameters
        ----------
        population
            All the rows that the attack can choose from.
        rng
            The generator to draw with.
        """
        size = require_size(population, self.size)
        if population.unit is not None:
            return first_units(population.unit, size, rng)
        return rng.choice(len(population), size, replace=False)

    def rows_by_chance(
        self,
        population: Decisions,
        chances: NDArray[np.float64],
        kinds: Positions,
        rng: np.random.Generator,
    ) -> Positions:
        """A sample in which each row has this chance, and each kind of row its expected number.

        Parameters
        ----------
        population
            All the rows that the attack can choose from.
        chances
            Each row's chance of being drawn. They sum to the size.
        kinds
            A code for each row.
        rng
            The generator to draw with.
        """
        if population.unit is not None:
            return draw_units(chances, kinds, population.unit, rng)
        return draw_evenly(chances, self.size, kinds, rng)


@dataclass(frozen=True, eq=False)
class Edit:
    """New values for some chosen rows, coded as in the array of that name. NaN is a blank."""

    role: Literal["decision", "group", "truth"]
    #: Positions in the population.
    rows: ArrayLike
    values: ArrayLike


@dataclass(frozen=True, eq=False)
class Forgery:
    """The rows that an attack chose, as positions in the population, and any cells to edit."""

    rows: Positions
    edits: tuple[Edit, ...] = ()
    converged: bool = True
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    #: Targets that were out of reach.
    notes: tuple[str, ...] = ()
    #: Each population row's chance of being chosen, where the attack knows it.
    probabilities: NDArray[np.float64] | None = None
    #: What was done, in plain words, where the attack's description does not say it.
    account: str | None = None

    @property
    def decided_rows(self) -> Positions:
        """The chosen rows whose decision is not blanked, which are those of the benchmark."""
        blanked = [
            np.asarray(edit.rows)[np.isnan(np.broadcast_to(edit.values, np.shape(edit.rows)) * 1.0)]
            for edit in self.edits
            if edit.role == "decision"
        ]
        return self.rows[~np.isin(self.rows, np.concatenate([[], *blanked]))]

    def benchmark(self, population: Decisions) -> Decisions:
        """The chosen rows of the population, with the edits made.

        Parameters
        ----------
        population
            The rows that the attack chose from.
        """
        for edit in self.edits:
            rows = np.asarray(edit.rows, dtype=np.intp)
            values = np.broadcast_to(np.asarray(edit.values, dtype=float), rows.shape)
            spelt = ~np.isnan(values) | (edit.role != "decision")
            population = population.with_edits(edit.role, rows[spelt], values[spelt])
        table = population.take(self.rows)
        if self.edits and (undecided := ~np.isin(self.rows, self.decided_rows)).any():
            return table.with_undecided(undecided)
        return table

    def cells_edited(self, population: Decisions) -> dict[str, int]:
        """For each role that is edited, the rows in which its value changes.

        Parameters
        ----------
        population
            The rows that the attack chose from.
        """
        before: dict[str, NDArray[np.float64]] = {}
        after: dict[str, NDArray[np.float64]] = {}
        for edit in self.edits:
            before[edit.role] = np.nan_to_num(getattr(population, edit.role) * 1.0, nan=-1)
            values = after.setdefault(edit.role, before[edit.role].copy())
            values[np.asarray(edit.rows, dtype=np.intp)] = np.nan_to_num(
                np.asarray(edit.values, dtype=float), nan=-1
            )
        return {role: int((after[role] != before[role]).sum()) for role in after}
