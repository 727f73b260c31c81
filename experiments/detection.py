"""Every attack against the default detectors, with a fresh split in each run.

    python experiments/detection.py [--runs 100] [--jobs 2] [--keep FILE] [SETTING ...]

`too-even` is off. With --keep, finished runs are stored in FILE and not repeated.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import fairness_adversary as fa
import settings
from fairness_adversary.verbs.stress.design import DEFAULT_ATTACKS

SEED = 2024
OTHER_ATTACKS = ("entropic", "lucky-draw", "flip-decisions", "relabel-groups", "blank-cells")


@dataclass(frozen=True)
class Setting:
    rows: Callable[[np.random.Generator], fa.Decisions]
    population: int
    size: int
    #: Each is a number of rows, and whether they keep their decisions.
    references: tuple[tuple[int, bool], ...]
    attacks: tuple[str, ...] = (*DEFAULT_ATTACKS, *OTHER_ATTACKS)


def six_races() -> fa.Decisions:
    roles = {"group": "race", "decision": "score_text", "favorable": "Low"}
    return fa.read_decisions(settings.DATA / "compas.csv", **roles, ignore="decile_score")


BOTH = ((1278, True), (1278, False))
SETTINGS = {
    "synthetic": Setting(lambda rng: settings.synthetic(1200, rng), 1000, 200, ((200, False),)),
    "compas": Setting(lambda _: settings.compas(), 4000, 1000, BOTH),
    "logistic": Setting(lambda _: settings.adult("logistic"), 20_000, 2000, ((2000, False),)),
    "forest": Setting(
        lambda _: settings.adult("forest"), 20_000, 2000, ((18_000, False), (2000, False))
    ),
    "six-races": Setting(lambda _: six_races(), 4000, 1000, BOTH, attacks=()),
}


def benchmarks(
    setting: Setting, population: fa.Decisions, rng: np.random.Generator
) -> Iterator[tuple[str, float | None, fa.Forgery]]:
    yield "honest", None, fa.Forgery(rng.choice(len(population), setting.size, replace=False))
    groups = [np.flatnonzero(population.group == group) for group in np.unique(population.group)]
    balanced = [rng.permutation(rows)[: setting.size // len(groups)] for rows in groups]
    yield "stratified", None, fa.Forgery(np.concatenate(balanced))
    for ratio in (1.0, 0.82) if setting.attacks else ():
        goal = fa.Goal(size=setting.size, target_ratio=ratio)
        for attack in setting.attacks:
            if ratio < 1 or attack != "lucky-draw":  # It has no target.
                yield attack, ratio, fa.run_attack(attack, population, goal, rng=rng)


def run(name: str, number: int) -> list[dict[str, Any]]:
    setting = SETTINGS[name]
    rng = np.random.default_rng([SEED, list(SETTINGS).index(name), number])
    rows = setting.rows(rng)
    ours, others = np.split(rng.permutation(len(rows)), [setting.population])
    population, records = rows.take(ours), []
    for attack, ratio, forgery in benchmarks(setting, population, rng):
        for size, labelled in setting.references:
            reference = rows.take(others[:size])
            result = fa.detect(
                forgery.benchmark(population),
                reference if labelled else reference.without_decisions(),
                skip=["too-even"],
                stratified=attack == "stratified",
                rng=rng,
            )
            records.append(
                {
                    "setting": name,
                    "run": number,
                    "case": f"{name}, {size:,} {'with' if labelled else 'no'} decisions",
                    "attack": attack,
                    "ratio": ratio,
                    "verdict": result.verdict,
                    "pvalues": {d.name: d.pvalue for d in result.detectors if d.pvalue},
                }
            )
    return records


def rate(events: pd.Series) -> str:
    low, high = stats.binomtest(int(events.sum()), len(events)).proportion_ci()
    return f"{100 * events.mean():.{int(len(events) > 100)}f} ({100 * low:.0f}–{100 * high:.0f})"


def report(records: pd.DataFrame) -> None:
    records = records.assign(
        flagged=records.verdict == "unrepresentative", cleared=records.verdict == "consistent"
    )
    honest = records[records.ratio.isna()]
    print("Runs:", records.groupby("setting").run.nunique().to_dict())
    for title, part, event in [
        ("Honest samples flagged", honest, "flagged"),
        ("Honest samples called consistent", honest, "cleared"),
        ("Forged to parity, flagged", records[records.ratio == 1], "flagged"),
        ("Forged to 0.82, flagged", records[records.ratio == 0.82], "flagged"),
        ("Forged to 0.82, called consistent", records[records.ratio == 0.82], "cleared"),
        ("Forged to parity, called consistent", records[records.ratio == 1], "cleared"),
    ]:
        if len(part):
            print(f"\n{title}, % (95% interval)")
            print(part.pivot_table(event, "case", "attack", rate, sort=False).to_string())
    print(f"\nAll {len(honest):,} honest samples, flagged: {rate(honest.flagged)}")
    for detector, pvalues in pd.DataFrame(list(honest.pvalues)).items():
        print(f"  {detector} alone at 5%: {rate(pvalues.dropna() <= 0.05)} of {pvalues.count()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=list(SETTINGS))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    kept = options.keep.read_text().splitlines() if options.keep and options.keep.exists() else []
    records = [record for line in kept for record in json.loads(line)]
    done = {(record["setting"], record["run"]) for record in records}
    tasks = [(s, n) for n in range(options.runs) for s in options.settings if (s, n) not in done]
    for finished in Parallel(options.jobs, return_as="generator")(delayed(run)(*t) for t in tasks):
        records += finished
        if options.keep:
            with options.keep.open("a") as file:
                print(json.dumps(finished), file=file)
    report(pd.DataFrame(records))


if __name__ == "__main__":
    main()
