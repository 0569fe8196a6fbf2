"""What a message at a row can be taught to mean, and whether the sheet can take that lesson."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from autograms_sheet.graph.model import BranchKind, Graph
from autograms_sheet.optimize.parts import Editor, Kind, Part
from autograms_sheet.problems import Address, AutogramsError
from autograms_sheet.sheets.text import ERROR_TEXTS, tidy
from autograms_sheet.store.inbox import Item, Lesson
from autograms_sheet.tasks.classify.wording import plain

LONGEST_LESSON = 500
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]+")


class CannotTeach(AutogramsError):
    """The message says what the author can do about it."""


class Meaning(NamedTuple):
    """A words condition or an interjection, with the `address` of its cell."""

    part: Part
    condition: str
    target: str
    address: Address
    examples: Sequence[str]

    @property
    def is_interjection(self) -> bool:
        return self.part.branch is None

    def has_example(self, text: str) -> bool:
        return plain(text) in map(plain, self.examples)


def meanings_at(graph: Graph, row: str) -> list[Meaning]:
    """The row's own come first."""
    if (node := graph.nodes.get(row)) is None:
        return []
    own = [
        Meaning(Part(Kind.EXAMPLES, row, n), b.condition, b.target.label, b.condition_address, b.examples)
        for n, b in enumerate(node.branches)
        if b.kind is BranchKind.WORDS
    ]
    return own + [
        Meaning(Part(Kind.EXAMPLES, n.id), aside.condition, n.id, n.interjection_address, aside.examples)
        for n in graph.interjections
        if (aside := n.interjection)
    ]


def meaning_of(graph: Graph, row: str, lesson: Lesson) -> Meaning | None:
    """A condition that has been reworded since is known by where it leads."""
    offered = [each for each in meanings_at(graph, row) if each.is_interjection == lesson.is_interjection]
    same = [each for each in offered if each.condition == lesson.condition]
    return next(iter(same or [each for each in offered if each.target == lesson.target]), None)


def as_example(text: str) -> str:
    """On one line, since each line of a cell is an example of its own."""
    return tidy(_BREAKS.sub(" ", text))


def check_room(editor: Editor, meaning: Meaning, text: str) -> None:
    if not editor.may_change(meaning.part):
        raise CannotTeach(
            "No example can be added for this condition. Its row is locked or imported, its examples cell "
            "is a formula or merged, or it has no row of its own. Add the example yourself.",
            meaning.address,
        )
    if editor.graph_with({meaning.part: text}) is None:
        message = f'The sheet would not read "{text}" as an example here, or the cell is full. Reword it.'
        raise CannotTeach(message, meaning.address)


def checked(editor: Editor, item: Item, lesson: Lesson, earlier: Sequence[Item]) -> Lesson:
    """The lesson as it is to be kept. `earlier` are the items that have been taught."""
    graph, row, text = editor.graph, item.incident.node, as_example(lesson.text)
    if graph.host:
        raise CannotTeach("This agent is written in Python, so add the example there.")
    if (meaning := meaning_of(graph, row, lesson)) is None:
        raise CannotTeach(
            f'The sheet has changed: this row no longer has "{lesson.condition}". Choose again.'
        )
    if not plain(text) or text in ERROR_TEXTS:
        raise CannotTeach("An example needs some words. Write what a visitor might say.")
    if len(text) > LONGEST_LESSON:
        raise CannotTeach(f"An example holds {LONGEST_LESSON} characters, not {len(text):,}. Shorten it.")
    taught = [
        meaning_of(graph, each.incident.node, each.lesson)
        for each in earlier
        if each.lesson and each.id != item.id and plain(each.lesson.text) == plain(text)
    ]
    for rival in meanings_at(graph, row):
        if rival != meaning and (rival.has_example(text) or rival in taught):
            message = f'"{text}" is already an example of "{rival.condition}". Remove that one first.'
            raise CannotTeach(message, rival.address)
    check_room(editor, meaning, text)
    return Lesson(text, meaning.condition, meaning.target, meaning.is_interjection)
