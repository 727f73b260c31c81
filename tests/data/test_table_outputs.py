import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pandas as pd
import pytest

from fairness_adversary.errors import InputError
from fairness_adversary.tables import PageFile, TableFile, read_table

IDS, MORE = pd.DataFrame({"id": ["a1", "007"]}), pd.DataFrame({"id": ["b2", "008"]})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write(path, command="draw", **options):
    if path.suffix == ".html":
        return PageFile(path, command, **options).write("<p>A finding</p>")
    return TableFile(path, command, **options).write(IDS, {"seed": "s"})


@pytest.mark.parametrize("name", ["out.html", "out.csv", "out.xlsx"])
def test_only_a_commands_own_unedited_output_is_replaced(tmp_path, name):
    path = tmp_path / name
    write(path)
    write(path)
    with pytest.raises(InputError, match="overwrite=True"):
        write(path, "forge")
    path.write_bytes(b" " + path.read_bytes())
    before = contents(tmp_path)
    with pytest.raises(InputError, match="overwrite=True"):
        write(path)
    assert contents(tmp_path) == before
    write(path, overwrite=True)
    assert not path.read_bytes().startswith(b" ")


def test_a_provenance_file_that_is_not_ours_is_kept_though_its_table_is_gone(tmp_path):
    beside = write(tmp_path / "out.csv")
    (tmp_path / "out.csv").unlink()
    with pytest.raises(InputError, match=r"provenance\.json exists"):
        write(tmp_path / "out.csv", "forge")
    with pytest.raises(InputError, match="exists"):
        PageFile(beside, "draw").check()
    assert json.loads(beside.read_text())["seed"] == "s"


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_never_replaced(tmp_path, link):
    original, alias = tmp_path / "in.csv", tmp_path / "alias.csv"
    beside = write(original)
    getattr(alias, link)(original)
    with pytest.raises(InputError, match="is an input"):
        write(alias, inputs=[original], overwrite=True)
    with pytest.raises(InputError, match="is an input"):
        PageFile(beside, "verify", inputs=[original], overwrite=True).check()


def test_an_input_is_known_after_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "in.csv")
    _, source = read_table("in.csv")
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path / "in.csv", inputs=[source], overwrite=True)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes.")
@pytest.mark.parametrize(("given", "made"), [(0o600, 0o600), (0o440, 0o640), (0o777, 0o644)])
def test_outputs_and_drafts_are_no_more_open_than_inputs(tmp_path, monkeypatch, given, made):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n")
    (tmp_path / "in.csv").chmod(given)
    _, source = read_table(tmp_path / "in.csv")
    (tmp_path / "in.csv").unlink()
    drafts, umask = [], os.umask(0o022)
    monkeypatch.setattr(os, "fsync", lambda file: drafts.append(os.fstat(file).st_mode & 0o777))
    try:
        write(tmp_path / "out.csv", inputs=[source])
    finally:
        os.umask(umask)
    assert drafts == [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [made, made]


def test_a_failure_leaves_the_old_files_and_nothing_else(tmp_path, monkeypatch):
    write(tmp_path / "out.csv")
    before, calls = contents(tmp_path), iter([None])
    monkeypatch.setattr(os, "fsync", lambda _: next(calls))  # The second file fails.
    with pytest.raises(StopIteration):
        TableFile(tmp_path / "out.csv", "draw").write(MORE, {})
    assert contents(tmp_path) == before


def test_a_workbook_is_made_without_a_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    write(tmp_path / "out.xlsx")
    assert pd.read_excel(tmp_path / "out.xlsx", engine="calamine", dtype=str).equals(IDS)


@pytest.mark.parametrize(("name", "message"), [(".", "folder"), ("no/out.html", "does not exist")])
def test_impossible_places_are_refused_in_advance(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        PageFile(tmp_path / name, "assess").check()


@pytest.mark.parametrize("cell", ["+A20", "-2+1292", "=1", "@SUM(A1)", "\t=1", "-1-1"])
def test_what_a_spreadsheet_would_run_goes_into_xlsx_and_not_csv(tmp_path, cell):
    frame = pd.DataFrame({"id": [cell]})
    with pytest.raises(InputError, match="xlsx"):
        TableFile(tmp_path / "out.csv", "draw").write(frame, {})
    TableFile(tmp_path / "out.xlsx", "draw").write(frame, {})
    stored = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (stored.value, stored.data_type) == (cell, "s")


def test_signed_numbers_and_a_csvs_own_cells_go_into_csv(tmp_path):
    frame = pd.DataFrame({"a": ["-5", "+1,5", "-1e-3", "-", "-$1,200.50", "-3%"], "b": -1.0})
    TableFile(tmp_path / "numbers.csv", "forge").write(frame, {})
    (tmp_path / "in.csv").write_text("a,b\n+A20,1\n")
    frame, source = read_table(tmp_path / "in.csv")
    TableFile(tmp_path / "out.csv", "forge").write(frame, {}, source)
    assert (tmp_path / "out.csv").read_text() == "a,b\n+A20,1\n"


def test_a_second_writer_is_refused_until_the_first_has_ended(tmp_path):
    path = tmp_path / "out.csv"
    with ThreadPoolExecutor(1) as other, TableFile(path, "draw").locked():
        write(path)
        with pytest.raises(InputError, match="Another command"):
            other.submit(write, path).result()
    write(path)
    assert sorted(contents(tmp_path)) == ["out.csv", "out.csv.provenance.json"]
