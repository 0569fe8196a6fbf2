"""Takes out the differences in typing that make no difference to a value."""

import re
import unicodedata
from collections.abc import Callable, Mapping

# Chinese characters and kana, which are written with no spaces between words.
UNSPACED = "\u3005-\u30ff\u3400-\u9fff"
# `\w` leaves out the vowel signs of Arabic, Indian scripts and Thai.
LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u064b-\u065f\u0900-\u0963\u0971-\u0dff\u0e31-\u0e4e])"

_JOINERS = "\u034f\u200c\u200d\ufe00-\ufe0f"
_INVISIBLE = re.compile(
    "[\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff\ufff9-\ufffb]"
    # Joiners shape Persian words and emoji, but do nothing among plain letters and digits.
    rf"|(?<![^\x00-\x7f])[{_JOINERS}]++(?![^\x00-\x7f])"
)
_ACCENTS = re.compile(f"[\u0300-\u036f\u0640\u064b-\u065f\u093c{_JOINERS}]")
_ALIKE = str.maketrans("ةىँ’‘−‐‑–،、。।", "هيं''----,,..") | {
    wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)
}


def visible(text: str) -> str:
    """Without the marks that come along unseen when text is copied from a contact card or a web page."""
    return text if text.isascii() else _INVISIBLE.sub("", text)


def ascii_digits(text: str) -> str:
    return re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), text)


def folded(text: str) -> str:
    """For looking words up: no accents or optional vowel marks, and ASCII digits and punctuation."""
    if text.isascii():
        return text
    text = _ACCENTS.sub("", unicodedata.normalize("NFD", visible(text))).replace("ß", "ss")
    return ascii_digits(unicodedata.normalize("NFC", text).translate(_ALIKE))


def translator(meanings: Mapping[str, str]) -> Callable[[str], str]:
    """Replaces whole words and phrases of a folded text, the longest first, and any point that ends one."""
    words = {" ".join(folded(word.lower()).split()).rstrip("."): to for word, to in meanings.items()}
    spaced, unspaced = ["(?!)"], ["(?!)"]
    for word in sorted(filter(None, words), key=len, reverse=True):
        (unspaced if re.search(f"[{UNSPACED}]", word) else spaced).append(re.escape(word))
    pattern = re.compile(rf"((?<!{LETTER})(?:{'|'.join(spaced)})(?!{LETTER})|{'|'.join(unspaced)})\.?")
    return lambda text: " ".join(pattern.sub(lambda found: f" {words[found[1]]} ", text).split())
