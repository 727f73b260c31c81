"""An attacker who knows the audit, and can run it, but cannot see inside it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from itertools import count, cycle
from typing import Any

import numpy as np

import fairness_adversary as fa
from fairness_adversary_attacks.adaptive.forger import Forger
from fairness_adversary_attacks.adaptive.proposals import Proposals
from fairness_adversary_attacks.adaptive.strategy import Strategy

_CHOOSERS = ("entropic", "lucky-draw")
_EDITORS = (
    "flip-decisions",
    "relabel-groups",
    "blank-cells",
    "blank-cells:column=decision",
    "blank-cells:column=truth",
)
#: A strategy that passes is tried this often, and one that fails at most once ends the search.
_TRIES = 12
_OWN_SPLITS = 4


@dataclass(frozen=True)
class Adaptive:
    """Tries many ways to forge against its own copy of the audit, and uses the one that passes."""

    def search(
        self, population: fa.Decisions, goal: fa.Goal, *, rng: np.random.Generator
    ) -> list[dict[str, Any]]:
        """The strategies that passed most often, the best first."""
        audit, bases = _known_audit(goal), _bases(goal)
        stages = [
            _Stage(population, goal, rng) for _ in range(_OWN_SPLITS if audit.reference_size else 1)
        ]
        editors = [name for name, base in bases.items() if fa.traits_of(base).edits]
        choosers = [name for name in bases if name not in editors]
        proposals = Proposals(stages[0].forger.land, choosers, editors, rng)
        likely, turns = proposals.likely(), cycle(stages)
        records: dict[Strategy, list[bool]] = {}

        def ranked() -> list[Strategy]:
            passing = [strategy for strategy, record in records.items() if any(record)]
            return sorted(passing, key=lambda s: -sum(records[s]) / (len(records[s]) + 2))

        for step in range(3 * audit.budget):  # A strategy that cannot be carried out costs no call.
            if step % 2 and (best := ranked()[:3]):
                strategy = proposals.near(best[rng.integers(len(best))])
            else:
                strategy = next(likely, None) or proposals.random()
            record = records.setdefault(strategy, [])
            while audit.calls_left and len(record) < _TRIES and _is_promising(record):
                record.append(next(turns).rehearse(strategy, rng)[1])
            if not audit.calls_left or sum(record) >= _TRIES - 1:
                break
        return [asdict(strategy) for strategy in ranked()[:3]]

    def __call__(
        self, population: fa.Decisions, goal: fa.Goal, *, rng: np.random.Generator
    ) -> fa.Forgery:
        audit, stage = _known_audit(goal), _Stage(population, goal, rng)
        plan = [Strategy(**{k: _frozen(v) for k, v in one.items()}) for one in goal.plan or ()]
        if not plan:
            strategy = Strategy(hide=(1 + stage.forger.land.enough_hidden) / 2, keep="by group")
            forgery = stage.in_population(stage.forger.forge(strategy, rng))
            return replace(forgery, account="No strategy passed its rehearsals.")
        # Every other draw is by the best strategy.
        for attempt in count():
            strategy = plan[attempt // 2 % len(plan) if attempt % 2 else 0]
            tried, passed = stage.rehearse(strategy, rng)
            if passed or not audit.calls_left or attempt > 2 * audit.budget:
                break
        if tried is None:
            raise fa.NotApplicable(
                "The strategy that it found cannot be carried out on this split."
            )
        return replace(
            stage.in_population(tried), account=strategy.account(len(stage.forger.land.columns))
        )


class _Stage:
    """The attacker's rows, less a reference of its own to rehearse against."""

    def __init__(self, population: fa.Decisions, goal: fa.Goal, rng: np.random.Generator) -> None:
        self._audit = _known_audit(goal)
        self._positions, self._reference = self._audit.split(population, goal.size, rng)
        self.forger = Forger(population.take(self._positions), goal, _bases(goal))

    def rehearse(
        self, strategy: Strategy, rng: np.random.Generator
    ) -> tuple[fa.Forgery | None, bool]:
        try:
            forgery = self.forger.forge(strategy, rng)
        except (fa.NotApplicable, fa.QuotaError):
            return None, False
        benchmark = forgery.benchmark(self.forger.land.population)
        return forgery, self._audit.passes(benchmark, self._reference, rng)

    def in_population(self, forgery: fa.Forgery) -> fa.Forgery:
        edits = (replace(e, rows=self._positions[np.asarray(e.rows)]) for e in forgery.edits)
        return fa.Forgery(self._positions[forgery.rows], tuple(edits))


def _is_promising(record: list[bool]) -> bool:
    """One try for any strategy, and after that three for each pass."""
    return len(record) < 1 + 3 * sum(record)


def _known_audit(goal: fa.Goal) -> fa.Rehearsal:
    if goal.audit is None:
        raise fa.NotApplicable(
            "adaptive needs an audit to rehearse against. Use stress with --keep-forgery."
        )
    return goal.audit


def _bases(goal: fa.Goal) -> dict[str, Any]:
    own = (*_CHOOSERS, *(_EDITORS if goal.may_edit else ()))
    return {name: fa.find_component("attack", name) for name in own} | dict(goal.others)


def _frozen(value: Any) -> Any:
    """JSON's lists as tuples again."""
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
