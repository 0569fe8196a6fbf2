"""Picks the models for an agent, from what the person running it and the sheet ask for."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from autograms_sheet.graph.model import Graph
from autograms_sheet.language.data import as_text
from autograms_sheet.models.classify.setup import Setup
from autograms_sheet.models.prompted import PromptedModel
from autograms_sheet.models.protocol import LanguageModel
from autograms_sheet.models.scripted import ScriptedModel, read_script
from autograms_sheet.models.tasks import Model
from autograms_sheet.problems import ModelError
from autograms_sheet.understanding.english import is_english_sheet

if TYPE_CHECKING:
    from autograms_sheet.models.search import TableSearch

OPENAI_DEFAULT = "gpt-4.1-mini"

Rows = list[dict[str, object]]
Wrap = Callable[[LanguageModel], LanguageModel]


def _sheets_words(graph: Graph) -> Iterator[str]:
    for node in graph.nodes.values():
        yield from (branch.condition for branch in node.branches if branch.kind == "words")
        yield from [node.interjection.condition] if node.interjection else ()
        yield from [node.text.source] if node.text else ()


def is_english_graph(graph: Graph) -> bool:
    return is_english_sheet(graph.settings.language or graph.settings.locale, _sheets_words(graph))


class Models:
    """Nothing is loaded or contacted until a row needs it.

    `wrap` puts a layer, such as a cache, around each.
    """

    def __init__(
        self,
        graph: Graph,
        name: str | Model | None = None,
        base_url: str | None = None,
        wrap: Wrap | None = None,
        api_key: str | None = None,
    ) -> None:
        self._graph = graph
        self._base_url = base_url or os.environ.get("OPENAI_BASE_URL")
        self._api_key = api_key or os.environ.get("OPENAI_API_KEY")
        self._wrap = wrap
        self._by_name: dict[str, Model] = {}
        self._searched: dict[str, tuple[Rows, list[str]]] = {}
        if name is None or isinstance(name, str):
            self.main_name, self.reason = (name, "") if name else self._default()
            self.main = self._named(self.main_name, Path() if name else graph.book.folder)
        else:
            self.main, self.main_name, self.reason = name, name.name, ""

    def _default(self) -> tuple[str, str]:
        if self._graph.settings.model:
            return self._graph.settings.model, "as the sheet's Settings ask"
        if self._base_url and not self._api_key:
            raise ModelError(
                "A model server is given, but no model. Name one of the server's with --model, or use "
                "--model local."
            )
        if self._api_key:
            return OPENAI_DEFAULT, "as OPENAI_API_KEY is set"
        return "local", "which runs on this computer and needs no key"

    @cached_property
    def is_english(self) -> bool:
        return is_english_graph(self._graph)

    @cached_property
    def _search(self) -> "TableSearch":
        from autograms_sheet.models.embeddings import ENGLISH, MULTILINGUAL, Embedder
        from autograms_sheet.models.search import TableSearch

        return TableSearch(Embedder(ENGLISH if self.is_english else MULTILINGUAL))

    async def search_rows(self, table: str, rows: Rows, query: str, top: int) -> Rows:
        if self._searched.get(table, (None,))[0] is not rows:
            texts = [
                "\n".join(as_text(cell) for cell in row.values() if cell not in (None, "")) for row in rows
            ]
            self._searched[table] = rows, texts
        return [
            rows[index] for index, _ in await self._search.search(table, self._searched[table][1], query, top)
        ]

    def _named(self, name: str, folder: Path | None) -> Model:
        if name not in self._by_name:
            kind, _, rest = name.partition(":")
            is_local = kind.lower() == "local"
            if kind == "script":
                self._by_name[name] = ScriptedModel(read_script((folder or Path()) / Path(rest).expanduser()))
            else:
                self._by_name[name] = self._prompted(name, rest if is_local else None)
        return self._by_name[name]

    def _prompted(self, name: str, local_name: str | None) -> PromptedModel:
        is_server, shortcut = local_name is None, self._graph.settings.similarity_shortcut
        setup = Setup(not is_server if shortcut is None else shortcut, is_server, lambda: self.is_english)
        model: LanguageModel
        if is_server:
            from autograms_sheet.models.server import ServerModel

            model = ServerModel(name, base_url=self._base_url, api_key=self._api_key)
        else:
            from autograms_sheet.models.embedded import EmbeddedModel

            model = embedded = EmbeddedModel(local_name or None)
            setup = replace(setup, is_at_hand=embedded.is_downloaded)
        return PromptedModel(self._wrap(model) if self._wrap else model, setup)

    def for_row(self, name: str | None) -> Model:
        """A row's own model, unless a script is playing, or it is a hosted one and there is no server."""
        if not name or not isinstance(self.main, PromptedModel):
            return self.main
        needs_server = name.partition(":")[0].lower() not in ("local", "script")
        if needs_server and not (self._base_url or self._api_key):
            return self.main
        return self._named(name, self._graph.book.folder)

    def use_graph(self, graph: Graph) -> None:
        """Goes on with an edited sheet, keeping the models that are loaded."""
        self._graph = graph

    async def close(self) -> None:
        for model in self._by_name.values():
            await model.close()
