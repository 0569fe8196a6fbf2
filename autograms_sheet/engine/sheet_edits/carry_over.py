"""Puts a state in terms of an edited sheet: every row that it names, and the variables of those rows."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self

from autograms_sheet.engine.actions.self_modify import edited_graph
from autograms_sheet.engine.dialogue.answers import spoken
from autograms_sheet.engine.sheet_edits.by_wording import match_by_wording
from autograms_sheet.engine.sheet_edits.variables import Renaming
from autograms_sheet.engine.state import Answer, CatchUp, Doubt, Frame, Pause, State, Timer
from autograms_sheet.graph.model import Graph, Node, TargetKind, walk
from autograms_sheet.graph.row_matching import is_same_question, match_rows, with_renamed
from autograms_sheet.graph.versions import QUESTION, RowFacts, version_of
from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import RunError

_ACTING = ("tool", "agent", "call", "parallel")


class RowGone(RunError):
    """There is no safe place in the edited sheet for the conversation. It can only be restarted."""

    @classmethod
    def at(cls, row: str) -> Self:
        return cls(
            f'This conversation was at the row "{row}", which the sheet no longer has. Put the row back, or '
            "restart the conversation (--restart): its history is kept."
        )


def with_own_edits(sheet: Graph, state: State) -> Graph:
    try:
        return edited_graph(sheet, state.edits)
    except CellFault:
        raise RowGone(
            "The rows that this conversation changed no longer fit the sheet. Undo the edit to the "
            "sheet, or restart the conversation: its history is kept."
        ) from None


class _Place(NamedTuple):
    """Where a conversation goes on, with the calls that stay open. `is_lost` if it was not there before."""

    row: str
    calls: list[Frame]
    is_lost: bool


class _Move:
    """Changes `state`, which must be a copy."""

    def __init__(self, state: State, sheet: Graph) -> None:
        self.state, self.new = state, version_of(sheet)
        if state.version and state.flow:
            self.old, matches = state.flow, match_rows(state.flow, self.new)
            matches = {row: row for row in state.edits if row not in self.old.rows} | dict(matches)
            state.edits = self._own_edits(matches)
            self.graph = with_own_edits(sheet, state)
        else:
            self.graph = with_own_edits(sheet, state)
            self.old, matches = match_by_wording(state, self.graph, self.new)
        self.is_unmoved = not self.old.digest and all(row == now for row, now in matches.items())
        self.matches = {row: now for row, now in matches.items() if now in self.graph.nodes}
        self.renaming = Renaming(self.old, self.new, self.matches, self.graph)
        self.catch_up = state.catch_up = state.catch_up or CatchUp()

    def _own_edits(self, matches: Mapping[str, str]) -> dict[str, dict[str, str] | None]:
        """They follow their rows, and so do the names in their transitions."""

        def now(name: re.Match[str]) -> str:
            row = self.new.rows.get(matches.get(name[0], ""))
            return row.name if row and row.name else name[0]

        def renamed(cells: dict[str, str]) -> dict[str, str]:
            naming = cells.keys() & {"transitions", "on error"}
            return cells | {column: re.sub(r"[^,;\s][^,;\n]*", now, cells[column]) for column in naming}

        edits = self.state.edits.items()
        return {matches[row]: cells and renamed(cells) for row, cells in edits if row in matches}

    def _node(self, row: str) -> Node | None:
        return self.graph.nodes.get(self.matches.get(row, ""))

    def _function(self, row: str | None) -> str:
        return self.old.rows[row].function if row in self.old.rows else ""

    def _now(self, rows: Iterable[str]) -> list[str]:
        return [self.matches[row] for row in rows if row in self.matches]

    def _as_it_would_read(self, row: RowFacts) -> RowFacts:
        names = {name for frame in self.before for name in frame}
        return with_renamed(row, {name: self.renaming.new_name(name, row.function) for name in names})

    def _follow_variables(self) -> None:
        state = self.state
        self.before = [frame.variables for frame in state.all_frames]
        stacks = [
            (state.frames, state.waiting_at),
            *((each.frames, each.row) for each in state.interruptions),
        ]
        for frames, stop in stacks:
            for frame, row in zip(frames, [*(each.caller for each in frames[1:]), stop], strict=False):
                self.renaming.apply(frame, self._function(row))
        targets = (target for node in self.graph.nodes.values() for target in node.targets())
        for name in {each.written[1:] for each in targets if each.kind is TargetKind.VARIABLE}:
            for variables in (frame.variables for frame in state.all_frames):
                if isinstance(row := variables.get(name), str) and (node := self._node(row)):
                    variables[name] = node.name if node.id != row and "name" in node.cells else row

    def _answers_now(self, answers: Iterable[Answer]) -> list[Answer]:
        return [replace(each, row=self.matches[each.row]) for each in answers if each.row in self.matches]

    def _follow_rows(self) -> None:
        state = self.state
        for frame in state.all_frames:
            frame.answers = self._answers_now(frame.answers)
        state.answers_to_pass = {each.row: each for each in self._answers_now(state.answers_to_pass.values())}
        early = (each for each in state.early_answers.values() if self._asks_the_same(each.row))
        named = ((self.graph.nodes[each.row].save_as, each) for each in self._answers_now(early))
        state.early_answers = {name: each for name, each in named if name}
        unfinished = () if state.pause and state.pause.steps else state.stops()
        lost = [row for row in state.acted_at if row not in self.matches and row not in unfinished]
        self.has_acted_unknown = bool(lost) or not self.old.digest
        self.unfinished = self._now(state.stops())
        state.visited_steps, state.acted_at = self._now(state.visited_steps), self._now(state.acted_at)
        state.failed_at = self._now(state.failed_at)
        self.catch_up.rows_to_pass = self._now(self.catch_up.rows_to_pass)

    def _asks_the_same(self, row: str) -> bool:
        old, new = self.old.rows.get(row), self.new.rows.get(self.matches.get(row, ""))
        if old and old.kind == "wait":
            return bool(new and new.kind == "wait")
        return not (old and new) or is_same_question(self._as_it_would_read(old), new)

    def _pause_now(self, pause: Pause | None, place: _Place) -> Pause | None:
        """A yes counts only for the very call that was shown. An agent row keeps its earlier steps."""
        if pause is None:
            return None
        node, old, new = (
            self.graph.nodes[place.row],
            self.old.rows.get(pause.row),
            self.new.rows.get(place.row),
        )
        is_same = not place.is_lost and old and new and old.tools == new.tools
        if old and new and is_same and (node.allowance or self._as_it_would_read(old).text == new.text):
            return replace(pause, row=node.id)
        return replace(pause, row=node.id, moves=[]) if node.allowance else None

    def _timer_now(self, timer: Timer | None, place: _Place | None) -> Timer | None:
        """A timeout goes with its row. A wait whose row is lost keeps its time, for what is in its place."""
        if timer is None or timer.kind == "cut in":
            return timer
        is_kept = place and (timer.kind == "wait" or not place.is_lost)
        return replace(timer, row=place.row) if place and is_kept else None

    def _pass(self, node: Node, frame: Frame) -> None:
        """The row is not run or asked again when the conversation next comes to it."""
        if node.action.waits and (answer := next((a for a in frame.answers if a.row == node.id), None)):
            frame.answers.remove(answer)
            self.state.answers_to_pass[node.id] = answer
        elif node.is_answered and node.save_as in frame.variables:
            value = frame.variables[node.save_as]
            self.state.answers_to_pass[node.id] = Answer(node.id, value, spoken(value))
        elif (node.is_wait or not node.action.waits) and node.id not in self.catch_up.rows_to_pass:
            self.catch_up.rows_to_pass.append(node.id)

    def _pass_what_has_run(self, stop: str, now: str, frame: Frame, *, is_replay: bool = False) -> None:
        """For rows that were behind the conversation, and that the edit has put ahead of it."""
        old, places = self.old.places, self.new.places
        if (self.is_unmoved and not is_replay) or stop not in old or now not in places:
            return

        def onward(row: str) -> Iterable[str]:
            return (each for each in self.new.rows[row].following if places[each] > places[row])

        ahead = walk([now], onward)
        for row in self.old.in_order[: old[stop]]:
            if (node := self._node(row.id)) and node.id in ahead:
                code = node.code
                adds_up = code and (not code.writes or code.writes & code.reads)
                has_set = code and is_replay and code.writes <= frame.variables.keys()
                if node.action.waits or node.id in self.state.acted_at or adds_up or has_set:
                    self._pass(node, frame)

    def _survivors(self, stop: str, *, are_before: bool) -> tuple[list[RowFacts], list[RowFacts]]:
        """The nearest rows on that side that the sheet still has, and the lost ones on the way to them."""
        old = self.old

        def beyond(row: str) -> Iterable[str]:
            if row != stop and row in self.matches:
                return ()
            if not are_before:
                return (each for each in old.rows[row].following if each in old.rows)
            return (each.id for each in old.sources.get(row, ()) if old.places[each.id] < old.places[row])

        found = [old.rows[row] for row in sorted(walk([stop], beyond) - {stop}, key=old.places.__getitem__)]
        return [row for row in found if row.id in self.matches], [
            r for r in found if r.id not in self.matches
        ]

    def _branch_now(self, row: RowFacts, lost: set[str]) -> set[str]:
        """Where the row's branch to the lost rows now leads."""
        node = self.graph.nodes[self.matches[row.id]]
        now = [each for branch in node.branches for each in branch.target.nodes]
        if len(now) == len(row.following) == len(node.branches):
            pairs = list(zip(row.following, now, strict=True))
            if all(before in lost or self.matches.get(before) == after for before, after in pairs):
                return {after for before, after in pairs if before in lost}
        return set(now) - set(self._now(each for each in row.following if each not in lost))

    def _beyond_what_has_run(self, first: str, has_run: list[RowFacts], stop: str) -> str:
        """Rows that are new here may be the lost ones rewritten, so those that have run are stepped over."""
        kept, node, seen = set(self.matches.values()), self.graph.nodes[first], set()
        while not (node.id in kept or node.action.waits or node.confirms or node.id in seen):
            seen.add(node.id)
            if len(following := [each for b in node.branches for each in b.target.nodes]) != 1:
                break
            node = self.graph.nodes[following[0]]
        if node.id in kept or node.action.waits or (node.confirms and self.state.pause):
            return node.id
        new = (self.graph.nodes[row] for row in self.graph.reached_without_waiting([first]) - kept)
        if self.state.effects and any(row.kind in _ACTING for row in has_run) and any(n.tools for n in new):
            raise RowGone.at(stop)
        return first

    def _in_place_of(self, stop: str, frame: Frame, has_stop_run: bool) -> str | None:
        """The row that now comes where a lost one did."""
        if stop not in self.old.rows:
            return None
        before, lost = self._survivors(stop, are_before=True)
        lost_ids = {stop, *(row.id for row in lost)}
        found = {each for row in before for each in self._branch_now(row, lost_ids)}
        caller = self.graph.nodes.get(frame.caller or "")
        if not before and caller and caller.callee:
            found = {caller.callee}
        elif not before and self.old.in_order[0].id in lost_ids and not self.state.interruptions:
            found = {self.graph.start or ""}
        if len(found) == 1:
            has_run = [row for row in lost if row.kind not in (QUESTION, "say")]
            has_run += [self.old.rows[stop]] if has_stop_run else []
            return self._beyond_what_has_run(found.pop(), has_run, stop) if has_run else found.pop()
        if len(before) == 1 and not any(row.kind in _ACTING for row in lost):
            node = self.graph.nodes[self.matches[before[0].id]]
            if node.branches[1:]:
                self._pass(node, frame)
            else:
                self.catch_up.rows_to_pass.append(node.id)
            return node.id
        after, _ = self._survivors(stop, are_before=False)
        return (
            self.matches[after[0].id] if len(after) == 1 and not self.old.rows[stop].following[1:] else None
        )

    def _is_within(self, row: str, frame: Frame) -> bool:
        """Whether a row that has survived is still in the function that this frame runs."""
        node, old = self._node(row), self.old.rows.get(row)
        if node is None or old is None or node.id not in self.new.rows:
            return node is not None
        function, caller = self.new.rows[node.id].function, self.graph.nodes.get(frame.caller or "")
        if caller is None or caller.callee is None:
            return bool(caller or old.function or not function)
        was_own = old.function and self.matches.get(old.function, function) == function == caller.callee
        return bool(was_own) or not old.function or node.id in self.graph.reachable([caller.callee])

    def _locate(self, calls: list[Frame], stop: str, has_stop_run: bool) -> _Place | None:
        """Goes down the open calls for as long as they hold. Those below a lost one are closed."""
        frames, stops = [self.state.frames[0], *calls], [*(each.caller or "" for each in calls), stop]
        for depth, (frame, row) in enumerate(zip(frames, stops, strict=True)):
            node, inner = self._node(row), frames[depth + 1 :]
            if node and self._is_within(row, frame) and (not inner or node.call):
                self._pass_what_has_run(row, node.id, frame)
                if not inner:
                    return _Place(node.id, calls, False)
                inner[0].caller = node.id
                continue
            for each in inner:
                asked = (name for name in each.variables if name in self.new.setters)
                frame.variables = {name: each.variables[name] for name in asked} | frame.variables
                self.state.answers_to_pass |= {answer.row: answer for answer in each.answers}
            if inner and (last := self._node(stop)) and last.id in self.graph.main_flow and not depth:
                return _Place(last.id, [], False)
            now = self._in_place_of(row, frame, bool(self.state.effects) if inner else has_stop_run)
            if now is not None:
                self._pass_what_has_run(row, now, frame)
            return None if now is None else _Place(now, calls[:depth], True)
        return None

    def _from_the_start(self, stop: str) -> _Place:
        """The last resort: all the way again, passing what has been answered or has run."""
        state, start = self.state, self.graph.start or ""
        if state.effects and (self.has_acted_unknown or set(self.unfinished) & set(state.acted_at)):
            raise RowGone.at(stop)
        top, first = state.frames[0], state.frames[1].caller if state.frames[1:] else stop
        state.answers_to_pass |= {each.row: each for frame in state.frames[1:] for each in frame.answers}
        self._pass_what_has_run(self.top_stop if first != stop else stop, start, top, is_replay=True)
        for row in (*state.acted_at, *(each.row for each in top.answers)):
            if row not in self.unfinished:
                self._pass(self.graph.nodes[row], top)
        return _Place(start, [], True)

    def _follow_interruptions(self) -> None:
        kept = []
        for each in self.state.interruptions:
            found = self._locate(each.frames, each.row, False)
            place, each.timer = found or self._from_the_start(each.row), self._timer_now(each.timer, found)
            interjection, pause = self.matches.get(each.interjection, ""), self._pause_now(each.pause, place)
            kept.append(
                replace(each, interjection=interjection, row=place.row, frames=place.calls, pause=pause)
            )
        self.state.interruptions = kept

    def _follow_detours(self, stop: str) -> str:
        """If one of their rows is lost they are given up, and the conversation is back where they began."""
        detours = self.catch_up.detours
        if all(each.row in self.matches and each.back_to in self.matches for each in detours):
            for each in detours:
                each.row, each.back_to = self.matches[each.row], self.matches[each.back_to]
            return stop
        first, self.catch_up.detours = detours[0], []
        if first.has_run and (node := self._node(first.back_to)) and not node.action.waits:
            self._pass(node, self.state.frames[-1])
        return first.back_to

    def _doubt_now(self, doubt: Doubt, node: Node) -> Doubt | None:
        """None if what the user was offered is no longer all there."""
        meanings: list[Any] = doubt.meanings
        if doubt.kind == "review":
            meanings = self._now(meanings)
        elif doubt.kind == "change":
            (corrections, answer), no = meanings
            if not all(row in self.matches and self._asks_the_same(row) for row in corrections):
                return None
            meanings = [[{self.matches[row]: value for row, value in corrections.items()}, answer], no]
        elif doubt.kind == "branch":
            offered = [each.condition for each in node.branches]
            offered += [each.interjection.condition for each in self.graph.interjections if each.interjection]
            meanings = [each for each in meanings if each is None or each in offered]
        return replace(doubt, meanings=meanings) if len(meanings) == len(doubt.meanings) else None

    def _ask_again(self, purpose: Literal["answer", "consent", "choice"]) -> None:
        self.state.doubt, self.state.failed_tries = Doubt("edit", self.state.user_reply, [], [purpose]), 0

    def run(self) -> State:
        state, shown = self.state, self.state.waiting_at or ""
        doubt, pause, old = state.doubt, state.pause, self.old.rows.get(shown)
        is_choosing = bool(doubt and doubt.kind != "edit" and not pause and old and not old.is_waiting)
        self.top_stop = state.frames[1].caller or "" if state.frames[1:] else shown
        self._follow_variables()
        self._follow_rows()
        stop = self._follow_detours(shown)
        place = self._locate(state.frames[1:], stop, is_choosing)
        self._follow_interruptions()
        state.timer = self._timer_now(state.timer, place)
        if place is None and state.interruptions:
            last = state.interruptions.pop()
            state.timer = last.timer
            place, state.pause = _Place(last.row, last.frames, True), last.pause
        else:
            place = place or self._from_the_start(stop)
            state.pause = self._pause_now(pause, place)
        state.waiting_at, state.frames = place.row, [state.frames[0], *place.calls]
        state.doubt = doubt and self._doubt_now(doubt, self.graph.nodes[place.row])
        is_consent = pause or (old and (old.type == "yes/no" or old.following[1:]))
        is_call_changed = pause and not (state.pause and state.pause.moves == pause.moves)
        if self.graph.nodes[place.row].is_wait and state.timer and state.timer.kind == "wait":
            pass  # No question was shown, so none has changed.
        elif place.is_lost or stop != shown or is_call_changed:
            self._ask_again("consent" if is_consent or (doubt and doubt.kind == "edit") else "answer")
        elif (doubt and not state.doubt) or not (state.with_person or self._asks_the_same(shown)):
            self._ask_again("choice" if is_choosing or pause else "answer")
        state.version, state.flow = self.new.digest, self.new
        return state


def carried_over(state: State, sheet: Graph) -> State:
    """The same state, unless the sheet has been edited since its latest turn."""
    if state.waiting_at is None or state.version == version_of(sheet).digest:
        return state
    return _Move(state.copy(), sheet).run()
