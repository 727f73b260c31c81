"""What the auditor typed is never changed, and `verify` reads it however it was kept."""

import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import fairness_adversary as fa
from audits import SEED, hiring, read
from fairness_adversary.cli import app
from fairness_adversary.tables import read_table

SOURCE = hiring(F=(1000, 500), M=(1000, 500))
DRAW = ["--id", "id", "--group", "sex", "--decision", "hired", "--total", 2000, "--seed", SEED]
each_format = pytest.mark.parametrize("suffix", ["csv", "xlsx"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SOURCE.to_csv("roster.csv", index=False)


def run(*words, status=0):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def draw(name, size, *flags, status=0):
    return run("draw", "roster.csv", "--out", name, "--size", size, *flags, status=status)


def verify(*words, request):
    files = "--roster", "roster.csv", "--request", request
    return json.loads(run("verify", *words, *files, "--json").stdout)


def ids_in(name):
    return read_table(name)[0]["id"].tolist()


def fill_in(name, *below, ids=None):
    rows = SOURCE.set_index("id").loc[ids or ids_in(name)].reset_index()[["id", "sex", "hired"]]
    rows = pd.DataFrame([*rows.to_numpy().tolist(), *below], columns=rows.columns, dtype=object)
    (rows.to_excel if name.endswith("xlsx") else rows.to_csv)(name, index=False)


def contents(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx", "parquet", "json"])
def test_an_unedited_request_grows(suffix):
    draw(name := f"request.{suffix}", 10, *DRAW)
    first = ids_in(name)
    draw(name, 30)
    assert ids_in(name)[:10] == first and len(ids_in(name)) == 30
    assert [path.name for path in fa.worksheets_of(name)] == [name]


@each_format
@pytest.mark.parametrize("flags", [(), ("--overwrite", "--html", "page.html")])
@pytest.mark.parametrize(
    "below",
    [
        [],
        [["* checked against the letters", None, None]],
        [["Total", 100, 48], [None, None, None], [None, "ask HR about r7", None]],
        [["Signed", "the auditor", "in March"], ["Signed", "the auditor", "in April"]],
    ],
    ids=["plain", "footnote", "total", "remarks"],
)
def test_a_later_round_leaves_an_edited_worksheet_alone(suffix, flags, below):
    first, second, third = (f"request{end}.{suffix}" for end in ("", "-round-2", "-round-3"))
    draw(first, 100, *DRAW)
    fill_in(first, *below)
    typed = Path(first).read_bytes()
    assert second in draw(first, 101, *flags).stderr
    fill_in(second)
    draw(second, 400, *flags)
    assert verify(first, second, third, request=first)["checked_rows"] == 101
    fill_in(third)
    draw(first, 20)
    assert Path(first).read_bytes() == typed
    assert [path.name for path in fa.worksheets_of(first)] == [first, second, third]

    result = verify(third, first, second, request=first)
    at_once = fa.draw(read(SOURCE), total=2000, seed=SEED, size=400)
    found = read(SOURCE[SOURCE["id"].isin(at_once.ids)])
    expected = fa.verify(found, roster=read(SOURCE), request=at_once)
    assert (result["verdict"], result["checked_rows"]) == ("confirmed", 400)
    assert result["evidence"] == expected.to_dict()["evidence"]
    inputs = [(one["name"], one["rows"]) for one in result["provenance"]["inputs"]]
    assert inputs[:3] == [(third, 299), (first, 100), (second, 1)]


def test_a_remark_may_be_typed_below_a_csv_file():
    draw("request.csv", 30, *DRAW)
    fill_in("request.csv")
    Path("request.csv").write_text(Path("request.csv").read_text() + "Checked in May, twice\n")
    assert verify("request.csv", request="request.csv")["checked_rows"] == 30


def test_a_sheet_is_chosen_among_the_checked_rows():
    draw("request.xlsx", 100, *DRAW)
    fill_in("request.xlsx")
    book = openpyxl.load_workbook("request.xlsx")
    book.active.title = "Checked"
    book.copy_worksheet(book.active).delete_rows(50, 60)
    book.save("request.xlsx")
    draw("request.xlsx", 400)
    fill_in("later.csv", ids=ids_in("request-round-2.xlsx"))
    files = "request.xlsx", "request-round-2.xlsx", "later.csv"
    asked = "--roster", "roster.csv", "--request", "request.xlsx"
    assert "--sheet" in run("verify", *files, *asked, status=2).stderr
    assert "no sheet" in run("verify", files[0], *asked, "--sheet", "Absent", status=2).stderr
    result = verify(*files, "--sheet", "Checked", request="request.xlsx")
    assert (result["verdict"], result["checked_rows"]) == ("confirmed", 400)


def test_a_record_may_stand_in_two_files_only_if_they_agree():
    draw("request.csv", 50, *DRAW)
    fill_in("request.csv")
    assert verify("request.csv", "request.csv", request="request.csv")["checked_rows"] == 50
    pd.read_csv("request.csv").eval("hired = 1 - hired").head(1).to_csv("again.csv", index=False)
    asked = "--roster", "roster.csv", "--request", "request.csv"
    refusal = run("verify", "request.csv", "again.csv", *asked, status=2).stderr
    assert repr(ids_in("again.csv")[0]) in refusal and "'hired'" in refusal


@each_format
def test_a_fresh_start_moves_the_old_files_aside(suffix):
    draw(name := f"request.{suffix}", 30, *DRAW)
    fill_in(name)
    draw(name, 60)
    fill_in(f"request-round-2.{suffix}")
    before = contents()
    draw(name, 30, "--ratio", 0.7, status=2)
    assert contents() == before
    for ratio in (0.7, 0.6):
        draw(name, 30, "--ratio", ratio, "--overwrite")
    assert contents("discarded-1") | {"roster.csv": before["roster.csv"]} == before
    assert len(contents("discarded-2")) == 2 and len(fa.worksheets_of(name)) == 1
    old = fa.worksheets_of(f"discarded-1/{name}")
    assert verify(*old, request=old[0])["checked_rows"] == 60


def test_a_worksheet_that_lost_its_provenance_is_moved_aside_too():
    draw("request.csv", 30, *DRAW)
    fill_in("request.csv")
    typed = Path("request.csv").read_bytes()
    Path("request.csv.provenance.json").unlink()
    draw("request.csv", 30, *DRAW, status=2)
    draw("request.csv", 30, *DRAW, "--overwrite")
    assert contents("discarded-1") == {"request.csv": typed}


def test_python_takes_several_files_or_tables():
    roster = read(SOURCE)
    fa.draw(roster, total=2000, size=50).save("request.csv")
    fill_in("request.csv")
    fa.draw(roster, request="request.csv", size=400).save("request.csv")
    fill_in("request-round-2.csv")
    files = fa.worksheets_of("request.csv")
    for checked in (files, [read(pd.read_csv(file)) for file in files]):
        result = fa.verify(checked, roster=roster, request="request.csv")
        assert (result.verdict, result.checked_rows) == ("confirmed", 400)


def test_the_roster_does_not_bear_itself_out_beside_another_file():
    draw("request.csv", 2000, *DRAW)
    result = verify("request.csv", "roster.csv", request="request.csv")
    assert result["verdict"] == "inconclusive" and "checked_is_roster" in result["codes"]
