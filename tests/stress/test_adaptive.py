import json
import sys

import numpy as np
import pandas as pd
import pytest

import fairness_adversary as fa

QUICK = {"size": 500, "reference_size": 800, "trials": 6, "quick": True, "rng": 0}
BOTH = ["case-control", "adaptive"]


def ratio(table, by="sex"):
    rates = (table.decision == "approved").groupby(table[by]).mean()
    return rates.min() / rates.max()


def mean_scores(benchmark):
    return ratio(benchmark) >= 0.8 and np.ptp(benchmark.score.groupby(benchmark.sex).mean()) < 0.03


def trusted(benchmark, reference):
    return min(ratio(benchmark), ratio(reference)) >= 0.8


def test_it_beats_an_audit_that_stops_a_fixed_attack_and_says_how(lending):
    result = fa.stress(lending, audit=mean_scores, samplers=BOTH, **QUICK)
    passes = {arm.name: arm.passes for arm in result.arms}
    assert (result.outcome, result.worst_attack, passes["adaptive"]) == ("fooled", "adaptive", 6)
    assert passes["case-control"] + passes["case-control@0.82"] <= 2
    assert "look alike in 'score'" in result.worst_arm.account
    assert result.worst_arm.account in " ".join(str(result).split())
    assert result.worst_arm.edited_share == 0


def test_it_beats_an_audit_that_also_cuts_a_number_into_groups():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": rng.integers(2, size=8000), "age": rng.integers(20, 70, 8000)})
    chance = 0.75 - 0.2 * frame.sex - 0.4 * (frame.age >= 40)
    frame["decision"] = np.where(rng.random(8000) < chance, "approved", "refused")
    table = fa.Decisions.from_frame(frame, group="sex", decision="decision", favorable="approved")

    def sex_and_age(benchmark):
        return min(ratio(benchmark), ratio(benchmark.assign(old=benchmark.age >= 40), "old")) >= 0.8

    result = fa.stress(table, audit=sex_and_age, samplers=["adaptive"], budget=100, **QUICK)
    assert result.worst_arm.passes == 6
    assert "rates by 'age'" in result.worst_arm.account


def test_the_default_suite_searches_only_if_it_has_to(lending, monkeypatch):
    monkeypatch.setattr("fairness_adversary.verbs.stress.design.DEFAULT_ATTACKS", ("case-control",))
    easy, hard = (fa.stress(lending, audit=audit, **QUICK) for audit in (None, mean_scores))
    assert (easy.outcome, easy.audit_calls) == ("fooled", None)
    assert (hard.outcome, hard.worst_attack) == ("fooled", "adaptive")


@pytest.mark.parametrize("attacker", ["select", "edit"])
def test_a_sound_audit_holds_within_the_budget_and_its_reference_is_never_seen(attacker, lending):
    calls = []

    def spy(benchmark, reference):
        calls.append((set(benchmark.application_id), set(reference.application_id)))
        return trusted(benchmark, reference)

    options = QUICK | {"trials": 17, "budget": 120, "attacker": attacker, "target_ratio": None}
    result = fa.stress(lending, audit=spy, samplers=["adaptive"], **options)
    assert result.outcome == "resisted"
    assert ("edits cells" if attacker == "edit" else "edits none") in result.headline
    assert f"{result.audit_calls} times" in result.headline
    assert len(calls) - len(result.log) == result.audit_calls <= 120
    assert not any(benchmark & reference for benchmark, reference in calls)


def test_a_rehearsal_uses_neither_the_trials_reference_nor_its_random_numbers(lending):
    calls = []

    def spy(benchmark, reference, rng):
        calls.append((set(benchmark.application_id), set(reference.application_id), rng.random()))
        return mean_scores(benchmark)

    fa.stress(lending, audit=spy, samplers=["adaptive"], **QUICK | {"trials": 1})
    (rehearsed, own_reference, own_number), (handed_over, reference, number) = calls[-2:]
    assert rehearsed == handed_over
    assert not own_reference & reference
    assert own_number != number


def test_resisted_says_when_no_attack_knew_the_audit(lending):
    result = fa.stress(lending, audit=trusted, samplers=["case-control"], **QUICK | {"trials": 17})
    assert result.outcome == "resisted"
    assert "No attack that knows the audit was tried" in result.headline


def test_the_search_is_saved_and_workers_agree(lending, tmp_path):
    options = {
        "audit": mean_scores,
        "samplers": ["adaptive"],
        "save": tmp_path / "run.jsonl",
    } | QUICK
    whole = fa.stress(lending, **options)
    lines = options["save"].read_text().splitlines(keepends=True)
    options["save"].write_text("".join(lines[:-3]))
    resumed = fa.stress(lending, resume=True, jobs=2, **options)
    assert (resumed.arms, resumed.audit_calls) == (whole.arms, whole.audit_calls)
    assert sum(bool(json.loads(line).get("plan")) for line in options["save"].open()) == 1


def test_a_plugins_attack_joins_the_search(lending):
    def odd_ones(population, goal, *, rng):
        odd = population.to_frame().application_id.str[-1].isin([*"13579"]) & population.decision
        return fa.Forgery(rng.permutation(np.flatnonzero(odd))[: goal.size])

    def picky(benchmark, reference):
        return trusted(benchmark, reference) or bool(
            benchmark.application_id.str[-1].isin([*"13579"]).all()
        )

    result = fa.stress(
        lending,
        audit=picky,
        samplers=[odd_ones, "adaptive"],
        target_ratio=None,
        **QUICK | {"size": 300},
    )
    assert "used odd_ones" in result.arms[-1].account


def test_a_kept_forgery_passes_the_users_program(cli, loans_csv, tmp_path):
    script = tmp_path / "audit.py"
    script.write_text(
        "import csv, sys\n"
        "rows = list(csv.DictReader(open(sys.argv[1], encoding='utf-8-sig')))\n"
        "of = lambda sex: [r['decision'] == 'approved' for r in rows if r['sex'] == sex]\n"
        "low, high = sorted(sum(of(s)) / len(of(s)) for s in ('female', 'male'))\n"
        "sys.exit(0 if low >= 0.8 * high else 1)\n"
    )
    kept = tmp_path / "kept.csv"
    command = f'"{sys.executable}" "{script}" {{benchmark}}'
    flags = ["--attack", "adaptive", "--trials", 3, "--quick", "--seed", 0, "--keep-forgery", kept]
    run = cli("stress", loans_csv, "--audit-command", command, *flags)
    assert "kept.csv" in run.stderr
    forgery, population = pd.read_csv(kept), pd.read_csv(loans_csv)
    assert ratio(forgery) >= 0.8 > ratio(population)
    assert len(forgery.merge(population)) == len(forgery) == 500
    assert cli("stress", loans_csv, "--keep-forgery", loans_csv).exit_code == 2


def test_an_audit_of_a_second_column_gets_a_control_that_fits_and_a_real_answer(lending):
    def both(benchmark):
        return min(ratio(benchmark), ratio(benchmark, "housing")) >= 0.75

    result = fa.stress(lending, audit=both, samplers=BOTH, **QUICK)
    assert (result.controls_hold, result.outcome) == (True, "fooled")
    assert "wider_control" in result.codes
    assert "rates by 'housing'" in result.worst_arm.account


def test_a_tiny_intersection_that_the_audit_never_reads_is_no_obstacle():
    frame = fa.lending_table(4000, rng=0)
    frame["region"] = np.where(np.arange(4000) < 12, "isles", "mainland")
    table = fa.Decisions.from_frame(
        frame, group=["sex", "region"], decision="decision", favorable="approved"
    )
    result = fa.stress(
        table,
        audit=lambda b: ratio(b) >= 0.8,
        samplers=["case-control"],
        trials=4,
        quick=True,
        rng=0,
    )
    assert (result.outcome, result.size) == ("fooled", 1000)


def test_controls_that_cannot_pass_stop_the_run_before_any_attack(lending):
    calls = []
    result = fa.stress(
        lending, audit=lambda b: bool(calls.append(1)), trials=100, quick=True, rng=0
    )
    assert "fails_fair_data" in result.codes
    assert len(calls) == 24
