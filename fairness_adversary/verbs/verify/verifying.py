"""`verify`: does the whole population clear the bar?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairness_adversary.data import Decisions, several
from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.options import flag, takes
from fairness_adversary.reports.deferring import deferring
from fairness_adversary.tables.names import listing
from fairness_adversary.verbs.provenance import record
from fairness_adversary.verbs.verify import reasons, rounds
from fairness_adversary.verbs.verify.checked_rows import CheckedRows
from fairness_adversary.verbs.verify.proof import bounds
from fairness_adversary.verbs.verify.proof.assertions import Assertions
from fairness_adversary.verbs.verify.proof.census import layers_of, worst_figure
from fairness_adversary.verbs.verify.proof.claims import Cell, Claims, Ints
from fairness_adversary.verbs.verify.proof.examination import Examination, Verdict
from fairness_adversary.verbs.verify.proof.sizes import next_size, size_without_errors
from fairness_adversary.verbs.verify.proof.tally import DrawSequence
from fairness_adversary.verbs.verify.readings import weigh
from fairness_adversary.verbs.verify.returns import Returns, Wording
from fairness_adversary.verbs.verify.roster import Roster, ids_of, places_in
from fairness_adversary.verbs.verify.setting import Setting, asked, trusted_counts
from fairness_adversary.verbs.verify.spellings import collision
from fairness_adversary.verbs.verify.verify_document import document
from fairness_adversary.verbs.verify.verify_options import VerifyOptions
from fairness_adversary.verbs.verify.verify_result import (
    DrawResult,
    EvidencePoint,
    VerifiedGroup,
    VerifyResult,
)
from fairness_adversary.verbs.verify.worksheets import open_request
from fairness_adversary.wording import counted, listed

_PLOTTED_SIZES = 12


@takes(VerifyOptions)
def verify(checked: Any, options: VerifyOptions) -> VerifyResult:
    """Decide from the checked rows whether the whole population clears the bar.

    If it misses the bar, the chance of ever getting "confirmed" is at most `alpha`, whatever the
    roster claims, whichever rows are withheld, and however often the request is extended. The
    exception is a rate that the roster does not name and that rests on under 1% of the records,
    or under `min_share`. No sample rules that out, and the headline bounds it.

    The question and the trusted counts are taken from the request. Another question is refused.

    Parameters
    ----------
    checked
        What was found for the requested ids of all rounds: `Decisions` read with `id`, or a file
        with the roster's columns, or a list of either. A requested row that is missing takes its
        worst value. Other rows are not used.

    Returns
    -------
    VerifyResult
        Its `verdict` is "confirmed", "refuted" or "inconclusive". For the last, `next_size` is the
        size to draw next, and `groups` says which are shown to clear the bar already.

    Examples
    --------
    Here the source bears the roster out.

    >>> import fairness_adversary as fa
    >>> import pandas as pd
    >>> records = pd.DataFrame({"id": range(4000), "sex": ["f", "m"] * 2000})
    >>> records["hired"] = records["id"] % 4 < 2
    >>> roles = {"id": "id", "group": "sex", "decision": "hired", "favorable": True}
    >>> roster = fa.Decisions.from_frame(records, **roles)
    >>> request = fa.draw(roster, total=4000, seed="41526334162514236155")
    >>> found = records[records["id"].astype(str).isin(request.ids)]
    >>> fa.verify(fa.Decisions.from_frame(found, **roles), roster=roster, request=request).verdict
    'confirmed'
    """
    return audit_of(checked, options).concluded()


def audit_of(checked: Any, options: VerifyOptions) -> "Audit":
    roster, request = Roster.of(options.roster), open_request(options.request)
    if changes := rounds.question_changes(request.question, asked(options, request.question)):
        stored = vars(request.question.bar) | vars(request.question)
        raise InputError(
            f"The request was drawn with {listed([flag(name, stored[name]) for name in changes])}. "
            "The question is settled before the seed, so verify takes it from the request."
        )
    rounds.require_roster(request, roster)
    given = CheckedRows.of(checked, roster, request)
    checked = given.table
    setting, wording = _setting(options, request, roster.table, len(roster), checked)
    if wording.strange and checked.open_doubts:
        # Those rows take their worst values, so no doubt remains about what their labels mean.
        checked = checked.reread(literal=sorted(wording.strange))
    claims = rounds.as_weighted(request, setting)
    order = rounds.order_of(request, roster, setting, claims).rows
    if options.size is not None and options.size < request.size:
        _require_unchecked(checked, roster.ids.take(order[options.size : request.size]))
        request = replace(request, size=options.size)
    return Audit(options, request, roster, given, checked, setting, wording, claims, order)


def _require_unchecked(checked: Decisions, rest: Any) -> None:
    """Stopping early adds no risk, but a row that was looked at must count."""
    if rows := int((places_in(ids_of(checked, "checked rows"), rest) >= 0).sum()):
        raise InputError(
            f"The checked rows hold {counted(rows, 'requested row')} beyond that size, and every "
            f"row that was checked must count. Raise {flag('size')}."
        )


def _without_clearances(result: VerifyResult) -> VerifyResult:
    """A doubt that bars the all-clear for all groups bars it for each."""
    groups = [
        replace(group, shown=group.shown and False, ratio_at_least=None) for group in result.groups
    ]
    result = replace(
        result,
        groups=tuple(groups),
        overturning_records=None,
        false_share=None,
        ratio_bounds=(0.0, result.ratio_bounds[1]),
        gap_bounds=result.gap_bounds and (result.gap_bounds[0], 1.0),
    )
    return result._concluded(document)


def _setting(
    options: VerifyOptions,
    request: DrawResult,
    roster: Decisions | None,
    roster_rows: int,
    checked: Decisions,
) -> tuple[Setting, Wording]:
    counts, question = trusted_counts(options, request.counts), request.question
    if counts.total is None:
        raise InputError(
            "verify needs the population's size from a source that you trust: give "
            f"{flag('total')} or {flag('totals')}. No check of the roster's rows can reveal the "
            "rows that it omits."
        )
    wording = Wording(checked, roster, reads_truth=question.criterion != "demographic_parity")
    return Setting(question, counts, roster, roster_rows, checked), wording


@dataclass(frozen=True, eq=False)
class Audit:
    """One request, with the rows that came back."""

    options: VerifyOptions
    request: DrawResult
    roster: Roster
    given: CheckedRows
    #: The rows that were given, as they are now read.
    checked: Decisions
    setting: Setting
    wording: Wording
    claims: Claims
    #: All of the roster's positions, in the order of the draw.
    order: Ints

    @cached_property
    def returns(self) -> Returns:
        rows = self.order[: self.request.size]
        requested = self.roster.ids.take(rows)
        return Returns(
            self.setting,
            self.checked,
            requested,
            self.setting.claimed[rows],
            self.wording.is_unknown,
        )

    @cached_property
    def sequence(self) -> DrawSequence:
        return DrawSequence(self.claims, self.setting.claimed[self.order], self.returns.found)

    @cached_property
    def examination(self) -> Examination:
        assertions = Assertions(self.setting.rules, self.claims)
        return Examination(assertions, self.sequence.at(self.request.size))

    def concluded(self) -> VerifyResult:
        """The result, once the tables' other readings are weighed."""
        result, claimed = self._result(), self.roster.table
        weighed = weigh(self.setting, self.checked, is_clear=result.verdict == "confirmed")
        result = result._concluded(document, weighed, self.checked if claimed is None else claimed)
        is_doubted = any(getattr(note, "doubt", False) for note in result.caveats) or result.doubts
        if (is_doubted or self.examination.blank_refusals) and result.verdict != "refuted":
            return _without_clearances(result)
        return result

    def concluded_when_read(self) -> VerifyResult:
        """An all-clear is never deferred, since a doubt could still withhold it."""
        verdict, _, more = self._conclusion
        known = {"verdict": verdict, "next_size": more, "requested_rows": self.request.size}
        if verdict == "confirmed":
            return self.concluded()
        return deferring(VerifyResult, known, self.concluded)

    def _result(self) -> VerifyResult:
        setting, examination, returns = self.setting, self.examination, self.returns
        assertions, bar, options = examination.assertions, setting.rules.bar, self.options
        verdict, reason, more = self._conclusion
        unnamed = bounds.unnamed_share(examination)
        overturning = bounds.overturning_records(examination) if verdict == "confirmed" else None
        ratios = bounds.worst_by_cell(examination, "ratio")
        gaps = None if bar.gap is None else bounds.worst_by_cell(examination, "gap")
        stated = {"total_source": options.total_source, "checked_by": options.checked_by}
        return VerifyResult(
            caveats=tuple(self._caveats(verdict, unnamed, overturning)),
            notes=(*self._notes(),),
            provenance=record(
                None,
                reasons.settled(setting) | stated | {"roster_sha256": self.request.roster_sha256},
                {**self.given.by_role, "roster": self.roster.table, "totals": options.totals},
                uses_features=False,
            ),
            verdict=verdict,
            reason=reason,
            next_size=more,
            least_size=self._least_size() if more else None,
            criterion=setting.question.criterion,
            within=self.checked.roles.within,
            bar=bar,
            alpha=setting.rules.alpha,
            seed=self.request.seed,
            total=setting.total,
            favorable_total=setting.counts.favorable_total,
            overturning_records=overturning,
            roster_rows=self.claims.size,
            requested_rows=self.request.size,
            checked_rows=self.request.size - len(returns.withheld),
            unrequested_rows=len(returns.unrequested),
            ids_alone=self.claims.ids_alone,
            census=examination.census_verdict == verdict,
            roster_ratio=worst_figure(assertions.standings, "ratio"),
            roster_gap=worst_figure(assertions.standings, "gap"),
            ratio_bounds=self._ends(min(ratios.values(), default=0.0), "ratio"),
            gap_bounds=None if gaps is None else self._ends(max(gaps.values(), default=1.0), "gap"),
            unnamed_share=unnamed,
            false_share=None if self.claims.ids_alone else bounds.false_share(examination),
            groups=tuple(self._groups(ratios)),
            discrepancies=tuple(returns.discrepancies()),
            withheld=returns.withheld,
            known_missing=self._known_missing,
            evidence=tuple(self._evidence()),
        )

    @cached_property
    def _conclusion(self) -> tuple[Verdict, Note | None, int | None]:
        setting, examination = self.setting, self.examination
        # Only a request of the first release can have been drawn in spite of such a slip.
        is_unscreened = examination.assertions.misses and not self.request.kinds
        if is_unscreened and (stray := reasons.stray_spelling(setting)):
            return "inconclusive", stray, None
        if examination.verdict == "refuted":
            return "refuted", reasons.why_refuted(setting, examination), None
        if missing := self._known_missing:
            sentence = (
                f"The roster lacks {counted(len(missing), 'record')} that you know of. Check that "
                "their ids are spelt as in the roster. If so, demand a complete roster, and draw "
                "from it with a new seed."
            )
            return "inconclusive", Note("known_missing", sentence), None
        if examination.verdict == "confirmed":
            return "confirmed", None, None
        if examination.blank_refusals:
            return "inconclusive", reasons.maybe_pending(examination), None
        more = next_size(examination, self.sequence)
        why = reasons.why_not_yet if more else reasons.why_never
        return "inconclusive", why(setting, examination), more

    def _least_size(self) -> int | None:
        if self.claims.ids_alone:
            return None
        return size_without_errors(self.examination.assertions, self.sequence, self.request.size)

    @cached_property
    def _known_missing(self) -> tuple[str, ...]:
        if self.options.known is None:
            return ()
        ids = ids_of(self.options.known, "known records")
        return tuple(ids.filter(places_in(self.roster.ids, ids) < 0).to_pylist())

    @cached_property
    def _small_groups(self) -> set[int]:
        """A census that settles the matter goes by its own count of each group."""
        examination = self.examination
        is_small = examination.is_small
        if examination.census_verdict:
            is_small = examination.counted_shares[1] < examination.rules.min_share
        return set(np.flatnonzero(is_small).tolist())

    def _caveats(self, verdict: Verdict, unnamed: float, overturning: int | None) -> Iterator[Note]:
        setting, options, request = self.setting, self.options, self.request
        if kept := several(request.reading.get("keep_groups")):
            names = listed([repr(str(name)) for name in kept])
            yield Note(
                "groups_kept", f"It leaves out every group of the roster but {names}.", narrows=True
            )
        if verdict == "refuted":
            yield from reasons.within_chance(setting, self.examination)
        yield from reasons.left_out(setting, self.examination, self._small_groups)
        if verdict == "refuted":
            return
        if overturning is not None:
            source = options.totals.source if options.totals is not None else None
            origin = options.total_source or (source.name if source else None)
            yield from reasons.rests_on(
                setting, request.seed, origin, overturning, is_census=self.examination.is_census
            )
            yield reasons.checked_by(options.checked_by)
            yield from reasons.unnamed(setting, unnamed)
        yield from self._doubts
        if not self.examination.is_census:
            yield from reasons.weak_seed(request.seed)
        changes = rounds.count_changes(request, setting.counts)
        yield from reasons.changed_on_the_way([*request.changed, *changes])
        yield from (note for note in self.wording.notes if note.doubt)

    @cached_property
    def _doubts(self) -> list[Note]:
        doubts, drawn_for = [], self.request.counts.total or 0
        if self.setting.total < drawn_for:
            sentence = (
                f"The request was drawn for a total of {drawn_for:,}, and it is now given as "
                f"{self.setting.total:,}. The records in between could hide a miss. If the first "
                "total was wrong, start again with a new seed."
            )
            doubts.append(Note("total_lowered", sentence, doubt=True))
        if self._is_the_roster():
            sentence = (
                "The checked rows are the roster itself, and a roster cannot bear itself out. Look "
                "the requested records up at the source, and give only what you find for them."
            )
            doubts.append(Note("checked_is_roster", sentence, doubt=True))
        if not self.request.kinds and (twins := collision(self.roster.ids)):
            sentence = (
                "Two of the roster's ids differ only in what a lookup may ignore, so one record "
                "could be listed twice. Demand a roster whose ids differ in more than that."
            )
            doubts.append(Note("ids_collide", sentence, doubt=True, private=listing(twins)))
        return doubts

    def _is_the_roster(self) -> bool:
        """The same table, or a copy that holds the records which nobody was asked to check."""
        claimed, checked = self.roster.table, self.checked
        if claimed is None or claimed.roles.decision is None:
            return False
        is_same = any(map(claimed.is_same_as, self.given.parts))
        if is_same or len(checked) != len(claimed) or not len(self.returns.unrequested):
            return is_same
        return Roster.of(checked).digest == self.roster.digest

    def _notes(self) -> Iterator[str]:
        # Here a row with a blank or a strange decision counts as withheld, whatever reading said.
        untrue = {"undecided_rows", *["unfavourable_labels"] * bool(self.wording.strange)}
        yield from (n for n in self.checked.notes if getattr(n, "code", "") not in untrue)
        yield from (note for note in self.wording.notes if not note.doubt)
        yield from reasons.on_the_roster(self.setting, self.examination.assertions)
        yield from self.returns.notes()
        yield from reasons.groups_turned_up(self.setting, self.examination)

    def _ends(self, at_worst: float, measure: Any) -> tuple[float, float]:
        at_best = bounds.at_best(self.examination, measure)
        return min(at_worst, at_best), max(at_worst, at_best)

    def _groups(self, ratios: dict[Cell, float]) -> Iterator[VerifiedGroup]:
        setting, examination = self.setting, self.examination
        claimed, found, bar = examination.assertions.claimed, examination.found, setting.rules.bar
        cells = [cell for cell in examination.cells if cell.group not in self._small_groups]
        compared = {cell for layer in layers_of(cells) for cell in layer}
        shown = bounds.cells_shown(examination)
        for cell in sorted(examination.cells):
            at_least = ratios.get(cell) if cell in compared else None
            # The list of those that are shown takes more evidence than a bound of its own does.
            if at_least and cell not in shown and list(bar.limits) == ["ratio"]:
                at_least = min(at_least, max(round((bar.ratio or 0) - 0.01, 9), 0))
            yield VerifiedGroup(
                name=setting.group_names[cell.group],
                attribute=setting.attributes[cell.grouping],
                stratum=setting.stratum_name(cell),
                metric=setting.metric_name(cell),
                roster_rows=claimed.rows[cell],
                roster_rate=claimed.rate(cell),
                checked_rows=found.rows[cell],
                checked_rate=found.rate(cell),
                left_out=cell.group in self._small_groups,
                shown=cell in shown if cell in compared else None,
                ratio_at_least=at_least,
            )

    def _evidence(self) -> Iterator[EvidencePoint]:
        assertions = self.examination.assertions
        sizes = np.ceil(np.linspace(0, self.request.size, _PLOTTED_SIZES + 1)[1:]).astype(int)
        for size in np.unique(sizes).tolist():
            look = Examination(assertions, self.sequence.at(size))
            against = look.evidence_against(assertions.lines)
            yield EvidencePoint(rows=size, to_confirm=look.evidence_for(), to_refute=against)
