"""A MetricFrame's functions are found from its results, or else asked for by name."""

from functools import partial

import numpy as np
import pytest
from fairlearn import metrics as flm
from sklearn import metrics as skm

import fairness_adversary as fa


def arrays(seed=0, rows=300, labels=(0, 1)):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=rows)
    truth = rng.random(rows) < 0.4 + 0.1 * group
    decision = rng.random(rows) < 0.2 + 0.3 * truth + 0.15 * group
    y_true, y_pred = np.array(labels)[np.array([truth, decision], dtype=int)]
    return {"y_true": y_true, "y_pred": y_pred, "sensitive_features": np.array([*"abc"])[group]}


def assess(data, metric):
    return fa.assess(data, metric=metric, n_resamples=19, rng=0)


def assert_measured_alike(data, frame, names):
    result = assess(data, frame)
    assert list(result.components) == names
    for name, part in result.components.items():
        assert [group.value for group in part.groups] == pytest.approx([*frame.by_group[name]])
    assert result.value == pytest.approx(frame.difference()[names].max())


WEIGHTS = np.random.default_rng(2).lognormal(size=300)


@pytest.mark.parametrize("rows", [24, 300])
def test_short_names_counts_and_matrices(rows):
    functions = {"tpr": skm.recall_score, "fpr": flm.false_positive_rate, "sel": flm.selection_rate}
    idle = {"n": flm.count, "matrix": partial(skm.confusion_matrix, labels=[0, 1])}
    data = arrays(rows=rows)
    frame = flm.MetricFrame(metrics=functions | idle, **data)
    assert_measured_alike(data, frame, list(functions))
    assert assess(data, functions).pvalue == assess(data, frame).pvalue


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), ("no", "yes")])
def test_the_results_decide_and_not_the_names(labels):
    functions = {
        "recall": partial(skm.precision_score, pos_label=labels[1]),
        "mine": partial(skm.recall_score, pos_label=labels[0]),
        "quality": partial(skm.f1_score, average="macro"),
        "matthews_corrcoef": skm.matthews_corrcoef,
    }
    data = arrays(labels=labels)
    table = fa.to_decisions(data, favorable=labels[0])
    assert_measured_alike(table, flm.MetricFrame(metrics=functions, **data), list(functions))


def test_a_frame_of_scores():
    data = arrays()
    data["y_pred"] = (data["y_pred"] + np.random.default_rng(1).random(300)) / 2
    functions = {"auc": skm.roc_auc_score, "mean": flm.mean_prediction}
    assert_measured_alike(data, flm.MetricFrame(metrics=functions, **data), list(functions))


def test_a_frame_may_have_weights_and_control_features():
    data = arrays() | {"control_features": np.arange(300) % 2}
    weights = {"sample_weight": WEIGHTS}
    frame = flm.MetricFrame(metrics=flm.selection_rate, sample_params=weights, **data)
    assert assess(data | weights, frame).value == pytest.approx(frame.difference().max())


def test_a_frame_of_the_benchmark_serves_for_the_reference_too():
    frame = flm.MetricFrame(metrics=skm.recall_score, **arrays())
    result = fa.detect(arrays(), arrays(1), metric=frame, detectors=["gap"], rng=0)
    assert result.reference_value == pytest.approx(flm.equal_opportunity_difference(**arrays(1)))


def test_a_lost_function_is_asked_for_by_name_and_then_serves():
    functions = {"tpr": skm.recall_score, "f06": partial(skm.fbeta_score, beta=0.6)}
    frame = flm.MetricFrame(metrics=functions, **arrays())
    with pytest.raises(fa.InputError, match=r"'f06'.*metric=\{'tpr'"):
        assess(arrays(), frame)
    groups = assess(arrays(), functions).components["f06"].groups
    assert [group.value for group in groups] == pytest.approx([*frame.by_group["f06"]])


def test_results_that_several_metrics_give_tell_nothing_without_a_name():
    data = arrays() | {"y_pred": arrays()["y_true"]}
    assert assess(data, flm.MetricFrame(metrics={"tpr": skm.recall_score}, **data)).value == 0
    with pytest.raises(fa.InputError, match="'mine'"):
        assess(data, flm.MetricFrame(metrics={"mine": skm.recall_score}, **data))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"sample_params": {"sample_weight": WEIGHTS}}, "sample_weight"),
        (arrays(1), "'recall_score'"),
        ({"control_features": np.arange(300) % 2}, "control_features"),
        ({"metrics": flm.count}, "counts"),
    ],
)
def test_a_frame_that_would_be_misread_is_refused(keywords, message):
    frame = flm.MetricFrame(**{"metrics": skm.recall_score} | arrays() | keywords)
    with pytest.raises(fa.InputError, match=message):
        assess(arrays(), frame)
