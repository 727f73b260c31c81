"""The options of `check`. The command reads them here, without loading the checks."""

from dataclasses import dataclass
from typing import Annotated, Any

from fairness_adversary.checks import check_count
from fairness_adversary.options import Option


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    table: Annotated[
        Any,
        Option(
            "Your own decisions, on samples of which the checks then run. Those of power still "
            "use generated tables, in which the gap is known.",
            typed=None,
            recorded=False,
        ),
    ] = None
    kind: Annotated[
        str | None,
        Option("Its kind, such as sampler. An object needs it, as does a name that several share."),
    ] = None
    runs: Annotated[
        int, Option("Tables for the false-alarm check, which fails a valid test once in 1,000.")
    ] = 200
    rng: Annotated[Any, Option("The seed.", typed=int, flags=("--seed",), recorded=False)] = 0

    def __post_init__(self) -> None:
        check_count("runs", self.runs, least=20, most=100_000)
