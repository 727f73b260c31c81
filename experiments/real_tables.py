"""Level, false all-clears, power and speed of `assess` with units, weights, strata and counts.

    python experiments/real_tables.py level [--runs 300] [--design WORDS]
    python experiments/real_tables.py clear [--runs 300] [--design WORDS]
    python experiments/real_tables.py power [--runs 300] [--design WORDS]
    python experiments/real_tables.py speed

Every run is a call of `fa.assess`. The simulations take 399 permutations, and otherwise the
defaults.
"""

import argparse
import itertools
import statistics
import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import fairness_adversary as fa
from measuring import print_header, print_row

PERMUTATIONS = 399


@dataclass(frozen=True)
class Design:
    name: str
    #: The spread of the logarithm of a unit's rows; None for one row each.
    size_spread: float | None = None
    #: The correlation between two decisions about one unit.
    correlation: float = 0.0
    #: The spread of the logarithm of the second group's weights. The first group's is half that.
    weight_spread: float = 0.0
    strata: int = 1
    #: Each row draws its stratum, so that a unit lies in several.
    crossing: bool = False
    #: The second group's share of the units.
    share: float = 0.3


DESIGNS = [
    Design("unequal units, one decision each", size_spread=1, correlation=1),
    Design("unequal units, correlation 0.2", size_spread=1, correlation=0.2),
    Design("skewed weights", weight_spread=1.5, share=0.5),
    Design("2 strata", strata=2),
    Design("50 strata", strata=50),
    Design("units, weights, 2 strata", 0.7, 0.5, 1, strata=2),
    Design("units, weights, 50 strata", 0.7, 0.5, 1, strata=50),
    Design("units across 10 strata", 0.7, 0.5, strata=10, crossing=True),
]


def draw(
    design: Design, units: int, rates: tuple[float, float], rng: np.random.Generator, opposite=False
) -> fa.Decisions:
    """Strata differ in their rates and in their mix of groups, so pooling them would mislead.

    The second group's units have more rows. If `opposite`, every other stratum swaps the rates.
    """
    home = rng.integers(design.strata, size=units)
    level = np.linspace(-1, 1, design.strata) if design.strata > 1 else np.zeros(1)
    group = (rng.random(units) < design.share * (1 + 0.4 * level[home])).astype(np.intp)
    group[:2] = 0, 1
    sizes = np.ones(units, dtype=int)
    if design.size_spread is not None:
        sizes = np.ceil(rng.lognormal(0.3 + 0.5 * group, design.size_spread)).astype(int)
    unit = np.repeat(np.arange(units), sizes)
    stratum = rng.integers(design.strata, size=len(unit)) if design.crossing else home[unit]

    chance = np.array(rates)[group[unit] ^ (stratum % 2 if opposite else 0)]
    if min(rates) < 0.4:  # The ratio is the same in every stratum.
        chance = chance * (1 + 0.4 * level[stratum])
    else:  # The gap is.
        chance = chance + 0.4 * (1 - max(rates)) * level[stratum]
    shared = rng.random(len(unit)) < design.correlation**0.5
    luck = np.where(shared, rng.random(units)[unit], rng.random(len(unit)))
    weight = rng.lognormal(0, design.weight_spread * (1 + group) / 2)[unit]

    # Reading a frame would take longer than assessing it.
    frame = pd.DataFrame(index=range(len(unit)))
    return replace(
        TEMPLATE,
        frame=frame,
        source_rows=np.arange(len(unit)),
        group=group[unit],
        decision=luck < chance,
        unit=None if design.size_spread is None else unit,
        weight=weight if design.weight_spread else None,
        stratum=stratum if design.strata > 1 else None,
        stratum_names=tuple(map(str, range(design.strata))) if design.strata > 1 else (),
    )


TEMPLATE = fa.Decisions.from_arrays(group=[0, 1], decision=[0, 1])


def share(event, runs: int, *case, opposite: bool = False, **options) -> float:
    rng = np.random.default_rng(list(repr(case).encode()))
    tables = (draw(*case, rng, opposite) for _ in range(runs))
    results = (fa.assess(t, n_resamples=PERMUTATIONS, rng=rng, **options) for t in tables)
    return float(np.mean([event(result) for result in results]))


def rejects(result: fa.AssessResult) -> bool:
    return result.finding == "gap_shown" or (result.pvalue or 1) <= 0.05


def clears(result: fa.AssessResult) -> bool:
    return result.finding == "below_tolerance"


def level(runs: int) -> None:
    cases = list(itertools.product((30, 200, 2000), (0.5, 0.08)))
    print_header("design", *(f"{units:,} units, rate {rate}" for units, rate in cases), "power")
    for design in DESIGNS:
        shares = [share(rejects, runs, design, units, (rate, rate)) for units, rate in cases]
        found = share(rejects, runs // 8, design, 2000, (0.6, 0.45))
        print_row(design.name, *(f"{one:.1%}" for one in shares), f"{found:.0%}")


def power(runs: int) -> None:
    """Where it is far from all or none."""
    print_header("design", "power at 400 units, with rates of 0.6 and 0.45")
    for design in (Design("plain rows"), *DESIGNS):
        generators = map(np.random.default_rng, range(runs))
        tables = (draw(design, 400, (0.6, 0.45), rng, False) for rng in generators)
        found = [rejects(fa.assess(table, rng=0)) for table in tables]
        print_row(design.name, f"{np.mean(found):.1%}")


def clear(runs: int) -> None:
    """Few units can clear only a wide bar, so the bar narrows as they grow."""
    gap = {"ratio": None, "adverse_ratio": None}
    edges = {
        "30 units, 0.98 and 0.48": (30, (0.98, 0.48), gap | {"gap": 0.5}),
        "200 units, 0.65 and 0.95": (200, (0.65, 0.95), gap | {"gap": 0.3}),
        "2,000 units, 0.6 and 0.5": (2000, (0.6, 0.5), {}),
        "2,000 units, 0.05 and 0.1": (2000, (0.05, 0.1), {"ratio": 0.5}),
        "2,000 units, 0.9 and 0.7": (2000, (0.9, 0.7), gap | {"gap": None, "adverse_ratio": 3}),
    }
    print_header("design", *edges, "opposite gaps", "no gap")
    for design in DESIGNS:
        shares = [
            share(clears, runs, design, n, rates, **kept) for n, rates, kept in edges.values()
        ]
        wide = gap | {"gap": 0.2}
        opposite = "–"
        if design.strata > 1:
            opposite = (
                f"{share(clears, runs, design, 2000, (0.65, 0.45), opposite=True, **wide):.1%}"
            )
        deserved = share(clears, runs // 8, design, 2000, (0.55, 0.55), **wide)
        print_row(design.name, *(f"{one:.1%}" for one in shares), opposite, f"{deserved:.0%}")


def speed(_: int) -> None:
    rng, rows, people = np.random.default_rng(0), 1_000_000, 200_000
    person = rng.integers(people, size=rows)
    frame = pd.DataFrame(
        {
            "person": person,
            "sex": rng.integers(2, size=people)[person],
            "job": rng.integers(50, size=people)[person],
            "any_job": rng.integers(50, size=rows),
            "hired": rng.random(rows) < rng.random(people)[person],
        }
    )
    counts = pd.DataFrame({"sex": [0, 0, 1, 1], "hired": [0, 1] * 2, "n": 25_000_000})
    races = {
        "a million plain rows": (frame[["sex", "hired"]], {}),
        "with 200,000 people in 50 jobs": (frame, {"unit": "person", "within": "job"}),
        "with each person in several jobs": (frame, {"unit": "person", "within": "any_job"}),
        "counts that stand for 100 million rows": (counts, {"count": "n"}),
    }
    times = {name: [] for name in races}
    for _, (name, (cells, roles)) in itertools.product(range(8), races.items()):
        # A table keeps its sums and its hash, so each call gets a new one.
        start = time.process_time()
        table = fa.Decisions.from_frame(cells, group="sex", decision="hired", **roles)
        read = time.process_time()
        fa.assess(table, scan=False, rng=0)
        times[name].append((time.process_time() - read, read - start))
    print_header("table", "`assess`", "times plain", "with reading the frame", "times plain")
    medians = {
        name: [statistics.median(map(pick, found[1:])) for pick in (lambda t: t[0], sum)]
        for name, found in times.items()
    }
    for name, seconds in medians.items():
        pairs = zip(seconds, medians["a million plain rows"], strict=True)
        print_row(
            name,
            *(cell for s, plain in pairs for cell in (f"{s * 1000:.0f} ms", f"{s / plain:.1f}")),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["level", "clear", "power", "speed"])
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--design", default="", help="Only designs with these words in their name.")
    arguments = parser.parse_args()
    DESIGNS[:] = [design for design in DESIGNS if arguments.design in design.name]
    parts = {"level": level, "clear": clear, "power": power, "speed": speed}
    parts[arguments.part](arguments.runs)
