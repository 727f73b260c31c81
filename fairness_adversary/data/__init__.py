"""DataFrames to decisions: who was decided on, how, and what else is known of them."""

from fairness_adversary.data._align import align, match_rows
from fairness_adversary.data._decisions import Decisions
from fairness_adversary.data._files import read_decisions
from fairness_adversary.data._roles import Column, Roles

__all__ = ["Column", "Decisions", "Roles", "align", "match_rows", "read_decisions"]
