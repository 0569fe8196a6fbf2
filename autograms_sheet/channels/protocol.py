"""What a messaging service's adapter offers the runtime. It knows neither the store nor the web framework."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from autograms_sheet.graph.model import Graph
from autograms_sheet.language.uploads import Upload
from autograms_sheet.problems import AutogramsError

Json = dict[str, Any]


class ChannelError(AutogramsError):
    """Its message is for the operator. It names the fix, and holds no key."""


class TryLater(ChannelError):
    """Down or busy. `seconds` is the wait that the service asked for, if it did."""

    def __init__(self, message: str, seconds: float | None = None, is_for_contact: bool = False) -> None:
        super().__init__(message)
        self.seconds = seconds
        # Whether other contacts' messages can go meanwhile.
        self.is_for_contact = is_for_contact


class Undeliverable(ChannelError):
    """Trying this message again would not help."""


class OptedOut(Undeliverable):
    """The contact has blocked the agent, or has told the service to stop its messages."""


class WrongKey(ChannelError):
    """Nothing will pass until the operator mends a variable or the account."""


class BadRequest(ChannelError):
    """A webhook's request that is not the service's (403), or cannot be read (400)."""

    def __init__(self, message: str, status: int = 403) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Incoming:
    """One update from a contact. Every field is fit for JSON."""

    channel: str
    contact: str
    # The same whenever the service repeats the update.
    update_id: str
    # Among one contact's updates, a later one never has a lower order. None if the service does not say.
    order: float | None
    # A message, a file's caption, or the label of a button.
    text: str = ""
    # start: opened or unblocked the chat. stop: blocked it, or opted out. unreadable: a sticker, a poll.
    kind: Literal["message", "start", "stop", "unreadable"] = "message"
    # For a button, the turn that offered it.
    answers: int | None = None
    # For `Adapter.download`.
    file: Json | None = None
    language: str | None = None
    # Seconds since the epoch, if the service says.
    sent_at: float | None = None


@dataclass(frozen=True)
class Bounce:
    """A message that the service took, and later failed to deliver."""

    channel: str
    contact: str
    # What `Adapter.send` returned.
    message_id: str
    error: ChannelError


@dataclass(frozen=True)
class Outgoing:
    """What one turn says to a contact. Every field is fit for JSON."""

    # Each text with its markup, as in the history.
    parts: Sequence[tuple[str, str]]
    buttons: Sequence[str] = ()
    turn: int = 0
    # Seconds since the epoch when the contact last wrote. None if they never have.
    last_heard: float | None = None
    sources: Sequence[Json] = ()
    language: str | None = None


@dataclass(frozen=True)
class Request:
    """A webhook's request. `url` is whole, with its query, and `headers` have lower-case names."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes = b""


@dataclass(frozen=True)
class Received:
    """What a webhook's request held, and the answer to give with status 200 once all of it is stored."""

    updates: Sequence[Incoming | Bounce] = field(default_factory=tuple)
    body: str = ""
    media_type: str = "text/plain"


# It returns only when the update is safe in the store. If it raises, the update is not acknowledged.
Receive = Callable[[Incoming], Awaitable[object]]


class Adapter(ABC):
    name: str
    # Pieces a second: in all, and to one contact over time. A few at once to one contact are allowed.
    rate: float
    contact_rate: float
    # Whether it can reach somebody who has never written.
    can_write_first = True
    # Whether it has handed over all that the service holds for us. None if the service does not say.
    is_up_to_date: bool | None = None

    @abstractmethod
    async def check(self) -> str:
        """Tries the keys, and gives the name or number that people write to. Raises WrongKey or TryLater."""

    @abstractmethod
    def pieces(self, outgoing: Outgoing, graph: Graph) -> list[Json]:
        """The payloads to queue, one for each call of `send`, in order. It calls nothing outside."""

    @abstractmethod
    async def send(self, contact: str, piece: Json) -> str:
        """Tries once, and gives the service's id for the message. Raises only a ChannelError."""

    @abstractmethod
    async def download(self, file: Json) -> Upload:
        """One that is too large is cut a byte past the limit, so that its row refuses it."""

    @abstractmethod
    def address(self, written: str) -> str:
        """A contact as this channel names them, from a cell or a command. Raises Undeliverable."""

    def meant(self, text: str, buttons: Sequence[str]) -> str:
        """The label that `text` picks, if these buttons go out as numbered options. Otherwise `text`."""
        return text

    @abstractmethod
    async def close(self) -> None: ...


class Listener(Adapter):
    """Fetches its own updates, so it needs no public address."""

    @abstractmethod
    async def listen(self, receive: Receive) -> None:
        """Until cancelled. It logs and outlasts outages and failures of `receive`. Raises WrongKey."""


class Webhook(Adapter):
    """Is called at /channels/NAME, by GET or POST."""

    @abstractmethod
    def read(self, request: Request) -> Received:
        """Checks the signature before anything else. Raises BadRequest."""
