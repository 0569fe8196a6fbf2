"""Takes a turn with nobody standing by, so that a handoff is given back at once."""

import re
from base64 import b64decode
from dataclasses import replace

from autograms_sheet.engine.events import OnEvent
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.state import Link, State
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.lengths import moving_of_clock
from autograms_sheet.language.uploads import Upload, read_upload
from autograms_sheet.problems import RunError

SOME_FILE = "(file)"
UNTIL_TIMER = "(wait)"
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
    how_long = moving_of_clock(message)
    if state is None:
        outcome = await interpreter.start(State(link=link), on_event)
    elif how_long is not None:
        outcome = await interpreter.pass_time(state, how_long, on_event)
    else:
        sent = _as_sent(interpreter.graph_of(state), state, message)
        outcome = await interpreter.send(state, sent, on_event)
    # A handoff with a timeout lasts until the next message, so that the time can be let pass instead.
    is_kept = outcome.state.timer and not (state and state.with_person and how_long is None)
    if not outcome.state.with_person or is_kept:
        return outcome
    back = await interpreter.give_back(outcome.state, on_event)
    as_one_turn = replace(back.state, latest_turn_starts=outcome.state.latest_turn_starts)
    return Outcome(as_one_turn, [*outcome.events, *back.events])
