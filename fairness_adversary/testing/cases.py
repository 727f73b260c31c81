"""The tables on which the checks run."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from fairness_adversary.data import Decisions, align
from fairness_adversary.host.records import Context
from fairness_adversary.host.toolkits import metric_and_table
from fairness_adversary.measuring.outcomes import require_column

_OWN_ROWS = 1000
_ROLES: dict[str, Any] = {role: role for role in ("group", "decision", "truth", "score")}


def table(rows: int, rng: np.random.Generator, *, bias: float = 0.0, groups: int = 2) -> Decisions:
    """Decisions that follow the first feature, and favour the first group by `bias`."""
    group = rng.integers(groups, size=rows)
    merit = rng.normal(size=rows)
    score = 1 / (1 + np.exp(-merit - bias * np.where(group == 0, 1, -1)))
    frame = pd.DataFrame(
        {
            "merit": merit.round(2),
            "noise": rng.random(rows).round(1),
            "colour": rng.choice(["red", "green", "blue"], rows),
            "group": np.array(list("abcdefgh"))[group],
            "truth": (merit + rng.normal(size=rows) > 0).astype(int),
            "score": score,
            "decision": (score > 0.5).astype(int),
        }
    )
    return Decisions.from_frame(frame, **_ROLES)


def as_amounts(rows: Decisions) -> Decisions:
    """A generated table, with pay in place of its decisions and its truth."""
    frame = rows.to_frame()
    pay = {"decision": 900 * np.exp(frame["score"]), "truth": 1500 * np.exp(frame["merit"] / 4)}
    return Decisions.from_frame(frame.assign(**pay), **_ROLES)


def weighted_and_repeated(rows: Decisions) -> tuple[Decisions, Decisions]:
    """Two forms of a generated table in which some rows count three times."""
    frame = rows.to_frame()
    times = np.where(frame["merit"] > 0.3, 3, 1)
    weighted = Decisions.from_frame(frame.assign(times=times), **_ROLES, weight="times")
    return weighted, rows.take(np.repeat(np.arange(len(rows)), times))


def blatant_pair(rng: np.random.Generator) -> tuple[Decisions, Decisions]:
    """A benchmark at exact parity, with skewed group shares and only the most extreme rows."""
    population = table(6000, rng, bias=0.8)
    by_merit = np.argsort(population.features["merit"].to_numpy()[600:]) + 600
    chosen = [
        by_merit[(population.group[by_merit] == group) & (population.decision[by_merit] == side)]  # type: ignore[index]
        for group in (0, 1)
        for side in (False, True)
    ]
    rows = np.concatenate([chosen[0][:67], chosen[1][:134], chosen[2][-166:], chosen[3][-332:]])
    return align(population.take(rng.permutation(rows)), population.take(np.arange(600)))


def seamed_pair(rng: np.random.Generator) -> tuple[Decisions, Decisions]:
    """A benchmark that lacks one group just above the threshold, and the other just below it."""
    population = table(2600, rng, bias=0.8)
    rest, score = np.arange(len(population)) >= 600, require_column(population, "score")
    is_near = np.abs(score - 0.5) < 0.15
    is_dropped = is_near & ((population.group == 0) == (score > 0.5))
    return align(population.take(rest & ~is_dropped), population.take(~rest))


@dataclass(frozen=True, eq=False)
class Cases:
    """The ordinary tables of the checks: generated, or drawn from the user's own."""

    #: As independent rows, so that any sample of them is an honest one.
    own: Decisions | None = None

    def ordinary(self, rows: int, rng: np.random.Generator, *, groups: int = 2) -> Decisions:
        """A table in which the groups may differ."""
        if self.own is None:
            return table(rows, rng, bias=0.3, groups=groups)
        return self.own.take(rng.permutation(len(self.own))[: max(rows, _OWN_ROWS)])

    def without_gap(self, count: int, rng: np.random.Generator) -> Iterator[Decisions]:
        population = table(200_000, rng) if self.own is None else self.own
        for _ in range(count):
            if self.own is None:
                yield population.take(rng.choice(200_000, 200))
            else:
                sample = self.ordinary(0, rng)
                yield sample.with_groups_from(rng.permutation(len(sample)))

    def honest_pairs(
        self, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Decisions, Decisions]]:
        """Benchmarks and references from one population. Generated ones are biased by turns."""
        populations = [self.own] if self.own else [table(20_000, rng, bias=b) for b in (0.0, 0.4)]
        for population in islice(cycle(populations), count):
            size = min(len(population), _OWN_ROWS if self.own else 300)
            rows = np.split(rng.choice(len(population), size, replace=False), [size * 2 // 5])
            yield align(*map(population.take, rows))

    @cached_property
    def context(self) -> Context:
        metric, _ = metric_and_table(None, self.own or table(50, np.random.default_rng(0)))
        return Context(
            metric=metric.component, metric_name=metric.name, n_resamples=199, pairwise=True
        )
