"""Times of day."""

import re
from datetime import time

from autograms_sheet.language.parsers.reader import (
    NOT_PLAIN,
    NotPlain,
    Reader,
    Unreadable,
    lowered,
)

_REWRITES = [
    (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    (r"\b(?:12(?::00)? ?)?(?:noon|midday|midi|mittag|mediodía|mezzogiorno|meio-dia)\b", "12 pm"),
    (r"\b(?:12(?::00)? ?)?(?:midnight|minuit|mitternacht|medianoche|mezzanotte|meia-noite)\b", "12 am"),
    (r" ?\bo['\"]? ?clock\b", " oclock"),
    (r"\b(?:in the|this) morning\b|\bmorgens\b|\bdu matin\b|\bde la mañana\b", "am"),
    (r"\b(?:in the|this) (?:afternoon|evening)\b|\b(?:abends|nachmittags|du soir|de la tarde)\b", "pm"),
    (r"\b(?:at night|in the night|tonight|de la noche)\b", "night"),
    (r"^night (?:at )?([\d:.]+)$", r"\1 night"),
    (r"\b(?:a )?quarter(?= past| after| to)", "15"),
    (r"\bhalf (?:past )?(?=\d)", "30 past "),
    (r"\b(\d\d?) oh (\d)\b", r"\1:0\2"),
    (r"\b(\d\d?) ([0-5]\d)\b", r"\1:\2"),
    (r"\b(\d\d?)([0-5]\d)(?= ?[ap]m\b)|\b(0\d|1[3-8]|2[1-3])([0-5]\d)$", r"\1\3:\2\4"),
]
_TIME = re.compile(
    r"(?<![\d:.])(?:(?P<offset>\d\d?) (?:min(?:ute)?s? )?(?P<direction>past|after|to) )?"
    r"(?P<hour>\d\d?)(?:(?P<separator>[:.]| ?h ?)(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
    r"(?: ?(?P<unit>oclock|h|uhr|uur|heures?|horas?|hrs))?(?: ?(?P<half>am|pm|night))?(?!\w)"
)
_COPIED_LEAD = re.compile(
    r"^(?:\d{4}-\d\d-\d\d[T ]|(?:(?:on|next|this) )*(?:tomorrow|\w+day),? )?(?:at )?(?:around |about )?",
    re.IGNORECASE,
)
_MORNING = re.compile(r"\b(?:morning|breakfast)\b")
_LATER = re.compile(r"\b(?:afternoon|evening|tonight|night|lunch|dinner|supper)\b")
_PART_OF_DAY = re.compile(r"^(?:morning|afternoon|evening|night) (?:at )?", re.IGNORECASE)
_RANGE = re.compile(r"(?<=\d) to (?=\d)")


def spoken_time(value: time) -> str:
    minutes = f":{value.minute:02}" if value.minute else ""
    return f"{value.hour % 12 or 12}{minutes} {'am' if value.hour < 12 else 'pm'}"


def _may_be_range(match: re.Match[str], typed: str) -> bool:
    """True of "5 to 7" and "five to seven", but not of "ten to seven" or "quarter to 7"."""
    if "min" in typed or "quarter" in typed:
        return False
    offset = int(match["offset"])
    return offset < int(match["hour"]) or (offset < 24 and bool(re.search(r"\d", typed)))


class TimeReader(Reader):
    description = "a time of day, copied from the user's own words"
    hint = "Please give a time, like 7:30 pm."
    _copied_along = _COPIED_LEAD

    def _normalised(self, text: str) -> str:
        text = self._conventions.with_digits(text)
        for pattern, replacement in _REWRITES:
            text = re.sub(pattern, replacement, text)
        return text

    def readings(self, message: str) -> list[time]:
        """Every time that the whole message could mean."""
        bare = self._bare(message)
        words = self._normalised(bare).split()
        while words and words[0] in self._conventions.words.fillers - {"for", "in", "of"}:
            del words[0]
        match = _TIME.fullmatch(" ".join(words))
        if not match or (match["direction"] == "to" and _may_be_range(match, bare)):
            return []
        if found := self._times(match):
            return found
        raise Unreadable("That isn't a time on the clock; please give one like 7:30 pm.")

    def _times(self, match: re.Match[str]) -> list[time]:
        hour, minute, second, offset = (
            int(match[part] or 0) for part in ("hour", "minute", "second", "offset")
        )
        half = match["half"]
        if half == "night":
            half = "am" if hour % 12 < 5 and hour <= 12 else "pm"
        if hour > 23 or max(minute, second, offset) > 59:
            return []
        if (half == "am" and hour > 12) or (half == "pm" and hour == 0):
            return []
        if half and hour:
            hours = [hour % 12 + (12 if half == "pm" else 0)]
        elif hour >= 12 or hour == 0 or self._is_24_hour(match):
            hours = [hour]
        else:
            hours = [hour, hour + 12]
        minute += -offset if match["direction"] == "to" else offset
        return [time(*divmod((hour * 60 + minute) % (24 * 60), 60), second) for hour in hours]

    def _is_24_hour(self, match: re.Match[str]) -> bool:
        if match["minute"] and len(match["hour"]) == 2:
            return True
        return bool(match["minute"] or match["unit"]) and self._conventions.has_24_hour_clock

    def _read(self, message: str) -> time | NotPlain:
        found = self.readings(message)
        if len(found) > 1:
            raise Unreadable(f"Do you mean {spoken_time(found[0])} or {spoken_time(found[1])}?")
        return found[0] if found else NOT_PLAIN

    def find(self, words: str, message: str) -> object:
        """The rest of the message may tell which half of the day: "dinner at 7", "evening 5:45"."""
        found = self.readings(_PART_OF_DAY.sub("", _COPIED_LEAD.sub("", words)))
        cues = [bool(cue.search(message.lower())) for cue in (_MORNING, _LATER)]
        if len(found) == 2 and cues.count(True) == 1:
            return found[cues.index(True)]
        if len(found) == 1 and _PART_OF_DAY.match(words):
            # "10:30" alone is on the 24-hour clock, but not in "night 10:30".
            is_evening = found[0].hour < 12 and found[0].hour > 4 and not words.lower().startswith("morning")
            return found[0].replace(hour=found[0].hour + 12 * is_evening)
        return self.check(words)

    def _convert(self, raw: object) -> object | NotPlain:
        if isinstance(raw, int) and 0 <= raw < 24:
            return self.read_plain(str(raw))
        return raw if isinstance(raw, time) else NOT_PLAIN

    def _mentions(self, message: str) -> list[list[time]]:
        text = self._normalised(lowered(message))
        forms = {text, _RANGE.sub(" or ", text)}
        matches = {match[0]: match for form in forms for match in _TIME.finditer(form)}
        return [self._times(match) for match in matches.values()]

    def mentioned(self, message: str) -> set[time]:
        return {found for meanings in self._mentions(message) for found in meanings}

    def might_be_in(self, message: str) -> bool:
        return bool(re.search(r"\d", message) or self.mentioned(message))

    def is_grounded(self, value: object, message: str) -> bool:
        """A bare "at 7" supports neither 7 am nor 7 pm, unless a word such as "dinner" tells which."""
        if not isinstance(value, time):
            return False
        cues = [cue.search(message.lower()) for cue in (_MORNING, _LATER)]
        return any(
            meanings == [value] or (value in meanings and cues[meanings.index(value)])
            for meanings in self._mentions(message)
        )
