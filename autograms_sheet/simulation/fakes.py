"""Plays the model, search and tools for one turn, by making a choice wherever they would."""

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from autograms_sheet.engine.events import Entered, Event, Saved
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.tools import Tool, find_tool
from autograms_sheet.knowledge.sources import Hit, Passage, Source
from autograms_sheet.language.data import copy_data, json_text
from autograms_sheet.llm.protocol import OnText, Usage
from autograms_sheet.problems import ModelError
from autograms_sheet.simulation.placeholders import value_for
from autograms_sheet.simulation.sample_values import (
    SOME_TEXT,
    as_a_model_gives,
    guess_anything,
    guess_values,
    options_of,
)
from autograms_sheet.simulation.value_uses import ClueFinder, Clues
from autograms_sheet.tasks.choose import Models, Rows
from autograms_sheet.tasks.protocol import Acted, Acting, Question, Understanding, Writing, Written
from autograms_sheet.tasks.scripted import ScriptedModel, stated
from autograms_sheet.tools.builtin.tables import Tables
from autograms_sheet.tools.toolbox import Toolbox

NONE_OF_THESE = "none of the conditions"
_FAIL = object()
_FIRST_HITS = 20


class MadeToFail(ModelError):
    """A failure that is staged, to follow an on error cell."""


class Answer(NamedTuple):
    """A user's message, with what it means: a condition, an interjection's id, or a value."""

    message: str
    condition: str = ""
    interjection: str = ""
    value: Any = None


class Pick(NamedTuple):
    point: str
    chosen: int
    options: int


class StandIn(ScriptedModel):
    """Follows a plan of choices, and then makes its own. As with a script, parallel rows run in order."""

    name = "stand-in"

    def __init__(self, graph: Graph, clues: ClueFinder, chance: Random) -> None:
        super().__init__([])
        self._graph, self._clues, self._chance = graph, clues, chance
        guarded = [node for node in graph.nodes.values() if node.on_error]
        called = graph.reachable((each for node in guarded for each in node.callees()), into_calls=True)
        self._may_fail = {node.id for node in guarded if not node.action.waits or node.type is None} | called
        self.begin(Answer(""), {}, ())

    def begin(self, answer: Answer, variables: Mapping[str, Any], plan: Sequence[int] | None) -> None:
        """With no plan, every choice is random."""
        self._answer, self._plan = answer, plan
        self._times_met: Counter[str] = Counter()
        self._node: Node | None = None
        self.variables = dict(variables)
        self.picks: list[Pick] = []
        self.notes: list[str] = []

    def watch(self, event: Event) -> None:
        if isinstance(event, Entered):
            self._node = event.node
        elif isinstance(event, Saved):
            self.variables[event.name] = event.value

    @property
    def _row(self) -> Node:
        assert self._node
        return self._node

    def for_turn(self, number: int) -> "StandIn":
        return self

    def _pick(self, point: str, options: int) -> int:
        if options == 1:
            return 0
        if self._plan is not None and len(self.picks) < len(self._plan):
            chosen = self._plan[len(self.picks)] % options
        else:
            # Always taking the first would never leave a loop that a model can leave.
            chosen = self._chance.randrange(options) if self._plan is None or self._times_met[point] else 0
        self._times_met[point] += 1
        self.picks.append(Pick(point, chosen, options))
        return chosen

    def _uses(self) -> tuple[Clues, Mapping[str, Any]]:
        """What the sheet does with the current row's result, and the variables and tables that it sees."""
        tables = self._graph.namespaces[self._row.namespace].table_rows
        return self._clues.about(self._row), ChainMap(self.variables, dict(tables))

    def give(self, *values: Any, is_told: bool = True) -> Any:
        """One of the values that the current row might get, or a failure."""
        node = self._row
        values += (_FAIL,) if node.id in self._may_fail else ()
        value = values[self._pick(node.id, len(values))]
        if value is _FAIL:
            self.notes.append(f'"{node.name}" fails')
            raise MadeToFail("This failure is simulated.")
        if len(values) > 1 and is_told:
            shown = "nothing" if value in (None, []) else json_text(value)[:120]
            self.notes.append(f'"{node.name}" gives {shown}')
        return copy_data(value)

    async def write(self, task: Writing, on_text: OnText | None = None) -> Written:
        if task.purpose == "reply":
            return Written(self.give("(the model's reply)"), Usage())
        if task.schema and not task.may_be_null:
            return Written(self.give(value_for(task.schema, self._chance)), Usage())
        kind = self._row.type.kind if self._row.type else "text"
        clues, known = self._uses()
        guesses = guess_values(self._row.type, clues, known, options_of(self._row, task.schema or {}, known))
        guesses = guesses[:1] if kind in ("email", "phone") else guesses
        guesses += [None] if self._row.action.name == "extract" else []
        return Written(self.give(*map(as_a_model_gives, guesses)), Usage())

    def search(self, rows: Rows, top: int) -> Rows:
        hits = [rows[first : first + top] for first in range(min(len(rows), _FIRST_HITS))]
        return list(self.give(*hits[:1], [], *([rows[:1]] if top > 1 and rows else []), *hits[1:]))

    async def act(self, task: Acting) -> Acted:
        return Acted([], self.give("(the model's answer)"), Usage())

    def outside_result(self) -> Any:
        """What a tool returns."""
        return self.give(*guess_anything(*self._uses()) if self._row.results else [SOME_TEXT])

    async def understand(self, question: Question) -> Understanding:
        answer = self._answer if self._node is None else Answer("")
        values = {field.name: answer.value for field in question.fields if field.role == "asked"}
        for index, option in enumerate(question.options):
            if option.is_interjection and option.row == answer.interjection:
                return Understanding(index, "script")
        offered: dict[int | None, str] = {
            index: option.condition
            for index, option in enumerate(question.options)
            if not option.is_interjection
        }
        if question.settled is not None or not offered:
            return stated(question.settled, values)
        offered |= {None: NONE_OF_THESE} if question.allow_none else {}
        meant = [index for index, text in offered.items() if text == answer.condition] or list(offered)
        point = f"{self._node.id if self._node else ''}: {list(offered.values())}"
        choice = meant[self._pick(point, len(meant))]
        if offered[choice] != answer.message:
            self.notes.append(f"the model decides: {offered[choice]}")
        return stated(choice, values)


class StandInTools(Toolbox):
    """Reaches nothing outside, so it needs no permission. Sums and tables work as they really do."""

    def __init__(self, stand_in: StandIn | None = None) -> None:
        super().__init__()
        self._stand_in = stand_in

    def admit(self, graph: Graph, *, is_at_start: bool = False) -> None:
        """There is nothing to allow."""

    async def named(self, tools: Mapping[str, Tool], name: str) -> list[Tool]:
        tool = find_tool(tools, name) or next(each for each in tools.values() if each.is_server)
        return [replace(tool, name=name, target=name, takes_anything=True) if tool.is_server else tool]

    async def call(self, tool: Tool, arguments: dict[str, Any], tables: Tables, *, by_model: bool) -> Any:
        if tool.needs_permission:
            return self._stand_in.outside_result() if self._stand_in else SOME_TEXT
        if self._stand_in:
            self._stand_in.give(None, is_told=False)
        return await super().call(tool, arguments, tables, by_model=by_model)


class StandInModels(Models):
    """Needs no language model and no embedding model."""

    def __init__(self, graph: Graph, stand_in: StandIn) -> None:
        super().__init__(graph, stand_in)
        self._stand_in = stand_in

    async def search_rows(self, table: str, rows: Rows, query: str, top: int) -> Rows:
        return self._stand_in.search(rows, top)

    async def index_documents(self, graph: Graph) -> None:
        """They are never searched."""

    async def search_documents(self, graph: Graph, question: str) -> list[Hit]:
        text = self._stand_in.give("(a passage)", None)
        return [Hit(Passage(text, "", (Source("(a document)", None, text),)), 0, 0, True)] if text else []
