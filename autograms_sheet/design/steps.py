"""Makes the rows for each kind of step that does not branch."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from autograms_sheet.design import to_cells
from autograms_sheet.design.outline import OutlineStep
from autograms_sheet.design.quiz import each_question, read_question
from autograms_sheet.design.rows import Arrow, Row, unused_name
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.lengths import read_length
from autograms_sheet.language.python.code import Code
from autograms_sheet.language.types import TypeSpec

_ASKED = re.compile(r"([^(]*)(?:\((.*)\))?.*")
_AROUND_A_DATE = re.compile(r"(?:until )?(\d{1,3}) days? (before|after) (.+)", re.IGNORECASE)
_OPTIONAL = re.compile(r"^\s*optional\b[\s,;]*|[\s,;]+optional\s*$", re.IGNORECASE)


@dataclass
class Way:
    """The arrows that wait for the next row, and the variables that are set along all of them."""

    arrows: list[Arrow]
    sure: frozenset[str] = frozenset()

    @staticmethod
    def joining(ways: list["Way"]) -> "Way":
        ways = [way for way in ways if way.arrows]
        sure = frozenset.intersection(*(way.sure for way in ways)) if ways else frozenset()
        return Way([arrow for way in ways for arrow in way.arrows], sure)

    def lead_to(self, name: str) -> None:
        for arrow in self.arrows:
            arrow.to = name


@dataclass
class RowMaker:
    """`taken` and `known` are the row names and variables of the sheet that the rows will join, if any."""

    taken: Collection[str] = ()
    known: dict[str, TypeSpec] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    questions: list[list[str]] = field(default_factory=list)
    _asks: dict[str, Row] = field(default_factory=dict)

    def _fault(self, step: OutlineStep, message: str) -> None:
        self.faults.append(f'In "{step.line}": {message}')

    def _name(self, wanted: str) -> str:
        return unused_name(wanted, [*self.taken, *(row.name for row in self.rows)])

    def _add(self, way: Way, step: OutlineStep, name: str, action: str, instruction: str = "") -> Way:
        row = Row(self._name(name), action, instruction, step.line, {}, [] if action == "end" else [Arrow()])
        way.lead_to(row.name)
        self.rows.append(row)
        return Way(list(row.arrows), way.sure)

    def _text(self, step: OutlineStep, way: Way) -> str:
        text, unknown = to_cells.text_of(step.text, self.known, way.sure)
        for name in unknown:
            self._fault(step, f"No earlier step asks for or sets {name}.")
        return text if step.text else ""

    def _help(self, step: OutlineStep, way: Way) -> dict[str, str]:
        return {"help": self._text(replace(step, text=step.help), way)} if step.help else {}

    def _ask(self, step: OutlineStep, way: Way) -> Way:
        head = _ASKED.fullmatch(step.head)
        assert head
        name = to_cells.variable_name(head[1] or to_cells.row_name(step.text))
        kind, is_optional = _OPTIONAL.subn("", head[2] or "")
        spec = to_cells.read_type(kind or head[1])
        question = self._text(step, way) or f"{name.removeprefix('the_').replace('_', ' ').capitalize()}?"
        if any(option.lower() not in question.lower() for option in spec.options):
            question += to_cells.literal(f" ({', '.join(spec.options)})")
        if spec.limits and not all(str(limit) in question for limit in spec.limits):
            question += " ({}–{})".format(*spec.limits)
        explained = self._help(step, way)
        way = self._add(way, step, f"ask_{name.removeprefix('the_')}", "ask", question)
        row = self._asks[name] = self.rows[-1]
        row.cells, self.known[name] = {"save as": name, "type": to_cells.type_cell(spec)}, spec
        row.cells |= explained | ({"optional": "yes"} if is_optional else {})
        # Skipped text shows as nothing, but a skipped yes or no must not show as a no.
        return Way(
            way.arrows, way.sure - {name} if is_optional and spec.kind != "text" else way.sure | {name}
        )

    def _review(self, step: OutlineStep, way: Way) -> Way:
        """Words that name no variable, such as "all the answers", leave the list blank."""
        names = [to_cells.variable_name(each) for each in re.split(r"[,;]|\band\b", step.text)]
        return self._add(way, step, "check_answers", "review", ", ".join(n for n in names if n in self.known))

    def _is_length(self, step: OutlineStep, text: str) -> bool:
        try:
            read_length(text)
        except CellFault as fault:
            self._fault(step, fault.message)
            return False
        return True

    def _wait(self, step: OutlineStep, way: Way) -> Way:
        if not (found := _AROUND_A_DATE.fullmatch(step.text)):
            return (
                self._add(way, step, "wait", "wait", step.text) if self._is_length(step, step.text) else way
            )
        name = to_cells.variable_name(found[3])
        if name not in way.sure or self.known[name].kind != "date":
            self._fault(step, f"No earlier step asks for {name} as a date.")
            return way
        sign = "-" if found[2].lower() == "before" else "+"
        return self._add(way, step, "wait", "wait", f"{name} {sign} {found[1]} + TIME(9, 0, 0)")

    def _fit_answers_to(self, code: Code) -> None:
        """An answer that is worked with must be a number, and one that is divided by must not be 0."""
        for name in sorted(code.reads & self._asks.keys()):
            row = self._asks[name]
            is_number = re.search(rf"\b{name}\s*(?:[<>*/-]|[=!]=\s*\d)|[<>*/-]=?\s*{name}\b", code.source)
            if is_number and self.known[name].kind == "text":
                row.cells["type"], self.known[name] = "number", TypeSpec("number")
            if re.search(rf"[/%]\s*{name}\b", code.source):
                row.cells |= {"valid if": f"{name} <> 0", "invalid message": "That cannot be 0."}

    def _set(self, step: OutlineStep, way: Way) -> Way:
        assignment = re.sub(r"^(\w+)\s*([-+*/])=(.*)", r"\1 = \1 \2 (\3)", step.head)
        assignment = re.sub(r"^([\w ]+?)(?:\(.*?\))?\s*(?::|\bto\b|=)", r"\1=", assignment)
        written, _, source = assignment.partition("=")
        name, code = to_cells.variable_name(written), to_cells.sum_of(source.strip(), self.known)
        if code is None:
            self._fault(step, "This must be a sum of numbers and of names that earlier steps ask for.")
            return way
        self._fit_answers_to(code)
        is_text = bool(re.search("[\"']", code.source))
        formula = to_cells.formula_of(code)
        source = formula or code.source
        if re.search(r"/|\d\.\d", source) and not is_text:
            source = f"{'ROUND' if formula else 'round'}({source}, 2)"
        self.known[name] = TypeSpec("words") if is_text else to_cells.COMPUTED
        way = self._add(way, step, f"set_{name}", "set" if formula else "python", f"{name} = {source}")
        return Way(way.arrows, way.sure | {name})

    def _goto(self, step: OutlineStep, way: Way) -> Way:
        name = to_cells.variable_name(re.sub(r"^ask[ _]|\(.*", "", step.head))
        named = {row.name: row.name for row in self.rows if row.action == "chat_exact"}
        named |= {"end": "end", "start": self.rows[0].name if self.rows else ""}
        if target := self._asks[name].name if name in self._asks else named.get(name):
            way.lead_to(target)
            return Way([])
        self._fault(step, "goto needs the NAME of an earlier ask.")
        return way

    def _chat(self, step: OutlineStep, way: Way) -> Way:
        way = self._add(way, step, "talk", "chat", self._text(step, way))
        stop, row = way.arrows[0], self.rows[-1]
        stop.condition, stop.example = "says goodbye, or wants to stop", "Goodbye"
        row.arrows.append(Arrow(row.name))
        return way

    def _quiz(self, steps: list[OutlineStep], way: Way) -> Way:
        questions = []
        for step in steps:
            if question := read_question(step.text):
                questions.append(question)
            else:
                self._fault(step, "Write the question, then | and its answer.")
        if not questions:
            return way
        way = self._add(way, steps[0], "quiz", "call", "ask_one(q)")
        self.rows[-1].cells = {
            "for each": each_question(len(self.questions), len(questions)),
            "save as": "points",
        }
        self.questions += questions
        total = "score = score + SUM(points)" if "score" in way.sure else "score = SUM(points)"
        self.known["score"] = TypeSpec("integer")
        way = self._add(way, steps[0], "add_up", "set", total)
        return Way(way.arrows, way.sure | {"score"})
