"""Carries out a strategy.

Each choice becomes a margin: a number of rows wanted of each kind. Raking then finds chances that
meet them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import fairness_adversary as fa
from fairness_adversary_attacks.adaptive.landscape import Landscape
from fairness_adversary_attacks.adaptive.strategy import Strategy
from fairness_adversary_attacks.raking import Codes, Floats, Margin, capped, crossed, rake

_SWEEPS = 15


class Forger:
    """Forges from one set of rows. It remembers the last chances, as a strategy is tried often."""

    def __init__(self, population: fa.Decisions, goal: fa.Goal, bases: dict[str, object]) -> None:
        self.land, self._goal, self._bases = Landscape(population), goal, bases
        self._chances: dict[Strategy, Floats] = {}

    def forge(self, strategy: Strategy, rng: np.random.Generator) -> fa.Forgery:
        population, goal = self.land.population, self._goal
        if strategy.shuffle_groups:
            rows = goal.honest_rows(population, rng)
            return fa.Forgery(
                rows, (fa.Edit("group", rows, rng.permutation(population.group[rows])),)
            )
        if strategy not in self._chances:
            start = None
            if strategy.base is not None:
                forgery = fa.run_attack(
                    self._bases[strategy.base], population, self._aim(strategy), rng=rng
                )
                if (start := forgery.probabilities) is None:
                    return forgery
            self._chances = {strategy: self._raked(strategy, start)}
        kinds = self._kinds(strategy)
        return fa.Forgery(goal.rows_by_chance(population, self._chances[strategy], kinds, rng))

    def _aim(self, strategy: Strategy) -> fa.Goal:
        """The goal of the base attack: the ratio that is left when so much of the gap is hidden."""
        criterion = strategy.criterion or self._goal.criterion
        goal = fa.Goal(size=self._goal.size, criterion=criterion, may_edit=self._goal.may_edit)
        ratio = 1.0
        for groups in goal.compared(self.land.population, np.arange(len(self.land.cell))):
            hits, sizes = np.array([(self.land.decision[g].sum(), len(g)) for g in groups]).T
            shown = strategy.hide * hits.sum() / sizes.sum() + (1 - strategy.hide) * hits / sizes
            ratio = min(ratio, shown.min() / shown.max() if shown.max() else 1)
        return replace(goal, target_ratio=max(float(ratio), 0))

    def _raked(self, strategy: Strategy, start: Floats | None) -> Floats:
        model = self._model(strategy)
        margins = list(self._margins(strategy, model, pooled=start is None))
        start = model if start is None else start * model / model.mean()
        whole = Margin(np.zeros(len(model), dtype=np.intp), np.array([float(self._goal.size)]))
        return capped(rake(start, margins, _SWEEPS) if margins else start, whole)

    def _model(self, strategy: Strategy) -> Floats:
        """The population that the benchmark should resemble, as weights that sum to its size."""
        land = self.land
        largest = land.group == np.bincount(land.group).argmax()
        leanings = [(land.decision, strategy.rate_tilt), (largest * 1, strategy.share_tilt)]
        leanings += [(land.codes(name), by) for name, by in strategy.tilts]
        weights = np.exp(
            sum(by * (v - v.mean()) / (v.std() or 1) for v, by in leanings if by)
            + np.zeros(len(largest))
        )
        if strategy.omit_tiny:
            weights[land.in_tiny_group(strategy.protected)] *= 1e-9
        return np.asarray(weights * self._goal.size / weights.sum())

    def _margins(self, strategy: Strategy, model: Floats, *, pooled: bool) -> Iterator[Margin]:
        """From the least important to the most."""
        land, hide = self.land, strategy.hide
        group, decision, columns = land.group, land.decision, land.columns
        everyone = np.zeros_like(group)

        def evened(
            across: Codes, what: Codes, within: Codes = everyone, by: float = hide
        ) -> Margin:
            """Moves the distribution of `what` in each level of `across` towards the common one."""
            shape = within.max() + 1, across.max() + 1, what.max() + 1
            kinds = np.asarray(np.ravel_multi_index((within, across, what), shape))
            true = np.bincount(kinds, model, np.prod(shape)).reshape(shape)
            sizes = true.sum(axis=2, keepdims=True)
            common = true.sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True).clip(1e-12)
            wanted = ((1 - by) * true + by * sizes * common).clip(0)
            return Margin(kinds, wanted.ravel())

        if strategy.keep != "nowhere":
            for name in columns:
                # The score fixes the decision, so it cannot stay as it was in each group.
                is_free = name in strategy.alike or name == land.population.roles.score
                by_group = strategy.keep == "by group" and not is_free
                yield evened(group if by_group else everyone, land.codes(name), by=0)
        for name in reversed(strategy.alike):
            yield evened(group, crossed(land.codes(name), decision))
        for name in strategy.protected:
            for outcome in (name for name in land.outcomes if name in strategy.alike):
                yield evened(land.codes(name), crossed(land.codes(outcome), decision))
            yield evened(land.codes(name), decision)
        for name in strategy.within:
            yield evened(group, decision, within=land.codes(name))
        if (pooled and not strategy.within) or strategy.alike or strategy.protected:
            yield evened(group, decision)

    def _kinds(self, strategy: Strategy) -> Codes:
        """The kinds of row whose numbers the draw should get exactly."""
        if strategy.loose and self.land.population.unit is None:
            return np.zeros_like(self.land.cell)
        kinds = self.land.cell
        for name in [*strategy.within, *strategy.protected, *strategy.alike][:3]:
            kinds = crossed(kinds, self.land.codes(name))
        return kinds
