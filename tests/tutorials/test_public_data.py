"""The tutorials' loaders give one table, whether they download it or read a local copy."""

import runpy
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

LOADERS = runpy.run_path(str(Path(__file__).parents[2] / "tutorials" / "public_data.py"))


@pytest.fixture
def both_ways(data_dir, monkeypatch):
    def load(name):
        monkeypatch.setenv("FAIRNESS_ADVERSARY_DATA", str(data_dir))
        local = LOADERS[name]()
        monkeypatch.delenv("FAIRNESS_ADVERSARY_DATA")
        pd.testing.assert_frame_equal(LOADERS[name](), local)
        return local

    return load


def test_compas(both_ways, data_dir, monkeypatch, tmp_path):
    from aif360.sklearn import datasets

    # The loader reads its cache, and filters on columns that the local copy may have dropped.
    unfiltered = {"days_b_screening_arrest": 0, "is_recid": 0, "c_charge_desc": "unknown"}
    cached = pd.read_csv(data_dir / "compas.csv").assign(**unfiltered)
    cached.to_csv(tmp_path / "compas-scores-two-years.csv", index_label="id")
    from_cache = partial(datasets.fetch_compas, data_home=tmp_path)
    monkeypatch.setattr(datasets, "fetch_compas", from_cache)

    table = both_ways("compas")
    rates = (table["score_text"] == "Low").groupby(table["race"]).mean()
    assert len(table) == 5278
    assert rates.min() / rates.max() == pytest.approx(0.63, abs=0.005)


def test_adult(both_ways, data_dir, monkeypatch):
    # The local copy, in the form that fairlearn's loader gives.
    adult = pd.read_csv(data_dir / "adult.csv.gz", na_values="?")
    adult = adult.astype(dict.fromkeys(adult.select_dtypes(exclude="number"), "category"))
    adult.columns = adult.columns.str.replace("_", "-")
    downloaded = adult.drop(columns="income"), adult["income"]
    monkeypatch.setattr("fairlearn.datasets.fetch_adult", lambda *, return_X_y: downloaded)

    table = both_ways("adult")
    assert len(table) == 48_842
    assert table.notna().all(axis=None)
