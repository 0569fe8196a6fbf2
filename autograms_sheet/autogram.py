"""Runs and draws a Python agent with the calls that AutoGRAMS 0.5 has."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from autograms_sheet.api.agent import load
from autograms_sheet.api.builder import save_pictures
from autograms_sheet.compiler.agent import compile_agent
from autograms_sheet.engine.state import State
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.language.data import copy_data
from autograms_sheet.problems import AutogramsError
from autograms_sheet.runtime.loading import load_graph


class Memory:
    """Where one conversation has got to. `Autogram.reply` moves it on, unless the turn fails."""

    def __init__(self, state: State) -> None:
        self._state = state

    @property
    def done(self) -> bool:
        return self._state.done

    @property
    def variables(self) -> dict[str, Any]:
        return copy_data(self._state.public_variables())  # type: ignore[no-any-return]

    def serialize(self) -> str:
        """The same JSON as `Session.to_json` gives."""
        return dump_state(self._state)

    def save(self, file: str | Path) -> None:
        from autograms_sheet.sheets.write import replace_files

        replace_files({Path(file): self.serialize().encode()})

    def __reduce__(self) -> tuple[Callable[[str], "Memory"], tuple[str]]:
        return Autogram.deserialize, (self.serialize(),)


class Autogram:
    """A Python agent and its model. The keywords are those of `load`."""

    def __init__(self, root_function: Callable[..., Any], **options: Any) -> None:
        if "autogram_config" in options:
            raise AutogramsError(
                'There is no AutogramConfig. Choose the model with model="..." and base_url="...".'
            )
        if "store" in options:
            raise AutogramsError(
                "An Autogram keeps its conversations in Memory objects. For a store, use load()."
            )
        self._agent = load(root_function, **options)

    def reply(self, user_reply: str = "", memory_object: Memory | None = None) -> tuple[str, Memory]:
        """Runs up to the next reply. With no memory it starts a conversation, which the user may open."""
        if memory_object is None:
            session = self._agent._session(self._agent._conversation(), user_reply or "")
            memory_object = Memory(session._state)
        elif isinstance(memory_object, Memory):
            session = self._agent._session(self._agent._conversation(memory_object._state))
            session.send(user_reply)
            memory_object._state = session._state
        else:
            raise AutogramsError("memory_object must be what reply(), load() or deserialize() gave.")
        return memory_object._state.reply or "", memory_object

    @staticmethod
    def serialize(memory_object: Memory) -> str:
        return memory_object.serialize()

    @staticmethod
    def deserialize(data: str) -> Memory:
        return Memory(load_state(data))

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
