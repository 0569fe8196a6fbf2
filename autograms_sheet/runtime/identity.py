"""Tells which of a store's agents a workbook is. Nothing is written in the workbook, and a title is a label.

The "agent id" setting decides. Without one, a workbook is known by its place or, once moved, by its rows.
"""

import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePath

from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import StoreError
from autograms_sheet.store.agents import KnownAgent, Workbook, known_agents, new_agent, remember
from autograms_sheet.store.database import Database
from autograms_sheet.store.receipts import digest

# The lowest digests of a big sheet are a fair sample of it.
_ROWS_KEPT = 200
# The share of rows that two workbooks have in common if they are: related at all; alike; all but the same.
_RELATED, _ALIKE, _NEARLY_SAME = 0.2, 0.5, 0.75
_MADE_IN_MEMORY = "memory:"


def _workbook_of(graph: Graph) -> Workbook:
    own = [node for node in graph.nodes.values() if not node.namespace]
    said = sorted({digest(node.action.name, node.cells.get("instruction"))[:8] for node in own})
    tables = {name: repr(table.rows[:_ROWS_KEPT]) for name, table in graph.namespaces[""].tables.items()}
    content = digest(graph.title, [dict(node.cells) for node in own], tables)
    source = graph.source or f"{_MADE_IN_MEMORY}{content}"
    computer = socket.gethostname() if Path(source).is_absolute() else ""
    return Workbook(computer, source, graph.title, frozenset(said[:_ROWS_KEPT]), content)


def _overlap(one: Workbook, other: Workbook) -> float:
    return len(one.rows & other.rows) / max(len(one.rows), len(other.rows), 1)


def _file_name(workbook: Workbook) -> str:
    return PurePath(workbook.source.replace("\\", "/")).stem


def _is_gone(old: Workbook, new: Workbook) -> bool | None:
    """None if there is no telling."""
    if old.source.startswith(_MADE_IN_MEMORY):
        return old.title == new.title and new.source.startswith(_MADE_IN_MEMORY)
    if not old.is_there:
        return True
    if old.computer != new.computer or not old.computer:
        return None
    return not Path(old.source.partition("::")[0]).exists()


def _is_in_same_place(old: Workbook, new: Workbook) -> bool:
    """A file that has neither the title nor the rows of the last one there is another workbook."""
    is_same_place = old.is_there and (old.computer, old.source) == (new.computer, new.source)
    return is_same_place and (old.title == new.title or _overlap(old, new) >= _RELATED)


def _is_same(old: Workbook, new: Workbook) -> bool:
    """Moved or renamed; an exact copy; or the same file on another server."""
    overlap, has_same_name = _overlap(old, new), _file_name(old) == _file_name(new)
    if _is_gone(old, new):
        return overlap >= (_ALIKE if has_same_name or old.title == new.title else _NEARLY_SAME)
    is_elsewhere = (old.source, old.title) == (new.source, new.title) and overlap >= _ALIKE
    return is_elsewhere or (has_same_name and old.content == new.content)


def _might_be_same(old: Workbook, new: Workbook) -> bool:
    is_alike, has_same_title, is_gone = (
        _overlap(old, new) >= _ALIKE,
        old.title == new.title,
        _is_gone(old, new),
    )
    if is_gone is None:
        return is_alike and (has_same_title or _file_name(old) == _file_name(new))
    return (is_alike or has_same_title) if is_gone else (is_alike and has_same_title)


def _cannot_tell(graph: Graph, store: str, agents: list[KnownAgent]) -> StoreError:
    listed = "; ".join(f'"{each.name}", last opened from {each.workbooks[-1].source}' for each in agents)
    return StoreError(
        f'This workbook may or may not be an agent that the store "{store}" has already: {listed}. Add the '
        f'setting "agent id" to say which. With the value "{agents[0].name}", it shares the conversations '
        "and bookings of that agent. With any new name, or another --store, it is kept apart.",
        graph.settings.addresses.get("title"),
    )


def _recognise(graph: Graph, store: str, workbook: Workbook, known: list[KnownAgent]) -> KnownAgent:
    here = [each for each in known if any(_is_in_same_place(old, workbook) for old in each.workbooks)]
    same = here or [each for each in known if any(_is_same(old, workbook) for old in each.workbooks)]
    if name := graph.settings.agent_id:
        if named := next((each for each in known if each.name == name), None):
            return named
        # Naming an agent that no other workbook shares loses nothing of it.
        if here and all(
            _is_in_same_place(old, workbook) or _is_gone(old, workbook) for old in here[0].workbooks
        ):
            return here[0]._replace(name=name)
        return new_agent(known, name, graph.title)._replace(name=name)
    same = same or [each for each in known if not each.workbooks and each.title == graph.title]
    if len(same) == 1:
        return same[0]
    maybe = same or [each for each in known if any(_might_be_same(old, workbook) for old in each.workbooks)]
    if at_stake := [each for each in maybe if each.has_conversations or each.has_written_rows]:
        raise _cannot_tell(graph, store, at_stake)
    return new_agent(known, graph.title, graph.title)


def likeliest_agent(
    graph: Graph, store: str, known: list[KnownAgent], rows_of: Callable[[str], set[str]]
) -> KnownAgent | None:
    """For reading only, where nothing is at stake: an edited copy will do for its original.

    `rows_of` gives the ids of an agent's rows, which outlast rewording.
    """
    workbook, talked_to = _workbook_of(graph), [each for each in known if each.has_conversations]
    with suppress(StoreError):
        if (agent := _recognise(graph, store, workbook, known)).has_conversations or graph.settings.agent_id:
            return agent if agent.has_conversations else None

    def likeness(agent: KnownAgent) -> float:
        overlap = max((_overlap(old, workbook) for old in agent.workbooks), default=0)
        rows = rows_of(agent.id)
        same_names = len(rows & graph.nodes.keys()) / max(len(rows), len(graph.nodes), 1)
        return max(overlap, same_names if same_names > _ALIKE else 0) + _ALIKE * (agent.title == graph.title)

    best = max(talked_to, key=likeness, default=None)
    return best if best and likeness(best) >= (_ALIKE if talked_to[1:] else _RELATED) else None


def identify(graph: Graph, database: Database) -> str:
    """The id of the agent that the graph is, which is added to the store if it is new."""
    workbook = _workbook_of(graph)
    with database.alone() as connection:
        agent = _recognise(graph, str(database.name), workbook, known_agents(connection))
        remember(database, connection, agent, workbook)
    return agent.id


def note_edit(graph: Graph, database: Database, agent_id: str) -> None:
    """However much a workbook is edited while it runs, it stays the agent that it was."""
    with suppress(StoreError), database.alone() as connection:
        agent = next(each for each in known_agents(connection) if each.id == agent_id)
        remember(database, connection, agent, _workbook_of(graph))
