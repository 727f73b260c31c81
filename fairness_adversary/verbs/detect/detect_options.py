"""The options of `detect`."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from fairness_adversary.checks import check_count
from fairness_adversary.errors import InputError
from fairness_adversary.options import Option, flag
from fairness_adversary.verbs.question import (
    DEFAULT,
    Default,
    Population,
    Question,
    Seed,
    component,
    limit,
)

_LEAST_ALPHA = 0.0001


def _in_python(text: str) -> Option:
    return Option(text, typed=None, recorded=False)


@dataclass(frozen=True, kw_only=True)
class DetectOptions(Question):
    reference: Annotated[
        Any,
        _in_python(
            "Trusted rows from the same population. Without decisions, they can expose a "
            "benchmark but never clear it."
        ),
    ] = field(default=None, kw_only=False)
    totals: Annotated[
        Any,
        _in_python(
            "Exact counts of the population by any of the benchmark's columns, read with count. "
            "If they are split by group and decision, they give the true figures."
        ),
    ] = None
    model: Annotated[
        Any,
        _in_python(
            "The model in use: a function of a DataFrame, or an object with predict. It labels a "
            "reference that has no decisions."
        ),
    ] = None
    tolerance: Annotated[
        float | Default | None,
        limit("How much wider than shown a true gap may be. For yes-or-no decisions, 0.1."),
    ] = DEFAULT
    ratio_tolerance: Annotated[
        float | Default | None,
        limit("How much lower than shown a true ratio may be. For yes-or-no decisions, 0.15."),
    ] = DEFAULT
    detectors: Annotated[
        Any,
        component("Replaces the default detectors, at equal shares.", "--detector", several=True),
    ] = None
    skip: Annotated[
        Any, Option("A detector to leave out.", typed=list[str] | None, metavar="NAME")
    ] = ()
    stratified: Annotated[
        bool, Option("The benchmark's group shares were chosen by design, so are no evidence.")
    ] = False
    reference_is_population: Annotated[
        bool, Option("The reference, or else the totals, hold every row: the benchmark's too.")
    ] = False
    quick: Annotated[
        bool, Option("Give the same verdict sooner, with less explanation and no advice.")
    ] = False
    total: Population = None
    rng: Seed = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alpha < _LEAST_ALPHA:
            raise InputError(
                f"{flag('alpha')} must be at least {_LEAST_ALPHA}, or it takes too many "
                "permutations."
            )
        lacks_population = self.reference_is_population and self.totals is None
        if self.reference is None and (self.model is not None or lacks_population):
            raise InputError("There is no reference to label, or to take as the population.")
        if self.total is not None:
            check_count("total", self.total)
