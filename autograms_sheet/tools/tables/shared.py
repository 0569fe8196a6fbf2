"""This process's copy of one agent's log, and the tables that it makes."""

import asyncio
import hashlib
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from autograms_sheet.graph.model import Graph
from autograms_sheet.language.tables import Table
from autograms_sheet.problems import Problem, RunError, fold
from autograms_sheet.tools.tables.format_1 import Format1
from autograms_sheet.tools.tables.log import Change, Entry, MemoryRowLog, RowLog, Version
from autograms_sheet.tools.tables.versions import Tab, first_version, next_version, tab_of
from autograms_sheet.tools.tables.view import View
from autograms_sheet.tools.tables.written import Written

# Kept apart from any one log, as a simulation makes thousands of those.
_TABS: WeakKeyDictionary[Table, Tab] = WeakKeyDictionary()


def own_name(name: str) -> str:
    """Without the file that an imported tab is labelled with."""
    return name.rpartition("]")[2] if name.startswith("[") else name


def _tab(graph: Graph, namespace: str, table: Table) -> Tab:
    if table not in _TABS:
        prefix = f"{namespace}/" if namespace else ""
        names = [
            each.name for each in (graph.namespaces[namespace].tables.values() if prefix else graph.book.tabs)
        ]
        beside = sorted({fold(prefix + own_name(name)) for name in names if name != table.name})
        calls = " ".join(node.cells.get("instruction", "") for node in graph.nodes.values() if node.tools)
        # With a copy of the table, so that this entry does not keep its own key alive.
        _TABS[table] = Tab(replace(table), prefix + own_name(table.name), beside, fold(calls))
    return _TABS[table]


@dataclass
class Hold:
    """The changes of one turn. Others see them at once, but they stand only if the turn is saved."""

    conversation: str
    name: str = ""
    positions: list[int] = field(default_factory=list)
    undone: list[int] = field(default_factory=list)

    @property
    def label(self) -> str:
        """What the names of all of a conversation's holds begin with."""
        return hashlib.sha256(ascii(self.conversation).encode("ascii")).hexdigest()[:16]


class SharedRows:
    def __init__(self, log: RowLog) -> None:
        self.log = log
        self.length = 0
        self._written: dict[str, Written] = defaultdict(Written)
        self._held: dict[int, Entry] = {}
        # The newest version of each table, and its position. One worked out from format 1 has none.
        self._newest: dict[str, tuple[Version, int | None]] = {}
        self._versions_seen = 0
        self._views: WeakKeyDictionary[Table, View] = WeakKeyDictionary()
        self._followed: WeakKeyDictionary[Graph, int] = WeakKeyDictionary()
        self._locks: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()

    def _changes(self) -> Iterator[tuple[int, Change]]:
        return (item for written in self._written.values() for item in written.changes.items())

    @property
    def rows_written(self) -> int:
        return sum(bool(change.values) for _, change in self._changes())

    def apart(self) -> "SharedRows":
        """A copy that goes its own way, in memory."""
        items: dict[int | None, Change | Version] = {at: version for version, at in self._newest.values()}
        items.update(self._changes())
        entries = [Entry(position, items.get(position)) for position in range(self.length)]
        twin = SharedRows(MemoryRowLog(entries))
        twin._take_in(entries)
        for table, view in self._views.items():
            if view.version:
                twin._views[table] = View(view.tab)
                twin._views[table].follow(view.version, twin._written[fold(view.version.table)])
        return twin

    def _take_in(self, entries: Iterable[Entry]) -> None:
        """Reads can overlap, so an entry may come twice, or late."""
        format_1 = Format1()
        for entry in entries:
            position, item, hold = entry
            if position in self._held and not hold:
                change = self._held.pop(position).item
                assert isinstance(change, Change)
                self._let_go(position, change, is_kept=item is not None)
            if position != self.length:
                continue
            self.length += 1
            if isinstance(item, Version):
                self._newest[fold(item.table)] = item, position
                self._versions_seen += 1
            elif item:
                self._written[fold(item.table)].add(position, format_1.upgraded(item))
                if hold:
                    self._held[position] = entry
                else:
                    self._let_go(position, item, is_kept=True)
        for version in format_1.versions():
            self._newest.setdefault(fold(version.table), (version, None))
            self._versions_seen += 1

    def _let_go(self, position: int, change: Change, *, is_kept: bool) -> None:
        written = self._written[fold(change.table)]
        if is_kept and change.undoes in written.changes:
            written.remove(change.undoes)
        if position in written.changes and (not is_kept or change.undoes is not None):
            written.remove(position)

    async def refresh(self, label: str = "") -> None:
        """Catches up with what other turns and processes have written."""
        self._take_in(await self.log.read(self.length, list(self._held), label))

    def _one_at_a_time(self) -> asyncio.Lock:
        """Writers in one process queue up, as all but one would lose the race for each position."""
        return self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())

    def view(self, graph: Graph, namespace: str, table: Table) -> View:
        if (view := self._views.get(table)) is None:
            view = self._views[table] = View(_tab(graph, namespace, table))
        view.catch_up()
        return view

    def _all_views(self, graph: Graph) -> list[View]:
        tables = {table: name for name, each in graph.namespaces.items() for table in each.tables.values()}
        return [self.view(graph, namespace, table) for table, namespace in tables.items()]

    async def _publish(self, view: View, old: Version | None, position: int | None) -> None:
        """Unless another writer comes first."""
        length = self.length
        if old:
            written = self._written[fold(old.table)].copy()
            version = await asyncio.to_thread(next_version, old, view.tab, written)
        else:
            names = (f"{view.tab.name} {number}" if number else view.tab.name for number in count())
            version = first_version(next(each for each in names if fold(each) not in self._newest), view.tab)
        if await self.log.add(entry := Entry(length, version), position):
            self._take_in([entry])
            view.follow(version, self._written[fold(version.table)])
        else:
            await self.refresh()

    async def _follow(self, graph: Graph) -> None:
        """A table keeps the version that it first had here, so a server that is behind undoes no edit."""
        while self._followed.get(graph, 0) != (seen := self._versions_seen):
            views = self._all_views(graph)
            following = {fold(view.version.table): view for view in views if view.version}
            free = {view.tab: view for view in views if not view.version}
            names = {fold(tab.name) for tab in free}
            # A table whose tab still has its name chooses first.
            for key in sorted(self._newest, key=lambda key: fold(self._newest[key][0].name) not in names):
                newest, position = self._newest[key]
                if not (view := following.get(key)):
                    folder = newest.name.rpartition("/")[0]
                    tab = tab_of(newest, [each for each in free if each.name.rpartition("/")[0] == folder])
                    view = free.pop(tab) if tab else None
                if view and view.tab.digest == newest.digest and view.version is not newest:
                    view.follow(newest, self._written[key])
                elif view and not view.version:
                    await self._publish(view, newest, position)
                    break
            else:
                self._followed[graph] = seen

    async def catch_up(self, graph: Graph, label: str = "") -> None:
        """With other writers, and with the author's edits."""
        await self.refresh(label)
        if self._followed.get(graph, 0) != self._versions_seen:
            async with self._one_at_a_time():
                await self._follow(graph)

    def problems(self, graph: Graph) -> list[Problem]:
        return [problem for view in self._all_views(graph) for problem in view.problems()]

    def is_outdated(self, view: View, slot: int, headers: Iterable[str]) -> bool:
        """A newer save, which another server has read, leaves the row in doubt or has edited those cells."""
        assert view.version
        newest, row_id = self._newest[fold(view.version.table)][0], view.id_of(slot)
        if newest is view.version or row_id[0] == "+":
            return False
        if (position := newest.positions.get(row_id)) is None:
            return row_id in newest.doubts
        ours = dict(zip(view.version.columns, view.tab.rows[slot], strict=True))
        theirs = dict(zip(newest.columns, newest.rows[position], strict=True))
        return any(
            column in newest.column_doubts or theirs.get(column, ours[column]) != ours[column]
            for column in view.column_ids(headers)
        )

    def held_by_others(self, view: View, hold: Hold) -> dict[int, int]:
        """The slot of each change that another conversation has yet to save, by its position."""
        slots = {
            position: view.slot_of(view.written.changes[position].row_id)
            for position, entry in self._held.items()
            if position in view.written.changes and not str(entry.hold).startswith(hold.label)
        }
        return {position: slot for position, slot in slots.items() if slot is not None}

    async def _add(self, hold: Hold, change: Change) -> bool:
        hold.name = hold.name or f"{hold.label} {secrets.token_hex(8)}"
        # Noted first, so that it is dropped even if the turn is stopped while it is being added.
        hold.positions.append(position := self.length)
        adding = asyncio.ensure_future(self.log.add(entry := Entry(position, change, hold.name)))
        try:
            is_added = await asyncio.shield(adding)
        except asyncio.CancelledError:
            await asyncio.wait([adding])
            raise
        if is_added:
            self._take_in([entry])
        else:
            hold.positions.remove(position)
        return is_added

    async def write(self, graph: Graph, view: View, hold: Hold, plan: Callable[[], Change]) -> Change:
        """Plans the change afresh whenever someone else has written first."""
        async with self._one_at_a_time():
            while True:
                await self.refresh()
                await self._follow(graph)
                view.catch_up()
                if not view.version:
                    await self._publish(view, None, None)
                elif await self._add(hold, change := plan()):
                    view.catch_up()
                    return change

    async def undo(self, kept: Hold, hold: Hold) -> None:
        """Takes back the changes of a turn that was saved."""
        async with self._one_at_a_time():
            for position in reversed(kept.positions):
                while True:
                    await self.refresh()
                    written = next(each for each in self._written.values() if position in each.changes)
                    change = written.changes[position]
                    if written.last_position(change.row_id) != position:
                        raise RunError(
                            f'That turn cannot be taken back: the row of "{change.table}" that it wrote to '
                            "has been changed again since."
                        )
                    if await self._add(
                        hold, Change(change.table, {}, {}, row_id=change.row_id, undoes=position)
                    ):
                        hold.undone.append(position)
                        break

    def keep(self, transaction: Any, hold: Hold) -> None:
        if hold.positions:
            self.log.keep(transaction, hold.name, hold.positions, hold.undone)

    def release(self, hold: Hold) -> None:
        """Once the transaction that kept it has been committed."""
        if hold.name:
            self.log.release(hold.name)
            self._take_in([self._held[at]._replace(hold=None) for at in hold.positions if at in self._held])

    async def drop(self, hold: Hold) -> None:
        if hold.name:
            await self.log.drop(hold.name, hold.positions)
