"""The detector `cutoff`, and the attacks that evade it.

    python experiments/cutoff.py [level] [power] [partly] [--runs 1000]

level   Honest samples that `detect` flags with no reference, on real and on awkward tables.
power   Forgeries at a ratio of 0.82 that it flags, with no reference and with features.
partly  The same, as more of a reference's rows get their decisions.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

import fairness_adversary as fa
import settings
from measuring import run_parts

SIZE = 2000
Draw = Callable[[np.random.Generator], fa.Decisions]
ROLES = {"decision": "predicted", "favorable": ">50K", "score": "score", "ignore": "income"}


@cache
def adult(model: str, group: str = "sex", digits: int | None = None) -> fa.Decisions:
    frame = pd.read_csv(settings.DATA / f"adult_{model}.csv.gz")
    if digits is not None:
        frame["score"] = frame["score"].round(digits)
    return fa.Decisions.from_frame(frame, group=group, **ROLES)


def adult_by(rule: str) -> fa.Decisions:
    """Scores that are lumpy, or whose threshold lies far out."""
    frame = adult("logistic").to_frame()
    if rule == "education":
        score, threshold = frame["education_num"], 10
    elif rule == "tail":
        score, threshold = frame["score"], frame["score"].quantile(0.03)
    else:
        inputs = pd.get_dummies(frame.drop(columns=["sex", "income", "score", "predicted"]))
        size = {"min_samples_leaf": 50} if rule == "tree" else {"max_depth": 6}
        tree = DecisionTreeClassifier(random_state=0, **size).fit(inputs, frame["income"])
        score, threshold = tree.predict_proba(inputs)[:, 1], 0.5 if rule == "tree" else 0.2
    return fa.Decisions.from_arrays(group=frame["sex"], decision=score >= threshold, score=score)


def compas() -> fa.Decisions:
    roles = {"decision": "score_text", "favorable": "Low", "score": "decile_score"}
    return fa.read_decisions(settings.DATA / "compas.csv", group="race", **roles)


def sample_of(table: fa.Decisions, size: int = SIZE) -> Draw:
    return lambda rng: settings.subsample(table, size, rng)


def with_mix(share: Callable[[np.ndarray], np.ndarray], digits: int = 9) -> Draw:
    """Uniform scores, of which one group has this share. The threshold is a half."""

    def draw(rng: np.random.Generator) -> fa.Decisions:
        score = rng.random(SIZE)
        group = rng.random(SIZE) < share(score - 0.5)
        return fa.Decisions.from_arrays(
            group=group, decision=score > 0.5, score=score.round(digits)
        )

    return draw


def with_means(*means: float) -> Draw:
    def draw(rng: np.random.Generator) -> fa.Decisions:
        group = rng.integers(len(means), size=SIZE)
        score = rng.normal(np.array(means)[group])
        return fa.Decisions.from_arrays(group=group, decision=score > 0, score=score)

    return draw


def level(runs: int) -> Iterator[str]:
    tables = {
        "Adult, logistic": sample_of(adult("logistic")),
        "Adult, forest": sample_of(adult("forest")),
        "Adult, logistic, five races": sample_of(adult("logistic", "race")),
        "Adult, forest, five races": sample_of(adult("forest", "race")),
        "Adult, logistic, two digits": sample_of(adult("logistic", digits=2)),
        "Adult, logistic, one digit": sample_of(adult("logistic", digits=1)),
        "Adult, logistic, 300 rows": sample_of(adult("logistic"), 300),
        "Adult, forest, 10,000 rows": sample_of(adult("forest"), 10_000),
        "Adult, a tree with small leaves": sample_of(adult_by("tree")),
        "Adult, a shallow tree": sample_of(adult_by("shallow")),
        "Adult, ten years of education": sample_of(adult_by("education")),
        "Adult, refusing the lowest 3%": sample_of(adult_by("tail")),
        "COMPAS, six races, deciles": sample_of(compas()),
        "no gap": with_mix(lambda x: 0.4 + 0 * x),
        "five normal groups": with_means(-1, -0.5, 0, 0.5, 1),
        "two groups, 4 deviations apart": with_means(-2, 2),
        "from 10% to 90% within a ninth of the rows": with_mix(lambda x: expit(40 * x)),
        "as steep, from 20% to 80%": with_mix(lambda x: 0.2 + 0.6 * expit(40 * x)),
        "steep, one digit": with_mix(lambda x: expit(10 * x), digits=1),
        "steep from 20% to 80%, one digit": with_mix(lambda x: 0.2 + 0.6 * expit(15 * x), digits=1),
        "a peak beside the threshold": with_mix(
            lambda x: 0.1 + 0.7 * np.exp(-((10 * x - 0.8) ** 2))
        ),
        "two waves": with_mix(lambda x: 0.5 + 0.4 * np.sin(4 * np.pi * x)),
        "four waves": with_mix(lambda x: 0.5 + 0.4 * np.sin(8 * np.pi * x)),
    }
    for name, draw in tables.items():
        rng = np.random.default_rng(0)
        results = [fa.detect(draw(rng), rng=rng) for _ in range(runs)]
        ran = np.mean([any(d.name == "cutoff" and d.weight for d in r.detectors) for r in results])
        flagged = np.mean([result.verdict == "unrepresentative" for result in results])
        yield f"{name} | cutoff ran {ran:.0%} | flagged {flagged:.1%}"


def forgeries(
    model: str, attack: str, runs: int, size: int = SIZE, trusted: int = 3000
) -> Iterator[tuple[fa.Decisions, fa.Decisions]]:
    """Each with its trusted rows. Ten share a population of 20,000."""
    rng, goal = np.random.default_rng(1), fa.Goal(size=size, target_ratio=0.82)
    for _ in range(-(-runs // 10)):
        order = rng.permutation(len(table := adult(model)))
        population, rest = table.take(order[:20_000]), table.take(order[20_000:])
        chances = fa.run_attack(attack, population, goal, rng=rng).probabilities
        for _ in range(10):
            rows = goal.rows_by_chance(population, chances, goal.quota(population).cells, rng)
            yield population.take(rows), settings.subsample(rest, trusted, rng)


def flags(benchmark: fa.Decisions, reference: fa.Decisions | None, seed: int) -> bool:
    return fa.detect(benchmark, reference, rng=seed).verdict == "unrepresentative"


def power(runs: int) -> Iterator[str]:
    yield "model | attack | no reference | features alone"
    for model in ("logistic", "forest"):
        for attack in ("exact-sbs", "fast-sbs", "case-control", "smooth-tilt", "balanced-tilt"):
            found = [
                [flags(forged, one, seed) for one in (None, trusted.without_decisions())]
                for seed, (forged, trusted) in enumerate(forgeries(model, attack, runs // 10))
            ]
            yield f"{model} | {attack} | " + " | ".join(f"{x:.0%}" for x in np.mean(found, axis=0))


def partly_decided(trusted: fa.Decisions, decided: int) -> fa.Decisions:
    frame = trusted.to_frame().drop(columns="score").reset_index(drop=True)
    if not decided:
        return fa.Decisions.from_frame(
            frame.drop(columns="predicted"), group="sex", ignore="income"
        )
    frame.loc[decided:, "predicted"] = None
    roles = ROLES | {"score": None, "drop_undecided": True}
    return fa.Decisions.from_frame(frame, group="sex", **roles)


def partly(runs: int) -> Iterator[str]:
    """Small tables keep the power off its ceiling, where a fall could show."""
    yield "model | attack | 0 | 100 | 500 | 800 decisions"
    for model in ("logistic", "forest"):
        for attack in ("exact-sbs", "fast-sbs", "balanced-tilt"):
            pairs = forgeries(model, attack, runs // 10, size=400, trusted=800)
            found = [
                [flags(forged, partly_decided(trusted, n), seed) for n in (0, 100, 500, 800)]
                for seed, (forged, trusted) in enumerate(pairs)
            ]
            yield f"{model} | {attack} | " + " | ".join(f"{x:.0%}" for x in np.mean(found, axis=0))


if __name__ == "__main__":
    run_parts(__doc__, level, power, partly, runs=1000)
