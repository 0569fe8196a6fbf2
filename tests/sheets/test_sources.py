from pathlib import Path

import pytest

from autograms_sheet.sheets import limits
from autograms_sheet.sheets.read import read_book, workbook_bytes
from tests.sheets.books import grid, problem, save

OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


def test_a_csv_is_one_tab_named_after_the_file(text_file, tmp_path):
    book = read_book(str(text_file("a,b", "My agent.CSV")))
    assert (book.name, [tab.name for tab in book.tabs], book.folder) == ("My agent", ["My agent"], tmp_path)


def test_a_folder_has_flow_first_and_skips_strays(text_file, tmp_path):
    for name in ("b.csv", "Answers.tsv", "flow.csv", "~$flow.csv", "._flow.csv", "notes.txt"):
        text_file("a,b", name)
    text_file("", "Empty.csv")
    assert [tab.name for tab in read_book(tmp_path).tabs] == ["flow", "Answers", "b", "Empty"]


def test_two_files_for_one_tab(text_file, tmp_path):
    text_file("a", "Flow.csv")
    text_file("a", "Flow.tsv")
    assert problem(tmp_path).code == "duplicate-tab"


def test_a_folder_with_no_csv_points_to_its_workbook(xlsx):
    found = problem(save(xlsx).parent)
    assert (found.code, "agent.xlsx" in found.message) == ("empty-folder", True)


@pytest.mark.parametrize("typed", ["agnet.xlsx", "agent", "agent.csv"])
def test_a_missing_file_suggests_a_near_name(xlsx, typed):
    found = problem(save(xlsx).with_name(typed))
    assert (found.code, 'Did you mean "agent.xlsx"?' in found.message) == ("file-not-found", True)


def test_an_empty_path_is_not_the_current_folder():
    assert problem("").code == "file-not-found"


@pytest.mark.parametrize(
    ("name", "data", "code", "advice"),
    [
        ("a.csv", b"\xef\xbb\xbf\r\n", "empty-file", "empty"),
        ("a.xlsx", b"", "empty-file", "being saved"),
        ("~$a.xlsx", b"\x05owner", "lock-file", '"a.xlsx"'),
        (
            "a.xlsx",
            OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"),
            "password-protected",
            "clear the password",
        ),
        ("a.xls", OLD_OFFICE, "damaged-file", "save it again"),
        ("a.xlsx", b"<!DOCTYPE html><html>", "unsupported-format", "web page"),
        ("a.csv", b"%PDF-1.7", "unsupported-format", ".xlsx"),
        ("a.gsheet", b"{}", "unsupported-format", "Copy link"),
        ("a.csv", b"\x89PNG\r\n\x1a\n\0\0\0", "wrong-encoding", "CSV UTF-8"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_says_why(text_file, name, data, code, advice):
    found = problem(text_file(data, name))
    assert (found.code, advice in found.message) == (code, True)


def test_mislabelled_files_are_read_with_a_warning(text_file, tmp_path):
    for path in (text_file("name,action", "text.xlsx"), save(tmp_path / "workbook.csv")):
        assert grid(path) == [["name", "action"]]
        assert [warning.code for warning in read_book(path).warnings] == ["wrong-extension"]


def test_a_file_that_excel_has_locked(xlsx, monkeypatch):
    def locked(*_, **__):
        raise PermissionError(13, "Permission denied")

    save(xlsx)
    monkeypatch.setattr(Path, "open", locked)
    assert "open in Excel" in problem(xlsx).message


def test_a_file_over_the_limit(text_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5)
    assert problem(text_file("name,action")).code == "file-too-big"


def test_only_workbooks_have_workbook_bytes(xlsx, text_file, tmp_path):
    assert workbook_bytes(save(xlsx)) == xlsx.read_bytes()
    assert workbook_bytes(text_file("a,b")) is None
    assert workbook_bytes(tmp_path) is None
