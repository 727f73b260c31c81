"""The commands `draw` and `verify`. They read files, and remember how the roster was read."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import fairness_adversary as fa
from fairness_adversary.cli.commands import OptionalReading
from fairness_adversary.cli.flags import Keywords
from fairness_adversary.cli.help import COLUMNS, ROLES, Help
from fairness_adversary.cli.running import command
from fairness_adversary.data.options import ReadingOptions
from fairness_adversary.options import declared
from fairness_adversary.verbs.verify.verify_options import DrawOptions, VerifyOptions

_OF_FORMAT = ("sheet", "encoding", "header")
_REFUSED = "--short --weight --favorable-count --unfavorable-count --decision-kind"
_OF_GROUPS = ("group", "keep_groups", "cut", "literal")


@command(
    Help(
        first=f"--id {COLUMNS} --total --totals --ratio --min-share --size --seed --out",
        example=f"roster.csv --id id --total 4000 --out request.csv {ROLES}",
        refused=_REFUSED,
    )
)
def draw(
    roster: Annotated[
        Path, typer.Argument(help="A file with every record's id, and ideally its claims.")
    ],
    reading: OptionalReading,
    options: Annotated[Keywords, DrawOptions],
    overwrite: bool,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The request; the suffix sets the format. Once you have edited it, a later round "
            "goes into a file beside it. Without it, draw only shows what the audit would cost."
        ),
    ] = None,
) -> Any:
    """Which rows must I ask for?"""
    from fairness_adversary.tables import TableFile
    from fairness_adversary.verbs.verify.worksheets import save_request, stored_request

    earlier = stored_request(out) if out else None
    if out is None:
        options = options | {"size": 0}
    elif earlier is None:
        TableFile(out, "draw", overwrite=overwrite).check()
    elif "id" not in reading:  # A further round needs no flag but --size.
        reading = _over(earlier.reading, reading)
    options = options | {"totals": _read_totals(options.get("totals"), reading)}
    result = fa.draw(_read_roster(roster, reading), request=earlier, overwrite=overwrite, **options)
    if out is None:
        print("To draw the request, add --out FILE.", file=sys.stderr)
        return result
    result = replace(result, reading=reading, roster_path=str(roster))
    saved = save_request(result, out, overwrite=overwrite)
    if saved.discarded:
        print(f"Moved the earlier files to {saved.discarded}.", file=sys.stderr)
    written = " and ".join(str(path) for path in (saved.worksheet, saved.provenance) if path)
    print(f"Wrote {written}.", file=sys.stderr)
    return result


@command(
    Help(
        first="--roster --request --total-source --checked-by --html --exit-code",
        example="checked.csv --roster roster.csv --request request.csv",
        refused=_REFUSED,
    )
)
def verify(
    checked: Annotated[
        list[Path], typer.Argument(help="The files with what was found, for all rounds.")
    ],
    options: Annotated[Keywords, VerifyOptions],
    reading: OptionalReading,
) -> Any:
    """Does the whole population clear the bar? The question, counts and columns are draw's."""
    from fairness_adversary.verbs.verify.checked_rows import CheckedRows
    from fairness_adversary.verbs.verify.roster import Roster
    from fairness_adversary.verbs.verify.worksheets import open_request

    drawn = open_request(options["request"])
    stored = _over({"id": drawn.id_column}, drawn.reading)
    # This settles a doubt about a label, and changes no claim.
    settling = {name: reading[name] for name in ("literal",) if name in reading}
    roster = Roster.of(_read_roster(options["roster"], stored | settling))
    known, columns = options.get("known"), stored | reading
    tables: Keywords = {
        "roster": roster,
        "totals": _read_totals(options.get("totals"), columns),
        "known": known and _read_ids(known, {"id": columns["id"]}),
    }
    return fa.verify(CheckedRows.read(checked, roster, drawn, reading), **options | tables)


def _over(stored: Mapping[str, Any], given: Mapping[str, Any]) -> Keywords:
    names = {option.name for option in declared(ReadingOptions)}
    return {name: value for name, value in {**stored, **given}.items() if name in names}


def _read_roster(path: Path, reading: Keywords) -> Any:
    if "id" not in reading:
        raise fa.InputError("Name the roster's id column with --id.")
    if "decision" in reading and "group" not in reading:
        raise fa.InputError("A roster with a --decision needs a --group too.")
    if "group" not in reading:
        return _read_ids(path, reading)
    return fa.read_decisions(path, **reading | {"count": None})  # That is a column of the totals.


def _read_ids(path: Path, reading: Keywords) -> Any:
    from fairness_adversary.verbs.verify.roster import read_id_column

    of_file = {name: reading[name] for name in _OF_FORMAT if name in reading}
    return read_id_column(path, reading["id"], **of_file)


def _read_totals(path: Path | None, reading: Keywords) -> "fa.Decisions | None":
    if path is None:
        return None
    if "group" not in reading:
        raise fa.InputError("--totals needs a --group. With ids alone, give draw the --total.")
    of_groups = {name: reading[name] for name in _OF_GROUPS if name in reading}
    of_groups["unknown"] = [
        value
        for value in reading.get("unknown", ())
        if "=" not in value or value.partition("=")[0] in reading["group"]
    ]
    return fa.read_decisions(path, **of_groups, count=reading.get("count", "count"))
