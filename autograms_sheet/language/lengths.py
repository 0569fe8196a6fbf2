"""Lengths of time, such as "10 minutes" or "1 day 6 hours"."""

import re
from calendar import monthrange
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from autograms_sheet.language.clock import Clock
from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import closest

MOST_YEARS = 10
DAY = 86_400
# Each unit's months, days and seconds, and its other spellings.
_UNITS = {
    "seconds": ((0, 0, 1), "second sec secs s"),
    "minutes": ((0, 0, 60), "minute min mins"),
    "hours": ((0, 0, 3600), "hour hr hrs h"),
    "days": ((0, 1, 0), "day d"),
    "weeks": ((0, 7, 0), "week wk wks w"),
    "months": ((1, 0, 0), "month"),
    "years": ((12, 0, 0), "year yr yrs"),
}
_SIZES = {each: size for unit, (size, others) in _UNITS.items() for each in (unit, *others.split())}
_COUNTING = "one two three four five six seven eight nine ten eleven twelve"
_WORDS = {"half an": 0.5, "half a": 0.5, "an": 1, "a": 1} | {w: n for n, w in enumerate(_COUNTING.split(), 1)}
# "1,500 seconds" could be either of two numbers, so it is no amount.
_AMOUNT = rf"\d{{1,12}}(?:[.,]\d\d?)?(?![\d.,])|(?:{'|'.join(_WORDS)})(?= )"
_PART = re.compile(rf"({_AMOUNT}) ?([^\W\d_]+)\.?(?:,? and |,? |$|(?=\d))")
_CLOCK_TIME = re.compile(r"(\d+):(\d\d)(?::(\d\d))?(?:\.\d+)? ?([ap]m)?")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_NAMED = rf"(?:({'|'.join(_WEEKDAYS)})|(\d{{4}}-\d\d-\d\d)),? (?:at )?"
_UNTIL = re.compile(rf"until (?:{_DAY_NAMED})?{_CLOCK_TIME.pattern}")
_EXAMPLES = "Write a length of time, such as 30 seconds, 10 minutes, 2 hours or 3 days."


class Length(NamedTuple):
    """Months and days go by the calendar, and keep the time of day. Seconds are those that pass."""

    months: int = 0
    days: int = 0
    seconds: float = 0.0

    def after(self, start: float, clock: Clock) -> float:
        if self.months or self.days:
            moment = clock.local(start)
            year, month = divmod(moment.year * 12 + moment.month - 1 + self.months, 12)
            day = min(moment.day, monthrange(year, month + 1)[1])
            start = clock.instant_of(moment.replace(year, month + 1, day) + timedelta(days=self.days))
        return start + self.seconds


def _plain(text: str) -> str:
    return re.sub(r"^(?:for|after|in) | later$", "", " ".join(text.lower().split()))


def looks_like_length(text: str) -> bool:
    """Or like a slip for one. No formula begins with a number and a word, or is a bare number or time."""
    text = _plain(text)
    return bool(re.match(rf"-?(?:{_AMOUNT}|[\d.,]+) ?(?:[^\W\d_]|$)", text) or _CLOCK_TIME.fullmatch(text))


def _for_clock_time(text: str, found: re.Match[str]) -> str:
    """Excel shows a typed 0:10 as it likes, and its author may have meant minutes or seconds."""
    hours = int(found[1]) % 12 + 12 * (found[4] == "pm") if found[4] else int(found[1])
    counts = zip((hours, int(found[2]), int(found[3] or 0)), ("hour", "minute", "second"), strict=True)
    meant = " ".join(f"{count} {unit}{'s' * (count != 1)}" for count, unit in counts if count)
    return f'"{text}" can be read in several ways. Write it in words, such as {meant or "10 minutes"}.'


def _why_not(text: str) -> str:
    plain = _plain(text)
    if found := _CLOCK_TIME.fullmatch(plain):
        return _for_clock_time(text, found)
    if re.fullmatch(r"\d+(?:[.,]\d+)?", plain):
        return f'"{text}" has no unit. Write {plain} seconds, {plain} minutes, {plain} hours or {plain} days.'
    if (found := _PART.fullmatch(plain)) and found[2] not in _SIZES:
        unit = "minutes" if found[2] == "m" else closest(found[2], _UNITS)
        if unit:
            return f'"{text}" is not a length of time. Did you mean "{found[1]} {unit}"?'
    return f'"{text[:60]}" is not a length of time. {_EXAMPLES}'


def read_length(text: str) -> Length:
    plain, at = _plain(text), 0
    months = days = seconds = 0.0
    while at < len(plain) or not at:
        part = _PART.match(plain, at)
        if not part or part[2] not in _SIZES:
            raise CellFault(_why_not(text), "bad-time")
        amount, size = _WORDS.get(part[1]) or float(part[1].replace(",", ".")), _SIZES[part[2]]
        months, days, seconds = months + amount * size[0], days + amount * size[1], seconds + amount * size[2]
        at = part.end()
    if months % 1:
        raise CellFault("Months differ in length. Write a part of one in days, such as 45 days.", "bad-time")
    if not 1 <= (months * 30.4 + days) * DAY + seconds <= MOST_YEARS * 366 * DAY:
        raise CellFault(f'"{text}" must be from 1 second to {MOST_YEARS} years.', "bad-time")
    return Length(int(months), int(days), seconds + days % 1 * DAY)


def moving_of_clock(message: str) -> str | None:
    """The "2 days" of "(wait 2 days)", by which a test or the terminal moves the clock."""
    text = message.strip()
    found = re.fullmatch(r"\(\s*wait\b:?(.*)\)", text, re.IGNORECASE)
    return found[1].strip() if found else None


def end_of(how_long: str, clock: Clock) -> float:
    """For a length, "until 18:00", "until Monday 9:00" or "until 2027-03-01 9:00"."""
    start, text = clock.instant(), _plain(how_long)
    if not text:
        raise CellFault("No timer is running. Say how long to wait, such as 2 days.", "bad-time")
    if not text.startswith("until"):
        return read_length(how_long).after(start, clock)
    try:
        if not (found := _UNTIL.fullmatch(text)):
            raise ValueError(text)
        hour = int(found[3]) % 12 + 12 * (found[6] == "pm") if found[6] else int(found[3])
        at, today = time(hour, int(found[4]), int(found[5] or 0)), clock.local(start).date()
        days = [date.fromisoformat(found[2])] if found[2] else [today + timedelta(days=n) for n in range(8)]
        named = (day for day in days if not found[1] or _WEEKDAYS[day.weekday()] == found[1])
        ends = [clock.instant_of(datetime.combine(day, at), start) for day in named]
    except (ValueError, OverflowError, OSError):
        examples = "until 18:00, until Monday 9:00, or until 2027-03-01 9:00"
        raise CellFault(f'"{how_long}" is not a moment. Write: {examples}.', "bad-time") from None
    if (end := next((each for each in ends if each > start), None)) is None:
        raise CellFault(f'"{how_long}" has passed, and the clock only moves forward.', "bad-time")
    if end > start + MOST_YEARS * 366 * DAY:
        raise CellFault(f"The clock can be moved by {MOST_YEARS} years at most.", "bad-time")
    return end
