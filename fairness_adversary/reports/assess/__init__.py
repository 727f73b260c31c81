"""The words and tables of `assess`."""

from fairness_adversary.reports.assess.finding import state, tell
from fairness_adversary.reports.assess.sentences import SENTENCES
from fairness_adversary.reports.assess.tables import lay_out

__all__ = ["SENTENCES", "lay_out", "state", "tell"]
