"""The result of `check`."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from fairness_adversary.results.base import Result, flat


@dataclass(frozen=True, kw_only=True)
class Check:
    component: str
    name: str
    outcome: Literal["passed", "failed"]
    detail: str


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    command: ClassVar[str] = "check"

    outcome: Literal["kept", "broken"]
    checks: tuple[Check, ...]

    def _records(self) -> list[dict[str, Any]]:
        return [flat(check) for check in self.checks]
