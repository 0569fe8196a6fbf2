"""Follows a branch to the next row to enter: through patterns, variables, returns and resumes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from autograms_sheet.engine.actions.rows import NO_OUTPUT
from autograms_sheet.engine.calls import close_frame, enter_callee
from autograms_sheet.engine.dialogue.interruptions import resume
from autograms_sheet.engine.events import Noted
from autograms_sheet.engine.routing import choose_among_words, rule_that_holds, take
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.data_flow import USERS_WORDS
from autograms_sheet.graph.model import Branch, Node, Target, TargetKind
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.template.parts import required_value
from autograms_sheet.problems import Address, RunError, fold


async def finish_row(turn: TurnContext, node: Node, output: Any) -> Branch:
    """Keeps the row's output, and chooses its branch."""
    if output is not NO_OUTPUT:
        turn.frame.output = output
        if node.output_variable:
            turn.save(node.output_variable, output)
        if node.save_as:
            turn.save(node.save_as, output)
    choice = await rule_that_holds(turn, node) or await choose_among_words(turn, node)
    return take(turn, node, choice)


@contextmanager
def blamed_on(address: Address) -> Iterator[None]:
    try:
        yield
    except CellFault as fault:
        raise RunError(fault.message, address) from None


def _named_by_variable(turn: TurnContext, node: Node, target: Target) -> Target:
    always = dict.fromkeys(USERS_WORDS, turn.state.user_reply) | {"_last_variable_output": turn.frame.output}
    name = required_value(target.written[1:], {**always, **turn.variables}).strip()
    directory = turn.graph.namespaces[node.namespace].directory
    if found := directory.find_target(name):
        return found
    if fold(name) == "return":
        return Target(TargetKind.RETURN, name)
    meant = directory.suggest(name)
    hint = f'Did you mean "{meant.name}"?' if meant else "It must hold the name of a row."
    raise CellFault(f'{target.written} holds "{name[:80]}", but there is no row of that name. {hint}')


async def _first_that_holds(turn: TurnContext, target: Target) -> Node:
    members = [turn.graph.nodes[member] for member in target.nodes]
    for member in members[:-1]:
        if member.guard is None or await turn.evaluate(member, member.guard, "boolean condition"):
            return member
    return members[-1]


async def _arrive(turn: TurnContext, node: Node, target: Target) -> Node | None:
    match target.kind:
        case TargetKind.FIRST_THAT_HOLDS:
            return await _first_that_holds(turn, target)
        case TargetKind.FIRST_NOT_VISITED:
            fresh = (member for member in target.nodes if member not in turn.state.visited_steps)
            return turn.graph.nodes[next(fresh, target.nodes[-1])]
        case TargetKind.RESUME:
            return resume(turn, node)
    turn.state.done = True
    return None


async def follow(turn: TurnContext, node: Node, branch: Branch) -> Node | None:
    """The next row, or None when the conversation, or a call from outside, is over."""
    target, address = branch.target, branch.address
    while target.kind is not TargetKind.NODE:
        if target.kind is not TargetKind.RETURN:
            with blamed_on(address):
                if target.kind is not TargetKind.VARIABLE:
                    return await _arrive(turn, node, target)
                target = _named_by_variable(turn, node, target)
            turn.emit(Noted(node, f"the variable names {target.label}"))
            continue
        if len(turn.state.frames) == 1:
            raise RunError("return leaves a function, but none is running. To finish, write end.", address)
        value = await turn.evaluate(node, target.result, address) if target.result else turn.frame.output
        frame = close_frame(turn)
        if frame.caller is None:
            turn.frame.output, turn.state.done = value, True
            return None
        node = turn.node = turn.graph.nodes[frame.caller]
        if repeat := frame.repeat:
            repeat.results.append(value)
            if len(repeat.results) < len(repeat.items) and node.for_each:
                return await enter_callee(turn, node, repeat)
            value = repeat.results
        branch = await finish_row(turn, node, value)
        target, address = branch.target, branch.address
    return turn.graph.nodes[target.nodes[0]]
