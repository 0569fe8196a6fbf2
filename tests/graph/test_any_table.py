"""Any table gives a graph or problems, and a graph with no errors runs or fails with RunError."""

import asyncio
import random
from contextlib import suppress

import pytest

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.graph.actions import SPELLINGS, Takes
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.columns import KNOWN_HEADERS
from autograms_sheet.graph.settings import SETTINGS
from autograms_sheet.language.clock import stopped_at
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.problems import RunError
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.protocol import Understanding, Written
from autograms_sheet.tasks.scripted import ScriptedModel

NAMES = ["a", "b", "f(x)", "g()", "p.a", "p.b", "q.1", "q.2"]
TARGETS = ["a", "b", "g()", "p.*", "q.n", "$x", "end", "next", "return", "return x", "resume", "quit"]
CONDITIONS = ["x == 1", "len(x) > 1", "x is None", "yes", "is cross", "x in T"]
INSTRUCTIONS = {
    Takes.TEXT: ["Hi", "$x", "x = Hi", "?{$x}", "{{ x + 1 }}", "{{ T[0].c }}", "a"],
    Takes.FORMULAS: ["x = x + 1", "x = ISBLANK(x)", 'x = IF(x = 1, "a", x)'],
    Takes.TIME: ["2 days", "NOW() + x", "TODAY() - 0.5", "x"],
    Takes.CODE: ["x = 1", "x = [x]", "x += 1", "x = 'b'", "x = None", "x.append(1)", "x = T"],
    Takes.CALL: ["f(x)", "x = g()", "f(1)", "$x"],
    Takes.CALLS: ["f(1)\ng()"],
}
OPTIONAL = {
    "save as": ["x"],
    "type": ["integer", "text", "yes/no", "one of: $x", "one of: T.c", "list"],
    "interjection": ["asks for help"],
    "condition interjection": ["asks the time"],
    "on error": TARGETS,
    "boolean condition": ["x", "x > 1"],
}
SCRAPS = [
    *NAMES, *TARGETS, *CONDITIONS, *SPELLINGS, *(each for texts in INSTRUCTIONS.values() for each in texts),
    *"()[]{}'\"‘“\\#$,;|=<*?._ \n\0²é退", "{{", "}}", "{%", "?{", "one of:", "otherwise", "closest", " in ", "...",
    "1", "007", "1e999", "9" * 5000, "lambda", "None",
]  # fmt: skip


class RandomModel(ScriptedModel):
    def __init__(self, rng):
        super().__init__([])
        self.rng = rng

    def for_turn(self, number):
        return self

    async def write(self, task, on_text=None):
        return Written(self.rng.choice(["a", "3", "f(2)", "yes"]), Usage())

    async def understand(self, question):
        choices = [*range(len(question.options)), *[None] * question.allow_none]
        values = {each.name: self.rng.choice([3, "a", None]) for each in question.fields}
        return Understanding(self.rng.choice(choices or [None]), "model", values=values)


def scrap(rng):
    return "".join(rng.choices(SCRAPS, k=rng.choice([0, 1, 1, 2, 3, 5]))).strip()


def plausible_row(rng, name):
    action = rng.choice([each for each in SPELLINGS if each not in ("search", "tool", "agent")])
    count = rng.choice([1, 1, 2, 3])
    row = {
        "name": name,
        "action": action,
        "instruction": rng.choice(INSTRUCTIONS[SPELLINGS[action].takes]),
        "transitions": ", ".join(rng.choices(TARGETS, k=count)),
        "conditions": "\n".join(rng.sample(CONDITIONS, count - 1)),
        "for each": "x in T" if SPELLINGS[action].takes is Takes.CALL and rng.random() < 0.3 else "",
    }
    if rng.random() < 0.2:
        row |= {"timeout": "1 hour", "transitions": f"{rng.choice(TARGETS)}, {row['transitions']}"}
        row["conditions"] = f"no reply\n{row['conditions']}".strip()
    return row | {column: rng.choice(cells) for column, cells in OPTIONAL.items() if rng.random() < 0.15}


def build(rows, settings=()):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    tabs = [
        Tab.of("Flow", [columns, *([row.get(column, "") for column in columns] for row in rows)]),
        Tab.of("T", [["c"], ["a"], ["b"]]),
        Tab.of("Settings", [["setting", "value"], ["max steps", "30"], *settings]),
    ]
    return build_graph(Book("agent", tabs))


@pytest.mark.parametrize("seed", range(2))
def test_any_table_gives_a_graph_or_problems(seed):
    rng = random.Random(seed)
    for _ in range(150):
        rows = [plausible_row(rng, name) for name in rng.sample(NAMES, rng.randint(1, 8))]
        for row in rows:
            row |= {column: scrap(rng) for column in rng.sample([*row, *row, *KNOWN_HEADERS], 4)}
        graph, found = build(rows, [[rng.choice(list(SETTINGS)), scrap(rng)]])
        assert graph.start or found.errors
        assert all(each.address and each.message for each in found)


async def converse(interpreter, rng):
    with suppress(RunError):
        await interpreter.call("f", [1], {})
    state = (await interpreter.start()).state
    for _ in range(8):
        before = dump_state(state)
        try:
            message = rng.choice(["a", "3", "yes", "g()", "", "make that 3 please"])
            if state.timer and rng.random() < 0.5:
                with stopped_at(state.timer.due + rng.choice([0, 10**6])):
                    state = load_state(dump_state((await interpreter.fire(state)).state))
                continue
            going = interpreter.give_back(state) if state.with_person else interpreter.send(state, message)
            state = load_state(dump_state((await going).state))
        except RunError:
            assert dump_state(state) == before
    return state.turns


@pytest.mark.parametrize("seed", range(2))
def test_a_graph_with_no_errors_runs_or_fails_with_a_run_error(seed):
    rng, turns = random.Random(seed), 0
    while turns < 100:
        rows = [plausible_row(rng, name) for name in NAMES]
        graph, found = build(rows)
        for _ in range(20):
            if faulty := {each.address.row - 2 for each in found.errors}:
                rows = [plausible_row(rng, row["name"]) if n in faulty else row for n, row in enumerate(rows)]
                graph, found = build(rows)
        if not found.errors:
            with suppress(RunError):
                turns += asyncio.run(converse(Interpreter(graph, Models(graph, RandomModel(rng))), rng))
