import zipfile
from contextlib import closing
from datetime import date, datetime, time

import openpyxl
import pytest

from autograms_sheet.engine.state import Frame, State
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
    """Each tab as a list of rows, each a dict."""

    def export(store=tmp_path / "store.db"):
        ran = command("export", "--store", store, "-o", tmp_path / "out.xlsx")
        assert ran.status == 0, ran.err
        tabs = {tab.title: list(tab.values) for tab in openpyxl.load_workbook(tmp_path / "out.xlsx")}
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
    assert list(tabs) == ["Conversations", "Transcripts", "Row counts", "List"]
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
    assert row["odd"].startswith("bell")


def test_an_empty_store_gives_headings(exported, tmp_path):
    SessionStore(tmp_path / "store.db").close()
    assert exported() == exported() == {"Conversations": [], "Transcripts": [], "Row counts": []}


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
