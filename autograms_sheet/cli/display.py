"""Shows a turn in the terminal as it happens: the reply word by word, the trace, and a sign of life."""

import sys
import time
from collections.abc import Callable, Coroutine
from typing import Any

import typer

from autograms_sheet.cli.output import printable
from autograms_sheet.cli.trace import cost, trace_line
from autograms_sheet.engine.events import Event, ModelUsed, OnEvent, Recovered, Said
from autograms_sheet.engine.interpreter import Outcome
from autograms_sheet.util.blocking import wait_for

AGENT = typer.style("Agent: ", fg="cyan", bold=True)

TakeTurn = Callable[[OnEvent | None], Coroutine[Any, Any, Outcome]]


class Display:
    """The reply goes to standard output, unless `shows_reply` is off, and all else to standard error."""

    def __init__(self, *, shows_reply: bool, shows_trace: bool) -> None:
        self._shows_reply = shows_reply
        self._shows_trace = shows_trace
        self._is_mid_line = False
        self._has_spoken = False
        self._spinner = None
        if shows_reply and sys.stderr.isatty():
            from autograms_sheet.util.progress import console

            self._spinner = console().status("Thinking…")

    def _spin(self, is_on: bool) -> None:
        if self._spinner:
            (self._spinner.start if is_on else self._spinner.stop)()

    def _end_line(self) -> None:
        if self._is_mid_line:
            typer.echo()
            self._is_mid_line = False

    def _note(self, line: str) -> None:
        self._end_line()
        self._spin(False)
        typer.secho(f"  │ {printable(line)}", dim=True, err=True)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Said):
            self._spin(False)
            if self._shows_reply:
                text = event.text if self._is_mid_line else event.text.removeprefix("\n")
                typer.echo(("" if self._has_spoken else AGENT) + printable(text), nl=False)
                self._has_spoken, self._is_mid_line = True, not text.endswith("\n")
                self._spin(not self._is_mid_line)
            return
        if self._shows_trace and (line := trace_line(event)):
            self._note(line)
        if not isinstance(event, ModelUsed | Recovered) or self._shows_trace:
            self._end_line()
            self._spin(True)

    def show_type(self, asks: dict[str, Any]) -> None:
        """In place of the buttons and controls that a page would show."""
        kind, options = asks["type"], asks.get("options", [])
        if "min" in asks:
            kind = f"{asks['min']} to {asks['max']}"
        elif kind == "several of" and not any(map(str.isdigit, "".join(options))):
            options = [f"{number}. {option}" for number, option in enumerate(options, 1)]
        if kind != "text":
            listed = f": {' | '.join(options)}" if options else " the options" * kind.endswith(" of")
            typer.secho(printable(f"  ({kind}{listed})"), dim=True, err=True)

    def show(self, take_turn: TakeTurn) -> Outcome:
        started, self._has_spoken = time.perf_counter(), False
        self._spin(True)
        try:
            outcome = wait_for(take_turn(self._on_event if self._shows_reply or self._shows_trace else None))
        finally:
            self._spin(False)
            self._end_line()
        if self._shows_trace:
            self._note(f"turn: {cost(outcome.usage, time.perf_counter() - started)}")
        return outcome
