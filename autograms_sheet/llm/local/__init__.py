"""A language model that runs on this computer, with no key."""

from autograms_sheet.llm.local.model import EmbeddedModel

__all__ = ["EmbeddedModel"]
