"""Makes the designer's edits in a copy of a sheet's tabs."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from autograms_sheet.authoring.grids import Cells, add_setting, put
from autograms_sheet.design import to_cells
from autograms_sheet.design.assemble import Assembler
from autograms_sheet.design.outline import OutlineStep, read_outline, unquoted
from autograms_sheet.design.parts import Part
from autograms_sheet.design.rows import Arrow, Row, unused_name, written_out
from autograms_sheet.design.steps import Way
from autograms_sheet.graph.model import Branch, BranchKind, Graph, Node, TargetKind
from autograms_sheet.graph.parse.rows import find_flow_header, read_steps
from autograms_sheet.graph.vocabulary import Variables
from autograms_sheet.language.normalize import split_outside_brackets
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.problems import Address, Problems, fold
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.util.json_reply import without_fence
from autograms_sheet.util.reach import reachable


def _cleaned(text: str, part: Part) -> str:
    """Models add quotes, a label in front and a remark below."""
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", without_fence(text)).strip("` \n")
    text = re.sub(
        rf"(?i)^(?:the )?(?:new|revised|updated) (?:{re.escape(part.about)}|\w+)(?: is)?:\s*", "", text
    )
    text = text if "\n" in part.text else text.partition("\n")[0].strip("` ")
    if part.about == "rule":
        text = re.sub(r"^if\s+|:$", "", text)
    if part.kind == "choices":
        spec = to_cells.read_type(unquoted(text))
        # New options leave it as it was whether several may be chosen.
        kind = "several of" if to_cells.read_type(part.text).kind == "several of" else spec.kind
        text = to_cells.type_cell(replace(spec, kind=kind)) if spec.options else ""
    return text if part.text.startswith(('"', "“")) else unquoted(text)


class Editor:
    """Cells are set at the addresses that they have in the source. Rows move only in `finish`."""

    def __init__(self, graph: Graph, tabs: Mapping[str, Cells]) -> None:
        self._graph = graph
        self._tabs = {name: [list(row) for row in grid] for name, grid in tabs.items()}
        self._own = [node for node in graph.nodes.values() if not node.namespace]
        self._names = {node.id: node.cells.get("name", "") for node in self._own}
        self._taken = {*graph.nodes, *self._names.values()}
        written = (name for node in self._own if node.code for name in node.code.writes)
        self._known = dict.fromkeys(written, to_cells.COMPUTED)
        self._known |= {node.save_as: node.type or TypeSpec("text") for node in self._own if node.save_as}
        self._added: dict[tuple[str, int], Cells] = {}
        self._removed: set[tuple[str, int]] = set()
        self._targets: dict[int, str] = {}
        self.faults: list[str] = []

    def _column(self, tab: str, name: str) -> int:
        """It is added if the tab lacks it."""
        header = find_flow_header(Tab.of(tab, self._tabs[tab]), Problems())
        assert header
        if name not in header.columns:
            put(self._tabs[tab], header.row, column := 1 + max(map(len, self._tabs[tab])), name)
            return column
        return header.columns[name]

    def _set(self, address: Address, text: str) -> None:
        put(self._tabs[address.tab], address.row, address.column, text)

    def _name_of(self, node: Node) -> str:
        if not self._names[node.id]:
            name = unused_name(to_cells.row_name(node.cells.get("instruction", "")), self._taken)
            self._names[node.id] = name
            self._taken.add(name)
            self._set(Address(node.tab, node.row, self._column(node.tab, "name")), name)
        return self._names[node.id]

    def _destination(self, branch: Branch) -> str:
        """As a transition that means the same on any row."""
        target = branch.target
        if id(branch) in self._targets:
            return self._targets[id(branch)]
        if target.kind is TargetKind.NODE:
            return self._name_of(self._graph.nodes[target.nodes[0]])
        return "end" if target.kind is TargetKind.END else target.written

    def _redirect(self, node: Node, branch: Branch, to: str) -> None:
        self._targets[id(branch)] = to
        together = [each for each in node.branches if each.address.row == branch.address.row]
        cell = ", ".join(self._targets.get(id(each), each.target.written or "next") for each in together)
        self._set(Address(node.tab, branch.address.row, self._column(node.tab, "transitions")), cell)

    def _arrivals(self, node: Node) -> list[tuple[Node, Branch]]:
        """The branches of other rows that lead to it."""
        branches = ((other, branch) for other in self._own if other is not node for branch in other.branches)
        return [
            (o, b) for o, b in branches if b.target.kind is TargetKind.NODE and b.target.nodes == (node.id,)
        ]

    def _redirect_failures(self, node: Node, to: Callable[[], str]) -> None:
        for other in self._own:
            if other.on_error and other.on_error.nodes == (node.id,):
                self._set(other.address("on error"), to())

    def _main_branch(self, node: Node) -> Branch:
        """The one that most of the conversation lies beyond; of equals, the last."""
        onward = [b for b in node.branches if b.target.nodes != (node.id,)] or list(node.branches)
        plain = [branch for branch in onward if branch.kind is not BranchKind.RULE] or onward
        return max(reversed(onward), key=lambda b: (len(self._graph.reachable(b.target.nodes)), b in plain))

    def _rows_of(self, node: Node) -> list[int]:
        header = find_flow_header(self._graph.book.tab(node.tab) or Tab.of("", []), Problems())
        assert header
        step = next(step for step in read_steps(header, Problems()) if step.number == node.row)
        return [node.row, *(row.number for row in step.branch_rows)]

    def _insert(self, made: Assembler, tab: str, below: int) -> None:
        self.faults += made.faults
        self._taken |= {row.name for row in made.rows}
        for _, cells in written_out(made.rows):
            line: Cells = [[]]
            for column, text in cells.items():
                if text:
                    put(line, 1, self._column(tab, column), text)
            self._added.setdefault((tab, below), []).extend(line)

    def _assembler(self, text: str) -> tuple[Assembler, list[OutlineStep]]:
        steps = read_outline(text, whole=False).steps
        if not steps:
            self.faults.append("No step was written in the forms shown.")
        return Assembler(self._taken, self._known), steps

    def _keep_fall(self, node: Node) -> None:
        """Rows are going in below it, and its blank transitions must not lead into them."""
        for branch in node.branches:
            if fold(branch.target.written) in ("", "next") and id(branch) not in self._targets:
                self._redirect(node, branch, self._destination(branch))

    def _enter_by(self, first: Row, node: Node) -> None:
        """What led to the node leads to `first`, except that going back to it is still going back."""
        arrivals = self._arrivals(node)
        from_above = [(o, branch) for o, branch in arrivals if (o.tab, o.row) < (node.tab, node.row)]
        for other, branch in from_above or ([] if self._graph.start == node.id else arrivals):
            self._redirect(other, branch, first.name)
        self._redirect_failures(node, lambda: first.name)
        if self._graph.start == node.id and "start" in self._graph.settings.addresses:
            self._set(self._graph.settings.addresses["start"], first.name)
        if node.interjection and "interjection" in node.cells:
            examples = "\n".join(node.interjection.examples)
            first.cells |= {"interjection": node.interjection.condition, "examples": examples}
            self._set(node.address("interjection"), "")
            has_words = any(branch.kind is BranchKind.WORDS for branch in node.branches)
            for row in self._rows_of(node) if examples and not has_words else ():
                self._set(node.address("examples")._replace(row=row), "")

    def add_steps(self, node: Node, text: str, *, is_before: bool) -> None:
        made, steps = self._assembler(text)
        if any(step.keyword == "anytime" for step in steps):
            return self.add_topic(text)
        # An unconditional end would cut off the rest of the sheet.
        steps = [step for step in steps if step.keyword != "end"]
        way = made.block(steps, Way([Arrow()], frozenset(self._known)))
        if not made.rows:
            return self.faults.extend(made.faults)
        if not node.branches or (is_before and node.parameters is None):
            way.lead_to(self._name_of(node))
            self._enter_by(made.rows[0], node)
            below = node.row - 1
        else:
            branch = self._main_branch(node)
            way.lead_to(self._destination(branch))
            self._redirect(node, branch, made.rows[0].name)
            self._keep_fall(node)
            below = self._rows_of(node)[-1]
        made.add_side_rows()
        return self._insert(made, node.tab, below)

    def add_topic(self, text: str) -> None:
        made, steps = self._assembler(text)
        topics = [step for step in steps if step.body]
        if steps and not topics:
            self.faults.append("A topic needs an anytime line, and its answer indented below.")
        for step in topics:
            step.keyword = "anytime"
        made.block(topics, Way([]))
        made.add_side_rows()
        if made.rows:
            tab = self._graph.nodes[self._graph.start or ""].tab
            self._keep_fall([node for node in self._own if node.tab == tab][-1])
            self._insert(made, tab, len(self._tabs[tab]))

    def remove(self, node: Node) -> None:
        """With the rows that only it led to."""
        main = self._main_branch(node) if node.branches else None

        def onward() -> str:
            """It names the row that it leads to, so it is worked out only if it is needed."""
            return self._destination(main) if main else "end"

        for other, branch in self._arrivals(node):
            # A blank simply falls into the row below, unless the removed row led elsewhere.
            falls = main and not branch.target.written and not main.target.written
            if not falls:
                self._redirect(other, branch, onward())
        self._redirect_failures(node, onward)
        if self._graph.start == node.id and main and "start" in self._graph.settings.addresses:
            self._set(self._graph.settings.addresses["start"], onward())
        entries = (each.id for each in self._own if each.interjection or each.parameters is not None)
        needed = [row for row in (self._graph.start or "", *entries) if row != node.id]
        needed += main.target.nodes if main and not node.interjection else ()
        kept = reachable(needed, lambda row: set(self._graph.nodes[row].successors()) - {node.id})
        for row in self._graph.reachable([node.id]) - kept | {node.id}:
            gone = self._graph.nodes[row]
            self._removed |= {(gone.tab, number) for number in self._rows_of(gone)}
        self._drop_from_reviews()

    def _drop_from_reviews(self) -> None:
        """The variables that only removed rows set."""
        kept = [node for node in self._own if (node.tab, node.row) not in self._removed]
        gone = Variables(self._own).names - Variables(kept).names
        for node in (node for node in kept if gone.intersection(node.reviewed)):
            self._set(node.address("instruction"), ", ".join(n for n in node.reviewed if n not in gone))

    def add_entry(self, table: Part, text: str) -> None:
        headings = self._tabs[table.name][table.address.row - 1]
        for line in reversed(without_fence(text).splitlines()):
            cells = [cell.strip() for cell in split_outside_brackets(line.strip(" |"), "|")]
            if len(cells) == sum(map(bool, headings)) and " | ".join(cells) not in table.text:
                row = [cells.pop(0) if heading else "" for heading in headings]
                return self._added.setdefault((table.name, len(self._tabs[table.name])), []).append(row)
        return self.faults.append(f"The new row needs these cells: {' | '.join(headings)}")

    def add_to_prompt(self, text: str) -> None:
        settings = self._graph.settings
        if at := settings.addresses.get("system prompt"):
            return self._set(at, f"{self._tabs[at.tab][at.row - 1][at.column - 1]}\n{to_cells.literal(text)}")
        return add_setting(self._tabs, "system prompt", to_cells.literal(text))

    def rewrite(self, part: Part, text: str) -> None:
        text = _cleaned(text, part)
        if text and text != part.text:
            self._set(part.address, text)

    def finish(self) -> dict[str, Cells]:
        def rows(name: str, grid: Cells) -> Iterable[list[str]]:
            for number, row in enumerate(grid, start=1):
                yield from [] if (name, number) in self._removed else [row]
                yield from self._added.get((name, number), [])

        return {name: list(rows(name, grid)) for name, grid in self._tabs.items()}


def apply_edits(
    graph: Graph, tabs: Mapping[str, Cells], parts: list[Part], edits: Iterable[Mapping[str, str]]
) -> tuple[dict[str, Cells], list[str]]:
    """The new tabs, and what could not be done. An edit has what to `do`, a part's `id`, and a `text`."""
    editor, by_id = Editor(graph, tabs), {f"part {number}": part for number, part in enumerate(parts)}
    for edit in edits:
        text = str(edit["text"])
        match edit["do"]:
            case "set":
                editor.rewrite(by_id[edit["id"]], text)
            case "before" | "after" as side:
                editor.add_steps(graph.nodes[by_id[edit["id"]].name], text, is_before=side == "before")
            case "remove":
                editor.remove(graph.nodes[by_id[edit["id"]].name])
            case "entry":
                editor.add_entry(by_id[edit["id"]], text)
            case "topic":
                editor.add_topic(text)
            case "prompt":
                editor.add_to_prompt(text)
    return editor.finish(), editor.faults
