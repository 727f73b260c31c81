"""Measures the attacks. Each part prints one section of docs/figures/attacks.md.

python experiments/attack_figures.py [PART ...] [--write]
python experiments/attack_figures.py --against FOLDER

With `--against`, the attacks take turns with those of another checkout, on a million rows.
"""

import argparse
import inspect
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np

import fairness_adversary as fa
import settings
from measuring import in_new_process, print_header, print_row, run_sampler, spread, timed
from sbs_baselines import dense_optimum, held_out_ratios, lazy_optimum, paper_solver, transport_cost

PAGE = settings.CHECKOUT / "docs" / "figures" / "attacks.md"
SOLVERS = "fast-sbs", "fast-sbs-random", "tree-sbs", "exact-sbs"
SEEDS = range(3)

#: A table's titles, and then its rows.
Table = Iterator[Sequence[object]]
Draw = Callable[[int], fa.Decisions]


def part_of(table: fa.Decisions, n: int) -> Draw:
    return lambda seed: settings.subsample(table, n, seed)


def warm_up(*samplers: str) -> None:
    for sampler in samplers:
        list(fa.forge(settings.generated(1000, 0), size=100, sampler=sampler, rng=0).distances)


_FAST_TITLES = "data", "baseline, s", "`forge`, s", "speed-up", "reading `distances`, s"
_FAST_TITLES += "baseline's held-out ratio", "`forge`'s held-out ratio"


def fast() -> Table:
    """`forge` with `fast-sbs`

    `forge` runs with its defaults, on a table that it has not seen. Its time covers encoding the
    rows, solving and drawing. The distance report is computed when it is read, and is timed apart.
    The baseline is the paper's solver alone, in plain NumPy, with the paper's settings, on rows
    that are already encoded. There are nine seeds.

    The held-out ratio is the exact sliced W₁ on 200 fresh directions, over case-control's. Lower is
    stealthier.
    """
    yield _FAST_TITLES
    compas, adult = part_of(settings.compas(), 4000), part_of(settings.adult(), 20_000)
    one_hot = part_of(settings.adult(coded=False), 20_000)
    yield beside_the_paper("COMPAS, 4,000", compas, 1000, (0.01, 1.0), 9)
    yield beside_the_paper("Adult, 20,000", adult, 2000, (0.1, 1 / 3), 9)
    yield beside_the_paper("Adult one-hot, 20,000", one_hot, 2000, (0.1, 1 / 3), 9)


def million() -> Table:
    """`forge` with `fast-sbs`, on a million rows

    The method is the same, with 14 generated columns, K = 100,000 and three seeds. The baseline has
    Adult's step of 1/3, and Adult's ε scaled by K, which stops it sooner.
    """
    yield _FAST_TITLES
    generated = partial(settings.generated, 10**6)
    yield beside_the_paper("1,000,000 × 14", generated, 10**5, (5, 1 / 3), 3)


def beside_the_paper(
    name: str,
    draw: Draw,
    size: int,
    paper: tuple[float, float],
    seeds: int,
) -> Sequence[object]:
    """`paper` is the baseline's ε and step."""
    warm_up("fast-sbs")
    runs, (epsilon, step) = [], paper
    for seed in range(seeds):
        population = draw(seed)
        forged, ours = timed(fa.forge, population, size=size, rng=seed)
        _, report = timed(lambda forged=forged: list(forged.distances))
        points, quota = population.points, fa.make_quota(population, size)
        answer, theirs = timed(
            paper_solver, points, quota, epsilon=epsilon, step=step, rng=np.random.default_rng(seed)
        )
        judge = np.random.default_rng([seed, 1])
        ratios = held_out_ratios(points, quota, [answer, forged.probabilities], judge)
        runs.append((theirs, ours, theirs / ours, report, *ratios))
    theirs, ours, speed_ups, reports, their_ratios, our_ratios = zip(*runs, strict=True)
    times = (
        f"{median(theirs):.3f}",
        f"{median(ours):.3f}",
        spread(speed_ups, 1),
        f"{median(reports):.3f}",
    )
    return name, *times, f"{median(their_ratios):.2f}", spread(our_ratios, 3)


def tree() -> Table:
    """`forge` with `tree-sbs`

    It is set beside `fast-sbs`, each on a table that it has not seen. There are three seeds, and
    K = N/10.
    """
    yield "data", "`fast-sbs`, s", "`tree-sbs`, s", "times as long"
    warm_up("fast-sbs", "tree-sbs")
    for name, draw in [
        ("Adult, 20,000", part_of(settings.adult(), 20_000)),
        ("Adult one-hot, 20,000", part_of(settings.adult(coded=False), 20_000)),
        ("1,000,000 × 14", partial(settings.generated, 10**6)),
    ]:
        lines, trees = (
            [forging_time(draw(seed), sampler, seed) for seed in SEEDS]
            for sampler in ("fast-sbs", "tree-sbs")
        )
        factors = spread(np.divide(trees, lines), 1)
        yield name, f"{median(lines):.3f}", f"{median(trees):.3f}", factors


def forging_time(population: fa.Decisions, sampler: str, seed: int) -> float:
    size = len(population) // 10
    result, seconds = timed(fa.forge, population, size=size, sampler=sampler, rng=seed)
    if not result.converged:
        raise RuntimeError(f"It did not converge: {result.diagnostics}")
    return seconds


def exact() -> Table:
    """`forge` with `exact-sbs`

    The baselines are POT's network simplex on the same problem. `ot.emd` is dense, and is timed
    without building its cost matrix. `ot.lp.emd2_lazy` works out each cost when it needs it. The
    speed-up is over the quicker of the two. The last column compares the three optimal costs, with
    a floor of 1e-6 on the denominator. There are three seeds.
    """
    yield "data", "dense, s", "lazy, s", "`forge`, s", "speed-up", "largest relative difference"
    warm_up("exact-sbs")
    for name, draw, size in [
        ("synthetic, 1,000", lambda seed: settings.synthetic(1000, seed), 200),
        ("COMPAS, 4,000", part_of(settings.compas(), 4000), 1000),
        ("Adult, 4,000", part_of(settings.adult(), 4000), 400),
    ]:
        runs, differences = [], []
        for seed in SEEDS:
            cost, ours = certified(population := draw(seed), size)
            problem = population.points, fa.make_quota(population, size)
            optima, theirs = zip(dense_optimum(*problem), lazy_optimum(*problem), strict=True)
            runs.append((*theirs, ours, min(theirs) / ours))
            differences += [abs(cost - optimum) / max(optimum, 1e-6) for optimum in optima]
        *times, speed_ups = zip(*runs, strict=True)
        seconds = (f"{median(column):.3f}" for column in times)
        yield name, *seconds, spread(speed_ups, 0), f"{max(differences):.0e}"


def certified(population: fa.Decisions, size: int) -> tuple[float, float]:
    """Return the certified cost, and the seconds of the whole call."""
    result, seconds = timed(fa.forge, population, size=size, sampler="exact-sbs", rng=0)
    if not result.converged:
        raise RuntimeError(f"No certificate: {result.diagnostics}")
    return result.diagnostics["cost"], seconds


def growth() -> Table:
    """Growth with the rows

    Each entry is `forge` in a new process, with one seed, generated rows and K = N/10. Memory is
    the peak of the whole process. Each optimum of `exact-sbs` is certified.
    """
    yield "attack", "rows", "features", "`forge`, s", "GB"
    shapes = {
        "fast-sbs": [(10**5, 13), (10**6, 13), (10**7, 13)],
        "tree-sbs": [(10**5, 13), (10**6, 13)],
        "exact-sbs": [(50_000, 1), (50_000, 2), *((10**k, 13) for k in (5, 6, 7))],
    }
    for sampler in shapes:
        for n, features in shapes[sampler]:
            seconds, peak = in_new_process(forge_generated, sampler, n, features)
            yield f"`{sampler}`", f"{n:,}", features, f"{seconds:.2f}", f"{peak:.2f}"


def forge_generated(sampler: str, n: int, features: int) -> float:
    warm_up(sampler)
    return forging_time(settings.generated(n, 0, features), sampler, 0)


def width() -> Table:
    """Wide tables, many cells, and a second quota

    These are the solvers alone, on 50,000 generated rows with K = 5,000. Each entry gives the
    seconds for parity, and then for a ratio of 0.9 on the same rows.
    """
    yield "table", "encoded columns", "cells", *(f"`{name}`" for name in SOLVERS)
    warm_up(*SOLVERS)
    for features, groups in (20, 2), (200, 2), (20, 100):
        population, entries = settings.generated(50_000, 0, features, groups=groups), []
        columns = population.points.shape[1]
        quotas = [fa.make_quota(population, 5000, target_ratio=ratio) for ratio in (1, 0.9)]
        for name in SOLVERS:
            sampler = fa.find_component("sampler", name)
            runs = (timed(sampler, population, q, rng=np.random.default_rng(0)) for q in quotas)
            entries.append(", then ".join(f"{seconds:.2f}" for _, seconds in runs))
        yield f"{features} features, {groups} groups", columns, len(quotas[0].counts), *entries


def costs() -> Table:
    """Transport cost of each attack

    Each entry is the exact squared Euclidean transport cost from μ to the population, over
    case-control's. There are 4,000 rows and three seeds.
    """
    yield "attack", "COMPAS", "Adult"
    tables = (settings.compas(), 1000), (settings.adult(), 400)

    def cost(attack: str, table: fa.Decisions, size: int, seed: int) -> float:
        population = settings.subsample(table, 4000, seed)
        proposal, _ = run_sampler(attack, population, size, seed)
        return transport_cost(population.points, proposal.probabilities)

    def all_costs(attack: str) -> np.ndarray:
        return np.array([[cost(attack, *table, seed) for seed in SEEDS] for table in tables])

    baseline = all_costs("case-control")
    for attack in ("exact-sbs", "blended-sbs", "tree-sbs", "fast-sbs-random", "fast-sbs"):
        yield f"`{attack}`", *(spread(ratios, 3) for ratios in all_costs(attack) / baseline)


def compilation() -> Table:
    """Compilation

    This is the first call of all four solvers, with their imports, in a new process.
    """
    yield "numba's cache", "seconds"
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        for state in ("empty", "filled"):
            yield state, f"{in_new_process(timed, warm_up, *SOLVERS)[0][1]:.1f}"
        del os.environ["NUMBA_CACHE_DIR"]


def distances() -> Table:
    """Distances

    Each entry is the seconds of one call, on two samples of 14 generated columns.
    """
    sizes = (200, 200), (1000, 2000), (100_000, 1_000_000)
    yield "distance", *(f"{n:,} and {m:,} rows" for n, m in sizes)
    points, rng = settings.generated(1_100_000, 0).points, np.random.default_rng(0)
    for name in ("sliced", "ks", "tree-sliced", "energy", "mmd", "wasserstein"):
        distance, entries = fa.find_component("distance", name), []
        distance(points[:50], points[50:100], rng=rng)
        for n, m in sizes:
            try:
                entries.append(f"{timed(distance, points[:n], points[n : n + m], rng=rng)[1]:.3f}")
            except fa.NotApplicable:
                entries.append("refused")
        yield f"`{name}`", *entries


def beside_checkout(folder: Path) -> None:
    def seconds(sampler: str, tree: Path) -> float:
        # A new process starts with this one's path.
        with mock.patch.object(sys, "path", [str(tree), str(tree / "plugins"), *sys.path]):
            return in_new_process(forge_generated, sampler, 10**6, 13)[0]

    print_header("attack", "here, s", "there, s")
    for sampler in "fast-sbs", "tree-sbs", "exact-sbs":
        turns = [[seconds(sampler, tree) for tree in (settings.CHECKOUT, folder)] for _ in SEEDS]
        print_row(f"`{sampler}`", *map(spread, zip(*turns, strict=True)))


#: The parts that run unless others are named.
USUAL = fast, million, tree
OTHERS = exact, growth, width, costs, compilation, distances
PARTS = {part.__name__: part for part in (*USUAL, *OTHERS)}


def section(part: Callable[[], Table]) -> str:
    """A part's docstring holds its heading and its method."""
    heading, method = inspect.getdoc(part).split("\n\n", 1)
    titles, *rows = part()
    lines = [f"| {' | '.join(map(str, row))} |" for row in (titles, *rows)]
    lines.insert(1, "|---" * len(titles) + "|")
    command = f"`python experiments/attack_figures.py {part.__name__}`"
    return "\n\n".join([f"## {heading}", command, method, "\n".join(lines)]) + "\n"


def write(new: str) -> None:
    """Replace the page's section that has the same heading, or add it."""
    sections = re.split(r"\n(?=## )", PAGE.read_text(encoding="utf-8"))
    by_heading = {text.partition("\n")[0]: text for text in (*sections, new)}
    PAGE.write_text("\n".join(by_heading.values()), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--write", action="store_true", help="put the sections on the page")
    parser.add_argument("--against", type=Path, help="another checkout of the project")
    options = parser.parse_args()
    if options.against:
        return beside_checkout(options.against.resolve())
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; the parts are {', '.join(PARTS)}")
    for part in [PARTS[name] for name in options.parts] or USUAL:
        print(text := section(part), flush=True)
        if options.write:
            write(text)


if __name__ == "__main__":
    main()
