"""Any function as a metric."""

import numpy as np
import pytest
from scipy import stats

import fairness_adversary as fa


def recall(y_true, y_pred):
    return y_true @ y_pred / y_true.sum() if y_true.any() else 0.0


def padded_recall(y_true, y_pred):
    return y_true @ y_pred / (y_true.sum() + 1e-9)


def mean_of_positives(y_true, y_score):
    return y_score[y_true == 1].mean() if y_true.any() else 0.0


def brier(y_true, y_score):
    return np.mean((y_true - y_score) ** 2)


def table(n=400, seed=0, **changes):
    rng = np.random.default_rng(seed)
    score = rng.random(n)
    given = {"group": np.arange(n) % 2, "truth": rng.random(n) < score, "score": score}
    return fa.Decisions.from_arrays(**given | {"decision": score > 0.4} | changes)


def test_a_function_agrees_with_the_built_in_rate():
    ours, built_in = (fa.assess(table(), metric=m, rng=0) for m in (recall, "true_positive_rate"))
    assert ours.gap == pytest.approx(built_in.gap)
    assert ours.pvalue == pytest.approx(built_in.pvalue, abs=0.12)
    assert ours.groups[0].interval == pytest.approx(built_in.groups[0].interval, abs=0.03)


@pytest.mark.parametrize("name", ["recall", "padded", "scores", "sklearn", "fairlearn"])
def test_a_stand_in_for_zero_over_zero_is_undefined(name):
    from fairlearn.metrics import true_positive_rate
    from sklearn.metrics import recall_score

    functions = {
        "recall": recall,
        "padded": padded_recall,
        "scores": mean_of_positives,
        "sklearn": lambda y_true, y_pred: recall_score(y_true, y_pred, zero_division=0),
        "fairlearn": lambda y_true, y_pred: true_positive_rate(y_true, y_pred, pos_label=1),
    }
    result = fa.assess(table(truth=np.arange(400) % 4 == 0), metric=functions[name], rng=0)
    assert [group.value is None for group in result.groups] == [False, True]
    assert (result.gap, result.pvalue, result.finding) == (None, None, "too_little_data")


def test_a_true_zero_stays_a_value():
    result = fa.assess(table(decision=np.arange(400) % 2 == 0), metric=recall, rng=0)
    assert [group.value for group in result.groups] == [1, 0]
    assert result.finding == "gap_shown"


def test_a_function_that_reads_the_truth_needs_one_even_at_half_selected():
    with pytest.raises(fa.InputError, match="truth"):
        decisions = table(truth=None, decision=np.arange(400) < 200)
        fa.assess(decisions, metric=lambda y_true, y_pred: np.mean(y_true == y_pred))


@pytest.mark.parametrize("truth", [None, [0, 1, 1, np.nan] * 100])
def test_a_function_that_ignores_the_truth_keeps_every_row(truth):
    result = fa.assess(table(truth=truth), metric=lambda _, y_pred: y_pred.mean(), n_resamples=19)
    assert [group.counted for group in result.groups] == [200, 200]
    assert result.gap == pytest.approx(fa.assess(table()).gap)


@pytest.mark.parametrize("n", [80, 300])
def test_a_mean_of_scores_gets_about_the_t_interval(n):
    decisions = table(n)
    (estimate, _) = fa.FunctionMetric(lambda _, y_score: y_score.mean()).estimates(decisions)
    theirs = stats.ttest_1samp(decisions.score[::2], 0).confidence_interval()
    assert 0.9 < np.ptp(estimate.bounds(0.025)) / np.ptp(theirs) < 1.35


def test_a_function_of_scores_finds_a_gap():
    decisions = table()
    score = np.where(decisions.group == 1, 1 - decisions.score, decisions.score)
    assert fa.assess(table(score=score), metric=brier, rng=0).pvalue < 0.001


def test_a_low_ratio_is_not_cleared_for_a_function():
    decision = np.concatenate([np.arange(2000) < 120, np.arange(2000) < 60])
    decisions = fa.Decisions.from_arrays(group=np.repeat([0, 1], 2000), decision=decision)
    result = fa.assess(decisions, metric=lambda _, y_pred: y_pred.mean(), n_resamples=99, rng=0)
    assert result.finding == "gap_shown"


@pytest.mark.parametrize("function", [lambda y: 0, lambda y, d: y.no_such, lambda y, d: "high", 3])
def test_a_broken_function_is_bad_input(function):
    with pytest.raises(fa.InputError):
        fa.assess(table(), metric=function)
