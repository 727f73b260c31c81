"""The options of `stress`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from fairness_adversary.checks import check_count, check_share
from fairness_adversary.errors import InputError
from fairness_adversary.options import Option, flag
from fairness_adversary.verbs.question import component
from fairness_adversary.verbs.trial_options import TrialOptions

REMEDIES = ("features", "trusted_decisions", "draw_and_verify")


def _of_audit(text: str, **more: Any) -> Option:
    return Option(text, panel="The audit", recorded=False, **more)


def _of_files(text: str, **more: Any) -> Option:
    return Option(text, panel="Output", recorded=False, **more)


@dataclass(frozen=True, kw_only=True)
class StressOptions(TrialOptions):
    audit: Annotated[
        Any,
        _of_audit(
            "file.py:function, module:function or a stock audit's name; in Python also a function "
            "or an AuditCommand. By default the stock audit four-fifths, which applies the bar.",
            metavar="NAME",
            typed=str | None,
        ),
    ] = None
    audit_input: Annotated[
        str | None,
        _of_audit("The form of the audit's tables: frame, decisions or a converter's name."),
    ] = None
    fails_on: Annotated[
        Any,
        _of_audit(
            "A type of exception by which the audit fails a benchmark, beside AssertionError.",
            typed=list[str] | None,
            metavar="NAME",
        ),
    ] = ()
    fair: Annotated[
        Any,
        _of_audit(
            "The decisions of a model that the audit ought to pass, as the fair control. By "
            "default, the population with its groups shuffled.",
            typed=Path | None,
        ),
    ] = None
    samplers: Annotated[
        Sequence[Any] | None,
        component(
            "Attacks that all run in full. By default the cheapest come first, until one passes "
            "nine times in ten.",
            "--sampler",
            "--attack",
            several=True,
        ),
    ] = None
    trials: Annotated[
        int | None,
        Option(
            "How often the rows are split afresh into population and reference. By default 20, "
            "and a quick run stops after 6 if an attack passes them all."
        ),
    ] = None  # type: ignore[assignment]
    attacker: Annotated[
        Literal["select", "edit"],
        Option("select only chooses rows; edit adds the attacks that change cells."),
    ] = "select"
    budget: Annotated[
        int, Option("How often the adaptive attack may call the audit to rehearse.")
    ] = 1000
    max_pass_rate: Annotated[
        float, Option("An attack that is shown to pass more often than this has fooled the audit.")
    ] = 0.2
    detectors: Annotated[
        Sequence[Any] | None,
        component("Detectors to put every benchmark to as well.", "--detector", several=True),
    ] = None
    remedies: Annotated[
        Sequence[str] | None,
        Option(
            "Defences to measure, of features, trusted_decisions and draw_and_verify. By default, "
            "as many as it takes to advise one.",
            typed=list[str] | None,
            flags=("--remedy",),
        ),
    ] = None
    quick: Annotated[
        bool,
        Option(
            "Stop as early as possible, and measure no defence unless it is named.",
            flags=("--quick",),
        ),
    ] = False
    keep_forgery: Annotated[
        str | Path | None,
        _of_files("Write a forgery that passed to this file.", typed=Path | None, writes=True),
    ] = None
    save: Annotated[
        str | Path | None,
        _of_files("Store each trial in this file as it ends.", typed=Path | None, writes=True),
    ] = None
    resume: Annotated[bool, _of_files("Go on with the saved run.", flags=("--resume",))] = False
    overwrite: Annotated[bool, _of_files("Replace a file that would otherwise be kept.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("budget", self.budget, least=0, most=10_000_000)
        check_share("max_pass_rate", self.max_pass_rate, closed=True)
        if self.attacker not in ("select", "edit"):
            raise InputError(f"{flag('attacker')} is select or edit; got {self.attacker!r}.")
        if isinstance(self.remedies, str):
            object.__setattr__(self, "remedies", [self.remedies])
        if unknown := [name for name in self.remedies or () if name not in REMEDIES]:
            raise InputError(f"The remedies are {', '.join(REMEDIES)}; got {unknown[0]!r}.")
        if self.resume and self.save is None:
            raise InputError(f"To resume, name the saved run too, with {flag('save')}.")
