"""The words of an option or a message, in any script."""

import re
import unicodedata

from autograms_sheet.language.parsers.reader import lowered

# To Python a vowel sign is no letter, though it is all that tells "son" from "daughter" in Hindi.
_MARKS = "".join(each for each in map(chr, range(0x300, 0x1B00)) if unicodedata.category(each)[0] == "M")
_LETTERS = rf"[^\W\d](?:[^\W\d]|[{_MARKS}])*"
# Signs are part of a word, to keep "C++" from "C" and "B-" from "B".
WORD = rf"[<>]|-?\d+(?:[.,:]\d+)*\+?|{_LETTERS}(?:'{_LETTERS})?(?:[+#]+|-(?!\w))?"
# What people leave out when they type: accents, and the vowel points of Hebrew and Arabic. "й" is a letter.
_ACCENT = re.compile("(?<![иИіІ])[\u0300-\u036f]|[\u0591-\u05bd\u05c1\u05c2\u064b-\u0655]")


def unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(WORD, unaccented(lowered(text))))


def differs_by_marks(option: str, message: str) -> bool:
    """Whether the message has one of the option's words with other marks, which makes it another word."""
    if option.isascii() or message.isascii():
        return False

    def bare(word: str) -> str:
        return re.sub(f"[{_MARKS}\u3099\u309a]", "", unicodedata.normalize("NFD", word))

    own, said = (set(re.findall(WORD, lowered(text))) for text in (option, message))
    return any(
        bare(word) == bare(other) and word != unaccented(other) and other != unaccented(word)
        for word in own - said
        for other in said - own
    )
