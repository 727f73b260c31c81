"""How each verb's cost grows with the rows, the columns and the groups.

    python experiments/verb_scale.py [--command] [CASE ...]

Each case runs at a usual size and at ten times it, in a process of its own. The table is read
before the clock starts, and a small run comes first, so that start-up and compilation stay out.
With `--command`, the table is a CSV file, and the time is the whole command's.
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import fairness_adversary as fa
from measuring import in_new_process

SEED = "41526334162514236155"


class Case(NamedTuple):
    verb: str
    #: The size that grows tenfold.
    grows: str
    rows: int
    columns: int = 5
    groups: int = 2
    options: tuple[tuple[str, Any], ...] = ()


MEDIANS = ("metric", "median"), ("ratio", 0.9)
CASES = {
    "assess-rows": Case("assess", "rows", 100_000),
    "assess-columns": Case("assess", "columns", 10_000, columns=100),
    "assess-groups": Case("assess", "groups", 30_000, groups=30),
    "medians-groups": Case("assess", "groups", 30_000, groups=30, options=MEDIANS),
    "detect-rows": Case("detect", "rows", 20_000),
    "detect-columns": Case("detect", "columns", 5000, columns=30),
    "detect-groups": Case("detect", "groups", 100_000, groups=100),
    "plan-rows": Case("plan", "rows", 100_000),
    "plan-groups": Case("plan", "groups", 100_000, groups=30),
    "draw-rows": Case("draw", "rows", 50_000),
    "draw-groups": Case("draw", "groups", 50_000, groups=9),
    "verify-rows": Case("verify", "rows", 50_000),
    "verify-groups": Case("verify", "groups", 50_000, groups=3),
    "forge-rows": Case("forge", "rows", 50_000),
    "forge-columns": Case("forge", "columns", 20_000, columns=20),
    "forge-groups": Case("forge", "groups", 50_000, groups=10),
    "stress-rows": Case("stress", "rows", 20_000),
    "stress-columns": Case("stress", "columns", 10_000, columns=10),
    "compare-rows": Case("compare", "rows", 4000, options=(("trials", 4),)),
    "compare-columns": Case("compare", "columns", 4000, options=(("trials", 4),)),
}


def people(case: Case, seed: int) -> pd.DataFrame:
    """Half of the columns are numbers, and half have five levels. Attacks get a gap to hide."""
    rng, rows = np.random.default_rng(seed), case.rows
    group, merit = rng.integers(case.groups, size=rows), rng.normal(size=rows)
    columns = {
        f"x{n}": rng.choice(list("abcde"), rows) if n % 2 else rng.normal(merit / 2).round(3)
        for n in range(case.columns)
    }
    if case.options == MEDIANS:
        decision = np.exp(10 + merit / 4).round()
    else:
        bias = 0.6 * (case.verb in ("forge", "stress", "compare"))
        decision = np.where(merit > bias * (group % 2), "yes", "no")
    names = {"id": np.arange(rows) + seed * rows, "group": np.char.add("g", group.astype(str))}
    return pd.DataFrame(names | {"decision": decision} | columns)


def roles_of(case: Case) -> dict[str, str]:
    roles = {"id": "id", "group": "group", "decision": "decision"}
    return roles if case.options == MEDIANS else roles | {"favorable": "yes"}


def in_python(case: Case) -> float:
    frame, options = people(case, 0), dict(case.options)
    table = fa.Decisions.from_frame(frame, **roles_of(case))
    if case.verb in ("draw", "verify"):
        options |= {"total": case.rows, "seed": SEED}
    elif case.verb != "plan":
        options["rng"] = 0
    if case.verb == "detect":
        options["reference"] = fa.Decisions.from_frame(people(case, 1), **roles_of(case))
    if case.verb == "forge":
        options["size"] = case.rows // 10
    if case.verb in ("stress", "compare"):
        options["jobs"] = 1  # So that this process does all the work.
    if case.verb == "verify":
        options = {"roster": table, "request": fa.draw(table, **options)}
        found = frame[frame["id"].astype(str).isin(options["request"].ids)]
        table = fa.Decisions.from_frame(found, **roles_of(case))
    start = time.process_time()
    str(getattr(fa, case.verb)(table, **options))
    return time.process_time() - start


def by_command(case: Case) -> float:
    from fairness_adversary.cli import app

    def run(verb: str, *words: object, **options: object) -> None:
        flags = [f"--{name}={value}" for name, value in options.items()]
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            app([verb, *map(str, words), *flags], standalone_mode=False)

    with tempfile.TemporaryDirectory() as name:
        table, other, out = (Path(name) / f"{file}.csv" for file in ("table", "other", "out"))
        people(case, 0).to_csv(table, index=False)
        options = roles_of(case) | dict(case.options) | ({} if case.verb == "plan" else {"seed": 0})
        drawing = {"total": case.rows, "seed": SEED, "out": out}
        if case.verb == "detect":
            people(case, 1).to_csv(options.setdefault("reference", other), index=False)
        if case.verb == "verify":
            run("draw", table, **options | drawing)
            options = {"roster": table, "request": out}
        options |= {
            "draw": drawing,
            "forge": {"size": case.rows // 10, "out": out},
            "stress": {"jobs": 1},
            "compare": {"jobs": 1},
        }.get(case.verb, {})
        start = time.process_time()
        run(case.verb, table, **options)
        return time.process_time() - start


def warmed_up(case: Case, command: bool) -> float:
    run = by_command if command else in_python
    run(case._replace(rows=3000, columns=4, groups=2))
    return run(case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--command", action="store_true")
    options = parser.parse_args()
    print("| verb | usual size | grows | CPU s | ten times, CPU s | factor | peak GB |")
    print("|---" * 7 + "|")
    for case in map(CASES.__getitem__, options.cases):
        large = case._replace(**{case.grows: 10 * getattr(case, case.grows)})
        (usual, _), (seconds, peak) = (
            in_new_process(warmed_up, one, options.command) for one in (case, large)
        )
        verb = f"`{case.verb}`" + " of medians" * (case.options == MEDIANS)
        size = f"{case.rows:,} rows, {case.columns} columns, {case.groups} groups"
        figures = f"{usual:.2f} | {seconds:.2f} | {seconds / usual:.1f} | {peak:.2f}"
        print(f"| {verb} | {size} | {case.grows} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
