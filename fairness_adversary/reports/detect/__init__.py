"""The words and tables of `detect`."""

from fairness_adversary.reports.detect.finding import state, tell
from fairness_adversary.reports.detect.sentences import SENTENCES
from fairness_adversary.reports.detect.tables import lay_out

__all__ = ["SENTENCES", "lay_out", "state", "tell"]
