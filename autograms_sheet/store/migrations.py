"""The numbered steps that bring any store to the shape in `schema.py`.

A step spells out what it makes, and never uses `schema.py`'s tables, which later steps will have changed.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    inspect,
    select,
    text,
)

from autograms_sheet.problems import StoreError
from autograms_sheet.store.schema import versions


def _keys(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, primary_key=True) for name, kind in types.items()]


def _required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def _session_id(**options: Any) -> Column[int]:
    return Column("session_id", ForeignKey("autograms_sessions.id", ondelete="CASCADE"), **options)


def _add_conversations(connection: Connection) -> None:
    made, with_person = MetaData(), text("status = 'with a person'")
    Table("autograms_version", made, *_required(version=Integer))
    Table(
        "autograms_sessions",
        made,
        *_keys(id=Integer),
        Column("name", Text, nullable=False, unique=True),
        *_required(agent=Text, via=Text, revision=Integer, history_length=Integer),
        *_required(state=Text, state_id=Text, status=Text),
        Column("waiting_at", Text),
        *_required(started=Float, updated=Float),
        Index("autograms_with_person", "id", sqlite_where=with_person, postgresql_where=with_person),
        sqlite_autoincrement=True,
    )
    Table(
        "autograms_history",
        made,
        _session_id(primary_key=True),
        *_keys(position=Integer),
        *_required(turn=Integer, time=BigInteger, by_person=Boolean, entry=Text),
    )
    Table(
        "autograms_counts",
        made,
        _session_id(primary_key=True),
        *_keys(node=Text),
        *_required(visits=Integer, asked_again=Integer, no_match=Integer),
        sqlite_with_rowid=False,
    )
    Table(
        "autograms_trails",
        made,
        _session_id(primary_key=True),
        *_keys(slot=Integer),
        *_required(turn=Integer, steps=Text),
        sqlite_with_rowid=False,
    )
    Table("autograms_outlines", made, *_keys(agent=Text), *_required(nodes=Text))
    Table("autograms_leases", made, *_keys(name=Text), *_required(holder=Text, until=Float))
    Table(
        "autograms_receipts",
        made,
        *_keys(key=Text),
        _session_id(index=True),
        *_required(request=Text, result=Text),
    )
    Table(
        "autograms_checkpoints",
        made,
        _session_id(primary_key=True),
        *_keys(revision=Integer),
        *_required(history_digest=Text, private_digest=Text, is_latest=Boolean),
        *_required(history_length=Integer, state=Text),
        Index("autograms_by_history", "history_digest", "is_latest"),
    )
    Table(
        "autograms_tool_calls",
        made,
        *_keys(id=BigInteger().with_variant(Integer, "sqlite")),
        *_required(conversation=Text, turn=Integer, key=Text, time=Float, record=Text),
        Index("autograms_tool_calls_by_turn", "conversation", "turn", "key", unique=True),
    )
    Table("autograms_row_changes", made, *_keys(agent=Text, position=Integer), *_required(change=Text))
    made.create_all(connection)
    connection.execute(text("INSERT INTO autograms_version (version) VALUES (0)"))


def _add_batches(connection: Connection) -> None:
    """A store in format 1 has these already, if a batch was ever run in it."""
    made = MetaData()
    Table(
        "autograms_batches",
        made,
        *_keys(id=Text),
        Column("name", Text, nullable=False, index=True),
        *_required(series=Text, round=Integer, is_finished=Boolean, started=Float),
    )
    Table(
        "autograms_batch_rows",
        made,
        *_keys(batch=Text, key=Text),
        *_required(has_failed=Boolean, outcome=Text),
    )
    made.create_all(connection, checkfirst=True)


def _with_sessions() -> MetaData:
    """For new tables that refer to conversations."""
    Table("autograms_sessions", made := MetaData(), *_keys(id=Integer))
    return made


def _add_agents(connection: Connection) -> None:
    """Format 1 filed everything by title, so each title becomes an agent's id."""
    made = MetaData()
    Table(
        "autograms_agents", made, *_keys(id=Text), *_required(name=Text, title=Text), sqlite_with_rowid=False
    )
    Table(
        "autograms_workbooks",
        made,
        *_keys(agent=Text, computer=Text, source=Text),
        *_required(title=Text, rows=Text, content=Text, is_there=Boolean),
    )
    made.create_all(connection)
    titles = "SELECT agent FROM autograms_sessions UNION SELECT agent FROM autograms_row_changes"
    connection.execute(
        text(f"INSERT INTO autograms_agents SELECT agent, agent, agent FROM ({titles}) AS titles")
    )


def _add_earlier_states(connection: Connection) -> None:
    columns = (_session_id(primary_key=True), *_keys(revision=Integer), *_required(patch=LargeBinary))
    Table("autograms_earlier_states", _with_sessions(), *columns).create(connection)
    connection.execute(text("ALTER TABLE autograms_checkpoints ADD COLUMN plain_digest TEXT"))
    connection.execute(text("UPDATE autograms_checkpoints SET plain_digest = history_digest"))
    connection.execute(
        text("CREATE INDEX autograms_by_plain_history ON autograms_checkpoints (plain_digest)")
    )


def _add_copies(connection: Connection) -> None:
    """Format 1 did not note them. A copy's first save holds earlier turns, timed as in its original."""
    columns = (_session_id(primary_key=True), *_required(origin=Text))
    (copies := Table("autograms_copies", _with_sessions(), *columns)).create(connection)
    history = text("SELECT turn, time, entry FROM autograms_history WHERE session_id = :id ORDER BY position")
    first_saves = text(
        "SELECT id, agent, state_id, autograms_checkpoints.history_length FROM autograms_sessions JOIN "
        "autograms_checkpoints ON session_id = id AND autograms_checkpoints.revision = 1 ORDER BY id"
    )
    origins: dict[int, set[str]] = {}
    for session, agent, state_id, first_length in connection.execute(first_saves).all():
        entries = connection.execute(history, {"id": session}).all()
        so_far = list(accumulate(map(tuple, entries), lambda *both: hash(both), initial=hash(agent)))
        inherited = sum(entry.turn < entries[first_length - 1].turn for entry in entries)
        # If two people said the same in the same second, it cannot be told whose copy this is.
        if inherited and len(found := origins.get(so_far[inherited], set())) == 1:
            [state_id] = found
            connection.execute(copies.insert(), {"session_id": session, "origin": state_id})
        for beginning in so_far[1:]:
            origins.setdefault(beginning, set()).add(state_id)


def _add_flows(connection: Connection) -> None:
    columns = (*_keys(agent=Text, digest=Text), *_required(used=Float, flow=Text))
    Table("autograms_flows", MetaData(), *columns).create(connection)
    columns = (_session_id(primary_key=True), *_required(digest=Text))
    Table("autograms_session_flows", _with_sessions(), *columns).create(connection)


def _add_holds(connection: Connection) -> None:
    for statement in (
        "ALTER TABLE autograms_row_changes ADD COLUMN hold TEXT",
        "ALTER TABLE autograms_tool_calls ADD COLUMN is_open BOOLEAN",
        "CREATE INDEX autograms_open_tool_calls ON autograms_tool_calls (conversation, is_open)",
        "ALTER TABLE autograms_tool_calls ADD COLUMN agent TEXT",
        "UPDATE autograms_tool_calls SET agent = owners.agent FROM autograms_sessions AS owners "
        "WHERE owners.state_id = conversation",
    ):
        connection.execute(text(statement))


def _add_invitations(connection: Connection) -> None:
    columns = (*_keys(name=Text), *_required(agent=Text, made=Float, filled=Text))
    Table("autograms_invitations", MetaData(), *columns).create(connection)


def _add_uploads(connection: Connection) -> None:
    columns = (_session_id(primary_key=True), *_keys(name=Text), *_required(turn=Integer))
    content = (Column("digest", Text, nullable=False, index=True), *_required(data=LargeBinary))
    Table("autograms_uploads", _with_sessions(), *columns, *content).create(connection)


def _contact_id() -> Column[int]:
    owner = ForeignKey("autograms_contacts.id", ondelete="CASCADE")
    return Column("contact_id", owner, nullable=False, index=True)


def _add_contacts(connection: Connection) -> None:
    made = _with_sessions()
    Table(
        "autograms_contacts",
        made,
        *_keys(id=Integer),
        *_required(agent=Text, channel=Text, address=Text, digest=Text),
        Column("session_id", ForeignKey("autograms_sessions.id", ondelete="SET NULL"), index=True),
        *_required(made=Float),
        Column("heard", Float),
        Index("autograms_contacts_by_address", "digest", "agent", "channel", unique=True),
        sqlite_autoincrement=True,
    )
    Table("autograms_contact_sessions", made, _session_id(primary_key=True), _contact_id())
    Table("autograms_opt_outs", made, *_keys(digest=Text, agent=Text, channel=Text))
    made.create_all(connection, checkfirst=True)


def _add_outbox(connection: Connection) -> None:
    Table("autograms_contacts", made := _with_sessions(), *_keys(id=Integer))
    Table(
        "autograms_outbox",
        made,
        *_keys(id=BigInteger().with_variant(Integer, "sqlite")),
        _contact_id(),
        _session_id(index=True),
        *_required(agent=Text, channel=Text, made=Float, message=Text),
        *_required(is_awaited=Boolean, is_nudge=Boolean, despite_stop=Boolean, status=Text, tries=Integer),
        *(Column("due", Float), Column("expires", Float), Column("pieces", Text), Column("reason", Text)),
        Index("autograms_outbox_by_due", "agent", "channel", "is_awaited", "due"),
        Index("autograms_outbox_by_status", "agent", "status"),
        sqlite_autoincrement=True,
    )
    message = ForeignKey("autograms_outbox.id", ondelete="CASCADE")
    Table(
        "autograms_sent_pieces",
        made,
        Column("outbox_id", BigInteger, message, primary_key=True),
        Column("message_id", Text, primary_key=True, index=True),
    )
    columns = _required(since=Float, reason=Text, paused_until=Float)
    Table("autograms_outages", made, *_keys(agent=Text, channel=Text), *columns)
    made.create_all(connection, checkfirst=True)


def _add_timers(connection: Connection) -> None:
    made = _with_sessions()
    Table(
        "autograms_timers",
        made,
        _session_id(primary_key=True),
        *_required(agent=Text, via=Text, due=Float, tries=Integer),
        *(Column("next_try", Float), Column("reason", Text)),
        Index("autograms_timers_by_due", "agent", "via", "next_try"),
        Index("autograms_timers_by_tries", "agent", "tries"),
    )
    turns = _required(first_turn=Integer, last_turn=Integer, asked=Integer, asked_at=Float)
    Table("autograms_firings", made, _session_id(primary_key=True), *turns)
    made.create_all(connection, checkfirst=True)


def _add_search(connection: Connection) -> None:
    """The conversations that there are already are indexed later, a few at a time."""
    made = MetaData()
    key = Column("session_id", Integer, primary_key=True, autoincrement=False)
    Table("autograms_indexed", made, key, *_required(terms=Text, tally=Text))
    keys = _keys(agent=Text, version=Text, is_try=Boolean, figure=Text, node=Text)
    Table("autograms_totals", made, *keys, *_required(number=BigInteger), sqlite_with_rowid=False)
    made.create_all(connection)
    in_postgres = [
        "CREATE INDEX autograms_search ON autograms_indexed USING gin (string_to_array(terms, ' ')) "
        "WITH (fastupdate = off)"
    ]
    in_sqlite = [
        "CREATE VIRTUAL TABLE autograms_search USING fts5"
        "(terms, content = '', tokenize = ascii, detail = none, columnsize = 0)",
        "CREATE TRIGGER autograms_add_terms AFTER INSERT ON autograms_indexed BEGIN "
        "INSERT INTO autograms_search (rowid, terms) VALUES (new.session_id, new.terms); END",
        "CREATE TRIGGER autograms_drop_terms AFTER DELETE ON autograms_indexed BEGIN "
        "INSERT INTO autograms_search (autograms_search, rowid, terms) "
        "VALUES ('delete', old.session_id, old.terms); END",
    ]
    for statement in (
        "ALTER TABLE autograms_sessions ADD COLUMN index_at FLOAT DEFAULT 0",
        "CREATE INDEX autograms_to_index ON autograms_sessions (index_at) WHERE index_at IS NOT NULL",
        "CREATE INDEX autograms_by_start ON autograms_sessions (agent, started)",
        *(in_postgres if connection.dialect.name == "postgresql" else in_sqlite),
    ):
        connection.execute(text(statement))


def _add_unanswered(connection: Connection) -> None:
    Table(
        "autograms_unanswered",
        _with_sessions(),
        _session_id(primary_key=True),
        *_required(agent=Text, since=Float),
        Column("tell_at", Float, index=True),
        Index("autograms_longest_waits", "agent", "since"),
    ).create(connection)
    connection.execute(
        text(
            "INSERT INTO autograms_unanswered SELECT id, agent, updated, updated FROM autograms_sessions "
            "WHERE status = 'with a person' AND NOT EXISTS (SELECT 1 FROM autograms_history "
            "WHERE session_id = id AND position = history_length - 1 AND by_person)"
        )
    )


def _storable(said: str) -> str:
    return said[:1000].encode("utf-8", "replace").decode("utf-8").replace("\0", "?")


def _misunderstood_before(connection: Connection) -> Iterator[dict[str, Any]]:
    """Format 1 tells of them only in each turn's steps. A damaged turn is passed over."""
    # SQLite fails a whole query over one text that is not UTF-8.
    raw = "BLOB" if connection.dialect.name == "sqlite" else "TEXT"
    query = f"""
        SELECT s.id, s.name, s.agent, s.via, t.turn, h.time, CAST(t.steps AS {raw}), CAST(h.entry AS {raw})
        FROM autograms_trails t JOIN autograms_sessions s ON s.id = t.session_id
        JOIN autograms_history h ON h.session_id = t.session_id AND h.turn = t.turn
        WHERE h.entry LIKE '["user"%' AND (t.steps LIKE '%asks again: %' OR t.steps LIKE '%none of these%')
        ORDER BY h.time, s.id, t.turn"""
    for key, name, agent, via, turn, time, steps, entry in connection.execute(text(query)).all():
        with suppress(ValueError, TypeError, IndexError, AttributeError):
            row = {"session_id": key, "session": name, "agent": agent, "turn": turn, "time": float(time)}
            row |= {"is_try": via in ("studio", "terminal"), "tray": "misunderstood", "version": ""}
            message = _storable(json.loads(entry)[1])
            for _, node, reason, *_ in (step for step in json.loads(steps) if step[0] == "branch"):
                about = row | {"node": node, "message": message, "more": "[]"}
                if reason.startswith("asks again: "):
                    yield about | {"kind": "asked again", "detail": _storable(reason.partition(": ")[2])}
                elif reason.startswith('"none of these"'):
                    yield about | {"kind": "no match", "detail": ""}


def _add_inbox(connection: Connection) -> None:
    inbox = Table(
        "autograms_inbox",
        _with_sessions(),
        *_keys(id=Integer),
        _session_id(index=True),
        Column("session", Text, nullable=False, index=True),
        *_required(agent=Text, tray=Text, is_try=Boolean, turn=Integer, time=Float, version=Text),
        *_required(node=Text, kind=Text, message=Text, detail=Text, more=Text),
        Column("chosen", Text),
        Column("lesson", Text),
        Index("autograms_inbox_by_tray", "agent", "tray", "is_try", "id"),
        Index("autograms_inbox_by_row", "agent", "tray", "is_try", "node", "id"),
        sqlite_autoincrement=True,
    )
    inbox.create(connection)
    if earlier := list(_misunderstood_before(connection)):
        connection.execute(inbox.insert(), earlier)


def _add_updates(connection: Connection) -> None:
    made, waits = _with_sessions(), text("content IS NOT NULL")
    Table("autograms_contacts", made, *_keys(id=Integer))
    Table(
        "autograms_updates",
        made,
        *_keys(id=BigInteger().with_variant(Integer, "sqlite")),
        _contact_id(),
        Column("key", Text, nullable=False, unique=True),
        *_required(kind=Text, received=Float, tries=Integer),
        Column("place", Float),
        Column("content", Text),
        Index("autograms_waiting_updates", "contact_id", sqlite_where=waits, postgresql_where=waits),
        sqlite_autoincrement=True,
    )
    Table(
        "autograms_invited",
        made,
        Column("contact_id", ForeignKey("autograms_contacts.id", ondelete="CASCADE"), primary_key=True),
        *_keys(round=Text),
        Column("session_id", ForeignKey("autograms_sessions.id", ondelete="SET NULL"), index=True),
    )
    made.create_all(connection, checkfirst=True)


def _add_sheets(connection: Connection) -> None:
    made = _with_sessions()
    columns = (*_keys(turn=Integer), *_required(position=Integer, record=LargeBinary))
    Table("autograms_turn_records", made, _session_id(primary_key=True), *columns, sqlite_with_rowid=False)
    Table(
        "autograms_sheets",
        made,
        *_keys(agent=Text, number=Integer),
        *_required(digest=Text, changed_tabs=Text, tab_digests=Text, saved=Float, modified=Float, used=Float),
    )
    Table("autograms_sheet_files", made, *_keys(agent=Text, number=Integer), *_required(data=LargeBinary))
    columns = (*_keys(agent=Text, place=Text), *_required(number=Integer, read=Float, served_until=Float))
    Table("autograms_sheet_places", made, *columns)
    columns = (*_keys(agent=Text), *_required(number=Integer, tables=Text, uses_drafts=Boolean))
    Table("autograms_live_sheets", made, *columns)
    Table("autograms_session_sheets", made, _session_id(primary_key=True), *_required(number=Integer))
    made.create_all(connection, checkfirst=True)


# A store at version n has had the first n applied. Add to the end; never change one that is released.
MIGRATIONS: list[Callable[[Connection], None]] = [
    _add_conversations,
    _add_batches,
    _add_agents,
    _add_earlier_states,
    _add_copies,
    _add_flows,
    _add_holds,
    _add_invitations,
    _add_uploads,
    _add_contacts,
    _add_outbox,
    _add_timers,
    _add_search,
    _add_unanswered,
    _add_inbox,
    _add_updates,
    _add_sheets,
]


def format_of(connection: Connection) -> int:
    is_new = not inspect(connection).has_table(versions.name)
    version = 0 if is_new else connection.execute(select(versions.c.version)).scalar_one()
    if version > len(MIGRATIONS):
        raise StoreError(f"This store is in format {version}, from a newer version. Upgrade autograms-sheet.")
    return version


def migrate(connection: Connection) -> None:
    version = format_of(connection)
    for number, migration in enumerate(MIGRATIONS[version:], start=version + 1):
        migration(connection)
        connection.execute(versions.update().values(version=number))
