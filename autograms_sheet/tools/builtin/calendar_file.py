"""A calendar in an .ics file, which Outlook, Google Calendar and Apple Calendar can open."""

import uuid
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import recurring_ical_events
from filelock import FileLock
from icalendar import Calendar, Event, vText

from autograms_sheet.language.clock import current_clock
from autograms_sheet.tools.failures import ToolFailed
from autograms_sheet.util.cache_folder import cache_folder
from autograms_sheet.util.files import once_unlocked

_USUAL_MINUTES = 60
_DAYS_AHEAD = 30


class _Text(vText):
    """The library would write a backslash and a capital N, as in C:\\Notes, as a line break."""

    def to_ical(self) -> bytes:
        return b"\\\\".join(vText(piece).to_ical() for piece in self.split("\\"))


def _read(file: Path) -> Calendar:
    if not file.exists() or not file.stat().st_size:
        return Calendar({"PRODID": "-//autograms-sheet//EN", "VERSION": "2.0"})
    return Calendar.from_ical(once_unlocked(file.read_bytes))


def _kept_as_text(value: Any) -> Any:
    if type(value) is not vText:
        return value
    text = _Text(value)
    text.params = value.params
    return text


def _write(file: Path, calendar: Calendar) -> None:
    for component in calendar.walk():
        for name, value in list(component.items()):
            if isinstance(value, list):
                value[:] = map(_kept_as_text, value)
            else:
                component[name] = _kept_as_text(value)
    draft = file.with_name(f"{file.name}.new")
    draft.write_bytes(calendar.to_ical())
    once_unlocked(lambda: draft.replace(file))


def _local(moment: date) -> date:
    if isinstance(moment, datetime) and moment.tzinfo:
        return current_clock().local(moment.timestamp())
    return moment


def _described(event: Any) -> dict[str, Any]:
    """An event that takes the whole day has no time."""
    start, title = _local(event.start), str(event.get("SUMMARY", ""))
    if not isinstance(start, datetime):
        return {"title": title, "date": start, "time": None, "minutes": None}
    minutes = (event.end - event.start) // timedelta(minutes=1)
    return {"title": title, "date": start.date(), "time": start.time(), "minutes": minutes}


def _moment(text: str, name: str) -> date:
    try:
        return date.fromisoformat(text) if len(text) <= 10 else _local(datetime.fromisoformat(text))
    except ValueError:
        raise ToolFailed(f'"{name}" must look like 2027-03-01 14:30. Or give date and time apart.') from None


def _with_start_split(given: Mapping[str, Any]) -> dict[str, Any]:
    if "start" not in given:
        return dict(given)
    start = _moment(given["start"], "start")
    return {
        **({"date": start.date(), "time": start.time()} if isinstance(start, datetime) else {"date": start}),
        **given,
    }


def _plain(text: str) -> str:
    return "".join(each if each.isprintable() or each == "\n" else " " for each in text.replace("\r\n", "\n"))


def _add(calendar: Calendar, given: Mapping[str, Any]) -> dict[str, Any]:
    if "date" not in given or not given.get("title", "").strip():
        raise ToolFailed("An event needs a title and a date.")
    if "time" in given and given.get("minutes", _USUAL_MINUTES) <= 0:
        raise ToolFailed(
            f'"minutes" is how long the event lasts. Give more than 0, such as {_USUAL_MINUTES}.'
        )
    event = Event()
    if "time" in given:
        start = datetime.combine(given["date"], given["time"])
        end: date = start + timedelta(minutes=given.get("minutes", _USUAL_MINUTES))
        event.start, event.end = start, _moment(given["end"], "end") if "end" in given else end
    else:
        event.start, event.end = given["date"], given["date"] + timedelta(days=1)
    if type(event.end) is not type(event.start) or event.end <= event.start:
        raise ToolFailed("An event must end after it starts.")
    event.add("UID", str(uuid.uuid4()))
    event.add("DTSTAMP", datetime.now(UTC))
    for name, field in (("title", "SUMMARY"), ("location", "LOCATION"), ("notes", "DESCRIPTION")):
        if name in given:
            event.add(field, _plain(given[name]))
    calendar.add_component(event)
    return _described(event)


def _occurrences(calendar: Calendar, day: date | None, days: int) -> list[Any]:
    clock = current_clock()
    first = clock.aware(clock.instant_of(datetime.combine(day or clock.now().date(), time())))
    found = recurring_ical_events.of(calendar).between(first, first + timedelta(days=1 if day else days))
    standing = (event for event in found if str(event.get("STATUS", "")).upper() != "CANCELLED")
    return sorted(standing, key=lambda event: _local(event.start).isoformat())


def _in_words(event: Any) -> str:
    told = _described(event)
    return f"{told['title']} on {told['date']}" + (f" at {told['time']:%H:%M}" if told["time"] else "")


def _cancel(calendar: Calendar, given: Mapping[str, Any]) -> dict[str, Any]:
    words = set(given.get("title", "").casefold().split())
    events = _occurrences(calendar, given.get("date"), 366)
    titled = [(event, set(str(event.get("SUMMARY", "")).casefold().split())) for event in events]
    found = [each for each, title in titled if words == title] or [
        each for each, title in titled if words <= title
    ]
    if not found and "date" in given:
        # People say "the dentist appointment" for an event called "Dentist".
        found = [each for each, title in titled if title and title <= words]
    found = [each for each in found if "time" not in given or _described(each)["time"] == given["time"]]
    if len(found) != 1 or not words:
        soon = _occurrences(calendar, None, _DAYS_AHEAD)
        # The title is more often right than the date.
        namesakes = [each for each in soon if words & set(str(each.get("SUMMARY", "")).casefold().split())]
        near = found or namesakes or events or soon
        listed = "; ".join(map(_in_words, near[:10]))
        problem = "More than one event fits. Give its title, date and time" if found else "No such event"
        raise ToolFailed(f"{problem}. The calendar has: {listed or 'nothing soon'}.")
    series = [each for each in calendar.events if each.get("UID") == found[0].get("UID")]
    if len(series) != 1 or "RRULE" in series[0] or "RDATE" in series[0]:
        raise ToolFailed("That event repeats. Cancel it in a calendar program.")
    calendar.subcomponents = [each for each in calendar.subcomponents if each is not series[0]]
    return _described(found[0])


def use_calendar(file: Path, action: str, arguments: Mapping[str, Any]) -> Any:
    """With no `action`, the arguments say which: a title means add."""
    given = _with_start_split(arguments)
    action = action or given.get("action") or ("add" if "title" in given else "list")
    try:
        if action == "list":
            return list(map(_described, _occurrences(_read(file), given.get("date"), _DAYS_AHEAD)))
        with FileLock(cache_folder() / "locks" / f"{uuid.uuid5(uuid.NAMESPACE_URL, file.as_uri())}.lock"):
            calendar = _read(file)
            event = (_add if action == "add" else _cancel)(calendar, given)
            _write(file, calendar)
        return event
    except OSError as error:
        raise ToolFailed(f'"{file}" cannot be used: {error.strerror}.') from None
    except (ValueError, OverflowError, KeyError) as error:
        raise ToolFailed(f'"{file.name}" or the event is not valid for a calendar: {error}') from None
