"""fairlearn's datasets and metrics, and its four-fifths rule as a stock audit."""

import fairness_adversary as fa
from fairness_adversary_fairlearn.audits import FourFifths

__all__ = ["FourFifths"]


@fa.hookimpl
def fairness_audits() -> dict[str, object]:
    return {"four-fifths": FourFifths()}
