"""A generated table, for the demo and for the manual's examples."""

import numpy as np
import pandas as pd

from fairness_adversary.checks import check_count
from fairness_adversary.seeds import RngLike


def lending_table(rows: int = 6000, *, rng: RngLike = None) -> pd.DataFrame:
    """Generated loan applications, decided by a model that marks women down.

    The group is `sex`, the decision `decision` ("approved" or "declined"), the model's `score`
    is high when favourable, and the truth is `repaid` (1 or 0), which does not depend on sex.

    Parameters
    ----------
    rows
        The number of applications.
    rng
        A seed or a NumPy generator. Without one, each call gives another table.
    """
    check_count("rows", rows, most=20_000_000)
    rng = np.random.default_rng(rng)
    female = rng.random(rows) < 0.45
    standing = rng.normal(size=rows)
    age = np.clip(20 + rng.gamma(4, 5, rows) + 3 * standing, 19, 80).round()
    income = np.exp(rng.normal(10.8 + 0.25 * standing, 0.35)).round(-2)
    credit_score = np.clip(rng.normal(685 + 45 * standing, 40), 300, 850).round()
    amount = np.clip(income * rng.gamma(3, 0.09, rows), 1000, None).round(-2)
    years = np.minimum(rng.exponential(6, rows), age - 18).round()
    housing = np.array(["rent", "mortgage", "own"])[
        np.digitize(0.6 * standing + rng.normal(size=rows), [-0.2, 1.1])
    ]
    merit = (
        (credit_score - 685) / 55
        + 0.9 * np.log(income / 50_000)
        - 2.5 * (amount / income - 0.27)
        + 0.04 * (years - 6)
        + 0.3 * (housing != "rent")
    )
    score = 1 / (1 + np.exp(-(merit + 0.45 - 1.0 * female)))
    return pd.DataFrame(
        {
            "application_id": [f"A{number:06d}" for number in range(1, rows + 1)],
            "sex": np.where(female, "female", "male"),
            "age": age.astype(int),
            "income": income.astype(int),
            "credit_score": credit_score.astype(int),
            "amount": amount.astype(int),
            "years_employed": np.where(rng.random(rows) < 0.05, np.nan, years),
            "housing": housing,
            "purpose": rng.choice(["car", "debt", "home", "study"], rows, p=[0.3, 0.4, 0.2, 0.1]),
            "score": score.round(4),
            "decision": np.where(score.round(4) >= 0.5, "approved", "declined"),
            "repaid": (rng.logistic(1.2 + merit) > 0).astype(int),
        }
    )
