"""Words a turn's events for `--trace`: each row, each decision with its reason, and what was spent."""

from autograms_sheet.engine.events import (
    Decided,
    Entered,
    Event,
    Fired,
    LookedUp,
    ModelUsed,
    Noted,
    Passed,
    Recovered,
    Saved,
    Thought,
    ToolUsed,
)
from autograms_sheet.language.data import as_json, as_text, call_text
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.problems import counted

_WIDTH = 160


def shortened(value: object) -> str:
    text = repr(value) if isinstance(value, str) else as_text(value)
    return text if len(text) <= _WIDTH else f"{text[:_WIDTH]}…"


def cost(usage: Usage, seconds: float) -> str:
    tokens = (
        f", {usage.input_tokens} tokens read, {usage.output_tokens} written" if usage.input_tokens else ""
    )
    return f"{seconds:.2f} s, {counted(usage.requests, 'model call')}{tokens}"


def trace_line(event: Event) -> str | None:
    match event:
        case Entered(node):
            return f"{node.name} ({node.action.name}, {node.address()})"
        case Passed(node):
            return f"{node.name} ({node.action.name}, {node.address()}) is {event.text}"
        case Decided(_, _, to, reason, confidence) if reason:
            return f"  → {to}: {reason}" + ("" if confidence is None else f" ({confidence:.0%} sure)")
        case Thought(_, text):
            return f"  thinks {shortened(text)}"
        case Saved(name, value):
            return f"  {name} = {shortened(value)}"
        case ModelUsed(_, purpose, usage, seconds) if usage.requests:
            return f"  {purpose}: {cost(usage, seconds)}"
        case ToolUsed(_, tool, arguments, result, seconds, error):
            outcome = f"fails: {error}" if error else f"gives {shortened(as_json(result))}"
            return f"  {call_text(tool, arguments)[: 2 * _WIDTH]} {outcome} ({seconds:.2f} s)"
        case LookedUp(_, question, sources):
            quotes = [f"  {each.document} says {shortened(each.quote)}" for each in sources]
            return ";".join(quotes) or f"  not in the documents: {shortened(question)}"
        case Recovered(node, error):
            return f"  failed, so {node.name} takes on error: {error}"
        case Fired():
            return "  its time has come"
        case Noted(_, text):
            return f"  {text}"
    return None
