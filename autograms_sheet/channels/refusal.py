"""What a caller is told when a request fails. A visitor learns nothing about the sheet or the store."""

import logging
from typing import Any

from autograms_sheet.engine.sheet_edits.carry_over import RowGone
from autograms_sheet.problems import Address, AutogramsError, Conflict, ModelError
from autograms_sheet.runtime.under_way import Cancelled
from autograms_sheet.store.database import Unavailable
from autograms_sheet.store.receipts import KeyReused
from autograms_sheet.tools.failures import already_done

log = logging.getLogger("autograms_sheet.server")

_TRY_AGAIN = "Sorry, that did not go through. Please try again in a moment."
_FAILED = "Sorry, something went wrong, and that message did not count."
_PARTLY_DONE = "Sorry, something went wrong part of the way through. {} Send your message again to go on."
# The kind of error, its status, its code, and what a visitor reads.
_KINDS: list[tuple[type[Exception], int, str, str]] = [
    (Unavailable, 503, "unavailable", _TRY_AGAIN),
    (Conflict, 503, "unavailable", _TRY_AGAIN),
    (RowGone, 409, "outdated", "This conversation can no longer go on. Please start a new one."),
    (ModelError, 502, "model_failed", _TRY_AGAIN),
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
        404, "not_found", "There is no such conversation. It may have been deleted. Start a new one."
    )


def has_ended() -> Refusal:
    return Refusal(409, "ended", "This conversation has ended. Start a new one.")


def refusal_for(error: Exception, is_operator: bool) -> Refusal:
    """Also logs the cause, for whoever runs the server."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, Cancelled):
        return Refusal(409, "cancelled", f"Cancelled. {already_done(error.__cause__ or error)}".strip())
    if isinstance(error, KeyReused):
        return Refusal(422, "key_reused", error.message)
    partly_done = (done := already_done(error)) and _PARTLY_DONE.format(done)
    if not isinstance(error, AutogramsError):
        log.error("A request failed.", exc_info=error)
        return Refusal(500, "turn_failed", partly_done or _FAILED)
    log.error("%s", error)
    _, status, code, for_visitor = next(kind for kind in _KINDS if isinstance(error, kind[0]))
    return (
        Refusal(status, code, error.message, error.address)
        if is_operator
        else Refusal(status, code, partly_done or for_visitor)
    )
