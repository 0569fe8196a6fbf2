"""Makes a conversation's variables follow the rows that set them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from autograms_sheet.engine.dialogue.answers import spoken
from autograms_sheet.engine.state import Frame
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.row_matching import Matches, variables_kept
from autograms_sheet.graph.versions import QUESTION, FlowVersion, RowFacts
from autograms_sheet.language.clock import Clock
from autograms_sheet.language.data import as_text, copy_data


class Renaming:
    def __init__(self, old: FlowVersion, new: FlowVersion, matches: Matches, graph: Graph) -> None:
        self._old, self._new, self._matches, self._graph = old, new, matches, graph
        self._kept = set(matches.values())

    def _now(self, row: RowFacts) -> RowFacts | None:
        return self._new.rows.get(self._matches.get(row.id, ""))

    def _new_names(self, name: str) -> list[tuple[RowFacts, str]]:
        """For each surviving row that set the variable, what it sets in its place."""
        pairs = ((row, self._now(row)) for row in self._old.setters.get(name, ()))
        return [(row, kept[name]) for row, now in pairs if now and name in (kept := variables_kept(row, now))]

    def new_name(self, name: str, function: str = "", answered_at: str = "") -> str:
        """Where the rows that set it have parted ways, it follows the one that gave it its value."""
        found = self._new_names(name)
        for rows in (
            found,
            [each for each in found if each[0].id == answered_at],
            [each for each in found if each[0].function == function],
            [each for each in found if each[0].kind == QUESTION],
        ):
            if len(names := {new for _, new in rows}) == 1:
                return names.pop()
        return name

    def _retyped(self, row: RowFacts, value: Any) -> Any:
        """The text "40" becomes 40 once its row asks for an integer. What does not fit stays as it is."""
        from autograms_sheet.language.parsers.by_type import reader_for
        from autograms_sheet.language.parsers.reader import Unreadable

        node = self._graph.nodes.get(self._matches.get(row.id, ""))
        if value is None or not node or not node.type or node.type.kind in (row.type, "one of"):
            return value
        if node.type.table or node.type.variable or node.type.formula:
            return value
        with suppress(Unreadable):
            reader = reader_for(
                node.type, locale=self._graph.settings.locale, now=Clock(self._graph.settings.time_zone).now()
            )
            return reader.check(spoken(value) if node.type.kind == "yes/no" else as_text(value))
        return value

    def _renamed(
        self, variables: Mapping[str, Any], function: str, givers: Mapping[str, str]
    ) -> dict[str, Any]:
        names = {name: self.new_name(name, function, givers.get(name, "")) for name in variables}
        taken = {new for name, new in names.items() if new != name}
        renamed = {}
        for name, value in variables.items():
            setters = self._old.setters.get(name, ())
            row = self._old.rows.get(givers.get(name, "")) or (setters[0] if len(setters) == 1 else None)
            if row and row.kind == QUESTION and row.save_as == name:
                value = self._retyped(row, value)
            # The answer to a deleted question is kept, though another question now has its variable.
            is_displaced = names[name] == name and (name in taken or self._is_reused(name))
            renamed[f"{name}_before_edit" if is_displaced else names[name]] = value
        return renamed

    def _is_reused(self, name: str) -> bool:
        before, now = self._old.setters.get(name, ()), self._new.setters.get(name, ())
        were_questions = all(row.kind == QUESTION and not self._now(row) for row in before)
        return bool(before and now) and were_questions and any(row.id in self._kept for row in now)

    def apply(self, frame: Frame, function: str) -> None:
        """The frame's answers must still name their old rows."""
        answers = [(each, self._old.rows[each.row]) for each in frame.answers if each.row in self._old.rows]
        givers = {row.save_as: row.id for _, row in answers}
        before, frame.variables = frame.variables, self._renamed(frame.variables, function, givers)
        for answer, row in answers:
            answer.value = self._retyped(row, answer.value)
            answer.variables_before = self._renamed(answer.variables_before, function, givers)
        for answer, row in reversed(answers):
            # Two questions that shared a variable may now have one each.
            if (now := self._now(row)) and now.save_as and (row.save_as in before or not row.save_as):
                frame.variables.setdefault(now.save_as, copy_data(answer.value))
