"""`detect` in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from fairness_adversary.reports.glossary import terms
from fairness_adversary.reports.layout import Story
from fairness_adversary.reports.notation import Notation, level
from fairness_adversary.reports.stories.common import NO_LEGAL_FINDING, examined

if TYPE_CHECKING:
    from fairness_adversary.results.detect import DetectResult

_FINDINGS: dict[str, tuple[Literal["finding", "clear", "open"], str]] = {
    "unrepresentative": (
        "finding",
        "The sample that was handed over does not look like a random sample.",
    ),
    "consistent": ("clear", "The sample that was handed over agrees with the trusted rows."),
    "inconclusive": ("open", "The evidence neither clears the sample nor speaks against it."),
}
_COMPARISONS = {
    "decisions": "The benchmark was compared with a reference that holds the model's decisions.",
    "features": (
        "The benchmark was compared with a reference that describes people but holds no "
        "decisions. Any true gap given here comes from an imitation of the model, learnt from "
        "the benchmark and applied to the reference."
    ),
    "nothing": "There was no reference, so the benchmark could only be examined on its own.",
}


def tell(result: DetectResult) -> Story:
    notation = Notation.of(result.metric, lay=True)
    tone, finding = _FINDINGS[result.verdict]
    return Story(
        question="Can the sample that was handed over be trusted?",
        verdict=result.verdict.capitalize(),
        tone=tone,
        finding=finding,
        explanation=[_gaps(result, notation), _meaning(result, notation)],
        figures=list(_figures(result, notation)),
        advice=_advice(result),
        facts=examined(result, result.metric),
        method=list(_method(result, notation)),
        limits=list(_limits(result)),
        terms=terms("benchmark", "reference", "detector", "gap", "ratio", "interval", "p-value"),
    )


def _gaps(result: DetectResult, notation: Notation) -> str:
    words = "No gap between groups can be worked out from the sample, called the benchmark."
    if result.shown_gap is not None:
        words = (
            f"The sample, called the benchmark, shows a gap of "
            f"{notation.gap_in_full(result.shown_gap)} between groups."
        )
    if result.estimated_gap is not None:
        source = "Trusted rows, obtained independently, put"
        if result.estimated_from == "model":
            source = "The model supplied, applied to trusted rows, puts"
        elif result.estimated_from != "reference":
            source = "An imitation of the model, applied to trusted rows, puts"
        words += f" {source} the true gap at about {notation.gap(result.estimated_gap)}"
        if interval := result.estimated_gap_interval:
            words += f" (plausibly {notation.gap_span(interval, '')})"
        words += "."
        if result.estimated_from not in ("model", "reference"):
            words += " An imitation can understate it."
    return words


def _meaning(result: DetectResult, notation: Notation) -> str:
    if result.verdict == "unrepresentative":
        return (
            "Chance is an unlikely explanation for what the detectors found. They cannot tell "
            "why: a change over time, or another way of collecting rows, can have the same "
            "effect as choosing rows on purpose."
        )
    if result.verdict == "consistent":
        return (
            f"No detector flags the benchmark, and the trusted rows are enough to show that it "
            f"understates no gap by more than {notation.gap(result.tolerance)}. That speaks for "
            "the sample. It does not say that the gap is acceptable."
        )
    tested = "No detector could run" if result.pvalue is None else "No detector flags it"
    return f"{tested}, but that is no all-clear. {result.reason or ''}".rstrip()


def _figures(result: DetectResult, notation: Notation) -> Iterator[tuple[str, str]]:
    yield notation.gap(result.shown_gap), "gap shown by the benchmark"
    if result.estimated_gap is not None:
        yield notation.gap(result.estimated_gap), "estimated true gap"
    if ran := [detector for detector in result.detectors if detector.pvalue is not None]:
        flags = sum(detector.rejects for detector in ran)
        yield f"{flags} of {len(ran)}", "detectors flag the benchmark"
        yield notation.pvalue(result.pvalue), "p-value, all detectors together"


def _advice(result: DetectResult) -> str | None:
    if result.verdict == "unrepresentative":
        return (
            "Do not rest an audit on this sample alone. Ask how its rows were chosen, and obtain "
            "the full records or a sample that the auditor draws."
        )
    if result.verdict == "consistent":
        return None
    if result.reference_rows is None:
        return result.advice
    return (
        f"Obtain about {result.reference_rows:,} trusted rows with their decisions, drawn at "
        "random, and run this check again."
    )


def _method(result: DetectResult, notation: Notation) -> Iterator[str]:
    yield _COMPARISONS[result.reference_holds]
    if result.provenance.options.get("stratified"):
        yield "The groups' shares of the benchmark were taken to be set by design."
    yield (
        "Each detector looks for one kind of departure from a random sample. If any finds one, "
        "the verdict is “unrepresentative”. They are set so that an honest sample gets that "
        f"verdict at most {level(result.alpha)} of the time."
    )
    yield (
        "Finding nothing is not enough for the verdict “consistent”. Trusted decisions must also "
        "show that no two groups are further apart than the benchmark says, to within "
        f"{notation.gap(result.tolerance)} in the gap and {result.ratio_tolerance:g} in the "
        "ratio. Otherwise the verdict is “inconclusive”."
    )


def _limits(result: DetectResult) -> Iterator[str]:
    yield "It cannot show intent. It says whether the sample looks random, not why."
    if result.reference_holds == "nothing":
        yield "Without a reference, a careful forger can avoid every check that is possible."
    else:
        yield (
            "It is only as good as the reference, which must be a random sample from the same "
            "source and period, beyond the influence of whoever supplied the benchmark."
        )
    if result.estimated_from not in (None, "reference", "model"):
        yield "The imitation learns from the benchmark, so it can understate the true gap."
    yield "It cannot confirm that the rows are genuine, or that they come from the model in use."
    yield "A concealed gap that is smaller than the tolerance can go unnoticed."
    yield NO_LEGAL_FINDING
