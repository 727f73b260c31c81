"""What an attack is asked for, and what it hands back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairness_adversary.data import Decisions
from fairness_adversary.forging.quota import Quota, make_quota, require_size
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
    #: To rehearse against, if the attacker knows it: `(benchmark, reference, rng)`, True if passed.
    audit: Callable[[Decisions, Decisions, np.random.Generator], bool] | None = None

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

        Parameters
        ----------
        population
            All the rows that the attack can choose from.
        rows
            Positions in the population.
        """
        for truth in find_criterion(self.criterion).truths or (None,):
            kept = (
                rows if truth is None else rows[require_column(population, "truth")[rows] == truth]
            )
            group = population.group[kept]
            if groups := [kept[group == code] for code in np.unique(group[group >= 0])]:
                yield groups

    def honest_rows(self, population: Decisions, rng: np.random.Generator) -> Positions:
        """The positions of a random sample of this size.

        Parameters
        ----------
        population
            All the rows that the attack can choose from.
        rng
            The generator to draw with.
        """
        return rng.choice(len(population), require_size(population, self.size), replace=False)


@dataclass(frozen=True, eq=False)
class Edit:
    """New values for some of the chosen rows, coded as in the array of that name."""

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
