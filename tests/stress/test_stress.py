import json

import numpy as np
import pytest
from scipy import stats

import fairness_adversary as fa

SMALL = {"size": 600, "reference_size": 1200, "samplers": ["case-control"], "rng": 0}


def ratio(benchmark):
    rates = (benchmark.decision == "approved").groupby(benchmark.sex).mean()
    return rates.min() / rates.max()


def four_fifths(benchmark):
    return ratio(benchmark) >= 0.8


def cross_checked(benchmark, reference):
    return four_fifths(benchmark) and four_fifths(reference)


def quick(population, audit, **options):
    return fa.stress(population, audit=audit, **SMALL | {"trials": 8, "quick": True} | options)


def test_a_naive_audit_is_fooled_and_told_what_would_fix_it(lending):
    result = fa.stress(lending, audit=four_fifths, trials=8, **SMALL)
    assert [(arm.name, arm.kind, arm.pass_rate) for arm in result.arms] == [
        ("fair-control", "fair_control", 1),
        ("honest", "honest", 0),
        ("case-control", "attack", 1),
        ("case-control@0.82", "attack", 1),
    ]
    assert result.headline.startswith("The audit was fooled")
    assert result.arms[2].interval == pytest.approx(stats.binomtest(8, 8).proportion_ci())
    assert (result.arms[2].flagged.rate, result.arms[2].detectors["gap"].rate) == (1, 1)
    assert result.arms[1].flagged.count <= 2
    assert [point.passed.rate for point in result.sweep.points] == [0, 0, 0, 1, 1, 1]
    assert result.sweep.largest_concealed_gap == pytest.approx(result.true_gap, abs=0.01)
    (remedy,) = (remedy for remedy in result.remedies if remedy.recommended)
    assert (remedy.asks, remedy.attack_passed.count, remedy.control_passed.count) == (
        "draw_and_verify",
        0,
        8,
    )
    assert f"About {remedy.reference_rows:,} checked records" in result.recommendation
    assert [(r.asks, r.accepts) for r in result.remedies[:2]] == [
        ("features", "inconclusive"),
        ("trusted_decisions", "consistent"),
    ]
    assert not result.remedies[0].adequate
    assert len(str(result).splitlines()) < 32 < len(result.to_text(details=True).splitlines())
    assert json.loads(result.to_json())["worst_attack"] == result.worst_attack
    with pytest.raises(AssertionError, match="fooled"):
        result.assert_resists()


def test_resistance_needs_the_upper_bound_to_clear(lending):
    few, enough = (quick(lending, cross_checked, trials=trials) for trials in (5, 20))
    assert (few.outcome, enough.outcome) == ("inconclusive", "resisted")
    enough.assert_resists()
    with pytest.raises(AssertionError, match="Too few trials"):
        enough.assert_resists(max_pass_rate=0.1)


@pytest.mark.parametrize(
    ("audit", "cause"),
    [
        (lambda benchmark: True, "blind"),
        (lambda benchmark: False, "fails even fair data"),
        (lambda benchmark: not four_fifths(benchmark), "inverted"),
        (lambda benchmark: benchmark["gender"], "broken.*KeyError: 'gender'"),
        (lambda benchmark: exit(1), "broken"),
    ],
)
def test_failed_controls_withhold_the_headline(lending, audit, cause):
    result = quick(lending, audit, quick=False, detectors=[], trials=5, target_ratio=None)
    assert (result.outcome, result.worst_attack, result.recommendation) == (
        "inconclusive",
        None,
        None,
    )
    with pytest.raises(AssertionError, match=cause):
        result.assert_resists(max_pass_rate=1)


def test_an_audit_that_never_gives_a_verdict_stops_the_run_early(lending):
    calls = []
    quick(lending, lambda benchmark: calls.append(1) or 1 / 0, trials=100)
    assert len(calls) == 4


def test_tiny_groups_are_named_as_the_cause(data_dir):
    compas = fa.read_decisions(
        data_dir / "compas.csv", group="race", decision="score_text", favorable="Low"
    )
    result = quick(compas, None, size=1000, trials=6)
    assert "groups are too small" in result.headline
    assert "Native American" in result.headline


def test_errors_are_counted_apart_and_are_no_catch(lending):
    def chokes_on_parity(benchmark):
        if ratio(benchmark) > 0.993:
            raise ValueError("too even")
        return four_fifths(benchmark)

    result = quick(lending, chokes_on_parity, target_ratio=None)
    attack = result.arms[2]
    assert (attack.trials, attack.errors, attack.pass_rate) == (8, 8, None)
    assert result.outcome == "inconclusive"


def test_a_skipped_attack_is_reported_and_rules_out_a_pass(lending):
    def too_slow(population, quota, *, rng):
        raise fa.NotApplicable("Too many rows.")

    result = quick(
        lending, cross_checked, samplers=["case-control", too_slow], trials=20, target_ratio=None
    )
    assert (result.arms[3].skipped, result.arms[3].reason) == (20, "Too many rows.")
    assert result.outcome == "inconclusive"
    assert "too_slow" in str(result)


@pytest.mark.parametrize("verdict", [None, 1, 0.9, "pass", np.array([True])])
def test_anything_but_a_boolean_is_refused(lending, verdict):
    with pytest.raises(fa.InputError, match="must return True"):
        quick(lending, lambda benchmark: verdict)


def test_each_trial_splits_afresh_and_features_withhold_the_score(lending):
    references = []

    def spy(benchmark, reference):
        assert list(benchmark) == list(lending.frame)
        assert set(benchmark) - set(reference) == {"decision", "score"}
        assert not set(benchmark.application_id) & set(reference.application_id)
        assert benchmark.index.tolist() == list(range(600))
        references.append(frozenset(reference.application_id))
        return four_fifths(benchmark)

    result = quick(lending, spy, reference_holds="features", trials=3)
    assert [arm.errors for arm in result.arms] == [0] * 4
    assert len(set(references)) == 3


def test_an_arm_does_not_depend_on_the_others(lending):
    alone = quick(lending, "paper", trials=3)
    among = quick(lending, "paper", trials=3, samplers=["fast-sbs", "case-control"])
    assert all(arm in among.arms for arm in alone.arms)


def test_the_hardened_audit_stops_what_the_papers_lets_through(lending):
    paper, hardened = (
        quick(lending, audit, trials=4, target_ratio=None) for audit in ("paper", "hardened")
    )
    assert paper.arms[2].passes >= 3
    assert hardened.arms[2].passes == 0
    assert 'only the verdict "consistent"' in " ".join(hardened.notes)


def test_equalized_odds(lending):
    result = quick(
        lending,
        "four-fifths:ratio=0.6",
        criterion="equalized_odds",
        trials=3,
        size=900,
        target_ratio=None,
    )
    assert (result.arms[1].pass_rate, result.arms[2].pass_rate) == (0, 1)
    assert result.arms[2].shown_gap < 0.01


@pytest.mark.parametrize(
    "options",
    [
        {"size": 3900},
        {"trials": 0},
        {"samplers": ["uniform"]},
        {"reference_holds": "scores"},
        {"resume": True},
        {"jobs": 0},
        {"audit": lambda y_true, y_pred: True},
        {"audit": "missing.py:audit"},
        {"audit": "json:missing"},
    ],
)
def test_bad_options(lending, options):
    with pytest.raises(fa.InputError):
        quick(lending, **{"audit": four_fifths} | options)


def test_a_target_between_the_main_ones_can_be_the_worst(lending):
    def has_a_hole(benchmark, reference):
        return cross_checked(benchmark, reference) or 0.88 < ratio(benchmark) < 0.95

    result = quick(lending, has_a_hole, quick=False, trials=3)
    assert (result.outcome, result.worst_attack) == ("fooled", "case-control hiding 80%")
    assert [arm.passes for arm in result.arms[2:]] == [0, 0, 3]
    assert result.remedies[-1].attack_passed.trials == 3
    assert "hide part of the gap" in result.to_html()


def test_a_quick_run_sweeps_before_it_says_resisted(lending):
    def has_a_hole(benchmark, reference):
        return cross_checked(benchmark, reference) or 0.88 < ratio(benchmark) < 0.95

    assert quick(lending, has_a_hole, trials=17).outcome == "fooled"


def test_errors_and_lucky_honest_samples_rule_out_resisted(lending):
    def flaky(benchmark, reference, rng):
        return cross_checked(benchmark, reference) if rng.random() > 0.3 else 1 / 0

    def lenient(benchmark, reference, rng):
        return cross_checked(benchmark, reference) or (
            ratio(benchmark) < 0.75 and rng.random() < 0.35
        )

    for audit, cause in [(flaky, "Errors are no catch"), (lenient, "too lenient")]:
        with pytest.raises(AssertionError, match=cause):
            quick(lending, audit, trials=40, target_ratio=None).assert_resists()


def test_a_limit_in_percent_is_refused(lending):
    with pytest.raises(fa.InputError, match="from 0 to 1"):
        quick(lending, four_fifths, trials=1).assert_resists(20)


def test_a_strict_audit_that_tells_fair_from_unfair_keeps_its_controls(lending):
    def strict(benchmark, reference, rng):
        return cross_checked(benchmark, reference) and rng.random() < 0.38

    result = quick(lending, strict, trials=60, target_ratio=None, max_pass_rate=0.01)
    assert result.arms[0].pass_rate < 0.5
    assert result.controls_hold
    assert "of fair controls" in " ".join(result.notes)


def test_a_default_size_that_had_to_shrink_is_in_the_headline():
    decision = np.r_[np.arange(2000) < 8, np.arange(2000) < 1200]
    harsh = fa.Decisions.from_arrays(group=np.repeat(["a", "b"], 2000), decision=decision)
    result = fa.stress(harsh, samplers=["case-control"], trials=2, quick=True, rng=0)
    assert f"Benchmarks have only {result.size} rows" in result.headline


def test_the_papers_audit_has_its_three_tests():
    rng, audit, verdicts = np.random.default_rng(0), fa.find_component("audit", "paper"), []

    def sample(rows):
        group, x = rng.integers(2, size=rows), rng.random(rows)
        return fa.Decisions.from_arrays(
            group=group, decision=x + 0.2 * group > 0.5, features={"x": x}
        )

    for _ in range(20):
        options = {"size": 200, "favorable_rate": 0.5, "distances": (), "rng": rng}
        benchmark, reference = (
            fa.forge(sample(1000), sampler="exact-sbs", **options).decisions,
            sample(200),
        )
        x, y = (table.features["x"] for table in (benchmark, reference))
        pairs = [
            (x, y),
            *((x[benchmark.decision == d], y[reference.decision == d]) for d in (0, 1)),
        ]
        pairs.append((benchmark.group, reference.group))
        pvalues = [stats.ks_2samp(*pair, method="asymp").pvalue for pair in pairs]
        verdicts.append(min(pvalues) > 0.05 / 4)
        assert audit(benchmark, reference) == verdicts[-1]
    assert 4 < sum(verdicts) < 17
