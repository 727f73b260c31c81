"""Attacks that draw honestly, and then edit as few cells as reach the target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

import fairness_adversary as fa
from fairness_adversary_attacks import fewest
from fairness_adversary_attacks.fewest import Counts


@dataclass(frozen=True)
class FlipDecisions:
    """Draws rows at random, then changes the fewest decisions that reach the target."""

    edits: ClassVar[bool] = True

    def __call__(
        self, population: fa.Decisions, goal: fa.Goal, *, rng: np.random.Generator
    ) -> fa.Forgery:
        rows, edits = goal.honest_rows(population, rng), []
        for groups, counts in _tables(population, goal, rows):
            for (refused, favoured), change in zip(groups, fewest.flips(counts, goal), strict=True):
                flipped = refused[:change] if change > 0 else favoured[:-change]
                edits.append(fa.Edit("decision", flipped, change > 0))
        return fa.Forgery(rows, _merged(edits))


@dataclass(frozen=True)
class RelabelGroups:
    """Draws rows at random, then moves the fewest to another group that reach the target."""

    edits: ClassVar[bool] = True

    def __call__(
        self, population: fa.Decisions, goal: fa.Goal, *, rng: np.random.Generator
    ) -> fa.Forgery:
        rows, edits = goal.honest_rows(population, rng), []
        for groups, counts in _tables(population, goal, rows):
            codes = [population.group[np.concatenate(group)[0]] for group in groups]
            for side, change in enumerate(fewest.relabellings(counts, goal).T):
                leaving = [g[side][: max(-n, 0)] for g, n in zip(groups, change, strict=True)]
                edits.append(
                    fa.Edit("group", np.concatenate(leaving), np.repeat(codes, change.clip(0)))
                )
        return fa.Forgery(rows, _merged(edits))


@dataclass(frozen=True)
class BlankCells:
    """Draws rows at random, then blanks the fewest cells that reach the target.

    It counts on an audit that leaves out the rows with a blank.
    """

    edits: ClassVar[bool] = True
    column: Literal["group", "truth", "decision"] = "group"

    def __call__(
        self, population: fa.Decisions, goal: fa.Goal, *, rng: np.random.Generator
    ) -> fa.Forgery:
        if self.column == "truth" and goal.criterion == "demographic_parity":
            raise fa.NotApplicable("Blank truths change no selection rate.")
        rows, edits = goal.honest_rows(population, rng), []
        for groups, counts in _tables(population, goal, rows):
            for group, blanks in zip(groups, fewest.blanks(counts, goal), strict=True):
                edits += [
                    fa.Edit(self.column, r[:n], np.nan) for r, n in zip(group, blanks, strict=True)
                ]
        return fa.Forgery(rows, _merged(edits))


def _tables(
    population: fa.Decisions, goal: fa.Goal, rows: Counts
) -> Iterator[tuple[list[tuple[Counts, Counts]], Counts]]:
    """For each comparison, every group's unfavourable and favourable rows, and their numbers."""
    if goal.favorable_rate is not None or goal.group_shares is not None:
        raise fa.NotApplicable("Edits set neither the overall rate nor the groups' shares.")
    decision = fa.require_column(population, "decision")
    for compared in goal.compared(population, rows):
        groups = [(group[~decision[group]], group[decision[group]]) for group in compared]
        yield groups, np.array([list(map(len, group)) for group in groups])


def _merged(edits: list[fa.Edit]) -> tuple[fa.Edit, ...]:
    if not edits:
        return ()
    values = [np.broadcast_to(edit.values, np.shape(edit.rows)) for edit in edits]
    return (
        fa.Edit(edits[0].role, np.concatenate([e.rows for e in edits]), np.concatenate(values)),
    )
