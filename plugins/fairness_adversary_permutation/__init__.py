"""Studentized permutation tests, and the metrics that they use."""

import fairness_adversary as fa
from fairness_adversary_permutation.distributions import ScoreDistribution
from fairness_adversary_permutation.group_tests import PlainPermutation, StudentizedPermutation
from fairness_adversary_permutation.pvalues import at_least, heterogeneity, permutation_pvalue
from fairness_adversary_permutation.rates import RATES, MeanOfRates
from fairness_adversary_permutation.scores import MeanPredictionError, RocAuc
from fairness_adversary_permutation.shuffling import Rows, shuffle_metric
from fairness_adversary_permutation.tables import shuffle_table

__all__ = [
    "MeanOfRates",
    "PlainPermutation",
    "Rows",
    "StudentizedPermutation",
    "at_least",
    "heterogeneity",
    "permutation_pvalue",
    "shuffle_metric",
    "shuffle_table",
]


@fa.hookimpl
def fairness_tests() -> dict[str, object]:
    return {
        "studentized-permutation": StudentizedPermutation(),
        "plain-permutation": PlainPermutation(),
    }


@fa.hookimpl
def fairness_metrics() -> dict[str, object]:
    return {
        **RATES,
        "roc_auc": RocAuc(),
        "mean_prediction_error": MeanPredictionError(),
        "equalized_odds": fa.Compound(
            {name: name for name in ("true_positive_rate", "false_positive_rate")},
            description="The true and the false positive rate together.",
        ),
        "equalized_odds_scores": fa.Compound(
            {
                "scores_of_positives": ScoreDistribution(truth=1),
                "scores_of_negatives": ScoreDistribution(truth=0),
            },
            description="Equalized odds at every threshold of the score.",
        ),
    }
