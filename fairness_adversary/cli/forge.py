"""The command `forge`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import fairness_adversary as fa
from fairness_adversary.cli.commands import Reading
from fairness_adversary.cli.flags import Keywords
from fairness_adversary.cli.help import COLUMNS, ROLES, Help
from fairness_adversary.cli.running import command
from fairness_adversary.verbs.forge.forge_options import ForgeOptions


@command(
    Help(
        first=f"--out {COLUMNS} --score --attack --size --target-ratio --seed",
        example=f"loans.csv --out sample.csv --size 800 {ROLES}",
        refused="--short --weight",
    )
)
def forge(
    population: Annotated[Path, Argument(help="A file with all of a model's decisions.")],
    out: Annotated[Path, Option(help="Where to write the benchmark. The suffix sets the format.")],
    reading: Reading,
    options: Annotated[Keywords, ForgeOptions],
    overwrite: bool,
) -> Any:
    """What would a forged benchmark look like?"""
    from fairness_adversary.tables import TableFile

    file = TableFile(out, "forge", inputs=[population], overwrite=overwrite)
    file.check()
    table = fa.read_decisions(population, **reading)
    file.check(table.cells, table.source)
    result = fa.forge(table, **options)
    print(f"Wrote {out} and {result.save(out, overwrite=overwrite)}.", file=sys.stderr)
    return result
