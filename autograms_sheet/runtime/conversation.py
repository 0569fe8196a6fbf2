"""A conversation that moves on a turn at a time, and is saved after each if it has a store."""

from collections import deque
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, NamedTuple

from autograms_sheet.engine.events import OnEvent
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.state import State
from autograms_sheet.util.blocking import wait_for

if TYPE_CHECKING:
    from autograms_sheet.store.sessions import SessionStore, Stored

_TURNS_REMEMBERED = 200


class Exchange(NamedTuple):
    """`message` is None for an opening turn."""

    before: State | None
    message: str | None
    outcome: Outcome


class Conversation:
    """`state` is None until the opening turn. `exchanges` are the latest turns taken through this object."""

    def __init__(self, interpreter: Interpreter, store: "SessionStore | None" = None, name: str = "") -> None:
        self.interpreter = interpreter
        self.exchanges: deque[Exchange] = deque(maxlen=_TURNS_REMEMBERED)
        self.name = name
        self._store = store
        self._stored: Stored | None = None
        self.state: State | None = None
        # Tool calls are journalled by this id, so an opening turn that is tried again must keep it.
        self.first_state = State()
        self._read_store()

    def _read_store(self) -> None:
        if self._store and (stored := self._store.load(self.name)):
            self._stored, self.state = stored, stored.state
            self.exchanges.clear()

    def _move_to(self, state: State, outcome: Outcome) -> None:
        """`outcome` is the turn that leads to `state` or, for an earlier state, the turn that is undone."""
        if self._store:
            from autograms_sheet.store.activity import activity_of
            from autograms_sheet.store.sessions import Conflict

            graph = self.interpreter.graph
            activity = activity_of(graph, outcome.events)
            try:
                if self._stored:
                    self._stored = self._store.save(self._stored, state, activity)
                else:
                    self._stored = self._store.create(self.name, graph.title, state, activity)
            except Conflict:
                self._read_store()
                raise
        self.state = state

    def _take(self, turn: Coroutine[Any, Any, Outcome], message: str | None) -> Outcome:
        exchange = Exchange(self.state, message, wait_for(turn))
        self._move_to(exchange.outcome.state, exchange.outcome)
        self.exchanges.append(exchange)
        return exchange.outcome

    def start(self, on_event: OnEvent | None = None) -> Outcome:
        """The opening turn or, later on, a restart that keeps the history."""
        return self._take(self.interpreter.start(self.state or self.first_state, on_event), None)

    def send(self, message: str, on_event: OnEvent | None = None) -> Outcome:
        assert self.state
        return self._take(self.interpreter.send(self.state, message, on_event), message)

    def give_back(self, on_event: OnEvent | None = None) -> Outcome:
        assert self.state
        return self._take(self.interpreter.give_back(self.state, on_event), "")

    def undo(self) -> bool:
        """Takes back the latest turn. False if there is none, short of the opening one."""
        if not self.exchanges or (before := self.exchanges[-1].before) is None:
            return False
        self._move_to(before, self.exchanges[-1].outcome)
        self.exchanges.pop()
        return True
