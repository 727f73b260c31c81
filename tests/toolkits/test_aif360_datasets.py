"""Each class of aif360 dataset, and its metric objects, come in and go back."""

import numpy as np
import pandas as pd
import pytest
from aif360 import datasets
from aif360.datasets.multiclass_label_dataset import MulticlassLabelDataset
from aif360.metrics import BinaryLabelDatasetMetric, ClassificationMetric
from sklearn.metrics import mean_absolute_error

import fairness_adversary as fa

RNG = np.random.default_rng(0)
SEX, RACE = RNG.integers(2, size=400), RNG.integers(3, size=400)
TABLE = pd.DataFrame({"sex": SEX, "race": RACE, "x": RNG.normal(size=400)})
PAY = RNG.lognormal(10 + 0.2 * SEX, 0.3)
GRADES = RNG.binomial(3, 0.4 + 0.1 * SEX + 0.1 * RACE) + 1.0
GUESSES = np.where(RNG.random(400) < 0.7, GRADES, RNG.integers(1, 5, 400))
NAMES = {"label_names": ["y"], "protected_attribute_names": ["sex", "race"]}
#: They are not the dataset's own, and some rows are on neither.
SIDES = {
    "privileged_groups": [{"race": 0, "sex": 1}, {"race": 1}],
    "unprivileged_groups": [{"race": 2, "sex": 0}],
}


def assess(data, metric=None):
    return fa.assess(data, metric=metric, n_resamples=19, rng=0)


def values(data, metric=None):
    return [group.value for group in assess(data, metric).groups]


def by_sex(amounts):
    return pytest.approx([amounts[sex == SEX].mean() for sex in (0, 1)])


def relabelled(dataset, labels):
    prediction = dataset.copy(deepcopy=True)
    prediction.labels = np.reshape(labels, (-1, 1)).astype(float)
    return prediction


def regression(labels=PAY, table=TABLE, **keywords):
    return datasets.RegressionDataset(table.assign(y=labels), "y", ["sex"], [[1]], **keywords)


def multiclass():
    sides = {"favorable_label": [3, 4], "unfavorable_label": [1, 2]}
    return MulticlassLabelDataset(df=TABLE.assign(y=GRADES), **sides, **NAMES)


def binary():
    sides = {"favorable_label": 0, "unfavorable_label": 1}
    return datasets.BinaryLabelDataset(df=TABLE.assign(y=GRADES < 3), **sides, **NAMES)


def structured(labels=GRADES):
    return datasets.StructuredDataset(TABLE.assign(y=labels), **NAMES)


def test_a_regression_dataset_is_measured_as_scaled_unless_its_range_is_given():
    dataset = regression()
    assert values(dataset) == by_sex(dataset.labels)
    assert "scaled_labels" in assess(dataset).codes
    table = fa.to_decisions(dataset, label_range=(PAY.min(), PAY.max()))
    assert values(table) == by_sex(PAY)
    assert "scaled_labels" not in assess(table).codes
    assert fa.to_dataset(table, "aif360").labels == pytest.approx(dataset.labels)


@pytest.mark.parametrize("label_range", [(2, 1), 5, ("a", "b"), (0, np.inf)])
def test_a_label_range_has_two_ends(label_range):
    with pytest.raises(fa.InputError, match="label_range"):
        fa.to_decisions(regression(), label_range=label_range)


def test_a_regression_pair_must_share_its_scale():
    truth = regression()
    prediction = relabelled(truth, 0.8 * truth.labels)
    table = fa.to_decisions((truth, prediction), label_range=(PAY.min(), PAY.max()))
    assert table.score is None
    assert values(table, mean_absolute_error) == by_sex(0.2 * (PAY - PAY.min()))
    back = fa.to_dataset(table, "aif360-pair")
    assert values(back, mean_absolute_error) == by_sex(0.2 * truth.labels)
    with pytest.raises(fa.InputError, match="own range"):
        assess((truth, regression(PAY**2)))


def test_scaled_weights_are_a_doubt_until_the_true_ones_are_given():
    weights = np.random.default_rng(1).uniform(1, 2, 400)
    dataset, equal = (
        regression(table=TABLE.assign(w=w), instance_weights_name="w") for w in (weights, 3.0)
    )
    assert "scaled_weights" in assess(dataset).codes
    assert "scaled_weights" not in assess(fa.to_decisions(dataset, weight=weights)).codes
    assert values(equal) == by_sex(equal.labels)


@pytest.mark.parametrize("labels", [GRADES, PAY, GRADES > 2])
def test_a_structured_dataset_holds_whatever_its_labels_are(labels):
    assert values(fa.to_decisions(structured(labels), group="sex")) == by_sex(labels)


def test_a_structured_dataset_takes_favorable_and_a_choice_of_label():
    assert values(fa.to_decisions(structured(), group="sex", favorable=4)) == by_sex(GRADES == 4)
    both = datasets.StructuredDataset(TABLE.assign(y=GRADES, z=PAY), ["y", "z"], ["sex"])
    assert values(fa.to_decisions(both, decision="z")) == by_sex(PAY)
    with pytest.raises(fa.InputError, match="'y', 'z'"):
        assess(both)


def test_a_multiclass_dataset_is_yes_or_no_as_in_aif360_or_else_classes():
    pair = multiclass(), relabelled(multiclass(), GUESSES)
    theirs = ClassificationMetric(*pair, [{"sex": 0}], [{"sex": 1}]).average_odds_difference()
    table = fa.to_decisions(pair, group="sex")
    assert assess(table, "aif360.average_odds_difference").value == pytest.approx(theirs)
    classes = fa.to_decisions(pair, group="sex", decision_kind="class")
    assert values(classes) == by_sex(GRADES == GUESSES)


@pytest.mark.parametrize("make", [regression, multiclass, binary, structured])
def test_some_rows_go_back_as_the_same_class_with_the_same_labels(make):
    rows = list(range(0, 400, 3))
    back = fa.to_dataset(fa.to_decisions(make()).take(rows), "aif360")
    assert type(back) is type(make())
    assert back == make().subset(rows)


@pytest.mark.parametrize(("make", "labels"), [(binary, GUESSES < 3), (multiclass, GUESSES)])
@pytest.mark.parametrize(
    "name",
    [
        *("disparate_impact", "average_odds_difference", "equalized_odds_difference"),
        *("between_group_theil_index", "between_all_groups_theil_index"),
        "between_group_generalized_entropy_index",
    ],
)
def test_a_metric_object_brings_its_datasets_and_its_sides(make, labels, name):
    pair = make(), relabelled(make(), labels)
    theirs = ClassificationMetric(*pair, **SIDES)
    method = getattr(theirs, name)
    assert assess(theirs, f"aif360.{name}").value == pytest.approx(method())
    assert assess(pair, method).value == pytest.approx(method())


def test_a_metric_object_of_one_dataset_and_its_sides_in_an_audit():
    theirs = BinaryLabelDatasetMetric(binary(), **SIDES)
    impact = theirs.disparate_impact()
    assert assess(theirs, "aif360.disparate_impact").value == pytest.approx(impact)
    for step, passes in ((-1e-6, True), (1e-6, False)):
        ratio = min(impact, 1 / impact) + step
        audit = fa.find_component("audit", f"aif360-disparate-impact:ratio={ratio}")
        assert audit(fa.to_decisions(theirs)) is passes
    with pytest.raises(fa.InputError, match="grouped"):
        assess(fa.to_decisions(theirs, group="sex"), "aif360.disparate_impact")
