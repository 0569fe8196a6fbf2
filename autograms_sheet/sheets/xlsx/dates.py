"""A date or time format, such as `d mmm yyyy`, applied to a stored count of days."""

import re
from datetime import datetime, time, timedelta

from autograms_sheet.sheets.xlsx.calendars import Calendar, calendar_of
from autograms_sheet.sheets.xlsx.digits import literal

_DATE_TOKEN = re.compile(r"y+|m+|d+|h+|s+|\[(h+|m+|s+)\]|am/pm|a/p|上午/下午", re.IGNORECASE)
# Eras, Buddhist years, local weekdays and Thai letters. Beside digits, as in 0.0 kg, they are only letters.
_LOCAL_TOKEN = re.compile(r"g+|e+|r+|b+|b[12]|aaa+|ว+|ด+|ป+|ช+|น+|ท+", re.IGNORECASE)
_FIELD_LETTERS = str.maketrans("วดปชนท", "dmbhns")
# Spelled out because `strftime` follows the locale of whoever runs the agent.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_EPOCH = datetime(1899, 12, 30)
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_LAST_DAY = 2_957_003


def is_date_format(tokens: list[str]) -> bool:
    has_local = {"0", "#", "?", "@"}.isdisjoint(tokens) and any(map(_LOCAL_TOKEN.fullmatch, tokens))
    return has_local or any(map(_DATE_TOKEN.fullmatch, tokens))


def serial_of(moment: datetime | time) -> float:
    if isinstance(moment, time):
        moment = datetime.combine(_EPOCH, moment)
    return (moment.replace(tzinfo=None) - _EPOCH) / timedelta(days=1)


def show_date(serial: float, tokens: list[str], from_1904: bool) -> tuple[str, str] | None:
    """The text shown and the ISO text, or None when the number is no date that Excel can show."""
    if not 0 <= serial < _LAST_DAY + (0 if from_1904 else 1463) - 1e-5:
        return None
    fields, calendar = _fields(tokens), calendar_of(tuple(tokens))
    places = min(sum(field == "fraction" for field in fields), 3)
    elapsed = timedelta(seconds=round(serial * 86400, places))
    # Excel counts a 29 February 1900 that never was.
    moment = _EPOCH + elapsed + timedelta(days=1462 if from_1904 else int(serial < 60))
    twelve_hour = not {"am/pm", "a/p", "上午/下午"}.isdisjoint(fields)
    decimals = iter(f"{moment.microsecond:06}")
    shown = []
    for token, field in zip(tokens, fields, strict=True):
        if field == "fraction":
            shown.append(next(decimals, "0"))
        elif field.startswith("["):
            shown.append(f"{int(elapsed.total_seconds()) // _SECONDS_IN[field[1]]:0{len(field) - 2}}")
        else:
            shown.append(_show_field(field, moment, twelve_hour, calendar) if field else literal(token))
    text = "".join(shown).strip()
    has_day = any(field[:1] in tuple("ymdgerbw") for field in fields)
    if not has_day and elapsed.days == 0:
        return text, moment.time().isoformat()
    if not has_day and any(field.startswith("[") for field in fields):
        return text, f"PT{int(elapsed.total_seconds())}S"
    has_clock = any(field[:1] in ("h", "n", "s") for field in fields)
    iso = moment.isoformat() if has_clock else moment.date().isoformat()
    # Which day a lunar month begins on differs from place to place, so those dates are said as Gregorian.
    return iso.replace("T", " ") if calendar.kind == "lunar" else text, iso


def _fields(tokens: list[str]) -> list[str]:
    """What each token stands for; "" if it is only text. An `m` beside hours or seconds is minutes: `n`."""
    fields = [
        re.sub("^aaa+", lambda days: "w" * len(days[0]), token.lower().translate(_FIELD_LETTERS))
        if _DATE_TOKEN.fullmatch(token) or _LOCAL_TOKEN.fullmatch(token)
        else ""
        for token in tokens
    ]
    used = [index for index, field in enumerate(fields) if field]
    units = ["", *(fields[index].lstrip("[")[0] for index in used), ""]
    for order, index in enumerate(used):
        if fields[index] in ("m", "mm") and (units[order] == "h" or units[order + 2] == "s"):
            fields[index] = "n" * len(fields[index])
    for index, token in enumerate(tokens[1:], start=1):
        after_seconds = index > 1 and tokens[index - 1] == "." and "s" in fields[index - 2]
        if token == "0" and (after_seconds or fields[index - 1] == "fraction"):
            fields[index] = "fraction"
    return fields


def _show_field(field: str, moment: datetime, twelve_hour: bool, calendar: Calendar) -> str:
    unit, width = field[0], len(field)
    if field in ("b1", "b2"):
        return ""
    if unit == "上":
        return field.split("/")[moment.hour >= 12]
    if unit == "a":
        return ("AM", "PM")[moment.hour >= 12][: 2 if field == "am/pm" else 1]
    if unit == "g":
        return calendar.era(moment.date(), width)
    if unit in "er":
        era = calendar.era(moment.date(), 3) if field == "rr" else ""
        return f"{era}{calendar.year(moment.date(), 'e'):0{2 if unit == 'r' else min(width, 2)}}"
    if unit in "yb":
        return str(calendar.year(moment.date(), unit))[-2 if width <= 2 and calendar.kind != "zh" else 0 :]
    if unit in "mdw" and width > 2 and calendar.locale:
        return calendar.name(moment, "M" * min(width, 5) if unit == "m" else "E" * min(width, 4))
    if unit == "m" and width > 2:
        return MONTHS[moment.month - 1][: {3: 3, 5: 1}.get(width)]
    if unit in "dw" and width > 2:
        return _WEEKDAYS[moment.weekday()][: 3 if width == 3 else None]
    hour = (moment.hour % 12 or 12) if twelve_hour else moment.hour
    number = {"m": moment.month, "d": moment.day, "h": hour, "n": moment.minute, "s": moment.second}[unit]
    return f"{number:0{min(width, 2)}}"
