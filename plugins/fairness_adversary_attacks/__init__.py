"""Attacks that go beyond choosing probabilities."""

import fairness_adversary as fa
from fairness_adversary_attacks.flip import flip_decisions

__all__: list[str] = []


@fa.hookimpl
def fairness_attacks() -> dict[str, fa.Attack]:
    return {"flip-decisions": flip_decisions}
