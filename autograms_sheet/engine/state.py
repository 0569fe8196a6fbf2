"""All that a conversation is between turns. It names rows by their ids in one version of the flow."""

import json
import secrets
from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import Any, Literal

from autograms_sheet.engine.history import History
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.versions import FlowVersion
from autograms_sheet.language.data import SCALARS, copy_data

Scope = Literal["top", "function", "talking_function", "local_function", "global_function"]


@dataclass(slots=True)
class Repeat:
    """A `for each` under way."""

    items: list[Any]
    results: list[Any] = field(default_factory=list)


@dataclass(slots=True)
class Answer:
    """What a user answered at a row, with all that is needed to go back to it, or to pass it again."""

    row: str
    value: Any
    message: str
    wording: str = ""
    chosen: str | None = None
    variables_before: dict[str, Any] = field(default_factory=dict)
    effects_before: int = 0


@dataclass(slots=True)
class Frame:
    """The top level, or one open call. In `prompt`, None stands for the sheet's own system prompt."""

    scope: Scope = "top"
    caller: str | None = None
    variables: dict[str, Any] = field(default_factory=dict)
    output: Any = None
    prompt: list[str | None] = field(default_factory=lambda: [None])
    user_prompt: list[str | None] = field(default_factory=list)
    history_scope: int = 0
    history_start: int = 0
    repeat: Repeat | None = None
    answers: list[Answer] = field(default_factory=list)


@dataclass(slots=True)
class Pause:
    """A call that waits for the user's yes. The rest is how far an agent row had got.

    `repeats` is the key of an earlier call, if the user has been told that this one would do it again.
    """

    row: str
    tool: str
    arguments: dict[str, Any]
    goal: str = ""
    steps: list[dict[str, Any]] = field(default_factory=list)
    moves: list[dict[str, Any]] = field(default_factory=list)
    rounds: int = 0
    tokens: int = 0
    messages: int = 0
    repeats: str = ""


@dataclass(slots=True)
class Doubt:
    """A question that the agent has put about `message`. Each of the `labels` on offer has a meaning:

    for "branch", the words of a condition or interjection, or None; for "review", a row; for "change",
    the corrections, or None; for "stop" and "restart", whether to do it; for "guess", the plain answer
    that was meant, or None. For "edit", the question that the user was shown has gone from the sheet, and
    the labels, if any, ask whether to go on without it. For "unasked", a timer was missed, and the row has
    yet to put its question.
    """

    kind: Literal["branch", "change", "review", "stop", "restart", "edit", "guess", "unasked"]
    message: str
    labels: list[str]
    meanings: list[Any]

    @property
    def is_yes_or_no(self) -> bool:
        return self.labels == ["Yes", "No"]


@dataclass(slots=True)
class Timer:
    """When the agent goes on from `row` by itself. `due` is in seconds since the epoch, by the real clock.

    `since` and `ends` are by the conversation's clock. More than `grace` seconds after its end, it is
    missed. The kind "cut in" is for a wait that an unfinished interjection has broken into.
    """

    due: float
    row: str = ""
    kind: Literal["reply", "wait", "cut in"] = "wait"
    since: float = 0.0
    ends: float = 0.0
    grace: float = 0.0


@dataclass(slots=True)
class Interruption:
    """The row that an interjection broke into, and the calls that were open there."""

    interjection: str
    row: str
    frames: list[Frame]
    pause: Pause | None = None
    timer: Timer | None = None


@dataclass(slots=True)
class Detour:
    """A `row` run out of turn, since `back_to` needs its variable. The rest is how things stood there."""

    row: str
    back_to: str
    has_run: bool
    user_reply: str
    wording: str
    output: Any


@dataclass(slots=True)
class CatchUp:
    """What is left to do for a conversation whose sheet was edited. `rows_to_pass` have done their work."""

    rows_to_pass: list[str] = field(default_factory=list)
    detours: list[Detour] = field(default_factory=list)


@dataclass(slots=True)
class KeptFile:
    """A file that the user has sent. Its content is kept apart, under its `digest`."""

    media_type: str
    size: int
    digest: str


@dataclass(slots=True)
class Link:
    """The variables that the conversation's link filled in. A personal link's cannot be corrected.

    On a channel, `contact` is the sender's address, and `remembered` comes from their last conversation.
    If they `wrote_first`, that message is the second turn's, and they have not seen the first turn.
    """

    values: dict[str, Any]
    is_personal: bool = False
    used: list[str] = field(default_factory=list)
    browsers_language: str = ""
    contact: str | None = None
    remembered: dict[str, Any] = field(default_factory=dict)
    wrote_first: bool = False

    def afresh(self, variables: dict[str, Any]) -> "Link":
        """For a restart, which must not bring back what has been corrected since."""
        latest = {name: variables[name] for name in self.remembered if variables.get(name) is not None}
        return replace(self, used=[], remembered=self.remembered | latest)


@dataclass(slots=True)
class State:
    """`turns` counts finished turns. `effects` counts acts that a correction cannot take back.

    `version` is the digest of the flow that the latest turn ran in, and `flow` is that flow, if at hand.
    `acted_at` are the rows that have used tools, or called rows that might. Those in `failed_at` went to
    their on error cell the last time.
    """

    id: str = field(default_factory=lambda: secrets.token_hex(8))
    turns: int = 0
    waiting_at: str | None = None
    done: bool = False
    with_person: bool = False
    frames: list[Frame] = field(default_factory=lambda: [Frame()])
    interruptions: list[Interruption] = field(default_factory=list)
    user_reply: str = ""
    wording: str = ""
    failed_tries: int = 0
    visited_steps: list[str] = field(default_factory=list)
    early_answers: dict[str, Answer] = field(default_factory=dict)
    answers_to_pass: dict[str, Answer] = field(default_factory=dict)
    scopes_opened: int = 0
    effects: int = 0
    pause: Pause | None = None
    doubt: Doubt | None = None
    edits: dict[str, dict[str, str] | None] = field(default_factory=dict)
    latest_turn_starts: int = 0
    history: History = field(default_factory=History)
    # What a Python agent has changed outside its local variables.
    globals: dict[str, Any] = field(default_factory=dict)
    version: str = ""
    flow: FlowVersion | None = field(default=None, compare=False)
    acted_at: list[str] = field(default_factory=list)
    failed_at: list[str] = field(default_factory=list)
    catch_up: CatchUp | None = None
    link: Link | None = None
    # Blank until something has settled it.
    language: str = ""
    files: dict[str, KeptFile] = field(default_factory=dict)
    timer: Timer | None = None
    # The seconds by which a test has moved this conversation's clock.
    clock_ahead: float = 0.0
    # How often each row's timeout has passed since the user last wrote.
    silences: dict[str, int] = field(default_factory=dict)

    @property
    def reply(self) -> str | None:
        """What the agent said in the latest turn."""
        said = [entry.text for entry in self.history.since(self.latest_turn_starts) if entry.role == "agent"]
        return "\n\n".join(said) if said else None

    @property
    def sources(self) -> list[dict[str, Any]]:
        """Those of the latest turn's answers from documents."""
        said = self.history.since(self.latest_turn_starts)
        return [source for entry in said if entry.sources for source in json.loads(entry.sources)]

    def copy(self) -> "State":
        seen = {id(self.history): self.history, id(self.flow): self.flow}
        return State(*[each if type(each) in SCALARS else copy_data(each, seen) for each in _PARTS(self)])

    def restarted(self) -> "State":
        """Back before the first row, with the history kept."""
        fresh = State(self.id, self.turns, scopes_opened=self.scopes_opened, effects=self.effects)
        link = self.link and self.link.afresh(self.frames[0].variables)
        return replace(
            fresh,
            language=self.language,
            history=self.history,
            link=link,
            files=self.files,
            clock_ahead=self.clock_ahead,
        )

    @property
    def all_frames(self) -> list[Frame]:
        return [*self.frames, *(frame for each in self.interruptions for frame in each.frames)]

    @property
    def all_answers(self) -> list[Answer]:
        given = (answer for frame in self.all_frames for answer in frame.answers)
        return [*given, *self.answers_to_pass.values(), *self.early_answers.values()]

    def stops(self) -> list[str]:
        """The rows that the conversation is at, or must come back to."""
        detours = self.catch_up.detours if self.catch_up else ()
        rows = [self.waiting_at, *(frame.caller for frame in self.all_frames)]
        rows += [row for each in self.interruptions for row in (each.row, each.interjection)]
        rows += [row for each in detours for row in (each.row, each.back_to)]
        return [row for row in rows if row]

    def rows_passed(self) -> list[str]:
        """The other rows that it knows of."""
        to_pass = self.catch_up.rows_to_pass if self.catch_up else ()
        answered = (answer.row for answer in self.all_answers)
        return [*answered, *self.visited_steps, *self.acted_at, *to_pass, *self.edits]

    def rows_missing_from(self, graph: Graph, current: str | None) -> list[str]:
        """The rows that the conversation is at, or must come back to, and that the graph lacks."""
        rows = filter(None, (current, *(each.row for each in self.interruptions)))
        callers = filter(None, (frame.caller for frame in self.all_frames))
        return [
            *(row for row in rows if row not in graph.nodes),
            *(row for row in callers if row not in graph.nodes or not graph.nodes[row].call),
        ]

    def visible_frames(self) -> list[Frame]:
        """The current frame, and then each caller that it can see."""
        visible = []
        for frame in reversed(self.frames):
            visible.append(frame)
            if frame.scope == "local_function":
                break
        return visible

    def visible_variables(self) -> MutableMapping[str, Any]:
        """Setting one of these sets it in the current frame."""
        current = self.frames[-1]
        if current.scope in ("top", "local_function"):
            return current.variables
        return ChainMap(*[frame.variables for frame in self.visible_frames()])

    def public_variables(self) -> dict[str, Any]:
        return {name: value for name, value in self.visible_variables().items() if not name.startswith("_")}


_PARTS = attrgetter(*(each.name for each in fields(State)))
