"""Drafts a sheet's missing translations, in a copy."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from openpyxl.worksheet.worksheet import Worksheet

from autograms_sheet.authoring.copies import Markup, Remark, write_copy
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.edits import with_cells
from autograms_sheet.graph.model import BranchKind, Graph
from autograms_sheet.graph.parse import originals
from autograms_sheet.graph.parse.originals import Need, Original
from autograms_sheet.graph.parse.phrases_tab import PHRASE, TAB, WORDING, read_phrases
from autograms_sheet.graph.parse.rows import find_flow_header, read_steps
from autograms_sheet.language.translations import join_header, split_header
from autograms_sheet.phrases.catalogue import CATALOGUED, babel_locale, base_of, english_phrases
from autograms_sheet.problems import Address, AutogramsError, Problems
from autograms_sheet.sheets.cells import Row, Tab
from autograms_sheet.sheets.write import set_text
from autograms_sheet.tasks.protocol import Model
from autograms_sheet.tasks.translating import Untranslated, translate_text

_DRAFTED, _LEFT_BLANK = "FFDDEBF7", "FFFCE4D6"
_NOTES = {
    "conditions": "The text describes what a user says or wants.",
    "interjection": "The text describes what a user says or wants.",
    "save as": "The text is the label of a field in a form.",
    "cell": "The text is a cell of a table. If it is a proper name, keep it.",
}


class Gap(NamedTuple):
    """A blank cell. Its `pieces` are translated one by one, and go after `opening`, a line each."""

    address: Address
    pieces: tuple[str, ...]
    note: str = ""
    opening: str = ""


def _originals(graph: Graph) -> Iterator[Original]:
    at_row, own = {(node.tab, node.row): node for node in graph.nodes.values()}, graph.namespaces[""]
    for tab in graph.book.tabs:
        if (header := find_flow_header(tab, Problems())) and (steps := read_steps(header, Problems())):
            yield from originals.in_flow([(at_row[tab.name, s.number], s) for s in steps], graph.has_review)
    yield from originals.in_settings(graph.book, graph.settings)
    yield from originals.in_tools(graph.book, own.tools.values())
    yield from originals.in_tables(graph.book, own.tables, (n for n in at_row.values() if not n.namespace))


def _gap(original: Original, address: Address) -> Gap:
    node, note = original.node, _NOTES.get(original.kind, "")
    match original.kind:
        case "type" if node and node.type:
            note = f"The text is one of the answers to: {node.cells.get('instruction', '')[:200]}"
            return Gap(address, node.type.options, note, f"{node.type.kind}: ")
        case "conditions" if node:
            own = (each for each in node.branches if each.condition_address == original.address)
            return Gap(address, tuple(each.condition for each in own if each.kind is BranchKind.WORDS), note)
        case "save as" if node and node.save_as:
            return Gap(address, (node.save_as.replace("_", " "),), note)
        case "instruction" if node and node.text:
            return Gap(address, (node.text.source,))
    return Gap(address, (original.text,), note)


@dataclass
class Draft:
    """`frame` holds the new headers and English phrases, and `faults` why a gap is still blank."""

    graph: Graph
    language: str
    gaps: list[Gap] = field(default_factory=list)
    frame: dict[Address, str] = field(default_factory=dict)
    drafted: dict[Address, str] = field(default_factory=dict)
    faults: dict[Address, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.language == self.graph.languages.first:
            raise AutogramsError(
                f'The sheet is already in "{self.language}". If it is not, name its language in the setting '
                '"language".'
            )
        self._known: dict[tuple[str, str], str] = {}
        self._added: dict[tuple[str, str], int] = {}
        # New columns come in the order of their kinds.
        order = {kind: place for place, kind in enumerate(originals.FLOW_COLUMNS)}
        for each in sorted(_originals(self.graph), key=lambda each: order.get(each.kind, len(order))):
            text, address = each.columns.cell(each.address, self.language, Problems()) or ("", None)
            if not text and each.need is not Need.ALLOWED:
                columns, name = each.columns, each.columns.headers[each.address.column - 1]
                column = address.column if address else self._column(columns.tab, columns.header_row, name)
                self.gaps.append(_gap(each, each.address._replace(column=column)))
        if base_of(self.language) not in CATALOGUED:
            self._add_phrases()

    def _column(self, tab: Tab, header_row: int, name: str) -> int:
        """A new one goes last, so that no formula's cells move."""
        if (tab.name, name) not in self._added:
            used = (max(len(row.cells), 1 + max(row.marks, default=0)) for row in tab.rows())
            column = 1 + max(*used, *(at for (own, _), at in self._added.items() if own == tab.name), 0)
            self._added[tab.name, name] = column
            self.frame[Address(tab.name, header_row, column)] = join_header(name, self.language)
        return self._added[tab.name, name]

    def _add_phrases(self) -> None:
        own = read_phrases(self.graph.book, Problems())
        if own is None and self.graph.book.tab(TAB):
            raise AutogramsError(
                f'The tab "{TAB}" is needed for the agent\'s own phrases. Rename your table.'
            )
        tab, header = (own.tab, own.header) if own else (Tab.of(TAB, [[PHRASE]]), Row(1, [PHRASE]))
        at = {split_header(text.lower()): column for column, text in enumerate(header.cells, 1)}
        column = at.get((WORDING, self.language.lower())) or self._column(tab, header.number, WORDING)
        rows, last = own.rows if own else {}, max(row.number for row in tab.rows())
        self.frame |= {} if own else {Address(TAB, 1, 1): PHRASE}
        for english in english_phrases():
            if english not in rows:
                self.frame[Address(tab.name, last := last + 1, at[PHRASE, ""])] = english
            if not (own and english in own.wordings.get(self.language, ())):
                self.gaps.append(Gap(Address(tab.name, rows.get(english, last), column), (english,)))

    async def fill(self, gap: Gap, model: Model) -> None:
        name = ((locale := babel_locale(self.language)) and locale.english_name) or self.language
        try:
            if gap.pieces[0].startswith("="):
                raise Untranslated("it is a formula. Copy it, and translate the text in quotes")
            for piece in gap.pieces:
                if (piece, gap.note) not in self._known:
                    self._known[piece, gap.note] = await translate_text(model, piece, name, gap.note)
            self.drafted[gap.address] = gap.opening + "\n".join(self._known[p, gap.note] for p in gap.pieces)
        except Untranslated as fault:
            self.faults[gap.address] = str(fault)

    def _drop_what_does_not_load(self) -> None:
        tabs = []
        for tab in self.graph.book.tabs:
            rows = {row.number: row for row in tab.rows()}
            for (name, number, column), text in (self.frame | self.drafted).items():
                if name == tab.name:
                    rows[number] = with_cells(rows.get(number, Row(number, ())), {column: text})
            tabs.append(replace(tab, rows=[rows[number] for number in sorted(rows)].__iter__))
        for error in build_graph(replace(self.graph.book, tabs=tabs))[1].errors:
            if error.address and self.drafted.pop(error.address, None):
                self.faults[error.address] = f"the draft had a fault: {error.message.rstrip('.')}"

    def write(self, source: str, out: Path) -> list[str]:
        """Gives notes for the author on anything that the copy lacks."""
        self._drop_what_does_not_load()
        cells = self.frame | self.drafted
        remarks = [Remark(each, _DRAFTED, "Model-translated. Please check it.") for each in self.drafted]
        remarks += [Remark(each, _LEFT_BLANK, f"Left blank: {why}.") for each, why in self.faults.items()]
        is_new = Address(TAB, 1, 1) in cells

        def fill_phrases(sheet: Worksheet, _: object) -> None:
            sheet.column_dimensions["A"].width = sheet.column_dimensions["B"].width = 70
            for address in (each for each in cells if each.tab == TAB):
                set_text(sheet[address.cell], cells[address])

        changes = {address: text for address, text in cells.items() if not (is_new and address.tab == TAB)}
        markup = Markup(
            "[autograms-sheet translate]",
            (_LEFT_BLANK, _DRAFTED),
            remarks,
            TAB * is_new,
            fill_phrases,
            None,
            changes,
        )
        return write_copy(source, self.graph, markup, out)
