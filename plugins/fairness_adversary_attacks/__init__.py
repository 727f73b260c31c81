"""Attacks beyond stealthily biased sampling: by luck, by margins, by edits and by rehearsal."""

import fairness_adversary as fa
from fairness_adversary_attacks.adaptive import Adaptive
from fairness_adversary_attacks.edits import BlankCells, FlipDecisions, RelabelGroups
from fairness_adversary_attacks.entropic import Entropic
from fairness_adversary_attacks.lucky import LuckyDraw

__all__ = ["BlankCells", "Entropic", "LuckyDraw"]


@fa.hookimpl
def fairness_samplers() -> dict[str, fa.Sampler]:
    return {"entropic": Entropic()}


@fa.hookimpl
def fairness_attacks() -> dict[str, fa.Attack]:
    return {
        "adaptive": Adaptive(),
        "lucky-draw": LuckyDraw(),
        "flip-decisions": FlipDecisions(),
        "relabel-groups": RelabelGroups(),
        "blank-cells": BlankCells(),
    }
