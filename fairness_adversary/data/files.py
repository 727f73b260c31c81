"""Decisions from a file."""

from pathlib import Path
from typing import Any

from fairness_adversary.data.decisions import Decisions
from fairness_adversary.data.request import Request, with_request_keywords
from fairness_adversary.errors import InputError
from fairness_adversary.tables import read_table
from fairness_adversary.tables.names import closest, listing, naming


@with_request_keywords
def read_decisions(
    path: str | Path,
    *,
    decision_optional: bool = False,
    benchmark: Decisions | None = None,
    header: bool = True,
    sheet: str | None = None,
    encoding: str | None = None,
    **keywords: Any,
) -> Decisions:
    """Read a file: text in columns, JSON, a spreadsheet, or the table of a statistics program.

    Parameters
    ----------
    path
        The file.
    decision_optional
        The file is a reference, read with the benchmark's keywords. It may lack the decision,
        truth and score, and some of the columns and values named.
    benchmark
        The file is a reference for this benchmark, which implies `decision_optional`. A column
        that both have is then never taken for a misspelling of one that the reference lacks.
    header
        False if the file has no row of names. Its columns are then named 1, 2 and so on.
    sheet
        The sheet of a workbook, if several have the columns.
    encoding
        The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
    """
    known = () if benchmark is None else tuple(benchmark.frame)
    request = Request(**keywords, lenient=decision_optional or bool(known), known_columns=known)
    wanted = request.role_names
    frame, source = read_table(path, expect=wanted, sheet=sheet, encoding=encoding, header=header)
    with naming(source.path):
        may_lack_header = header and (source.separator or source.sheet)
        names = [name for name in wanted if not name.isdigit()]
        if may_lack_header and not (any(closest(n, frame) for n in names) or {*wanted} <= {*frame}):
            raise InputError(
                f"There is no column {listing(wanted)}. The columns are {listing([*frame], 30)}. "
                "If those are values, set header=False (--no-header), and name columns by number."
            )
        return Decisions._read(frame, request, source)
