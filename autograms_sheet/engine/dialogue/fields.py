"""Which values a message might give, and whether to believe the model that it does."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.language.data import as_text
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.problems import RunError
from autograms_sheet.tasks.protocol import Field, Option, Understanding
from autograms_sheet.understanding.encoding import Role

if TYPE_CHECKING:
    from autograms_sheet.language.parsers.reader import Reader

YES_OR_NO = (Option("yes", "yes"), Option("no", "no"))
_QUESTIONS_AHEAD = 8
_QUESTIONS_AT_REVIEW = 40
_WORDED = ("text", "list", "yes/no")
_ROWS_AHEAD = 200
_CORRECTING = re.compile(
    r"\b(actually|make (that|it)|change|instead|meant|sorry|correction|oops)\b", re.IGNORECASE
)
_NAME_MIDSENTENCE = re.compile(r"[a-z,] [A-ZÀ-Þ][a-zß-ÿ]")


class Wanted(NamedTuple):
    node: Node
    reader: "Reader"
    field: Field

    def unhinted(self) -> "Wanted":
        return self._replace(field=replace(self.field, is_hinted=False))


@dataclass
class Given:
    """The checked values of one message, by row id. `trouble` is why one of them could not be used."""

    values: dict[str, Any] = field(default_factory=dict)
    trouble: str = ""
    # What the answer may have meant, if the trouble is only a doubt.
    guess: str = ""
    has_faulty_correction: bool = False
    has_guessed_correction: bool = False

    def of_role(self, wanted: list[Wanted], role: Role) -> list[Wanted]:
        return [each for each in wanted if each.field.role == role and each.node.id in self.values]


def kind_of(node: Node) -> str:
    return node.type.kind if node.type else "text"


def _as_current(node: Node, value: Any) -> str:
    is_several = kind_of(node) == "several of" and isinstance(value, list)
    return "; ".join(map(as_text, value)) if is_several else as_text(value)


def _wanted(turn: TurnContext, node: Node, role: Role, wording: str, current: str = "") -> Wanted:
    reader = turn.reader(node)
    name, kind = node.save_as or "answer", kind_of(node)
    described = Field(name, role, wording, reader.description, reader.schema, current, kind, parser=reader)
    return Wanted(node, reader, described)


def yes_or_no_reader(turn: TurnContext, node: Node) -> "Reader":
    return turn.reader(replace(node, type=TypeSpec("yes/no")))


def asked_field(turn: TurnContext, node: Node) -> Wanted:
    return _wanted(turn, node, "asked", turn.state.wording)


def _questions_ahead(turn: TurnContext, node: Node) -> Iterator[Node]:
    """Nearest first. The search stops at a row already answered: from there on, all is asked afresh."""
    seen = {node.id, *(answer.row for answer in turn.frame.answers)}
    pending = deque([node])
    while pending and len(seen) < _ROWS_AHEAD:
        if (row := pending.popleft()).is_wait:
            continue
        for other in (*(row.callees() if not row.for_each else ()), *row.successors()):
            if other not in seen:
                seen.add(other)
                pending.append(turn.graph.nodes[other])
                yield pending[-1]


def _is_consent(wanted: Wanted) -> bool:
    """ "Shall I book it?" is never taken as answered before it is asked."""
    is_choice = kind_of(wanted.node) == "yes/no" and len(wanted.node.answer_branches) > 1
    return is_choice and bool(re.search(r"(?i)\b(shall|confirm)", wanted.field.question))


def _is_hinted(wanted: Wanted, message: str) -> bool:
    """Any sentence could be text or a yes, so those cost a request to a language model only on a hint."""
    kind = kind_of(wanted.node)
    if kind not in _WORDED:
        return wanted.reader.might_be_in(message)
    words = [word for word in wanted.field.name.lower().split("_") if len(word) > 3]
    is_named = any(re.search(rf"\b{re.escape(word)}", message, re.IGNORECASE) for word in words)
    if kind == "yes/no":
        return (is_named and not _is_consent(wanted)) or (
            wanted.field.role == "earlier" and bool(_CORRECTING.search(message))
        )
    if wanted.field.role == "earlier":
        return is_named or bool(_CORRECTING.search(message))
    return is_named or ("name" in words and bool(_NAME_MIDSENTENCE.search(message)))


def other_fields(turn: TurnContext, node: Node) -> list[Wanted]:
    """The earlier answers that the message might correct, and the later questions that it might answer."""
    settings, graph, message = turn.graph.settings, turn.graph, turn.message
    if (
        not graph.has_questions
        or turn.state.interruptions
        or (node.type is None and len(message.split()) < 2)
    ):
        return []
    candidates: list[tuple[Node, Role, str, str]] = [
        (graph.nodes[each.row], "earlier", each.wording, _as_current(graph.nodes[each.row], each.value))
        for each in turn.answers[::-1]
    ]
    if settings.early_answers:
        candidates += [
            (row, "ahead", row.text.source if row.text else "", "") for row in _questions_ahead(turn, node)
        ]
    taken = {node.save_as or "answer"}
    found, unhinted, is_review = [], [], node.action.name == "review"
    looks_further = len(message.split(maxsplit=1)) > 1 and turn.model(node).reads_messages
    for row, role, wording, current in candidates:
        if row.action.name != "ask" or row.takes_file or not row.save_as or row.save_as in taken:
            continue
        taken.add(row.save_as)
        try:
            wanted = _wanted(turn, row, role, wording, current)
        except RunError:  # Its choices are not known yet.
            continue
        if role == "earlier" and not (settings.corrections or is_review):
            continue
        if _is_hinted(wanted, message):
            found.append(wanted)
        elif (
            looks_further
            and kind_of(row) in (*_WORDED, "one of", "several of", "lookup")
            and not _is_consent(wanted)
        ):
            unhinted.append(wanted.unhinted())
    return (found + unhinted)[: _QUESTIONS_AT_REVIEW if is_review else _QUESTIONS_AHEAD]


def _keep_each_value_once(given: Given, wanted: list[Wanted], message: str) -> None:
    """One "5" cannot be both an age and a number of guests."""
    order = ("earlier", "asked", "ahead") if _CORRECTING.search(message) else ("asked", "earlier", "ahead")
    claimed: dict[str, Wanted] = {}
    for each in sorted(wanted, key=lambda each: order.index(each.field.role)):
        if each.node.id not in given.values or kind_of(each.node) == "yes/no":
            continue
        text = as_text(given.values[each.node.id]).lower()
        first = claimed.setdefault(text, each)
        if first is not each and message.lower().count(text) < 2:
            del given.values[each.node.id]
            if first.field.role == each.field.role:
                given.values.pop(first.node.id, None)


def _is_unchanged(value: Any, wanted: Wanted, understanding: Understanding) -> bool:
    """A change of letter case alone is taken only if it is certain."""
    text, current = _as_current(wanted.node, value), wanted.field.current
    if understanding.value_confidence.get(wanted.field.name) == 1:
        return text == current
    return text.casefold() == current.casefold()


def _checked(wanted: Wanted, raw: Any, understanding: Understanding, message: str) -> Any:
    """Raises Unreadable. A language model's value is held against the user's own words."""
    from autograms_sheet.language.parsers.reader import Unreadable

    if isinstance(raw, Unreadable):
        raise raw
    value = wanted.reader.check(raw)
    if understanding.value_confidence or _is_unchanged(value, wanted, understanding):
        return value
    if kind_of(wanted.node) == "several of" and wanted.field.role == "ahead":
        return value  # It is too soon to ask, so the message must name exactly these.
    return wanted.reader.as_said(value, message)


def check_values(wanted: list[Wanted], understanding: Understanding, message: str) -> Given:
    """A value that comes with no confidence, as a language model's does, needs support in the message."""
    from autograms_sheet.language.parsers.reader import Unreadable

    given, trusted = Given(), bool(understanding.value_confidence)
    for each in wanted:
        node, reader, described = each
        if (raw := understanding.values.get(described.name)) is None:
            continue
        try:
            value = _checked(each, raw, understanding, message)
        except Unreadable as unreadable:
            if unreadable.guess and described.role == "earlier":
                with suppress(Unreadable):
                    if not _is_unchanged(value := reader.check(unreadable.guess), each, understanding):
                        given.values[node.id], given.has_guessed_correction = value, True
                continue
            is_meant = trusted or as_text(raw).lower() in message.lower()
            if described.role == "asked" or (described.role == "earlier" and is_meant and not given.trouble):
                given.trouble, given.has_faulty_correction = unreadable.reason, described.role == "earlier"
                given.guess = unreadable.guess
            continue
        is_supported = trusted or reader.is_grounded(value, message)
        if described.role == "asked":
            if is_supported or kind_of(node) not in ("text", "email", "phone", "date", "time"):
                given.values[node.id] = value
        elif is_supported and not _is_unchanged(value, each, understanding):
            given.values[node.id] = value
    if not trusted:
        _keep_each_value_once(given, wanted, message)
    return given
