"""Takes a turn for a caller that sends the whole history, and no session id.

Each reply leaves a checkpoint under a digest of the history so far. The first caller to come back with that
history goes on with the conversation. A later one has regenerated or edited a message, and gets a copy.

Checkpoints that share a digest are alike in everything, so it does not matter whose is whose. A reply that
would break this, and a visitor's first, ends with an invisible random mark that makes its history unique.
"""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from autograms_sheet.channels.web import Desk, Json, first_state, new_session_name
from autograms_sheet.engine.events import Event
from autograms_sheet.engine.interpreter import Outcome
from autograms_sheet.engine.state import State
from autograms_sheet.engine.state_json import dump_state
from autograms_sheet.server.failures import Refusal, has_ended
from autograms_sheet.server.streaming import OnText, passing_text_to
from autograms_sheet.store.activity import activity_of
from autograms_sheet.store.async_store import Busy
from autograms_sheet.store.checkpoints import Checkpoint, any_checkpoint, keep_checkpoint, open_checkpoints
from autograms_sheet.store.receipts import Receipt, digest
from autograms_sheet.store.sessions import Stored, read_session

_INVISIBLE = "\u2060\u2061\u2062\u2063"
_MARK_LENGTH = 40
_GREETINGS = {
    *("hi", "hello", "hey", "hi there", "hello there", "hey there", "start", "/start", "begin"),
    *("good morning", "good afternoon", "good evening", "hola", "bonjour", "hallo", "ciao", "olá", "你好"),
}
_WITH_PERSON = "(A person has your message. Send another in a moment to see their reply.)"


class Line(NamedTuple):
    role: str
    text: str


def _said_since(state: State, position: int) -> list[str]:
    return [entry.text for entry in state.history.since(position) if entry.role == "agent"]


class Completion:
    """One request. `lines` alternate, and end with the user's unless there are none."""

    def __init__(
        self,
        desk: Desk,
        lines: Sequence[Line],
        caller: str | None,
        is_operator: bool,
        receipt: Receipt | None,
        on_text: OnText | None,
    ) -> None:
        self._store = desk.store
        self._interpreter = desk.sheet.interpreter
        self._scope = (desk.sheet.title, caller, is_operator)
        self._lines = lines
        self._is_first = not any(line.role == "user" for line in lines[:-1])
        self._is_operator = is_operator
        self._receipt = receipt
        self._on_text = on_text
        self._reply = ""
        self._events: list[Event] = []

    def _digest(self, lines: Sequence[Line]) -> str:
        """Front ends trim and rewrap what they send back."""
        return digest(self._scope, [(line.role, line.text.split()) for line in lines])

    def _say(self, text: str) -> None:
        self._reply += text
        if text and self._on_text:
            self._on_text(text)

    def _say_first(self, texts: list[str]) -> None:
        self._say("".join(f"{text}\n\n" for text in texts))

    async def _hear(self, state: State) -> State:
        if state.done:
            raise has_ended()
        on_event = passing_text_to(self._say) if self._on_text else None
        outcome = await self._interpreter.send(state, self._lines[-1].text, on_event)
        self._events += outcome.events
        if not on_event:
            self._say(outcome.state.reply or "")
        return outcome.state

    def _would_misread(self, state: State) -> bool:
        """A greeting is no answer to an opening question that the user has not seen."""
        node = self._interpreter.graph_of(state).nodes[state.waiting_at or ""]
        judges_answer = any(
            (state.pause, state.doubt, node.save_as, node.type, node.action.name == "ask", node.branches[1:])
        )
        return bool(
            state.reply and judges_answer and self._lines[-1].text.strip(" \n.,!?").lower() in _GREETINGS
        )

    async def _begin(self) -> Json:
        opening = await self._interpreter.start(first_state(self._receipt))
        self._events += opening.events
        state, has_seen_opening = opening.state, len(self._lines) > 1
        if not self._lines or state.done or (not has_seen_opening and self._would_misread(state)):
            self._say(state.reply or "")
        else:
            # Of an opening that was not seen, the notices are still due, but not its question.
            self._say_first([] if has_seen_opening else _said_since(state, 0)[:-1])
            state = await self._hear(state)
        return await self._save(state)

    async def _go_on(self, checkpoint: Checkpoint, *, wait: bool) -> Json | None:
        """None if another caller has gone on from there."""

        def read(connection: Connection) -> Stored | None:
            return read_session(connection, checkpoint.name) if checkpoint.is_open(connection) else None

        async with self._store.holding(checkpoint.name, read, wait=wait) as held:
            if (before := held.found) is None:
                return None
            self._say_first(unseen := _said_since(before.state, checkpoint.history_length))
            # Once a person has given it back, the agent's question must be seen before it is answered.
            is_news_only = unseen and not before.state.with_person
            state = before.state if is_news_only else await self._hear(before.state)
            return await self._save(state, checkpoint, before)

    def _acted_on(self) -> Receipt | None:
        """A regenerated reply must not book twice. An opening exchange, though, may be anybody's."""
        return None if self._is_first else Receipt(digest("acted on", self._digest(self._lines)), "")

    async def _branch_off(self, checkpoint: Checkpoint) -> Json:
        if (acted_on := self._acted_on()) and (result := await self._store.read(acted_on.result)):
            return result
        before = await self._store.read(checkpoint.restore)
        state = await self._hear(replace(before.state, id=first_state(self._receipt).id))
        return await self._save(state, checkpoint, before, is_copy=True)

    async def _save(
        self,
        state: State,
        checkpoint: Checkpoint | None = None,
        before: Stored | None = None,
        is_copy: bool = False,
    ) -> Json:
        if not self._reply.strip():
            self._say(
                _WITH_PERSON if state.with_person else "(The conversation has ended.)" if state.done else "…"
            )
        private = digest(
            checkpoint and checkpoint.private_digest,
            # What a person goes on to say is for this caller alone.
            dump_state(state if state.with_person else replace(state, id=""), with_history=False),
            state.history.since(checkpoint.history_length if checkpoint else 0),
        )
        write = partial(self._write, state, private, before, is_copy)
        if self._is_operator or checkpoint:
            history = self._history()
            async with self._store.holding(history, partial(any_checkpoint, history_digest=history)) as held:
                if held.found is None or held.found.private_digest == private:
                    return await write()
        self._say("".join(secrets.choice(_INVISIBLE) for _ in range(_MARK_LENGTH)))
        return await write()

    def _history(self) -> str:
        return self._digest([*self._lines, Line("assistant", self._reply)])

    async def _write(self, state: State, private: str, before: Stored | None, is_copy: bool) -> Json:
        usage = Outcome(state, self._events).usage
        result = {
            "reply": self._reply.rstrip("\n"),
            "read": usage.input_tokens,
            "written": usage.output_tokens,
        }
        acted_on = self._acted_on() if before and state.effects != before.state.effects else None

        def also(connection: Connection, stored: Stored) -> None:
            keep_checkpoint(connection, stored, self._history(), private)
            for receipt in (self._receipt, acted_on):
                if receipt and not receipt.result(connection):
                    receipt.keep(connection, stored.id, result)

        sessions, graph = self._store.sessions, self._interpreter.graph
        activity = activity_of(graph, self._events)
        if before and not is_copy:
            await self._store.save(partial(sessions.save, before, state, activity, also=also))
        else:
            create = partial(sessions.create, new_session_name(), graph.title, state, activity)
            await self._store.save(partial(create, via="openai", copied_from=before, also=also))
        return result

    async def _take(self) -> Json:
        if len(self._lines) < 2:
            return await self._begin()
        history = self._digest(self._lines[:-1])
        while candidates := await self._store.read(partial(open_checkpoints, history_digest=history)):
            for checkpoint in candidates:
                with suppress(Busy):
                    if result := await self._go_on(checkpoint, wait=False):
                        return result
            if result := await self._go_on(candidates[0], wait=True):
                return result
        if passed := await self._store.read(partial(any_checkpoint, history_digest=history)):
            return await self._branch_off(passed)
        if self._is_first:
            return await self._begin()
        raise Refusal(
            404,
            "unknown_history",
            "These messages are not a conversation that this agent has had, or it has been deleted. Send all "
            "the earlier messages exactly as they were, or start a new chat.",
        )

    async def take(self) -> Json:
        """Gives the reply, and how many tokens were `read` and `written`."""
        if self._receipt is None:
            return await self._take()
        async with self._store.holding(self._receipt.key, self._receipt.result) as held:
            return held.found or await self._take()
