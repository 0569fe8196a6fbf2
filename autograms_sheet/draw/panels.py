"""Splits a large diagram into panels that can each be read, and laid out, alone.

An arrow that would leave its panel ends in a jump mark instead. So lines stay short, and the time taken grows
only as fast as the rows.
"""

from collections import Counter
from dataclasses import dataclass, field, replace

from autograms_sheet.draw import styles
from autograms_sheet.draw.diagram import Arrow, Box, Diagram, mark
from autograms_sheet.draw.groups import Group

_MOST_ROWS_UNSPLIT = 40
_MOST_ROWS_A_PANEL = 20
# Past these, lines are a tangle, and Graphviz takes minutes to route them.
_MOST_LINES_A_PANEL = 90
_MOST_LINES_INTO_A_ROW = 8


@dataclass
class Panel:
    boxes: dict[Box, tuple[Group, ...]] = field(default_factory=dict)
    arrows: list[Arrow] = field(default_factory=list)


def _split(diagram: Diagram) -> list[dict[str, tuple[Group, ...]]]:
    """The rows of each panel, with their groups."""
    if len(diagram.groups) <= _MOST_ROWS_UNSPLIT:
        return [diagram.groups]
    sections: dict[tuple[Group, ...], list[str]] = {}
    for row, groups in diagram.groups.items():
        sections.setdefault(groups, []).append(row)
    nodes = {box.home: box.node for box in diagram.boxes if box.node}
    panels: list[dict[str, tuple[Group, ...]]] = []
    for groups, rows in sections.items():
        headings = [group.heading for group in groups] or [nodes[rows[0]].tab]
        parts = -(-len(rows) // _MOST_ROWS_A_PANEL)
        for index in range(parts):
            part = rows[index * len(rows) // parts : (index + 1) * len(rows) // parts]
            span = [f"rows {nodes[part[0]].row}–{nodes[part[-1]].row}"] if parts > 1 else []
            frame = Group(" · ".join(headings + span), groups[-1].address if groups else None)
            panels.append(dict.fromkeys(part, (frame,)))
    return panels


def _jump(arrow: Arrow) -> Box:
    name = arrow.head.phrases[0]
    jump = mark(styles.JUMP, name.text, arrow.tail.home, arrow.emphasis, name.address)
    return replace(jump, jumps_to=arrow.head.home)


def _shorten_lines(panel: Panel) -> None:
    def joins_rows(arrow: Arrow) -> bool:
        return arrow.head in panel.boxes and arrow.head.home != arrow.tail.home

    lines = [arrow for arrow in panel.arrows if joins_rows(arrow)]
    into = Counter(arrow.head for arrow in lines)
    first_into = {arrow.head: arrow for arrow in reversed(lines)}
    cut = {
        arrow
        for arrow in lines
        if arrow is not first_into[arrow.head]
        and (len(lines) > _MOST_LINES_A_PANEL or into[arrow.head] > _MOST_LINES_INTO_A_ROW)
    }
    for index, arrow in enumerate(panel.arrows):
        if arrow in cut or arrow.head not in panel.boxes:
            jump = _jump(arrow)
            panel.boxes[jump] = panel.boxes[arrow.tail]
            panel.arrows[index] = replace(arrow, head=jump)


def split_into_panels(diagram: Diagram) -> list[Panel]:
    parts = [(Panel(), rows) for rows in _split(diagram)]
    homes = {row: (panel, groups) for panel, rows in parts for row, groups in rows.items()}
    for box in diagram.boxes:
        panel, groups = homes[box.home]
        panel.boxes[box] = groups
    for arrow in diagram.arrows:
        homes[arrow.tail.home][0].arrows.append(arrow)
    for panel, _ in parts:
        _shorten_lines(panel)
    return [panel for panel, _ in parts]
