"""Finds conversations by their words and by how they went, newest first, a page at a time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, column, func, or_, select, table, text, true

from autograms_sheet.store.indexing import FACTS, standing
from autograms_sheet.store.reports import read_entry, waiting_row
from autograms_sheet.store.schema import INDEXED_TERMS, entries, indexed, sessions
from autograms_sheet.store.terms import query_terms, tag, text_terms
from autograms_sheet.store.totals import read_totals
from autograms_sheet.store.versions import LatestIds

_PREVIEW_CHARACTERS = 80
_PREVIEW_ENTRIES = 20
_MOST_ID = 2**31 - 1
# Ids are in order of starting, but for those that started all but together.
_OUT_OF_ORDER = 200
_SCANNED_FIRST = 1500
_SEARCH = table("autograms_search", column("rowid"))

# A conversation matches if it has one term from each list.
Wanted = list[list[str]]


class Filters(NamedTuple):
    """`status` is a standing, or "misunderstood". With a `row`, it is where that happened.

    `since` and `until` bound when the conversation started.
    """

    text: str = ""
    status: str = ""
    row: str = ""
    via: str = ""
    since: float | None = None
    until: float | None = None


def _wanted(connection: Connection, agent: str, filters: Filters) -> Wanted:
    tags = [[tag(agent, "via", filters.via)]] if filters.via else []
    is_at_row = filters.row and filters.status not in ("", "finished")
    if filters.status and not is_at_row:
        tags.append([tag(agent, "is", filters.status)])
    if filters.row:
        ids, figure = LatestIds(connection), filters.status if is_at_row else "reached"
        known = {
            (each.version, each.node) for each in read_totals(connection, agent) if each.figure == figure
        }
        own = [(version, node) for version, node in known if ids.of(agent, version)(node) == filters.row]
        tags.append([tag(agent, figure, *each) for each in own])
    words = query_terms(filters.text) or ([[]] if filters.text.strip() else [])
    return words + (tags or [[tag(agent, "is", "any")]])


def _id_range(connection: Connection, agent: str, is_in_time: ColumnElement[bool]) -> tuple[int, int]:
    ids: list[int] = []
    for order in (sessions.c.started.asc(), sessions.c.started.desc()):
        end = select(sessions.c.id).where(sessions.c.agent == agent, is_in_time).order_by(order)
        ids += connection.execute(end.limit(_OUT_OF_ORDER)).scalars().all()
    return min(ids, default=1), max(ids, default=0)


def _in_sqlite(connection: Connection, wanted: Wanted, first: int, last: int, limit: int) -> list[int]:
    match = " AND ".join(f"({' OR '.join(terms)})" for terms in wanted)
    query = select(_SEARCH).where(text("autograms_search MATCH :match"), _SEARCH.c.rowid.between(first, last))
    return [
        *connection.execute(query.order_by(_SEARCH.c.rowid.desc()).limit(limit), {"match": match}).scalars()
    ]


def _in_postgres(connection: Connection, wanted: Wanted, first: int, last: int, limit: int) -> list[int]:
    """Its index gives all matches, in no order. So the newest are scanned, and it serves for what is rare."""
    key = indexed.c.session_id
    newest = select(key, indexed.c.terms).where(key.between(first, last)).order_by(key.desc())
    near = newest.limit(_SCANNED_FIRST).subquery()
    has_all = and_(*(or_(*(func.strpos(near.c.terms, term) > 0 for term in terms)) for terms in wanted))
    scan = select(near.c.session_id).where(has_all).order_by(near.c.session_id.desc()).limit(limit)
    if len(found := connection.execute(scan).scalars().all()) == limit:
        return [*found]
    matches = select(key).where(
        *(INDEXED_TERMS.bool_op("&&")(func.string_to_array(" ".join(t), " ")) for t in wanted)
    )
    far = matches.cte().prefix_with("MATERIALIZED").c.session_id
    rest = select(far).where(far.between(first, last)).order_by(far.desc()).limit(limit)
    return [*connection.execute(rest).scalars()]


def _matching(
    connection: Connection, agent: str, filters: Filters, before: int | None, limit: int
) -> list[int]:
    wanted = _wanted(connection, agent, filters)
    if not all(wanted):
        return []
    lookup = _in_postgres if connection.dialect.name == "postgresql" else _in_sqlite
    first, last = 0, before - 1 if before else _MOST_ID
    if filters.since is None and filters.until is None:
        return lookup(connection, wanted, first, last, limit)
    is_in_time = and_(
        true() if filters.since is None else sessions.c.started >= filters.since,
        true() if filters.until is None else sessions.c.started < filters.until,
    )
    first, latest = _id_range(connection, agent, is_in_time)
    last, found = min(last, latest), list[int]()
    while len(found) < limit and (some := lookup(connection, wanted, first, last, limit)):
        found += connection.execute(
            select(sessions.c.id).where(sessions.c.id.in_(some), is_in_time)
        ).scalars()
        last = some[-1] - 1
    return found


def find(connection: Connection, agent: str, filters: Filters, before: int | None, limit: int) -> list[int]:
    """The ids of those that match, among those older than the id `before`."""
    found, name = _matching(connection, agent, filters, before, limit), filters.text.strip()
    # A session's id, as an export gives it, finds that conversation.
    if name and name.isprintable() and filters == Filters(filters.text):
        named = select(sessions.c.id).where(sessions.c.name == name, sessions.c.agent == agent)
        found += connection.execute(named.where(sessions.c.id < (before or _MOST_ID))).scalars()
    return sorted(set(found), reverse=True)[:limit]


def _excerpt(said: str, sought: set[str]) -> str | None:
    """From a little before the first word that was sought, if there is one."""
    if sought.isdisjoint(text_terms(said)):
        return None
    words = said.split()
    if len(said) > _PREVIEW_CHARACTERS // 2:
        hits = (n for n, word in enumerate(words) if not sought.isdisjoint(text_terms(word)))
        if (start := next(hits, 0) - 3) > 0:
            words = ["…", *words[start:]]
    return " ".join(words)[:_PREVIEW_CHARACTERS]


def _previews(connection: Connection, ids: Sequence[int], query: str) -> dict[int, str]:
    """The first message that matches or, with no query, the last few things that the user said."""
    sought = {term for terms in query_terms(query) for term in terms}
    history = select(entries.c.session_id, entries.c.by_person, entries.c.entry)
    history = history.where(entries.c.session_id.in_(ids)).order_by(*entries.primary_key)
    if not sought:
        history = history.join(sessions).where(sessions.c.id.in_(ids))
        history = history.where(entries.c.position >= sessions.c.history_length - _PREVIEW_ENTRIES)
    said: dict[int, list[str]] = defaultdict(list)
    matched: dict[int, str] = {}
    for key, by_person, saved in connection.execute(history).all():
        role, message, *_ = read_entry(saved)
        if role == "user":
            said[key].append(message[:_PREVIEW_CHARACTERS])
        is_written = role == "user" or (by_person and role == "agent")
        if sought and is_written and key not in matched and (excerpt := _excerpt(message, sought)):
            matched[key] = excerpt
    return {key: matched.get(key) or " · ".join(said[key][-3:]) for key in ids}


def summaries(
    connection: Connection, ids: Sequence[int], now: float, query: str = ""
) -> list[dict[str, Any]]:
    """A line for each conversation, in the order given."""
    rows = {row.id: row for row in connection.execute(FACTS.where(sessions.c.id.in_(ids)))}
    previews, latest = _previews(connection, ids, query), LatestIds(connection)
    return [
        {"id": row.id, "session": row.name, "via": row.via, "status": standing(row, now)}
        | {"waiting_at": waiting_row(latest, row), "started": row.started, "preview": previews[row.id]}
        for row in map(rows.get, ids)
        if row
    ]
