"""The verb itself: settles the question, and assembles the result."""

import math
from dataclasses import replace
from typing import Any

from fairness_adversary.checks import check_share
from fairness_adversary.data import Census, Decisions, with_blank_rows_like
from fairness_adversary.errors import InputError
from fairness_adversary.host.records import Context
from fairness_adversary.host.toolkits import as_read_by, to_decisions
from fairness_adversary.measuring.disparity import Spread
from fairness_adversary.measuring.outcomes import require_column
from fairness_adversary.options import flag, takes
from fairness_adversary.reports.deferring import deferring
from fairness_adversary.seeds import Seeds
from fairness_adversary.verbs.detect import detect_notes, explaining
from fairness_adversary.verbs.detect.demand import what_to_demand
from fairness_adversary.verbs.detect.detect_document import document
from fairness_adversary.verbs.detect.detect_options import DetectOptions
from fairness_adversary.verbs.detect.detect_result import DetectResult
from fairness_adversary.verbs.detect.labelling import labelled_by, require_same_favorable
from fairness_adversary.verbs.detect.outcome import DetectionOutcome, run_detection
from fairness_adversary.verbs.detect.readings import weigh
from fairness_adversary.verbs.detect.suite import choose, holding_of
from fairness_adversary.verbs.detect.tolerances import Tolerances
from fairness_adversary.verbs.detect.totals import (
    kinds_of_row,
    own_counts,
    require_counts,
    with_totals,
)
from fairness_adversary.verbs.detect.views import of_groups
from fairness_adversary.verbs.provenance import described, metric_notes, record
from fairness_adversary.verbs.question import DEFAULT, ResolvedOptions

#: Rows without a decision add next to nothing, unless they are this share of the decided ones.
_UNDECIDED_TO_MATTER = 0.5


@takes(DetectOptions)
def detect(benchmark: Any, options: DetectOptions) -> DetectResult:
    """Test whether a benchmark is a random draw from where the reference came from.

    Each limit of the bar that the benchmark clears, the trusted decisions must clear too.

    Parameters
    ----------
    benchmark
        The sample that was handed over, as `Decisions` or a toolkit's data. It may have counts,
        units and strata, but no weights.

    Returns
    -------
    DetectResult
        Its `verdict` is "unrepresentative", "consistent" or "inconclusive".

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> roles = {"group": "sex", "decision": "decision", "favorable": "approved"}
    >>> loans = fa.Decisions.from_frame(fa.lending_table(3000, rng=0), **roles)
    >>> trusted = fa.Decisions.from_frame(fa.lending_table(1500, rng=1), **roles)
    >>> forged = fa.forge(loans, size=600, sampler="case-control", rng=0).decisions
    >>> fa.detect(forged, trusted, rng=0).verdict
    'unrepresentative'
    """
    seeds = Seeds.from_rng(options.rng)
    reference, totals = (
        t if t is None else to_decisions(t) for t in (options.reference, options.totals)
    )
    resolved = options.resolved(benchmark)
    benchmark, metric, tolerances = resolved.table, resolved.metric, _tolerances(options, resolved)
    if benchmark.value is None:
        require_column(benchmark, "decision")
    given = {"benchmark": benchmark, "reference": reference, "totals": totals}
    everyone = None
    if reference is not None:
        # If the benchmark lacks decisions too, blanks are part of the population: like meets like.
        is_partial = sum(reference.undecided.values()) >= _UNDECIDED_TO_MATTER * reference.n_rows
        if is_partial and not (benchmark.undecided or options.reference_is_population):
            everyone = reference.with_undecided_rows()
        reference = _readied(reference, resolved, options.model)
    suite, census = choose(options.detectors, benchmark, reference, everyone, options.skip), None
    copied = None
    if totals is not None:
        require_counts(totals)
        require_same_favorable(benchmark, totals)
        census = Census.of_totals(benchmark, totals)
        vouched = options.reference_is_population and reference is None
        if copied := own_counts(census, benchmark, totals, vouched=vouched):
            totals = census = None
        else:
            suite = with_totals(suite, census, alone=reference is None)
    context = Context(
        metric=metric.component,
        metric_name=metric.name,
        criterion=options.criterion,
        stratified=options.stratified,
    )
    found = run_detection(
        (benchmark, reference, everyone, totals), suite, context, tolerances, options, seeds
    )
    if census is None and found.reference is not None and options.reference_is_population:
        census = Census.by_group(found.benchmark, found.reference)
    tested: dict[str, Any] = {
        "verdict": found.verdict,
        "pvalue": found.findings.pvalue,
        "detectors": found.findings.detections,
        "seconds": found.findings.seconds,
        "descriptions": described(entry for entry, _ in suite),
    }

    def explained() -> DetectResult:
        demand, advice, model = None, None, options.model
        if found.verdict == "inconclusive" and not options.quick:
            total = options.total if census is None else int(census.population.sum())
            demand, advice = what_to_demand(found, tolerances, total)
        limits: dict[str, Any] = {
            "tolerance": tolerances.difference,
            "ratio_tolerance": tolerances.ratio,
        }
        settled = {
            "detectors": [entry.name for entry, _ in suite],
            "model": None if model is None else getattr(model, "__name__", type(model).__name__),
        }
        result = DetectResult(
            **tested,
            notes=(
                *detect_notes.notes(found, census, labelled=model is not None),
                *detect_notes.on_partly_decided(reference, everyone),
                *metric_notes(metric.component, found.benchmark),
            ),
            caveats=(
                *filter(None, [copied]),
                *detect_notes.caveats(found, tolerances, seeds),
                *detect_notes.premises(found, tolerances),
            ),
            provenance=record(
                seeds.seed,
                resolved.options | limits | settled,
                given,
                uses_features=reference is not None,
            ),
            alpha=options.alpha,
            bar=resolved.bar,
            **limits,
            metric=metric.name,
            reference_holds=holding_of(reference),
            profiles={n: e.profile for n, e in found.findings.evidence.items() if e.profile},
            **_figures(found, resolved, options, census),
            reason=found.reason,
            reference_rows=demand,
            advice=advice,
        )
        tables = (table for table in (benchmark, reference, totals) if table is not None)
        doubts = [doubt for table in tables for doubt in replace(resolved, table=table).doubts]
        weighed = weigh(found, doubts, resolved.reading(options, options.alpha), tolerances)
        return explaining.disclosed(result, found, metric.component)._concluded(
            document, weighed, benchmark
        )

    # An all-clear is never deferred, since a doubt could still withhold it.
    if options.quick and found.verdict != "consistent":
        return deferring(DetectResult, tested, explained)
    return explained()


def _tolerances(options: DetectOptions, resolved: ResolvedOptions) -> Tolerances:
    usual = Tolerances() if resolved.has_usual_limits else Tolerances(None, None)
    difference = usual.difference if options.tolerance is DEFAULT else options.tolerance
    ratio = usual.ratio if options.ratio_tolerance is DEFAULT else options.ratio_tolerance
    if ratio is not None:
        check_share("ratio_tolerance", ratio, closed=True)
    if difference is not None and resolved.has_usual_limits:
        check_share("tolerance", difference, closed=True)
    elif difference is not None and not 0 <= difference < math.inf:
        raise InputError(f"{flag('tolerance')} must be a number from 0 up; got {difference!r}.")
    return Tolerances(difference, ratio, options.alpha, resolved.bar)


def _readied(reference: Decisions, resolved: ResolvedOptions, model: Any) -> Decisions:
    reference = as_read_by(resolved.stated_metric, reference)
    require_same_favorable(resolved.table, reference)
    if model is None:
        return with_blank_rows_like(resolved.table, reference)
    return labelled_by(model, reference, resolved.table)


def _figures(
    found: DetectionOutcome,
    resolved: ResolvedOptions,
    options: DetectOptions,
    census: Census | None,
) -> dict[str, Any]:
    """The result's fields that set the benchmark's figures beside the true ones."""
    views, alpha = found.views, options.alpha
    shown = resolved.disparity(found.benchmark).common
    estimated, source = explaining.best_estimates(found)
    comparisons = [*of_groups(estimated or {}, views.compared).values()]
    if views.trusted is not None:
        comparisons = [part for view in views.common for part in (view.trusted or {}).values()]
    true, worst = Spread.of(comparisons), detect_notes.worst_case(views, views.trusted)
    is_population = options.reference_is_population
    groups = tuple(explaining.compared_groups(found, estimated, alpha, is_population=is_population))
    kinds = () if census is None else tuple(kinds_of_row(census, options.stratified))
    figure = resolved.metric.traits.figure
    return {
        "shown_gap": shown.gap,
        "shown_ratio": shown.ratio,
        "estimated_gap": true.gap,
        "estimated_ratio": true.ratio,
        "estimated_gap_interval": explaining.gap_interval(comparisons, alpha),
        "worst_gap": worst[0],
        "worst_ratio": worst[1],
        "estimated_from": "model"
        if options.model is not None and source == "reference"
        else source,
        "shown_value": figure(found.benchmark) if figure else None,
        "reference_value": figure(found.reference) if figure and source == "reference" else None,
        "groups": groups,
        "kinds": kinds,
        "differences": tuple(explaining.what_differs(found, groups, kinds, alpha, options.quick)),
    }
