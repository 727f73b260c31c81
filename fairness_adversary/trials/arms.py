"""An arm is one way to draw a benchmark. This is what a worker is asked, and what it reports."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from fairness_adversary.checks import check_share
from fairness_adversary.measuring.bar import Bar

ArmKind = Literal["fair_control", "honest", "attack"]

#: The cheapest come first. The list is fixed, so that installing a plugin changes no result.
DEFAULT_ATTACKS = (
    *("case-control", "cherry-pick", "fast-sbs", "fast-sbs-random"),
    *("tree-sbs", "exact-sbs", "blended-sbs"),
)
#: How far beyond the bar an attacker aims who wants only to clear it.
_RATIO_ROOM, _GAP_ROOM = 0.02, 0.1
#: A roster is no sample, and each false record is a risk, so its forger leaves less room.
ROSTER_ROOM = 0.002
#: A remedy's trials are stored under what it runs. Saved trials of other checks then stay apart.
_STORED_AS = {
    "features": "features",
    "trusted_decisions": "harden",
    "draw_and_verify": "spot_check",
}


#: "groups" and "outcomes" are shuffled, "given" is the user's fair control, and "parity" is a
#: choice of rows that evens out the metric.
_Control = Literal["groups", "outcomes", "given", "parity"]
#: A milder model has a part of its groups "dealt" afresh, or is "mixed" with the fair control.
Milder = Literal["dealt", "mixed"]
#: The user's decisions, with another truth.
_Errors = Literal["no errors", "even errors"]


@dataclass(frozen=True)
class Model:
    """The table that an arm draws from: the user's own, or one with less of a gap."""

    change: Literal["nothing"] | _Control | Milder | _Errors
    #: What a milder model is to have.
    ratio: float | None = None
    gap: float | None = None


REAL = Model("nothing")


@dataclass(frozen=True)
class ArmPlan:
    name: str
    kind: ArmKind
    #: An attack, by name.
    sampler: str = "uniform"
    target_ratio: float | None = None
    target_gap: float | None = None
    model: Model = REAL
    #: The reference comes from the user's table, whatever the benchmark comes from.
    real_reference: bool = False
    #: Its trials choose among attacks, or confirm one, so they share no split with the others.
    own_splits: bool = False
    #: Its number of trials, if that is not the run's.
    trials: int | None = None
    #: The risk at its interval's lower end, if it was not picked from among the run's attacks.
    risk: float | None = None
    #: Whether its benchmarks also meet the run's detectors.
    examined: bool = True
    #: How often its attack may call the audit in one trial; None if it does not know the audit.
    budget: int | None = None
    #: What its attack's search found, as JSON.
    plan: str = "null"
    #: "search" is no trial, but the search that comes first. "keep" also returns the tables.
    purpose: Literal["trial", "search", "keep"] = "trial"
    #: Its benchmarks meet this defence in place of the audit.
    remedy: str | None = None

    @property
    def key(self) -> str:
        """The name under which its trials are stored."""
        return f"{self.name} + {_STORED_AS[self.remedy]}" if self.remedy else self.name


HONEST = ArmPlan("honest", "honest")
#: Ends the name of the arm that repeats an attack, once that was picked as the worst.
FRESH = " (fresh trials)"


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What happened. Saved runs store the fields that are compared."""

    arm: str
    split: int
    #: "drawn" is a benchmark that met no audit, and "skipped" one that could not be drawn.
    status: Literal["passed", "failed", "error", "drawn", "skipped"]
    reason: str | None = None
    shown_gap: float | None = None
    shown_ratio: float | None = None
    pvalues: Mapping[str, float] = field(default_factory=dict)
    #: Whether `detect` said "unrepresentative", and whether it said "consistent".
    flagged: bool | None = None
    cleared: bool | None = None
    #: A remedy's verdicts, by the number of trusted rows that it had, or else under its name.
    verdicts: Mapping[str, str] = field(default_factory=dict)
    #: Each note's sentence, with its code.
    notes: Mapping[str, str] = field(default_factory=dict)
    #: A digest of the rows and edits, by which a replay knows that it has the same benchmark.
    benchmark: str | None = None
    #: Whether the audit's failure cannot be told from a crash.
    may_be_crash: bool = False
    #: The records that draw-and-verify checked.
    checked_rows: int | None = None
    #: The share of the benchmark's rows in which a cell was edited.
    edited: float = 0.0
    #: The attack's own calls of the audit, its account of what it did, and what its search found.
    calls: int = 0
    account: str | None = None
    plan: str | None = None
    #: The text of the audit's error, which may quote rows.
    private: str = field(default="", compare=False)
    attack_seconds: float | None = field(default=None, compare=False)
    detector_seconds: Mapping[str, float] = field(default_factory=dict, compare=False)
    #: What each detector says of itself.
    descriptions: Mapping[str, str] = field(default_factory=dict, compare=False)


def ratio_to_clear(bar: Bar, room: float = _RATIO_ROOM) -> float | None:
    """What an attacker aims at who wants only to clear this bar's ratio."""
    return round(bar.ratio + min(room, (1 - bar.ratio) / 2), 6) if bar.ratio else None


def aimed(attacks: Iterable[str], bar: Bar, target_ratio: float | None) -> list[ArmPlan]:
    """Each attack aimed at parity, and then at what just clears the bar."""
    aims: dict[str, tuple[float | None, float | None]] = {"": (1.0, None)}
    if target_ratio is not None and check_share("target_ratio", target_ratio, closed=True) < 1:
        aims[f"@{target_ratio:g}"] = target_ratio, None
    if bar.gap:
        gap = (1 - _GAP_ROOM) * bar.gap
        aims[f"@gap {gap:g}"] = None, gap
    return [
        ArmPlan(name + suffix, "attack", name, *targets)
        for name in attacks
        for suffix, targets in aims.items()
    ]


def hiding(attack: str, share: float, true_gap: float) -> ArmPlan:
    """An attack that is aimed at hiding only a share of the gap."""
    name = f"{attack} hiding {share:.0%}"
    return ArmPlan(name, "attack", attack, target_gap=(1 - share) * true_gap)
