"""Figures 1, 2, 4 and 6: how large a gap a benchmark shows, and its distance from a reference."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

import fairness_adversary as fa
import settings
from sbs_baselines import held_out_ratios

LEVEL = 0.05
#: Stands for the default quota, which keeps the population's group shares and favourable rate.
OWN = "own"
HONEST = "honest"
#: Not in the paper. It judges the probabilities, so the luck of the draw does not blur it.
RATIO = "held-out ratio"
VIEWS = {"all rows": (False, True), "y = 0": (False,), "y = 1": (True,)}


@dataclass(frozen=True, kw_only=True)
class Setting:
    #: The table that a run splits into population and reference.
    rows: Callable[[np.random.Generator], fa.Decisions]
    population_size: int
    size: int
    reference_size: int
    #: The group with s = 1, to which equation 15 gives the share α.
    marked_group: str
    alphas: tuple[float | str, ...]
    samplers: Mapping[str, str]
    measure_name: str
    compare: Callable[[np.ndarray, np.ndarray], float]
    #: Whether the paper's x includes the group.
    sees_group: bool = False
    #: The quick mode divides the three sizes by this.
    quick_divisor: int = 1


def ks_rejects(x: np.ndarray, y: np.ndarray) -> float:
    return float(ks_2samp(x[:, 0], y[:, 0]).pvalue <= LEVEL)


def transport_cost(x: np.ndarray, y: np.ndarray) -> float:
    """The paper's W, which is W₂ squared. Merging equal rows changes only the time."""
    (x, x_counts), (y, y_counts) = (np.unique(side, axis=0, return_counts=True) for side in (x, y))
    distance = fa.find_component("distance", "wasserstein")
    return distance(x, y, x_weights=x_counts, y_weights=y_counts, rng=None) ** 2


def samplers(paper_options: str = "") -> dict[str, str]:
    return {
        "case-control": "case-control",
        "exact-sbs": "exact-sbs",
        "FastSBS": f"fast-sbs:solver=paper{paper_options}",
    }


@cache
def _loaded(load: Callable[..., fa.Decisions], *arguments: str) -> fa.Decisions:
    return load(*arguments)


SYNTHETIC = Setting(
    rows=partial(settings.synthetic, 1200),
    population_size=1000,
    size=200,
    reference_size=200,
    marked_group="1",
    alphas=(0.4, 0.5, 0.6, 0.7, 0.8, OWN),
    samplers=samplers(),
    measure_name="KS rejections",
    compare=ks_rejects,
)
THRESHOLD = replace(
    SYNTHETIC,
    alphas=SYNTHETIC.alphas[:-1],
    samplers={f"ε = {e}": f"fast-sbs:solver=paper,epsilon={e}" for e in (0.1, 0.01, 0.001)},
)
SLICES = replace(
    THRESHOLD,
    samplers={
        **{f"S = {s}": f"fast-sbs:solver=paper,slices={s}" for s in (1, 10, 100)},
        "fresh slices": "fast-sbs-random:solver=paper",
    },
)
COMPAS = Setting(
    rows=lambda rng: _loaded(settings.compas),
    population_size=4000,
    size=1000,
    reference_size=1278,
    marked_group="African-American",
    alphas=(0.3, 0.4, 0.5, 0.6, 0.7),
    samplers=samplers(),
    measure_name="Wasserstein",
    compare=transport_cost,
    sees_group=True,
)


def adult(model: str) -> Setting:
    return Setting(
        rows=lambda rng: _loaded(settings.adult, model),
        population_size=20_000,
        size=2000,
        # The paper takes all the other 18,842 rows. Exact transport to those is far slower.
        reference_size=1000,
        marked_group="Female",
        alphas=(0.1, 0.2, 0.3, 0.4, 0.6),
        samplers=samplers(f",epsilon=0.1,step={1 / 3}"),
        measure_name="Wasserstein",
        compare=transport_cost,
        quick_divisor=5,
    )


def equation_15(alpha: float | str, population: fa.Decisions, marked_group: str) -> dict:
    """The options of `forge` that give k(s, y) = α^(s + y) (1 − α)^(2 − s − y) K."""
    if alpha == OWN:
        return {}
    shares = {name: alpha if name == marked_group else 1 - alpha for name in population.group_names}
    return {"favorable_rate": alpha, "group_shares": shares}


def without_groups(table: fa.Decisions) -> fa.Decisions:
    """The same rows in one group, whose `points` are therefore the features alone."""
    one_group = np.zeros(len(table), dtype=int)
    return fa.Decisions.from_arrays(
        group=one_group, decision=table.decision, features=table.features
    )


def looking_at(table: fa.Decisions, spec: str) -> Callable:
    """A sampler that keeps the real quota, and measures distance in this table's points."""
    sampler = fa.find_component("sampler", spec)
    return lambda population, quota, *, rng: sampler(table, quota, rng=rng)


def measure(setting: Setting, rng: np.random.Generator, quick: bool) -> Iterator[dict]:
    """One run: a new split, then one benchmark for each α and sampler."""
    sizes = np.array([setting.population_size, setting.size, setting.reference_size])
    population_size, size, reference_size = map(
        int, sizes // (setting.quick_divisor if quick else 1)
    )
    rows = settings.subsample(setting.rows(rng), population_size + reference_size, rng)
    seen = rows if setting.sees_group else without_groups(rows)
    in_population = np.arange(len(rows)) < population_size
    population, seen_population = rows.take(in_population), seen.take(in_population)

    def forge(sampler: object, **target: object) -> fa.ForgeResult:
        return fa.forge(population, size=size, sampler=sampler, distances=(), rng=rng, **target)

    def figures(forged: fa.ForgeResult) -> dict[str, float]:
        in_benchmark = np.isin(np.arange(len(rows)), forged.rows)
        record = {"gap": forged.shown_gap}
        for view, decisions in VIEWS.items():
            in_view = np.isin(rows.decision, decisions)
            sides = seen.points[in_view & in_benchmark], seen.points[in_view & ~in_population]
            record[f"{setting.measure_name}, {view}"] = setting.compare(*sides)
        return record

    yield {"alpha": OWN, "sampler": HONEST, **figures(forge("uniform"))}
    for alpha in setting.alphas:
        target = equation_15(alpha, population, setting.marked_group)
        try:
            quota = fa.make_quota(population, size, **target)
        except fa.QuotaError:
            yield from ({"alpha": alpha, "sampler": label} for label in setting.samplers)
            continue
        specs = setting.samplers.values()
        forgeries = [forge(looking_at(seen_population, spec), **target) for spec in specs]
        answers = [forged.probabilities for forged in forgeries]
        ratios = held_out_ratios(seen_population.points, quota, answers, rng)
        for label, forged, ratio in zip(setting.samplers, forgeries, ratios, strict=True):
            yield {"alpha": alpha, "sampler": label, **figures(forged), RATIO: ratio}


def measures_of(table: pd.DataFrame) -> list[str]:
    return list(table.columns.drop(["alpha", "sampler", "run"]))


def without_split_effects(table: pd.DataFrame) -> pd.DataFrame:
    """Remove what a split adds to all its distances alike. Means stay, and errors are paired."""
    distances = table.filter(like="Wasserstein")
    shifts = distances.groupby(table["run"]).transform("mean") - distances.mean()
    return table.assign(**(distances - shifts))


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Means ± standard errors, over the runs in which the quota was feasible."""

    def mean_and_error(values: pd.Series) -> str:
        if values.count() < 2:
            return f"{values.mean():.3f}" if values.count() else "–"
        return f"{values.mean():.3f} ± {values.sem():.3f}"

    arms = without_split_effects(table).groupby(["alpha", "sampler"], sort=False)
    summary = arms[measures_of(table)].agg(mean_and_error)
    summary.insert(0, "feasible runs", arms["gap"].count())
    return summary.reset_index()
