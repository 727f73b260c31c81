"""Gathers what the auditor found into one table, from the worksheets of any number of rounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairness_adversary.data import Bools, Decisions, as_ids, column_named, combined, several
from fairness_adversary.data.options import ROLES, ReadingOptions
from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.options import declared, flag
from fairness_adversary.tables import Source, read_table
from fairness_adversary.tables.names import listing, naming, quoted
from fairness_adversary.verbs.verify.roster import Roster, places_in
from fairness_adversary.verbs.verify.setting import check_table
from fairness_adversary.verbs.verify.verify_result import DrawResult
from fairness_adversary.wording import counted

#: These describe one file, so they are not handed on from the roster to the checked rows.
_OF_ONE_FILE = ("sheet", "encoding", "header", "score")
#: Only the columns with a role are read. A count is a column of the totals, and a blank decision
#: is a withheld one.
_SETTLED = {"features": None, "ignore": (), "count": None, "drop_undecided": True}


@dataclass(frozen=True)
class CheckedRows:
    table: Decisions
    #: The rows of each file, for the provenance.
    parts: tuple[Decisions, ...]

    @classmethod
    def of(cls, given: Any, roster: Roster, request: DrawResult) -> Self:
        """From `Decisions` or a file, or from several of either."""
        if isinstance(given, cls):
            return given
        parts = tuple(given) if isinstance(given, list | tuple) and given else (given,)
        if all(isinstance(part, str | Path) for part in parts):
            return cls.read(parts, roster, request, {})
        for part in parts:
            check_table("checked rows", part)
        return cls(reduce(Decisions.stacked, parts), parts)

    @classmethod
    def read(
        cls, paths: Sequence[Path], roster: Roster, request: DrawResult, reading: Mapping[str, Any]
    ) -> Self:
        """Read the files as the roster was read, except where `reading` says otherwise.

        Their cells are joined first, since a short round may lack a group or a decision.
        """
        known = {option.name for option in declared(ReadingOptions)}.difference(_OF_ONE_FILE)
        keywords = {name: value for name, value in request.reading.items() if name in known}
        keywords = {"id": request.id_column, **keywords, **reading, **_SETTLED}
        if not (keywords.get("group") and keywords.get("decision")):
            raise InputError(
                f"Name the checked rows' columns with {flag('group')} and {flag('decision')}."
            )
        options = ReadingOptions(**keywords)
        try:
            files = [_cells(path, options, len(paths)) for path in paths]
            frames, sources = zip(*files, strict=True)
            lines = _joined(frames)
            is_record = _are_records(lines, options, roster)
            records = _each_once(lines[is_record], options)
            with naming(Path(", ".join(map(str, paths)))):
                table = Decisions._read(records.reset_index(drop=True), options, sources[0], None)
        except InputError as error:
            raise InputError(
                f"{error} The checked rows need each record's groups and decision, as you found "
                "them at the source."
            ) from None
        if others := int((~is_record).sum()):
            sentence = f"Left out {counted(others, 'line')} without a record, such as a remark."
            table = replace(table, notes=(*table.notes, Note("lines_no_records", sentence)))
        file_of = records.index.get_level_values(0)[table.source_rows]
        parts = (replace(table.take(file_of == n), source=one) for n, one in enumerate(sources))
        return cls(table, tuple(parts))

    @classmethod
    def looked_up(cls, frames: Sequence[Any], roster: Decisions, ids: pa.Array) -> Self:
        """From what a lookup returned in each round. It is read as the roster of these ids was."""
        keywords = {**roster.keywords, **_SETTLED, "score": None, "sum_lines": None}
        options = ReadingOptions(**keywords)
        found = [_looked_up(frame, options) for frame in frames]
        # A few records may lack the favourable label, which reading would take for a slip.
        returned = pa.array(pd.concat([as_ids(f[options.id]) for f in found]), ids.type)
        others = np.flatnonzero(~np.asarray(pc.is_in(ids, returned)))
        claims = (x[others] for x in (roster.decision, roster.truth) if x is not None)
        kinds = combined([np.zeros(len(others)), *claims])
        examples = roster.frame[list(found[0])].iloc[others[~pd.Index(kinds).duplicated()]]
        lines = _each_once(_joined([f for f in (*found, examples) if len(f)]), options)
        table = Decisions._read(lines.reset_index(drop=True), options, None, None)
        table = table.take(table.source_rows < len(lines) - len(examples))
        return cls(table, (table,))

    @property
    def by_role(self) -> dict[str, Decisions]:
        """The parts, under the names that the provenance gives them."""
        return {f"checked {n}" if n > 1 else "checked": p for n, p in enumerate(self.parts, 1)}


def _looked_up(frame: Any, options: ReadingOptions) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The lookup must return a DataFrame; got a {type(frame).__name__}.")
    if frame.empty:
        return pd.DataFrame(columns=list(dict.fromkeys(options.role_names)))
    if frame.index.name == options.id and options.id not in frame:
        frame = frame.reset_index()
    try:
        return _with_roles(frame.rename(columns=str), options)
    except InputError as error:
        raise InputError(f"In what the lookup returned: {error}") from None


def _with_roles(frame: pd.DataFrame, options: ReadingOptions) -> pd.DataFrame:
    """The columns that have a role, under the names that the options give them."""
    roles = {str(name): role for role in ROLES for name in several(getattr(options, role))}
    columns = [column_named(name, list(frame), role) for name, role in roles.items()]
    return frame[columns].set_axis(list(roles), axis="columns")


def _cells(path: Path, options: ReadingOptions, n_files: int) -> tuple[pd.DataFrame, Source]:
    names = list(dict.fromkeys(options.role_names))
    form: dict[str, Any] = {"expect": names, "encoding": options.encoding, "header": options.header}
    form["skip_short"] = True  # A typed remark. If it was a record, that counts as withheld.
    try:
        frame, source = read_table(path, sheet=options.sheet, **form)
    except InputError:
        if options.sheet is None or n_files == 1:
            raise
        frame, source = read_table(path, **form)  # Only one of the files may have such a sheet.
    with naming(source.path):
        return _with_roles(frame, options), source


def _joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Each line, under the number of its file. A column whose types differ becomes text."""
    mixed = [name for name in frames[0] if len({str(frame[name].dtype) for frame in frames}) > 1]
    alike = [frame.assign(**{name: as_ids(frame[name]) for name in mixed}) for frame in frames]
    return pd.concat(alike, keys=range(len(frames)))


def _are_records(lines: pd.DataFrame, options: ReadingOptions, roster: Roster) -> Bools:
    """A record has an id of the roster, or else an id and the groups that such records have.

    The rest are remarks and totals. A record that is taken for one counts as withheld.
    """
    ids = as_ids(lines[options.id])
    is_listed = places_in(roster.ids, pa.array(ids.unique(), roster.ids.type)) >= 0
    is_listed = is_listed[pd.factorize(ids)[0]]
    is_alike = ids != ""
    for name in several(options.group) if is_listed.any() else ():
        groups = as_ids(lines[name])
        is_alike &= (groups != "") & groups.isin(groups[is_listed].unique())
    return np.asarray(is_listed | is_alike)


def _each_once(lines: pd.DataFrame, options: ReadingOptions) -> pd.DataFrame:
    """A record may stand in several files, if they agree or all but one leave it open."""
    if not as_ids(lines[options.id]).duplicated().any():
        return lines
    text = lines.apply(as_ids)
    is_open = text[options.decision] == ""
    is_answered = text[options.id].isin(text.loc[~is_open, options.id])
    is_kept = ~text.duplicated() & ~(is_open & (is_answered | text[options.id].duplicated()))
    ids = text.loc[is_kept, options.id]
    if len(twice := ids[ids.duplicated()]):
        found = text[is_kept & (text[options.id] == twice.iloc[0])]
        differing = [name for name in found if found[name].nunique() > 1]
        raise InputError(
            f"The id {quoted(twice.iloc[0])} is there twice, with another {listing(differing)}. "
            "Keep the line that is right."
        )
    return lines[is_kept]
