"""The public Python classes."""

# A pickled turn names this place.
from autograms_sheet.runtime.result import Turn

__all__ = ["Turn"]
