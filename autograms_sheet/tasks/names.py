"""Which model a sheet and each of its rows use, by name. Nothing here loads or contacts one."""

from dataclasses import dataclass, replace

from autograms_sheet.graph.model import Graph
from autograms_sheet.language.python.host import place_of
from autograms_sheet.llm.names import OPENAI_DEFAULT, kind_of
from autograms_sheet.problems import ModelError, counted

_BY_SETTINGS = "as the sheet's Settings ask"


def default_name(graph: Graph, base_url: str | None, api_key: str | None) -> tuple[str, str]:
    """With the reason for it."""
    if graph.settings.model:
        return graph.settings.model, _BY_SETTINGS
    if base_url and not api_key:
        raise ModelError(
            "A model server is given, but no model. Name one of the server's with --model, or use "
            "--model local."
        )
    if api_key:
        return OPENAI_DEFAULT, "as OPENAI_API_KEY is set"
    return "local", "which runs on this computer and needs no key"


def reader_chooses(graph: Graph, name: str) -> bool:
    shortcut = graph.settings.similarity_shortcut
    return kind_of(name) == "local" if shortcut is None else shortcut


@dataclass(frozen=True)
class Names:
    """`main` is None for a model that the program has made itself. `reason` is blank if a person named it."""

    main: str | None
    has_server: bool
    is_scripted: bool
    reason: str = ""

    @property
    def is_local(self) -> bool:
        """Whether the run keeps to this computer."""
        return kind_of(self.main or "") == "local"

    def for_row(self, own: str | None) -> str | None:
        """Every row's model is picked here, be the row imported, compiled or added while the agent runs."""
        may_use_server = self.has_server and not self.is_local
        if not own or self.is_scripted or (kind_of(own) == "server" and not may_use_server):
            return self.main
        return own

    def after_edit(self, graph: Graph) -> "Names":
        """Saving the Settings can bring a run onto this computer, but never sends it away."""
        asked = graph.settings.model or ""
        if self.reason and kind_of(self.main or "") == "server" and kind_of(asked) == "local":
            return replace(self, main=asked, reason=_BY_SETTINGS)
        return self

    def notes(self, graph: Graph) -> list[str]:
        """On the cells whose model is passed over."""
        cells: dict[str, list[str]] = {}
        for node in graph.nodes.values() if self.is_local else ():
            if (own := node.cells.get("model")) and self.for_row(own) != own:
                cells.setdefault(own, []).append(place_of(node.address("model"), graph.host))
        return [
            f'{first}: {self.main} takes the place of "{own}", as this run keeps to this computer.'
            + (f" The same goes for {counted(len(more), 'other row')}." if more else "")
            for own, (first, *more) in cells.items()
        ]
