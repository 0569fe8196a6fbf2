"""Matches a call's arguments to a row's or a tool's parameters: in the check, and again in the run."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from autograms_sheet.graph.tools import TABLE_TOOLS, Tool
from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import counted, did_you_mean


def check_arguments(name: str, parameters: Sequence[str], positional: int, keywords: Collection[str]) -> None:
    signature = f"{name.removesuffix('()')}({', '.join(parameters)})"
    if positional > len(parameters):
        message = f"{signature} takes {counted(len(parameters), 'argument')}, but is given {positional}."
        raise CellFault(f"{message} Remove the rest.", "bad-arguments")
    given = set(parameters[:positional])
    for keyword in keywords:
        if keyword not in parameters:
            message = f'{signature} has no parameter "{keyword}".{did_you_mean(keyword, parameters)}'
            raise CellFault(message, "bad-arguments")
        if keyword in given:
            raise CellFault(f'{signature} is given "{keyword}" twice. Give it once.', "bad-arguments")
        given.add(keyword)


def bind(
    tool: Tool, positional: Sequence[Any], by_name: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments by parameter, and a table tool's other keywords, which name columns."""
    names = [each.name for each in tool.parameters]
    bound, columns, keywords = dict(zip(names, positional, strict=False)), {}, []
    for keyword, value in by_name.items():
        name = parameter.name if (parameter := tool.parameter(keyword)) else keyword
        if tool.builtin in TABLE_TOOLS and (name not in names or name in bound):
            columns[keyword] = value
        else:
            bound[name] = value
            keywords.append(name)
    check_arguments(tool.name, names, len(positional), keywords)
    for each in tool.parameters:
        if each.name not in bound and not each.is_optional and not (each.name == "values" and columns):
            message = f'{tool.name}({", ".join(names)}) needs "{each.name}". Add {each.name}=… to the call.'
            raise CellFault(message, "bad-arguments")
    return bound, columns
