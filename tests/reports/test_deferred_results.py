"""A result that is worked out when it is read is the same as one that is worked out at once."""

import gc
import pickle
import weakref

import pytest

import fairness_adversary as fa

ROLES = {"group": "sex", "decision": "decision", "favorable": "approved", "id": "application_id"}
SEED = "41526334162514236155"


def loans(rows, seed):
    return fa.Decisions.from_frame(fa.lending_table(rows, rng=seed), **ROLES)


def detected():
    forged = fa.forge(loans(3000, 0), size=600, sampler="case-control", rng=0).decisions
    return fa.detect(forged, loans(1500, 1), quick=True, rng=0)


def spot_checked():
    roster = loans(3000, 0)
    source = roster.to_frame().set_index("application_id")
    return fa.spot_check(roster, lambda ids: source.loc[ids], total=3000, seed=SEED, budget=900)


@pytest.mark.parametrize("make", [detected, spot_checked])
def test_a_verdict_that_clears_nothing_comes_before_the_report(make, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(fa.Decisions, "fingerprint", property(lambda _: pytest.fail("read early")))
        result = make()
        verdict = result.verdict
    assert result.tone != "clear"
    assert result.provenance.inputs[0].fingerprint
    (path := tmp_path / "result.json").write_text(result.to_json())
    assert fa.load_result(path).verdict == verdict
    assert fa.load_result(path).headline == result.headline != ""
    assert pickle.loads(pickle.dumps(make())) == result


def test_a_result_that_was_read_lets_go_of_its_tables():
    forged = fa.forge(loans(3000, 0), size=600, sampler="case-control", rng=0).decisions
    reference = loans(1500, 1)
    result, held = fa.detect(forged, reference, quick=True, rng=0), weakref.ref(reference)
    del reference
    assert held() is not None
    assert result.headline
    gc.collect()
    assert held() is None
