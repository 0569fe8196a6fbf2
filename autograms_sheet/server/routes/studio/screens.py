"""The studio's screens, in the order of their tabs."""

from collections.abc import Callable
from typing import NamedTuple

from fastapi import APIRouter
from sqlalchemy import Connection

from autograms_sheet.server.routes.studio import (
    conversations,
    drop_outs,
    inbox,
    trying,
    undelivered,
    versions,
    waiting,
)
from autograms_sheet.util.resources import TEMPLATES


class Screen(NamedTuple):
    """In `templates/web/`, it has `studio/NAME.html`, `static/studio_NAME.js` and perhaps a `.css` beside it.

    `badge` takes the agent's id, and gives the number on the tab. It is asked every second.
    """

    name: str
    title: str
    router: APIRouter
    badge: Callable[[Connection, str], int] | None = None
    is_hidden_at_zero: bool = False

    @property
    def has_style(self) -> bool:
        return (TEMPLATES / "web" / "static" / f"studio_{self.name}.css").is_file()


SCREENS = (
    Screen("try", "Try it", trying.router),
    Screen("conversations", "Conversations", conversations.router),
    Screen("waiting", "Waiting", waiting.router, waiting.badge),
    Screen("undelivered", "Undelivered", undelivered.router, undelivered.badge, is_hidden_at_zero=True),
    Screen("inbox", "Inbox", inbox.router, inbox.badge),
    Screen("drop_outs", "Drop-outs", drop_outs.router),
    Screen("versions", "Versions", versions.router),
)
