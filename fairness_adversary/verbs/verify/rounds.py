"""A request from round to round: it only grows, and it remembers what was changed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairness_adversary.errors import InputError
from fairness_adversary.options import flag
from fairness_adversary.tables.names import listing
from fairness_adversary.verbs.verify.proof.claims import Claims
from fairness_adversary.verbs.verify.roster import Order, Roster
from fairness_adversary.verbs.verify.setting import Setting
from fairness_adversary.verbs.verify.verify_result import (
    DrawResult,
    RequestedQuestion,
    TrustedCounts,
)
from fairness_adversary.wording import listed, spoken


def question_changes(before: RequestedQuestion, now: RequestedQuestion) -> list[str]:
    then, stated = ({**vars(one.bar), **vars(one), "bar": None} for one in (before, now))
    return [name for name in then if then[name] != stated[name]]


def count_changes(request: DrawResult, now: TrustedCounts) -> list[str]:
    """The counts that give another test than the request's. A larger total gives a harder one."""
    before, changes = request.counts, []
    # The first release did not keep the totals that it was given.
    unkept = not before.totals and any(one.role == "totals" for one in request.provenance.inputs)
    if set(now.totals) != set(before.totals) and not unkept:
        changes.append("totals")
    changes += [n for n in ("favorable_total", "all_decided") if vars(now)[n] != vars(before)[n]]
    if now.total and before.total and now.total < before.total:
        changes.append("total")
    return changes


def restarts(
    earlier: DrawResult, *, is_same_roster: bool, seed: str, question: RequestedQuestion
) -> list[str]:
    """What would make a request another audit than the earlier one."""
    if not is_same_roster and seed == earlier.seed:
        raise InputError(
            "The roster has changed since the request was drawn with this seed, or is read with "
            "other options. A new roster needs a new seed, since the old one is known."
        )
    cause = ["roster"] if not is_same_roster else ["seed"] if seed != earlier.seed else []
    return cause + question_changes(earlier.question, question)


def refusal_to_restart(changes: Sequence[str]) -> InputError:
    return InputError(
        f"The earlier request has another {listed([spoken(name) for name in changes])}. A later "
        "round keeps the roster, seed and question, since each fresh start adds its own risk. To "
        f"move that request aside and start again, give {flag('overwrite', True)}: the verdict "
        "will then say so."
    )


def as_weighted(request: DrawResult, setting: Setting) -> Claims:
    """The roster's claims, with the weights that the request gives their patterns."""
    claims = setting.claims
    if claims.ids_alone != request.ids_alone:
        raise InputError(
            "The checked rows are read with strata, and the roster was not. The strata are part "
            f"of the question, so give {flag('within')} to draw."
        )
    if not request.kinds:
        return claims
    claimed, weights = np.flatnonzero(claims.counts), claims.weights.copy()
    if claims.counts[claimed].tolist() != [drawn.roster_rows for drawn in request.kinds]:
        raise InputError("The request's kinds of record are not the roster's. It was edited.")
    weights[claimed] = [drawn.weight for drawn in request.kinds]
    return replace(claims, weights=weights)


def order_of(request: DrawResult, roster: Roster, setting: Setting, claims: Claims) -> Order:
    """Draw the request again, and hold it to what comes out. Sorting it does no harm."""
    if not 0 < request.size <= len(roster):
        raise InputError(f"The request's size of {request.size:,} does not fit the roster.")
    hashes = roster.hashes(request.seed, request.roster_sha256 if request.kinds else None)
    order = Order(hashes, claims.weights[setting.claimed])
    drawn = roster.ids.take(order.rows[: request.size]).to_pylist()
    if set(drawn) != set(request.ids):
        raise _edited(drawn, request.ids, request.seed)
    return order


def require_roster(request: DrawResult, roster: Roster) -> None:
    if roster.has_digest(request.roster_sha256):
        return
    cause = f"It had {request.roster_rows:,} ids, and has {len(roster):,}."
    if len(roster) == request.roster_rows:
        what = "An id or a claim" if request.kinds else "An id, a claim or their order"
        cause = f"{what} differs, or it is read with other options."
    raise InputError(
        f"The roster has changed since the request was drawn. {cause} Use the roster of the "
        "draw. A new roster needs a new seed, since the old one is now known."
    )


def _edited(drawn: Sequence[str], stated: Sequence[str], seed: str) -> InputError:
    lost, strangers = sorted(set(drawn) - set(stated)), sorted(set(stated) - set(drawn))
    changes = [
        f"{verb} {listing(ids, 3)}" for verb, ids in (("lacks", lost), ("adds", strangers)) if ids
    ]
    cause = f"It {' and '.join(changes)}. It was edited, or drawn with another seed."
    return InputError(f"The request is not the one that the seed {seed!r} gives. {cause}")
