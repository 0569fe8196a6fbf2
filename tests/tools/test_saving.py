"""What a turn writes to tables stands only if the turn is saved."""

import asyncio
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest

from autograms_sheet.problems import Conflict, ModelError, RunError
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.store.leases import Leases
from autograms_sheet.tasks.scripted import ScriptedModel
from autograms_sheet.tools.builtin import tables
from autograms_sheet.util.blocking import in_background, wait_for
from tests.llm.stand_in import Answer
from tests.tools.conftest import written_rows

FLOW = """
    | name | action     | instruction                                        | transitions | save as | on error |
    | pick | chat_exact | Which day?                                         |             | said    |          |
    |      | python     | day, was, who = said.split(",")                    |             |         |          |
    |      | tool       | update_row(Slots, {"day": day, "who": was}, who=who) |           |         | gone     |
    |      | tell       | Confirm it.                                        | pick        |         |          |
    | gone | say        | Gone.                                              | pick        |         |          |
"""
SLOTS = "| day | who |\n| Mon | |\n| Tue | |"


class Gated(ScriptedModel):
    """Says "Booked.", but holds up a message that ends in "slow" until `go`, and fails one with "fail"."""

    def __init__(self):
        super().__init__([])
        self.is_waiting, self.go = threading.Event(), threading.Event()

    def for_turn(self, number):
        return self

    async def write(self, task, on_text=None):
        message = next(each.content for each in reversed(task.history) if each.role == "user")
        if message.endswith("slow"):
            self.is_waiting.set()
            await asyncio.to_thread(self.go.wait, 60)
        if "fail" in message:
            raise ModelError("The model is down.")
        return await ScriptedModel([{"generations": ["Booked."]}]).for_turn(0).write(task, on_text)


class Clinic:
    def __init__(self, graph, place, stack):
        self.model, self.place = Gated(), place
        stack.callback(self.model.go.set)
        count = 2 if place else 1
        self.servers = [stack.enter_context(open_agent(graph, self.model, store=place)) for _ in range(count)]

    def patient(self, server=0):
        conversation = Conversation(self.servers[server % len(self.servers)], remembered=10)
        wait_for(conversation.start())
        return conversation

    def say(self, message, server=0):
        return said(wait_for(self.patient(server).send(message)))

    def begin(self, message):
        turn = in_background(self.patient().send(message))
        assert self.model.is_waiting.wait(30)
        return turn

    def booked(self):
        server = self.servers[-1]
        wait_for(server.interpreter.prepare())
        rows = server.interpreter.tools.table_rows(server.graph, "")["Slots"]
        seen = {row["day"]: row["who"] for row in rows if row["who"]}
        if self.place:
            exported = written_rows(self.place).get("Slots", [])
            assert {row["day"]: row["who"] for row in exported if row["who"]} == seen
        return seen


def said(outcome):
    return outcome.state.reply.split()[0]


@pytest.fixture(params=["sqlite", "postgres", "no store"])
def clinic(request, sheet_file, tmp_path):
    place = {"sqlite": tmp_path / "store.db", "no store": None}.get(request.param, "")
    with ExitStack() as stack:
        place = request.getfixturevalue("postgres_url") if place == "" else place
        yield Clinic(load_graph(sheet_file(FLOW, Slots=SLOTS))[0], place, stack)


def test_a_failed_turn_books_nothing(clinic):
    patient = clinic.patient()
    with pytest.raises(ModelError, match=r"down\.$"):
        wait_for(patient.send("Mon,,fail"))
    assert said(wait_for(patient.send("Tue,,Ann"))) == "Booked."
    assert (clinic.booked(), clinic.say("Mon,,Bo", 1)) == ({"Tue": "Ann"}, "Booked.")


def test_a_turn_that_cannot_be_saved_books_nothing(clinic):
    async def turn_and_fail(patient):
        await patient.send("Mon,,Ann", save=False)
        raise RuntimeError

    def refuse(_connection, _stored):
        raise Conflict("No.")

    with pytest.raises(RuntimeError):
        wait_for(turn_and_fail(clinic.patient()))
    if clinic.place:
        wait_for((patient := clinic.patient()).send("Tue,,Ann", save=False))
        with pytest.raises(Conflict):
            wait_for(patient.save(refuse))
    assert (clinic.say("Mon,,Bo", 1), clinic.booked()) == ("Booked.", {"Mon": "Bo"})


def test_a_slow_turn_keeps_its_row_and_holds_up_no_other(clinic, monkeypatch):
    monkeypatch.setattr(tables, "SECONDS_TO_WAIT", 0.2)
    slow = clinic.begin("Mon,,slow")
    assert (clinic.say("Tue,,Bo", 1), clinic.say("Mon,,Cy", 1)) == ("Booked.", "Gone.")
    assert not clinic.place or written_rows(clinic.place)["Slots"] == [{"day": "Tue", "who": "Bo"}]
    clinic.model.go.set()
    assert (said(slow.result(30)), clinic.booked()) == ("Booked.", {"Mon": "slow", "Tue": "Bo"})


def test_a_row_goes_to_the_next_in_line_if_the_first_turn_fails(clinic):
    first = clinic.begin("Mon,,fail slow")
    second = in_background(clinic.patient(1).send("Mon,,Bo"))
    time.sleep(0.2)
    clinic.model.go.set()
    assert isinstance(first.exception(30), ModelError)
    assert (said(second.result(30)), clinic.booked()) == ("Booked.", {"Mon": "Bo"})


def test_a_row_is_not_sold_on_the_strength_of_a_change_that_then_fails(clinic):
    clinic.say("Mon,,Ann")
    first = clinic.begin("Mon,Ann,fail slow")
    second = in_background(clinic.patient(1).send("Mon,fail slow,Bo"))
    time.sleep(0.2)
    clinic.model.go.set()
    assert isinstance(first.exception(30), ModelError)
    assert (said(second.result(30)), clinic.booked()) == ("Gone.", {"Mon": "Ann"})


def test_of_many_who_race_one_gets_each_row(clinic):
    patients = [clinic.patient(number) for number in range(12)]
    turns = [in_background(p.send(f"{('Mon', 'Tue')[n // 6]},,P{n}")) for n, p in enumerate(patients)]
    winners = [f"P{number}" for number, turn in enumerate(turns) if said(turn.result(60)) == "Booked."]
    assert list(clinic.booked().values()) == winners and len(winners) == 2


def test_undo_takes_back_a_write_unless_the_row_has_moved_on(clinic):
    patient = clinic.patient()
    for message in ("Mon,,Ann", "Mon,Ann,Anne"):
        wait_for(patient.send(message))
    for expected in ({"Mon": "Anne"}, {"Mon": "Ann"}):
        assert (clinic.booked(), wait_for(patient.undo())) == (expected, True)
    assert clinic.booked() == {}
    for message in ("Tue,,Ann", "Tue,Ann,"):
        wait_for(patient.send(message))
    clinic.say("Tue,,Bo", 1)
    with pytest.raises(RunError, match="cannot be taken back"):
        wait_for(patient.undo())
    assert clinic.booked() == {"Tue": "Bo"}


@pytest.mark.parametrize("is_renewed", [True, False])
def test_a_hold_lasts_while_its_server_lives(sheet_file, place, monkeypatch, is_renewed):
    monkeypatch.setattr(Leases.__init__, "__defaults__", (1.5,))
    monkeypatch.setattr(tables, "SECONDS_TO_WAIT", 3)
    if not is_renewed:
        monkeypatch.setattr(Leases, "renew", lambda *_: None)
    with ExitStack() as stack:
        clinic = Clinic(load_graph(sheet_file(FLOW, Slots=SLOTS))[0], place, stack)
        slow = clinic.begin("Mon,,slow")
        assert clinic.say("Mon,,Bo", 1) == ("Gone." if is_renewed else "Booked.")
        clinic.model.go.set()
        assert isinstance(slow.exception(30), Conflict) != is_renewed
        assert clinic.booked() == {"Mon": "slow" if is_renewed else "Bo"}


def test_a_crash_leaves_no_row_behind(command, sheet_file, shop, place):
    arrived = threading.Event()
    shop.reply = lambda request: 1 if arrived.is_set() else arrived.set() or Answer(b"", then_stall=True)
    sheet = sheet_file(
        """
        | action     | instruction                |
        | chat_exact | Go?                        |
        | tool       | append_row(Slots, day="x") |
        | tool       | look()                     |
        | end        | {{ len(Slots) }} rows.     |
        """,
        Slots=SLOTS,
        Tools=f"| name | kind | target |\n| look | http | GET {shop.address} |",
    )
    arguments = ["chat", str(sheet), "--json", "--allow-tools", "--store", place, "--session", "s"]
    with subprocess.Popen(
        [sys.executable, "-m", "autograms_sheet", *arguments], stdin=subprocess.PIPE
    ) as first:
        first.stdin.write(b"go\n")
        first.stdin.flush()
        assert arrived.wait(60)
        first.kill()
    assert written_rows(place) == {}
    assert command(*arguments, say=["go"]).lines[0]["reply"] == "3 rows."


LOG = """
    | name   | action | instruction             | transitions |
    | log(n) | tool   | append_row(Log, seen=n) |             |
    |        | python | 12 // n                 | return      |
"""


def test_a_call_that_fails_writes_nothing(command, sheet_file, place):
    sheet = sheet_file(LOG, Log="| seen |\n| 1 |")
    runs = [command("run", sheet, "--call", "log", "--args", f"[{n}]", "--store", place) for n in (0, 4)]
    assert ([ran.status for ran in runs], written_rows(place)) == ([1, 0], {"Log": [{"seen": 4}]})


def test_a_batch_writes_each_row_once_even_after_the_sheet_is_mended(command, sheet_file, tmp_path):
    (tmp_path / "rows.csv").write_text("n\n4\n0\n6\n")
    for flow, seen in ((LOG, [4, 6]), (LOG.replace("//", "*"), [0, 4, 6])):
        sheet = sheet_file(flow, Log="| seen |\n| 1 |")
        command("batch", sheet, "rows.csv", "--call", "log", "-o", "out.csv", "--store", "s.db")
        assert sorted(row["seen"] for row in written_rows(tmp_path / "s.db")["Log"]) == seen
