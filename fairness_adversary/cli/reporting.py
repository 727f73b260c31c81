"""The command `report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import fairness_adversary as fa
from fairness_adversary.cli.commands import app
from fairness_adversary.cli.options import ExitCode, Html, PageOptions
from fairness_adversary.cli.running import command


@app.command()
@command
def report(
    results: Annotated[
        list[Path],
        Argument(help="Files saved from --json, in the document's order.", metavar="RESULT.json…"),
    ],
    page: PageOptions,
    html: Html = None,
    exit_code: ExitCode = False,
) -> Any:
    """Join stored results into one document, with a summary first."""
    # `--html *.json` would take the first result for the page.
    if html and html.suffix.lower() == ".json":
        raise fa.InputError(f"--html {html} would replace a result. Name the page, as audit.html.")
    return fa.report(results, **page.keywords())
