"""How the reader and the language model share the work, for one agent."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Setup:
    """`is_english` is of the sheet. `is_at_hand` says that the language model needs no download."""

    reader_chooses: bool = False
    is_server: bool = False
    is_english: Callable[[], bool] = lambda: True
    is_at_hand: Callable[[], bool] = lambda: True
