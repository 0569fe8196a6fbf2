"""The parts of a sheet that may change, and the cells and graph that a set of changes comes to."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.edits import with_cells
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.graph.parse.branches import CLOSEST, split_conditions
from autograms_sheet.graph.parse.nodes import lines_of
from autograms_sheet.graph.parse.rows import find_flow_header
from autograms_sheet.language.normalize import split_outside_brackets
from autograms_sheet.optimize.new_rows import below, reading_order
from autograms_sheet.optimize.wording import as_condition
from autograms_sheet.problems import Address, Problems
from autograms_sheet.sheets.cells import MarkKind, Row, Tab
from autograms_sheet.sheets.write import MAX_CELL_CHARACTERS
from autograms_sheet.tasks.classify.wording import yes_or_no

LOCK = re.compile(r"\[\s*lock(ed)?\s*\]", re.IGNORECASE)
# Other actions say their text, or run it.
_INSTRUCTS_A_MODEL = ("chat", "tell", "thought", "extract", "agent")


class Kind(StrEnum):
    """In the order in which they are tried: the cheapest first."""

    EXAMPLES = "examples"
    EDGES = "edges"
    CONDITIONS = "conditions"
    INSTRUCTIONS = "instructions"
    WORKED_EXAMPLES = "worked-examples"

    @property
    def label(self) -> str:
        return self.replace("-", " ")


class Part(NamedTuple):
    """For a condition or its examples, `branch` is the branch's index, or None for the interjection."""

    kind: Kind
    node: str
    branch: int | None = None


# Examples and worked examples are added to what the author wrote. The other kinds replace it.
Changes = Mapping[Part, str]


def _shape(graph: Graph) -> Iterator[object]:
    """What no change of wording may alter."""
    for node in graph.nodes.values():
        yield node.id, node.output_variable, node.text and (node.text.required, node.text.optional)
        yield node.allowance
        yield [(branch.kind, branch.target.label) for branch in node.branches]


def _meaning(graph: Graph) -> list[object]:
    """What giving each branch a row of its own may not alter."""
    nodes = graph.nodes.values()
    return [
        *_shape(graph),
        *((node.always_closest, node.interjection and node.interjection.examples) for node in nodes),
        *((branch.condition, branch.examples) for node in nodes for branch in node.branches),
    ]


def _words_on(node: Node, row: int) -> int:
    return sum(branch.kind is BranchKind.WORDS and branch.address.row == row for branch in node.branches)


def _instruction_cell(node: Node, text: str) -> str:
    """Puts back what the cell holds besides its text: `x =` before it, and an agent row's limits."""
    assert node.text
    cell = node.cells["instruction"]
    start = len(cell) - len(cell.partition("=")[2].lstrip()) if node.output_variable else 0
    own = lines_of(node.text.source)
    return "\n".join([cell[:start] + text, *(line for line in lines_of(cell[start:]) if line not in own)])


class Editor:
    """Knows what may change in the agent's own sheet. Imported sheets never do."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._nodes = [node for node in graph.nodes.values() if not node.namespace]
        flow_tabs = {node.tab for node in self._nodes}
        self._tabs = {tab.name: tab for tab in graph.book.tabs if tab.name in flow_tabs}
        self._rows = {name: {row.number: row for row in tab.rows()} for name, tab in self._tabs.items()}
        self._problems = Counter(problem.address for problem in build_graph(graph.book, graph.host)[1])
        self._spreads: dict[Address, bool] = {}
        # Several steps read a cell that is merged across them.
        self._shared = {
            (node.tab, index + 1, mark.value)
            for node in self._nodes
            for index, mark in self._rows[node.tab][node.row].marks.items()
            if mark.kind is MarkKind.MERGED
        }

    def text_at(self, address: Address) -> str:
        row = self._rows[address.tab].get(address.row)
        cells = row.cells if row else ()
        return cells[address.column - 1] if address.column <= len(cells) else ""

    def _is_locked(self, node: Node, row: int) -> bool:
        column = node.columns.get("notes")
        return bool(column and LOCK.search(self.text_at(Address(node.tab, row, column))))

    @property
    def locked(self) -> list[Node]:
        return [node for node in self._nodes if self._is_locked(node, node.row)]

    def _is_free(self, node: Node, address: Address) -> bool:
        if node.namespace or self._is_locked(node, node.row) or self._is_locked(node, address.row):
            return False
        mark = self._rows[address.tab][address.row].marks.get(address.column - 1)
        return not mark and (address.tab, address.column, self.text_at(address)) not in self._shared

    def _place_in_cell(self, part: Part) -> int:
        """How many conditions come before the part's own in its cell."""
        earlier = self.graph.nodes[part.node].branches[: part.branch]
        return sum(each.condition_address == self._address(part) for each in earlier)

    def _address(self, part: Part) -> Address:
        node = self.graph.nodes[part.node]
        if part.kind in (Kind.INSTRUCTIONS, Kind.WORKED_EXAMPLES):
            return node.address("instruction")
        if part.branch is not None:
            return node.branches[part.branch].condition_address
        return node.interjection_address

    def _examples_column(self, part: Part) -> str:
        """Beside a words condition, the examples cell is that branch's and not the interjection's."""
        node = self.graph.nodes[part.node]
        is_taken = _words_on(node, node.row) or "interjection" not in node.cells
        return "example interjection" if part.branch is None and is_taken else "examples"

    def _shares_row(self, part: Part) -> bool:
        return part.branch is not None and _words_on(self.graph.nodes[part.node], self._address(part).row) > 1

    def _spread(self, part: Part, cells: dict[Address, str]) -> list[int]:
        """Gives a row of its own to each branch that shares the part's row, and tells which."""
        node, at = self.graph.nodes[part.node], self._address(part)
        to = at._replace(column=node.columns["transitions"])
        targets = filter(None, split_outside_brackets(self.text_at(to), "\n,;|"))
        conditions = [*split_conditions(cells.get(at, self.text_at(at))), "otherwise"]
        # Examples that are there already are not the first branch's, so it moves down too.
        first = int(at.row == node.row and "examples" in node.cells)
        cells[to] = cells[at] = ""
        rows = []
        for distance, (target, condition) in enumerate(zip(targets, conditions, strict=False), first):
            rows.append(below(at.row, distance))
            cells[to._replace(row=rows[-1])], cells[at._replace(row=rows[-1])] = target, condition
        # The graph leaves out the transition closest.
        kept = [row for row in rows if cells[to._replace(row=row)].lower() != CLOSEST]
        return kept if node.always_closest else rows

    def has_room_for_examples(self, part: Part) -> bool:
        """False for transition choices, and for a shared row that would read differently if split."""
        node, at = self.graph.nodes[part.node], self._address(part)
        if part.branch is not None and at.column != node.columns.get("conditions"):
            return False
        if not self._shares_row(part):
            return True
        if at not in self._spreads:
            cells: dict[Address, str] = {}
            self._spreads[at] = self._is_free(node, at._replace(column=node.columns["transitions"]))
            self._spread(part, cells)
            graph, problems = self._built(cells)
            self._spreads[at] &= not problems.errors and _meaning(graph) == _meaning(self.graph)
        return self._spreads[at]

    def may_change(self, part: Part) -> bool:
        node = self.graph.nodes[part.node]
        if part.kind is Kind.EDGES:
            column = node.columns.get("inputs") or node.columns["name"]
            return node.parameters is not None and self._is_free(node, Address(node.tab, node.row, column))
        if not self._is_free(node, self._address(part)):
            return False
        if part.kind in (Kind.INSTRUCTIONS, Kind.WORKED_EXAMPLES):
            return node.action.name in _INSTRUCTS_A_MODEL and node.text is not None
        if part.kind is Kind.EXAMPLES:
            column = node.columns.get(self._examples_column(part), 0)
            is_free = not column or self._is_free(node, self._address(part)._replace(column=column))
            return is_free and self.has_room_for_examples(part)
        # "yes", and a condition on a row that reads a typed value, are matched by their very words.
        return yes_or_no(self.original(part)) is None and not (node.type and part.branch is not None)

    def parts(self, kind: Kind) -> list[Part]:
        found = []
        for node in self._nodes:
            if kind in (Kind.EXAMPLES, Kind.CONDITIONS):
                found += [Part(kind, node.id, n) for n, b in enumerate(node.branches) if b.kind == "words"]
                found += [Part(kind, node.id)] if node.interjection else []
            elif kind is not Kind.EDGES or any(edge.is_optional for edge in node.inputs):
                found.append(Part(kind, node.id))
        return list(filter(self.may_change, found))

    def original(self, part: Part) -> str:
        """The instruction or the condition that the part belongs to."""
        node = self.graph.nodes[part.node]
        if part.kind in (Kind.INSTRUCTIONS, Kind.WORKED_EXAMPLES):
            return node.text.source if node.text else ""
        if part.branch is not None:
            return node.branches[part.branch].condition
        return node.interjection.condition if node.interjection else ""

    def examples(self, part: Part) -> tuple[str, ...]:
        """Those that the author wrote."""
        node = self.graph.nodes[part.node]
        owner = node.interjection if part.branch is None else node.branches[part.branch]
        return owner.examples if owner else ()

    def header_row(self, tab: str) -> int:
        header = find_flow_header(self._tabs[tab], Problems())
        assert header
        return header.row

    def _cell_in(self, node: Node, row: int, column: str, cells: dict[Address, str]) -> Address:
        """A column that the tab lacks is added on the right."""
        if column in node.columns:
            return Address(node.tab, row, node.columns[column])
        rows = self._rows[node.tab].values()
        width = max(max(len(each.cells), max(each.marks, default=0) + 1) for each in rows)
        heading = Address(node.tab, self.header_row(node.tab), width + 1)
        while cells.setdefault(heading, column) != column:
            heading = heading._replace(column=heading.column + 1)
        return heading._replace(row=row)

    def _write_condition(self, part: Part, text: str, cells: dict[Address, str]) -> None:
        address = self._address(part)
        cell = cells.get(address, self.text_at(address))
        node = self.graph.nodes[part.node]
        if part.branch is None or address.column != node.columns.get("conditions"):
            cells[address] = text
            return
        written = split_conditions(cell)
        # The graph leaves out the "otherwise" beside the transition closest.
        position = written.index(
            next(w for w in written[self._place_in_cell(part) :] if self.original(part) in w)
        )
        written[position] = as_condition(text, was_quoted=written[position] != self.original(part))
        cells[address] = "\n".join(written)

    def _write_examples(self, examples: Changes, cells: dict[Address, str]) -> None:
        spread: dict[Address, list[int]] = {}
        for part in sorted(examples, key=lambda part: (part.branch is None, self._address(part))):
            node, at = self.graph.nodes[part.node], self._address(part)
            row = at.row
            if self._shares_row(part):
                spread[at] = spread.get(at) or self._spread(part, cells)
                row = spread[at][self._place_in_cell(part)]
            address = self._cell_in(node, row, self._examples_column(part), cells)
            cells[address] = f"{self.text_at(address)}\n{examples[part]}".strip()

    def cells(self, changes: Changes) -> dict[Address, str]:
        """The new text of each cell that differs. NewRows tells where each is in the copy."""
        cells: dict[Address, str] = {}
        for part, text in changes.items():
            node = self.graph.nodes[part.node]
            if part.kind is Kind.EDGES:
                cells[self._cell_in(node, node.row, "inputs", cells)] = text
            elif part.kind is Kind.CONDITIONS:
                self._write_condition(part, text, cells)
            elif part.kind is not Kind.EXAMPLES:
                worked = changes.get(part._replace(kind=Kind.WORKED_EXAMPLES), "")
                instruction = changes.get(part._replace(kind=Kind.INSTRUCTIONS), self.original(part))
                cells[self._address(part)] = _instruction_cell(node, f"{worked}\n\n{instruction}".strip())
        # Last, as they may move the conditions to other rows.
        self._write_examples({part: changes[part] for part in changes if part.kind is Kind.EXAMPLES}, cells)
        return {address: text for address, text in cells.items() if text != self.text_at(address)}

    def _changed_tab(self, tab: Tab, cells: Mapping[Address, str]) -> Tab:
        rows: dict[int, Row] = dict(self._rows[tab.name])
        for address, text in cells.items():
            if address.tab == tab.name:
                row = rows.get(address.row) or Row(address.row, [], {})
                rows[address.row] = with_cells(row, {address.column: text})
        return replace(tab, rows=[rows[number] for number in sorted(rows, key=reading_order)].__iter__)

    def build(self, changes: Changes) -> tuple[Graph, Problems]:
        return self._built(self.cells(changes))

    def _built(self, cells: Mapping[Address, str]) -> tuple[Graph, Problems]:
        book = self.graph.book
        tabs = [self._changed_tab(tab, cells) if tab.name in self._tabs else tab for tab in book.tabs]
        return build_graph(replace(book, tabs=tabs), self.graph.host)

    def graph_with(self, changes: Changes) -> Graph | None:
        """None if the sheet would have an error, or new wording would be read as more than wording."""
        if not changes:
            return self.graph
        worded = self.cells({part: text for part, text in changes.items() if part.kind is not Kind.EDGES})
        if any(len(text) > MAX_CELL_CHARACTERS // 2 for text in worded.values()):
            return None
        graph, problems = self.build(changes)
        fresh = Counter(problem.address for problem in problems) - self._problems
        if problems.errors or not fresh.keys().isdisjoint(worded):
            return None
        return graph if list(_shape(graph)) == list(_shape(self.graph)) else None
