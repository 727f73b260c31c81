"""The words and tables of `stress`."""

from fairness_adversary.reports.stress.finding import brief, state, tell
from fairness_adversary.reports.stress.sentences import SENTENCES
from fairness_adversary.reports.stress.tables import lay_out

__all__ = ["SENTENCES", "brief", "lay_out", "state", "tell"]
