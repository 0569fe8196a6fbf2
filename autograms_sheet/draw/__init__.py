"""Pictures of a graph."""

from autograms_sheet.draw.formats import SUFFIXES, draw, render_svg
from autograms_sheet.draw.overlay import Overlay

__all__ = ["SUFFIXES", "Overlay", "draw", "render_svg"]
