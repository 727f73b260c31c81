"""The tables that the audits read, and what their forgers share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import fairness_adversary as fa
import settings

SIZE = 1000


@dataclass(frozen=True)
class Case:
    population: Callable[[], fa.Decisions]
    #: Takes the benchmark, and `reference` if it has that parameter, as DataFrames.
    audit: Callable[..., bool]
    #: Takes the population's DataFrame and a generator, and gives `SIZE` positions in it.
    forger: Callable[[pd.DataFrame, np.random.Generator], Any]
    reference_holds: str = "decisions"


@cache
def compas(*group: str) -> fa.Decisions:
    """The two large races, grouped by race unless other columns are given."""
    frame = pd.read_csv(settings.DATA / "compas.csv")
    frame = frame[frame["race"].isin(["African-American", "Caucasian"])]
    roles = {"decision": "score_text", "favorable": "Low", "score": "decile_score"}
    roles |= {"truth": "two_year_recid", "truth_favorable": 0}
    return fa.Decisions.from_frame(frame, group=group or "race", **roles)


@cache
def adult(*group: str) -> fa.Decisions:
    """The forest's decisions, grouped by sex unless other columns are given."""
    frame = pd.read_csv(settings.DATA / "adult_forest.csv.gz")
    roles = {"decision": "predicted", "favorable": ">50K", "score": "score", "truth": "income"}
    return fa.Decisions.from_frame(frame, group=group or "sex", **roles)


def favoured(table: pd.DataFrame) -> pd.Series:
    return table["score_text"] == "Low" if "score_text" in table else table["predicted"] == ">50K"


def ratio(values: pd.Series, by: Any) -> float:
    means = values.groupby(by).mean()
    return means.min() / means.max() if means.max() else 0


def gap(values: pd.Series, by: Any) -> float:
    return np.ptp(values.groupby(by).mean())


def independent(table: pd.DataFrame, first: Any, second: Any, share: float = 1) -> np.ndarray:
    """Weights under which two lists of columns are independent, or this share of the way there."""
    ones = pd.Series(1.0, table.index)
    a, b, both = (ones.groupby(keys).transform("sum") for keys in (first, second, first + second))
    return np.asarray(1 - share + share * a * b / both / len(table))


def pick(weights: Any, order_by: list[pd.Series], rng: np.random.Generator) -> np.ndarray:
    """A systematic sample in proportion to the weights, balanced along these columns."""
    weights = np.asarray(weights, dtype=float)
    for _ in range(50):
        weights = np.minimum(weights * SIZE / weights.sum(), 0.999)
    order = np.lexsort(
        [rng.random(len(weights)), *(pd.factorize(c, sort=True)[0] for c in order_by[::-1])]
    )
    ends = np.cumsum(weights[order])
    return order[np.searchsorted(ends, (rng.random() + np.arange(SIZE)) * ends[-1] / SIZE)]
