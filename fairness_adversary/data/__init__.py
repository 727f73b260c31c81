"""DataFrames to decisions: who was decided on, how, and what else is known of them."""

from fairness_adversary.data._decisions import (
    Column,
    Decisions,
    Roles,
    align,
    match_rows,
    read_decisions,
)

__all__ = ["Column", "Decisions", "Roles", "align", "match_rows", "read_decisions"]
