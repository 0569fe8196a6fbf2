"""Jinja's sandbox stops access to Python, but not `'a' * 10**10`. This adds limits on time and size."""

import random
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, timedelta
from datetime import time as time_of_day
from functools import wraps
from typing import Any

from jinja2 import StrictUndefined, Undefined, pass_context
from jinja2.filters import do_default, do_round, make_attrgetter
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.tests import TESTS
from jinja2.utils import Namespace

from autograms_sheet.language import clock
from autograms_sheet.language.data import MAX_INTEGER_BITS, MAX_WEIGHT, as_text, weigh
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python import operators
from autograms_sheet.language.template.markup import Own
from autograms_sheet.language.template.wording import Wording
from autograms_sheet.util.chance import seed_for

_SECONDS = 2
_FILTERS = """
    abs batch capitalize center count d default dictsort e escape first float format groupby indent int items
    join last length list lower map max min random reject rejectattr replace reverse round select selectattr
    sort string sum title tojson trim truncate unique upper urlencode wordcount
    """.split()  # noqa: SIM905
_METHODS = """
    capitalize count endswith format get index isdigit items join keys lower lstrip replace rstrip split
    splitlines startswith strip title upper values zfill
    """.split()  # noqa: SIM905
# What can make a result far larger than its inputs is measured before it runs.
_MULTIPLIES = {"batch", "center", "indent", "join", "replace", "tojson", "zfill"}
_FORMATS = {"format", "strftime"}
_ON_TEXT = {
    "capitalize",
    "center",
    "e",
    "escape",
    "indent",
    "lower",
    "replace",
    "title",
    "trim",
    "truncate",
    "upper",
}
_SUMS = {
    "+": operators.add, "-": operators.sub, "*": operators.mul, "/": operators.div, "//": operators.floordiv,
    "%": operators.mod, "**": operators.power,
}  # fmt: skip
_HUGE_WIDTH = re.compile(r"%[^a-zA-Z%]*(\d{4}|\*)|\)[^a-zA-Z%]*\d{4}|\{[^{}]*(\d{4}|\{)")


@dataclass
class _Meter:
    deadline: float
    wording: Wording
    left: int = MAX_WEIGHT


_meter: ContextVar[_Meter] = ContextVar("meter")


@contextmanager
def metered(wording: Wording) -> Iterator[None]:
    token = _meter.set(_Meter(time.monotonic() + _SECONDS, wording))
    try:
        yield
    finally:
        _meter.reset(token)


def current_wording() -> Wording:
    return _meter.get().wording


def _text(value: Any) -> str:
    return str(value) if isinstance(value, Undefined) else current_wording()(value)


def _either(in_sheet: Callable[..., Any], in_python: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any, **keywords: Any) -> Any:
        is_python = current_wording().locale is None or any(isinstance(each, Undefined) for each in arguments)
        return (in_python if is_python else in_sheet)(*arguments, **keywords)

    return run


class _Quoted(str):
    """What the author has spelt out as text, and so means to join or repeat."""


def _afford(size: float) -> None:
    meter = _meter.get()
    if size > meter.left or time.monotonic() > meter.deadline:
        raise CellFault("The text is too large, or takes too long to fill in. Make it repeat less.")


def _spend(size: int) -> None:
    _afford(size)
    _meter.get().left -= size


def _charged(value: Any) -> Any:
    if isinstance(value, Iterator | type({}.keys()) | type({}.values()) | type({}.items())):
        value = list(value)
    if not isinstance(value, Undefined | Namespace | range):
        _spend(weigh(value))
    return value


def _check_before(name: str, subject: Any, arguments: Iterable[Any]) -> None:
    if name == "round":
        places = list(arguments)[not isinstance(subject, int | float | str) :]  # A function has no subject.
        _afford(max((abs(each) * 100_000 for each in places if isinstance(each, int)), default=0))
    elif name in _FORMATS or name in _MULTIPLIES:
        values = [each for each in (subject, *arguments) if not isinstance(each, Undefined)]
        values = [list(each) if isinstance(each, range) else each for each in values]
        if name in _FORMATS:
            pattern = next((each for each in values if isinstance(each, str)), "")
            _afford(MAX_WEIGHT + 1 if _HUGE_WIDTH.search(pattern) else 0)
        sizes = sorted(abs(v) if isinstance(v, int) and name in _MULTIPLIES else weigh(v) for v in values)
        _afford(sizes[-1] * sizes[-2] if len(sizes) > 1 else 0)


def _metered_filter(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    # Taking the context also stops Jinja from running the filter while it compiles.
    @pass_context
    def run(context: Context, subject: Any, *arguments: Any, **keywords: Any) -> Any:
        if name in _ON_TEXT:
            subject = _text(subject)
        _check_before(name, subject, (*arguments, *keywords.values()))
        return _charged(context.call(original, subject, *arguments, **keywords))

    return run


@pass_context
def _each(_context: Context, items: Iterable[Any], cost: int) -> Iterator[Any]:
    for item in items:
        _spend(cost)
        yield item


@pass_context
def _finalize(_context: Context, value: Any) -> str:
    if isinstance(value, Own):
        return value
    if callable(value) and not isinstance(value, Undefined):
        name = getattr(value, "__name__", "name")
        raise CellFault(f'"{name}" has no value to show. If you mean the function, add brackets: {name}()')
    text = _text(current_wording().shown(_charged(value)))
    _spend(len(text))
    return text


def _join(items: Iterable[Any], d: str = "", attribute: str | int | None = None) -> str:
    """Jinja's join, but each item looks as it does alone. The parameters keep Jinja's names."""
    picked = items if attribute is None else map(make_attrgetter(ENVIRONMENT, attribute), items)
    return as_text(d).join(map(_text, map(current_wording().shown, picked)))


def _sum(items: Iterable[Any], attribute: str | int | None = None, start: Any = 0) -> Any:
    picked = items if attribute is None else map(make_attrgetter(ENVIRONMENT, attribute), items)
    # With a list for a start, it could join lists unmetered.
    return _either(operators.total, sum)(picked, start + 0)


def _round(value: Any, precision: int = 0, method: str = "common") -> Any:
    if method == "common":
        return operators.rounded(value, precision)
    scale = 10**precision
    whole = do_round(float(operators.mul(value, scale)), 0, method)  # type: ignore[arg-type]
    # Adding the difference keeps an amount of money one.
    return operators.add(value * 0, operators.div(whole, scale))


def _random(items: Any) -> Any:
    return random.Random(seed_for("text")).choice(items) if len(items) else ""


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    is_blank = value is None and current_wording().locale is not None
    return do_default(value, default_value, boolean or is_blank)


def _test(sign: str) -> Callable[..., Any]:
    if sign == "in":
        return _either(operators.within, lambda item, items: item in items)
    return _either(lambda a, b: operators.compare(a, sign, b), TESTS[sign])  # type: ignore[arg-type]


class _Missing(StrictUndefined):
    """Showing a variable that has no value is an error, but `{% if name %}` may ask."""

    def __bool__(self) -> bool:  # type: ignore[override]
        return False


class Skipped(Undefined):
    """An optional answer that was not given. It shows as nothing, takes a `default`, and equals None."""

    def __init__(self, name: str) -> None:
        hint = f'"{name}" was skipped, so it has no value to work with. Put that part in {{% if {name} %}}.'
        super().__init__(hint, exc=CellFault)  # type: ignore[arg-type]

    def __eq__(self, other: object) -> bool:
        return other is None or isinstance(other, Skipped)

    def __hash__(self) -> int:
        return hash(None)


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(_SUMS)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        is_open = isinstance(obj, date | time_of_day | timedelta | LoopContext | Namespace | tuple)
        return (is_open or attr in _METHODS) and super().is_safe_attribute(obj, attr, value)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A column named "items" or "values" wins over the method of that name.
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        found = super().getattr(obj, attribute)
        if isinstance(found, Undefined) and isinstance(obj, dict | list):
            with suppress(KeyError):
                return operators.column(obj, attribute)
        return found

    def call(self, context: Context, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        method = getattr(function, "__wrapped__", function)
        given = [value for word, value in keywords.items() if word not in ("_loop_vars", "_block_vars")]
        owner = getattr(method, "__self__", None)
        _check_before(getattr(method, "__name__", ""), owner, (*arguments, *given))
        return _charged(super().call(context, function, *arguments, **keywords))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            _afford(MAX_WEIGHT * (left.bit_length() - 1) * right // MAX_INTEGER_BITS)
        elif operator == "*" and isinstance(left, int) != isinstance(right, int):
            count, repeated = (left, right) if isinstance(left, int) else (right, left)
            _afford(0 if isinstance(repeated, Undefined) else count * weigh(repeated))
        elif operator == "%" and isinstance(left, str):
            _check_before("format", left, [right])
        if isinstance(left, _Quoted) or isinstance(right, _Quoted):
            result = self.binop_table[operator](left, right)
            return _charged(_Quoted(result) if isinstance(result, str) else result)
        return _charged(_either(_SUMS[operator], self.binop_table[operator])(left, right))


ENVIRONMENT = _Environment(
    undefined=_Missing, finalize=_finalize, optimized=False, keep_trailing_newline=True
)
ENVIRONMENT.tests["none"] = lambda value: value is None or isinstance(value, Skipped)
_TESTS = {TESTS[sign]: _test(sign) for sign in ("==", "!=", "<", "<=", ">", ">=", "in")}
ENVIRONMENT.tests |= {name: _TESTS[test] for name, test in TESTS.items() if test in _TESTS}
ENVIRONMENT.filters |= {"d": _default, "default": _default, "random": _random}
ENVIRONMENT.filters |= {"join": _join, "string": _text, "sum": _sum, "round": _either(_round, do_round)}
ENVIRONMENT.filters = {name: _metered_filter(name, ENVIRONMENT.filters[name]) for name in _FILTERS} | {
    "?charged": pass_context(lambda _context, value: _charged(value)),
    "?each": _each,
    "?own": pass_context(lambda _context, text: Own(text)),
    "?quoted": pass_context(lambda _context, text: _Quoted(text) if isinstance(text, str) else text),
    "?test": pass_context(lambda _context, a, sign, b: _TESTS[TESTS[sign]](a, b)),
    "?spelt": pass_context(lambda _context, *given: _either(operators.spelt, lambda reply, _: reply)(*given)),
}
ENVIRONMENT.globals = {name: ENVIRONMENT.globals[name] for name in ("range", "namespace")} | {
    function.__name__: function for function in (len, min, max, abs, int, float, str, sorted)
}
ENVIRONMENT.globals |= {"sum": _sum, "round": wraps(round)(_either(operators.rounded, round))}
ENVIRONMENT.globals |= {"today": clock.today, "now": clock.now}
