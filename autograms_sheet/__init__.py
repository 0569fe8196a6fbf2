"""Write a controllable LLM agent as rows in a spreadsheet. Only the names here are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from autograms_sheet.compiler.config import AutogramConfig
from autograms_sheet.compiler.steps import (
    EXIT,
    GOTO,
    RETURNTO,
    TRANSITION,
    append_system_prompt,
    autograms_function,
    autograms_node,
    extract_code,
    extract_last_user_reply,
    generate_fixed_dict,
    generate_fixed_list,
    generate_list,
    generate_list_of_dicts,
    generate_object,
    location,
    multiple_choice,
    reply,
    reply_instruction,
    reply_suffix,
    set_system_prompt,
    silent_thought,
    thought,
    yes_or_no,
)
from autograms_sheet.problems import AutogramsError, ModelError, Problem, RunError, SheetError

if TYPE_CHECKING:
    from autograms_sheet.api.agent import Agent, Session, load
    from autograms_sheet.api.builder import GraphBuilder
    from autograms_sheet.autogram import Autogram, Memory, compile_graph
    from autograms_sheet.runtime.result import Turn

__all__ = [
    "EXIT",
    "GOTO",
    "RETURNTO",
    "TRANSITION",
    "Agent",
    "Autogram",
    "AutogramConfig",
    "AutogramsError",
    "GraphBuilder",
    "Memory",
    "ModelError",
    "Problem",
    "RunError",
    "Session",
    "SheetError",
    "Turn",
    "append_system_prompt",
    "autograms_function",
    "autograms_node",
    "compile_graph",
    "extract_code",
    "extract_last_user_reply",
    "generate_fixed_dict",
    "generate_fixed_list",
    "generate_list",
    "generate_list_of_dicts",
    "generate_object",
    "load",
    "location",
    "multiple_choice",
    "reply",
    "reply_instruction",
    "reply_suffix",
    "set_system_prompt",
    "silent_thought",
    "thought",
    "yes_or_no",
]

# These need the engine, so they are imported on first use, and `validate` does not wait for it.
_MODULE_OF = {
    **dict.fromkeys(("Agent", "Session", "load"), "api.agent"),
    "Turn": "runtime.result",
    **dict.fromkeys(("Autogram", "Memory", "compile_graph"), "autogram"),
    "GraphBuilder": "api.builder",
}


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
