"""Reads a store for the studio and for exports."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, select, true

from autograms_sheet.engine.history import Entry
from autograms_sheet.store.schema import IS_WITH_PERSON, counts, entries, outlines, sessions, trails

_PREVIEW_CHARACTERS = 80
_PREVIEW_ENTRIES = 20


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


def _summaries(connection: Connection, which: Select[Any]) -> list[dict[str, Any]]:
    """`preview` is the last few things that the user said."""
    columns = ("id", "name", "via", "status", "waiting_at", "updated", "history_length")
    query = which.with_only_columns(*(sessions.c[name] for name in columns))
    listed = query.subquery()
    is_recent = entries.c.position >= listed.c.history_length - _PREVIEW_ENTRIES
    recent = select(entries.c.session_id, entries.c.entry).where(
        entries.c.session_id == listed.c.id, is_recent
    )
    said: dict[int, list[str]] = defaultdict(list)
    for session_id, text in connection.execute(recent.order_by(entries.c.position)):
        if (entry := Entry(*json.loads(text))).role == "user":
            said[session_id].append(entry.text[:_PREVIEW_CHARACTERS])
    return [
        {"session": row.name, "via": row.via, "status": row.status, "waiting_at": row.waiting_at}
        | {"updated": row.updated, "preview": " · ".join(said[row.id][-3:])}
        for row in connection.execute(query)
    ]


def newest(connection: Connection, agent: str, limit: int) -> list[dict[str, Any]]:
    own = select(sessions).where(sessions.c.agent == agent)
    return _summaries(connection, own.order_by(sessions.c.id.desc()).limit(limit))


def waiting(connection: Connection, agent: str, limit: int) -> list[dict[str, Any]]:
    """Those that are with a person, oldest first."""
    own = select(sessions).where(sessions.c.agent == agent, IS_WITH_PERSON)
    return _summaries(connection, own.order_by(sessions.c.id).limit(limit))


def _counted(with_tries: bool) -> ColumnElement[bool]:
    """Tries are the author's own conversations, in the studio or at the terminal."""
    return true() if with_tries else sessions.c.via.not_in(("studio", "terminal"))


def agents(connection: Connection, *, with_tries: bool = True) -> dict[str, dict[str, int]]:
    """How many conversations each agent has, by status."""
    found: dict[str, dict[str, int]] = {}
    by = (sessions.c.agent, sessions.c.status)
    query = select(*by, func.count()).where(_counted(with_tries)).group_by(*by).order_by(*by)
    for agent, status, number in connection.execute(query):
        found.setdefault(agent, {})[status] = number
    return found


def row_counts(connection: Connection, agent: str, *, with_tries: bool = True) -> list[dict[str, Any]]:
    """In sheet order, followed by any rows that the sheet no longer has."""
    outline = connection.execute(select(outlines.c.nodes).where(outlines.c.agent == agent)).scalar()
    zeros = dict.fromkeys(("conversations", "visits", "stopped", "asked_again", "no_match"), 0)
    rows = {
        node: {"node": node, "tab": tab, "row": row, "action": action, **zeros}
        for node, tab, row, action in json.loads(outline or "[]")
    }
    is_agents = (sessions.c.agent == agent) & _counted(with_tries)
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
