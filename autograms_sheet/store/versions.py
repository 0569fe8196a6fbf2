"""Each version of an agent's flow, kept once, and the records that name rows by their ids in one of them."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from sqlalchemy import Connection, select

from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.row_matching import match_rows
from autograms_sheet.graph.versions import FlowVersion, version_from_outline, version_of
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import counts, flows, outlines, session_flows, trails
from autograms_sheet.store.statements import run_sql

# Of the versions between a conversation's and the latest, so many of the first are gone through.
_MOST_FOLLOWED = 30
_RESTORED_KEPT = 8

RowNow = Callable[[str], str]


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


@lru_cache(maxsize=_RESTORED_KEPT)
def _parsed(saved: str) -> FlowVersion | None:
    try:
        return FlowVersion.from_json(*json.loads(saved))
    except (ValueError, TypeError, RecursionError):
        return None


def _latest(connection: Connection, agent: str) -> str | None:
    query = select(flows.c.digest).where(flows.c.agent == agent).order_by(flows.c.used.desc())
    return connection.execute(query.limit(1)).scalar()


def read_version(
    connection: Connection, agent: str, digest: str, *, alone: bool = False
) -> FlowVersion | None:
    """With the versions that came after it. A conversation of format 1 has a blank digest."""
    own = flows.c.agent == agent
    used = select(flows.c.used).where(own, flows.c.digest == digest).scalar_subquery()
    query = select(flows.c.flow).where(own, (flows.c.digest == digest) | (flows.c.used > used))
    saved = connection.execute(query.order_by(flows.c.used).limit(1 if alone else _MOST_FOLLOWED)).scalars()
    version = None
    for text in reversed(saved.all()):
        version = (parsed := _parsed(text)) and parsed.followed_by(version)
    return version


def latest_version(connection: Connection, agent: str) -> FlowVersion | None:
    return read_version(connection, agent, _latest(connection, agent) or "", alone=True)


def _rows_now(old: FlowVersion | None, new: FlowVersion | None) -> RowNow:
    """A row that has gone keeps its id, unless another row has taken that."""
    if not (old and new) or old.digest == new.digest:
        return str
    matches, taken = match_rows(old, new), new.rows
    return lambda row: matches.get(row) or (f"{row} (removed)" if row in taken else row)


class LatestIds:
    """For reports, which show every conversation in terms of the agent's latest version."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._known: dict[tuple[str, str], RowNow] = {}

    def of(self, agent: str, digest: str | None) -> RowNow:
        digest = digest or ""
        if (agent, digest) not in self._known:
            connection, latest = self._connection, _latest(self._connection, agent)
            old = read_version(connection, agent, digest) if latest not in (None, digest) else None
            new = old and read_version(connection, agent, latest or "", alone=True)
            self._known[agent, digest] = _rows_now(old, new)
        return self._known[agent, digest]


def steps_now(steps: list[list[str]], now: RowNow) -> list[list[str]]:
    """A step names its row, and a branch also where it led."""
    return [[now(part) if index in (1, 3) else part for index, part in enumerate(step)] for step in steps]


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._note = database.upsert(session_flows)
        self._latest: Graph | None = None
        self._restored: dict[tuple[str, str], FlowVersion] = {}

    def _add(self, connection: Connection, agent: str, digest: str, version: FlowVersion) -> None:
        flow = _json([version.digest, version.to_json()])
        row = {"agent": agent, "digest": digest, "used": time.time() if digest else 0, "flow": flow}
        connection.execute(self._database.upsert(flows), row)

    def keep(self, agent: str, graph: Graph) -> None:
        """Makes this the agent's latest version."""
        if graph is self._latest:
            return
        version = version_of(graph)
        nodes = [[node.id, node.tab, node.row, node.action.name] for node in graph.nodes.values()]
        with self._database.transaction() as connection:
            if (latest := _latest(connection, agent)) is None:
                outline = connection.execute(
                    select(outlines.c.nodes).where(outlines.c.agent == agent)
                ).scalar()
                with suppress(ValueError, TypeError):
                    rows = [(row, action) for row, _, _, action in json.loads(outline or "")]
                    self._add(connection, agent, "", version_from_outline(rows, graph))
            if latest != version.digest:
                self._add(connection, agent, version.digest, version)
            connection.execute(self._database.upsert(outlines), {"agent": agent, "nodes": _json(nodes)})
        self._latest, self._restored = graph, {}

    def read(self, connection: Connection, agent: str, digest: str) -> FlowVersion | None:
        """Many conversations will be at the same one."""
        restored = self._restored
        if (agent, digest) not in restored and (version := read_version(connection, agent, digest)):
            if len(restored) >= _RESTORED_KEPT:
                restored = self._restored = {}
            restored[agent, digest] = version
        return restored.get((agent, digest))

    def note(self, connection: Connection, session_id: int, digest: str) -> None:
        run_sql(connection, self._note, {"session_id": session_id, "digest": digest})

    def move_records(self, connection: Connection, agent: str, session_id: int, old: str, new: str) -> None:
        """Puts a conversation's counts and trails in terms of the version that it has gone on in."""
        now = _rows_now(self.read(connection, agent, old), self.read(connection, agent, new))
        self.note(connection, session_id, new)
        own = counts.c.session_id == session_id
        totals: dict[str, list[int]] = {}
        for _, row, *numbers in connection.execute(counts.delete().where(own).returning(*counts.c)).all():
            so_far = totals.get(now(row), [0] * len(numbers))
            totals[now(row)] = [a + b for a, b in zip(so_far, numbers, strict=True)]
        if moved := [
            dict(zip(counts.c.keys(), (session_id, row, *n), strict=True)) for row, n in totals.items()
        ]:
            connection.execute(counts.insert(), moved)
        own = trails.c.session_id == session_id
        for slot, saved in connection.execute(select(trails.c.slot, trails.c.steps).where(own)).all():
            with suppress(ValueError, TypeError):
                steps = _json(steps_now(json.loads(saved), now))
                connection.execute(trails.update().where(own, trails.c.slot == slot).values(steps=steps))
