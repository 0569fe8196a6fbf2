"""Times of day."""

import re
from collections.abc import Callable
from datetime import time
from functools import cache

from autograms_sheet.language.parsers.characters import folded, translator
from autograms_sheet.language.parsers.glossary import TIMES, meanings
from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.parsers.reader import NOT_PLAIN, NotPlain, Reader, Unreadable, lowered
from autograms_sheet.phrases import lazy_phrase, phrase
from autograms_sheet.phrases.formats import abroad, do_you_mean, written_time

# The hours that each word makes certain. Any other, such as "12 in the evening", is asked about.
_HOURS = {
    "am": range(12),
    "pm": range(12, 24),
    "morning": range(1, 12),
    "afternoon": range(12, 22),
    "evening": range(16, 24),
    "night": (*range(18, 24), *range(5)),
}
_PERIOD = "|".join(_HOURS)
_REWRITES = [
    (r"\b(?:12(?::00)? ?(?:h |oclock )?)?NOON\b", "12 NOON"),
    (r"\b(?:12(?::00)? ?(?:h |oclock )?)?MIDNIGHT\b", "0 oclock"),
    (r"\bQUARTER (?=PAST|to|TO|FOR)", "15 min "),
    (r"(?<=PLUS|INUS) QUARTER", " 15"),
    (r"(?:(?<=[05] )|(?<=min ))FOR\b", "TO"),
    (r"\b(\d\d?) oh (\d)\b", r"\1:0\2"),
    (r"(?<=oclock) 0 (?=\d\b)", " 0"),
    (r"(?<![:.])\b(\d\d?) ([0-5]\d)\b(?! PAST| TO)", r"\1:\2"),
    (r"\b(\d\d?)([0-5]\d)(?= ?[ap]m\b)|\b(0\d|1[3-8]|2[1-3])([0-5]\d)$", r"\1\3:\2\4"),
]
_TIME = re.compile(
    rf"(?:(?:AT |FOR ){{,3}}\b(?P<lead>{_PERIOD}) )?(?:AT |FOR ){{,3}}(?<![\d:.])"
    r"(?:(?P<offset>\d\d?) (?P<counted>min )?(?P<direction>PAST|TO|to) )?(?P<halfway>HALFTO )?"
    r"(?P<hour>\d\d?)(?:(?:[:.]| ?h ?| oclock )(?P<minute>\d\d|\d(?= min))(?::(?P<second>\d\d))?(?: ?min)?)?"
    rf"(?: ?(?P<unit>oclock|h|NOON))?(?: ?(?P<inner>{_PERIOD})(?= PLUS| MINUS))?"
    r"(?: (?P<sign>PLUS|MINUS) (?P<added>\d?[05]|\d\d?(?= min))(?: min)?)?"
    rf"(?: ?(?P<period>{_PERIOD})(?: (?:{_PERIOD}))?)?(?!\w)"
)
# "Ocho y diez" is 8:10, but "8 und 10" is two times.
_AND_MINUTES = {"ar": "و", "es": "y", "fr": "et(?= QUARTER)", "it": "e", "pt": "e"}
_ENGLISH_HOUR = r"(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b"
_COPIED_LEAD = re.compile(
    r"^(?:\d{4}-\d\d-\d\d[T ]|(?:(?:on|next|this) )*(?:tomorrow|\w+day),? )?(?:at )?(?:around |about )?",
    re.IGNORECASE,
)
_MORNING = re.compile(r"\b(?:morning|breakfast)\b")
_LATER = re.compile(r"\b(?:afternoon|evening|tonight|night|lunch|dinner|supper)\b")
_RANGE = re.compile(r"(?<=\d) to (?=\d)")


def spoken_time(value: time) -> str:
    if locale := abroad():
        return written_time(value, locale)
    if value in (time(0), time(12)):
        return "noon" if value.hour else "midnight"
    minutes = f":{value.minute:02}" if value.minute else ""
    return f"{value.hour % 12 or 12}{minutes} {'am' if value.hour < 12 else 'pm'}"


@cache
def _translator(conventions: Conventions, has_words: bool) -> Callable[[str], str]:
    """Figures such as "19h30" need not wait for the locale's data."""
    return translator(meanings(TIMES, "en") | (conventions.time_words if has_words else {}))


def _may_be_range(match: re.Match[str], typed: str) -> bool:
    """True of "5 to 7" and "five to seven", but not of "ten to seven" or "quarter to 7"."""
    if match["counted"]:
        return False
    offset = int(match["offset"])
    return offset < int(match["hour"]) or (offset < 24 and bool(re.search(r"\d", typed)))


class TimeReader(Reader):
    description = "a time of day, copied from the user's own words"
    hint = lazy_phrase("Please give a time, like 7:30 pm.")
    _copied_along = _COPIED_LEAD

    def _normalised(self, text: str) -> str:
        conventions = self._conventions
        text = re.sub(
            r"(?:(?<=\d)\.|(?<![a-z]))([ap]) ?\. ?m\b(?: ?\.)?|(?<=\d)\.([ap])m", r"\1\2m", folded(text)
        )
        # "Half seven" is 7:30 in Britain, but the Dutch "half zeven" is 6:30.
        text = re.sub(r"\bhalf (?=past\b)", "30 ", text)
        if conventions.language == "en":
            text = re.sub(r"\bhalf (?!an? )", "30 past ", text)
        else:
            text = re.sub(rf"\bhalf (?={_ENGLISH_HOUR})", "| ", text)
        text = _translator(conventions, not re.fullmatch(r"[\d:. h]*", text))(text)
        if conventions.language == "ar":  # "and" is joined to the minutes
            text = re.sub(" و(?=عشر|خمس)", " و ", text)
        if re.search(r"\b(?![ap]m\b)[^\W\dA-Z]{2}|[^\W\da-zA-Z]", text):
            text = conventions.with_digits(text)
        if conventions.language == "ar":  # hours are ordinals
            text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text)
        if own := _AND_MINUTES.get(conventions.language):
            text = re.sub(rf" {own} ?(?=\d|QUARTER)", " PLUS ", text)
        for pattern, replacement in _REWRITES:
            text = re.sub(pattern, replacement, text)
        return text

    def readings(self, message: str) -> list[time]:
        """Every time that the whole message could mean."""
        bare = self._bare(message)
        match = _TIME.fullmatch(self._normalised(bare))
        if not match or (match["direction"] == "to" and _may_be_range(match, bare)):
            return []
        if found := self._times(match, in_figures=bool(re.search(r"\d", bare))):
            return found
        raise Unreadable(phrase("That isn't a time on the clock; please give one like 7:30 pm."))

    def _times(self, match: re.Match[str], *, in_figures: bool) -> list[time]:
        hour, minute, second, offset, added = (
            int(match[part] or 0) for part in ("hour", "minute", "second", "offset", "added")
        )
        period = match["period"] or match["inner"] or match["lead"]
        minutes = minute + (-added if match["sign"] == "MINUS" else added) - 30 * bool(match["halfway"])
        minutes += offset if match["direction"] == "PAST" else -offset
        if hour * 60 + minutes > 24 * 60 or hour > 24 or max(minute, second, offset, added) > 59:
            return []
        if (period in ("am", "morning") and hour > 12) or (period in ("pm", "afternoon") and hour == 0):
            return []
        is_sure = hour > 12 or hour == 0 or match["unit"] == "NOON"
        if is_sure or (not period and (hour == 12 or self._is_24_hour(match, in_figures))):
            hours = [hour]
        else:
            hours = [hour % 12, hour % 12 + 12]
        found = {hour: time(*divmod((hour * 60 + minutes) % (24 * 60), 60), second) for hour in hours}
        sure = _HOURS.get(period, ())
        return sorted([at for hour, at in found.items() if hour in sure or at.hour in sure] or found.values())

    def _is_24_hour(self, match: re.Match[str], in_figures: bool) -> bool:
        if len(match["hour"]) == 2 and (match["minute"] or (match["hour"].startswith("0") and match["unit"])):
            return True
        # Even where clocks have 24 hours, "um 3 Uhr" and "sieben Uhr" are seldom before breakfast.
        is_written = in_figures and bool(match["minute"] or match["unit"]) and int(match["hour"]) > 6
        return is_written and not (match["sign"] or match["offset"]) and self._conventions.has_24_hour_clock

    def _read(self, message: str) -> time | NotPlain:
        found = self.readings(message)
        if len(found) > 1:
            raise Unreadable(do_you_mean(*map(spoken_time, found[:2])))
        return found[0] if found else NOT_PLAIN

    def find(self, words: str, message: str) -> object:
        """The rest of the message may tell which half of the day: "dinner at 7", "evening 5:45"."""
        found = self.readings(_COPIED_LEAD.sub("", words))
        cues = [bool(cue.search(message.lower())) for cue in (_MORNING, _LATER)]
        if len(found) == 2 and cues.count(True) == 1:
            return found[cues.index(True)]
        return self.check(words)

    def _convert(self, raw: object) -> object | NotPlain:
        if isinstance(raw, int) and 0 <= raw < 24:
            return self.read_plain(str(raw))
        return raw if isinstance(raw, time) else NOT_PLAIN

    def _mentions(self, message: str) -> list[list[time]]:
        text = self._normalised(lowered(message))
        in_figures = bool(re.search(r"\d", message))
        forms = {text, _RANGE.sub(" or ", text)}
        matches = {match[0]: match for form in forms for match in _TIME.finditer(form)}
        return [self._times(match, in_figures=in_figures) for match in matches.values()]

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
