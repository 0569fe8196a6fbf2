"""Settles a conversation's language: by its link, else its browser, else its first message."""

from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.translations import LANGUAGE
from autograms_sheet.phrases.guess import guess_language


def choose_language(turn: TurnContext) -> None:
    """At the start. After a restart, the language stays as it had become."""
    state, languages = turn.state, turn.graph.languages
    if not (languages.others or languages.spare):
        return
    link = state.link
    asked = languages.named(link.values.get(LANGUAGE)) if link else None
    if link and not asked:
        link.values.pop(LANGUAGE, None)
    if link and not state.language:
        state.language = languages.named(link.remembered.get(LANGUAGE)) or link.browsers_language
    state.language = asked or state.language
    if languages.others or asked:
        chosen = state.language
        turn.save(LANGUAGE, turn.phrases.language)
        state.language = chosen
    hear_language(turn)


def hear_language(turn: TurnContext) -> None:
    """A later message could be a name or an address from anywhere, so only the first counts."""
    state, languages = turn.state, turn.graph.languages
    is_open = languages.others and not state.language and state.turns < 2
    if is_open and (heard := guess_language(turn.message, languages.offered)):
        state.frames[0].variables[LANGUAGE] = state.language = heard
    elif languages.others:
        # The sheet may have gained its translations since the conversation began.
        state.frames[0].variables.setdefault(LANGUAGE, turn.phrases.language)
