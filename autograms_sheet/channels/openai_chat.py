"""Takes a turn for a caller that sends the whole history, and no session id.

Each reply leaves a checkpoint under a digest of the history so far. The first caller to come back with that
history goes on with the conversation. A later one has regenerated or edited a message, and gets a copy.

The first reply of a conversation, and of a copy, ends with an invisible random mark that makes its history
unique. Some clients strip it. A history with no mark could be guessed, so it is taken only from an operator,
and only while all the conversations that have had it are alike in everything.
"""

import json
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from autograms_sheet.channels.keywords import is_greeting
from autograms_sheet.channels.refusal import Refusal, has_ended
from autograms_sheet.engine.events import passing_text_to
from autograms_sheet.engine.state import State
from autograms_sheet.engine.state_json import dump_state
from autograms_sheet.llm.protocol import OnText, Usage
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.result import Json
from autograms_sheet.store.async_store import Busy
from autograms_sheet.store.checkpoints import (
    Checkpoint,
    Seen,
    any_checkpoint,
    is_ambiguous,
    keep_checkpoint,
    open_checkpoints,
)
from autograms_sheet.store.receipts import Receipt, digest
from autograms_sheet.store.sessions import Stored, read_session
from autograms_sheet.store.timers import firings_up_to

_INVISIBLE = "\u2060\u2061\u2062\u2063"
_MARK_LENGTH = 40
_MARK = re.compile(f"[{_INVISIBLE}]")
_UNMARKED = (
    "These messages are not a conversation that this agent can tell from all others. Send its replies back "
    "exactly as they were, with the invisible characters at the end of the first, or start a new chat."
)
_WITH_PERSON = "(A person has your message. Send another in a moment to see their reply.)"


class Line(NamedTuple):
    role: str
    text: str


def is_housekeeping(lines: Sequence[Line]) -> bool:
    """Open WebUI asks the chat's own model for a title, tags and suggestions. No visitor said any of that."""
    return len(lines) == 1 and lines[0].text.startswith("### Task:") and "<chat_history>" in lines[0].text


def housekeeping_result(title: str) -> Json:
    """Each kind of request looks for its own key."""
    answers = {"title": title, "tags": [], "follow_ups": [], "queries": [], "text": ""}
    return {"reply": json.dumps(answers, ensure_ascii=False), "read": 0, "written": 0}


def _said_since(state: State, position: int) -> list[str]:
    return [entry.text for entry in state.history.since(position) if entry.role == "agent"]


class HistoryRequest:
    """One request. `lines` alternate, and end with the user's unless there are none."""

    def __init__(
        self,
        agent: LiveAgent,
        lines: Sequence[Line],
        caller: str | None,
        is_operator: bool,
        receipt: Receipt | None,
        on_text: OnText | None,
    ) -> None:
        assert agent.store
        self._agent, self._store = agent, agent.store
        self._scope = (agent.id, caller, is_operator)
        self._lines = lines
        self._is_first = not any(line.role == "user" for line in lines[:-1])
        self._is_operator = is_operator
        self._receipt = receipt
        self._on_text = on_text
        self._reply = ""
        self._usage = Usage()

    def _digest(self, lines: Sequence[Line]) -> str:
        """Front ends trim and rewrap what they send back."""
        return digest(self._scope, [(line.role, line.text.split()) for line in lines])

    def _seen(self, lines: Sequence[Line]) -> Seen:
        plain = [line._replace(text=_MARK.sub("", line.text)) for line in lines]
        return Seen(self._digest(lines), self._digest(plain))

    def _say(self, text: str) -> None:
        self._reply += text
        if text and self._on_text:
            self._on_text(text)

    def _say_first(self, texts: list[str]) -> None:
        self._say("".join(f"{text}\n\n" for text in texts))

    def _conversation(self, name: str | None = None) -> Conversation:
        return Conversation(self._agent, name, "openai", first_id=self._receipt and self._receipt.key)

    async def _send(self, conversation: Conversation) -> None:
        if conversation.state and conversation.state.done:
            raise has_ended()
        on_event = passing_text_to(self._on_text and self._say)
        outcome = await conversation.send(self._lines[-1].text, on_event, save=False)
        self._usage += outcome.usage
        if not on_event:
            self._say(outcome.state.reply or "")

    def _would_misread(self, state: State) -> bool:
        """A greeting is no answer to an opening question that the user has not seen."""
        node = self._agent.interpreter.graph_of(state).nodes[state.waiting_at or ""]
        judges_answer = any(
            (state.pause, state.doubt, node.save_as, node.type, node.action.name == "ask", node.branches[1:])
        )
        return bool(state.reply and judges_answer and is_greeting(self._lines[-1].text))

    async def _begin(self) -> Json:
        conversation = self._conversation()
        opening = await conversation.start(save=False)
        self._usage += opening.usage
        state, has_seen_opening = opening.state, len(self._lines) > 1
        if not self._lines or state.done or (not has_seen_opening and self._would_misread(state)):
            self._say(state.reply or "")
        else:
            # Of an opening that was not seen, the notices are still due, but not its question.
            self._say_first([] if has_seen_opening else _said_since(state, 0)[:-1])
            await self._send(conversation)
        return await self._save(conversation)

    async def _go_on(self, checkpoint: Checkpoint, *, wait: bool) -> Json | None:
        """None if another caller has gone on from there."""

        def read(connection: Connection) -> tuple[Stored | None, bool]:
            """And whether timers alone have spoken since, and have left the same question standing."""
            stored = read_session(connection, checkpoint.name) if checkpoint.is_open(connection) else None
            if stored is None or not (saves := stored.revision - checkpoint.revision):
                return stored, False
            fired = firings_up_to(connection, stored.id, stored.state.turns)
            return stored, bool(fired and fired.last_turn - fired.asked >= saves)

        conversation = self._conversation(checkpoint.name)
        async with conversation.holding(read, wait=wait) as (before, was_nudged):
            if before is None:
                return None
            conversation.go_on_from(before)
            self._say_first(unseen := _said_since(before.state, checkpoint.history_length))
            # A new question, after a handoff or a timer, must be seen before it is answered.
            if before.state.with_person or was_nudged or not unseen:
                await self._send(conversation)
            return await self._save(conversation, checkpoint)

    def _acted_on(self) -> Receipt | None:
        """A regenerated reply must not book twice. An opening exchange, though, may be anybody's."""
        return None if self._is_first else Receipt(digest("acted on", self._digest(self._lines)), "")

    async def _branch_off(self, checkpoint: Checkpoint) -> Json:
        if (acted_on := self._acted_on()) and (result := await self._store.read(acted_on.result)):
            return result
        conversation = self._conversation().go_on_from(await self._store.read(checkpoint.restore))
        await self._send(conversation)
        return await self._save(conversation, checkpoint)

    async def _save(self, conversation: Conversation, checkpoint: Checkpoint | None = None) -> Json:
        state = conversation.state
        assert state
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
        if conversation.stored is None or conversation.stored.name != conversation.name:
            self._say("".join(secrets.choice(_INVISIBLE) for _ in range(_MARK_LENGTH)))
        return await self._write(conversation, private)

    async def _write(self, conversation: Conversation, private: str) -> Json:
        read, written = self._usage.input_tokens, self._usage.output_tokens
        result = {"reply": self._reply.rstrip("\n"), "read": read, "written": written}
        before, state = conversation.stored, conversation.state
        acted_on = self._acted_on() if before and state and state.effects != before.state.effects else None

        seen = self._seen([*self._lines, Line("assistant", self._reply)])

        def keep(connection: Connection, stored: Stored) -> None:
            keep_checkpoint(connection, stored, seen, private)
            for receipt in (self._receipt, acted_on):
                if receipt and not receipt.result(connection):
                    receipt.keeping(result)(connection, stored)

        await conversation.save(keep)
        return result

    async def _take(self) -> Json:
        if len(self._lines) < 2:
            return await self._begin()
        seen = self._seen(self._lines[:-1])
        if seen.exact == seen.plain and (
            not self._is_operator or await self._store.read(partial(is_ambiguous, seen=seen))
        ):
            if self._is_first:
                return await self._begin()
            raise Refusal(404, "unknown_history", _UNMARKED)
        while candidates := await self._store.read(partial(open_checkpoints, seen=seen)):
            for checkpoint in candidates:
                with suppress(Busy):
                    if result := await self._go_on(checkpoint, wait=False):
                        return result
            if result := await self._go_on(candidates[0], wait=True):
                return result
        if passed := await self._store.read(partial(any_checkpoint, seen=seen)):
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
