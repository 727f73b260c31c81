"""Wrong verdicts on amounts whose shape makes a mean or a median hard to judge.

    python experiments/hard_amounts.py [--runs 1000] [NAME ...]

Every run is a call of `assess` or `detect` with its defaults, but for the metric and the bar.
"""

import argparse

import numpy as np

import fairness_adversary as fa
from measuring import print_header, print_row

JUST_BEYOND = 0.79


def bonus(rng, sizes, factor=1.0):
    """5% of the first group and 1% of the second earn five times the rest. The means are equal."""
    parts = [
        rng.normal(1, 0.1, n) * np.where(rng.random(n) < share, 5, 1) / (1 + 4 * share)
        for n, share in zip(sizes, (0.05, 0.01), strict=True)
    ]
    return np.repeat(["a", "b"], sizes), 1000 * np.append(factor * parts[0], parts[1])


def table(group, pay, **roles):
    return fa.Decisions.from_arrays(group=group, decision=pay, decision_kind="amount", **roles)


def finds(result):
    return result.finding == "gap_shown"


def clears(result):
    return result.finding == "below_tolerance"


def in_strata(rng, factor=1.0, **bar):
    rows = table(*bonus(rng, (600, 2400), factor), within=np.arange(3000) % 20)
    return fa.assess(rows, **bar, rng=rng)


def searched(rng, planted=1.0):
    group, pay = bonus(rng, (600, 2400))
    idle = {"x": rng.normal(size=3000), "y": rng.choice([*"pqrs"], 3000), "z": rng.random(3000)}
    pay *= np.where((idle["y"] == "p") & (group == "a"), planted, 1)
    return bool(fa.assess(table(group, pay, features=idle), rng=rng).subgroups)


def banded(rng, at=0.5):
    """In bands of 5. The quantiles are 35 and 45, and each is nearly in the band between them."""
    from scipy.special import ndtri

    centres = np.repeat([37.45, 42.55], 200) - 8 * ndtri(at)
    return table(np.repeat(["a", "b"], 200), 5 * np.round(rng.normal(centres, 8) / 5))


def upper_quartile(y_true, y_pred):
    return np.quantile(y_pred, 0.75)


def detected(rng):
    """The benchmark shows no gap. The reference is the truth, which misses the bar."""
    shown = table(np.repeat(["a", "b"], 200), 5 * np.round(rng.normal(40, 8, 400) / 5))
    return fa.detect(shown, banded(rng), metric="median", ratio=0.8, rng=rng).verdict


def heavy_weights(rng):
    is_heavy = rng.random(660) < 0.05
    pay = rng.normal(1000, 100, 660) * np.where(is_heavy, 1.5, 1)
    group = np.repeat(["a", "b"], [60, 600])
    return fa.assess(table(group, pay, weight=np.where(is_heavy, 19.0, 1)), rng=rng)


def one_outlier(rng):
    pay = rng.lognormal(7, 0.2, 4000)
    pay[-1] = 100 * pay.mean()
    return fa.assess(table(np.repeat(["a", "b"], [1000, 3000]), pay), ratio=0.8, rng=rng)


def small(rng, factor=1.0, **bar):
    return fa.assess(table(*bonus(rng, (30, 3000), factor)), **bar, rng=rng)


#: By name: what is counted, and one run.
CASES = {
    "strata": ("false findings", lambda rng: finds(in_strata(rng))),
    "strata-bar": ("false all-clears", lambda r: clears(in_strata(r, 1 / JUST_BEYOND, ratio=0.8))),
    "strata-fair": ("deserved all-clears", lambda rng: clears(in_strata(rng, ratio=0.8))),
    "strata-power": ("findings at a ratio of 0.8", lambda rng: finds(in_strata(rng, 0.8))),
    "search": ("false subgroups", searched),
    "search-power": ("subgroups found, at half the pay", lambda rng: searched(rng, 0.5)),
    "bands": (
        "false all-clears",
        lambda rng: clears(fa.assess(banded(rng), metric="median", ratio=0.8, rng=rng)),
    ),
    "bands-detect": ("false all-clears", lambda rng: detected(rng) == "consistent"),
    "bands-quartile": (
        "false all-clears",
        lambda rng: clears(fa.assess(banded(rng, 0.75), metric=upper_quartile, ratio=0.8, rng=rng)),
    ),
    "small": ("false findings", lambda rng: finds(small(rng))),
    "small-bar": ("false all-clears", lambda rng: clears(small(rng, 1 / JUST_BEYOND, ratio=0.8))),
    "weights": ("false findings", lambda rng: finds(heavy_weights(rng))),
    "outlier": ("deserved all-clears", lambda rng: clears(one_outlier(rng))),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    print_header("case", "counted", "share")
    for name in options.names:
        counted, run = CASES[name]
        share = np.mean([run(np.random.default_rng(seed)) for seed in range(options.runs)])
        print_row(name, counted, f"{share:.1%}")


if __name__ == "__main__":
    main()
