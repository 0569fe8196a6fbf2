"""The cells that lessons come to: examples in the flow, and rows on the Tests tab."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from autograms_sheet.graph.model import Graph
from autograms_sheet.optimize.new_rows import NewRows
from autograms_sheet.optimize.parts import Editor, Part
from autograms_sheet.problems import Address, Problems, fold
from autograms_sheet.store.inbox import Item
from autograms_sheet.tasks.classify.wording import plain
from autograms_sheet.teaching.lesson_tests import LessonTest, Taught, tests_for
from autograms_sheet.teaching.lessons import CannotTeach, meaning_of
from autograms_sheet.testing.cases import COLUMNS, ExpectNode, find_tests_header, read_cases
from autograms_sheet.testing.recording import unused_name

_LONGEST_NAME = 40
_NEEDED = ("test", "user", "expect node")


@dataclass
class Changes:
    """`flow` and `tests` hold each cell's new text, at the address that it has once `new_rows` are in.

    `was` has the old text of the flow's cells. `notes` tell of any lesson that is left out, or has no test.
    """

    graph: Graph
    new_rows: NewRows
    flow: dict[Address, str]
    was: dict[Address, str]
    tests: dict[Address, str] = field(default_factory=dict)
    adds_tests_tab: bool = False
    notes: list[str] = field(default_factory=list)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}…"


def _examples(lessons: Sequence[Taught]) -> dict[Part, str]:
    lines: dict[Part, list[str]] = {}
    for _, meaning, text in lessons:
        if not meaning.has_example(text):
            lines.setdefault(meaning.part, []).append(text)
    return {part: "\n".join(texts) for part, texts in lines.items()}


def _usable(editor: Editor, items: Sequence[Item], notes: list[str]) -> list[Taught]:
    found: dict[tuple[Part, str], Taught] = {}
    for item in items:
        assert item.lesson
        text, meaning = item.lesson.text, meaning_of(editor.graph, item.incident.node, item.lesson)
        if meaning and editor.may_change(meaning.part):
            found.setdefault((meaning.part, plain(text)), Taught(item.incident.node, meaning, text))
        else:
            notes.append(f'"{_short(text)}" is left out: its condition has gone, or takes no examples.')
    return list(found.values())


def _test_cells(changes: Changes, lesson_tests: Sequence[LessonTest]) -> None:
    """Below the author's own tests. A column that the tab lacks is added on the right."""
    graph, problems = changes.graph, Problems()
    tab = graph.book.tab("Tests")
    header = find_tests_header(tab, problems) if tab else None
    if problems.errors or (tab and any(node.tab == tab.name for node in graph.nodes.values())):
        changes.notes.append("No tests were added, because the Tests tab has a mistake in its headings.")
        return
    rows = list(header.tab.rows()) if header else []
    name, top = (header.tab.name, header.row) if header else ("Tests", 1)
    columns = dict(header.columns) if header else {}
    width = max((len(row.cells) for row in rows), default=0)
    missing = [column for column in (_NEEDED if header else COLUMNS) if column not in columns]
    for number, column in enumerate(missing, width + 1):
        columns[column], changes.tests[Address(name, top, number)] = number, column
    changes.adds_tests_tab = header is None
    last = max((row.number for row in rows), default=1)
    taken = {fold(case.name) for case in read_cases(graph)[0]}
    for messages, expected in lesson_tests:
        taken.add(fold(title := unused_name(f"lesson: {_short(messages[-1])}", taken)))
        changes.tests[Address(name, last + 1, columns["test"])] = title
        for message in messages:
            last += 1
            changes.tests[Address(name, last, columns["user"])] = message
        changes.tests[Address(name, last, columns["expect node"])] = expected


def _flow_cells(graph: Graph, items: Sequence[Item]) -> tuple[Changes, Graph, list[Taught]]:
    editor, notes = Editor(graph), list[str]()
    lessons = _usable(editor, items, notes)
    if (taught := editor.graph_with(examples := _examples(lessons))) is None:
        raise CannotTeach("The lessons do not all fit in their examples cells. Remove some of them.")
    cells = editor.cells(examples)
    new_rows = NewRows(cells)
    flow = {new_rows.in_copy(at): text for at, text in cells.items()}
    was = {new_rows.in_copy(at): editor.text_at(at) for at in cells}
    return Changes(graph, new_rows, dict(sorted(flow.items())), was, notes=notes), taught, lessons


async def changes_for(graph: Graph, items: Sequence[Item]) -> Changes:
    """What the sheet has already is not added again."""
    changes, taught, lessons = await asyncio.to_thread(_flow_cells, graph, items)
    lesson_tests = await tests_for(taught, lessons)
    changes.notes += [
        f'"{_short(lesson.text)}" has no test: made-up messages could not check it with no tool or model.'
        for index, lesson in enumerate(lessons)
        if index not in lesson_tests
    ]
    tested = {
        (step.message, each.node or "end")
        for case in read_cases(graph)[0]
        for step in case.steps
        for each in step.expectations
        if isinstance(each, ExpectNode)
    }
    if new := [
        test for _, test in sorted(lesson_tests.items()) if (test.messages[-1], test.expected) not in tested
    ]:
        _test_cells(changes, new)
    return changes
