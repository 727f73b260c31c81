"""Shapes of pay that invite a wrong verdict. The experiment has the same cases, in 1,000 runs."""

import importlib
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def cases(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")
    return importlib.import_module("hard_amounts")


def count(cases, name, runs):
    return sum(cases.CASES[name][1](np.random.default_rng(seed)) for seed in range(runs))


@pytest.mark.parametrize(
    ("name", "runs", "most"),
    [("strata", 10, 2), ("search", 12, 1), ("bands", 100, 11), ("bands-quartile", 30, 5)],
)
def test_wrong_verdicts_are_rare(cases, name, runs, most):
    assert count(cases, name, runs) <= most


@pytest.mark.parametrize("name", ["strata-fair", "strata-power", "search-power", "outlier"])
def test_right_verdicts_are_still_reached(cases, name):
    assert count(cases, name, 5) >= 4


def test_the_headline_says_what_it_supposes_and_what_stands_in_its_way(cases):
    rng = np.random.default_rng(0)
    assert "tails_supposed" in cases.small(rng, 3).codes
    group, pay = np.repeat(["a", "b"], 500), np.append(rng.normal(1000, 100, 999), 500_000)
    result = cases.fa.assess(cases.table(group, pay), ratio=0.9, rng=0)
    assert result.finding == "too_little_data" and "one_outlier" in result.codes
