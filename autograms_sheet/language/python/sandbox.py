"""Runs a cell's code in a Monty worker process: no files, no network, bounded time and memory."""

import ast
import atexit
import copy
import re
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import UTC
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from autograms_sheet.language.clock import current_clock
from autograms_sheet.language.data import weigh
from autograms_sheet.language.faults import CellFault, no_value_yet
from autograms_sheet.language.python.code import Code, variable_of
from autograms_sheet.language.python.formats import restore_formats
from autograms_sheet.language.python.helpers import PRELUDES
from autograms_sheet.language.python.sheet_values import OPERATORS, prelude
from autograms_sheet.util.chance import seed_for

if TYPE_CHECKING:
    from pydantic_monty import Monty

SECONDS = 3
MEGABYTES = 512
_WORKERS = 8

# Lazy sequences would come back from the sandbox as text such as "<map object>". Built-ins are taken before
# the variables are set, because a sheet may well have one named "type" or "list".
_SETTLE = """
_locals_, _iter_, _str_ = locals, iter, str
def _settle_(value, isinstance=isinstance, iter=iter, list=list,
             settled=(str, bytes, list, tuple, dict, set, frozenset)):
    if isinstance(value, settled):
        return value
    try:
        items = iter(value)
    except TypeError:
        return value
    return list(items)
"""

_pool: "Monty | None" = None
_pool_lock = threading.Lock()
_parse_lock = threading.Lock()


def _workers() -> "Monty":
    global _pool
    with _pool_lock:
        if _pool is None:
            from pydantic_monty import Monty

            stack = ExitStack()
            _pool = stack.enter_context(Monty(max_processes=_WORKERS, request_timeout=SECONDS * 5))
            atexit.register(stack.close)
        return _pool


class _FillGaps(ast.NodeTransformer):
    """Rewrites what Monty lacks: `list.append(xs, v)`, `del xs[0]`, `next(x for ...)` and `ValueError(5)`."""

    def __init__(self, variables: frozenset[str]) -> None:
        self._types = {"list", "dict", "set", "str", "tuple"} - variables

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id in self._types and node.attr != "fromkeys":
            return ast.parse(f"lambda o, *a, **k: o.{node.attr}(*a, **k)", mode="eval").body
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("next"), [ast.GeneratorExp() as items, *rest]):
                node.args = [ast.Call(ast.Name("_iter_", ast.Load()), [items], []), *rest]
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call) and (given := node.exc.args):
            reason = given[0] if len(given) == 1 else ast.Tuple(given, ast.Load())
            node.exc.args = [ast.Call(ast.Name("_str_", ast.Load()), [reason], [])]
        return self.generic_visit(node)

    def visit_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        return [
            ast.Assign([target], ast.List([], ast.Load()), lineno=0)
            if isinstance(target.slice, ast.Slice)
            else ast.Expr(ast.Call(ast.Attribute(target.value, "pop", ast.Load()), [target.slice], []))
            for target in node.targets
            if isinstance(target, ast.Subscript)
        ]


@lru_cache(maxsize=4096)
def _program(code: Code, given: frozenset[str]) -> str:
    """The cell's code, made to end with (its value, the variables it set, the objects it was given)."""
    body = _FillGaps(given | code.writes).visit(ast.Module(copy.deepcopy(list(code.statements)), [])).body
    match body[-1:]:
        case [ast.Expr(value)]:
            body, result = body[:-1], ast.unparse(value)
        case [ast.Assign([ast.Name(id=name), *_]) | ast.AugAssign(ast.Name(id=name))] if name in code.writes:
            result = name
        case _:
            result = "None"
    return "\n".join(
        [
            _SETTLE,
            prelude(code) if OPERATORS in code.reads else "",
            *(PRELUDES[name] for name in sorted(code.reads - given) if name in PRELUDES),
            *(f"{name} = _given_[{name!r}]" for name in sorted(given)),
            *(ast.unparse(ast.fix_missing_locations(statement)) for statement in body),
            f"_value_ = ({result})",
            "_names_ = _locals_()",
            f"_set_ = {{_n_: _settle_(_names_[_n_]) for _n_ in {sorted(code.writes)} if _n_ in _names_}}",
            f"(_set_[{result!r}] if {result in code.writes} else _settle_(_value_), _set_, _objects_)",
        ]
    )


def _program_in_turn(code: Code, given: frozenset[str]) -> str:
    """Before Python 3.11.8, ast.parse can fail when two threads are in it."""
    with _parse_lock:
        return _program(code, given)


def _mutable_objects(values: Iterable[Any]) -> list[Any]:
    found: dict[int, Any] = {}
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, list | dict | set | tuple) and id(value) not in found:
            found[id(value)] = value
            pending += value.values() if isinstance(value, dict) else value
    return [value for value in found.values() if not isinstance(value, tuple)]


def _copy_back(result: Any, copies: list[Any], originals: list[Any]) -> Any:
    """Applies the sandbox's changes to the original lists, so that passing by reference works."""
    original_of = {id(twin): original for twin, original in zip(copies, originals, strict=True)}
    done: dict[int, Any] = {}

    def restore(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(restore(item) for item in value)
        if not isinstance(value, list | dict | set):
            return value
        if id(value) not in done:
            target = done[id(value)] = original_of.get(id(value), value)
            if isinstance(value, list):
                target[:] = [restore(item) for item in value]
            else:
                items = {k: restore(v) for k, v in value.items()} if isinstance(value, dict) else set(value)
                target.clear()
                target.update(items)
        return done[id(value)]

    restore(tuple(copies))
    return restore(result)


def read_literal(text: str) -> Any:
    """The value that `text` spells, such as [3, 1]. Raises ValueError if it spells none."""
    try:
        value = ast.literal_eval(text.strip())
        weigh(value)
    except (
        SyntaxError,
        ValueError,
        TypeError,
        RecursionError,
        MemoryError,
        OverflowError,
        CellFault,
    ) as error:
        raise ValueError(f"{text[:40]!r} is not a Python literal") from error
    return value


def explain(error: BaseException) -> CellFault:
    detail = str(error)
    if isinstance(error, NameError) and "'" in detail:
        return no_value_yet(variable_of(detail.split("'")[1]))
    explanations: list[tuple[type[BaseException], str]] = [
        (TimeoutError, f"ran for more than {SECONDS} seconds. Check for a loop that never ends."),
        (MemoryError, f"needed more than {MEGABYTES} MB of memory. Make the text or the list smaller."),
        (RecursionError, "calls itself without end. Give it a case in which it stops."),
        (ZeroDivisionError, "divides by zero. Check the number first, or fill in the row's on error cell."),
        (KeyError, f"looks up {detail}, which is not there. Check the spelling and the letter case."),
        (IndexError, "asks for an item beyond the end of a list. Check the list's length first."),
    ]
    for kind, explanation in explanations:
        if isinstance(error, kind):
            return CellFault(f"The code {explanation} ({type(error).__name__})")
    if isinstance(error, TypeError) and detail.endswith("."):
        return CellFault(detail)
    if isinstance(error, TypeError) and "'str'" in detail and ("'int'" in detail or "'float'" in detail):
        return CellFault(
            f"The code mixes text with a number ({detail}). "
            "Give the row that saves the answer the type number, or convert it with float(...) or str(...)."
        )
    if isinstance(error, TypeError | AttributeError) and "NoneType" in detail:
        return CellFault(
            f"The code uses a value that is empty ({detail}). Test it in a rule first, such as: x is None"
        )
    if isinstance(error, ValueError) and (text := re.search(r"(?:base 10|to float): (.*)", detail)):
        kind_of_number = "a whole number" if "base 10" in detail else "a number"
        return CellFault(
            f"The code needs {kind_of_number}, but {text[1][:80]} is not one. To get a number from the user, "
            "use an ask row with a type."
        )
    return CellFault(f"The code failed: {detail} ({type(error).__name__})")


def run_in_sandbox(
    code: Code, variables: Mapping[str, Any], tables: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Gives the code's value and the variables it set. Lists among `variables` change in place."""
    import pydantic_monty as monty

    originals = _mutable_objects(variables.values())
    clock = current_clock()
    moment = clock.aware(clock.instant())
    offset = moment.utcoffset()
    try:
        with _workers().checkout(
            limits={"max_feed_duration_secs": SECONDS, "max_memory": MEGABYTES * 2**20},
            os_policy={
                "timezone": {"offset_seconds": int(offset.total_seconds()) if offset else 0},
                "datetime": "system" if clock.is_real else moment.astimezone(UTC),
                "random_start": {"seed": seed_for(code.source)} if "random" in code.reads else "system",
                "sleep": "zero",
            },
        ) as session:
            value, assigned, copies = session.feed_run(
                _program_in_turn(code, frozenset({*variables, *tables})),
                inputs={"_given_": {**tables, **variables}, "_objects_": originals},
                external_lookup={"_literal_eval_": read_literal},
                print_callback=lambda _stream, _text: None,
            )
    except monty.MontyCrashedError as error:
        raise explain(TimeoutError() if error.timed_out else MemoryError()) from None
    except monty.MontyError as error:
        raise explain(error.exception()) from None
    except RecursionError:
        raise CellFault("This code is too deeply nested. Split it over several rows.") from None
    for result in (value, assigned, copies):
        weigh(result)
    if OPERATORS in code.reads:
        twins = zip(copies, originals, strict=True)
        value, assigned = restore_formats(code, {**tables, **variables}, (value, assigned), twins)
    return _copy_back((value, assigned), copies, originals)  # type: ignore[no-any-return]
