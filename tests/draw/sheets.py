"""Sheets to draw."""

import random
import re

from autograms_sheet.graph.build import build_graph
from autograms_sheet.sheets.cells import Book, Tab

HEADER = ["name", "action", "instruction", "transitions", "conditions"]


def grid(table):
    lines = [line.strip()[1:-1] for line in table.strip().splitlines()]
    return [[cell.strip() for cell in re.split(r"\|", line)] for line in lines]


def graph_of(tabs, name="Agent"):
    graph, problems = build_graph(Book(name, [Tab.of(tab, rows) for tab, rows in tabs.items()]))
    assert not problems.errors, problems.errors
    return graph


BOOKING = {
    "Flow": grid("""
        | name    | action     | instruction                              | transitions | conditions            | save as | type    | interjection             |
        | hello   | chat_exact | Hi! How can I help?                      | party       | wants to book a table |         |         |                          |
        |         |            |                                          | menu        | asks about the food   |         |         |                          |
        |         |            |                                          | hello       | otherwise             |         |         |                          |
        | menu    | chat       | Answer briefly, then offer to book.      | party       | wants to book         |         |         |                          |
        |         |            |                                          | end         | otherwise             |         |         |                          |
        | party   | ask        | For how many people?                     | too_big     | guests > 8            | guests  | integer |                          |
        |         |            |                                          | booked      | otherwise             |         |         |                          |
        | too_big | end        | Please phone us for {{ guests }} people. |             |                       |         |         |                          |
        | booked  | end        | A table for {{ guests }} it is.          |             |                       |         |         |                          |
        | hours   | say        | We open at noon every day.               | resume      |                       |         |         | asks about opening hours |
    """)
}

EVERYTHING = {
    "Flow": grid("""
        | name   | action     | instruction             | transitions | conditions | save as | on error | boolean condition |
        | setup  | set_prompt | You are a patient tutor. |            |            |         |          |                   |
        |        | python     | then = "tip.1"          |             |            |         |          |                   |
        | score  | call       | mark(3)                 | level.*     |            | points  | sorry    |                   |
        | level.a | thought   | Note what went well.    | $then       |            |         |          | points > 5        |
        | level.b | decide    | Is the student stuck?   | tip.n, end  | yes; no    |         |          |                   |
        | tip.1  | chat       | Give a small hint.      | score       |            |         |          |                   |
        | tip.2  | chat_exact | Shall we look together? | end         |            |         |          |                   |
        | sorry  | end        | Something went wrong.   |             |            |         |          |                   |
    """),
    "Marking": grid("""
        | name    | action | instruction   | transitions  |
        | mark(n) | python | total = n * 2 | return total |
    """),
}

AWKWARD_NAMES = ["ask [age]", "graph", "a b", "退款", "end", r"C:\new\N", "R&D &amp; #1;", "`tick`", "</script>", 'say "hi"', "*a* _b_ $$c$$", "1. %%{x}%% fa:fa-car"]  # fmt: skip
AWKWARD_RULE = 'x < 3 and y == "a|b"'
AWKWARD = {
    "Flow": [
        HEADER,
        ["first", "python", 'x = 1\ny = "a"', "ask [age]\ngraph", AWKWARD_RULE],
        *([name, "say", "<img src=x onerror=alert(1)>", "", ""] for name in AWKWARD_NAMES),
    ]
}


def large(rows, tabs=4, seed=1):
    """Mostly a chain, with skips, loops, and one row that many lead to."""
    chance = random.Random(seed)
    sheet = {f"Part {number + 1}": [HEADER] for number in range(tabs)}
    for row in range(rows):
        targets, conditions = [f"step {row + 1}" if row + 1 < rows else "end"], []
        action = chance.choice(["chat", "chat_exact", "chat", "say", "thought"])
        for condition in ("wants to skip ahead", "asks to go back", "is upset"):
            if action.startswith("chat") and chance.random() < 0.3:
                near = row + chance.randint(2, 5) * (-1 if "back" in condition else 1)
                targets.insert(0, f"step {rows - 1 if 'upset' in condition else max(0, min(rows - 1, near))}")
                conditions.insert(0, condition)
        text = "Explain this step of the claim, and check that it was understood."[: chance.randint(18, 70)]
        sheet[f"Part {row * tabs // rows + 1}"].append(
            [f"step {row}", action, text.strip(), "\n".join(targets), "\n".join(conditions)]
        )
    return sheet
