"""Model-labelled cases for what the public data lacks: refusals, doubt and typed answers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from autograms_sheet.models.protocol import Message
from autograms_sheet.models.tasks import Field, Option, Question


class Case(NamedTuple):
    question: Question
    choice: int | None
    values: Mapping[str, Any] = {}


_DATE = "a date, copied from the user's own words"
_TIME = "a time of day, copied from the user's own words"
_TEXT = "text, in the user's own words"
_FORM: dict[str, tuple[str, str, dict[str, Any]]] = {
    "guests": ("For how many people?", "a whole number", {"type": "integer"}),
    "age": ("How old are you?", "a whole number", {"type": "integer"}),
    "years": ("How many years have you worked with Python?", "a number", {"type": "number"}),
    "salary": ("What salary do you expect?", "a number", {"type": "number"}),
    "room": ("Which room?", "one of the options", {"type": "string", "enum": ["Loft", "Garden", "Bar"]}),
    "day": ("Which day?", _DATE, {"type": "string"}),
    "time": ("At what time?", _TIME, {"type": "string"}),
    "name": ("What is your name?", _TEXT, {"type": "string"}),
    "problem": ("What went wrong?", _TEXT, {"type": "string"}),
    "email": ("What is your email address?", "an email address", {"type": "string"}),
    "relocate": ("Are you willing to relocate?", "true for yes, false for no", {"type": "boolean"}),
    "skills": (
        "Which languages do you use?",
        "a list of items",
        {"type": "array", "items": {"type": "string"}},
    ),
}
_ASIDES = (
    Option("hours", "asks about opening hours", is_interjection=True),
    Option("cancel", "wants to cancel", is_interjection=True),
    Option("person", "wants to talk to a person", is_interjection=True),
)
_BROKEN = "The printer jams on every second page and then shows error E4."


def _form(
    names: str, earlier: Mapping[str, str], said: Mapping[str, Any], options: Sequence[Option] = ()
) -> Iterator[Case]:
    """The first of `names` has just been asked. A message maps to its values, or to an option's index."""
    asked, *ahead = names.split()
    fields = [
        Field(
            name,
            "asked" if name == asked else "ahead" if name in ahead else "earlier",
            *_FORM[name],
            current=earlier.get(name, ""),
            is_free_text=_FORM[name][1] == _TEXT,
        )
        for name in (asked, *ahead, *earlier)
    ]
    for message, expected in said.items():
        exchange = [Message("assistant", _FORM[asked][0]), Message("user", message)]
        question = Question(exchange, options, fields=fields)
        yield Case(question, expected) if isinstance(expected, int) else Case(question, None, expected)


def _branches(asked: str, options: Sequence[Option | str], said: Mapping[str, int | None]) -> Iterator[Case]:
    offered = [Option(f"row{n}", item) if isinstance(item, str) else item for n, item in enumerate(options)]
    for message, choice in said.items():
        yield Case(Question([Message("assistant", asked), Message("user", message)], offered), choice)


_MARKS = [
    "the answer is correct",
    "the answer is wrong",
    Option("stop", "wants to stop", is_interjection=True),
]
_NOTAS = [
    *("la respuesta es correcta", "la respuesta es incorrecta"),
    Option("salir", "quiere terminar la clase", is_interjection=True),
]
MARKS = [
    *_branches("Which planet is nearest the Sun?", _MARKS, {"mercury": 0, "It's Venus": 1, "let's quit": 2}),
    *_branches("What is 9 plus 6?", _MARKS, {"15": 0, "sixteen": 1}),
    *_branches(
        "Who wrote Hamlet?", _MARKS, {"Shakespeare?": 0, "Dickens": 1, "what time do we finish?": None}
    ),
    *_branches("Why do we have seasons?", _MARKS, {"the Earth is tilted": 0, "the Moon blocks the Sun": 1}),
    *_branches("What is the plural of mouse?", _MARKS[:1], {"mice": 0, "mouses": None}),
    *_branches("Traduce al inglés: «la casa roja».", _NOTAS, {"the red house": 0, "the house blue": 1}),
    *_branches("¿Cuál es la capital de Perú?", _NOTAS, {"Lima": 0, "Bogotá": 1, "quiero dejarlo por hoy": 2}),
]

ANSWERS = [
    *_form(
        "guests room day time",
        {},
        {
            "two of us, in the Loft": {"guests": 2, "room": "Loft"},
            "Just me and my wife": {"guests": 2},
            "next Friday at 7:30 pm, six people": {"guests": 6, "day": "next Friday", "time": "7:30 pm"},
            "I don't know yet": {},
            "We'd like the garden please": {"room": "Garden"},
            "Four adults and two kids": {"guests": 6},
        },
    ),
    *_form(
        "age",
        {"guests": "4"},
        {
            "make that 5 people": {"guests": 5},
            "I turned 34 last week": {"age": 34},
            "I'm 41, and actually there will be 6 of us": {"age": 41, "guests": 6},
            "why do you need that?": {},
        },
    ),
    *_form(
        "email",
        {"name": "Sam"},
        {
            "Priya Patel": {},
            "you can write to sam@example.com": {"email": "sam@example.com"},
            "Sorry, my name is actually Samuel": {"name": "Samuel"},
        },
    ),
    *_form(
        "name email",
        {},
        {
            "My name is Sam": {"name": "Sam"},
            "it's Ana Ruiz, ana@example.org": {"name": "Ana Ruiz", "email": "ana@example.org"},
            "I'd rather not say": {},
        },
    ),
    *_form("problem", {"name": "Sam"}, {_BROKEN: {"problem": _BROKEN}}),
    *_form(
        "years salary relocate",
        {},
        {
            "about three and a half": {"years": 3.5},
            "Seven years, and I'm happy to relocate": {"years": 7, "relocate": True},
            "5 years. I'm looking for 60k": {"years": 5, "salary": 60000},
        },
    ),
    *_form("relocate", {}, {"My family is settled here": {"relocate": False}, "hmm, it depends": {}}),
    *_form("skills", {}, {"Mostly Python and some Go": {"skills": ["Python", "Go"]}}),
    *_form(
        "time",
        {"day": "Friday", "guests": "4"},
        {
            "let's say 8pm": {"time": "8pm"},
            "Can we do Saturday instead?": {"day": "Saturday"},
            "what time do you close?": 0,
            "forget it, cancel the whole thing": 1,
            "oh wait, we'll be 3": {"guests": 3},
            "7pm, and please don't cancel it if we're late": {"time": "7pm"},
            "get me a human": 2,
        },
        _ASIDES,
    ),
]

TRAPS = [
    *_branches(
        "How can I help with your appointment?",
        ["wants to cancel", "wants to reschedule", "asks about parking"],
        {
            "please don't cancel": None,
            "I don't want to cancel, just move it to Monday": 1,
            "maybe I'll cancel, not sure yet": None,
            "No need to cancel. Where can I park?": 2,
            "I was going to cancel but I can come after all": None,
            "I can't make it, please call it off": 0,
            "por favor no cancele mi cita": None,
        },
    ),
    *_branches(
        "Shall I book it?",
        ["yes", "no"],
        {
            "maybe": None,
            "I'm not sure": None,
            "go for it": 0,
            "please don't": 1,
            "why not!": 0,
            "is it far?": None,
        },
    ),
    *_branches(
        "Shall I book it?",
        ["yes", "no", *_ASIDES],
        {"perhaps": None, "go ahead": 0, "better not": 1, "are you open on Sundays?": 2},
    ),
    *_branches(
        "What is the capital of Australia?",
        ["the answer is correct", "the answer is wrong"],
        {"Canberra": 0, "Sydney is the correct answer": 1},
    ),
    *_branches(
        "What did you work on in your last job?",
        _ASIDES,
        {
            "I built payment systems for a large bank": None,
            "Mostly customer support by phone": None,
            "operator!": 2,
            "is there somebody real there": 2,
            "are you there on Sundays": 0,
        },
    ),
]


def _asides(asked: str, conditions: Sequence[str], said: Mapping[str, int | None]) -> Iterator[Case]:
    return _branches(asked, [Option("aside", each, is_interjection=True) for each in conditions], said)


# Rows with no conditions of their own, where only interjections are on offer.
ASIDES = [
    *_asides(
        "Welcome to the bank. How can I help?",
        ["wants to talk to a human"],
        {
            "I need help with my mortgage": None,
            "Someone used my card": None,
            "Can you call off a payment for me?": None,
            "I want to open an account": None,
            "my app is broken": None,
            "transfer me to an adviser": 0,
            "I don't want a robot": 0,
            "can I ring somebody instead": 0,
        },
    ),
    *_asides(
        "What did you think of the course?",
        ["wants to stop the survey", "asks how the answers will be used"],
        {
            "It ended too early": None,
            "I stopped going after week two": None,
            "I can't say I learned much": None,
            "Could it be held in the evening?": None,
            "I'm done with these questions": 0,
            "no more, I have to go": 0,
            "who is going to read this?": 1,
            "is this anonymous": 1,
        },
    ),
    *_asides(
        "Describe what is wrong with the flat.",
        ["reports an emergency, such as fire or gas", "asks about the rent"],
        {
            "The kitchen tap drips": None,
            "A light bulb in the hall has gone": None,
            "Can somebody paint the door?": None,
            "I pay a lot and the window still sticks": None,
            "there's smoke coming out of the wall": 0,
            "I can smell gas": 0,
            "how much do I owe this month": 1,
        },
    ),
    *_asides(
        "Tell me about your weekend, in a few words.",
        ["asks for a hint", "wants to end the lesson", "is frustrated"],
        {
            "I helped my father in the garden": None,
            "We finished a long walk": None,
            "Nothing much": None,
            "My train was late but it was fine": None,
            "how do I begin?": 0,
            "that's enough for today": 1,
            "ugh, this is impossible, I hate it": 2,
        },
    ),
    *_asides(
        "What can I do for you?",
        ["reports a problem with the website"],
        {
            "My parcel came damaged": None,
            "Do you sell gift cards?": None,
            "the checkout page won't load": 0,
            "your search box gives an error": 0,
        },
    ),
]
