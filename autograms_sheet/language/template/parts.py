"""The pieces that the text of a cell is made of."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from autograms_sheet.language.data import as_text
from autograms_sheet.language.faults import CellFault, no_value_yet
from autograms_sheet.language.template.wording import Wording


class Variable(NamedTuple):
    name: str


class Tag(NamedTuple):
    source: str


class Block(NamedTuple):
    parts: list["Part"]


Part = str | Variable | Tag | Block


def required_value(name: str, names: Mapping[str, Any], wording: Wording | None = None) -> str:
    if name not in names:
        raise no_value_yet(name)
    if wording and wording.locale is not None:
        return wording(wording.shown(names[name]))
    if names[name] is None:
        raise CellFault(f'"{name}" is empty (None). To leave that part out when it is, write ?{{ ${name} }}')
    return as_text(names[name])
