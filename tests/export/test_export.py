import sqlite3
import tracemalloc
import zipfile
from contextlib import closing
from datetime import date, datetime, time

import openpyxl
import pytest

from autograms_sheet.engine.history import Entry, History
from autograms_sheet.engine.state import Frame, State
from autograms_sheet.export.tables import Export
from autograms_sheet.export.workbook import temporary_workbook
from autograms_sheet.store import reports
from autograms_sheet.store.database import Database
from autograms_sheet.store.search import summaries
from autograms_sheet.store.sessions import SessionStore
from tests.postgres import postgres_url  # noqa: F401

SIGN_UP = """
    | name   | action        | instruction                             | transitions | conditions | save as | type    |
    | who    | chat_exact    | Your name?                              |             |            | who     |         |
    | guests | ask           | How many?                               | big, keep   | guests > 8 | guests  | integer |
    | big    | end           | Phone us.                               |             |            |         |         |
    | keep   | tool          | append_row("List", name=who, n=guests)  |             |            |         |         |
    | think  | thought_exact | a small party                           |             |            |         |         |
    | done   | end           | See you, {{ who }}.                     |             |            |         |         |
"""
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", '=HYPERLINK("x")', "#REF!", "007", "NA", "None", "TRUE"]


@pytest.fixture
def exported(command, tmp_path):
    """Each tab but the Summary as a list of rows, each a dict."""

    def export(store=tmp_path / "store.db"):
        ran = command("export", "--store", store, "-o", tmp_path / "out.xlsx")
        assert ran.status == 0, ran.err
        tabs = {tab.title: list(tab.values) for tab in openpyxl.load_workbook(tmp_path / "out.xlsx")}
        del tabs["Summary"]
        return {
            name: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for name, rows in tabs.items()
        }

    return export


@pytest.fixture
def sign_up(command, sheet_file, tmp_path):
    sheet = sheet_file(SIGN_UP, List="| name | n |")

    def talk(session, *said, store=tmp_path / "store.db"):
        assert command("chat", sheet, "--json", "--session", session, "--store", store, say=said).status == 0

    return talk


def column(rows, *names):
    return [tuple(row[name] for name in names) if len(names) > 1 else row[names[0]] for row in rows]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_answers_transcripts_counts_and_written_rows(sign_up, exported, request, tmp_path, kind):
    store = request.getfixturevalue("postgres_url") if kind == "postgres" else tmp_path / "store.db"
    sign_up("a", "Ann", "2.5", "4", store=store)
    sign_up("b", "Bo", store=store)
    tabs = exported(store)
    assert list(tabs) == ["Conversations", "Transcripts", "Row counts", "Misunderstood", "List"]
    assert column(tabs["Conversations"], "session", "status", "waiting at", "messages", "who", "guests") == [
        ("a", "finished", None, 3, "Ann", 4),
        ("b", "open", "guests", 1, "Bo", None),
    ]
    assert abs(tabs["Conversations"][0]["started"] - datetime.now()).total_seconds() < 600
    lines = column([row for row in tabs["Transcripts"] if row["session"] == "a"], "speaker", "text")
    assert lines[:2] == [("agent", "Your name?"), ("user", "Ann")]
    assert lines[-2:] == [("thought", "a small party"), ("agent", "See you, Ann.")]
    assert column(tabs["Row counts"], "name", "row", "conversations", "stopped here", "asked again")[:3] == [
        ("who", 2, 2, 0, 0),
        ("guests", 3, 2, 1, 1),
        ("big", 4, 0, 0, 0),
    ]
    assert tabs["List"] == [{"name": "Ann", "n": 4}]


def test_no_text_becomes_a_formula_or_anything_else(sign_up, exported, tmp_path):
    for text in FORMULAS:
        sign_up(text, text, "2")
    tabs = exported()
    assert column(tabs["Conversations"], "session", "who") == list(zip(FORMULAS, FORMULAS, strict=True))
    assert column(tabs["List"], "name") == FORMULAS
    with zipfile.ZipFile(tmp_path / "out.xlsx") as package:
        cells = b"".join(package.read(name) for name in package.namelist() if "worksheets/" in name)
    assert b"<f>" not in cells
    assert b't="e"' not in cells


def test_values_keep_their_types_where_a_cell_can_hold_them(exported, tmp_path):
    values = {
        "day": (date(2027, 3, 1), datetime(2027, 3, 1)),
        "at": (time(9, 30), time(9, 30)),
        "sure": (False, False),
        "card": (1234567890123456789, "1234567890123456789"),
        "long_ago": (date(1850, 1, 2), "1850-01-02"),
        "picks": (["a", 2], "a, 2"),
        "order": ({"tea": 2}, '{"tea": 2}'),
        "endless": (float("inf"), "inf"),
    }
    variables = {name: value for name, (value, _) in values.items()}
    variables |= {"status": "mine", "_hidden": 1, "essay": "🙂" * 32_000, "odd": "bell \a half \ud83d"}
    with closing(SessionStore(tmp_path / "store.db")) as store:
        store.create("s", "agent", State(frames=[Frame(variables=variables)]))
    [row] = exported()["Conversations"]
    assert {name: row[name] for name in values} == {name: shown for name, (_, shown) in values.items()}
    assert (row["status"], row["status (answer)"], "_hidden" in row) == ("open", "mine", False)
    assert "cut short" in row["essay"]
    assert len(row["essay"].encode("utf-16-le")) // 2 <= 32_767
    assert row["essay"].partition(" … (cut short")[0] + row["essay (part 2)"] == "🙂" * 32_000
    assert row["odd"].startswith("bell")


def test_an_empty_store_gives_headings(exported, tmp_path):
    SessionStore(tmp_path / "store.db").close()
    assert (
        exported()
        == exported()
        == {"Conversations": [], "Transcripts": [], "Row counts": [], "Misunderstood": []}
    )


def test_slips_of_the_hand_cost_nothing(command, sign_up, tmp_path):
    sign_up("a")
    store, sheet = tmp_path / "store.db", tmp_path / "agent.xlsx"
    before = sheet.read_bytes()
    assert "is an agent" in command("export", "--store", store, "-o", sheet).err
    assert sheet.read_bytes() == before
    assert "no store" in command("export", "--store", tmp_path / "stor.db", "-o", tmp_path / "out.xlsx").err
    assert not (tmp_path / "stor.db").exists()
    assert command("export", "--store", store, "-o", tmp_path / "out.csv").status == 2


def test_a_skipped_answer_is_an_empty_cell(command, sheet_file, script_file, exported, tmp_path):
    sheet = sheet_file("| action | instruction | save as | optional |\n| ask | Note? | note | yes |")
    for session, said in (("a", "skip"), ("b", "A cake")):
        command(
            "chat",
            sheet,
            "--session",
            session,
            "--store",
            tmp_path / "store.db",
            "--model",
            script_file(),
            say=[said],
        )
    assert column(exported()["Conversations"], "status", "note") == [
        ("finished", None),
        ("finished", "A cake"),
    ]


def test_markup_and_spaces_come_back_as_they_were(exported, tmp_path):
    texts = ["<r><t>a</t></r>", "a & b ]]>", "  padded ", "two\nlines", "1", "True"]
    values = [*texts, 1, True, 1.5, 0, False]
    with closing(SessionStore(tmp_path / "store.db")) as store:
        for number, value in enumerate(values):
            store.create(f"s{number}", "agent", State(frames=[Frame(variables={"said": value})]))
    assert [repr(each) for each in column(exported()["Conversations"], "said")] == [*map(repr, values)]


def test_the_tabs_are_laid_out_for_reading(sign_up, exported, tmp_path):
    sign_up("a", "=" + "long " * 40, "2")
    exported()
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    tab = book["Transcripts"]
    assert (tab.freeze_panes, tab.auto_filter.ref, tab["A1"].font.bold) == ("A2", tab.dimensions, True)
    assert [tab.column_dimensions[letter].width for letter in "ABCE"] == [11, 10, 23, 70]
    assert (tab["C2"].number_format, tab["E3"].quotePrefix) == ("yyyy-mm-dd hh:mm", True)
    assert [tab.row_dimensions[number].height for number in (2, 3)] == [None, 45]
    with closing(openpyxl.load_workbook(tmp_path / "out.xlsx", read_only=True)) as streamed:
        assert list(streamed["Transcripts"].values) == list(tab.values)


def fill(place, conversations):
    with closing(SessionStore(place)) as store:
        for n in conversations:
            history = History.of([Entry("agent", "Name?"), Entry("user", f"{n} " * 500)])
            state = State(frames=[Frame(variables={f"answer{n // 7 % 2}": n})], history=history)
            store.create(f"s{n}", "agent", state)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_rows_go_on_across_chunks_and_tabs_and_a_late_answer_gets_its_column(
    exported, request, monkeypatch, tmp_path, kind
):
    monkeypatch.setattr("autograms_sheet.export.tables._AT_ONCE", 3)
    monkeypatch.setattr("autograms_sheet.export.workbook.LAST_ROW", 9)
    fill(
        store := request.getfixturevalue("postgres_url") if kind == "postgres" else tmp_path / "s.db",
        range(12),
    )
    tabs = exported(store)
    assert {name: len(rows) for name, rows in tabs.items()} == {
        **{"Conversations": 8, "Conversations 2": 4, "Row counts": 0, "Misunderstood": 0},
        **{"Transcripts": 8, "Transcripts 2": 8, "Transcripts 3": 8},
    }
    assert column(tabs["Conversations"] + tabs["Conversations 2"], "session", "answer0", "answer1") == [
        (f"s{n}", n, None) if n < 7 else (f"s{n}", None, n) for n in range(12)
    ]


def test_memory_does_not_grow_with_the_conversations(monkeypatch, tmp_path):
    monkeypatch.setattr("autograms_sheet.export.tables._AT_ONCE", 50)
    peaks = []
    for conversations in (range(100), range(100, 200), range(200, 1000)):
        fill(tmp_path / "store.db", conversations)
        with closing(Database(tmp_path / "store.db")) as database:
            tracemalloc.start()
            temporary_workbook(Export(database)).close()
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    # The first run also pays for imports and caches.
    assert peaks[2] < 1.5 * peaks[1]


def damage(store, statement):
    with closing(sqlite3.connect(store)) as database, database:
        assert database.execute(statement).rowcount


ENTRY = "UPDATE autograms_history SET {} WHERE session_id = 2 AND entry LIKE '%\"Bo Peep\"%'"
STATE = "UPDATE autograms_sessions SET {} WHERE name = 'b'"
TRAIL = "UPDATE autograms_trails SET {} WHERE session_id = 2"


@pytest.mark.parametrize(
    ("statement", "part", "answers", "said"),
    [
        (ENTRY.format("entry = substr(entry, 1, 13)"), "messages", ("Bo Peep", 12), "Bo P … (damaged)"),
        (ENTRY.format("entry = 'Bo?'"), "messages", ("Bo Peep", 12), "Bo? … (damaged)"),
        (ENTRY.format("entry = '[1, 2]'"), "messages", ("Bo Peep", 12), "[1, 2] … (damaged)"),
        (ENTRY.format("entry = X'00FF'"), "messages", ("Bo Peep", 12), "(damaged)"),
        (ENTRY.format("entry = replace(entry, 'P', CAST(X'FF' AS TEXT))"), "messages", ("Bo Peep", 12), "eep"),
        (ENTRY.format("time = 'noon'"), "messages", ("Bo Peep", 12), "Bo Peep"),
        ("DELETE FROM autograms_history WHERE session_id = 2 AND position = 3", "messages", ("Bo Peep", 12), "Bo Peep"),
        (STATE.format("state = substr(state, 1, length(state) - 5)"), "answers", ("Bo Peep", 12), "Bo Peep"),
        (STATE.format("state = substr(state, 1, instr(state, '\"guests\":12') + 9)"), "answers", ("Bo Peep", None), "Bo Peep"),
        (STATE.format("state = '{}'"), "answers", (None, None), "Bo Peep"),
        (STATE.format("state = CAST(X'FFFE' AS TEXT)"), "answers", (None, None), "Bo Peep"),
        (STATE.format("started = 1e300"), "times", ("Bo Peep", 12), "Bo Peep"),
        (TRAIL.format("steps = substr(steps, 1, 5)"), "record of steps", ("Bo Peep", 12), "Bo Peep"),
        (TRAIL.format("steps = '[7]'"), "record of steps", ("Bo Peep", 12), "Bo Peep"),
    ],
)  # fmt: skip
def test_a_damaged_conversation_is_named_and_costs_no_other(
    command, sign_up, exported, tmp_path, statement, part, answers, said
):
    for session, *messages in (("a", "Ann", "4"), ("b", "Bo Peep", "12"), ("c", "Cy", "2")):
        sign_up(session, *messages)
    sound = exported()
    damage(tmp_path / "store.db", statement)
    tabs = exported()
    assert tabs.pop("Damaged") == [{"name": "b", "damaged part": part}]
    for name, rows in sound.items():
        assert [r for r in tabs[name] if r.get("session") != "b"] == [
            r for r in rows if r.get("session") != "b"
        ]
    assert column(tabs["Conversations"], "who", "guests")[1] == answers
    assert said in [row["text"] for row in tabs["Transcripts"] if row["session"] == "b"][1]
    ran = command("export", "--store", tmp_path / "store.db", "-o", tmp_path / "out.xlsx")
    assert f'"b" has damage in its {part}' in ran.err


def test_a_damaged_written_row_costs_no_other(sign_up, exported, tmp_path):
    sign_up("a", "Ann", "4")
    sign_up("b", "Bo", "2")
    damage(tmp_path / "store.db", "UPDATE autograms_row_changes SET change = '{' WHERE change LIKE '%Ann%'")
    tabs = exported()
    assert (tabs["List"], column(tabs["Damaged"], "damaged part")) == (
        [{"name": "Bo", "n": 2}],
        ["written rows"],
    )


def test_the_studio_can_read_a_damaged_conversation(sign_up, tmp_path):
    sign_up("a", "Ann", "4")
    sign_up("b", "Bo Peep", "12")
    damage(tmp_path / "store.db", ENTRY.format("entry = substr(entry, 1, 13)"))
    damage(tmp_path / "store.db", TRAIL.format("steps = '['"))
    with closing(Database(tmp_path / "store.db")) as database, database.reading() as connection:
        listed = summaries(connection, [2, 1], 0)
        assert [each["preview"] for each in listed] == ["Bo P … (damaged) · 12", "Ann · 4"]
        assert "damaged" in reports.steps_by_turn(connection, 2)[0]["steps"][0]["detail"]
