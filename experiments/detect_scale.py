"""Time and peak memory of the default detectors, each case in a process of its own."""

import time

import numpy as np
import pandas as pd

import fairness_adversary as fa
import settings
from measuring import in_new_process, print_header, print_row

CASES = {
    "Adult, one-hot": (2000, 18_000, lambda rows: settings.adult("forest", coded=False)),
    "generated × 14": (100_000, 1_000_000, lambda rows: settings.generated(rows, 0)),
}


def timed(function, *arguments, **keywords):
    """In CPU seconds, which other work on the machine changes little."""
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def run(case: str, labelled: bool) -> tuple[float, str, int]:
    size, reference_size, load = CASES[case]
    rows = load(reference_size + 5 * size)
    ours, theirs = np.split(np.random.default_rng(0).permutation(len(rows)), [-reference_size])
    forged = fa.forge(rows.take(ours), size=size, sampler="case-control", distances=(), rng=0)
    reference = rows.take(theirs) if labelled else rows.take(theirs).without_decisions()
    result, seconds = timed(fa.detect, forged.decisions, reference, rng=0)
    return seconds, result.verdict, sum("Used a random" in note for note in result.notes)


def counted(seed: int) -> fa.Decisions:
    """A hundred million rows, as counts by group, decision and 50 sites."""
    kinds = pd.MultiIndex.from_product([[0, 1], [0, 1], range(50)], names=["g", "d", "site"])
    counts = np.random.default_rng(seed).multinomial(10**8, [1 / len(kinds)] * len(kinds))
    frame = kinds.to_frame(index=False).assign(n=counts)
    return fa.Decisions.from_frame(frame, group="g", decision="d", count="n")


def generated(seed: int, columns: int, groups: int) -> fa.Decisions:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(5000, columns))
    decision, group = x[:, 0] > rng.normal(size=len(x)), rng.integers(groups, size=len(x))
    return fa.Decisions.from_arrays(group=group, decision=decision, features=x)


def repeated_calls() -> None:
    """Honest samples, in a process that has done its imports."""
    compas = settings.compas()
    halves = np.split(np.random.default_rng(0).permutation(len(compas))[:2278], [1000])
    pairs = {
        "COMPAS, 1,000 against 1,278": [compas.take(rows) for rows in halves],
        "counts of 100 million rows each": [counted(seed) for seed in (0, 1)],
    }
    for columns, groups in ((20, 2), (200, 2), (20, 20), (20, 200)):
        name = f"5,000 rows each, {columns} columns, {groups} groups"
        pairs[name] = [generated(seed, columns, groups) for seed in (0, 1)]
    print_header("tables", "seconds with decisions", "without")
    for name, (benchmark, reference) in pairs.items():
        seconds = [
            np.median([timed(fa.detect, benchmark, seen, rng=seed)[1] for seed in range(3)])
            for seen in (reference, reference.without_decisions())
        ]
        print_row(name, *(f"{value:.2f}" for value in seconds))
    print_row("`plan` on those counts", f"{timed(fa.plan, counted(0))[1]:.2f}", "")


def main() -> None:
    print_header("data", "rows", "reference holds", "seconds", "GB", "verdict", "subsampled")
    for case, (size, reference_size, _) in CASES.items():
        for labelled in (True, False):
            (seconds, *rest), peak = in_new_process(run, case, labelled)
            holds = "decisions" if labelled else "features"
            rows = f"{size:,} against {reference_size:,}"
            print_row(case, rows, holds, f"{seconds:.1f}", f"{peak:.2f}", *rest)
    repeated_calls()


if __name__ == "__main__":
    main()
