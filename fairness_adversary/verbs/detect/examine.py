"""Reaches the verdict. `detect` explains it; `stress` only counts it."""

from dataclasses import dataclass, replace

from fairness_adversary.data import Decisions, align
from fairness_adversary.errors import InputError
from fairness_adversary.host.records import Context
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.results.base import Reason
from fairness_adversary.results.detect import Verdict
from fairness_adversary.seeds import Seeds
from fairness_adversary.verbs.detect.reference import is_copied_from, remainder
from fairness_adversary.verbs.detect.suite import Findings, Suite, run_suite
from fairness_adversary.verbs.detect.verdict import Parts, Tolerances, doubt


@dataclass(frozen=True)
class Examination:
    verdict: Verdict
    reason: str | None
    #: What to do about a reason that more reference rows would not remove.
    remedy: str | None
    findings: Findings
    #: The tables that the detectors compared, aligned with each other.
    benchmark: Decisions
    compared: Decisions | None
    #: The whole reference, aligned too, and the metric in either table.
    reference: Decisions | None
    shown: Parts
    trusted: Parts | None


def examine(
    benchmark: Decisions,
    reference: Decisions | None,
    suite: Suite,
    context: Context,
    tolerances: Tolerances,
    seeds: Seeds,
    *,
    reference_is_population: bool = False,
) -> Examination:
    compared = reference
    objection: tuple[str, str] | None = None
    if reference is not None:
        benchmark, reference = align(benchmark, reference)
        compared = reference
        if reference_is_population:
            compared, strangers = remainder(benchmark, reference)
            if compared is not None:
                benchmark, compared = align(benchmark, compared)
            if strangers:
                objection = Reason("strangers", rows=strangers), Reason("trace_strangers")
    parts = parts_of(context.metric, context.metric_name)

    def measure(table: Decisions, *, scored: bool = True) -> Parts:
        table = table if scored or table.score is None else replace(table, score=None)
        return {name: part.estimates(table) for name, part in parts.items()}

    shown, trusted = measure(benchmark), None
    if reference is not None and reference.decision is not None:
        try:
            # A metric may fall back on decisions, and must then do so in both tables.
            scored = benchmark.score is not None and reference.score is not None
            trusted = measure(reference, scored=scored)
            if benchmark.score is not None and not scored:
                shown = measure(benchmark, scored=False)
        except InputError as error:
            objection = Reason("reference_unmeasured"), str(error)

    findings = run_suite(suite, benchmark, compared, context, tolerances.alpha, seeds)
    verdict: Verdict = "unrepresentative"
    reason = remedy = None
    if not findings.rejects:
        reason, remedy = objection or (
            doubt(benchmark.group_names, shown, trusted, tolerances),
            None,
        )
        if not reason and reference is not None and is_copied_from(reference, benchmark):
            reason, remedy = Reason("reference_copied"), Reason("other_source")
        elif not reason and findings.pvalue is None:
            reason, remedy = Reason("nothing_tested"), Reason("other_detectors")
        verdict = "inconclusive" if reason else "consistent"
    return Examination(
        verdict, reason, remedy, findings, benchmark, compared, reference, shown, trusted
    )
