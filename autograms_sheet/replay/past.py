"""Reads conversations for replay. It asks only for what every format has, as the store is not upgraded."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, inspect, null, or_, select

from autograms_sheet.engine.history import Entry
from autograms_sheet.engine.recording import key_of
from autograms_sheet.engine.state_json import UnreadableSession, dump_value, load_state, load_value
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.versions import FlowVersion, version_from_outline, version_of
from autograms_sheet.store import schema
from autograms_sheet.store.agents import KnownAgent, known_agents
from autograms_sheet.store.database import Database
from autograms_sheet.store.reports import despite_bad_bytes
from autograms_sheet.store.rows import load_item
from autograms_sheet.store.schema import entries, flows, outlines, row_changes, sessions, tool_calls, trails
from autograms_sheet.store.turn_records import FLOW_CHARACTERS, Cause, TurnRecord, unpack
from autograms_sheet.store.versions import read_version
from autograms_sheet.tools.tables import log

_DAMAGE = (ValueError, TypeError, KeyError, IndexError, RecursionError, UnreadableSession)


class PastTurn(NamedTuple):
    """One from before turns were recorded has its `steps` in place of a path, if those are still kept."""

    record: TurnRecord
    entries: Sequence[Entry]
    is_recorded: bool = True
    steps: Sequence[Sequence[str]] | None = None

    @property
    def message(self) -> str | None:
        return next((each.text for each in self.entries if each.role == "user"), None)


@dataclass
class PastConversation:
    """`results` are those that the journal still has, by the turn's number and the key of the arguments."""

    name: str
    turns: list[PastTurn] = field(default_factory=list)
    results: dict[tuple[int, str], Any] = field(default_factory=dict)
    is_damaged: bool = False


def _by_first(connection: Connection, query: Select[Any]) -> dict[Any, list[Any]]:
    found = defaultdict(list)
    for row in connection.execute(query).all():
        found[row[0]].append(row)
    return found


def _exchanges(history: Sequence[Any]) -> Iterator[tuple[Any, list[Entry]]]:
    """Turns that were saved together share a number, but each message began one."""
    for _, rows in groupby(history, lambda row: row.turn):
        said: list[Entry] = []
        for row in rows:
            if (entry := Entry(*json.loads(row.entry))).role == "user" and said:
                yield row, said
                said = []
            said.append(entry)
        yield row, said


class Past:
    """Its methods block."""

    def __init__(self, database: Database, graph: Graph) -> None:
        self._database, self._graph = database, graph
        with database.reading() as connection:
            self._tables = set(inspect(connection).get_table_names())
        self._flows: dict[str, FlowVersion | None] = {}
        self.agent = ""

    def _has(self, table: Table) -> bool:
        return table.name in self._tables

    def agents(self) -> list[KnownAgent]:
        with self._database.reading() as connection:
            if self._has(schema.agents):
                return known_agents(connection)
            titles = connection.execute(select(sessions.c.agent).distinct()).scalars()
            return [KnownAgent(title, title, title, [], True, False) for title in titles]

    def rows_of(self, agent: str) -> set[str]:
        """Their ids, as the agent last ran."""
        with self._database.reading() as connection, suppress(*_DAMAGE):
            outline = connection.scalar(select(outlines.c.nodes).where(outlines.c.agent == agent))
            return {row for row, *_ in json.loads(outline or "")}
        return set()

    def newest(self, most: int | None) -> list[int]:
        """Their ids, oldest first."""
        query = select(sessions.c.id).where(sessions.c.agent == self.agent).order_by(sessions.c.id.desc())
        with self._database.reading() as connection:
            return list(reversed(connection.execute(query.limit(most)).scalars().all()))

    def table_writes(self) -> list[log.Entry]:
        """Those of turns that are still under way are left blank."""
        with self._database.reading() as connection:
            has_holds = any(
                each["name"] == "hold" for each in inspect(connection).get_columns(row_changes.name)
            )
            query = select(
                row_changes.c.position, row_changes.c.change, row_changes.c.hold if has_holds else null()
            )
            rows = connection.execute(query.where(row_changes.c.agent == self.agent).order_by("position"))
            return [log.Entry(position, None if hold else load_item(text)) for position, text, hold in rows]

    def flow(self, digest: str) -> FlowVersion | None:
        """Of a conversation that has been read."""
        return self._flows.get(digest)

    def _read_flow(self, connection: Connection, start: str) -> FlowVersion | None:
        """A blank digest stands for format 1, which kept only an outline."""
        if start and (now := version_of(self._graph)).digest.startswith(start):
            return now
        if self._has(flows):
            query = select(flows.c.digest).where(flows.c.agent == self.agent)
            query = query.where(flows.c.digest.startswith(start) if start else flows.c.digest == "")
            if (digest := connection.execute(query).scalar()) is not None:
                return read_version(connection, self.agent, digest)
        outline = connection.execute(select(outlines.c.nodes).where(outlines.c.agent == self.agent)).scalar()
        with suppress(*_DAMAGE):
            rows = [(row, action) for row, _, _, action in json.loads("" if start else outline or "")]
            return version_from_outline(rows, self._graph)
        return None

    @cached_property
    def _write_times(self) -> list[tuple[float, str, int]]:
        """Format 1 journalled every write to a table, so these line up with the start of the log."""
        is_write = or_(*(tool_calls.c.record.contains(f'"tool":"{n}_row"') for n in ("append", "update")))
        query = select(tool_calls.c.time, tool_calls.c.conversation, tool_calls.c.turn).where(is_write)
        query = query.join(sessions, sessions.c.state_id == tool_calls.c.conversation)
        with self._database.reading() as connection:
            return sorted(map(tuple, connection.execute(query.where(sessions.c.agent == self.agent))))

    def _rows_before(self, state_id: str, turn: int, saved: float) -> int:
        """The history has its times in whole seconds."""
        times = self._write_times
        place = bisect_left(times, (saved - 1,))
        near = times[place : bisect_left(times, (saved + 1,))]
        own = [(at, number) for at, (_, whose, number) in enumerate(near, place) if whose == state_id]
        later = [at for at, number in own if number >= turn]
        return later[0] if later else max([bisect_left(times, (saved,)), *(at + 1 for at, _ in own)])

    def _unrecorded(self, connection: Connection, session: Any, history: Sequence[Any]) -> Iterator[PastTurn]:
        own = select(trails.c.turn, trails.c.steps).where(trails.c.session_id == session.id)
        kept = {turn: json.loads(steps) for turn, steps in connection.execute(own)}
        flow = ""
        if self._has(noted := schema.session_flows):
            query = select(noted.c.digest).where(noted.c.session_id == session.id)
            flow = (connection.execute(query).scalar() or "")[:FLOW_CHARACTERS]
        state = connection.execute(select(sessions.c.state).where(sessions.c.id == session.id)).scalar_one()
        link = dump_value(found) if (found := load_state(state).link) else ""
        exchanges = list(_exchanges(history))
        sharing = [row.turn for row, _ in exchanges]
        is_scripted = any("by the script" in str(step) for steps in kept.values() for step in steps)
        if exchanges and exchanges[0][0].turn > 1 and exchanges[0][1][0].role == "user":
            yield PastTurn(TurnRecord("start", history[0].time, flow, (), None, link=link), (), False)
        for place, (row, said) in enumerate(exchanges):
            is_message = said[0].role == "user" and row.turn > 1
            cause: Cause = "person" if row.by_person else "send" if is_message else "start"
            rows = self._rows_before(session.state_id, row.turn - 1, row.time)
            record = TurnRecord(cause, row.time, flow, (), None, rows, is_scripted=is_scripted, link=link)
            is_alone = sharing[max(place - 1, 0) : place + 2].count(row.turn) == 1
            yield PastTurn(record, said, False, kept.get(row.turn) if is_alone else None)

    def _turns(
        self, connection: Connection, session: Any, history: Sequence[Any], records: Sequence[Any]
    ) -> Iterator[PastTurn]:
        starts = [*(position for _, _, position, _ in records), session.history_length]
        if len(history) < session.history_length:
            raise ValueError("some of the history is missing")
        if starts[0] or not records:
            yield from self._unrecorded(connection, session, history[: starts[0]])
        whole = json.loads(f"[{','.join(row[-1] for row in history[starts[0] :])}]")
        for (_, _, first, record), end in zip(records, starts[1:], strict=True):
            said = [Entry(*each) for each in whole[first - starts[0] : end - starts[0]]]
            yield PastTurn(unpack(bytes(record), said), said)

    def _conversations(self, connection: Connection, ids: Sequence[int]) -> Iterator[PastConversation]:
        def parts(table: Table) -> dict[Any, list[Any]]:
            query = select(table).where(table.c.session_id.in_(ids)).order_by(*table.primary_key)
            return _by_first(connection, query) if self._has(table) else defaultdict(list)

        query = select(*(sessions.c[name] for name in ("id", "name", "state_id", "history_length")))
        found = connection.execute(query.where(sessions.c.id.in_(ids)).order_by(sessions.c.id)).all()
        histories, records = parts(entries), parts(schema.turn_records)
        calls = select(tool_calls.c.conversation, tool_calls.c.turn, tool_calls.c.record)
        journals = _by_first(
            connection, calls.where(tool_calls.c.conversation.in_([e.state_id for e in found]))
        )
        for session in found:
            past = PastConversation(session.name)
            try:
                for turn in self._turns(connection, session, histories[session.id], records[session.id]):
                    if (digest := turn.record.flow) not in self._flows:
                        self._flows[digest] = self._read_flow(connection, digest)
                    past.turns.append(turn)
                for _, number, text in journals[session.state_id]:
                    if (call := load_value(text))["is_finished"] and call.get("has_result", True):
                        past.results[number, key_of(call["arguments"])] = call["result"]
            except _DAMAGE:
                past.is_damaged = True
            yield past

    def conversations(self, ids: Sequence[int]) -> list[PastConversation]:
        with self._database.reading() as connection, despite_bad_bytes(connection):
            if self._database.is_postgres:
                # Otherwise a turn that is saved meanwhile would be read in part.
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            return list(self._conversations(connection, ids))
