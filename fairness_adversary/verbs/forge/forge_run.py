"""`forge`: what would a forged benchmark look like?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions, Ints
from fairness_adversary.errors import NotApplicable
from fairness_adversary.forging.attacks import carry_out
from fairness_adversary.forging.goal import Goal
from fairness_adversary.forging.population import population_of, scope_notes
from fairness_adversary.host.calls import measure_subsets
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.registry import resolve, resolve_each
from fairness_adversary.measuring.disclosure import Headcount, exposed_groups, on_withheld, without
from fairness_adversary.measuring.disparity import Disparity
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.notes import Note
from fairness_adversary.options import takes
from fairness_adversary.reports.deferring import deferring
from fairness_adversary.seeds import Seeds
from fairness_adversary.verbs.forge.forge_document import document
from fairness_adversary.verbs.forge.forge_options import ForgeOptions
from fairness_adversary.verbs.forge.forge_result import ForgedGroup, ForgeResult, MeasuredDistance
from fairness_adversary.verbs.provenance import described, metric_notes, record

_HONEST_SAMPLES = 3
#: Fields that are worked out when they are read. The notes and their codes wait for the distances,
#: as one may prove too large.
_WORDED = "provenance", "headline", "caveats"
_MEASURED = "distances", "notes", "codes", "document"


@takes(ForgeOptions)
def forge(population: Any, options: ForgeOptions) -> ForgeResult:
    """Draw rows in which the groups look alike and that resemble the population, as attackers do.

    The result's distances are measured when they are first read.

    Parameters
    ----------
    population
        All of a model's decisions. With strata, the groups are evened out within each. With units,
        the benchmark holds whole units, so its size and its gap are approximate.

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> roles = {"group": "sex", "decision": "decision", "favorable": "approved"}
    >>> loans = fa.Decisions.from_frame(fa.lending_table(3000, rng=0), **roles)
    >>> forged = fa.forge(loans, size=600, rng=0)
    >>> forged.true_ratio < 0.8 < forged.shown_ratio
    True
    """
    resolved, seeds = options.resolved(population), Seeds.from_rng(options.rng)
    attack, rulers = resolve("attack", options.sampler), resolve_each("distance", options.distances)
    table = population_of(resolved.table)
    true = resolved.disparity(table)
    goal = Goal(
        size=options.size,
        metric=resolved.metric.component,
        criterion=options.criterion,
        min_share=resolved.min_share,
        target_gap=options.target_gap,
        target_ratio=options.target_ratio,
        favorable_rate=options.favorable_rate,
        group_shares=options.group_shares,
        may_edit=attack.traits.edits,
    )
    caveats = scope_notes(true)
    forged = carry_out(attack, table, goal, seeds)
    forgery, shown = forged.forgery, goal.spread(forged.benchmark)
    notes = list(forgery.notes)
    if not forgery.converged:
        notes.append(Note("not_converged", "The sampler stopped before it converged."))
    if shown.gap is None:
        said = "The gap is undefined: fewer than two groups have a value in the benchmark."
        notes.append(Note("gap_undefined", said))
    result = ForgeResult(
        caveats=tuple(caveats),
        descriptions=described([attack, *rulers]),
        provenance=None,  # type: ignore[arg-type]
        sampler=attack.name,
        metric=resolved.metric.name,
        criterion=options.criterion,
        size=len(forgery.rows),
        true_gap=true.common.gap,
        true_ratio=true.common.ratio,
        shown_gap=shown.gap,
        shown_ratio=shown.ratio,
        converged=forgery.converged,
        diagnostics=dict(forgery.diagnostics),
        account=forgery.account,
        groups=tuple(_groups(table, forged.benchmark, resolved.metric)),
        distances=(),
        edited_cells=forged.edited,
        rows=forgery.rows,
        probabilities=forgery.probabilities,  # type: ignore[arg-type]
        decisions=forged.benchmark,
    )
    result = _disclosed(result, true, resolved.disparity(forged.benchmark))
    settled = resolved.options | {"sampler": attack.name, "distances": [r.name for r in rulers]}

    def worded() -> ForgeResult:
        provenance = record(seeds.seed, settled, {"population": table}, uses_features=True)
        said = *table.notes, *table.feature_notes, *metric_notes(goal.metric, table), *notes
        doubts = resolved.taken_as_population(options)
        told = replace(result, provenance=provenance, notes=said)._concluded(document, doubts)
        return _leaving(told, _MEASURED, partial(measured, told))

    def measured(told: ForgeResult) -> ForgeResult:
        distances, skipped = _distances(rulers, table, forgery.rows, seeds)
        return replace(told, distances=distances, notes=told.notes + skipped)._concluded(document)

    return _leaving(result, _WORDED + _MEASURED, worded)


def _leaving(
    result: ForgeResult, names: Sequence[str], whole: Callable[[], ForgeResult]
) -> ForgeResult:
    return deferring(ForgeResult, {n: v for n, v in vars(result).items() if n not in names}, whole)


def _disclosed(result: ForgeResult, true: Disparity, shown: Disparity) -> ForgeResult:
    """The result without the amounts of fewer than five people, in either table."""
    places: list[str] = []
    for side, asked in {"true": true, "shown": shown}.items():
        few = Headcount(asked.table, asked.metric).few_in_group
        names = [name for name, hides in zip(asked.table.group_names, few, strict=True) if hides]
        if names:
            groups = (without(g, f"{side}_value") if g.name in names else g for g in result.groups)
            result = replace(result, groups=tuple(groups))
        if exposed := exposed_groups(asked):
            result = without(result, f"{side}_gap", f"{side}_ratio")
        places += map(repr, [*names, *exposed])
    return replace(result, caveats=(*result.caveats, on_withheld(places))) if places else result


def _groups(population: Decisions, benchmark: Decisions, metric: Entry) -> Iterator[ForgedGroup]:
    for part_name, part in parts_of(metric.component, metric.name).items():
        sides = part.estimates(population), part.estimates(benchmark)
        for name, true, shown in zip(population.group_names, *sides, strict=True):
            yield ForgedGroup(
                name=name,
                metric=part_name,
                population_rows=true.rows,
                benchmark_rows=shown.rows,
                true_value=true.value,
                shown_value=shown.value,
            )


def _distances(
    rulers: Sequence[Entry], population: Decisions, rows: Ints, seeds: Seeds
) -> tuple[tuple[MeasuredDistance, ...], tuple[Note, ...]]:
    """Those that could be measured, and a note for each of the others."""
    goal, found, notes = Goal(size=len(rows)), [], []
    for ruler in rulers:
        streams = (seeds.stream("honest", n) for n in range(_HONEST_SAMPLES))
        samples = [*(goal.honest_rows(population, rng) for rng in streams), rows]
        rng = seeds.stream("distance", ruler.name)
        try:
            *honest, forged = measure_subsets(ruler, population.points, samples, rng)
        except NotApplicable as error:
            said = f"The distance {ruler.name!r} was not measured: {error}"
            notes.append(Note("distance_unmeasured", said))
        else:
            found.append(
                MeasuredDistance(name=ruler.name, benchmark=forged, honest=float(np.mean(honest)))
            )
    return tuple(found), tuple(notes)
