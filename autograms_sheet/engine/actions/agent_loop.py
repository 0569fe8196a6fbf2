"""The `agent` action: the model calls tools, one step after another, until it can answer."""

import re
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from autograms_sheet.engine.actions.tool_calls import failure_of, make_call, may_repeat, place_of
from autograms_sheet.engine.actions.writing import note_thought
from autograms_sheet.engine.context import language_to_write, messages_for_writing, system_prompt
from autograms_sheet.engine.dialogue.consent import ask_first
from autograms_sheet.engine.events import ModelUsed, Noted, ToolUsed
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.engine.recording import ACTING, recorded
from autograms_sheet.engine.state import Pause
from autograms_sheet.engine.turn import TurnContext, valid_text
from autograms_sheet.graph.model import Node
from autograms_sheet.graph.tools import TABLE_TOOLS, Tool
from autograms_sheet.language.data import as_json, call_text
from autograms_sheet.language.template.markup import markup_of_model
from autograms_sheet.problems import ModelError, RunError, counted, did_you_mean, fold
from autograms_sheet.tasks.acting import result_text
from autograms_sheet.tasks.protocol import Acting, Move, ToolCard, ToolStep
from autograms_sheet.tools.arguments import check_arguments, schema_of
from autograms_sheet.tools.failures import InDoubt, ToolFailed
from autograms_sheet.tools.journal import Record

_RESULT_CHARACTERS = 20_000
_NAMED_ROWS_CHARACTERS = 800
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+")
_REPEATS_BORNE = 2
_REFUSED = 'Not done: the user said "{}". Make any change that they ask for, or else say it was not done.'
_NOT_AGAIN = 'An earlier call may have done this. The user said "{}", so it was not done a second time.'
_REPEATED = "You have made this very call already, so it was not made again. Do something else, or answer."


def _restored(saved: dict[str, Any]) -> ToolStep:
    return replace(ToolStep(**saved), move=Move(**saved["move"]))


class _Run:
    """One visit to an agent row. It may span several turns, if the user is asked on the way."""

    def __init__(
        self, turn: TurnContext, node: Node, tools: list[Tool], task: Acting, pause: Pause | None
    ) -> None:
        assert node.allowance
        self.turn, self.node, self.tools, self.task = turn, node, tools, task
        self.allowance, self.place = node.allowance, place_of(turn, node)
        self.steps = task.steps
        self.steps += [_restored(each) for each in pause.steps] if pause else []
        self.moves = [Move(**each) for each in pause.moves] if pause else []
        # What failed tries did here, and the model has not asked for again.
        self._recalled: dict[str, Record] = {}
        self.rounds, self.tokens = (pause.rounds, pause.tokens) if pause else (0, 0)

    def _tool(self, name: str) -> Tool:
        exact = (each for each in self.tools if each.name == name)
        alike = (
            each for each in self.tools if fold(name) in (fold(each.name), fold(each.name.partition(".")[2]))
        )
        if name and (tool := next(exact, None) or next(alike, None)):
            return tool
        names = [each.name for each in self.tools]
        raise ToolFailed(
            f'There is no tool "{name[:80]}".{did_you_mean(name, names)} Use: {", ".join(names)}.'
        )

    def _note(self, move: Move, result: Any, **more: Any) -> None:
        self.steps.append(ToolStep(move, self.rounds, result_text(result, _RESULT_CHARACTERS), **more))

    async def recall_earlier_tries(self) -> None:
        """The model may choose otherwise this time, so it is told what a failed turn has already done."""
        for record in await self.turn.tools.take_all_at(self.place):
            move, call = (
                Move(record.tool, as_json(record.arguments)),
                call_text(record.tool, record.arguments),
            )
            self.turn.state.effects += 1
            if not record.only_reads:
                self._recalled[call] = record
            self.turn.emit(Noted(self.node, f"an earlier try at this turn has done {call[:200]}"))
            self._note(move, record.result, call=call, has_acted=not record.only_reads, is_recalled=True)

    def _gave_up(self, why: str) -> RunError:
        done = ", ".join(dict.fromkeys(step.move.tool for step in self.steps if step.has_acted))
        return RunError(why + (f" These tools had already done their work: {done}." if done else ""))

    def _check_addresses(self, tool: Tool, arguments: dict[str, Any]) -> None:
        """Asked to write to Sam, a model will cheerfully make up sam@example.com."""
        task = self.task
        sources = [task.system_prompt, task.goal, tool.description, *(text for _, text in task.history)]
        sources += task.named_rows.values()
        known = " ".join(
            [*sources, *(step.result for step in self.steps if step.is_refused or not step.has_failed)]
        )
        for address in _addresses(tool, arguments):
            whole = rf"(?<![\w.+-]){re.escape(address)}(?!\.?[\w-])"
            if "@" not in address or not re.search(whole, known, re.IGNORECASE):
                raise ToolFailed(
                    f'Not done: "{address[:80]}" is not a known address. Look the address up first.'
                )

    def _earlier(self, call: str) -> ToolStep | None:
        """Looking again, or trying again, makes sense once something has changed. Acting again does not."""
        has_changed = False
        for step in reversed(self.steps):
            if step.call == call and not step.is_repeat:
                return None if has_changed and not (step.has_acted or step.is_refused) else step
            has_changed |= step.has_acted
        return None

    def _repeat(self, move: Move, earlier: ToolStep) -> None:
        if earlier.is_recalled:
            earlier.is_recalled = False
        elif sum(step.is_repeat for step in self.steps) >= _REPEATS_BORNE:
            raise self._gave_up(
                f"The model is going in circles, calling {earlier.call[:200]} again and again. Make the goal "
                "or the tools' descriptions clearer."
            )
        else:
            self._note(move, f"{_REPEATED} It gave: {earlier.result}", has_failed=True, is_repeat=True)
            self.turn.emit(Noted(self.node, f"not called again: {earlier.call[:200]}"))
            return
        self._note(move, earlier.result)

    def _may_repeat(self, tool: Tool, arguments: dict[str, Any], agreed: Pause | None) -> Record | None:
        """Told what has been done, a model may still do it again in other words."""
        recalled = next((each for each in self._recalled.values() if each.tool == tool.name), None)
        if recalled and self.turn.has_user and not agreed:
            return recalled
        return may_repeat(self.turn, tool, arguments, self.place, agreed)

    async def take(self, move: Move, agreed: Pause | None) -> Pause | None:
        """Makes the call and notes its result, or else asks the user first."""
        turn, node, call = self.turn, self.node, call_text(move.tool, move.arguments or {})
        try:
            if move.arguments is None:
                raise ToolFailed("That is not a whole call in valid JSON. Write it again.")
            tool = self._tool(move.tool)
            tables = turn.tools.tables(turn.graph, node.namespace, self.allowance)
            self._check_addresses(tool, {} if agreed else move.arguments)
            arguments = agreed.arguments if agreed else check_arguments(tool, (), move.arguments, tables)
        except ToolFailed as failure:
            turn.emit(ToolUsed(node, move.tool, move.arguments or {}, None, 0.0, failure.message))
            if earlier := next(
                (step for step in self.steps if (step.call, step.result) == (call, failure.message)), None
            ):
                self._repeat(move, earlier)
            else:
                self._note(move, failure.message, call=call, has_failed=True)
            return None
        call = call_text(tool.name, arguments)
        if earlier := self._earlier(call):
            self._recalled.pop(call, None)
            self._repeat(move, earlier)
        elif (repeated := self._may_repeat(tool, arguments, agreed)) or (tool.confirm and not agreed):
            steps, moves = list(map(asdict, self.steps)), list(map(asdict, (move, *self.moves)))
            pause = Pause(
                node.id, tool.name, arguments, self.task.goal, steps, moves, self.rounds, self.tokens
            )
            ask_first(turn, node, tool, pause, repeated)
            return pause
        else:
            await self._call(move, tool, arguments, call)
        return None

    async def _call(self, move: Move, tool: Tool, arguments: dict[str, Any], call: str) -> None:
        effects = self.turn.state.effects
        try:
            result = await make_call(self.turn, self.node, tool, arguments, self.place)
        except InDoubt as doubt:
            # Left to the model, it would be tried again in other words.
            raise doubt if doubt.address else failure_of(tool.name, doubt) from None
        except (LimitReached, ModelError):
            raise
        except RunError as error:
            self._note(move, error.message, call=call, has_failed=True)
        else:
            self._note(
                move, result, call=call, has_acted=self.turn.state.effects > effects and not tool.only_reads
            )

    async def think(self) -> str | None:
        """The answer, or None when the model has chosen more calls."""
        if self.tokens >= self.allowance.max_tokens:
            raise self._gave_up(
                f"The model spent {self.tokens:,} tokens without meeting the goal. To allow more, add a line "
                f'to the instruction: "max tokens: {2 * self.allowance.max_tokens}".'
            )
        started = time.perf_counter()
        acted = await recorded(
            ACTING, self.node, self.task, lambda: self.turn.model(self.node).act(self.task)
        )
        self.rounds += 1
        self.tokens += acted.usage.input_tokens + acted.usage.output_tokens
        self.turn.emit(
            ModelUsed(self.node, f"step {self.rounds}", acted.usage, time.perf_counter() - started)
        )
        self.moves = list(acted.moves)
        return None if self.moves else valid_text(acted.answer)

    async def finish(self, agreed: Pause | None) -> str | Pause:
        while True:
            while self.moves:
                if len(self.steps) >= self.allowance.max_steps and not agreed:
                    raise self._gave_up(
                        f"The model made {counted(len(self.steps), 'tool call')} without meeting the goal. "
                        "To allow more, add a line to the instruction: "
                        f'"max steps: {2 * self.allowance.max_steps}".'
                    )
                if pause := await self.take(self.moves.pop(0), agreed):
                    return pause
                agreed = None
            if (answer := await self.think()) is not None:
                return answer


async def _begin(turn: TurnContext, node: Node, pause: Pause | None) -> _Run:
    assert node.allowance
    toolbox, known = turn.tools.toolbox, turn.graph.namespaces[node.namespace].tools
    tables = turn.tools.tables(turn.graph, node.namespace, node.allowance)
    found = {
        each.name: each for name in node.allowance.tools or () for each in await toolbox.named(known, name)
    }
    tools = [each for each in found.values() if tables.headers or each.builtin not in TABLE_TOOLS]
    history = messages_for_writing(turn, node)
    language = "" if node.results else language_to_write(turn)
    task = Acting(
        await system_prompt(turn) + (language and f"\nGive your answer in {language}."),
        history[: pause.messages] if pause else history,
        pause.goal if pause else await turn.render(node, node.text),
        [ToolCard(each.name, each.description, schema_of(each, tables)) for each in tools],
        tables.headers if any(each.builtin in TABLE_TOOLS for each in tools) else {},
        turn.clock().now().date(),
        turn.graph.settings.temperature if node.temperature is None else node.temperature,
    )
    if any(each.builtin == "find_rows" for each in tools):
        # A small model often forgets to look someone up, or looks in the wrong column.
        named = await tables.rows_named_in(task.request)
        texts = {table: result_text(rows, _NAMED_ROWS_CHARACTERS) for table, rows in named.items()}
        task = replace(task, named_rows=texts)
        for table, rows in named.items():
            turn.emit(
                Noted(node, f"the model is shown {counted(len(rows), 'row')} of {table}: {texts[table]}")
            )
    return _Run(turn, node, tools, task, pause)


def refused(pause: Pause, message: str, done: Record | None) -> Pause:
    """The pause as it is after a no: the model is told, and chooses afresh."""
    call = call_text(pause.tool, pause.arguments)
    told = _REFUSED.format(message) if not (done or pause.repeats) else _NOT_AGAIN.format(message)
    step = ToolStep(Move(**pause.moves[0]), pause.rounds, told, call, has_failed=True, is_refused=True)
    return replace(pause, steps=[*pause.steps, asdict(step)], moves=[])


async def pursue_goal(turn: TurnContext, node: Node, agreed: Pause | None = None) -> str | Pause:
    """The model's answer, or a Pause if the user has been asked about a call."""
    waiting, turn.state.pause = turn.state.pause, None
    run = await _begin(turn, node, agreed or (waiting if waiting and waiting.row == node.id else None))
    await run.recall_earlier_tries()
    answer = await run.finish(agreed)
    if isinstance(answer, Pause):
        answer.messages = len(run.task.history)
    elif node.save_as or node.output_variable:
        note_thought(turn, node, answer)
    else:
        turn.markup.setdefault(answer, markup_of_model(answer, turn.message))
        turn.say(node, answer)
    return answer


def _addresses(tool: Tool, arguments: dict[str, Any]) -> Iterator[str]:
    """The email addresses that a call would use, or write into a table."""
    for name, given in arguments.items():
        parameter = tool.parameter(name)
        if given and parameter and parameter.type and parameter.type.kind == "email":
            yield str(given).strip()
        elif name != "where":
            cells = given.values() if isinstance(given, dict) else [given]
            yield from filter(_ADDRESS.fullmatch, (str(cell).strip() for cell in cells))
