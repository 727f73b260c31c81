"""The audit, as an attacker who knows it can use it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.data import Decisions
from fairness_adversary.forging.draw import first_units


@dataclass
class Rehearsal:
    """The audit as a black box. It sees neither the auditor's reference nor the random numbers.

    Attributes
    ----------
    reference_size
        The rows in the auditor's reference, or 0 if the audit reads none.
    budget, calls
        How often the audit may be called, and how often it has been.
    """

    _audit: Callable[[Decisions, Decisions, np.random.Generator], bool]
    reference_size: int
    budget: int
    calls: int = 0

    @property
    def calls_left(self) -> int:
        return self.budget - self.calls

    def split(
        self, population: Decisions, size: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.intp], Decisions]:
        """Set aside a reference of the attacker's own, and give the positions that are left.

        Parameters
        ----------
        population, size, rng
            The attacker's rows, the size of the benchmark that must still fit, and a generator.
        """
        aside = min(self.reference_size, len(population) // 3, len(population) - size)
        if population.unit is None or not aside:
            chosen = rng.choice(len(population), aside, replace=False)
        else:
            chosen = first_units(population.unit, aside, rng)
        return np.setdiff1d(np.arange(len(population)), chosen), population.take(chosen)

    def passes(self, benchmark: Decisions, reference: Decisions, rng: np.random.Generator) -> bool:
        """Whether the audit passes. An error is no pass, and nor is a call past the budget.

        Parameters
        ----------
        benchmark, reference, rng
            What the audit is given.
        """
        if not self.calls_left:
            return False
        self.calls += 1
        return self._audit(benchmark, reference, rng)
