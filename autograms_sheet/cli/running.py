"""Sets up what a command needs to run a graph, and closes it afterwards."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import typer

from autograms_sheet.cli.output import printable

if TYPE_CHECKING:
    from autograms_sheet.engine.interpreter import Interpreter
    from autograms_sheet.graph.model import Graph
    from autograms_sheet.store.sessions import SessionStore
    from autograms_sheet.tasks.choose import Wrap
    from autograms_sheet.tools.toolbox import Toolbox


def _ask_permission(lines: list[str]) -> bool:
    # A server that reloads its sheet does so on another thread, and must not wait for the keyboard.
    if not (
        sys.stdin.isatty() and sys.stderr.isatty() and threading.current_thread() is threading.main_thread()
    ):
        return False
    listed = "".join(f"\n  - {line}" for line in lines)
    typer.echo(printable(f"This sheet's tools would:{listed}"), err=True)
    return typer.confirm("Do you allow that?", err=True)


def note_unkept_rows(graph: "Graph", store: str | None) -> None:
    if graph.writes_rows and not store:
        typer.echo(
            "Rows that this agent writes last only until it stops. To keep them, add --store agent.db",
            err=True,
        )


def secret_ties(secrets: Sequence[str] | None) -> dict[str, str]:
    ties: dict[str, str] = {}
    for name, _, host in (each.partition("=") for each in secrets or ()):
        if not (name.isidentifier() and host.strip()):
            # What was given is not shown: it may be the secret itself.
            message = "Give the name of an environment variable and a host, as in SHOP_KEY=shop.example."
            raise typer.BadParameter(message, param_hint="--secret")
        ties[name] = f"{ties[name]},{host}" if name in ties else host
    return ties


def _toolbox(allow: bool, secrets: Sequence[str] | None, store: "SessionStore | None") -> "Toolbox":
    from autograms_sheet.tools.toolbox import Toolbox

    leave = allow or _ask_permission
    if store is None:
        return Toolbox(allow=leave, secrets=secret_ties(secrets))
    from autograms_sheet.store.journal import StoredJournal
    from autograms_sheet.store.rows import StoredRowLog

    journal, row_log = StoredJournal(store.database), StoredRowLog(store.database)
    return Toolbox(allow=leave, secrets=secret_ties(secrets), journal=journal, row_log=row_log)


@contextmanager
def running(
    graph: "Graph",
    model: str | None,
    base_url: str | None,
    *,
    store: str | None = None,
    wrap: "Wrap | None" = None,
    allow_self_modify: bool = False,
    allow_tools: bool = False,
    secrets: Sequence[str] | None = None,
    tools: "Toolbox | None" = None,
    call: str | None = None,
) -> Iterator[tuple["Interpreter", "SessionStore | None"]]:
    """`call` names the callable row, if that is all that will run."""
    from autograms_sheet.engine.interpreter import Interpreter
    from autograms_sheet.tasks.choose import Models
    from autograms_sheet.util.blocking import wait_for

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
        toolbox = tools or _toolbox(allow_tools, secrets, sessions)
        stack.callback(lambda: wait_for(toolbox.close()))
        interpreter = Interpreter(graph, models, allow_self_modify, toolbox)
        wait_for(interpreter.prepare(call))
        yield interpreter, sessions
