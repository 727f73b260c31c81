"""Decisions from a file."""

from pathlib import Path
from typing import Any

from fairness_adversary.data.decisions import Decisions
from fairness_adversary.data.request import Request, with_request_keywords
from fairness_adversary.tables import read_table
from fairness_adversary.tables.names import naming


@with_request_keywords
def read_decisions(
    path: str | Path,
    *,
    decision_optional: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    **keywords: Any,
) -> Decisions:
    """Read CSV, TSV or JSON Lines (also compressed), Parquet or xlsx.

    Parameters
    ----------
    path
        The file.
    decision_optional
        The file is a reference, read with the benchmark's keywords. It may lack the decision,
        truth and score, and some of the columns and values named.
    sheet
        The sheet of a workbook, if several have the columns.
    encoding
        The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
    """
    request = Request(**keywords, lenient=decision_optional)
    frame, source = read_table(path, expect=request.role_names, sheet=sheet, encoding=encoding)
    with naming(source.path):
        return Decisions._read(frame, request, source)
