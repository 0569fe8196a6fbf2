import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from autograms_sheet import load
from autograms_sheet.store import indexing, reports, schema, search
from autograms_sheet.store.database import Database
from autograms_sheet.store.deleting import expire, forget
from autograms_sheet.store.search import Filters
from autograms_sheet.store.terms import query_terms, tag, text_terms
from autograms_sheet.store.totals import drop_outs

FORM = """
    | name | action     | instruction                      | save as | type    |
    | what | chat_exact | What is broken? We give refunds. | what    |         |
    |      | ask        | How many?                        | n       | integer |
    | bye  | end        | Your reference is R{{ n * 111 }}. |        |         |
"""


@pytest.fixture
def form(sheet_file, place):
    with load(sheet_file(FORM), store=place) as agent:
        yield agent


@pytest.fixture
def database(place):
    yield (opened := Database(place))
    opened.close()


def talk(agent, name, *said):
    session = agent.session(name)
    for message in said:
        session.send(message)


def index(database):
    while indexing.index_some(database):
        pass


def found(database, text="", before=None, limit=50, **filters):
    index(database)
    with database.reading() as connection:
        ids = search.find(connection, "agent", Filters(text, **filters), before, limit)
        return [each["session"] for each in search.summaries(connection, ids, time.time(), text)]


def figures(database):
    index(database)
    with database.reading() as connection:
        return drop_outs(connection, "agent", with_tries=True)


def change(database, name, **values):
    with database.transaction() as connection:
        connection.execute(schema.sessions.update().where(schema.sessions.c.name == name).values(values))


@pytest.mark.parametrize(
    ("query", "text", "matches"),
    [
        ("refund", "I was never REFUNDED!", True),
        ("leaking taps", "the tap leaks", True),
        ("cancel", "cancelled", True),
        ("deliveries", "delivery", True),
        ("charge", "charging", True),
        ("class", "classes", True),
        ("miss", "missed", True),
        ("cafe", "Café", True),
        ("strasse", "Straße", True),
        ("cant", "I can’t", True),
        ("ann", "Ann's dog", True),
        ("ann@example.org", "mail ann@example.org.", True),
        ("07700900123", "ring 07700 900 123", True),
        ("07700 900123", "07700900123", True),
        ("退款", "我想要退款谢谢", True),
        ("환불", "환불을 원해요", True),
        ("مرحبا", "مَرْحَبًا", True),
        ("👍", "ok👍", True),
        ("refund tap", "a refund", False),
        ("退货", "我想要退款", False),
        ("cat", "category", False),
        ("07700 900124", "07700 900123", False),
    ],
)
def test_what_a_query_matches(query, text, matches):
    assert all(text_terms(text).intersection(terms) for terms in query_terms(query)) == matches


def test_what_people_wrote_is_found_and_so_are_the_agent_s_references(form, database):
    talk(form, "a", "The tap leaks", "2")
    talk(form, "b", "I want a refund for the taps")
    assert found(database, "tap") == ["b", "a"]
    assert found(database, "refund") == ["b"]
    assert found(database, "r222") == ["a"]
    talk(form, "b", "3")
    assert found(database, "R333 refund") == ["b"]
    for odd in ('tap" OR "x', "tap NEAR(", "%", "*", "_", "\0", "\ud800", "'; --", "{x}"):
        assert found(database, odd) == []


def test_filters_agree_with_reading_everything(form, database, monkeypatch):
    monkeypatch.setattr(search, "_SCANNED_FIRST", 5)
    chance, facts = random.Random(0), {}
    for n in range(24):
        said = [chance.choice(["tap", "door"]), *chance.choice([[], ["2"], ["2.5"], ["2.5", "2"]])]
        talk(form, name := f"s{n}", *said)
        if n % 3 == 0:
            index(database)
        via, is_old, started = (
            chance.choice(["web", "studio"]),
            chance.random() < 0.5,
            n + chance.uniform(-2, 2),
        )
        change(database, name, via=via, started=started, updated=time.time() - 3600 * is_old, index_at=0)
        standing = "finished" if said[-1] == "2" else "left" if is_old else "talking"
        facts[name] = {said[0], via, standing, *["misunderstood"] * ("2.5" in said)}, started
    for _ in range(40):
        text, via = chance.choice(["", "tap"]), chance.choice(["", "web", "studio"])
        status = chance.choice(["", "finished", "left", "talking", "misunderstood"])
        row, (since, until) = chance.choice(["", "what+1"]), chance.choice([(None, None), (5, 15), (9, None)])
        right = [
            name
            for name, (has, started) in reversed(facts.items())
            if {text, via, status} - {""} <= has and (since or -9) <= started < (until or 99)
        ]
        filters = {"status": status, "via": via, "row": row, "since": since, "until": until}
        first = found(database, text, limit=3, **filters)
        rest = found(database, text, before=int(first[-1][1:]) + 1, **filters) if first else []
        assert first + rest == right
    assert found(database, status="left", row="what") == found(database, row="nowhere") == []


def test_the_totals_agree_with_a_full_count_through_turns_edits_and_deleting(sheet_file, place, database):
    chance = random.Random(1)
    edited = FORM.replace("    |      | ask", "    |      | say | Thanks. | | |\n    |      | ask")
    for flow in (FORM, edited):
        with load(sheet_file(flow), store=place) as agent, ThreadPoolExecutor(2) as others:
            for _ in range(30):
                session = agent.session(f"s{chance.randrange(12)}")
                indexer = others.submit(index, database)
                if chance.random() < 0.15:
                    forget(database, f"s{chance.randrange(12)}")
                elif not session.done:
                    session.send(chance.choice(["2.5", "2.5", "3"]))
                indexer.result()
        kept = figures(database)
        with database.reading() as connection:
            rows, statuses = reports.row_counts(connection, "agent"), reports.agents(connection)["agent"]
        assert {
            row["node"]: (row["reached"], row["talking"], row["misunderstood"]) for row in kept["rows"]
        } == {
            row["node"]: (row["conversations"], row["stopped"], row["asked_again"])
            for row in rows
            if row["visits"]
        }
        assert +Counter(open=kept["totals"]["talking"], finished=kept["totals"]["finished"]) == statuses
    assert len(found(database, row="what+2")) == next(
        r["conversations"] for r in rows if r["node"] == "what+2"
    )


def test_someone_has_left_after_half_an_hour_and_may_come_back(form, database, monkeypatch):
    talk(form, "a", "tap")
    assert not indexing.index_some(database, only_quiet=True)
    assert found(database, status="talking") == ["a"]
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 31 * 60)
    assert (found(database, status="talking"), found(database, status="left", row="what+1")) == ([], ["a"])
    talk(form, "a", "2")
    totals = figures(database)["totals"]
    assert (totals["left"], totals["finished"]) == (0, 1)


@pytest.mark.parametrize("is_expired", [False, True])
def test_forgetting_leaves_nothing_in_the_index(form, database, place, is_expired):
    talk(form, "gone", "xylophone")
    talk(form, "kept", "tap")
    assert found(database, "xylophone") == ["gone"]
    change(database, "gone", updated=0)
    assert (expire(database, 1) if is_expired else forget(database, "gone")) == 1
    assert (found(database, "xylophone"), figures(database)["totals"]["talking"]) == ([], 1)
    [[term]] = query_terms("xylophone")
    with database.reading() as connection:
        [terms] = connection.execute(select(schema.indexed.c.terms)).scalars()
    assert tag("tap") in terms and term not in terms and "tap" not in terms.split()
    if not database.is_postgres:
        kept = b"".join(file.read_bytes() for file in Path(place).parent.glob("store.db*"))
        # The index leaves out what a term has in common with the one before it.
        assert b"xylophon" not in kept and term[2:].encode() not in kept


def test_a_contact_s_address_finds_their_conversation(form, database):
    talk(form, "a", "tap")
    with database.transaction() as connection:
        contact = {"agent": "agent", "channel": "sms", "address": "+447700900123", "digest": "", "made": 0}
        connection.execute(schema.contacts.insert(), contact)
        connection.execute(schema.contact_sessions.insert(), {"session_id": 1, "contact_id": 1})
    assert found(database, "+44 7700 900123") == found(database, "a") == ["a"]


def test_damage_to_one_conversation_stops_no_other_from_being_found(sheet_file, tmp_path):
    with load(sheet_file(FORM), store=tmp_path / "store.db") as agent:
        talk(agent, "damaged", "tap")
        talk(agent, "whole", "door")
    with closing(Database(tmp_path / "store.db")) as database:
        with database.transaction() as connection:
            connection.exec_driver_sql("UPDATE autograms_sessions SET updated = 'x' WHERE id = 1")
            connection.exec_driver_sql(
                "UPDATE autograms_history SET entry = CAST(X'FFFE' AS TEXT) WHERE session_id = 1"
            )
        assert found(database, "door") == ["whole"]
