"""The Python interface: load an agent, talk to it, save and resume."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from autograms_sheet.engine.events import Event, OnEvent, Said
from autograms_sheet.engine.history import transcript
from autograms_sheet.engine.interpreter import Interpreter, Outcome
from autograms_sheet.engine.state import State
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.language.data import as_json, copy_data
from autograms_sheet.llm.openai.keys import ApiKeys, openai_key
from autograms_sheet.problems import Problem
from autograms_sheet.runtime.loading import Origin, load_graph
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tools.toolbox import Toolbox
from autograms_sheet.util.blocking import in_background, wait_for


@dataclass(frozen=True)
class Turn:
    """What one turn did. `reply` is None if the agent said nothing."""

    reply: str | None
    visited: list[str]
    variables: dict[str, Any]
    done: bool
    model_calls: int
    with_person: bool
    # The choices on offer, when the agent has asked what was meant.
    buttons: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON: dates and times are ISO text."""
        fields = vars(self) | {"variables": as_json(self.variables)}
        return {name: value for name, value in fields.items() if value or name != "buttons"}


def turn_of(outcome: Outcome) -> Turn:
    variables = copy_data(outcome.state.public_variables())
    return Turn(
        outcome.state.reply,
        outcome.visited,
        variables,
        outcome.state.done,
        outcome.usage.requests,
        outcome.state.with_person,
        list(outcome.state.doubt.labels) if outcome.state.doubt else [],
    )


def _passing_text_to(on_text: Callable[[str], None] | None) -> OnEvent | None:
    def on_event(event: Event) -> None:
        if on_text and isinstance(event, Said):
            on_text(event.text)

    return on_event if on_text else None


class Session:
    """One conversation. A turn that fails raises RunError and changes nothing, so it can be tried again."""

    def __init__(self, interpreter: Interpreter, state: State) -> None:
        self._interpreter = interpreter
        self._state = state

    @property
    def reply(self) -> str | None:
        """What the agent said in the latest turn."""
        return self._state.reply

    @property
    def done(self) -> bool:
        return self._state.done

    @property
    def variables(self) -> dict[str, Any]:
        return copy_data(self._state.public_variables())  # type: ignore[no-any-return]

    @property
    def messages(self) -> list[dict[str, str]]:
        """The conversation so far, as `{"role": "user" or "assistant", "content": text}`."""
        return transcript(self._state.history.since(0))

    def _keep(self, outcome: Outcome) -> Turn:
        self._state = outcome.state
        return turn_of(outcome)

    def send(self, message: str, *, on_text: Callable[[str], None] | None = None) -> Turn:
        """`on_text` gets the reply piece by piece, as it is written."""
        return self._keep(wait_for(self._interpreter.send(self._state, message, _passing_text_to(on_text))))

    def restart(self) -> Turn:
        """Goes back to the first row with no variables. The history is kept."""
        return self._keep(wait_for(self._interpreter.start(self._state)))

    def save_sheet(self, path: str | Path) -> None:
        """Writes a new workbook with the changes that the agent has made to itself in this conversation."""
        from autograms_sheet.authoring.edited import save_edited

        save_edited(self._interpreter.graph_of(self._state), Path(path))

    def to_json(self) -> str:
        return dump_state(self._state)


class Agent:
    """A checked sheet and its model. It can hold any number of conversations."""

    def __init__(self, interpreter: Interpreter, warnings: list[Problem]) -> None:
        self._interpreter = interpreter
        self.warnings = warnings
        self._prepared: set[str | None] = set()
        self._is_warm = False

    def _prepare(self, call: str | None = None) -> None:
        if call not in self._prepared:
            wait_for(self._interpreter.prepare(call))
            self._prepared.add(call)

    def _session(self, state: State) -> Session:
        if not (self._is_warm or state.done):
            self._is_warm = True
            in_background(self._interpreter.warm_up())
        return Session(self._interpreter, state)

    def _start(self, message: str = "") -> Session:
        self._prepare()
        return self._session(wait_for(self._interpreter.start(message=message)).state)

    def start(self) -> Session:
        """Any model that the sheet can need, and this computer lacks, is downloaded first."""
        return self._start()

    def resume(self, saved: str) -> Session:
        state = load_state(saved)
        self._prepare()
        return self._session(state)

    def call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Calls a callable row, and gives what it returns."""
        self._prepare(name)
        return wait_for(self._interpreter.call(name, arguments, keywords)).result

    def close(self) -> None:
        """Frees the model's memory and connections."""
        wait_for(self._interpreter.models.close())
        wait_for(self._interpreter.tools.close())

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
    allow_self_modify: bool = False,
    allow_tools: bool = False,
    secrets: Mapping[str, str] | None = None,
) -> Agent:
    """Raises SheetError, which lists every problem, if the sheet has an error.

    `secrets` ties each environment variable that a tool may use to a host: {"SHOP_KEY": "shop.example"}.
    """
    graph, warnings = load_graph(source, encoding=encoding, root=root)
    models = Models(graph, model, base_url, api_key=None if api_keys is None else openai_key(api_keys))
    tools = Toolbox(allow=allow_tools, secrets=secrets)
    return Agent(Interpreter(graph, models, allow_self_modify, tools), list(warnings))
