"""Decisions from a file."""

from pathlib import Path
from typing import Any

from fairness_adversary.data.decisions import Decisions
from fairness_adversary.data.interpret import interpret
from fairness_adversary.data.numbers import Conventions
from fairness_adversary.data.request import Request
from fairness_adversary.tables import read_table
from fairness_adversary.tables.names import naming


def read_decisions(
    path: str | Path,
    *,
    group: Any,
    decision: Any,
    favorable: Any = None,
    truth: Any = None,
    truth_favorable: Any = None,
    score: Any = None,
    features: Any = None,
    ignore: Any = None,
    keep_groups: Any = None,
    threshold: float | None = None,
    low_is_favorable: bool = False,
    drop_undecided: bool = False,
    decimal: str | None = None,
    day_first: bool | None = None,
    decision_optional: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Decisions:
    """Read CSV, TSV or JSON Lines (also compressed), Parquet or xlsx.

    The keywords are those of `Decisions.from_frame`, and:

    Args:
        decision_optional: The file is a reference, read with the benchmark's keywords. It may
            lack the decision, truth and score, and some of the columns and values named.
        sheet: The sheet of a workbook, if several have the columns.
        encoding: The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
    """
    request = Request(
        group=group,
        decision=decision,
        favorable=favorable,
        truth=truth,
        truth_favorable=truth_favorable,
        score=score,
        features=features,
        ignore=ignore,
        keep_groups=keep_groups,
        threshold=threshold,
        low_is_favorable=low_is_favorable,
        drop_undecided=drop_undecided,
        lenient=decision_optional,
    )
    frame, source = read_table(path, expect=request.role_names, sheet=sheet, encoding=encoding)
    conventions = Conventions(decimal, day_first, source.separator)
    with naming(source.path):
        return Decisions(**interpret(frame, request, conventions, source))
