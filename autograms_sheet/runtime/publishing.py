"""Keeps a server on the version that its store says is live, and tells the store of each save."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError, SheetError, StoreError, fold
from autograms_sheet.runtime.identity import note_edit
from autograms_sheet.runtime.loading import is_python
from autograms_sheet.runtime.reloader import Reloader
from autograms_sheet.runtime.saves import Books, books_in, graph_of, save_of, tabs_of, with_tabs
from autograms_sheet.sheets.changes import lines_of
from autograms_sheet.sheets.read import is_link
from autograms_sheet.store.receipts import digest
from autograms_sheet.store.saved_sheets import Live, Save, SavedSheets, Version
from autograms_sheet.tools.tables.shared import SharedRows, own_name


class VersionError(AutogramsError):
    """A version cannot be used."""


def _written_tables(graph: Graph, rows: SharedRows) -> Iterator[str]:
    """Those that hold bookings, or may: the author can type some in before the agent has made any."""
    for namespace, own in graph.namespaces.items():
        writers = [
            fold(node.cells.get("instruction", ""))
            for node in graph.nodes.values()
            for name in node.tools
            if (own.tools[name].builtin if name in own.tools else name) in ("append_row", "update_row")
        ]
        for table in own.tables.values():
            name = fold(own_name(table.name))
            if rows.view(graph, namespace, table).version or any(name in each for each in writers):
                yield table.name


class Publisher:
    """`file` is the number of the save that this server's file holds. `trouble` says why it runs another
    version than the live one.

    A Python agent's saves are listed, but each server runs its own file.
    """

    def __init__(self, reloader: Reloader) -> None:
        assert reloader.agent.store
        self._reloader, self._agent, self._store = reloader, reloader.agent, reloader.agent.store
        self.sheets = SavedSheets(self._store.database, self._agent.id)
        self.can_choose = not is_python(reloader.source)
        self.file = 0
        self.live: Live | None = None
        self.trouble = ""
        self._graph = reloader.graph
        self._place = digest("" if is_link(reloader.source) else socket.gethostname(), reloader.graph.source)
        self._save: Save | None = None
        self._is_unrecorded = True
        self._tried: Version | None = None
        self._is_at_start = True

    @property
    def notice(self) -> str:
        """Blank while visitors get what the file holds."""
        if self.trouble or not (self.live and self.can_choose) or self.live.version == (self.file, {}):
            return self.trouble
        (number, tables), file = self.live.version, self.file
        if self.live.uses_drafts and file > number:
            return (
                f"Your file is a draft, version {file}. Visitors get version {number} until you publish it."
            )
        kept = f", with the latest rows of {', '.join(tables)}" if tables else ""
        next_save = "is a draft" if self.live.uses_drafts else "goes live"
        differs = "Your file differs" if file == number else f"Your file differs: it is version {file}"
        return f"Visitors get version {number}{kept}. {differs}. Your next change to it {next_save}."

    def _record(self) -> int:
        reloader, graph = self._reloader, self._reloader.graph
        save = self._save or save_of(graph, reloader.source, reloader.encoding)
        note_edit(graph, self._store.database, self._agent.id)
        return self.sheets.seen(self._place, save, reloader.read_at)

    async def note_serving(self, is_serving: bool) -> None:
        """While it is, another server's older file is taken to be behind this one's."""
        with suppress(StoreError):
            await asyncio.to_thread(self.sheets.note_serving, self._place, is_serving)

    async def books(self, number: int) -> Books:
        if (data := await self._store.read(partial(self.sheets.files, number=number))) is None:
            raise VersionError(f"The workbook of version {number} is no longer kept.")
        return await asyncio.to_thread(books_in, data)

    async def graph_of(self, version: Version) -> Graph:
        if version == (self.file, {}):
            return self._graph
        if not self.can_choose:
            raise VersionError("A Python agent runs only from its file. Put the earlier file back.")
        saves = {number: await self.books(number) for number in version.saves}
        tables = {name: tabs_of(saves[number])[tab] for name, (number, tab) in version.tables.items()}
        try:
            return await asyncio.to_thread(graph_of, with_tabs(saves[version.number], tables), self._graph)
        except SheetError as error:
            raise VersionError(f"Version {version.number} cannot run now. {error}") from None

    async def _run(self, version: Version) -> None:
        graph = await self.graph_of(version)
        if graph is self._agent.graph:
            await self._agent.prepare()
        else:
            self._agent.interpreter.tools.admit(graph, is_at_start=self._is_at_start)
            await self._reloader.run(self._agent.interpreter.with_graph(graph))
        self._agent.version = version

    async def follow(self) -> bool:
        """Whether it has changed over to another version. Raises StoreError, and can then be tried again."""
        if self._is_unrecorded:
            self.file, self._graph = await asyncio.to_thread(self._record), self._reloader.graph
            self._is_unrecorded, self._save = False, None
        self.live = await self._store.read(self.sheets.live)
        wanted = self.live.version if self.live and self.can_choose else Version(self.file, {})
        before = self._agent.interpreter
        if wanted != self._tried:
            try:
                if wanted != self._agent.version or wanted == (self.file, {}):
                    await self._run(wanted)
                else:  # Its documents may have changed.
                    await self._agent.interpreter.take_up()
                self.trouble = ""
            except StoreError:
                raise
            except AutogramsError as error:
                self.trouble = f"Version {wanted.number} is live, but this server cannot run it. {error}"
                if self._agent.version is None:
                    await self._run(Version(self.file, {}))
            self._tried, self._is_at_start = wanted, False
        return self._agent.interpreter is not before

    async def read_file(self) -> bool:
        """False if it cannot run, and so is no version. `follow` does the rest."""
        reloader = self._reloader
        if not (graph := await asyncio.to_thread(reloader.load)):
            return False
        try:
            save = await asyncio.to_thread(save_of, graph, reloader.source, reloader.encoding)
        except OSError:  # A Python agent's file is being saved again, which brings another reading.
            return False
        if not await reloader.check(graph):
            return False
        self._save = save
        self._is_unrecorded, self._tried = True, None
        return True

    async def version_for(self, number: int) -> Version:
        """An earlier save, with the tables that the agent writes to as they are now."""
        live = self.live and self.live.version
        if live is None or not self.can_choose or number == live.number:
            return live if live and self.can_choose else Version(number, {})
        written = _written_tables(self._agent.graph, self._agent.interpreter.tools.rows)
        sources = {name: live.tables.get(name, [live.number, name]) for name in written}
        tables = {}
        for name, (later, tab) in sources.items():
            if later > number:
                then, now = await self.books(number), await self.books(later)
                if found := await asyncio.to_thread(_table_to_keep, number, then, now, name, tab):
                    tables[found] = [later, tab]
        return Version(number, tables)

    async def make_live(self, number: int) -> None:
        """Only once it is known to run here."""
        if self.live is None:
            raise VersionError("The store cannot be used just now. Try again in a moment.")
        version = await self.version_for(number)
        graph = await self.graph_of(version)
        self._agent.interpreter.tools.admit(graph)
        await self._reloader.fetch_models(graph)
        await asyncio.to_thread(self.sheets.make_live, version, self.live.version)


def _table_to_keep(number: int, then: Books, now: Books, name: str, tab: str) -> str | None:
    """The tab of an earlier save whose place a later one's must take, if they differ."""
    old, new = tabs_of(then), tabs_of(now)
    rows = [each.cells for each in lines_of(new[tab])]
    # A tab that has been renamed since still has its headers.
    for each in [name] if name in old else [each for each in old if each not in new]:
        earlier = [line.cells for line in lines_of(old[each])]
        has_columns = bool(earlier and rows) and set(earlier[0]) <= set(rows[0])
        if has_columns:
            return None if earlier == rows else each
        if each == name and earlier[1:] != rows[1:]:
            raise VersionError(
                f'The tab "{name}" had other columns in version {number}, and its rows have changed since, '
                "so going back could undo bookings. Download that version, copy today's rows into it, and "
                "save it as your sheet."
            )
    return None
