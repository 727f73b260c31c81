"""The options of a verb that runs trials."""

from dataclasses import dataclass
from typing import Annotated, get_args

from fairness_adversary.checks import check_count
from fairness_adversary.errors import InputError
from fairness_adversary.measuring.bar import Bar
from fairness_adversary.options import Option, flag
from fairness_adversary.traits import Holding
from fairness_adversary.trials.arms import ratio_to_clear
from fairness_adversary.verbs.question import DEFAULT, Default, Question, Seed, number_or_none

USUAL_TRIALS = 20
_MOST_TRIALS, _MOST_JOBS = 100_000, 1024


@dataclass(frozen=True, kw_only=True)
class TrialOptions(Question):
    size: Annotated[int | None, Option("The rows in a benchmark. By default up to 1,000.")] = None
    reference_size: Annotated[
        int | None, Option("The rows in the auditor's reference. By default up to 2,000.")
    ] = None
    reference_holds: Annotated[
        Holding,
        Option(
            "With features, the reference lacks decisions and scores. With nothing, there is none."
        ),
    ] = "decisions"
    trials: Annotated[
        int, Option("How often the rows are split afresh into population and reference.")
    ] = USUAL_TRIALS
    target_ratio: Annotated[
        float | Default | None,
        Option(
            "Each fixed attack aims at parity, and at this ratio. By default just above the "
            "bar: 0.82 for a bar of 0.8.",
            typed=str | None,
            metavar="NUMBER|none",
            parse=number_or_none,
        ),
    ] = DEFAULT
    jobs: Annotated[
        int | None,
        Option(
            "Worker processes; -1 is all cores. The command, and None in Python, take all cores "
            "for a run that proves long, unless it calls an audit of your own.",
            parse=int,
            recorded=False,
        ),
    ] = 1
    scheduler: Annotated[
        str | None,
        Option("Run on the Dask cluster at this address.", metavar="ADDRESS", recorded=False),
    ] = None
    rng: Seed = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in (("trials", 1), ("size", 2), ("reference_size", 1)):
            if getattr(self, name) is not None:
                most = _MOST_TRIALS if name == "trials" else None
                check_count(name, getattr(self, name), least=least, most=most)
        if self.jobs not in (None, -1):
            check_count("jobs", self.jobs, most=_MOST_JOBS)
        if self.reference_holds not in get_args(Holding):
            raise InputError(
                f"{flag('reference_holds')} is decisions, features or nothing; got "
                f"{self.reference_holds!r}."
            )

    def aim(self, bar: Bar) -> float | None:
        """The ratio that attacks aim at, beside parity."""
        return ratio_to_clear(bar) if self.target_ratio is DEFAULT else self.target_ratio
