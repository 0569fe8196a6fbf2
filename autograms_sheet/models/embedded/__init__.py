"""A language model that runs on this computer, with no key."""

from autograms_sheet.models.embedded.model import EmbeddedModel

__all__ = ["EmbeddedModel"]
