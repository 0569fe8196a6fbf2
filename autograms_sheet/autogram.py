"""Runs and draws a Python agent with the calls that AutoGRAMS 0.5 has."""

import inspect
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from autograms_sheet.api.agent import load
from autograms_sheet.api.builder import save_pictures
from autograms_sheet.compiler.agent import ARGUMENTS, compile_agent
from autograms_sheet.compiler.config import AutogramConfig
from autograms_sheet.engine.state import State
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.language.data import copy_data
from autograms_sheet.language.python.host import place_of, why_not_data
from autograms_sheet.llm.openai.keys import ApiKeys
from autograms_sheet.problems import AutogramsError, did_you_mean
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.util.blocking import wait_for


class Memory:
    """Where one conversation has got to. `Autogram.reply` moves it on, unless the turn fails.

    `memory_dict` holds the program's own notes, and under "stack" the lines at which the agent waits.
    """

    def __init__(self, state: State, notes: dict[str, Any] | None = None) -> None:
        self._state = state
        self.memory_dict = notes or {}

    @property
    def done(self) -> bool:
        return self._state.done

    @property
    def variables(self) -> dict[str, Any]:
        return copy_data(self._state.public_variables())  # type: ignore[no-any-return]

    def serialize(self) -> str:
        """The same JSON as `Session.to_json` gives, with any notes."""
        saved = dump_state(self._state)
        if not (notes := {name: each for name, each in self.memory_dict.items() if name != "stack"}):
            return saved
        try:
            return json.dumps(json.loads(saved) | {"notes": notes})
        except (TypeError, ValueError) as error:
            raise AutogramsError(f"memory_dict cannot be saved: {error}.") from None

    def save(self, file: str | Path) -> None:
        from autograms_sheet.sheets.write import replace_files

        replace_files({Path(file): self.serialize().encode()})

    def __reduce__(self) -> tuple[Callable[[str], "Memory"], tuple[str]]:
        return Autogram.deserialize, (self.serialize(),)


def _with_config(options: dict[str, Any], config: AutogramConfig) -> dict[str, Any]:
    for name, value in (("model", config.chatbot_path), ("base_url", config._base_url)):
        if value and options.setdefault(name, value) != value:
            raise AutogramsError(f'{name} is "{options[name]}", and "{value}" in the config. Keep only one.')
    return options


class Autogram:
    """A Python agent and its model. The other keywords are those of `load`."""

    def __init__(
        self,
        root_function: Callable[..., Any],
        autogram_config: AutogramConfig | None = None,
        api_keys: ApiKeys | None = None,
        test_mode: bool = False,
        **options: Any,
    ) -> None:
        if "store" in options:
            raise AutogramsError(
                "An Autogram keeps its conversations in Memory objects. For a store, use load()."
            )
        if not isinstance(config := autogram_config or AutogramConfig(), AutogramConfig):
            raise AutogramsError("autogram_config must be an AutogramConfig from autograms_sheet.")
        options = _with_config(options, config) | {"api_keys": api_keys}
        if test_mode:
            from autograms_sheet.simulation.placeholders import PlaceholderModel

            options |= {"model": PlaceholderModel(), "api_keys": None}
        self._root = root_function
        self._agent = load(compile_agent(root_function, config=config), **options)

    def _check(self, arguments: dict[str, Any], *, is_first: bool) -> None:
        parameters = inspect.signature(self._root).parameters.values()
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        root, names = f"{self._root.__name__}()", [each.name for each in named]
        for name in sorted(arguments.keys() - names):
            hint = " Give it to Autogram()." if name == "test_mode" else did_you_mean(name, names)
            raise AutogramsError(f'{root} has no parameter named "{name}".{hint}')
        for each in named if is_first else ():
            if each.default is each.empty and each.name not in arguments:
                raise AutogramsError(f"{root} needs an argument. Start with reply({each.name}=...).")

    def _start(self, message: str, arguments: dict[str, Any]) -> State:
        live = self._agent._agent
        wait_for(live.prepare())
        # The caller's own lists must not change with the conversation's.
        own = {name: each if why_not_data(each) else copy_data(each) for name, each in arguments.items()}
        variables = {ARGUMENTS: own} if own else {}
        state = wait_for(live.interpreter.start(message=message, variables=variables)).state
        return self._agent._session(self._agent._conversation(state))._state

    def _stack(self, state: State) -> list[dict[str, int]]:
        graph = self._agent._agent.graph
        rows = [*(frame.caller or "" for frame in state.frames[1:]), state.waiting_at or ""]
        places = (place_of(graph.nodes[row].address(), graph.host) for row in rows if row in graph.nodes)
        return [
            {"line_number": int(line[1])} for each in places if (line := re.search(r" lines? (\d+)", each))
        ]

    def reply(
        self, user_reply: str = "", memory_object: Memory | None = None, **arguments: Any
    ) -> tuple[str, Memory]:
        """Runs up to the next reply. With no memory it starts a conversation, which the user may open.

        The root function is called only then, so only then are its `arguments` used.
        """
        self._check(arguments, is_first=memory_object is None)
        if memory_object is None:
            memory_object = Memory(self._start(user_reply or "", arguments))
        elif isinstance(memory_object, Memory):
            session = self._agent._session(self._agent._conversation(memory_object._state))
            session.send(user_reply)
            memory_object._state = session._state
        else:
            raise AutogramsError("memory_object must be what reply(), load() or deserialize() gave.")
        memory_object.memory_dict["stack"] = self._stack(memory_object._state)
        return memory_object._state.reply or "", memory_object

    @staticmethod
    def serialize(memory_object: Memory) -> str:
        return memory_object.serialize()

    @staticmethod
    def deserialize(data: str) -> Memory:
        return Memory(load_state(data), json.loads(data).get("notes"))

    @staticmethod
    def save(file: str | Path, memory_object: Memory) -> None:
        memory_object.save(file)

    @staticmethod
    def load(file_path: str | Path) -> Memory:
        try:
            return Autogram.deserialize(Path(file_path).read_text(encoding="utf-8", errors="replace"))
        except OSError as error:
            raise AutogramsError(f'"{file_path}" cannot be opened: {error.strerror}.') from None

    def close(self) -> None:
        """Frees the model's memory and connections."""
        self._agent.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_details: object) -> None:
        self.close()


class CompiledGraph:
    """The rows of a function, and of every function that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._graph = load_graph(function)[0]

    def save_visualization(self, save_folder: str | Path, graph_format: str = "png") -> list[Path]:
        """Writes a picture and a page to zoom and search, named after the function, and gives their paths."""
        return save_pictures(self._graph, Path(save_folder) / self._function.__name__, graph_format)

    def save(self, path: str | Path) -> None:
        """Writes what the compile command does."""
        from autograms_sheet.authoring.made import save_made

        save_made(compile_agent(self._function, for_sheet=True), Path(path))


def compile_graph(function: Callable[..., Any]) -> CompiledGraph:
    """Raises SheetError, which lists every line that cannot be compiled."""
    return CompiledGraph(function)
