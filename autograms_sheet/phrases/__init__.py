"""The product's own words to a visitor, in the conversation's language.

Write `phrase("Did you mean {value}?", value=...)`, with the English as one literal. A phrase that is
named in one place and said in another is wrapped in `marked` where it is named. In `templates/web`, it is
`phrase("Send")` too. A test finds them all, and holds each catalogue to them.
"""

from autograms_sheet.phrases.catalogue import (
    CATALOGUED,
    Phrases,
    current,
    lazy_phrase,
    marked,
    phrase,
    speaking,
)

__all__ = ["CATALOGUED", "Phrases", "current", "lazy_phrase", "marked", "phrase", "speaking"]
