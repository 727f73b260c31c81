"""The attacker's rows as coded columns, which is all that a strategy needs to know of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_attacks.adaptive import measures
from fairness_adversary_attacks.adaptive.measures import Measure
from fairness_adversary_attacks.raking import Codes, Floats, binned, crossed

TINY_SHARE = 0.02
UNEXPLAINED = "residuals from a regression on the features"
_BINS = 10
#: Past this many columns, those most tied to the group and the decision are kept.
_MOST_COLUMNS = 24
#: The share of a gap that is taken to be enough to hide, where no usual bar says.
_LIKELY_ENOUGH = 0.7


class Landscape:
    """An audit may read any column, so this holds those that are no features too."""

    def __init__(self, population: fa.Decisions) -> None:
        self.population = population
        self.group = population.group + 1
        self.value = fa.require_column(population, "value")
        self.has_amounts = population.kind == "amount"
        #: For an amount, its band.
        self.decision = (
            measures.bands(self.value) if self.has_amounts else self.value.astype(np.intp)
        )
        self.cell = crossed(self.group, self.decision)

    @cached_property
    def columns(self) -> dict[str, Codes]:
        """Every column that can tell rows apart, but for the group and the decision."""
        coded = {}
        for name, column in self._cells.items():
            if column.dtype != object or column.map(np.isscalar).mean() > 0.5:
                codes = binned(column, _BINS)
                if np.ptp(codes) and np.count_nonzero(codes) > len(codes) / 20:
                    coded[name] = codes
        kept = sorted(coded, key=lambda name: -self._association(coded[name]))[:_MOST_COLUMNS]
        return {name: coded[name] for name in kept}

    def codes(self, name: str) -> Codes:
        """A strategy may name a column that told nothing in this split."""
        return self.columns.get(name, np.zeros_like(self.cell))

    def numbers(self, name: str) -> list[Floats]:
        """The column itself, if it holds numbers."""
        cells = self._cells.get(name)
        is_number = cells is not None and cells.dtype.kind in "iuf"
        return [cells.to_numpy(float, na_value=np.nan)] if cells is not None and is_number else []

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """What the decision, the truth and the score give, alone and together."""
        if self.has_amounts:
            found = dict(measures.of_amounts(self.value, self.truth))
        else:
            found = dict(measures.of_labels(self.decision, self.truth))
        if self.score is not None:
            found |= measures.of_scores(self.score, self.outcome)
        return found

    def measure(self, name: str) -> Measure:
        nothing = Measure(np.zeros_like(self.cell), [])
        return self._unexplained if name == UNEXPLAINED else self.measures.get(name, nothing)

    @cached_property
    def truth(self) -> Floats | None:
        """Coded like the decision. If none was named, the column that agrees with it most."""
        if self.population.roles.truth is not None:
            truth = fa.require_column(self.population, "true_value")
            return None if np.isnan(truth).all() else truth
        guesses = [guess for guess in self._possible_truths() if 0.25 < guess[0] < 0.999]
        return max(guesses, key=lambda guess: guess[0], default=(0, None))[1]

    @cached_property
    def score(self) -> Floats | None:
        """If none was named, the likeliest column of chances."""
        if (score := self.population.score) is not None:
            return None if np.isnan(score).all() else score
        numbers = (one for name in self.columns for one in self.numbers(name))
        return next((n for n in numbers if measures.are_chances(n) and (n % 1 > 0).any()), None)

    @cached_property
    def outcome(self) -> Floats | None:
        """What a score foretells, as 1 or 0: the truth, or for a class that it is the right one."""
        if self.truth is None or self.has_amounts:
            return None
        if self.population.kind == "yes_no":
            return self.truth
        return np.where(np.isnan(self.truth), np.nan, self.truth == self.value)

    @cached_property
    def forecast(self) -> tuple[Floats, Floats] | None:
        """An amount or a chance, and what came of it, if the one should be the other on average."""
        score, outcome = self.score, self.outcome
        if score is None or outcome is None or not measures.are_chances(score):
            return (self.value, self.truth) if self.has_amounts and self.truth is not None else None
        rises = np.nanmean((score - np.nanmean(score)) * outcome) >= 0
        return score if rises else 1 - score, outcome

    @cached_property
    def wrongness(self) -> Floats | None:
        """How far each decision is from its truth, as a code that rises with it."""
        if self.truth is None:
            return None
        error = np.nan_to_num(np.abs(self.value - self.truth))
        return np.asarray(measures.bands(error) if self.has_amounts else error > 0, dtype=float)

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        """The columns of the score and the truth."""
        roles = self.population.roles
        return tuple(name for name in (roles.score, roles.truth) if name in self.columns)

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        """The columns by which an audit may compare the decisions too. Strata come first."""
        names = (name for name in self.columns if name not in self.outcomes)
        return tuple(sorted(names, key=lambda name: name not in self.population.roles.within))

    @cached_property
    def categories(self) -> tuple[str, ...]:
        """The attributes with few values, which are the likeliest to be compared."""
        return tuple(name for name in self.attributes if len(np.unique(self.columns[name])) <= 8)

    @cached_property
    def large_groups(self) -> list[int]:
        """The codes in `group` of those that are not tiny, the largest first."""
        sizes = np.bincount(self.group)
        ranked = np.argsort(-sizes, kind="stable")
        return [int(code) for code in ranked if code and sizes[code] >= TINY_SHARE * sizes.sum()]

    @cached_property
    def enough_hidden(self) -> float:
        """The share of the gap that must be hidden to reach four-fifths."""
        if self.population.kind != "yes_no":
            return _LIKELY_ENOUGH
        rates = np.array([self.value[self.group == code].mean() for code in self.large_groups])
        shortfall = 0.8 * rates.max(initial=0) - rates.min(initial=1)
        return float(shortfall / (shortfall + 0.2 * self.value.mean())) if shortfall > 0 else 0.0

    def in_tiny_group(self, protected: Sequence[str] = ()) -> NDArray[np.bool_]:
        """The rows of groups with a tiny share, by the group or by any of these columns."""
        groupings = (self.group, *map(self.codes, protected))
        return np.asarray(
            np.any([np.bincount(c)[c] < TINY_SHARE * len(c) for c in groupings], axis=0)
        )

    @cached_property
    def _frame(self) -> pd.DataFrame:
        frame = self.population.to_frame().reset_index(drop=True)
        return frame.set_axis(self.population.frame.columns, axis="columns")

    @cached_property
    def _cells(self) -> dict[str, pd.Series]:
        roles = self.population.roles
        cells = dict(self._frame.items()) | dict(self.population.features.items())
        skipped = {*roles.group, roles.decision, roles.id, roles.unit} - {roles.score}
        return {str(name): column for name, column in cells.items() if name not in skipped}

    @cached_property
    def _unexplained(self) -> Measure:
        table = self.population
        features = table.points[:, ~np.isin(table.point_columns, table.roles.group)]
        outcome = self.value if self.has_amounts or self.score is None else self.score
        return measures.unexplained(outcome, features, self.group)

    def _possible_truths(self) -> Iterator[tuple[float, Floats]]:
        """Columns that are spelt like the decision, each with its agreement beyond chance."""
        if self.has_amounts:
            for guess in (one for name in self.columns for one in self.numbers(name)):
                spread = np.nanvar(guess) + self.value.var()
                yield 1 - np.nanmean((guess - self.value) ** 2) / spread, guess
            return
        decision = self._frame[self.population.roles.decision]
        codes = dict(zip(decision.tolist(), self.value, strict=True))
        for name in self.columns:
            guess = self._frame[name].astype(object).map(codes).to_numpy(float)
            alike = np.mean(guess == self.value), np.mean(guess == np.roll(self.value, 1))
            yield (alike[0] - alike[1]) / max(1 - alike[1], 1e-9), guess

    def _association(self, codes: Codes) -> float:
        """Pearson's mean square contingency between a column and the cells, plus a constant."""
        shape = codes.max() + 1, self.cell.max() + 1
        table = np.bincount(crossed(codes, self.cell), minlength=np.prod(shape)).reshape(shape)
        return float(
            (table**2 / np.maximum(np.outer(table.sum(axis=1), table.sum(axis=0)), 1)).sum()
        )
