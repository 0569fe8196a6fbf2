"""Whether a text is in the reader's one language, going by the words that it knows whole."""

import json
import re
from collections.abc import Iterable
from functools import cache
from itertools import islice

from autograms_sheet.understanding.weights import TOKENIZER, checked_contents

_WORD = re.compile(r"[^\W\d_]{3,}|[^\W\d_\x00-\x7f]+")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")
_NAMES_ENGLISH = re.compile(r"en([-_].*)?|eng|.*\benglish\b.*", re.IGNORECASE)
# The vocabulary comes commonest first. Its tail has everyday words of other languages, such as "que".
_COMMON_PIECES = 12_000
_TELLING_PIECES = 450
_SHARE_OF_A_SHEET = 0.6
_SAMPLE_CELLS = 500
_SAMPLE_CHARACTERS = 600


@cache
def _ranks() -> dict[str, int]:
    pieces = json.loads(checked_contents(TOKENIZER))["model"]["vocab"]
    words = [(piece[1:].lower(), rank) for rank, (piece, _) in enumerate(pieces) if piece.startswith("▁")]
    return {word: rank for word, rank in reversed(words) if word.isascii()}


def is_english_sheet(language: str, cells: Iterable[str]) -> bool:
    """By the sheet's `language` setting or, when that is blank, by its own text."""
    if language.strip():
        return bool(_NAMES_ENGLISH.fullmatch(language.strip()))
    text = " ".join(cell[:_SAMPLE_CHARACTERS] for cell in islice(cells, _SAMPLE_CELLS))
    words = _WORD.findall(_UNSPACED.sub(r" \g<0> ", text.lower()))
    return sum(word in _ranks() for word in words) >= _SHARE_OF_A_SHEET * len(words)


def is_foreign(message: str) -> bool:
    """Only on clear signs, since names and slips of the thumb are unknown words too."""
    text = _UNSPACED.sub(r" \g<0> ", message[:_SAMPLE_CHARACTERS])
    words = _WORD.findall(re.sub(r"\S*[@\d]\S*", " ", text))
    is_all_names = all(word.istitle() for word in words)
    words = [word.lower() for n, word in enumerate(words) if not word.istitle() or not (n or is_all_names)]
    ranks = [_ranks().get(word, _COMMON_PIECES) for word in words]
    unknown = [word for word, rank in zip(words, ranks, strict=True) if rank >= _COMMON_PIECES]
    if 2 * len(unknown) <= len(words) or 4 * sum(rank < _TELLING_PIECES for rank in ranks) >= len(words):
        return False
    return sum(word not in _ranks() for word in unknown) > 1 or not all(map(str.isascii, unknown))
