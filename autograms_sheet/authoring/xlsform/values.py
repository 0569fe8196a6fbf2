"""Pieces of Excel formula that mean what their XPath does.

XPath converts between text and numbers by itself, and a sum with a blank in it is blank, never zero. Excel
does neither, so each piece knows its kind and what can make it blank.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from autograms_sheet.authoring.xlsform.xpath import Unsupported

COMPARISON, JOIN, SUM, PRODUCT, ATOM = range(5)
_EPOCH = "DATE(1970, 1, 1)"
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)")
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:T(\d\d):(\d\d).*)?")
_TIME = re.compile(r"(\d\d?):(\d\d)(?::.*)?")


@dataclass(frozen=True)
class Options:
    """How the labels that a select saves lead back to the names that XPath sees.

    `lookup` has a {} for the label, and `reverse` one for the name. `labels` has each name's label as a
    constant, where one tells the other.
    """

    lookup: str
    reverse: str
    kind: str
    labels: dict[str, str]


@dataclass(frozen=True)
class Value:
    """`kind` is text, number, boolean, date, time, choice or choices.

    It is blank if any of the variables in `blanks` is, or if it `may_fail` and does. One that `may_be_empty`
    gives "" by itself. One that `is_many` has a value for each row of a table, or each pass of a repeat.
    A test keeps its `terms` and the `joiner` between them, so that a larger one can be written plainly.
    """

    formula: str
    kind: str
    level: int = ATOM
    blanks: tuple[str, ...] = ()
    may_fail: bool = False
    may_be_empty: bool = False
    is_many: bool = False
    is_typed: bool = False
    constant: str | None = None
    options: Options | None = None
    joiner: str = ""
    terms: tuple["Value", ...] = ()

    def within(self, level: int) -> str:
        return self.formula if self.level >= level else f"({self.formula})"


def quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))


def text_constant(text: str) -> Value:
    return Value(quoted(text), "text", constant=text)


def number_constant(text: str) -> Value:
    plain = f"{float(text):.15g}".upper()
    return Value(plain, "number", constant=plain)


BLANK, TRUE, FALSE = text_constant(""), Value("TRUE", "boolean"), Value("FALSE", "boolean")


def made(template: str, kind: str, *parts: Value, level: int = ATOM, may_fail: bool = False) -> Value:
    """A piece that is blank when any of its parts is."""
    return Value(
        template.format(*(part.formula for part in parts)),
        kind,
        level,
        tuple(dict.fromkeys(name for part in parts for name in part.blanks)),
        may_fail or any(part.may_fail for part in parts),
        is_many=any(part.is_many for part in parts),
    )


def operated(operator: str, kind: str, level: int, *parts: Value) -> Value:
    pieces = [part.within(level + bool(at)) for at, part in enumerate(parts)]
    return replace(made("", kind, *parts, level=level), formula=f" {operator} ".join(pieces))


def joined(function: str, parts: Sequence[Value]) -> Value:
    """AND or OR. For many rows at once, these would give one answer, so sums take their place."""
    neutral, decisive = (TRUE, FALSE) if function == "AND" else (FALSE, TRUE)
    terms = (term for part in parts for term in (part.terms if part.joiner == function else [part]))
    parts = list({term.formula: term for term in terms if term != neutral}.values())
    if decisive in parts or len(parts) < 2:
        return decisive if decisive in parts else next(iter(parts), neutral)
    if any(part.is_many for part in parts):
        if function == "AND":
            return operated("*", "boolean", PRODUCT, *parts)
        return made("{} > 0", "boolean", operated("+", "number", SUM, *parts), level=COMPARISON)
    formula = f"{function}({', '.join(part.formula for part in parts)})"
    return Value(formula, "boolean", joiner=function, terms=tuple(parts))


def negated(test: Value) -> Value:
    if test in (TRUE, FALSE) or test.joiner == "NOT":
        return test.terms[0] if test.terms else FALSE if test == TRUE else TRUE
    if test.joiner == "=":
        return operated("<>", "boolean", COMPARISON, *test.terms)
    return replace(made("NOT({})", "boolean", test), joiner="NOT", terms=(test,))


def _same(left: Value, right: Value) -> Value:
    terms = tuple(replace(each, blanks=()) for each in (left, right))
    return replace(operated("=", "boolean", COMPARISON, *terms), joiner="=", terms=terms)


def _tests(value: Value, operator: str) -> list[Value]:
    return [
        Value(f'{name} {operator} ""', "boolean", COMPARISON, is_many=value.is_many) for name in value.blanks
    ]


def settled(value: Value) -> Value:
    """The piece as a result, which is "" where XPath's is blank."""
    formula = value.formula
    if value.blanks:
        formula = f'IF({joined("OR", _tests(value, "=")).formula}, "", {formula})'
    if value.may_fail:
        formula = f'IFERROR({formula}, "")'
    if formula == value.formula:
        return value
    return replace(value, formula=formula, level=ATOM, blanks=(), may_fail=False, may_be_empty=True)


def decided(test: Value) -> Value:
    """A test on something blank does not hold."""
    plain = replace(test, blanks=(), may_fail=False)
    if test.may_fail:
        plain = made("IFERROR({}, FALSE)", "boolean", plain)
    return joined("AND", [*_tests(test, "<>"), plain])


def as_names(value: Value) -> Value:
    """A select's answer as XPath has it: the name, or the names with spaces between."""
    if not value.options:
        return value
    lookup = value.options.lookup.replace("{}", value.formula)
    if value.kind == "choices":
        return Value(f'TEXTJOIN(" ", TRUE, {lookup})', "text")
    return Value(lookup, value.options.kind, may_be_empty=True, is_many=value.is_many)


def as_text(value: Value) -> Value:
    value = as_names(value)
    if value.constant is not None:
        return text_constant(value.constant)
    if value.kind == "boolean":
        return made('IF({}, "true", "false")', "text", value)
    if value.kind in ("date", "time"):
        code = "yyyy-mm-dd" if value.kind == "date" else "hh:mm:ss"
        return settled(made(f'TEXT({{}}, "{code}")', "text", _strict(value)))
    if value.blanks == (value.formula,):
        value = replace(value, blanks=())
    return settled(value) if value.kind == "text" else operated("&", "text", JOIN, settled(value), BLANK)


def _strict(value: Value) -> Value:
    """Fails where it was "", which Excel would take to be greater than any number."""
    return made("({} + 0)", value.kind, value, may_fail=True) if value.may_be_empty else value


def as_number(value: Value) -> Value:
    value = _strict(value) if (value := as_names(value)).kind != "text" else value
    if value.kind == "number":
        return value
    if value.constant is not None and _NUMBER.fullmatch(value.constant.strip()):
        return number_constant(value.constant)
    if value.kind == "boolean":
        return made("IF({}, 1, 0)", "number", value)
    if value.kind == "date" or _DATE.fullmatch(value.constant or ""):
        return made(f"N({{}} - {_EPOCH})", "number", as_date(value))
    if value.kind == "time":
        return made("N({})", "number", value)
    return made("VALUE({})", "number", operated("&", "text", JOIN, as_text(value), BLANK), may_fail=True)


def as_date(value: Value) -> Value:
    value = as_names(value)
    if value.kind in ("date", "time"):
        return _strict(value)
    if value.kind == "number":
        return operated("+", "date", SUM, Value(_EPOCH, "date"), _strict(value))
    if value.constant is None:
        return made("DATEVALUE(LEFT({}, 10))", "date", as_text(value), may_fail=True)
    if clock := _TIME.fullmatch(value.constant):
        return Value(f"TIME({int(clock[1])}, {int(clock[2])}, 0)", "time")
    try:
        day = date.fromisoformat(value.constant[:10])
    except ValueError:
        raise Unsupported(f'"{value.constant}" is not a date such as 2027-03-04') from None
    formula = f"DATE({day.year}, {day.month}, {day.day})"
    if (moment := _DATE.fullmatch(value.constant)) and moment[4]:
        return Value(f"{formula} + TIME({int(moment[4])}, {int(moment[5])}, 0)", "date", SUM)
    return Value(formula, "date")


def as_boolean(value: Value) -> Value:
    if value.kind == "boolean":
        return made("{} = TRUE", "boolean", value, level=COMPARISON) if value.may_be_empty else value
    # A question counts as true once it is answered, even with 0.
    if value.kind == "number" and not value.formula.isidentifier():
        return decided(operated("<>", "boolean", COMPARISON, _strict(value), number_constant("0")))
    return negated(is_blank(value))


def is_blank(value: Value) -> Value:
    if value.constant is not None:
        return FALSE if value.constant else TRUE
    if value.kind == "choices":
        return _same(Value(f"CONCAT({value.formula})", "text"), BLANK)
    plain = replace(value, blanks=()) if value.blanks == (value.formula,) else settled(value)
    return _same(plain, BLANK)


def _is_answer(value: Value) -> bool:
    is_plain = value.kind == "text" or value.options or value.blanks == (value.formula,)
    return bool(is_plain) and value.constant is None


def _equal(left: Value, right: Value) -> Value:
    if left.constant is not None and right.constant is None:
        left, right = right, left
    kinds = {left.kind, right.kind}
    if right.constant == "":
        return is_blank(left)
    if left.kind == "choice" and left.options and right.constant in left.options.labels:
        label = Value(left.options.labels[right.constant], "text")
        # To Excel, a blank equals both of these.
        if label.formula in ("0", "FALSE"):
            left, label = replace(left, formula=f'{left.formula} & ""'), text_constant(label.formula)
        return _same(left, label)
    if "boolean" in kinds:
        if right.constant is not None:
            return as_boolean(left) if right.constant in ("1", "true") else negated(as_boolean(left))
        return operated("=", "boolean", COMPARISON, as_boolean(left), as_boolean(right))
    # Two answers are compared as text, so that two blanks are equal.
    are_answers = all(_is_answer(each) for each in (left, right))
    left, right = as_names(left), as_names(right)
    is_word = right.constant is not None and not _NUMBER.match(right.constant)
    if {left.kind, right.kind} != {"text"} and not is_word and not are_answers:
        return _ordered("=", left, right)
    if left.is_typed or right.is_typed:
        return made("EXACT({}, {})", "boolean", as_text(left), as_text(right))
    return _same(as_text(left), as_text(right))


def _ordered(operator: str, left: Value, right: Value) -> Value:
    kinds = {left.kind, right.kind}
    convert = as_date if kinds & {"date", "time"} and "number" not in kinds else as_number
    return decided(operated(operator, "boolean", COMPARISON, convert(left), convert(right)))


def compared(operator: str, left: Value, right: Value) -> Value:
    if operator not in ("=", "!="):
        return FALSE if "" in (left.constant, right.constant) else _ordered(operator, left, right)
    test = _equal(left, right)
    return test if operator == "=" else negated(test)


def calculated(operator: str, left: Value, right: Value) -> Value:
    if operator in "+-" and left.kind == "date":
        other = as_date(right) if right.kind == "date" and operator == "-" else as_number(right)
        result = operated(operator, "date", SUM, _strict(left), other)
        return made("N({})", "number", result) if other.kind == "date" else result
    left, right = as_number(left), as_number(right)
    may_fail = operator in ("div", "mod") and right.constant in (None, "0")
    if operator == "mod":
        # XPath's remainder has the sign of the first number, and Excel's that of the second.
        return made(
            "SIGN({0}) * MOD(ABS({0}), ABS({1}))", "number", left, right, level=PRODUCT, may_fail=may_fail
        )
    result = operated(
        operator.replace("div", "/"), "number", SUM if operator in "+-" else PRODUCT, left, right
    )
    return replace(result, may_fail=result.may_fail or may_fail)


def chosen(test: Value, *results: Value) -> Value:
    """IF, with two results of one kind."""
    values = [as_names(each) for each in results]
    kinds = {each.kind for each in values if each.constant != ""} or {"text"}
    values = [settled(each if len(kinds) == 1 else as_text(each)) for each in values]
    result = made("IF({}, {}, {})", kinds.pop() if len(kinds) == 1 else "text", test, *values)
    return replace(result, may_be_empty=any(each.may_be_empty or each.constant == "" for each in values))
