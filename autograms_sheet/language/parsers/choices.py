"""One of a list of options."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import cached_property
from typing import Any

from autograms_sheet.language.data import as_text
from autograms_sheet.language.parsers.dates import DateReader
from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.parsers.numbers import NumberReader
from autograms_sheet.language.parsers.option_words import differs_by_marks, words_of
from autograms_sheet.language.parsers.reader import (
    NOT_PLAIN,
    Reader,
    Unreadable,
    appears,
    lowered,
)
from autograms_sheet.language.parsers.times import TimeReader
from autograms_sheet.language.parsers.vocabulary import phrases
from autograms_sheet.language.values import Shown
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.phrases.formats import do_you_mean, listed

MOST_BUTTONS = 12
# Part of an option with one of these may mean its opposite: "smoking" is not "Non-smoking".
_REVERSING = phrases(
    "no, non, not, don't, never, without, free, under, over, less, more, before, after, ex, anti"
)
_TITLES = phrases("dr, mr, mrs, ms, miss, prof")
_CLOCK = re.compile(r"\d\d?(?::\d\d(?: ?[ap]m)?| ?[ap]m)", re.IGNORECASE)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
CARDINALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_POSITION = re.compile(rf"(?:the )?({'|'.join(_ORDINALS)}|last|earlier|earliest|later|latest) (?:one|option)")
_NUMERAL = re.compile(r"[$€£]?-?(?:0|[1-9][\d,]{0,14})(?:\.\d+)?")

# Gives the labels that a user is shown, for options by the sheet's own labels.
Relabel = Callable[[dict[str, object]], list[str]]
_ValueReader = NumberReader | DateReader | TimeReader


def position_named(word: str, count: int) -> int | None:
    """The index, in a list of `count`, that "2", "two", "second" or "last" names."""
    for index in range(count):
        if word in (str(index + 1), *_ORDINALS[index : index + 1], *CARDINALS[index : index + 1]):
            return index
    return count - 1 if word == "last" and count else None


def _label(option: object) -> str:
    return (option.text if isinstance(option, Shown) and option.text else as_text(option)).strip()


def just_one_of(labels: Sequence[str]) -> Unreadable:
    return Unreadable(phrase("Please choose just one: {options}?", options=listed(labels, "or")))


class ChoiceReader(Reader):
    description = "one of the options"

    def __init__(
        self,
        conventions: Conventions,
        now: datetime,
        options: Sequence[object],
        labels: Sequence[str] = (),
        relabel: Relabel | None = None,
    ) -> None:
        """`labels` are how the sheet spells the options, if they come from a type cell."""
        super().__init__(conventions, now)
        own: dict[str, object] = {}
        for label, option in zip(labels or map(_label, options), options, strict=True):
            if option is not None and label:
                own.setdefault(label, option)
        shown = relabel(own) if relabel else list(own)
        # Options that would look alike keep the sheet's own words too.
        uses = Counter(shown)
        # What the user is shown, by the sheet's own spelling.
        self.shown = {
            a: b if uses[b] == 1 or a == b else f"{b} ({a})" for a, b in zip(own, shown, strict=True)
        }
        self.options = {self.shown[label]: option for label, option in own.items()}
        self.buttons = tuple(self.options) if len(self.options) <= MOST_BUTTONS else ()
        if self.buttons:
            self.hint = phrase("Please choose {options}.", options=listed(self.buttons, "or"))
        elif self.options:
            some = listed(list(self.options)[:3], "or")
            self.hint = phrase("Please choose one of the options, such as {options}.", options=some)
        else:
            self.hint = phrase("Sorry, there is nothing to choose from.")

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.shown)}

    def label_of(self, value: object) -> str:
        if (label := _label(value)) in self.shown:
            return self.shown[label]
        return next((own for own, option in self.options.items() if option == value), label)

    @cached_property
    def _option_words(self) -> dict[str, tuple[str, ...]]:
        return {label: words_of(label) for label in self.options}

    def _filed_under(self, keys_of: Callable[[str], Iterable[str]]) -> dict[str, list[str]]:
        found = defaultdict(list)
        for label in self.options:
            for key in set(keys_of(label)):
                found[key].append(label)
        return dict(found)

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        own = {lowered(label): [shown] for label, shown in self.shown.items() if label != shown}
        return own | self._filed_under(lambda label: [lowered(label)])

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        return self._filed_under(self._option_words.__getitem__)

    def _with_all(self, said: Sequence[str]) -> list[str]:
        fewest = min((self._by_word.get(word, []) for word in said), key=len)
        return [label for label in fewest if set(said) <= set(self._option_words[label])]

    @cached_property
    def _by_value(self) -> dict[_ValueReader, dict[str, Sequence[object]]]:
        """What the options that are numbers, dates or times stand for, so that "seven pm" finds 19:00."""
        numbers = NumberReader(self._conventions, self._now)
        dates = DateReader(self._conventions, self._now)
        times = TimeReader(self._conventions, self._now)
        values: dict[_ValueReader, dict[str, Sequence[object]]] = {numbers: {}, dates: {}, times: {}}
        for label, option in self.options.items():
            with suppress(Unreadable):
                if isinstance(option, date):
                    values[dates][label] = [dates.check(option)]
                elif isinstance(option, time) and (label == _label(option) or label not in self.shown):
                    values[times][label] = [option]
                elif _CLOCK.fullmatch(label):
                    values[times][label] = times.readings(label)
                elif isinstance(option, time):
                    values[times][label] = [option]
                elif _NUMERAL.fullmatch(label) or (isinstance(option, Shown) and "%" not in label):
                    values[numbers][label] = [numbers.check(option)]
        return {reader: labels for reader, labels in values.items() if labels}

    def check(self, raw: object) -> object:
        """A saved option, a link and a model all use the sheet's own spelling."""
        return (
            self.options[self.shown[raw]]
            if isinstance(raw, str) and raw in self.shown
            else super().check(raw)
        )

    def read_plain(self, message: str) -> object:
        # A button's text is plain however long it is.
        return (
            self.options[message.strip()] if message.strip() in self.options else super().read_plain(message)
        )

    def _read(self, message: str) -> object:
        bare = self._bare(message)
        spellings = dict.fromkeys((lowered(message), bare))
        labels = [label for spelling in spellings for label in self._by_spelling.get(spelling, ())]
        if not labels and not re.search("[?？]", bare):
            alike = self._with_value(message) or self._with_words(bare)
            labels = [label for label in alike if not differs_by_marks(label, message)]
            if len(labels) == 1 and set(words_of(bare)) & set(self._option_words[labels[0]]):
                self._confirm_if_narrower(labels[0], bare)
            if not labels and " " not in bare and any(differs_by_marks(each, bare) for each in self.options):
                raise Unreadable(self.hint)
        if len(labels) > MOST_BUTTONS:
            too_many = marked("That fits {count} options, such as {options}; which do you mean?")
            raise Unreadable(phrase(too_many, count=len(labels), options=listed(labels[:3], "or")))
        if len(labels) > 1:
            raise Unreadable(do_you_mean(*labels))
        return self.options[labels[0]] if labels else NOT_PLAIN

    def _with_value(self, message: str) -> list[str]:
        for reader, options in self._by_value.items():
            said: Sequence[object]
            try:
                if isinstance(reader, DateReader | TimeReader):
                    said = reader.readings(message)
                else:
                    said = [reader.read_plain(message)]
            except Unreadable:
                continue
            if labels := [
                label for label, values in options.items() if any(value in said for value in values)
            ]:
                return labels
            if said and said != [NOT_PLAIN] and len(options) == len(self.options):
                raise Unreadable(self.hint)
        return []

    def _with_words(self, bare: str) -> list[str]:
        vocabulary = self._conventions.words
        said = words_of(bare)
        while said:
            if labels := [label for label in self._with_all(said) if self._option_words[label] == said]:
                return labels
            if said[0] not in vocabulary.fillers:
                break
            said = said[1:]
        if not any(len(word) > 2 and word[0].isalpha() for word in said) or vocabulary.not_values & set(said):
            return []
        labels = self._with_all(said)
        return [] if len(labels) == 1 and _REVERSING & set(self._option_words[labels[0]]) else labels

    def _convert(self, raw: object) -> object:
        return (
            self.read_plain(self.label_of(raw)) if isinstance(raw, int | float | date | time) else NOT_PLAIN
        )

    def _confirm_if_narrower(self, label: str, message: str) -> None:
        """ "Garden" names the Garden Room, but "coffee" asks for less than "Decaf coffee" promises."""
        if any(label in options for options in self._by_value.values()) or appears(label, message):
            return
        own = [word for word in self._option_words[label] if word not in self._conventions.words.fillers]
        said = [word for word in own if self._mentions_any({word}, message)]
        if not said or "".join(own) in words_of(message):
            return
        # In English, what narrows a thing down comes before it, or after a sign or a "with".
        goes_on = self._conventions.language == "en" and not re.search(
            r"(?i)[(,:/–]\D+$| - \D+$| with", label
        )
        left_out = set(own[: own.index(said[-1])] if goes_on else own) - {*said} - _TITLES
        if any(len(self._by_word[word]) < len(self.options) for word in left_out):
            raise Unreadable(do_you_mean(label), label)

    def as_said(self, value: object, message: str) -> object:
        if differs_by_marks(label := self.label_of(value), message):
            raise Unreadable(self.hint)
        self._confirm_if_narrower(label, message)
        return value

    def by_position(self, message: str) -> object:
        if not (found := _POSITION.fullmatch(self._bare(message))) or not self.buttons:
            return NOT_PLAIN
        options = list(self.options.values())
        if not found[1].startswith(("earl", "late")):
            index = position_named(found[1], len(options))
            return NOT_PLAIN if index is None else options[index]
        if len({type(option).__name__ for option in options}) > 1 or not isinstance(options[0], date | time):
            return NOT_PLAIN
        return (min if found[1].startswith("earl") else max)(options, key=str)

    def find(self, words: str, message: str) -> object:
        """Also the one option that the words name with a slip, or in short: "vidoes", "tues", "checkup"."""
        try:
            if (value := self.read_plain(words)) is not NOT_PLAIN:
                return value
        except Unreadable as unreadable:
            if not unreadable.guess:
                raise
            return self.as_said(self.options[unreadable.guess], message)
        said = [word for word in words_of(words) if word not in self._conventions.words.fillers]
        named = [label for label, option in self.options.items() if self.is_grounded(option, words)] or [
            label
            for label, own in self._option_words.items()
            if len(said) == 1 and len(said[0]) > 2 and "".join(own).startswith(said[0])
        ]
        if len(named) > 1:
            raise just_one_of(named[:MOST_BUTTONS])
        if not named or _REVERSING & ({*said} ^ {*self._option_words[named[0]]}):
            raise Unreadable(self.hint)
        return self.as_said(self.options[named[0]], message)

    def _telling_words(self, label: str) -> set[str]:
        words = set(self._option_words[label]) - self._conventions.words.fillers
        return {
            word for word in words - self._conventions.words.not_values if len(word) > 2 or word.isdigit()
        }

    def _mentions_any(self, wanted: set[str], message: str) -> bool:
        said = set(words_of(message))
        if wanted & said or wanted & set(words_of(self._conventions.with_digits(lowered(message)))):
            return True
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        spellings = [word for word in said if len(word) > 2]
        return any(
            process.extractOne(word, spellings, scorer=OSA.distance, score_cutoff=1 if len(word) < 8 else 2)
            for word in wanted
            if len(word) > 3 and word.isalpha()
        )

    def might_be_in(self, message: str) -> bool:
        if any(reader.might_be_in(message) for reader in self._by_value):
            return True
        telling = {label: self._telling_words(label) for label in self.options}
        text = lowered(message)
        return self._mentions_any(set().union(*telling.values()), message) or any(
            appears(label, text) for label in self.options if lowered(label) in text
        )

    def is_grounded(self, value: object, message: str) -> bool:
        label = self.label_of(value)
        if label not in self.options or differs_by_marks(label, message):
            return False
        for reader, options in self._by_value.items():
            if label in options:
                if isinstance(reader, NumberReader):
                    return reader.is_grounded(options[label][0], message)
                return not reader.mentioned(message).isdisjoint(options[label])
        uses, telling = self._by_word, self._telling_words(label)
        distinctive = {word for word in telling if len(uses[word]) == 1}
        # Another option's own word is not a typo for this one.
        rest = " ".join(word for word in words_of(message) if word in telling or word not in uses)
        return (
            appears(label, message)
            or (len(telling) > 1 and telling <= set(words_of(message)))
            or self._mentions_any(distinctive, rest)
        )
