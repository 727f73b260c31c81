"""`draw`: which rows must I ask for?"""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.options import declared, flag, takes
from fairness_adversary.reports.result import plain
from fairness_adversary.verbs.provenance import record
from fairness_adversary.verbs.verify import reasons, rounds
from fairness_adversary.verbs.verify.draw_document import SAVING_MIN_SHARE, document
from fairness_adversary.verbs.verify.proof.assertions import Assertions
from fairness_adversary.verbs.verify.proof.examination import Examination
from fairness_adversary.verbs.verify.proof.sizes import (
    blind_size,
    expected_size,
    forecast_size,
    hardest_pairs,
    size_without_errors,
    weighted,
)
from fairness_adversary.verbs.verify.proof.tally import DrawSequence, Tally
from fairness_adversary.verbs.verify.readings import weigh
from fairness_adversary.verbs.verify.roster import Order, Roster
from fairness_adversary.verbs.verify.setting import Setting, asked, trusted_counts
from fairness_adversary.verbs.verify.spellings import at_risk, collision
from fairness_adversary.verbs.verify.verify_options import DrawOptions
from fairness_adversary.verbs.verify.verify_result import DrawnKind, DrawResult, Saving
from fairness_adversary.verbs.verify.worksheets import open_request


@takes(DrawOptions)
def draw(roster: Any, options: DrawOptions) -> DrawResult:
    """Draw the ids to check, in a way that anyone can repeat and nobody could foresee.

    A record is the likelier to be drawn, the more of a miss it could hide. A larger size with the
    same seed, question and counts extends the same list.

    Parameters
    ----------
    roster
        Every record of the population: `Decisions` read with `id`, or a plain sequence of ids.

    Returns
    -------
    DrawResult
        The request. Its `ids` are text, and `save` writes them to a file.

    Raises
    ------
    InputError
        Also if no size could confirm this roster and no `size` is given. It says why.

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> import pandas as pd
    >>> records = pd.DataFrame({"id": range(4000), "sex": ["f", "m"] * 2000})
    >>> records["hired"] = records["id"] % 4 < 2
    >>> roles = {"id": "id", "group": "sex", "decision": "hired", "favorable": True}
    >>> roster = fa.Decisions.from_frame(records, **roles)
    >>> request = fa.draw(roster, total=4000, seed="41526334162514236155")
    >>> len(request.ids) == request.size < 400
    True
    """
    return next_request(Roster.of(roster), options)


def next_request(listed: Roster, options: DrawOptions, *, budget: int | None = None) -> DrawResult:
    """A `budget` is for a program, which draws at least one row and shows the request to no one."""
    earlier = None if options.request is None else open_request(options.request)
    earlier = earlier if earlier and earlier.size else None
    seed, changed, earlier, setting = _continuing(listed, earlier, options)
    if earlier is None:
        _check_spellings(listed, setting)
        assertions, driver = weighted(setting.rules, setting.claims)
    else:
        assertions, driver = Assertions(setting.rules, rounds.as_weighted(earlier, setting)), None
    is_forecast = options.size == 0 and earlier is None
    order = None if is_forecast else _order(listed, setting, assertions, seed, earlier)
    default = _default_size(setting, assertions, order)
    reason = None
    if default is None:
        reason = reasons.why_never(setting, Examination(assertions, Tally.empty(assertions.claims)))
        if options.size is None and earlier is None and budget is None:
            raise InputError(
                f"No number of checked rows would confirm this roster as it stands. {reason} To "
                f"draw all the same, give {flag('size')}."
            )
    wanted = (default or 0) if options.size is None else options.size
    if budget is not None:
        wanted = min(max(wanted, 1), budget)
    size = max(min(wanted, len(listed)), earlier.size if earlier else 0)
    ids = tuple(listed.ids.take(order.rows[:size]).to_pylist()) if order else ()

    table, is_weighted = listed.table, earlier is None or earlier.kinds
    settled = reasons.settled(setting)
    tables = {"roster": table, "totals": options.totals} if budget is None else {}
    result = DrawResult(
        caveats=(*reasons.weak_seed(seed), *reasons.changed_on_the_way(changed)),
        notes=(*(table.notes if table else ()), *_notes(setting, assertions, options, ids)),
        provenance=record(None, settled | {"size": size}, tables, uses_features=False),
        seed=seed if order else "",
        size=size,
        earlier_size=earlier.size if earlier else 0,
        default_size=default,
        reason=reason,
        driver=reasons.driving(setting, driver) if default and driver is not None else None,
        savings=tuple(_savings(assertions, default)) if budget is None and not earlier else (),
        question=setting.question,
        counts=setting.counts,
        roster_rows=len(listed),
        roster_sha256=earlier.roster_sha256 if earlier else listed.digest,
        ids_alone=assertions.claims.ids_alone,
        id_column=listed.id_column,
        kinds=tuple(_kinds(setting, assertions, order, size)) if order and is_weighted else (),
        reading=earlier.reading if earlier else _reading(listed),
        ids=ids,
        changed=changed,
    )
    if budget is not None:
        return result
    # What would bar the all-clear later is worth knowing before any record is checked.
    weighed = weigh(setting, None, is_clear=default is not None)
    if any(note.doubt for note in weighed):
        sentence = (
            "Settle how the roster is to be read before you check any record. Another reading "
            "makes another roster, and so another draw."
        )
        weighed.append(Note("settle_doubts", sentence))
    return result._concluded(document, weighed)


def _order(
    listed: Roster, setting: Setting, assertions: Assertions, seed: str, earlier: DrawResult | None
) -> Order:
    if earlier is not None:
        return rounds.order_of(earlier, listed, setting, assertions.claims)
    return Order(listed.hashes(seed, listed.digest), assertions.claims.weights[setting.claimed])


def _default_size(setting: Setting, assertions: Assertions, order: Order | None) -> int | None:
    if assertions.claims.ids_alone:
        return blind_size(assertions)
    if order is None:
        return expected_size(assertions)
    claimed = setting.claimed[order.rows]
    return size_without_errors(assertions, DrawSequence(assertions.claims, claimed, claimed), 0)


def _continuing(
    listed: Roster, earlier: DrawResult | None, options: DrawOptions
) -> tuple[str, tuple[str, ...], DrawResult | None, Setting]:
    """The seed, what has changed in this audit, the request that is extended, and the setting."""
    seed, changed = secrets.token_hex(10) if options.seed is None else str(options.seed), []
    question = asked(options, earlier.question if earlier else None)
    counts = trusted_counts(options, earlier.counts if earlier else None)
    if earlier is not None:
        is_same_roster = listed.has_digest(earlier.roster_sha256)
        seed = earlier.seed if is_same_roster and options.seed is None else seed
        fresh = rounds.restarts(
            earlier, is_same_roster=is_same_roster, seed=seed, question=question
        )
        if fresh and not options.overwrite:
            raise rounds.refusal_to_restart(fresh)
        changed = [*earlier.changed, *fresh, *rounds.count_changes(earlier, counts)]
        if not fresh and (counts.total or 0) < (earlier.counts.total or 0):
            raise InputError(
                f"The request was drawn for a total of {earlier.counts.total:,}, and a later round "
                "cannot lower that. Start again with a new seed."
            )
        earlier = None if fresh else earlier
    setting = Setting(question, counts, listed.table, len(listed))
    return seed, tuple(dict.fromkeys(changed)), earlier, setting


def _check_spellings(listed: Roster, setting: Setting) -> None:
    if twins := collision(listed.ids):
        raise InputError(
            f"The ids {twins[0]!a} and {twins[1]!a} differ only in what a lookup may ignore: case, "
            "leading zeros, separators, accents or the like. One record could be listed "
            "twice that way. Demand a roster whose ids differ in more than that."
        )
    if stray := reasons.stray_spelling(setting):
        raise InputError(
            f"{stray} Have it corrected before you draw. If it is a group of its own, name it "
            f"in {flag('literal')}."
        )


def _reading(listed: Roster) -> dict[str, Any]:
    if listed.table is None or (options := listed.table.options) is None:
        return {}
    stated = [
        one.name for one in declared(options) if getattr(options, one.name) is not one.default
    ]
    return dict(plain({name: getattr(options, name) for name in stated}))


def _kinds(
    setting: Setting, assertions: Assertions, order: Order, size: int
) -> Iterator[DrawnKind]:
    claims, patterns = assertions.claims, setting.patterns
    drawn = np.bincount(setting.claimed[order.rows[:size]], minlength=len(patterns))
    thresholds = order.thresholds(size, claims.weights)
    for pattern in np.flatnonzero(claims.counts).tolist():
        stratum, truth, decision = (
            patterns.stratum[pattern],
            patterns.truth[pattern],
            patterns.decision[pattern],
        )
        has_stratum = setting.rules.stratified and stratum >= 0
        yield DrawnKind(
            labels=setting.labels(pattern),
            stratum=setting.strata.names[stratum] if has_stratum else None,
            favorable_truth=bool(truth) if setting.rules.truths and truth >= 0 else None,
            favorable=bool(decision) if decision >= 0 else None,
            roster_rows=int(claims.counts[pattern]),
            requested_rows=int(drawn[pattern]),
            weight=float(claims.weights[pattern]),
            threshold=thresholds[pattern],
        )


def _savings(assertions: Assertions, default: int | None) -> Iterator[Saving]:
    """What further counts would bring if they agreed with the roster, and what a minimum share."""
    rules, claims = assertions.rules, assertions.claims
    trusted = claims.trusted
    counts: dict[str, dict[str, Any]] = {}
    if claims.ids_alone:
        return
    # Where the roster omits records, it cannot say what the counts would be.
    if trusted.total == claims.size:
        if trusted.favorable is None:
            counts["favorable_total"] = {
                "favorable": int(claims.counts @ (claims.patterns.decision == 1))
            }
        if trusted.groups is None and not assertions.uncertain[:, claims.counts > 0].any():
            counts["totals"] = {"groups": assertions.claimed_rows}
    choices = [(name,) for name in counts] + [tuple(counts)] * (len(counts) > 1)
    stated = replace(trusted, **{k: v for more in counts.values() for k, v in more.items()})
    if not (stated.favorable is None or stated.groups is None or stated.all_decided):
        counts["all_decided"] = {"all_decided": True}
        choices.append(tuple(counts))
    if any(assertions.shares[cell.group] < SAVING_MIN_SHARE for cell in assertions.compared):
        choices += [("min_share",), *[(*counts, "min_share")] * bool(counts)]
    larger = replace(rules, min_share=SAVING_MIN_SHARE)
    pairs = cache(lambda rules: hardest_pairs(Assertions(rules, claims)))
    for names in choices:
        more: dict[str, Any] = {k: v for name in names for k, v in counts.get(name, {}).items()}
        less = larger if "min_share" in names else rules
        size = forecast_size(less, replace(claims, trusted=replace(trusted, **more)), pairs(less))
        if size is not None:
            yield Saving(
                options=names, size=size if "min_share" in names else min(size, default or size)
            )


def _notes(
    setting: Setting, assertions: Assertions, options: DrawOptions, ids: tuple[str, ...]
) -> Iterator[Note]:
    if setting.counts.total is None:
        yield Note(
            "total_assumed",
            "The size takes the roster to be complete. verify will need the population's total "
            "from a source that you trust.",
        )
    if options.size is not None and options.size < len(ids):
        yield Note("size_kept", f"A request never shrinks, so it keeps its {len(ids):,} ids.")
    yield from reasons.on_the_roster(setting, assertions)
    if fragile := at_risk(ids):
        yield Note(
            "fragile_ids",
            f"A spreadsheet would change ids such as {fragile!r} in a CSV file. If you work in "
            "one, keep the request and the checked rows as .xlsx.",
        )
