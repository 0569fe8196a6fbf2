"""Hears the answer to a question that the agent has put back to the user."""

import re

from autograms_sheet.engine.asking_back import StillWaiting, is_doubtful, stay
from autograms_sheet.engine.context import question_asked
from autograms_sheet.engine.dialogue.accepting import ask_again
from autograms_sheet.engine.dialogue.built_in import ask_as_before, back_to
from autograms_sheet.engine.dialogue.corrections import ASK_AFRESH
from autograms_sheet.engine.dialogue.fields import YES_OR_NO, yes_or_no_reader
from autograms_sheet.engine.dialogue.filled_in import fill_in
from autograms_sheet.engine.events import Clarified, Decided
from autograms_sheet.engine.routing import understand
from autograms_sheet.engine.state import Answer, Doubt
from autograms_sheet.engine.turn import Restated, TurnContext
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.llm.protocol import Message
from autograms_sheet.phrases import phrase
from autograms_sheet.tasks.classify.wording import plain
from autograms_sheet.tasks.protocol import Question

_NONE_OF_THEM = ("neither", "none", "none of these", "other")


def _picked_by_name(doubt: Doubt, message: str) -> int | None:
    from autograms_sheet.language.parsers.choices import position_named

    said, labels = plain(message), [plain(label) for label in doubt.labels]
    if said not in labels:
        if doubt.is_yes_or_no:
            return None
        said = re.sub(r"^(?:the|my|number|option) |(?<=\w) (?:one|please)$", "", said).strip("#) ")
    if said in labels:
        return labels.index(said)
    return position_named("last" if doubt.kind == "branch" and said in _NONE_OF_THEM else said, len(labels))


async def _picked(turn: TurnContext, node: Node, doubt: Doubt) -> int | None:
    """Which of the labels the message picks, if any."""
    if (index := _picked_by_name(doubt, turn.message)) is not None:
        return index
    if len(doubt.labels) != 2 or doubt.kind == "review":
        return None
    answer = yes_or_no_reader(turn, node).read_plain(turn.message)
    if isinstance(answer, bool):
        return 0 if answer else 1
    if doubt.kind == "branch":
        return None
    # "No, tea" and "yes, and milk" say more than yes or no, and are the row's to read.
    if doubt.kind == "guess" and (
        not turn.model(node).reads_messages or turn.reader(node).might_be_in(turn.message)
    ):
        return None
    exchange = [Message("assistant", turn.state.reply or ""), Message("user", turn.message)]
    understanding = await understand(turn, node, Question(exchange, YES_OR_NO))
    is_no_to_guess = doubt.kind == "guess" and understanding.choice != 0
    return None if is_no_to_guess or is_doubtful(understanding, is_weighty=True) else understanding.choice


async def settle_doubt(turn: TurnContext, node: Node, doubt: Doubt) -> Node | None:
    """Acts on the user's pick, and gives the row to enter. With None, the row hears `turn.message`."""
    if (index := await _picked(turn, node, doubt)) is None:
        return None
    meaning, state = doubt.meanings[index], turn.state
    if doubt.kind in ("branch", "guess"):
        turn.emit(Clarified(node, doubt.message, meaning))
    match doubt.kind:
        case "stop" | "restart" if not meaning:
            ask_as_before(turn, node, "carries on")
        case "stop":
            state.done = True
            turn.emit(Decided(node, None, "end", "built-in reply: stops"))
            turn.say(node, phrase("All right, we have stopped here. Goodbye."))
            raise StillWaiting
        case "restart":
            turn.state = state.restarted()
            turn.set_frames(turn.state.frames)
            await fill_in(turn, asks_again=True)
            start = turn.graph.nodes[turn.graph.start or ""]
            turn.emit(Decided(node, None, start.id, "built-in reply: starts again"))
            return start
        case "guess" if meaning:
            turn.message = state.user_reply = meaning
            return None
        case "guess":
            return ask_again(turn, node, "that was not meant", turn.reader(node).hint)
        case "review":
            return back_to(turn, node, {meaning: ASK_AFRESH})
        case "change" if meaning:
            corrections, answer = meaning
            if answer and node.save_as:
                state.early_answers[node.save_as] = Answer(node.id, answer[0], doubt.message)
            return back_to(turn, node, corrections)
        case "branch" if meaning is None and all(
            each.kind is BranchKind.WORDS for each in node.answer_branches
        ):
            why = "asks again: none of those was meant"
            stay(turn, node, why, phrase("Please tell me in other words."), question_asked(turn, node))
    exchange = [Message("assistant", question_asked(turn, node)), Message("user", doubt.message)]
    turn.restated = Restated(exchange, meaning, is_chosen=doubt.kind == "branch")
    turn.message = state.user_reply = doubt.message
    return None
