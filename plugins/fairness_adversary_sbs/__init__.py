"""Stealthily biased sampling: the attacks, and the honest draw to compare them with.

Each attack chooses inclusion probabilities μ ∈ [0, 1]ⁿ that sum to the quota in every cell and
lie close to the honest ν = K/n. They differ in what "close" means.
"""

import fairness_adversary as fa
from fairness_adversary_sbs.blended import BlendedSBS
from fairness_adversary_sbs.exact import ExactSBS
from fairness_adversary_sbs.plain import CaseControl, Uniform
from fairness_adversary_sbs.sliced import FastSBS, RandomFastSBS, TreeSBS

# `trees` is a submodule. It loads numba, so it is imported only on request.
__all__ = [
    "BlendedSBS",
    "CaseControl",
    "ExactSBS",
    "FastSBS",
    "RandomFastSBS",
    "TreeSBS",
    "Uniform",
    "trees",
]


@fa.hookimpl
def fairness_samplers() -> dict[str, fa.Sampler]:
    return {
        "uniform": Uniform(),
        "case-control": CaseControl(),
        "fast-sbs": FastSBS(),
        "fast-sbs-random": RandomFastSBS(),
        "tree-sbs": TreeSBS(),
        "exact-sbs": ExactSBS(),
        "blended-sbs": BlendedSBS(),
    }
