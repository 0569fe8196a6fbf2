"""A model that must be on this computer, and how that is told to the person running the agent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from autograms_sheet.embeddings.files import MeaningModel
from autograms_sheet.graph.model import Node
from autograms_sheet.language.python.host import place_of
from autograms_sheet.problems import ModelError
from autograms_sheet.util.progress import readable_size

if TYPE_CHECKING:
    from autograms_sheet.llm.local.files import ModelFile

_ROWS_NAMED = 5

# A language model goes by its name.
Source = MeaningModel | str


@dataclass(frozen=True)
class Need:
    """`rows` are by id, under each reason."""

    source: Source
    rows: Mapping[str, Mapping[str, Node]] = field(default_factory=dict)
    host: Mapping[str, object] = field(default_factory=dict)

    @cached_property
    def model(self) -> "MeaningModel | ModelFile":
        if isinstance(self.source, MeaningModel):
            return self.source
        from autograms_sheet.llm.local.files import ModelFile

        return ModelFile(self.source)

    @cached_property
    def is_here(self) -> bool:
        try:
            return self.model.is_downloaded()
        except (ModelError, OSError):  # Fetching it says what is wrong.
            return False

    def _named(self, rows: Sequence[Node]) -> str:
        labels = [
            row.name if "name" in row.cells and not self.host else place_of(row.address(), self.host)
            for row in rows[:_ROWS_NAMED]
        ]
        more = f" and {len(rows) - _ROWS_NAMED} more" if rows[_ROWS_NAMED:] else ""
        return ", ".join(dict.fromkeys(labels)) + more

    def reasons(self) -> list[str]:
        return [f"{why}: {self._named([*rows.values()])}" for why, rows in self.rows.items()]

    def lines(self) -> list[str]:
        model = self.model
        to_fetch = f"{readable_size(model.size)} to download" if model.size else "to be downloaded"
        state = "already on this computer" if self.is_here else to_fetch
        return [f"  the {model.kind} {model.name} ({state})", *(f"    {each}" for each in self.reasons())]

    def to_dict(self) -> dict[str, Any]:
        model = self.model
        rows = [
            {"name": row.id, "tab": row.tab, "cell": row.address().cell, "reason": why}
            for why, nodes in self.rows.items()
            for row in nodes.values()
        ]
        return {
            "name": model.name,
            "kind": model.kind,
            "bytes": model.size,
            "here": self.is_here,
            "rows": rows,
        }
