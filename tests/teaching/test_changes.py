import asyncio
import csv
import io

import openpyxl
import pytest

from autograms_sheet.graph.build import build_graph
from autograms_sheet.optimize.parts import Editor
from autograms_sheet.optimize.report import CHANGED
from autograms_sheet.problems import column_number
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.store.inbox import Item, Lesson
from autograms_sheet.store.incidents import Incident, Kind
from autograms_sheet.teaching.changes import changes_for
from autograms_sheet.teaching.lessons import CannotTeach, checked, meanings_at
from autograms_sheet.teaching.output import steps_to_paste, workbook_with
from autograms_sheet.testing.cases import read_cases
from tests.tables import grids
from tests.teaching.help_desk import DESK

FORM = """
    | name   | action     | instruction  | transitions          | conditions                    | save as | type |
    | age    | ask        | How old?     |                      |                               | age | integer |
    |        | chat_exact | What is it?  |                      |
    | sort   | decide     |              | pay<br>move<br>other | asks about pay<br>wants to move |
    | pay    | end        | Ask payroll. |
    | move   | say        | Moving.      |
    |        | end        | Bye.         |
    | other  | end        | Sorry.       |
"""
AWKWARD = [
    '=HYPERLINK("http://example.org")',
    "$order and {{ 7*7 }} {% if %}",
    'one; two, "three" | four',
    "first line\nsecond\tline\u2028third\x00",
    "+44 20 7946",
    "1/2",
    "# not a comment _x000A_",
]


def item(row, lesson=None, number=1):
    return Item(number, "", "", True, 1, 0, False, "", Incident(Kind.NO_MATCH, row, ""), None, lesson)


def teach(source, *lessons):
    """Each lesson is a row, a text and a condition."""
    graph, items = load_graph(source)[0], []
    editor = Editor(graph)
    for number, (row, text, condition) in enumerate(lessons):
        meaning = next(each for each in meanings_at(graph, row) if each.condition == condition)
        lesson = Lesson(text, condition, meaning.target, meaning.is_interjection)
        items.append(item(row, checked(editor, item(row, number=number), lesson, items), number))
    return asyncio.run(changes_for(graph, items))


def copy_of(source, changes):
    (copy := source.with_name("copy.xlsx")).write_bytes(workbook_with(changes, str(source))[0])
    return copy


def examples(graph, row):
    return {each.condition: list(each.examples) for each in meanings_at(graph, row) if each.examples}


def conversations(graph):
    cases, problems = read_cases(graph)
    assert not problems
    return [([s.message for s in case.steps[1:]], case.steps[-1].expectations[0].node) for case in cases]


def pasted(tabs, steps):
    """Follows the steps as a spreadsheet would, with an apostrophe marking text."""
    for instruction, _, text in steps:
        words = instruction.rstrip(".").split()
        if "insert" in words:
            tabs[words[3].rstrip(",")][int(words[-1]) : int(words[-1])] = [[] for _ in range(int(words[5]))]
        elif words[0] in ("Paste", "Clear"):
            tab, cell = words[-1].split("!")
            grid = tabs.setdefault(tab, [])
            for row, cells in enumerate(list(csv.reader(io.StringIO(text), delimiter="\t")) or [[""]]):
                for column, typed in enumerate(cells, column_number(cell[0]) - 1):
                    assert not typed or typed[0] == "'" or typed[0].isalpha()
                    grid += [[] for _ in range(int(cell[1:]) + row - len(grid))]
                    line = grid[int(cell[1:]) - 1 + row]
                    line += [""] * (column + 1 - len(line))
                    line[column] = typed.removeprefix("'")
    return build_graph(Book("agent", [Tab.of(name, rows) for name, rows in tabs.items()]))[0]


@pytest.mark.parametrize("name", ["agent.xlsx", "agent.csv"])
def test_lessons_become_examples_and_tests_in_a_marked_copy(sheet_file, name):
    source = sheet_file(DESK, name)
    before = source.read_bytes()
    changes = teach(
        source, ("start", "money back", "wants a refund"), ("money", "open Sunday?", "asks when we open")
    )
    graph = load_graph(copy := copy_of(source, changes))[0]
    assert examples(graph, "start") == {
        "wants a refund": ["money back"],
        "asks when we open": ["open Sunday?"],
    }
    assert conversations(graph) == [(["money back"], "money"), (["money back", "open Sunday?"], "hours")]
    flow, tests = (openpyxl.load_workbook(copy)[tab] for tab in (graph.nodes["start"].tab, "Tests"))
    green = [cell.coordinate for row in flow for cell in row if cell.fill.fgColor.rgb == CHANGED]
    assert (green, tests["B2"].fill.fgColor.rgb) == (["I1", "I2", "I8"], CHANGED)
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    "tabs",
    [{}, {"Tests": "| |"}, {"Tests": "| user | test | expect reply |\n| | opening | old |"}],
    ids=["no tab", "an empty tab", "a tab that lacks a column"],
)
def test_the_copy_and_the_pasted_cells_agree_when_rows_must_be_added(sheet_file, tabs):
    source = sheet_file(FORM, **tabs)
    changes = teach(source, ("sort", "relocating", "wants to move"), ("sort", "my wage", "asks about pay"))
    for graph in (
        load_graph(copy_of(source, changes))[0],
        pasted(grids(FORM, **tabs), steps_to_paste(changes)),
    ):
        assert examples(graph, "sort") == {"asks about pay": ["my wage"], "wants to move": ["relocating"]}
        cases = read_cases(graph)[0]
        assert [case.name for case in cases[-2:]] == ["lesson: relocating", "lesson: my wage"]
        age, message = (step.message for step in cases[-2].steps[1:])
        assert (age.isdigit(), message, cases[-2].steps[-1].expectations[0].node) == (
            True,
            "relocating",
            "move",
        )


def test_a_visitors_text_stays_text_and_its_tests_pass(sheet_file, command):
    source = sheet_file(DESK)
    changes = teach(source, *(("start", text, "asks about a parcel") for text in AWKWARD))
    expected = [" ".join(text.replace("\x00", "").split()) for text in AWKWARD]
    copy = copy_of(source, changes)
    for graph in load_graph(copy)[0], pasted(grids(DESK), steps_to_paste(changes)):
        assert examples(graph, "start") == {"asks about a parcel": expected}
        assert conversations(graph) == [([text], "parcel") for text in expected]
    assert not [c for tab in openpyxl.load_workbook(copy) for row in tab for c in row if c.data_type == "f"]
    [result] = command("test", copy, "--json", "--model", "local").lines
    assert (result["passed"], result["failed"]) == (len(AWKWARD), 0)


def test_what_the_sheet_has_already_is_not_added_again(sheet_file):
    source, lesson = sheet_file(DESK), ("start", "money back", "wants a refund")
    again = teach(copy_of(source, teach(source, lesson)), lesson)
    assert steps_to_paste(again) == []


def test_a_lesson_follows_its_condition_through_a_rewording_but_not_out_of_the_sheet(sheet_file):
    graph = load_graph(sheet_file(DESK))[0]
    reworded, gone = Lesson("money back", "is cross", "money"), Lesson("hello", "greets us", "greet")
    changes = asyncio.run(changes_for(graph, [item("start", reworded), item("start", gone)]))
    assert list(changes.flow.values()) == ["examples", "money back"]
    assert changes.notes == ['"hello" is left out: its condition has gone, or takes no examples.']


def test_no_test_is_written_that_would_call_an_outside_tool_or_be_read_as_a_command(sheet_file):
    flow = DESK.replace("| parcel | chat_exact | It is on its way.", "| parcel | tool | track()")
    tools = "| name | kind | target | description |\n| track | http | GET http://127.0.0.1:9/ | Finds it |"
    lessons = ("start", "where is it", "asks about a parcel"), ("start", "(link a=1)", "wants a refund")
    changes = teach(sheet_file(flow, Tools=tools), *lessons)
    assert not changes.tests and len(changes.flow) == 3
    assert [note.partition(":")[0] for note in changes.notes] == [
        '"where is it" has no test',
        '"(link a=1)" has no test',
    ]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (" ?! ", "needs some words"),
        ("#N/A", "needs some words"),
        ("x" * 501, "holds 500 characters"),
        ("Money back!", 'already an example of "wants a refund"'),
    ],
)
def test_a_lesson_that_the_sheet_cannot_take_is_refused(sheet_file, text, told):
    with pytest.raises(CannotTeach, match=told):
        teach(
            sheet_file(DESK),
            ("start", "money back", "wants a refund"),
            ("start", text, "asks about a parcel"),
        )
