"""Gives a turn the answers that models and tools gave it the first time."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from autograms_sheet.engine import recording
from autograms_sheet.engine.recording import FAILURES, Kind, Note, Recorder, key_of
from autograms_sheet.engine.state_json import load_value
from autograms_sheet.graph.model import Node
from autograms_sheet.language.data import copy_data
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.problems import ModelError
from autograms_sheet.replay.past import PastConversation, PastTurn
from autograms_sheet.replay.paths import Paths
from autograms_sheet.replay.stand_ins import PastRows, Stop
from autograms_sheet.tasks.protocol import Question, Understanding, Writing, Written

T = TypeVar("T")

_NEVER_ASKED = {
    recording.WRITING: "The model would have to write something new here.",
    recording.ACTING: "The model would have to choose its tools again here.",
    recording.CALL: "The tool was not called in this way at the time, and replay calls none.",
    recording.OWN_CODE: "The agent's own code was not run in this way at the time, and replay runs none.",
}
_NOT_KEPT = "What this row was given at the time is not kept: it was too large, or not plain data."
_CHOSEN = re.compile(r'"(.*)", (?:an exact match|closest in meaning|chosen by)', re.DOTALL)


class Playback(Recorder):
    def __init__(self, conversation: PastConversation, past: PastTurn, paths: Paths, rows: PastRows) -> None:
        super().__init__(past.record.time, past.record.seed)
        self._conversation, self._past, self._paths, self._tables = conversation, past, paths, rows
        self._unused = list(past.record.notes)
        self.has_guessed = False
        rows.go_to(past.record.rows)

    def _note_for(self, kind: Kind, node: Node, asked: Any) -> Note | None:
        key = key_of(kind.gist(asked))
        alike = [each for each in self._unused if each.key == key and each.letter == kind.letter]
        own = next((each for each in alike if self._paths.now(each.row) == node.id), None)
        # Nothing but its row tells one reply from another.
        if note := own or (alike[0] if alike and kind.gist(asked) else None):
            self._unused.remove(note)
        return note

    async def _afresh(self, kind: Kind, asked: Any, work: Callable[[], Awaitable[T]], why: str) -> T:
        if kind is recording.CALL and self.turn:
            key = self.turn.state.turns, key_of(asked[1])
            if key in self._conversation.results and why != _NEVER_ASKED[kind]:
                return cast(T, copy_data(self._conversation.results[key]))
        if not kind.is_harmless:
            raise Stop(why)
        try:
            return await work()
        except ModelError as error:
            raise Stop(f"The model has to read this again, and could not: {error.message}") from None

    async def answer(self, kind: Kind, node: Node, asked: Any, work: Callable[[], Awaitable[T]]) -> T:
        if (note := self._note_for(kind, node, asked)) is None:
            return await self._afresh(kind, asked, work, _NEVER_ASKED.get(kind, ""))
        self._move_clock(note.milliseconds)
        if note.answer or kind is not recording.TABLE_WRITE:
            self._tables.go_to(note.rows)
        if not note.answer:
            return await self._afresh(kind, asked, work, _NOT_KEPT)
        if note.failure:
            raise FAILURES[note.failure](load_value(note.answer))
        return cast(T, kind.unpack(load_value(note.answer)))


class Guesswork(Playback):
    """For a turn from before turns were recorded. Its history, steps and journal tell most of it."""

    def _written(self, task: Writing) -> Written | None:
        assert self.turn
        said = [each for each in self._past.entries if each.role != "user"]
        so_far = sum(each.role != "user" for each in self.turn.entries)
        if task.purpose == "reply":
            found = [each for each in said[so_far:] if each.role == "agent"]
        else:
            thoughts = (each for each in said if each.role == "thought" and each.instruction)
            found = [each for each in thoughts if task.instruction.startswith(each.instruction)]
        return Written(found[0].text, Usage()) if found else None

    def _chosen(self, node: Node, question: Question) -> Understanding | None:
        """The choice that was made at the time, unless the row has other branches now."""
        steps = (each for each in self._past.steps or () if each[0] == "branch")
        reason = next((each[2] for each in steps if self._paths.now(each[1]) == node.id), "")
        conditions = [each.condition for each in question.options]
        if not (found := _CHOSEN.match(reason)) or any(self._paths.is_new(e.row) for e in question.options):
            return None
        if found[1] == "none of these":
            return Understanding(None, "script")
        return Understanding(conditions.index(found[1]), "script") if found[1] in conditions else None

    async def answer(self, kind: Kind, node: Node, asked: Any, work: Callable[[], Awaitable[T]]) -> T:
        if kind is recording.WRITING and (written := self._written(asked)):
            return cast(T, written)
        chosen = self._chosen(node, asked) if kind is recording.READING else None
        if chosen and not asked.fields:
            return cast(T, chosen)
        answer = await self._afresh(kind, asked, work, "It is from before this was recorded.")
        if kind in (recording.READING, recording.ANSWERING) and not chosen:
            self.has_guessed = True
        if chosen and isinstance(answer, Understanding):
            return cast(T, replace(answer, choice=chosen.choice, confidence=None, likely=(), act=None))
        return answer
