"""The plugin's numbers are fairlearn's own, and its functions are recognised."""

from dataclasses import replace
from functools import partial, wraps

import numpy as np
import pytest
from fairlearn import metrics as flm
from sklearn import metrics as skm

import fairness_adversary as fa
from fairness_adversary.host.toolkits import metric_and_table

SUMMARIES = [
    name
    for name in flm.__all__
    if name.endswith(("_difference", "_ratio", "_group_min", "_group_max"))
    and not name.startswith(("r2_score", "log_loss", "roc_auc"))
]
to_metric = fa.find_component("dataset", "fairlearn").to_metric


def arrays(seed=0, rows=300):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=rows)
    truth = rng.random(rows) < 0.4 + 0.1 * group
    decision = rng.random(rows) < 0.2 + 0.3 * truth + 0.15 * group
    return {
        "y_true": truth.astype(int),
        "y_pred": decision.astype(int),
        "sensitive_features": np.array(["a", "b", "c"])[group],
    }


def assess(data, metric):
    return fa.assess(data, metric=metric, n_resamples=19, rng=0)


@pytest.mark.parametrize("name", SUMMARIES)
def test_value_is_fairlearns_by_name_and_by_function(name):
    function = getattr(flm, name)
    result = assess(arrays(), f"fairlearn.{name}")
    assert result.value == pytest.approx(function(**arrays()))
    by_function = assess(arrays(), function)
    assert (by_function.metric, by_function.pvalue) == (result.metric, result.pvalue)
    assert by_function.value == pytest.approx(result.value)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (flm.demographic_parity_difference, {"method": "to_overall"}),
        (flm.demographic_parity_ratio, {"method": "to_overall"}),
        (flm.equalized_odds_difference, {"agg": "mean"}),
        (flm.equalized_odds_ratio, {"agg": "mean", "method": "to_overall"}),
        (flm.false_positive_rate_ratio, {"method": "to_overall"}),
        (flm.true_positive_rate_difference, {"pos_label": 0}),
        (flm.make_derived_metric(metric=skm.matthews_corrcoef, transform="difference"), {}),
    ],
)
def test_keywords_and_derived_metrics_are_honoured(function, options):
    metric = to_metric(partial(function, **options))
    assert metric.figure(fa.to_decisions(arrays())) == pytest.approx(
        function(**arrays(), **options)
    )


@pytest.mark.parametrize("function", [flm.roc_auc_score_group_min, flm.log_loss_group_max])
def test_a_metric_of_scores_reads_the_score_or_else_y_pred(function):
    labelled = arrays()
    score = 0.7 * np.random.default_rng(1).random(300) + 0.3 * labelled["y_true"]
    scored = labelled | {"y_pred": score}
    for ours, theirs in (
        (fa.to_decisions(labelled, score=score), scored),
        (fa.to_decisions(scored, threshold=0.4), scored),
        (scored, scored),
        (labelled, labelled),
    ):
        entry, table = metric_and_table(function, ours)
        assert entry.traits.figure(table) == pytest.approx(function(**theirs))


WEIGHTS = np.random.default_rng(2).lognormal(size=300)


@pytest.mark.parametrize("name", [name for name in SUMMARIES if not name.startswith("f1")])
def test_weighted_value_is_fairlearns(name):
    data, function = arrays() | {"sample_weight": WEIGHTS}, getattr(flm, name)
    assert assess(data, function).value == pytest.approx(function(**data))
    assert function(**data) != pytest.approx(function(**arrays()))


def test_the_least_f1_is_weighted_too():
    data, function = arrays() | {"sample_weight": WEIGHTS}, flm.f1_score_group_min
    assert assess(data, function).value == pytest.approx(function(**data))


@pytest.mark.parametrize(
    "function",
    [
        *(flm.selection_rate, flm.mean_prediction, flm.true_positive_rate, flm.true_negative_rate),
        *(flm.false_positive_rate, flm.false_negative_rate, skm.accuracy_score, skm.recall_score),
        *(skm.precision_score, skm.balanced_accuracy_score, skm.f1_score, skm.zero_one_loss),
        *(skm.mean_absolute_error, skm.mean_squared_error),
        partial(skm.precision_score, zero_division=0, pos_label=1, average="binary"),
        partial(skm.recall_score, average="macro"),
        partial(skm.balanced_accuracy_score, adjusted=True),
        partial(skm.roc_auc_score, max_fpr=0.1),
    ],
)
def test_a_known_function_measures_each_group_as_it_does_itself(function):
    data = arrays()
    masks = [data["sensitive_features"] == group for group in "abc"]
    expected = [function(data["y_true"][mask], data["y_pred"][mask]) for mask in masks]
    assert [group.value for group in assess(data, function).groups] == pytest.approx(expected)


def test_equal_weights_on_a_function_change_nothing():
    weighted = partial(skm.recall_score, sample_weight=np.full(300, 2.0))
    assert assess(arrays(), weighted).groups == assess(arrays(), "true_positive_rate").groups


@wraps(skm.recall_score)
def namesake(y_true, y_pred):
    return 0.5


@pytest.mark.parametrize(
    "function",
    [
        partial(skm.recall_score, [0, 1]),
        namesake,
        fa.Rate(("tp",)),
    ],
)
def test_anything_with_another_meaning_is_not_mapped(function):
    assert to_metric(function) is None


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (partial(flm.selection_rate, pos_label="approved"), "favorable="),
        (partial(flm.selection_rate, sample_weight=np.arange(1, 301)), "weights"),
        (partial(flm.demographic_parity_ratio, sample_weight=np.arange(1, 301)), "weights"),
        (partial(skm.matthews_corrcoef, sample_weight=np.arange(1, 301)), "weights"),
        (partial(flm.demographic_parity_ratio, sensitive_features=[0] * 300), "sensitive_features"),
        (partial(flm.demographic_parity_ratio, method="nearest"), "to_overall"),
    ],
)
def test_what_cannot_be_honoured_is_refused(metric, message):
    with pytest.raises(fa.InputError, match=message):
        assess(arrays(), metric)


def test_a_group_without_positives_has_no_value_where_fairlearn_says_zero():
    data = arrays()
    data["y_true"][data["sensitive_features"] == "a"] = 0
    assert flm.equal_opportunity_ratio(**data) == 0
    assert assess(data, flm.equal_opportunity_ratio).value is None


@pytest.mark.parametrize("metric", ["fairlearn.equalized_odds_ratio", flm.equalized_odds_ratio])
def test_detect_reports_the_value_in_each_table(metric):
    result = fa.detect(arrays(), arrays(1), metric=metric, detectors=["gap"], rng=0)
    assert result.metric == "fairlearn.equalized_odds_ratio"
    assert (result.shown_value, result.reference_value) == pytest.approx(
        (flm.equalized_odds_ratio(**arrays()), flm.equalized_odds_ratio(**arrays(1)))
    )


def two_groups(truth, decision):
    half = len(truth) // 2
    return {"y_true": truth, "y_pred": decision, "sensitive_features": ["a"] * half + ["b"] * half}


@pytest.mark.parametrize("criterion", ["demographic_parity", "equal_opportunity", "equalized_odds"])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_four_fifths_turns_at_fairlearns_ratio(criterion, weights):
    data = arrays() | {"sample_weight": weights}
    audit, decisions = fa.find_component("audit", "four-fifths"), fa.to_decisions(data)
    ratio = getattr(flm, f"{criterion}_ratio")(**data)
    assert replace(audit, ratio=ratio - 1e-12)(decisions, criterion=criterion)
    assert not replace(audit, ratio=ratio + 1e-6)(decisions, criterion=criterion)


def test_four_fifths_passes_a_perfect_classifier_as_fairlearn_does():
    data = two_groups([0, 1] * 4, [0, 1] * 4)
    assert flm.equalized_odds_ratio(**data) == 1
    audit = fa.find_component("audit", "four-fifths")
    assert audit(fa.to_decisions(data), criterion="equalized_odds")


def test_four_fifths_never_passes_for_want_of_a_number():
    audit = fa.find_component("audit", "four-fifths")
    nobody_favoured = fa.to_decisions(two_groups([0, 1] * 4, [0] * 8))
    no_negatives = fa.to_decisions(two_groups([1] * 8, [0, 1] * 4))
    words = fa.to_decisions(two_groups([1] * 8, ["good"] * 5 + ["bad"] * 3), favorable="good")
    assert not audit(nobody_favoured)
    assert not audit(no_negatives, criterion="equalized_odds")
    assert not audit(words)
    with pytest.raises(fa.InputError, match="two groups"):
        audit(words.take([0, 1]))
