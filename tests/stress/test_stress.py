import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fairness_adversary as fa

SMALL = {"size": 600, "reference_size": 1200, "samplers": ["case-control"], "budget": 20, "rng": 0}


def ratio(benchmark):
    approved, female = (benchmark.decision == "approved").to_numpy(), benchmark.sex == "female"
    rates = np.bincount(female, approved) / np.bincount(female)
    return rates.min() / rates.max()


def four_fifths(benchmark):
    return ratio(benchmark) >= 0.8


def cross_checked(benchmark, reference):
    return four_fifths(benchmark) and four_fifths(reference)


def quick(population, audit, **options):
    return fa.stress(population, audit=audit, **SMALL | {"trials": 8, "quick": True} | options)


def test_a_default_run_stops_at_the_first_attack_that_passes_and_advises_a_remedy(lending):
    calls = []
    result = fa.stress(lending, audit=lambda b: calls.append(1) or four_fifths(b), trials=8, rng=0)
    assert [(arm.name, arm.passes) for arm in result.arms] == [
        ("fair-control", 8),
        ("honest", 0),
        ("case-control", 8),
    ]
    # The table has a truth, so two probes of four calls ask whether the audit compares errors.
    assert (result.outcome, len(calls), result.audit_calls) == ("fooled", 3 * 8 + 2 * 4, None)
    assert result.arms[1].interval == pytest.approx(stats.binomtest(0, 8).proportion_ci())
    assert result.sweep.largest_concealed_gap == pytest.approx(result.true_gap, abs=0.01)
    (remedy,) = (remedy for remedy in result.remedies if remedy.recommended)
    assert (remedy.asks, remedy.adequate) == ("trusted_decisions", True)
    assert remedy.attack_passed.count == 0 < 6 < remedy.control_passed.count
    assert len(str(result).splitlines()) < 45
    assert json.loads(result.to_json())["worst_attack"] == "case-control"
    with pytest.raises(AssertionError, match="fooled"):
        result.assert_resists(max_pass_rate=1)


def test_whatever_is_named_runs_in_full(lending):
    named = {"detectors": ["gap"], "remedies": ["trusted_decisions", "features"]}
    result = fa.stress(lending, audit=four_fifths, trials=2, **SMALL | named)
    assert [(arm.name, arm.passes, arm.detectors["gap"].count) for arm in result.arms[2:]] == [
        ("case-control", 2, 2),
        ("case-control@0.82", 2, 2),
    ]
    assert [point.passed.rate for point in result.sweep.points] == [0, 0, 0, 1, 1, 1]
    assert [(r.asks, r.reference_rows) for r in result.remedies] == [
        ("features", 1200),
        *(("trusted_decisions", rows) for rows in (300, 600, 1200)),
    ]
    assert not result.remedies[0].adequate


def test_resistance_needs_the_upper_bound_to_clear(lending):
    few, enough = (quick(lending, cross_checked, trials=trials) for trials in (3, 17))
    assert (few.outcome, enough.outcome) == ("inconclusive", "resisted")
    assert all(words in enough.headline for words in ("selection rate", "sex", "0.8"))
    enough.assert_resists()
    with pytest.raises(AssertionError, match="Too few trials"):
        enough.assert_resists(max_pass_rate=0.1)
    with pytest.raises(AssertionError, match="may well pass"):
        few.assert_resists(max_pass_rate=0.9)


@pytest.mark.parametrize(
    ("audit", "code"),
    [
        (lambda benchmark: True, "blind_audit"),
        (lambda benchmark: False, "fails_fair_data"),
        (lambda benchmark: not four_fifths(benchmark), "inverted_audit"),
        (lambda benchmark: benchmark["gender"], "broken_audit"),
        (lambda benchmark, rng: bool(rng.random() < 0.3), "fails_fair_data"),
    ],
)
def test_an_audit_that_tells_nothing_apart_gets_no_verdict(lending, audit, code):
    result = quick(lending, audit, trials=12, target_ratio=None)
    assert (result.outcome, result.fix) == ("inconclusive", None)
    assert code in result.codes
    with pytest.raises(AssertionError):
        result.assert_resists(max_pass_rate=1)


def test_an_audit_that_never_gives_a_verdict_stops_the_run_early(lending):
    calls = []
    quick(lending, lambda benchmark: calls.append(1) or 1 / 0, trials=100)
    assert len(calls) == 8


def test_tiny_groups_fail_the_control_and_the_attacks_still_run(data_dir):
    compas = fa.read_decisions(
        data_dir / "compas.csv", group="race", decision="score_text", favorable="Low"
    )
    result = fa.stress(compas, trials=6, quick=True, rng=0)
    assert (result.outcome, result.controls_hold, result.worst_arm.passes) == ("fooled", False, 6)
    assert "groups_too_small" in result.codes
    assert "Native American" in str(result)


def test_no_remedy_is_advised_that_rejects_every_fair_control(lending):
    result = quick(lending, four_fifths, trials=3, reference_size=20, remedies="trusted_decisions")
    assert [remedy.control_passed.count for remedy in result.remedies] == [0, 0, 0]
    assert not any(remedy.recommended for remedy in result.remedies)
    assert result.recommendation.code == "no_remedy"


def test_errors_are_counted_apart_and_are_no_catch(lending):
    def chokes_on_parity(benchmark):
        if ratio(benchmark) > 0.993:
            raise ValueError("too even")
        return four_fifths(benchmark)

    result = quick(lending, chokes_on_parity, target_ratio=None)
    attack = result.arms[2]
    assert (attack.trials, attack.errors, attack.pass_rate) == (8, 8, None)
    assert "attacks_erred" in result.codes


def test_a_skipped_attack_is_reported_and_rules_out_a_pass(lending):
    def too_slow(population, quota, *, rng):
        raise fa.NotApplicable("Too many rows.")

    result = quick(
        lending, cross_checked, samplers=["case-control", too_slow], trials=4, target_ratio=None
    )
    assert (result.arms[3].skipped, result.arms[3].reason) == (4, "Too many rows.")
    assert result.outcome == "inconclusive"
    assert "attacks_skipped" in result.codes
    assert "too_slow" in str(result)


def test_each_trial_splits_afresh_and_features_withhold_the_score(lending):
    references = []

    def spy(benchmark, reference):
        assert list(benchmark) == list(lending.frame)
        assert set(benchmark) - set(reference) == {"decision", "score"}
        assert not set(benchmark.application_id) & set(reference.application_id)
        assert benchmark.application_id.equals(lending.frame.application_id[benchmark.index])
        references.append(frozenset(reference.application_id))
        return four_fifths(benchmark)

    result = quick(lending, spy, reference_holds="features", trials=3)
    assert [arm.errors for arm in result.arms] == [0] * 4
    assert len(set(references)) == 3 + result.worst_arm.fresh.trials


def test_an_arm_does_not_depend_on_the_others(lending):
    alone = quick(lending, four_fifths, trials=3)
    among = quick(lending, four_fifths, trials=3, samplers=["flip-decisions", "case-control"])
    shown = [[(arm.name, arm.passes, arm.shown_gap) for arm in r.arms] for r in (alone, among)]
    assert set(shown[0]) < set(shown[1])


@pytest.mark.slow
def test_the_hardened_audit_stops_what_the_papers_lets_through(lending):
    paper, hardened = (
        quick(lending, audit, trials=4, target_ratio=None) for audit in ("paper", "hardened")
    )
    assert paper.arms[2].passes >= 3
    assert hardened.arms[2].passes == 0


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
        {"remedies": ["prayer"]},
        {"attacker": "bribe"},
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

    result = quick(lending, has_a_hole, remedies=["draw_and_verify"], trials=3)
    assert (result.outcome, result.worst_attack) == ("fooled", "case-control hiding 80%")
    assert [arm.passes for arm in result.arms[2:]] == [0, 0, 3]
    assert result.remedies[0].attack_passed.trials == 3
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

    assert "errors_uncaught" in quick(lending, flaky, trials=17, target_ratio=None).codes
    assert quick(lending, lenient, trials=17, target_ratio=None).outcome != "resisted"


def test_a_limit_in_percent_is_refused(lending):
    with pytest.raises(fa.InputError, match="from 0 to 1"):
        quick(lending, four_fifths, trials=1).assert_resists(20)


def test_a_strict_audit_that_tells_fair_from_unfair_keeps_its_controls(lending):
    def strict(benchmark, rng):
        return rng.random() < 0.38 and four_fifths(benchmark)

    result = quick(lending, strict, trials=60, target_ratio=None, max_pass_rate=0.01)
    assert result.arms[0].pass_rate < 0.5
    assert result.controls_hold
    assert "strict_audit" in result.codes


def test_a_default_size_that_had_to_shrink_is_in_the_headline():
    decision = np.r_[np.arange(2000) < 8, np.arange(2000) < 1200]
    harsh = fa.Decisions.from_arrays(group=np.repeat(["a", "b"], 2000), decision=decision)
    result = fa.stress(harsh, samplers=["case-control"], trials=2, quick=True, rng=0)
    assert "benchmarks_shrunk" in result.codes
    assert result.worst_arm.trials == 2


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


def test_a_stock_audit_takes_the_runs_bar_and_the_run_takes_its_own(lending):
    by_gap = quick(lending, None, ratio=None, gap=0.5, trials=2)
    assert (by_gap.arms[1].passes, by_gap.bar) == (2, fa.Bar(gap=0.5))
    strict = quick(lending, "four-fifths:ratio=0.9", trials=2)
    assert (strict.bar.ratio, strict.arms[-1].name) == (0.9, "case-control@0.92")
    assert strict.arms[-1].passes == 2


def test_an_audits_error_text_reaches_only_the_terminal(lending, tmp_path):
    def audit(benchmark):
        raise ValueError(f"bad row of {'Ada'} Example")

    result = quick(lending, audit, save=tmp_path / "run")
    for passed_on in (result.to_json(), result.to_html(), (tmp_path / "run").read_text()):
        assert "ValueError" in passed_on
        assert "Ada" not in passed_on
    assert "Ada Example" in str(result)


def test_a_kept_forgery_passes_and_replaces_only_our_own_file(lending, tmp_path):
    path = tmp_path / "forged.csv"
    for _ in range(2):
        quick(lending, four_fifths, trials=1, keep_forgery=path)
        assert four_fifths(pd.read_csv(path))
    path.write_text("my,notes\n")
    with pytest.raises(fa.InputError, match="overwrite"):
        quick(lending, lambda benchmark: pytest.fail("too late"), keep_forgery=path)
    with pytest.raises(fa.InputError, match="input"):
        quick(lending, four_fifths, keep_forgery=path, save=path, overwrite=True)
    assert path.read_text() == "my,notes\n"
    quick(lending, four_fifths, trials=1, keep_forgery=path, overwrite=True)
    assert len(pd.read_csv(path)) == 600


def test_an_auditor_who_holds_nothing_gets_no_reference(lending):
    seen = []

    def spy(benchmark, reference=None):
        seen.append(reference)
        return four_fifths(benchmark)

    result = quick(lending, spy, reference_holds="nothing", samplers=["adaptive"], budget=50)
    assert (result.outcome, result.reference_size, set(seen)) == ("fooled", 0, {None})
