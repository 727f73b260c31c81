import openpyxl
import pandas as pd
import pytest

from fairness_adversary.errors import InputError
from fairness_adversary.tables import atomic_path, check_output, read_table, write_table

AWKWARD = pd.DataFrame(
    {"code": ["007", "1.50", " a ", "NA"], "=note": ["=1+1", 'x,"y"\nz', "#N/A", "Zoë"]}
)


@pytest.mark.parametrize(
    "suffix",
    ["csv", "TSV", "csv.gz", "csv.bz2", "tsv.xz", "csv.zst", "csv.zip", "jsonl", "parquet", "xlsx"],
)
def test_cells_come_back_as_they_went(tmp_path, suffix):
    write_table(AWKWARD, tmp_path / f"out.{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path / f"out.{suffix}")[0], AWKWARD)


def test_a_carriage_return_does_not_split_a_row(tmp_path):
    write_table(pd.DataFrame({"a": ["x\ry"], "b": ["z"]}), tmp_path / "out.csv")
    assert read_table(tmp_path / "out.csv")[0]["a"].tolist() == ["x\ry"]


def test_the_separator_of_the_source_is_kept(tmp_path):
    (tmp_path / "in.csv").write_bytes(b"a;b\n1,5;007\n")
    frame, source = read_table(tmp_path / "in.csv")
    write_table(frame, tmp_path / "out.csv", like=source)
    assert (tmp_path / "out.csv").read_bytes() == b"a;b\n1,5;007\n"


def test_text_in_a_workbook_is_never_a_formula(tmp_path):
    write_table(AWKWARD, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}


def test_a_workbook_keeps_every_digit_of_a_long_integer(tmp_path):
    write_table(pd.DataFrame({"id": [2**60 + 1], "n": [3]}), tmp_path / "out.xlsx")
    assert read_table(tmp_path / "out.xlsx")[0].iloc[0].tolist() == [str(2**60 + 1), 3]


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_not_replaced_through_a_link(tmp_path, link):
    original, alias = tmp_path / "in.csv", tmp_path / "alias.csv"
    original.write_text("kept")
    getattr(alias, link)(original)
    with pytest.raises(InputError, match="is an input"):
        write_table(AWKWARD, alias, protect=[original])
    assert original.read_text() == "kept"


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(p, p.read_text()) for p in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize(("name", "message"), [(".", "folder"), ("no/out.csv", "does not exist")])
def test_impossible_places_are_refused_in_advance(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "message"), [("out.doc", "no table format"), ("out.xlsx", "control character")]
)
def test_what_cannot_be_written_leaves_no_file(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(pd.DataFrame({"a": ["\x01"]}), tmp_path / name)
    assert not list(tmp_path.iterdir())
