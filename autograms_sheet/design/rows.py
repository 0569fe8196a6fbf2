"""Rows that are being drafted. They point at each other, and get their transitions when they are written."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from autograms_sheet.compiler.cell_text import numbered
from autograms_sheet.problems import fold

Cells = dict[str, str]

_KEYWORDS = ("end", "quit", "next", "resume", "return", "closest")


@dataclass(eq=False)
class Arrow:
    """`to` is a row's name or a keyword, and blank until the row that comes next is known."""

    to: str = ""
    condition: str = ""
    example: str = ""


@dataclass(eq=False)
class Row:
    """`line` is the line of the outline that the row was made from."""

    name: str
    action: str
    instruction: str
    line: str
    cells: Cells = field(default_factory=dict)
    arrows: list[Arrow] = field(default_factory=list)


def unused_name(wanted: str, taken: Collection[str]) -> str:
    folded = {*map(fold, taken), *_KEYWORDS}
    return numbered(wanted, lambda name: fold(name) in folded)


def written_out(rows: Sequence[Row]) -> list[tuple[Row, Cells]]:
    """The cells of each line of the sheet, beside the row that it belongs to."""
    arrivals = Counter(arrow.to for row in rows for arrow in row.arrows)
    lines = []
    for row, below in zip(rows, [*(each.name for each in rows[1:]), None], strict=False):
        own = {"name": row.name, "action": row.action, "instruction": row.instruction, **row.cells}
        for arrow in row.arrows or [Arrow()]:
            is_plain = len(row.arrows) == 1 and not arrow.condition
            cells = {
                "transitions": "" if is_plain and arrow.to == below and arrivals[below] == 1 else arrow.to,
                "conditions": arrow.condition or ("otherwise" if len(row.arrows) > 1 else ""),
                "examples": arrow.example,
            }
            if "interjection" in own and cells["conditions"] and own.get("examples"):
                del own["examples"]  # Beside a condition they would be taken for that branch's.
            lines.append((row, own | {column: text for column, text in cells.items() if text}))
            own = {}
    return lines
