"""What each personal link fills in. An invitation has the name that its conversation will have."""

import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select

from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.store.schema import invitations


def add_invitations(connection: Connection, agent: str, filled: Mapping[str, Mapping[str, Any]]) -> None:
    shared = {"agent": agent, "made": time.time()}
    if rows := [shared | {"name": name, "filled": dump_value(values)} for name, values in filled.items()]:
        connection.execute(invitations.insert(), rows)


def invitation(connection: Connection, agent: str, name: str) -> dict[str, Any] | None:
    query = select(invitations.c.filled).where(invitations.c.name == name, invitations.c.agent == agent)
    return dict(load_value(saved)) if (saved := connection.scalar(query)) else None
