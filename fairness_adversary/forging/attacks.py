"""Runs an attack, holds it to its contract, and applies its edits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError, PluginError
from fairness_adversary.forging.draw import draw, draw_units
from fairness_adversary.forging.goal import Forgery, Goal
from fairness_adversary.forging.quota import Quota, honest_quota
from fairness_adversary.host.calls import call
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.records import Proposal
from fairness_adversary.host.registry import resolve
from fairness_adversary.seeds import RngLike, Seeds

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
    """Run an attack, check what it returns, and make the benchmark.

    A sampler gets the `shared` seeds, if there are any. It can then reuse its work for another
    goal.
    """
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
    forgery = replace(forgery, rows=(rows := np.asarray(forgery.rows)))
    try:
        # Whole units seldom add up to the size.
        is_sized = len(rows) == goal.size or (population.unit is not None and len(rows))
        if rows.ndim != 1 or not is_sized or not np.diff(np.sort(rows)).all():
            raise InputError(f"It must choose {goal.size:,} different rows.")
        if not all(np.isin(edit.rows, rows).all() for edit in forgery.edits):
            raise InputError("It edits a row that it did not choose.")
        benchmark = forgery.benchmark(population)
    except (ValueError, IndexError) as error:
        raise PluginError(f"The {attack} broke its contract. {error}") from error
    return Forged(forgery, benchmark, forgery.cells_edited(population))


def run_attack(attack: Any, population: Decisions, goal: Goal, *, rng: RngLike = None) -> Forgery:
    """Run an attack or a sampler as `forge` does, so that one attack can build on another.

    Parameters
    ----------
    attack
        Its name, or the component itself.
    population, goal, rng
        What an attack is called with.
    """
    return carry_out(resolve("attack", attack), population, goal, Seeds.from_rng(rng)).forgery


def _honestly(population: Decisions, goal: Goal, *, rng: np.random.Generator) -> Forgery:
    return Forgery(goal.honest_rows(population, rng))


HONEST_DRAW = Entry("attack", "uniform", None, _honestly)


def _sampled(
    sampler: Entry, population: Decisions, goal: Goal, seeds: Seeds, shared: Seeds
) -> Forgery:
    quota = honest_quota(population, goal.size) if sampler.traits.honest else goal.quota(population)
    proposal = propose(sampler, population, quota, shared.stream("sampler"))
    if population.unit is None:
        rows = draw(proposal.probabilities, quota, seeds.stream("draw"))
    else:
        rows = draw_units(
            proposal.probabilities, quota.cells, population.unit, seeds.stream("draw")
        )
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
