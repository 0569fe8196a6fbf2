"""What a caller is told when a request fails. A visitor learns nothing about the sheet or the store."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from autograms_sheet.engine.sheet_edits.carry_over import RowGone
from autograms_sheet.phrases import Phrases, current, marked, phrase, speaking
from autograms_sheet.problems import Address, AutogramsError, Conflict, ModelError
from autograms_sheet.runtime.under_way import Cancelled
from autograms_sheet.store.database import Unavailable
from autograms_sheet.store.receipts import KeyReused
from autograms_sheet.tools.failures import InDoubt, already_done

log = logging.getLogger("autograms_sheet.server")

TRY_AGAIN = marked("Sorry, that did not go through. Please try again in a moment.")
NO_INVITATION = marked(
    "This link is incomplete, or no longer in use. Please ask whoever sent it for a new one."
)
CROSSED = marked("The conversation moved on just before your message arrived, so it was not sent.")
_FAILED = marked("Sorry, something went wrong, and that message did not count.")
_PARTLY_DONE = marked(
    "Sorry, something went wrong part of the way through. {done} Send your message again to go on."
)
_IN_DOUBT = marked(
    "Sorry, something went wrong part of the way through. {done} To go on, put your message in other words."
)
# The kind of error, its status, its code, and what a visitor reads.
_KINDS: list[tuple[type[Exception], int, str, str]] = [
    (Unavailable, 503, "unavailable", TRY_AGAIN),
    (Conflict, 503, "unavailable", TRY_AGAIN),
    (RowGone, 409, "outdated", marked("This conversation can no longer go on. Please start a new one.")),
    (ModelError, 502, "model_failed", TRY_AGAIN),
    (AutogramsError, 500, "turn_failed", _FAILED),
]


class Refusal(Exception):
    """A failure whose message is fit for the caller."""

    def __init__(
        self, status: int, code: str, message: str, address: Address | None = None, retry_after: int = 1
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self.body: dict[str, Any] = {"error": {**AutogramsError(message, address).to_dict(), "code": code}}


def no_such_session() -> Refusal:
    return Refusal(
        404, "not_found", phrase("There is no such conversation. It may have been deleted. Start a new one.")
    )


def has_ended() -> Refusal:
    return Refusal(409, "ended", phrase("This conversation has ended. Start a new one."))


@contextmanager
def refusing_in(phrases: Phrases) -> Iterator[None]:
    """A failure within it is told in the conversation's language, which may not be the browser's."""
    try:
        with speaking(lambda: phrases):
            yield
    except Exception as error:
        error._phrases = phrases  # type: ignore[attr-defined]
        raise


def refusal_for(error: Exception, is_operator: bool) -> Refusal:
    """Also logs the cause, for whoever runs the server."""
    say: Phrases = getattr(error, "_phrases", None) or current()
    if isinstance(error, Refusal):
        # It may have been raised on the store's thread, which knows no language.
        error.body["error"]["message"] = say(str(error))
        return error
    if isinstance(error, Cancelled):
        return Refusal(
            409, "cancelled", f"{phrase('Cancelled.')} {already_done(error.__cause__ or error)}".strip()
        )
    if isinstance(error, KeyReused):
        return Refusal(422, "key_reused", error.message)
    # The same message would meet the same doubt. Another is asked whether to make the call again.
    advice = _IN_DOUBT if isinstance(error, InDoubt) else _PARTLY_DONE
    partly_done = (done := already_done(error)) and say(advice, done=done)
    if not isinstance(error, AutogramsError):
        log.error("A request failed.", exc_info=error)
        return Refusal(500, "turn_failed", partly_done or say(_FAILED))
    log.error("%s", error)
    _, status, code, for_visitor = next(kind for kind in _KINDS if isinstance(error, kind[0]))
    return (
        Refusal(status, code, error.message, error.address)
        if is_operator
        else Refusal(status, code, partly_done or say(for_visitor))
    )
