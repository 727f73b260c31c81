"""Repeats the papers' experiments, prints their tables and draws their plots.

    python experiments/reproduce [PART ...] [--quick]

Each run is saved as it ends, so `--resume` carries on after an interruption.
"""

import argparse
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import settings
from measuring import print_header, print_row
from reproduce import false_alarms, pictures, runtime, stealth


@dataclass(frozen=True)
class Part:
    #: One run's records, from a generator and whether this is the quick mode.
    measure: Callable[[np.random.Generator, bool], Iterable[dict]]
    summarise: Callable[[pd.DataFrame], pd.DataFrame]
    #: Each plot, by what its file's name adds to the part's.
    plots: Mapping[str, Callable[[pd.DataFrame], Figure]]
    runs: int
    quick_runs: int = 1


def over_alpha(setting: stealth.Setting, quick_runs: int = 1) -> Part:
    measure = partial(stealth.measure, setting)
    return Part(measure, stealth.summarise, {"": pictures.over_alpha}, 100, quick_runs)


RUNTIME_PLOTS = {"": pictures.over_size, "-exact": pictures.exact_beside_paper}
PARTS = {
    "runtime": Part(runtime.measure, runtime.summarise, RUNTIME_PLOTS, runs=10),
    "synthetic": over_alpha(stealth.SYNTHETIC, quick_runs=5),
    "threshold": over_alpha(stealth.THRESHOLD),
    "slices": over_alpha(stealth.SLICES),
    "compas": over_alpha(stealth.COMPAS),
    "adult-logistic": over_alpha(stealth.adult("logistic")),
    "adult-forest": over_alpha(stealth.adult("forest")),
    "level": Part(false_alarms.measure, false_alarms.summarise, {"": pictures.level}, runs=20),
}


def gather(name: str, runs: int, quick: bool, saved: Path, resume: bool) -> pd.DataFrame:
    """Each run has its own seed, so its figures do not depend on which others were made."""
    table = pd.read_csv(saved) if resume and saved.exists() else pd.DataFrame({"run": []})
    for run in range(table["run"].nunique(), runs):
        print(f"{name}: run {run + 1} of {runs}", file=sys.stderr)
        rng = np.random.default_rng([zlib.crc32(name.encode()), run])
        records = pd.DataFrame(PARTS[name].measure(rng, quick)).assign(run=run)
        table = pd.concat([table, records], ignore_index=True) if run else records
        table.to_csv(unfinished := saved.with_suffix(".part"), index=False)
        unfinished.replace(saved)
    return pd.read_csv(saved).query("run < @runs")


def print_table(table: pd.DataFrame) -> None:
    print_header(*table.columns)
    for row in table.itertuples(index=False):
        print_row(*(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="reproduce", description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="few runs, on smaller tables")
    parser.add_argument("--runs", type=int, help="replaces each part's number of runs")
    parser.add_argument("--resume", action="store_true", help="keep the runs that are saved")
    parser.add_argument("--out", type=Path, default=settings.CHECKOUT / "build" / "reproduction")
    parser.add_argument("--pictures", type=Path, help="a folder for the plots, if not --out")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    if options.runs is not None and options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    gallery = options.pictures or options.out
    for folder in (options.out, gallery):
        folder.mkdir(parents=True, exist_ok=True)
    for name in options.parts or PARTS:
        part, stem = PARTS[name], f"{name}-quick" if options.quick else name
        runs = options.runs or (part.quick_runs if options.quick else part.runs)
        try:
            with threadpool_limits(1):
                table = gather(
                    name, runs, options.quick, options.out / f"{stem}.csv", options.resume
                )
        except FileNotFoundError as error:
            print(f"\n## {name}: skipped. {error}")
            continue
        print(f"\n## {name}, runs: {runs}")
        print_table(part.summarise(table))
        for suffix, draw in part.plots.items():
            pictures.save(draw(table), gallery / f"{stem}{suffix}.png")
