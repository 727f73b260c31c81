"""The verb itself: checks its arguments, and assembles the result."""

from collections.abc import Sequence
from typing import Any

from fairness_adversary.checks import check_share
from fairness_adversary.data.blank_rows import with_blank_rows_like
from fairness_adversary.errors import InputError
from fairness_adversary.host.records import Context
from fairness_adversary.host.toolkits import as_read_by, resolve_metric, to_decisions
from fairness_adversary.measuring.criteria import find_criterion, gap_and_ratio, require_groups
from fairness_adversary.measuring.outcomes import require_column
from fairness_adversary.reports import worded
from fairness_adversary.results.base import Reason
from fairness_adversary.results.detect import DetectResult
from fairness_adversary.seeds import RngLike, Seeds
from fairness_adversary.traits import traits_of
from fairness_adversary.verbs.detect import explain
from fairness_adversary.verbs.detect.examine import Examination, examine
from fairness_adversary.verbs.detect.reference import labelled_by, require_same_favorable
from fairness_adversary.verbs.detect.suite import choose, holding_of
from fairness_adversary.verbs.detect.verdict import Tolerances
from fairness_adversary.verbs.provenance import described, metric_notes, record

_LEAST_ALPHA = 0.0001


def detect(
    benchmark: Any,
    reference: Any = None,
    *,
    criterion: str = "demographic_parity",
    metric: Any = None,
    detectors: Sequence[Any] | None = None,
    skip: Sequence[str] = (),
    alpha: float = 0.05,
    tolerance: float = 0.1,
    ratio_tolerance: float = 0.15,
    bar: float = 0.8,
    stratified: bool = False,
    reference_is_population: bool = False,
    model: Any = None,
    rng: RngLike = None,
) -> DetectResult:
    """Test whether a benchmark is a random draw from where the reference came from.

    `metric` replaces the criterion's own rates. `detectors` replaces the default set, and `skip`
    takes some out of it. `stratified` says that the group shares were chosen by design. `model`
    labels a reference that has no decisions.
    """
    context = question(criterion, metric, stratified)
    benchmark = as_read_by(context.metric, to_decisions(benchmark))
    require_column(benchmark, "decision")
    reference = None if reference is None else as_read_by(context.metric, to_decisions(reference))
    if reference is None and (model is not None or reference_is_population):
        raise InputError("There is no reference to label, or to take as the population.")
    tolerances = Tolerances(
        check_share("tolerance", tolerance, closed=True),
        check_share("ratio_tolerance", ratio_tolerance, closed=True),
        check_share("alpha", alpha),
        check_share("bar", bar, closed=True),
    )
    if alpha < _LEAST_ALPHA:
        raise InputError(
            f"alpha must be at least {_LEAST_ALPHA}, or it takes too many permutations."
        )
    seeds = Seeds.from_rng(rng)
    given = {"benchmark": benchmark, "reference": reference}
    if reference is not None:
        require_same_favorable(benchmark, reference)
        reference = with_blank_rows_like(benchmark, reference) if model is None else reference
    if reference is not None and model is not None:
        reference = labelled_by(model, reference, benchmark)
    suite = choose(detectors, holding_of(reference), skip)
    found = examine(
        benchmark,
        reference,
        suite,
        context,
        tolerances,
        seeds,
        reference_is_population=reference_is_population,
    )
    require_groups(found.benchmark)

    shown_gap, shown_ratio = gap_and_ratio(found.shown.values())
    estimated, source = explain.best_estimates(found)
    estimated_gap = gap_and_ratio(estimated.values())[0] if estimated else None
    interval = explain.gap_interval(estimated, alpha) if estimated else None
    demand, advice = None, None
    if found.verdict == "inconclusive":
        demand, advice = explain.what_to_demand(
            found, tolerances, reference_is_population=reference_is_population
        )
        advice = Reason.several([advice, Reason("draw_instead")])
    cleared_bar = found.verdict == "consistent" and tolerances.binds(found.shown)
    figure = traits_of(context.metric).figure
    limits: dict[str, Any] = {
        "alpha": alpha,
        "tolerance": tolerance,
        "ratio_tolerance": ratio_tolerance,
        "bar": bar,
    }
    options = {
        "criterion": criterion,
        "metric": context.metric_name,
        "detectors": [entry.name for entry, _ in suite],
        **limits,
        "stratified": stratified,
        "reference_is_population": reference_is_population,
        "model": None if model is None else getattr(model, "__name__", type(model).__name__),
    }
    result = DetectResult(
        notes=(
            *_notes(found, labelled=model is not None),
            *metric_notes(context.metric, found.benchmark),
        ),
        caveats=(Reason("bar_cleared", bar=bar),) if cleared_bar else (),
        descriptions=described(entry for entry, _ in suite),
        provenance=record(seeds.seed, options, given, uses_features=reference is not None),
        verdict=found.verdict,
        pvalue=found.findings.pvalue,
        **limits,
        metric=context.metric_name,
        reference_holds=holding_of(reference),
        detectors=found.findings.detections,
        shown_gap=shown_gap,
        shown_ratio=shown_ratio,
        estimated_gap=estimated_gap,
        estimated_gap_interval=interval,
        estimated_from="model" if model is not None and source == "reference" else source,
        shown_value=figure(found.benchmark) if figure else None,
        reference_value=figure(found.reference) if figure and found.trusted else None,
        groups=tuple(explain.compared_groups(found, estimated, alpha)),
        differences=explain.what_differs(found, alpha),
        reason=found.reason,
        reference_rows=demand,
        advice=advice,
    )
    return worded(result)


def question(criterion: str, metric: Any = None, stratified: bool = False) -> Context:
    """What the detectors are asked about: the metric, or else the criterion's own rates."""
    rule = find_criterion(criterion)
    measured, name = rule.metric, criterion if len(rule.rates) > 1 else next(iter(rule.rates))
    if metric is not None:
        entry = resolve_metric(metric)
        measured, name = entry.component, entry.name
    return Context(metric=measured, metric_name=name, criterion=criterion, stratified=stratified)


def _notes(found: Examination, *, labelled: bool) -> tuple[str, ...]:
    benchmark, reference = found.benchmark, found.reference
    notes = [f"{name}: {note}" for name, e in found.findings.evidence.items() for note in e.notes]
    if reference is not None:
        own = (note for note in reference.notes if note not in benchmark.notes)
        notes += [*benchmark.feature_notes, *(f"Reference: {note}" for note in own)]
    for role, table in (("benchmark", benchmark), ("reference", reference)):
        if table is not None and (unknown := int((table.group < 0).sum())):
            notes.append(Reason("groupless_rows", rows=unknown, table=role))
    if labelled:
        notes.append(Reason("model_labelled"))
    if found.verdict == "unrepresentative":
        notes.append(Reason("drift_or_intent"))
    return (*benchmark.notes, *notes)
