"""Secrets: environment variables that the person running the agent has tied to a host."""

import json
import os
from base64 import b64encode
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, quote_plus, urlsplit

from autograms_sheet.graph.tools import Tool
from autograms_sheet.problems import AutogramsError
from autograms_sheet.util.hosts import is_loopback

_HIDDEN = "[secret]"
_OUR_OWN = (
    *("OPENAI_API_KEY", "SMTP_PASSWORD", "SMTP_CLIENT_SECRET", "AUTOGRAMS_TOKEN", "AUTOGRAMS_STORE"),
    *("TELEGRAM_BOT_TOKEN", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "TWILIO_AUTH_TOKEN"),
    *("WHATSAPP_TOKEN", "WHATSAPP_APP_SECRET", "WHATSAPP_VERIFY_TOKEN"),
)
# A webhook's address is a key, but an email address must not be hidden in results.
_MAY_BE_A_KEY = "AUTOGRAMS_NOTIFY"
# Local model servers take any key, and hiding every "x" or "none" would spoil results.
_SHORTEST_OWN = 8


def _covers(tie: str, origin: str) -> bool:
    """A bare host means https, on any port. Plain http must be spelt out, except on this computer."""
    target = urlsplit(origin)
    try:
        tied = urlsplit(tie if "://" in tie else f"//{tie}")
        is_same_port = tied.port in (None, target.port or (443 if target.scheme == "https" else 80))
    except ValueError:
        return False
    is_safe = target.scheme == (tied.scheme or "https") or is_loopback(target.hostname or "")
    return tied.hostname == target.hostname and is_same_port and is_safe


def _spellings(secret: str) -> set[str]:
    encoded = b64encode(secret.encode("utf-8", "replace")).decode("ascii")
    return {secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], encoded}


class Secrets:
    """`ties` maps a variable's name to a host, or to several with commas between."""

    def __init__(self, ties: Mapping[str, str]) -> None:
        self._ties = dict(ties)
        self._values = {name: os.environ.get(name, "").strip() for name in ties}
        own = (value for name in _OUR_OWN if len(value := os.environ.get(name, "")) >= _SHORTEST_OWN)
        spellings = {each for value in (*self._values.values(), *own) if value for each in _spellings(value)}
        self._hidden = sorted(spellings, key=len, reverse=True)

    def secrets_of(self, tool: Tool) -> dict[str, str]:
        for name in tool.secrets:
            ties = [tie.strip() for tie in self._ties.get(name, "").split(",")]
            receiver = tool.web.origin if tool.web else tool.command[0]
            if not any(_covers(tie, receiver) if tool.web else tie == receiver for tie in ties):
                raise AutogramsError(
                    f"This tool would send the secret {name} to {receiver}. If that is where it belongs, add "
                    f"--secret {name}={receiver.removeprefix('https://')}",
                    tool.address,
                )
            if not self._values[name]:
                message = f"This tool needs the environment variable {name}. Set it."
                raise AutogramsError(message, tool.address)
        return {name: self._values[name] for name in tool.secrets}

    def environment_without_secrets(self) -> dict[str, str]:
        kept_back = {name.upper() for name in (*self._ties, *_OUR_OWN, _MAY_BE_A_KEY)}
        return {name: value for name, value in os.environ.items() if name.upper() not in kept_back}

    def scrubbed(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret in self._hidden:
                value = value.replace(secret, _HIDDEN)
            # Half of a surrogate pair, which JSON can hold, cannot be stored or sent.
            return value if value.isascii() else value.encode("utf-8", "replace").decode("utf-8")
        if isinstance(value, dict):
            return {self.scrubbed(key): self.scrubbed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.scrubbed(item) for item in value]
        return _HIDDEN if type(value) is int and str(value) in self._hidden else value
