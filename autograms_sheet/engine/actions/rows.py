"""What each action does. A handler gives the row's output, a row to enter, or STOP to end the turn."""

from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import Any, Final

from autograms_sheet.engine import calls
from autograms_sheet.engine.actions import waiting, writing
from autograms_sheet.engine.actions.agent_loop import pursue_goal
from autograms_sheet.engine.actions.answer import answer_from_documents
from autograms_sheet.engine.actions.parallel import parallel
from autograms_sheet.engine.actions.self_modify import run_changing_rows
from autograms_sheet.engine.actions.tool_calls import use_tool
from autograms_sheet.engine.context import entries_in_scope
from autograms_sheet.engine.dialogue.interruptions import wait_at
from autograms_sheet.engine.dialogue.review import read_back
from autograms_sheet.engine.limits import size_of
from autograms_sheet.engine.state import Pause
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.checks.calls import SEARCH_PARAMETERS
from autograms_sheet.graph.model import Node
from autograms_sheet.language.data import as_text, copy_data
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.evaluate import blank_at_first
from autograms_sheet.language.python.raised import RAISED, raise_again

Handler = Callable[[TurnContext, Node], Awaitable[Any]]


class Signal(Enum):
    STOP = auto()
    NO_OUTPUT = auto()


STOP: Final = Signal.STOP
NO_OUTPUT: Final = Signal.NO_OUTPUT
_SEARCH_RESULTS = 3


def _waiting(speak: Callable[[TurnContext, Node, str], Awaitable[str]]) -> Handler:
    async def speak_and_wait(turn: TurnContext, node: Node) -> Signal:
        if not turn.has_user:
            raise CellFault(
                f"This {node.action.name} row waits for a user, and a call from outside or in parallel has "
                f"none. Use thought or say, or talk to the agent with the chat command."
            )
        if node.type:
            turn.reader(node)  # An empty list of choices is a fault now, not after the user has answered.
        wording = await turn.render(node, node.text)
        wording = read_back(turn, node) if node.action.name == "review" else wording
        turn.frame.output = await speak(turn, node, wording)
        wait_at(turn, node, wording)
        return STOP

    return speak_and_wait


async def _say_exactly(turn: TurnContext, node: Node, text: str) -> str:
    turn.say(node, text)
    return text


async def _say(turn: TurnContext, node: Node) -> str:
    text = await turn.render(node, node.text)
    # Going over old ground after a correction, only what has changed is news.
    if not (turn.is_correcting and any(entry.text == text for entry in entries_in_scope(turn))):
        turn.say(node, text)
    return text


async def _tell(turn: TurnContext, node: Node) -> str:
    if turn.is_late:
        return ""
    return await writing.write_reply(turn, node, await turn.render(node, node.text))


async def _end(turn: TurnContext, node: Node) -> Signal:
    if node.text:
        turn.frame.output = await _say_exactly(turn, node, await turn.render(node, node.text))
    turn.state.done = True
    return STOP


async def _handoff(turn: TurnContext, node: Node) -> Signal:
    await _waiting(_say_exactly)(turn, node)
    turn.state.with_person, turn.keeps_timeout = True, False
    return STOP


async def _wait(turn: TurnContext, node: Node) -> bool | Signal:
    return STOP if (is_missed := await waiting.wait(turn, node)) is None else is_missed


async def _thought(turn: TurnContext, node: Node) -> Any:
    return await writing.think(turn, node, await turn.render(node, node.text))


async def _thought_exact(turn: TurnContext, node: Node) -> Any:
    text = await turn.render(node, node.text)
    writing.note_thought(turn, node, text)
    return writing.checked(turn, node, text) if node.type else text


async def _thought_qa(turn: TurnContext, node: Node) -> Any:
    question = await turn.render(node, node.text)
    answer = await writing.think(turn, node, question)
    return answer if node.type else f"{question}\n\n{answer}"


async def _transition(turn: TurnContext, node: Node) -> Signal:
    return NO_OUTPUT


async def _python(turn: TurnContext, node: Node) -> Any:
    assert node.code
    if node.code.source == "raise":
        raise raise_again(turn.variables.get(RAISED))
    if node.changes_rows:
        return await run_changing_rows(turn, node)
    return await turn.evaluate(node, node.code, "instruction")


async def _set(turn: TurnContext, node: Node) -> Any:
    assert node.code
    blank = blank_at_first(node.code, node.save_as, turn.variables)
    return await turn.evaluate(node, node.code, "instruction", blank)


async def _search(turn: TurnContext, node: Node) -> list[Any]:
    assert node.call
    positional, by_name = await turn.evaluate(node, node.call.arguments, "instruction")
    given = {"top": _SEARCH_RESULTS, **dict(zip(SEARCH_PARAMETERS, positional, strict=False)), **by_name}
    if type(given["top"]) is not int or given["top"] < 1:
        raise CellFault("top must be a whole number, 1 or more: FAQ(user_reply, top=3)")
    rows = turn.table(node, node.call.name).snapshot()
    query = "" if given["text"] is None else as_text(given["text"])
    found = await turn.models.search_rows(f"{node.namespace}/{node.call.name}", rows, query, given["top"])
    turn.spent.add_made(node, size_of(found))
    return [copy_data(row) for row in found]


async def use_tools(turn: TurnContext, node: Node, agreed: Pause | None = None) -> Any:
    output = await (pursue_goal if node.allowance else use_tool)(turn, node, agreed)
    return STOP if isinstance(output, Pause) else output


def _changing_prompt(which: str, *, keeps: bool) -> Handler:
    async def change(turn: TurnContext, node: Node) -> str:
        kept = getattr(turn.frame, which) if keeps else []
        setattr(turn.frame, which, [*kept, await turn.render(node, node.text)])
        return ""

    return change


HANDLERS: dict[str, Handler] = {
    "chat": _waiting(writing.write_reply),
    "chat_exact": _waiting(_say_exactly),
    "chat_suffix": _waiting(writing.write_with_ending),
    "ask": _waiting(_say_exactly),
    "review": _waiting(_say_exactly),
    "say": _say,
    "tell": _tell,
    "answer": answer_from_documents,
    "end": _end,
    "thought": _thought,
    "thought_exact": _thought_exact,
    "thought_qa": _thought_qa,
    "extract": writing.extract,
    "transition": _transition,
    "set": _set,
    "python_function": _python,
    "search": _search,
    "function": calls.call,
    "talking_function": calls.call,
    "local_function": calls.call,
    "global_function": calls.call,
    "parallel": parallel,
    "tool": use_tools,
    "agent": use_tools,
    "handoff": _handoff,
    "wait": _wait,
    "set_prompt": _changing_prompt("prompt", keeps=False),
    "append_prompt": _changing_prompt("prompt", keeps=True),
    "set_user_prompt": _changing_prompt("user_prompt", keeps=False),
    "append_user_prompt": _changing_prompt("user_prompt", keeps=True),
}
