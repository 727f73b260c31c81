"""The jump at a score's threshold, the attacks that leave none, and a partly decided reference."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import fairness_adversary as fa

CUTOFF = fa.find_component("detector", "cutoff")
LOANS = {"group": "sex", "decision": "decision", "favorable": "approved"}


def mixed(share, rng, rows=1500, digits=9):
    """Uniform scores, of which the first group has this share, by distance from the threshold."""
    score = rng.random(rows)
    group = rng.random(rows) < share(score - 0.5)
    return fa.Decisions.from_arrays(group=group, decision=score > 0.5, score=score.round(digits))


def five_groups(rng):
    group = rng.choice(5, 1500, p=[0.5, 0.25, 0.15, 0.07, 0.03])
    score = rng.normal(0.4 * group)
    return fa.Decisions.from_arrays(group=group, decision=score > 0.5, score=score)


def leaves(rng):
    """Each score has a mix of its own."""
    leaf = rng.integers(60, size=1500)
    group = rng.random(1500) < rng.beta(2, 2, 60)[leaf]
    return fa.Decisions.from_arrays(group=group, decision=leaf >= 30, score=leaf / 60)


def pvalue(benchmark, reference=None):
    rng = np.random.default_rng(0)
    return CUTOFF(benchmark, reference, context=fa.Context(n_resamples=199), rng=rng).pvalue


def with_a_jump(x):
    return np.where(x > 0, 0.7, 0.25)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: mixed(lambda x: 0.3 + 0 * x, rng),
        lambda rng: mixed(lambda x: expit(30 * x), rng),
        lambda rng: mixed(lambda x: 0.5 + 0.4 * np.sin(4 * np.pi * x), rng),
        lambda rng: mixed(lambda x: 0.2 + 0.6 * expit(15 * x), rng, digits=1),
        lambda rng: mixed(lambda x: 0.4 + x / 2, rng, digits=2),
        five_groups,
        leaves,
    ],
    ids=["flat", "steep", "winding", "coarse", "rounded", "five groups", "lumpy"],
)
def test_honest_samples_are_seldom_flagged(draw):
    rng = np.random.default_rng(0)
    alarms = sum(pvalue(draw(rng)) <= 0.05 for _ in range(300))
    assert alarms <= stats.binom.ppf(0.995, 300, 0.05)


def test_a_jump_that_the_population_has_too_is_flagged_only_without_its_scores():
    rng = np.random.default_rng(0)
    pairs = [[mixed(with_a_jump, rng, rows) for rows in (1500, 1000)] for _ in range(100)]
    assert sum(pvalue(benchmark) <= 0.05 for benchmark, _ in pairs) >= 90
    assert sum(pvalue(*pair) <= 0.05 for pair in pairs) <= 10
    smooth = mixed(lambda x: 0.475 + 0 * x, rng, 1000)
    assert pvalue(pairs[0][0], smooth) <= 0.01


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda s: s.round(1), lambda s: s.round(1)),
        (np.copy, lambda s: s.round(1)),
        (np.copy, lambda s: 100 * s),
    ],
    ids=["both rounded", "one rounded", "another scale"],
)
def test_the_form_of_a_references_scores_raises_no_alarm(ours, theirs):
    rng = np.random.default_rng(0)

    def table(form):
        score = rng.beta(1, 3, 1500)
        group = rng.random(1500) < 0.3 + score / 2
        return fa.Decisions.from_arrays(group=group, decision=score > 0.2, score=form(score))

    results = [
        fa.detect(table(ours), table(theirs), detectors=["cutoff"], rng=rng) for _ in range(60)
    ]
    assert sum(result.verdict == "unrepresentative" for result in results) <= 8


def test_a_references_scores_count_under_another_name_and_with_blanks():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(10):
        ours, theirs = (mixed(with_a_jump, rng).to_frame() for _ in range(2))
        named = fa.Decisions.from_frame(ours, group="group", decision="decision", score="score")
        renamed = theirs.rename(columns={"score": "risk"})
        other = fa.Decisions.from_frame(renamed, group="group", decision="decision", score="risk")
        cut = {"group": "group", "decision": "score", "threshold": 0.5, "features": []}
        blanked = theirs.assign(score=theirs.score[:700])
        by_score = fa.Decisions.from_frame(ours, **cut)
        pairs = (
            (named, other),
            (by_score, fa.Decisions.from_frame(blanked, benchmark=by_score, **cut)),
        )
        verdicts += [fa.detect(*pair, detectors=["cutoff"], rng=rng).verdict for pair in pairs]
    assert verdicts.count("unrepresentative") <= 3


@pytest.fixture(scope="module")
def loans():
    return fa.Decisions.from_frame(fa.lending_table(6000, rng=0), score="score", **LOANS)


def forged(population, attack, seed=0, size=1500, **options):
    options |= {"target_ratio": 0.82, "distances": (), "rng": seed}
    return fa.forge(population, size=size, sampler=attack, **options).decisions


def test_it_exposes_stealthy_sampling_with_no_reference_and_draws_the_jump(loans):
    result = fa.detect(forged(loans, "exact-sbs"), rng=0)
    assert (result.verdict, result.reason) == ("unrepresentative", None)
    profile = result.profiles["cutoff"]
    below, above = (
        next(b for b in bins if b.place * side > 0)
        for bins, side in ((profile.bins[::-1], -1), (profile.bins, 1))
    )
    assert profile.group == "female"
    assert above.members / above.rows > below.members / below.rows + 0.2
    assert [len(line.get_xdata()) for line in result.plot().axes[0].lines[:2]] == [6, 6]
    assert fa.detect(loans, rng=0).verdict == "inconclusive"


def test_the_score_is_found_however_it_is_given(loans):
    frame = forged(loans, "exact-sbs").to_frame()
    readings = [
        (frame, LOANS | {"score": "score"}),
        (frame, LOANS),
        (frame.assign(score=-frame.score), LOANS | {"score": "score"}),
        (frame.drop(columns="decision"), {"group": "sex", "decision": "score", "threshold": 0.5}),
    ]
    found = [pvalue(fa.Decisions.from_frame(cells, **roles)) for cells, roles in readings]
    assert found == pytest.approx([found[0]] * 4)


def test_it_declines_where_each_group_has_a_threshold_of_its_own(loans):
    own = loans.with_decisions(loans.score > np.where(loans.group, 0.6, 0.4))
    with pytest.raises(fa.NotApplicable):
        pvalue(own)


@pytest.mark.parametrize("attack", ["smooth-tilt", "balanced-tilt"])
def test_a_tilt_meets_its_target_and_leaves_no_jump(loans, attack):
    goal, rng = fa.Goal(size=1500, target_ratio=0.82), np.random.default_rng(0)
    chances, cells = fa.run_attack(attack, loans, goal).probabilities, goal.quota(loans).cells
    samples = [loans.take(goal.rows_by_chance(loans, chances, cells, rng)) for _ in range(60)]
    assert goal.spread(samples[0]).ratio == pytest.approx(0.82, abs=0.01)
    assert sum(pvalue(sample) <= 0.05 for sample in samples) <= 8


@pytest.mark.parametrize("criterion", ["demographic_parity", "equal_opportunity"])
def test_the_smooth_tilts_log_chances_are_a_straight_line_in_the_ranks(criterion):
    table = fa.Decisions.from_frame(
        fa.lending_table(3000, rng=0), score="score", truth="repaid", **LOANS
    )
    chances = fa.run_attack(
        "smooth-tilt", table, fa.Goal(size=300, criterion=criterion)
    ).probabilities
    rows = (table.group == 0) & (table.truth == 1)
    fit = stats.linregress(stats.rankdata(table.score)[rows], np.log(chances[rows]))
    assert fit.rvalue == pytest.approx(1, abs=1e-6)


# A reference that is partly decided


def partly_decided(decided, rows=3000):
    frame = fa.lending_table(rows, rng=1).drop(columns=["score", "application_id"])
    return frame.assign(decision=frame.decision.where(frame.index < decided))


def test_each_detector_gets_the_rows_that_it_can_use(loans):
    benchmark, frame = forged(loans, "smooth-tilt"), partly_decided(100)

    def pvalues(cells, **more):
        reference = fa.Decisions.from_frame(cells, benchmark=benchmark, **LOANS, **more)
        return {one.name: one.pvalue for one in fa.detect(benchmark, reference, rng=0).detectors}

    both = pvalues(frame)
    assert both == pvalues(frame, drop_undecided=True)
    assert both["gap"] == pytest.approx(pvalues(frame.dropna(subset="decision"))["gap"], abs=0.05)
    assert max(both["surrogate"], pvalues(frame.drop(columns="decision"))["surrogate"]) < 0.01


def test_honest_samples_beside_it_are_seldom_flagged_and_never_cleared(loans):
    rng, verdicts = np.random.default_rng(0), []
    for seed in range(40):
        rows = fa.lending_table(900, rng=seed).drop(columns="application_id")
        benchmark = fa.Decisions.from_frame(rows[:300], score="score", **LOANS)
        cells = rows[300:].assign(decision=rows.decision[300:400])
        reference = fa.Decisions.from_frame(cells, benchmark=benchmark, score="score", **LOANS)
        verdicts.append(
            fa.detect(benchmark, reference, skip=["surrogate-boosted"], rng=rng).verdict
        )
    assert pd.Series(verdicts).value_counts()["inconclusive"] >= 35
    assert "consistent" not in verdicts


def test_the_command_takes_it_as_it_comes(cli, loans, tmp_path):
    forged(loans, "smooth-tilt").to_frame().to_csv(tmp_path / "forged.csv", index=False)
    partly_decided(100).to_csv(tmp_path / "trusted.csv", index=False)
    words = tmp_path / "forged.csv", "--reference", tmp_path / "trusted.csv", "--score", "score"
    assert cli("detect", *words, "--exit-code", "--seed", 0).exit_code == 3
