"""The terms that a conversation is found by. Each is a short digest, so no index holds anyone's words.

That matters because PostgreSQL's index keeps a term after the last row that had it is deleted.
"""

import unicodedata
from base64 import b32encode
from functools import lru_cache
from hashlib import blake2b

import regex

_LENGTH = 7
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\p{{So}}", regex.V1)
_ACCENTS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe0f]|['’]s\b|['’]")
# A phone number is the same however it is spaced.
_LONG_NUMBER = regex.compile(r"(?<!\w)\d(?:[ ().-]{0,2}\d){6,19}(?!\w)")
_PLURAL = regex.compile(r"(?<=\p{L}{3})(?<!s)s$")
_ENDING = regex.compile(r"(?<=\p{L}{3})(?:(?<=(\p{L}))\1?(?:ing|ed)|e)$")


@lru_cache(maxsize=10_000)
def tag(*parts: str) -> str:
    """The term for a fact about a conversation, such as its status."""
    digest = blake2b("\0".join(parts).encode("utf-8", "replace"), digest_size=5).digest()
    return b32encode(digest)[:_LENGTH].decode("ascii").lower()


@lru_cache(maxsize=10_000)
def _stem(word: str) -> str:
    """Rough, and for English: "refunds", "refunded" and "refunding" are all "refund"."""
    stem = _ENDING.sub("", _PLURAL.sub("", word))
    stem = stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] and stem[-1].isalpha() else stem
    return f"{stem[:-1]}i" if len(stem) > 2 and stem.endswith("y") else stem


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def _words(folded: str, *, is_query: bool) -> set[str]:
    found = set()
    for match in _WORD.finditer(folded):
        if run := match[1]:
            # With no spaces to go by, a word is found by its pairs of characters.
            pairs = {run[start : start + 2] for start in range(len(run) - 1)}
            found |= pairs if is_query and pairs else pairs | set(run)
        else:
            found.add(_stem(match[0]))
    return found


def _digits(number: regex.Match[str]) -> str:
    return "".join(filter(str.isdigit, number[0]))


def text_terms(text: str, *, only_numbers: bool = False) -> set[str]:
    if only_numbers:
        text = " ".join(word for word in text.split() if not word.isalpha() and any(map(str.isdigit, word)))
    folded = _folded(text)
    return set(map(tag, _words(folded, is_query=False) | set(map(_digits, _LONG_NUMBER.finditer(folded)))))


def query_terms(query: str) -> list[list[str]]:
    """A text matches if it has one term from each list."""
    folded = _folded(query)
    # A long number may be written in one piece, or be a part of a longer run of numbers.
    numbers = [
        [tag(_digits(number)), tag(part)]
        for number in _LONG_NUMBER.finditer(folded)
        for part in regex.findall(r"\d+", number[0])
    ]
    return numbers + [[tag(word)] for word in sorted(_words(_LONG_NUMBER.sub(" ", folded), is_query=True))]
