"""Runs the detectors, and sets the benchmark beside the best source of true values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fairness_adversary.data import Decisions, align
from fairness_adversary.errors import InputError
from fairness_adversary.host.records import Context
from fairness_adversary.measuring.design import as_sample
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.notes import Note
from fairness_adversary.options import flag
from fairness_adversary.seeds import Seeds
from fairness_adversary.verbs.detect.detect_options import DetectOptions
from fairness_adversary.verbs.detect.detect_result import Verdict
from fairness_adversary.verbs.detect.overlap import remainder
from fairness_adversary.verbs.detect.suite import Findings, Suite, holding_of, run_suite
from fairness_adversary.verbs.detect.tolerances import Tolerances, why_not_consistent
from fairness_adversary.verbs.detect.totals import give_true_values
from fairness_adversary.verbs.detect.views import Views

#: A reason against an all-clear that more reference rows would not remove, and what to do.
Objection = tuple[str, str]

FILL_BLANKS = Note(
    "fill_blanks", "More rows would not settle it: find out what belongs in the blanks."
)
_UNTESTED = (
    Note("nothing_tested", "Nothing was tested."),
    Note("other_detectors", "Choose detectors that can run on these tables."),
)
_COARSE_TOTALS = (
    Note(
        "totals_unmeasured", "The totals have decisions, but do not give the figures in question."
    ),
    Note(
        "finer_totals",
        "Totals give a rate if they are split by the benchmark's groups and strata, by decision, "
        "and by the truth where the rate needs it.",
    ),
)
#: NumPy's hypergeometric draws stop here.
_MOST_ROWS = 10**9


@dataclass(frozen=True)
class DetectionOutcome:
    """What was found, before any doubt is weighed."""

    verdict: Verdict
    reason: str | None
    #: What to do about a reason that more reference rows would not remove.
    remedy: str | None
    findings: Findings
    #: The tables that the detectors compared, aligned with each other.
    benchmark: Decisions
    compared: Decisions | None
    #: The whole reference, aligned too.
    reference: Decisions | None
    #: The metric in the benchmark, and in the reference or the totals.
    views: Views
    #: Neither a detector nor an objection has settled it, so the trusted figures decide.
    rests_on_figures: bool


def run_detection(
    tables: tuple[Decisions, Decisions | None, Decisions | None, Decisions | None],
    suite: Suite,
    context: Context,
    tolerances: Tolerances,
    options: DetectOptions,
    seeds: Seeds,
) -> DetectionOutcome:
    """`tables` are the benchmark, the reference, that with its undecided rows, and the totals."""
    benchmark, reference, everyone, totals = tables
    parts = parts_of(context.metric, context.metric_name)
    benchmark, objection = as_sample(benchmark, parts, "benchmark"), None
    if reference is not None:
        _require_comparable(benchmark, reference)
        measured = parts if holding_of(reference) == "decisions" else {}
        benchmark, reference = align(benchmark, as_sample(reference, measured, "reference"))
    if everyone is not None:
        everyone = as_sample(everyone, {}, "reference")
    compared = reference
    if reference is not None and options.reference_is_population:
        compared, strangers = remainder(benchmark, reference)
        if compared is not None:
            benchmark, compared = align(benchmark, compared)
        objection = _on_strangers(strangers)
    views, unmeasured = _views(benchmark, reference, totals, parts, options)
    small = {views.benchmark.group_names[group] for group in views.left_out}
    left_out = tuple(g for g, name in enumerate(benchmark.group_names) if name in small)
    context = replace(context, left_out=left_out)
    findings = run_suite(
        suite, benchmark, compared, everyone, context, options.alpha, seeds, quick=options.quick
    )

    reason = remedy = None
    if not findings.rejects:
        objection = objection or unmeasured or _hidden_group(views)
        reason, remedy = objection or (why_not_consistent(views, tolerances, views.source), None)
        if not reason and (findings.pvalue is None or (compared is None and totals is None)):
            reason, remedy = _UNTESTED
    verdict: Verdict = "inconclusive" if reason else "consistent"
    if findings.rejects:
        verdict = "unrepresentative"
    aligned = benchmark, compared, reference
    by_figures = not (findings.rejects or objection)
    return DetectionOutcome(verdict, reason, remedy, findings, *aligned, views, by_figures)


def _require_comparable(benchmark: Decisions, reference: Decisions) -> None:
    strata = {len(table.roles.within) for table in (benchmark, reference)}
    if holding_of(reference) == "decisions" and len(strata) > 1:
        raise InputError(f"Give the benchmark and the reference the same {flag('within')}.")
    if benchmark.n_rows + reference.n_rows >= _MOST_ROWS:
        raise InputError(f"The two tables must stand for under {_MOST_ROWS:,} rows together.")


def _on_strangers(rows: int) -> Objection | None:
    if not rows:
        return None
    sentence = (
        f"{rows:,} of the benchmark's rows are not in the reference, which was said to be the "
        "whole population."
    )
    return Note("strangers", sentence), Note(
        "trace_strangers", "Find out where those rows came from."
    )


def _views(
    benchmark: Decisions,
    reference: Decisions | None,
    totals: Decisions | None,
    parts: Mapping[str, Any],
    options: DetectOptions,
) -> tuple[Views, Objection | None]:
    """Set the benchmark beside the totals, or else the reference.

    If a source has decisions and still cannot be used, also return why.
    """
    if totals is not None and give_true_values(totals, benchmark, parts):
        return Views(*align(benchmark, totals), parts, options.min_share, "totals"), None
    alone = Views(benchmark, None, parts, options.min_share)
    _ = alone.whole  # A benchmark that cannot be measured is an error.
    if reference is None or holding_of(reference) != "decisions":
        return alone, _COARSE_TOTALS if holding_of(totals) == "decisions" else None
    if (benchmark.score is None) != (reference.score is None):
        # A metric may fall back on decisions, and must then do so in both tables.
        benchmark, reference = replace(benchmark, score=None), replace(reference, score=None)
    views = Views(benchmark, reference, parts, options.min_share)
    if options.reference_is_population:
        views = replace(views, source="population")
    try:
        _ = views.whole
    except InputError as error:
        unmeasured = Note("reference_unmeasured", "The reference cannot be measured.")
        return alone, (unmeasured, str(error))
    return views, None


def _hidden_group(views: Views) -> Objection | None:
    if names := views.undecided_groups:
        sentence = f"No row of group {names[0]!r} has a decision, so it could have any value."
        return Note("group_never_decided", sentence), FILL_BLANKS
    if names := views.unproved_small:
        sentence = (
            f"Group {names[0]!r} is under the minimum share, but rows of unknown group could lift "
            "it over."
        )
        return Note("small_but_for_blanks", sentence), FILL_BLANKS
    return None
