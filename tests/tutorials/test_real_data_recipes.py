"""Runs the index's recipes for Adult and COMPAS, with local copies in place of the downloads."""

import re
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import fairness_adversary as fa

INDEX = Path(__file__).parents[2] / "tutorials" / "README.md"
ADULT, COMPAS, SPLIT = re.findall(r"```python\n(.*?)```", INDEX.read_text("utf-8"), re.DOTALL)


def tables_from(recipe):
    variables = {}
    exec(recipe + SPLIT, variables)
    return variables["population"], variables["reference"]


def test_adult(data_dir, monkeypatch):
    adult = pd.read_csv(data_dir / "adult.csv.gz", na_values="?", nrows=14_000)
    adult = adult.astype(dict.fromkeys(adult.select_dtypes(exclude="number"), "category"))
    downloaded = adult.drop(columns="income"), adult["income"]
    monkeypatch.setattr("fairlearn.datasets.fetch_adult", lambda *, return_X_y: downloaded)
    population, reference = tables_from(ADULT)
    assert (len(population), len(reference)) == (3000, 1000)
    assert fa.assess(population, rng=0).gap == pytest.approx(0.18, abs=0.06)


def test_compas(data_dir, monkeypatch, tmp_path):
    from aif360.sklearn import datasets

    # The loader reads its cache, and filters on columns that the local copy may have dropped.
    unfiltered = {"days_b_screening_arrest": 0, "is_recid": 0, "c_charge_desc": "unknown"}
    compas = pd.read_csv(data_dir / "compas.csv").assign(**unfiltered)
    compas.to_csv(tmp_path / "compas-scores-two-years.csv", index_label="id")
    from_cache = partial(datasets.fetch_compas, data_home=tmp_path)
    monkeypatch.setattr(datasets, "fetch_compas", from_cache)
    population, reference = tables_from(COMPAS)
    assert len(population) + len(reference) == 5278
    assert fa.assess(population, rng=0).gap == pytest.approx(0.245, abs=0.03)
