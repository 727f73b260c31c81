"""The command line. It parses, calls a verb, and shows the result; help loads no heavy library."""

import gc

from fairness_adversary.cli import assess, check, detect, forge, stress, verify  # noqa: F401 (they add commands to the app)
from fairness_adversary.cli.endings import run_to_the_end
from fairness_adversary.cli.running import app

#: New objects between two collections. Libraries and the compiler make many that last.
_COLLECT_EVERY = 20_000


def main() -> None:
    gc.set_threshold(_COLLECT_EVERY)
    # On Windows, click would turn a label such as "?" into the names of the files that it matches.
    run_to_the_end(lambda: app(prog_name="fairness-adversary", windows_expand_args=False))
