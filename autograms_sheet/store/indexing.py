"""Brings the search index and the totals up to date. A turn only marks its conversation as due for this."""

import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Float, bindparam, cast, func, select, text

from autograms_sheet.store.database import Database
from autograms_sheet.store.reports import VERSION, despite_bad_bytes, read_entry
from autograms_sheet.store.schema import (
    contact_sessions,
    contacts,
    counts,
    entries,
    indexed,
    session_sheets,
    sessions,
    timers,
)
from autograms_sheet.store.terms import tag, text_terms
from autograms_sheet.store.totals import TRIES, Tally, adjust

# Someone who has said nothing for so long has left.
QUIET_SECONDS = 30 * 60
AT_ONCE = 200
_LOCK = int.from_bytes(b"autoindx")
_COLUMNS = ("id", "name", "agent", "via", "revision", "status", "waiting_at")
# A time that is damaged then reads as 0, and cannot stop the others from being indexed.
_TIMES = [cast(sessions.c[name], Float).label(name) for name in ("started", "updated")]
_TIMER = select(timers.c.due).where(timers.c.session_id == sessions.c.id).scalar_subquery().label("timer")
FACTS = select(*(sessions.c[name] for name in _COLUMNS), *_TIMES, VERSION, _TIMER)
_POSTPONE = sessions.update().where(sessions.c.id == bindparam("key")).values(index_at=bindparam("next"))


def _leaves_at(session: Any) -> float:
    """Nobody leaves while the agent has a timer set for them."""
    return float(max(session.updated, session.timer or 0) + QUIET_SECONDS)


def standing(session: Any, now: float) -> str:
    """`session` is a row of `FACTS`."""
    if session.status != "open":
        return str(session.status)
    return "talking" if now < _leaves_at(session) else "left"


def lock_index(connection: Connection) -> None:
    """Until the transaction ends. To rule out deadlock, it comes before any write to conversations."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))


def _due(now: float, only_quiet: bool) -> list[ColumnElement[bool]]:
    return [sessions.c.index_at <= now, *([sessions.c.updated < now - QUIET_SECONDS] if only_quiet else [])]


def is_behind(connection: Connection, *, only_quiet: bool = False) -> bool:
    due = select(sessions.c.id).where(*_due(time.time(), only_quiet)).order_by(sessions.c.index_at)
    return connection.execute(due.limit(1)).first() is not None


def tallies_of(connection: Connection, due: Sequence[Any], now: float) -> dict[int, Tally]:
    """`due` are rows of `FACTS`."""
    began = select(session_sheets).where(session_sheets.c.session_id.in_([each.id for each in due]))
    tallies, sheets = {}, {row.session_id: row.number for row in connection.execute(began)}
    for each in due:
        where = standing(each, now), each.waiting_at or ""
        checksum = zlib.crc32(f"{each.id} {each.revision}".encode())
        whose = each.agent, each.version or "", each.via in TRIES
        tallies[each.id] = Tally(*whose, *where, [], {}, checksum, sheets.get(each.id, 0))
    for key, node, visits, asked_again, no_match in connection.execute(
        select(counts).where(counts.c.session_id.in_(tallies))
    ):
        if visits:
            tallies[key].reached.append(node)
        if asked_again + no_match:
            tallies[key].misunderstood[node] = asked_again + no_match
    return tallies


def _words(connection: Connection, ids: Collection[int]) -> dict[int, set[str]]:
    """Of the agent's words only the numbers count, or its greeting would match every conversation."""
    query = select(entries.c.session_id, entries.c.by_person, entries.c.entry)
    found: dict[int, set[str]] = defaultdict(set)
    for key, by_person, saved in connection.execute(query.where(entries.c.session_id.in_(ids))):
        role, said, *_ = read_entry(saved)
        if role != "thought":
            found[key] |= text_terms(said, only_numbers=role == "agent" and not by_person)
    addresses = select(contact_sessions.c.session_id, contacts.c.address).join_from(
        contact_sessions, contacts
    )
    for key, address in connection.execute(addresses.where(contact_sessions.c.session_id.in_(ids))):
        found[key] |= text_terms(address)
    return found


def _tags(tally: Tally, via: str) -> set[str]:
    agent = tally.agent
    tags = {tag(agent, "via", via), tag(agent, "is", tally.standing), tag(agent, "is", "any")}
    tags |= {tag(agent, "is", "misunderstood")} if tally.misunderstood else set()
    tags |= set() if tally.is_try else {tag(agent, "via", "visitors")}
    return tags | {tag(agent, figure, tally.version, node) for figure, node, _ in tally.figures() if node}


def unindex(database: Database, connection: Connection, ids: Collection[int]) -> None:
    gone = indexed.delete().where(indexed.c.session_id.in_(ids)).returning(indexed.c.tally)
    adjust(database, connection, (), connection.execute(gone).scalars().all())


def index_some(database: Database, *, only_quiet: bool = False) -> int:
    """Tells how many it did. With `only_quiet`, it passes over those that would soon need doing again."""
    now = time.time()
    query = FACTS.where(*_due(now, only_quiet))
    # One whose turn is being saved is left for the next time.
    query = query.with_for_update(of=sessions, key_share=True, skip_locked=True)
    with database.transaction() as connection, despite_bad_bytes(connection):
        lock_index(connection)
        if not (due := connection.execute(query.order_by(sessions.c.index_at).limit(AT_ONCE)).all()):
            return 0
        tallies = tallies_of(connection, due, now)
        words, rows, later = _words(connection, tallies), [], []
        for each in due:
            tally = tallies[each.id]
            terms = " ".join(words[each.id] | _tags(tally, each.via))
            rows.append({"session_id": each.id, "terms": terms, "tally": tally.dumps()})
            leaves = _leaves_at(each) if tally.standing == "talking" else None
            later.append({"key": each.id, "next": leaves})
        unindex(database, connection, tallies)
        adjust(database, connection, tallies.values(), ())
        connection.execute(indexed.insert(), rows)
        connection.execute(_POSTPONE, later)
    return len(due)


def purge_index(database: Database) -> None:
    """SQLite's index only notes that a term is deleted, until it is merged."""
    if not database.is_postgres:
        with database.transaction() as connection:
            connection.execute(text("INSERT INTO autograms_search (autograms_search) VALUES ('optimize')"))
