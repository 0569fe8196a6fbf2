"""Wraps and measures text with the fonts that will draw it, and notes the letters that no font has."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from autograms_sheet.draw import fonts
from autograms_sheet.draw.diagram import Phrase
from autograms_sheet.draw.runs import LETTER, Run, left_to_right, reads_right_to_left, runs_of
from autograms_sheet.draw.shaping import Font
from autograms_sheet.draw.styles import TextStyle
from autograms_sheet.problems import Address, Problem

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
# Chinese and Japanese may break after any letter, unless punctuation follows. A short {{ name }} stays whole.
_WORD = regex.compile(
    r"[" + _UNSPACED + r"][\p{M}\p{Po}\p{Pe}]* *|(?:\{\{ [\w.]{1,20} \}\}|[^ " + _UNSPACED + r"])+ *| +"
)
_UNWRITABLE = regex.compile(r"[[\p{Cc}\p{Cs}\ufffe\uffff]--[\n\t\r]]", regex.V1)
_LONGEST_READ = 1000


def writable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return _UNWRITABLE.sub("\N{REPLACEMENT CHARACTER}", text)


class Line(NamedTuple):
    text: str
    runs: list[Run]
    style: TextStyle

    @property
    def width(self) -> float:
        return sum(run.width for run in self.runs)


class Block(NamedTuple):
    lines: list[Line]

    @property
    def width(self) -> float:
        return max((line.width for line in self.lines), default=0)

    @property
    def height(self) -> float:
        return sum(line.style.leading for line in self.lines)


@dataclass
class Typesetter:
    """Sets the text of one picture."""

    borrowed: set[Font] = field(default_factory=set)
    letters: dict[tuple[bool, bool], set[str]] = field(default_factory=dict)
    _missing: dict[Address | str, dict[str, None]] = field(default_factory=dict)
    _widths: dict[tuple[str, TextStyle], float] = field(default_factory=dict)

    def _width(self, text: str, style: TextStyle) -> float:
        if (text, style) not in self._widths:
            self._widths[text, style] = sum(run.width for run in runs_of(text, style))
        return self._widths[text, style]

    def _wrap(self, paragraph: str, style: TextStyle, width: float) -> Iterator[str]:
        line, used = "", 0.0
        for word in _WORD.findall(paragraph):
            for part in [word] if self._width(word.rstrip(), style) <= width else LETTER.findall(word):
                if line and used + self._width(part.rstrip(), style) > width:
                    yield line.rstrip()
                    line, used = "", 0.0
                line += part
                used += self._width(part, style)
        yield line.rstrip()

    def _line(self, text: str, phrase: Phrase, right_to_left: bool) -> Line:
        style = phrase.style
        own = fonts.own_font(style.bold, style.italic)
        self.letters.setdefault((style.bold, style.italic), set()).update(text)
        runs = runs_of(text, style)
        for run in runs:
            if run.font is None:
                self._missing.setdefault(phrase.address or phrase.text, {}).update(
                    dict.fromkeys(LETTER.findall(run.text))
                )
            elif run.font is not own:
                self.borrowed.add(run.font)
        return Line(text, left_to_right(runs, right_to_left), style)

    def block(self, phrases: list[Phrase], width: float) -> Block:
        lines = []
        for phrase in phrases:
            text = writable(phrase.text[:_LONGEST_READ]).replace("\t", " ")
            wrapped = [
                (line, bool(reads_right_to_left(paragraph)))
                for paragraph in text.splitlines()
                if paragraph.strip()
                for line in self._wrap(paragraph.strip(), phrase.style, width)
            ]
            shown = wrapped[: phrase.most_lines]
            if shown and (len(shown) < len(wrapped) or len(phrase.text) > _LONGEST_READ):
                shown[-1] = (f"{shown[-1][0]}…", shown[-1][1])
            lines += [self._line(line, phrase, right_to_left) for line, right_to_left in shown]
        return Block(lines)

    def problems(self) -> list[Problem]:
        problems = []
        for place, letters in self._missing.items():
            listed = ", ".join(
                f"{letter} (U+{ord(letter.lstrip(' ')[0]):04X})" for letter in list(letters)[:3]
            )
            more = f" and {len(letters) - 3} more" if len(letters) > 3 else ""
            where = f' in "{place}"' if isinstance(place, str) else ""
            message = (
                f"No font on this computer has {listed}{more}{where}, so it is drawn as a box or a gap. "
                "Install a font for that script, such as its Noto font, and draw again."
            )
            problems.append(
                Problem("warning", "missing-font", message, None if isinstance(place, str) else place)
            )
        return problems
