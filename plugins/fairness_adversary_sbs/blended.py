"""A mixture of two attacks."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np

import fairness_adversary as fa


@dataclass(frozen=True, kw_only=True)
class BlendedSBS:
    """Mixes two attacks, so that a detector of either sees only a part of its signal.

    The probabilities that meet a quota form a convex set, so the mix meets it too.
    `weight` is the share of `first`.
    """

    first: str = "exact-sbs"
    second: str = "case-control"
    weight: float = 0.5

    def __post_init__(self) -> None:
        if not isinstance(self.weight, Real) or not 0 <= self.weight <= 1:
            raise fa.InputError(f"weight must be a number from 0 to 1; got {self.weight!r}.")

    def __call__(
        self, population: fa.Decisions, quota: fa.Quota, *, rng: np.random.Generator
    ) -> fa.Proposal:
        first, second = (fa.find_component("sampler", name) for name in (self.first, self.second))
        if fa.traits_of(first).honest or fa.traits_of(second).honest:
            raise fa.InputError("An honest sampler meets no quota: blend with case-control.")

        mix, converged = np.zeros(len(population)), True
        diagnostics: dict[str, object] = {}
        parts = ("first", first, self.weight), ("second", second, 1 - self.weight)
        for label, sampler, share in parts:
            if share == 0:
                continue
            answer = sampler(population, quota, rng=rng)
            part = answer if isinstance(answer, fa.Proposal) else fa.Proposal(np.asarray(answer))
            mix += share * part.probabilities
            converged = converged and part.converged
            diagnostics |= {f"{label}_{key}": value for key, value in part.diagnostics.items()}
        return fa.Proposal(np.clip(mix, 0, 1), converged, diagnostics)
