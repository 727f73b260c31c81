"""Names the features in which a rejected benchmark differs from the reference."""

from typing import Any

import numpy as np
import pandas as pd

from fairness_adversary.data import Decisions
from fairness_adversary.results.base import Reason

_MOST_NAMED = 3
_FEWEST_ROWS = 20
_FEWEST_EXPECTED = 5


def feature_differences(benchmark: Decisions, reference: Decisions, alpha: float) -> list[str]:
    """The largest shifts in a mean or a share within a group, among those past Bonferroni's bar.

    They describe a rejection, and play no part in reaching it.
    """
    from scipy import special

    dates = {column.name for column in benchmark.columns if column.use == "date"}
    shifts: list[tuple[float, str]] = []
    n_tests = 0
    for code, group in enumerate(benchmark.group_names):
        ours, theirs = (table.features[table.group == code] for table in (benchmark, reference))
        if min(len(ours), len(theirs)) < _FEWEST_ROWS:
            continue
        for name in ours.columns:
            if is_category := isinstance(ours[name].dtype, pd.CategoricalDtype):
                found = _share_shifts(ours[name], theirs[name])
            else:
                found = _mean_shifts(ours[name].dropna(), theirs[name].dropna())
            n_tests += len(found)
            if found:
                z, facts = max(found, key=lambda shift: shift[0])
                kind = "share" if is_category else "date" if name in dates else "mean"
                shifts.append((z, Reason(f"{kind}_differs", group=group, column=name, **facts)))
    bar = -special.ndtri(alpha / 2 / max(n_tests, 1))
    largest = sorted(shifts, key=lambda shift: -shift[0])[:_MOST_NAMED]
    named = [reason for z, reason in largest if z > bar]
    return named or ([Reason("no_feature_differs")] if n_tests else [])


def _mean_shifts(ours: pd.Series, theirs: pd.Series) -> list[tuple[float, dict[str, Any]]]:
    if min(len(ours), len(theirs)) < _FEWEST_ROWS:
        return []
    spread = pd.concat([ours, theirs]).var() * (1 / len(ours) + 1 / len(theirs))
    if not spread > 0:
        return []
    a, b = ours.mean(), theirs.mean()
    return [(abs(a - b) / np.sqrt(spread), {"ours": a, "theirs": b})]


def _share_shifts(ours: pd.Series, theirs: pd.Series) -> list[tuple[float, dict[str, Any]]]:
    a, b = (side.value_counts(sort=False).to_numpy() / len(side) for side in (ours, theirs))
    pooled = (a * len(ours) + b * len(theirs)) / (len(ours) + len(theirs))
    spread = pooled * (1 - pooled) * (1 / len(ours) + 1 / len(theirs))
    expected = np.minimum(pooled, 1 - pooled) * min(len(ours), len(theirs))
    return [
        (
            abs(a[i] - b[i]) / np.sqrt(spread[i]),
            {"level": ours.cat.categories[i], "ours": a[i], "theirs": b[i]},
        )
        for i in np.flatnonzero(expected >= _FEWEST_EXPECTED)
    ]
