"""Every metric under every design, through `assess`. When a figure is changed on purpose, run

python tests/release/net.py
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

import fairness_adversary as fa

FROZEN = Path(__file__).with_name("net.json")


def false_omissions(y_true, y_pred):
    return y_true[y_pred == 0].sum() / int((y_pred == 0).sum())


def upper_quartile(y_true, y_pred):
    return np.quantile(y_pred, 0.75)


#: By the kind of decision.
METRICS = {
    "hired": [
        *("selection_rate", "true_positive_rate", "false_positive_rate", "precision", "accuracy"),
        *("equalized_odds", "balanced_accuracy", "average_odds", "fairlearn.f1_score"),
        *("roc_auc", "mean_prediction_error", "equalized_odds_scores"),
        *(metrics.matthews_corrcoef, metrics.brier_score_loss, false_omissions),
    ],
    "pay": [
        *("mean", "mean_absolute_error", "root_mean_squared_error", "mean_prediction_error"),
        *("median", "median_absolute_error", "fairlearn.r2_score", upper_quartile),
    ],
    "grade": ["accuracy", "class_shares", "balanced_accuracy", "fairlearn.macro_f1_score"],
}
DESIGNS = {
    "rows": {},
    "counts": {"count": "n"},
    "people": {"unit": "person"},
    "weights": {"weight": "w"},
    "strata": {"within": "job"},
    "all": {"unit": "person", "weight": "w", "within": "job"},
}
_OUTCOMES = {
    "hired": {"truth": "good", "score": "score"},
    "pay": {"truth": "due"},
    "grade": {"truth": "true_grade"},
}


def people(rows=900):
    """Three rows a person. Every metric differs by about two standard errors between the sexes."""
    rng, person = np.random.default_rng(0), np.arange(rows) // 3
    is_male, job, skill = (
        draw[person]
        for draw in (rng.random(rows) < 0.6, rng.integers(3, size=rows), rng.normal(size=rows))
    )
    merit = 0.6 * skill + 0.8 * rng.normal(size=rows) + 0.3 * job
    guess = merit + rng.normal(0.15 * is_male, 0.8 - 0.1 * is_male)
    grades = np.array(["low", "mid", "top"])
    return pd.DataFrame(
        {
            "sex": np.where(is_male, "m", "f"),
            "job": job,
            "person": person,
            "n": rng.integers(1, 4, rows),
            "w": rng.uniform(0.5, 2, rows).round(2),
            "good": merit > 0.2,
            "hired": guess > 0.4,
            "score": (1 / (1 + np.exp(-guess))).round(3),
            "due": (3000 * np.exp(0.3 * merit)).round(),
            "pay": (3000 * np.exp(0.3 * guess)).round(),
            "true_grade": grades[np.digitize(merit, [-0.2, 0.8])],
            "grade": grades[np.digitize(guess, [-0.2, 0.8])],
        }
    )


def table(decision, design):
    roles = _OUTCOMES[decision] | DESIGNS[design]
    frame = people()[["sex", decision, *roles.values()]]
    return fa.Decisions.from_frame(frame, group="sex", decision=decision, **roles)


CELLS = {
    f"{decision}/{getattr(metric, '__name__', metric)}/{design}": (decision, metric, design)
    for decision, own in METRICS.items()
    for metric in own
    for design in DESIGNS
}


def measured(cell):
    """For each part of the metric: its values, the bounds on their difference, and its p-value."""
    decision, metric, design = CELLS[cell]
    try:
        result = fa.assess(table(decision, design), metric=metric, scan=False, rng=0)
    except (fa.InputError, fa.NotApplicable):
        return None
    return {
        name: {
            "values": [pair.first_value, pair.second_value],
            "bounds": list(pair.difference_interval),
            "pvalue": pair.pvalue,
        }
        for name, part in (result.components or {"": result}).items()
        for pair in part.pairs
    }


if __name__ == "__main__":
    lines = (f"{json.dumps(cell)}: {json.dumps(measured(cell))}" for cell in CELLS)
    FROZEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
