"""The command `assess`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import fairness_adversary as fa
from fairness_adversary.cli.commands import Reading
from fairness_adversary.cli.flags import Keywords
from fairness_adversary.cli.help import COLUMNS, ROLES, Help
from fairness_adversary.cli.running import command
from fairness_adversary.verbs.assess.assess_options import AssessOptions


@command(
    Help(
        first=f"{COLUMNS} --metric --ratio --gap --within --min-share --html --short --exit-code",
        example=f"loans.csv {ROLES}",
        refused="",
    )
)
def assess(
    file: Annotated[Path, Argument(help="A file of decisions.")],
    reading: Reading,
    options: Annotated[Keywords, AssessOptions],
) -> Any:
    """Do the groups clear the bar, and could chance change that?"""
    return fa.assess(fa.read_decisions(file, **reading), **options)
