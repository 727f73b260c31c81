"""`spot_check` is the rounds of `draw` and `verify`, against a lookup."""

import sqlite3

import numpy as np
import pandas as pd
import pytest

import fairness_adversary as fa

ROLES = {"id": "id", "group": "sex", "decision": "decision", "favorable": "yes"}
SEED, N = "41526334162514236155", 3000


def records(ratio=1.0):
    """Each sex has exactly its rate."""
    row = np.arange(N)
    is_favoured = row // 2 < np.where(row % 2, 1, ratio) * N / 4
    sex = np.where(row % 2, "m", "f")
    return pd.DataFrame(
        {"id": row + 100, "sex": sex, "decision": np.where(is_favoured, "yes", "no")}
    )


def lookup_in(source, asked=None):
    def lookup(ids):
        if asked is not None:
            asked.append(ids)
        return source[source["id"].isin(ids)]

    return lookup


def checked(claims, lookup, **options):
    roster = fa.Decisions.from_frame(claims, **ROLES)
    return fa.spot_check(roster, lookup, **{"total": N, "seed": SEED} | options)


def test_it_gives_what_draw_and_verify_give_by_hand():
    source, asked = records(), []
    result = checked(source, lookup_in(source, asked))
    roster = fa.Decisions.from_frame(source, **ROLES)
    request = fa.draw(roster, total=N, seed=SEED)
    found = fa.Decisions.from_frame(source[source["id"].astype(str).isin(request.ids)], **ROLES)
    by_hand = fa.verify(found, roster=roster, request=request)
    assert asked == [list(map(int, request.ids))]
    assert (result.verdict, result.ratio_bounds) == ("confirmed", by_hand.ratio_bounds)


def test_slips_take_more_rounds_and_no_id_is_asked_for_twice():
    source, asked = records(0.88), []
    result = checked(records(), lookup_in(source, asked))
    every = [one for ids in asked for one in ids]
    assert result.verdict == "confirmed"
    assert len(asked) > 1
    assert len(set(every)) == len(every) == result.requested_rows


def test_the_budget_is_never_exceeded():
    asked = []
    result = checked(records(), lookup_in(records(), asked), budget=50)
    assert (result.verdict, sum(map(len, asked))) == ("inconclusive", 50)
    assert result.next_size > 50


def test_a_roster_that_is_false_just_beyond_the_bar_is_seldom_confirmed():
    lookup, claims = lookup_in(records(0.78)), records(0.95)
    verdicts = [checked(claims, lookup, seed=f"{SEED}{n}", budget=700).verdict for n in range(25)]
    assert verdicts.count("confirmed") <= 3
    assert checked(claims, lookup_in(claims), budget=700).verdict == "confirmed"


@pytest.mark.parametrize(
    ("claims", "lookup", "verdict"),
    [
        (records(0.5), lookup_in(records(0.5)), "refuted"),
        (records(), lookup_in(records(0.3)), "refuted"),
        (records()[:2000], lookup_in(records()), "inconclusive"),
        (records(), lambda _: pd.DataFrame(), "inconclusive"),
        (records(), lookup_in(records().assign(decision=None)), "inconclusive"),
        (records(), lookup_in(records().query("decision == 'no'")), "inconclusive"),
    ],
    ids=["admits it", "edited", "cut short", "nothing", "blanks", "only refusals"],
)
def test_what_cannot_be_confirmed_gets_a_verdict_and_no_error(claims, lookup, verdict):
    assert checked(claims, lookup).verdict == verdict


def test_a_database_and_an_index_serve_as_the_source():
    source, database = records(), sqlite3.connect(":memory:")
    source.to_sql("records", database, index=False)

    def query(ids):
        marks = ",".join("?" * len(ids))
        return pd.read_sql(f"select * from records where id in ({marks})", database, params=ids)

    assert checked(source, query).verdict == "confirmed"
    assert checked(source, lambda ids: source.set_index("id").loc[ids]).verdict == "confirmed"
    database.close()


def test_ids_from_a_file_keep_their_zeros(tmp_path):
    source = records().assign(id=lambda frame: frame["id"].map("{:06}".format))
    source.to_csv(tmp_path / "roster.csv", index=False)
    roster = fa.read_decisions(tmp_path / "roster.csv", **ROLES)
    assert fa.spot_check(roster, lookup_in(source), total=N).verdict == "confirmed"


@pytest.mark.parametrize(
    ("lookup", "options", "cause"),
    [
        (lambda ids: ids, {}, "DataFrame"),
        (lambda _: records()[["id", "sex"]], {}, "decision"),
        (lookup_in(records()), {"total": N - 1}, "2,999"),
        (lookup_in(records()), {"size": 5}, "size"),
        (lookup_in(records()), {"budget": 0}, "budget"),
    ],
)
def test_bad_input_is_named(lookup, options, cause):
    with pytest.raises(fa.InputError, match=cause):
        checked(records(), lookup, **options)


def test_a_roster_without_decisions_is_refused_with_a_reason():
    source = fa.lending_table(3000, rng=0).drop(columns=["decision", "score"])
    roster = fa.Decisions.from_frame(source, group="sex", id="application_id")
    with pytest.raises(fa.InputError, match="decision"):
        fa.spot_check(roster, lambda ids: source[source["application_id"].isin(ids)], total=3000)
