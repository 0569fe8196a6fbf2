"""The tables of an export, read a few hundred rows at a time.

Columns hold Python objects, so that pandas turns no answer into another.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from autograms_sheet.engine.state_json import load_value
from autograms_sheet.export.workbook import Title
from autograms_sheet.problems import fold
from autograms_sheet.store import inbox, reports, uploads
from autograms_sheet.store.agents import labels
from autograms_sheet.store.database import Database
from autograms_sheet.store.rows import load_item
from autograms_sheet.tools.tables.format_1 import Format1
from autograms_sheet.tools.tables.log import Change, Version, written_row

Frames = Iterator[tuple[Title, pd.DataFrame]]

_AT_ONCE = 500
_FACTS = {
    "name": "session",
    "agent": "agent",
    "via": "via",
    "contact": "contact",
    "status": "status",
    "waiting_at": "waiting at",
    "started": "started",
    "updated": "last turn",
    "messages": "messages",
}
_COUNTS = [
    "agent",
    "node",
    "tab",
    "row",
    "action",
    "conversations",
    "visits",
    "stopped",
    "asked_again",
    "no_match",
]
_COUNT_HEADINGS = {
    "node": "name",
    "stopped": "stopped here",
    "asked_again": "asked again",
    "no_match": "no match",
}
_INBOX = [
    *("session", "agent", "turn", "time", "row", "what happened", "message", "visitor chose"),
    *("detail", "failed cell", "own try", "status"),
]
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


def _table(rows: Sequence[Mapping[Any, Any]], columns: Sequence[str] = ()) -> pd.DataFrame:
    """A missing value is None, where pandas would make it a float."""
    columns = list(columns or dict.fromkeys(name for row in rows for name in row))
    return pd.DataFrame([[row.get(name) for name in columns] for row in rows], columns=columns, dtype=object)


def _moments(seconds: "pd.Series[Any]") -> "pd.Series[Any]":
    """In this computer's time zone. None for what is no time at all."""

    def moment(value: Any) -> datetime | None:
        try:
            return datetime.fromtimestamp(int(value))
        except (ValueError, OverflowError, OSError):
            return None

    return pd.Series([*map(moment, seconds)], seconds.index, dtype=object)


def _salvaged(saved: str) -> dict[str, Any]:
    """The top level's variables, up to the damage. One that may have been cut short is left out."""
    found, read = {}, json.JSONDecoder().raw_decode
    with suppress(*_UNREADABLE):
        end = saved.index('"variables":{') + len('"variables":')
        while saved[end] != "}":
            name, colon = read(saved, end + 1)
            end = read(saved, colon + 1)[1]
            with suppress(*_UNREADABLE):
                if saved[end] in ",}":
                    found[str(name)] = load_value(saved[colon + 1 : end])
    return found


def _answers(saved: str) -> tuple[dict[str, Any], bool]:
    """With whether the state is damaged. An open call's count too, but never hide the top level's."""
    try:
        # Checking every field of the state, as load_state does, would be a third of an export's time.
        top, *calls = load_value(saved)["state"].frames
        answers = dict(top.variables)
        for frame in calls:
            answers |= {name: value for name, value in frame.variables.items() if name not in answers}
        # A state is saved as ASCII.
        is_damaged = not saved.isascii()
    except _UNREADABLE:
        answers, is_damaged = _salvaged(saved), True
    return {name: value for name, value in answers.items() if not str(name).startswith("_")}, is_damaged


def _inbox_row(item: inbox.Item) -> dict[str, Any]:
    kind, node, message, detail, _, cell, *_ = item.incident
    chosen = "something else" if item.chosen == "" else item.chosen
    status = "taught" if item.lesson else "dismissed" if item.tray == inbox.Tray.DISMISSED else "open"
    values = (item.session, item.agent, item.turn, item.time, node, kind.value, message, chosen)
    return dict(zip(_INBOX, (*values, detail, cell, item.is_try, status), strict=True))


class Export:
    """Yields the frames of each tab. After that, `damaged` has a name and a part for all that was damaged."""

    def __init__(self, database: Database, agent: str | None = None, folder: str = "results files") -> None:
        """With an `agent`'s id, only what is that agent's. `folder` is where the users' files will be."""
        self._folder = folder
        # Each file's path, and the digest of its content.
        self.files: dict[str, str] = {}
        self.database, self._agent = database, agent
        with self._reading() as connection:
            self._labels = labels(connection)
            has_contacts = reports.has_contacts(connection, agent)
        # With no channel in use, "contact" is left to be the heading of a sheet's own answer.
        self._facts = {name: each for name, each in _FACTS.items() if has_contacts or name != "contact"}
        self.conversations = 0
        self.damaged: list[tuple[str, str]] = []

    def __iter__(self) -> Frames:
        yield from self._conversations()
        yield from self._files()
        yield ("Row counts",), self._counts()
        yield from self._misunderstood()
        yield from self._written_rows()
        if self.damaged:
            yield ("Damaged",), pd.DataFrame(self.damaged, columns=["name", "damaged part"], dtype=object)

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        with self.database.reading() as connection, reports.despite_bad_bytes(connection):
            yield connection

    def _label(self, agent: str) -> str:
        return self._labels.get(agent, agent)

    def _conversations(self) -> Frames:
        last_id = 0
        while True:
            # One long transaction would keep a running server's log from ever being emptied.
            with self._reading() as connection:
                rows = reports.conversations(connection, last_id, _AT_ONCE, self._agent)
                first_id, last_id = (rows[0]["id"], rows[-1]["id"]) if rows else (0, 0)
                messages = reports.messages(connection, first_id, last_id, thoughts=True)
                bad_trails = reports.with_damaged_trails(connection, first_id, last_id)
            yield from self._joined(
                _table(rows, ["id", "state", "has_gaps", *_FACTS]).set_index("id"),
                pd.DataFrame(messages, columns=reports.Message._fields, dtype=object),
                bad_trails,
            )
            self.conversations += len(rows)
            if len(rows) < _AT_ONCE:
                return

    def _joined(self, facts: pd.DataFrame, messages: pd.DataFrame, bad_trails: set[int]) -> Frames:
        # The inner join leaves out a conversation that a server has added meanwhile.
        messages = messages.join(facts["name"].rename("session"), on="session_id", how="inner")
        messages["time"] = _moments(messages["time"])
        sent = messages.loc[messages["speaker"] == "user", "session_id"].value_counts()
        facts["agent"] = facts["agent"].map(self._label)
        facts["messages"] = sent.reindex(facts.index, fill_value=0)
        facts["started"], facts["updated"] = _moments(facts["started"]), _moments(facts["updated"])
        states = [_answers(saved) for saved in facts["state"]]
        for (values, _), contact in zip(states, facts["contact"], strict=True):
            if "contact" in self._facts and values.get("contact") == contact:
                values.pop("contact", None)
        answers = _table([values for values, _ in states]).set_axis(facts.index)
        answers = answers.rename(columns={name: f"{name} (answer)" for name in self._facts.values()})

        unsound = messages.loc[messages["is_damaged"].astype(bool) | messages["time"].isna(), "session_id"]
        damage = pd.DataFrame(
            {
                "messages": facts.index.isin(unsound) | facts["has_gaps"].astype(bool),
                "answers": [is_damaged for _, is_damaged in states],
                "times": facts["started"].isna() | facts["updated"].isna(),
                "record of steps": facts.index.isin(bad_trails),
            }
        )
        rows, parts = damage.to_numpy(bool).nonzero()
        self.damaged += zip(facts["name"].iloc[rows], damage.columns[parts], strict=True)

        yield ("Conversations",), facts[[*self._facts]].rename(columns=_FACTS).join(answers)
        yield ("Transcripts",), messages[["session", "turn", "time", "speaker", "text"]]
        cited = messages[["session", "turn", "sources"]].itertuples(index=False)
        if sources := [
            {"session": name, "turn": turn, **each} for name, turn, found in cited for each in found
        ]:
            yield ("Sources",), _table(sources)

    def _files(self) -> Frames:
        with self._reading() as connection:
            rows = uploads.listed(connection, self._agent)
        paths = [f"{self._folder}/{row.id}/{row.name}" for row in rows]
        self.files = {path: row.digest for path, row in zip(paths, rows, strict=True)}
        if rows:
            table = _table([row._asdict() for row in rows], ["session", "turn", "name"])
            yield ("Files",), table.assign(**{"saved at": paths})

    def _counts(self) -> pd.DataFrame:
        rows = []
        with self._reading() as connection:
            for agent in [self._agent] if self._agent else reports.agents(connection):
                try:
                    rows += [
                        {"agent": self._label(agent), **row} for row in reports.row_counts(connection, agent)
                    ]
                except _UNREADABLE:
                    self.damaged.append((self._label(agent), "row counts"))
        return _table(rows, _COUNTS).rename(columns=_COUNT_HEADINGS)

    def _misunderstood(self) -> Frames:
        last_id = 0
        while True:
            try:
                with self._reading() as connection:
                    items = inbox.after(connection, last_id, _AT_ONCE, self._agent)
            except _UNREADABLE:
                self.damaged.append(("Misunderstood", "list"))
                return
            table = _table([_inbox_row(item) | {"agent": self._label(item.agent)} for item in items], _INBOX)
            yield ("Misunderstood",), table.assign(time=_moments(table["time"]))
            if len(items) < _AT_ONCE:
                return
            last_id = items[-1].id

    def _written_rows(self) -> Frames:
        """A database with no name is a temporary file, which brings each row's changes together."""
        with closing(sqlite3.connect("")) as filed:
            filed.execute("CREATE TABLE changes (tab, row_id, saved)")
            tabs: dict[tuple[str, str], tuple[int, str]] = {}
            versions: dict[tuple[str, str], Version] = {}
            format_1: dict[str, Format1] = defaultdict(Format1)
            with self._reading() as connection:
                for agent, saved in reports.saved_changes(connection, self._agent):
                    try:
                        item = load_item(saved)
                        if isinstance(item, Version):
                            versions[agent, fold(item.table)] = replace(item, ids=[], rows=[], gone={})
                        elif item and item.undoes is None:
                            if not (isinstance(item.row, dict) and isinstance(item.values, dict)):
                                raise TypeError
                            tab, _ = tabs.setdefault((agent, fold(item.table)), (len(tabs), item.table))
                            row_id = format_1[agent].upgraded(item).row_id
                            filed.execute("INSERT INTO changes VALUES (?, ?, ?)", (tab, row_id, saved))
                    except _UNREADABLE:
                        self.damaged.append((self._label(agent), "written rows"))
            is_one_agent = len({agent for agent, _ in tabs}) == 1
            found = filed.execute(
                "SELECT tab, row_id, saved FROM changes "
                "ORDER BY tab, min(rowid) OVER (PARTITION BY tab, row_id), rowid"
            )
            for key, (tab, changes) in zip(tabs, groupby(found, key=itemgetter(0)), strict=True):
                version = versions.get(key)
                name = version.name if version else tabs[key][1]
                name += "" if is_one_agent else f" ({self._label(key[0])})"
                rows = (
                    written_row((Change(**load_value(saved)) for *_, saved in group), version, row_id)
                    for row_id, group in groupby(changes, key=itemgetter(1))
                )
                while some := list(islice(rows, _AT_ONCE)):
                    yield (name, str(tab)), _table(some)
