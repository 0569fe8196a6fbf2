"""Dates. A short list of strict patterns, because general date parsers find a date in almost anything."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

from autograms_sheet.language.parsers.date_words import MONTHS, WEEKDAYS, in_date_words
from autograms_sheet.language.parsers.reader import (
    NOT_PLAIN,
    NotPlain,
    Reader,
    Unreadable,
    lowered,
)
from autograms_sheet.phrases import lazy_phrase, phrase
from autograms_sheet.phrases.formats import abroad, do_you_mean, written_date

_WEEKDAY = rf"(?P<weekday>{'|'.join(WEEKDAYS)})"
_LEAD = rf"(?:(?:next |this )?{_WEEKDAY} )?"
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?:th)?"
_YEAR = r"(?: (?P<year>\d{4}|'\d\d|\d\d(?! ?[\w:.-])))?"
# "May 10, 11" may be two days.
_YEAR_AFTER_DAY = r"(?: (?P<year>\d{4}|'\d\d|(?:0\d|3[2-9]|[4-9]\d)(?! ?[\w:.-])))?"
_SPAN = r"(?P<count>\d{1,3}) (?P<unit>day|week|month|year)"
_PART = r"(?: morning| afternoon| evening| night)?"

# Longer forms come first, so that "3th march" is not also found as "3th".
_CALENDAR_FORMS = (
    rf"{_LEAD}(?P<year>\d{{4}})[-/. ](?P<month>\d\d?)[-/. ](?P<day>\d\d?)(?:t00:00(?::00)?z?)?",
    rf"{_LEAD}(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{{4}}|\d\d?)",
    rf"{_LEAD}(?P<first>\d\d?) (?P<second>\d\d?) (?P<year>(?:19|20)\d\d)",
    rf"{_LEAD}^(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)$",
    rf"{_LEAD}(?P<year>(?:19|20)\d\d) {_MONTH} {_DAY}",
    rf"{_LEAD}{_DAY} ?{_MONTH}(?! \d\d?th){_YEAR}",
    rf"{_LEAD}{_MONTH} ?{_DAY}{_YEAR_AFTER_DAY}",
    rf"{_LEAD}(?P<first>\d\d?)/(?P<second>\d\d?)",
    rf"{_LEAD}(?P<day>\d\d?)th",
)
_SPAN_FORMS = (
    rf"{_SPAN} (?:from|after) (?:now|in (?P<start>[01]) day)",
    rf"in {_SPAN}(?:'? time)?{_PART}",
    rf"{_SPAN} (?:HENCE|(?P<ago>ago)){_PART}",
    rf"(?P<ago>ago) {_SPAN}",
    rf"(?P<either>EITHER) (?P<count>\d){_PART}",
)
_WEEKDAY_FORMS = (
    rf"{_WEEKDAY} (?P<week>this|next|last) week",
    rf"(?P<week>this|next|last) week {_WEEKDAY}{_PART}",
    rf"{_WEEKDAY} (?P<which>next|last){_PART}",
    rf"(?:(?P<which>this|next|last) )?{_WEEKDAY}{_PART}",
)
_CUE = re.compile(rf"\d|\b(?:{'|'.join(MONTHS + WEEKDAYS)}|day|week|weekend|month|EITHER)\b")
_TRAILING_TIME = re.compile(
    r"(?: at (?:noon|[\d:.]+ ?(?:[ap]\.?m\.?)?)|[T ]\d\d?:[\d:]+Z?(?: ?[ap]m)?| \d\d? ?[ap]m)$", re.IGNORECASE
)

_Parts = dict[str, str | None]


def spoken_date(value: date, *, year: bool = True) -> str:
    if locale := abroad():
        return written_date(value, locale, year=year)
    return f"{value.day} {MONTHS[value.month - 1].title()}" + (f" {value.year}" if year else "")


def _existing(candidates: Iterable[tuple[int, int, int]]) -> list[date]:
    found = []
    for year, month, day in candidates:
        with suppress(ValueError):
            found.append(date(year, month, day))
    return found


class DateReader(Reader):
    description = "a date, copied from the user's own words"
    hint = lazy_phrase("Please give a date, like 3 March.")
    _copied_along = _TRAILING_TIME

    def _forms(self) -> Iterable[tuple[str, Callable[[_Parts], list[date]]]]:
        yield from ((form, self._on_calendar) for form in _CALENDAR_FORMS)
        yield from ((form, self._after_span) for form in _SPAN_FORMS)
        yield from ((form, self._on_weekday) for form in _WEEKDAY_FORMS)

    def _on_calendar(self, parts: _Parts) -> list[date]:
        if parts.get("first"):
            found = self._in_figures(parts["first"] or "", parts["second"] or "", parts.get("year"))
        else:
            name = parts.get("month")
            month = None if name is None else MONTHS.index(name) + 1 if name in MONTHS else int(name)
            found = self._placed(parts.get("year"), month, int(parts["day"] or 0))
        if not found:
            raise Unreadable(phrase("That date isn't in the calendar."))
        agreeing = [day for day in found if parts["weekday"] in (None, WEEKDAYS[day.weekday()])]
        if not agreeing:
            number, locale = found[0].weekday(), abroad()
            weekday = locale.days["format"]["wide"][number] if locale else WEEKDAYS[number].title()
            day = spoken_date(found[0])
            raise Unreadable(
                phrase("{date} is a {weekday}, so which date do you mean?", date=day, weekday=weekday)
            )
        return agreeing

    def _in_figures(self, first: str, second: str, third: str | None) -> list[date]:
        has_year = third is None or len(third) > 1
        as_day_first = self._placed(third, int(second), int(first)) if has_year else []
        as_month_first = self._placed(third, int(first), int(second)) if has_year else []
        found = list(dict.fromkeys(as_day_first + as_month_first))
        if len(found) > 1 and self._conventions.day_first is not None:
            found = as_day_first if self._conventions.day_first else as_month_first
        if third and len(third) <= len(first) == 2 and self._conventions.date_order == "yMd":
            as_year_first = self._placed(first, int(second), int(third))
            # Where the day may also come first, as in Sweden and Canada, nothing tells which was meant.
            is_sure = as_year_first and self._conventions.day_first is False
            return as_year_first if is_sure else list(dict.fromkeys(as_year_first + found))
        return found

    def _placed(self, year: str | None, month: int | None, day: int) -> list[date]:
        """The date, if there is one. What was left out is filled in to give the first from today on."""
        today = self._now.date()
        if year and month is not None:
            full, language = int(year.lstrip("'")), self._conventions.language
            if len(year) < 4:
                full += 2000 if 2000 + full <= today.year + 10 else 1900
            elif language == "th" and full > 2400:
                full -= 543  # the Buddhist era
            elif language in ("ar", "fa", "ur") and full < 1600:
                raise Unreadable(
                    phrase("Please give that date in the Gregorian calendar, like 3 March 2027.")
                )
            return _existing([(full, month, day)])
        if month is None:
            months = (divmod(today.year * 12 + today.month - 1 + ahead, 12) for ahead in range(3))
            candidates = [(in_year, index + 1, day) for in_year, index in months]
        else:
            candidates = [(today.year + ahead, month, day) for ahead in range(5)]
        return [found for found in _existing(candidates) if found >= today][:1]

    def _after_span(self, parts: _Parts) -> list[date]:
        start = self._now.date() + timedelta(int(parts.get("start") or 0))
        count = int(parts["count"] or 0) * (-1 if parts.get("ago") else 1)
        if parts.get("either"):
            return [start + timedelta(count), start - timedelta(count)]
        if parts["unit"] in ("day", "week"):
            return [start + timedelta(count * (7 if parts["unit"] == "week" else 1))]
        months = start.year * 12 + start.month - 1 + count * (12 if parts["unit"] == "year" else 1)
        year, month = months // 12, months % 12 + 1
        return [date(year, month, min(start.day, monthrange(year, month)[1]))]

    def _on_weekday(self, parts: _Parts) -> list[date]:
        days = WEEKDAYS.index(parts["weekday"] or "") - self._now.weekday()
        if week := parts.get("week"):
            days += {"last": -7, "this": 0, "next": 7}[week]
        elif parts["which"] == "last":
            days = days % 7 - 7
        else:
            days = days % 7 or (0 if parts["which"] == "this" else 7)
        return [self._now.date() + timedelta(days)]

    def readings(self, message: str) -> list[date]:
        """Every date that the whole message could mean."""
        bare = self._bare(message)
        if self._conventions.language != "en":
            bare = re.sub(r"(?<![\d.])(\d\d?)\.(\d\d?)$", r"\1/\2", bare)
        # The French "sept" is September in "3 sept", and seven in "sept mars".
        for numbers_first in (False, True):
            text = in_date_words(bare, self._conventions, numbers_first=numbers_first)
            # "second" and "a second" are not dates, where "the second" and "2nd" are.
            if re.fullmatch(r"\d+th", text) and not re.search(r"\d|\bthe |[号號]", bare):
                return []
            for form, resolve in self._forms():
                if match := re.fullmatch(form, text):
                    return resolve(match.groupdict())
        return []

    def _read(self, message: str) -> date | NotPlain:
        found = self.readings(message)
        if len(found) > 1:
            # The year is named only where an answer without it would mean another date.
            year = any(self._placed(None, day.month, day.day) != [day] for day in found)
            raise Unreadable(do_you_mean(*(spoken_date(day, year=year) for day in found)))
        return found[0] if found else NOT_PLAIN

    def _convert(self, raw: object) -> object | NotPlain:
        if isinstance(raw, datetime):
            return raw.date()
        return raw if isinstance(raw, date) else NOT_PLAIN

    def mentioned(self, message: str) -> set[date]:
        # The number in "for 2 on March 3" is not a day.
        text = in_date_words(re.sub(r"(?<=\d) (?=on |at |for )", " | ", lowered(message)), self._conventions)
        found: set[date] = set()
        for form, resolve in self._forms():
            pattern = re.compile(rf"(?<![\w:/])(?:{form})(?![\w/]|:\d)")
            for match in {match[0]: match for match in pattern.finditer(text)}.values():
                with suppress(Unreadable):
                    if len(meanings := resolve(match.groupdict())) == 1:
                        found.update(meanings)
            text = pattern.sub("|", text)
        return found

    def might_be_in(self, message: str) -> bool:
        return bool(_CUE.search(in_date_words(lowered(message), self._conventions)))

    def is_grounded(self, value: object, message: str) -> bool:
        return value in self.mentioned(message)
