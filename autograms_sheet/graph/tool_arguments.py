"""Matches a call's arguments to a tool's parameters: when a sheet is checked, and again when it runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from autograms_sheet.graph.tools import TABLE_TOOLS, Tool
from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import counted, did_you_mean


def bind(
    tool: Tool, positional: Sequence[Any], by_name: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments by parameter, and a table tool's other keywords, which name columns."""
    names = [each.name for each in tool.parameters]
    signature = f"{tool.name}({', '.join(names)})"
    if len(positional) > len(names):
        message = f"{signature} takes {counted(len(names), 'argument')}, but is given {len(positional)}."
        raise CellFault(f"{message} Remove the rest.", "bad-arguments")
    bound, columns = dict(zip(names, positional, strict=False)), {}
    is_table_tool = tool.builtin in TABLE_TOOLS
    for keyword, value in by_name.items():
        parameter = tool.parameter(keyword)
        if parameter and parameter.name not in bound:
            bound[parameter.name] = value
        elif is_table_tool:
            columns[keyword] = value
        elif parameter:
            raise CellFault(f'{signature} is given "{parameter.name}" twice. Give it once.', "bad-arguments")
        else:
            message = f'{signature} has no parameter "{keyword}".{did_you_mean(keyword, names)}'
            raise CellFault(message, "bad-arguments")
    for each in tool.parameters:
        if each.name not in bound and not each.is_optional and not (each.name == "values" and columns):
            raise CellFault(
                f'{signature} needs "{each.name}". Add {each.name}=… to the call.', "bad-arguments"
            )
    return bound, columns
