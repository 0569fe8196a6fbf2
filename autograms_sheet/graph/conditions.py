"""Decides whether a condition is a rule, words or otherwise, and warns where that might surprise."""

import ast
import re
from functools import partial
from typing import NamedTuple

from autograms_sheet.graph.model import BranchKind
from autograms_sheet.graph.vocabulary import Vocabulary
from autograms_sheet.language.code import Code, parse_expression, variable_of
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.spelling import respell
from autograms_sheet.problems import Address, Problems, closest, fold

_OTHERWISE = ("otherwise", "else", "default")
_QUOTED = re.compile(r"""["“”]([^"“”]*)["“”]|['‘’]((?:[^'‘’]|(?<=\w)['’](?=\w))*)['‘’]""")
_WORD = re.compile(r"[^\W\d]\w*")
_AS_WORDS = "If you mean it as words, put quotes around the whole condition."


class Reading(NamedTuple):
    """A faulty rule has the kind RULE and no `rule`."""

    kind: BranchKind
    text: str
    rule: Code | None = None


def bare_variable(code: Code) -> str | None:
    """The `x` of a condition that is just `x` or `not x`."""
    match code.expression:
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


def _mend_one_typo(text: str, code: Code, vocabulary: Vocabulary) -> str | None:
    unknown = vocabulary.unknown(code)
    meant = vocabulary.suggest(unknown[0], in_code=True, cutoff=0.8) if len(unknown) == 1 else None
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


def read_condition(text: str, address: Address, vocabulary: Vocabulary, problems: Problems) -> Reading:
    if not text or fold(text).rstrip(".:") in _OTHERWISE:
        return Reading(BranchKind.OTHERWISE, text or "otherwise")
    if quoted := _QUOTED.fullmatch(text):
        return Reading(BranchKind.WORDS, quoted[1] or quoted[2] or text)
    if "<" in text or ">" in text or "=" in text:
        try:
            return Reading(BranchKind.RULE, text, parse_expression(text))
        except CellFault as fault:
            message = f'"{text}" has <, > or =, so it is read as a rule. {fault.message}'
            problems.error(fault.code, address, message if "Write:" in message else f"{message} {_AS_WORDS}")
            return Reading(BranchKind.RULE, text)
    code = _parsed(text)
    if _is_rule(code, vocabulary):
        return Reading(BranchKind.RULE, text, code)
    if code is None and any(map(vocabulary.is_sheets_own, _WORD.findall(text))):
        fixed = respell(text, is_rule=True)
        if _is_rule(_parsed(fixed), vocabulary):
            problems.error("bad-syntax", address, f"Python spells this rule differently. Write: {fixed}")
            return Reading(BranchKind.RULE, text)
    _doubt_words(text, code, address, vocabulary, problems)
    return Reading(BranchKind.WORDS, text)
