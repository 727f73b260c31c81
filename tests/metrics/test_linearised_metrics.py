"""Functions of totals under every design, against scikit-learn, statsmodels and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import fairness_adversary as fa

SAME_AS = {
    "balanced_accuracy": (metrics.balanced_accuracy_score, "hired", "good"),
    "fairlearn.f1_score": (metrics.f1_score, "hired", "good"),
    "roc_auc": (metrics.roc_auc_score, "score", "good"),
    "fairlearn.r2_score": (metrics.r2_score, "pay", "due"),
    metrics.matthews_corrcoef: (metrics.matthews_corrcoef, "hired", "good"),
}
RATIO = fa.SmoothMetric(lambda rows: (rows.value, rows.true_value), np.divide, "Pay over its due.")


def staff(rows=1200, seed=0):
    rng, person = np.random.default_rng(seed), np.arange(rows) // 3
    merit = rng.normal(size=rows)[person] + rng.normal(size=rows)
    guess = merit + rng.normal(size=rows)[person]
    return pd.DataFrame(
        {
            "sex": person % 2,
            "job": person // 2 % 3,
            "person": person,
            "w": rng.uniform(0.5, 3, rows),
            "good": merit > 0,
            "hired": guess > 0,
            "score": stats.norm.cdf(guess).round(2),
            "due": 1e6 + 100 * merit,
            "pay": 1e6 + 100 * guess,
        }
    )


def table(frame, prediction, truth, **roles):
    read = {"decision": "hired", "score": "score"} if truth == "good" else {"decision": prediction}
    columns = ["sex", truth, *read.values(), *roles.values()]
    return fa.Decisions.from_frame(frame[columns], group="sex", truth=truth, **read, **roles)


@pytest.mark.parametrize("metric", SAME_AS)
def test_each_group_in_each_stratum_has_scikit_learns_weighted_value(metric):
    frame, (function, prediction, truth) = staff(), SAME_AS[metric]
    rows = table(frame, prediction, truth, unit="person", weight="w", within="job")
    theirs = [
        function(cell[truth], cell[prediction], sample_weight=cell["w"])
        for _, cell in frame.groupby(["job", "sex"])
    ]
    ours = fa.FunctionMetric(metric) if callable(metric) else fa.find_component("metric", metric)
    cells = fa.cells_of(ours, rows).estimates()
    assert [e.value for stratum in cells for e in stratum] == pytest.approx(theirs, rel=1e-9)


def test_a_ratio_of_totals_has_the_surveyors_standard_error():
    """The textbook variance of a ratio under cluster sampling (Cochran 1977, section 9A.2)."""
    frame = staff().assign(due=lambda f: f["due"] - 999_000, pay=lambda f: f["pay"] - 999_000)
    estimates = RATIO.estimates(table(frame, "pay", "due", unit="person", weight="w"))
    for estimate, (_, own) in zip(estimates, frame.groupby("sex"), strict=True):
        pay, due = (own[name].mul(own["w"]).groupby(own["person"]).sum() for name in ("pay", "due"))
        ratio = pay.sum() / due.sum()
        assert estimate.value == pytest.approx(ratio)
        error = stats.sem(pay - ratio * due) / due.mean()
        assert estimate.standard_error == pytest.approx(error, rel=0.01)


@pytest.mark.parametrize("metric", [*SAME_AS][:4])
def test_standard_errors_match_the_spread_over_samples_of_people(metric):
    found = [
        fa.find_component("metric", metric).estimates(
            table(staff(seed=seed), *SAME_AS[metric][1:], unit="person", weight="w")
        )
        for seed in range(100)
    ]
    values, errors = np.transpose([(e.value, e.standard_error) for both in found for e in both])
    assert errors.mean() == pytest.approx(values.std(), rel=0.15)


def test_the_bias_of_small_strata_does_not_add_up_to_a_gap():
    """R² is lower in 20 rows than in 100. Left in, that gives findings in over half the tables."""
    is_small, job = np.arange(12_000) % 120 < 20, np.arange(12_000) // 120
    metric, test = (
        fa.find_component(*name)
        for name in (("metric", "fairlearn.r2_score"), ("test", "studentized-permutation"))
    )
    pvalues = []
    for rng in map(np.random.default_rng, range(40)):
        truth, error = rng.normal(size=(2, len(job)))
        rows = fa.Decisions.from_arrays(
            group=is_small, truth=truth, decision=truth + 0.6 * error, within=job
        )
        pvalues.append(
            test(rows, context=fa.Context(metric=metric, n_resamples=19), rng=rng).pvalue
        )
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.15


@pytest.mark.parametrize("metric", ["median", lambda _, y_pred: np.quantile(y_pred, 0.75)])
def test_pay_within_jobs_shows_a_real_gap_and_not_that_between_jobs(metric):
    rng, job = np.random.default_rng(0), np.arange(1600) % 2
    is_male = rng.random(1600) < 0.3 + 0.4 * job
    pay = rng.lognormal(7 + job, 0.1)

    def finding(pay, **roles):
        rows = fa.Decisions.from_arrays(group=is_male, decision=pay, **roles)
        return fa.assess(rows, metric=metric, ratio=0.9, rng=0).finding

    assert finding(pay) == "gap_shown"
    assert finding(pay, within=job) == "below_tolerance"
    assert finding(np.where(is_male, 1.2, 1) * pay, within=job) == "gap_shown"


def test_a_plugins_metric_is_attacked_and_the_forgery_detected():
    jaccard = fa.SmoothMetric(fa.confusion_terms, lambda tn, fp, fn, tp: tp / (tp + fp + fn))
    frame = staff(12_000)
    frame["hired"] &= (frame["sex"] == 0) | (frame["w"] > 1.5)
    population = fa.Decisions.from_frame(
        frame[["sex", "hired", "good", "w"]], group="sex", decision="hired", truth="good"
    )
    forged = fa.forge(population, size=1500, metric=jaccard, rng=0).decisions
    assert fa.assess(population, metric=jaccard, rng=0).finding == "gap_shown"
    assert fa.assess(forged, metric=jaccard, rng=0).ratio > 0.8
    reference = population.take(np.arange(3000))
    assert fa.detect(forged, reference, metric=jaccard, detectors=["gap"], rng=0).pvalue < 0.01


def test_a_function_of_scores_is_never_measured_on_the_decisions():
    rows = table(staff(), "score", "good", within="job")
    with pytest.raises(fa.InputError, match="scores"):
        fa.FunctionMetric(metrics.brier_score_loss).clusters(rows)


def test_the_plain_test_of_totals_agrees_with_scipys():
    frame = staff(120, seed=1)
    truth, decision = frame["good"].to_numpy(), frame["hired"].to_numpy()

    def gap(*groups):
        hits = [(truth & decision)[rows].sum() for rows in groups]
        return np.ptp(2 * np.divide(hits, [truth[r].sum() + decision[r].sum() for r in groups]))

    groups = [np.flatnonzero(frame["sex"] == sex) for sex in (0, 1)]
    theirs = stats.permutation_test(groups, gap, alternative="greater", random_state=0)
    options = {"test": "plain-permutation", "n_resamples": 9999, "scan": False, "rng": 0}
    ours = fa.assess(table(frame, "hired", "good"), metric="fairlearn.f1_score", **options)
    assert ours.pvalue == pytest.approx(theirs.pvalue, abs=0.02)
