"""The Settings tab."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from keyword import iskeyword
from typing import Annotated, Any

from autograms_sheet.graph.colours import read_colour
from autograms_sheet.graph.headers import Header, find_header_row, first_rows, read_header
from autograms_sheet.language.clock import read_zone
from autograms_sheet.language.types import check_locale
from autograms_sheet.phrases import marked
from autograms_sheet.problems import Address, Problems, did_you_mean, fold
from autograms_sheet.sheets.cells import Tab

FORMAT = 1
CONTACT = "contact"
SETTINGS_HEADER = ("setting", "value")
NO_BUILT_IN_REPLIES = ("built-in replies", "no")
PYTHON_VALUES = ("python values", "yes")
_HEADERS = {
    "setting": "setting",
    "settings": "setting",
    "name": "setting",
    "value": "value",
    "notes": "notes",
}
# A comma may also be part of a file's name.
_IMPORT_END = re.compile(r"[\n;]|(?<=\.xls[xmb]),|(?<=\.(?:[ct]sv|xls|ods)),", re.IGNORECASE)
_PRIVATE = re.compile(r"\b(key|token|password|secret|url|server|endpoint)\b")


def read_temperature(text: str) -> float:
    if not re.fullmatch(r"\d*[.,]?\d+", text) or (value := float(text.replace(",", "."))) > 2:
        raise ValueError(f'"{text}" is not a temperature. Write a number from 0 to 2, such as 0.7.')
    return value


def read_count(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,11}(\.0{1,2})?|[1-9]\d{0,2}([,. _]\d{3}){1,3}", text):
        raise ValueError(f'"{text}" must be a whole number, 1 or more.')
    return int(re.sub(r"\.0{1,2}$|\D", "", text))


def read_switch(text: str) -> bool:
    if fold(text) not in ("yes", "true", "on", "y", "1", "no", "false", "off", "n", "0"):
        raise ValueError(f'"{text}" must be yes or no.')
    return fold(text) in ("yes", "true", "on", "y", "1")


def read_names(text: str) -> tuple[str, ...]:
    names = tuple(
        dict.fromkeys(filter(None, (each.strip().lstrip("$") for each in re.split(r"[,;\n]", text))))
    )
    for name in names:
        if not name.isidentifier() or name.startswith("_") or name == "user_reply" or iskeyword(name):
            raise ValueError(f'"{name}" cannot be filled in. List variables, such as: student, first_name')
        if fold(name) == CONTACT:
            raise ValueError(
                f'"{name}" is the address that a message comes from, which only its channel can fill in. '
                "Take it off this list, or give your own variable another name."
            )
    return names


def _read_lines(text: str) -> tuple[str, ...]:
    """Windows puts quotes round a path that is copied."""
    return tuple(filter(None, (line.strip().strip('"“”') for line in text.splitlines())))


def _read_format(text: str) -> int:
    if read_count(text) > FORMAT:
        raise ValueError(f"This sheet is in format {text}, from a newer version. Upgrade autograms-sheet.")
    return FORMAT


@dataclass(frozen=True)
class Settings:
    """A field for each setting. One that is not plain text is annotated with what reads its cell."""

    title: str = ""
    logo: str = ""
    colour: Annotated[str, read_colour] = ""
    agent_id: str = ""
    system_prompt: str = ""
    start: str = ""
    model: str = ""
    temperature: Annotated[float | None, read_temperature] = None
    max_steps: Annotated[int, read_count] = 10_000
    max_parallel: Annotated[int, read_count] = 8
    imports: tuple[tuple[str, Address], ...] = ()
    locale: Annotated[str, check_locale] = ""
    language: str = ""
    time_zone: Annotated[str, read_zone] = ""
    tries: Annotated[int, read_count] = 3
    early_answers: Annotated[bool, read_switch] = True
    corrections: Annotated[bool, read_switch] = True
    built_in_replies: Annotated[bool | None, read_switch] = None
    # The graph's own settings never leave it blank.
    python_values: Annotated[bool | None, read_switch] = None
    from_link: Annotated[tuple[str, ...], read_names] = ()
    remember: Annotated[tuple[str, ...], read_names] = ()
    correction_message: str = marked("I have changed {name} to {value}.")
    too_late_message: str = marked("Sorry, it is too late to change {name}: I have already acted on it.")
    retry_message: str = ""
    documents: Annotated[tuple[str, ...], _read_lines] = ()
    not_found_message: str = marked("Sorry, I could not find that in the documents.")
    similarity_shortcut: Annotated[bool | None, read_switch] = None
    format: Annotated[int, _read_format] = FORMAT
    addresses: Mapping[str, Address] = field(default_factory=dict)


_NAMES = {"imports": "import", "built_in_replies": "built-in replies"}
# Each setting's name in a sheet, and what reads its cell.
SETTINGS: dict[str, Callable[[str], Any]] = {
    _NAMES.get(each.name, each.name.replace("_", " ")): getattr(each.type, "__metadata__", [str])[0]
    for each in fields(Settings)
    if each.name != "addresses"
}
_SPELLINGS = dict.fromkeys(("built in replies", "builtin replies"), "built-in replies")
_SPELLINGS |= {"color": "colour", "timezone": "time zone"}


def _header(tab: Tab, problems: Problems) -> Header:
    rows = first_rows(tab)
    if row := find_header_row(rows, _HEADERS, {"setting", "value"}):
        return read_header(tab, row, _HEADERS, problems)
    # Two columns with no header are still plain to read.
    first = min((index for row in rows for index, text in enumerate(row.cells) if text), default=0) + 1
    return Header(tab, 0, {"setting": first, "value": first + 1}, ())


def setting_row(tab: Tab, name: str, value: str) -> list[str]:
    """A row to add to this Settings tab, with each cell under its header."""
    columns = _header(tab, Problems()).columns
    cells = {columns["setting"]: name, columns["value"]: value}
    return [cells.get(column, "") for column in range(1, max(cells) + 1)]


def _report_unknown(written: str, address: Address, problems: Problems) -> None:
    if not written:
        message = "This value has no setting beside it, so it is ignored. Name one, or move the text up."
    elif _PRIVATE.search(fold(written)):
        message = (
            f'"{written}" is ignored: a sheet never holds a key or chooses a server. Remove it. The person '
            "running the agent sets OPENAI_API_KEY and --base-url."
        )
    else:
        hint = did_you_mean(written, SETTINGS) or f" The settings are: {', '.join(SETTINGS)}."
        message = f'There is no setting named "{written}", so it is ignored.{hint}'
    problems.warning("unknown-setting", address, message)


def read_settings(tab: Tab, problems: Problems) -> Settings:
    header = _header(tab, problems)
    values: dict[str, Any] = {}
    addresses: dict[str, Address] = {}
    imports: list[tuple[str, Address]] = []
    for row in header.records("setting", problems):
        if "value" not in row.cells:
            continue
        written = row.cells.get("setting", "").rstrip(":")
        name, address = _SPELLINGS.get(fold(written), fold(written)), row.address("value")
        if name not in SETTINGS:
            _report_unknown(written, row.address("setting"), problems)
        elif name == "import":
            imports += [
                (path, address) for path in map(str.strip, _IMPORT_END.split(row.cells["value"])) if path
            ]
        elif name in addresses:
            message = f'"{name}" is already set in row {addresses[name].row}. Keep one of the two.'
            problems.error("duplicate-setting", row.address("setting"), message)
        else:
            addresses[name] = address
            if (value := row.read("value", SETTINGS[name], problems, "bad-setting")) is not None:
                values[re.sub("[ -]", "_", name)] = value
    return Settings(**values, imports=tuple(imports), addresses=addresses)
