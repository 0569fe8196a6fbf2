import asyncio
import os

import pytest

from autograms_sheet.embeddings.files import for_documents
from autograms_sheet.knowledge import documents
from autograms_sheet.knowledge.document_search import DocumentSearch
from autograms_sheet.knowledge.documents import read_shelf


def test_a_folder_is_read_with_its_subfolders_but_not_its_clutter(folder):
    for name in ("sub/b.TXT", "~$open.docx", ".git/c.txt", "logo.png", "old.doc"):
        (path := folder / "docs" / name).parent.mkdir(exist_ok=True)
        path.write_text("Some words.")
    shelf = read_shelf(folder, ["docs", "docs\\sub\\b.TXT"])
    assert list(shelf.documents) == ["docs/policy.md", "docs/sub/b.TXT"]
    assert shelf.faults == [
        ('"docs/old.doc" is not PDF, Word (.docx), Markdown, text or HTML. Save it as one of these.', False)
    ]


@pytest.mark.parametrize(
    "written", ["../private.txt", "..", "{outside}", "C:\\a.txt", "\\\\host\\a.txt", "link.txt", "up/private.txt", ".hidden.txt", "."]
)  # fmt: skip
def test_nothing_outside_the_sheets_folder_is_read(tmp_path, written):
    (outside := tmp_path / "private.txt").write_text("A secret.")
    (home := tmp_path / "agent").mkdir()
    (home / ".hidden.txt").write_text("A secret.")
    (home / "link.txt").symlink_to(outside)
    (home / "up").symlink_to(tmp_path)
    shelf = read_shelf(home, [written.format(outside=outside)])
    assert not shelf.documents
    assert "not beside the sheet" in shelf.faults[0].message


def test_a_misspelt_name_gets_a_hint(folder):
    assert read_shelf(folder, ["docs/polcy.md"]).faults == [
        ('"docs/polcy.md" is not there. Did you mean "docs/policy.md"?', True)
    ]


@pytest.mark.parametrize(
    ("name", "megabytes", "cause"), [("a.pdf", 101, "limit of 100 MB"), ("a.txt", 11, "too long")]
)
def test_an_oversized_file_is_refused_unread(folder, monkeypatch, name, megabytes, cause):
    (folder / name).touch()
    os.truncate(folder / name, megabytes * 2**20)
    monkeypatch.delattr(documents, "_blocks")
    assert cause in read_shelf(folder, [name]).faults[0].message


def test_only_edited_and_added_documents_are_read_again(folder, word_models, monkeypatch, capsys):
    search, read, blocks = DocumentSearch(lambda shelf: for_documents(is_english=True)), [], documents._blocks
    monkeypatch.setattr(documents, "_blocks", lambda kind, data: read.append(data) or blocks(kind, data))

    def answer():
        read.clear()
        word_models.clear()
        hits = asyncio.run(search.search(folder, ["docs"], "bins collected"))
        return hits[0].passage.text if hits[0].is_sure else None

    assert answer() is None
    for day in ("Monday", "Friday"):
        (bins := folder / "docs" / "bins.txt").write_text(text := f"Bins are collected on {day}.")
        os.utime(bins, ns=(len(read), ord(day[0]) * 10**9))
        assert (answer(), read, word_models) == (text, [text.encode()], [f"bins: {text}", "bins collected"])
    bins.rename(bins.with_suffix(".pdf"))
    assert (answer(), answer(), read) == (None, None, [])
    assert capsys.readouterr().err.count('"docs/bins.pdf" is damaged') == 1


def test_sections_with_one_heading_are_told_apart_by_those_above(folder, word_models):
    for plan, price in (("Gold", 30), ("Silver", 20)):
        (folder / "docs" / f"{price}.md").write_text(f"# {plan} plan\n## Price\nIt is {price} pounds.")
    search = DocumentSearch(lambda shelf: for_documents(is_english=True))
    best = asyncio.run(search.search(folder, ["docs"], "silver price"))[0]
    assert (best.passage[:2], best.is_sure) == (("It is 20 pounds.", "Silver plan, Price"), True)
