"""Works out what a message means for the sheet: which branch it takes, and which answers it gives."""

from autograms_sheet.models.understanding.classifier import Classifier

__all__ = ["Classifier"]
