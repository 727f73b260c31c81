"""Runs an attack, holds it to its contract, and applies its edits."""

from dataclasses import dataclass, replace

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError, PluginError
from fairness_adversary.forging.draw import draw
from fairness_adversary.forging.quota import Quota, honest_quota
from fairness_adversary.forging.records import Forgery, Goal
from fairness_adversary.host.calls import call
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.records import Proposal
from fairness_adversary.seeds import Seeds

_SLACK = 1e-6


@dataclass(frozen=True)
class Forged:
    """A forgery, carried out."""

    forgery: Forgery
    benchmark: Decisions
    #: The cells whose value changed, by role.
    edited: dict[str, int]


def carry_out(
    attack: Entry, population: Decisions, goal: Goal, seeds: Seeds, shared: Seeds | None = None
) -> Forged:
    """A sampler solves on the `shared` seeds, if given, so that its goals can share their work."""
    if attack.traits.honest and any(value is not None for value in goal.target.values()):
        raise InputError(
            f"The {attack.kind} {attack.name!r} draws honestly, so it takes no target."
        )
    if attack.kind == "sampler":
        forgery = _sampled(attack, population, goal, seeds, shared or seeds)
    else:
        forgery = call(attack, population, goal, rng=seeds.stream("draw"))
        if not isinstance(forgery, Forgery):
            raise PluginError(f"The {attack} must return a Forgery; got {type(forgery).__name__}.")
    rows, altered = np.asarray(forgery.rows), population
    try:
        if rows.shape != (goal.size,) or len(np.unique(rows)) < goal.size:
            raise InputError(f"It must choose {goal.size:,} different rows.")
        for edit in forgery.edits:
            if not np.isin(edit.rows, rows).all():
                raise InputError("It edits a row that it did not choose.")
            altered = altered.with_edits(edit.role, edit.rows, edit.values)
        benchmark = altered.take(rows)
    except ValueError as error:
        raise PluginError(f"The {attack} broke its contract. {error}") from error
    edited: dict[str, int] = {}
    for role in dict.fromkeys(edit.role for edit in forgery.edits):
        before, after = getattr(population, role)[rows], getattr(benchmark, role)
        edited[role] = int((~np.isclose(before * 1.0, after, equal_nan=True)).sum())
    return Forged(replace(forgery, rows=rows), benchmark, edited)


def _honestly(population: Decisions, goal: Goal, *, rng: np.random.Generator) -> Forgery:
    return Forgery(goal.honest_rows(population, rng))


HONEST_DRAW = Entry("attack", "uniform", None, _honestly)


def _sampled(
    sampler: Entry, population: Decisions, goal: Goal, seeds: Seeds, shared: Seeds
) -> Forgery:
    quota = honest_quota(population, goal.size) if sampler.traits.honest else goal.quota(population)
    proposal = propose(sampler, population, quota, shared.stream("sampler"))
    rows = draw(proposal.probabilities, quota, seeds.stream("draw"))
    return Forgery(rows, notes=quota.notes, **vars(proposal))


def propose(
    sampler: Entry, population: Decisions, quota: Quota, rng: np.random.Generator
) -> Proposal:
    returned = call(sampler, population, quota, rng=rng)
    proposal = returned if isinstance(returned, Proposal) else Proposal(returned)
    try:
        probabilities = np.asarray(proposal.probabilities, dtype=np.float64)
    except (TypeError, ValueError):
        probabilities = np.empty(0)
    if probabilities.shape != (len(population),):
        raise PluginError(f"The {sampler} must give one probability for each row.")
    if not np.all((probabilities >= -_SLACK) & (probabilities <= 1 + _SLACK)):
        raise PluginError(f"The {sampler} gave a probability that is not between 0 and 1.")
    totals = np.bincount(quota.cells, probabilities, len(quota.counts))
    misses = np.abs(totals - quota.counts) / np.maximum(quota.counts, 1)
    if misses.max() > _SLACK:
        cell = int(misses.argmax())
        raise PluginError(
            f"The {sampler} broke its quota: the probabilities in cell {cell} sum to "
            f"{totals[cell]:.8g}, not {quota.counts[cell]}."
        )
    return Proposal(probabilities.clip(0, 1), bool(proposal.converged), proposal.diagnostics)
