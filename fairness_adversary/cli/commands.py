"""What the commands share, and those that need no file of their own."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fairness_adversary as fa
from fairness_adversary.cli.flags import Keywords
from fairness_adversary.cli.help import Help
from fairness_adversary.cli.running import app, command
from fairness_adversary.data.options import ReadingOptions

Reading = Annotated[Keywords, ReadingOptions]
#: For a command that can do without a table, or without its groups.
OptionalReading = Annotated[Keywords, ReadingOptions, "optional"]
Population = Annotated[Path, Argument(help="A file with all of a model's decisions.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("fairness-adversary"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Stress-test a fairness audit against hand-picked samples, and detect such samples."""


@command(
    Help(
        first="--html --title --date --about --short --exit-code",
        example="sample.json gap.json --html audit.html",
        refused="",
    )
)
def report(
    results: Annotated[
        list[Path],
        Argument(help="Files saved from --json, in the document's order.", metavar="RESULT.json…"),
    ],
) -> Any:
    """Join stored results into one document, with a summary first."""
    return fa.report(results)


@command(
    Help(
        first="--plugin --details --json",
        example="--plugin my_plugin.py",
    )
)
def plugins() -> Any:
    """What is installed?"""
    return fa.plugins()
