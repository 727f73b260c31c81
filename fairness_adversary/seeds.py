"""Independent random streams, each a function of one seed and a name."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairness_adversary.errors import InputError

RngLike = int | np.integer | np.random.Generator | np.random.SeedSequence | None


@dataclass(frozen=True)
class Seeds:
    """Streams are keyed by name, so no answer depends on what else ran, or in which order."""

    entropy: int
    #: The integer that repeats the run, unless the caller gave a generator.
    seed: int | None

    @classmethod
    def from_rng(cls, rng: RngLike) -> Self:
        if rng is None:
            rng = secrets.randbits(32)
        try:
            entropy = int(np.random.default_rng(rng).integers(2**53))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The seed must be a whole number from 0 up, or a NumPy generator; got {rng!r}."
            ) from error
        return cls(entropy, int(rng) if isinstance(rng, int | np.integer) else None)

    def within(self, *names: str | int) -> Self:
        """The seeds of one named part of the work."""
        return type(self)(int(self.stream(*names).integers(2**63)), self.seed)

    def stream(self, *names: str | int) -> np.random.Generator:
        key = hashlib.sha256(repr(names).encode()).digest()
        return np.random.default_rng([self.entropy, int.from_bytes(key[:16])])
