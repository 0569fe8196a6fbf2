"""Cuts a line into runs of one font each, in the order they are seen.

Each run is drawn alone, because resvg garbles or crashes on a line that changes font in a joining script.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import regex

from autograms_sheet.draw import fonts
from autograms_sheet.draw.shaping import Font
from autograms_sheet.draw.styles import TextStyle

LETTER = regex.compile(r"\X")
_STRETCH = regex.compile(r"(?:(?![ -~](?!\p{M}))\X)+|(?:[ -~](?!\p{M}))+")
_PUNCTUATION = regex.compile(r"[ \p{Po}]+")
_VOWEL_SIGN = regex.compile(r"[\p{M}\u0e33\u0eb3]")
_STRONG = regex.compile(r"(\p{Bidi_Class=L})|[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
# What Unicode's bidirectional algorithm turns round: inside right-to-left text, other words and numbers.
_LEFT_TO_RIGHT_PART = regex.compile(
    r"""(
        \p{bc=L}  # Words, up to the last pair of brackets, letter or digit.
        (?: [^\p{bc=R}\p{bc=AL}]* \p{Ps} (?= \P{Pe}* \p{bc=L} ) [^\p{bc=R}\p{bc=AL}\p{Pe}]* \p{Pe} )?
        (?: [^\p{bc=R}\p{bc=AL}]* (?: \p{bc=L} | \p{bc=EN} \p{bc=ET}* ) )? \p{M}*
    |   (?<! \p{bc=AL} [^\p{bc=L}\p{bc=R}]* )  # A number keeps its signs, except after Arabic.
        \p{bc=ET}* \p{bc=EN}+ (?: [\p{bc=CS}\p{bc=ES}] \p{bc=EN}+ )* \p{bc=ET}*
    |   [\p{bc=EN}\p{bc=AN}]+ (?: \p{bc=CS} [\p{bc=EN}\p{bc=AN}]+ )*
    )""",
    regex.VERBOSE,
)
_RIGHT_TO_LEFT_PART = regex.compile(
    r"([\p{bc=R}\p{bc=AL}](?:\P{bc=L}*[\p{bc=R}\p{bc=AL}\p{bc=EN}\p{bc=AN}])?\p{M}*)"
)


class Run(NamedTuple):
    """`font` is None where no font has the letters."""

    text: str
    font: Font | None
    width: float
    right_to_left: bool = False

    @property
    def has_vowel_signs(self) -> bool:
        """As in Hindi or Thai. resvg overlaps these, though browsers do not."""
        is_plain = self.font and not self.font.is_emoji and not reads_right_to_left(self.text)
        return bool(is_plain and _VOWEL_SIGN.search(self.text))


def reads_right_to_left(text: str) -> bool | None:
    """By its first letter; None if it has only digits and signs."""
    match = _STRONG.search(text)
    return not match[1] if match else None


def _pieces(text: str, style: TextStyle) -> Iterator[tuple[str, Font | None]]:
    """A whole word in one font where that can be had, since some scripts join their letters."""
    own = fonts.own_font(style.bold, style.italic)
    recent = None
    for stretch in [text] if own.covers(text) else _STRETCH.findall(text):
        # Spaces and punctuation stay in the font of the words around them.
        if recent and _PUNCTUATION.fullmatch(stretch) and recent.covers(stretch):
            yield stretch, recent
        elif own.covers(stretch):
            yield stretch, own
        elif font := fonts.system_font_for(stretch, style.bold):
            recent = None if font.is_emoji else font
            yield stretch, font
        else:
            for letter in LETTER.findall(stretch):
                yield letter, own if own.covers(letter) else fonts.system_font_for(letter, style.bold)


def runs_of(text: str, style: TextStyle) -> list[Run]:
    """In reading order."""
    runs = []
    for font, pieces in groupby(_pieces(text, style), key=lambda piece: piece[1]):
        joined = "".join(piece for piece, _ in pieces)
        runs.append(Run(joined, font, (font.width(joined) if font else len(joined)) * style.size))
    return runs


def left_to_right(runs: list[Run], right_to_left: bool) -> list[Run]:
    """Orders whole runs. The renderer orders the letters inside each."""
    directions = [reads_right_to_left(run.text) for run in runs]

    def direction(index: int) -> bool:
        before = next((each for each in directions[index::-1] if each is not None), right_to_left)
        after = next((each for each in directions[index:] if each is not None), right_to_left)
        return before if before == after else right_to_left

    marked = [run._replace(right_to_left=right_to_left or direction(index)) for index, run in enumerate(runs)]
    stretches = [
        [marked[index] for index in indexes][:: -1 if backwards else 1]
        for backwards, indexes in groupby(range(len(runs)), key=direction)
    ]
    return [run for stretch in stretches[:: -1 if right_to_left else 1] for run in stretch]


def split_by_direction(text: str, *, right_to_left: bool) -> list[tuple[str, bool]]:
    """The parts of one run from left to right, each with whether it reads from the right."""
    if right_to_left:
        parts = enumerate(_LEFT_TO_RIGHT_PART.split(text))
        return [(part, index % 2 == 0) for index, part in parts if part][::-1]
    pieces: list[tuple[str, bool]] = []
    for index, part in enumerate(_RIGHT_TO_LEFT_PART.split(text)):
        if part:
            pieces += split_by_direction(part, right_to_left=True) if index % 2 else [(part, False)]
    return pieces
