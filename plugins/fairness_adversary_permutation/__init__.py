"""Studentized permutation tests, and the metrics that they use."""

import fairness_adversary as fa
from fairness_adversary_permutation.group_tests import PlainPermutation, StudentizedPermutation
from fairness_adversary_permutation.labellings import shuffle_table, shuffled_totals
from fairness_adversary_permutation.mean_metrics import MEAN_METRICS, Mean, Median, amounts, matches
from fairness_adversary_permutation.pvalues import at_least, heterogeneity, permutation_pvalue
from fairness_adversary_permutation.yes_no_metrics import YES_NO_METRICS, MeanOfRates

__all__ = [
    "Mean",
    "MeanOfRates",
    "Median",
    "PlainPermutation",
    "StudentizedPermutation",
    "amounts",
    "at_least",
    "heterogeneity",
    "matches",
    "permutation_pvalue",
    "shuffle_table",
    "shuffled_totals",
]


@fa.hookimpl
def fairness_tests() -> dict[str, object]:
    return {
        "studentized-permutation": StudentizedPermutation(),
        "plain-permutation": PlainPermutation(),
    }


@fa.hookimpl
def fairness_metrics() -> dict[str, object]:
    return {**YES_NO_METRICS, **MEAN_METRICS}
