"""Opens an agent for a command, with the questions and notes that belong at a terminal."""

import sys
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from autograms_sheet.cli.output import print_problems, printable

if TYPE_CHECKING:
    from autograms_sheet.graph.model import Graph
    from autograms_sheet.runtime.open_agent import LiveAgent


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


@contextmanager
def running(
    graph: "Graph",
    model: str | None,
    base_url: str | None,
    *,
    allow_tools: bool = False,
    secrets: Sequence[str] | None = None,
    call: str | None = None,
    prepare: "Callable[[LiveAgent], Coroutine[Any, Any, object]] | None" = None,
    **options: Any,
) -> Iterator["LiveAgent"]:
    """`call` names the callable row, if that is all that will run. `options` are `open_agent`'s."""
    from autograms_sheet.runtime.open_agent import open_agent
    from autograms_sheet.util.blocking import wait_for

    allow = allow_tools or _ask_permission
    with open_agent(
        graph, model, base_url, allow_tools=allow, secrets=secret_ties(secrets), **options
    ) as agent:
        if (models := agent.interpreter.models).reason:
            typer.echo(f"Model: {models.main_name}, {models.reason}.", err=True)
        wait_for(prepare(agent) if prepare else agent.prepare(call))
        print_problems(agent.problems)
        yield agent
