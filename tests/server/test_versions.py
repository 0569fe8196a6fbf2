import json
import os
import time
import zipfile
from collections import UserString
from contextlib import ExitStack
from io import BytesIO

import pytest
from sqlalchemy import text

from autograms_sheet.sheets.write import write_tabs
from autograms_sheet.store import saved_sheets
from autograms_sheet.store.deleting import expire, forget
from tests.server.conftest import Served, until
from tests.tables import grids

VERSIONS = "/api/studio/versions"
LINK = "https://docs.google.com/spreadsheets/d/1AbCdEfGhIjKlMnOpQrStUvWxYz0123456789abcdefg/edit"
AGES = """
    | name  | action | instruction | transitions  | conditions | save as | type    |
    | age   | ask    | One. How old are you? | adult, minor | age >= 18  | age     | integer |
    | adult | end    | Welcome.    |              |            |         |         |
    | minor | end    | Too young.  |              |            |         |         |
"""
BOOKING = """
    | name | action | instruction | transitions | save as | on error |
    | day  | ask    | One. {{ Prices[0].price }} {{ Slots \\| map(attribute="who") \\| join("/") }} | | day | |
    | book | tool   | update_row(Slots, where={"day": day, "who": ""}, values={"who": "Al"}) | | | full |
    |      | end    | Booked.     |             |         |          |
    | full | end    | Full.       |             |         |          |
"""
TABLES = {"Slots": "| day | who |\n| Mon | |\n| Tue | |", "Prices": "| price |\n| 10 |"}


class Link(UserString):
    """Plain text would be taken for a flow."""

    __fspath__ = UserString.__str__


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    return tmp_path / "store.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


def save(served, flow, **tabs):
    write_tabs(grids(flow, **tabs), served.source)
    served.operator.post("/api/studio/reload")


def opening(served):
    return served.caller.post("/api/sessions").json()["reply"].removesuffix(" How old are you?")


def listed(served):
    return served.operator.get(VERSIONS).json()


def notice(served):
    return served.operator.get("/api/studio/status").json()["version_notice"]


def make_live(served, number):
    response = served.operator.post(f"{VERSIONS}/{number}/live")
    assert response.status_code == 204, response.text


def use_drafts(served):
    assert served.operator.post(f"{VERSIONS}/drafts", json={"is_on": True}).status_code == 204


def test_each_save_has_its_changes_and_the_figures_of_those_who_began_in_it(serve, store):
    served = serve(AGES, store=store)
    finishes, leaves, struggles = served.start(), served.start(), served.start()
    served.operator.post("/api/studio/sessions")
    save(served, AGES.replace("18", "21"))
    save(served, AGES.replace("18", "21"))
    for session, message in ((finishes, "30"), (struggles, "1.5"), (struggles, "2.5"), (served.start(), "9")):
        assert served.send(session, message).is_success
    with served.store.database.transaction() as connection:
        connection.execute(text("UPDATE autograms_sessions SET updated = 0 WHERE name = :n"), {"n": leaves})
    names = ("number", "tabs", "begun", "finished", "left", "there", "misunderstood")
    assert [[each[name] for name in names] for each in listed(served)["versions"]] == [
        [2, ["Flow"], 1, 1, 0, 0, 0],
        [1, [], 3, 1, 1, 1, 1],
    ]
    assert served.operator.get(f"{VERSIONS}/2/changes").json()["cells"] == [
        {
            "cell": "Flow!E2",
            "header": "conditions",
            "before": "age >= 18",
            "after": "age >= 21",
            "is_removed": False,
        }
    ]


def test_figures_wait_for_a_timer_and_outlast_their_conversations(serve, store):
    def figures():
        [version] = listed(served)["versions"]
        return [version[name] for name in ("begun", "finished", "left", "there", "misunderstood")]

    served = serve(
        "| action | instruction | type |\n| ask | Age? | integer |\n| wait | 2 days | |\n| end | Hi. | |",
        store=store,
    )
    waits, struggles = served.start(), served.start()
    served.send(waits, "30")
    with served.store.database.transaction() as connection:
        connection.execute(text("UPDATE autograms_sessions SET updated = 0 WHERE name = :n"), {"n": waits})
    assert figures() == [2, 0, 0, 2, 0]
    served.send(struggles, "1.5")
    for session in (struggles, served.start()):
        forget(served.store.database, session)
    assert figures() == [3, 0, 2, 1, 1]


def test_a_server_on_its_own_runs_the_file_that_it_is_given(store, sheet_file):
    def started_on(word, name):
        path = sheet_file(AGES.replace("One", word), name, settings={"agent id": "ages"})
        os.utime(path, (next(times),) * 2)
        with ExitStack() as stack:
            return opening(Served(stack, path, store))

    times = iter(range(int(time.time()), 0, -3600))
    starts = [("One", "a"), ("Two", "a"), ("One", "backup"), ("Two", "a"), ("Zero", "older"), ("One", "a")]
    assert [started_on(word, f"{name}.xlsx") for word, name in starts] == [f"{word}." for word, _ in starts]


def test_an_edit_that_was_taken_back_goes_live_when_it_is_made_again(serve):
    served = serve(AGES)
    save(served, AGES.replace("One", "Two"))
    make_live(served, 1)
    save(served, AGES)
    save(served, AGES.replace("One", "Two"))
    assert (opening(served), notice(served)) == ("Two.", "")


def test_going_back_leaves_the_file_alone_and_lasts_until_the_next_change(serve):
    served = serve(AGES)
    first = served.source.read_bytes()
    save(served, AGES.replace("One", "Two").replace("18", "21"))
    second, midway = served.source.read_bytes(), served.start()
    make_live(served, 1)
    assert (opening(served), served.send(midway, "19").json()["reply"]) == ("One.", "Welcome.")
    assert notice(served) == (
        "Visitors get version 1. Your file differs: it is version 2. Your next change to it goes live."
    )
    assert served.source.read_bytes() == second
    assert served.operator.get(f"{VERSIONS}/1/workbook").content == first
    save(served, AGES.replace("One", "Two").replace("18", "21"))
    restarted = serve(served.source)
    assert (opening(served), opening(restarted)) == ("One.", "One.")
    save(restarted, AGES.replace("One", "Three"))
    assert (opening(restarted), notice(restarted)) == ("Three.", "")
    save(restarted, AGES)
    assert (opening(restarted), listed(restarted)["live"]) == ("One.", 4)


def test_going_back_keeps_bookings_typed_or_made_and_takes_other_tables_back(serve):
    served = serve(BOOKING, tabs=TABLES)
    served.send(served.start(), "Mon")
    later = {"Slots": "| day | who |\n| Mon | Al |\n| Tue | Bo |\n| Wed | |", "Prices": "| price |\n| 1000 |"}
    save(served, BOOKING.replace("One", "Two"), **later)
    served.send(served.start(), "Wed")
    make_live(served, 1)
    assert opening(served) == opening(serve(served.source)) == "One. 10 Al/Bo/Al"
    assert "with the latest rows of Slots" in notice(served)
    make_live(served, 2)
    assert opening(served).startswith("Two. 1") and opening(served).endswith("Al/Bo/Al")


def test_going_back_is_refused_if_bookings_would_not_fit(serve):
    served = serve(BOOKING, tabs=TABLES)
    save(served, BOOKING.replace("who", "guest"), **TABLES | {"Slots": "| day | guest |\n| Mon | Bo |"})
    refusal = served.operator.post(f"{VERSIONS}/1/live").json()["error"]
    assert "could undo bookings" in refusal["message"]
    assert listed(served)["live"] == 2


def test_a_draft_can_be_tried_and_replayed_with_no_effect_and_then_published(serve):
    served = serve(BOOKING, tabs=TABLES)
    served.send(booked := served.start(), "Mon")
    use_drafts(served)
    save(served, BOOKING.replace("One", "Two"), **TABLES | {"Slots": "| day | who |\n| Tue | |"})
    trial = served.operator.post(f"{VERSIONS}/2/trials").json()
    assert trial["reply"].startswith("Two.")
    answer = served.operator.post(f"{VERSIONS}/trials/{trial['trial']}", json={"message": "Tue"}).json()
    assert (answer["reply"], answer["done"]) == ("Booked.", True)
    lines = [json.loads(line) for line in served.operator.post(f"{VERSIONS}/2/replay").text.splitlines()]
    assert lines[0] == {"done": 1, "total": 1}
    assert opening(served) == opening(serve(served.source)) == "One. 10 Al/"
    assert notice(served) == "Your file is a draft, version 2. Visitors get version 1 until you publish it."
    assert [(each["session"], each["after"]) for each in lines[-1]["findings"]] == [
        (booked, "full (Flow, row 5)")
    ]
    make_live(served, 2)
    assert (opening(served).strip(), notice(served), listed(served)["uses_drafts"]) == ("Two. 10", "", True)


def test_a_trial_calls_no_tool_that_acts_and_a_version_needs_permission(serve, tmp_path):
    calls = tmp_path / "calls.txt"
    (tmp_path / "shop.py").write_text(f"def order():\n    open({str(calls)!r}, 'a').write('x')\n")
    flow = "| action | instruction |\n| tool | order() |\n| end | Ordered. |"
    tools = {"Tools": "| name | kind | target |\n| order | python | shop.py:order |"}
    served = serve(flow, tabs=tools, allow_tools=True)
    save(served, "| action | instruction |\n| end | Closed. |")
    trial = served.operator.post(f"{VERSIONS}/1/trials").json()
    assert (trial["reply"], len(trial["notes"]), calls.exists()) == ("Ordered.", 1, False)
    strict = serve(served.source)
    assert "--allow-tools" in strict.operator.post(f"{VERSIONS}/1/live").json()["error"]["message"]
    make_live(served, 1)
    until(lambda: "this server cannot run it" in notice(strict))
    assert (opening(strict), calls.exists()) == ("Closed.", False)
    assert (opening(serve(served.source, allow_tools=True)), calls.read_text()) == ("Ordered.", "x")


def test_servers_agree_though_their_files_arrive_late(serve, store, sheet_file):
    named = {"settings": {"agent id": "ages"}}
    one, other = (serve(AGES, name=name, tabs=named, store=store) for name in ("one.xlsx", "other.xlsx"))
    for word in ("Two", "Three"):
        save(one, AGES.replace("One", word), **named)
    until(lambda: opening(other) == "Three.")
    save(other, AGES.replace("One", "Two"), **named)
    assert (opening(other), listed(other)["live"], listed(other)["file"]) == ("Three.", 3, 2)
    make_live(other, 1)
    until(lambda: opening(one) == "One.")
    save(other, AGES.replace("One", "Three"), **named)
    old = sheet_file(AGES.replace("One", "Zero"), "old.xlsx", **named)
    os.utime(old, (time.time() - 3600,) * 2)
    assert (opening(other), opening(serve(old, store=store))) == ("One.", "One.")


def test_a_folder_of_csv_files_goes_back_with_what_it_imports(serve, tmp_path):
    (folder := tmp_path / "agent").mkdir()
    (folder / "Flow.csv").write_text("action,instruction\nfunction,greet()\nend,\n")
    (folder / "Settings.csv").write_text("setting,value\nimport,../library.csv\n")
    (library := tmp_path / "library.csv").write_text(
        "name,action,instruction,transitions\ngreet(),say,One.,return\n"
    )
    served = serve(folder)
    library.write_text(library.read_text().replace("One", "Two"))
    served.operator.post("/api/studio/reload")
    [change] = served.operator.get(f"{VERSIONS}/2/changes").json()["cells"]
    assert (opening(served), change["cell"]) == ("Two.", "[library.csv]library!C2")
    make_live(served, 1)
    archive = zipfile.ZipFile(BytesIO(served.operator.get(f"{VERSIONS}/1/workbook").content))
    assert (opening(served), archive.namelist()) == ("One.", ["Flow.csv", "Settings.csv", "library.csv"])


def test_a_link_is_kept_as_it_was_fetched(serve, sheet_file, monkeypatch):
    path = sheet_file(AGES)
    monkeypatch.setattr(
        "autograms_sheet.sheets.google.fetch_workbook", lambda link: (path.read_bytes(), "Ages")
    )
    served = serve(Link(LINK))
    sheet_file(AGES.replace("One", "Two"))
    served.operator.post("/api/studio/reload")
    assert opening(served) == "Two."
    make_live(served, 1)
    assert opening(serve(Link(LINK))) == "One."


def test_a_python_agents_saves_are_listed_but_no_code_is_kept(serve, tmp_path):
    code = "from autograms_sheet import *\n# hush\n@autograms_function()\ndef chatbot():\n    reply('One.')\n"
    (path := tmp_path / "agent.py").write_text(code)
    served = serve(path)
    path.write_text(code.replace("One", "Two"))
    served.operator.post("/api/studio/reload")
    cells = served.operator.get(f"{VERSIONS}/2/changes").json()["cells"]
    [change] = [each for each in cells if each["header"] == "instruction"]
    assert (change["before"], change["after"], opening(served)) == ("One.", "Two.", "Two.")
    assert "only from its file" in served.operator.post(f"{VERSIONS}/1/live").json()["error"]["message"]
    assert b"hush" not in served.operator.get(f"{VERSIONS}/1/workbook").content


def test_old_workbooks_are_few_and_can_be_deleted_but_not_the_live_one(serve, store, monkeypatch):
    def kept():
        return [each["number"] for each in listed(served)["versions"] if each["is_kept"]]

    monkeypatch.setattr(saved_sheets, "WORKBOOKS_KEPT", 3)
    served = serve(AGES, store=store)
    use_drafts(served)
    for number in range(2, 7):
        save(served, AGES.replace("One", str(number)))
    assert kept() == [6, 5, 4, 1]
    deleted = [served.operator.delete(f"{VERSIONS}/{n}/workbook").is_success for n in (1, 5, 6)]
    assert (deleted, kept()) == ([False, True, False], [6, 4, 1])
    assert "no longer kept" in served.operator.post(f"{VERSIONS}/5/live").json()["error"]["message"]
    expire(served.store.database, 0)
    assert (kept(), len(listed(served)["versions"])) == ([6, 1], 6)


def test_a_visitor_sees_no_version(serve):
    served = serve(AGES, public=True)
    assert {served.visitor.get(path).status_code for path in (VERSIONS, f"{VERSIONS}/1/workbook")} == {401}
