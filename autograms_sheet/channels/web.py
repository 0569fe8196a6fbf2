"""Conversations that a caller names by their session id: the chat page, the studio and the REST API."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from functools import partial

from sqlalchemy import Connection

from autograms_sheet.channels.formatting import formatter_for
from autograms_sheet.channels.refusal import (
    CROSSED,
    NO_INVITATION,
    Refusal,
    has_ended,
    no_such_session,
    refusing_in,
)
from autograms_sheet.engine.dialogue.filled_in import link_of
from autograms_sheet.engine.events import OnEvent
from autograms_sheet.engine.interpreter import Outcome
from autograms_sheet.engine.state import Link, State
from autograms_sheet.language.uploads import Upload
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.runtime.result import (
    Json,
    asked_for,
    asks_for_file,
    buttons_for,
    language_of,
    offers_back,
    turn_of,
)
from autograms_sheet.runtime.under_way import TurnsUnderWay
from autograms_sheet.store.deleting import forget
from autograms_sheet.store.invitations import invitation
from autograms_sheet.store.receipts import Receipt
from autograms_sheet.store.sessions import Stored, Via, agent_of, read_session
from autograms_sheet.store.timers import firings_up_to

# Elsewhere people choose the names, so a visitor could guess them.
_OPEN_TO_VISITORS = ("web", "invite", "openai", "studio")
_USUAL: Json = {
    "reply": None,
    "done": False,
    "with_person": False,
    "buttons": [],
    "asks": None,
    "sources": [],
    "language": "en",
    "direction": "ltr",
}
_STALE = marked(
    "The conversation has moved on in another window, so that was not sent. This is where it is now."
)
_FOR_VISITORS = ("session", "turn", "html", "back", "wakes_in", *_USUAL)


def _with_person(conversation: Conversation) -> Conversation:
    if not (conversation.state and conversation.state.with_person):
        raise Refusal(409, "with_agent", "This conversation is not with a person now.")
    return conversation


def wakes_in(due: float | None) -> Json:
    """In seconds from now, since the caller's clock may be wrong."""
    return {} if due is None else {"wakes_in": round(due - time.time(), 1)}


def _shown(result: Json, is_operator: bool) -> Json:
    whole = _USUAL | result
    whole |= wakes_in(whole.pop("due", None))
    return whole if is_operator else {name: whole[name] for name in _FOR_VISITORS if name in whole}


class WebChannel:
    def __init__(self, agent: LiveAgent, turns: TurnsUnderWay) -> None:
        assert agent.store
        self._agent, self._store, self._turns = agent, agent.store, turns

    def find(self, connection: Connection, name: str, is_operator: bool = True) -> Stored:
        """Another agent's conversation is not found, even by an operator."""
        stored = read_session(connection, name)
        if stored and stored.agent == self._agent.id and (is_operator or stored.via in _OPEN_TO_VISITORS):
            return stored
        raise no_such_session()

    def html(self, parts: Sequence[tuple[str, str]]) -> Json:
        html = formatter_for(self._agent.graph).html(parts)
        return {"html": html} if html else {}

    def back(self, state: State) -> Json:
        return {"back": True} if offers_back(self._agent.interpreter, state) else {}

    def _result(self, state: State, **first: str) -> Json:
        result: Json = {**first, "turn": state.turns, "reply": state.reply, "done": state.done}
        result |= {"sources": state.sources, **language_of(self._agent.interpreter, state)}
        said = [each for each in state.history.since(state.latest_turn_starts) if each.role == "agent"]
        result |= self.html([(each.text, each.markup) for each in said]) | self.back(state)
        result |= {"with_person": state.with_person, "buttons": buttons_for(self._agent.interpreter, state)}
        result |= {"due": state.timer.due} if state.timer else {}
        return result | {"asks": asked_for(self._agent.interpreter, state)}

    async def _save(
        self,
        conversation: Conversation,
        outcome: Outcome,
        receipt: Receipt | None,
        is_operator: bool,
        **first: str,
    ) -> Json:
        result = self._result(outcome.state, **first)
        result |= turn_of(outcome, self._agent.interpreter).to_dict() if is_operator else {}
        # A receipt is kept for every turn, so it leaves out what goes without saying.
        result = {name: value for name, value in result.items() if (name, value) not in _USUAL.items()}
        await conversation.save(*([receipt.keeping(result)] if receipt else ()))
        return _shown(result, is_operator)

    def _read_ahead(self, outcome: Outcome, on_event: OnEvent | None) -> None:
        """Only a caller that streams is likely to be a person, who will take a while to type."""
        if on_event and not outcome.state.with_person:
            self._turns.if_idle(self._agent.interpreter.read_ahead(outcome.state))

    async def start(
        self,
        via: Via,
        receipt: Receipt | None,
        on_event: OnEvent | None,
        is_operator: bool,
        link: Link | None = None,
    ) -> Json:
        conversation = Conversation(self._agent, via=via, first_id=receipt and receipt.key, link=link)
        hold = conversation.holding(receipt.result, subject=receipt.key) if receipt else nullcontext()
        async with hold as earlier_result:
            if earlier_result:
                return _shown(earlier_result, is_operator)
            outcome = await conversation.start(on_event, save=False)
            self._read_ahead(outcome, on_event)
            return await self._save(conversation, outcome, receipt, is_operator, session=conversation.name)

    async def open_invitation(
        self, name: str, variables: Json, browser: list[str], on_event: OnEvent | None, is_operator: bool
    ) -> Json:
        """A personal link has one conversation. Of `variables`, it takes only a language."""
        read = partial(invitation, agent=self._agent.id, name=name)
        if not name.isalnum() or (filled := await self._store.read(read)) is None:
            raise Refusal(404, "no_such_invitation", phrase(NO_INVITATION))
        filled = {"language": variables.get("language")} | {k: v for k, v in filled.items() if v is not None}
        link = link_of(self._agent.graph, filled, is_personal=True, browser=browser)
        conversation = Conversation(self._agent, name, "invite", first_id=f"invite {name}", link=link)
        async with conversation.holding(partial(read_session, name=name)) as stored:
            if stored and stored.via not in _OPEN_TO_VISITORS:  # It was opened on Telegram.
                raise Refusal(404, "no_such_invitation", phrase(NO_INVITATION))
            if stored:
                return _shown(self._result(stored.state, session=name), is_operator)
            outcome = await conversation.start(on_event, save=False)
            return await self._save(conversation, outcome, None, is_operator, session=name)

    async def _go_on(
        self,
        name: str,
        turn: Callable[[Conversation], Awaitable[Outcome]],
        receipt: Receipt | None,
        is_operator: bool = True,
    ) -> Json:
        def read(connection: Connection) -> tuple[Stored, Json | None]:
            return self.find(connection, name, is_operator), receipt and receipt.result(connection)

        conversation = Conversation(self._agent, name)
        async with conversation.holding(read) as (stored, earlier_result):
            if earlier_result:
                return _shown(earlier_result, is_operator)
            with refusing_in(self._agent.graph.languages.phrases(stored.state.language)):
                outcome = await turn(conversation.go_on_from(stored))
                return await self._save(conversation, outcome, receipt, is_operator)

    async def _check_crossing(self, conversation: Conversation, answers: int) -> None:
        """A message that crossed with a nudge still counts, if the same question has been asked again."""
        stored = conversation.stored
        assert stored
        fired = await self._store.read(partial(firings_up_to, session_id=stored.id, turn=stored.state.turns))
        if fired and fired.first_turn <= answers < fired.last_turn:
            if answers < fired.asked:
                raise Refusal(409, "crossed", phrase(CROSSED))
        elif not stored.state.done:
            raise Refusal(409, "stale", phrase(_STALE))

    async def send(
        self,
        name: str,
        message: str,
        answers: int | None,
        receipt: Receipt | None,
        on_event: OnEvent | None,
        is_operator: bool,
    ) -> Json:
        """`answers` is the turn that the sender had been shown, if they say."""

        async def turn(conversation: Conversation) -> Outcome:
            state = conversation.state
            assert state
            # A person can make sense of a message that crossed with theirs.
            if answers is not None and answers != state.turns and not state.with_person:
                await self._check_crossing(conversation, answers)
            if state.done:
                raise has_ended()
            if isinstance(message, Upload) and not asks_for_file(self._agent.interpreter, state):
                raise Refusal(409, "no_file_wanted", phrase("A file was sent, but none has been asked for."))
            outcome = await conversation.send(message, on_event, save=False)
            settle()
            self._read_ahead(outcome, on_event)
            return outcome

        with self._turns.cancellable(name) as settle:
            return await self._go_on(name, turn, receipt, is_operator)

    async def person_says(self, name: str, text: str, receipt: Receipt | None) -> Json:
        return await self._go_on(name, lambda each: _with_person(each).person_says(text, save=False), receipt)

    async def give_back(self, name: str, receipt: Receipt | None) -> Json:
        return await self._go_on(name, lambda each: _with_person(each).give_back(save=False), receipt)

    async def delete(self, name: str) -> None:
        async with self._store.holding(name, partial(self._is_ours, name=name)) as held:
            if not held.found:
                raise no_such_session()
            await asyncio.to_thread(forget, self._store.database, name)

    def _is_ours(self, connection: Connection, name: str) -> bool:
        """Without reading it, since a damaged conversation must be deletable too."""
        return agent_of(connection, name) == self._agent.id
