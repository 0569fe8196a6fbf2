"""The guards of an `x.*` group, from AutoGRAMS 0.1's "boolean condition" column."""

from collections.abc import Iterator
from contextlib import suppress

from autograms_sheet.graph.model import Node, TargetKind
from autograms_sheet.graph.parse.targets import Directory
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.expressions.read import read_rule
from autograms_sheet.language.faults import CellFault, reported
from autograms_sheet.problems import Problems, fold

COLUMN = "boolean condition"


def _read_guard(member: Node, last: Node, names: Names, problems: Problems) -> None:
    written = member.cells.get(COLUMN)
    if not written:
        message = (
            f'"{member.name}" needs a boolean condition: only "{last.name}", the last of its group, may '
            "lack one."
        )
        problems.error("missing-condition", member.address(COLUMN), message)
        return
    with reported(problems, member.address(COLUMN)):
        # A spreadsheet shows True as TRUE.
        member.guard = read_rule(written.title() if fold(written) in ("true", "false") else written, names)


def _guarded_groups(nodes: list[Node], directory: Directory) -> Iterator[tuple[str, ...]]:
    for node in nodes:
        if node.name.lower().endswith(".a"):
            with suppress(CellFault):
                target = directory.find_target(f"{node.name[:-1]}*")
                if target and target.kind is TargetKind.FIRST_THAT_HOLDS:
                    yield target.nodes


def read_guards(nodes: list[Node], directory: Directory, problems: Problems) -> None:
    with_condition = [node for node in nodes if COLUMN in node.cells]
    by_id = {node.id: node for node in nodes}
    targeted = {t.nodes for node in nodes for t in node.targets() if t.kind is TargetKind.FIRST_THAT_HOLDS}
    # A variable can name a pattern, so a group may be used although no cell spells it.
    if with_condition and any(node.leads_to(TargetKind.VARIABLE) for node in nodes):
        targeted |= set(_guarded_groups(with_condition, directory))
    for ids in sorted(targeted):
        *members, last = (by_id[member] for member in ids)
        if COLUMN in members[0].cells:
            for member in members:
                _read_guard(member, last, directory.names, problems)
        else:
            message = (
                f'"{members[0].name}" has no boolean condition, so its group always goes there. Give it one.'
            )
            problems.warning("missing-condition", members[0].address(COLUMN), message)
    guarded = {member for ids in targeted for member in ids[:-1]}
    for node in with_condition:
        if node.id not in guarded and fold(node.cells[COLUMN]) not in ("else", "true"):
            problems.warning(
                "no-effect",
                node.address(COLUMN),
                "This boolean condition is never tested. It counts only on a member of a group such as x.*, "
                "and not on the last one. Clear it.",
            )
