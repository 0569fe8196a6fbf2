"""Checks and converts a call's arguments, and describes them for a model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from autograms_sheet.graph.arguments import bind
from autograms_sheet.graph.tools import TABLE_TOOLS, Parameter, Tool
from autograms_sheet.language import clock
from autograms_sheet.language.data import as_text, copy_data, weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import fold
from autograms_sheet.tools.builtin.tables import Tables
from autograms_sheet.tools.failures import MAX_BYTES, ToolFailed

if TYPE_CHECKING:
    from autograms_sheet.language.parsers.reader import Reader

_WANTED = {"date": "a date", "time": "a time of day", "email": "an email address", "phone": "a phone number"}
_FORMS = {"date": "a day", "time": "HH:MM", "email": "email address", "phone": "phone number"}


def _reader(parameter: Parameter, tables: Tables) -> "Reader":
    from autograms_sheet.language.parsers.by_type import reader_for

    spec = parameter.type
    assert spec
    options = tables.choices(spec.table, spec.column) if spec.table else ()
    return reader_for(spec, options=options, locale=tables.locale, now=clock.now())


def _has_hidden_choices(parameter: Parameter, tables: Tables) -> bool:
    """Choices from a table that the row does not name are enforced, but not shown."""
    spec = parameter.type
    return bool(spec and spec.table and (spec.kind == "lookup" or spec.table not in tables.headers))


def _checked(parameter: Parameter, value: Any, tables: Tables) -> Any:
    from autograms_sheet.language.parsers.reader import Unreadable

    kind = parameter.type.kind if parameter.type else None
    if kind is None or (kind == "list" and isinstance(value, list)):
        return value
    if kind == "text" and value is not None and not isinstance(value, list | dict | tuple | set):
        return as_text(value)
    reader = _reader(parameter, tables)
    try:
        checked = reader.check(value)
        # Completing part of a hidden choice would give the rest of it away.
        if (
            kind == "one of"
            and _has_hidden_choices(parameter, tables)
            and fold(as_text(checked)) != fold(as_text(value))
        ):
            raise Unreadable("")
        return checked
    except Unreadable:
        choices = ", ".join(reader.schema.get("enum", ())[:20]) if kind == "one of" else ""
        wanted = (
            f"one of: {choices}" if choices else _WANTED.get(kind, reader.description.partition(", in")[0])
        )
        wanted = "one of the values allowed" if _has_hidden_choices(parameter, tables) else wanted
        given = "empty" if value in (None, "") else f'"{as_text(value)[:80]}"'
        raise ToolFailed(f'"{parameter.name}" must be {wanted}, but it is {given}.') from None


def _with_columns(tool: Tool, bound: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
    rest = "where" if tool.builtin == "find_rows" else "values"
    for name in ("where", "values"):
        if not isinstance(bound.get(name) or {}, dict):
            raise ToolFailed(f'"{name}" must give columns and their values, as in {name}={{"day": day}}.')
    return bound | {rest: (bound.get(rest) or {}) | columns}


def check_arguments(
    tool: Tool, positional: Sequence[Any], by_name: Mapping[str, Any], tables: Tables
) -> dict[str, Any]:
    """An optional argument that is empty is left out."""
    if tool.takes_anything and not (positional and tool.parameters):
        return dict(copy_data(dict(by_name)))
    try:
        bound, columns = bind(tool, positional, by_name)
        weigh((bound, columns), MAX_BYTES)
    except CellFault as fault:
        raise ToolFailed(fault.message) from None
    checked = {
        each.name: _checked(each, bound[each.name], tables)
        for each in tool.parameters
        if each.name in bound and not (each.is_optional and bound[each.name] in (None, ""))
    }
    return dict(copy_data(_with_columns(tool, checked, columns) if tool.builtin in TABLE_TOOLS else checked))


def _schema_of(parameter: Parameter, tool: Tool, tables: Tables) -> dict[str, Any]:
    if tool.builtin in TABLE_TOOLS:
        if parameter.name == "table":
            return {"type": "string", "enum": list(tables.headers)}
        cells = {column: {"type": "string"} for columns in tables.headers.values() for column in columns}
        return {"type": "object", "properties": cells, "additionalProperties": False}
    if parameter.schema is not None or parameter.type is None:
        schema = dict(parameter.schema or {})
    elif _has_hidden_choices(parameter, tables):
        schema = {"type": "string"}
    else:
        schema = _reader(parameter, tables).schema
    words = filter(None, (_FORMS.get(parameter.type.kind) if parameter.type else "", parameter.description))
    return schema | ({"description": text} if (text := "; ".join(words)) else {})


def schema_of(tool: Tool, tables: Tables) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {each.name: _schema_of(each, tool, tables) for each in tool.parameters},
        "required": [each.name for each in tool.parameters if not each.is_optional],
        "additionalProperties": False,
    }
