"""The tests and the samplers count rows, so weights that matter are refused."""

from typing import Any

import numpy as np

import fairness_adversary as fa


def refuse_weights(weights: Any) -> None:
    if weights is None:
        return
    distinct = np.unique(np.asarray(weights, dtype=np.float64))
    if len(distinct) > 1 or not np.all(distinct > 0):
        raise fa.InputError(
            "Row weights (sample_weight) are not supported: every row counts once. "
            "Drop them to examine the unweighted rows."
        )
