"""Takes one conversation's turns again, up to the first that goes another way."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.recording import path_of
from autograms_sheet.engine.state import Link, State
from autograms_sheet.engine.state_json import load_value
from autograms_sheet.graph.data_flow import deciding_code, influenced
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.language.uploads import Upload
from autograms_sheet.problems import Address, AutogramsError
from autograms_sheet.replay.past import PastConversation, PastTurn
from autograms_sheet.replay.paths import END, Paths
from autograms_sheet.replay.playback import Guesswork, Playback
from autograms_sheet.replay.stand_ins import PastRows, Stop
from autograms_sheet.store.turn_records import FLOW_CHARACTERS, TurnRecord

_UNSURE = (
    "It now goes another way, but it is from before turns were recorded, so the cause may be no edit: "
    "a table, chance or the model may differ too."
)
# Times are kept in thousandths of a second.
_SAME_MOMENT = 0.005
_TURNS_BETWEEN_PAUSES = 16


class Finding(NamedTuple):
    """`change` is the row that the message went to, and the one that it goes to now.

    A `reason` says why the replay stopped, at `row`. If the turn now fails, it has a `cell`.
    """

    session: str
    message: str | None
    cause: str
    change: tuple[str, str] | None = None
    reason: str = ""
    row: str = ""
    has_failed: bool = False
    cell: Address | None = None


def _upload(name: str, ending: str, media_type: str, size: int, caption: str = "") -> Upload:
    """Nothing but a model looks inside, and that is not asked."""
    upload = str.__new__(Upload, name)
    upload.data, upload.ending, upload.media_type = bytes(size), ending, media_type
    upload.caption = caption
    return upload


def _path_in(steps: Sequence[Sequence[str]] | None) -> list[str] | None:
    """None if it is no longer kept, or not whole."""
    if steps is None or any(not step[1] for step in steps):
        return None
    return list(dict.fromkeys(step[1] for step in steps if step[0] == "row"))


def _rests_on_tables(graph: Graph, decider: Node) -> bool:
    def uses_table(node: Node) -> bool:
        return bool(node.tools or (node.type and node.type.table))

    names = influenced(graph.nodes, graph.namespaces[decider.namespace].tables, uses_table)
    return uses_table(decider) or any(not names.isdisjoint(code.uses) for code in deciding_code(decider))


def _link_now(graph: Graph, saved: str) -> Link | None:
    """With only the variables that the sheet still takes."""
    if not saved:
        return None
    link: Link = load_value(saved)
    values = {name: value for name, value in link.values.items() if name in graph.filled_by_link}
    remembered = {name: value for name, value in link.remembered.items() if name in graph.settings.remember}
    return replace(link, values=values, remembered=remembered)


class Rerun:
    """`interpreters` are by whether the turn's model was a script."""

    def __init__(
        self,
        past: PastConversation,
        interpreters: Mapping[bool, Interpreter],
        rows: PastRows,
        paths_for: Callable[[str], Paths],
    ) -> None:
        self._past, self._interpreters, self._rows, self._paths_for = past, interpreters, rows, paths_for
        self._state = State()
        self._has_guessed = False

    def _turn(self, past: PastTurn) -> Awaitable[Outcome]:
        record, state, message = past.record, self._state, past.message or ""
        interpreter, cause = self._interpreters[record.is_scripted], record.cause
        if cause == "back" or (cause == "start" and state.with_person and not past.is_recorded):
            return interpreter.give_back(state, commit=False)
        if cause == "start":
            link = _link_now(interpreter.graph, record.link)
            return interpreter.start(replace(state, link=link), None, message, commit=False)
        if cause == "person":
            return interpreter.person_says(state, "".join(each.text for each in past.entries[:1]))
        if cause == "fire":
            return interpreter.fire(state, commit=False)
        if cause == "skip":
            return interpreter.pass_time(state, record.skipped, commit=False)
        return interpreter.send(state, _upload(*record.upload) if record.upload else message, commit=False)

    async def _take(self, past: PastTurn, paths: Paths) -> tuple[Playback, Outcome | Stop | AutogramsError]:
        playback = (Playback if past.is_recorded else Guesswork)(self._past, past, paths, self._rows)
        try:
            with playback.running():
                outcome = await self._turn(past)
        except (Stop, AutogramsError) as trouble:
            return playback, trouble
        finally:
            # What it wrote at the time is in the log already.
            if playback.turn and not playback.turn.tools.is_empty:
                await playback.turn.tools.drop()
                await self._rows.refresh()
        self._state = outcome.state
        return playback, outcome

    def _may_be_no_edit(self, came_from: str, after: Sequence[str], change: tuple[str, str]) -> bool:
        """For a turn that has no record, so that its tables were guessed."""
        graph = self._interpreters[False].graph
        decider = graph.nodes.get([came_from, *after][after.index(change[1]) if change[1] in after else -1])
        # How a typed answer is read has changed between releases too.
        if decider is None or came_from in change:
            return True
        return self._rows.has_past and _rests_on_tables(graph, decider)

    async def _compare(self, past: PastTurn) -> Finding | None:
        record, paths = past.record, self._paths_for(past.record.flow)
        found = Finding(self._past.name, past.message, record.cause)
        came_from = "" if record.cause == "start" else self._state.waiting_at or ""
        playback, outcome = await self._take(past, paths)
        self._has_guessed |= not past.is_recorded and bool(playback.has_guessed or playback.chance.seed)
        after = path_of(playback.turn.events if playback.turn else ())
        before = [*record.path, record.end or END] if past.is_recorded else _path_in(past.steps)
        if is_whole := isinstance(outcome, Outcome):
            after += [self._state.waiting_at or END] if past.is_recorded else []
        else:
            row = playback.turn.node.id if playback.turn else came_from
            found = found._replace(reason=str(outcome), row=row)
            if isinstance(outcome, AutogramsError):
                found = found._replace(reason=outcome.message, has_failed=True, cell=outcome.address)
        if before is None:
            said = self._state.history.since(self._state.latest_turn_starts)
            self._has_guessed |= [each.text for each in said] != [each.text for each in past.entries]
        elif change := paths.difference(came_from, before, after, is_whole=is_whole):
            is_unsure = self._has_guessed or (
                not past.is_recorded and self._may_be_no_edit(came_from, after, change)
            )
            if is_unsure and not paths.is_rewired(came_from, after, change):
                return found._replace(reason=_UNSURE, row=came_from, has_failed=False, cell=None)
            return found._replace(change=change, reason=found.reason if found.has_failed else "")
        return None if is_whole else found

    def _timer_turn(self, like: TurnRecord, time: float) -> PastTurn:
        """One in which nothing happened."""
        flow = self._state.version[:FLOW_CHARACTERS]
        record = TurnRecord("fire", time, flow, (), self._state.waiting_at, like.rows, (), like.is_scripted)
        return PastTurn(record, ())

    async def _before_message(self, record: TurnRecord) -> Finding | None:
        """With a shorter timeout, the agent would not have waited for it."""
        if record.cause != "send":
            return None
        while (timer := self._state.timer) and timer.due + _SAME_MOMENT < record.time and not record.overdue:
            if found := await self._compare(self._timer_turn(record, timer.due)):
                return found
            if self._state.timer and self._state.timer.due <= timer.due:
                break
        return None

    async def _timer(self, past: PastTurn, later: Sequence[PastTurn]) -> Finding | None:
        """It is as late as it was then. With a longer timeout, the next message may come first."""
        record, timer = past.record, self._state.timer
        next_message = next((each.record.time for each in later if each.record.cause != "fire"), float("inf"))
        if timer and timer.due <= next_message:
            if abs((time := timer.due + record.overdue) - record.time) > _SAME_MOMENT:
                past = past._replace(record=record._replace(time=time))
            return await self._compare(past)
        if not record.path:
            return None
        change = self._paths_for(record.flow).now(record.path[0]), self._state.waiting_at or END
        return Finding(self._past.name, None, "fire", change)

    async def run(self) -> Finding | None:
        """None if it goes the same way to its last turn."""
        turns = self._past.turns
        if self._past.is_damaged:
            return Finding(self._past.name, None, "start", reason="It is damaged in the store.")
        if turns and turns[0].record.cause != "start":
            return Finding(self._past.name, None, "start", reason="Its beginning is not in this store.")
        for place, past in enumerate(turns, 1):
            if past.record.cause == "fire":
                found = await self._timer(past, turns[place:])
            else:
                found = await self._before_message(past.record) if self._state.timer else None
                found = found or await self._compare(past)
            if found:
                return found
            # A server's visitors go on meanwhile.
            if place % _TURNS_BETWEEN_PAUSES == 1:
                await asyncio.sleep(0)
        return None
