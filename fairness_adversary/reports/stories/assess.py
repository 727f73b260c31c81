"""`assess` in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from fairness_adversary.reports.glossary import terms
from fairness_adversary.reports.layout import Story
from fairness_adversary.reports.notation import Notation, level
from fairness_adversary.reports.stories.common import NO_LEGAL_FINDING, examined
from fairness_adversary.wording import number, spoken

if TYPE_CHECKING:
    from fairness_adversary.results.assess import AssessResult

_VERDICTS: dict[str, tuple[Literal["finding", "clear", "open"], str]] = {
    "gap_shown": ("finding", "Gap shown"),
    "below_tolerance": ("clear", "Below the tolerance"),
    "too_little_data": ("open", "Too little data"),
}
_ADVICE = {
    "below_tolerance": (
        "If these rows were chosen by the organisation under audit, compare them with trusted "
        "rows before relying on this: a sample can be chosen to give this very result."
    ),
    "too_little_data": "Do not read this as showing that groups are treated alike. Get more rows.",
}


def tell(result: AssessResult) -> Story:
    notation = Notation.of(result.metric, lay=True)
    tone, verdict = _VERDICTS[result.finding]
    return Story(
        question="Is the gap between groups more than chance?",
        verdict=verdict,
        tone=tone,
        finding=_finding(result, notation),
        explanation=list(_explanation(result)),
        figures=[
            (notation.gap(result.gap), "gap: highest group minus lowest"),
            (number(result.ratio, 2), "ratio: lowest group over highest"),
            (notation.pvalue(result.pvalue), "p-value, all groups together"),
        ],
        advice=_ADVICE.get(result.finding),
        facts=examined(result, result.metric),
        method=list(_method(result, notation)),
        limits=list(_limits(result)),
        terms=terms("gap", "ratio", "interval", "p-value"),
    )


def _finding(result: AssessResult, notation: Notation) -> str:
    metric = spoken(result.metric)
    if result.finding == "gap_shown":
        return f"The gap between groups in {metric} is more than chance would explain."
    if result.finding == "below_tolerance":
        return (
            f"Any gap between groups in {metric} is below the tolerance of "
            f"{notation.gap_in_full(result.tolerance)}."
        )
    return f"The data are too few to show a gap in {metric}, or to show that it is small."


def _explanation(result: AssessResult) -> Iterator[str]:
    for name, part in (result.components or {result.metric: result}).items():
        notation = Notation.of(name, lay=True)
        groups = [group for group in part.groups if group.value is not None and not group.left_out]
        if len(groups) < 2:
            yield f"The {spoken(name)} cannot be compared. {part.reason or ''}".rstrip()
            continue
        low, *_, high = sorted(groups, key=lambda group: group.value or 0)
        yield (
            f"The {spoken(name)} runs from {notation.value(low.value)} for “{low.name}” to "
            f"{notation.value(high.value)} for “{high.name}”."
        )
    if result.finding == "below_tolerance" and (result.pvalue or 1) <= result.alpha:
        yield "The gap is small, but it is more than chance would explain."
    if result.unknown_rows:
        yield f"This leaves out {result.unknown_rows:,} rows whose group is unknown."


def _method(result: AssessResult, notation: Notation) -> Iterator[str]:
    if result.test.endswith("-permutation"):
        yield (
            f"The test, “{result.test}”, shuffles the group labels many times to see how large a "
            "gap chance alone produces, and sets the real gap against those."
        )
    else:
        yield f"The p-value comes from the test “{result.test}”."
    ratios = ""
    if result.ratio_tolerance is not None and notation.percentages:
        ratios = f", and every ratio above {1 - result.ratio_tolerance:g}"
    yield (
        "The finding is “below the tolerance” if, allowing for chance, every difference between "
        f"groups is under {notation.gap(result.tolerance)}{ratios}. Failing that, it is “gap "
        f"shown” if p is at most {result.alpha:g}, which chance alone brings about some "
        f"{level(result.alpha)} of the time. Otherwise it is “too little data”."
    )


def _limits(result: AssessResult) -> Iterator[str]:
    yield (
        "It takes the rows as they come. A sample that was chosen to hide a gap passes this "
        "test; only a comparison with trusted rows can expose that."
    )
    yield "It looks at one metric and these groups. Another metric or grouping may differ."
    yield "It makes no adjustment for other differences between the groups."
    if any(len(part.groups) > 2 for part in (result, *result.components.values())):
        yield "Among many groups, chance alone tends to widen the gap from highest to lowest."
    yield "The tolerance is a setting of this run, not a legal threshold."
    yield NO_LEGAL_FINDING
