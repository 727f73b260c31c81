"""The commands `stress`, `compare` and `demo`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import fairness_adversary as fa
from fairness_adversary.cli.commands import OptionalReading, Population, Reading
from fairness_adversary.cli.flags import Keywords
from fairness_adversary.cli.help import COLUMNS, ROLES, Help
from fairness_adversary.cli.running import command
from fairness_adversary.options import Option, flag
from fairness_adversary.verbs.compare.compare_options import CompareOptions
from fairness_adversary.verbs.stress.stress_options import StressOptions


def _of_program(text: str, **more: Any) -> Option:
    return Option(text, panel="The audit", **more)


@dataclass(frozen=True, kw_only=True)
class _ProgramFlags:
    """The keywords of `AuditCommand`."""

    audit_command: Annotated[
        str | None,
        _of_program(
            "A program to run, with {benchmark} and {reference} for the files.", metavar="COMMAND"
        ),
    ] = None
    fail_code: Annotated[int, _of_program("The program's exit status for a failed audit.")] = 1
    timeout: Annotated[float, _of_program("Seconds that the program may take.")] = 300
    pass_if: Annotated[
        str | None,
        _of_program('A rule on what the program prints, such as "gap < 0.1".', metavar="RULE"),
    ] = None
    audit_reads: Annotated[
        str | None,
        _of_program("The fixed path from which the program reads its data.", metavar="PATH"),
    ] = None
    audit_read_only: Annotated[
        list[str] | None,
        _of_program(
            "A file or folder that the program never writes to. It is linked, and not copied for "
            "each call.",
            metavar="PATH",
        ),
    ] = None


@command(
    Help(
        first=f"--audit --audit-command --audit-reads {COLUMNS} --score --metric --ratio "
        "--size --quick --html --exit-code",
        example=f"loans.csv --audit gate.py:audit {ROLES}",
        refused="--short --weight",
    )
)
def stress(
    population: Population,
    reading: Reading,
    options: Annotated[Keywords, StressOptions],
    program: Annotated[Keywords, _ProgramFlags],
) -> Any:
    """How often is my audit fooled, and by what?"""
    if "audit_command" in program:
        if "audit" in options:
            raise fa.InputError("Give --audit or --audit-command, not both.")
        keywords = {name.removeprefix("audit_"): value for name, value in program.items()}
        options["audit"] = fa.AuditCommand(**keywords)
    elif program:
        raise fa.InputError(f"{flag(next(iter(program)))} applies to an --audit-command alone.")
    table = fa.read_decisions(population, **reading)
    if "fair" in options:
        options["fair"] = fa.read_decisions(options["fair"], **reading)
    options.setdefault("jobs", None)
    return fa.stress(table, **options)


@command(
    Help(
        first=f"{COLUMNS} --score --attack --beside --plugin --reference-holds --trials --html",
        example=f"loans.csv {ROLES} --score score",
        refused="--short --weight",
    )
)
def compare(
    population: Annotated[
        Path | None,
        typer.Argument(help="A file with all of a model's decisions. Without it, the fixed suite."),
    ] = None,
    *,
    reading: OptionalReading,
    options: Annotated[Keywords, CompareOptions],
) -> Any:
    """Which detector catches which attack?"""
    if population is None and reading:
        raise fa.InputError(
            f"{flag(next(iter(reading)))} describes a table, and none was given. The fixed "
            "suite takes no such flag, typed or from --config."
        )
    if population is not None and "group" not in reading:
        raise fa.InputError("Name the protected attribute with --group.")
    table = None if population is None else fa.read_decisions(population, **reading)
    options.setdefault("jobs", None)
    return fa.compare(table, **options)


@command(
    Help(
        first="--trials --seed --html",
        example="--html demo.html",
    )
)
def demo(
    trials: Annotated[int, typer.Option(help="How many times to split the rows afresh.")] = 12,
    seed: Annotated[int, typer.Option(help="The seed, which repeats a run exactly.")] = 0,
) -> Any:
    """See an audit catch a naive forgery and miss a stealthy one, and what stops both."""
    return fa.demo(trials=trials, rng=seed)
