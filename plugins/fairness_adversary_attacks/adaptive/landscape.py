"""The attacker's rows as coded columns, which is all that a strategy needs to know of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_attacks.raking import Codes, binned, crossed

TINY_SHARE = 0.02
_BINS = 10
#: Past this many columns, those most tied to the group and the decision are kept.
_MOST_COLUMNS = 24


class Landscape:
    """An audit may read any column, so this holds those that are no features too."""

    def __init__(self, population: fa.Decisions) -> None:
        self.population = population
        self.group = population.group + 1
        self.decision = fa.require_column(population, "decision").astype(np.intp)
        self.cell = crossed(self.group, self.decision)

    @cached_property
    def columns(self) -> dict[str, Codes]:
        """Every column that can tell rows apart, but for the group and the decision."""
        roles, frame = self.population.roles, self.population.to_frame()
        frame.columns = self.population.frame.columns
        cells = dict(frame.items()) | dict(self.population.features.items())
        skipped = {*roles.group, roles.decision, roles.id, roles.unit} - {roles.score}
        coded = {}
        for name, column in cells.items():
            if name not in skipped and (
                column.dtype != object or column.map(np.isscalar).mean() > 0.5
            ):
                codes = binned(column, _BINS)
                if np.ptp(codes) and np.count_nonzero(codes) > len(codes) / 20:
                    coded[name] = codes
        kept = sorted(coded, key=lambda name: -self._association(coded[name]))[:_MOST_COLUMNS]
        return {name: coded[name] for name in kept}

    def codes(self, name: str) -> Codes:
        """A strategy may name a column that told nothing in this split."""
        return self.columns.get(name, np.zeros_like(self.cell))

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        """The columns of the score and the truth."""
        roles = self.population.roles
        return tuple(name for name in (roles.score, roles.truth) if name in self.columns)

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        """The columns by which an audit may compare rates too."""
        return tuple(name for name in self.columns if name not in self.outcomes)

    @cached_property
    def categories(self) -> tuple[str, ...]:
        """The attributes with few values, which are the likeliest to be compared."""
        return tuple(name for name in self.attributes if len(np.unique(self.columns[name])) <= 8)

    @cached_property
    def enough_hidden(self) -> float:
        """The share of the gap that must be hidden to reach four-fifths."""
        sizes = np.bincount(self.group)
        large = (sizes >= TINY_SHARE * len(self.group)) & (np.arange(len(sizes)) > 0)
        rates = np.bincount(self.group, self.decision)[large] / sizes[large]
        shortfall = 0.8 * rates.max(initial=0) - rates.min(initial=1)
        return float(shortfall / (shortfall + 0.2 * self.decision.mean())) if shortfall > 0 else 0.0

    def in_tiny_group(self, protected: Sequence[str]) -> NDArray[np.bool_]:
        """The rows of groups with a tiny share, by the group or by any of these columns."""
        groupings = (self.group, *map(self.codes, protected))
        return np.asarray(
            np.any([np.bincount(c)[c] < TINY_SHARE * len(c) for c in groupings], axis=0)
        )

    def _association(self, codes: Codes) -> float:
        """Pearson's mean square contingency between a column and the cells, plus a constant."""
        shape = codes.max() + 1, self.cell.max() + 1
        table = np.bincount(crossed(codes, self.cell), minlength=np.prod(shape)).reshape(shape)
        return float(
            (table**2 / np.maximum(np.outer(table.sum(axis=1), table.sum(axis=0)), 1)).sum()
        )
