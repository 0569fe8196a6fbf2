"""Any number of a list of options."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from autograms_sheet.language.parsers.choices import CARDINALS, ChoiceReader, position_named
from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.parsers.option_words import WORD, differs_by_marks, unaccented
from autograms_sheet.language.parsers.reader import LONGEST_PLAIN, NOT_PLAIN, Reader, Unreadable, lowered
from autograms_sheet.language.parsers.vocabulary import phrases
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.phrases.formats import do_you_mean, listed

_TOKEN = re.compile(rf"{WORD}|[.,;?&+/，、،？]|[\u2600-\u27bf\U0001f300-\U0001faff]")
_ROLES = {
    word: role
    for role, words in {
        "all": "all, everything, both",
        "any": "any, anything",
        "none": "none, nothing, neither",
        "not": "not, no, without, minus, don't, dont, never",
        "except": "except, excluding, apart, bar, besides",
        "but": "but",
        "only": "just, only",
        "and": "and, &, +, /, ;, plus, also, too, then",
        "or": "or, nor",
        "neutral": "i, i'd, i'll, i'm, we, we'd, we'll, me, my, would, will, like, want, need, have, take, "
        "choose, pick, go, with, some, please, pls, thanks, as, well, them, those, these, above, from, "
        "option, options, number, numbers, ones, do, um, oh, think, "
        "guess, definitely, love, prefer, get, give, interested, i've, we've, let's, use",
    }.items()
    for word in phrases(words)
} | dict.fromkeys(".,，、،", "and")
# Model-translated: the words for all, none, not, except, but and only, with no accents.
_ABROAD = {
    "de": "alle alles|keine keins keines nichts|nicht kein keinen ohne|außer ausser|aber|nur",
    "es": "todo todos todas|ninguno ninguna nada|sin|menos excepto salvo|pero|solo",
    "fr": "tout tous toutes|aucun aucune rien|pas sans|sauf|mais|seulement",
    "it": "tutto tutti tutte|nessuno nessuna niente|non senza|tranne eccetto|ma|solo",
    "nl": "alle alles allemaal|niets niks|niet geen zonder|behalve|maar|alleen",
    "pt": "tudo todos todas|nenhum nenhuma nada|nao sem|menos exceto|mas|so apenas",
}
# Options that speak of the others, and so are not among "all".
_NO_CHOICE = re.compile(r"(?:none|nothing|neither)(?: of .*)?")
_ABOUT_THE_REST = re.compile(rf"{_NO_CHOICE.pattern}|all(?: of .*)?|others?|prefer not.*|don't know|not sure")
_ADDING = re.compile(r"\b(?:add|also|too|as well|plus)\b")
_SWAPPING = re.compile(r"\b(?:instead of|rather than) (.*)")
_REMOVING = re.compile(r"\b(?:remove|drop|cancel|delete|scrap|forget)\b")


class _Part(NamedTuple):
    """`role` is "option", with its label as `text`, or "unknown", or one of those above."""

    role: str
    text: str


class _Reading(NamedTuple):
    wanted: list[str]
    refused: list[str]
    is_sure: bool


def _tokens(text: str) -> tuple[str, ...]:
    lines = (unaccented(lowered(line)).replace("thank you", "thanks") for line in text.splitlines())
    return tuple(_TOKEN.findall(" ; ".join(lines)))


class SeveralReader(Reader):
    """What is not plain is only ever a guess, which the user is asked to confirm."""

    description = "a list of all the options that the user chooses"

    def __init__(self, conventions: Conventions, now: datetime, one: ChoiceReader) -> None:
        super().__init__(conventions, now)
        self._one, self._labels, self.buttons = one, list(one.options), one.buttons
        # Beside "Year 3", a 3 cannot also mean the third option.
        self._is_counted = bool(self.buttons) and not re.search(r"\d", "".join(self._labels))
        self._own = {shown: lowered(label) for label, shown in one.shown.items()}
        self._wholes = {lowered(phrase(word)): word.lower() for word in (marked("all"), "none", "None")}
        self.hint = (
            phrase(
                'Please choose any of {options}, or say "all" or "none".', options=self._listed(self._labels)
            )
            if self.buttons
            else phrase(
                'Please choose any of the options, such as {example}, or say "all" or "none".',
                example=self._labels[0],
            )
        )

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self._one.schema}

    @staticmethod
    def _listed(labels: Sequence[str]) -> str:
        if any(re.search(r",|\band\b", label) for label in labels):
            return "; ".join(labels)
        return listed(labels)

    @cached_property
    def _by_tokens(self) -> dict[tuple[str, ...], list[str]]:
        found: dict[tuple[str, ...], list[str]] = {}
        for label in self._labels:
            own = _tokens(label)
            spelt_out = tuple("and" if token == "&" else token for token in own)
            for tokens in {own, spelt_out, tuple(token for token in own if token not in ".,/?")}:
                found.setdefault(tokens, []).append(label)
        return found

    def _role(self, token: str) -> str:
        words = self._conventions.words
        own = _ABROAD.get(self._conventions.language, "").split("|")
        for role, group in zip(("all", "none", "not", "except", "but", "only"), own, strict=False):
            if token in group.split():
                return role
        if token in _ROLES:
            return _ROLES[token]
        if token in map(unaccented, words.conjunctions):
            return "and"
        return "neutral" if token in words.fillers or token in words.courtesies else "unknown"

    def _whole_options(self, message: str) -> Iterator[_Part]:
        """The longest option comes first, so that "fish and chips" is not parted."""
        tokens, longest, at = _tokens(message), max(map(len, self._by_tokens)), 0
        while at < len(tokens):
            for length in range(min(longest, len(tokens) - at), 0, -1):
                labels = self._by_tokens.get(tokens[at : at + length], [])
                labels = [label for label in labels if not differs_by_marks(label, message)]
                if len(labels) == 1:
                    yield _Part("option", labels[0])
                    break
            else:
                yield _Part(self._role(tokens[at]), tokens[at])
            at += length if labels else 1

    def _named_by(self, words: str, message: str) -> _Part:
        """By a place in the list, a value, or part of a name. A "guess" needs confirming."""
        # A digit in a code, such as "A1", is no place in the list.
        if self._is_counted and not re.search(r"[A-Za-z]\d", message):
            place = position_named(words.removesuffix(" one"), len(self._labels))
            # In "2 teas", the number is no place in the list.
            if place is not None and not re.search(
                rf"\b{words} (?!and|or|but|not|pl|too|only|thank|&)[^\W\d]", lowered(message)
            ):
                # "Just one" may count them.
                is_count = words in CARDINALS and not re.search(
                    r",|\b(?:and|number|option)\b", message.lower()
                )
                return _Part("guess" if is_count else "option", self._labels[place])
        elif (
            words.isdigit()
            and len(numbered := [each for each in self._labels if words in _tokens(each)]) == 1
        ):
            return _Part("option", numbered[0])
        try:
            if (value := self._one.read_plain(words)) is not NOT_PLAIN:
                label = self._one.label_of(value)
                return _Part("unknown", words) if differs_by_marks(label, message) else _Part("option", label)
        except Unreadable as unreadable:
            return _Part("guess", unreadable.guess) if unreadable.guess else _Part("unknown", words)
        with suppress(Unreadable):
            return _Part("guess", self._one.label_of(self._one.find(words, words)))
        return _Part("unknown", words)

    def _parts(self, message: str) -> Iterator[_Part]:
        for is_unknown, run in groupby(self._whole_options(message), lambda part: part.role == "unknown"):
            parts = list(run)
            text = " ".join(part.text for part in parts)
            if not is_unknown:
                yield from parts
            elif span := re.fullmatch(r"(\d\d?) (?:-|to )(\d\d?)", text):
                places = range(int(span[1]), int(span[2]) + 1) or [text]
                yield from (self._named_by(str(place), message) for place in places)
            elif re.fullmatch(r"\d\d?(?:[ ,]\d\d?)+", text) and ("," not in text or self._is_counted):
                yield from (self._named_by(each, message) for each in re.split("[ ,]", text))
            else:
                yield self._named_by(text, message)

    def _reading(self, message: str) -> _Reading:
        parts, fillers = list(self._parts(message)), self._conventions.words.fillers
        wanted: list[str] = []
        refused: list[str] = []
        whole, is_refusing, is_sure, previous = "", False, True, _Part("", "")
        has_moved_on = False
        for part in parts:
            # In "all but tea. I love milk" and "all but tea, and milk too", the milk may be wanted.
            if is_refusing and refused and part.text not in fillers:
                has_moved_on = part.role != "not" and (has_moved_on or part.role == "neutral")
                is_sure &= not (has_moved_on and part.role == "option") and not _ADDING.fullmatch(part.text)
            match part.role:
                case "neutral":
                    continue
                case "option" | "guess":
                    (refused if is_refusing else wanted).append(part.text)
                    is_sure &= part.role == "option"
                    # In "tea, not coffee, milk", nothing tells how far the "not" reaches.
                    is_sure &= not (is_refusing and previous.role == "and" and whole != "all")
                case "all" | "none":
                    is_sure &= not (is_refusing or (whole and whole != part.role) or wanted)
                    whole, is_refusing = part.role, part.text == "neither"
                case "any":
                    is_sure &= is_refusing and not wanted
                    whole = "none" if is_refusing else "all"
                case "not":
                    is_sure &= not (is_refusing and previous.role == "not")
                    is_refusing = True
                case "but" | "except":
                    is_refusing = (
                        not is_refusing and whole != "none" and (whole == "all" or part.role == "except")
                    )
                    is_sure &= whole != "" or part.role == "but"
                    previous = part._replace(role="but" if whole else "bare but")
                    continue
                case "only":
                    is_refusing = is_refusing and previous.role == "not"
                    is_sure &= not is_refusing
                case "or":
                    is_sure &= is_refusing
                case "unknown":
                    is_sure = False
            # "Tea but coffee" and "no, tea" say nothing for certain.
            is_sure &= not (previous.role == "bare but" and not refused and part.role != "not")
            is_sure &= not (previous.role == "not" and part.role == "and")
            previous = part
        is_sure &= previous.role not in ("not", "but", "bare but") and set(wanted).isdisjoint(refused)
        real = [label for label in self._labels if not _ABOUT_THE_REST.fullmatch(self._own[label])]
        if whole == "all" and not wanted:
            wanted = real
            is_sure &= len(real) == 2 or _Part("all", "both") not in parts
        elif whole == "all":
            is_sure &= _Part("all", "both") in parts
        elif not wanted:
            is_sure &= whole == "none" and (not refused or set(refused) >= set(real))
        return _Reading([label for label in wanted if label not in refused], refused, is_sure)

    def _values(self, labels: Sequence[str]) -> list[object]:
        """In the sheet's order. An author who offers "None" gets that, and not an empty list."""
        no_choice = [label for label in self._labels if _NO_CHOICE.fullmatch(self._own[label])]
        chosen = set(labels or no_choice[:1])
        if len(chosen) > 1 and not chosen.isdisjoint(no_choice):
            alone = marked('"{option}" cannot go with other choices. Which do you mean?')
            raise Unreadable(phrase(alone, option=no_choice[0]))
        return [value for label, value in self._one.options.items() if label in chosen]

    def confirming(self, labels: Sequence[str]) -> Unreadable:
        ordered = [label for label in self._labels if label in labels]
        if not ordered:
            return Unreadable(self.hint)
        just = phrase("Do you mean just {option}?", option=ordered[0])
        return Unreadable(do_you_mean(self._listed(ordered)) if ordered[1:] else just, "\n".join(ordered))

    def read_plain(self, message: str) -> object:
        # Ticked boxes arrive one a line, and are plain however many there are.
        lines = [line.strip() for line in message.strip().splitlines()]
        if lines and all(line in self._one.options for line in lines):
            return self._values(lines)
        return super().read_plain(message)

    def _read(self, message: str) -> object:
        reading, bare = self._reading(message), self._bare(message)
        if not reading.is_sure and bare in self._wholes:
            reading = self._reading(self._wholes[bare])
        if reading.is_sure:
            return self._values(reading.wanted)
        if bare in self._conventions.words.no or lowered(message) in self._conventions.words.no:
            return self._values([])
        if re.fullmatch(r"[\d\s,;&+]+", bare.replace("and", "")):
            raise Unreadable(self.hint)
        return NOT_PLAIN

    def _convert(self, raw: object) -> object:
        if not isinstance(raw, list | tuple):
            return NOT_PLAIN
        try:
            return self._values([self._one.label_of(self._one.check(item)) for item in raw])
        except Unreadable:
            raise Unreadable(self.hint) from None

    def as_said(self, value: object, message: str) -> object:
        assert isinstance(value, list)
        labels = [self._one.label_of(item) for item in value]
        raise self.confirming([label for label in labels if not differs_by_marks(label, message)])

    def find(self, words: str, message: str) -> object:
        """The words are believed only if the rest of the message names no other option."""
        reading = self._reading(words[:LONGEST_PLAIN])
        whole = self._reading(message[:LONGEST_PLAIN])
        if reading.is_sure and reading[:2] == whole[:2] and len(message) <= LONGEST_PLAIN:
            return self._values(reading.wanted)
        raise self.confirming(whole.wanted)

    def mentioned(self, message: str) -> list[str]:
        """The options that a sentence seems to choose."""
        return self._reading(message[:LONGEST_PLAIN]).wanted

    def hints_at_change(self, message: str) -> bool:
        text = lowered(message[:LONGEST_PLAIN])
        return any(each.search(text) for each in (_ADDING, _REMOVING, _SWAPPING)) or bool(
            self._reading(text).refused
        )

    def listed_in(self, message: str) -> list[str]:
        """The options of a plain list that has other words only before or after it."""
        parts = list(self._parts(message)) if len(message) <= LONGEST_PLAIN and "?" not in message else []
        places = [at for at, part in enumerate(parts) if part.role == "option"]
        roles = [part.role for part in parts if part.role != "neutral"]
        if not places or {*roles} - {"option", "and", "only", "unknown"}:
            return []
        is_broken = any(part.role == "unknown" for part in parts[places[0] : places[-1]])
        # In "tea and beer", the word that is no option is one more item.
        has_stray = re.search("unknown( and)+ option|option( and)+ unknown", " ".join(roles))
        return [] if is_broken or has_stray else [parts[at].text for at in places]

    def change_to(self, current: str, message: str) -> Unreadable | None:
        """A guess at an earlier answer after "add milk" or "no coffee after all"."""
        text = lowered(message[:LONGEST_PLAIN])
        if not any(part.role == "option" for part in self._whole_options(text)):
            return None
        wanted, refused, _ = self._reading(re.sub(r"^\W*(?:no|nope)\b[,.!]", "", text))
        if _REMOVING.search(text):
            wanted, refused = [], [*wanted, *refused]
        elif swap := _SWAPPING.search(text):
            refused = self._reading(swap[1]).wanted
        is_partial = _ADDING.search(text) or (refused and not re.search(r"\b(?:just|only)\b", text))
        kept = self._reading(current).wanted if is_partial else []
        labels = [label for label in (*kept, *wanted) if label not in refused]
        return self.confirming(labels) if labels else Unreadable(do_you_mean(phrase("none")), "none")

    def might_be_in(self, message: str) -> bool:
        return self._one.might_be_in(message)

    def is_grounded(self, value: object, message: str) -> bool:
        wanted = self.mentioned(message)
        return bool(wanted) and isinstance(value, list) and {*map(self._one.label_of, value)} == {*wanted}
