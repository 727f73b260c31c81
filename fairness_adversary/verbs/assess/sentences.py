"""The headline of an assessment, and the notes on what it leaves out."""

from collections.abc import Mapping, Sequence

from fairness_adversary import wording
from fairness_adversary.measuring.estimates import FEWEST_ROWS
from fairness_adversary.results.assess import Comparison, Finding, ImpactTable
from fairness_adversary.verbs.assess.finding import Limits
from fairness_adversary.wording import counted, spoken


def headline(
    finding: Finding,
    metric: str,
    overall: Comparison,
    parts: Mapping[str, Comparison],
    limits: Limits,
) -> str:
    if overall.gap is None:
        return f"Too little data: the gap in {spoken(metric)} is undefined. {overall.reason}"
    defined = {name: part for name, part in parts.items() if part.gap is not None}
    # The part that is quoted must be the one that bears the finding out.
    name = min(defined, key=lambda name: _weakness(defined[name], finding))
    facts = _facts(name, defined[name])
    if finding == "gap_shown":
        return f"Gap shown: {facts}."
    if finding == "below_tolerance":
        real = overall.pvalue is not None and overall.pvalue <= limits.alpha
        limit = f"the tolerance of {limits.tolerance:g}{', though not zero' if real else ''}"
        return f"Gap shown to be below {limit}: {facts}."
    if overall.pvalue is None:
        return f"The gap is untested: {facts}. {overall.reason}"
    return f"Too little data to show a gap, or to show that it is small: {facts}."


def _weakness(part: Comparison, finding: Finding) -> tuple[float, float]:
    pvalue = part.pvalue if finding == "gap_shown" else None
    return 1 if pvalue is None else pvalue, -(part.gap or 0)


def _facts(name: str, part: Comparison) -> str:
    groups = [group for group in part.groups if group.value is not None and not group.left_out]
    low, *_, high = sorted(groups, key=lambda group: group.value or 0)
    figures = [f"gap {wording.number(part.gap)}"]
    if part.pvalue is not None:
        # With more groups, the two extremes need not be the pair that the test tells apart.
        across = f" across {len(groups):,} groups" if len(groups) > 2 else ""
        figures.append(f"p = {wording.pvalue(part.pvalue)}{across}")
    facts = (
        f"{spoken(name)} is {wording.number(high.value)} for {high.name!r} and "
        f"{wording.number(low.value)} for {low.name!r} ({', '.join(figures)})"
    )
    if len(groups) > 2 and (fewest := min(high.counted, low.counted)) < FEWEST_ROWS:
        facts += (
            f". One of those two rests on only {counted(fewest, 'row')}, so that gap may be "
            "mostly chance: see the pairs, or set tiny groups aside with --min-share"
        )
    return facts


def omissions(unknown_rows: int, left_out: Sequence[str]) -> str:
    """What a finding does not speak for, to follow the headline."""
    omitted = [f"{counted(unknown_rows, 'row')} of unknown group"] if unknown_rows else []
    if left_out:
        omitted.append(f"{counted(len(left_out), 'group')} under the minimum share")
    return f" This leaves out {' and '.join(omitted)}." if omitted else ""


def concealment(table: ImpactTable) -> str:
    """How far the rows of unknown group could undo an all-clear of the selection rate."""
    if table.ratio_range is None:
        return ""
    lowest = wording.number(table.ratio_range[0])
    return f" With every group known, the ratio could be as low as {lowest}."
