"""Rewrites AutoGRAMS 0.1 columns as ours, wherever that leaves the behaviour as it is."""

import re
from dataclasses import dataclass

from autograms_sheet.authoring.grids import Cells, add_setting
from autograms_sheet.graph.actions import Takes
from autograms_sheet.graph.columns import (
    CHOICE_COLUMNS,
    HINTS,
    LEGACY_COLUMNS,
    SHARED_WITH_LEGACY,
    WITHOUT_EFFECT,
    column_named,
)
from autograms_sheet.graph.edits import implied_settings
from autograms_sheet.graph.headers import Header
from autograms_sheet.graph.model import BranchKind, Graph, Node
from autograms_sheet.graph.parse.branches import CLOSEST, split_conditions
from autograms_sheet.graph.parse.conditions import read_condition
from autograms_sheet.graph.parse.rows import find_flow_header
from autograms_sheet.graph.vocabulary import Variables, Vocabulary
from autograms_sheet.problems import Problems
from autograms_sheet.sheets.cells import Tab

# What would open a Jinja tag. The brace of 0.1's own ?{ is matched first, so that it stays as it is.
_JINJA_OPENER = re.compile(r"\\\?\{|(?P<block>\?\{(?=[{%#]))|\?\{|(?P<text>\{+[{%#])")
_SIMULATION = "it tells a simulated user what to do"
_PLAIN_JUMP = 'it is a plain jump, where "interjection" closes open calls or resumes'
_WHY_KEPT = {
    **dict.fromkeys(LEGACY_COLUMNS, _SIMULATION),
    **dict.fromkeys(
        CHOICE_COLUMNS, "some rows' choices are unused, or would mean something else as conditions"
    ),
    **dict.fromkeys(WITHOUT_EFFECT, "it has no effect, so you can delete it"),
    **dict.fromkeys(("state category", "conv scope"), "it limits the history that a row sees"),
    **dict.fromkeys(("condition interjection", "example interjection"), _PLAIN_JUMP),
    "transition question": 'some rows also have a "question"',
    "question prompt": "it changes how the model is asked to choose",
    "transition context": "it sets how many exchanges the model sees when it chooses",
    "boolean condition": "it picks the member of an x.* group",
}

# A row's cells by column name; the author's own columns go by their position.
_Row = dict[str | int, str]


def keep_braces_as_text(text: str) -> str:
    def spell(match: re.Match[str]) -> str:
        if match[0] == "?{" and "}" not in text[match.end() :]:
            return "\\?{"  # In 0.1, a block that is never closed is text.
        if match["block"]:
            return '?{{{ "" }}'
        return f'{{{{ "{match[0]}" }}}}' if match["text"] else match[0]

    return _JINJA_OPENER.sub(spell, text)


@dataclass
class _Rewriter:
    graph: Graph
    vocabulary: Vocabulary
    uses_closest: bool = False
    escapes_braces: bool = False

    def tab(self, header: Header, grid: Cells) -> Cells:
        names = {column - 1: name for name, column in header.columns.items()}
        nodes = {node.row: node for node in self.graph.nodes.values() if node.tab == header.tab.name}
        gains_jinja = header.columns.keys().isdisjoint(HINTS.keys() - SHARED_WITH_LEGACY)
        rows: list[_Row] = []
        for number, cells in enumerate(grid[header.row :], start=header.row + 1):
            row: _Row = {names.get(index, index): text for index, text in enumerate(cells) if text}
            if column_named(row.get("action", "")) == "action":
                continue  # The header, repeated, would no longer match.
            if "question" not in row and "transition question" in row:
                row["question"] = row.pop("transition question")
            if gains_jinja and number in nodes:
                self._escape(nodes[number], row)
            rows += self._with_conditions(nodes[number], row) if number in nodes else [row]
        titles, used = grid[header.row - 1], {key for row in rows for key in row}
        keys = [names.get(index, index) for index in range(max(map(len, grid[header.row - 1 :])))]
        keys = [key for key in keys if key in used or key not in LEGACY_COLUMNS]
        after = keys.index("transitions" if "transitions" in keys else "instruction") + 1
        keys[after:after] = [k for k in HINTS if k not in keys and (k in used or k == "conditions")]
        headings = [k if isinstance(k, str) else titles[k] if k < len(titles) else "" for k in keys]
        return [*grid[: header.row - 1], headings, *([row.get(key, "") for key in keys] for row in rows)]

    def _escape(self, node: Node, row: _Row) -> None:
        for column in ("question", "instruction") if node.action.takes is Takes.TEXT else ("question",):
            if column in row and (escaped := keep_braces_as_text(row[column])) != row[column]:
                row[column], self.escapes_braces = escaped, True

    def _as_words(self, choice: str, node: Node) -> str | None:
        """The plainest spelling that is read as these very words, with no warning."""
        words = " ".join(choice.split())
        for spelling in (words, f'"{words}"', f"'{words}'"):
            doubts = Problems()
            reading = read_condition(spelling, node.address(), self.vocabulary, doubts)
            is_words = reading[:2] == (BranchKind.WORDS, words) and not doubts
            if is_words and split_conditions(spelling) == [spelling]:
                return spelling
        return None

    def _with_conditions(self, node: Node, row: _Row) -> list[_Row]:
        """The step and its branch rows; or the row as it is, if its choices cannot be said that way."""
        if not node.always_closest or row.keys().isdisjoint(CHOICE_COLUMNS) or "examples" in row:
            return [row]
        branches: list[_Row] = []
        for branch in node.branches:
            if not (condition := self._as_words(branch.condition, node)):
                return [row]
            branches.append({"transitions": branch.target.written, "conditions": condition})
        if node.action.waits:
            if self.graph.namespaces[""].directory.is_unique(CLOSEST):
                return [row]
            branches.append({"transitions": CLOSEST, "conditions": "otherwise"})
            self.uses_closest = True
        step = {key: text for key, text in row.items() if key not in CHOICE_COLUMNS}
        return [step | branches[0], *branches[1:]]


def rewrite_legacy_columns(graph: Graph, tabs: dict[str, Cells]) -> list[str]:
    """Changes `tabs`, and gives notes for the author."""
    headers = {name: find_flow_header(Tab.of(name, grid), Problems()) for name, grid in tabs.items()}
    data_tabs = [Tab.of(name, []) for name, header in headers.items() if not header]
    rewriter = _Rewriter(graph, Vocabulary(Variables(graph.nodes.values()), data_tabs))
    notes = []
    for name, header in headers.items():
        if header and not header.columns.keys().isdisjoint(LEGACY_COLUMNS):
            tabs[name] = rewriter.tab(header, tabs[name])
            kept: dict[str, list[str]] = {}
            for column in filter(_WHY_KEPT.__contains__, tabs[name][header.row - 1]):
                kept.setdefault(_WHY_KEPT[column], []).append(f'"{column}"')
            notes += [
                f"Kept {', '.join(columns)} from AutoGRAMS 0.1: {why}." for why, columns in kept.items()
            ]
    for setting in implied_settings(graph):
        add_setting(tabs, *setting)
    if rewriter.uses_closest:
        notes.append(
            f'Choices are now conditions. A branch to "{CLOSEST}" makes its row always pick one, as in 0.1; '
            "delete it to have an unclear answer asked again."
        )
    if rewriter.escapes_braces:
        notes.append('Double braces in text now insert a variable, so yours are written {{ "{{" }}.')
    return list(dict.fromkeys(notes))
