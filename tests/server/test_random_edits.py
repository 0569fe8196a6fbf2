"""A served sheet is edited at random, among live conversations, failing turns and restarts.

EDIT_SEQUENCES=10000 runs more sequences, EDIT_FIRST_SEED says where to begin, and EDIT_DATABASE=sqlite or
postgres picks one database. With `pytest -s` it reports as it goes.
"""

import asyncio
import csv
import os
import shutil
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field, replace

import pytest

from autograms_sheet.engine.sheet_edits.catching_up import CHANGED
from autograms_sheet.problems import ModelError, StoreError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.runtime.reloader import Reloader
from autograms_sheet.server.schemas import receipt_in
from autograms_sheet.server.service import Service
from autograms_sheet.store import reports
from autograms_sheet.store.database import Database
from autograms_sheet.store.receipts import Receipt
from autograms_sheet.store.schema import metadata, versions
from autograms_sheet.tasks.scripted import ScriptedModel
from autograms_sheet.tools.tables.view import ON_HOLD
from autograms_sheet.util.blocking import in_background, wait_for
from tests.engine.test_random_edits import Author, Row

SEQUENCES, FIRST_SEED = int(os.environ.get("EDIT_SEQUENCES", 10)), int(os.environ.get("EDIT_FIRST_SEED", 0))
STEPS = 16
PICK = 1
NAMES = "Heron Kingfisher Swan Egret Plover Mallard Curlew Osprey Puffin Gannet Dipper Avocet Bittern Linnet"


@dataclass(frozen=True)
class Boat:
    key: int
    name: str
    berth: int


class Owner(Author):
    """Edits the flow as its parent does, and a table of boats. Only the test sees the keys of either."""

    def __init__(self, seed, folder):
        super().__init__(seed)
        self.folder, self.title = folder, "Boat hire"
        self.rows = [Row(PICK, "Which boat?", "boat", type="text"), *self.rows[:3]]
        self.move(0)
        self.names = [f"{name}{ending}" for ending in ("", "wing") for name in NAMES.split()]
        self.random.shuffle(self.names)
        self.boats = []
        for _ in range(4):
            self.insert_boat(0)

    def write(self):
        flow = [("name", "action", "instruction", "save as", "type", "transitions", "on error")]
        for row in self.rows:
            cells = ("ask", row.text, row.variable, row.type) if row.variable else ("say", row.text)
            flow.append((row.name, *cells))
            if row.key == PICK:
                call = f'update_row(Boats, {{"boat": {row.variable}, "hirer": ""}}, hirer="taken")'
                flow.append(("", "tool", call, "", "", "", "gone"))
                flow.append(("", "tell", "Confirm it.", "", "", "onward"))
                flow += [("gone", "say", "Already hired."), ("onward", "say", "Let us go on.")]
        flow.append(("", "end", f"Done: {' '.join(f'${row.variable}' for row in self.rows if row.variable)}"))
        boats = [("boat", "berth", "hirer"), *((boat.name, boat.berth, "") for boat in self.boats)]
        self.folder.mkdir(exist_ok=True)
        for tab, rows in (("Flow", flow), ("Boats", boats), ("Settings", [("title", self.title)])):
            with (self.folder / f"{tab}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(rows)

    def insert_boat(self, at, name=None):
        key = next(self.numbers)
        self.boats.insert(at, Boat(key, name or self.names.pop(), key))

    def delete_boat(self, at):
        if len(self.boats) > 2:
            del self.boats[at]

    def sort_boats(self, _):
        order = self.random.choice([lambda boat: boat.name, lambda boat: boat.berth])
        self.boats.sort(key=order, reverse=self.random.random() < 0.5)

    def respell_boat(self, at):
        name = self.boats[at].name
        slip = self.random.randrange(1, len(name))
        name = name[:slip] + self.random.choice("aeiou") + name[slip:]
        self.boats[at] = replace(self.boats[at], name=name)

    def rename_boat(self, at):
        self.boats[at] = replace(self.boats[at], name=self.names.pop())

    def pass_name_on(self, at):
        name = self.boats[at].name
        self.boats[at] = replace(self.boats[at], name=self.random.choice([f"Grey {name}", self.names.pop()]))
        self.insert_boat(self.random.randrange(len(self.boats) + 1), name)

    def move_berth(self, at):
        self.boats[at] = replace(self.boats[at], berth=next(self.numbers))

    def retitle(self):
        self.title = f"Boat hire {next(self.numbers)}"

    def edit_flow(self):
        before = list(self.rows)
        if self.subjects:
            self.edit()
        if not any((row.key, row.type) == (PICK, "text") for row in self.rows):
            self.rows = before

    def edit_table(self):
        edits = [self.insert_boat, self.delete_boat, self.sort_boats, self.respell_boat, self.move_berth]
        edit = self.random.choice([*edits, self.rename_boat, self.pass_name_on])
        if self.names:
            edit(self.random.randrange(len(self.boats)))

    def save(self):
        """A row with no cell left as it was is a new row to anyone, so a save that makes one is not made."""
        before = self.boats
        for _ in range(self.random.randint(1, 4)):
            self.boats = list(kept := self.boats)
            self.random.choice([self.retitle, *[self.edit_flow, self.edit_table] * 3])()
            now = {boat.key: boat for boat in self.boats}
            pairs = [(old, now[old.key]) for old in before if old.key in now]
            is_lost = any(old.name != new.name and old.berth != new.berth for old, new in pairs)
            if is_lost or len({boat.name for boat in self.boats}) < len(self.boats):
                self.boats = kept
        # To anyone, a new boat with the name of one that has just gone is that boat at another berth.
        gone = {old.name: old.key for old in before if old.key not in {boat.key for boat in self.boats}}
        old_keys = {old.key for old in before}
        self.boats = [
            boat if boat.key in old_keys else replace(boat, key=gone.get(boat.name, boat.key))
            for boat in self.boats
        ]
        self.write()


class Clerk(ScriptedModel):
    """Writes the confirmation, just after the booking. It can be held up there, or made to fail."""

    def __init__(self):
        super().__init__([])
        self.is_down, self.is_held, self.has_arrived = False, False, threading.Event()

    def for_turn(self, number):
        return self

    async def write(self, task, on_text=None):
        self.has_arrived.set()
        while self.is_held:
            await asyncio.sleep(0.002)
        if self.is_down:
            raise ModelError("The model is down.")
        return await ScriptedModel([{"generations": ["Booked."]}]).for_turn(0).write(task, on_text)


class FullDisk(Receipt):
    """A receipt is written last in its turn's transaction."""

    def keeping(self, result):
        def fail(_connection, _stored):
            raise StoreError("The disk is full.")

        return fail


@dataclass
class Visitor:
    """What one person has been told. Each answer is the key of the question that they saw."""

    session: str
    result: dict = field(default_factory=dict)
    question: int = 0
    wording: str = ""
    said: list = field(default_factory=list)
    answers: dict = field(default_factory=dict)
    last_request: tuple = ()
    has_booked: bool = False

    def read(self, result, rows):
        self.result = result
        if not result["done"]:
            self.wording = result["reply"].split("\n\n")[-1]
            [self.question] = [row.key for row in rows if row.variable and row.text == self.wording]


class Sequence:
    def __init__(self, seed, folder, place, tally):
        self.owner, self.place, self.tally = Owner(seed, folder / "boats"), place, tally
        self.random, self.clerk = self.owner.random, Clerk()
        self.visitors, self.sold, self.agent = [], set(), None

    def serve(self):
        graph, warnings = load_graph(self.owner.folder)
        self.agent = open_agent(graph, self.clerk, store=self.place, serves_many=True)
        wait_for(self.agent.prepare())
        self.service = Service(Reloader(self.agent, str(self.owner.folder), warnings))
        self.agent.store.share()

    def waiting(self, how_many):
        """Newcomers take the place of those who have finished."""
        while len(found := [each for each in self.visitors if not each.result["done"]]) < 3:
            result = wait_for(self.service.web.start("web", None, None, True))
            self.visitors.append(Visitor(result["session"]))
            self.visitors[-1].read(result, self.owner.rows)
        return self.random.sample(found, how_many)

    def begin(self, visitor, boat=None, *, is_saved=True):
        """Sends a message. The function that it gives waits for the reply, and checks it."""
        rows, boats = list(self.owner.rows), {each.name: each.key for each in self.owner.boats}
        boat = boat or self.random.choice(self.owner.boats)
        message = boat.name if visitor.question == PICK else str(visitor.question)
        receipt = receipt_in(visitor.session, f"key-{next(self.owner.numbers)}", "message", message)
        receipt = receipt if is_saved else FullDisk(receipt.key, receipt.request)
        request = (visitor.session, message, visitor.result["turn"], receipt, None, True)
        turn = in_background(self.service.web.send(*request))
        turn.add_done_callback(lambda _: self.clerk.has_arrived.set())

        def finish():
            error = turn.exception(60)
            if (isinstance(error, ModelError) and self.clerk.is_down) or (error and not is_saved):
                self.tally["failed turns"] += 1
            else:
                visitor.last_request = request
                self.check_turn(visitor, turn.result(), message, boats, rows)

        return finish

    def check_turn(self, visitor, result, message, boats, rows):
        variables, is_used = result["variables"], not result["reply"].startswith(CHANGED)
        assert result["turn"] == visitor.result["turn"] + 1
        visitor.said.append(message)
        if is_used and visitor.question != PICK:
            visitor.answers[visitor.question] = visitor.wording
        for row in rows:
            assert is_used or (row.key, row.text) != (visitor.question, visitor.wording), "not used"
            if row.variable in variables or visitor.answers.get(row.key) == row.text:
                value = variables[row.variable]
                assert isinstance(value, str) if row.key == PICK else value == row.key, "in another variable"
        assert visitor.answers.keys() <= set(variables.values()), "an answer is lost"
        # A confirmation that an edit has moved ahead is said again. If that sold a boat, the table shows it.
        if is_sale := "Booked." in result["reply"] and (visitor.question == PICK or not visitor.has_booked):
            [boat] = [boats[variables[row.variable]] for row in rows if row.key == PICK]
            assert boat not in self.sold, "sold twice"
            self.sold.add(boat)
            visitor.has_booked = True
        self.tally.update(turns=1, bookings=is_sale, unused=not is_used)
        visitor.read(result, rows)

    def check_table(self):
        wait_for(self.agent.interpreter.tools.rows.catch_up(self.agent.graph))
        rows = self.agent.interpreter.tools.table_rows(self.agent.graph, "")["Boats"]
        for boat, row in zip(self.owner.boats, rows, strict=True):
            if row["hirer"] == ON_HOLD:
                assert any(each.code == "row-in-doubt" for each in self.service.reloader.problems)
            else:
                assert bool(row["hirer"]) == (boat.key in self.sold), f"{boat} shows {row}"
        self.tally["steps with a row on hold"] += any(row["hirer"] == ON_HOLD for row in rows)

    def check_transcripts(self):
        with self.agent.store.database.reading() as connection:
            for visitor in self.visitors:
                stored = self.service.web.find(connection, visitor.session)
                messages = reports.messages(connection, stored.id)
                assert [each.text for each in messages if each.speaker == "user"] == visitor.said

    def talk(self):
        self.begin(*self.waiting(1))()

    def race(self):
        boat = self.random.choice(self.owner.boats)
        for finish in [self.begin(visitor, boat) for visitor in self.waiting(3)]:
            finish()

    def model_fails(self):
        self.clerk.is_down = True
        self.race()
        self.clerk.is_down = False

    def saving_fails(self):
        self.begin(*self.waiting(1), is_saved=False)()

    def repeat_request(self):
        [visitor] = self.waiting(1)
        if visitor.last_request:
            assert wait_for(self.service.web.send(*visitor.last_request)) == visitor.result

    def edit(self):
        self.owner.save()
        wait_for(self.service.reload())
        assert not self.service.reloader.problems.errors
        self.tally["saves"] += 1

    def edit_during_a_turn(self):
        visitor = min(self.waiting(3), key=lambda each: each.question)
        self.clerk.is_held, self.clerk.has_arrived = True, threading.Event()
        finish = self.begin(visitor)
        assert self.clerk.has_arrived.wait(60)
        self.edit()
        self.clerk.is_down, self.clerk.is_held = self.random.random() < 0.5, False
        finish()
        self.clerk.is_down = False

    def restart(self):
        self.agent.close()
        if self.random.random() < 0.7:
            self.owner.save()
        else:
            folder = self.owner.folder
            self.owner.folder = folder.rename(folder.with_name(f"boats {next(self.owner.numbers)}"))
        self.serve()
        self.tally["restarts"] += 1

    def run(self):
        usual = [self.talk, self.talk, self.race, self.edit, self.edit, self.edit_during_a_turn]
        steps = [*usual, *usual, self.model_fails, self.saving_fails, self.repeat_request, self.restart]
        self.owner.write()
        self.serve()
        try:
            for step in self.random.choices(steps, k=STEPS):
                step()
                self.check_table()
            self.check_transcripts()
        finally:
            self.clerk.is_held = False
            self.agent.close()


@pytest.mark.parametrize("kind", os.environ.get("EDIT_DATABASE", "sqlite postgres").split())
def test_nothing_is_sold_twice_misplaced_or_lost(request, tmp_path, caplog, kind):
    caplog.set_level("ERROR", "autograms_sheet.server")
    place = request.getfixturevalue("postgres_url") if kind == "postgres" else tmp_path / "store.db"
    tally, failures, started = Counter(), {}, time.process_time()
    with closing(Database(place)) as database:
        for done, seed in enumerate(range(FIRST_SEED, FIRST_SEED + SEQUENCES), 1):
            (folder := tmp_path / "sheets").mkdir()
            try:
                Sequence(seed, folder, place, tally).run()
            except Exception as error:
                failures[seed] = error
                print(f"seed {seed} FAILED: {error!r}"[:600], flush=True)
            shutil.rmtree(folder)
            with database.transaction() as connection:
                for table in reversed(metadata.sorted_tables):
                    if table is not versions:
                        connection.execute(table.delete())
            if done % 25 == 0 or done == SEQUENCES:
                cost = f"{(time.process_time() - started) / done:.2f} s of processor time each"
                print(f"{done} sequences, {len(failures)} failed, {cost}: {dict(tally)}", flush=True)
    if failures:
        raise ExceptionGroup(f"Seeds {list(failures)}", list(failures.values())[:3])
    assert tally["bookings"] and tally["failed turns"] and tally["saves"]
