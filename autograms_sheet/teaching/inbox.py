"""One agent's inbox: reading it, putting items away, and teaching."""

import asyncio
from collections.abc import Collection
from functools import partial

from sqlalchemy import Connection

from autograms_sheet.embeddings.embedder import ENGLISH, MULTILINGUAL, Embedder
from autograms_sheet.graph.model import Graph
from autograms_sheet.optimize.parts import Editor
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.result import Json
from autograms_sheet.store import inbox
from autograms_sheet.store.inbox import Item, Lesson, View
from autograms_sheet.tasks.needs import is_all_english
from autograms_sheet.teaching.lessons import CannotTeach, checked
from autograms_sheet.teaching.sorting import MOST_SORTED, Sorter
from autograms_sheet.teaching.views import shown_piles

_VIEWS_KEPT = 8
_GONE = "That message is no longer in the inbox. Its conversation may have been deleted."


class Inbox:
    def __init__(self, agent: LiveAgent) -> None:
        assert agent.store
        self._agent, self._store = agent, agent.store
        self._sorters = {model: Sorter(Embedder(model)) for model in (ENGLISH, MULTILINGUAL)}
        self._sorting = asyncio.Lock()
        self._shown: dict[tuple[View, int], tuple[object, Json]] = {}
        self._editor: Editor | None = None

    def _sorter(self, graph: Graph) -> Sorter:
        return self._sorters[ENGLISH if is_all_english(graph) else MULTILINGUAL]

    async def view(self, view: View, limit: int) -> Json:
        """It is sorted again only when it has changed."""
        graph, which = self._agent.graph, (self._agent.id, view, MOST_SORTED)
        async with self._sorting:
            seen = graph, await self._store.read(lambda connection: inbox.fingerprint(connection, *which))
            if (view, limit) not in self._shown or self._shown[view, limit][0] != seen:
                items = await self._store.report(lambda connection: inbox.latest(connection, *which))
                sorter = self._sorter(graph)
                rows = shown_piles(graph, await sorter.piles(items), limit)
                shown = {"rows": rows, "is_cut": len(items) == MOST_SORTED, "trouble": sorter.trouble}
                self._shown = dict(list(self._shown.items())[-_VIEWS_KEPT:]) | {(view, limit): (seen, shown)}
            return self._shown[view, limit][1]

    async def lessons(self) -> list[Item]:
        return await self._store.read(partial(inbox.lessons, agent=self._agent.id))

    async def dismiss(self, ids: Collection[int], *, are_lessons: bool = False) -> None:
        await self._store.change(
            partial(inbox.dismiss, agent=self._agent.id, ids=ids, are_lessons=are_lessons)
        )

    async def reopen(self, ids: Collection[int]) -> None:
        await self._store.change(partial(inbox.reopen, agent=self._agent.id, ids=ids))

    async def teach(self, item_id: int, lesson: Lesson, alike: Collection[int] = ()) -> None:
        """Keeps the lesson, and dismisses the items that are `alike`. The agent does not change."""
        agent, graph = self._agent.id, self._agent.graph
        if (item := await self._store.read(partial(inbox.find, agent=agent, item=item_id))) is None:
            raise CannotTeach(_GONE)
        if not (self._editor and self._editor.graph is graph):
            self._editor = await asyncio.to_thread(Editor, graph)
        lesson = await asyncio.to_thread(checked, self._editor, item, lesson, await self.lessons())

        def keep(connection: Connection) -> bool:
            inbox.dismiss(connection, agent, alike)
            return inbox.teach(connection, agent, item_id, lesson)

        if not await self._store.change(keep):
            raise CannotTeach(_GONE)
