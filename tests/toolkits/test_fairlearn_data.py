"""fairlearn's data goes in as it comes, and comes back fit for its metrics."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn import metrics as flm
from sklearn.utils import Bunch

import fairness_adversary as fa

TABLE = fa.lending_table(rows=600, rng=0)
FEATURES = TABLE[["sex", "age", "income", "housing"]]
APPROVED = (TABLE["decision"] == "approved").astype(int)
DATA = {"y_true": TABLE["repaid"], "y_pred": APPROVED, "sensitive_features": TABLE["sex"]}
GAP = flm.demographic_parity_difference(**DATA)


@pytest.mark.parametrize(
    "data",
    [
        DATA,
        DATA | {"sample_weight": np.ones(600)},
        DATA | {"y_pred": 2 * APPROVED - 1},
        DATA | {"y_pred": APPROVED.set_axis(TABLE.index[::-1])},
        DATA | {"sensitive_features": {"sex": TABLE["sex"].to_numpy()}},
        tuple(DATA.values()),
        tuple(column.tolist() for column in DATA.values()),
        tuple(column.to_numpy() for column in DATA.values()),
        tuple(pl.Series(column.tolist()) for column in DATA.values()),
        (None, APPROVED, TABLE["sex"]),
    ],
)
def test_arrays_are_taken_as_they_come(data):
    assert fa.assess(data, n_resamples=19, rng=0).gap == pytest.approx(GAP)


def test_several_sensitive_features_intersect_and_come_back():
    data = DATA | {"sensitive_features": TABLE[["sex", "housing"]]}
    back = fa.to_dataset(fa.to_decisions(data), "fairlearn")
    assert len(fa.to_decisions(data).group_names) == 6
    assert flm.equalized_odds_difference(**back) == flm.equalized_odds_difference(**data)


def test_weights_and_control_features_take_their_roles_and_come_back():
    design = {"sample_weight": TABLE["age"], "control_features": TABLE["housing"]}
    for decisions in (fa.to_decisions(DATA | design), fa.to_decisions(DATA, **design)):
        back = fa.to_dataset(decisions.take([5, 1]), "fairlearn")
        assert decisions.roles.within == ("housing",)
        assert all(np.array_equal(back[key], design[key][[5, 1]]) for key in design)


def test_keywords_add_features_and_scores():
    decisions = fa.to_decisions(DATA, features=FEATURES, score=TABLE["score"])
    assert list(decisions.features) == ["age", "income", "housing"]
    assert np.array_equal(decisions.score, TABLE["score"])


@pytest.mark.parametrize(
    "dataset",
    [
        Bunch(data=FEATURES, target=TABLE["repaid"]),
        Bunch(data=FEATURES.to_numpy(), target=TABLE["repaid"], feature_names=list(FEATURES)),
        (FEATURES, TABLE["repaid"]),
    ],
)
def test_a_datasets_target_is_the_decision_or_else_the_truth(dataset):
    alone = fa.to_decisions(dataset, group="sex")
    predicted = fa.to_decisions(dataset, group=TABLE["sex"], decision=APPROVED)
    reference = fa.to_decisions(dataset, group="sex", decision=None)
    assert np.array_equal(alone.decision, TABLE["repaid"])
    assert np.array_equal(predicted.decision, APPROVED)
    assert np.array_equal(predicted.truth, TABLE["repaid"])
    assert list(predicted.features) == ["age", "income", "housing"]
    assert reference.decision is None


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Bunch(data=FEATURES, target=APPROVED), "group="),
        (DATA | {"sample_weight": -TABLE["age"]}, "weights"),
        (DATA | {"n_boot": 10}, "n_boot"),
        (DATA | {"y_pred": APPROVED[:10]}, "10 rows"),
        (DATA | {"y_pred": TABLE["decision"]}, "favourable"),
        (DATA | {"y_pred": TABLE["score"]}, "threshold"),
    ],
)
def test_data_that_would_be_misread_is_refused(data, message):
    with pytest.raises(fa.InputError, match=message):
        fa.assess(data)


def test_a_forged_benchmark_shows_fairlearn_the_gap_that_forge_reports():
    population = fa.Decisions.from_frame(
        TABLE, group="sex", decision="decision", favorable="approved"
    )
    forged = fa.forge(population, size=100, sampler="case-control", distances=(), rng=0)
    back = fa.to_dataset(forged.decisions, "fairlearn")
    assert flm.demographic_parity_difference(**back) == pytest.approx(forged.shown_gap)
    assert fa.to_decisions(back).truth is None
    with pytest.raises(ValueError):  # No stand-in for the truth may pass for one.
        flm.equalized_odds_difference(**back)


def test_the_way_back_follows_shuffled_groups():
    order = np.random.default_rng(0).permutation(600)
    back = fa.to_dataset(fa.to_decisions(DATA).with_groups_from(order), "fairlearn")
    assert np.array_equal(back["sensitive_features"], TABLE["sex"].to_numpy()[order])


def test_the_way_back_has_the_groups_that_were_read():
    frame = pd.DataFrame({0: ["f", "f", "F ", "m", "m", None], 1: [1, 0, 0, 1, 1, 0]})
    decisions = fa.Decisions.from_frame(frame, group=0, decision=1)
    back = fa.to_dataset(decisions, "fairlearn")
    assert flm.demographic_parity_difference(**back) == pytest.approx(2 / 3)
    assert fa.to_dataset(decisions.without_decisions(), "fairlearn")["y_pred"] is None
