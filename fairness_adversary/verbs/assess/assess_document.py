"""The document of `assess`. Its headline, figures and verdict all come from one `Contrast`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fairness_adversary.measuring.equivalence import UNPROVED_SCALE
from fairness_adversary.measuring.estimates import FEWEST_ROWS
from fairness_adversary.options import flag
from fairness_adversary.reports.document import Document, Statement
from fairness_adversary.reports.glossary import NO_LEGAL_FINDING, examined, terms
from fairness_adversary.reports.notation import capitalised, level
from fairness_adversary.verbs.assess.assess_result import AssessResult, Contrast
from fairness_adversary.verbs.assess.assess_tables import MetricNotation, blocks
from fairness_adversary.wording import beside_limit, counted, listed, spoken


def document(result: AssessResult) -> Document:
    measure = MetricNotation.within(result, result.metric)
    by = listed(result.provenance.options.get("group") or ["group"])
    words = result.deciding and _ContrastInWords(result, result.deciding)
    facts = dict(examined(result, result.metric))
    if not measure.percentages:
        facts["Compared on"] = measure.name
    return Document(
        question="Do the groups clear the bar?" if result.bar.limits else "Do the groups differ?",
        statement=words.statement() if words else _nothing_compared(result),
        caveats=[f"The bar is {result.bar}."] if len(result.bar.limits) > 1 else [],
        advice=_advice(result),
        blocks=list(blocks(result)),
        subject=f"{measure.name} by {by}",
        figures=list(words.figures()) if words else [],
        facts=list(facts.items()),
        method=list(_method(result)),
        limits=list(_limits(result)),
        terms=terms("gap", "ratio", "interval", "p-value"),
    )


def _nothing_compared(result: AssessResult) -> Statement:
    why = result.reason or (f"{capitalised(result.obstacle)}." if result.obstacle else "")
    return Statement(_verdict(result), f"The gap in {spoken(result.metric)} is undefined.", "", why)


def _verdict(result: AssessResult) -> str:
    contrast = result.deciding
    if result.doubts:
        return "Inconclusive: the table is in doubt."
    if result.finding == "below_tolerance":
        parts = f" in every part of {spoken(result.metric)}" if result.components else ""
        return f"The groups clear the bar{parts}."
    if result.finding == "too_little_data":
        if not result.bar.limits:
            return "Inconclusive: no difference is shown."
        return "Inconclusive: neither a miss nor an all-clear is shown."
    if contrast is None or not contrast.differs:
        return "The groups differ, taken all together."
    place = " in a stratum" if contrast.stratum else " in a subgroup" if contrast.subgroup else ""
    return {
        "shown": f"The groups miss the bar{place}.",
        "blanks": f"The recorded rows miss the bar{place}.",
        "chance": f"The groups differ{place}, and these rows miss the bar.",
        None: f"The groups differ{place}.",
    }[contrast.miss]


@dataclass(frozen=True)
class _ContrastInWords:
    result: AssessResult
    contrast: Contrast

    def statement(self) -> Statement:
        verdict = _verdict(self.result)
        if self.result.doubts:  # Chance is not what is at issue.
            return Statement(verdict, f"As it was read, {self._comparison()}.")
        interval = " ".join(filter(None, [self._interval(), self._chance()]))
        return Statement(verdict, f"{capitalised(self._comparison())}.", interval, self._obstacle())

    def figures(self) -> Iterator[tuple[str, str]]:
        contrast = self.contrast
        for side in (contrast.low, contrast.high) if not self._is_withheld else ():
            yield self._measure.value(side.value), f"{self._measure.name} of {side.name}"
        if contrast.value is not None:
            yield self._figure(contrast.value), spoken(contrast.scale)
        if contrast.pvalue is not None and not self._rests_on_bounds:
            yield self._measure.p_of(contrast), "p-value of their difference"

    def _comparison(self) -> str:
        contrast, measure = self.contrast, self._measure
        low, high = (
            f"{side.name!r} ({counted(side.counted, 'row')})"
            for side in (contrast.low, contrast.high)
        )
        if self._is_withheld:
            return f"{self._place}, the figures of {high} and {low} are withheld"
        values, name = [contrast.low.value or 0, contrast.high.value or 0], measure.name
        written = [*map(measure.value, values)]
        if contrast.scale == "adverse_ratio":
            name = "rate of unfavourable decisions"
            written = [f"{round(100 * (1 - value), 9):z.3g}%" for value in values]
        words = f"{self._place}, the {name} is {written[0]} for {low} and {written[1]} for {high}"
        if contrast.value is not None:
            article = "an" if contrast.scale == "adverse_ratio" else "a"
            words += f": {article} {spoken(contrast.scale)} of {self._figure(contrast.value)}"
        return words

    def _interval(self) -> str:
        contrast, confidence = self.contrast, level(1 - self.result.alpha)
        if self.result.finding == "below_tolerance":
            if contrast.bound is None:
                return f"The bar holds with {confidence} confidence."
            side = "least" if contrast.scale == "ratio" else "most"
            return (
                f"With {confidence} confidence it is at {side} {self._figure(contrast.bound)}, "
                f"within {self._limit}."
            )
        if contrast.interval is None:
            return ""
        low, high = contrast.interval
        ends = f"{self._figure(low, unit=False)} to {self._figure(high)}"
        if not math.isfinite(high):
            ends = f"{self._figure(low)} or more" if math.isfinite(low) else "unbounded"
        if contrast.limit is None:
            return f"The {confidence} interval is {ends}."
        lead = "Allowing for the other comparisons, the" if contrast.is_simultaneous else "The"
        return f"{lead} {confidence} interval, {ends}, {self._relation} {self._limit}."

    @property
    def _relation(self) -> str:
        """Where the interval lies. It is read off the very figures that the sentence gives."""
        (low, high), limit = self.contrast.interval or (0, 0), self.contrast.limit or 0
        if low <= limit <= high:
            return "includes"
        return "lies beyond" if (high < limit) == (self.contrast.scale == "ratio") else "is within"

    def _chance(self) -> str:
        contrast, result = self.contrast, self.result
        p = "" if contrast.pvalue is None else f" ({self._measure.p_clause(contrast)})"
        if self._rests_on_bounds:
            return f"Their bounds show that they differ, though the test does not{p}."
        if contrast.differs:
            return f"They differ by more than chance{p}."
        if result.pvalue is None:
            return f"The difference is untested. {result.reason or ''}".rstrip()
        chance = f"Their difference could be chance{p}"
        if result.pvalue <= result.alpha:
            together = self._measure.p_clause(result)
            return f"{chance}, though a test of all the groups finds one ({together})."
        return "" if result.finding == "below_tolerance" else f"{chance}."

    def _obstacle(self) -> str:
        contrast, result = self.contrast, self.result
        if result.finding == "gap_shown":
            return "The blanks could account for the miss." * (contrast.miss == "blanks")
        if result.obstacle is None or result.only_blanks or not result.bar.limits:
            return ""
        cause = getattr(result.obstacle, "parts", [""])[0]
        is_bound = getattr(cause, "code", "") in UNPROVED_SCALE and contrast.limit is not None
        is_said = is_bound and contrast.interval and self._relation != "is within"
        return "" if is_said else f"{capitalised(result.obstacle)}."

    def _figure(self, figure: float, *, unit: bool = True) -> str:
        limit = self.contrast.limit
        if self.contrast.scale != "gap":
            return beside_limit(figure, limit, 2)
        if self._measure.percentages:
            return beside_limit(100 * figure, limit and 100 * limit, 1) + " points" * unit
        return beside_limit(figure, limit, self._measure.digits)

    @property
    def _limit(self) -> str:
        limit = self.contrast.limit or 0
        in_points = self.contrast.scale == "gap" and self._measure.percentages
        return (
            f"the limit of {100 * limit:g} points" if in_points else f"the limit of {limit:,.15g}"
        )

    @property
    def _place(self) -> str:
        contrast = self.contrast
        if contrast.subgroup:
            return f"where {contrast.subgroup}"
        if contrast.stratum:
            return f"in {contrast.stratum!r}"
        within = " and within strata" if self.result.provenance.options.get("within") else ""
        return f"by {contrast.attribute}{within}"

    @property
    def _rests_on_bounds(self) -> bool:
        return self.contrast.differs and (self.contrast.pvalue or 0) > self.result.alpha

    @property
    def _is_withheld(self) -> bool:
        return self.contrast.low.value is None

    @cached_property
    def _measure(self) -> MetricNotation:
        return MetricNotation.within(self.result, self.contrast.metric)


def _advice(result: AssessResult) -> str | None:
    if result.finding == "below_tolerance":
        return (
            "If these rows were chosen by the organisation under audit, compare them with trusted "
            "rows before relying on this: a sample can be chosen to give this very result."
        )
    contrast = result.deciding
    remedy = "Get more rows, or pool a longer period if these are all there are."
    if result.doubts:
        remedy = "Settle the doubt about the table, and assess it again."
    elif result.only_blanks:
        remedy = "Find out what the blanks hold. More rows with as many blanks may not help."
    elif result.finding == "gap_shown":
        return None
    elif result.bar.limits and contrast and contrast.limit is None:
        remedy = f"State the bar as a gap. Use {flag('gap')}."
    elif contrast and min(contrast.low.counted, contrast.high.counted) < FEWEST_ROWS:
        remedy += f" To set tiny groups aside, use {flag('min_share')}."
    elif not result.bar.limits:
        remedy = "Decide how wide a gap would matter, and assess the table against that bar."
    return f"Do not read this as showing that groups are treated alike. {remedy}"


def _method(result: AssessResult) -> Iterator[str]:
    if result.test.endswith("-permutation"):
        yield (
            f"The test, “{result.test}”, shuffles the group labels to see how large a gap chance "
            "alone produces, and sets the real gap against those."
        )
    else:
        yield f"The p-value comes from the test “{result.test}”."
    options = result.provenance.options
    if options.get("unit"):
        yield "A unit, such as a person with several rows, is shuffled and counted as a whole."
    if options.get("within"):
        yield (
            "Rows are compared only within their stratum. The common gap averages the strata's "
            "gaps (Mantel and Haenszel's method), and each stratum is also tested on its own."
        )
    if result.attributes:
        yield "Each group column is tested, as is their intersection. The p-values allow for that."
    if search := result.search:
        yield (
            f"The groups were also compared in {counted(search.subgroups, 'subgroup')}, made from "
            f"{listed(search.columns, most=20)}. A subgroup counts if two groups differ there by "
            "more than chance and miss the bar. The p-values allow for the whole search."
        )
    if result.bar.limits:
        yield f"The bar is {result.bar}. It is cleared if it holds with chance allowed for."
    miss = "miss the bar in these rows, and " if result.bar.limits else ""
    yield (
        f"It is a finding if two groups {miss}differ by more than chance: p is at most "
        f"{result.alpha:g}, or their bounds show it. Groups that are treated alike give one no "
        f"more than some {level(result.alpha)} of the time."
    )


def _limits(result: AssessResult) -> Iterator[str]:
    yield (
        "It takes the rows as they come. A sample that was chosen to hide a gap passes this "
        "test; only a comparison with trusted rows can expose that."
    )
    yield "It looks at one metric and these groups. Another metric or grouping may differ."
    apart = ", apart from their strata" if result.provenance.options.get("within") else ""
    yield f"It makes no adjustment for other differences between the groups{apart}."
    if result.search:
        yield (
            "The search can miss a gap in a small subgroup, in one that no two columns mark, or "
            "behind blanks."
        )
    if any(len(part.groups) > 2 for part in (result, *result.components.values())):
        yield "Among many groups, chance alone tends to widen the gap from highest to lowest."
    if result.bar.limits:
        yield "The bar is a setting of this run, not a legal threshold."
    yield NO_LEGAL_FINDING
