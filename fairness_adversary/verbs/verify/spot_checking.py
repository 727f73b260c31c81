"""`spot_check`: the rounds of `draw` and `verify` in one call, against a lookup."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa

from fairness_adversary.checks import check_count
from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.options import flag
from fairness_adversary.verbs.verify.checked_rows import CheckedRows
from fairness_adversary.verbs.verify.drawing import next_request
from fairness_adversary.verbs.verify.roster import Roster, places_in
from fairness_adversary.verbs.verify.setting import check_table
from fairness_adversary.verbs.verify.verify_options import DrawOptions, VerifyOptions
from fairness_adversary.verbs.verify.verify_result import VerifyResult
from fairness_adversary.verbs.verify.verifying import audit_of

_OF_VERIFY = ("known", "total_source", "checked_by")


def spot_check(
    roster: Decisions,
    lookup: Callable[[list[Any]], pd.DataFrame],
    *,
    total: int,
    budget: int | None = None,
    **question: Any,
) -> VerifyResult:
    """Draw records from a roster and look them up at the source, until there is a verdict.

    If the population misses the bar, the chance of "confirmed" is at most `alpha`, whatever the
    roster claims. Each call takes that risk anew, so do not repeat one until it confirms.

    Parameters
    ----------
    roster
        Every record that the organisation claims, read with `id`.
    lookup
        Takes a list of ids, as the roster's DataFrame holds them. Gives the source's rows for
        them, with the roster's columns of ids, groups and decisions. A row that it leaves out
        counts as withheld. No id is asked for twice.
    total
        The number of records in the population, from a source that you trust.
    budget
        The most records to look up. By default, as many as it takes.
    question
        The question, the seed and any more trusted counts, as `draw` and `verify` take them.

    Returns
    -------
    VerifyResult
        That of the last round. If the budget ran out, `next_size` says what it would take.

    Raises
    ------
    InputError
        Also if the roster has more ids than the total, or two that a lookup could confuse.

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> import pandas as pd
    >>> source = pd.DataFrame({"id": range(4000), "sex": ["f", "m"] * 2000})
    >>> source["hired"] = source["id"] % 4 < 2
    >>> roles = {"id": "id", "group": "sex", "decision": "hired", "favorable": True}
    >>> roster = fa.Decisions.from_frame(source, **roles)
    >>> fa.spot_check(roster, lambda ids: source[source["id"].isin(ids)], total=4000).verdict
    'confirmed'
    """
    check_table("roster", roster)
    check_count("total", total)
    if rounds := [name for name in ("size", "request", "overwrite") if name in question]:
        raise InputError(f"spot_check runs the rounds itself: drop {flag(rounds[0])}.")
    listed, stated = Roster.of(roster), {n: question.pop(n) for n in _OF_VERIFY if n in question}
    most = len(listed) if budget is None else check_count("budget", budget)
    own_ids = roster.to_frame().iloc[:, roster.frame.columns.get_loc(listed.id_column)]
    drawing, asked, found = DrawOptions(total=total, **question), 0, []
    while True:
        request = next_request(listed, drawing, budget=most)
        wanted = pa.array(request.ids[asked:], listed.ids.type)
        found.append(lookup(own_ids.iloc[places_in(listed.ids, wanted)].tolist()))
        checked = CheckedRows.looked_up(found, roster, listed.ids)
        result = audit_of(
            checked, VerifyOptions(roster=listed, request=request, **stated)
        ).concluded_when_read()
        if result.next_size is None or request.size >= min(most, result.next_size):
            return result
        drawing, asked = DrawOptions(request=request, size=result.next_size), request.size
