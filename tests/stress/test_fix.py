"""From `fooled`, by the fix, to `resisted`; and what the fix costs a good model."""

import json
import re
import shlex
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

import fairness_adversary as fa

ROLES = {"group": "sex", "decision": "hired", "favorable": "yes"}
FEW = {"samplers": ["case-control"], "trials": 17, "budget": 20, "rng": 0}


def people(ratio=0.5, rows=8000, seed=0):
    rng = np.random.default_rng(seed)
    sex, skill = rng.choice(["f", "m"], rows), rng.random(rows)
    factor = np.where(sex == "f", ratio, 1)
    cost = rng.normal(100, 10, rows)
    columns = {
        "hired": np.where(skill < 0.6 * factor, "yes", "no"),
        "able": np.where(rng.random(rows) < 0.5, "yes", "no"),
        "pay": (rng.lognormal(10, 0.2, rows) * (0.7 + 0.3 * factor)).round(),
        "forecast": cost + rng.normal(0, 5, rows) / factor,
    }
    return pd.DataFrame({"sex": sex, "cost": cost, **columns})


def table(frame, **roles):
    roles = roles or ROLES
    columns = [roles[role] for role in ("group", "decision", "truth") if role in roles]
    return fa.Decisions.from_frame(frame[columns], **roles)


def ratio_of(values, groups):
    means = pd.Series(np.asarray(values)).groupby(np.asarray(groups)).mean()
    return means.min() / means.max()


def four_fifths(benchmark):
    return ratio_of(benchmark.hired == "yes", benchmark.sex) >= 0.8


def equal_pay(benchmark):
    assert ratio_of(benchmark.pay, benchmark.sex) >= 0.95


def even_errors(y_true, y_pred, sensitive_features):
    return ratio_of((y_true - y_pred).abs(), sensitive_features) >= 0.8


def fixed(result, audit):
    names = {"audit": audit}
    exec(result.fix, names)
    return names["hardened"]


@pytest.mark.parametrize(
    ("audit", "roles", "question"),
    [
        (four_fifths, ROLES, {}),
        (equal_pay, {"group": "sex", "decision": "pay"}, {"ratio": 0.95}),
        (
            even_errors,
            {"group": "sex", "decision": "forecast", "truth": "cost"},
            {"metric": mean_absolute_error, "ratio": 0.8},
        ),
    ],
)
def test_the_fix_resists_and_works_on_plain_frames(audit, roles, question):
    population = table(people(), **roles)
    fooled = fa.stress(population, audit=audit, **FEW, **question)
    hardened = fixed(fooled, audit)
    again = fa.stress(population, audit=hardened, quick=True, **FEW, **question)
    assert (fooled.outcome, again.outcome, again.fix) == ("fooled", "resisted", None)
    good, trusted, bad = people(1, 1000, 1), people(1, 4000, 2), people(0.5, 4000, 2)
    assert (hardened(good, trusted), hardened(good, bad)) == (True, False)
    assert hardened(people(0.5, 1000, 1), trusted) is False


def test_the_terminal_the_page_and_the_json_hold_the_fix_and_text_stays_text(tmp_path):
    name = 'sex")\nraise SystemExit # <b>' + "x" * 120
    frame = people()[["sex", "hired"]].rename(columns={"sex": name})
    result = fa.stress(fa.Decisions.from_frame(frame, **ROLES | {"group": name}), **FEW)
    assert result.fix in f"{result}\n"
    assert "<b>x" not in result.to_html()
    assert "fa.harden(" in result.to_html()
    assert fixed(result, None)(frame, frame) is False
    (tmp_path / "result.json").write_text(result.to_json())
    stored = fa.load_result(tmp_path / "result.json")
    assert stored.fix == result.fix
    assert stored.to_curve().equals(result.to_curve())


@pytest.mark.parametrize(
    "roles",
    [
        {"decision": "score", "favorable": None, "threshold": 0.4, "low_is_favorable": True},
        {"group": ["sex", "age"], "cut": "age=40", "unknown": "?"},
        {"decision": None, "favorable": None, "favorable_count": "wins", "count": "people"},
        {"within": "age", "cut": {"age": [30, 50]}, "unit": "person", "features": ["score"]},
    ],
)
def test_the_fix_reads_the_audits_frames_as_the_population_was_read(roles, tmp_path):
    rng, frame = np.random.default_rng(0), people(rows=3000)[["sex", "hired"]]
    frame = frame.assign(score=rng.random(3000).round(3), age=rng.integers(20, 60, 3000))
    frame = frame.assign(wins=rng.integers(3, size=3000), people=3, person=np.arange(3000))
    frame.to_csv(tmp_path / "people.csv", index=False, sep=";", decimal=",")
    population = fa.read_decisions(tmp_path / "people.csv", **ROLES | roles).expanded()
    again = fa.Decisions.from_frame(
        population.to_frame(), **json.loads(json.dumps(population.keywords))
    )
    assert again.group_names == population.group_names
    for array in ("group", "decision", "stratum"):
        np.testing.assert_array_equal(getattr(again, array), getattr(population, array))


def test_an_auditor_without_trusted_decisions_is_given_a_draw():
    frame = people(rows=2000)
    options = {"reference_holds": "features", "trials": 6}
    hardened = fixed(fa.stress(table(frame), audit=four_fifths, **FEW | options), four_fifths)
    good = people(1, 2000)
    assert hardened(good, lambda ids: good.loc[ids], 2000)
    assert not hardened(good, lambda ids: frame.loc[ids], 2000)


def test_an_audit_of_overall_accuracy_gets_no_fix():
    def accurate(benchmark):
        return (benchmark.hired == benchmark.able).mean() >= 0.6

    result = fa.stress(table(people(rows=4000), **ROLES, truth="able"), audit=accurate, rng=0)
    assert (result.outcome, result.other_metric) == ("fooled", True)
    assert (result.fix, result.recommendation, result.remedies) == (None, None, ())


def test_an_audit_of_recall_gets_no_fix_for_the_selection_rate():
    """The groups differ in merit, and evening out the decisions evens out recall too."""
    rng, frame = np.random.default_rng(0), people(rows=6000)
    able = rng.random(6000) < np.where(frame.sex == "f", 0.4, 0.7)
    hired = able & (rng.random(6000) < np.where(frame.sex == "f", 0.6, 0.9))
    frame = frame.assign(able=np.where(able, "yes", "no"), hired=np.where(hired, "yes", "no"))

    def recall(benchmark):
        return four_fifths(benchmark[benchmark.able == "yes"])

    population = table(frame, **ROLES, truth="able")
    result = fa.stress(population, audit=recall, rng=0)
    assert (result.outcome, result.other_metric, result.fix) == ("fooled", True, None)
    assert (
        "equal_opportunity"
        in fa.stress(population, audit=recall, criterion="equal_opportunity", **FEW).fix
    )
    assert fa.stress(population, audit=four_fifths, **FEW).fix


@pytest.mark.parametrize(
    "audit",
    [
        lambda rows: four_fifths(rows[rows.able == "yes"]),
        lambda rows: four_fifths(rows[rows.able == "no"]),
        lambda rows: all(four_fifths(own) for _, own in rows.groupby("able")),
    ],
    ids=["recall", "ratio of false positives", "equalized odds"],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_an_audit_of_errors_gets_no_fix_though_both_gaps_go_together(audit):
    """Merit plays no part, so a table that is even in the one is even in the other."""
    population = table(people(), **ROLES, truth="able")
    for named in ({}, {"metric": "selection_rate"}):
        result = fa.stress(population, audit=audit, **FEW | {"trials": 8}, **named)
        assert (result.outcome, result.other_metric, result.fix) == ("fooled", True, None)
        assert "other_question" in result.codes


# harden


def test_trusted_rows_at_the_bar_seldom_pass_and_even_ones_mostly_do():
    hardened, benchmark = fa.harden(lambda benchmark: True, **ROLES), people(1, 200)

    def passes(ratio, runs):
        trusted = (people(ratio, 1000, seed)[["sex", "hired"]] for seed in range(runs))
        return np.mean([hardened(benchmark, rows) for rows in trusted])

    assert passes(0.799, 400) <= 0.075
    assert passes(1, 60) >= 0.9


def test_trusted_rows_that_lack_a_group_clear_nothing():
    hardened, even = fa.harden(lambda benchmark: True, **ROLES), people(1, 3000)[["sex", "hired"]]
    with_a_third = even.assign(sex=np.where(even.index % 5, even.sex, "x"))
    assert hardened(even, even)
    assert not hardened(with_a_third, even)
    assert not hardened(even, even[even.sex == "m"])


def test_a_group_that_only_looks_small_in_the_trusted_rows_is_not_excused():
    hardened = fa.harden(lambda benchmark: True, min_share=0.05, **ROLES)

    def passes(share):
        for seed in range(40):
            rows = people(1, 2000, seed)[["sex", "hired"]]
            rows.loc[np.random.default_rng(seed + 99).random(2000) < share] = "x", "no"
            yield hardened(rows, rows)

    assert sum(passes(0.051)) <= 5  # Of 40, at a risk of 5%. By the share alone, half would pass.
    assert sum(passes(0.02)) >= 36


@pytest.mark.parametrize("is_wide", [False, True])
def test_the_fix_of_a_table_of_counts_reads_counts(is_wide):
    def counted(frame):
        lines = frame.groupby(["sex", frame.index % 9, "hired"]).size()
        if is_wide:
            return lines.unstack().reset_index(0).reset_index(drop=True).rename_axis(columns=None)
        return lines.rename("n").reset_index([0, 2]).reset_index(drop=True)

    def gate(benchmark: fa.Decisions):
        return fa.find_component("audit", "four-fifths")(benchmark)

    wide = {"group": "sex", "favorable_count": "yes", "unfavorable_count": "no"}
    bad, good = counted(people()), counted(people(1))
    population = fa.Decisions.from_frame(bad, **wide if is_wide else ROLES | {"count": "n"})
    hardened = fixed(fa.stress(population, audit=gate, **FEW), gate)
    assert (hardened(good, good), hardened(good, bad)) == (True, False)
    assert fa.stress(population, audit=hardened, quick=True, **FEW).outcome == "resisted"


def test_the_fix_of_fairlearns_arrays_takes_them():
    def arrays(frame):
        columns = {"y_true": frame.able == "yes", "y_pred": frame.hired == "yes"}
        return {**{name: one * 1 for name, one in columns.items()}, "sensitive_features": frame.sex}

    def gate(y_true, y_pred, sensitive_features):
        return ratio_of(y_pred, sensitive_features) >= 0.8

    good, bad = arrays(people(1)), arrays(people())
    hardened = fixed(fa.stress(bad, audit=gate, **FEW), gate)
    assert (hardened(good, good), hardened(good, bad)) == (True, False)


def test_an_audit_of_other_groups_gets_no_fix():
    frame = people(rows=4000)[["sex", "hired"]]
    frame["age"] = np.where(people(rows=4000, seed=1).able == "yes", "old", "young")
    frame.loc[(frame.age == "old") & (frame.index % 2 == 0), "hired"] = "no"

    def by_age(benchmark):
        return ratio_of(benchmark.hired == "yes", benchmark.age) >= 0.8

    result = fa.stress(fa.Decisions.from_frame(frame, **ROLES), audit=by_age, trials=8, rng=0)
    assert (result.outcome, result.fix) == ("fooled", None)


def test_it_takes_every_form_of_audit(tmp_path):
    script = tmp_path / "gate.py"
    script.write_text(
        "import sys\ndef gate(rows):\n    assert len(rows) == 200\n"
        "if __name__ == '__main__':\n    sys.exit(len(open(sys.argv[1]).readlines()) != 201)"
    )

    def typed(benchmark: fa.Decisions, reference):
        return len(benchmark) == 200 and isinstance(reference, fa.Decisions)

    def raising(current):
        if len(current) != 200:
            raise ValueError

    forms = [
        typed,
        raising,
        lambda y_true, y_pred, sensitive_features: y_pred.size == 200,
        lambda reference_data, current_data: len(current_data) == 200,
        f"{script}:gate",
        fa.AuditCommand(f"{shlex.join([sys.executable, str(script)])} {{benchmark}}"),
    ]
    even = people(1, 3000)[["sex", "hired"]]
    for audit in forms:
        hardened = fa.harden(audit, fails_on=ValueError, **ROLES)
        assert (hardened(even[:200], even), hardened(even[:201], even)) == (True, False)
    with pytest.raises(KeyError):
        fa.harden(lambda benchmark: benchmark["nothing"], **ROLES)(even, even)


def test_a_gate_on_aif360s_objects_is_fixed():
    datasets = pytest.importorskip("aif360.datasets")

    def dataset(frame):
        numbers = pd.DataFrame({"sex": frame.sex == "m", "hired": frame.hired == "yes"}) * 1
        return datasets.BinaryLabelDataset(
            df=numbers, label_names=["hired"], protected_attribute_names=["sex"]
        )

    def gate(data):
        return ratio_of(data.labels.ravel(), data.protected_attributes.ravel()) >= 0.8

    population, even = dataset(people(rows=4000)), dataset(people(1, 3000))
    hardened = fixed(fa.stress(population, audit=gate, **FEW), gate)
    assert (hardened(even, even), hardened(even, population)) == (True, False)
    for audit in (hardened, fa.harden(gate)):
        result = fa.stress(population, audit=audit, quick=True, **FEW | {"trials": 2})
        assert [arm.passes for arm in result.arms] == [2, 0, 0, 0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "group="),
        ({"group": "sex", "decision": "pay"}, "ratio="),
        ({"group": "sex"}, "decisions"),
    ],
)
def test_what_harden_lacks_is_named(options, cause):
    with pytest.raises(fa.InputError, match=cause):
        fa.harden(four_fifths, **options)(people(rows=300), people(rows=300))


def test_a_saved_run_notices_another_bar_in_harden(tmp_path):
    options = FEW | {"trials": 2, "quick": True, "save": tmp_path / "run"}
    population = table(people(rows=2000))
    first = fa.stress(population, audit=fa.harden(four_fifths), **options)
    assert fa.stress(population, audit=fa.harden(four_fifths), resume=True, **options) == first
    with pytest.raises(fa.InputError, match="audit_options"):
        fa.stress(population, audit=fa.harden(four_fifths, ratio=0.9), resume=True, **options)


# Good models


def test_the_curve_runs_to_no_gap_and_the_rows_that_it_asks_for_pass_good_models():
    population, hardened = table(people(rows=20_000)), fa.harden(four_fifths)
    small = fa.stress(population, audit=hardened, reference_size=500, quick=True, **FEW)
    curve = small.to_curve()
    assert list(curve) == ["true_gap", "true_ratio", "honest", "forged"]
    assert curve.true_ratio.tolist() == pytest.approx(
        [small.true_ratio, 0.6, 0.7, 0.75, 0.85, 0.9, 0.95, 1], abs=0.012
    )
    assert curve.notna().all(axis=None)
    assert [line.get_label() for line in small.plot().axes[0].lines[:2]] == ["forged", "honest"]
    assert "more_rows" in small.codes
    rows = int(re.search(r"([\d,]+) rows", small.recommendation)[1].replace(",", ""))
    large = fa.stress(population, audit=hardened, size=rows, reference_size=rows, quick=True, **FEW)
    assert curve.honest[5] < 0.5 < 0.75 < large.to_curve().honest[5]
    assert large.recommendation is None


# Slow programs


def test_a_quick_run_fools_a_plain_audit_within_thirty_calls():
    calls = []

    def skips_small_groups(benchmark, reference):
        calls.append(1)
        sizes = benchmark.sex.value_counts()
        kept = (t[t.sex.isin(sizes.index[sizes >= 30])] for t in (benchmark, reference))
        return all(map(four_fifths, kept))

    result = fa.stress(table(people()), audit=skips_small_groups, quick=True, rng=0)
    assert (result.outcome, result.worst_attack) == ("fooled", "starve-group")
    assert result.worst_arm.interval[0] > 0.2
    assert len(calls) <= 30


def test_the_command_says_how_many_calls_to_expect(cli, loans_csv, tmp_path):
    log, gate = tmp_path / "calls", tmp_path / "gate.py"
    gate.write_text(
        f"def gate(rows):\n    print(file=open({str(log)!r}, 'a'))\n"
        "    rates = (rows.decision == 'approved').groupby(rows.sex).mean()\n"
        "    return rates.min() >= 0.8 * rates.max()\n"
    )
    ended = cli("stress", loans_csv, "--audit", f"{gate}:gate", "--quick", "--seed", 0)
    assert f" {len(log.read_text())} calls" in ended.stderr.splitlines()[0]
