"""The tests and the samplers count rows, so weights that matter are refused."""

from typing import Any

import numpy as np

import fairness_adversary as fa


def common_weight(weights: Any) -> float:
    """The weight that all rows share."""
    distinct = np.unique(np.asarray(1 if weights is None else weights, dtype=np.float64))
    if len(distinct) > 1 or not np.all(distinct > 0):
        raise fa.InputError(
            "Row weights (instance_weights or sample_weight) are not supported: every row counts "
            "once. Set them all to 1 to examine the unweighted rows."
        )
    return float(distinct.max(initial=0))
