"""The functions of XPath and of ODK that need nothing but their arguments."""

import re
from collections.abc import Callable
from dataclasses import replace
from inspect import signature

from autograms_sheet.authoring.xlsform import values as v
from autograms_sheet.authoring.xlsform.values import Value
from autograms_sheet.authoring.xlsform.xpath import Unsupported

_CONVERT = {"t": v.as_text, "n": v.as_number, "d": v.as_date, "b": v.as_boolean}
# By name and kinds of argument: the formula, and its kind. A "?" marks one that can fail.
_TEMPLATES = {
    ("today", ""): ("TODAY()", "date"),
    ("now", ""): ("NOW()", "date"),
    ("random", ""): ("RAND()", "number"),
    ("pi", ""): ("PI()", "number"),
    ("int", "n"): ("TRUNC({})", "number"),
    ("floor", "n"): ("INT({})", "number"),
    ("ceiling", "n"): ("(-INT(-({})))", "number"),
    ("round", "n"): ("ROUND({}, 0)", "number"),
    ("round", "nn"): ("ROUND({}, {})", "number"),
    ("pow", "nn"): ("POWER({}, {})", "number?"),
    ("exp10", "n"): ("POWER(10, {})", "number?"),
    ("log", "n"): ("LN({})", "number?"),
    ("atan2", "nn"): ("ATAN2({1}, {0})", "number?"),
    **{(name, "n"): (f"{name.upper()}({{}})", "number") for name in ("abs", "sin", "cos", "tan", "atan")},
    **{
        (name, "n"): (f"{name.upper()}({{}})", "number?") for name in ("sqrt", "exp", "log10", "asin", "acos")
    },
    ("string-length", "t"): ("LEN({})", "number"),
    ("normalize-space", "t"): ("TRIM({})", "text"),
    ("contains", "tt"): ("ISNUMBER(FIND({1}, {0}))", "boolean"),
    ("starts-with", "tt"): ("EXACT(LEFT({0}, LEN({1})), {1})", "boolean"),
    ("ends-with", "tt"): ("EXACT(RIGHT({0}, LEN({1})), {1})", "boolean"),
    ("substring-before", "tt"): ("TEXTBEFORE({}, {})", "text?"),
    ("substring-after", "tt"): ("TEXTAFTER({}, {})", "text?"),
    ("decimal-time", "d"): ("N(MOD({}, 1))", "number"),
}
_DATE_PARTS = {
    **{"Y": "yyyy", "y": "yy", "m": "mm", "n": "m", "b": "mmm", "d": "dd", "e": "d", "a": "ddd"},
    **{"H": "hh", "h": "h", "S": "ss"},
}


def _constant(value: Value, of: str) -> str:
    if value.constant is None:
        raise Unsupported(f"{of}() is given something that changes where Excel needs fixed text")
    return value.constant


def _concat(*parts: Value) -> Value:
    return v.made(f"CONCAT({', '.join(['{}'] * len(parts))})", "text", *map(v.as_text, parts))


def _format_date(moment: Value, pattern: Value) -> Value:
    day, pieces = v.as_date(moment), []
    for at, piece in enumerate(re.split("%(.)", _constant(pattern, "format-date"))):
        if at % 2 and piece not in (*_DATE_PARTS, "M"):
            raise Unsupported(f"Excel has no equal of %{piece} in a date")
        if at % 2:
            template = f'TEXT({{}}, "{_DATE_PARTS[piece]}")' if piece != "M" else 'TEXT(MINUTE({}), "00")'
            pieces.append(v.made(template, "text", day))
        elif piece:
            pieces.append(v.text_constant(piece))
    return v.settled(v.operated("&", "text", v.JOIN, *pieces or [v.BLANK]))


def _substr(text: Value, *places: Value) -> Value:
    text = v.as_text(text)
    length = v.made("LEN({})", "number", text)
    start, end = (
        v.calculated("+", length, each) if each.formula.startswith("-") else v.as_number(each)
        for each in (*places, length)[:2]
    )
    return v.settled(v.made("MID({0}, {1} + 1, {2} - ({1}))", "text", text, start, end, may_fail=True))


def _translate(text: Value, old: Value, new: Value) -> Value:
    text, letters, others = v.as_text(text), _constant(old, "translate"), _constant(new, "translate")
    for at, letter in enumerate(letters):
        if (other := others[at : at + 1]) and other in letters[at + 1 :]:
            raise Unsupported("translate() swaps letters, which SUBSTITUTE cannot")
        text = v.made("SUBSTITUTE({}, {}, {})", "text", text, v.text_constant(letter), v.text_constant(other))
    return text


def _selected(answer: Value, name: Value) -> Value:
    if answer.kind == "choice":
        return v.compared("=", answer, name)
    if answer.options and name.constant in answer.options.labels:
        return Value(f"ISNUMBER(XMATCH({answer.options.labels[name.constant]}, {answer.formula}))", "boolean")
    texts = (replace(each, formula=each.within(v.JOIN)) for each in (v.as_text(answer), v.as_text(name)))
    return v.made('ISNUMBER(FIND(" " & {1} & " ", " " & {0} & " "))', "boolean", *texts)


def _words(answer: Value) -> Value:
    return v.made('TEXTSPLIT({}, " ")', "text", v.as_text(answer), may_fail=True)


def _count_selected(answer: Value) -> Value:
    items = answer if answer.kind == "choices" else _words(answer)
    return Value(f"IF({v.is_blank(answer).formula}, 0, COUNTA({items.formula}))", "number")


def _over(function: str, *parts: Value) -> Value:
    """SUM, MIN or MAX. Blanks among a repeat's answers are passed over."""
    convert = v.as_date if all(each.kind == "date" for each in parts) else v.as_number
    numbers = [
        (each if each.kind in ("number", "date") else v.settled(convert(each)))
        if each.is_many
        else convert(each)
        for each in parts
    ]
    numbers = [replace(each, blanks=()) if each.is_many else each for each in numbers]
    result = v.made(f"{function}({', '.join(['{}'] * len(parts))})", numbers[0].kind, *numbers)
    if not all(each.is_many for each in parts) or (function == "SUM" and numbers[0].formula.isidentifier()):
        return result
    # With no pass at all, the list is one "", which Excel would refuse.
    none = "0" if function == "SUM" else '""'
    result = v.made(f"IF(COUNT({{}}) = 0, {none}, {{}})", result.kind, numbers[0], result)
    return replace(result, may_be_empty=function != "SUM")


def _join(separator: Value, *parts: Value) -> Value:
    template = f"TEXTJOIN({{}}, TRUE, {', '.join(['{}'] * len(parts))})"
    return v.made(template, "text", *map(v.as_text, (separator, *parts)))


def count_filled(items: Value) -> Value:
    return Value(f"SUM(IF({v.is_blank(items).formula}, 0, 1))", "number")


# These take all the rows or passes at once. Any other function is given the first.
OVER_MANY: dict[str, Callable[..., Value]] = {
    "sum": lambda items: _over("SUM", items),
    "min": lambda first, *rest: _over("MIN", first, *rest),
    "max": lambda first, *rest: _over("MAX", first, *rest),
    "join": lambda separator, first, *rest: _join(separator, first, *rest),
    "concat": lambda first, *rest: _concat(first, *rest),
    "count-non-empty": count_filled,
}
_OTHERS: dict[str, Callable[..., Value]] = {
    "true": lambda: v.TRUE,
    "false": lambda: v.FALSE,
    "not": lambda test: v.negated(v.as_boolean(test)),
    "boolean": v.as_boolean,
    "boolean-from-string": lambda text: v.joined(
        "OR", [v.compared("=", v.as_text(text), v.text_constant(each)) for each in ("true", "1")]
    ),
    "string": v.as_text,
    **dict.fromkeys(("number", "decimal-date-time"), v.as_number),
    **dict.fromkeys(("date", "date-time"), v.as_date),
    **dict.fromkeys(("format-date", "format-date-time"), _format_date),
    "once": lambda value: value,
    "if": lambda test, one, other: v.chosen(v.as_boolean(test), one, other),
    "coalesce": lambda one, other: v.chosen(v.is_blank(one), other, one),
    "substr": lambda text, start, *end: _substr(text, start, *end),
    "translate": _translate,
    "selected": _selected,
    "count-selected": _count_selected,
    "selected-at": lambda answer, at: v.settled(
        v.made("INDEX({}, 1, {} + 1)", "text", _words(answer), v.as_number(at))
    ),
}


def called(name: str, arguments: list[Value]) -> Value:
    wrong_count = Unsupported(f"{name}() does not take {len(arguments)} arguments")
    if function := OVER_MANY.get(name) or _OTHERS.get(name):
        try:
            signature(function).bind(*arguments)
        except TypeError:
            raise wrong_count from None
        return function(*arguments)
    for (known, kinds), (template, kind) in _TEMPLATES.items():
        if known == name and len(kinds) == len(arguments):
            parts = (_CONVERT[each](argument) for each, argument in zip(kinds, arguments, strict=True))
            return v.made(template, kind.rstrip("?"), *parts, may_fail=kind.endswith("?"))
    is_known = any(known == name for known, _ in _TEMPLATES)
    raise wrong_count if is_known else Unsupported(f"Excel has no equal of {name}()")
