"""What requests hold, and what the OpenAPI description says of the answers."""

from typing import Annotated, Any, Literal

from fastapi import Depends, Header
from pydantic import BaseModel, Field

from autograms_sheet.channels.refusal import Refusal, no_such_session
from autograms_sheet.phrases import phrase
from autograms_sheet.store.receipts import Receipt, digest

MAX_MESSAGE_CHARACTERS = 32_000
_SHORTEST_SECRET_KEY = 20

IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="A repeat of a request with the same key returns the first result."),
]


async def checked_session_name(session: str) -> str:
    if not session.isprintable():
        raise no_such_session()
    return session


SessionName = Annotated[str, Depends(checked_session_name)]


def checked_message(message: str) -> str:
    if len(message) > MAX_MESSAGE_CHARACTERS:
        raise Refusal(
            413,
            "too_long",
            phrase(
                "That message has {count} characters, and the limit is {limit}.",
                count=f"{len(message):,}",
                limit=f"{MAX_MESSAGE_CHARACTERS:,}",
            ),
        )
    return message


def receipt_in(session: str, key: str | None, *request: object) -> Receipt | None:
    return Receipt(digest("session", session, key), digest(*request)) if key else None


def receipt_without_session(
    agent: str, key: str | None, is_operator: bool, *request: object
) -> Receipt | None:
    """Here the key is all that a caller needs to get the result, so a visitor's must be hard to guess."""
    if key and not is_operator and len(key) < _SHORTEST_SECRET_KEY:
        message = f"This Idempotency-Key needs {_SHORTEST_SECRET_KEY} or more random characters. Use a UUID."
        raise Refusal(422, "weak_key", message)
    return Receipt(digest("agent", agent, is_operator, key), digest(*request)) if key else None


class Streamed(BaseModel):
    stream: bool = Field(False, description="Answer with the events `text`, and then `turn` or `error`.")


class Opening(Streamed):
    variables: dict[str, Any] = Field({}, description='Those that "from link" lists. Others are ignored.')
    invite: str | None = Field(
        None, description="From a personal link. It always gives the same conversation."
    )


class Said(BaseModel):
    message: str = Field(json_schema_extra={"maxLength": MAX_MESSAGE_CHARACTERS})


class NewMessage(Said, Streamed):
    turn: int | None = Field(None, description="The turn that this answers. If it is past, 409 says why.")


class Asks(BaseModel):
    type: str = Field(
        description='As in the sheet, such as "date". For "several of", send one option per line.'
    )
    options: list[str] = Field([], description="Given if there are at most 12.")
    min: int | None = None
    max: int | None = None
    currency: str | None = None
    endings: list[str] = Field([], description="The kinds of file that are taken.")
    max_bytes: int | None = None
    optional: bool = Field(False, description='Whether "Skip" is an answer.')


class Source(BaseModel):
    document: str = Field(description="Its path from the sheet's folder.")
    page: int | None = Field(description="Null where the file does not say.")
    quote: str = Field(description="The document's own words. It is plain text, not markup.")


class Spoken(BaseModel):
    language: str = Field(description='The conversation\'s, such as "es". It may change from turn to turn.')
    direction: Literal["ltr", "rtl"]


WakesIn = Annotated[
    float | None,
    Field(description="Seconds until a timer is due. Read the session then, for what the agent has said."),
]


class Turn(Spoken):
    turn: int = Field(description="Send it back with the next message.")
    reply: str | None = Field(description="Null if the agent said nothing.")
    html: str | None = Field(None, description="The reply as safe HTML. Only if it has formatting.")
    back: bool = Field(False, description='Whether to offer "Go back", as an ordinary message.')
    wakes_in: WakesIn = None
    done: bool
    with_person: bool = Field(description="A person has taken over. Read the session for their replies.")
    buttons: list[str] = Field(description="Answers to offer. Send one as an ordinary message.")
    asks: Asks | None = Field(description="The type of answer that is awaited, if it has one.")
    sources: list[Source] = Field(description="The passages of documents that the reply draws on.")
    visited: list[str] = Field([], description="For operators only.")
    variables: dict[str, Any] = Field({}, description="For operators only.")
    model_calls: int = Field(0, description="For operators only.")


class FirstTurn(Turn):
    session: str = Field(description="Whoever has this can read the conversation and go on with it.")


class Message(BaseModel):
    role: Literal["user", "assistant"]
    content: str
    html: str | None = None
    file: str | None = Field(None, description="On a message that was a file: its name under /files/.")
    name: Literal["person"] | None = Field(None, description="Only on replies from a person.")
    sources: list[Source] = Field([], description="Only on answers from documents.")


class Session(Spoken):
    messages: list[Message]
    back: bool = False
    wakes_in: WakesIn = None
    turn: int
    done: bool
    with_person: bool
    buttons: list[str]
    asks: Asks | None


class Error(BaseModel):
    message: str
    code: str
    tab: str | None
    cell: str | None


class Failure(BaseModel):
    error: Error


EVENT_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
FAILURES: dict[int | str, dict[str, Any]] = {
    "default": {"model": Failure, "description": "After 429 or 503, send it again with the same key."}
}
