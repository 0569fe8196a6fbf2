"""One attempt at a turn: a private copy of the state, and the means that every action needs."""

import asyncio
import copy
import time
from collections import ChainMap
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from autograms_sheet.engine.calculators import needs_results, with_results
from autograms_sheet.engine.events import (
    Event,
    Heard,
    ModelUsed,
    Noted,
    OnEvent,
    Recovered,
    Said,
    Saved,
    ToolUsed,
)
from autograms_sheet.engine.history import Entry
from autograms_sheet.engine.limits import Spent, makes_copies, size_of
from autograms_sheet.engine.options import worked_out_options
from autograms_sheet.engine.recording import own_code_outcome
from autograms_sheet.engine.state import Answer, Frame, State
from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.translations import LANGUAGE, Translation
from autograms_sheet.graph.vocabulary import ALWAYS_SET
from autograms_sheet.language.clock import Clock
from autograms_sheet.language.faults import CellFault, no_value_yet
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.python.evaluate import evaluate_in_sandbox, evaluate_quickly
from autograms_sheet.language.python.host import (
    is_trusted,
    needs_host,
    objects_as_text,
    own_globals,
    run_on_host,
)
from autograms_sheet.language.python.sheet_values import with_sheet_values
from autograms_sheet.language.showing import showing
from autograms_sheet.language.template.markup import Span, markup_of, might_be_markdown
from autograms_sheet.language.template.text import Text
from autograms_sheet.language.uploads import Upload
from autograms_sheet.language.values import currency_of
from autograms_sheet.llm.protocol import Message, Usage
from autograms_sheet.phrases import Phrases, speaking
from autograms_sheet.problems import Address, RunError
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.head_start import HeadStart
from autograms_sheet.tasks.protocol import Model
from autograms_sheet.tools.attempt import Attempt
from autograms_sheet.tools.journal import TurnKey
from autograms_sheet.tools.tables.view import View
from autograms_sheet.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from autograms_sheet.language.parsers.reader import Reader

MAX_MESSAGE_CHARACTERS = 100_000
_REPEATED_FROM = 50


# Of the other events, some are small, the history counts what is said and thought, and Saved is abridged.
_SIZE_OF_EVENT: dict[type, Callable[[Any], int]] = {
    Noted: lambda event: len(event.text),
    Recovered: lambda event: len(event.error.message),
    ToolUsed: lambda event: size_of((event.arguments, event.result, event.error)),
}


@dataclass(slots=True)
class Restated:
    exchange: list[Message]
    condition: str | None = None
    is_chosen: bool = False


def valid_text(text: str) -> str:
    """Half of a surrogate pair, which JSON input can hold, cannot be stored or sent."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")


class Files:
    """The content of the files that users have sent, by digest. This keeps it in memory."""

    def __init__(self) -> None:
        self._held: dict[str, bytes] = {}

    def hold(self, digest: str, data: bytes) -> None:
        self._held[digest] = data

    async def read(self, digest: str) -> bytes | None:
        return self._held.get(digest)


class TurnContext:
    """`node` is the row that a failure would be blamed on.

    `pending` is the message not yet in the history.
    """

    def __init__(
        self,
        graph: Graph,
        models: Models,
        state: State,
        on_event: OnEvent | None,
        toolbox: Toolbox | None = None,
    ) -> None:
        self.graph = graph
        # The graph without the conversation's own edits.
        self.sheet = graph
        # What values are said in. None where they keep Python's ways.
        self.locale = None if graph.settings.python_values else graph.settings.locale
        self.may_self_modify = False
        # The interpreter's loop, for rows that run other rows.
        self.run_from: Callable[[TurnContext, Node], Awaitable[None]]
        self.models = models
        self.tools = Attempt(toolbox or Toolbox(), TurnKey(state.id, state.turns))
        # Tells apart calls that run at once, whatever order they run in.
        self.lane: tuple[Any, ...] = ()
        self.state = state.copy()
        self.variables = self.state.visible_variables()
        self.globals = own_globals(graph.host, self.state.globals)
        self.message = ""
        self.pending: str | None = None
        self.upload: Upload | None = None
        self.files = Files()
        self.entries: list[Entry] = []
        self.events: list[Event] = []
        # The markup of the texts that the sheet or a model has written in this turn.
        self.markup: dict[str, str] = {}
        self.is_forked = False
        self._forked_at = self._frames_inherited = 0
        self.has_user = True
        self.is_correcting = False
        self.begin_at_rest()
        # Once the user has said what they meant: the exchange that was in doubt, and what it meant.
        self.restated: Restated | None = None
        self.is_streaming = on_event is not None
        self.head_start: HeadStart | None = None
        self._on_event = on_event
        self._models_in_use: dict[int, Model] = {}
        # The arguments and results of the calls that this turn is running at once.
        self.gathering: Any = None
        self.spent = Spent(self, graph.settings.max_steps, self.events)

    def begin_at_rest(self) -> None:
        """Takes up the state where it waits. A turn that moves the clock does so for each timer."""
        state = self.state
        self.node: Node = self.graph.nodes[state.waiting_at or self.graph.start or ""]
        # A timer has begun this turn, with no message. If one was missed, nothing is said.
        self.is_fired = self.is_late = False
        # The row's timeout is not started afresh when the turn ends.
        self.keeps_timeout = state.with_person
        # The row that was reached before and may be asked again, with no new test of its "only if".
        self.back_at = state.waiting_at
        self.depth_at_start = len(state.frames)
        # Only asking again keeps the count going.
        self.failed_tries, state.failed_tries = state.failed_tries, 0
        # A doubt lasts for one message.
        self.doubt, state.doubt = state.doubt, None

    @property
    def frame(self) -> Frame:
        return self.state.frames[-1]

    @property
    def phrases(self) -> Phrases:
        return self.graph.languages.phrases(self.state.language)

    def clock(self) -> Clock:
        return Clock(self.graph.settings.time_zone, self.state.clock_ahead)

    @property
    def translation(self) -> Translation:
        return self.graph.translations[self.phrases.language]

    def shown(self, value: Any) -> Any:
        """The value as the user reads it: options in their language, and dates as their locale has them."""
        return self.translation.shown(value, self._term)

    def _term(self, text: str) -> str:
        """An answer goes by its own row, so that a name such as "May" is left alone."""
        own = self.translation
        rows = (each for each in self.graph.nodes.values() if each.is_answered)
        given = [
            row
            for row in rows
            if (value := self.variables.get(row.save_as or "")) == text
            or (isinstance(value, list) and text in value)
        ]
        chosen = [own.options.get(row.id, own.terms) for row in given if row.type and row.type.has_options]
        is_typed = text == self.state.user_reply or any(
            not row.type or row.type.kind != "lookup" for row in given
        )
        return chosen[-1].get(text, text) if chosen else text if is_typed else own.terms[text]

    @property
    def answers(self) -> list[Answer]:
        """Those that can be gone back to, oldest first."""
        nodes = self.graph.nodes
        given = ((each, nodes[each.row]) for each in self.frame.answers if each.row in nodes)
        return [each for each, node in given if not (node.is_wait or self.is_fixed(node))]

    def is_fixed(self, node: Node) -> bool:
        """Whether a personal link has given the row's answer."""
        return bool((link := self.state.link) and link.is_personal and node.save_as in link.values)

    def held(self) -> list[Any]:
        return [self.state.frames[self._frames_inherited :], self.state.interruptions, self.gathering]

    def set_frames(self, frames: list[Frame]) -> None:
        self.state.frames = frames
        self.variables = self.state.visible_variables()

    def receive(self, message: str) -> None:
        if len(message) > MAX_MESSAGE_CHARACTERS:
            raise RunError(
                f"The message is too long: {len(message):,} characters, and the limit is "
                f"{MAX_MESSAGE_CHARACTERS:,}. Send a shorter one."
            )
        self.message = self.pending = self.state.user_reply = valid_text(message)
        self.state.silences.clear()
        self.emit(Heard(self.message))

    def fork(self) -> "TurnContext":
        """A turn for a call that runs alongside others. It shares the events, the models and the limits."""
        branch = copy.copy(self)
        branch.state, branch.entries, branch.has_user = self.state.copy(), list(self.entries), False
        branch.is_forked, branch.is_streaming, branch._forked_at = True, False, len(self.entries)
        branch.variables, branch.head_start = branch.state.visible_variables(), None
        branch._frames_inherited, branch.gathering = len(self.state.frames), None
        self.spent.forks.add(branch)
        branch.record_pending()
        return branch

    def join(self, branch: "TurnContext") -> list[Entry]:
        """Of a forked turn's work, only what it did to the world is kept, and what it said is given back."""
        self.spent.forks.discard(branch)
        self.state.effects = max(self.state.effects, branch.state.effects)
        category = branch.node.cells.get("state category", "")
        said = (entry for entry in branch.entries[branch._forked_at :] if entry.role == "agent")
        return [
            each._replace(instruction="", scope=self.frame.history_scope, category=category) for each in said
        ]

    def pass_on(self, said: list[Entry]) -> None:
        """Says what a forked turn has said. It has been counted already."""
        for entry in said:
            self.begin_saying()
            self.emit(Said(entry.text))
            self.record_pending(entry.category)
            self.entries.append(entry)

    def emit(self, event: Event) -> None:
        if self.is_forked and isinstance(event, Said):
            return
        self.events.append(event)
        if self._on_event:
            self._on_event(event)
        if type(event) in _SIZE_OF_EVENT:
            self.spent.add_kept(self.node, _SIZE_OF_EVENT[type(event)](event))

    def model(self, node: Node) -> Model:
        model = self.models.for_row(node.cells.get("model"))
        if id(model) not in self._models_in_use:
            self._models_in_use[id(model)] = model.for_turn(self.state.turns)
        return self._models_in_use[id(model)]

    def drop_head_start(self) -> None:
        if self.head_start:
            self.head_start.cancel()
            self.head_start = None
            self.emit(ModelUsed(self.node, "a reply begun early, and not used", Usage(requests=1), 0))

    def has_built_in_replies(self, node: Node) -> bool:
        return self.graph.has_built_in_replies and self.has_user and self.model(node).reads_messages

    def save(self, name: str, value: Any) -> None:
        self.variables[name] = value
        if name == LANGUAGE and self.graph.languages.others:
            self.state.language = self.graph.languages.named(value) or self.state.language
        self.emit(Saved(name, value))

    def tables(self, node: Node) -> Mapping[str, Any]:
        return self.tools.toolbox.table_rows(self.graph, node.namespace)

    def table(self, node: Node, name: str) -> View:
        table = self.graph.namespaces[node.namespace].tables[name]
        return self.tools.toolbox.rows.view(self.graph, node.namespace, table)

    def _names(self, extra: Mapping[str, Any] | None = None) -> ChainMap[str, Any]:
        always = {"user_reply": self.state.user_reply, "_last_variable_output": self.frame.output}
        if self.state.user_reply:
            always["_last_user_reply"] = self.state.user_reply
        return ChainMap(dict(extra or {}), self.variables, always)

    async def evaluate(
        self, node: Node, code: Code, at: Address | str, extra: Mapping[str, Any] | None = None
    ) -> Any:
        """Runs code and keeps what it sets.

        `at` is its cell or column; `extra` adds variables for it alone.
        """
        if needs_results(self.graph, node, code, extra):
            return await with_results(self.evaluate, self, node, code, at, extra)
        names = self._names(extra) if extra or not code.reads.isdisjoint(ALWAYS_SET) else self.variables
        try:
            host, tables, outcome = self.graph.host, self.tables(node), None
            is_own_code = is_trusted(code, host)
            program = code if self.locale is None else with_sheet_values(code)
            if not (is_own_code and needs_host(code, names, host)):
                outcome = evaluate_quickly(program, names, tables)
            is_new = outcome is None or makes_copies(code) or (tables and not code.reads.isdisjoint(tables))
            if outcome is None and is_own_code:
                run = partial(asyncio.to_thread, run_on_host, code, names, host, self.globals)
                outcome = await own_code_outcome(node, code, names, host, run)
            if outcome is None:
                started = time.monotonic()
                try:
                    outcome = await evaluate_in_sandbox(program, names, tables, self.locale or "")
                finally:
                    self.spent.add_code_time(node, time.monotonic() - started)
        except CellFault as fault:
            raise RunError(fault.message, node.address(at) if isinstance(at, str) else at) from None
        for name, value in outcome[1].items():
            self.save(name, value)
        if is_new:
            self.spent.add_made(node, size_of((outcome[0], *outcome[1].values())))
        return outcome[0]

    async def render(
        self,
        node: Node,
        text: Text | None,
        at: Address | str = "instruction",
        extra: Mapping[str, Any] | None = None,
    ) -> str:
        if text is None:
            return ""
        own, cell = self.translation, node.address(at) if isinstance(at, str) else at
        # A cell that the agent has changed is no longer what was translated.
        if cell in own.texts and at not in (self.state.edits.get(node.id) or ()):
            return await self.render(node, *own.texts[cell], extra)
        if needs_results(self.graph, node, text, extra):
            return await with_results(self.render, self, node, text, at, extra)
        # A thought may be saved and compared, so it is the same in every language.
        is_said = self.locale is not None and node.action.family is not Family.THOUGHT
        names = ChainMap(self._names(extra), self.tables(node)) if text.required or text.optional else {}  # type: ignore[arg-type]
        supplied: list[Span] = []
        started = time.monotonic()
        try:
            if shown := objects_as_text(text.required, self.variables, self.graph.host, self.globals):
                names = ChainMap(shown, names)
            is_slow = text.jinja and text.jinja.has_loop
            fill = partial(text.render, names, own.locale if is_said else self.locale, supplied)
            with showing(self.shown) if is_said else nullcontext():
                rendered = await asyncio.to_thread(fill) if is_slow else fill()
        except CellFault as fault:
            raise RunError(fault.message, cell) from None
        finally:
            self.spent.add_code_time(node, time.monotonic() - started)
        self.spent.add_made(node, len(rendered))
        if might_be_markdown(rendered):
            # A row that the agent has changed may hold anyone's words.
            self.markup[rendered] = (
                "" if node.id in self.state.edits else markup_of(rendered, "sheet", supplied)
            )
        return rendered

    def reader(self, node: Node) -> "Reader":
        """Reads values of the row's type, or else text."""
        with speaking(lambda: self.phrases):
            if node.type and node.type.table and node.type.has_options:
                view, name = (
                    self.table(node, node.type.table),
                    (node.type, self.clock().now().date(), self.phrases),
                )
                return view.derived(node.type.column, name, partial(self._new_reader, node))
            return self._new_reader(node)

    def _new_reader(self, node: Node) -> "Reader":
        from autograms_sheet.language.parsers.by_type import reader_for
        from autograms_sheet.language.parsers.lookup import keys_of
        from autograms_sheet.language.parsers.numbers import asks_for_percent
        from autograms_sheet.language.types import TypeSpec

        spec = node.type or TypeSpec("text")
        options: Any = spec.options
        locale, home = self.translation.locale, self.graph.settings.locale
        if spec.kind == "money" and home and not spec.currency:
            spec = replace(spec, currency=currency_of("", home))
        if spec.kind in ("number", "integer") and node.text and asks_for_percent(node.text.source):
            spec = replace(spec, is_percent=True)
        if spec.kind == "lookup":
            cells_with = partial(self.table(node, spec.table).cells_with, spec.column, keys_of)
            return reader_for(spec, locale=locale, now=self.clock().now(), cells_with=cells_with)
        if spec.table:
            options = self.table(node, spec.table).distinct(spec.column)
        elif spec.formula:
            options = worked_out_options(node, self._names(), self.tables(node))
        elif spec.variable:
            if spec.variable not in self.variables:
                raise RunError(no_value_yet(spec.variable).message, node.address("type"))
            options = self.variables[spec.variable]
            options = [part.strip() for part in options.split(",")] if isinstance(options, str) else options
        if spec.has_options and not (options and isinstance(options, list | tuple | set | dict)):
            message = (
                "There is nothing to choose from: the list is empty, or is not a list. Check it in a rule "
                "first."
            )
            raise RunError(message, node.address("type"))
        relabel = partial(self.translation.labels, node.id)
        return reader_for(spec, options=list(options), locale=locale, now=self.clock().now(), relabel=relabel)

    def record(self, node: Node, role: Literal["agent", "thought"], text: str, instruction: str = "") -> None:
        """Adds to the history. The pending message goes first, under this row's category, as in 0.1."""
        category = node.cells.get("state category", "")
        self.spent.add_kept(node, len(text) + len(instruction))
        self.record_pending(category)
        scope, markup = self.frame.history_scope, self._markup_of(text) if role == "agent" else ""
        self.entries.append(
            Entry(role, valid_text(text), valid_text(instruction), scope, category, "", markup)
        )

    def _markup_of(self, text: str) -> str:
        """A text that is said again looks as it did. One from anywhere else is plain."""
        if not might_be_markdown(text):
            return ""
        if text in self.markup:
            return self.markup[text]
        settings = self.graph.settings
        if text in map(self.phrases, (settings.retry_message, settings.not_found_message)):
            return markup_of(text, "sheet")
        recent = self.state.history.since(max(0, self.state.history.length - _REPEATED_FROM))
        return next(
            (each.markup for each in reversed(recent) if each.text == text and each.role == "agent"), ""
        )

    def record_pending(self, category: str = "") -> None:
        if self.pending is not None:
            self.entries.append(Entry("user", self.pending, category=category))
            self.pending = None

    def begin_saying(self) -> None:
        if any(entry.role == "agent" for entry in self.entries):
            self.emit(Said("\n\n"))

    def say(self, node: Node, text: str, instruction: str = "") -> None:
        if text.strip() and not self.is_late:
            self.begin_saying()
            self.record(node, "agent", text, instruction)
            self.emit(Said(text))
