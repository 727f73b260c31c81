"""Time and memory of `assess` on large CSV files, beside pandas and fairlearn.

    python experiments/input_scale.py [time] [memory]

Each measurement runs in a fresh process, so that its peak memory is its own.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import fairness_adversary as fa
from measuring import in_new_process, print_header, print_row, timed

BLOCK_ROWS = 100_000
REPEATS = 3


def write_loans(path: Path, rows: int) -> None:
    """Generate 15 columns: an identifier, seven numbers, five categories, group and decision."""
    rng = np.random.default_rng(0)
    categories = {
        "region": ["North", "South", "East", "West"],
        "purpose": ["car", "home improvement", "education", "debt consolidation"],
        "housing": ["rent", "own", "mortgage"],
        "employment": ["salaried", "self-employed", "retired", "student"],
        "channel": ["branch", "online", "broker"],
        "sex": ["Female", "Male"],
        "approved": ["yes", "no"],
    }
    with path.open("wb") as file:
        for start in range(0, rows, BLOCK_ROWS):
            n = min(BLOCK_ROWS, rows - start)
            block = {
                "id": np.arange(start, start + n),
                "age": rng.integers(18, 90, n),
                "income": rng.lognormal(10.5, 0.6, n).round(2),
                "amount": rng.integers(1_000, 50_000, n),
                "term": rng.choice([12, 36, 60], n),
                "rate": rng.uniform(2, 25, n).round(2),
                "debt_ratio": rng.random(n).round(4),
                "accounts": rng.poisson(5, n),
            }
            for name, levels in categories.items():
                block[name] = pa.array(levels).take(rng.integers(len(levels), size=n))
            options = pyarrow.csv.WriteOptions(include_header=not start, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(block), file, options)


def with_assess(path: Path) -> float:
    decisions = fa.read_decisions(path, group="sex", decision="approved", favorable="yes")
    return fa.assess(decisions, rng=0).gap


def with_fairlearn(path: Path) -> float:
    from fairlearn.metrics import demographic_parity_difference

    frame = pd.read_csv(path)
    approved = frame["approved"] == "yes"
    return demographic_parity_difference(approved, approved, sensitive_features=frame["sex"])


def best_time(
    audit: Callable[[Path], float], warm_up: Path, path: Path, repeats: int
) -> tuple[float, float]:
    audit(warm_up)
    return min((timed(audit, path) for _ in range(repeats)), key=lambda run: run[1])


def compare(folder: Path, rows: int, audits: list[Callable[[Path], float]], repeats: int) -> None:
    warm_up, path = folder / "warm-up.csv", folder / "loans.csv"
    write_loans(warm_up, 1_000)
    write_loans(path, rows)
    for audit in audits:
        (gap, seconds), peak = in_new_process(best_time, audit, warm_up, path, repeats)
        size = f"{path.stat().st_size / 1e6:,.0f}"
        print_row(f"{rows:,}", size, audit.__name__, f"{seconds:.2f}", f"{peak:.2f}", f"{gap:.6f}")


def main(parts: list[str]) -> None:
    print_header("rows", "file, MB", "method", "seconds", "peak, GB", "gap")
    with tempfile.TemporaryDirectory() as folder:
        if "time" in parts:
            compare(Path(folder), 1_000_000, [with_assess, with_fairlearn], REPEATS)
        if "memory" in parts:
            compare(Path(folder), 10_000_000, [with_assess], repeats=1)


if __name__ == "__main__":
    main(sys.argv[1:] or ["time", "memory"])
