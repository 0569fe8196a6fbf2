"""Write a controllable LLM agent as rows in a spreadsheet. Only the names here are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from autograms_sheet.problems import AutogramsError, ModelError, Problem, RunError, SheetError

if TYPE_CHECKING:
    from autograms_sheet.api import Agent, Session, Turn, load

__all__ = [
    "Agent",
    "AutogramsError",
    "ModelError",
    "Problem",
    "RunError",
    "Session",
    "SheetError",
    "Turn",
    "load",
]


def __getattr__(name: str) -> Any:
    # The engine is imported on first use, so that `validate` does not wait for it.
    if name in __all__:
        return getattr(import_module("autograms_sheet.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
