"""The draw, the request, the rounds, the result and the two commands."""

import dataclasses
import hashlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fairness_adversary as fa
from audits import SEED, audit, counts, edited, hiring, read
from fairness_adversary.cli import app

EQUAL = hiring(F=(1000, 500), M=(1000, 500))
ROSTER = read(EQUAL)
COLUMNS = ["--id", "id", "--group", "sex", "--decision", "hired"]


def rows_for(ids, frame=EQUAL):
    return frame.set_index("id").loc[list(ids)].reset_index()


def verified(frame, request, **options):
    return fa.verify(read(frame), roster=ROSTER, request=request, **{"total": 2000} | options)


def test_the_order_is_ascending_sha256_and_a_larger_size_extends_it():
    ids = ["007", "7", "a,b", "Zoë", "名前", *map(str, range(100, 70_000))]
    order = sorted(ids, key=lambda one: hashlib.sha256(f"würfel 4,{one}".encode()).hexdigest())
    for size in (1, 40, len(ids)):
        assert fa.draw(ids, seed="würfel 4", size=size).ids == tuple(order[:size])


def test_without_a_seed_each_draw_gets_its_own():
    first, second = fa.draw(ROSTER), fa.draw(ROSTER)
    assert first.ids != second.ids and fa.draw(ROSTER, seed=first.seed).ids == first.ids


@pytest.mark.parametrize("options", [{}, {"gap": 0.05}, {"alpha": 0.01}, {"min_share": 0.01}])
@pytest.mark.parametrize("scale", [1, 50])
def test_the_default_size_is_the_least_that_confirms(options, scale):
    truth = hiring(F=(20 * scale, 10 * scale), M=(30 * scale, 15 * scale))
    result = audit(truth, **options)
    assert result.verdict == "confirmed"
    fewer = audit(truth, size=result.requested_rows - 1, **options)
    assert fewer.verdict == "inconclusive" and fewer.next_size >= result.requested_rows


def test_the_headline_asks_for_an_unfinished_round_to_be_finished():
    request = fa.draw(ROSTER, seed=SEED, size=300)
    advice = "yet to check the last rows"
    assert advice in verified(rows_for(request.ids[:66]), request).headline
    assert advice not in verified(rows_for(request.ids[66:]), request).headline


def test_a_roster_that_misses_the_bar_is_refuted_at_once():
    truth = hiring(F=(2500, 1999), M=(2500, 2500))
    with pytest.raises(
        fa.InputError, match=r"own figures miss the bar.*'F' \(2,500 rows.*0\.799\."
    ):
        audit(truth)
    result = audit(truth, size=1)
    assert result.verdict == "refuted" and "own figures miss the bar" in result.headline


@pytest.mark.parametrize(
    ("truth", "cause"),
    [(hiring(F=(50, 20)), "no two groups"), (hiring(F=(50, 0), M=(50, 0)), "ratio is undefined")],
)
def test_a_roster_with_nothing_to_compare_says_so(truth, cause):
    with pytest.raises(fa.InputError, match=cause):
        audit(truth)
    assert audit(truth, size=100).verdict == "inconclusive"


def test_a_skipped_row_and_a_typo_are_listed_and_the_next_round_confirms():
    request = fa.draw(ROSTER, seed=SEED, total=2000)
    typo = rows_for(request.ids).query("sex == 'F' and hired == 1")["id"].iloc[0]
    skipped = next(one for one in request.ids[30:] if one != typo)
    found = edited(EQUAL, f"id == '{typo}'", 1, hired=0)

    def check(drawn):
        return verified(rows_for(drawn.ids, found).query(f"id != '{skipped}'"), drawn)

    result = check(request)
    assert (result.verdict, result.withheld) == ("inconclusive", (skipped,))
    assert [dataclasses.astuple(d) for d in result.discrepancies] == [
        (typo, "decision", "favourable", "unfavourable")
    ]
    assert check(fa.draw(ROSTER, seed=SEED, size=result.next_size)).verdict == "confirmed"


def test_ids_alone_confirm_in_rounds():
    truth, size = hiring(F=(4000, 2000), M=(6000, 3000)), None
    for _ in range(8):
        result = audit(truth, truth["id"], size=size)
        if not (size := result.next_size):
            break
    assert result.verdict == "confirmed" and result.ids_alone and result.requested_rows < 3000


def test_rows_that_were_not_requested_are_not_used():
    request, other = (fa.draw(ROSTER, seed=SEED, size=n) for n in (20, 900))
    exact, eager = verified(rows_for(request.ids), request), verified(rows_for(other.ids), request)
    assert eager.evidence == exact.evidence and eager.verdict == "inconclusive"
    assert eager.unrequested == other.ids[20:] and "rows_unrequested" in eager.codes


def test_rows_of_another_seed_confirm_nothing():
    request, other = (fa.draw(ROSTER, seed=seed, size=200) for seed in (SEED, "another"))
    result = verified(rows_for(other.ids), request)
    assert result.verdict == "inconclusive" and len(result.withheld) > 150


def test_a_request_that_is_edited_or_of_another_seed_is_refused():
    request = fa.draw(ROSTER, seed=SEED)
    spare = next(one for one in EQUAL["id"] if one not in request.ids)
    for changes in (
        {"seed": "another"},
        {"ids": (spare, *request.ids[1:])},
        {"ids": request.ids[1:]},
    ):
        with pytest.raises(fa.InputError, match="edited, or drawn with another seed"):
            verified(EQUAL, dataclasses.replace(request, **changes))


@pytest.mark.parametrize("change", [{"hired": 0}, {"sex": "M"}, {"id": "new"}])
def test_a_roster_that_has_changed_is_refused(change):
    roster = read(edited(EQUAL, "id == 'r7'", 1, **change))
    with pytest.raises(fa.InputError, match="roster has changed"):
        fa.verify(ROSTER, roster=roster, request=fa.draw(ROSTER), total=2000)


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        (["a", "b", "a"], "'a' in rows 1 and 3"),
        (["a", " "], "no id"),
        (["a", None], "no id"),
        ("ab", "sequence"),
    ],
)
def test_repeated_or_blank_ids_are_refused(ids, cause):
    with pytest.raises(fa.InputError, match=cause):
        fa.draw(ids)
    with pytest.raises(fa.InputError, match="in rows 1 and 2"):
        fa.draw(ROSTER.take([0, 0, 1]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"total": None}, "source that you trust"),
        ({"totals": counts(F=1000, M=1001)}, "add up to 2,001"),
        ({"totals": counts(Female=1000, M=1000)}, "no count for 'F'"),
        ({"totals": counts(F=1990, M=10)}, "totals count 10"),
        ({"ratio": 0.9, "gap": 0.1}, "not both"),
        ({"criterion": "equal_opportunity"}, "truth column"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(fa.InputError, match=cause):
        verified(EQUAL, fa.draw(ROSTER, seed=SEED), **options)


def test_a_known_record_that_the_roster_lacks_blocks_confirmed():
    assert audit(EQUAL, verifying={"known": ["r1", "r2"]}).verdict == "confirmed"
    result = audit(EQUAL, verifying={"known": ["r1", "r01"]})
    assert (result.verdict, result.next_size, result.known_missing) == (
        "inconclusive",
        None,
        ("r01",),
    )


def test_the_all_clear_says_what_it_rests_on():
    stated = {"total_source": "the annual return", "checked_by": "organisation", "ratio": 0.7}
    headline = audit(EQUAL, verifying=stated).headline
    for words in (
        "2,000 records from the annual return",
        SEED,
        "not against edits",
        "another ratio",
    ):
        assert words in headline
    assert "only if you checked the rows at the source" in audit(EQUAL).headline


def test_results_read_back_and_show_themselves(tmp_path):
    marked = EQUAL.assign(id="<b>" + EQUAL["id"])
    result = audit(edited(marked, "hired == 1", 300, hired=0), marked, gap=0.1, size=40)
    for one in (result, fa.draw(read(marked))):
        (tmp_path / "result.json").write_text(one.to_json())
        assert fa.load_result(tmp_path / "result.json") == one
        assert "&lt;b&gt;r" in one.to_html() and "<b>r" not in one.to_html()
        assert len(one.to_frame()) > 1 and "<b>r" in str(one)
    line = result.plot().axes[0].lines[0]
    assert list(line.get_xdata()) == [point.rows for point in result.evidence]
    assert line.get_ydata()[0] == pytest.approx(np.log10(max(result.evidence[0].to_confirm, 0.01)))


def test_an_id_that_is_a_formula_is_written_only_as_text(tmp_path):
    request = fa.draw(["=1+1", "-5"], size=2)
    with pytest.raises(fa.InputError, match="as a formula"):
        request.save(tmp_path / "request.csv")
    request.save(tmp_path / "request.xlsx")
    assert (
        tuple(pd.read_excel(tmp_path / "request.xlsx", dtype=str, engine="openpyxl")["id"])
        == request.ids
    )


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    EQUAL.to_csv("roster.csv", index=False)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def draw_file(run, *flags):
    done = run("draw", "roster.csv", "--out", "request.csv", *flags)
    assert done.exit_code == 0, done.output
    return list(pd.read_csv("request.csv", dtype=str)["id"])


def verify_file(run, frame, *flags):
    frame.to_csv("checked.csv", index=False)
    files = "checked.csv", "--roster", "roster.csv", "--request", "request.csv"
    return run("verify", *files, "--exit-code", *flags)


def test_the_commands_run_an_audit_in_rounds(run, tmp_path):
    first = draw_file(run, *COLUMNS, "--gap", 0.1, "--size", 30)
    done = verify_file(run, rows_for(first), "--total", 2000, "--json")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["measure"], result["bar"]) == (4, "gap", 0.1)

    second = draw_file(run, "--size", result["next_size"])
    assert second[:30] == first
    assert verify_file(run, rows_for(second), "--total", 2000, "--html", "page.html").exit_code == 0
    assert "Confirmed" in (tmp_path / "page.html").read_text(encoding="utf-8")
    unequal = rows_for(second).assign(hired=lambda frame: (frame["sex"] == "M").astype(int))
    assert verify_file(run, unequal, "--total", 2000).exit_code == 3
    assert verify_file(run, rows_for(second)).exit_code == 2


def test_a_further_round_keeps_the_question_though_the_columns_are_named_again(run):
    draw_file(run, *COLUMNS, "--ratio", 0.9, "--alpha", 0.01)
    found = rows_for(draw_file(run, *COLUMNS, "--size", 300))
    result = json.loads(verify_file(run, found, "--total", 2000, "--json").stdout)
    assert (result["bar"], result["alpha"]) == (0.9, 0.01)


@pytest.mark.parametrize("change", [(), ("--ratio", 0.7), ("--seed", SEED)])
def test_a_confirmation_names_what_was_changed_between_rounds(run, change):
    draw_file(run, *COLUMNS, "--size", 30)
    draw_file(run, "--size", 60, *change)
    found = rows_for(draw_file(run, "--size", 300))
    result = json.loads(verify_file(run, found, "--total", 2000, "--json").stdout)
    assert result["verdict"] == "confirmed"
    named = re.findall(r"drawn with another (\w+)", result["headline"])
    assert named == [flag.removeprefix("--") for flag in change[:1]]


def test_the_commands_take_ids_alone_totals_and_known_ids(run, tmp_path):
    EQUAL[["id"]].to_csv("roster.csv", index=False)
    (tmp_path / "totals.csv").write_text("sex,people\nF,1000\nM,1000\n")
    (tmp_path / "known.csv").write_text("id\nr5\nr2000\n")
    found = rows_for(draw_file(run, "--id", "id", "--seed", SEED, "--size", 1200))
    flags = *COLUMNS[2:], "--totals", "totals.csv", "--count", "people"
    assert "from totals.csv" in " ".join(verify_file(run, found, *flags).stdout.split())
    assert verify_file(run, found, *flags, "--known", "known.csv").exit_code == 4


def test_a_seed_is_not_used_again_on_a_changed_roster(run):
    draw_file(run, *COLUMNS, "--seed", SEED)
    assert (
        "adds its own risk"
        in run("draw", "roster.csv", "--out", "request.csv", "--seed", "b").output
    )
    EQUAL.iloc[1:].to_csv("roster.csv", index=False)
    done = run("draw", "roster.csv", "--out", "request.csv", "--seed", "b")
    assert done.exit_code == 2 and "needs a new seed" in done.output


@pytest.mark.parametrize(
    ("spell", "mangle", "cause"),
    [
        ("{:06d}".format, lambda one: str(int(one)), "leading zeros"),
        (
            lambda row: str(10**12 + 7_000_003 * row),
            lambda one: f"{int(one):.5E}",
            "rounded long ids",
        ),
        (
            lambda row: str(10**17 + 1009 * row + 1),
            lambda one: one[:15] + "000",
            "rounded long ids",
        ),
        (
            lambda row: f"{row % 12 + 1}-{1850 + row // 12}",
            lambda one: f"Jan-{one[-4:]}",
            "into dates",
        ),
    ],
)
def test_what_a_spreadsheet_did_to_the_ids_is_named(run, spell, mangle, cause):
    truth = EQUAL.assign(id=list(map(spell, range(2000))))
    truth.to_csv("roster.csv", index=False)
    ids = draw_file(run, *COLUMNS, "--seed", SEED)
    found = rows_for(ids, truth)
    saved = found.assign(id=found["id"].map(mangle))
    assert "spreadsheet" in verify_file(run, saved.drop_duplicates("id"), "--total", 2000).output
    saved[["id"]].to_csv("request.csv", index=False)
    done = verify_file(run, found, "--total", 2000)
    assert done.exit_code == 2 and cause in done.output


def test_a_request_that_was_sorted_and_filled_in_still_serves(run):
    found = rows_for(draw_file(run, *COLUMNS)).sort_values("id")
    found.to_csv("request.csv", index=False, sep=";")
    assert verify_file(run, found, "--total", 2000).exit_code == 0


@pytest.mark.parametrize(("text", "cause"), [("id\n", "no ids"), ("id\nr1\n```\n", "Markdown")])
def test_a_list_of_ids_that_is_empty_or_pasted_is_refused(run, tmp_path, text, cause):
    (tmp_path / "ids.csv").write_text(text)
    done = run("draw", "ids.csv", "--id", "id", "--out", "request.csv")
    assert done.exit_code == 2 and cause in done.output


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
def test_the_manual_redoes_the_draw_with_sha256sum(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "verify.md").read_text(encoding="utf-8")
    script, seed = re.search(r'(?s)```sh\n(seed="(.*?)".*?)```', page).groups()
    ids = ["007", "7", "Zoë 1", "%s", *map(r"A\n{}".format, range(10))]
    (tmp_path / "roster.csv").write_bytes("\r\n".join(["id", *ids, ""]).encode())
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert tuple(done.stdout.decode().splitlines()) == fa.draw(ids, seed=seed, size=10).ids


def test_checked_scores_are_split_at_the_threshold_of_the_roster(run, tmp_path):
    scored = EQUAL.assign(hired=np.arange(2000) % 1000)
    scored.to_csv("roster.csv", index=False)
    (tmp_path / "totals.csv").write_text("sex,count\nF,1000\nM,1000\n")
    flags = "--threshold", 500, "--unknown", "hired=-1", "--seed", SEED
    found = rows_for(draw_file(run, *COLUMNS, *flags), scored)
    result = json.loads(verify_file(run, found, "--totals", "totals.csv", "--json").stdout)
    assert result["discrepancies"] == [] and result["verdict"] == "confirmed"
    done = verify_file(run, found, "--total", 2000, "--threshold", 400)
    assert done.exit_code == 2 and "must be the roster's" in done.output
