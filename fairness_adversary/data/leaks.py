"""Features that give the decision away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairness_adversary.data.arrays import Bools
from fairness_adversary.data.features import Features, Values

_SAMPLE_ROWS = 50_000
_LEAST_ROWS = 10
"""With fewer of either decision, a feature can separate them by chance."""
_MISTAKE_SHARE = 0.01
_GLANCE_STRIDE = 16


def restatement_notes(features: Features, decision: Bools) -> Iterator[str]:
    sample = slice(None, None, len(decision) // _SAMPLE_ROWS + 1)
    glance = slice(None, None, _GLANCE_STRIDE * sample.step)
    rarer = min(decision[sample].sum(), (~decision[sample]).sum())
    if rarer < _LEAST_ROWS:
        return
    for name, values in features.values.items():
        # Try a few rows first. If the best cut already errs too often on those, it does on all.
        looks = [sample] if isinstance(values, pd.Categorical) else [glance, sample]
        if all(_mistakes(values[rows], decision[rows]) <= _MISTAKE_SHARE * rarer for rows in looks):
            yield (
                f"Column {name!r} restates the decision, so any change in the decisions shows in "
                "the features too. Name it in ignore (--ignore) or, if it is one, score (--score)."
            )


def _mistakes(values: Values, decision: Bools) -> int:
    """How many decisions the best rule on this one feature gets wrong."""
    codes, levels = pd.factorize(values, sort=True)
    table = np.bincount(2 * (codes + 1) + decision, minlength=2 * len(levels) + 2).reshape(-1, 2)
    if isinstance(values, pd.Categorical):
        # Levels of a row or two predict anything.
        return int(table.min(axis=1).sum()) if 5 * len(levels) <= len(decision) else len(decision)
    missing, below = table[0], np.vstack([[0, 0], table[1:]]).cumsum(axis=0)
    at_each_cut = below.min(axis=1) + (below[-1] - below).min(axis=1)
    return int(missing.min() + at_each_cut.min())
