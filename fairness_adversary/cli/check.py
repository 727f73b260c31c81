"""The command `check`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import fairness_adversary as fa
from fairness_adversary.cli.commands import OptionalReading
from fairness_adversary.cli.flags import Keywords
from fairness_adversary.cli.help import Help
from fairness_adversary.cli.running import command
from fairness_adversary.verbs.check_options import CheckOptions


@command(
    Help(
        first="--plugin --kind --runs",
        example="my-detector --plugin my_plugin.py",
    )
)
def check(
    name: Annotated[str, Argument(help="A component, with options if you like.")],
    reading: OptionalReading,
    options: Annotated[Keywords, CheckOptions],
    file: Annotated[
        Path | None, Argument(help="A file of your own decisions to check it on.")
    ] = None,
) -> Any:
    """Does this component keep its contract? Exits with 3 if not."""
    from fairness_adversary import testing

    table = file and fa.read_decisions(file, **{"group": None} | reading)
    return testing.check(name, table=table, **options)
