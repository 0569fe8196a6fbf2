"""Takes a turn with nobody standing by, so that a handoff is given back at once."""

from dataclasses import replace

from autograms_sheet.engine.events import OnEvent
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.state import Link, State


async def take_turn(
    interpreter: Interpreter,
    state: State | None,
    message: str,
    on_event: OnEvent | None = None,
    link: Link | None = None,
) -> Outcome:
    """With no state it is the opening turn, and the message is not used."""
    outcome = await (
        interpreter.send(state, message, on_event) if state else interpreter.start(State(link=link), on_event)
    )
    if not outcome.state.with_person:
        return outcome
    back = await interpreter.give_back(outcome.state, on_event)
    as_one_turn = replace(back.state, latest_turn_starts=outcome.state.latest_turn_starts)
    return Outcome(as_one_turn, [*outcome.events, *back.events])
