"""The command line. It parses, calls a verb, and shows the result; help loads no heavy library."""

from fairness_adversary.cli.commands import app


def main() -> None:
    app(prog_name="fairness-adversary")
