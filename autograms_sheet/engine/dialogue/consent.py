"""Asks the user before a tool is called, and hears the answer."""

from dataclasses import replace
from typing import Any

from autograms_sheet.engine.asking_back import is_doubtful
from autograms_sheet.engine.dialogue.answers import for_user, label_of, spoken
from autograms_sheet.engine.dialogue.built_in import reply_to_talk
from autograms_sheet.engine.dialogue.corrections import read_correction
from autograms_sheet.engine.dialogue.fields import YES_OR_NO, check_values, other_fields, yes_or_no_reader
from autograms_sheet.engine.dialogue.interruptions import interjection_chosen, wait_at
from autograms_sheet.engine.events import Decided, Noted
from autograms_sheet.engine.routing import build_question, understand
from autograms_sheet.engine.state import Pause
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.graph.tools import Tool
from autograms_sheet.language.faults import CellFault
from autograms_sheet.phrases import phrase
from autograms_sheet.tools.attempt import what_was_done
from autograms_sheet.tools.journal import Record
from autograms_sheet.understanding.encoding import TALK

_QUESTION = "Does the user agree to exactly this, with nothing changed?"


def _shown(turn: TurnContext, value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_shown(turn, item)}" for name, item in value.items())
    # Indented, so that a line inside a value cannot pass for another argument.
    return "\n    ".join(for_user(turn, value).splitlines()) or phrase("(blank)")


def ask_first(turn: TurnContext, node: Node, tool: Tool, pause: Pause, earlier: Record | None = None) -> None:
    """`earlier` is a call that this one may repeat."""
    if not turn.has_user:
        raise CellFault(
            f'"{tool.name}" asks the user first, and a call from outside, in parallel or as a tool has no '
            "user. Clear its confirm cell, or talk to the agent with the chat command."
        )
    question = phrase(tool.confirm, tool=tool.name.replace("_", " "))
    if earlier:
        pause.repeats = earlier.key
        question = phrase("That was for an earlier message. Shall I do it again? (yes/no)")
        question = f"{what_was_done([earlier])} {question}"
    # Only with confirm has the author said that users may see the arguments.
    shown = pause.arguments if tool.confirm else {}
    details = [f"- {label_of(turn, name)}: {_shown(turn, value)}" for name, value in shown.items()]
    wording = "\n".join([question, *details])
    turn.say(node, wording)
    turn.state.pause = pause
    wait_at(turn, node, wording)


async def read_consent(turn: TurnContext, node: Node) -> bool | Node:
    """Yes, no, or the row to enter instead: an interjection, a corrected row, or this one to ask again."""
    from autograms_sheet.language.parsers.reader import NOT_PLAIN

    reader = yes_or_no_reader(turn, node)
    if (answer := reader.read_plain(turn.message)) is not NOT_PLAIN:
        turn.emit(Noted(node, f"read as {spoken(answer)}, with no model"))
        return bool(answer)
    wanted = [each for each in other_fields(turn, node) if each.field.role == "earlier"]
    question = await build_question(turn, node, turn.graph.interjections, with_words=False)
    question = replace(
        question,
        options=[*YES_OR_NO, *question.options],
        question=_QUESTION,
        fields=[each.field for each in wanted],
        none_target=None,
        none_row="",
        allows_talk=turn.has_built_in_replies(node),
    )
    understanding = await understand(turn, node, question)
    if understanding.act in TALK:
        return False if understanding.act == "skip" else await reply_to_talk(turn, node, understanding.act)
    if is_doubtful(understanding, is_weighty=True):
        understanding = replace(understanding, choice=None)
    if interjection := interjection_chosen(turn, node, question, understanding):
        return interjection
    given = check_values(wanted, understanding, turn.message)
    if corrected := await read_correction(turn, node, wanted, given, understanding):
        return corrected
    if understanding.choice is not None:
        return understanding.choice == 0
    turn.emit(Decided(node, None, node.id, "asks again: the message is neither yes nor no"))
    turn.say(node, phrase(turn.graph.settings.retry_message) or reader.hint)
    return node
