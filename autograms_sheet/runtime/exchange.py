"""One turn of a conversation, as it waits to be saved or undone."""

from typing import NamedTuple

from autograms_sheet.engine.interpreter import Outcome
from autograms_sheet.engine.state import State


class Exchange(NamedTuple):
    """`message` is None for an opening turn. `record` is for replay, and `sheet` is the save it ran in."""

    before: State | None
    message: str | None
    outcome: Outcome
    record: bytes = b""
    sheet: int = 0
