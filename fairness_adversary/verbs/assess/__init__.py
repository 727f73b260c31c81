"""`assess`: is this gap more than chance?"""

from fairness_adversary.verbs.assess.run import assess

__all__ = ["assess"]
