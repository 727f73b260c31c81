"""A request's files. The auditor types into them, so none is changed once it has been edited.

`request.csv` holds the first round, and grows while it is unedited. After that, each round gets a
file of its own, such as `request-round-2.csv`. The provenance file of the first lists every id.
"""

import itertools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fairness_adversary.data import several
from fairness_adversary.errors import InputError
from fairness_adversary.folders import anchored
from fairness_adversary.options import flag
from fairness_adversary.stored import load_result
from fairness_adversary.tables import TableFile, provenance_path
from fairness_adversary.tables.write import split_suffix, table_bytes
from fairness_adversary.verbs.verify import rounds
from fairness_adversary.verbs.verify.verify_result import DrawResult

_ROUND = re.compile(r"-round-(\d+)$")


class Saved(NamedTuple):
    #: The file that holds the new ids. None if there are none.
    worksheet: Path | None
    provenance: Path
    #: The folder into which a fresh start moved the earlier files.
    discarded: Path | None = None


def worksheets_of(request: str | Path) -> list[Path]:
    """The files that hold a request's ids, from its first round to its latest.

    Parameters
    ----------
    request
        The file to which the request was saved.
    """
    first = anchored(_first_worksheet(request))
    return [path for path in (first, *_later_rounds(first).values()) if path.exists()]


def stored_request(path: str | Path) -> DrawResult | None:
    """What `draw` wrote beside this file, if it did."""
    beside = anchored(provenance_path(_first_worksheet(path)))
    stored = load_result(beside) if beside.exists() else None
    return stored if isinstance(stored, DrawResult) else None


def open_request(request: Any) -> DrawResult:
    """The request as it is given, or as it was stored beside this file."""
    if isinstance(request, DrawResult):
        return request
    if not isinstance(request, str | Path):
        raise InputError("The request must be what draw returned, or the file that it wrote.")
    if (stored := stored_request(request)) is None:
        raise InputError(
            f"There is no {provenance_path(request)} from draw. It is written beside the request, "
            "with the seed and the roster's hash. Keep the two files together."
        )
    return stored


def save_request(request: DrawResult, path: str | Path, *, overwrite: bool) -> Saved:
    if not request.size:
        raise InputError("Nothing was drawn, so there is no request to save.")
    path = _first_worksheet(path)
    inputs = [*request.provenance.files, request.roster_path]
    file = TableFile(path, "draw", inputs=inputs, overwrite=True)
    file.check_place()
    with file.locked():
        earlier = stored_request(path)
        restarts = [] if earlier is None else _restarts(earlier, request, path, overwrite=overwrite)
        if earlier is not None:
            changed = *earlier.changed, *request.changed
            changed += (*rounds.count_changes(earlier, request.counts), *restarts)
            request = replace(request, changed=tuple(dict.fromkeys(changed)))
        sheet, discarded = _worksheet(request), None
        if earlier is None or restarts:
            replace(file, overwrite=overwrite).check(sheet)
            discarded = _move_aside(path)
        elif _is_edited(file, earlier):
            return _save_beside(file, sheet[earlier.size :], request)
        return Saved(path, file.write(sheet, request.to_dict()), discarded)


def _restarts(
    earlier: DrawResult, request: DrawResult, path: Path, *, overwrite: bool
) -> list[str]:
    """What makes this request another audit than the one in the file, if that is allowed."""
    go_on = f"To go on from it, give it to draw as {flag('request')}."
    if request.kinds and not earlier.kinds and not overwrite:
        raise InputError(f"{path} holds a request of the first release, in its own order. {go_on}")
    is_same_roster = earlier.roster_sha256 == request.roster_sha256
    changes = rounds.restarts(
        earlier, is_same_roster=is_same_roster, seed=request.seed, question=request.question
    )
    if not changes and request.size < earlier.size:
        raise InputError(f"{path} holds {earlier.size:,} ids, and a request never shrinks. {go_on}")
    if not changes and request.ids[: earlier.size] != earlier.ids:
        changes = ["order"]
    if changes and not overwrite:
        raise rounds.refusal_to_restart(changes)
    return changes


def _worksheet(request: DrawResult) -> pd.DataFrame:
    """The ids, with an empty column for each thing to look up. The claims would bias the search."""
    roles = request.provenance.options
    names = [
        name for r in ("group", "within", "truth", "decision") for name in several(roles.get(r))
    ]
    columns: dict[str, Any] = dict.fromkeys([request.id_column, *names], "")
    return pd.DataFrame(columns | {request.id_column: request.ids})


def _is_edited(file: TableFile, earlier: DrawResult) -> bool:
    if not file.target.exists() or file.is_own():
        return False
    # A request of format 1 has no checksum. It held the ids, and nothing else.
    ids_alone = table_bytes(pd.DataFrame({earlier.id_column: earlier.ids}), file.path, None)
    return file.target.read_bytes() != ids_alone


def _save_beside(file: TableFile, new_rows: pd.DataFrame, request: DrawResult) -> Saved:
    first, later = Path(file.path), None
    if len(new_rows):
        stem, suffix = split_suffix(first)
        number = max(_later_rounds(first), default=1) + 1
        later = first.with_name(f"{stem}-round-{number}{suffix}")
        TableFile(later, "draw", inputs=[*file.inputs, first]).write_alone(new_rows)
    file.amend(request.to_dict())
    return Saved(later, provenance_path(first))


def _move_aside(first: Path) -> Path | None:
    """Under their own names, in a new folder, the earlier files can still be verified."""
    files = [*worksheets_of(first), anchored(provenance_path(first))]
    if not (files := [file for file in files if file.exists()]):
        return None
    folders = (first.with_name(f"discarded-{n}") for n in itertools.count(1))
    folder = next(one for one in folders if not anchored(one).exists())
    try:
        anchored(folder).mkdir()
        for file in files:
            file.rename(anchored(folder) / file.name)
    except OSError as error:
        raise InputError(f"{first} cannot be moved to {folder}: {error.strerror}.") from error
    return folder


def _first_worksheet(path: str | Path) -> Path:
    """The file of a later round stands for its request too."""
    stem, suffix = split_suffix(path := Path(path))
    first = path.parent / (_ROUND.sub("", stem) + suffix)
    has_own, has_first = (anchored(provenance_path(one)).exists() for one in (path, first))
    return first if has_first and not has_own else path


def _later_rounds(first: Path) -> dict[int, Path]:
    """By their numbers, in order."""
    (stem, suffix), found = split_suffix(first), {}
    for path in anchored(first).parent.glob("*-round-*"):
        number = _ROUND.search(split_suffix(path)[0])
        if number and path.name == f"{stem}{number[0]}{suffix}":
            found[int(number[1])] = path
    return dict(sorted(found.items()))
