"""Sets up what a command needs to run a graph, and closes it afterwards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from autograms_sheet.engine.interpreter import Interpreter
    from autograms_sheet.graph.model import Graph
    from autograms_sheet.models.choose import Wrap
    from autograms_sheet.store.sessions import SessionStore


@contextmanager
def running(
    graph: "Graph",
    model: str | None,
    base_url: str | None,
    *,
    store: str | None = None,
    wrap: "Wrap | None" = None,
    allow_self_modify: bool = False,
) -> Iterator[tuple["Interpreter", "SessionStore | None"]]:
    from autograms_sheet.blocking import wait_for
    from autograms_sheet.engine.interpreter import Interpreter
    from autograms_sheet.models.choose import Models

    models = Models(graph, model, base_url, wrap)
    if models.reason:
        typer.echo(f"Model: {models.main_name}, {models.reason}.", err=True)
    with ExitStack() as stack:
        stack.callback(lambda: wait_for(models.close()))
        sessions = None
        if store:
            from autograms_sheet.store.sessions import SessionStore

            sessions = SessionStore(store)
            stack.callback(sessions.close)
        yield Interpreter(graph, models, allow_self_modify), sessions
