"""Takes a turn with nobody standing by, so that a handoff is given back at once."""

import re
from base64 import b64decode
from dataclasses import replace

from autograms_sheet.engine.events import OnEvent
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.state import Link, State
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.uploads import Upload, read_upload
from autograms_sheet.problems import RunError

SOME_FILE = "(file)"
_FILE = re.compile(r"\((?:file|photo)(?::? +(.+))?\)", re.IGNORECASE)
_GREY_DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="


def _as_sent(graph: Graph, state: State, message: str) -> str:
    """For a file, "(photo)" sends some picture, and "(photo leak.jpg)" one that is beside the sheet."""
    node = graph.nodes.get(state.waiting_at or "")
    if not (node and node.takes_file and (found := _FILE.fullmatch(message))):
        return message
    if not found[1]:
        return Upload("photo.png", b64decode(_GREY_DOT))
    folder = graph.book.folder and graph.book.folder.resolve()
    if not (folder and (path := (folder / found[1]).resolve()).is_relative_to(folder) and path.is_file()):
        raise RunError(f'There is no file "{found[1]}" beside the sheet.')
    return read_upload(path)


async def take_turn(
    interpreter: Interpreter,
    state: State | None,
    message: str,
    on_event: OnEvent | None = None,
    link: Link | None = None,
) -> Outcome:
    """With no state it is the opening turn, and the message is not used."""
    outcome = await (
        interpreter.send(state, _as_sent(interpreter.graph_of(state), state, message), on_event)
        if state
        else interpreter.start(State(link=link), on_event)
    )
    if not outcome.state.with_person:
        return outcome
    back = await interpreter.give_back(outcome.state, on_event)
    as_one_turn = replace(back.state, latest_turn_starts=outcome.state.latest_turn_starts)
    return Outcome(as_one_turn, [*outcome.events, *back.events])
