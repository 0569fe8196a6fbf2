"""Picks the models for an agent, from what the person running it and the sheet ask for."""

import copy
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from autograms_sheet.embeddings.files import for_tables
from autograms_sheet.graph.model import Graph
from autograms_sheet.language.data import as_text
from autograms_sheet.language.python.host import Host
from autograms_sheet.llm.names import kind_of, language_model_of
from autograms_sheet.llm.protocol import LanguageModel
from autograms_sheet.phrases import current
from autograms_sheet.problems import ModelError
from autograms_sheet.tasks.classify.setup import Setup
from autograms_sheet.tasks.names import Names, default_name, reader_chooses
from autograms_sheet.tasks.needs import is_all_english, is_english_graph, is_english_talk
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.tasks.protocol import Model
from autograms_sheet.tasks.scripted import ScriptedModel, read_script
from autograms_sheet.tasks.writing import MAX_REPLY_TOKENS
from autograms_sheet.util.progress import announce

if TYPE_CHECKING:
    from autograms_sheet.knowledge.document_search import DocumentSearch
    from autograms_sheet.knowledge.sources import Hit
    from autograms_sheet.knowledge.table_search import TableSearch

Rows = list[dict[str, object]]
Wrap = Callable[[LanguageModel], LanguageModel]


class Models:
    """Nothing is loaded or contacted here. `fetching.py` does that ahead of the rows.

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
        self._language_models: dict[str, LanguageModel] = {}
        self._searched: dict[str, tuple[Rows, list[str]]] = {}
        self._at_hand: dict[str, Callable[[], bool]] = {}
        self._notes_given: set[str] = set()
        has_server = bool(self._base_url or self._api_key)
        if name is None or isinstance(name, str):
            main, reason = (name, "") if name else default_name(graph, self._base_url, self._api_key)
            self.main = self._named(main, Path() if name else graph.book.folder)
            self.names = Names(main, has_server, kind_of(main) == "script", reason)
        else:
            self.main, self.names = name, Names(None, has_server, name.language_model is None)

    @property
    def main_name(self) -> str:
        return self.names.main or self.main.name

    @property
    def reason(self) -> str:
        return self.names.reason

    @cached_property
    def is_english(self) -> bool:
        return is_english_graph(self._graph)

    @cached_property
    def _search(self) -> "TableSearch":
        from autograms_sheet.embeddings.embedder import Embedder, Ranker
        from autograms_sheet.knowledge.table_search import TableSearch

        embedding, *ranking = for_tables(is_english=is_all_english(self._graph))
        return TableSearch(Embedder(embedding), *map(Ranker, ranking))

    async def search_rows(self, table: str, rows: Rows, query: str, top: int) -> Rows:
        if self._searched.get(table, (None,))[0] is not rows:
            texts = [
                "\n".join(as_text(cell) for cell in row.values() if cell not in (None, "")) for row in rows
            ]
            self._searched[table] = rows, texts
        return [
            rows[index] for index, _ in await self._search.search(table, self._searched[table][1], query, top)
        ]

    @cached_property
    def _documents(self) -> "DocumentSearch":
        from autograms_sheet.knowledge.document_search import DocumentSearch
        from autograms_sheet.tasks.documents import models_for

        is_english = is_all_english(self._graph)
        return DocumentSearch(lambda shelf: models_for(shelf, is_english=is_english))

    async def index_documents(self, graph: Graph) -> None:
        if graph.settings.documents and any(node.action.name == "answer" for node in graph.nodes.values()):
            # The row that needs the model reports its fault.
            with suppress(ModelError):
                await self._documents.refresh(graph.book.folder, graph.settings.documents)

    async def search_documents(self, graph: Graph, question: str) -> "list[Hit]":
        return await self._documents.search(graph.book.folder, graph.settings.documents, question)

    def answer_writer(self, name: str | None) -> LanguageModel | None:
        """On this computer a passage is quoted, so that no language model need be fetched."""
        return (
            None if kind_of(self.names.for_row(name) or "") == "local" else self.for_row(name).language_model
        )

    def _named(self, name: str, folder: Path | None) -> Model:
        if name not in self._by_name:
            if kind_of(name) == "script":
                file = Path(name.partition(":")[2]).expanduser()
                self._by_name[name] = ScriptedModel(read_script((folder or Path()) / file))
            else:
                if name not in self._language_models:
                    self._language_models[name] = self._language_model(name)
                self._by_name[name] = PromptedModel(self._language_models[name], self._setup(name))
        return self._by_name[name]

    def _language_model(self, name: str) -> LanguageModel:
        model: LanguageModel
        if kind_of(name) == "server":
            from autograms_sheet.llm.openai.model import ServerModel

            host, room = self._graph.host, None
            if isinstance(host, Host) and host.max_input_tokens:
                room = host.max_input_tokens + (host.max_tokens or MAX_REPLY_TOKENS)
            model = ServerModel(name, base_url=self._base_url, api_key=self._api_key, context_tokens=room)
        else:
            from autograms_sheet.llm.local import EmbeddedModel

            model = embedded = EmbeddedModel(language_model_of(name))
            self._at_hand[name] = embedded.is_downloaded
        return self._wrap(model) if self._wrap else model

    def _setup(self, name: str) -> Setup:
        return Setup(
            reader_chooses(self._graph, name),
            kind_of(name) == "server",
            lambda: is_english_talk(self._graph, current().language, self.is_english),
            self._at_hand.get(name, lambda: True),
        )

    def for_row(self, name: str | None) -> Model:
        name = self.names.for_row(name)
        return self._named(name, self._graph.book.folder) if name and name != self.names.main else self.main

    def use_graph(self, graph: Graph) -> None:
        """Goes on with this sheet, or an edited one, keeping the models that are loaded."""
        names = self.names.after_edit(graph)
        notes = names.notes(graph)
        if names is not self.names and names.main:
            self.names, self.main = names, self._named(names.main, graph.book.folder)
            notes.insert(0, f"Model: {names.main}, {names.reason}.")
        for note in notes:
            if note not in self._notes_given:
                self._notes_given.add(note)
                announce(note)
        if graph is self._graph:
            return
        before = self.is_english, self._graph.languages.others, self._graph.settings.similarity_shortcut
        self._graph, self.is_english = graph, is_english_graph(graph)
        if before == (self.is_english, graph.languages.others, graph.settings.similarity_shortcut):
            return
        # The work is now shared in another way, and that is the way that models were fetched for.
        vars(self).pop("_search", None)
        vars(self).pop("_documents", None)
        for name, model in self._by_name.items():
            if model.language_model:
                self._by_name[name] = PromptedModel(model.language_model, self._setup(name))
        self.main = self._by_name.get(self.names.main or "", self.main)

    def beside(self, graph: Graph) -> "Models":
        """For another sheet that runs meanwhile. The language models are shared, and closed with these."""
        twin = copy.copy(self)
        twin._by_name, twin._searched = {}, {}
        for name in ("_search", "_documents"):
            vars(twin).pop(name, None)
        if self.names.main and self.main.language_model:
            twin.main = twin._named(self.names.main, None)
        twin.use_graph(graph)
        return twin

    async def close(self) -> None:
        for model in self._language_models.values():
            await model.close()
