"""An amount of money, in the sheet's currency and no other."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.parsers.numbers import numeral_readings
from autograms_sheet.language.parsers.reader import LONGEST_PLAIN, NOT_PLAIN, Reader, Unreadable, lowered
from autograms_sheet.language.parsers.vocabulary import phrases
from autograms_sheet.language.showing import show
from autograms_sheet.language.values import SIGNS, Money, currency_of, exact
from autograms_sheet.phrases import phrase
from autograms_sheet.phrases.formats import abroad, do_you_mean

_TOKEN = re.compile(
    r"\d{1,3}(?: \d{3})+(?:[.,]\d+)?(?!\d)|\.?\d+(?:[.,']\d+)*|[a-z]{0,2}\$|[^\W\d]+|[^\s.,!]"
)
_SCALES = {
    "k": 3,
    "grand": 3,
    "thousand": 3,
    "lakh": 5,
    "m": 6,
    "million": 6,
    "crore": 7,
    "bn": 9,
    "billion": 9,
}
_HEDGES = phrases(
    "about, around, roughly, approx, approximately, just, only, exactly, maybe, probably, or, so, ish, ~"
)
_CENTS = phrases("c, ct, cent, cents, ¢, centimes, céntimos, centavos, centesimi")
_PENCE = phrases("p, pence, penny")
# Each stands for the currencies that have the second word in their English name.
_NICKNAMES = {
    "quid": "gbp",
    "sterling": "gbp",
    "buck": "dollar",
    "bucks": "dollar",
    "rs": "rupee",
    "rmb": "cny",
}
# Also codes or parts of names, but "£20 all in" names no Albanian lek.
_EVERYDAY = phrases("all, try, top, cup, pen, new, and, sum, de, du, des, la")
# What a word such as "dollars" means when the sheet has no currency.
_USUAL = ("USD", "GBP", "EUR", "JPY", "INR", "CHF")
_MOST = 10**13


@cache
def _currencies_by_word(locale: str) -> dict[str, set[str]]:
    """The currencies in use that have each sign, code, or word in their name."""
    from babel.core import get_global
    from babel.numbers import get_currency_name, get_currency_symbol

    found: dict[str, set[str]] = defaultdict(set)
    for country, currencies in get_global("territory_currencies").items():
        for code in (code for code, _, until, is_tender in currencies if is_tender and not until):
            for language in {"en", locale or "en"}:
                names = f"{get_currency_name(code, 1, language)} {get_currency_name(code, 2, language)}"
                sign = get_currency_symbol(code, language).lower().replace("￥", "¥").rstrip(".")
                signs = [sign, sign[-1]] if sign[-1] in "$£¥" else [sign]
                signs += [f"{country.lower()}$"] if sign[-1] == "$" else []
                for word in (code.lower(), *signs, *re.findall(r"[^\W\d]{2,}", names.lower())):
                    found[word].add(code)
    for sign, code in SIGNS.items():
        found[sign.lower()].add(code)
    found |= {sign: found[sign] for sign in (*map(chr, range(0x20A0, 0x20C1)), "btc", "bitcoin", "bitcoins")}
    found["kr"] |= found["krona"] | found["krone"] | found["króna"]
    found |= {nickname: found[word] for nickname, word in _NICKNAMES.items()}
    return {word: codes for word, codes in found.items() if word not in _EVERYDAY}


class _Amount(NamedTuple):
    """The tokens from `start` to `end`. `currencies` is None if they name none."""

    start: int
    end: int
    numeral: str
    power: int
    cents: str
    currencies: set[str] | None


def _is_numeral(token: str) -> bool:
    return token.lstrip(".")[:1].isdigit()


class MoneyReader(Reader):
    description = "an amount of money, as a number"
    _json_type = "number"

    def __init__(self, conventions: Conventions, now: datetime, currency: str = "") -> None:
        super().__init__(conventions, now)
        self.currency = currency or (currency_of("", conventions.locale) if conventions.locale else "")
        self.hint = phrase(
            "Please give one amount, such as {example}.", example=self._shown(Money(12.5, self.currency))
        )

    @property
    def details(self) -> dict[str, Any]:
        return {"currency": self.currency} if self.currency else {}

    def _shown(self, money: Money) -> str:
        return show(money, self._conventions.locale)

    def _tokens(self, message: str) -> list[str]:
        text = re.sub(
            r"\ba (?=hundred|thousand|million|grand|pound|dollar|euro|quid)", "one ", lowered(message)
        )
        # After digits these are units: "cent" is also the French for 100.
        pieces = re.split(rf"(?<=\d) ?(cents?|{'|'.join(_SCALES)})\b", text)
        text = " ".join(
            each if at % 2 else self._conventions.with_digits(each) for at, each in enumerate(pieces)
        )
        return _TOKEN.findall(text.replace("−", "-").replace("￥", "¥"))

    def _amount_at(self, tokens: Sequence[str], at: int) -> _Amount:
        def token(index: int) -> str:
            return tokens[index] if 0 <= index < len(tokens) else ""

        units = _currencies_by_word(self._conventions.locale) if len(tokens) > 1 else {}
        start, end, power, cents = at, at + 1, 0, ""
        named: list[set[str]] = []
        is_negative = token(start - 1) == "-" and token(start - 2) in units
        start -= is_negative
        while token(start - 1) in units and (len(token(start - 1)) <= 3 or start == 1):
            start -= 1
            named.append(units[token(start)])
        if token(start - 1) in ("-", "minus") and not _is_numeral(token(start - 2)):
            start, is_negative = start - 1, True
        if token(end) in _SCALES:
            power, end = _SCALES[token(end)], end + 1
        while token(end) in units:
            named.append(units[token(end)])
            end += 1
        small = end + (token(end) in self._conventions.words.conjunctions)
        is_unit = token(small + 1) in _CENTS | _PENCE
        if named and not power and tokens[at].isdigit() and re.fullmatch(r"\d\d?", token(small)):
            # In "20 pounds 2 people", the 2 is no pence.
            words = self._conventions.words
            is_last = token(small + 1) in {"", "each", "per", *_HEDGES, *words.not_values, *words.fillers}
            if is_unit or (small == end and is_last):
                cents, end = token(small), small + 1 + is_unit
        elif not power and token(end) in _CENTS | _PENCE:
            power, end = -2 * (tokens[at].isdigit() and start == at), end + 1
        if token(end - 1) in _PENCE:
            named.append(units["£"])
        elif token(end - 1) in _CENTS and self.currency == "GBP":
            named.append(set())
        numeral = "-" * is_negative + tokens[at]
        return _Amount(start, end, numeral, power, cents, set.intersection(*named) if named else None)

    def _amounts(self, tokens: Sequence[str]) -> Iterator[_Amount]:
        end = 0
        for at, token in enumerate(tokens):
            if at >= end and _is_numeral(token):
                yield (amount := self._amount_at(tokens, at))
                end = amount.end

    def _currency(self, named: set[str] | None) -> str:
        if named is None or self.currency in named:
            return self.currency
        if self.currency:
            from babel.numbers import get_currency_name

            name = get_currency_name(self.currency, 2, abroad() or "en")
            raise Unreadable(phrase("Please give the amount in {currency}.", currency=name))
        if not named:
            raise Unreadable(self.hint)
        return next(iter(named)) if len(named) == 1 else next((each for each in _USUAL if each in named), "")

    def _money(self, amount: Decimal, currency: str) -> Money:
        money = Money(amount, currency)
        if abs(amount) >= _MOST or round(money, _places(currency)) != money:
            raise Unreadable(self.hint)
        return money

    def _value(self, amount: _Amount) -> Money:
        currency, mark = self._currency(amount.currencies), self._conventions.decimal_mark or "."
        cents = Decimal(amount.cents or 0).scaleb(-2) * (-1 if amount.numeral[0] == "-" else 1)
        readings = numeral_readings(amount.numeral)
        values = {each: exact(value).scaleb(amount.power) + cents for each, value in readings.items()}
        if not values:
            raise Unreadable(self.hint)
        if len(set(values.values())) == 1:
            # "4,5" may be two numbers, where "12,50" and "4,5 €" are not.
            if mark in values or amount.currencies or amount.power or not re.search(r",\d$", amount.numeral):
                return self._money(values.popitem()[1], currency)
        elif amount.power or mark not in amount.numeral or _places(currency) == 3:
            return self._money(values[mark], currency)
        # Nobody writes 1.20 as "1.200", but that is no reason to take it for 1200 unasked.
        likely = self._money(values["," if mark == "." else "."], currency)
        raise Unreadable(do_you_mean(self._shown(likely)), f"{likely} {currency}".strip())

    def _read(self, message: str) -> object:
        tokens = self._tokens(self._bare(message))
        amounts = list(self._amounts(tokens))
        if len(amounts) != 1 or not _HEDGES.issuperset(tokens[: amounts[0].start] + tokens[amounts[0].end :]):
            return NOT_PLAIN
        return self._value(amounts[0])

    def _convert(self, raw: object) -> object:
        if isinstance(raw, bool) or not isinstance(raw, int | float) or not math.isfinite(raw):
            return NOT_PLAIN
        named = {raw.currency} if isinstance(raw, Money) and raw.currency else None
        return self._money(exact(raw), self._currency(named))

    def find(self, words: str, message: str) -> object:
        """The words may have left out the currency, so the amount is read again where it stands."""
        tokens = self._tokens(message[: 4 * LONGEST_PLAIN])
        numerals = set(filter(_is_numeral, self._tokens(words[:LONGEST_PLAIN])))
        meant = [
            each for each in self._amounts(tokens) if not numerals.isdisjoint(tokens[each.start : each.end])
        ]
        if len(meant) != 1 or _is_part_of_more(tokens, meant[0]):
            raise Unreadable(self.hint)
        return self._value(meant[0])

    def as_said(self, value: object, message: str) -> object:
        amounts = list(self._amounts(self._tokens(message[: 4 * LONGEST_PLAIN])))
        for amount in amounts:
            with suppress(Unreadable):
                if (said := self._value(amount)) == value:
                    return said
        # A model may have worked out a sum, but not a rate of exchange.
        for amount in amounts:
            self._currency(amount.currencies)
        assert isinstance(value, Money)
        raise Unreadable(do_you_mean(self._shown(value)), f"{value} {value.currency}".strip())

    def might_be_in(self, message: str) -> bool:
        return any(map(_is_numeral, self._tokens(message[: 4 * LONGEST_PLAIN])))

    def is_grounded(self, value: object, message: str) -> bool:
        with suppress(Unreadable):
            return self.as_said(value, message) == value
        return False


def _places(currency: str) -> int:
    from babel.numbers import get_currency_precision

    return get_currency_precision(currency)


def _is_part_of_more(tokens: Sequence[str], amount: _Amount) -> bool:
    """Of a range, a sum, a fraction or a percentage, or of "twelve fifty", which has two meanings."""
    marked = ["9" if _is_numeral(token) else token for token in tokens]
    before, after = " ".join(marked[: amount.start][-4:]), " ".join(marked[amount.end :][:3])
    link = r"(?:or|to|and|plus|x|times|[-–+*/:])"
    return bool(
        re.search(rf"9(?: \S+)? {link}$|9$|(?:half|quarters?|thirds?|th)(?: of)?$", before)
        or re.match(rf"{link} (?:\W )?9|and a half|9|%|per ?cent", after)
    )
