"""Gives text and Python the calculator's results that they read. A formula gets its own."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, MutableMapping
from typing import Any, Protocol, TypeVar

from autograms_sheet.engine.limits import Spent
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.language.faults import CellFault, no_value_yet
from autograms_sheet.language.formula import FormulaError, Scope
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.template.text import Text
from autograms_sheet.problems import Address, RunError

T = TypeVar("T")


class _Turn(Protocol):
    graph: Graph
    variables: MutableMapping[str, Any]
    spent: Spent

    def tables(self, node: Node) -> Mapping[str, Any]: ...


class _Calculated(dict[str, Any]):
    """Variables among which the results are already."""


def _names_read(used: Code | Text) -> Collection[str]:
    if isinstance(used, Text):
        return used.required | used.optional
    steps = [step for _, step in used.steps] or [used]
    return {name for step in steps if not step.formula for name in step.reads}


def needs_results(graph: Graph, node: Node, used: Code | Text, extra: Mapping[str, Any] | None) -> bool:
    names = graph.calculators[node.namespace].names
    return bool(names) and not isinstance(extra, _Calculated) and not names.isdisjoint(_names_read(used))


async def with_results(
    run: Callable[..., Awaitable[T]],
    turn: _Turn,
    node: Node,
    used: Code | Text,
    at: Address | str,
    extra: Mapping[str, Any] | None,
) -> T:
    """`run` is the turn's `evaluate` or `render`. A result that fails matters only if it is then read."""
    calculator, started = turn.graph.calculators[node.namespace], time.monotonic()
    tables = turn.graph.namespaces[node.namespace].tables
    scope = Scope({**turn.variables, **(extra or {})}, tables, turn.tables(node))
    address = node.address(at) if isinstance(at, str) else at
    try:
        values, faults = await asyncio.to_thread(
            calculator.values, _names_read(used), scope, for_text=isinstance(used, Text)
        )
    except CellFault as refused:
        raise RunError(refused.message, address) from None
    finally:
        turn.spent.add_code_time(node, time.monotonic() - started)
    for name, fault in sorted(faults.items()) if isinstance(used, Text) else ():
        assert isinstance(used, Text)
        # Text may allow for a name that is not set, but an error must not pass for that, or for "no".
        if name in used.optional and isinstance(fault, FormulaError):
            raise RunError(fault.message, address)
        if name in used.required and used.jinja:
            from jinja2 import StrictUndefined

            values[name] = StrictUndefined(name=name)
    try:
        return await run(node, used, at, _Calculated({**values, **(extra or {})}))
    except RunError as error:
        causes = {no_value_yet(name).message: fault.message for name, fault in faults.items()}
        raise RunError(causes[error.message], address) if error.message in causes else error from None
