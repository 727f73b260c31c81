"""The words and tables of `draw`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fairness_adversary.data import JOINER
from fairness_adversary.options import flag
from fairness_adversary.reports.notation import level
from fairness_adversary.reports.sections import BLANK, Row, Section
from fairness_adversary.reports.story import Story, terms
from fairness_adversary.wording import listed

if TYPE_CHECKING:
    from fairness_adversary.verbs.verify.verify_result import DrawnKind, DrawResult

#: The minimum share whose saving is shown: that of New York City's rule for bias audits.
SAVING_MIN_SHARE = 0.02
_SAVINGS = {
    "favorable_total": "a trusted count of favourable decisions",
    "totals": "trusted totals by group",
    "all_decided": "your word that no record is pending",
    "min_share": f"groups under {level(SAVING_MIN_SHARE)} left out",
}
_SHOWN_IDS, _SHOWN_KINDS = 5, 12


def state(result: DrawResult, lay: bool) -> Iterator[str]:
    if not result.size:
        yield from _forecast(result)
        return
    yield (
        f"Check {result.size:,} of the roster's {result.roster_rows:,} records, drawn with the "
        f"seed {result.seed!r}."
    )
    if result.earlier_size:
        yield (
            f"The first {result.earlier_size:,} were requested before, and "
            f"{result.size - result.earlier_size:,} are new."
        )
    if result.default_size is None:
        yield f"No number of checked rows would confirm this roster as it stands. {result.reason}"
    elif result.ids_alone:
        yield "With ids alone, expect further rounds: verify will say how many rows to draw next."
    elif result.size == result.default_size:
        yield "That is the least that confirms if no error is found."
    else:
        yield f"If no error is found, it takes {result.default_size:,} to confirm."
        if result.size < result.default_size:
            yield "These checks can still bound each group's ratio, and may clear some groups."
    if result.driver:
        yield result.driver


def _forecast(result: DrawResult) -> Iterator[str]:
    records = f"the roster's {result.roster_rows:,} records"
    if result.default_size is None:
        yield f"No number of checks would confirm {records} as they stand. {result.reason}"
    elif result.ids_alone:
        yield f"With ids alone, a first round would check {result.default_size:,} of {records}."
    else:
        yield f"It takes about {result.default_size:,} of {records} to confirm, if none is false."
    if result.driver:
        yield result.driver
    yield "Nothing was drawn."


def tell(result: DrawResult) -> Story:
    method = (
        "Each id was joined to the seed and the roster's hash, and that text was hashed with "
        "SHA-256. A record is requested if its hash is under the threshold of its kind, so anyone "
        "can draw the request again. Kinds that could hide more have higher thresholds."
        if result.kinds or not result.size
        else "Each id was joined to the seed with a comma, and that text was hashed with SHA-256. "
        "The request is the ids with the lowest hashes, so anyone can draw it again."
    )
    return Story(
        question="Which records must be checked?",
        verdict="Request",
        figures=[
            (f"{result.size:,}", "records to check"),
            (f"{result.roster_rows:,}", "records in the roster"),
        ],
        advice="Look up each record at the source, and give what you find to verify.",
        method=[method],
        limits=[
            "The draw can be relied on only if the roster was fixed before the seed was known.",
            "A request says nothing yet about the model.",
        ],
        terms=terms("roster", "request"),
    )


def lay_out(result: DrawResult, lay: bool) -> Iterator[Section]:
    yield _savings(result, lay)
    yield _kinds(result)
    yield _ids(result, None)


def brief(result: DrawResult) -> Iterator[Section]:
    yield _savings(result, lay=False)
    if len(result.kinds) <= _SHOWN_KINDS:
        yield _kinds(result)
    yield _ids(result, _SHOWN_IDS)


def _savings(result: DrawResult, lay: bool) -> Section:
    def named(name: str) -> str:
        if lay:
            return _SAVINGS[name]
        return flag(name, {"min_share": SAVING_MIN_SHARE, "all_decided": True}.get(name, ...))

    def saved(size: int) -> str:
        if result.default_size is None:
            return BLANK
        return f"{result.default_size - size:,}" if size < 0.98 * result.default_size else "none"

    rows = [
        Row([listed([named(name) for name in one.options]), f"{one.size:,}", saved(one.size)])
        for one in result.savings
    ]
    return Section(
        "What further counts or a minimum share would save",
        ["with", "checks, about", "saved"],
        rows,
        ["This takes each count to agree with the roster. Give it to the first draw."]
        if any(saving.options != ("min_share",) for saving in result.savings)
        else [],
    )


def _kinds(result: DrawResult) -> Section:
    rows = [
        Row([_claims(kind), f"{kind.roster_rows:,}", f"{kind.requested_rows:,}", kind.threshold])
        for kind in result.kinds
    ]
    return Section(
        "Where the checks go", ["the roster claims", "records", "to check", "threshold"], rows
    )


def _claims(kind: DrawnKind) -> str:
    if kind.favorable is None:
        return "nothing"
    truths = {True: "good outcome", False: "bad outcome", None: None}
    parts = [
        kind.stratum,
        JOINER.join(label or "blank" for label in kind.labels),
        truths[kind.favorable_truth],
        "favourable" if kind.favorable else "unfavourable",
    ]
    return ", ".join(filter(None, parts))


def _ids(result: DrawResult, most: int | None) -> Section:
    start = result.earlier_size if most else 0
    shown, rest = result.ids[start:][:most], result.size - start
    return Section(
        "The new ids to check" if start else "The ids to check",
        [result.id_column, "place in the draw"],
        [Row([one, f"{place:,}"]) for place, one in enumerate(shown, start + 1)],
        [f"The hash of the roster's ids and claims is {result.roster_sha256}."] * bool(shown),
        subtitle=f"The first {len(shown)} of {rest:,}" if len(shown) < rest else "",
    )
