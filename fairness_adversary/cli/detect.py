"""The commands `detect` and `plan`. One set of flags describes all their files."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import fairness_adversary as fa
from fairness_adversary.cli.commands import Reading
from fairness_adversary.cli.flags import Keywords
from fairness_adversary.cli.help import COLUMNS, ROLES, Help
from fairness_adversary.cli.running import command
from fairness_adversary.verbs.detect.detect_options import DetectOptions
from fairness_adversary.verbs.plan.plan_options import PlanOptions

Benchmark = Annotated[Path, Argument(help="A file with the sample that was handed over.")]

_COUNTS = ("count", "favorable_count", "unfavorable_count")


@command(
    Help(
        first=f"--reference --totals {COLUMNS} --score --metric --tolerance --html --exit-code",
        example=f"sample.csv --reference trusted.csv {ROLES}",
        refused="--short --weight",
    )
)
def detect(
    benchmark: Benchmark,
    reading: Reading,
    options: Annotated[Keywords, DetectOptions],
    reference: Annotated[
        Path | None, Option(help="Independent rows that you trust, with or without decisions.")
    ] = None,
    totals: Annotated[
        Path | None,
        Option(help="Exact counts of the population by any columns, in a --count column."),
    ] = None,
) -> Any:
    """Can I trust the sample that I was handed?"""
    own = reading if totals is None else _beside_totals(reading, benchmark)
    shown = fa.read_decisions(benchmark, **own)
    trusted = reference and fa.read_decisions(reference, benchmark=shown, **own)
    counts = totals and _read_totals(reading, totals, shown)
    return fa.detect(shown, trusted, totals=counts, **options)


@command(
    Help(
        first=f"{COLUMNS} --hidden-gap --power --reference-rows --total",
        example=f"sample.csv {ROLES}",
        refused="--short --weight",
    )
)
def plan(file: Benchmark, reading: Reading, options: Annotated[Keywords, PlanOptions]) -> Any:
    """How many trusted rows must I demand?"""
    return fa.plan(fa.read_decisions(file, **reading), **options)


def _beside_totals(reading: Keywords, path: Path) -> Keywords:
    """The benchmark's flags. Columns of counts that it lacks are those of the totals alone."""
    if not reading.keys() & {*_COUNTS}:
        return reading
    columns = _columns(reading, path, reading["group"])
    return {name: x for name, x in reading.items() if name not in _COUNTS or _among([x], columns)}


def _read_totals(reading: Keywords, path: Path, benchmark: "fa.Decisions") -> "fa.Decisions":
    reading = reading | dict.fromkeys(("sheet", "id", "unit", "weight", "score"))
    count = reading.get("unfavorable_count") or reading.setdefault("count", "count")
    columns = _columns(reading, path, [count])
    shared = _among([name for name in benchmark.frame if name != benchmark.roles.count], columns)
    if not shared:
        raise fa.InputError(f"{path.name} has none of the benchmark's columns.")
    # A table is read by groups. If the totals lack the benchmark's, another column stands in.
    outcomes = reading.get("decision"), reading.get("truth")
    group = _among(reading["group"], columns) or [n for n in shared if n not in outcomes][:1]
    if not group:
        raise fa.InputError(f"{path.name} must count rows by more than their outcome.")
    is_wide = bool(_among([reading.get("favorable_count")], columns))
    reading |= dict.fromkeys(("decision", "favorable") if is_wide else ("favorable_count",))
    reading |= {"group": group, "within": _among(reading.get("within", []), columns)}
    return fa.read_decisions(path, benchmark=benchmark, **reading)


def _columns(reading: Keywords, path: Path, expect: list[str]) -> list[str]:
    from fairness_adversary.tables import read_table

    form = {name: reading[name] for name in ("sheet", "encoding", "header") if name in reading}
    return list(read_table(path, expect=expect, **form)[0])


def _among(names: "list[str] | list[str | None]", columns: list[str]) -> list[str]:
    from fairness_adversary.data import find_column

    return [name for name in names if name and find_column(name, columns) is not None]
