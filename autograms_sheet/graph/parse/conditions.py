"""Decides whether a condition is a rule, words or otherwise, and warns where that might surprise."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.graph.vocabulary import Vocabulary
from autograms_sheet.language.expressions.choosing import is_function
from autograms_sheet.language.expressions.read import functions_called, read_rule
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import FUNCTIONS
from autograms_sheet.language.normalize import respell
from autograms_sheet.language.python.code import Code, parse_expression, variable_of
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.problems import Address, Problems, closest, did_you_mean, fold

_OTHERWISE = ("otherwise", "else", "default")
_QUOTED = re.compile(r"""["“”]([^"“”]*)["“”]|['‘’]((?:[^'‘’]|(?<=\w)['’](?=\w))*)['‘’]""")
_WORD = re.compile(r"[^\W\d]\w*")
_BARE_DATE = re.compile(r"[<>=]\s*(\d{4}-\d\d?-\d\d?|\d\d?/\d\d?/\d{4})\b(?!['\"’”])")
_NOT_TEXT = {
    "yes/no": "True or False",
    "integer": "a number with no quotes",
    "number": "a number with no quotes",
    "money": "a number with no quotes",
    "date": "a date such as date(2026, 12, 31)",
    "time": "a time such as time(17, 30)",
}
_AS_WORDS = "If you mean it as words, put quotes around the whole condition."


class Reading(NamedTuple):
    """A faulty rule has the kind RULE and no `rule`."""

    kind: BranchKind
    text: str
    rule: Code | None = None


def bare_variable(code: Code) -> str | None:
    """The `x` of a condition that is just `x` or `not x`."""
    match None if code.formula else code.expression:
        case ast.Name(id=name) | ast.UnaryOp(ast.Not(), ast.Name(id=name)):
            return name
    return None


def _parsed(text: str) -> Code | None:
    try:
        return parse_expression(text)
    except CellFault:
        return None


def _is_rule(code: Code | None, vocabulary: Vocabulary) -> bool:
    if code is None or vocabulary.unknown(code):
        return False
    bare = bare_variable(code)
    if bare and variable_of(bare) == bare:
        return bare in vocabulary.variables.can_be_yes_no
    return any(map(vocabulary.is_sheets_own, code.reads))


def _is_one_typo(written: str, meant: str) -> bool:
    """One letter added, dropped or changed, or two swapped. Most short words are that close to another."""
    if min(len(written), len(meant)) < 3 or written.lower() == "yes":
        return False
    while written and meant and written[0] == meant[0]:
        written, meant = written[1:], meant[1:]
    is_swap = written[:2] == meant[1::-1] and written[2:] == meant[2:]
    return is_swap or written[1:] in (meant, meant[1:]) or written == meant[1:]


def _mend_one_typo(text: str, code: Code, vocabulary: Vocabulary) -> str | None:
    unknown = vocabulary.unknown(code)
    if len(unknown) != 1:
        return None
    meant = vocabulary.suggest(unknown[0], in_code=True, cutoff=0.8)
    if not meant and (roughly := vocabulary.suggest(unknown[0], cutoff=0.6)):
        meant = roughly if _is_one_typo(unknown[0], roughly) else None
    fixed = _WORD.sub(lambda word: meant if word[0] == unknown[0] else word[0], text) if meant else None
    return fixed if fixed and _is_rule(_parsed(fixed), vocabulary) else None


def _doubt_words(
    text: str, code: Code | None, address: Address, vocabulary: Vocabulary, problems: Problems
) -> None:
    warn = partial(problems.warning, "nearly-a-rule", address)
    judged = f'"{text}" is read as words, for the model to judge.'
    bare = bare_variable(code) if code else None
    if bare in vocabulary.variables.computed:
        warn(f"{judged} To test the variable, compare it: {bare} != 0, or len({bare}) > 0. {_AS_WORDS}")
    elif code and (fixed := _mend_one_typo(text, code, vocabulary)):
        warn(f"{judged} Did you mean the rule {fixed}? {_AS_WORDS}")
    elif len(text) < 12 and closest(text, ["otherwise"], 0.85):
        warn(f'{judged} Did you mean "otherwise"?')


def _as_rule(text: str, code: Code, address: Address, problems: Problems) -> Reading:
    """Some rules can be read, but do not mean what they seem to."""
    if day := _BARE_DATE.search(text):
        meant = respell(day[1], is_rule=True) if "-" in day[1] else "date(year, month, day)"
        message = f"{day[1]} is read as a calculation. Write: {text.replace(day[1], meant)}"
        problems.error("bad-syntax", address, message)
    match None if code.formula else code.expression:
        case ast.Compare(comparators=[ast.BinOp(op=ast.BitAnd()), _, *_]):
            message = f"Python spells this rule differently. Write: {respell(text, is_rule=True)}"
            problems.error("bad-syntax", address, message)
        case ast.Tuple():
            fix = (
                "Write numbers with no commas: 1500 or 1.5."
                if re.search(r"\d,\d", text)
                else "Join the parts of one rule with and or or. Put separate conditions on separate lines."
            )
            problems.error("comma-in-rule", address, f'The comma makes the rule "{text}" always hold. {fix}')
        case ast.BoolOp(ast.Or(), [ast.Compare(left, [ast.Eq()], [first]), *others]) if all(
            isinstance(other, ast.Constant) for other in others
        ):
            meant = f"{ast.unparse(left)} in {ast.unparse(ast.List([first, *others]))}"
            message = f'"{text}" compares only the first value, so it is always true. Write: {meant}'
            problems.warning("always-holds", address, message)
    return Reading(BranchKind.RULE, text, code)


def _is_formula(text: str, vocabulary: Vocabulary) -> bool:
    """Words may have brackets too: "day(s)", "Other (say which)"."""
    if any(map(vocabulary.names.is_table, re.findall(r"(\w+)(?:\[[^\]]+\]|![A-Z]+:)", text))):
        return True
    if not (called := functions_called(text)):
        return False
    uses_sheet = any(vocabulary.names.is_own(word) for word in _WORD.findall(text) if word not in called)
    for name in called:
        is_near = name.isupper() and len(name) > 2 and closest(name, FUNCTIONS, 0.8)
        if f"{name}(" in text and name.isupper() and (is_function(name) or is_near):
            return True
        is_whole = text.startswith(name) and text.endswith(")")
        if uses_sheet and is_whole and (name.isupper() or is_function(name) or closest(name, FUNCTIONS, 0.8)):
            # In "not (sure of the date)", what is in the brackets is words.
            return f"{name}(" in text or _parsed(text) is not None
    return False


def _as_surely_a_rule(text: str, address: Address, vocabulary: Vocabulary, problems: Problems) -> Reading:
    try:
        return _as_rule(text, read_rule(text, vocabulary.names), address, problems)
    except CellFault as fault:
        cause = "Start it with what to compare: age > 18." if re.match("[<>]", text) else fault.message
        if "Write:" not in cause and fault.code in ("bad-syntax", "not-allowed", "unsupported-function"):
            cause = f"{cause} {_AS_WORDS}"
        if fault.code == "bad-syntax" and re.search("[<>=]", text):
            cause = f'"{text}" has <, > or =, so it is read as a rule. {cause}'
        problems.error(fault.code, address, cause)
        return Reading(BranchKind.RULE, text)


def is_no_reply(text: str) -> bool:
    return fold(text.replace("-", " ")).rstrip(".:") == "no reply"


def read_condition(text: str, address: Address, vocabulary: Vocabulary, problems: Problems) -> Reading:
    if not text or fold(text).rstrip(".:") in _OTHERWISE:
        return Reading(BranchKind.OTHERWISE, text or "otherwise")
    if quoted := _QUOTED.fullmatch(text):
        return Reading(BranchKind.WORDS, quoted[1] or quoted[2] or text)
    if "<" in text or ">" in text or "=" in text:
        return _as_surely_a_rule(text, address, vocabulary, problems)
    code = _parsed(text)
    if _is_rule(code, vocabulary) or _is_formula(text, vocabulary):
        return _as_surely_a_rule(text, address, vocabulary, problems)
    if code is None and any(map(vocabulary.is_sheets_own, _WORD.findall(text))):
        fixed = respell(text, is_rule=True)
        if _is_rule(_parsed(fixed), vocabulary):
            problems.error("bad-syntax", address, f"Python spells this rule differently. Write: {fixed}")
            return Reading(BranchKind.RULE, text)
    _doubt_words(text, code, address, vocabulary, problems)
    return Reading(BranchKind.WORDS, text)


def sure_types(nodes: Collection[Node]) -> dict[str, TypeSpec]:
    """The variables that only ever hold answers of one type."""
    types: dict[str, TypeSpec | None] = {}
    for node in nodes:
        if node.save_as:
            types[node.save_as] = node.type if types.get(node.save_as, node.type) == node.type else None
        loop = node.for_each.variable if node.for_each else None
        others = (node.output_variable, loop, *(node.parameters or ()), *node.writes)
        types |= dict.fromkeys(filter(None, others))
    return {name: spec for name, spec in types.items() if spec}


def _compared_with_text(rule: Code) -> Iterator[tuple[str, str]]:
    for part in ast.walk(rule.statements[0]):
        match part:
            case ast.Compare(ast.Name(id=name), [op], [ast.Constant(str(text))]):
                yield from [(name, text)] if isinstance(op, ast.Eq | ast.NotEq) else []


def _is_option(text: str, spec: TypeSpec, rule: Code) -> bool:
    return text in spec.options or bool(rule.formula and text.lower() in map(str.lower, spec.options))


def check_comparisons(nodes: Collection[Node], problems: Problems) -> None:
    """`agreed == "yes"` runs without failing, and never holds."""
    types = sure_types(nodes)
    rules = [(each.rule, each.condition_address) for node in nodes for each in node.branches if each.rule]
    rules += [(rule, node.address(column)) for node in nodes for column, rule in node.form_rules.items()]
    for rule, address in rules if types else ():
        for name, text in _compared_with_text(rule):
            spec = types.get(name) if text or not rule.formula else None
            if spec and spec.kind in _NOT_TEXT:
                fix = f"Its type is {spec.kind}, so compare it with {_NOT_TEXT[spec.kind]}."
            elif spec and spec.kind == "several of":
                fix = f'It is a list, so write: "{text}" in {name}'
            elif spec and spec.options and not _is_option(text, spec, rule):
                fix = f"It is one of: {', '.join(spec.options)}.{did_you_mean(text, spec.options)}"
            else:
                continue
            problems.warning("never-equal", address, f'{name} is never "{text}". {fix}')
