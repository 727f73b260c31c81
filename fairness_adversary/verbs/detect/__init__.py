"""`detect`: can I trust the sample that I was handed?"""

from fairness_adversary.verbs.detect.run import detect

__all__ = ["detect"]
