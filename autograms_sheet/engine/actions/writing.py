"""The actions in which a model writes: replies, thoughts and typed values."""

import time
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from autograms_sheet.engine.context import (
    too_old_to_show,
    writing_task,
)
from autograms_sheet.engine.events import ModelUsed, Noted, Said, Thought
from autograms_sheet.engine.limits import size_of
from autograms_sheet.engine.recording import WRITING, recorded
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.engine.uploads import photos_named
from autograms_sheet.graph.model import Node
from autograms_sheet.language.data import as_text
from autograms_sheet.language.python.host import schema_variable
from autograms_sheet.language.template.markup import markup_of_model
from autograms_sheet.llm.protocol import OnText
from autograms_sheet.problems import RunError, counted
from autograms_sheet.tasks.protocol import Writing

_LONG_ENOUGH_OVERLAP = 40


async def _write(turn: TurnContext, node: Node, task: Writing, on_text: OnText | None = None) -> Any:
    started = time.perf_counter()
    if photos := await photos_named(turn, node):
        task = replace(task, photos=photos)
    model, begun = turn.model(node), turn.head_start
    if begun and on_text and begun.is_for(model, task):
        turn.head_start = None
        write = partial(begun.finish, on_text)
    else:
        turn.drop_head_start()
        write = partial(model.write, task, on_text)
    written = await recorded(WRITING, node, task, write)
    turn.emit(ModelUsed(node, task.purpose, written.usage, time.perf_counter() - started))
    if left_out := written.messages_left_out + too_old_to_show(turn):
        turn.emit(Noted(node, f"{counted(left_out, 'earlier message')} left out, to fit the model's context"))
    if written.could_not_see:
        turn.emit(Noted(node, "the model could not be shown a file that this row names, and was told so"))
    if written.cut_short:
        turn.emit(Noted(node, "the model's text was cut short at its length limit"))
    turn.spent.add_made(node, size_of(written.value))
    return written.value


async def write_reply(turn: TurnContext, node: Node, instruction: str) -> str:
    task = await writing_task(turn, node, "reply", instruction)
    # With no message to answer, the instruction is what explains this reply later on.
    kept_instruction = instruction if turn.pending is None else ""
    turn.begin_saying()
    text: str = await _write(
        turn, node, task, (lambda piece: turn.emit(Said(piece))) if turn.is_streaming else None
    )
    turn.markup.setdefault(text, markup_of_model(text, turn.message))
    turn.record(node, "agent", text, kept_instruction)
    return text


def with_ending(text: str, ending: str) -> str:
    """The model's text up to where it began the ending, then the ending exactly; or else the ending alone."""
    text, first_half = text.replace("**", ""), ending[: len(ending) // 2]
    shared = SequenceMatcher(None, text, first_half, autojunk=False).find_longest_match()
    if shared.size > min(_LONG_ENOUGH_OVERLAP, len(ending) / 3):
        return text[: shared.a] + ending[shared.b :]
    return ending


async def write_with_ending(turn: TurnContext, node: Node, ending: str) -> str:
    task = replace(await writing_task(turn, node, "reply", ending), ending=ending)
    text = with_ending(await _write(turn, node, task), ending)
    turn.markup.setdefault(text, markup_of_model(text, turn.message))
    turn.say(node, text, ending if turn.pending is None else "")
    return text


def note_thought(turn: TurnContext, node: Node, text: str, instruction: str = "") -> None:
    turn.record(node, "thought", text, instruction)
    turn.emit(Thought(node, text))


async def _write_value(turn: TurnContext, node: Node, instruction: str) -> Any:
    reader = turn.reader(node)
    task = await writing_task(turn, node, "thought", f"{instruction}\nThe value is {reader.description}.")
    return await _write(turn, node, replace(task, schema=reader.schema))


def checked(turn: TurnContext, node: Node, raw: Any) -> Any:
    from autograms_sheet.language.parsers.reader import Unreadable

    try:
        return turn.reader(node).check(raw)
    except Unreadable:
        raise RunError(
            f'This row gave "{str(raw)[:80]}", which is not of the type "{node.cells["type"]}". Make the '
            "instruction more exact, or fill in the row's on error cell.",
            node.address("type"),
        ) from None


async def think(turn: TurnContext, node: Node, instruction: str) -> Any:
    if variable := schema_variable(node.id, turn.graph.host):
        # The next row checks it. As in AutoGRAMS, the model is not shown it again.
        task = await writing_task(turn, node, "thought", instruction)
        value = await _write(turn, node, replace(task, schema=turn.variables[variable], may_be_null=False))
        turn.emit(Thought(node, as_text(value)))
        return value
    if node.type and node.type.kind != "text":
        value = checked(turn, node, await _write_value(turn, node, instruction))
    else:
        value = await _write(turn, node, await writing_task(turn, node, "thought", instruction))
    note_thought(turn, node, as_text(value), instruction)
    return value


async def extract(turn: TurnContext, node: Node) -> Any:
    from autograms_sheet.language.parsers.reader import Unreadable

    wanted = await turn.render(node, node.text) or (node.save_as or node.output_variable or "").replace(
        "_", " "
    )
    raw = await _write_value(turn, node, f"Find this in the conversation above, without guessing: {wanted}")
    if raw is None or (isinstance(raw, str) and raw.strip().lower() in ("", "null", "none")):
        return None
    try:
        return turn.reader(node).check(raw)
    except Unreadable:
        turn.emit(Noted(node, f'the model gave "{str(raw)[:80]}", which does not fit the type'))
        return None
