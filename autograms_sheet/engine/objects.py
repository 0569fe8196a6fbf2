"""A Python agent may hold any object during a turn, but only data is kept from one turn to the next."""

from collections.abc import ItemsView, KeysView, ValuesView
from itertools import islice

from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.language.data import MAX_WEIGHT
from autograms_sheet.language.python.host import Host, pin_to_line, why_not_data
from autograms_sheet.problems import RunError

_LAZY = (range, KeysView, ValuesView, ItemsView)


def drop_objects(turn: TurnContext) -> None:
    """Raises RunError if an object would be needed after the turn."""
    state, host = turn.state, turn.graph.host
    if not (isinstance(host, Host) and host.trusted):
        return
    stopped_at = [*(frame.caller for frame in state.frames[1:]), state.waiting_at]
    for frame, row in zip(state.frames, stopped_at, strict=True):
        needed = () if state.done else host.needed_after.get(row or "", frame.variables)
        for name, value in list(frame.variables.items()):
            if name in needed and isinstance(value, _LAZY):
                # One item more than can be saved is enough to be refused.
                value = frame.variables[name] = list(islice(value, MAX_WEIGHT // 10 + 1))
            if not (reason := why_not_data(value)):
                continue
            if name in needed:
                what = "A value worked out above" if name.startswith("_") else f'"{name}"'
                message = f"{what} is needed after the user has answered, but {reason}"
                error = RunError(message, turn.graph.nodes[row or ""].address())
                pin_to_line(error, host)
                raise error
            del frame.variables[name]
        if reason := why_not_data(frame.output):
            if not turn.has_user:
                raise RunError(f"The function's result cannot be given, because {reason}")
            frame.output = None
    if turn.globals and turn.has_user and not state.done:
        held = [value for frame in state.frames for value in frame.variables.values()]
        state.globals = turn.globals.to_save(held, why_not_data)
