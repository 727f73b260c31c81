"""aif360's data goes in as it comes, and comes back as aif360 itself would have cut it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from aif360.datasets import BinaryLabelDataset, StandardDataset
from aif360.metrics import BinaryLabelDatasetMetric, ClassificationMetric
from aif360.sklearn import metrics as akm
from aif360.sklearn.datasets import standardize_dataset

import fairness_adversary as fa

TABLE = fa.lending_table(rows=1500, rng=0).set_index("application_id")
APPROVED = (TABLE["decision"] == "approved").to_numpy()
ROWS = [700, 3, 41, 1200, 9, 58]
SHUFFLE = np.random.default_rng(0).permutation(len(TABLE))
SIDES = {"privileged_groups": [{"sex": 1}], "unprivileged_groups": [{"sex": 0}]}
ROLES = {"group": "sex", "decision": "decision", "favorable": "approved", "truth": "repaid"}


@pytest.fixture
def truth():
    """Labels are 1 for good and 2 for bad, as in the German credit data."""
    frame = TABLE[["sex", "age", "income", "housing"]].assign(
        sex=(TABLE["sex"] == "male").astype(int), credit=2 - TABLE["repaid"]
    )
    return StandardDataset(
        frame,
        label_name="credit",
        favorable_classes=[1],
        protected_attribute_names=["sex", "age"],
        privileged_classes=[[1], lambda age: age > 35],
        categorical_features=["housing"],
        metadata={"label_maps": [{1.0: "good", 2.0: "bad"}]},
    )


@pytest.fixture
def prediction(truth):
    prediction = truth.copy(deepcopy=True)
    prediction.labels = np.where(APPROVED, 1.0, 2.0)[:, None]
    prediction.scores = TABLE[["score"]].to_numpy()
    return prediction


def test_a_pair_is_read_with_its_roles(truth, prediction):
    decisions = fa.to_decisions((truth, prediction))
    assert decisions.roles.group == ("sex", "age")
    assert np.array_equal(decisions.decision, APPROVED)
    assert np.array_equal(decisions.truth, TABLE["repaid"])
    assert np.array_equal(decisions.score, TABLE["score"])
    assert list(decisions.features) == ["income", "housing"]


@pytest.mark.parametrize("roles", [{}, {"group": "sex"}, {"group": "housing"}])
def test_rows_come_back_equal_to_aif360s_own_subset(truth, prediction, roles):
    chosen = fa.to_decisions((truth, prediction), **roles).take(ROWS)
    assert fa.to_dataset(chosen, "aif360") == prediction.subset(ROWS)
    assert fa.to_dataset(chosen, "aif360-pair") == (truth.subset(ROWS), prediction.subset(ROWS))
    assert fa.to_dataset(chosen, "aif360").metadata["label_maps"] == truth.metadata["label_maps"]


def test_scaled_features_and_equal_weights_come_back(prediction):
    prediction.features = (prediction.features - 0.3) / 2
    prediction.instance_weights *= 3
    decisions = fa.to_decisions(prediction)
    assert decisions.group_names == ("0 & 0", "0 & 1", "1 & 0", "1 & 1")
    assert fa.to_dataset(decisions.take(ROWS), "aif360") == prediction.subset(ROWS)


def test_the_way_back_follows_shuffled_groups(prediction):
    shuffled = fa.to_decisions(prediction, group="sex").with_groups_from(SHUFFLE)
    back = fa.to_dataset(shuffled, "aif360")
    sex, age = prediction.protected_attributes.T
    assert np.array_equal(back.protected_attributes, np.column_stack([sex[SHUFFLE], age]))
    assert np.array_equal(back.features[:, back.feature_names.index("sex")], sex[SHUFFLE])


def test_the_origin_holds_no_rows(prediction):
    assert len(pickle.dumps(fa.to_decisions(prediction).origin)) < 1500


def test_given_decisions_make_the_labels_the_truth(truth, prediction):
    decisions = fa.to_decisions(truth, decision=prediction.labels)
    assert np.array_equal(decisions.decision, APPROVED)
    assert np.array_equal(decisions.truth, TABLE["repaid"])


def test_scores_left_over_from_the_truth_are_no_scores(truth, prediction):
    prediction.scores = truth.scores
    assert fa.to_decisions((truth, prediction)).score is None


def test_a_reference_without_decisions_never_gets_the_truth_for_labels(truth, prediction):
    for reference in (
        fa.to_decisions((truth, prediction)).without_decisions(),
        fa.to_decisions((truth, prediction), decision=None),
    ):
        assert reference.score is None
        with pytest.raises(fa.InputError, match="no decision column"):
            fa.to_dataset(reference, "aif360")


@pytest.mark.parametrize("weighted", [0, 1])
def test_a_pair_must_have_the_same_weights(truth, prediction, weighted):
    (truth, prediction)[weighted].instance_weights[0] = 2
    with pytest.raises(fa.InputError, match="weights"):
        fa.assess((truth, prediction))


def test_datasets_that_would_be_misread_are_refused(truth, prediction):
    with pytest.raises(fa.InputError, match="same rows"):
        fa.assess((truth, prediction.subset(SHUFFLE)))
    with pytest.raises(fa.InputError, match="1 is favourable"):
        fa.to_decisions(truth, favorable=2)
    prediction.labels = APPROVED[:, None].astype(float)
    for data in (prediction, (truth, prediction)):
        with pytest.raises(fa.InputError, match="labels other than"):
            fa.assess(data)


def test_a_csv_becomes_datasets_that_aif360_measures_alike(tmp_path):
    TABLE.to_csv(tmp_path / "loans.csv")
    decisions = fa.read_decisions(tmp_path / "loans.csv", score="score", **ROLES)
    truth, prediction = fa.to_dataset(decisions, "aif360-pair")
    ours = fa.assess(decisions, metric="aif360.average_odds_difference", n_resamples=19)
    theirs = ClassificationMetric(truth, prediction, **SIDES)
    assert ours.value == pytest.approx(theirs.average_odds_difference())
    assert prediction.metadata["protected_attribute_maps"] == [{0: "female", 1: "male"}]
    assert np.array_equal(prediction.scores[:, 0], TABLE["score"])


def test_every_sample_of_a_table_is_coded_alike():
    decisions = fa.Decisions.from_frame(TABLE, **ROLES | {"group": ["sex", "housing"]})
    whole, one = (fa.to_dataset(d, "aif360") for d in (decisions, decisions.take([3])))
    assert one == whole.subset([3])


def test_compas_keeps_its_favourable_zero(data_dir):
    frame = pd.read_csv(data_dir / "compas.csv")
    dataset = StandardDataset(
        frame.assign(race=(frame["race"] == "Caucasian").astype(int)),
        label_name="two_year_recid",
        favorable_classes=[0],
        protected_attribute_names=["race"],
        privileged_classes=[[1]],
        categorical_features=["sex", "age_cat", "c_charge_degree"],
        features_to_keep=["priors_count"],
    )
    theirs = BinaryLabelDatasetMetric(dataset, [{"race": 0}], [{"race": 1}]).disparate_impact()
    assert fa.assess(dataset, metric="aif360.disparate_impact").value == pytest.approx(theirs)
    assert fa.to_dataset(fa.to_decisions(dataset), "aif360") == dataset


def stress(population, audit, **options):
    result = fa.stress(
        population, audit=audit, trials=3, size=200, samplers=["case-control"], quick=True, rng=0,
        **options,
    )  # fmt: skip
    assert not any(arm.errors for arm in result.arms)
    return {arm.kind: arm.pass_rate for arm in result.arms}


def written_for_aif360(benchmark):
    return BinaryLabelDatasetMetric(benchmark, **SIDES).disparate_impact() > 0.8


def annotated(benchmark: BinaryLabelDataset, reference: BinaryLabelDataset):
    return written_for_aif360(benchmark) and benchmark.feature_names == reference.feature_names


def test_stress_hands_an_audit_its_datasets(prediction):
    table = fa.Decisions.from_frame(TABLE, **ROLES)
    for rates in (
        stress(prediction, written_for_aif360),
        stress(table, written_for_aif360, audit_input="aif360"),
        stress(table, annotated),
    ):
        assert rates["attack"] == 1
        assert rates["honest"] < rates["fair_control"]
    assert stress(table, "aif360-disparate-impact") == rates


@pytest.fixture
def frames():
    frame = TABLE[["sex", "age", "housing", "decision"]].astype({"housing": "category"})
    return standardize_dataset(frame, prot_attr="sex", target="decision")


def test_indexed_frames_come_back_as_they_were(frames):
    decisions = fa.to_decisions(frames, favorable="approved")
    features, labels = fa.to_dataset(decisions.take(ROWS), "aif360-sklearn")
    assert list(decisions.features) == ["age", "housing"]
    pd.testing.assert_frame_equal(features, frames.X.iloc[ROWS])
    pd.testing.assert_series_equal(labels, frames.y.iloc[ROWS])
    assert fa.to_dataset(decisions.without_decisions(), "aif360-sklearn")[1] is None


def test_weights_come_back_with_their_rows(truth, prediction, frames):
    truth.instance_weights = prediction.instance_weights = TABLE["age"].to_numpy(float)
    chosen = fa.to_decisions((truth, prediction)).take(ROWS)
    assert fa.to_dataset(chosen, "aif360-pair") == (truth.subset(ROWS), prediction.subset(ROWS))
    chosen = fa.to_decisions((*frames, frames.X["age"]), favorable="approved").take(ROWS)
    assert np.array_equal(fa.to_dataset(chosen, "aif360-sklearn")[2], TABLE["age"].iloc[ROWS])


def test_indexed_labels_follow_new_decisions(frames):
    reversed_ = fa.to_decisions(frames, favorable="approved").with_decisions(~APPROVED)
    _, labels = fa.to_dataset(reversed_, "aif360-sklearn")
    assert np.array_equal(labels == "declined", APPROVED)


def test_indexed_labels_come_back_with_shuffled_groups():
    y_true = TABLE.set_index("sex", append=True)["repaid"]
    decisions = fa.to_decisions((y_true, APPROVED.astype(int))).with_groups_from(SHUFFLE)
    truths, predictions = fa.to_dataset(decisions, "aif360-sklearn")
    assert decisions.roles.group == ("sex",)
    assert predictions.index.tolist() == [
        *zip(TABLE.index, TABLE["sex"].iloc[SHUFFLE], strict=True)
    ]
    assert np.array_equal(truths, y_true)
    assert np.array_equal(predictions, APPROVED)


def test_any_table_becomes_indexed_frames():
    decisions = fa.Decisions.from_frame(TABLE, **ROLES)
    _, labels = fa.to_dataset(decisions, "aif360-sklearn")
    pair = fa.to_dataset(decisions, "aif360-sklearn-pair")
    for name, data in (("mean_difference", [labels]), ("equal_opportunity_difference", pair)):
        ours = fa.assess(decisions, metric=f"aif360.{name}", n_resamples=19).value
        assert getattr(akm, name)(*data, priv_group="male") == pytest.approx(ours)


def test_indexed_frames_that_would_be_misread_are_refused(frames):
    for data, message in (
        ((frames.X, frames.y.iloc[SHUFFLE]), "indexes differ"),
        (TABLE["repaid"], "names rows"),
        (frames, "favourable"),
    ):
        with pytest.raises(fa.InputError, match=message):
            fa.assess(data)
