"""Begins the reply that will probably be wanted, while a server is still reading the user's message."""

from contextlib import suppress
from typing import Any

from autograms_sheet.engine.context import writing_task
from autograms_sheet.engine.routing import Choice, branches_of_kind
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import BranchKind, Node, TargetKind
from autograms_sheet.problems import RunError
from autograms_sheet.tasks.head_start import HeadStart
from autograms_sheet.tasks.protocol import Meanwhile


def _writer_after(turn: TurnContext, node: Node, branch: int) -> Node | None:
    """A row with another model is left out, as the message may not be meant to reach that one."""
    target = node.branches[branch].target
    row = turn.graph.nodes[target.nodes[0]] if target.kind is TargetKind.NODE else None
    is_plain = row and row.action.name in ("chat", "tell") and not (row.only_if or row.inputs)
    return row if row and is_plain and turn.model(row) is turn.model(node) else None


def begin_likely_reply(turn: TurnContext, node: Node, value: Any, ruled: Choice | None) -> Meanwhile | None:
    """None unless someone watches the words arrive, and a model may write them."""
    if not turn.is_streaming or turn.state.files:
        return None
    if ruled:
        branches: dict[int | None, int | None] = {None: ruled.branch}
    else:
        branches = dict(enumerate(branches_of_kind(node, BranchKind.WORDS)))
        branches[None] = next(iter(branches_of_kind(node, BranchKind.OTHERWISE)), None)
    writers = {
        option: _writer_after(turn, node, branch) for option, branch in branches.items() if branch is not None
    }

    async def begin(option: int | None) -> None:
        if (row := writers.get(option)) and not turn.head_start:
            # If the row is reached, it reports its own fault.
            with suppress(RunError):
                answer = {node.save_as: value} if node.save_as else None
                instruction = await turn.render(row, row.text, extra=answer)
                task = await writing_task(turn, row, "reply", instruction)
                turn.head_start = HeadStart(turn.model(row), task)

    return begin if any(writers.values()) else None
