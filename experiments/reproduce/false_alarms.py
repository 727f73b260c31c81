"""The slides' example: equal true positive rates, in groups whose base rates differ."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from scipy.stats import norm

import fairness_adversary as fa
import level

GROUP_SIZE, TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE = 500, 0.7, 0.2
#: The first group's; the second group's is one minus it.
BASE_RATES = (0.5, 0.6, 0.7, 0.8, 0.9)
TABLES_IN_A_RUN, PERMUTATIONS = 200, 199


def predicted_level(base_rate: np.ndarray) -> np.ndarray:
    """The plain test's limiting level, from the two variances that the slides give."""
    sampling_variance = 1 / base_rate + 1 / (1 - base_rate)
    permutation_variance = 2 / 0.5  # Shuffling gives both groups the pooled base rate.
    critical = norm.isf(level.ALPHA / 2) * np.sqrt(permutation_variance / sampling_variance)
    return 2 * norm.sf(critical)


def measure(rng: np.random.Generator, quick: bool) -> Iterator[dict]:
    model = level.classifier(lambda base, group: (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE))
    metric = [fa.find_component("metric", "true_positive_rate")]
    for base_rate in BASE_RATES:
        endless = level.tables(model, (GROUP_SIZE, GROUP_SIZE), (base_rate, 1 - base_rate), rng)
        tables = list(islice(endless, TABLES_IN_A_RUN))
        for name in level.TESTS:
            test = fa.find_component("test", name)
            alarms = sum(level.rejects(test, metric, one, PERMUTATIONS, rng) for one in tables)
            yield {"base rate": base_rate, "test": name, "rejected": alarms / len(tables)}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = table.pivot_table("rejected", "base rate", "test")
    summary["plain, by the slides' variances"] = predicted_level(summary.index.to_numpy())
    return summary.reset_index()
