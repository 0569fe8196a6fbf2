"""Reads a store for the studio and for exports."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import methodcaller
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select, true

from autograms_sheet.engine.history import Entry
from autograms_sheet.knowledge.sources import Source
from autograms_sheet.store.schema import (
    contact_sessions,
    contacts,
    counts,
    entries,
    outlines,
    row_changes,
    session_flows,
    sessions,
    trails,
)
from autograms_sheet.store.versions import LatestIds, RowNow, steps_now

# Its place among the fields that follow the role and the text.
_MARKUP = Entry._fields.index("markup") - 2
_DAMAGED = " … (damaged)"
VERSION = (
    select(session_flows.c.digest).where(session_flows.c.session_id == sessions.c.id).scalar_subquery()
).label("version")
_UNDECODABLE = re.compile("[\udc80-\udcff]")


class Message(NamedTuple):
    """All that one speaker said in one turn. The speaker is user, agent, person or thought."""

    session_id: int
    turn: int
    time: int
    speaker: str
    text: str
    is_damaged: bool = False
    sources: tuple[dict[str, Any], ...] = ()
    # The texts that it is made of, each with its markup.
    parts: tuple[tuple[str, str], ...] = ()


def read_entry(saved: str) -> tuple[str, str, str, bool]:
    """Its role, text and markup, and whether it is damaged. If so, they are as much as can still be read."""
    for ending in ("", "]", '"]'):
        try:
            match json.loads(saved + ending):
                case [("user" | "agent" | "thought") as role, str(text), *rest]:
                    is_damaged = bool(ending or _UNDECODABLE.search(saved))
                    markup = "" if is_damaged or len(rest) <= _MARKUP else str(rest[_MARKUP])
                    return role, text + _DAMAGED * is_damaged, markup, is_damaged
        except (ValueError, TypeError, RecursionError):
            continue
    return "unknown", f"{saved}{_DAMAGED}", "", True


def _read_sources(saved: str) -> tuple[dict[str, Any], ...]:
    """Empty if they are damaged. Few entries have any, and the rest are not parsed again."""
    try:
        sources = json.loads(Entry(*json.loads(saved)).sources) if saved.endswith('}]"]') else ()
        return tuple(Source(**each)._asdict() for each in sources)
    except (ValueError, TypeError, RecursionError):
        return ()


def messages(
    connection: Connection, session_id: int, last_id: int | None = None, *, thoughts: bool = False
) -> list[Message]:
    """Those of one conversation, or of all from it to `last_id`."""
    columns = (entries.c[name] for name in ("session_id", "turn", "time", "by_person", "entry"))
    query = select(*columns).where(entries.c.session_id.between(session_id, last_id or session_id))
    found: list[Message] = []
    for key, turn, time, by_person, saved in connection.execute(query.order_by(*entries.primary_key)).all():
        role, text, markup, is_damaged = read_entry(saved)
        if role == "thought" and not thoughts:
            continue
        which = key, turn, time, "person" if by_person else role
        sources = _read_sources(saved)
        parts: tuple[tuple[str, str], ...] = ((text, markup),)
        if found and role == "agent" and found[-1][:4] == which:
            earlier = found.pop()
            text, is_damaged = f"{earlier.text}\n\n{text}", is_damaged or earlier.is_damaged
            sources, parts = earlier.sources + sources, earlier.parts + parts
        found.append(Message(*which, text, is_damaged, sources, parts))
    return found


def _read_steps(saved: str) -> list[list[str]] | None:
    """None if they are damaged."""
    try:
        steps = json.loads(saved)
    except (ValueError, TypeError, RecursionError):
        return None
    is_whole = isinstance(steps, list) and all(isinstance(step, list) for step in steps)
    return steps if is_whole and not _UNDECODABLE.search(saved) else None


def rows_now(connection: Connection, session_id: int) -> RowNow:
    """Gives the id that each of a conversation's rows has in the latest version of the sheet."""
    query = select(sessions.c.agent, VERSION).where(sessions.c.id == session_id)
    return LatestIds(connection).of(*found) if (found := connection.execute(query).first()) else str


def steps_by_turn(connection: Connection, session_id: int) -> list[dict[str, Any]]:
    now = rows_now(connection, session_id)
    query = select(trails).where(trails.c.session_id == session_id).order_by(trails.c.turn)
    names, lost = ("kind", "node", "detail", "to"), [["note", "", "The steps of this turn are damaged."]]
    return [
        {
            "turn": row.turn,
            "steps": [
                dict(zip(names, s, strict=False)) for s in steps_now(_read_steps(row.steps) or lost, now)
            ],
        }
        for row in connection.execute(query)
    ]


def with_damaged_trails(connection: Connection, first_id: int, last_id: int) -> set[int]:
    query = select(trails.c.session_id, trails.c.steps).where(trails.c.session_id.between(first_id, last_id))
    return {key for key, saved in connection.execute(query).all() if _read_steps(saved) is None}


def waiting_row(ids: LatestIds, session: Any) -> str | None:
    return ids.of(session.agent, session.version)(session.waiting_at) if session.waiting_at else None


def conversations(
    connection: Connection, after_id: int, limit: int, agent: str | None = None
) -> list[dict[str, Any]]:
    """Oldest first. `has_gaps` says that some of the history is missing."""
    kept = select(func.count()).where(entries.c.session_id == sessions.c.id).scalar_subquery()
    query = select(sessions, VERSION, (kept < sessions.c.history_length).label("has_gaps"))
    owner = select(contacts.c.address).join_from(
        contact_sessions, contacts, contacts.c.id == contact_sessions.c.contact_id
    )
    query = query.add_columns(
        owner.where(contact_sessions.c.session_id == sessions.c.id).scalar_subquery().label("contact")
    )
    query = query.where(sessions.c.id > after_id, sessions.c.agent == agent if agent else true())
    query = query.order_by(sessions.c.id).limit(limit)
    ids = LatestIds(connection)
    return [row._asdict() | {"waiting_at": waiting_row(ids, row)} for row in connection.execute(query).all()]


def has_contacts(connection: Connection, agent: str | None) -> bool:
    query = select(contacts.c.id).where(contacts.c.agent == agent if agent else true())
    return connection.scalar(query.limit(1)) is not None


def saved_changes(connection: Connection, agent: str | None) -> Iterable[tuple[str, str]]:
    """Each agent's changes to its tables, in order, with its id. They are fetched a few at a time."""
    query = select(row_changes.c.agent, row_changes.c.change).where(row_changes.c.hold.is_(None))
    query = query.where(row_changes.c.agent == agent if agent else true()).order_by(*row_changes.primary_key)
    return connection.execute(query.execution_options(yield_per=1000))


@contextmanager
def despite_bad_bytes(connection: Connection) -> Iterator[None]:
    """SQLite fails a whole query over one text that is not UTF-8. In here, that text reads as damaged."""
    driver = connection.connection.driver_connection
    if not isinstance(driver, sqlite3.Connection):
        yield
        return
    driver.text_factory = methodcaller("decode", "utf-8", "surrogateescape")
    try:
        yield
    finally:
        driver.text_factory = str


def agents(connection: Connection) -> dict[str, dict[str, int]]:
    """How many conversations each agent has, by status."""
    found: dict[str, dict[str, int]] = {}
    by = (sessions.c.agent, sessions.c.status)
    query = select(*by, func.count()).group_by(*by).order_by(*by)
    for agent, status, number in connection.execute(query):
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
    is_agents = sessions.c.agent == agent
    totals = (func.sum(counts.c[name]).label(name) for name in ("visits", "asked_again", "no_match"))
    reached = func.count().filter(counts.c.visits > 0).label("conversations")
    visited = select(counts.c.node, reached, *totals).join_from(counts, sessions).group_by(counts.c.node)
    stopped = (
        select(sessions.c.waiting_at.label("node"), func.count().label("stopped"))
        .where(sessions.c.status == "open", sessions.c.waiting_at.is_not(None))
        .group_by(sessions.c.waiting_at)
    )
    ids, digest = LatestIds(connection), session_flows.c.digest
    for query in (visited, stopped):
        by_version = query.outerjoin_from(sessions, session_flows).add_columns(digest).group_by(digest)
        for found in connection.execute(by_version.where(is_agents)).all():
            node = ids.of(agent, found.digest)(found.node)
            row = rows.setdefault(node, {"node": node, "tab": None, "row": None, "action": None, **zeros})
            row |= {
                name: row[name] + int(number) for name, number in found._asdict().items() if name in zeros
            }
    return list(rows.values())
