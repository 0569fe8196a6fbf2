"""What the engine asks of a model: to write, to understand a message, and to act."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TYPE_CHECKING, Any, Literal, Protocol

from autograms_sheet.llm.protocol import LanguageModel, Message, OnText, Usage
from autograms_sheet.understanding.encoding import Act, Role

if TYPE_CHECKING:
    from autograms_sheet.language.parsers.reader import Reader

# The reader's confidence is calibrated, so these are the chances of being right that are acted on.
SURE = 0.6
VERY_SURE = 0.85

# Called while a slow server reads a message, with the option that it will probably choose.
Meanwhile = Callable[[int | None], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Writing:
    """A reply to the user, or a private thought. `history` is oldest first, and may not all fit.

    A system message in the history is a private note: an earlier thought or instruction.
    """

    purpose: Literal["reply", "thought"]
    system_prompt: str
    history: Sequence[Message]
    instruction: str
    temperature: float | None = None
    schema: Mapping[str, Any] | None = None
    ending: str = ""
    # The English name of the language to write in, if that needs saying.
    language: str = ""
    # The files that the instruction names, as data addresses. One that cannot be shown is blank.
    photos: Sequence[str] = ()
    max_tokens: int | None = None
    # False if a value is to be made up, and not found.
    may_be_null: bool = True


@dataclass(frozen=True, slots=True)
class Written:
    """`value` is the text, or the unchecked JSON value when a schema was given."""

    value: Any
    usage: Usage
    messages_left_out: int = 0
    cut_short: bool = False
    could_not_see: bool = False


@dataclass(frozen=True, slots=True)
class Option:
    """A words condition or an interjection. `target` is as the sheet spells it; `row` is where that is."""

    target: str
    condition: str
    examples: Sequence[str] = ()
    is_interjection: bool = False
    row: str = ""
    # The condition in the conversation's language, if that is not the sheet's first.
    translation: str = ""


@dataclass(frozen=True, slots=True)
class Field:
    """A value to look for in the message: the one just asked for, one not asked yet, or one to correct."""

    name: str
    role: Role
    question: str
    description: str
    schema: Mapping[str, Any] = field(hash=False)
    current: str = ""
    kind: str = ""
    # Whether the message's words hint at it. If not, it is not worth a request to a language model.
    is_hinted: bool = True
    parser: "Reader | None" = field(default=None, compare=False, repr=False)

    @property
    def is_free_text(self) -> bool:
        return self.kind == "text"


@dataclass(frozen=True, slots=True)
class Question:
    """Everything to find out about one exchange, in at most one request.

    The row's own branches come first in `options`, then the interjections. `exchange` normally ends with
    the user's message, but ends with a thought when a thought row branches, and may be empty.
    """

    exchange: Sequence[Message]
    options: Sequence[Option] = ()
    allow_none: bool = True
    none_target: str | None = None
    question: str = ""
    preamble: str = ""
    fields: Sequence[Field] = ()
    none_row: str = ""
    # The option that a typed answer already spells out, as "nope" does "no".
    settled: int | None = None
    # The options judge whether the user has answered rightly.
    is_marking: bool = False
    # The conditions against which a following decide row will judge this same message.
    later: Sequence[Option] = ()
    # The row's conditions are beyond the reader, as a verdict on an answer is.
    needs_language_model: bool = False
    # Whether to look out for talk about the conversation, such as "go back".
    allows_talk: bool = False
    may_ask_back: bool = False
    meanwhile: Meanwhile | None = field(default=None, compare=False, repr=False)

    def narrowed(self, kept: Sequence[int]) -> "Question":
        options, meanwhile = [self.options[index] for index in kept], self.meanwhile
        if not meanwhile:
            return replace(self, options=options)
        return replace(self, options=options, meanwhile=lambda n: meanwhile(None if n is None else kept[n]))


@dataclass(frozen=True, slots=True)
class Understanding:
    """`choice` indexes the options, and None is "none of these". `values` are unchecked, by field name.

    When the model never gave a usable answer, `unusable` holds what it said last and nothing is chosen.
    """

    choice: int | None
    method: Literal["exact match", "reader", "similarity", "model", "script", "user"]
    usage: Usage = field(default_factory=Usage)
    confidence: float | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    unusable: str | None = None
    # A script gave the values but no decision, expecting a rule to hold.
    is_undecided: bool = False
    # What the message does, if that is clear.
    act: Act | None = None
    # The options that it may well mean, likeliest first: what to offer if the choice is in doubt.
    likely: Sequence[int] = ()
    # How sure each value is, where that is known. Without it, a value needs support in the message.
    value_confidence: Mapping[str, float] = field(default_factory=dict)

    def among(self, kept: Sequence[int]) -> "Understanding":
        """For the whole of a question that was narrowed to these options."""
        choice = None if self.choice is None else kept[self.choice]
        return replace(self, choice=choice, likely=[kept[index] for index in self.likely])


@dataclass(frozen=True, slots=True)
class ToolCard:
    name: str
    description: str
    schema: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Move:
    """A call, unchecked. `arguments` is None if they cannot be read. `sent` is the model's own form of it."""

    tool: str
    arguments: dict[str, Any] | None
    sent: Mapping[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class ToolStep:
    """A move and what came of it. Moves that were chosen together share a `round`."""

    move: Move
    round: int
    result: str
    call: str = ""
    has_failed: bool = False
    has_acted: bool = False
    is_repeat: bool = False
    is_refused: bool = False
    is_recalled: bool = False


@dataclass(frozen=True, slots=True)
class Acting:
    """A goal, with the steps taken towards it so far.

    `tables` gives the columns of each, and `named_rows` those of its rows that the request names, as text.
    """

    system_prompt: str
    history: Sequence[Message]
    goal: str
    tools: Sequence[ToolCard]
    tables: Mapping[str, Sequence[str]]
    today: date
    temperature: float | None = None
    named_rows: Mapping[str, str] = field(default_factory=dict)
    steps: list[ToolStep] = field(default_factory=list)

    @property
    def request(self) -> str:
        """The user's last message, if any, and the goal."""
        return "\n".join([*[text for role, text in self.history if role == "user"][-1:], self.goal])


@dataclass(frozen=True, slots=True)
class Acted:
    """More moves or, if there are none, the answer."""

    moves: Sequence[Move]
    answer: str
    usage: Usage


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def language_model(self) -> LanguageModel | None:
        """What it prompts. A model with none heeds no wording, and stands in for every row's own model."""

    @property
    def reads_messages(self) -> bool:
        """Whether it works out what a message means. If it must be told, it is asked only what the sheet
        itself asks: nothing about talk, "the second one", or values that the message does not hint at."""

    @property
    def answers_in_order(self) -> bool:
        """Whether its answers depend on the order of the requests, so that calls must run one at a time."""

    def for_turn(self, number: int) -> "Model":
        """The model to use for one attempt at a turn; the opening turn is 0."""

    async def write(self, task: Writing, on_text: OnText | None = None) -> Written: ...

    async def understand(self, question: Question) -> Understanding: ...

    async def act(self, task: Acting) -> Acted: ...

    async def read_ahead(self, task: Question | Writing) -> None:
        """A hint, while the user types, that this task will follow with their message added."""

    async def close(self) -> None: ...
