"""How often each test rejects a true null at 5%, beside the plain test.

    python experiments/level.py METRIC [--runs 4000] [--permutations 199] [--cases START STOP]

In every case the metric is equal in the two groups, and little else is. The tests are called
directly, as `assess` calls them, with Bonferroni's adjustment over a compound metric's parts.
"""

import argparse
import itertools
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

import fairness_adversary as fa

ALPHA = 0.05
TESTS = ("studentized-permutation", "plain-permutation")
#: The two groups' sizes, and their base rates.
DESIGNS = (
    ((200, 200), (0.8, 0.2)),
    ((200, 200), (0.9, 0.1)),
    ((200, 200), (0.95, 0.05)),
    ((200, 1000), (0.1, 0.5)),
    ((1000, 1000), (0.9, 0.1)),
    ((500, 2000), (0.1, 0.6)),
)
LEVELS = (0.7, 0.9, 0.95)

#: From a generator and each row's group and base rate, to the columns.
Model = Callable[[np.random.Generator, np.ndarray, np.ndarray], dict[str, np.ndarray]]


def coins(rng, chances):
    return rng.random(len(chances)) < chances


def classifier(rates):
    """`rates(base, group)` gives each row's true and false positive rate."""

    def model(rng, group, base):
        truth = coins(rng, base)
        return {"truth": truth, "decision": coins(rng, np.where(truth, *rates(base, group)))}

    return model


def equal_precision(rng, group, base, level):
    """Here the base rates serve as selection rates, since those set the denominators."""
    decision = coins(rng, base)
    return {"truth": coins(rng, np.where(decision, level, base / 2)), "decision": decision}


def binormal(rng, group, base, auc, shift=0.0, spreads=(1.0, 1.0)):
    """Normal scores. `shift` moves the second group; `spreads` are each group's positives'."""
    truth, spread = coins(rng, base), np.take(spreads, group)
    noise = rng.normal(size=len(group))
    positive = ndtri(auc) * np.hypot(1, spread) + spread * noise
    return {"truth": truth, "score": np.where(truth, positive, noise) + shift * group}


def deciles(rng, group, base):
    columns = binormal(rng, group, base, 0.7)
    return columns | {"score": np.round(2 * columns["score"]).clip(-4, 5)}


def calibrated(rng, group, base, concentration):
    """Scores that are true probabilities; the higher the concentration, the more alike."""
    score = rng.beta(concentration * base, concentration * (1 - base))
    return {"truth": coins(rng, score), "score": score}


def unbiased_decisions(rng, group, base):
    truth = coins(rng, base)
    guessed = coins(rng, np.full(len(base), 0.2))
    return {"truth": truth, "decision": np.where(guessed, coins(rng, base), truth)}


def rate_models(rates):
    return {f"value {level}": classifier(partial(rates, level)) for level in LEVELS}


def tilt(level, group):
    """Two rates that have one mean in both groups, and part in opposite directions."""
    lean = 0.8 * (1 - level) * (2 * group - 1)
    return level + lean, level - lean


def recall(y_true, y_pred):
    return int(y_true @ y_pred) / int(y_true.sum())


MODELS: dict[str, dict[str, Model]] = {
    "selection_rate": rate_models(lambda v, base, g: (v, v)),
    "true_positive_rate": rate_models(lambda v, base, g: (v, 0.1 + 0.2 * g)),
    "false_negative_rate": rate_models(lambda v, base, g: (1 - v, 0.1 + 0.2 * g)),
    "false_positive_rate": rate_models(lambda v, base, g: (0.9 - 0.2 * g, v)),
    "true_negative_rate": rate_models(lambda v, base, g: (0.9 - 0.2 * g, 1 - v)),
    "precision": {f"value {v}": partial(equal_precision, level=v) for v in LEVELS},
    "accuracy": rate_models(lambda v, base, g: (v + (1 - v) * (1 - base), (1 - v) * (1 + base))),
    "balanced_accuracy": rate_models(lambda v, base, g: (tilt(v, g)[0], 1 - tilt(v, g)[1])),
    "average_odds": rate_models(lambda v, base, g: tilt(v, g)),
    "equalized_odds": rate_models(lambda v, base, g: (v, 1 - v)),
    "roc_auc": {
        "value 0.7, spreads 0.5 and 2": partial(binormal, auc=0.7, spreads=(0.5, 2)),
        "value 0.9, spreads 2 and 0.5": partial(binormal, auc=0.9, spreads=(2, 0.5)),
        "value 0.95, spreads 2 and 0.5": partial(binormal, auc=0.95, spreads=(2, 0.5)),
        "value 0.95, shifted": partial(binormal, auc=0.95, shift=2),
    },
    "mean_prediction_error": {
        "spread scores": partial(calibrated, concentration=2),
        "nearly constant scores": partial(calibrated, concentration=200),
        "decisions": unbiased_decisions,
    },
    "equalized_odds_scores": {"normal": partial(binormal, auc=0.9), "ten levels": deciles},
    "function": rate_models(lambda v, base, g: (v, 0.1 + 0.2 * g)),
}


def tables(model: Model, sizes, base_rates, rng: np.random.Generator) -> Iterator[fa.Decisions]:
    group = np.repeat([0, 1], sizes)
    blank = fa.Decisions.from_arrays(group=group, decision=np.arange(len(group)) % 2)
    while True:
        columns = model(rng, group, np.take(base_rates, group))
        yield replace(blank, **columns | {"truth": columns["truth"].astype(float)})


def rejects(test, parts, decisions: fa.Decisions, n_resamples: int, rng) -> bool:
    for part in parts:
        try:
            context = fa.Context(metric=part, n_resamples=n_resamples)
            if test(decisions, context=context, rng=rng).pvalue * len(parts) <= ALPHA:
                return True
        except fa.NotApplicable:
            continue
    return False


def parts_of(name: str) -> list:
    if name == "function":
        return [fa.FunctionMetric(recall)]
    parts = fa.parts_of(fa.find_component("metric", name)).values()
    return [fa.find_component("metric", part) for part in parts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("metric", choices=MODELS)
    parser.add_argument("--runs", type=int, default=4000)
    parser.add_argument("--permutations", type=int, default=199)
    parser.add_argument("--plain-runs", type=int, help="if the plain test is to have fewer")
    parser.add_argument("--cases", type=int, nargs=2, default=(0, None), help="a slice of them")
    options = parser.parse_args()
    parts, tests = parts_of(options.metric), [fa.find_component("test", name) for name in TESTS]
    runs = options.runs, options.plain_runs or options.runs
    cases = itertools.product(DESIGNS, MODELS[options.metric].items())
    for (sizes, base_rates), (name, model) in itertools.islice(cases, *options.cases):
        case = f"{options.metric} | {name} | {sizes} | {base_rates}"
        rng = np.random.default_rng(zlib.crc32(case.encode()))
        rejections = [[], []]
        for run, table in enumerate(
            itertools.islice(tables(model, sizes, base_rates, rng), runs[0])
        ):
            for test, seen, most in zip(tests, rejections, runs, strict=True):
                if run < most:
                    seen.append(rejects(test, parts, table, options.permutations, rng))
        studentized, plain = map(np.mean, rejections)
        print(f"{case} | studentized {studentized:.4f} | plain {plain:.4f}", flush=True)


if __name__ == "__main__":
    main()
