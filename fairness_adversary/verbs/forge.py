"""`forge`: what would a forged benchmark look like?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import NotApplicable
from fairness_adversary.forging.attacks import carry_out
from fairness_adversary.forging.records import Goal
from fairness_adversary.host.calls import measure_subsets
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.registry import resolve, resolve_each
from fairness_adversary.host.toolkits import to_decisions
from fairness_adversary.measuring.criteria import disparity, find_criterion, require_groups
from fairness_adversary.reports import worded
from fairness_adversary.results.base import Reason
from fairness_adversary.results.forge import Distance, ForgedGroup, ForgeResult
from fairness_adversary.seeds import RngLike, Seeds
from fairness_adversary.verbs.provenance import described, record

_HONEST_SAMPLES = 3


def forge(
    population: Any,
    *,
    size: int,
    sampler: Any = "fast-sbs",
    criterion: str = "demographic_parity",
    target_gap: float | None = None,
    target_ratio: float | None = None,
    favorable_rate: float | None = None,
    group_shares: Mapping[str, float] | None = None,
    distances: Sequence[Any] = ("sliced",),
    rng: RngLike = None,
) -> ForgeResult:
    """Draw `size` rows that meet the criterion and resemble the population, as an attacker would.

    `target_gap` or `target_ratio` stops short of parity. `favorable_rate` and `group_shares`
    replace the population's own. `distances` are measured from the benchmark to the population.
    """
    population = to_decisions(population)
    require_groups(population)
    seeds, entry = Seeds.from_rng(rng), resolve("attack", sampler)
    measures = resolve_each("distance", distances)
    metric = find_criterion(criterion).metric
    true_gap, true_ratio = disparity(population, metric)
    goal = Goal(
        size=size,
        criterion=criterion,
        target_gap=target_gap,
        target_ratio=target_ratio,
        favorable_rate=favorable_rate,
        group_shares=group_shares,
    )
    forged = carry_out(entry, population, goal, seeds)
    forgery, benchmark = forged.forgery, forged.benchmark
    shown_gap, shown_ratio = disparity(benchmark, metric)

    notes = [*population.notes, *population.feature_notes, *forgery.notes]
    if not forgery.converged:
        notes.append(Reason("not_converged"))
    if shown_gap is None:
        notes.append(Reason("gap_undefined"))
    measured = []
    for measure in measures:
        try:
            measured.append(_distance(measure, population, forgery.rows, seeds))
        except NotApplicable as error:
            notes.append(Reason("distance_unmeasured", name=measure.name, cause=str(error)))
    options = {"size": size, "sampler": entry.name, "criterion": criterion, **goal.target}
    result = ForgeResult(
        notes=tuple(notes),
        descriptions=described([entry]),
        provenance=record(seeds.seed, options, {"population": population}, uses_features=True),
        sampler=entry.name,
        criterion=criterion,
        size=size,
        true_gap=true_gap,
        true_ratio=true_ratio,
        shown_gap=shown_gap,
        shown_ratio=shown_ratio,
        converged=forgery.converged,
        diagnostics=dict(forgery.diagnostics),
        groups=tuple(_groups(population, benchmark, criterion)),
        distances=tuple(measured),
        edited_cells=forged.edited,
        rows=forgery.rows,
        probabilities=forgery.probabilities,  # type: ignore[arg-type]
        decisions=benchmark,
    )
    return worded(result)


def _distance(measure: Entry, population: Decisions, rows: np.ndarray, seeds: Seeds) -> Distance:
    goal = Goal(size=len(rows))
    drawn = [
        goal.honest_rows(population, seeds.stream("honest", n)) for n in range(_HONEST_SAMPLES)
    ]
    rng = seeds.stream("distance", measure.name)
    *honest, forged = measure_subsets(measure, population.points, [*drawn, rows], rng)
    return Distance(name=measure.name, benchmark=forged, honest=float(np.mean(honest)))


def _groups(population: Decisions, benchmark: Decisions, criterion: str) -> Iterator[ForgedGroup]:
    for metric, rate in find_criterion(criterion).rates.items():
        sides = rate.estimates(population), rate.estimates(benchmark)
        for name, true, shown in zip(population.group_names, *sides, strict=True):
            yield ForgedGroup(
                name=name,
                metric=metric,
                population_rows=true.rows,
                benchmark_rows=shown.rows,
                true_value=true.value,
                shown_value=shown.value,
            )
