"""Row weights. Equal ones change nothing, so only unequal ones take the role of `weight`."""

from typing import Any

import numpy as np


def common_weight(weights: Any) -> float | None:
    """The weight that all rows share, or None if the weights matter."""
    distinct = np.unique(np.asarray(1 if weights is None else weights, dtype=np.float64))
    return float(distinct[0]) if len(distinct) == 1 and distinct[0] > 0 else None
