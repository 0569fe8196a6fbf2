"""What each personal link fills in. An invitation has the name that its conversation will have.

Also who has been written to by `invite --send`.
"""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.store.schema import invitations, invited, sessions


class Sent(NamedTuple):
    """The conversation that was begun, unless it has been deleted."""

    session_id: int | None
    name: str | None


def add_invitations(connection: Connection, agent: str, filled: Mapping[str, Mapping[str, Any]]) -> None:
    shared = {"agent": agent, "made": time.time()}
    if rows := [shared | {"name": name, "filled": dump_value(values)} for name, values in filled.items()]:
        connection.execute(invitations.insert(), rows)


def invitation(connection: Connection, agent: str, name: str) -> dict[str, Any] | None:
    query = select(invitations.c.filled).where(invitations.c.name == name, invitations.c.agent == agent)
    return dict(load_value(saved)) if (saved := connection.scalar(query)) else None


def note_invited(connection: Connection, contact_id: int, round_name: str, session_id: int) -> None:
    """In the transaction of the opening turn, which fails if they have been invited meanwhile."""
    connection.execute(
        invited.insert().values(contact_id=contact_id, round=round_name, session_id=session_id)
    )


def sent_invitation(connection: Connection, contact_id: int, round_name: str) -> Sent | None:
    query = select(invited.c.session_id, sessions.c.name).outerjoin_from(invited, sessions)
    row = connection.execute(
        query.where(invited.c.contact_id == contact_id, invited.c.round == round_name)
    ).first()
    return Sent(*row) if row else None
