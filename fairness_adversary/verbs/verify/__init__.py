"""`draw` and `verify`: an audit that no choice of rows can fool."""

from fairness_adversary.verbs.verify.drawing import draw
from fairness_adversary.verbs.verify.run import verify

__all__ = ["draw", "verify"]
