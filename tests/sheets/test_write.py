import random
from contextlib import nullcontext
from pathlib import Path

import openpyxl
import pytest

from autograms_sheet.problems import SheetError
from autograms_sheet.sheets.read import read_book
from autograms_sheet.sheets.text import tidy
from autograms_sheet.sheets.write import write_tabs
from tests.sheets.books import grid

RUNNABLE = ["=1+1", "+A1", "- it's a list", "@SUM(1)", "-1+2"]


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv", "a.tsv", "folder"])
def test_what_is_written_reads_back_the_same(tmp_path, name):
    chance = random.Random(4)
    pieces = [*"=+-@''\",;|\t\n a1é退🙂\x01\x0b<&_", "_x000D_", "_x0041", "sep=", "#REF!", "007"]

    def cell():
        return tidy("".join(chance.choices(pieces, k=chance.randint(1, 5)))) or "x"

    for _ in range(40 if name == "a.xlsx" else 300):
        cells = [[cell() for _ in range(chance.randint(1, 4))] for _ in range(chance.randint(1, 5))]
        write_tabs({"Flow": cells}, tmp_path / name)
        assert grid(tmp_path / name) == cells


def test_a_cell_that_looks_like_a_sep_line_is_kept(tmp_path):
    write_tabs({"Flow": [["sep=;"], ["a"]]}, tmp_path / "a.csv")
    assert grid(tmp_path / "a.csv") == [["sep=;"], ["a"]]


def test_workbook_cells_are_text(xlsx):
    write_tabs({"Flow": [[*RUNNABLE, "#REF!"]]}, xlsx)
    assert {cell.data_type for cell in openpyxl.load_workbook(xlsx).active[1]} == {"s"}


def test_csv_has_a_bom_and_guards_all_but_numbers(tmp_path):
    write_tabs({"Flow": [[*RUNNABLE, "-1.5", "'@' in email"]]}, tmp_path / "a.csv")
    assert (
        tmp_path / "a.csv"
    ).read_bytes().decode() == "\ufeff'=1+1,'+A1,''- it's a list,'@SUM(1),'-1+2,-1.5,'@' in email\r\n"


@pytest.mark.parametrize(("name", "to"), [("a.csv", "xlsx"), ("a.xlsx", "csv")])
def test_libreoffice_runs_nothing(tmp_path, libreoffice, name, to):
    write_tabs({"Flow": [["a", "=1+1"]]}, tmp_path / name)
    assert grid(libreoffice(tmp_path / name, to))[0][1].lstrip("'") == "=1+1"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.xlsx", {"a_b", "A_B 2", "x" * 31, "con", "Sheet", ".hid"}),
        ("folder", {"a_b", "A_B 2", "x" * 40, "con_", "Sheet", "_hid"}),
    ],
)
def test_tab_names_are_made_legal(tmp_path, name, expected):
    write_tabs({tab: [["a"]] for tab in ("a/b", "A:B", "x" * 40, "con", "", ".hid")}, tmp_path / name)
    assert {tab.name for tab in read_book(tmp_path / name).tabs} == expected


@pytest.mark.parametrize(
    ("name", "tabs", "code"),
    [
        ("a.csv", {"A": [], "B": []}, "too-many-tabs"),
        ("a.xlsx", {"A": [["x" * 32_768]]}, "cell-too-long"),
        ("folder", {"A": [["a"]], "B": [["x" * 200_000]]}, "cell-too-long"),
        ("a.ods", {"A": []}, "unsupported-format"),
        ("missing/a.xlsx", {"A": []}, "folder-not-found"),
        ("missing/folder", {"A": []}, "folder-not-found"),
    ],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, name, tabs, code):
    with pytest.raises(SheetError) as caught:
        write_tabs(tabs, tmp_path / name)
    assert (caught.value.problems[0].code, list(tmp_path.iterdir())) == (code, [])


def test_one_locked_file_leaves_the_whole_folder_as_it_was(tmp_path, monkeypatch):
    write_tabs({"Flow": [["old"]], "Settings": [["old"]]}, tmp_path)
    real_open = Path.open

    def locked(path, mode="r", *arguments, **options):
        if path.name == "Settings.csv" and mode != "rb":
            raise PermissionError(13, "Permission denied")
        return real_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", locked)
    with pytest.raises(SheetError, match=r"Settings\.csv.*open in Excel"):
        write_tabs({"Flow": [["new"]], "Settings": [["new"]]}, tmp_path)
    assert (grid(tmp_path), len(list(tmp_path.iterdir()))) == ([["old"]], 2)


def test_other_csv_files_are_neither_adopted_nor_deleted(text_file, tmp_path):
    text_file("a", "Old.csv")
    with pytest.raises(SheetError, match=r"Old\.csv"):
        write_tabs({"Flow": [["a"]]}, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["Old.csv"]


def test_a_tab_name_is_cut_as_excel_counts(tmp_path):
    write_tabs({"🙂" * 20: [["a"]], "🙂" * 21: [["b"]], "é" * 31: [["c"]]}, tmp_path / "a.xlsx")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").sheetnames == ["🙂" * 15, "🙂" * 14 + " 2", "é" * 31]


@pytest.mark.parametrize(("refusals", "text"), [(2, "new"), (3, "old")])
def test_a_file_that_is_held_for_a_moment_is_waited_for(tmp_path, monkeypatch, refusals, text):
    write_tabs({"Flow": [["old"]]}, path := tmp_path / "a.csv")
    replace, left = Path.replace, iter(range(refusals))

    def as_on_windows(draft, target):
        if next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr("autograms_sheet.util.files.PAUSES", (0, 0))
    with nullcontext() if text == "new" else pytest.raises(SheetError, match="open in Excel"):
        write_tabs({"Flow": [["new"]]}, path)
    assert (path.read_text(encoding="utf-8-sig").strip(), list(tmp_path.iterdir())) == (text, [path])
