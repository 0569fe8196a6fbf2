"""The ways to take a turn. Each takes a state and a message, and gives a new state or fails leaving none."""

from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from autograms_sheet.engine.actions.self_modify import NEEDS_PERMISSION
from autograms_sheet.engine.actions.waiting import go_on_by_timer
from autograms_sheet.engine.calls import open_frame
from autograms_sheet.engine.context import writing_task
from autograms_sheet.engine.dialogue.filled_in import fill_in, give_contact
from autograms_sheet.engine.dialogue.language import hear_language
from autograms_sheet.engine.dialogue.read_message import question_ahead
from autograms_sheet.engine.events import Entered, Event, ModelUsed, OnEvent
from autograms_sheet.engine.loop import answer, run_from
from autograms_sheet.engine.objects import drop_objects
from autograms_sheet.engine.recording import begin_recording
from autograms_sheet.engine.routing import Next
from autograms_sheet.engine.sheet_edits.carry_over import RowGone, carried_over, with_own_edits
from autograms_sheet.engine.state import State
from autograms_sheet.engine.timers import move_clock, set_timer
from autograms_sheet.engine.transitions import finish_row
from autograms_sheet.engine.turn import Files, TurnContext
from autograms_sheet.engine.uploads import receive_file
from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.arguments import check_arguments
from autograms_sheet.graph.checks.calls import find_callee
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.versions import version_of
from autograms_sheet.language.clock import telling_time
from autograms_sheet.language.data import copy_data, weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.lengths import end_of
from autograms_sheet.language.python.host import Host
from autograms_sheet.language.template.markup import markup_of
from autograms_sheet.language.uploads import Upload
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.phrases import speaking
from autograms_sheet.problems import RunError, StoreError
from autograms_sheet.tasks import fetching
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.needs import Needs
from autograms_sheet.tools.attempt import Attempt
from autograms_sheet.tools.toolbox import Toolbox


@dataclass(frozen=True)
class Outcome:
    """A finished turn. One taken with `commit=False` leaves its `tools` for the caller to commit or drop."""

    state: State
    events: Sequence[Event]
    tools: Attempt | None = None

    @cached_property
    def visited(self) -> list[str]:
        return [event.node.name for event in self.events if isinstance(event, Entered)]

    @cached_property
    def usage(self) -> Usage:
        return sum((event.usage for event in self.events if isinstance(event, ModelUsed)), Usage())

    @property
    def result(self) -> Any:
        """What a call from outside returned."""
        return self.state.frames[-1].output


def _outcome(turn: TurnContext) -> Outcome:
    drop_objects(turn)
    set_timer(turn)
    turn.record_pending()
    state = turn.state
    state.turns += 1
    state.latest_turn_starts = state.history.length
    state.history = state.history.extended(turn.entries)
    if state.done:
        state.waiting_at = None
    if turn.has_user:
        state.flow = version_of(turn.sheet)
        state.version = state.flow.digest
    if state.with_person and turn.doubt and turn.doubt.kind == "edit":
        state.doubt = turn.doubt
    return Outcome(state, turn.events, None if turn.tools.is_empty else turn.tools)


async def _run(turn: TurnContext, first: Node | Awaitable[Next | None] | None, commit: bool) -> Outcome:
    begin_recording(turn)
    try:
        with speaking(lambda: turn.phrases), telling_time(turn.clock):
            try:
                await run_from(turn, first)
            finally:
                turn.drop_head_start()
        outcome = _outcome(turn)
        if commit and outcome.tools:
            await outcome.tools.commit()
    except BaseException as error:
        with speaking(lambda: turn.phrases):
            await turn.tools.drop(error)
        raise
    return outcome


async def _fire_until(turn: TurnContext, until: float) -> None:
    turn.state.doubt, turn.state.failed_tries = turn.doubt, turn.failed_tries
    while (timer := turn.state.timer) and (due := timer.due + turn.state.clock_ahead) <= until:
        # A hair past it, so that rounding cannot leave NOW() in the second before.
        move_clock(turn.state, due + 0.001)
        turn.begin_at_rest()
        await run_from(turn, go_on_by_timer(turn))
        set_timer(turn)
    move_clock(turn.state, until)
    turn.keeps_timeout = True


@dataclass(frozen=True)
class Interpreter:
    """Holds nothing about any one conversation, so any number can share it."""

    graph: Graph
    models: Models
    allow_self_modify: bool = False
    tools: Toolbox = field(default_factory=Toolbox)
    files: Files = field(default_factory=Files)

    def __post_init__(self) -> None:
        self.tools.admit(self.graph)

    def with_graph(self, graph: Graph) -> "Interpreter":
        """For an edited sheet, once it is prepared. The models that are loaded stay."""
        edited = replace(self, graph=graph)
        version_of(self.graph).later, version_of(graph).later = version_of(graph), None
        return edited

    def _needs(self, callee: Node | None = None) -> Needs:
        return Needs(self.graph, self.models.names, may_self_modify=self.allow_self_modify, callee=callee)

    async def fetch_models(self, callee: Node | None = None) -> None:
        await fetching.fetch(self._needs(callee).models, is_optional=self.models.names.is_scripted)

    async def prepare(self, call: str | None = None) -> None:
        """Fetches the models that the sheet, or just this call, can need, so that no turn stops for one.

        It also follows the written rows through any edit to their tables.
        """
        try:
            callee = find_callee(self.graph, call.partition("(")[0].strip()) if call is not None else None
        except CellFault:  # The call itself reports it.
            return
        await self.fetch_models(callee)
        await self.take_up()

    async def take_up(self) -> None:
        """Puts the shared models and tables in terms of this sheet."""
        self.models.use_graph(self.graph)
        await self.models.index_documents(self.graph)
        if self.graph.has_tables:
            # If the store is down, the next turn sees to it.
            with suppress(StoreError):
                await self.tools.rows.catch_up(self.graph)

    async def warm_up(self) -> None:
        """Loads the small models while the user reads the first line."""
        await fetching.warm_up(self._needs())

    def up_to_date(self, state: State) -> State:
        """The state in terms of the sheet as it is now. Raises RowGone if it cannot safely go on there."""
        if state.edits and not self.allow_self_modify:
            raise RunError(f"This conversation has changed the agent's own rows, {NEEDS_PERMISSION}")
        return carried_over(state, self.graph)

    def graph_of(self, state: State) -> Graph:
        """The graph with the changes that this conversation has made to it."""
        return with_own_edits(self.graph, self.up_to_date(state)) if state.edits else self.graph

    def begin_turn(self, state: State, on_event: OnEvent | None = None) -> TurnContext:
        state = self.up_to_date(state)
        if state.waiting_at and (gone := state.rows_missing_from(self.graph_of(state), state.waiting_at)):
            raise RowGone.at(gone[0])
        turn = TurnContext(self.graph_of(state), self.models, state, on_event, self.tools)
        turn.sheet, turn.may_self_modify = self.graph, self.allow_self_modify
        turn.run_from, turn.files = run_from, self.files
        give_contact(turn)
        return turn

    async def start(
        self,
        state: State | None = None,
        on_event: OnEvent | None = None,
        message: str = "",
        *,
        commit: bool = True,
        variables: Mapping[str, Any] | None = None,
    ) -> Outcome:
        """The opening turn. Given a state, it starts that conversation over and keeps its history."""
        turn = self.begin_turn(state.restarted() if state else State(), on_event)
        turn.variables.update(variables or {})
        if message:
            turn.receive(message)
        if isinstance(self.graph.host, Host) and self.graph.host.why_no_start:
            raise RunError(self.graph.host.why_no_start)
        if turn.node.parameters:
            raise RunError(
                f'The sheet begins with "{turn.node.cells["name"]}", which needs arguments. Call it with '
                f'the run command, or name another row in the "start" setting.',
                turn.node.address(),
            )
        await turn.tools.prepare(turn.graph, message)
        with telling_time(turn.clock):
            await fill_in(turn)
        return await _run(turn, turn.node, commit)

    async def send(
        self, state: State, message: str, on_event: OnEvent | None = None, *, commit: bool = True
    ) -> Outcome:
        if state.done or state.waiting_at is None:
            raise RunError("This conversation has ended. Start a new one, or restart it.")
        turn = self.begin_turn(state, on_event)
        if isinstance(message, Upload):
            receive_file(turn, message)
        else:
            turn.receive(message)
        hear_language(turn)
        await turn.tools.prepare(turn.graph, str(message))
        return await _run(turn, None if state.with_person else answer(turn, turn.node), commit)

    async def fire(self, state: State, on_event: OnEvent | None = None, *, commit: bool = True) -> Outcome:
        """The turn that is taken when the state's timer is due. It may say nothing, and may set another."""
        if state.timer is None:
            raise RunError("This conversation is not waiting for any time to pass.")
        turn = self.begin_turn(state, on_event)
        await turn.tools.prepare(turn.graph, "")
        return await _run(turn, go_on_by_timer(turn), commit)

    async def pass_time(
        self, state: State, how_long: str, on_event: OnEvent | None = None, *, commit: bool = True
    ) -> Outcome:
        """Moves the conversation's clock. Each timer on the way fires on time, all in one turn.

        With `how_long` blank, it is moved as far as the next timer.
        """
        turn = self.begin_turn(state, on_event)
        try:
            timer = None if how_long else turn.state.timer
            until = timer.due + state.clock_ahead if timer else end_of(how_long, turn.clock())
        except CellFault as fault:
            raise RunError(fault.message) from None
        await turn.tools.prepare(turn.graph, "")
        return await _run(turn, _fire_until(turn, until), commit)

    def _handed_over(self, state: State, on_event: OnEvent | None) -> TurnContext:
        if not state.with_person:
            raise RunError("This conversation is with the agent, not with a person.")
        return self.begin_turn(state, on_event)

    async def person_says(self, state: State, text: str, on_event: OnEvent | None = None) -> Outcome:
        """A reply from the person to whom the conversation was handed."""
        turn = self._handed_over(state, on_event)
        turn.state.timer = None
        turn.markup[text] = markup_of(text, "sheet")
        turn.say(turn.node, text)
        return _outcome(turn)

    async def give_back(
        self, state: State, on_event: OnEvent | None = None, *, commit: bool = True
    ) -> Outcome:
        """Ends a handoff: the agent goes on by that row's branches."""
        turn = self._handed_over(state, on_event)
        turn.state.with_person = turn.keeps_timeout = False

        await turn.tools.prepare(turn.graph, "")
        # If the handoff row has been deleted, this one comes after it.
        node, is_handoff, turn.doubt = turn.node, turn.doubt is None, None
        first = finish_row(turn, node, state.user_reply) if is_handoff and node.branches else node
        return await _run(turn, first, commit)

    async def call(
        self,
        name: str,
        positional: Sequence[Any],
        by_name: Mapping[str, Any],
        on_event: OnEvent | None = None,
        *,
        call_id: str | None = None,
        commit: bool = True,
    ) -> Outcome:
        """Calls a callable row from outside, in a scope of its own and with no user.

        Tried again with the same `call_id`, it does not repeat the tool calls that it has made.
        """
        turn = self.begin_turn(State(call_id) if call_id else State(), on_event)
        turn.has_user = False
        hear_language(turn)
        try:
            callee = find_callee(self.graph, name.partition("(")[0].strip())
            check_arguments(callee.name, callee.parameters or (), len(positional), by_name)
            weigh(arguments := (list(positional), dict(by_name)))
        except CellFault as fault:
            raise RunError(fault.message) from None
        open_frame(turn, "local_function", None, callee, *copy_data(arguments))
        await turn.tools.prepare(turn.graph, "", is_repeatable=call_id is not None)
        return await _run(turn, callee, commit)

    async def read_ahead(self, state: State) -> None:
        """Lets the model read, while the user types, what it will probably be shown next."""
        if state.waiting_at is None or state.version != version_of(self.graph).digest:
            return
        turn = self.begin_turn(state, None)
        node = turn.node
        with speaking(lambda: turn.phrases), telling_time(turn.clock):
            if question := await question_ahead(turn, node):
                await turn.model(node).read_ahead(question)
        rows = (turn.graph.nodes[each] for each in node.successors())
        writer = next((row for row in rows if row.action.family in (Family.WRITTEN, Family.THOUGHT)), None)
        if writer:
            await turn.model(writer).read_ahead(await writing_task(turn, writer, "reply", ""))
