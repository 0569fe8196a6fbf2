"""An XPath expression to a formula, given the variables and tables that the sheet has at that row."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from autograms_sheet.authoring.xlsform import values as v
from autograms_sheet.authoring.xlsform.form import Field, Form
from autograms_sheet.authoring.xlsform.functions import OVER_MANY, called, count_filled
from autograms_sheet.authoring.xlsform.tables import Tables
from autograms_sheet.authoring.xlsform.types import LEFT_OUT
from autograms_sheet.authoring.xlsform.values import Value
from autograms_sheet.authoring.xlsform.xpath import HERE, Node, Unsupported

_LONGEST_FORMULA = 8192
DOT = Node("path", "", (HERE, Node("step", ".")))


@dataclass
class Repeat:
    """The variables of a repeat.

    `count` is its passes so far, and `position` those within the present pass of the repeat around it.
    `lists` has a list of every pass's answer for each of its fields, and of its count for each repeat around.
    """

    count: str
    position: str
    lists: dict[Field, str] = field(default_factory=dict)


class Scope:
    """`values` has the fields whose rows have been written."""

    def __init__(self, form: Form, tables: Tables) -> None:
        self.tables = tables
        self.values: dict[Field, Value] = {}
        self.repeats: dict[Field, Repeat] = {}
        self._named: dict[str, list[Field]] = defaultdict(list)
        for each in form.root.walk():
            self._named[each.name].append(each)

    def find(self, name: str, seen_from: Field) -> list[Field]:
        """Of several with that name, those in the nearest group."""
        around = {seen_from, *seen_from.ancestors}
        nearness = {each: len(around.intersection(each.ancestors)) for each in self._named.get(name, ())}
        nearest = max(nearness.values(), default=0)
        return [each for each in nearness if nearness[each] == nearest]


def pattern_of(call: Node) -> str:
    """The pattern of a regex() call, as Python code."""
    if len(call.parts) != 2 or call.parts[1].kind != "text":
        raise Unsupported("regex() needs a fixed pattern")
    try:
        re.compile(pattern := call.parts[1].text)
    except re.error as error:
        raise Unsupported(f"its pattern cannot be read ({error})") from None
    return repr(pattern) if '"' in pattern or "\n" in pattern else f'r"{pattern}"'


@dataclass(frozen=True)
class Translator:
    """For an expression in the row `me`.

    `remark` takes what the author should know. `match` gives the result of a pattern, which Excel lacks.
    Within a filter, `item` gives the columns of the rows or passes that are tested, and `over` is the repeat.
    """

    scope: Scope
    me: Field
    remark: Callable[[str], None]
    match: Callable[[Value, str], Value]
    item: Callable[[str], Value] | None = None
    over: Field | None = None

    def value(self, node: Node) -> Value:
        result = self._value(node)
        if len(result.formula) > _LONGEST_FORMULA:
            raise Unsupported(f"its formula would pass Excel's limit of {_LONGEST_FORMULA:,} characters")
        return result

    def _value(self, node: Node) -> Value:
        if node.kind in ("text", "number"):
            return v.text_constant(node.text) if node.kind == "text" else v.number_constant(node.text)
        if node.kind == "call":
            return self._call(node)
        if node.kind != "operator":
            found, test = self._select(node)
            return found if test is None else _first(found, test)
        parts = [self.value(part) for part in node.parts]
        if node.text in ("and", "or"):
            return v.joined(node.text.upper(), [v.as_boolean(part) for part in parts])
        if len(parts) == 1:
            number = v.as_number(parts[0])
            if number.constant is not None:
                return v.number_constant(str(-float(number.constant)))
            return v.made("-{}", "number", replace(number, formula=number.within(v.ATOM)), level=v.SUM)
        is_sum = node.text in ("+", "-", "*", "div", "mod")
        return (v.calculated if is_sum else v.compared)(node.text, *parts)

    def many(self, node: Node) -> Value:
        """All that a path leads to, where `value` gives the first."""
        if node.kind not in ("ref", "path"):
            return self.value(node)
        found, test = self._select(node)
        if test in (None, v.TRUE):
            return found
        kept = f'FILTER({v.settled(found).formula}, {test.formula}, "")'
        return replace(found, formula=kept, level=v.ATOM, blanks=(), may_be_empty=True)

    def _call(self, node: Node) -> Value:
        name, parts = node.text, node.parts
        if name == "position":
            return self.item("position()") if self.item and not parts else self._position(parts)
        if name == "count" and len(parts) == 1 and parts[0].kind in ("ref", "path"):
            return self._count(parts[0])
        if name == "regex":
            pattern = pattern_of(node)
            if (text := v.as_text(self.value(parts[0]))).is_many:
                raise Unsupported("regex() cannot test each row of a list")
            return self.match(text, pattern)
        if name == "jr:choice-name" and len(parts) == 2:
            return self._label(*parts)
        if name == "indexed-repeat" and len(parts) >= 3 and len(parts) % 2:
            return self._indexed(parts[0], parts[1::2], parts[2::2])
        if name == "pulldata" and len(parts) == 4:
            if any(each.kind != "text" for each in parts[:3]):
                raise Unsupported("pulldata() needs a fixed file and columns")
            table = self.scope.tables.data(parts[0].text)
            key, wanted = v.as_text(table.column(parts[2].text)), v.as_text(self.value(parts[3]))
            found = v.made('XLOOKUP({}, {}, {}, "")', "", wanted, key, v.settled(table.column(parts[1].text)))
            return Value(found.formula, table.column(parts[1].text).kind, may_be_empty=True)
        if name in ("string-length", "normalize-space", "string", "number") and not parts:
            parts = (DOT,)
        if name == "concat" and self.item:
            # CONCAT would join all the rows that are being tested.
            return v.operated("&", "text", v.JOIN, *(v.as_text(self.value(part)) for part in parts), v.BLANK)
        if name in OVER_MANY:
            return replace(called(name, [self.many(part) for part in parts]), is_many=False)
        return called(name, [self.value(part) for part in parts])

    def _field(self, node: Node) -> Field:
        """The field that a path ends at."""
        here = self.me
        for step in (node,) if node.kind == "ref" else node.parts:
            if step.text == "..":
                here = here.parent or here
            elif step.kind == "ref" or (step.kind == "step" and step.text != "."):
                found = self.scope.find(step.text, here)
                is_last = step is node or step is node.parts[-1]
                if is_last and len(found) != 1:
                    raise Unsupported(
                        f'{"several questions are" if found else "no question is"} named "{step.text}"'
                    )
                here = found[0] if found else here
        return here

    def _position(self, parts: tuple[Node, ...]) -> Value:
        target = self._field(parts[0]) if parts and parts[0].kind in ("ref", "path") else self.me
        around = [each for each in (*target.repeats, target) if each in self.me.repeats]
        return Value(self.scope.repeats[around[-1]].position if around else "1", "number")

    def _known(self, target: Field) -> Value:
        if target.type.edge and target.kind != "repeat":
            raise Unsupported(f'"{target.name}" is a group, which has no value')
        if target.kind in LEFT_OUT:
            self.remark(f'"{target.name}" is left out, so it counts as blank here.')
        elif target not in self.scope.values:
            self.remark(
                f'"{target.name}" has no value yet at this point of a conversation, so it counts as blank.'
            )
        return self.scope.values.get(target, v.BLANK)

    def _column(self, target: Field, repeat: Field) -> Value:
        """Every pass's answer."""
        variables = self.scope.repeats[repeat]
        if target is repeat:
            return Value(f"SEQUENCE(MAX({variables.count}, 1))", "number", is_many=True)
        if (one := self._known(target)) == v.BLANK:
            return one
        if target not in variables.lists or one.kind == "choices":
            raise Unsupported(f'the answers to "{target.name}" are lists within the list of passes')
        return Value(variables.lists[target], one.kind, may_be_empty=True, is_many=True, options=one.options)

    def _select(self, node: Node) -> tuple[Value, Value | None]:
        """One value, or else a column and the test of which of its rows are meant."""
        start, *steps = node.parts or (node,)
        predicates = [each for step in steps for each in step.parts]
        if start.text == "instance" and start.kind == "call":
            if [each.kind for each in start.parts] != ["text"]:
                raise Unsupported("instance() needs a fixed name")
            table = self.scope.tables.data(start.parts[0].text)
            name = table.headers[0] if steps[-1].text == "item" else steps[-1].text
            inner = replace(self, item=table.column, over=None)
            return table.column(name), inner.test(predicates)
        if self.item and start == HERE and len(steps) == 1 and not predicates:
            return self.item(steps[0].text), None
        if start.text.startswith("last-saved#"):
            self.remark("No earlier submission is remembered, so ${last-saved#...} counts as blank.")
            return v.BLANK, None
        if (start.kind == "call" and start.text != "current") or start.kind in ("text", "number", "operator"):
            raise Unsupported("its path does not start at a question")
        target = self._field(node)
        repeat = target if target.kind == "repeat" else next(reversed(target.repeats), None)
        if repeat is None or (repeat in self.me.repeats and not predicates and target is not repeat):
            one = self._known(target)
            test = replace(self, item=lambda name: self._sibling(name, target)).test(predicates)
            return one if test == v.TRUE else v.chosen(test, one, v.BLANK), None
        if repeat is self.over and not predicates:
            return self._column(target, repeat), None
        return self._column(target, repeat), self.passes(target, repeat, predicates)

    def _sibling(self, name: str, of: Field) -> Value:
        return self._known(of if name == "." else self._field(Node("ref", name)))

    def passes(self, target: Field, repeat: Field, predicates: list[Node]) -> Value:
        """The test of which passes are meant. Within a repeat around this one, only that pass's own are."""
        variables = self.scope.repeats[repeat]

        def item(name: str) -> Value:
            found = {".": [target], "position()": [repeat]}.get(name) or self.scope.find(name, target)
            if len(found) != 1 or (name == "position()" and repeat.repeats):
                raise Unsupported(f'"{name}" cannot be told for each pass of "{repeat.name}"')
            return self._column(found[0], repeat)

        test = replace(self, item=item, over=repeat).test(predicates)
        if not (shared := [each for each in repeat.repeats if each in self.me.repeats]):
            return test
        own = f"{variables.lists[shared[-1]]} = {self.scope.repeats[shared[-1]].count}"
        return v.joined("AND", [Value(own, "boolean", v.COMPARISON, is_many=True), test])

    def test(self, predicates: list[Node]) -> Value:
        tests = []
        for predicate in predicates:
            if (test := self.value(predicate)).kind == "number" and not test.is_many and self.item:
                test = v.compared("=", self.item("position()"), test)
            tests.append(v.as_boolean(test))
        return v.joined("AND", tests)

    def _count(self, node: Node) -> Value:
        found, test = self._select(node)
        if test is None:
            return count_filled(found)
        if node.parts[:1] and node.parts[0].text == "instance":
            return Value(
                f"SUM(IF({test.formula}, 1, 0))" if test.is_many else f"ROWS({found.formula})", "number"
            )
        target = self._field(node)
        repeat = target if target.kind == "repeat" else target.repeats[-1]
        # A question that was not asked is not counted.
        if any(each.entry["relevant"] for each in (target, *target.ancestors) if repeat in each.ancestors):
            test = v.joined("AND", [test, v.negated(v.is_blank(found))])
        count = self.scope.repeats[repeat].count
        counted = f"SUM(IF({test.formula}, 1, 0))" if test.is_many else f"IF({test.formula}, {count}, 0)"
        return Value(count if test == v.TRUE else f"IF({count} = 0, 0, {counted})", "number")

    def _indexed(self, wanted: Node, repeats: tuple[Node, ...], positions: tuple[Node, ...]) -> Value:
        target = self._field(wanted)
        if not target.repeats or self._field(repeats[-1]) is not target.repeats[-1] or len(repeats) > 2:
            raise Unsupported(
                "indexed-repeat() is carried over for a question's own repeat and the one around it"
            )
        repeat, at = target.repeats[-1], v.as_number(self.value(positions[-1]))
        column, test = self._column(target, repeat), self.passes(target, repeat, [])
        if repeats[1:]:
            if [outer := self._field(repeats[0])] != repeat.repeats:
                raise Unsupported("indexed-repeat() is carried over for two repeats at most")
            counts = Value(self.scope.repeats[repeat].lists[outer], "number", is_many=True)
            test = v.compared("=", counts, self.value(positions[0]))
        among = column.formula if test == v.TRUE else f"FILTER({column.formula}, {test.formula})"
        formula = f'IFERROR(IF({at.formula} < 1, "", INDEX({among}, {at.formula})), "")'
        if repeat in self.me.repeats and not repeats[1:] and column != v.BLANK:
            # The present pass is not in the list yet.
            present = v.settled(self._known(target)).formula
            formula = f"IF({at.formula} = {self.scope.repeats[repeat].position}, {present}, {formula})"
        return Value(formula, column.kind, may_be_empty=True, options=column.options)

    def _label(self, name: Node, select: Node) -> Value:
        written = select.text.strip().removeprefix("${").removesuffix("}").rpartition("/")[2]
        options, answer = self._known(self._field(Node("ref", written))).options, self.value(name)
        if options is None:
            raise Unsupported(f'"{written}" is not a select that has been asked')
        if answer.options == options:
            return Value(f'TEXTJOIN(", ", TRUE, {answer.formula})', "text")
        return Value(options.reverse.replace("{}", v.as_text(answer).formula) + ' & ""', "text", v.JOIN)


def _first(column: Value, test: Value) -> Value:
    if column == v.BLANK:
        return column
    kept = v.settled(column).formula
    kept = kept if test == v.TRUE else f"FILTER({kept}, {test.formula})"
    return Value(f'IFERROR(INDEX({kept}, 1), "")', column.kind, may_be_empty=True, options=column.options)
