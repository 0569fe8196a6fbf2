"""An XLSForm's tabs to a tree of fields and its lists of choices. Every value keeps its cell."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from autograms_sheet.authoring.xlsform.types import KINDS, Type, read_type
from autograms_sheet.language.translations import language_code
from autograms_sheet.problems import Address, Problems, did_you_mean, fold
from autograms_sheet.sheets.cells import MarkKind, Tab

MEDIA = ("image", "big-image", "audio", "video")
_TRANSLATED = ("label", "hint", "guidance hint", "constraint message", "required message", *MEDIA)
_HEADERS = {
    **{"caption": "label", "command": "type", "tag": "name", "value": "name", "relevance": "relevant"},
    **{"calculate": "calculation", "readonly": "read only", "count": "repeat count"},
    **dict.fromkeys(("constraintmsg", "constraining message"), "constraint message"),
    "requiredmsg": "required message",
    **dict.fromkeys(("title", "set form title"), "form title"),
}
_SETTING_ROWS = ("form title", "set form title", "form id", "set form id", "prefix")
_PREFIXES = re.compile(r"^((bind|control|body|media|jr)\s*::?\s*)+", re.IGNORECASE)
_MAX_DEPTH = 30
_MAX_FIELDS = 20_000
YES, NO = ("yes", "true", "true()"), ("", "no", "false", "false()")


@dataclass
class Entry:
    """A row of one of the form's tabs. `cells` and `columns` are keyed by column and language."""

    tab: str
    row: int
    cells: dict[tuple[str, str], str]
    columns: Mapping[tuple[str, str], int]

    def __getitem__(self, column: str) -> str:
        return self.cells.get((column, ""), "")

    def texts(self, column: str) -> dict[str, str]:
        return {language: text for (name, language), text in self.cells.items() if name == column}

    def address(self, column: str) -> Address:
        filled = (self.columns[key] for key in self.cells if key[0] == column and key in self.columns)
        return Address(self.tab, self.row, next(filled, self.columns.get((column, ""), 1)))


@dataclass(eq=False)
class Field:
    """A question, a calculation or a container. `prefix` tells the copies within a loop apart."""

    entry: Entry
    type: Type
    parent: "Field | None" = None
    children: list["Field"] = field(default_factory=list)
    prefix: str = ""

    @property
    def name(self) -> str:
        return self.entry["name"]

    @property
    def kind(self) -> str:
        return self.type.kind

    @property
    def ancestors(self) -> list["Field"]:
        """The outermost first."""
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def repeats(self) -> list["Field"]:
        return [each for each in self.ancestors if each.kind == "repeat"]

    def walk(self) -> Iterator["Field"]:
        for child in self.children:
            yield child
            yield from child.walk()


@dataclass
class Form:
    """`language` is the one whose text goes in the plain columns. It is blank if the form names none."""

    root: Field
    lists: dict[str, list[Entry]]
    title: str
    language: str

    def by_language(self, texts: Mapping[str, str]) -> dict[str, str]:
        """Under "", the text of the first language, or else of any."""
        others = {language: text for language, text in texts.items() if language not in ("", self.language)}
        first = texts.get(self.language) or texts.get("") or next(iter(others.values()), "")
        return {"": first, **others} if first else {}


def _language(written: str) -> str:
    return "" if fold(written) in ("", "default") else language_code(written) or written.strip()


def _column(header: str, has_aliases: bool) -> tuple[str, str]:
    name, *language = re.split(r"::?", _PREFIXES.sub("", header), maxsplit=1)
    column = _HEADERS.get(fold(name), fold(name)) if has_aliases else fold(name)
    return (column, _language("".join(language))) if column in _TRANSLATED or not language else (header, "")


def read_entries(tab: Tab | None, problems: Problems, *, has_aliases: bool = True) -> list[Entry]:
    if tab is None or not (rows := list(tab.rows())):
        return []
    columns: dict[tuple[str, str], int] = {}
    for number, header in enumerate(rows[0].cells, start=1):
        key = _column(header, has_aliases)
        # A list's own column may be called "value" or "count", beside its "name".
        key = _column(header, False) if key in columns or key[0] in map(fold, rows[0].cells) else key
        if header and columns.setdefault(key, number) != number and key[0] in ("type", "name", *_TRANSLATED):
            message = f'There are two "{header}" columns. Rename or remove one.'
            problems.error("cannot-convert", Address(tab.name, rows[0].number, number), message)
    entries = []
    for row in rows[1:]:
        cells = {}
        for key, number in columns.items():
            text, mark = "".join(row.cells[number - 1 : number]), row.marks.get(number - 1)
            if mark and mark.kind in (MarkKind.ERROR, MarkKind.NO_VALUE):
                message = f"This cell holds {text or mark.value}, which has no value, so it is read as blank."
                problems.warning("cannot-convert", Address(tab.name, row.number, number), message)
            elif text:
                is_stored = mark and (mark.kind is MarkKind.DATE or key[0] == "default")
                cells[key] = mark.value if mark and is_stored and key[0] not in _TRANSLATED else text
        if cells:
            entries.append(Entry(tab.name, row.number, cells, columns))
    return entries


def _read_lists(tabs: Mapping[str, Tab], problems: Problems) -> dict[str, list[Entry]]:
    lists: dict[str, list[Entry]] = {}
    for tab in ("choices", "choices and columns", "columns", "external choices"):
        for entry in read_entries(tabs.get(tab), problems):
            if entry["list name"] and not entry["name"]:
                problems.error(
                    "cannot-convert", entry.address("name"), "This choice has no name. Give it one."
                )
            elif entry["list name"]:
                lists.setdefault(entry["list name"], []).append(entry)
    return lists


def _copy_for(choice: Entry, original: Field, parent: Field) -> Field:
    """A loop asks its fields once for each choice, with the choice put in for %(label)s and %(name)s."""
    labels = choice.texts("label") or {"": choice["name"]}
    cells = {
        key: text.replace("%(name)s", choice["name"]).replace(
            "%(label)s", labels.get(key[1]) or next(iter(labels.values()))
        )
        for key, text in original.entry.cells.items()
    }
    made = Field(replace(original.entry, cells=cells), original.type, parent)
    made.prefix = f"{choice['name']}_{original.prefix}"
    made.children = [_copy_for(choice, child, made) for child in original.children]
    return made


def _unroll(loop: Field, lists: Mapping[str, list[Entry]], problems: Problems) -> None:
    body, loop.children = list(loop.children), []
    choices = [each for each in lists.get(loop.type.source, ()) if each["name"] != "none"]
    if not choices:
        message = (
            f'The choices tab has no list "{loop.type.source}" to loop over. Add it, or correct the name.'
        )
        problems.error("cannot-convert", loop.entry.address("type"), message)
    if len(choices) * sum(1 + len(list(each.walk())) for each in body) > _MAX_FIELDS:
        message = f"This loop makes more than {_MAX_FIELDS:,} questions. Use a repeat instead."
        problems.error("cannot-convert", loop.entry.address("type"), message)
        return
    for choice in choices:
        cells = {key: text for key, text in choice.cells.items() if key[0] in ("name", "label")}
        group = Field(replace(choice, cells=cells), Type("group"), loop)
        group.children = [_copy_for(choice, each, group) for each in body]
        loop.children.append(group)


def _specify_other(select: Field) -> Field:
    cells = {
        "name": f"{select.name}_other",
        "label": "Specify other.",
        "relevant": f"selected(${{{select.name}}}, 'other')",
    }
    entry = replace(select.entry, cells={(column, ""): text for column, text in cells.items()})
    return Field(entry, Type("text"), select.parent)


def _fault(entry: Entry, type_: Type | None, parent: Field) -> tuple[str, str] | None:
    """The column and what is wrong with it."""
    written, name = entry["type"], entry["name"]
    if not written:
        return "type", "This row has no type. Give it one, such as text, or delete the row."
    if fold(written) == "include":
        return "type", f'A form cannot include another. Copy the rows of "{name}" here.'
    if type_ is None:
        is_bare = fold(written).startswith(("select", "rank"))
        hint = (
            " Name one list after it, as in select_one yes_no." if is_bare else did_you_mean(written, KINDS)
        )
        return "type", f'There is no question type "{written}".{hint or " See xlsform.org for the types."}'
    if type_.edge == "end":
        is_open = parent.parent and parent.kind == type_.kind
        return (
            None if is_open else ("type", f"No {type_.kind} is open here. Add its begin row, or delete this.")
        )
    if not name and not type_.edge and type_.kind not in ("note", "audit"):
        return "name", "This question has no name. Give it one."
    if type_.kind == "calculate" and not (entry["calculation"] or entry["default"]):
        return "calculation", "This calculate row has no calculation. Write one, or delete the row."
    if len(parent.ancestors) > _MAX_DEPTH:
        return "type", f"Groups are nested more than {_MAX_DEPTH} deep here. Is an end row missing above?"
    return None


def read_form(tabs: Mapping[str, Tab], problems: Problems) -> Form:
    lists = _read_lists(tabs, problems)
    blank = Entry(tabs["survey"].name, 1, {}, {})
    settings = next(iter(read_entries(tabs.get("settings"), problems)), blank)
    root = parent = Field(blank, Type("group"))
    title, entries = settings["form title"], read_entries(tabs["survey"], problems)
    named: dict[tuple[Field, str], Entry] = {}
    for entry in entries:
        is_comment = not (entry["type"] or entry["name"] or entry.texts("label"))
        if is_comment or entry["disabled"].lower() in YES:
            continue
        if fold(entry["type"]) in _SETTING_ROWS:
            title = entry["name"] if "title" in entry["type"] else title
            continue
        type_ = read_type(entry["type"])
        if fault := _fault(entry, type_, parent):
            problems.error("cannot-convert", entry.address(fault[0]), fault[1])
        elif type_ and type_.edge == "end":
            if parent.kind == "loop":
                _unroll(parent, lists, problems)
            parent = parent.parent or root
        elif type_:
            if entry["name"] and (first := named.setdefault((parent, entry["name"]), entry)) is not entry:
                message = f'The name "{entry["name"]}" is already used in row {first.row}. Rename one.'
                problems.error("cannot-convert", entry.address("name"), message)
            parent.children.append(made := Field(entry, type_, parent))
            if type_.has_other:
                parent.children.append(_specify_other(made))
            parent = made if type_.edge else parent
    for each in [*parent.ancestors, parent][1:]:
        message = (
            f"This {each.kind} is never closed. Add a row of the type end_{each.kind} below its questions."
        )
        problems.error("cannot-convert", each.entry.address("type"), message)
    if not root.children and not problems.errors:
        problems.error(
            "cannot-convert", blank.address("type"), "This form has no questions. Add one below the headers."
        )
    for entry in read_entries(tabs.get("entities"), problems):
        message = (
            "Entities are not created or updated. To keep a list, add a tool row that writes to a table."
        )
        problems.warning("cannot-convert", entry.address("label"), message)
    labelled = dict.fromkeys(language for entry in entries for language in entry.texts("label"))
    language = _language(settings["default language"]) or ("" if "" in labelled else next(iter(labelled), ""))
    return Form(root, lists, title, language)
