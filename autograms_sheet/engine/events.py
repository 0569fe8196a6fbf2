"""What happens in a turn. The terminal, the trace, tests and coverage all read these."""

from collections.abc import Callable
from typing import Any, NamedTuple

from autograms_sheet.engine.state import KeptFile
from autograms_sheet.graph.model import Node
from autograms_sheet.knowledge.sources import Source
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.problems import RunError


class Heard(NamedTuple):
    """The user's message, with which a turn begins."""

    text: str


class Entered(NamedTuple):
    node: Node


class Passed(NamedTuple):
    """A row that is not entered, since its `only if` does not hold. The flow goes on along `branch`."""

    node: Node
    branch: int

    @property
    def text(self) -> str:
        return f"passed: {self.node.cells['only if']} does not hold"


class Judged(NamedTuple):
    """The user's message was compared with conditions. `likely` are those that it may well mean."""

    node: Node
    likely: tuple[str, ...]


class Clarified(NamedTuple):
    """Asked back about `message`, the user has picked what it `meant`. None is something else."""

    node: Node
    message: str
    meant: str | None


class Decided(NamedTuple):
    """`branch` indexes the node's branches. It is None for an interjection, and when the row asks again."""

    node: Node
    branch: int | None
    to: str
    reason: str
    confidence: float | None = None


class Said(NamedTuple):
    """The next piece of the reply. The pieces of a turn in which nothing failed add up to its reply."""

    text: str


class Thought(NamedTuple):
    node: Node
    text: str


class Saved(NamedTuple):
    name: str
    value: Any


class Received(NamedTuple):
    """A file that answers a row."""

    node: Node
    name: str
    file: KeptFile
    data: bytes


class ModelUsed(NamedTuple):
    node: Node
    purpose: str
    usage: Usage
    seconds: float


class ToolUsed(NamedTuple):
    """`error` is blank unless the call failed."""

    node: Node
    tool: str
    arguments: dict[str, Any]
    result: Any
    seconds: float
    error: str = ""


class LookedUp(NamedTuple):
    """A question put to the documents. It has no `sources` if they did not answer it."""

    node: Node
    question: str
    sources: tuple[Source, ...]


class Recovered(NamedTuple):
    """A failure that `node`'s on error cell took care of."""

    node: Node
    error: RunError


class Fired(NamedTuple):
    """A timer that was due. What follows is stale if it arrives after `stale_at`, by the real clock."""

    node: Node
    stale_at: float


class Noted(NamedTuple):
    """Something that an author should know, such as history being left out of a prompt."""

    node: Node
    text: str


Event = (
    Heard
    | Entered
    | Passed
    | Judged
    | Clarified
    | Decided
    | Said
    | Thought
    | Saved
    | Received
    | ModelUsed
    | ToolUsed
    | LookedUp
    | Recovered
    | Fired
    | Noted
)
OnEvent = Callable[[Event], None]


def passing_text_to(on_text: Callable[[str], None] | None) -> OnEvent | None:
    def on_event(event: Event) -> None:
        if on_text and isinstance(event, Said):
            on_text(event.text)

    return on_event if on_text else None
