"""`forge`: what would a forged benchmark look like?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError, NotApplicable
from fairness_adversary.host.calls import is_honest, measure_distance, propose
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.registry import resolve, resolve_each
from fairness_adversary.host.toolkits import to_decisions
from fairness_adversary.measuring.criteria import disparity, find_criterion, require_groups
from fairness_adversary.results.forge import Distance, ForgedGroup, ForgeResult
from fairness_adversary.sampling.draw import draw
from fairness_adversary.sampling.quota import honest_quota, make_quota
from fairness_adversary.seeds import RngLike, Seeds
from fairness_adversary.verbs.provenance import distinct, record
from fairness_adversary.wording import number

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
    seeds, entry = Seeds.from_rng(rng), resolve("sampler", sampler)
    measures = resolve_each("distance", distances)
    metric = find_criterion(criterion).metric
    true_gap, true_ratio = disparity(population, metric)
    target: dict[str, Any] = {
        "target_gap": target_gap,
        "target_ratio": target_ratio,
        "favorable_rate": favorable_rate,
        "group_shares": group_shares,
    }
    if not is_honest(entry):
        quota = make_quota(population, size, criterion=criterion, **target)
    elif all(value is None for value in target.values()):
        quota = honest_quota(population, size)
    else:
        raise InputError(f"The sampler {entry.name!r} draws honestly, so it takes no target.")

    proposal = propose(entry, population, quota, seeds.stream("sampler"))
    rows = draw(proposal.probabilities, quota, seeds.stream("draw"))
    benchmark = population.take(rows)
    shown_gap, shown_ratio = disparity(benchmark, metric)

    notes = [] if proposal.converged else ["The sampler stopped before it converged."]
    if shown_gap is None:
        notes.append("The gap is undefined: fewer than two groups have a rate in the benchmark.")
    measured = []
    for measure in measures:
        try:
            measured.append(_distance(measure, population, rows, seeds))
        except NotApplicable as error:
            notes.append(f"The distance {measure.name!r} was not measured: {error}")
    options = {"size": size, "sampler": entry.name, "criterion": criterion, **target}
    return ForgeResult(
        headline=(
            f"{entry.name} drew {size:,} of {len(population):,} rows. They show a gap of "
            f"{number(shown_gap)} (ratio {number(shown_ratio, 2)}), where the population has "
            f"{number(true_gap)} (ratio {number(true_ratio, 2)})."
        ),
        notes=distinct(population.notes, population.feature_notes, quota.notes, notes),
        provenance=record(seeds.seed, options, {"population": population}, uses_features=True),
        sampler=entry.name,
        criterion=criterion,
        size=size,
        true_gap=true_gap,
        true_ratio=true_ratio,
        shown_gap=shown_gap,
        shown_ratio=shown_ratio,
        converged=proposal.converged,
        diagnostics=dict(proposal.diagnostics),
        groups=tuple(_groups(population, benchmark, criterion)),
        distances=tuple(measured),
        rows=rows,
        probabilities=proposal.probabilities,
        decisions=benchmark,
    )


def _distance(measure: Entry, population: Decisions, rows: np.ndarray, seeds: Seeds) -> Distance:
    def from_population(sample: np.ndarray) -> float:
        # The same stream each time, so that all samples meet the same slices.
        rng = seeds.stream("distance", measure.name)
        return measure_distance(measure, population.points[sample], population.points, rng)

    honest = [
        from_population(seeds.stream("honest", n).choice(len(population), len(rows), replace=False))
        for n in range(_HONEST_SAMPLES)
    ]
    return Distance(
        name=measure.name, benchmark=from_population(rows), honest=float(np.mean(honest))
    )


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
