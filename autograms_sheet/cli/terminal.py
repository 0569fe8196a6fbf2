"""The conversation in a terminal: reading lines, and the commands that start with a slash."""

import re
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import typer

from autograms_sheet.cli.display import AGENT, Display, TakeTurn
from autograms_sheet.cli.output import print_failure, print_problems, printable
from autograms_sheet.cli.trace import shortened
from autograms_sheet.cli.typing_in import at_a_prompt, from_a_pipe
from autograms_sheet.engine.events import Decided, Entered
from autograms_sheet.engine.sheet_edits.carry_over import RowGone
from autograms_sheet.engine.timers import written
from autograms_sheet.language.clock import Clock
from autograms_sheet.language.lengths import moving_of_clock
from autograms_sheet.language.uploads import read_upload
from autograms_sheet.problems import AutogramsError, counted, did_you_mean
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.reloader import NOT_RELOADED, RELOADED, Reloader
from autograms_sheet.runtime.result import asked_for, asks_for_file
from autograms_sheet.tools.failures import already_done
from autograms_sheet.util.blocking import in_background, wait_for
from autograms_sheet.util.progress import announce

COMMANDS = {
    "/undo": "take back the last turn",
    "/vars": "show the variables",
    "/restart": "start again from the first row",
    "/test": "save this conversation as a test: /test NAME",
    "/graph": "draw the path that this conversation took: /graph path.png",
    "/save": "write the sheet with the agent's own changes: /save changed.xlsx",
    "/reload": "read the sheet again (a saved file is noticed by itself, a link is not)",
    "/back": "give a handed-over conversation back to the agent",
    "/help": "show this list",
    "/quit": "close the chat (so does Ctrl-C at the prompt)",
}


def refresh(reloader: Reloader, *, force: bool = False) -> None:
    if reloader.has_changed() or force:
        is_reloaded = wait_for(reloader.switch_to(reloader.read()))
        print_problems(reloader.problems)
        announce(RELOADED if is_reloaded else NOT_RELOADED)


def file_named(conversation: Conversation, line: str) -> Path | None:
    """The file at a path that was typed, or dropped on the window, when one is asked for."""
    if conversation.state and asks_for_file(conversation.agent.interpreter, conversation.state):
        for spelling in (line.strip().strip("'\""), re.sub(r"\\(.)", r"\1", line.strip())):
            with suppress(OSError, RuntimeError):
                if (path := Path(spelling).expanduser()).is_file():
                    return path
    return None


def turn_for(conversation: Conversation, line: str) -> TakeTurn:
    """A line sends the file that it names, or moves the clock, or else is a message."""
    if file := file_named(conversation, line):
        return lambda on_event: conversation.send(read_upload(file), on_event)
    if (how_long := moving_of_clock(line)) is not None:
        return partial(conversation.pass_time, how_long)
    return partial(conversation.send, line)


class Alarm:
    """Says when to fire the conversation's timer. One that has failed, or been undone, is left alone."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._left: float | None = None

    @property
    def due(self) -> float | None:
        timer = self._conversation.state and self._conversation.state.timer
        return timer.due if timer and timer.due != self._left else None

    @property
    def is_due(self) -> bool:
        return (due := self.due) is not None and due <= time.time()

    def switch_off(self) -> None:
        self._left = self.due

    def turn(self) -> TakeTurn:
        self.switch_off()
        return self._conversation.fire


class Terminal:
    def __init__(self, conversation: Conversation, reloader: Reloader, display: Display) -> None:
        self._conversation = conversation
        self._reloader = reloader
        self._display = display
        self._is_interactive = sys.stdin.isatty()
        self._alarm = Alarm(conversation)
        self._announced = 0.0
        self.has_failed = False

    def _take(self, turn: TakeTurn) -> None:
        try:
            state = self._display.show(turn).state
        except KeyboardInterrupt:
            if not self._is_interactive or self._conversation.state is None:
                raise
            done = self._conversation.already_done
            announce(
                f"Stopped. {done} The rest did not count." if done else "Stopped. That turn did not count."
            )
        except AutogramsError as error:
            if self._conversation.state is None:
                raise
            self.has_failed = not self._is_interactive
            print_failure(error)
            announce(
                "Type /restart to restart."
                if isinstance(error, RowGone)
                else "The rest of that turn did not count. You can go on."
                if already_done(error)
                else "Nothing has changed. You can go on."
            )
        else:
            if state.with_person:
                announce("A person would take over here. Type /back to give the conversation back.")
            elif asks := asked_for(self._conversation.agent.interpreter, state):
                self._display.show_type(asks)
            elif state.done and self._is_interactive:
                announce("The conversation has ended. Press Enter to quit, or type /restart, /undo or /test.")
            if state.timer and state.timer.kind == "wait" and state.timer.ends != self._announced:
                self._announced = state.timer.ends
                zone = self._conversation.agent.graph.settings.time_zone
                announce(
                    f"Waiting until {written(Clock(zone), state.timer.ends)}. Type (wait) to skip ahead."
                )

    def _repeat_last_reply(self) -> None:
        if self._conversation.state and (reply := self._conversation.state.reply):
            typer.echo(AGENT + printable(reply))

    def _save_test(self, name: str) -> None:
        from autograms_sheet.testing.recording import save_as_test

        exchanges = list(self._conversation.exchanges)
        openings = [index for index, exchange in enumerate(exchanges) if exchange.message is None]
        if not openings:
            announce(
                "A test starts at the beginning. Type /restart, hold the conversation, and then save it."
            )
            return
        turns = [(exchange.message, exchange.outcome) for exchange in exchanges[openings[-1] :]]
        path = save_as_test(self._reloader.source, name, turns)
        announce(f'Saved {counted(len(turns), "turn")} in "{path}". The test command runs them.')

    def _draw_path(self, path: Path) -> None:
        from autograms_sheet.draw import SUFFIXES, Overlay, draw

        conversation = self._conversation
        assert conversation.state
        if path.suffix.lower() not in SUFFIXES:
            raise AutogramsError(f"The picture's name must end in one of: {', '.join(SUFFIXES)}.")
        events = [event for exchange in conversation.exchanges for event in exchange.outcome.events]
        visits = Counter(event.node.id for event in events if isinstance(event, Entered))
        taken = Counter(
            (e.node.id, e.branch) for e in events if isinstance(e, Decided) and e.branch is not None
        )
        graph = conversation.agent.interpreter.graph_of(conversation.state)
        print_problems(draw(graph, path, Overlay("path", visits, taken, "One conversation's path")))
        announce(f"Wrote {path}")

    def _obey(self, command: str, argument: str) -> None:
        conversation = self._conversation
        assert conversation.state
        match command:
            case "/undo":
                if not wait_for(conversation.undo()):
                    announce("There is no turn to take back.")
                elif done := conversation.already_done:
                    announce(f"Undone, except for what cannot be taken back: {done}")
                else:
                    announce("Undone.")
                if self._alarm.is_due:
                    self._alarm.switch_off()
                self._repeat_last_reply()
            case "/vars":
                lines = [
                    f"{name} = {shortened(value)}"
                    for name, value in conversation.state.public_variables().items()
                ]
                typer.echo(printable("\n".join(lines)) or "No variable is set yet.")
            case "/restart":
                self._take(conversation.start)
            case "/test":
                self._save_test(argument)
            case "/graph":
                self._draw_path(Path(argument.strip('"') or "path.png"))
            case "/save":
                from autograms_sheet.authoring.edited import save_edited

                save_edited(
                    conversation.agent.interpreter.graph_of(conversation.state), Path(argument.strip('"'))
                )
                announce(f"Wrote {argument}")
            case "/back":
                self._take(conversation.give_back)
            case "/help":
                announce("\n".join(f"{name:10}{summary}" for name, summary in COMMANDS.items()))
                announce("(wait 2 days) moves the clock on, and (wait) moves it to the next timer.")

    def _handle(self, line: str) -> None:
        command, _, argument = line.partition(" ")
        refresh(self._reloader, force=command == "/reload")
        if command in COMMANDS:
            try:
                self._obey(command, argument.strip())
            except AutogramsError as error:
                print_failure(error)
        elif (
            command.startswith("/")
            and not (argument or file_named(self._conversation, line))
            and (hint := did_you_mean(command, COMMANDS))
        ):
            announce(f"There is no command {command}.{hint}")
        else:
            self._take(turn_for(self._conversation, line))

    def _open(self, restart: bool) -> None:
        conversation = self._conversation
        if conversation.state is None or restart:
            self._take(conversation.start)
            return
        announce(f'Going on with the conversation "{conversation.name}".')
        self._repeat_last_reply()
        try:
            conversation.agent.interpreter.up_to_date(wait_for(conversation.current_state()))
        except RowGone as error:
            if not self._is_interactive:
                raise
            print_failure(error)
            if typer.confirm("Restart it now?", default=True, err=True):
                self._take(conversation.start)
        if conversation.state.done:
            announce("It has ended. Type /restart to start it again.")
        elif self._alarm.is_due:
            self._take(self._alarm.turn())

    def run(self, *, restart: bool) -> None:
        self._open(restart)
        has_timers = self._conversation.agent.graph.has_timers
        is_at_prompt = self._is_interactive and sys.stdout.isatty()
        read_line = at_a_prompt() if is_at_prompt else from_a_pipe(has_timers=has_timers)
        if self._is_interactive:
            in_background(self._conversation.agent.interpreter.warm_up())
        while state := self._conversation.state:
            # Reading ahead is only a hint, so its outcome is never looked at.
            if self._is_interactive:
                in_background(self._conversation.agent.interpreter.read_ahead(state))
            line: str | None = "/quit"
            with suppress(EOFError, KeyboardInterrupt):
                line = read_line(self._alarm.due)
            if line is None:
                refresh(self._reloader)
                self._take(self._alarm.turn())
                continue
            line = line.strip().removeprefix("\ufeff")
            if line == "/quit" or (state.done and not line.startswith("/")):
                return
            if line:
                self._handle(line)
