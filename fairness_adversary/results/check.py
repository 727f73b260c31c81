"""The result of `check`."""

from dataclasses import dataclass
from typing import Literal

from fairness_adversary.results.base import Result


@dataclass(frozen=True, kw_only=True)
class Check:
    component: str
    name: str
    outcome: Literal["passed", "failed"]
    detail: str


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    command, _main_table = "check", "checks"

    outcome: Literal["kept", "broken"]
    checks: tuple[Check, ...]
