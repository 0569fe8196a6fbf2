"""The tables of an export. Columns hold Python objects, so that pandas turns no answer into another."""

from collections import Counter
from datetime import datetime
from typing import Any

import pandas as pd
from sqlalchemy import Connection, select

from autograms_sheet.engine.state_json import load_state
from autograms_sheet.store import reports
from autograms_sheet.store.database import Database
from autograms_sheet.store.rows import written_rows
from autograms_sheet.store.schema import sessions

Tables = list[tuple[str, pd.DataFrame]]

_FACTS = ["session", "agent", "via", "status", "waiting at", "started", "last turn", "messages"]
_COUNTS = {
    "node": "name",
    "no_match": "no match",
    "asked_again": "asked again",
    "stopped": "stopped here",
}


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds))


def _table(rows: list[Any], columns: list[str] | None = None) -> pd.DataFrame:
    """A missing value is None, where pandas would make it a float."""
    columns = columns or list(dict.fromkeys(name for row in rows for name in row))
    return pd.DataFrame([[row.get(name) for name in columns] for row in rows], columns=columns, dtype=object)


def _answers(saved: str) -> dict[str, Any]:
    """Those of a call that is still open count too, but never hide the top level's."""
    answers: dict[str, Any] = {}
    for frame in load_state(saved).frames:
        answers |= {name: value for name, value in frame.variables.items() if name not in answers}
    return {name: value for name, value in answers.items() if not name.startswith("_")}


def _conversations_and_transcripts(connection: Connection) -> Tables:
    found = {row.id: row for row in connection.execute(select(sessions).order_by(sessions.c.id))}
    # A server may be adding to the store meanwhile.
    messages = [each for each in reports.messages(connection, thoughts=True) if each.session_id in found]
    sent = Counter(each.session_id for each in messages if each.speaker == "user")
    facts = pd.DataFrame(
        [
            [
                r.name,
                r.agent,
                r.via,
                r.status,
                r.waiting_at,
                *map(_moment, (r.started, r.updated)),
                sent[r.id],
            ]
            for r in found.values()
        ],
        columns=_FACTS,
        dtype=object,
    )
    answers = _table([_answers(row.state) for row in found.values()])
    answers = answers.rename(columns={name: f"{name} (answer)" for name in _FACTS})
    transcripts = pd.DataFrame(
        [[found[m.session_id].name, m.turn, _moment(m.time), m.speaker, m.text] for m in messages],
        columns=["session", "turn", "time", "speaker", "text"],
        dtype=object,
    )
    return [("Conversations", pd.concat([facts, answers], axis="columns")), ("Transcripts", transcripts)]


def _counts(connection: Connection) -> pd.DataFrame:
    rows = [
        {"agent": agent, **row}
        for agent in reports.agents(connection)
        for row in reports.row_counts(connection, agent)
    ]
    columns = ["agent", "node", "tab", "row", "action", "conversations", "visits"]
    return _table(rows, [*columns, "stopped", "asked_again", "no_match"]).rename(columns=_COUNTS)


def _written(connection: Connection) -> Tables:
    by_agent = written_rows(connection)
    return [
        (name if len(by_agent) == 1 else f"{name} ({agent})", _table(rows))
        for agent, tables in by_agent.items()
        for name, rows in tables.items()
    ]


def read_tables(database: Database) -> Tables:
    """Conversations come first."""
    with database.reading() as connection:
        counts = ("Row counts", _counts(connection))
        return [*_conversations_and_transcripts(connection), counts, *_written(connection)]
