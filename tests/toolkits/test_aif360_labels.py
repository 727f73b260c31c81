"""aif360's own dataset classes, on text labels, and the names that they give their groups."""

import numpy as np
import pandas as pd
import pytest
from aif360.datasets import AdultDataset, GermanDataset, StandardDataset
from aif360.metrics import BinaryLabelDatasetMetric

import fairness_adversary as fa

TABLE = fa.lending_table(rows=600, rng=0)
SIDES = {"privileged_groups": [{"sex": 1}], "unprivileged_groups": [{"sex": 0}]}
needs_pandas_2 = pytest.mark.skipif(
    not pd.__version__.startswith("2."), reason="aif360 0.6.1 fails on text labels in pandas 3"
)


def standard(maps=({1.0: "Man", 0.0: "Woman"},)):
    return StandardDataset(
        TABLE[["income", "repaid"]].assign(sex=(TABLE["sex"] == "male").astype(int)),
        label_name="repaid",
        favorable_classes=[1],
        protected_attribute_names=["sex"],
        privileged_classes=[[1]],
        metadata={"protected_attribute_maps": list(maps)},
    )


@pytest.fixture
def raw_files(monkeypatch):
    """The classes read files that aif360 does not ship, so they get generated rows instead."""
    male, good = TABLE["sex"] == "male", TABLE["decision"] == "approved"
    columns = {
        "age": TABLE["age"],
        "sex": np.where(male, "Male", "Female"),
        "race": np.resize(["White", "Black", "Other"], len(TABLE)),
        "income-per-year": np.where(good, ">50K", "<=50K"),
        "personal_status": np.where(male, "A91", "A92"),
        "credit": np.where(good, 1, 2),
    }

    def read_csv(path, names, **_):
        return pd.DataFrame({name: columns.get(name, 0) for name in names})

    monkeypatch.setattr(pd, "read_csv", read_csv)


def assert_measured_alike(dataset, man):
    theirs = BinaryLabelDatasetMetric(dataset, **SIDES).disparate_impact()
    decisions = fa.to_decisions(dataset, group="sex")
    for option in ("", ":privileged=1", f":privileged={man}"):
        ours = fa.assess(decisions, metric=f"aif360.disparate_impact{option}", n_resamples=19)
        assert ours.value == pytest.approx(theirs)
    assert decisions.group_names[1] == man
    assert fa.to_dataset(decisions, "aif360") == dataset


def test_groups_go_by_the_datasets_names_for_them():
    assert_measured_alike(standard(), "Man")


@needs_pandas_2
@pytest.mark.parametrize("kind", [AdultDataset, GermanDataset])
def test_the_stock_datasets_are_read_on_text_labels(raw_files, kind):
    assert_measured_alike(kind(), "Male")


@needs_pandas_2
def test_a_stock_dataset_with_other_attributes_keeps_each_map_with_its_own(raw_files):
    both = AdultDataset(
        protected_attribute_names=["sex", "race"], privileged_classes=[["Male"], ["White"]]
    )
    assert fa.to_decisions(both).group_names[1] == "Female & White"
    assert fa.to_decisions(both).attributes["race"][1] == ("Non-white", "White")


@needs_pandas_2
def test_a_file_becomes_a_frame_that_standard_dataset_takes(tmp_path):
    TABLE[["sex", "housing", "decision"]].to_csv(tmp_path / "loans.csv", index=False)
    roles = {"group": "sex", "decision": "decision", "favorable": "approved"}
    table = fa.read_decisions(tmp_path / "loans.csv", **roles)
    frame = table.to_frame()
    dataset = StandardDataset(
        frame, "decision", ["approved"], ["sex"], [["male"]], categorical_features=["housing"]
    )
    assert np.array_equal(fa.to_decisions(dataset).decision, table.decision)


@pytest.mark.parametrize(
    "maps", [[], [{1.0: "Man"}], [{0: "x", 1: "X"}], [{0: "a", 1: "b"}, {0: "c", 1: "d"}]]
)
def test_maps_that_do_not_fit_leave_the_codes(maps):
    assert fa.to_decisions(standard(maps)).group_names == ("0", "1")


def test_the_codes_still_name_the_groups_and_identify_the_table():
    named, plain = fa.to_decisions(standard()), fa.to_decisions(standard(maps=[]))
    assert named.fingerprint == plain.fingerprint  # A saved run holds it.
    for group in (1, "Man", ["Man"]):
        assert fa.to_decisions(standard(), keep_groups=group).group_names == ("Man",)
    for shares in ({0: 0.25, 1: 0.75}, {"Woman": 0.25, "Man": 0.75}):
        forged = fa.forge(named, size=40, sampler="case-control", group_shares=shares, distances=())
        assert forged.decisions.group.sum() == 30
    found = fa.detect(named.take(range(200)), plain, detectors=["gap"], rng=0)
    assert [group.name for group in found.groups] == ["0", "1"]
