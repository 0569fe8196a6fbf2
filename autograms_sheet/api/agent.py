"""The Python interface: load an agent, talk to it, save and resume."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from autograms_sheet.engine.dialogue.filled_in import link_of
from autograms_sheet.engine.events import passing_text_to
from autograms_sheet.engine.history import transcript
from autograms_sheet.engine.interpreter import Outcome
from autograms_sheet.engine.state import Link, State
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.language.clock import Clock, real_time
from autograms_sheet.language.data import copy_data
from autograms_sheet.language.uploads import read_upload
from autograms_sheet.llm.openai.keys import ApiKeys, openai_key
from autograms_sheet.problems import AutogramsError, Problem
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.loading import Origin, load_graph
from autograms_sheet.runtime.open_agent import LiveAgent, open_agent
from autograms_sheet.runtime.result import Turn, turn_of
from autograms_sheet.util.blocking import in_background, wait_for


class Session:
    """One conversation. A turn that fails raises RunError and changes nothing, so it can be tried again."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation

    @property
    def _state(self) -> State:
        if self._conversation.state is None:
            raise AutogramsError(f'The conversation "{self.name}" has been deleted from the store.')
        return self._conversation.state

    @property
    def name(self) -> str:
        """What the store, if there is one, keeps it under."""
        return self._conversation.name

    @property
    def reply(self) -> str | None:
        """What the agent said in the latest turn."""
        return self._state.reply

    @property
    def sources(self) -> list[dict[str, Any]]:
        """The `document`, `page` and `quote` of each passage that the latest reply draws on."""
        return self._state.sources

    @property
    def done(self) -> bool:
        return self._state.done

    @property
    def variables(self) -> dict[str, Any]:
        return copy_data(self._state.public_variables())  # type: ignore[no-any-return]

    @property
    def messages(self) -> list[dict[str, Any]]:
        """So far, as `{"role": "user" or "assistant", "content": text}`, with any `sources`."""
        return transcript(self._state.history.since(0))

    def send(self, message: str, *, on_text: Callable[[str], None] | None = None) -> Turn:
        """`on_text` gets the reply piece by piece, as it is written."""
        outcome = wait_for(self._conversation.send(message, passing_text_to(on_text)))
        return turn_of(outcome, self._conversation.agent.interpreter)

    def send_file(self, path: str | Path, *, on_text: Callable[[str], None] | None = None) -> Turn:
        """Answers a question of the type file or photo."""
        return self.send(read_upload(Path(path)), on_text=on_text)

    @property
    def due(self) -> datetime | None:
        """When a timeout or a wait is over, by the real clock. None if no timer is running."""
        timer, zone = self._state.timer, self._conversation.agent.graph.settings.time_zone
        return Clock(zone).aware(timer.due) if timer else None

    def fire(self, *, on_text: Callable[[str], None] | None = None) -> Turn | None:
        """The turn that the agent takes by itself, if that is `due`. Else None, and nothing happens."""
        if not ((timer := self._state.timer) and timer.due <= real_time()):
            return None
        outcome = wait_for(self._conversation.fire(passing_text_to(on_text)))
        return turn_of(outcome, self._conversation.agent.interpreter)

    def move_clock(self, how_long: str = "", *, on_text: Callable[[str], None] | None = None) -> Turn:
        """For trying a sheet out: "2 days", "until Monday 9:00", or by default as far as the next timer."""
        outcome = wait_for(self._conversation.pass_time(how_long, passing_text_to(on_text)))
        return turn_of(outcome, self._conversation.agent.interpreter)

    def restart(self) -> Turn:
        """Goes back to the first row with no variables. The history is kept."""
        return turn_of(wait_for(self._conversation.start()), self._conversation.agent.interpreter)

    def save_sheet(self, path: str | Path) -> None:
        """Writes a new workbook with the changes that the agent has made to itself in this conversation."""
        from autograms_sheet.authoring.edited import save_edited

        save_edited(self._conversation.agent.interpreter.graph_of(self._state), Path(path))

    def to_json(self) -> str:
        return dump_state(self._state if self._state.flow else wait_for(self._conversation.current_state()))


class Agent:
    """A checked sheet and its model. It can hold any number of conversations."""

    def __init__(self, agent: LiveAgent, warnings: list[Problem]) -> None:
        self._agent = agent
        self._warnings = warnings
        self._is_warm = False

    @property
    def warnings(self) -> list[Problem]:
        """The sheet's and, once it has run, those about the rows written to its tables."""
        return [*self._warnings, *self._agent.problems]

    def _session(self, conversation: Conversation, message: str = "") -> Session:
        wait_for(self._agent.prepare())
        state = conversation.state or wait_for(conversation.start(message=message)).state
        if not (self._is_warm or state.done):
            self._is_warm = True
            in_background(self._agent.interpreter.warm_up())
        return Session(conversation)

    def _conversation(self, state: State | None = None, link: Link | None = None) -> Conversation:
        return Conversation(self._agent, via="python", state=state, link=link)

    def start(self, variables: Mapping[str, Any] | None = None) -> Session:
        """`variables` fill in those that the setting "from link" lists.

        Any model that the sheet can need, and this computer lacks, is downloaded first.
        """
        return self._session(self._conversation(link=link_of(self._agent.graph, variables or {})))

    def session(self, name: str) -> Session:
        """The conversation that the store keeps under this name. It is started if there is none."""
        if not self._agent.store:
            raise AutogramsError(
                'A conversation is found by name in a store. Give load(..., store="agent.db").'
            )
        if not (name and name.isprintable()):
            raise AutogramsError(f"{name!r} cannot name a conversation. Use one line of ordinary text.")
        conversation = Conversation(self._agent, name, "python", first_id=f"session {name}")
        return self._session(wait_for(conversation.read()))

    def resume(self, saved: str) -> Session:
        """With a store, it goes on as a new conversation there."""
        return self._session(self._conversation(load_state(saved)))

    def call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Calls a callable row, and gives what it returns."""

        async def call() -> Outcome:
            await self._agent.prepare(name)
            return await self._agent.interpreter.call(name, arguments, keywords)

        return wait_for(call()).result

    def close(self) -> None:
        """Frees the model's memory and connections, and closes the store."""
        self._agent.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_details: object) -> None:
        self.close()


def load(
    source: Origin,
    model: str | None = None,
    *,
    base_url: str | None = None,
    api_keys: ApiKeys | None = None,
    encoding: str | None = None,
    root: str | None = None,
    store: str | Path | None = None,
    allow_self_modify: bool = False,
    allow_tools: bool = False,
    secrets: Mapping[str, str] | None = None,
) -> Agent:
    """Raises SheetError, which lists every problem, if the sheet has an error.

    `secrets` ties each environment variable that a tool may use to a host: {"SHOP_KEY": "shop.example"}.
    """
    graph, warnings = load_graph(source, encoding=encoding, root=root)
    agent = open_agent(
        graph,
        model,
        base_url,
        api_key=None if api_keys is None else openai_key(api_keys),
        store=store,
        allow_self_modify=allow_self_modify,
        allow_tools=allow_tools,
        secrets=secrets,
    )
    return Agent(agent, list(warnings))
