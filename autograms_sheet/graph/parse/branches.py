"""Pairs each transition with its condition, whichever way they are written."""

from dataclasses import dataclass

from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.columns import CHOICE_COLUMNS, FORM_COLUMNS, USER_INSTRUCTION_COLUMNS
from autograms_sheet.graph.headers import Record
from autograms_sheet.graph.model import Branch, BranchKind, Node, Target, TargetKind
from autograms_sheet.graph.parse.conditions import Reading, bare_variable, is_no_reply, read_condition
from autograms_sheet.graph.parse.form_rules import read_form_rules
from autograms_sheet.graph.parse.nodes import lines_of, read_probability
from autograms_sheet.graph.parse.rows import FlowRow
from autograms_sheet.graph.parse.targets import Directory, UnknownTarget
from autograms_sheet.graph.vocabulary import Vocabulary
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.normalize import split_outside_brackets
from autograms_sheet.problems import Address, Problems, counted, fold

# As the transition for otherwise, this makes a row take its closest words condition, and never ask again.
CLOSEST = "closest"


def split_conditions(cell: str) -> list[str]:
    return list(filter(None, split_outside_brackets(cell, "\n" if "\n" in cell else ";|")))


@dataclass
class BranchReader:
    directory: Directory
    vocabulary: Vocabulary
    problems: Problems

    def connect(self, node: Node, step: FlowRow, next_row: Node | None) -> None:
        """Gives the node its branches, its `on error` target and its other rules."""
        if not step.cells.keys().isdisjoint(FORM_COLUMNS):
            read_form_rules(node, step, self.vocabulary, self.problems)
        if "on error" in step.cells:
            node.on_error = self._target(step.cells["on error"], step.address("on error"), next_row)
        rows = [step, *step.branch_rows]
        filled = [row for row in rows if "transitions" in row.cells or "conditions" in row.cells]
        # An end row that is passed goes on as any other row does.
        if node.action.family is Family.END and "only if" not in step.cells:
            if any(
                "conditions" in row.cells or fold(row.cells["transitions"]) not in ("end", "quit")
                for row in filled
            ):
                message = (
                    "An end row ends the conversation, so its branches are never taken. To go on, use say."
                )
                self.problems.warning("no-effect", filled[0].address("transitions"), message)
            return
        if step.is_broken and not filled:
            return
        if not step.cells.keys().isdisjoint(CHOICE_COLUMNS):
            branches = self._from_choices(node, step, next_row)
        else:
            filled = filled or rows[:1]
            branches = [b for row in filled for b in self._from_row(node, step, row, filled, next_row)]
            self._check_together(branches)
            branches = self._without_closest(node, branches)
        node.branches = tuple(branches)
        if len(rows) > 1 or "examples" in step.cells:
            self._attach_examples(node, rows)
        if "transition probs" in step.cells or not step.cells.keys().isdisjoint(USER_INSTRUCTION_COLUMNS):
            self._attach_simulated_user(node, step)

    def _target(self, written: str, address: Address, next_row: Node | None) -> Target:
        try:
            return self.directory.read_target(written, next_row)
        except CellFault as fault:
            self.problems.error(fault.code, address, fault.message)
            # Following the suggestion keeps one typo from making other rows look unreachable.
            meant = fault.suggestion if isinstance(fault, UnknownTarget) else None
            return Target(TargetKind.UNKNOWN, written, (meant.id,) if meant else ())

    def _branch_target(self, written: str, address: Address, next_row: Node | None) -> Target:
        if written.lower() == CLOSEST and not self.directory.is_unique(written):
            return Target(TargetKind.UNKNOWN, CLOSEST)
        return self._target(written, address, next_row)

    def _without_closest(self, node: Node, branches: list[Branch]) -> list[Branch]:
        for branch in branches:
            if branch.target.kind is TargetKind.UNKNOWN and branch.target.written == CLOSEST:
                if branch.kind is BranchKind.OTHERWISE and any(b.kind is BranchKind.WORDS for b in branches):
                    node.always_closest = True
                    return self._without_closest(node, [each for each in branches if each is not branch])
                message = (
                    f'There is no row named "{CLOSEST}". To always take the closest of this row\'s words '
                    "conditions, write it beside the condition otherwise, below them."
                )
                self.problems.error("unknown-target", branch.address, message)
        return branches

    def _split_transitions(self, cell: str) -> list[str]:
        parts = split_outside_brackets(cell, "\n,;|")
        if len(parts) == 1 or self.directory.is_unique(cell):
            return [cell]
        return [part for part in parts if part] or [""]

    def _from_row(
        self, node: Node, step: FlowRow, row: Record, rows: list[Record], next_row: Node | None
    ) -> list[Branch]:
        at = row.address("transitions")
        condition_at = row.address("conditions") if "conditions" in step.header.columns else at
        targets = [
            self._branch_target(w, at, next_row)
            for w in self._split_transitions(row.cells.get("transitions", ""))
        ]
        if len(targets) == len(rows) == 1 and "conditions" not in row.cells:
            return [Branch(targets[0], BranchKind.ALWAYS, at, condition_at)]
        conditions = split_conditions(row.cells.get("conditions", ""))
        missing = len(targets) - len(conditions)
        by_commas = sum(len(split_outside_brackets(condition, ",")) for condition in conditions)
        comma_hint = "Commas do not separate conditions: put each on its own line, or use ; between them."
        readings = [
            Reading(BranchKind.NO_REPLY, "no reply")
            if node.has_timeout and is_no_reply(text)
            else read_condition(text, condition_at, self.vocabulary, self.problems)
            for text in conditions
        ]
        is_faulty = missing != 0 and (missing != 1 or row is not rows[-1])
        if is_faulty and not step.is_broken:
            fix = "Give each transition one condition; only the row's very last may be left out."
            self.problems.error(
                "branch-count",
                condition_at,
                f"{at.cell} has {counted(len(targets), 'transition')}, but this cell has "
                f"{counted(len(conditions), 'condition')}. "
                + (comma_hint if by_commas > len(conditions) else fix),
            )
        elif missing and by_commas == len(targets) and any(r.kind is BranchKind.WORDS for r in readings):
            message = (
                f'"{conditions[-1]}" is read as one condition, and the last transition as otherwise. '
                f"{comma_hint}"
            )
            self.problems.warning("comma-in-condition", condition_at, message)
        filler = Reading(BranchKind.WORDS, "") if is_faulty else Reading(BranchKind.OTHERWISE, "otherwise")
        return [
            Branch(target, reading.kind, at, condition_at, reading.text, reading.rule)
            for target, reading in zip(targets, readings + [filler] * missing, strict=False)
        ]

    def _from_choices(self, node: Node, step: FlowRow, next_row: Node | None) -> list[Branch]:
        """AutoGRAMS 0.1's way: one column for each answer to the question."""
        at = step.address("transitions")
        columns = [column for column in CHOICE_COLUMNS if column in step.cells]
        written = self._split_transitions(step.cells.get("transitions", ""))
        targets = [self._target(each, at, next_row) for each in written]
        if "conditions" in step.cells or step.branch_rows:
            message = "This row has transition choices as well as conditions or branch rows. Keep one kind."
            self.problems.error("conflicting-cells", step.address(columns[0]), message)
        elif len(targets) == 1:
            message = "This row has one transition, which is always taken. Add more, or clear the choices."
            self.problems.warning("no-effect", step.address(columns[0]), message)
            return [Branch(targets[0], BranchKind.ALWAYS, at, at)]
        elif len(targets) != len(columns):
            message = (
                f"There are {len(targets)} transitions but {counted(len(columns), 'choice')}. Give each "
                "transition one choice."
            )
            self.problems.error("branch-count", at, message)
        node.always_closest = True
        columns += columns[-1:] * (len(targets) - len(columns))
        return [
            Branch(target, BranchKind.WORDS, at, step.address(column), step.cells[column])
            for target, column in zip(targets, columns, strict=False)
        ]

    def _check_together(self, branches: list[Branch]) -> None:
        kinds = {branch.kind for branch in branches}
        if kinds - {BranchKind.NO_REPLY} == {BranchKind.RULE}:
            self.problems.warning(
                "no-otherwise",
                branches[-1].condition_address,
                "If none of this row's rules is true, the agent has nowhere to go. Add a branch with the "
                "condition otherwise.",
            )
        seen: dict[str, Branch] = {}
        for branch in branches if len(branches) > 1 else ():
            key = "otherwise" if branch.kind is BranchKind.OTHERWISE else branch.condition
            first = seen.setdefault(key if branch.kind is BranchKind.RULE else fold(key), branch)
            if key and first is not branch and first.kind is branch.kind:
                report = self.problems.error if branch.kind is BranchKind.OTHERWISE else self.problems.warning
                message = (
                    f'"{key}" is already the condition for "{first.target.written or "next"}". Change or '
                    "remove one."
                )
                report("duplicate-condition", branch.condition_address, message)
            if BranchKind.WORDS in kinds and branch.rule and (name := bare_variable(branch.rule)):
                self.problems.warning(
                    "bare-variable",
                    branch.condition_address,
                    f'"{branch.condition}" is read as a rule, because {name} is a variable. If you mean '
                    f"it as words, put quotes around it. If not, write {name} == {name == branch.condition}.",
                )

    def _attach_examples(self, node: Node, rows: list[Record]) -> None:
        """Examples belong to the words condition on their row, or else to the nearest row above with one."""
        owners: list[Branch] = []
        for row in rows:
            if "conditions" in row.cells or "transitions" in row.cells:
                owners = [
                    b for b in node.branches if b.address.row == row.number and b.kind is BranchKind.WORDS
                ]
            if "examples" not in row.cells:
                continue
            examples = lines_of(row.cells["examples"])
            if len(owners) == 1:
                owners[0].examples += examples
            elif node.interjection:
                node.interjection.examples = tuple(dict.fromkeys(node.interjection.examples + examples))
            else:
                self.problems.warning(
                    "no-effect",
                    row.address("examples"),
                    "These examples are not used. Their row needs exactly one condition in words: give "
                    "each branch a row of its own.",
                )

    def _attach_simulated_user(self, node: Node, step: FlowRow) -> None:
        instructions = [step.cells[column] for column in USER_INSTRUCTION_COLUMNS if column in step.cells]
        for branch, instruction in zip(node.branches, instructions, strict=False):
            branch.user_instruction = instruction

        def read_probabilities(cell: str) -> None:
            parts = [part.strip() for part in cell.strip("[]").split(",") if part.strip()]
            if len(parts) != len(node.branches):
                raise ValueError(f"Give one probability for each transition: {len(node.branches)} in all.")
            for branch, part in zip(node.branches, parts, strict=True):
                branch.probability = read_probability(part)

        step.read("transition probs", read_probabilities, self.problems)
