import random

import numpy as np
import pytest

import fairness_adversary as fa
from fairness_adversary import testing

BUNDLED = [(component.kind, component.name) for component in fa.plugins().components]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), BUNDLED)
def test_every_bundled_component_keeps_its_contract(kind, name):
    slow = name in ("distance", "wasserstein")
    testing.assert_contract(name, kind=kind, runs=20 if slow else 50)


def evenly(population, quota, *, rng):
    return (quota.counts / quota.sizes)[quota.cells]


def unseeded(population, quota, *, rng):
    return fa.find_component("sampler", "fast-sbs")(population, quota, rng=np.random.default_rng())


def meddling(population, quota, *, rng):
    population.frame["extra"] = 1
    return evenly(population, quota, rng=rng)


def off_quota(population, quota, *, rng):
    return np.full(len(population), quota.size / len(population))


def constant(pvalue):
    return lambda *tables, context, rng: fa.Evidence(statistic=0, pvalue=pvalue)


def liberal(*tables, context, rng):
    return fa.Evidence(statistic=0, pvalue=rng.random() / 5)


def unweighted(x, y, *, x_weights=None, y_weights=None, rng):
    return float(np.linalg.norm(x.mean(axis=0) - y.mean(axis=0)))


class Lossy:
    def accepts(self, data):
        return False

    def from_decisions(self, decisions):
        return decisions

    def to_decisions(self, data):
        return data.with_decisions(~data.decision)


@pytest.mark.parametrize(
    ("kind", "component", "check"),
    [
        ("sampler", unseeded, "same seed, same answer"),
        ("sampler", meddling, "inputs untouched"),
        ("sampler", off_quota, "probabilities in bounds and on quota"),
        ("distance", unweighted, "weights honoured"),
        ("distance", lambda x, y, **_: 1.0, "power on a blatant case"),
        ("test", liberal, "false alarms"),
        ("test", constant(1), "power on a blatant case"),
        ("detector", liberal, "false alarms"),
        ("detector", constant(1), "power on a blatant case"),
        ("metric", lambda y_true, y_pred: random.random(), "same seed, same answer"),
        ("metric", lambda y_true, y_pred: float("nan"), "defined, in any row order"),
        ("audit", lambda benchmark: True, "power on a blatant case"),
        ("audit", lambda benchmark: False, "passes fair data"),
        ("dataset", Lossy(), "round trip"),
    ],
)
def test_each_check_fails_a_broken_component(kind, component, check):
    with pytest.raises(AssertionError, match=f"(?m)^{check}: "):
        testing.assert_contract(component, kind=kind, runs=60)


def test_a_sound_function_passes():
    assert testing.check(evenly, kind="sampler").outcome == "kept"


def test_a_check_on_ones_own_table_finds_what_generated_tables_do_not(cli, loans_csv):
    def trusts_small_incomes(benchmark, reference, *, context, rng):
        if "income" in benchmark.features:
            raise ValueError(f"too large: {benchmark.frame['application_id'].iloc[0]}")
        return fa.find_component("detector", "gap")(benchmark, reference, context=context, rng=rng)

    trusts_small_incomes.needs = "decisions"
    own = fa.read_decisions(loans_csv, group="sex", decision="decision", favorable="approved")
    options = {"kind": "detector", "runs": 20}
    assert testing.check(trusts_small_incomes, **options).outcome == "kept"
    broken = testing.check(trusts_small_incomes, table=own, **options)
    assert (broken.outcome, "too large" in broken.to_json()) == ("broken", False)
    assert "too large" in str(broken)
    flags = ["--group", "sex", "--decision", "amount", "--runs", 20]
    for name in ("table", "case-control", "studentized-permutation"):
        done = cli("check", name, loans_csv, *flags)
        assert done.exit_code == 0, done.output


@pytest.mark.parametrize(("name", "meant"), [("honors", "honours"), ("need", "needs")])
def test_a_misspelt_trait_is_named(name, meant):
    def detector(benchmark, reference, *, context, rng):
        return fa.Evidence(statistic=0, pvalue=1.0)

    def first_check():
        return testing.check(detector, kind="detector", runs=20, rng=0).checks[0]

    detector.width = 3
    assert first_check().outcome == "passed"
    setattr(detector, name, ())
    assert repr(name) in first_check().detail and repr(meant) in first_check().detail


THEIL = fa.SmoothMetric(
    lambda rows: (1, rows.value, rows.value * np.log(rows.value)),
    lambda n, total, weighted_logs: weighted_logs / total - np.log(total / n),
    inputs=("decision",),
)


def test_a_metric_of_amounts_is_checked_on_amounts():
    assert testing.check(THEIL, kind="metric", rng=0).outcome == "kept"


def test_a_metric_of_amounts_is_refused_on_yes_or_no_decisions():
    table = fa.Decisions.from_arrays(group=[*"ab"] * 50, decision=[True, True, False, False] * 25)
    with pytest.raises(fa.InputError, match="`value`"):
        fa.assess(table, metric=THEIL, rng=0)
    assert testing.check(THEIL, kind="metric", table=table, rng=0).outcome == "broken"


def test_a_metric_is_checked_on_a_weighted_table():
    rng = np.random.default_rng(0)
    columns = {"decision": rng.lognormal(size=200), "weight": rng.uniform(1, 3, 200)}
    table = fa.Decisions.from_arrays(group=[*"ab"] * 100, **columns)
    assert testing.check(THEIL, kind="metric", table=table, rng=0).outcome == "kept"


@pytest.mark.parametrize("heeds", [True, False])
def test_a_metric_that_takes_weights_must_heed_them(heeds):
    def mean_score(y_true, y_score, sample_weight=None):
        return np.average(y_score, weights=sample_weight if heeds else None)

    result = testing.check(mean_score, kind="metric", rng=0)
    failed = [c.name for c in result.checks if c.outcome == "failed"]
    assert failed == ([] if heeds else ["weights honoured"])


@pytest.mark.parametrize("spec", ["theil", "mine.py:theil"])
def test_a_metric_that_is_not_loaded_points_to_the_loader(spec):
    with pytest.raises(fa.InputError, match="use_plugins"):
        fa.find_component("metric", spec)
