"""What the bare words of a message or a condition show, with no model."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from autograms_sheet.language.parsers.vocabulary import PLAIN_NO, PLAIN_YES
from autograms_sheet.phrases import CATALOGUED, Phrases, phrase
from autograms_sheet.phrases.catalogue import base_of
from autograms_sheet.tasks.protocol import Option, Question


def any_of(phrases: str) -> re.Pattern[str]:
    """Matches any of the comma-separated patterns as whole words."""
    return re.compile(r"\b(?:" + "|".join(phrase.strip() for phrase in phrases.split(",")) + r")\b")


_UNDECIDED = re.compile(
    r"(?:(?:h+m+|um+|well) )?(?:maybe|perhaps|possibly|(?:it )?depends|dunno|idk|"
    r"(?:i'm |i am )?(?:not sure|unsure)|i (?:don'?t|do not) know)(?: yet| later)?"
)
_SUBJECT = re.compile(
    r"^(?:if |when )?(?:the )?(?:user|customer|caller|client|candidate|student|patient|they) ", re.IGNORECASE
)
_PASS = any_of(
    r"""correct(?:ly)?, (?:is|was|it) right$, (?:right|good) answer,
    corre[ct]?t[aoe](?:mente?)?, richtige?, korrekte?, juiste?, giust[ao]"""
)
_FAIL = any_of(
    r"""incorrect(?:ly)?, wrong$, (?:wrong|bad) answer, incorre[ct]?t[aoe](?:mente?)?, equivocad[ao],
    falsche?, onjuiste?, fout, fausse$, sbagliat[ao], errat[ao], errad[ao]"""
)
_NEGATION = any_of(r"\w+n't, not, never, cannot, dont, no")
# For a language model's prompt, and for the languages that the reader lacks.
_TURNS_DOWN = any_of(
    r"""maybe, might, perhaps, h+m+, ni,
    nunca, jamás, tampoco, nada, ning[uú]n\w*, sin, quizás?, tal vez, a lo mejor, acaso, puede que,
    si, dud\w+, pensando, mantener, conservar, prefiero, vez de, lugar de, evitar, pero, ya, debería,
    nicht\w*, kein\w*, nein, nie, niemals, ohne, vielleicht, eventuell, ob, falls, wenn, unsicher,
    überleg\w+, behalten, lieber, \w*statt, doch, aber, soll\w*, ne, n'\w+, pas, jamais, aucune?, rien,
    sans, peut.[êe]tre, éventuellement, j'hésite, demande, garder, plutôt, lieu de, éviter, mais, déjà, mai,
    nessun\w*, niente, senza, forse, magari, se, indecis\w, mantenere, tenere, invece, evitare, ma, già,
    n[ãa]o, nem, nenhum\w*, sem, talvez, dúvida, manter, prefiro, mas, já, niet\w*, geen, nee, nooit,
    zonder, misschien, wellicht, twijfel\w*, (?:be)?houden, liever, plaats van, maar"""
)
# Those languages need no more than Latin-1, so an accent alone, as in "soy María", shows nothing.
_OTHER_ALPHABET = re.compile(r"[^\W\d_\x00-\u024f]")
_FIRM_WISH = re.compile(
    r"(?:wants|does(?: not|n't) want|asks about) (?!.*\b(?:help|advice|think|time|later)\b)"
)
_OPENING_ANSWER = re.compile(r"\s*(yes|no)\s*(?:[,;:(–—]|- )", re.IGNORECASE)
_SHORT_ANSWER = re.compile(
    r"(?:if )?(?:the )?(?:(?:user|customer|caller|they)(?:'s)? )?(?:(?:answer|reply) )?"
    r"(?:(?:means|is|says?|said|answers|answered|replies|replied) )?(yes|no|maybe|not sure|unsure)"
)


def plain(text: str) -> str:
    """Text without what never changes its meaning: letter case, spacing, and punctuation around it."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return " ".join(text.replace(", ", " ").split()).rstrip(".,!?。 ").strip("\"'“”‘¿¡ ")


def users_message(question: Question) -> str | None:
    """None when the exchange ends with something else, such as a thought."""
    return next((text for role, text in question.exchange[-1:] if role == "user"), None)


def last_asked(question: Question) -> str:
    """What was said just before the last message."""
    return question.exchange[-2].content if len(question.exchange) > 1 else ""


def topic_of(condition: str) -> str:
    """The condition without "the user", which makes all conditions look alike."""
    return _SUBJECT.sub("", condition)


def is_verdict(condition: str) -> bool:
    """Whether the condition marks an answer."""
    return bool(_PASS.search(condition) or _FAIL.search(condition))


def is_pass(verdict: str) -> bool:
    return bool(_PASS.search(verdict)) and not is_negative(verdict)


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(text))


def may_turn_down(message: str) -> bool:
    """Whether the message may refuse or doubt something, in any language."""
    return is_negative(message) or bool(_TURNS_DOWN.search(message) or _OTHER_ALPHABET.search(message))


def short_answer(condition: str) -> str:
    """The bare yes, no or maybe that is all that the condition asks for, or else nothing."""
    match = _SHORT_ANSWER.fullmatch(topic_of(plain(condition).replace('"', "")))
    return match[1] if match else ""


def yes_or_no(condition: str) -> bool | None:
    """True for a condition that only means "yes", False for "no", else None."""
    return {"yes": True, "no": False}.get(short_answer(condition))


def can_do_alone(language: str, conditions: Iterable[str]) -> bool:
    """Whether a row can be read in this language with no language model. Refusals are known in only a few."""
    base, bare = base_of(language), [Phrases(language)(each).casefold() for each in ("Yes", "No")]
    is_plain = all(yes_or_no(each) is not None or plain(each) in bare for each in conditions)
    return base in ("es", "fr", "de", "pt") or (base in CATALOGUED[1:] and is_plain)


def is_yes_no_pair(options: Sequence[Option]) -> bool:
    return len(options) == 2 and {yes_or_no(option.condition) for option in options} == {True, False}


def is_undecided(message: str) -> bool:
    """Whether the whole message is a "maybe"."""
    return bool(_UNDECIDED.fullmatch(plain(message)))


def is_neither_yes_nor_no(question: Question, message: str) -> bool:
    """Whether the message is a "maybe", and the row has no branch for one."""
    branches = [option for option in question.options if not option.is_interjection]
    if not question.allow_none or question.question or not branches or not is_undecided(message):
        return False
    if plain(message) in (plain(example) for option in question.options for example in option.examples):
        return False
    return all(
        yes_or_no(option.condition) is not None or _FIRM_WISH.match(topic_of(plain(option.condition)))
        for option in branches
    )


def _plain_answer(message: str) -> bool | None:
    said = plain(message)
    if said in (buttons := [plain(phrase("Yes")), plain(phrase("No"))]) and "?" not in message:
        return said == buttons[0]
    return None if "?" in message else True if said in PLAIN_YES else False if said in PLAIN_NO else None


def _answer_meant(condition: str) -> bool | None:
    """As `yes_or_no`, but "no, needs nothing else" counts too."""
    opening = _OPENING_ANSWER.match(condition)
    return yes_or_no(opening[1] if opening else condition)


def not_contradicted(question: Question, message: str) -> list[int]:
    """The options that are left when a plain "yes" has ruled out those for no, or the reverse."""
    answer = _plain_answer(message) if question.allow_none and not question.question else None
    return [
        index
        for index, option in enumerate(question.options)
        if answer is None or _answer_meant(option.condition) in (None, answer)
    ]


def exact_match(question: Question, message: str) -> int | None:
    """The one option whose example or condition the message repeats."""
    said = plain(message)
    if not said:
        return None
    answer = _plain_answer(message)
    matches = []
    for index, option in enumerate(question.options):
        # A user cannot pass a quiz by typing "correct", nor settle the author's own question.
        is_judged = is_verdict(plain(option.condition)) or bool(
            question.question and not option.is_interjection
        )
        meaning = yes_or_no(option.condition)
        wordings = (plain(option.condition), plain(option.translation))
        repeats = said in wordings if meaning is None else meaning == answer
        if said in map(plain, option.examples) or (repeats and not is_judged):
            matches.append(index)
    return matches[0] if len(matches) == 1 else None
