"""What a row is called in front of its author."""

from textwrap import shorten

from autograms_sheet.graph.model import Node

_LONGEST = 60


def row_label(node: Node) -> str:
    """Its name or, if it has none, its question."""
    if node.cells.get("name"):
        return node.id
    text = " ".join(node.cells.get("instruction", "").split()) or node.save_as or node.action.name
    shortened = shorten(text, _LONGEST, placeholder="…")
    # Some languages have no spaces to cut at.
    return shortened if len(shortened) > _LONGEST // 2 or shortened == text else f"{text[: _LONGEST - 1]}…"
