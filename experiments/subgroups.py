"""False alarms, power and speed of the search for subgroups, on Adult's columns.

    python experiments/subgroups.py level [--runs 300] [--case WORDS]
    python experiments/subgroups.py power [--runs 300] [--case WORDS]
    python experiments/subgroups.py speed

Every run is a call of `fa.assess` with its default options.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import fairness_adversary as fa
from fairness_adversary.verbs.assess.subgroups import splits_of
from fairness_adversary.verbs.assess.tallying import Tallies
from measuring import print_header, print_row
from settings import DATA

ROWS = 20_000
Tables = Callable[[np.random.Generator], fa.Decisions]


@cache
def adult() -> pd.DataFrame:
    """Adult's 14 columns, and a logistic model's decisions."""
    frame = pd.read_csv(DATA / "adult_logistic.csv.gz").drop(columns=["income", "score"])
    return frame.assign(predicted=frame["predicted"] == ">50K")


def read(frame: pd.DataFrame, **roles: object) -> fa.Decisions:
    return fa.Decisions.from_frame(frame, **{"group": "sex", "decision": "predicted"} | roles)


def coins(rows: int, rate: float, **roles: object) -> Tables:
    """The real groups, which go with the other columns, and decisions that are pure chance."""
    table = read(adult()[:rows], **roles)
    return lambda rng: replace(table, decision=rng.random(rows) < rate)


def shuffled(rows: int, **roles: object) -> Tables:
    """The model's decisions, which go with the other columns, and groups that are pure chance."""
    table = read(adult()[:rows], **roles)
    return lambda rng: replace(table, group=rng.permutation(table.group))


def repeated(people: int, **roles: object) -> Tables:
    """People have unequal numbers of rows, and four rows in five repeat the person's decision."""
    sizes = np.random.default_rng(0).lognormal(0, 0.8, people)
    person = np.arange(people).repeat(
        np.ceil(sizes * (ROWS / people - 0.5) / sizes.mean()).astype(int)
    )
    table = read(adult().iloc[person].assign(person_id=person), **roles)

    def draw(rng: np.random.Generator) -> fa.Decisions:
        luck = np.where(
            rng.random(len(person)) < 0.8, rng.random(people)[person], rng.random(len(person))
        )
        return replace(table, decision=luck < 0.5)

    return draw


def skewed_pay() -> Tables:
    """Both groups have one mean, and one group's spread is twice the other's."""
    table = read(adult()[:ROWS].assign(predicted=np.arange(ROWS) + 0.5))
    spread = np.where(table.group, 1, 0.5)
    return lambda rng: replace(table, value=rng.lognormal(10 - spread**2 / 2, spread))


NULLS: dict[str, Callable[[], Tables]] = {
    "real sexes, a rate of 0.5": lambda: coins(ROWS, 0.5),
    "real sexes, a rate of 0.03": lambda: coins(ROWS, 0.03),
    "shuffled sexes, the model's decisions": lambda: shuffled(ROWS),
    "the same, 2,000 rows": lambda: shuffled(2000),
    "sex and race": lambda: coins(ROWS, 0.5, group=["sex", "race"]),
    "weights": lambda: coins(ROWS, 0.5, weight="fnlwgt"),
    "within occupations": lambda: shuffled(ROWS, within="occupation"),
    "5,000 repeated people": lambda: repeated(5000, unit="person_id"),
    "skewed pay, unequal spreads": skewed_pay,
}


def level(runs: int, case: str) -> None:
    print_header("no gap anywhere", "comparisons", "any finding", "a subgroup", "cleared")
    for name, make in NULLS.items():
        if case in name:
            draw, rng = make(), np.random.default_rng(list(name.encode()))
            results = [fa.assess(draw(rng), rng=rng) for _ in range(runs)]
            events = [(r.tone == "finding", bool(r.subgroups), r.tone == "clear") for r in results]
            shares = (f"{share:.1%}" for share in np.mean(events, axis=0))
            print_row(name, f"{results[0].search.comparisons:,}", *shares)


def plantable(frame: pd.DataFrame) -> Iterator[np.ndarray]:
    """Every two-column subgroup of 4% to 5% of the rows. Numbers are cut by pandas, in quarters."""
    columns = [
        pd.qcut(cells, 4, labels=False, duplicates="drop") if cells.dtype.kind == "i" else cells
        for _, cells in frame.drop(columns=["sex", "predicted"]).items()
    ]
    for first, second in itertools.combinations(columns, 2):
        for lines in frame.groupby([first.to_numpy(), second.to_numpy()]).indices.values():
            if 0.04 <= len(lines) / len(frame) <= 0.05:
                yield np.isin(np.arange(len(frame)), lines)


def power(runs: int, case: str) -> None:
    """The name is right if the first subgroup found and the planted one share most rows of each."""
    frame = adult()[:ROWS]
    table, subgroups = read(frame), list(plantable(frame))
    tallies = Tallies(splits_of(table).usable, table.group, 2, [None])
    numbers = np.hstack([tally.levels for tally in (tallies.alone(), *tallies.in_pairs())])
    every = itertools.starmap(tallies.subgroup, numbers.T)
    by_name = {one.name: one for one in every}
    women = np.array([1 - table.group[lines].mean() for lines in subgroups])
    cases = {
        "shuffled sexes, 0.6 against 0.4": (0.6, True, subgroups),
        "shuffled sexes, 0.3 against 0.1": (0.3, True, subgroups),
        "real sexes, a fifth or more of each, 0.6 against 0.4": (
            0.6,
            False,
            list(itertools.compress(subgroups, (women >= 0.2) & (women <= 0.8))),
        ),
        "real sexes, any mix, 0.6 against 0.4": (0.6, False, subgroups),
    }
    print_header("groups and rates", "subgroups to plant in", "found", "found and rightly named")
    for name, (rate, shuffle, choices) in cases.items():
        if case not in name:
            continue
        rng, events = np.random.default_rng(list(name.encode())), []
        for choice in rng.integers(len(choices), size=runs):
            group, planted = (
                rng.permutation(table.group) if shuffle else table.group,
                choices[choice],
            )
            decision = rng.random(ROWS) < rate - 0.2 * (planted & (group == 0))
            found = fa.assess(replace(table, group=group, decision=decision), rng=rng).subgroups
            lines = by_name[found[0].name].members() if found else ~planted
            events.append(
                (bool(found), 2 * (lines & planted).sum() > max(lines.sum(), planted.sum()))
            )
        print_row(name, len(choices), *(f"{share:.1%}" for share in np.mean(events, axis=0)))


def speed(repeats: int = 3) -> None:
    """Medians of CPU time, on a million rows of Adult's 14 columns and a decision."""
    rng = np.random.default_rng(0)
    frame = adult().iloc[rng.integers(len(adult()), size=1_000_000)].reset_index(drop=True)
    frame = frame.assign(
        sex=rng.permutation(frame["sex"]), fnlwgt=rng.normal(size=len(frame)).round(3)
    )

    def seconds(call: Callable[[], object], prepare: Callable[[], object] = tuple) -> float:
        times = []
        for _ in range(1 + repeats):
            given, start = prepare(), time.process_time()
            call(*given)
            times.append(time.process_time() - start)
        return statistics.median(times[1:])

    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder) / "adult.csv", index=False)
        roles = {"group": "sex", "decision": "predicted"}
        print_header("from", "without the search", "with it", "ratio")
        for name, (load, prepare) in {
            "a CSV file": (lambda: fa.read_decisions(path, **roles), tuple),
            "a DataFrame": (lambda: read(frame), tuple),
            "`Decisions` just read": (lambda table: table, lambda: (read(frame),)),
        }.items():
            plain, searched = (
                seconds(lambda *given, s=scan, f=load: fa.assess(f(*given), scan=s, rng=0), prepare)
                for scan in (False, True)
            )
            print_row(name, f"{plain:.2f} s", f"{searched:.2f} s", f"{searched / plain:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["level", "power", "speed"])
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--case", default="", help="Only cases with these words in their name.")
    arguments = parser.parse_args()
    if arguments.part == "speed":
        speed()
    else:
        {"level": level, "power": power}[arguments.part](arguments.runs, arguments.case)
