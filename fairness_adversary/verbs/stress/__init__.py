"""`stress`: how often is my audit fooled, and by what?"""

from fairness_adversary.verbs.stress.command import AuditCommand
from fairness_adversary.verbs.stress.run import stress

__all__ = ["AuditCommand", "stress"]
