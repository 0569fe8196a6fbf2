"""XLSForm's question types, under all their spellings, and what each becomes."""

import re
from typing import NamedTuple

# The `type` that each is asked with.
ASKED = {
    "text": "text",
    "integer": "integer",
    "decimal": "number",
    "range": "number",
    "date": "date",
    "time": "time",
    "datetime": "date",
    "acknowledge": "yes/no",
    "select one": "one of",
    "select multiple": "several of",
    "rank": "one of",
    "image": "photo",
    **dict.fromkeys(("audio", "video", "file"), "file"),
    "barcode": "text",
    "geopoint": "text",
}
# Asked as text, since a conversation has no such device.
TYPED_INSTEAD = {"barcode": "scan a code", "geopoint": "read the GPS"}
WORKED_OUT = {"start": "now()", "end": "now()", "today": "today()", "calculate": "", "hidden": ""}
CONTAINERS = ("group", "repeat", "loop")
DATA_FILES = ("csv-external", "xml-external")
LEFT_OUT = {
    **dict.fromkeys(("geotrace", "geoshape", "osm"), "a conversation has no map"),
    **dict.fromkeys(
        (
            *("deviceid", "subscriberid", "simserial", "phonenumber", "username", "email", "audit"),
            *("start-geopoint", "background-geopoint", "background-audio"),
        ),
        "it is read from the collector's device",
    ),
}
KINDS = (*ASKED, *WORKED_OUT, *DATA_FILES, *LEFT_OUT, "note")

_ALIASES = {
    **{"string": "text", "int": "integer", "date time": "datetime", "trigger": "acknowledge"},
    **{"gps": "geopoint", "location": "geopoint", "photo": "image", "picture": "image"},
    **{"start time": "start", "end time": "end", "imei": "deviceid", "device id": "deviceid"},
    **{"sim id": "simserial", "subscriber id": "subscriberid", "get phone number": "phonenumber"},
    **{"lgroup": "repeat", "looped group": "repeat"},
}
# Old types that are another with a constraint.
_LIMITED = {
    "percentage": ("integer", ". >= 0 and . <= 100"),
    "number of days in last month": ("integer", ". >= 0 and . <= 31"),
    "number of days in last six months": ("integer", ". >= 0 and . <= 183"),
    "number of days in last year": ("integer", ". >= 0 and . <= 365"),
    "phone number": ("text", r"regex(., '\d*')"),
}
_CONTAINER = re.compile(
    r"(begin|end)[ _](l?group|repeat|loop|looped group)(?: (?:over )?(\S+))?", re.IGNORECASE
)
_SELECT = re.compile(
    r"(?:add |q )?(rank|osm|select[ _]?(?:one|1|multiple|all that apply))"
    r"(?:[ _](?:from[ _]file|external|from|prompt using|using))? (\S+)( or[ _](?:specify )?other)?",
    re.IGNORECASE,
)


class Type(NamedTuple):
    """`source` names the list of choices, or their file. `edge` is "begin" or "end" for a container."""

    kind: str
    source: str = ""
    has_other: bool = False
    constraint: str = ""
    edge: str = ""


def read_type(written: str) -> Type | None:
    text = " ".join(written.split())
    if match := _CONTAINER.fullmatch(text):
        return Type(_ALIASES.get(match[2].lower(), match[2].lower()), match[3] or "", edge=match[1].lower())
    if match := _SELECT.fullmatch(text):
        verb = match[1].lower()
        kind = (
            "select one" if verb.endswith(("one", "1")) else "select multiple" if "select" in verb else verb
        )
        return Type(kind, match[2], bool(match[3]))
    if (text := text.lower()) in _LIMITED:
        return Type(_LIMITED[text][0], constraint=_LIMITED[text][1])
    plain = _ALIASES.get(text) or re.sub(r"^(q |add |get |uri:)| prompt$", "", text)
    kind = _ALIASES.get(plain, plain)
    return Type(kind) if kind in KINDS and not kind.startswith(("select", "rank")) else None
