"""Makes up for a variable not being a cell.

Typed into a cell, 1002 becomes a number, and a date has a format. A variable has neither, so Excel's own
rules would find no 1002, add it up as 0, and put 46450 in a sentence, all without a word.
"""

from dataclasses import replace
from datetime import date, datetime, time
from typing import Any

from autograms_sheet.language.formula.mends import as_typed
from autograms_sheet.language.formula.narrowing import cells_like
from autograms_sheet.language.formula.operands import Operand, Scope, bind
from autograms_sheet.language.formula.parse import Formula
from autograms_sheet.language.formula.shapes import shape_of
from autograms_sheet.language.formula.translate import BRANCHES, COMPARISONS
from autograms_sheet.language.formula.tree import Area, Call, Column, Constant, Name, Tree, changed, walk
from autograms_sheet.language.showing import as_shown, show

_TOTALS = frozenset({"AVERAGE", "MAX", "MEDIAN", "MIN", "PRODUCT", "SUM"})
_LOOKUPS = frozenset({"HLOOKUP", "INDEX", "LOOKUP", "VLOOKUP", "XLOOKUP"})
_NUMBERS = _TOTALS | {*"+-*/^%", "DATE", "ROUND", "TIME", "TODAY"}
_JOINS = frozenset({"&", "CONCAT", "CONCATENATE", "TEXTJOIN"})
_IN_NO_CELL = Constant("\uffff")
_FORMATS = {datetime: "yyyy-mm-dd hh:mm", date: "yyyy-mm-dd", time: "hh:mm"}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | date | time) and not isinstance(value, bool)


class _Reading:
    def __init__(self, formula: Formula, scope: Scope) -> None:
        self._formula, self._scope = formula, scope
        # LET may give a name another meaning.
        own = {
            each.name
            for part in walk(formula.tree)
            if isinstance(part, Call) and part.name == "LET"
            for each in part.arguments[:-1:2]
            if isinstance(each, Name)
        }
        self._known = {*scope.variables, *scope.tables} - own

    def _operand(self, tree: Tree) -> Operand | None:
        """That of a variable, a part of one, or a table's columns. A calculator's cells are real cells."""
        match tree:
            case Name(name) | Column(name) if name not in self._known:
                return None
            case Name() | Column() | Area(top=0):
                found = bind(tree, self._scope)
                return found if isinstance(found, Operand) else None
        return None

    def _value(self, tree: Tree) -> Any:
        operand = self._operand(tree)
        return operand.rows[0][0] if operand and not operand.is_many else None

    def _is_blank(self, tree: Tree) -> bool:
        operand = self._operand(tree)
        return bool(operand and not operand.is_many and operand.rows[0][0] is None)

    def _holds_numbers(self, tree: Tree) -> bool:
        if isinstance(tree, Call | Constant):
            return tree.name in _NUMBERS if isinstance(tree, Call) else _is_number(tree.value)
        operand = self._operand(tree)
        return bool(operand and operand.likes and _is_number(operand.likes[0]))

    def _matched(self, wanted: Tree, among: Tree) -> Tree:
        """`wanted` as text or as a number, whichever it is looked for among."""
        value = self._value(wanted)
        if isinstance(value, str) and self._holds_numbers(among):
            number = as_typed(value, self._scope.locale)
            return Constant(number) if isinstance(number, float) else wanted
        if type(value) is int and (column := self._operand(among)) and column.table and not column.likes[0]:
            cells = set(cells_like(column, value))
            if len(cells) == 1 and isinstance(code := cells.pop(), str) and code.lstrip("0") == str(value):
                return Constant(code)
        return wanted

    def _is_tested(self, tree: Tree) -> bool:
        """Whether the author allows for its being text, as in AND(ISNUMBER(price), price > 85)."""
        for part in walk(self._formula.tree):
            match part:
                case Call("ISNUMBER" | "ISTEXT", (one,)) | Call("=" | "<>", (one, Constant(str()))) if (
                    one == tree
                ):
                    return True
        return False

    def _compared(self, sign: str, one: Tree, other: Tree) -> Tree:
        one = self._matched(one, other)
        if sign in ("=", "<>") or not self._holds_numbers(other):
            return one
        # To Excel "tbc" is more than any number. In a sum it is an error.
        is_text = isinstance(value := self._value(one), str) and value
        if (is_text or (isinstance(one, Call) and one.name in _LOOKUPS)) and not self._is_tested(one):
            return Call("+", (one, Constant(0.0)))
        return one

    def _added(self, tree: Tree) -> Tree:
        operand = self._operand(tree)
        if not operand or operand.table or operand.columns != (0,) or not operand.rows:
            return tree
        is_text = all(isinstance(row[0], str) and row[0] for row in operand.rows)
        return Call("VALUE", (tree,)) if is_text else tree

    def with_numbers(self, part: Tree) -> Tree:
        match part:
            case Call(sign, (left, right)) if sign in COMPARISONS:
                return Call(sign, (self._compared(sign, left, right), self._compared(sign, right, left)))
            # As with VLOOKUP and MATCH, an answer that was skipped does not match someone else's row.
            case Call("XLOOKUP" | "XMATCH" as name, (Name() as wanted, *rest)) if len(rest) <= (
                3 if name == "XLOOKUP" else 1
            ) and self._is_blank(wanted):
                return Call(name, (_IN_NO_CELL, *rest))
            case Call("XLOOKUP" | "VLOOKUP" | "MATCH" | "XMATCH" | "LOOKUP" as name, (wanted, among, *rest)):
                return Call(name, (self._matched(wanted, among), among, *rest))
            case Call(name, arguments) if name in _TOTALS:
                return Call(name, tuple(map(self._added, arguments)))
        return part

    def with_dates_said(self, tree: Tree) -> Tree:
        """Only in a result that is worded with spaces, for any other join may be a key or a criterion."""
        if not isinstance(tree, Call):
            return tree
        if tree.name in BRANCHES:
            results = range(len(tree.arguments))[BRANCHES[tree.name]]
            parts = (self.with_dates_said(x) if at in results else x for at, x in enumerate(tree.arguments))
            return Call(tree.name, tuple(parts))
        is_worded = any(isinstance(each, Constant) and " " in str(each.value) for each in walk(tree))
        return self._said(tree) if tree.name in _JOINS and is_worded else tree

    def _said(self, tree: Tree) -> Tree:
        if isinstance(tree, Call) and tree.name in _JOINS:
            return Call(tree.name, tuple(map(self._said, tree.arguments)))
        if isinstance(value := self._value(tree), date | time):
            return Constant(show(as_shown(value)))
        like = shape_of(bind(tree, self._scope), {}).likes[0]
        if code := next((code for kind, code in _FORMATS.items() if isinstance(like, kind)), None):
            is_blank = Call("=", (tree, Constant("")))
            return Call("IF", (is_blank, Constant(""), Call("TEXT", (tree, Constant(code)))))
        return self.with_dates_said(tree)


def as_answered(formula: Formula, scope: Scope) -> Formula:
    reading = _Reading(formula, scope)
    tree = reading.with_dates_said(changed(formula.tree, reading.with_numbers))
    return formula if tree == formula.tree else replace(formula, tree=tree)
