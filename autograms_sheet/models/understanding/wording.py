"""What the bare words of a message or a condition show, with no model."""

import re
import unicodedata
from collections.abc import Sequence

from autograms_sheet.models.tasks import Option, Question
from autograms_sheet.models.understanding.cautions import (
    is_judgement,
    is_specific_condition,
    is_verdict,
    topic_of,
)

_YES = frozenset(
    {"yes", "y", "yeah", "yep", "yup", "yes please", "sure", "of course", "absolutely", "definitely"}
)
_NO = frozenset(
    {"no", "n", "nope", "nah", "no thanks", "no thank you", "absolutely not", "definitely not", "better not"}
)
_UNDECIDED = re.compile(
    r"(?:(?:h+m+|um+|well) )?(?:maybe|perhaps|possibly|(?:it )?depends|dunno|idk|"
    r"(?:i'm |i am )?(?:not sure|unsure)|i (?:don'?t|do not) know)(?: yet| later)?"
)
# Not "can", "could" or "would", which begin a request that may well mean yes.
_QUESTION_BACK = re.compile(r"\s*(?:is|are|do|does|will|has|have) [^.!?,]*\?\s*", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_CLAUSE_BREAK = re.compile(r"[,;:.!?\n–—]\s*[^\W\d]| - |\b(?:and|but|so|or|because)\b", re.IGNORECASE)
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


def is_one_clause(message: str) -> bool:
    return not _CLAUSE_BREAK.search(message.strip())


def without_words_of(options: Sequence[Option], text: str) -> str:
    used = set(_WORD.findall(plain(" ".join(option.condition for option in options))))
    return _WORD.sub(lambda word: "" if word[0] in used else word[0], plain(text))


def short_answer(condition: str) -> str:
    """The bare yes, no or maybe that is all that the condition asks for, or else nothing."""
    match = _SHORT_ANSWER.fullmatch(topic_of(plain(condition).replace('"', "")))
    return match[1] if match else ""


def yes_or_no(condition: str) -> bool | None:
    """True for a condition that only means "yes", False for "no", else None."""
    return {"yes": True, "no": False}.get(short_answer(condition))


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
        not is_judgement(plain(option.condition))
        if option.is_interjection
        else yes_or_no(option.condition) is not None or _FIRM_WISH.match(topic_of(plain(option.condition)))
        for option in question.options
    )


def only_asks_back(question: Question, choice: int) -> bool:
    """Whether the option is a yes or a no, and the user has only asked something like "Is it far?"."""
    is_an_answer = not question.question and yes_or_no(question.options[choice].condition) is not None
    return is_an_answer and bool(_QUESTION_BACK.fullmatch(question.exchange[-1].content))


def _plain_answer(message: str) -> bool | None:
    said = plain(message)
    return None if "?" in message else True if said in _YES else False if said in _NO else None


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
        repeats = said == plain(option.condition) if meaning is None else meaning == answer
        if said in map(plain, option.examples) or (repeats and not is_judged):
            matches.append(index)
    return matches[0] if len(matches) == 1 else None


def is_a_topic(option: Option) -> bool:
    return not is_judgement(plain(option.condition))


def is_specific(option: Option) -> bool:
    return is_a_topic(option) and is_specific_condition(plain(option.condition))
