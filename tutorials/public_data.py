"""The two public tables of the tutorials. Each is downloaded on first use, and then cached.

To work offline, set FAIRNESS_ADVERSARY_DATA to a folder that holds compas.csv and adult.csv.gz.
CONTRIBUTING.md describes those files.
"""

import os
from pathlib import Path

import pandas as pd

COMPAS_COLUMNS = ["race", "sex", "age_cat", "priors_count", "c_charge_degree", "score_text"]


def compas():
    """The 5,278 African-American and Caucasian defendants of ProPublica's analysis.

    Angwin, Larson, Mattu and Kirchner, Machine Bias, ProPublica, 2016.
    """
    if folder := os.environ.get("FAIRNESS_ADVERSARY_DATA"):
        table = pd.read_csv(Path(folder) / "compas.csv", usecols=COMPAS_COLUMNS)
    else:
        from aif360.sklearn.datasets import fetch_compas

        table = fetch_compas(usecols=COMPAS_COLUMNS).X
    table = table[table["race"].isin(["African-American", "Caucasian"])]
    return _plain(table[COMPAS_COLUMNS])


def adult():
    """48,842 census records, without the census's own weights.

    Becker and Kohavi, Adult, UCI Machine Learning Repository, 1996 (CC BY 4.0).
    """
    if folder := os.environ.get("FAIRNESS_ADVERSARY_DATA"):
        table = pd.read_csv(Path(folder) / "adult.csv.gz", na_values="?")
    else:
        from fairlearn.datasets import fetch_adult

        features, income = fetch_adult(return_X_y=True)
        table = features.assign(income=income).rename(columns=lambda name: name.replace("-", "_"))
    return _plain(table.drop(columns="fnlwgt"))


def _plain(table):
    """Numbers the rows from 0, and turns categories into text."""
    labels = table.select_dtypes(exclude="number").astype(object).fillna("unknown").astype(str)
    return table.assign(**{name: labels[name].to_numpy() for name in labels}).reset_index(drop=True)
