"""Holds a request to its seed and its roster, by drawing it again."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from fairness_adversary.data.ids import id_text
from fairness_adversary.data.roles import column_named
from fairness_adversary.errors import InputError
from fairness_adversary.measuring.verification.kinds import Ints
from fairness_adversary.results.forge import provenance_path
from fairness_adversary.results.loading import load_result
from fairness_adversary.results.verify import DrawResult
from fairness_adversary.tables import read_table
from fairness_adversary.tables.names import listing, naming
from fairness_adversary.verbs.verify.roster import Roster
from fairness_adversary.verbs.verify.spreadsheets import damage


def open_request(request: Any) -> DrawResult:
    """The request as given or, for a file, with the ids that the file holds now."""
    if isinstance(request, DrawResult):
        return request
    if not isinstance(request, str | PathLike):
        raise InputError("The request must be what draw returned, or the file that it wrote.")
    beside = provenance_path(str(request)).expanduser()
    if not beside.exists():
        raise InputError(
            f"There is no {beside}. draw writes it beside the request, with the seed and the "
            "roster's hash. Keep the two files together."
        )
    if not isinstance(stored := load_result(beside), DrawResult):
        raise InputError(f"{beside} was written by {stored.command}, not by draw.")
    frame, source = read_table(str(request), expect=[stored.id_column])
    with naming(source.path):
        cells = frame[column_named(stored.id_column, list(frame), "id")]
    return replace(stored, ids=tuple(id_text(cells)))


def redraw(request: DrawResult, roster: Roster) -> Ints:
    """The roster's positions of the requested ids, in the order of the draw."""
    if roster.sha256() != request.roster_sha256:
        sizes = f"It had {request.roster_rows:,} ids, and has {len(roster.ids):,}."
        if len(roster.ids) == request.roster_rows:
            sizes = "An id, a claim or their order differs, or it is read with other options."
        raise InputError(
            f"The roster has changed since the request was drawn. {sizes} Use the roster of the "
            "draw. A new roster needs a new seed, since the old one is now known."
        )
    if not 0 < request.size <= len(roster.ids):
        raise InputError(f"The request's size of {request.size:,} does not fit the roster.")
    order = roster.first(request.size, request.seed)
    _require_same(roster.ids.take(order).to_pylist(), request.ids, request.seed)
    return order


def _require_same(drawn: Sequence[str], stated: Sequence[str], seed: str) -> None:
    """Sorting a request does no harm, as the order is worked out again."""
    lost, strangers = sorted(set(drawn) - set(stated)), sorted(set(stated) - set(drawn))
    if not lost and not strangers:
        return
    changes = [f"{verb} {listing(ids, 3)}" for verb, ids in (("lacks", lost), ("adds", strangers)) if ids]
    cause = damage(lost, strangers) or (
        f"It {' and '.join(changes)}. It was edited, or drawn with another seed. Draw it again."
    )
    raise InputError(f"The request is not the one that the seed {seed!r} gives. {cause}")
