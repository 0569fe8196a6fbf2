"""Turns a cell's text into a Jinja template, and finds the names that it uses."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any

from jinja2 import Template, TemplateSyntaxError, UndefinedError, nodes
from jinja2.exceptions import SecurityError

from autograms_sheet.language.faults import CellFault, no_value_yet
from autograms_sheet.language.normalize import to_jinja
from autograms_sheet.language.template.formulas import CALL, Formulas
from autograms_sheet.language.template.jinja_sandbox import (
    ENVIRONMENT,
    Skipped,
    current_wording,
    metered,
)
from autograms_sheet.language.template.jinja_tree import add_meters
from autograms_sheet.language.template.parts import Block, Part, Tag, Variable, required_value
from autograms_sheet.language.template.wording import Wording
from autograms_sheet.problems import did_you_mean

_REFUSED: tuple[type[nodes.Node], ...] = (
    nodes.Macro, nodes.CallBlock, nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends, nodes.Block,
)  # fmt: skip
# The Jinja function behind `$name`; an author has no reason to spell it.
_DOLLAR = "_dollar_value"


def _source(parts: list[Part]) -> str:
    pieces = []
    for part in parts:
        if isinstance(part, Variable):
            pieces.append(f"{{{{ {_DOLLAR}({part.name!r}, {part.name}) }}}}")
        elif isinstance(part, Tag):
            is_raw = re.match(r"\{%-?\s*raw", part.source)
            pieces.append(part.source if is_raw else to_jinja(part.source))
        elif isinstance(part, Block):
            inside = _source(part.parts)
            names = sorted(_free_names(ENVIRONMENT.parse(inside))[0])
            test = " and ".join(f"{name} is defined and {name} is not none" for name in names)
            pieces.append(f"{{% if {test or 'true'} %}}{inside}{{% endif %}}")
        else:
            pieces.append(part.replace("{", "{{ '{' }}"))
    return "".join(pieces)


def _free_names(tree: nodes.Template) -> tuple[frozenset[str], frozenset[str]]:
    """The names that must have a value, and those that the text itself allows to be missing."""
    used = list(tree.find_all(nodes.Name))
    own = {name.name for name in used if name.ctx != "load"} | {_DOLLAR, CALL}
    own |= {"loop"} if tree.find(nodes.For) else set()
    own |= {call.node.name for call in tree.find_all(nodes.Call) if isinstance(call.node, nodes.Name)} & set(
        ENVIRONMENT.globals
    )
    free = {name.name for name in used} - own
    excused = {
        name.name
        for use in tree.find_all((nodes.Filter, nodes.Test))
        if isinstance(use, nodes.Filter | nodes.Test)
        if use.name in ("default", "d", "defined", "undefined") and use.node is not None
        for name in (use.node, *use.node.find_all(nodes.Name))
        if isinstance(name, nodes.Name)
    }
    return frozenset(free - excused), frozenset(free & excused)


def _check(tree: nodes.Template) -> None:
    if any(tree.find_all(_REFUSED)) or any(loop.recursive for loop in tree.find_all(nodes.For)):
        raise CellFault("Text can use if, for and set, but no macros, includes or imports.", "not-allowed")
    for lookup in tree.find_all(nodes.Getattr):
        if lookup.attr.startswith("__"):
            raise CellFault(f'Text cannot use "{lookup.attr}", which is private to Python.', "not-allowed")
    for kind, known in ((nodes.Filter, ENVIRONMENT.filters), (nodes.Test, ENVIRONMENT.tests)):
        for use in tree.find_all(kind):
            if use.name not in known:
                hint = did_you_mean(use.name, known) or " Work the value out in a set row first."
                raise CellFault(f'There is no {kind.__name__.lower()} named "{use.name}".{hint}')


def _dollar_value(name: str, value: Any) -> str:
    return required_value(
        name, {} if isinstance(value, ENVIRONMENT.undefined) else {name: value}, current_wording()
    )


class JinjaText:
    def __init__(self, parts: list[Part], formulas: Formulas) -> None:
        self.formulas = formulas
        try:
            self._source = _source(formulas.as_calls(parts))
            self._tree = ENVIRONMENT.parse(self._source)
            _check(self._tree)
            self.required, self.optional = _free_names(self._tree)
            self.required |= formulas.tables
            # `{% set total = total + 1 %}` starts from the sheet's own variable.
            self.optional |= {name.name for name in self._tree.find_all(nodes.Name) if name.ctx == "store"}
        except TemplateSyntaxError as error:
            raise CellFault(
                f"The {{{{ }}}} or {{% %}} here cannot be read ({_plain(error)}). {_fix(error)}"
            ) from None
        except (RecursionError, ValueError):
            raise CellFault("This text is too deeply nested, or holds too long a number.") from None
        # Either may take long. A formula can go through a whole table.
        self.has_loop = bool(formulas.found or self._tree.find(nodes.For))

    @cached_property
    def _template(self) -> Template:
        return ENVIRONMENT.from_string(add_meters(ENVIRONMENT.parse(self._source), len(self._source)))

    def render(self, names: Mapping[str, Any], wording: Wording, skipped: Iterable[str] = ()) -> str:
        given = {name: names[name] for name in (*self.required, *self.optional) if name in names}
        given |= {name: Skipped(name) for name in skipped}
        given[CALL] = partial(self.formulas.value, {name: given.get(name) for name in self.formulas.tables})
        try:
            with metered(wording):
                return wording.joined(self._template.generate(given | {_DOLLAR: _dollar_value}))
        except CellFault:
            raise
        except UndefinedError as error:
            if missing := re.fullmatch(r"'(\w+)' is undefined", str(error)):
                raise no_value_yet(missing[1]) from None
            absent = re.search(r"has no (?:attribute|element) (.*)", str(error))
            raise CellFault(
                f"The text looks up {absent[1] if absent else error}, which is not there. Check the "
                "spelling, or give a fallback such as {{ row.name | default('') }}."
            ) from None
        except SecurityError:
            raise CellFault(
                "Text can show values, but cannot change them or look inside Python. Use a python row."
            ) from None
        except Exception as error:  # An author's expression can raise anything.
            if isinstance(error, TypeError) and str(error).endswith("."):
                raise CellFault(str(error)) from None
            raise CellFault(f"The text could not be filled in: {error} ({type(error).__name__})") from None


def _fix(error: TemplateSyntaxError) -> str:
    if "got '='" in (error.message or ""):
        return "To compare two values, write == and not =."
    return "Each {{ needs its }}, each {% if %} its {% endif %}, and a variable's name has no spaces."


def _plain(error: TemplateSyntaxError) -> str:
    return (error.message or "").split(". ")[0].replace("end of print statement", "}}").rstrip(".")
