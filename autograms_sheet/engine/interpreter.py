"""The step loop. A turn takes a state and a message, and gives a new state or fails leaving none."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from autograms_sheet.engine.actions.agent_loop import refused
from autograms_sheet.engine.actions.parallel import receive_inputs
from autograms_sheet.engine.actions.rows import HANDLERS, STOP, use_tools
from autograms_sheet.engine.actions.self_modify import NEEDS_PERMISSION, edited_graph
from autograms_sheet.engine.actions.writing import writing_task
from autograms_sheet.engine.asking_back import StillWaiting
from autograms_sheet.engine.calls import close_frame, open_frame
from autograms_sheet.engine.context import last_exchanges
from autograms_sheet.engine.dialogue.answers import pass_if_answered
from autograms_sheet.engine.dialogue.built_in import allows_talk
from autograms_sheet.engine.dialogue.consent import read_consent
from autograms_sheet.engine.dialogue.fields import asked_field
from autograms_sheet.engine.dialogue.read_message import read_at_decision, read_message
from autograms_sheet.engine.dialogue.settling import settle_doubt
from autograms_sheet.engine.events import Entered, Event, ModelUsed, OnEvent, Recovered
from autograms_sheet.engine.objects import drop_objects
from autograms_sheet.engine.routing import branches_of_kind, build_question
from autograms_sheet.engine.state import Pause, State
from autograms_sheet.engine.transitions import finish_row, follow
from autograms_sheet.engine.turn import LimitReached, TurnContext
from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.arguments import check_arguments
from autograms_sheet.graph.checks.calls import find_callee
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.language.data import copy_data, weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.host import Host, pin_to_line
from autograms_sheet.language.python.raised import RAISED, describe_failure
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.problems import RunError
from autograms_sheet.tasks import fetching
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.needs import Needs
from autograms_sheet.tools.toolbox import Toolbox

# Rows that need no model never wait, so the loop pauses now and then for other conversations and Ctrl-C.
_STEPS_BETWEEN_PAUSES = 256


class RowGone(RunError):
    """The sheet no longer has a row that the conversation is at. It can only be restarted."""


@dataclass(frozen=True)
class Outcome:
    """A finished turn."""

    state: State
    events: Sequence[Event]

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


def _count_step(turn: TurnContext) -> None:
    turn.spent.steps += 1
    if turn.spent.steps > turn.graph.settings.max_steps:
        recent = [event.node for event in turn.events[-2000:] if isinstance(event, Entered)]
        names = ", ".join(
            f'"{name}"' for name, _ in Counter(node.name for node in recent[-200:]).most_common(8)
        )
        raise LimitReached(
            f"The agent ran {turn.spent.steps - 1:,} rows without waiting for the user, going round "
            f"{names}. Check "
            'that this loop can end. If it needs more steps, raise "max steps" under Settings.',
            turn.node.address("transitions"),
        )


async def _step(turn: TurnContext, node: Node) -> Node | None:
    turn.node = node
    _count_step(turn)
    if node.inputs and "inputs" not in turn.frame.variables:
        await receive_inputs(turn, node)
    turn.emit(Entered(node))
    if node.id in turn.graph.numbered_steps and node.id not in turn.state.visited_steps:
        turn.state.visited_steps.append(node.id)
    branch = await pass_if_answered(turn, node) if node.action.waits else None
    if branch is None:
        output = await HANDLERS[node.action.name](turn, node)
        if output is STOP:
            return None
        if isinstance(output, Node):
            return output
        if node.changes_rows:
            node = turn.node = turn.graph.nodes[node.id]
        branch = await finish_row(turn, node, output)
    return await follow(turn, node, branch.target, branch.address)


def _recover(turn: TurnContext, error: RunError) -> Awaitable[Node | None]:
    """Goes on from the on error cell of the failed row, or else of the nearest call that has one."""
    node = turn.node
    error.address = error.address or node.address("instruction")
    while node.on_error is None and turn.frame.caller:
        node = turn.graph.nodes[close_frame(turn).caller or ""]
    if node.on_error is None or isinstance(error, LimitReached):
        pin_to_line(error, turn.graph.host)
        raise error from None
    turn.node, turn.state.pause = node, None
    _count_step(turn)
    turn.emit(Recovered(node, error))
    turn.save("error", error.message)
    turn.variables[RAISED] = describe_failure(error)
    return follow(turn, node, node.on_error, node.address("on error"))


async def run_rows(turn: TurnContext, first_move: Awaitable[Node | None]) -> None:
    move = first_move
    while True:
        try:
            node = await move
            while node:
                node = await _step(turn, node)
                if turn.spent.steps % _STEPS_BETWEEN_PAUSES == 0:
                    await asyncio.sleep(0)
            return
        except StillWaiting:
            return
        except CellFault as fault:
            move = _recover(turn, RunError(fault.message))
        except RunError as error:
            move = _recover(turn, error)


async def _run_from(turn: TurnContext, node: Node) -> None:
    async def first() -> Node:
        return node

    await run_rows(turn, first())


def _decline(turn: TurnContext, node: Node, pause: Pause) -> None:
    """Going on as if the tool had run would tell the user something false."""
    callers = (turn.graph.nodes[frame.caller] for frame in turn.state.frames if frame.caller)
    if any(each.on_error for each in (node, *callers)):
        raise RunError(f'The user said no to "{pause.tool}".')
    turn.say(node, "All right, I have not done that.")
    turn.state.done = True


async def _after_pause(turn: TurnContext, node: Node, pause: Pause) -> Node | None:
    consent = await read_consent(turn, node)
    if isinstance(consent, Node):
        return consent
    turn.state.pause = refused(pause, turn.message) if node.allowance and not consent else None
    if not (consent or node.allowance):
        _decline(turn, node, pause)
        return None
    turn.emit(Entered(node))
    if (output := await use_tools(turn, node, pause if consent else None)) is STOP:
        return None
    branch = await finish_row(turn, node, output)
    return await follow(turn, node, branch.target, branch.address)


async def _answer(turn: TurnContext, node: Node) -> Node | None:
    if turn.doubt:
        if row := await settle_doubt(turn, node, turn.doubt):
            return row
        if not (node.action.waits or turn.state.pause):
            following = await read_at_decision(turn, node)
            return (
                following
                if isinstance(following, Node)
                else await follow(turn, node, following.target, following.address)
            )
    if (pause := turn.state.pause) and node.tools and bool(pause.moves) == bool(node.allowance):
        return await _after_pause(turn, node, pause)
    turn.state.pause = None
    # A row that has been edited so that it no longer waits is simply run.
    following = await read_message(turn, node) if node.action.waits else node
    return (
        following
        if isinstance(following, Node)
        else await follow(turn, node, following.target, following.address)
    )


def _outcome(turn: TurnContext) -> Outcome:
    drop_objects(turn)
    turn.record_pending()
    state = turn.state
    state.turns += 1
    state.latest_turn_starts = state.history.length
    state.history = state.history.extended(turn.entries)
    if state.done:
        state.waiting_at = None
    return Outcome(state, turn.events)


@dataclass(frozen=True)
class Interpreter:
    """Holds nothing about any one conversation, so any number can share it."""

    graph: Graph
    models: Models
    allow_self_modify: bool = False
    tools: Toolbox = field(default_factory=Toolbox)

    def __post_init__(self) -> None:
        self.tools.admit(self.graph)

    def with_graph(self, graph: Graph) -> "Interpreter":
        """For an edited sheet, once it is prepared. The models that are loaded stay."""
        return replace(self, graph=graph)

    def _needs(self, callee: Node | None = None) -> Needs:
        return Needs(self.graph, self.models.names, may_self_modify=self.allow_self_modify, callee=callee)

    async def prepare(self, call: str | None = None) -> None:
        """Fetches the models that the sheet, or just this call, can need, so that no turn stops for one."""
        try:
            callee = find_callee(self.graph, call.partition("(")[0].strip()) if call is not None else None
        except CellFault:  # The call itself reports it.
            return
        await fetching.fetch(self._needs(callee).models, is_optional=self.models.names.is_scripted)
        self.models.use_graph(self.graph)

    async def warm_up(self) -> None:
        """Loads the small models while the user reads the first line."""
        await fetching.warm_up(self._needs())

    def graph_of(self, state: State) -> Graph:
        """The graph with the changes that this conversation has made to it."""
        if state.edits and not self.allow_self_modify:
            raise RunError(f"This conversation has changed the agent's own rows, {NEEDS_PERMISSION}")
        try:
            return edited_graph(self.graph, state.edits)
        except CellFault:
            raise RowGone(
                "The rows that this conversation changed no longer fit the sheet. Undo the edit to the "
                "sheet, or restart the conversation: its history is kept."
            ) from None

    def begin_turn(self, state: State, on_event: OnEvent | None = None) -> TurnContext:
        turn = TurnContext(self.graph_of(state), self.models, state, on_event, self.tools)
        turn.sheet, turn.may_self_modify = self.graph, self.allow_self_modify
        turn.run_from = _run_from
        return turn

    async def start(
        self, state: State | None = None, on_event: OnEvent | None = None, message: str = ""
    ) -> Outcome:
        """The opening turn. Given a state, it starts that conversation over and keeps its history."""
        turn = self.begin_turn(state.restarted() if state else State(), on_event)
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
        await _run_from(turn, turn.node)
        return _outcome(turn)

    def check_can_go_on(self, state: State) -> None:
        if not state.done and (gone := state.rows_missing_from(self.graph_of(state), state.waiting_at)):
            raise RowGone(
                f'This conversation was at the row "{gone[0]}", which the sheet no longer has. Put the row '
                "back, or restart the conversation (--restart): its history is kept."
            )

    async def send(self, state: State, message: str, on_event: OnEvent | None = None) -> Outcome:
        if state.done or state.waiting_at is None:
            raise RunError("This conversation has ended. Start a new one, or restart it.")
        self.check_can_go_on(state)
        turn = self.begin_turn(state, on_event)
        turn.receive(message)
        if not state.with_person:
            await turn.tools.prepare(turn.graph, message)
            await run_rows(turn, _answer(turn, turn.node))
        return _outcome(turn)

    def _handed_over(self, state: State, on_event: OnEvent | None) -> TurnContext:
        if not state.with_person:
            raise RunError("This conversation is with the agent, not with a person.")
        self.check_can_go_on(state)
        return self.begin_turn(state, on_event)

    async def person_says(self, state: State, text: str, on_event: OnEvent | None = None) -> Outcome:
        """A reply from the person to whom the conversation was handed."""
        turn = self._handed_over(state, on_event)
        turn.say(turn.node, text)
        return _outcome(turn)

    async def give_back(self, state: State, on_event: OnEvent | None = None) -> Outcome:
        """Ends a handoff: the agent goes on by that row's branches."""
        turn = self._handed_over(state, on_event)
        turn.state.with_person = False

        async def leave_row(node: Node) -> Node | None:
            branch = await finish_row(turn, node, state.user_reply) if node.branches else None
            return await follow(turn, node, branch.target, branch.address) if branch else node

        await turn.tools.prepare(turn.graph, "")
        await run_rows(turn, leave_row(turn.node))
        return _outcome(turn)

    async def call(
        self,
        name: str,
        positional: Sequence[Any],
        by_name: Mapping[str, Any],
        on_event: OnEvent | None = None,
        *,
        call_id: str | None = None,
    ) -> Outcome:
        """Calls a callable row from outside, in a scope of its own and with no user.

        Tried again with the same `call_id`, it does not repeat the tool calls that it has made.
        """
        turn = self.begin_turn(State(call_id) if call_id else State(), on_event)
        turn.has_user = False
        try:
            callee = find_callee(self.graph, name.partition("(")[0].strip())
            check_arguments(callee.name, callee.parameters or (), len(positional), by_name)
            weigh(arguments := (list(positional), dict(by_name)))
        except CellFault as fault:
            raise RunError(fault.message) from None
        open_frame(turn, "local_function", None, callee, *copy_data(arguments))
        await turn.tools.prepare(turn.graph, "")
        await _run_from(turn, callee)
        return _outcome(turn)

    async def read_ahead(self, state: State) -> None:
        """Lets the model read, while the user types, what it will probably be shown next."""
        if state.waiting_at not in self.graph_of(state).nodes:
            return
        turn = self.begin_turn(state, None)
        node = turn.node
        words = branches_of_kind(node, BranchKind.WORDS)
        writers = (turn.graph.nodes[each] for each in node.successors())
        writer = next(
            (each for each in writers if each.action.family in (Family.WRITTEN, Family.THOUGHT)), None
        )
        if words or node.type or turn.graph.interjections or turn.has_built_in_replies(node):
            question = await build_question(turn, node, words, turn.graph.interjections)
            question = replace(question, fields=[asked_field(turn, node).field] if node.type else [])
            question = replace(question, allows_talk=allows_talk(turn, node))
            await turn.model(node).read_ahead(
                replace(question, exchange=last_exchanges(turn, node, awaiting_message=True))
            )
        if writer:
            await turn.model(writer).read_ahead(await writing_task(turn, writer, "reply", ""))
