import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from autograms_sheet.embeddings.embedder import ENGLISH, MULTILINGUAL, Embedder, Ranker
from autograms_sheet.embeddings.files import for_tables
from autograms_sheet.knowledge.table_search import TableSearch
from tests.tasks.classify_parts import WordEmbedder

FAQ = [
    "When are you open?\nFrom noon until ten, every day except Monday.",
    "Where can I park?\nThere is a free car park behind the building.",
    "",
    "Can I bring my dog?\nYes, on the terrace.",
]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def rows(texts, query, top=3, embedder=None, ranker=None):
    return [
        row
        for row, _ in asyncio.run(
            TableSearch(embedder or WordEmbedder(), ranker).search("FAQ", texts, query, top)
        )
    ]


def test_the_closest_rows_come_first_and_distant_ones_are_left_out():
    assert rows(FAQ, "where to park") == [1]
    assert rows(["red wine list", "red wine", "beer"], "red wine") == [1, 0]
    assert rows(["red wine list", "red wine", "beer"], "red wine", top=1) == [1]
    assert rows(FAQ, "quantum physics") == rows(FAQ, " ") == rows([], "park") == rows([""], "park") == []


def test_a_row_is_found_by_a_later_cell():
    assert rows(["17\nred wine", "18\nbeer"], "beer") == [1]


def test_after_an_edit_only_that_row_is_embedded_again():
    rows(FAQ, "park")
    embedder = WordEmbedder()
    assert rows(["Wifi?\nFree.", *FAQ[1:]], "wifi", embedder=embedder) == [0]
    assert embedder.embedded == ["Wifi?", "Wifi?\nFree.", "wifi"]


def test_a_changed_table_is_noticed_and_searches_at_once_share_one_index():
    async def run():
        embedder = WordEmbedder()
        search, table = TableSearch(embedder), ["tea"]
        await asyncio.gather(*(search.search("T", table, "green", 1) for _ in range(3)))
        return await search.search("T", ["beer", "tea"], "tea please", 1), embedder.embedded.count("tea")

    assert asyncio.run(run()) == ([(1, pytest.approx(1))], 1)


def test_a_damaged_file_is_replaced(cache):
    rows(FAQ, "park")
    next(cache.rglob("*.sqlite")).write_bytes(b"rubbish" * 1000)
    assert rows(FAQ, "where to park") == [1]
    embedder = WordEmbedder()
    rows(FAQ, "park", embedder=embedder)
    assert embedder.embedded == ["park"]


def test_a_damaged_vector_is_not_believed(cache):
    rows(FAQ, "park")
    with closing(sqlite3.connect(next(cache.rglob("*.sqlite")))) as database, database:
        database.execute("UPDATE vectors SET vector = zeroblob(1536)")
    assert rows(FAQ, "where to park") == [1]


def test_search_works_when_the_cache_cannot_be_written(cache, capsys):
    cache.write_text("a file, not a folder", encoding="utf-8")
    assert rows(FAQ, "where to park") == [1]
    assert capsys.readouterr().err.count("cannot keep its index") == 1


def test_writers_at_once_lose_nothing(capsys):
    tables = [[f"item{n} of{table}" for n in range(600)] for table in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda table: rows(table, "x"), tables))
    assert "Indexing FAQ for search: 100%" in capsys.readouterr().err
    embedder = WordEmbedder()
    rows([text for table in tables for text in table], "x", embedder=embedder)
    assert embedder.embedded == ["x"]


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("query", "multilingual", "found"),
    [
        ("what are your opening hours", False, [0]),
        ("are pets allowed", False, [3]),
        ("who won the world cup", False, []),
        ("¿dónde dejo el coche?", True, [1]),
        ("¿quién ganó el mundial?", True, []),
    ],
)
def test_rows_are_found_by_meaning(query, multilingual, found):
    embedding, *ranking = for_tables(is_english=not multilingual)
    assert rows(FAQ, query, 1, Embedder(embedding), *map(Ranker, ranking)) == found


@pytest.mark.real_model
def test_a_row_is_found_by_a_number_that_vectors_blur():
    table = [
        f"How do I descale kettle model {number}?\nSee page {number % 9}." for number in range(481200, 481260)
    ]
    embedding, ranking = for_tables(is_english=True)
    for row in (7, 31, 52):
        assert rows(table, f"descale my {481200 + row}", 1, Embedder(embedding), Ranker(ranking)) == [row]


@pytest.mark.real_model
@pytest.mark.parametrize("model", [ENGLISH, MULTILINGUAL])
def test_the_end_of_a_long_row_counts(model):
    opening = "Members must renew their cards each spring, and show them at the desk when asked. " * 30
    ending = "Dogs are welcome on the terrace if they are kept on a lead. We have water bowls for pets. " * 3
    table = [FAQ[0], f"House rules\n{opening}{ending}", FAQ[1]]
    assert rows(table, "can I bring my dog?", top=1, embedder=Embedder(model)) == [1]


def test_each_passage_scores_for_its_own_row():
    long = "Rules\n" + " ".join(f"word{n}" for n in range(300)) + " wifi" * 200
    assert [rows(["beer", long, "tea"], query) for query in ("beer", "wifi", "tea")] == [[0], [1], [2]]
