"""A toolkit's function gives what it gives on the user's own y_true and y_pred."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as flm
from sklearn import metrics as skm

import fairness_adversary as fa

RNG = np.random.default_rng(0)
GROUPS, WEIGHTS = RNG.choice(["a", "b"], 400), RNG.uniform(1, 3, 400)
TRUTH = (RNG.random(400) < 0.45).astype(int)
SCORES = (RNG.random(400) + 0.5 * TRUTH + 0.2 * (GROUPS == "a")) / 1.8
GUESS = (SCORES > 0.5).astype(int)
NUMBERS = [(0, 1), (1, 2), (-1, 1), (False, True)]
WITH_POS_LABEL = [
    *(flm.selection_rate, flm.false_negative_rate, flm.true_negative_rate),
    *(skm.recall_score, skm.precision_score, skm.f1_score, skm.jaccard_score),
    partial(skm.fbeta_score, beta=0.6),
]
OF_ANY_LABELS = [
    *(skm.accuracy_score, skm.balanced_accuracy_score, skm.matthews_corrcoef),
    *(partial(skm.f1_score, average="macro"), partial(skm.accuracy_score, normalize=False)),
]
OF_NUMBERS = [
    *(flm.mean_prediction, flm.selection_rate, skm.recall_score, skm.roc_auc_score),
    *(skm.mean_absolute_error, skm.mean_squared_error, skm.root_mean_squared_error),
    skm.mean_absolute_percentage_error,
]


def arrays(labels=(0, 1), **changes):
    y_true, y_pred = np.array(labels)[[TRUTH, GUESS]]
    return {"y_true": y_true, "y_pred": y_pred, "sensitive_features": GROUPS} | changes


def assess(data, metric, **options):
    return fa.assess(data, metric=metric, n_resamples=1, rng=0, **options)


def ours(table, metric):
    return [group.value for group in assess(table, metric).groups]


def theirs(function, data):
    return [
        function(*(data[key][own] for key in ("y_true", "y_pred")), **weights)
        for own in (group == GROUPS for group in "ab")
        for weights in [{key: data[key][own] for key in data.keys() & {"sample_weight"}}]
    ]


@pytest.mark.parametrize("favourable", [0, 1])
@pytest.mark.parametrize("labels", [*NUMBERS, ("denied", "approved")])
def test_each_group_has_the_functions_own_value(labels, favourable):
    data = arrays(labels)
    table = fa.to_decisions(data, favorable=labels[favourable])
    functions = [partial(f, pos_label=label) for f in WITH_POS_LABEL for label in labels]
    are_numbers = type(labels[0]) is int  # Older scikit-learn cannot subtract booleans.
    for function in (*functions, *OF_ANY_LABELS, *(OF_NUMBERS if are_numbers else ())):
        assert ours(table, function) == pytest.approx(theirs(function, data)), function


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1)])
@pytest.mark.parametrize(
    "function",
    [
        *(flm.demographic_parity_ratio, flm.equalized_odds_ratio, flm.equal_opportunity_difference),
        *(flm.precision_score_group_min, flm.mean_absolute_error_group_max),
        partial(flm.true_positive_rate_ratio, pos_label=1, method="to_overall"),
        flm.make_derived_metric(metric=flm.mean_prediction, transform="difference"),
    ],
)
def test_a_derived_metric_has_fairlearns_value_with_weights_too(function, labels):
    data = arrays(labels, sample_weight=WEIGHTS)
    table = fa.to_decisions(data, favorable=labels[0])
    assert assess(table, function).value == pytest.approx(function(**data))


def test_a_gap_in_the_recall_of_the_favourable_zeros_is_found():
    y_true, group = np.tile([0, 1], 2000), np.repeat(["a", "b"], 2000)
    missed = np.arange(4000) // 2 % 50 < np.where(group == "a", 2, 25)
    table = fa.to_decisions((y_true, y_true | missed, group), favorable=0)
    result = fa.assess(table, metric=partial(skm.recall_score, pos_label=0), rng=0)
    assert [group.value for group in result.groups] == pytest.approx([0.96, 0.5])
    assert result.finding == "gap_shown"


def test_a_flipped_rate_is_tested_as_a_rate():
    table = fa.to_decisions(arrays(sample_weight=WEIGHTS, control_features=TRUTH * 0), favorable=0)
    flipped, built_in = (assess(table, m) for m in (skm.recall_score, "true_negative_rate"))
    assert (flipped.pvalue, flipped.groups) == (built_in.pvalue, built_in.groups)


@pytest.mark.parametrize("favourable", [0, 1])
@pytest.mark.parametrize("function", [flm.selection_rate, skm.recall_score])
def test_the_adverse_ratio_is_only_for_favourable_decisions(function, favourable):
    table = fa.to_decisions(arrays(), favorable=favourable)
    good, bad = (partial(function, pos_label=label) for label in (favourable, 1 - favourable))
    assert assess(table, good).bar.adverse_ratio == 1.5
    assert assess(table, bad).bar.adverse_ratio is None
    with pytest.raises(fa.InputError, match="adverse"):
        assess(table, bad, adverse_ratio=1.5)


def test_a_plain_function_and_a_name_get_one_for_favourable():
    table = fa.to_decisions(arrays((1, 2)), favorable=1)
    expected = [1 - GUESS[group == GROUPS].mean() for group in "ab"]
    for metric in (lambda y_true, y_pred: y_pred.mean(), "fairlearn.selection_rate_ratio"):
        assert ours(table, metric) == pytest.approx(expected)


@pytest.mark.parametrize("function", [flm.selection_rate, skm.recall_score, skm.accuracy_score])
@pytest.mark.parametrize("truths", [("default", "repaid"), (0, 1)])
def test_labels_that_a_function_cannot_read_become_one_for_favourable(function, truths):
    data = arrays(("denied", "approved"), y_true=np.array(truths)[TRUTH])
    table = fa.to_decisions(data, favorable="approved", truth_favorable=truths[1])
    assert ours(table, function) == pytest.approx(theirs(function, arrays()))
    assert "labels_recoded" in assess(table, function).codes


def test_pos_label_names_a_side_of_a_table_with_more_labels():
    grades = np.where(GUESS, 0, RNG.integers(1, 3, 400))
    data = arrays(y_pred=grades, y_true=None)
    table, of_zeros = fa.to_decisions(data, favorable=0), partial(flm.selection_rate, pos_label=0)
    assert ours(table, of_zeros) == pytest.approx(theirs(of_zeros, arrays(y_pred=grades)))
    with pytest.raises(fa.InputError, match="pos_label"):
        assess(table, partial(flm.selection_rate, pos_label=1))


def test_a_label_that_is_never_predicted_is_known_from_the_truth():
    data = arrays((1, 2), y_pred=np.full(400, 2))
    assert ours(fa.to_decisions(data, favorable=2), flm.mean_prediction) == pytest.approx([2, 2])


def test_a_files_labels_are_numbers(tmp_path):
    data = arrays((-1, 1))
    pd.DataFrame(data).to_csv(tmp_path / "table.csv", index=False)
    roles = {"group": "sensitive_features", "decision": "y_pred", "truth": "y_true"}
    table = fa.read_decisions(tmp_path / "table.csv", **roles, favorable=-1)
    for function in (flm.mean_prediction, skm.precision_score):
        assert ours(table, function) == pytest.approx(theirs(function, data))


@pytest.mark.parametrize("favourable", [0, 1])
@pytest.mark.parametrize("function", [skm.roc_auc_score, skm.log_loss, skm.average_precision_score])
def test_a_function_of_scores_sees_the_truths_own_labels(function, favourable):
    data = arrays(y_pred=SCORES)
    table = fa.to_decisions(data, truth_favorable=favourable)
    assert ours(table, function) == pytest.approx(theirs(function, data))


@pytest.mark.parametrize("labels", NUMBERS)
@pytest.mark.parametrize(
    "function", [flm.mean_prediction, skm.mean_absolute_error, skm.mean_squared_error, skm.r2_score]
)
def test_scores_are_the_amounts_of_a_mean_or_an_error(function, labels):
    data = arrays(labels, y_pred=SCORES)
    table = fa.to_decisions(data, truth_favorable=labels[0])
    assert ours(table, function) == pytest.approx(theirs(function, data))


def test_scores_serve_by_name_in_a_dictionary_and_in_a_reference():
    data = arrays(y_pred=SCORES)
    means = theirs(flm.mean_prediction, data)
    assert ours(data | {"y_true": None}, "fairlearn.mean_prediction") == pytest.approx(means)
    functions = {"auc": skm.roc_auc_score, "error": skm.mean_absolute_error}
    for name, part in assess(data, functions).components.items():
        assert [g.value for g in part.groups] == pytest.approx(theirs(functions[name], data))
    found = fa.detect(arrays(y_pred=SCORES**2), data, metric=flm.mean_prediction, detectors=["gap"])
    assert found.estimated_gap == pytest.approx(np.ptp(means))


def test_scores_are_no_labels_for_a_rate():
    with pytest.raises(fa.InputError, match="threshold"):
        assess(arrays(y_pred=SCORES), flm.demographic_parity_difference)


@pytest.mark.parametrize("classes", [(0, 1, 2), (1, 2, 3), (-1, 1, 0), ("low", "mid", "top")])
def test_three_true_classes_of_which_two_are_predicted(classes):
    data = arrays(classes, y_true=np.array(classes)[np.where(np.arange(400) % 5, TRUTH, 2)])
    for function in (
        *(skm.accuracy_score, skm.balanced_accuracy_score, partial(skm.f1_score, average="macro")),
        partial(flm.selection_rate, pos_label=classes[1]),
    ):
        assert ours(data, function) == pytest.approx(theirs(function, data))
    assert ours(data, "accuracy") == pytest.approx(theirs(skm.accuracy_score, data))
