"""Row weights. Equal ones change nothing, so only unequal ones take the role of `weight`."""

from typing import Any

import numpy as np


def weights_matter(weights: Any) -> bool:
    if weights is None:
        return False
    distinct = np.unique(np.asarray(weights, dtype=np.float64))
    return len(distinct) > 1 or not np.all(distinct > 0)
