"""How much of a document is read, and why one is not."""

from autograms_sheet.sheets.limits import MB

MAX_TEXT_BYTES = 10 * MB
MAX_PAGES = 5_000


class Unreadable(Exception):
    """The message follows the file's name, and gives the cause and the fix."""


def too_long() -> Unreadable:
    return Unreadable(
        f"is too long: the limit is {MAX_PAGES:,} pages, or {MAX_TEXT_BYTES // MB} MB of text. "
        "Keep only the part that people ask about."
    )


def encrypted() -> Unreadable:
    return Unreadable("is encrypted with a password. Open it, and save a copy that has none.")


def damaged() -> Unreadable:
    return Unreadable("is damaged, or only partly saved. Save or download it again.")
