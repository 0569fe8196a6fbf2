"""Random edits under a waiting conversation. Each question has a secret key, which is also its answer."""

import random
from dataclasses import dataclass, replace
from itertools import count

import pytest

from autograms_sheet.engine.sheet_edits.catching_up import CHANGED
from tests.engine.test_sheet_edits import KEPT, edit, sheet

SUBJECTS = "width height weight depth length price guests nights rooms floors doors windows chairs tables"
WORDINGS = ("{}?", "What is the {}?", "Please give the {} as a number.", "And the {}, roughly?")


@dataclass(frozen=True)
class Row:
    key: int
    text: str
    variable: str = ""
    name: str = ""
    type: str = "integer"


class Author:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count(100)
        self.subjects = self.random.sample(SUBJECTS.split(), k=14)
        self.rows = [self.question() for _ in range(5)]
        for _ in range(3):
            self.insert_remark(self.random.randrange(5))

    def question(self):
        subject, key = self.subjects.pop(), next(self.numbers)
        name = self.random.choice(["", f"row{key}"])
        return Row(key, self.random.choice(WORDINGS).format(subject), subject, name)

    def table(self):
        variables = [row.variable for row in self.rows if row.variable]
        rows = [
            f"{row.name} | ask | {row.text} | {row.variable} | {row.type}"
            if row.variable
            else f"{row.name} | say | {row.text}"
            for row in self.rows
        ]
        return [*rows, f"| end | Done: {' '.join(f'${name}' for name in variables)}"]

    def change(self, at, **cells):
        self.rows[at] = replace(self.rows[at], **cells)

    def insert_remark(self, at):
        self.rows.insert(at, Row(next(self.numbers), self.random.choice(["Thanks.", "Nearly there."])))

    def insert_question(self, at):
        self.rows.insert(at, self.question())

    def delete(self, at):
        del self.rows[at]

    def replace_question(self, at):
        self.rows[at] = replace(self.question(), name=self.rows[at].name)

    def move(self, at):
        self.rows.insert(self.random.randrange(len(self.rows)), self.rows.pop(at))

    def shuffle(self, _):
        self.random.shuffle(self.rows)

    def rename(self, at):
        self.change(at, name=self.random.choice(["", f"row{next(self.numbers)}"]))

    def swap_names(self, at):
        other = self.random.randrange(len(self.rows))
        mine, theirs = self.rows[at].name, self.rows[other].name
        self.change(at, name=theirs)
        self.change(other, name=mine)

    def reword(self, at):
        self.change(at, text=self.random.choice(["Now: {}", "{} Take your time."]).format(self.rows[at].text))

    def retype(self, at):
        self.change(at, type="number")

    def rename_variable(self, at):
        self.change(at, variable=self.rows[at].variable and f"v{next(self.numbers)}")

    def edit(self):
        ordinary = (self.insert_remark, self.insert_question, self.move, self.shuffle, self.rename)
        ordinary += (self.swap_names, self.reword, self.retype, self.rename_variable)
        self.random.choice([*ordinary, self.delete, self.replace_question])(
            self.random.randrange(len(self.rows))
        )

    def asked(self, reply):
        [row] = [row for row in self.rows if row.variable and row.text == reply.split("\n\n")[-1]]
        return row.key


def hold(chat, seed, saves, edits_a_save):
    """How many messages were not used, though their question was still there."""
    author = Author(seed)
    talk, given, unused = chat(sheet(*author.table())), set(), 0
    shown, edited_at = author.asked(talk.reply), author.random.randrange(5)
    for turn in range(30):
        if turn == edited_at:
            talk.state = author.random.choice(list(KEPT.values()))(talk.state)
            for _ in range(saves):
                for _ in range(edits_a_save):
                    author.edit()
                edit(talk, *author.table())
        talk.send(str(shown))
        if talk.reply.startswith(CHANGED):
            unused += any(row.key == shown for row in author.rows)
            assert shown not in talk.variables.values()
        else:
            given.add(shown)
        for row in author.rows:
            assert talk.variables.get(row.variable, row.key) == row.key, "in another question's variable"
        assert given <= set(talk.variables.values()), "an answer is lost"
        if talk.done:
            return unused
        shown = author.asked(talk.reply)
    pytest.fail("The conversation does not end.")


def test_one_edit_never_costs_an_answer(chat):
    assert [seed for seed in range(300) if hold(chat, seed, 1, 1)] == []


@pytest.mark.parametrize(("saves", "edits_a_save"), [(1, 6), (6, 1), (3, 2)])
def test_many_edits_misplace_no_answer_and_lose_none(chat, saves, edits_a_save):
    assert sum(hold(chat, seed, saves, edits_a_save) for seed in range(100)) <= 5
