"""The agent's clock: the time in the sheet's zone, which a test may have moved on."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from autograms_sheet.problems import closest, fold

# What people write for a zone. Each of these is one offset, or means different places to different people.
_SHORT_NAMES = {
    "Europe/London": "gmt bst uk gb",
    "Europe/Paris": "cet cest",
    "Europe/Athens": "eet eest",
    "America/New_York": "est edt et eastern",
    "America/Chicago": "cst cdt ct central",
    "America/Denver": "mst mdt mt mountain",
    "America/Los_Angeles": "pst pdt pt pacific",
    "Asia/Kolkata": "ist india delhi mumbai",
    "Asia/Shanghai": "china beijing",
    "Asia/Tokyo": "jst japan",
    "Australia/Sydney": "aest aedt",
}


@cache
def _zones() -> dict[str, str]:
    return {fold(name): name for name in sorted(available_timezones()) if "/" in name or name == "UTC"}


def read_zone(text: str) -> str:
    """Only a place's name says when its clocks change, so "EST" and "UTC+2" are refused."""
    zones, written = _zones(), fold(re.sub(r"\s*/\s*", "/", text))
    if written in zones:
        return zones[written]
    short = re.sub(r"( standard| daylight)? time$", "", written)
    places = {name.rpartition("/")[2]: zone for name, zone in zones.items() if not zone.startswith("Etc/")}
    meant = next((zone for zone, names in _SHORT_NAMES.items() if short in names.split()), None)
    if not meant and not re.search(r"\d", short):
        meant = places.get(closest(short.rpartition("/")[2], places, 0.8) or "")
    fix = f'Did you mean "{meant}"?' if meant else "Name a large city in it, such as Europe/London."
    raise ValueError(f'"{text}" is not the name of a time zone. {fix}')


_STOPPED: ContextVar[float | None] = ContextVar("stopped", default=None)


@contextmanager
def stopped_at(instant: float) -> Iterator[None]:
    """Stands in for the real clock, so that a turn can be taken as it was then."""
    token = _STOPPED.set(instant)
    try:
        yield
    finally:
        _STOPPED.reset(token)


def stop_at(instant: float) -> None:
    """Moves a clock that has been stopped."""
    _STOPPED.set(instant)


def real_time() -> float:
    return _STOPPED.get() or time.time()


class Clock(NamedTuple):
    """A blank `zone` is this computer's. An instant is in seconds since the epoch."""

    zone: str = ""
    ahead: float = 0.0
    stands_at: float | None = None

    @property
    def is_real(self) -> bool:
        return not (self.ahead or self.stands_at or _STOPPED.get())

    def instant(self) -> float:
        return self.stands_at or real_time() + self.ahead

    def aware(self, instant: float) -> datetime:
        if self.zone:
            return datetime.fromtimestamp(instant, ZoneInfo(self.zone))
        return datetime.fromtimestamp(instant).astimezone()

    def local(self, instant: float) -> datetime:
        return datetime.fromtimestamp(instant, ZoneInfo(self.zone) if self.zone else None).replace(
            tzinfo=None, fold=0
        )

    def now(self) -> datetime:
        return self.local(self.instant())

    def instant_of(self, moment: datetime, after: float = 0.0) -> float:
        """A time that the clocks skip is an hour later. One that comes twice is the first `after` then."""
        if moment.tzinfo:
            return moment.timestamp()
        zoned = moment.replace(tzinfo=ZoneInfo(self.zone)) if self.zone else moment
        first, second = (zoned.replace(fold=each).timestamp() for each in (0, 1))
        return second if first < after < second else first


_CLOCK: ContextVar[Callable[[], Clock]] = ContextVar("clock", default=Clock)


@contextmanager
def telling_time(clock: Callable[[], Clock]) -> Iterator[None]:
    """A function, since the clock may be moved in the course of a turn."""
    token = _CLOCK.set(clock)
    try:
        yield
    finally:
        _CLOCK.reset(token)


def current_clock() -> Clock:
    return _CLOCK.get()()


def now() -> datetime:
    return current_clock().now()


def today() -> date:
    return now().date()
