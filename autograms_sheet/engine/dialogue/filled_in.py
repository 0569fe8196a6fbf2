"""Variables that arrive with a link or are remembered of a contact, and the questions that they answer."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, time
from typing import Any

from autograms_sheet.engine.dialogue.form_rules import objection_to
from autograms_sheet.engine.dialogue.language import choose_language
from autograms_sheet.engine.events import Entered, Noted
from autograms_sheet.engine.state import Answer, Link, State
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.settings import CONTACT
from autograms_sheet.graph.translations import LANGUAGE
from autograms_sheet.language.data import as_text, copy_data
from autograms_sheet.problems import RunError, fold


def _is_plain(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(each, str) for each in value)
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int | date | time)


def link_of(
    graph: Graph, given: Mapping[str, Any], *, is_personal: bool = False, browser: Sequence[str] = ()
) -> Link | None:
    """Keeps the values that the sheet lists, as it spells their names. `browser` has its languages."""
    listed = {fold(name): name for name in graph.filled_by_link}
    values = {listed[fold(name)]: value for name, value in given.items() if fold(name) in listed}
    values = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
    values = {name: value for name, value in values.items() if _is_plain(value) and value not in ("", [])}
    language = graph.languages.closest(*browser) if graph.languages.others else None
    return Link(values, is_personal, browsers_language=language or "") if values or language else None


def remembered_of(graph: Graph, state: State) -> dict[str, Any]:
    """What a contact's next conversation starts with. What has become blank is forgotten."""
    known = state.frames[0].variables
    return {name: copy_data(known[name]) for name in graph.settings.remember if known.get(name) is not None}


def contact_link(contact: str, remembered: Mapping[str, Any], link: Link | None) -> Link:
    """What the `link` gives is newer than what is remembered."""
    link = link or Link({})
    kept = {name: value for name, value in remembered.items() if name not in link.values}
    return replace(link, contact=contact, remembered=kept)


def pretend_link(graph: Graph, given: Mapping[str, Any], contact: str | None) -> Link | None:
    """For an author who tries a sheet out. With a `contact`, what is given may also pass for remembered."""
    link = link_of(graph, given)
    if contact is None:
        return link
    listed = {fold(name): name for name in graph.settings.remember}
    remembered = {listed[fold(name)]: value for name, value in given.items() if fold(name) in listed}
    return contact_link(contact, {name: value for name, value in remembered.items() if value != ""}, link)


def can_pretend(graph: Graph, name: str, contact: str | None) -> bool:
    link = pretend_link(graph, {name: True}, contact)
    return bool(link and (link.values or link.remembered))


def give_contact(turn: TurnContext) -> None:
    """At each turn, since the sheet may have come to use it only after the conversation began."""
    if turn.graph.uses_contact:
        turn.state.frames[0].variables[CONTACT] = turn.state.link and turn.state.link.contact


def _as_answer(turn: TurnContext, row: Node, given: Any) -> Any:
    """None if it does not fit the row's type."""
    from autograms_sheet.language.parsers.reader import Unreadable

    if row.type is None:
        return as_text(given)
    if row.save_as == LANGUAGE and turn.graph.languages.others:
        named = turn.graph.languages.named
        given = next((each for each in row.type.options if named(each) == named(given)), given)
    for each in (given, as_text(given)):
        with suppress(Unreadable):
            return turn.reader(row).check(each)
    return None


async def fill_in(turn: TurnContext, *, asks_again: bool = False) -> None:
    """At the start, so that a greeting can use them. One that is missing, or not fit to use yet, is blank.

    With `asks_again`, what is remembered answers no question: whoever starts over wants to answer anew.
    """
    choose_language(turn)
    give_contact(turn)
    link, settings = turn.state.link or Link({}), turn.graph.settings
    link.used += link.remembered if asks_again else ()
    given = copy_data(link.remembered) | link.values
    for name in dict.fromkeys((*settings.from_link, *settings.remember)):
        if name == LANGUAGE and turn.graph.languages.others:
            continue
        row = next(
            (each for each in turn.graph.nodes.values() if each.is_answered and each.save_as == name), None
        )
        value = given.get(name)
        if row and value is not None:
            try:
                value = _as_answer(turn, row, value)
                value = None if await objection_to(turn, row, value, as_text(value)) else value
            except RunError:  # Its choices or its rule need an answer that is still to come.
                value = None
        turn.save(name, value)


async def answer_from_link(turn: TurnContext, row: Node) -> Answer | None:
    """A row that is come back to does ask; for a personal link, only if the flow turned its value down."""
    link, name = turn.state.link, row.save_as or ""
    if not (link and row.is_answered):
        return None
    given = link.values if name in link.values else link.remembered
    if name not in given or (name in link.used and not turn.is_fixed(row)):
        return None
    link.used += [name] if name not in link.used else []
    times = sum(isinstance(event, Entered) and event.node is row for event in turn.events)
    value = _as_answer(turn, row, given[name]) if times < 2 else None
    if value is None or await objection_to(turn, row, value, as_text(value)):
        del given[name]
        whose = "link's" if given is link.values else "remembered"
        turn.emit(Noted(row, f"asked after all: the {whose} {name} does not fit"))
        return None
    return Answer(row.id, value, as_text(value))
