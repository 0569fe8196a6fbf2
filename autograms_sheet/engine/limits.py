"""What one turn may spend. Calls that run at once share it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from autograms_sheet.engine.events import Entered, Event
from autograms_sheet.graph.model import Node
from autograms_sheet.problems import RunError

# A loop of cells that each stay just inside their own time limit would otherwise run for hours.
_CODE_SECONDS_A_STEP = 0.006


class LimitReached(RunError):
    """The turn as a whole has gone too far, so no on error cell may keep it going."""


@dataclass(slots=True)
class Spent:
    max_steps: int
    steps: int = 0
    code_seconds: float = 0.0
    # How many calls can be running at once just now.
    workers: int = 1

    def add_code_time(self, node: Node, seconds: float) -> None:
        self.code_seconds += seconds
        if self.code_seconds > max(self.max_steps, 10_000) * _CODE_SECONDS_A_STEP:
            message = "This turn's code has run for too long in all. Check for a loop that does not end."
            raise LimitReached(message, node.address("instruction"))


def too_many_steps(node: Node, steps: int, events: Sequence[Event]) -> LimitReached:
    recent = [event.node.name for event in events[-2000:] if isinstance(event, Entered)]
    names = ", ".join(f'"{name}"' for name, _ in Counter(recent[-200:]).most_common(8))
    return LimitReached(
        f"The agent ran {steps:,} rows without waiting for the user, going round {names}. Check that this "
        'loop can end. If it needs more steps, raise "max steps" under Settings.',
        node.address("transitions"),
    )
