"""Makes rows of an outline. Every transition leads somewhere, and every cell uses only what is set."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import takewhile

from autograms_sheet.design import to_cells
from autograms_sheet.design.outline import CONDITIONAL, OutlineStep
from autograms_sheet.design.quiz import QUESTIONS_TAB, each_question, question_rows
from autograms_sheet.design.rows import Arrow, Row
from autograms_sheet.design.steps import RowMaker, Way
from autograms_sheet.language.python.code import Code

_SAYS = {"say": "say", "write": "tell", "handoff": "handoff", "end": "end"}
_OFF_TOPIC = "Say in one sentence that you cannot help with that, and what you can help with."


@dataclass
class Assembler(RowMaker):
    _topics: list[OutlineStep] = field(default_factory=list)

    def _just_before(self, way: Way) -> Row | None:
        """The last row, if the way comes from its last branch and from nowhere else."""
        # Branches on a review would take the place of its own reply to a no.
        row = self.rows[-1] if self.rows and self.rows[-1].action != "review" else None
        return row if row and way.arrows == row.arrows[-1:] and not way.arrows[0].condition else None

    def _rule(self, step: OutlineStep, way: Way) -> Code | None:
        row = self._just_before(way)
        return to_cells.rule_of(step.head, self.known, row.cells.get("save as", "") if row else "")

    def _is_side_topic(self, step: OutlineStep, way: Way) -> bool:
        """Words can be judged only just after an open question. Elsewhere they may come at any point."""
        if step.keyword not in ("if", "when") or self._rule(step, way):
            return step.keyword == "anytime"
        row = self._just_before(way)
        if row and row.action == "say" and row.instruction.endswith("?"):
            row.action = "chat_exact"
        if re.search(r"[<>=]", step.head) and not (row and row.cells.get("type") == "text"):
            self._fault(
                step, "A rule can use only a NAME that an earlier step asks for, and one of its values."
            )
        if row and row.action == "ask" and re.search(r"\b(?:asks?|asked)\b", step.head):
            return True
        is_open = row and (row.action == "chat_exact" or row.cells.get("type") in ("text", "yes/no"))
        return not is_open and not re.search(r"[<>=]", step.head)

    def _chain(self, steps: list[OutlineStep], way: Way) -> list[OutlineStep]:
        """The first step, and those after it that are its alternatives. Rules about other things are not."""
        chain, first = steps[:1], self._rule(steps[0], way)
        for step in steps[1:]:
            if chain[-1].keyword == "else" or step.keyword not in CONDITIONAL:
                break
            rule = self._rule(step, way) if step.keyword == "if" else first
            has_ended = [each.keyword for each in chain[-1].body[-1:]] == ["end"]
            if (rule and rule.reads) != (first and first.reads) and not (rule and has_ended):
                break
            chain.append(step)
        return chain

    def _branch(self, chain: list[OutlineStep], way: Way) -> Way:
        arms = [(step, self._rule(step, way)) for step in chain if step.keyword != "else"]
        if not arms:
            return self.block(chain[0].body, way)
        if not self._just_before(way):
            way = self._add(way, chain[0], "check", "decide")
        row, ends, arrows = self.rows[-1], [], []
        for step, rule in arms:
            if rule:
                self._fit_answers_to(rule)
            condition = to_cells.formula_of(rule) or rule.source if rule else to_cells.as_words(step.head)
            if all(arrow.condition != condition for arrow in row.arrows):
                row.arrows.insert(-1, Arrow("", condition, "" if rule else step.example))
                arrows.append((step, row.arrows[-2]))
        for step, arrow in arrows:
            first = len(self.rows)
            ends.append(self.block(step.body, Way([arrow], way.sure), "" if dict(arms)[step] else step.head))
            if len(self.rows) == first and not arrow.to and not step.body:
                self._fault(step, "Indent a step below it.")
        conditions = {arrow.condition for arrow in row.arrows}
        if any(f"NOT({each})" in conditions for each in conditions) and len(arrows) == 2:
            # A yes/no answer leaves nothing over.
            row.arrows.pop()
            row.arrows[-1].condition = ""
            return Way.joining(ends)
        return Way.joining([*ends, self.block(chain[-1].body, way) if chain[-1].keyword == "else" else way])

    def _timeout(self, step: OutlineStep, way: Way) -> None:
        """Its steps follow a silence at the question above, which is then asked again."""
        row = self._just_before(way)
        if not (row and row.action in ("ask", "chat_exact", "handoff") and "timeout" not in row.cells):
            self._fault(step, "timeout must come just below the question that may go unanswered.")
        elif self._is_length(step, step.head):
            row.cells["timeout"] = step.head
            row.arrows.insert(0, Arrow("", "no reply"))
            silence = Way(row.arrows[:1], way.sure - {row.cells.get("save as", "")})
            self.block(step.body, silence, "no reply").lead_to(row.name)

    def _menu(self, step: OutlineStep, topics: list[OutlineStep], way: Way) -> Way:
        way = self._add(way, step, "menu", "chat_exact", self._text(step, way))
        menu = self.rows[-1]
        menu.cells |= self._help(step, way)
        if not topics:
            return way
        if topics[-1].keyword != "else":
            topics.append(OutlineStep("else", body=[OutlineStep("write", text=_OFF_TOPIC, line=step.line)]))
        way = self._add(way, step, "sort", "decide")
        sort = self.rows[-1]
        if not (way := self._branch(topics, way)).arrows:
            return way
        way = self._add(way, step, "more", "chat_exact", "Is there anything else I can help with?")
        way.arrows[0].condition, way.arrows[0].example = "no, needs nothing else", "No thanks"
        self.rows[-1].arrows += [Arrow(menu.name, "says only yes", "Yes"), Arrow(sort.name)]
        return way

    def block(self, steps: list[OutlineStep], way: Way, topic: str = "") -> Way:
        """Adds the steps' rows, and gives the way on from them. The first row is named after any `topic`."""
        while steps:
            step, used = steps[0], 1
            if step.keyword == "anytime" or (way.arrows and self._is_side_topic(step, way)):
                self._topics.append(step)
            elif not way.arrows:
                if step.keyword not in ("end", "else"):
                    self._fault(step, "Every way through has ended before this step, so it is left out.")
            elif step.keyword in _SAYS:
                waits = step.text.endswith("?") and steps[1:] and steps[1].keyword in ("chat", "write")
                action = "chat_exact" if waits and step.keyword == "say" else _SAYS[step.keyword]
                name = to_cells.row_name(topic or step.text) if self.rows or self.taken else "hello"
                way = self._add(way, step, name, action, self._text(step, way))
            elif step.keyword in CONDITIONAL:
                used = len(chain := self._chain(steps, way))
                way = self._branch(chain, way)
            elif step.keyword == "menu":
                topics = _leading(steps[1:], (*CONDITIONAL, "anytime"))
                topics.sort(key=lambda each: each.keyword == "else")
                used, way = 1 + len(topics), self._menu(step, topics, way)
            elif step.keyword == "timeout":
                self._timeout(step, way)
            elif step.keyword == "quiz":
                used = len(questions := _leading(steps, ("quiz",)))
                way = self._quiz(questions, way)
            else:
                one = {"ask": self._ask, "set": self._set, "goto": self._goto, "chat": self._chat}
                way = (one | {"review": self._review, "wait": self._wait})[step.keyword](step, way)
            steps, topic = steps[used:], ""
        return way

    def add_side_rows(self) -> None:
        """Interjections and the quiz's function, which nothing may fall into."""
        for step in self._topics:
            first, start = len(self.rows), Way([Arrow()])
            self.block(step.body, start, step.head).lead_to("resume")
            if self.rows[first:] and step.head:
                condition = to_cells.as_words(step.head).strip('"')
                self.rows[first].cells |= {"interjection": condition, "examples": step.example}
            else:
                del self.rows[first:]
                self._fault(step, "Name the topic, and indent a step below it.")
        if self.questions:
            whole = each_question(0, len(self.questions))
            for row in (row for row in self.rows if row.cells.get("for each") == whole):
                row.cells["for each"] = f"q in {QUESTIONS_TAB}"
            self.rows += question_rows(self.questions, self._name)


def _leading(steps: list[OutlineStep], keywords: Collection[str]) -> list[OutlineStep]:
    return list(takewhile(lambda step: step.keyword in keywords, steps))
