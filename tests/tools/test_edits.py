"""A written row keeps who it is while its author edits the table."""

import random
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from sqlalchemy import func, select

import autograms_sheet
from autograms_sheet.engine.state_json import dump_value
from autograms_sheet.problems import Problems, RunError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.runtime.reloader import Reloader
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import row_changes
from autograms_sheet.tools.tables.matching import match_rows
from autograms_sheet.util.blocking import wait_for
from tests.tools.conftest import written_rows

FLOW = """
    | name            | action | instruction                                                     | transitions |
    | hire(boat, who) | tool   | update_row(TAB, {"boat": boat, "HIRER": ""}, {"HIRER": who})    | return      |
    | any(who)        | tool   | update_row(TAB, {"HIRER": ""}, {"HIRER": who})                  | return      |
    | rows()          | python | x = TAB                                                         | return x    |
"""
BOATS = "Heron 1, Kingfsher 2, Swan 3"


def table(rows, headers="boat berth hirer"):
    """Rows have commas between them and cells spaces. `_` is a space, and `-` a blank."""
    lines = [line.split() for line in (headers, *rows.split(","))]
    cells = ([cell.replace("_", " ").strip("-") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


class Server:
    def __init__(self, path, place):
        self.agent = open_agent(load_graph(path)[0], store=place)
        self.reloader = Reloader(self.agent, str(path), Problems())
        wait_for(self.agent.prepare())

    def call(self, name, *arguments):
        return wait_for(self.agent.interpreter.call(name, arguments, {})).result

    def can_hire(self, boat, who="Zed"):
        try:
            return bool(self.call("hire", boat, who))
        except RunError:
            return False

    def hirers(self, column="hirer"):
        return {row["boat"]: row[column] for row in self.call("rows") if row[column]}

    @property
    def problems(self):
        return [(each.code, str(each.address)) for each in self.reloader.problems]


class Yard:
    """One workbook and its store. `save` edits it under the server, or between two runs of it."""

    def __init__(self, sheet_file, place, stack, restarts):
        self._sheet_file, self.place, self._stack, self._restarts = sheet_file, place, stack, restarts
        self.server = None

    def write(self, rows, headers="boat berth hirer", tab="Boats", hirer="hirer", **tabs):
        flow = FLOW.replace("TAB", tab).replace("HIRER", hirer)
        return self._sheet_file(flow, **{tab: table(rows, headers)}, **tabs)

    def another(self, *layout, **more):
        server = Server(self.write(*layout, **more), self.place)
        self._stack.enter_context(server.agent)
        return server

    def save(self, *layout, **more):
        if self._restarts or not self.server:
            self.server = self.another(*layout, **more)
        else:
            self.write(*layout, **more)
            assert wait_for(self.server.reloader.switch_to(self.server.reloader.read()))
        return self.server


@pytest.fixture(params=["serving", "restarting"])
def yard(request, sheet_file, tmp_path):
    with ExitStack() as stack:
        yield Yard(sheet_file, tmp_path / "store.db", stack, request.param == "restarting")


@pytest.fixture
def stored_yard(sheet_file, place):
    with ExitStack() as stack:
        yield Yard(sheet_file, place, stack, restarts=False)


@pytest.mark.parametrize(
    ("hired", "edited", "now"),
    [
        ("Kingfsher", "Heron 1, Kingfisher 2, Swan 3", "Kingfisher"),
        ("Kingfsher", "Tern 9, Swan 3, Kingfisher 2, Heron 1", "Kingfisher"),
        ("Kingfsher", "Kingfisher 7, Coot 8, Swan 3", "Kingfisher"),
        ("Kingfsher", "Heron 1, Kingfsher 5, Swan 3", "Kingfsher"),
        ("Kingfsher", "Heron 11, Kingfsher 12, Swan 13", "Kingfsher"),
        ("Heron", "Kingfsher 2, Swan 3, Wren 1", "Wren"),
        ("Heron", "Grey_Heron 1, Kingfsher 2, Swan 3, Heron 4", "Grey Heron"),
        ("Heron", "Swan 3, Heron 4, Kingfisher 2, Grey_Heron 1", "Grey Heron"),
    ],
)
def test_a_booking_stays_with_its_row(yard, hired, edited, now):
    yard.save(BOATS).call("hire", hired, "Ann")
    server = yard.save(edited)
    assert (server.hirers(), server.problems) == ({now: "Ann"}, [])
    assert [row["boat"] for row in server.call("rows") if not server.can_hire(row["boat"])] == [now]
    assert [row["boat"] for row in written_rows(yard.place)["Boats"] if row["hirer"] == "Ann"] == [now]


@pytest.mark.parametrize(
    ("rows", "headers", "options"),
    [
        ("- Heron 1 red, - Kingfisher 2 blue", "hirer boat berth colour", {}),
        ("Kingfisher 2, Heron 1", "boat mooring hirer", {}),
        ("Heron 1, Kingfisher 2", "boat berth notes customer", {"hirer": "customer"}),
        ("Kingfisher 2, Heron 1, Tern 5", "boat berth hirer", {"tab": "Fleet"}),
        ("2 Kingfisher, 1 Heron, 3 Swan", "place boat who", {"tab": "Fleet", "hirer": "who"}),
    ],
)
def test_columns_and_tabs_can_be_added_moved_and_renamed(yard, rows, headers, options):
    yard.save(BOATS).call("hire", "Kingfsher", "Ann")
    server, column = yard.save(rows, headers, **options), options.get("hirer", "hirer")
    assert (server.hirers(column), server.problems) == ({"Kingfisher": "Ann"}, [])
    assert (server.can_hire("Kingfisher"), server.can_hire("Heron")) == (False, True)
    exported = written_rows(yard.place)[options.get("tab", "Boats")]
    assert [(row["boat"], row[column]) for row in exported] == [("Kingfisher", "Ann"), ("Heron", "Zed")]


def test_a_copy_of_a_tab_has_none_of_its_bookings(yard):
    yard.save(BOATS).call("hire", "Heron", "Ann")
    assert yard.save(BOATS, tab="Next", Boats=table(BOATS)).hirers() == {}
    assert yard.save(BOATS, Next=table(BOATS)).hirers() == {"Heron": "Ann"}


def test_every_cell_can_change_over_several_saves(yard):
    yard.save(BOATS).call("hire", "Heron", "Ann")
    for rows in ("Egret 1, Swan 3", "Swan 3, Egret 8", "Tern 5, Swan 3, Stork 8"):
        server = yard.save(rows)
    assert (server.hirers(), server.problems) == ({"Stork": "Ann"}, [])


def test_rows_that_read_alike_keep_their_places(yard):
    server = yard.save("Canoe 1, Canoe 1, Canoe 1")
    server.call("any", "Ann"), server.call("any", "Bo")
    server = yard.save("Canoe 2, Canoe 1, Canoe 1")
    assert [row["hirer"] for row in server.call("rows")] == ["Ann", "Bo", ""]
    assert [row["hirer"] for row in yard.save("Canoe 2, Canoe 1").call("rows")] == ["Ann", "Bo"]


UNCLEAR = "Egret 1, Kingfsher 2, Swan 3, Heron 4"


def test_a_booking_that_could_be_either_row_holds_both_and_is_reported(yard):
    yard.save(BOATS).call("hire", "Heron", "Ann")
    server = yard.save(UNCLEAR)
    assert server.problems == [("row-in-doubt", "Boats!C2")]
    message = server.agent.problems[0].message
    assert all(words in message for words in ('hirer "Ann"', 'boat "Heron" and berth "1"', "row 2 or 5"))
    assert server.hirers() == {"Egret": "on hold", "Heron": "on hold"}
    server = yard.save("Swan 3, Heron 4, Kingfisher 2, Egrett 1, Tern 6")
    assert server.problems == [("row-in-doubt", "Boats!C3")]
    assert [server.can_hire(boat) for boat in ("Heron", "Egrett", "Swan", "Tern")] == [
        False,
        False,
        True,
        True,
    ]


def test_typing_the_booking_into_a_row_settles_it_and_clearing_that_frees_it(yard):
    yard.save(BOATS).call("hire", "Heron", "Ann")
    yard.save(UNCLEAR)
    server = yard.save(UNCLEAR.replace("Egret 1", "Egret 1 Ann"))
    assert (server.hirers(), server.problems) == ({"Egret": "Ann"}, [])
    assert (yard.save(UNCLEAR).hirers(), written_rows(yard.place)["Boats"][0]["boat"]) == ({}, "Egret")


def test_putting_the_old_row_back_settles_it(yard):
    yard.save(BOATS).call("hire", "Heron", "Ann")
    yard.save("Egret 7, Kingfsher 2, Swan 3")
    assert yard.server.problems == [("row-in-doubt", "Boats!C2")]
    assert yard.save("Egret 7, Kingfsher 2, Swan 3, Heron 1").hirers() == {"Heron": "Ann"}
    server = yard.save("Egret 7, Kingfsher 2, Swan 3")
    assert (server.problems, server.can_hire("Egret")) == ([], True)


def test_a_deleted_rows_booking_is_exported_and_comes_back_with_it(yard):
    yard.save(BOATS).call("hire", "Heron", "Ann")
    server = yard.save("Kingfsher 2, Swan 3, Tern 9")
    assert (server.hirers(), server.problems) == ({}, [])
    assert written_rows(yard.place)["Boats"] == [{"boat": "Heron", "berth": 1, "hirer": "Ann"}]
    assert yard.save("Kingfsher 2, Swan 3, Tern 9, Heron 1").hirers() == {"Heron": "Ann"}


def test_typing_over_a_booking_is_reported_and_can_be_put_back(yard):
    yard.save(BOATS).call("hire", "Swan", "Ann")
    server = yard.save(f"{BOATS} Bob")
    assert (server.hirers(), server.problems) == ({"Swan": "Bob"}, [("write-replaced", "Boats!C4")])
    assert (yard.save(BOATS).hirers(), yard.server.problems) == ({"Swan": "Ann"}, [])


def test_a_column_that_could_be_either_holds_the_rows_booked_in_it(sheet_file, tmp_path):
    flow = """
        | name       | action | instruction                                                  | transitions |
        | f(boat, c) | tool   | update_row(Boats, {"boat": boat, c: ""}, {c: "taken"})       | return      |
    """

    def load(headers):
        return autograms_sheet.load(sheet_file(flow, Boats=table(BOATS, headers)), store=tmp_path / "s.db")

    with load("boat berth hirer") as agent:
        agent.call("f", "Heron", "hirer")
    with load("boat berth morning evening") as agent:
        assert agent.call("f", "Swan", "evening")["evening"] == "taken"
        with pytest.raises(RunError):
            agent.call("f", "Heron", "evening")
        assert [(each.code, each.address.cell) for each in agent.warnings] == [("column-in-doubt", "C1")]
    with load("boat berth morning evening hirer") as agent:
        assert (agent.call("f", "Heron", "evening")["hirer"], agent.warnings) == ("taken", [])


def test_the_terminal_tells_of_a_booking_in_doubt(yard, command):
    yard.save(BOATS).call("hire", "Heron", "Ann")
    ran = command("run", yard.write(UNCLEAR), "--call", "rows", "--store", yard.place)
    assert 'warning: Boats!C2: The agent wrote hirer "Ann"' in ran.err


@pytest.mark.parametrize("has_a_booking", [True, False])
def test_two_servers_on_different_versions_sell_nothing_twice(stored_yard, has_a_booking):
    old = stored_yard.another(f"{BOATS}, Coot 4")
    if has_a_booking:
        old.call("hire", "Coot", "Cy")
    new = stored_yard.another("Tern 9, Swan 3, Kingfisher 2, Heron 1, Coot 4")
    assert (old.can_hire("Kingfsher", "Ann"), new.can_hire("Kingfisher")) == (True, False)
    assert (new.can_hire("Heron", "Bo"), old.can_hire("Heron")) == (True, False)
    assert new.can_hire("Tern", "Di") and old.can_hire("Swan", "Ed")
    later = stored_yard.another("Tern 9, Swan 3, Kingfisher 2, Heron 1")
    assert later.hirers() == {"Kingfisher": "Ann", "Heron": "Bo", "Tern": "Di", "Swan": "Ed"}


def test_a_server_that_is_behind_sells_no_row_that_a_newer_save_fills_or_leaves_in_doubt(stored_yard):
    old = stored_yard.another(BOATS)
    old.call("hire", "Kingfsher", "Ann")
    new = stored_yard.another("Egret 1, Kingfsher 2, Swan 3 Bob, Heron 4")
    assert (new.can_hire("Egret"), old.can_hire("Heron"), old.can_hire("Swan")) == (True, False, False)


def test_only_the_newest_version_of_a_table_is_stored(stored_yard):
    def size():
        with Database(stored_yard.place).reading() as connection:
            return connection.scalar(select(func.sum(func.length(row_changes.c.change))))

    rows = [f"Boat_{number} {number}" for number in range(500)]
    stored_yard.save(",".join(rows)).call("hire", "Boat 7", "Ann")
    first = size()
    for number in range(5):
        stored_yard.save(",".join([f"New_{number} {900 + number}", *rows]))
    assert size() < 1.2 * first < 15 * len(rows)


def test_bookings_in_format_1_are_followed_through_an_edit(stored_yard):
    def old(boat, berth, hirer, nth=0, keys=("boat",)):
        origin = {"boat": boat, "berth": berth, "hirer": ""}
        change = {"table": "Boats", "values": {"hirer": hirer}, "row": origin | {"hirer": hirer}}
        return dump_value(change | {"added_at": None, "origin": origin, "nth": nth, "keys": list(keys)})

    changes = [old("Kingfsher", 2, "Ann"), old("Swan", 3, "Bo"), old("Swan", 5, "Cy"), old("Gone", 8, "Di")]
    changes.append(old("Canoe", 4, "Ed", 1, ()))
    agent = stored_yard.another(BOATS).agent
    with agent.store.database.transaction() as connection:
        rows = [{"agent": agent.id, "position": at, "change": text} for at, text in enumerate(changes)]
        connection.execute(row_changes.insert(), rows)
    assert [row["hirer"] for row in written_rows(stored_yard.place)["Boats"]] == ["Ann", "Cy", "Di", "Ed"]
    for _ in range(2):
        server = stored_yard.another("Swan 5, Heron 1, Kingfisher 2, Canoe 4, Canoe 4")
        assert [row["hirer"] for row in server.call("rows")] == ["Cy", "", "Ann", "", "Ed"]
    assert (server.problems, server.can_hire("Heron")) == ([], True)


@pytest.mark.parametrize("spelling", ["Kingfsher", "Kingfisher"])
def test_a_store_written_by_the_first_release_keeps_its_bookings(command, script_file, tmp_path, spelling):
    """Kingfsher and Heron were hired in it, and one conversation waits to be told which boat."""
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format_1_bookings", tmp_path / "old")
    (folder / "boats" / "Boats.csv").write_text(f"boat,berth,hirer\nSwan,3,\n{spelling},2,\nHeron,1,\n")
    options = ["--json", "--model", script_file(), "--store", folder / "store.db", "--session"]
    tries = {"waiting": spelling, "a": "Heron", "b": "Swan"}
    ran = [command("chat", folder / "boats", *options, name, say=[boat]) for name, boat in tries.items()]
    assert [each.lines[-1]["reply"] for each in ran] == ["Already hired.", "Already hired.", "It is yours."]
    assert [row["boat"] for row in written_rows(folder / "store.db")["Boats"]] == [spelling, "Heron", "Swan"]


def test_next_weeks_slots_do_not_take_this_weeks_bookings():
    def week(first):
        return [
            (f"2030-03-{day}", time, "") for day in range(first, first + 3) for time in ("09:00", "10:00")
        ]

    assert match_rows(week(10) + week(17), week(17) + week(24)).same == {at + 6: at for at in range(6)}


def test_a_like_name_alone_does_not_move_a_booking_to_a_row_elsewhere():
    old = [("Heron", "1", ""), ("Avocet", "2", ""), ("Gannet", "3", "")]
    match = match_rows(old, [("Avocetwing", "9", ""), old[0], old[2]], {1})
    assert (match.same, match.maybe) == ({0: 1, 2: 2}, {1: [0]})


def test_a_whole_column_of_a_large_table_can_be_edited_at_once():
    old = [(f"part {number}", str(number % 50), "") for number in range(5000)]
    new = [(name, f"{price}.5", "") for name, price, _ in reversed(old)]
    assert match_rows(old, new).same == {at: 4999 - at for at in range(5000)}


@pytest.mark.parametrize("seed", range(5))
def test_a_row_edited_at_random_is_followed(seed):
    chance = random.Random(seed)
    for _ in range(200):
        berths = iter(chance.sample(range(100), 40))

        def name():
            return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7))

        def row(berths=berths):
            return name(), str(next(berths)), chance.choice(["canoe", "kayak"]), ""

        old = [row() for _ in range(8)]
        new = dict(enumerate(old))
        for at in chance.sample(range(8), 3):
            column = chance.randrange(3)
            new[at] = (*old[at][:column], row()[column], *old[at][column + 1 :])
        del new[chance.randrange(8)]
        rows = list(new.items())
        for _ in range(chance.randrange(3)):
            rows.insert(chance.randrange(8), (None, row()))
        if chance.random() < 0.5:
            rows.sort(key=lambda each: each[1])
        match = match_rows(old, [cells for _, cells in rows])
        assert {was: now for now, (was, _) in enumerate(rows) if was is not None} == match.same
