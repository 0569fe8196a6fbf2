"""Turns numbers in words into digits. The words are learnt by having CLDR's rules spell numbers out."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from autograms_sheet.language.parsers.characters import LETTER, UNSPACED, folded
from autograms_sheet.language.parsers.glossary import SPELLINGS

# Compiled when first used, as wide ranges of characters take a while.
_WORD = rf"[{UNSPACED}]|{LETTER}+|(?<![\d.,:/])\d+(?:[.,]\d+)*"
_GAP = re.compile(r" ?-? ?")
# Three digits after a mark may be thousands or decimals.
_PLAIN_NUMERAL = re.compile(r"\d{1,9}(?:[.,]\d\d?)?")
_MOST_WORDS = 5  # "quatre vingt dix neuf", "第二十一"
_LONGEST_WORD = 80
# Only these have been checked. The library misspells some Polish and Slovene numbers, for instance.
LANGUAGES = ("ar", "da", "de", "en", "es", "fr", "hi", "it", "ja", "nb", "nl", "no", "pt", "sv", "zh")


class Term(NamedTuple):
    kind: str  # number, scale, plural (a scale that needs a multiplier), ordinal, digits, and, point
    value: Decimal = Decimal(0)


def _key(text: str) -> str:
    return "".join(re.findall(_WORD, text))


def _suffix(number: int) -> str:
    return "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")


def _total(terms: Sequence[Term], *, clipped: bool = False) -> Decimal | None:
    """The largest term takes a multiplier before it and a remainder after. Any other order is no number."""
    if not terms or terms[0].kind == "and" or terms[-1].kind == "and":
        return None
    at = max(range(len(terms)), key=lambda index: (terms[index].kind != "digits") * terms[index].value)
    (kind, value), before, after = terms[at], terms[:at], terms[at + 1 :]
    if len(terms) == 1:
        return None if kind == "plural" else value
    if value < 100 or kind == "digits" or (before and kind == "number") or (kind == "plural" and not before):
        return None
    room = 10 ** value.adjusted()
    times = _total(before, clipped=clipped) if before else Decimal(1)
    is_coins = kind == "plural" and value == 100 and (times or 0) > 19  # "cinquante cents"
    if not times or is_coins or (times >= value and after):
        return None
    if not after:
        return times * value if times < value or before[0].kind == "digits" else None
    if clipped and len(after) == 1 and after[0].value < 10:  # 三百五 is 350, and 三百零五 is 305
        return times * value + after[0].value * room / 10 if before else None
    rest = _total(after[1:] if len(after) > 1 and not after[0].value else after, clipped=clipped)
    return times * value + rest if rest and rest < room and times % 1 == 0 else None


class NumberWords:
    def __init__(self, language: str) -> None:
        self._is_clipped = language == "zh"
        self.terms: dict[str, Term] = {}
        self.denominators: dict[str, int] = {}
        self.minus: set[str] = set()
        self._openings: set[str] = set()  # so that "sev en" is not taken for a phrase
        if language in LANGUAGES:
            self._learn({"nb": "no"}.get(language, language))

    def _learn(self, language: str) -> None:
        from unicode_rbnf import RbnfEngine
        from unicode_rbnf.engine import RbnfError

        regions = [name for name in RbnfEngine.get_supported_languages() if name.split("_")[0] == language]
        engines = [RbnfEngine.for_language(name) for name in regions]

        def spellings(number: int | str, rules: str = "cardinal(?!-verbose)|numbering$") -> list[str]:
            found = []
            for engine in engines:
                for name in filter(re.compile(f"spellout-(?:{rules})").match, engine.rulesets):
                    with suppress(RbnfError):
                        found.append("".join(engine.iter_format_number(number, name)))
            found = [folded(text.lower().replace("\xad", " ")) for text in dict.fromkeys(found)]
            for pattern, other in SPELLINGS.get(language, ()):
                found += [re.sub(pattern, other, text) for text in found if re.search(pattern, text)]
            self._openings.update(word for text in found for word in re.findall(_WORD, text)[:1])
            return found

        for number in range(100):
            for text in spellings(number):
                self.terms.setdefault(_key(text), Term("number", Decimal(number)))
        for power in range(2, 13):
            for times in range(1, 10 if power < 4 else 4):
                for text in spellings(times * 10**power):
                    self._learn_scale(text, times, Decimal(10**power))
        for number in range(1, 32):
            for text in spellings(number, "ordinal(?!.*plural)"):
                self.terms.setdefault(_key(text), Term("ordinal", Decimal(number)))
        for number in (*range(3, 11), 100):
            for text in spellings(number, "ordinal(?!-feminine)"):
                self.denominators |= dict.fromkeys((text.split()[-1], f"{text.split()[-1]}s"), number)
        for text in spellings("1.5"):
            if len(words := re.findall(_WORD, text)) == 3:
                self.terms.setdefault(words[1], Term("point"))
        ones = spellings(1)
        self.minus = {text.removesuffix(one).strip() for text in spellings(-1) for one in ones[:1]} - {""}

    def _learn_scale(self, text: str, times: int, scale: Decimal) -> None:
        if not (words := re.findall(_WORD, text)) or _total(self._split(_key(text))) == times * scale:
            return
        if len(words) > 1 and self.terms.get(words[0]) == Term("number", Decimal(times)):
            self.terms.setdefault("".join(words[1:]), Term("scale" if times == 1 else "plural", scale))
        else:
            self.terms.setdefault(
                _key(text), Term("scale" if times == len(words) == 1 else "number", times * scale)
            )

    def _split(self, word: str) -> list[Term]:
        """The terms of a compound such as "zweihundertdrei", if it is made of nothing else."""
        ending: dict[int, list[Term]] = {0: []}
        for start in range(len(word) if len(word) <= _LONGEST_WORD else 0):
            for end in range(start + 1, len(word) + 1) if start in ending else ():
                term = self.terms.get(word[start:end])
                if term and (end not in ending or len(ending[end]) > len(ending[start]) + 1):
                    ending[end] = [*ending[start], term]
        return ending.get(len(word), [])

    def _terms(self, word: str) -> list[Term]:
        if word[0].isdecimal():
            return [Term("digits", Decimal(word.replace(",", ".")))] if _PLAIN_NUMERAL.fullmatch(word) else []
        terms = self._split(word)
        return terms if len(terms) < 2 or _total(terms[terms[0].kind == "and" :]) else []

    def _pieces(self, text: str, ordinals: bool) -> Iterator[list[tuple[int, int, list[Term]]]]:
        """Each unbroken run of number words: where each starts and ends, and its terms."""
        words, index, terms_of = list(re.finditer(_WORD, text)), 0, cache(self._terms)
        keys = [folded(word[0]) or "-" for word in words]
        run: list[tuple[int, int, list[Term]]] = []
        while index < len(words):
            start, phrase, size, terms = words[index].start(), keys[index], 1, terms_of(keys[index])
            for last in range(index + 1, min(index + _MOST_WORDS, len(words))):
                if not _GAP.fullmatch(text, words[last - 1].end(), words[last].start()):
                    break
                phrase += keys[last]
                if phrase in self.terms and (terms or keys[index] in self._openings):
                    size, terms = last - index + 1, [self.terms[phrase]]
                elif phrase[0] == "و" and phrase[1:] in self.terms:  # Arabic joins "and" to the next word
                    size, terms = last - index + 1, [Term("and"), self.terms[phrase[1:]]]
            index += size
            if terms and terms[-1].kind == "ordinal" and not ordinals:
                terms = []
            if run and not (terms and _GAP.fullmatch(text, run[-1][1], start)):
                yield run
                run = []
            if terms:
                run.append((start, words[index - 1].end(), terms))
        yield run

    def _number(self, pieces: Sequence[list[Term]]) -> tuple[int, Decimal | None]:
        """How many pieces the first number takes, and its value if that is beyond doubt."""
        terms: list[Term] = []
        size, value, index = 1, None, 0
        while index < len(pieces) and not (terms and terms[-1].kind == "ordinal"):
            if pieces[index][0].kind == "point":
                decimals = ""
                while index + 1 < len(pieces) and pieces[index + 1][0].kind in ("number", "digits"):
                    if len(digits := pieces[index + 1]) > 1 or digits[0].value % 1:
                        break
                    decimals, index = decimals + str(int(digits[0].value)), index + 1
                if not decimals or (terms and (value is None or value % 1 or terms[-1].kind == "and")):
                    break
                terms = [Term("digits", Decimal(f"{int(value or 0)}.{decimals}"))]
            else:
                terms = terms + pieces[index]
            index += 1
            if terms[-1].kind == "and" and len(terms) > 1 and terms[-2].kind != "and":
                continue
            if (total := _total(terms, clipped=self._is_clipped)) is None:
                break
            size, value = index, total
        # In speech, "un millón doscientos" is often 1,200,000.
        is_doubtful = value and value > 10**5 and 0 < value % 10**5 < 1000 and not self._is_clipped
        return size, None if is_doubtful else value

    def with_digits(self, text: str, decimal_mark: Callable[[], str], *, ordinals: bool = True) -> str:
        parts, done = [], 0
        for run in self._pieces(text, ordinals):
            index = 0
            while index < len(run):
                size, value = self._number([terms for _, _, terms in run[index : index + 40]])
                (start, _, first), (_, end, last) = run[index], run[index + size - 1]
                index += size
                if value is None or (size == 1 and first[0].kind == "digits"):
                    continue
                digits = (
                    f"{value.normalize():f}".replace(".", decimal_mark()) if value % 1 else f"{value:.0f}"
                )
                # Numbers that touch stay apart: 三四 is three or four.
                gap = " " * (text[start - 1 : start].isdecimal() or 0 < done == start)
                parts += [
                    text[done:start],
                    gap,
                    digits,
                    _suffix(int(value)) if last[-1].kind == "ordinal" else "",
                ]
                parts.append(" " * text[end : end + 1].isdecimal())
                done = end
        return "".join(parts) + text[done:]


@cache
def number_words(language: str, conjunctions: frozenset[str]) -> NumberWords:
    """The language's own words, and the English ones that it has no other use for."""
    words = NumberWords(language)
    if language != "en":
        english = number_words("en", frozenset())
        words.terms = english.terms | words.terms
        words.denominators = english.denominators | words.denominators
        words.minus |= english.minus
    words.terms = dict.fromkeys(conjunctions, Term("and")) | words.terms
    return words
