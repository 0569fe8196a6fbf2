"""Finds the rows of a conversation that does not know its version of the flow, by what they said."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from autograms_sheet.engine.state import Answer, Frame, Pause, State
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.row_matching import Matches, match_rows
from autograms_sheet.graph.versions import QUESTION, FlowVersion, RowFacts

_READ_BACK = "Here is what I have:"
_VARYING = re.compile(r"\{[{%#].*?[}%#]\}|\?\{(?!\{).*?\}|\$\w+|\\.", re.DOTALL)


def _source(node: Node) -> str:
    return node.text.source if node.text else ""


def _fit(node: Node, wording: str) -> int:
    """0 if the row cannot have said this. Otherwise, the more of it the row spells out, the higher."""
    if not node.action.waits or node.action.name == "review":
        return int(node.action.waits and wording.startswith(_READ_BACK))
    source, said = (re.sub(r"\s", "", text) for text in (_VARYING.sub("\0", _source(node)), wording))
    first, *others = source.split("\0")
    if not others:
        return 1 + len(said) if said == first else 0
    # What lies between the first tag and the last may have been left out.
    middle, last = [] if "{%" in _source(node) else others[:-1], others[-1]
    position = len(first)
    for piece in middle:
        if (position := said.find(piece, position)) < 0:
            return 0
        position += len(piece)
    fits = said.startswith(first) and said[position:].endswith(last)
    return 1 + len("".join([first, *middle, last])) if fits else 0


def _can_pause(node: Node, pause: Pause) -> int:
    if node.allowance or not node.call:
        return int(bool(node.allowance and pause.moves))
    # An MCP tool's name may be written with its server's.
    return int(bool(node.tools) and not pause.moves and pause.tool.split(".")[-1] in node.call.name)


class _Finder:
    """Makes up the earlier version, as far as the state shows it."""

    def __init__(self, state: State, graph: Graph, new: FlowVersion) -> None:
        self._graph, self._new = graph, new
        self._hints = match_rows(state.flow, new) if state.flow else None
        self._own = state.edits.keys() - new.rows.keys()
        self.matches: dict[str, str] = {}
        self.rows: dict[str, RowFacts] = {}

    def hint(self, row: str) -> Node | None:
        is_told = self._hints is not None and row not in self._own
        return self._graph.nodes.get((self._hints or {}).get(row, "") if is_told else row)

    def find(self, row: str, fit: Callable[[Node], int], *, only_hinted: bool = False) -> Node | None:
        if row not in self.rows:
            hinted, taken = self.hint(row), set(self.matches.values())
            nodes = filter(None, [hinted]) if only_hinted else self._graph.nodes.values()
            fits = {node.id: found for node in nodes if node.id not in taken and (found := fit(node))}
            most = max(fits.values(), default=0)
            best = [each for each, found in fits.items() if found == most]
            # A row such as "{{ question }}" fits anything, and may well have said another row's words.
            if hinted and (hinted.id in best or (hinted.id in fits and self._hints is not None)):
                best = [hinted.id]
            if len(best) == 1:
                self.matches[row] = best[0]
            facts = self._new.rows.get(self.matches.get(row, "")) or RowFacts(row, QUESTION, type="yes/no")
            self.rows[row] = facts._replace(id=row, following=())
        return self._graph.nodes.get(self.matches.get(row, ""))

    def _variable_of(self, answer: Answer, frame: Frame) -> str:
        """If the row's variable lacks its answer, the one that has it, and that no other answer explains."""
        now = self.rows[answer.row].save_as
        holders = [name for name, value in frame.variables.items() if repr(value) == repr(answer.value)]
        explained = {self.rows[each.row].save_as for each in frame.answers if each.value == answer.value}
        asked = [
            name
            for name in holders
            if name not in explained and all(row.kind == QUESTION for row in self._new.setters.get(name, ()))
        ]
        return asked[0] if now and now not in holders and len(asked) == 1 else now

    def find_answers(self, frame: Frame) -> None:
        for answer in frame.answers:
            self.find(answer.row, lambda node: _fit(node, answer.wording))  # noqa: B023
        for row, name in [(answer.row, self._variable_of(answer, frame)) for answer in frame.answers]:
            self.rows[row] = self.rows[row]._replace(save_as=name)

    def find_callers(self, frames: Sequence[Frame], inner: Node | None) -> None:
        def calls_inner(node: Node) -> int:
            is_call = node.call is not None and not node.tools and node.action.name != "search"
            return int(is_call and (not (inner and node.callee) or node.callee in leading))

        for frame in reversed(frames):
            if frame.caller:
                leading = self._graph.leading_to([inner.id]) if inner else set()
                inner = self.find(frame.caller, calls_inner, only_hinted=inner is None)


def match_by_wording(state: State, graph: Graph, new: FlowVersion) -> tuple[FlowVersion, Matches]:
    """`state.flow`, if there is one, only suggests where to look."""
    finder, stop, pause = _Finder(state, graph, new), state.waiting_at or "", state.pause
    for frame in state.all_frames:
        finder.find_answers(frame)
    if pause:
        node = finder.find(stop, lambda node: _can_pause(node, pause))
    elif state.doubt and not state.wording:
        node = finder.find(stop, lambda _: 1, only_hinted=True)
    else:
        node = finder.find(stop, lambda node: _fit(node, state.wording))
    finder.find_callers(state.frames, node)
    for each in state.interruptions:
        node = finder.find(
            each.row,
            lambda node: _can_pause(node, each.pause) if each.pause else node.action.waits,  # noqa: B023
            only_hinted=True,
        )
        finder.find_callers(each.frames, node)
    for answer in (*state.answers_to_pass.values(), *state.early_answers.values()):
        finder.find(answer.row, lambda node: node.action.waits, only_hinted=True)
    matches = {row: row for row in (*state.visited_steps, *state.edits) if row not in finder.rows}
    matches |= {each.interjection: each.interjection for each in state.interruptions}
    # All that is known of the way here is the answers, and whether a tool has been used since the last.
    answers = state.frames[-1].answers
    has_acted = state.effects > (answers[-1].effects_before if answers else 0)
    unknown = RowFacts(" ", "tool" if has_acted else "python_function")
    path = [*dict.fromkeys(each.row for each in answers if each.row != stop), unknown.id, stop]
    rows = finder.rows | {unknown.id: unknown}
    rows |= {row: rows[row]._replace(following=(following,)) for row, following in pairwise(path)}
    in_order = [rows[row] for row in dict.fromkeys([*path, *rows])]
    return FlowVersion("", in_order, is_excerpt=True), matches | finder.matches
