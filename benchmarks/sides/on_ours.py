from pathlib import Path

import common

from autograms_sheet import load
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.llm.protocol import Completion, OnText, Request, Usage
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.sheets.write import write_tabs
from autograms_sheet.store.async_store import AsyncStore
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.util.blocking import wait_for

TALK_TABS = {
    "Flow": [
        ["name", "action", "instruction", "transitions"],
        ["begin", "python", "turns = 0"],
        ["talk", "chat_exact", f"{common.REPLY} $turns"],
        ["count", "python", "turns += 1", "talk"],
    ],
    # They have the reader look at each message for "go back" and the like, which no peer does.
    "Settings": [["setting", "value"], ["built-in replies", "no"]],
}


class Instant:
    """Takes the first choice. As on a hosted model, there is no similarity shortcut."""

    name = "instant"
    context_tokens = 8192

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        return Completion(request.choices[0] if request.choices else common.REPLY, Usage(requests=1))

    async def read_ahead(self, request: Request) -> None:
        pass

    async def close(self) -> None:
        pass


def started(path: Path, store: AsyncStore | None = None) -> Conversation:
    graph = load_graph(path)[0]
    interpreter = Interpreter(graph, Models(graph, PromptedModel(Instant())))
    conversation = Conversation(LiveAgent(interpreter, store), "one")
    wait_for(conversation.start())
    return conversation


def requests_a_turn(path: Path, action: str) -> float:
    path.write_text(common.routed_sheet(action), encoding="utf-8")
    conversation = started(path)
    turns = [wait_for(conversation.send(common.MESSAGE)) for _ in range(common.ROUTED_TURNS)]
    return sum(turn.usage.requests for turn in turns) / len(turns)


def stored(scratch: Path) -> dict[str, float]:
    store = AsyncStore(scratch / "ours.db")
    write_tabs(TALK_TABS, scratch / "talk.xlsx")
    conversation = started(scratch / "talk.xlsx", store)
    turn = common.late_turn_seconds(lambda: wait_for(conversation.send(common.MESSAGE)).state.reply or "")
    store.close()
    return {"turn": turn, "bytes": common.stored_bytes(scratch / "ours.db")}


def measure(scratch: Path, merge_sort: Path | None) -> dict[str, dict[str, float]]:
    (scratch / "loop.csv").write_text(common.LOOP_SHEET, encoding="utf-8")
    loop = load(scratch / "loop.csv")
    found = {
        "step": common.typical_seconds(lambda: loop.call("loop"), common.STEPS) / common.STEPS,
        **stored(scratch),
        "requests": requests_a_turn(scratch / "routed.csv", "chat_exact"),
        "requests with replies": requests_a_turn(scratch / "routed.csv", "chat"),
    }
    if merge_sort:
        agent = load(merge_sort)
        found["sort"] = common.typical_seconds(
            lambda: agent.call("merge_sort", common.NUMBERS), sorted(common.NUMBERS)
        )
    return {"autograms-sheet": found}


common.report(measure)
