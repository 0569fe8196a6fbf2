"""The rows that ask one of a form's questions."""

import re
from dataclasses import replace

from autograms_sheet.authoring.xlsform import values as v
from autograms_sheet.authoring.xlsform.expressions import DOT, Translator, pattern_of
from autograms_sheet.authoring.xlsform.form import NO, YES, Field
from autograms_sheet.authoring.xlsform.rows import REFERENCE, Line, Rows, literal, rule, together, translated
from autograms_sheet.authoring.xlsform.tables import Table
from autograms_sheet.authoring.xlsform.types import ASKED, TYPED_INSTEAD
from autograms_sheet.authoring.xlsform.values import Value
from autograms_sheet.authoring.xlsform.xpath import Node, Unsupported, parse_xpath
from autograms_sheet.problems import did_you_mean

_KINDS = {"integer": "number", "one of": "choice", "several of": "choices", "yes/no": "boolean"}
_DYNAMIC = re.compile(r"\$\{|^[\w:-]+\(.*\)|\d ?[+*] ?\d|\d (-|div|mod) \d", re.DOTALL)
_MOST_RANKED = 20
_INVALID, _NEEDED = "Sorry, I cannot accept that answer.", "Sorry, I need an answer to this to go on."


def kind_of(question: Field) -> str:
    kind = _KINDS.get(asked := ASKED.get(question.kind, "text"), asked)
    return kind if kind in ("number", "date", "time", *_KINDS.values()) else "text"


def default_of(rows: Rows, source: Field, kind: str) -> Value | None:
    """A calculation on a question that can be answered is its default too."""
    column = "calculation" if source.entry["calculation"] else "default"
    if column == "calculation" or _DYNAMIC.search(source.entry[column]):
        return rows.read(source, column, Translator.value, "It is blank.")
    if not (text := source.entry[column]):
        return None
    convert = {"number": v.as_number, "date": v.as_date, "time": v.as_date}.get(kind, v.as_text)
    return rows.read(source, column, lambda *_: convert(v.text_constant(text)), "It is blank.", "0")


class Question:
    def __init__(self, rows: Rows, source: Field, variable: str, relevant: Value) -> None:
        self._rows, self._source, self._variable, self._relevant = rows, source, variable, relevant
        written = re.sub(r"\s*=\s*", "=", source.entry["parameters"])
        self._parameters = {key.lower(): text for key, text in re.findall(r"([\w-]+)=([^\s,;]+)", written)}
        self._type, self._value = ASKED[source.kind], Value(variable, kind_of(source))
        self._limits: list[Value] = []
        self._table: Table | None = None
        self._offered, self._range = v.TRUE, ""

    def write(self) -> None:
        rows, source, variable = self._rows, self._source, self._variable
        if source.kind in TYPED_INSTEAD:
            rows.remark(
                source,
                "type",
                f"A conversation cannot {TYPED_INSTEAD[source.kind]}, so this is typed as text.",
            )
        if source.type.source:
            self._read_choices()
        elif source.kind == "range":
            self._read_range()
        hints = together("\n\n", rows.texts(source, "hint"), rows.texts(source, "guidance hint"))
        label = rows.texts(source, "label") or hints or {"": literal(source.name)}
        default, said = self._default()
        is_required = source.entry["required"].lower() in YES
        line = {
            "name": variable if variable != "end" else "the end",
            **translated("instruction", label | {"": f"{label['']} {said}".strip()}),
            **translated("help", hints if hints is not label else {}),
            "save as": variable,
            "type": self._type,
            "optional": "" if is_required and not default else "yes",
            "only if": rule(self._relevant),
        }
        if source.kind == "rank" and self._table:
            self._ask_in_order(line, self._table)
        elif source.kind == "datetime":
            self._ask_day_and_time(line)
        else:
            line = rows.add(source, "ask", **line)
        self._value = replace(self._value, is_typed=self._value.kind == "text")
        if source.kind == "acknowledge":
            self._limits += [Value(variable, "boolean")] * is_required
            self._value = Value(f'IF({variable}, "OK", "")', "text")
        rows.scope.values[source] = self._value
        blank = v.is_blank(self._value)
        if default:
            given = v.chosen(self._relevant, default, v.BLANK) if rule(self._relevant) else v.settled(default)
            rows.add(source, "set", f"IF({blank.formula}, {given.formula}, {variable})", save_as=variable)
        self._constrain(line, blank, has_default=default is not None)
        may_lack_default = bool(default and (default.blanks or default.may_fail or default.may_be_empty))
        if (may_lack_default or not is_required or rule(self._relevant)) and self._value.formula == variable:
            rows.scope.values[source] = replace(self._value, blanks=(variable,))
        needed = v.TRUE if is_required and (may_lack_default or source.kind == "select multiple") else None
        if source.entry["required"].lower() not in (*YES, *NO):
            needed = rows.test(source, "required", "The question is optional.")
        if needed:
            self._ask_again(line, [needed, blank], rows.texts(source, "required message") or {"": _NEEDED})

    def _read_range(self) -> None:
        limits = {"start": "1", "end": "10", "step": "1"} | self._parameters
        try:
            start, end, step = (float(limits[each]) for each in ("start", "end", "step"))
        except ValueError:
            self._rows.remark(
                self._source, "parameters", "These are not all numbers, so any number is accepted."
            )
            return
        low, high, first, stride = (f"{each:.15g}" for each in (*sorted((start, end)), start, abs(step)))
        if stride == "1" and low.isdecimal() and high.isdecimal() and low != high:
            self._type = f"{low} to {high}"
            return
        self._range = f"Please give a number from {low} to {high}, in steps of {stride}."
        steps = f"ROUND(({self._variable} - {first}) / {stride}, 9)"
        tests = [f"{self._variable} >= {low}", f"{self._variable} <= {high}", f"MOD({steps}, 1) = 0"]
        self._limits = [Value(each, "boolean", v.COMPARISON) for each in tests[: 3 if step else 2]]

    def _read_choices(self) -> None:
        rows, source = self._rows, self._source
        name = source.type.source
        if REFERENCE.fullmatch(name):
            formula = rows.read(source, "type", self._earlier_answers, "The answer is typed as text.", name)
            self._type = f"{self._type}: {formula}" if formula else "text"
            self._value = Value(self._variable, "text")
            return
        if name not in rows.form.lists and "." not in name:
            hint = did_you_mean(name, rows.form.lists) or " Add it, or correct the name."
            rows.problems.error(
                "cannot-convert", source.entry.address("type"), f'The choices tab has no list "{name}".{hint}'
            )
        try:
            if "search(" in source.entry["appearance"]:
                raise Unsupported("search() is not carried over. Use select_one_from_file")
            table = self._table = rows.scope.tables.choices(source, self._parameters)
            if source.kind == "rank" and len(table.rows) > _MOST_RANKED:
                raise Unsupported(f"more than {_MOST_RANKED} choices are too many to rank one by one")
        except Unsupported as error:
            rows.remark(source, "type", f"This is typed as text, with no choices, because {error}.")
            self._type, self._value, self._table = "text", Value(self._variable, "text"), None
            return

        def offered(translator: Translator, tree: Node) -> Value:
            test = v.as_boolean(replace(translator, item=table.column).value(tree))
            other = [v.compared("=", table.column("name"), v.text_constant("other"))] * source.type.has_other
            return v.joined("OR", [test, *other])

        test = rows.read(source, "choice filter", offered, "Every choice is offered.") or v.TRUE
        self._offered = test if test.is_many else v.TRUE
        # With no choice left, there is nothing to ask.
        any_left = Value(f"OR({test.formula})", "boolean") if test.is_many else test
        self._relevant = v.joined("AND", [self._relevant, any_left])
        self._type += f": {self._labels(table, self._offered)}"
        kind = "choices" if source.kind == "rank" else self._value.kind
        self._value = Value(self._variable, kind, options=table.options(rule(self._offered)))
        if self._parameters.get("randomize", "").lower() == "true":
            rows.remark(source, "parameters", "The choices are offered in their order, not shuffled.")

    @staticmethod
    def _labels(table: Table, test: Value) -> str:
        return f"UNIQUE(FILTER({table.name}[label], {test.formula}))" if rule(test) else f"{table.name}.label"

    def _earlier_answers(self, translator: Translator, tree: Node) -> str:
        """The choices of `select_one ${name}` are the answers to a question in a repeat."""
        tests = [parse_xpath(each) for each in (". != ''", self._source.entry["choice filter"]) if each]
        answers = translator.many(Node("path", "", (tree, Node("step", ".", tuple(tests)))))
        if not answers.is_many or self._source.kind != "select one":
            raise Unsupported("only select_one can offer the answers of a repeat")
        self._relevant = v.joined(
            "AND", [self._relevant, Value(f'CONCAT({answers.formula}) <> ""', "boolean", v.COMPARISON)]
        )
        return f"UNIQUE({answers.formula})"

    def _default(self) -> tuple[Value | None, str]:
        """What a skip saves, and the words that say so."""
        default = default_of(self._rows, self._source, self._value.kind)
        if default is None or default.constant == "" or self._source.kind == "acknowledge":
            return None, ""
        written = self._source.entry["default"]
        is_fixed = not (self._source.entry["calculation"] or _DYNAMIC.search(written))
        if (options := self._value.options) and self._table:
            names = written.split() if self._value.kind == "choices" else [written]
            if not is_fixed and self._value.kind == "choice":
                default = Value(options.reverse.replace("{}", v.as_text(default).formula), "text")
            elif is_fixed and all(name in options.labels for name in names):
                labels = "; ".join(options.labels[name] for name in names)
                default = Value(f"{{{labels}}}" if self._value.kind == "choices" else labels, "text")
                written = ", ".join(row["label"] for row in self._table.rows if row["name"] in names)
            else:
                self._rows.remark(
                    self._source, "default", "This default is left out: it is not plainly one of the choices."
                )
                return None, ""
        default = v.as_names(default)
        shown = literal(written) if is_fixed else f"{{{{ {v.settled(default).formula} }}}}"
        return default, f'(Say "skip" for {shown}.)'

    def _ask_part(self, line: Line, ending: str, said: str, **cells: str) -> str:
        variable = self._rows.names.new(f"{self._variable}_{ending}")
        wording = {
            column: f"{text} ({said})" for column, text in line.items() if column.startswith("instruction")
        }
        self._rows.add(self._source, "ask", **line | wording | {"save as": variable} | cells)
        return variable

    def _ask_day_and_time(self, line: Line) -> None:
        day = self._ask_part(line, "day", "the date")
        clock = self._ask_part(
            line | {"only if": f'{day} <> ""'}, "time", "the time", name="", type="time", optional=""
        )
        self._rows.add(
            self._source, "set", f"{day} + {clock}", save_as=self._variable, only_if=f'{day} <> ""'
        )

    def _ask_in_order(self, line: Line, table: Table) -> None:
        picked: list[str] = []
        labels = f"{table.name}[label]"
        for place in range(1, len(table.rows) + 1):
            left = (Value(f"{labels} <> {each}", "boolean", v.COMPARISON, is_many=True) for each in picked)
            test = v.joined("AND", [self._offered, *left])
            later = (
                {"name": "", "optional": "", "only if": f'AND({picked[0]} <> "", OR({test.formula}))'}
                if picked
                else {}
            )
            picked.append(
                self._ask_part(
                    line | later, str(place), f"#{place}", type=f"one of: {self._labels(table, test)}"
                )
            )
        ranked = f"VSTACK({', '.join(picked)})"
        formula = f"TAKE({ranked}, COUNTA({', '.join(picked)}))" if rule(self._offered) else ranked
        self._rows.add(self._source, "set", formula, save_as=self._variable, only_if=f'{picked[0]} <> ""')

    def _constrain(self, line: Line, blank: Value, *, has_default: bool) -> None:
        rows, source = self._rows, self._source
        text = source.entry["constraint"] or source.type.constraint
        is_one_row = source.kind not in ("rank", "datetime")
        instead = "Any answer is accepted."
        may_be_pattern = is_one_row and not self._limits
        pattern = rows.read(source, "constraint", self._pattern, instead, text) if may_be_pattern else ""
        count = len(rows.lines)
        test = None if pattern else rows.test(source, "constraint", instead, text)
        test = v.joined("AND", [*self._limits, test or v.TRUE])
        if source.kind == "select multiple" and rule(test):
            # "None" is an answer here, where a form takes it for no answer.
            test = v.joined("OR", [blank, test])
        if not pattern and test == v.TRUE:
            return
        message = rows.texts(source, "constraint message") or {"": self._range}
        # A test that needed rows of its own is made after them.
        if is_one_row and len(rows.lines) == count:
            line |= {"valid if": pattern or test.formula, **translated("invalid message", message)}
        if not pattern and (has_default or "valid if" not in line):
            failed = Value(f"IF({blank.formula}, FALSE, {v.negated(test).formula})", "boolean")
            self._ask_again(line, [failed], message if message[""] else {"": _INVALID})

    def _pattern(self, _: Translator, tree: Node) -> str:
        """A constraint that is only a pattern, as Python. Blank for any other."""
        if (tree.kind, tree.text, tree.parts[:1]) != ("call", "regex", (DOT,)) or self._value.options:
            return ""
        return f"re.fullmatch({pattern_of(tree)}, str({self._variable}))"

    def _ask_again(self, line: Line, tests: list[Value], message: dict[str, str]) -> None:
        failed = v.joined("AND", [self._relevant, *tests]).formula
        self._rows.add(self._source, "say", **translated("instruction", message), only_if=failed)
        self._rows.branch(self._source, self._rows.add(self._source, "decide"), failed, line["name"])
