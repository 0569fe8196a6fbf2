"""Lets a conversation go on with the sheet as it was last saved."""

from collections.abc import Callable
from pathlib import Path

from autograms_sheet.cli.output import print_failure
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.loading import fingerprint
from autograms_sheet.util.blocking import wait_for
from autograms_sheet.util.progress import announce


class Reloader:
    """`read` gives a graph that is fit to run, or raises."""

    def __init__(self, source: str, graph: Graph, read: Callable[[], Graph]) -> None:
        self.source = source
        self._read = read
        self._seen = fingerprint(Path(source), graph)

    def refresh(self, conversation: Conversation, *, force: bool = False) -> None:
        interpreter = conversation.interpreter
        current = fingerprint(Path(self.source), interpreter.graph)
        if current == self._seen and not force:
            return
        self._seen = current
        try:
            graph = self._read()
            edited = interpreter.with_graph(graph)
            wait_for(edited.prepare())
        except AutogramsError as error:
            print_failure(error)
            announce("The sheet as saved cannot run, so the last good version is still in use.")
            return
        conversation.interpreter = edited
        if graph.imported_files != interpreter.graph.imported_files:
            self._seen = fingerprint(Path(self.source), graph)
        announce("Reloaded the sheet.")
