"""Names the features in which a rejected benchmark differs from the reference."""

import numpy as np
import pandas as pd

from fairness_adversary.data import Decisions

_MOST_NAMED = 3
_FEWEST_ROWS = 20
_FEWEST_EXPECTED = 5


def feature_differences(benchmark: Decisions, reference: Decisions, alpha: float) -> list[str]:
    """The largest shifts in a mean or a share within a group, among those past Bonferroni's bar.

    They describe a rejection, and play no part in reaching it.
    """
    from scipy import special

    dates = {column.name for column in benchmark.columns if column.use == "date"}
    shifts: dict[tuple[str, str], tuple[float, str]] = {}
    n_tests = 0
    for code, group in enumerate(benchmark.group_names):
        ours, theirs = (table.features[table.group == code] for table in (benchmark, reference))
        if min(len(ours), len(theirs)) < _FEWEST_ROWS:
            continue
        for name in ours.columns:
            if isinstance(ours[name].dtype, pd.CategoricalDtype):
                found = _share_shifts(name, ours[name], theirs[name])
            else:
                found = _mean_shifts(
                    name, ours[name].dropna(), theirs[name].dropna(), name in dates
                )
            n_tests += len(found)
            if found:
                shifts[group, name] = max(found)
    bar = -special.ndtri(alpha / 2 / max(n_tests, 1))
    largest = sorted(shifts.items(), key=lambda item: -item[1][0])[:_MOST_NAMED]
    named = [f"In group {group!r}, {text}." for (group, _), (z, text) in largest if z > bar]
    return named or (["No single feature stands out."] if n_tests else [])


def _mean_shifts(
    name: str, ours: pd.Series, theirs: pd.Series, is_date: bool
) -> list[tuple[float, str]]:
    if min(len(ours), len(theirs)) < _FEWEST_ROWS:
        return []
    spread = pd.concat([ours, theirs]).var() * (1 / len(ours) + 1 / len(theirs))
    if not spread > 0:
        return []
    a, b = ours.mean(), theirs.mean()
    text = f"{name!r} averages {a:,.5g} in the benchmark and {b:,.5g} in the reference"
    if is_date:
        text = f"{name!r} is {'later' if a > b else 'earlier'} in the benchmark"
    return [(abs(a - b) / np.sqrt(spread), text)]


def _share_shifts(name: str, ours: pd.Series, theirs: pd.Series) -> list[tuple[float, str]]:
    a, b = (side.value_counts(sort=False).to_numpy() / len(side) for side in (ours, theirs))
    pooled = (a * len(ours) + b * len(theirs)) / (len(ours) + len(theirs))
    spread = pooled * (1 - pooled) * (1 / len(ours) + 1 / len(theirs))
    expected = np.minimum(pooled, 1 - pooled) * min(len(ours), len(theirs))
    return [
        (
            abs(a[i] - b[i]) / np.sqrt(spread[i]),
            f"{name!r} is {ours.cat.categories[i]!r} in {a[i]:.1%} of the benchmark and "
            f"{b[i]:.1%} of the reference",
        )
        for i in np.flatnonzero(expected >= _FEWEST_EXPECTED)
    ]
