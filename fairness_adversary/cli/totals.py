"""One set of flags describes both the benchmark and its totals, which have different columns."""

from dataclasses import replace
from pathlib import Path

import fairness_adversary as fa
from fairness_adversary.cli.options import TableOptions


def beside_totals(options: TableOptions, path: Path) -> TableOptions:
    """The benchmark's flags. Columns of counts that it lacks are those of the totals alone."""
    if options.count is None:
        return options
    columns = _columns(options, path, options.group)
    count, favoured = (
        name if _among([name], columns) else None
        for name in (options.count, options.favorable_count)
    )
    return replace(options, count=count, favorable_count=favoured)


def read_totals(options: TableOptions, path: Path, benchmark: "fa.Decisions") -> "fa.Decisions":
    count = options.count or "count"
    options = replace(options, sheet=None, id=None, unit=None, weight=None, score=None)
    columns = _columns(options, path, [count])
    shared = _among([name for name in benchmark.frame if name != benchmark.roles.count], columns)
    if not shared:
        raise fa.InputError(f"{path.name} has none of the benchmark's columns.")
    is_wide = bool(_among([options.favorable_count], columns))
    # A table is read by groups. If the totals lack the benchmark's, another column stands in.
    stand_in = [name for name in shared if name not in (options.decision, options.truth)][:1]
    group = _among(options.group, columns)
    if not group and not stand_in:
        raise fa.InputError(f"{path.name} must count rows by more than their outcome.")
    return replace(
        options,
        group=group or stand_in,
        within=_among(options.within or [], columns),
        count=count,
        favorable_count=options.favorable_count if is_wide else None,
        decision=None if is_wide else options.decision,
        favorable=None if is_wide else options.favorable,
    ).read(path, benchmark=benchmark)


def _columns(options: TableOptions, path: Path, expect: list[str]) -> list[str]:
    from fairness_adversary.tables import read_table

    form = {"sheet": options.sheet, "encoding": options.encoding}
    return list(read_table(path, expect=expect, header=options.header, **form)[0])


def _among(names: "list[str] | list[str | None]", columns: list[str]) -> list[str]:
    from fairness_adversary.data.roles import find_column

    return [name for name in names if name and find_column(name, columns) is not None]
