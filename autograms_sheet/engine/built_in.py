"""The replies that every conversation has, with no rows written for them."""

import re
from dataclasses import replace
from typing import Any, NoReturn

from autograms_sheet.engine.answers import ASK_AFRESH, go_back, label_of, spoken
from autograms_sheet.engine.asking_back import StillWaiting, has_way_out, is_doubtful, offer, stay
from autograms_sheet.engine.context import question_asked
from autograms_sheet.engine.events import Decided
from autograms_sheet.engine.routing import understand
from autograms_sheet.engine.state import Answer, Doubt
from autograms_sheet.engine.turn import Restated, Turn
from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.models.classify.wording import plain
from autograms_sheet.models.protocol import Message
from autograms_sheet.models.tasks import Option, Question
from autograms_sheet.understanding.encoding import Act

_CONFIRMATIONS = {
    "stop": "Do you want to stop here?",
    "restart": "Do you want to start again from the beginning?",
}
_ORDINALS = ("first", "second", "third", "fourth")
_NUMBERS = ("one", "two", "three", "four")


def allows_talk(turn: Turn, node: Node) -> bool:
    """A row whose reply the model writes, with no conditions, leaves such talk to the model."""
    is_open = all(branch.kind is BranchKind.ALWAYS for branch in node.branches)
    is_left_to_model = (
        node.action.family is Family.WRITTEN and is_open and not (node.help or node.is_optional)
    )
    is_understood = not turn.restated and node.action.name != "handoff"
    return is_understood and not is_left_to_model and turn.has_built_in_replies(node)


def _ask_as_before(turn: Turn, node: Node, why: str, *first: str) -> NoReturn:
    stay(turn, node, f"built-in reply: {why}", *first, question_asked(turn, node))


async def reply_to_talk(turn: Turn, node: Node, act: Act | None) -> Node:
    """Gives the row to go back to, or else ends the turn."""
    match act:
        case "wait":
            stay(turn, node, "built-in reply: waits", "Of course. Take your time.")
        case "why":
            _ask_as_before(turn, node, "explains", await _help(turn, node))
        case "skip":
            _ask_as_before(turn, node, "the answer is needed", "Sorry, I need an answer to this to go on.")
        case "stop" | "restart":
            doubt = Doubt(act, turn.message, ["Yes", "No"], [True, False])
            offer(turn, node, doubt, f"built-in reply: asks whether to {act}", _CONFIRMATIONS[act])
        case "back":
            return _go_back_one(turn, node)
    _ask_as_before(turn, node, "repeats")


async def _help(turn: Turn, node: Node) -> str:
    if node.help:
        return await turn.render(node, node.help, "help")
    hint = turn.reader(node).hint if node.type and node.type.kind != "text" else ""
    skip = 'You can also say "skip".' if node.is_optional else ""
    return " ".join(filter(None, ("I ask so that I can help you properly.", hint, skip)))


def _go_back_one(turn: Turn, node: Node) -> Node:
    answers = [answer for answer in turn.frame.answers if answer.row in turn.graph.nodes]
    if not answers or turn.state.interruptions or not turn.graph.settings.corrections:
        _ask_as_before(turn, node, "cannot go back", "Sorry, I cannot go back from here.")
    return _back_to(turn, node, {answers[-1].row: ASK_AFRESH})


def _back_to(turn: Turn, node: Node, corrections: dict[str, Any]) -> Node:
    known = {row: value for row, value in corrections.items() if row in turn.graph.nodes}
    if not known or (row := go_back(turn, node, known)) is None:
        _ask_as_before(turn, node, "too late to go back")
    turn.emit(Decided(node, None, row.id, "built-in reply: goes back"))
    return row


def confirm_change(turn: Turn, node: Node, corrections: dict[str, Any], answer: list[Any]) -> NoReturn:
    """`answer` holds the value, if any, that the same message gave for the row's own question."""
    changes = " and ".join(
        f"{label_of(turn.graph.nodes[row])} to {spoken(v)}" for row, v in corrections.items()
    )
    doubt = Doubt("change", turn.message, ["Yes", "No"], [[corrections, answer], None])
    offer(turn, node, doubt, "asks again: the message may be a correction", f"Shall I change {changes}?")


def _picked_by_name(doubt: Doubt, message: str) -> int | None:
    said = plain(message)
    if said in (labels := [plain(label) for label in doubt.labels]):
        return labels.index(said)
    if doubt.labels == ["Yes", "No"]:
        return None
    said = re.sub(r"^(?:the|my|number|option) |(?<=\w) (?:one|please)$", "", said).strip("#) ")
    spellings = [
        {str(n + 1), label, *_ORDINALS[n : n + 1], *_NUMBERS[n : n + 1]} for n, label in enumerate(labels)
    ]
    if doubt.kind == "branch" and spellings:
        spellings[-1] |= {"neither", "none", "none of these", "other"}
    return next((index for index, each in enumerate(spellings) if said in each), None)


async def _picked(turn: Turn, node: Node, doubt: Doubt) -> int | None:
    """Which of the labels the message picks, if any."""
    if (index := _picked_by_name(doubt, turn.message)) is not None:
        return index
    if len(doubt.labels) != 2 or doubt.kind == "review":
        return None
    answer = turn.reader(replace(node, type=TypeSpec("yes/no"))).read_plain(turn.message)
    if isinstance(answer, bool):
        return 0 if answer else 1
    if doubt.kind == "branch":
        return None
    exchange = [Message("assistant", turn.state.reply or ""), Message("user", turn.message)]
    heard = await understand(turn, node, Question(exchange, [Option("yes", "yes"), Option("no", "no")]))
    return None if is_doubtful(heard, is_weighty=True) else heard.choice


async def settle_doubt(turn: Turn, node: Node, doubt: Doubt) -> Node | None:
    """Acts on the user's pick, and gives the row to enter. With None, the row hears `turn.message`."""
    if (index := await _picked(turn, node, doubt)) is None:
        return None
    meaning, state = doubt.meanings[index], turn.state
    match doubt.kind:
        case "stop" | "restart" if not meaning:
            _ask_as_before(turn, node, "carries on")
        case "stop":
            state.done = True
            turn.emit(Decided(node, None, "end", "built-in reply: stops"))
            turn.say(node, "All right, we have stopped here. Goodbye.")
            raise StillWaiting
        case "restart":
            turn.state = state.restarted()
            turn.set_frames(turn.state.frames)
            start = turn.graph.nodes[turn.graph.start or ""]
            turn.emit(Decided(node, None, start.id, "built-in reply: starts again"))
            return start
        case "review":
            return _back_to(turn, node, {meaning: ASK_AFRESH})
        case "change" if meaning:
            corrections, answer = meaning
            if answer and node.save_as:
                state.early_answers[node.save_as] = Answer(node.id, answer[0], doubt.message)
            return _back_to(turn, node, corrections)
        case "branch" if meaning is None and not has_way_out(node):
            why = "asks again: none of those was meant"
            stay(turn, node, why, "Please tell me in other words.", question_asked(turn, node))
    exchange = [Message("assistant", question_asked(turn, node)), Message("user", doubt.message)]
    turn.restated = Restated(exchange, meaning, is_chosen=doubt.kind == "branch")
    turn.message = state.user_reply = doubt.message
    return None
