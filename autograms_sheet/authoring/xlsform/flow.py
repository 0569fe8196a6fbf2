"""Writes a form's fields as rows, in an order in which each has what it needs.

A form works its calculations out afresh whenever an answer changes, wherever they stand. Rows run once, from
the top. So a calculation is moved down to the answers that it uses, or up to the first row that uses it.
"""

import re
from dataclasses import replace

from autograms_sheet.authoring.xlsform import values as v
from autograms_sheet.authoring.xlsform.expressions import Repeat, Translator
from autograms_sheet.authoring.xlsform.form import MEDIA, NO, YES, Field
from autograms_sheet.authoring.xlsform.questions import Question, default_of, kind_of
from autograms_sheet.authoring.xlsform.rows import REFERENCE, Rows, literal, rule, together, translated
from autograms_sheet.authoring.xlsform.types import ASKED, DATA_FILES, LEFT_OUT, WORKED_OUT
from autograms_sheet.authoring.xlsform.values import Value
from autograms_sheet.language.translations import split_header
from autograms_sheet.phrases.catalogue import Phrases, marked
from autograms_sheet.problems import did_you_mean

_CLOSING = marked("Thank you. That is everything.")

_EXPRESSIONS = (
    *("relevant", "constraint", "calculation", "default", "choice filter", "repeat count", "required"),
    *("type", "label", "hint", "guidance hint", "constraint message", "required message"),
)
_STEP = re.compile(r"/([^\W\d][\w.-]*)")


def _is_shown_only(source: Field) -> bool:
    entry = source.entry
    return (
        source.kind == "note" or entry["read only"].lower() in YES or "label" in entry["appearance"].split()
    )


def _is_worked_out(source: Field) -> bool:
    entry = source.entry
    is_hidden = bool(entry["calculation"]) and not entry.texts("label") and not entry.texts("hint")
    return source.kind in WORKED_OUT or (is_hidden and not source.type.edge)


class Flow:
    def __init__(self, rows: Rows) -> None:
        self._rows, self._scope = rows, rows.scope
        fields = list(rows.form.root.walk())
        # The form's own names come first, so that none is taken by a name that is made up here.
        self._variables = {
            each: rows.names.new(each.prefix + each.name) for each in fields if not each.type.edge
        }
        self._uses = {each: self._read_uses(each) for each in fields}
        self._done: set[Field] = set()
        self._waiting: list[Field] = []
        self._tests: dict[Field, Value] = {}
        for repeat in (each for each in fields if each.kind == "repeat"):
            self._name_repeat(repeat)

    def _read_uses(self, source: Field) -> list[Field]:
        found = []
        for (column, _), text in source.entry.cells.items():
            if column not in _EXPRESSIONS:
                continue
            for name in map(str.strip, REFERENCE.findall(text)):
                found += (fields := self._scope.find(name, source))
                if not fields and not name.startswith("last-saved#"):
                    hint = did_you_mean(name, [each.name for each in self._variables]) or " Correct the name."
                    message = f'No question is named "{name}".{hint}'
                    self._rows.problems.error("cannot-convert", source.entry.address(column), message)
            if column in _EXPRESSIONS[:7] and "instance(" not in text:
                found += [each for name in _STEP.findall(text) for each in self._scope.find(name, source)]
        return found

    def _name_repeat(self, repeat: Field) -> None:
        new, name = self._rows.names.new, repeat.prefix + (repeat.name or "repeat")
        count = new(f"{name}_count")
        lists = {each: new(f"{name}_in_{each.name}") for each in repeat.repeats}
        for each in repeat.walk():
            is_kept = _is_worked_out(each) or (each.kind in ASKED and not _is_shown_only(each))
            if (is_kept or each.entry["calculation"]) and not each.type.edge and each.repeats[-1] is repeat:
                lists[each] = new(f"all_{self._variables[each]}")
        self._scope.repeats[repeat] = Repeat(count, new(f"{name}_number") if repeat.repeats else count, lists)

    def write(self) -> None:
        for repeat, variables in self._scope.repeats.items():
            starts = [f"{variables.count} = 0", *(f'{each} = ""' for each in variables.lists.values())]
            self._rows.add(repeat, "set", "\n".join(starts))
        for each in (each for each in self._variables if each.kind in ("start", "today")):
            self._prepare(each, [])
        self._write_within(self._rows.form.root)
        form = self._rows.form
        languages = {split_header(column)[1] for line in self._rows.lines for column in line}
        closing = {
            each: Phrases(each).by_english.get(_CLOSING, "") for each in sorted(filter(None, languages))
        }
        line = self._rows.add(form.root, "end", Phrases(form.language or "en")(_CLOSING))
        line |= translated("instruction", closing)

    def _write_within(self, container: Field) -> None:
        """The whole form, or one pass of a repeat."""
        outer, self._waiting = self._waiting, []
        for child in container.children:
            self._write(child)
        # What is left waits for the end, or for what will never come.
        for each in sorted(self._waiting, key=lambda each: each.kind != "end"):
            self._prepare(each, each.repeats, is_last=True)
        self._waiting = outer

    def _needs(self, source: Field) -> list[Field]:
        """What a field and the groups around it use. What is in another repeat needs that whole repeat."""
        own = [source, *source.walk()] if source.kind == "repeat" else [source]
        groups = (
            each for each in source.ancestors[1:] if each.kind != "repeat" and each.repeats == source.repeats
        )
        used = (each for user in (*own, *groups) for each in self._uses[user])
        needed = (next((r for r in each.repeats if r not in source.repeats), each) for each in used)
        return [each for each in dict.fromkeys(needed) if each is not source and each not in source.ancestors]

    def _prepare(
        self, source: Field, repeats: list[Field], *, is_last: bool = False, seen: tuple[Field, ...] = ()
    ) -> bool:
        """Writes a calculation, if all that it uses is there or can be. Tells whether the field is done."""
        if source in self._done or source in seen or not _is_worked_out(source) or source.repeats != repeats:
            return source in self._done
        ready = [
            self._prepare(each, repeats, is_last=is_last, seen=(*seen, source))
            for each in self._needs(source)
        ]
        if is_last or (all(ready) and source.kind != "end"):
            self._calculate(source)
        return source in self._done

    def _write(self, source: Field) -> None:
        rows = self._rows
        if _is_worked_out(source):
            self._waiting.append(source)
        else:
            for each in self._needs(source):
                self._prepare(each, source.repeats)
            self._write_shown(source)
            self._done.add(source)
        for column in (
            *(each for each in MEDIA if source.entry.texts(each)),
            *["save to"] * bool(source.entry["save to"]),
        ):
            rows.remark(source, column, f"This {column} is left out: a conversation has no place for it.")
        self._waiting = [each for each in self._waiting if not self._prepare(each, source.repeats)]

    def _relevant(self, source: Field) -> Value:
        """With that of the groups around it. A repeat's own is tested once, before its passes."""
        if source not in self._tests:
            parent, text = source.parent, source.entry["relevant"]
            outer = self._relevant(parent) if parent and parent.kind != "repeat" else v.TRUE
            fixed = {**dict.fromkeys(NO[1:], v.FALSE), **dict.fromkeys(YES, v.TRUE)}.get(text.lower())
            own = fixed or self._rows.test(source, "relevant", "The row is never passed over.") or v.TRUE
            self._tests[source] = v.joined("AND", [outer, own])
        return self._tests[source]

    def _calculate(self, source: Field) -> None:
        rows, variable = self._rows, self._variables[source]
        if fixed := WORKED_OUT.get(source.kind):
            value = rows.read(source, "type", Translator.value, "", fixed)
        else:
            value = default_of(rows, source, kind_of(source))
        value = v.settled(v.as_names(value or v.BLANK))
        relevant = self._relevant(source)
        rows.assign(source, variable, value, relevant)
        saved = Value(variable, value.kind)
        if value.may_be_empty or value.kind == "text" or relevant != v.TRUE:
            saved = (
                replace(saved, may_be_empty=True)
                if value.kind == "boolean"
                else replace(saved, blanks=(variable,))
            )
        self._scope.values[source] = saved
        self._done.add(source)

    def _write_shown(self, source: Field) -> None:
        rows, entry = self._rows, source.entry
        if source.kind == "repeat":
            self._write_repeat(source)
        elif source.type.edge or source.children:
            self._say(source, {}, self._relevant(source))
            for child in source.children:
                self._write(child)
        elif source.kind in LEFT_OUT or source.kind in DATA_FILES:
            self._scope.values[source] = v.BLANK
            if source.kind in LEFT_OUT:
                rows.remark(
                    source,
                    "type",
                    f'"{source.name or source.kind}" is left out, because {LEFT_OUT[source.kind]}.',
                )
        elif _is_shown_only(source):
            self._scope.values[source] = v.BLANK
            if has_value := entry["calculation"] or entry["default"]:
                self._calculate(source)
            self._say(
                source,
                {"": f"{{{{ {self._variables[source]} }}}}"} if has_value else {},
                self._relevant(source),
            )
            if entry["required"].lower() not in NO or entry["constraint"]:
                column = "constraint" if entry["constraint"] else "required"
                rows.remark(source, column, "This row is only shown, so it does not stop the conversation.")
        else:
            if entry["read only"].lower() not in NO:
                rows.remark(
                    source, "read only", "This rule is left out. The question can always be answered."
                )
            Question(rows, source, self._variables[source], self._relevant(source)).write()

    def _say(self, source: Field, value: dict[str, str], relevant: Value) -> None:
        text = together("\n", self._rows.texts(source, "label"), value, self._rows.texts(source, "hint"))
        if text.get(""):
            self._rows.add(source, "say", **translated("instruction", text), only_if=rule(relevant))

    def _write_repeat(self, repeat: Field) -> None:
        rows, variables = self._rows, self._scope.repeats[repeat]
        name = variables.count.removesuffix("_count")
        counters = dict.fromkeys((variables.count, variables.position))
        if repeat.repeats:
            rows.add(repeat, "set", "0", save_as=variables.position)
        instead = "The user is asked whether to add another."
        times = rows.read(repeat, "repeat count", lambda each, tree: v.as_number(each.value(tree)), instead)
        more = (
            v.compared("<=", Value(f"{variables.position} + 1", "number", v.SUM), times) if times else v.TRUE
        )
        way_out = None
        if (test := v.joined("AND", [self._relevant(repeat), more])) != v.TRUE:
            way_out = rows.branch(
                repeat, rows.add(repeat, "decide", name=f"any {name}"), test.formula, "next"
            )
        rows.add(repeat, "set", "\n".join(f"{each} = {each} + 1" for each in counters), name=f"next {name}")
        self._say(repeat, {}, v.TRUE)
        self._write_within(repeat)
        keeping = "\n".join(self._keep(each, variables) for each in variables.lists)
        last = rows.add(repeat, "set" if keeping else "decide", keeping)
        if times:
            last["transitions"] = f"any {name}"
        else:
            label = rows.form.by_language(repeat.entry.texts("label")).get("", "")
            subject = (
                literal(label) if label and "${" not in label and len(label) < 60 else name.replace("_", " ")
            )
            another = rows.names.new(f"another_{name}")
            line = rows.add(repeat, "ask", f'Add another "{subject}"?', save_as=another, type="yes/no")
            rows.branch(repeat, line, another, f"next {name}")
        if way_out:
            rows.jump_to_next(way_out)

    def _keep(self, source: Field, repeat: Repeat) -> str:
        """The line that adds this pass's answer to its list."""
        if source.kind == "repeat":
            item = self._scope.repeats[source].count
        elif (value := self._scope.values[source]).kind == "choices":
            item = f'TEXTJOIN("; ", TRUE, {value.formula})'
        else:
            item = v.settled(value).formula
        kept = repeat.lists[source]
        return f"{kept} = IF({repeat.count} = 1, {item}, VSTACK({kept}, {item}))"
