"""What a model is shown of the conversation: the history in scope, and the standing prompt."""

from functools import lru_cache
from itertools import chain
from typing import Literal

from autograms_sheet.engine.history import Entry, window_start
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.language.python.host import Host
from autograms_sheet.llm.protocol import Message
from autograms_sheet.phrases.catalogue import babel_locale, base_of
from autograms_sheet.tasks.protocol import Writing

DEFAULT_PROMPT = "You are a helpful assistant. Keep your replies short and plain."
_THOUGHTS_SHOWN = 2


def history_length(turn: TurnContext) -> int:
    return turn.state.history.length + len(turn.entries)


def entries_in_scope(turn: TurnContext) -> list[Entry]:
    """What a function says and thinks goes when it returns. What the user said stays."""
    frames, history = turn.state.visible_frames(), turn.state.history
    start = max(frames[-1].history_start, window_start(history.length))
    entries = history.since(start) + turn.entries[max(0, start - history.length) :]
    if not turn.state.scopes_opened:
        return entries
    scopes = {frame.history_scope for frame in frames}
    return [entry for entry in entries if entry.role == "user" or entry.scope in scopes]


def too_old_to_show(turn: TurnContext) -> int:
    return max(0, window_start(turn.state.history.length) - turn.state.visible_frames()[-1].history_start)


@lru_cache(maxsize=1024)
def _as_messages(entry: Entry) -> tuple[Message, ...]:
    """Cached, since each turn shows much the same entries as the last."""
    if entry.role == "thought":
        return (Message("system", f"{entry.instruction}\n{entry.text}".strip()),)
    said = Message("user" if entry.role == "user" else "assistant", entry.text)
    return (Message("system", entry.instruction), said) if entry.instruction else (said,)


def messages_for_writing(turn: TurnContext, node: Node) -> list[Message]:
    entries = entries_in_scope(turn)
    if category := node.cells.get("conv scope"):
        entries = [entry for entry in entries if entry.category == category]
    messages = list(chain.from_iterable(map(_as_messages, entries)))
    return messages + ([Message("user", turn.pending)] if turn.pending is not None else [])


def last_exchanges(turn: TurnContext, node: Node, *, awaiting_message: bool = False) -> list[Message]:
    """What the agent last said, the user's answer, and any thoughts since: all that a branch depends on."""
    entries = entries_in_scope(turn) + ([Entry("user", turn.pending)] if turn.pending is not None else [])
    wanted = node.exchanges_shown - awaiting_message
    shown: list[Entry] = []
    has_answer = awaiting_message
    for entry in reversed(entries):
        if entry.role == "user":
            if not wanted:
                break
            wanted, has_answer = wanted - 1, True
            shown.append(entry)
        elif has_answer:
            shown += [entry] if entry.role == "agent" else []
        elif len(shown) < _THOUGHTS_SHOWN and (entry.role == "thought" or node.action.name == "tell"):
            shown.append(entry)
    messages: list[Message] = []
    for entry in reversed(shown or entries[-1:]):
        if entry.role != "user" and messages and messages[-1].role == "assistant":
            messages[-1] = Message("assistant", f"{messages[-1].content}\n\n{entry.text}")
        else:
            messages.append(Message("user" if entry.role == "user" else "assistant", entry.text))
    return messages if awaiting_message else _as_meant(turn, node, messages)


def question_asked(turn: TurnContext, node: Node) -> str:
    """What the row that waits said, which a built-in reply may since have followed."""
    said = turn.frame.output if node.action.waits else None
    return said if isinstance(said, str) else turn.state.wording


def _as_meant(turn: TurnContext, node: Node, messages: list[Message]) -> list[Message]:
    """Without the detour of a built-in reply: "Take your time" is not the question that was answered."""
    last = max((index for index, each in enumerate(messages) if each.role == "user"), default=None)
    if last is None:
        return messages
    if turn.restated:
        return [*messages[: max(0, last - 1)], *turn.restated.exchange, *messages[last + 1 :]]
    is_waiting = node.action.waits and node.id == turn.state.waiting_at and turn.pending is not None
    if last and is_waiting and turn.has_built_in_replies(node):
        asked = question_asked(turn, node)
        if asked not in messages[last - 1].content:
            messages[last - 1] = Message("assistant", asked)
    return messages


def language_to_write(turn: TurnContext) -> str:
    """Its English name. A sheet that names no language, and is in only one, leaves it to the model."""
    language, languages = turn.phrases.language, turn.graph.languages
    is_named = turn.graph.settings.language and base_of(language) != "en"
    if not (languages.others or language != languages.first or is_named):
        return ""
    return ((locale := babel_locale(language)) and locale.english_name) or language


async def system_prompt(turn: TurnContext) -> str:
    lines = turn.frame.prompt
    default = DEFAULT_PROMPT
    if None in lines and (text := turn.graph.system_prompt):
        # The setting belongs to the agent's own sheet, and sees its top-level variables from any call.
        inner, turn.variables = turn.variables, {**turn.state.frames[0].variables, **turn.variables}
        try:
            start = turn.graph.nodes[turn.graph.start or ""]
            default = await turn.render(start, text, turn.graph.settings.addresses["system prompt"])
        finally:
            turn.variables = inner
    return "\n".join(default if line is None else line for line in lines)


async def writing_task(
    turn: TurnContext, node: Node, purpose: Literal["reply", "thought"], instruction: str
) -> Writing:
    temperature = turn.graph.settings.temperature if node.temperature is None else node.temperature
    prompt, language = await system_prompt(turn), language_to_write(turn) if purpose == "reply" else ""
    history, host = messages_for_writing(turn, node), turn.graph.host
    longest = host.max_tokens if isinstance(host, Host) else None
    return Writing(purpose, prompt, history, instruction, temperature, language=language, max_tokens=longest)
