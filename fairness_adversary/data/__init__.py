"""DataFrames to decisions: who was decided on, how, and what else is known of them."""

from fairness_adversary.data.align import align
from fairness_adversary.data.decisions import Decisions
from fairness_adversary.data.files import read_decisions
from fairness_adversary.data.roles import Column, Roles

__all__ = ["Column", "Decisions", "Roles", "align", "read_decisions"]
