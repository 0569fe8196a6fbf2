"""Calls that run at once: the `parallel` action, and a callable row's `inputs`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from autograms_sheet.engine.calls import items_to_repeat, open_frame
from autograms_sheet.engine.history import Entry
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.language.data import copy_data
from autograms_sheet.language.faults import CellFault

MAX_DEPTH = 50

# A job adds what its call says to the list that it is given.
Job = Callable[[list[Entry]], Awaitable[Any]]


async def call_apart(
    turn: TurnContext, callee: Node, arguments: Mapping[str, Any], said: list[Entry] | None = None
) -> Any:
    """Runs a callable row to its return on a copy of the state, so that it changes nothing for the others.

    What it says is added to `said`, or else passed on.
    """
    if sum(frame.caller is None for frame in turn.state.frames) > MAX_DEPTH:
        raise CellFault(
            f"Calls that run at once are nested more than {MAX_DEPTH} deep. Give them a case that stops."
        )
    branch = turn.fork()
    branch.lane = (*turn.lane, callee.id, arguments)
    open_frame(branch, "function", None, callee, [], copy_data(dict(arguments)))
    try:
        await turn.run_from(branch, callee)
    finally:
        (turn.pass_on if said is None else said.extend)(turn.join(branch))
    return branch.frame.output


async def _all_at_once(turn: TurnContext, jobs: Sequence[Job]) -> list[Any]:
    """The results, and what the calls say, in order. The first failure stops the rest."""
    results: list[Any] = [None] * len(jobs)
    waiting, spent = iter(enumerate(jobs)), turn.spent
    said: dict[int, list[Entry]] = {}
    cap = 1 if turn.models.main.answers_in_order else turn.graph.settings.max_parallel

    def finished(_: object) -> None:
        spent.workers -= 1

    async def work() -> None:
        for index, job in waiting:
            if index + 1 < len(jobs) and spent.workers < cap:
                spent.workers += 1
                group.create_task(work()).add_done_callback(finished)
            results[index] = await job(said.setdefault(index, []))

    turn.gathering = turn.gathering, results
    try:
        async with asyncio.TaskGroup() as group:
            # The first worker takes the caller's place, so nested calls share the cap and cannot deadlock.
            group.create_task(work())
    except ExceptionGroup as failures:
        # A limit comes first, as an on error cell could hide any other failure.
        raise max(failures.exceptions, key=lambda error: isinstance(error, LimitReached)) from None
    finally:
        turn.gathering = None
        for entries in said.values():
            turn.pass_on(entries)
    return results


def _same_arguments(source: Node, callee: Node, given: Mapping[str, Any]) -> dict[str, Any]:
    """By name where the rows share one, and the rest in order: rows need not name their parameters alike."""
    wanted, offered = source.parameters or (), callee.parameters or ()
    names = {name: name for name in wanted if name in offered}
    others = (name for name in offered if name not in wanted)
    names |= zip((name for name in wanted if name not in offered), others, strict=False)
    return {name: given[origin] for name, origin in names.items() if origin in given}


async def receive_inputs(turn: TurnContext, callee: Node) -> None:
    """Calls each row that feeds `callee`, directly or not, once, as soon as its own inputs are ready."""
    nodes = turn.graph.nodes
    feeders: dict[str, Node] = {}

    def add_feeders_of(node: Node) -> None:
        for edge in node.inputs:
            if edge.is_on and edge.source not in feeders:
                add_feeders_of(nodes[edge.source])
                feeders[edge.source] = nodes[edge.source]

    add_feeders_of(callee)
    results = {name: asyncio.get_running_loop().create_future() for name in feeders}

    async def inputs_of(node: Node) -> list[Any]:
        return [await asyncio.shield(results[edge.source]) for edge in node.inputs if edge.is_on]

    async def feed(node: Node, said: list[Entry]) -> Any:
        arguments = _same_arguments(node, callee, turn.frame.variables) | {"inputs": await inputs_of(node)}
        results[node.id].set_result(await call_apart(turn, node, arguments, said))
        return results[node.id].result()

    await _all_at_once(turn, [partial(feed, node) for node in feeders.values()])
    turn.save("inputs", await inputs_of(callee))


async def parallel(turn: TurnContext, node: Node) -> list[Any]:
    items: list[dict[str, Any]] = [{}]
    if node.for_each:
        # Each call takes a step, so with any more than these the limit on steps comes first.
        listed = (await items_to_repeat(turn, node))[: turn.graph.settings.max_steps]
        items = [{node.for_each.variable: item} for item in listed]
    jobs: list[Job] = []
    given: list[dict[str, Any]] = []
    turn.gathering = given
    for item in items:
        for call, callee_id in zip(node.parallel_calls, node.parallel_callees, strict=True):
            callee = turn.graph.nodes[callee_id]
            positional, by_name = await turn.evaluate(node, call.arguments, "instruction", item)
            given.append(dict(zip(callee.parameters or (), positional, strict=False)) | by_name)
            jobs.append(partial(call_apart, turn, callee, given[-1]))
    return await _all_at_once(turn, jobs)
