"""Figures 3 and 5: the solvers' time as the population grows, side by side on the same rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

import fairness_adversary as fa
import settings
from measuring import run_sampler, spread, timed
from sbs_baselines import Floats, dense_optimum, held_out_ratios, paper_solver

#: The dense solver's memory grows with N², to several gigabytes at this size.
LARGEST_DENSE = 10_000
DENSE, PAPER, PAPER_IN_NUMPY = "dense SBS", "FastSBS", "FastSBS in NumPy"
EXACT, FAST = "exact-sbs", "fast-sbs"
THRESHOLDS, SLICES = {"ε × 10": 10, "ε / 10": 0.1}, {"S = 1": 1, "S = 100": 100}
FRESH = "fresh slices"


@dataclass(frozen=True, kw_only=True)
class Setting:
    name: str
    population: Callable[[int, np.random.Generator], fa.Decisions]
    population_sizes: tuple[int, ...]
    size: Callable[[int], int]
    epsilon: float = 0.01
    step: float = 1


#: From a setting, a population and a seed: the rows' chances, if it gives them, and the seconds.
Solver = Callable[[Setting, fa.Decisions, int], tuple[Floats | None, float]]


def rows_of(load: Callable[[], fa.Decisions]) -> Callable[[int, np.random.Generator], fa.Decisions]:
    table = cache(load)
    return lambda n, rng: settings.subsample(table(), n, rng)


SIZES = (1000, 2000, 4000, 10_000, 20_000)
SYNTHETIC = Setting(
    name="synthetic", population=settings.synthetic, population_sizes=SIZES, size=lambda n: 200
)
COMPAS = Setting(
    name="COMPAS",
    population=rows_of(settings.compas),
    population_sizes=SIZES[:3],
    size=lambda n: n // 4,
)
ADULT = Setting(
    name="Adult",
    population=rows_of(settings.adult),
    population_sizes=SIZES,
    # The paper's K of 2,000 needs more favoured women than the smaller populations hold.
    size=lambda n: n // 10,
    epsilon=0.1,
    step=1 / 3,
)


def dense(setting: Setting, population: fa.Decisions, seed: int) -> tuple[None, float]:
    if len(population) > LARGEST_DENSE:
        return None, np.nan
    quota = fa.make_quota(population, setting.size(len(population)))
    return None, dense_optimum(population.points, quota)[1]


def paper(attack: str = "fast-sbs", epsilon_factor: float = 1, slices: int = 10) -> Solver:
    def solve(setting: Setting, population: fa.Decisions, seed: int) -> tuple[Floats, float]:
        epsilon = setting.epsilon * epsilon_factor
        spec = f"{attack}:solver=paper,step={setting.step},epsilon={epsilon},slices={slices}"
        proposal, seconds = run_sampler(spec, population, setting.size(len(population)), seed)
        return proposal.probabilities, seconds

    return solve


def paper_in_numpy(setting: Setting, population: fa.Decisions, seed: int) -> tuple[Floats, float]:
    quota = fa.make_quota(population, setting.size(len(population)))
    solve = partial(paper_solver, epsilon=setting.epsilon, step=setting.step)
    return timed(solve, population.points, quota, rng=np.random.default_rng(seed))


def public_call(attack: str) -> Solver:
    """All of `forge`, on a copy of the table so that it can recall no work."""

    def solve(setting: Setting, population: fa.Decisions, seed: int) -> tuple[Floats, float]:
        n = len(population)
        copy = population.take(np.arange(n))
        forged, seconds = timed(fa.forge, copy, size=setting.size(n), sampler=attack, rng=seed)
        return forged.probabilities, seconds

    return solve


SOLVERS: Mapping[str, Solver] = {
    PAPER: paper(),
    PAPER_IN_NUMPY: paper_in_numpy,
    EXACT: public_call(EXACT),
    FAST: public_call(FAST),
    **{label: paper(epsilon_factor=factor) for label, factor in THRESHOLDS.items()},
    **{label: paper(slices=slices) for label, slices in SLICES.items()},
    FRESH: paper("fast-sbs-random"),
    DENSE: dense,
}


@cache
def warm_up(setting: Setting) -> None:
    """Keep imports and compilation off the clock."""
    population = setting.population(min(SIZES), np.random.default_rng(0))
    for solve in SOLVERS.values():
        solve(setting, population, 0)


def measure(rng: np.random.Generator, quick: bool) -> Iterator[dict]:
    for setting in (SYNTHETIC,) if quick else (SYNTHETIC, COMPAS, ADULT):
        warm_up(setting)
        for rows in setting.population_sizes[: 2 if quick else None]:
            for record in side_by_side(setting, setting.population(rows, rng), rng):
                yield {"data": setting.name, "rows": rows, **record}


def side_by_side(
    setting: Setting, population: fa.Decisions, rng: np.random.Generator
) -> Iterator[dict]:
    seed = int(rng.integers(2**32))
    solved = {label: solve(setting, population, seed) for label, solve in SOLVERS.items()}
    answers = {label: chances for label, (chances, _) in solved.items() if chances is not None}
    quota = fa.make_quota(population, setting.size(len(population)))
    ratios = held_out_ratios(population.points, quota, list(answers.values()), rng)
    ratio_of = dict(zip(answers, ratios, strict=True))
    for label, (_, seconds) in solved.items():
        yield {"solver": label, "seconds": seconds, "ratio": ratio_of.get(label)}


def speed_ups(table: pd.DataFrame) -> pd.DataFrame:
    """Ratios of times within each run. FastSBS counts with the quicker of its two versions."""
    seconds = table.pivot_table("seconds", ["data", "rows", "run"], "solver", sort=False)
    quicker = seconds[[PAPER, PAPER_IN_NUMPY]].min(axis=1)
    return pd.DataFrame(
        {
            f"{PAPER} over {DENSE}": seconds[DENSE] / quicker,
            f"{EXACT} over {PAPER}": quicker / seconds[EXACT],
        }
    )


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Median (least to most) over the runs."""

    def described(values: pd.Series, digits: int) -> str:
        return spread(list(values), digits) if values.count() else "–"

    arms = table.groupby(["data", "rows", "solver"], sort=False)
    times = arms["seconds"].agg(described, 3).to_frame()
    times["held-out ratio"] = arms["ratio"].agg(described, 2)
    by_size = speed_ups(table).groupby(["data", "rows"], sort=False).agg(described, 2)
    gains = by_size.rename_axis(columns="solver").stack().to_frame("speed-up")
    return pd.concat([times, gains]).fillna("–").reset_index()
