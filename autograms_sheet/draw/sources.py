"""What DOT and Mermaid share: a diagram's names and lines of text, for another tool to lay out."""

from autograms_sheet.draw import styles
from autograms_sheet.draw.diagram import Box, Diagram, Phrase
from autograms_sheet.draw.groups import nested
from autograms_sheet.draw.typesetting import Typesetter

# Names and conditions stay on one line unless they are very long, so that they can be searched for.
_UNWRAPPED = 600


class Source:
    def __init__(self, diagram: Diagram) -> None:
        self._typesetter = Typesetter()
        self.ids = {box: f"n{number}" for number, box in enumerate(diagram.boxes)}
        self.heading = self.lines([diagram.title, diagram.caption], 2 * _UNWRAPPED)
        items = nested({box: diagram.groups[box.home] for box in diagram.boxes})
        self.indented = [("  " * (depth + 1), item) for depth, item in items]

    def lines(self, phrases: list[Phrase], width: float = _UNWRAPPED) -> list[str]:
        return [line.text for line in self._typesetter.block(phrases, width).lines]

    def box_lines(self, box: Box) -> list[str]:
        name, *rest = box.phrases
        return (
            self.lines([name])
            + self.lines(rest, styles.BOX_TEXT_WIDTH)
            + ([f"×{box.count}"] if box.count else [])
        )
