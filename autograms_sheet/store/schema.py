"""The tables of a store as they are now, for queries. Only `migrations.py` makes or changes one."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnClause,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    literal_column,
    text,
)

metadata = MetaData()

versions = Table("autograms_version", metadata, Column("version", Integer, nullable=False))

agents = Table(
    "autograms_agents",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("title", Text, nullable=False),
    sqlite_with_rowid=False,
)

workbooks = Table(
    "autograms_workbooks",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("computer", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("rows", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("is_there", Boolean, nullable=False),
)

sessions = Table(
    "autograms_sessions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("agent", Text, nullable=False),
    Column("via", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("history_length", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("state_id", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("waiting_at", Text),
    Column("started", Float, nullable=False),
    Column("updated", Float, nullable=False),
    # When `indexed` is next out of date: at once after a turn, and again when the visitor seems to have left.
    Column("index_at", Float, server_default=text("0")),
    Index("autograms_by_start", "agent", "started"),
    sqlite_autoincrement=True,
)
_IS_DUE = sessions.c.index_at.is_not(None)
Index("autograms_to_index", sessions.c.index_at, sqlite_where=_IS_DUE, postgresql_where=_IS_DUE)
# Written out, since a database will not match a bound parameter to a partial index.
IS_WITH_PERSON = text("status = 'with a person'")
Index("autograms_with_person", sessions.c.id, sqlite_where=IS_WITH_PERSON, postgresql_where=IS_WITH_PERSON)


def _session_id(*, primary_key: bool = True) -> Column[int]:
    return Column(
        "session_id",
        ForeignKey(sessions.c.id, ondelete="CASCADE"),
        primary_key=primary_key,
        index=not primary_key,
    )


entries = Table(
    "autograms_history",
    metadata,
    _session_id(),
    Column("position", Integer, primary_key=True),
    Column("turn", Integer, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("by_person", Boolean, nullable=False),
    Column("entry", Text, nullable=False),
)

# Totals, so that they take no more room as a conversation goes on.
counts = Table(
    "autograms_counts",
    metadata,
    _session_id(),
    Column("node", Text, primary_key=True),
    Column("visits", Integer, nullable=False),
    Column("asked_again", Integer, nullable=False),
    Column("no_match", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# The path and reasons of the latest turns. A new turn takes the slot of the oldest.
trails = Table(
    "autograms_trails",
    metadata,
    _session_id(),
    Column("slot", Integer, primary_key=True),
    Column("turn", Integer, nullable=False),
    Column("steps", Text, nullable=False),
    sqlite_with_rowid=False,
)

# Each agent's rows as they last ran, so that an export can list those that nobody reached.
outlines = Table(
    "autograms_outlines",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("nodes", Text, nullable=False),
)

# Every version of each agent's flow. `used` is when it last became the latest.
flows = Table(
    "autograms_flows",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("used", Float, nullable=False),
    Column("flow", Text, nullable=False),
)

# The version whose ids a conversation's `waiting_at`, counts and trails use. One of format 1 has none.
session_flows = Table(
    "autograms_session_flows", metadata, _session_id(), Column("digest", Text, nullable=False)
)

leases = Table(
    "autograms_leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("until", Float, nullable=False),
)

receipts = Table(
    "autograms_receipts",
    metadata,
    Column("key", Text, primary_key=True),
    _session_id(primary_key=False),
    Column("request", Text, nullable=False),
    Column("result", Text, nullable=False),
)

checkpoints = Table(
    "autograms_checkpoints",
    metadata,
    _session_id(),
    Column("revision", Integer, primary_key=True),
    Column("history_digest", Text, nullable=False),
    Column("private_digest", Text, nullable=False),
    Column("is_latest", Boolean, nullable=False),
    Column("history_length", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("plain_digest", Text),
    Index("autograms_by_history", "history_digest", "is_latest"),
    Index("autograms_by_plain_history", "plain_digest"),
)

earlier_states = Table(
    "autograms_earlier_states",
    metadata,
    _session_id(),
    Column("revision", Integer, primary_key=True),
    Column("patch", LargeBinary, nullable=False),
)

# Conversations that branched off another. `origin` is the state id of the first of the family.
copies = Table("autograms_copies", metadata, _session_id(), Column("origin", Text, nullable=False))

uploads = Table(
    "autograms_uploads",
    metadata,
    _session_id(),
    Column("name", Text, primary_key=True),
    Column("turn", Integer, nullable=False),
    Column("digest", Text, nullable=False, index=True),
    Column("data", LargeBinary, nullable=False),
)

# What went wrong in conversations. A failed opening turn has a conversation's name, but no conversation.
inbox = Table(
    "autograms_inbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("session_id", ForeignKey(sessions.c.id, ondelete="CASCADE"), index=True),
    Column("session", Text, nullable=False, index=True),
    Column("agent", Text, nullable=False),
    Column("tray", Text, nullable=False),
    Column("is_try", Boolean, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("time", Float, nullable=False),
    Column("version", Text, nullable=False),
    Column("node", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("more", Text, nullable=False),
    Column("chosen", Text),
    Column("lesson", Text),
    Index("autograms_inbox_by_tray", "agent", "tray", "is_try", "id"),
    Index("autograms_inbox_by_row", "agent", "tray", "is_try", "node", "id"),
    sqlite_autoincrement=True,
)

invitations = Table(
    "autograms_invitations",
    metadata,
    Column("name", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("made", Float, nullable=False),
    Column("filled", Text, nullable=False),
)

# A person on a channel. `session_id` is their latest conversation, and `heard` when they last wrote.
contacts = Table(
    "autograms_contacts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("session_id", ForeignKey(sessions.c.id, ondelete="SET NULL"), index=True),
    Column("made", Float, nullable=False),
    Column("heard", Float),
    Index("autograms_contacts_by_address", "digest", "agent", "channel", unique=True),
    sqlite_autoincrement=True,
)


def _contact_id() -> Column[int]:
    return Column("contact_id", ForeignKey(contacts.c.id, ondelete="CASCADE"), nullable=False, index=True)


contact_sessions = Table("autograms_contact_sessions", metadata, _session_id(), _contact_id())

# `content` is there until the update has been taken. `place` is its order among its contact's.
updates = Table(
    "autograms_updates",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _contact_id(),
    Column("key", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("received", Float, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("place", Float),
    Column("content", Text),
    sqlite_autoincrement=True,
)
UPDATE_WAITS = updates.c.content.is_not(None)
Index(
    "autograms_waiting_updates",
    updates.c.contact_id,
    sqlite_where=UPDATE_WAITS,
    postgresql_where=UPDATE_WAITS,
)

invited = Table(
    "autograms_invited",
    metadata,
    Column("contact_id", ForeignKey(contacts.c.id, ondelete="CASCADE"), primary_key=True),
    Column("round", Text, primary_key=True),
    Column("session_id", ForeignKey(sessions.c.id, ondelete="SET NULL"), index=True),
)

# By a digest of the address, since an opt-out must outlast all else that is known of the person.
opt_outs = Table(
    "autograms_opt_outs",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("agent", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
)

# What is to be sent to contacts. `due` is when to try next, and is null once that is over.
outbox = Table(
    "autograms_outbox",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _contact_id(),
    Column("session_id", ForeignKey(sessions.c.id, ondelete="CASCADE"), index=True),
    Column("agent", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("made", Float, nullable=False),
    Column("message", Text, nullable=False),
    Column("is_awaited", Boolean, nullable=False),
    Column("is_nudge", Boolean, nullable=False),
    Column("despite_stop", Boolean, nullable=False),
    Column("status", Text, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("due", Float),
    Column("expires", Float),
    # What is left of a message that has been sent in part.
    Column("pieces", Text),
    Column("reason", Text),
    Index("autograms_outbox_by_due", "agent", "channel", "is_awaited", "due"),
    Index("autograms_outbox_by_status", "agent", "status"),
    sqlite_autoincrement=True,
)

# The ids by which a service may later report that a message did not arrive.
sent_pieces = Table(
    "autograms_sent_pieces",
    metadata,
    Column("outbox_id", BigInteger, ForeignKey(outbox.c.id, ondelete="CASCADE"), primary_key=True),
    Column("message_id", Text, primary_key=True, index=True),
)

# Channels that are down, or that have asked for a pause.
outages = Table(
    "autograms_outages",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("since", Float, nullable=False),
    Column("reason", Text, nullable=False),
    Column("paused_until", Float, nullable=False),
)

# A copy of each state's timer. `next_try` is null once firing it has been given up.
timers = Table(
    "autograms_timers",
    metadata,
    _session_id(),
    Column("agent", Text, nullable=False),
    Column("via", Text, nullable=False),
    Column("due", Float, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("next_try", Float),
    Column("reason", Text),
    Index("autograms_timers_by_due", "agent", "via", "next_try"),
    Index("autograms_timers_by_tries", "agent", "tries"),
)

# Only timers took the turns after `first_turn`, up to `last_turn`. The question has stood since `asked`.
firings = Table(
    "autograms_firings",
    metadata,
    _session_id(),
    Column("first_turn", Integer, nullable=False),
    Column("last_turn", Integer, nullable=False),
    Column("asked", Integer, nullable=False),
    Column("asked_at", Float, nullable=False),
)

# By State.id, not by session: an opening turn calls tools before its session is saved.
tool_calls = Table(
    "autograms_tool_calls",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("conversation", Text, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("key", Text, nullable=False),
    Column("time", Float, nullable=False),
    Column("record", Text, nullable=False),
    Column("is_open", Boolean),
    Column("agent", Text),
    Index("autograms_tool_calls_by_turn", "conversation", "turn", "key", unique=True),
    Index("autograms_open_tool_calls", "conversation", "is_open"),
)

# A change has a hold until its turn is saved. One that is dropped is left blank, to keep its position.
row_changes = Table(
    "autograms_row_changes",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("change", Text, nullable=False),
    Column("hold", Text),
)

batches = Table(
    "autograms_batches",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, index=True),
    # Shared by a batch and the edited ones that take over from it, so that none repeats a tool call.
    Column("series", Text, nullable=False),
    Column("round", Integer, nullable=False),
    Column("is_finished", Boolean, nullable=False),
    Column("started", Float, nullable=False),
)

batch_rows = Table(
    "autograms_batch_rows",
    metadata,
    Column("batch", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("has_failed", Boolean, nullable=False),
    Column("outcome", Text, nullable=False),
)

# A row outlasts its conversation until its tally is taken off the totals, so it has no foreign key.
# In SQLite, triggers copy `terms` to the full-text index autograms_search.
INDEXED_TERMS: ColumnClause[str] = literal_column("string_to_array(terms, ' ')")
indexed = Table(
    "autograms_indexed",
    metadata,
    Column("session_id", Integer, primary_key=True, autoincrement=False),
    Column("terms", Text, nullable=False),
    Column("tally", Text, nullable=False),
    Index("autograms_search", INDEXED_TERMS, postgresql_using="gin").ddl_if(dialect="postgresql"),
)

totals = Table(
    "autograms_totals",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("is_try", Boolean, primary_key=True),
    Column("figure", Text, primary_key=True),
    Column("node", Text, primary_key=True),
    Column("number", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Visitors who wait for a person's reply. `tell_at` is blank once someone has been told.
unanswered = Table(
    "autograms_unanswered",
    metadata,
    _session_id(),
    Column("agent", Text, nullable=False),
    Column("since", Float, nullable=False),
    Column("tell_at", Float, index=True),
    Index("autograms_longest_waits", "agent", "since"),
)

# For replay. `position` is that of the turn's first entry in the history.
turn_records = Table(
    "autograms_turn_records",
    metadata,
    _session_id(),
    Column("turn", Integer, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("record", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

# Each save that a server has seen. `modified` is by its file's clock, and `used` is when it was last in use.
sheets = Table(
    "autograms_sheets",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("changed_tabs", Text, nullable=False),
    Column("tab_digests", Text, nullable=False),
    Column("saved", Float, nullable=False),
    Column("modified", Float, nullable=False),
    Column("used", Float, nullable=False),
)

sheet_files = Table(
    "autograms_sheet_files",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The save that each server's file last held, and when that was read. `served_until` is 0 once it stops.
sheet_places = Table(
    "autograms_sheet_places",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("place", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("read", Float, nullable=False),
    Column("served_until", Float, nullable=False),
)

# `tables` has the tabs that come from a later save, each with its number.
live_sheets = Table(
    "autograms_live_sheets",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("tables", Text, nullable=False),
    Column("uses_drafts", Boolean, nullable=False),
)

# The save that each conversation began in.
session_sheets = Table(
    "autograms_session_sheets",
    metadata,
    _session_id(),
    Column("number", Integer, nullable=False),
)
