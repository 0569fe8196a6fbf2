"""Tells someone that a visitor is waiting for a person: at the terminal, and by email or a webhook."""

import asyncio
import html
import time
from contextlib import suppress
from functools import partial
from typing import NoReturn
from urllib.parse import urlsplit

from autograms_sheet.channels.refusal import log
from autograms_sheet.problems import AutogramsError, StoreError
from autograms_sheet.server.service import Service
from autograms_sheet.store import unanswered
from autograms_sheet.tools.builtin.mail import mail_settings, send_email
from autograms_sheet.tools.failures import InDoubt, ToolFailed

SECONDS_BETWEEN_LOOKS = 1.0
# Those who come meanwhile share the next message.
SECONDS_BETWEEN_MESSAGES = 60.0
SECONDS_BEFORE_RETRY = 120.0
_SECONDS_TO_SEND = 15
_MOST_WATCHED = 50


def _news(number: int) -> str:
    return f"{'A visitor is' if number == 1 else f'{number:,} visitors are'} waiting for a person"


class Recipient:
    """An email address or a webhook. `name` is safe to show: a webhook's address is its key."""

    def __init__(self, address: str) -> None:
        from email_validator import validate_email

        self._address, self._is_webhook = address, address.lower().startswith(("https://", "http://"))
        try:
            self.name = (urlsplit(address).hostname or "") if self._is_webhook else address
            if not self._is_webhook:
                validate_email(address, check_deliverability=False, globally_deliverable=False)
        except ValueError:
            self.name = ""
        if not self.name or not address.isprintable():
            raise AutogramsError(
                "--notify takes one email address, or a webhook's that starts with https://."
            )
        if not self._is_webhook:
            try:
                mail_settings()
            except ToolFailed as error:
                raise AutogramsError(f"--notify cannot send to {address}. {error}") from None

    def tell(self, subject: str, link: str) -> None:
        """Raises ToolFailed. No visitor's words are sent, since `forget` could not reach them."""
        if not self._is_webhook:
            with suppress(InDoubt):
                send_email(_SECONDS_TO_SEND, self._address, subject, f"{subject}.\n\nAnswer here: {link}\n")
            return
        import httpx2

        # Slack reads <...> as a mention or a link.
        body = {"text": f"{html.escape(subject, quote=False)}. {link}", "link": link}
        try:
            status = httpx2.post(self._address, json=body, timeout=_SECONDS_TO_SEND).status_code
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ToolFailed(f"It cannot be reached ({type(error).__name__}).") from None
        if status >= 300:
            raise ToolFailed(f"It answered {status}. Check the address.")


class Notifier:
    """`site` is the address at which the server is reached."""

    def __init__(self, site: str = "", recipient: Recipient | None = None) -> None:
        self.recipient, self._link = recipient, f"{site}/studio?screen=waiting"

    async def announce(self, service: Service) -> NoReturn:
        """Each server says it in its own terminal."""
        newest = partial(unanswered.waits, agent=service.agent.id, limit=_MOST_WATCHED, newest_first=True)
        seen: set[unanswered.Wait] = set()
        while True:
            with suppress(StoreError):
                waits = await service.store.read(newest)
                # In a long queue, an old one comes into view whenever a newer one is answered.
                oldest = min(each.since for each in seen) if len(seen) == _MOST_WATCHED else 0
                if new := [each for each in waits if each not in seen and each.since > oldest]:
                    log.warning("%s: %s", _news(len(new)), self._link)
                seen = set(waits)
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)

    async def _send(self, service: Service, recipient: Recipient) -> bool:
        store, agent = service.store, service.agent
        if not await store.read(partial(unanswered.is_any_untold, agent=agent.id)):
            return False
        claim = partial(unanswered.claim_untold, store.database, agent.id, SECONDS_BEFORE_RETRY)
        if claimed := await store.write(claim):
            await asyncio.to_thread(
                recipient.tell, f"{_news(len(claimed))} at {agent.graph.title}", self._link
            )
            await store.write(partial(unanswered.mark_told, store.database, claimed))
        return bool(claimed)

    async def send(self, service: Service) -> None:
        """Of several servers, one sends each message. One that fails is sent later, if they still wait."""
        trouble = ""
        while self.recipient:
            pause, began = SECONDS_BETWEEN_LOOKS, time.monotonic()
            try:
                if await self._send(service, self.recipient):
                    pause, trouble = SECONDS_BETWEEN_MESSAGES - (time.monotonic() - began), ""
            except (ToolFailed, StoreError) as error:
                if trouble != (trouble := str(error)):
                    log.error("%s was not told of waiting visitors. %s", self.recipient.name, trouble)
            await asyncio.sleep(pause)
