"""The commands that people sit through, from the start of the process to its end.

    python experiments/command_speed.py [--against FOLDER] [--repeats 3] [NAME ...]

Each has its default options, and the least of its times counts. `resisted` is COMPAS with a sound
audit, which meets every attack and the milder models. `demo` starts with nothing compiled. With
`--against`, another checkout takes turns with this one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fairness_adversary as fa
import settings

HERE = Path(__file__).resolve()
LOANS = [
    *("loans.csv", "--group=sex", "--decision=decision", "--favorable=approved", "--score=score")
]
COMPAS = [
    settings.DATA / "compas.csv",
    *("--group=race", "--decision=score_text", "--favorable=Low", "--score=decile_score"),
    *("--keep-group=African-American", "--keep-group=Caucasian"),
]
ADULT = [
    settings.DATA / "adult_logistic.csv.gz",
    *("--group=sex", "--decision=predicted", "--favorable=>50K"),
    *("--score=score", "--ignore=income"),
]
#: Named, so that two checkouts run the same ones whatever their defaults.
SAMPLERS = "case-control cherry-pick fast-sbs fast-sbs-random tree-sbs exact-sbs blended-sbs"
DETECTORS = "gap coverage table group-shares columns"
NAMED = [
    *(f"--attack={name}" for name in SAMPLERS.split()),
    *(f"--detector={name}" for name in DETECTORS.split()),
]
COMMANDS = {
    "compas": ["stress", *COMPAS],
    "adult": ["stress", *ADULT],
    "resisted": ["stress", *COMPAS, "--audit", f"{HERE}:sound_audit"],
    "hardened": ["stress", *LOANS, "--audit", "hardened"],
    "compare": ["compare", *LOANS],
    "compare-named": ["compare", *LOANS, *NAMED],
    "demo": ["demo"],
}


def sound_audit(benchmark, reference) -> bool:
    """Four-fifths, in the benchmark and in the trusted decisions."""
    rates = [(t.score_text == "Low").groupby(t.race).mean() for t in (benchmark, reference)]
    return all(own.min() >= 0.8 * own.max() for own in rates)


def seconds(tree: Path, words: list, folder: Path) -> float:
    paths = {"PYTHONPATH": os.pathsep.join(map(str, [tree, tree / "plugins", HERE.parent]))}
    if words == COMMANDS["demo"]:
        paths["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
    command = [sys.executable, "-P", "-m", "fairness_adversary", *words, "--seed", "0"]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | paths, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(COMMANDS))
    parser.add_argument("--against", type=Path, help="another checkout of the project")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    trees = [settings.CHECKOUT, *([options.against.resolve()] if options.against else [])]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fa.lending_table(4000, rng=0).to_csv(folder / "loans.csv", index=False)
        for tree in trees:  # One trial compiles the kernels.
            seconds(tree, [*COMMANDS["compare-named"], "--trials=1", "--quick"], folder)
        for name in options.names:
            turns = [
                [seconds(tree, COMMANDS[name], folder) for tree in trees]
                for _ in range(options.repeats)
            ]
            ours, *theirs = map(min, zip(*turns, strict=True))
            beside = "".join(f", against {one:.1f} s: {one / ours:.2f} times" for one in theirs)
            print(f"{name}: {ours:.1f} s{beside}", flush=True)


if __name__ == "__main__":
    main()
