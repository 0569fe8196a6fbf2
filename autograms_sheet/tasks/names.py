"""Which model a sheet and each of its rows use, by name. Nothing here loads or contacts one."""

from dataclasses import dataclass

from autograms_sheet.graph.model import Graph
from autograms_sheet.llm.names import OPENAI_DEFAULT, kind_of
from autograms_sheet.problems import ModelError


def default_name(graph: Graph, base_url: str | None, api_key: str | None) -> tuple[str, str]:
    """With the reason for it."""
    if graph.settings.model:
        return graph.settings.model, "as the sheet's Settings ask"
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
    """`main` is None for a model that the program has made itself."""

    main: str | None
    has_server: bool
    is_scripted: bool

    def for_row(self, own: str | None) -> str | None:
        """A row's own model, unless a script is playing, or it is a hosted one and there is no server."""
        if not own or self.is_scripted or (kind_of(own) == "server" and not self.has_server):
            return self.main
        return own
