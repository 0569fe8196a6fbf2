"""Reads a store for the studio and for exports."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from autograms_sheet.engine.history import Entry
from autograms_sheet.store.schema import IS_WITH_PERSON, counts, entries, outlines, sessions, trails

_PREVIEW_CHARACTERS = 120


class Message(NamedTuple):
    """All that one speaker said in one turn. The speaker is user, agent, person or thought."""

    session_id: int
    turn: int
    time: int
    speaker: str
    text: str


def messages(
    connection: Connection, session_id: int | None = None, *, thoughts: bool = False
) -> list[Message]:
    query = select(entries).order_by(entries.c.session_id, entries.c.position)
    if session_id is not None:
        query = query.where(entries.c.session_id == session_id)
    found: list[Message] = []
    for row in connection.execute(query):
        entry = Entry(*json.loads(row.entry))
        if entry.role == "thought" and not thoughts:
            continue
        message = Message(
            row.session_id, row.turn, row.time, "person" if row.by_person else entry.role, entry.text
        )
        if found and entry.role == "agent" and found[-1][:-1] == message[:-1]:
            message = message._replace(text=f"{found.pop().text}\n\n{entry.text}")
        found.append(message)
    return found


def steps_by_turn(connection: Connection, session_id: int) -> list[dict[str, Any]]:
    query = select(trails).where(trails.c.session_id == session_id).order_by(trails.c.turn)
    names = ("kind", "node", "detail", "to")
    return [
        {"turn": row.turn, "steps": [dict(zip(names, step, strict=False)) for step in json.loads(row.steps)]}
        for row in connection.execute(query)
    ]


def _summaries(connection: Connection, which: list[Any], limit: int) -> Iterator[dict[str, Any]]:
    latest_message = (
        select(entries.c.entry)
        .where(entries.c.session_id == sessions.c.id, entries.c.entry.startswith('["user"'))
        .order_by(entries.c.position.desc())
        .limit(1)
        .scalar_subquery()
    )
    shown = [sessions.c[name] for name in ("agent", "status", "waiting_at", "started", "updated")]
    query = select(
        sessions.c.id.label("number"),
        sessions.c.name.label("session"),
        *shown,
        latest_message.label("preview"),
    )
    for row in connection.execute(query.where(*which).order_by(sessions.c.id.desc()).limit(limit)):
        yield row._asdict() | {
            "preview": json.loads(row.preview)[1][:_PREVIEW_CHARACTERS] if row.preview else ""
        }


def summaries(
    connection: Connection,
    agent: str,
    *,
    with_person: bool = False,
    before: int | None = None,
    limit: int = 50,
) -> list[dict[str, Any]]:
    """Newest first. `before` is the `number` of the last one on the page before."""
    which: list[Any] = [sessions.c.agent == agent]
    if with_person:
        which.append(IS_WITH_PERSON)
    if before is not None:
        which.append(sessions.c.id < before)
    return list(_summaries(connection, which, limit))


def agents(connection: Connection) -> dict[str, dict[str, int]]:
    """How many conversations each agent has, by status."""
    found: dict[str, dict[str, int]] = {}
    by = (sessions.c.agent, sessions.c.status)
    for agent, status, number in connection.execute(select(*by, func.count()).group_by(*by).order_by(*by)):
        found.setdefault(agent, {})[status] = number
    return found


def row_counts(connection: Connection, agent: str) -> list[dict[str, Any]]:
    """In sheet order, followed by any rows that the sheet no longer has."""
    outline = connection.execute(select(outlines.c.nodes).where(outlines.c.agent == agent)).scalar()
    zeros = dict.fromkeys(("conversations", "visits", "stopped", "asked_again", "no_match"), 0)
    rows = {
        node: {"node": node, "tab": tab, "row": row, "action": action, **zeros}
        for node, tab, row, action in json.loads(outline or "[]")
    }
    is_agents: ColumnElement[bool] = sessions.c.agent == agent
    totals = (func.sum(counts.c[name]).label(name) for name in ("visits", "asked_again", "no_match"))
    reached = func.count().filter(counts.c.visits > 0).label("conversations")
    visited = select(counts.c.node, reached, *totals).join_from(counts, sessions).group_by(counts.c.node)
    stopped = (
        select(sessions.c.waiting_at.label("node"), func.count().label("stopped"))
        .where(sessions.c.status == "open", sessions.c.waiting_at.is_not(None))
        .group_by(sessions.c.waiting_at)
    )
    for query in (visited, stopped):
        for found in connection.execute(query.where(is_agents)):
            gone = {"node": found.node, "tab": None, "row": None, "action": None, **zeros}
            rows.setdefault(found.node, gone).update(found._asdict())
    return list(rows.values())
