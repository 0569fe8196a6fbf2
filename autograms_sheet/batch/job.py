"""What a batch is made of, the names by which its work is recognised later, and the doing of one row."""

import copy
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from autograms_sheet.batch.table import Inputs
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import RunError
from autograms_sheet.sheets.read import read_book
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.documents import shelf_of
from autograms_sheet.tasks.scripted import ScriptedModel, read_script
from autograms_sheet.tools.attempt import Attempt

# Part of every digest, so that work saved in another format is never mistaken for this one's.
FORMAT = 1


class RowOutcome(NamedTuple):
    result: Any = None
    error: str | None = None


def digest(parts: Iterable[object]) -> str:
    total = hashlib.sha256(b"%d" % FORMAT)
    for part in parts:
        total.update(json.dumps(part, default=repr).encode("ascii") + b"\n")
    return total.hexdigest()[:32]


def sheet_digest(source: str, graph: Graph, encoding: str | None) -> str:
    """Of cells rather than files, so that saving again, or another machine's copy, makes no difference."""

    def contents() -> Iterator[object]:
        for book in (graph.book, *(read_book(path, encoding=encoding) for path in graph.imported_files)):
            for tab in book.tabs:
                yield tab.name
                yield from ((row.cells, list(row.marks.items())) for row in tab.rows())
        if graph.settings.documents:
            yield from ((name, each.sentences) for name, each in shelf_of(graph).documents.items())
        if source.lower().endswith(".py"):
            yield Path(source).read_bytes().splitlines()

    return digest(contents())


def _script(graph: Graph, models: Models) -> Sequence[Mapping[str, Any]] | None:
    kind, _, file = models.main_name.partition(":")
    # A script that the sheet names is beside the sheet.
    folder = graph.book.folder if models.reason else None
    return read_script((folder or Path()) / Path(file).expanduser()) if kind == "script" else None


class _OneTurn(ScriptedModel):
    def for_turn(self, number: int) -> ScriptedModel:
        return ScriptedModel(self._turns, self._number)


class Job:
    """`keys[n]` changes with the sheet, the model and row n's arguments, but not with the row's position."""

    def __init__(self, interpreter: Interpreter, call: str, inputs: Inputs, sheet: str, server: str) -> None:
        self._interpreter, self._call, self.inputs = interpreter, call, inputs
        self.script = _script(interpreter.graph, interpreter.models)
        repeats: Counter[str] = Counter()
        self._rows = []
        for position, arguments in enumerate(inputs.arguments):
            row = digest([call, arguments, position in inputs.faults])
            repeats[row] += 1
            self._rows.append(f"{row}-{repeats[row]}")
        recipe = digest([sheet, interpreter.models.main_name, server, self.script])
        self.keys = [digest([recipe, row, self._turn(position)]) for position, row in enumerate(self._rows)]
        self.id = digest([recipe, *self.keys])
        self.name = digest([call, inputs.name])

    def _turn(self, position: int) -> int:
        return position if self.script and len(self.script) > 1 else 0

    def _interpreter_for(self, position: int) -> Interpreter:
        if not self.script or not self._turn(position):
            return self._interpreter
        models = copy.copy(self._interpreter.models)
        models.main = _OneTurn(self.script, self._turn(position))
        return replace(self._interpreter, models=models)

    async def do_row(self, position: int, series: str) -> tuple[RowOutcome, Attempt | None]:
        """With what it did with tools, which is yet to be committed.

        Within a series, a row that is done again repeats no tool call, even if the sheet has changed.
        """
        if position in self.inputs.faults:
            return RowOutcome(error=self.inputs.faults[position]), None
        try:
            outcome = await self._interpreter_for(position).call(
                self._call,
                [],
                self.inputs.arguments[position],
                call_id=digest([series, self._rows[position]]),
                commit=False,
            )
        except RunError as error:
            return RowOutcome(error=str(error)), None
        return RowOutcome(outcome.result), outcome.tools
