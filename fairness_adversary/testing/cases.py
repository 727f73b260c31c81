"""Small generated tables on which the checks run."""

import numpy as np
import pandas as pd

from fairness_adversary.data import Decisions, align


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
    return Decisions.from_frame(
        frame, group="group", decision="decision", truth="truth", score="score"
    )


def honest_pairs(count: int, rng: np.random.Generator) -> list[tuple[Decisions, Decisions]]:
    """Benchmarks and references from one population, alternately biased and not."""
    populations = [table(20_000, rng, bias=bias) for bias in (0.0, 0.4)]
    draws = (rng.choice(20_000, 300, replace=False) for _ in range(count))
    return [
        align(populations[n % 2].take(rows[:120]), populations[n % 2].take(rows[120:]))
        for n, rows in enumerate(draws)
    ]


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
