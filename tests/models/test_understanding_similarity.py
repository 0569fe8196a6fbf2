"""Each test runs on a stand-in that compares words and, with the real_model mark, on the real model."""

import asyncio
from dataclasses import replace

import pytest

from autograms_sheet.models.embeddings import MULTILINGUAL, Embedder
from autograms_sheet.models.tasks import Field, Option
from tests.models.classify_parts import WordEmbedder, question, understand

CANCEL, PARKING, BOOK = "wants to cancel", "asks about parking", "wants to book a table"
ASIDES = [Option("a", CANCEL, is_interjection=True), Option("b", PARKING, is_interjection=True)]


@pytest.fixture(params=[WordEmbedder, pytest.param(Embedder, marks=pytest.mark.real_model)])
def route(request):
    def run(asked):
        found, _ = understand(asked, "A", embedder=request.param())
        return found.choice if found.method == "similarity" else found.method

    return run


def test_a_clear_likeness_needs_no_language_model(route):
    assert route(question("Is there parking?", CANCEL, PARKING)) == 1
    assert route(question("please cancel my visit", CANCEL, PARKING)) == 0


def test_examples_draw_messages_to_their_branch(route):
    access = Option("a", "access", ["wheelchair ramp", "a ramp for my wheelchair"])
    assert route(question("is there a wheelchair ramp", PARKING, access)) == 1


def test_a_report_of_trouble_is_not_a_refusal(route):
    assert route(question("my parcel hasn't arrived", CANCEL, "asks about a parcel")) == 1


@pytest.mark.parametrize(
    "message",
    [
        *("When should I use parking?", "Should I use your parking?", "not sure where parking is"),
        *("Is there parking if I'm not ill?", "Why isn't the parking open?"),
    ],
)
def test_a_question_is_not_a_refusal_or_a_doubt(route, message):
    assert route(question(message, CANCEL, PARKING)) == 1


def test_what_follows_never_mind_is_meant(route):
    assert route(question("Never mind, just cancel", CANCEL, PARKING)) == 0
    assert route(question("never mind the cancel", CANCEL, PARKING)) == "model"
    assert route(question("Never mind, I won't cancel", CANCEL, PARKING)) == "model"


def test_a_topic_is_no_yes_or_no_after_an_invitation_to_ask(route):
    assert route(question("Is there parking?", "no", PARKING, asked="Done. Anything else?")) == 1
    assert route(question("Is there parking?", "no", PARKING, asked="Shall I book it?")) == "model"
    assert route(question("Is there parking?", "is angry", PARKING, asked="Anything else?")) == "model"


@pytest.mark.parametrize(
    ("message", "choice"), [("Is it far?", None), ("Why not?", 0), ("Is it free? Good", 0)]
)
def test_a_question_back_is_not_a_yes(message, choice):
    asked = question(message, "yes", "no", asked="Shall I book it?")
    assert understand(asked, "Yes", embedder=WordEmbedder())[0].choice == choice


@pytest.mark.parametrize(
    "message",
    [
        *("when should I cancel?", "not sure why I'd cancel", "why not cancel?", "why don't we cancel?"),
        *("please don't cancel", "please don’t cancel", "DONT CANCEL", "do not cancel", "no need to cancel"),
        *("I never said cancel", "I won't cancel", "cancel? no way", "I'd rather stay than cancel"),
        *("anything but cancel", "I'd hate to cancel", "I was going to cancel", "I can't see myself cancel"),
        *("maybe cancel", "I might cancel", "not sure, cancel?", "should I cancel?", "what if I cancel"),
        *(
            "how much to cancel?",
            "I already did cancel",
            "cancel isn't needed",
            "bitte cancel nicht ausführen",
        ),
    ],
)
def test_refusal_and_doubt_go_to_the_language_model(route, message):
    assert route(question(message, CANCEL, PARKING)) == "model"
    assert route(question(message, *ASIDES)) == "model"


@pytest.mark.parametrize(
    "asked",
    [
        question("cancel my table", BOOK, PARKING),
        question("my card isn't stolen", "reports a stolen card", PARKING),
        question("I can't accept the offer", "wants to accept the offer", PARKING),
        question("my refund came", "says their refund has not come", PARKING),
        question("cancel it", "doesn't want to cancel", PARKING),
        question("Sydney is the correct answer", "the answer is correct", PARKING),
        question("damned parking", PARKING, "user is angry"),
        question("2 years", "has more than 5 years", PARKING),
        question("I sold my car", "has a car", PARKING, asked="Thanks. Do you have a car?"),
        question("Is there parking?", CANCEL, PARKING, question="What did the user forget to mention?"),
        question("parking " * 100, CANCEL, PARKING),
        question("sounds lovely", BOOK, PARKING, asked="Shall we?"),
        question("yes please", *ASIDES, asked="Shall I cancel?"),
    ],
    ids=lambda asked: asked.exchange[-1].content[:30],
)
def test_likeness_is_not_trusted_where_it_misleads(route, asked):
    assert route(asked) == "model"


def test_a_thought_is_not_routed_by_likeness(route):
    asked = question("hello", CANCEL, PARKING, asked="Is there parking?")
    assert route(replace(asked, exchange=asked.exchange[:1])) == "model"


def test_a_message_far_from_every_interjection_needs_no_language_model(route):
    message = "I studied organic chemistry in Leeds"
    assert route(question(message, *ASIDES)) is None
    assert route(question(message, *ASIDES, allow_none=False)) == "model"
    assert route(question(message, *ASIDES, Option("c", "is angry", is_interjection=True))) == "model"


@pytest.mark.parametrize(("confidence", "choice"), [(0.5, None), (0.99, 0), (None, 0)])
def test_an_unsure_guess_at_an_unlike_option_is_none_of_these(confidence, choice):
    asked = question("who sells good used pianos nearby", CANCEL, "has a problem")
    assert understand(asked, "A", embedder=WordEmbedder(), confidence=confidence)[0].choice == choice


@pytest.mark.real_model
def test_two_models_of_meaning_overrule_a_sure_guess_at_an_unlike_option():
    asked = question("who sells good used pianos nearby", CANCEL, "is angry")
    assert understand(asked, "A", embedder=Embedder(), confidence=0.99)[0].choice is None


@pytest.mark.real_model
def test_a_question_in_other_words_still_interrupts():
    aside = Option("parking", "asks about parking", is_interjection=True)
    asked = question("where would a visitor leave a car?", aside, "is angry")
    assert understand(asked, "A", embedder=Embedder())[0].choice == 0


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("message", "is_english"),
    [("What fertiliser is best for orchids?", True), ("Was kostet die Behandlung bei Ihnen?", False)],
)
def test_rare_words_do_not_make_a_short_message_foreign(message, is_english):
    assert asyncio.run(Embedder().can_read(message)) == is_english


@pytest.mark.parametrize(
    ("message", "choice"),
    [("I need a refund", None), ("I can't remember my password", None), ("I need a person", 0)],
)
def test_a_short_request_or_trouble_is_not_taken_for_an_unlike_interjection(message, choice):
    asked = question(message, Option("a", "asks for a person", is_interjection=True), "is angry")
    assert understand(asked, "A", embedder=WordEmbedder())[0].choice == choice


def test_even_a_sure_model_cannot_take_an_unlike_interjection():
    message = "tell Sam that the parking office shuts at noon every Friday during term time"
    asked = question(message, Option("a", "wants parking permits", is_interjection=True))
    found, model = understand(asked, "A", embedder=WordEmbedder(), confidence=0.99)
    assert (found.choice, len(model.requests)) == (None, 1)


def test_the_model_chooses_between_the_options_that_are_close():
    asked = question("refund status", "refund", PARKING, "status")
    found, model = understand(asked, "C", embedder=WordEmbedder())
    assert (found.choice, model.requests[0].choices) == (2, ['"refund"', '"status"'])


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("message", "method"),
    [
        ("quiero cancelar mi cita", "similarity"),
        ("Ich möchte meinen Termin absagen", "similarity"),
        ("no quiero cancelar mi cita", "model"),
        ("quizás quiero cancelar la cita", "model"),
        ("je ne veux pas annuler le rendez-vous", "model"),
        ("lütfen randevumu iptal etmeyin", "model"),
        ("请不要取消预约", "model"),
    ],
)
def test_a_sheet_in_another_language(message, method):
    asked = question(message, "quiere cancelar la cita", "pregunta por el aparcamiento")
    found, _ = understand(asked, "A", embedder=Embedder(MULTILINGUAL))
    assert (found.choice, found.method) == (0, method)


@pytest.mark.real_model
def test_a_judgement_is_recognised_in_another_language():
    asked = question(
        "quiero decir que la respuesta correcta es Sídney", "la respuesta es correcta", "pide una pista"
    )
    assert understand(asked, "A", embedder=Embedder(MULTILINGUAL))[0].method == "model"


def test_the_model_is_not_offered_a_specific_option_that_is_far_off():
    asked = question(
        "where do visitors find parking around here", PARKING, CANCEL, "has a problem", "is angry"
    )
    _, model = understand(asked, "A", embedder=WordEmbedder())
    offered = [PARKING, "has a problem", "is angry", "None of these"]
    assert model.requests[0].choices == [f'"{each}"' for each in offered]


@pytest.mark.parametrize("message", ["the second one", "I don't want parking at all today"])
def test_the_model_is_offered_everything_when_likeness_means_little(message):
    _, model = understand(question(message, PARKING, CANCEL), "A", embedder=WordEmbedder())
    assert len(model.requests[0].choices) == 3


@pytest.mark.parametrize(
    ("message", "choice"),
    [
        ("I built a billing system for a bank", None),
        ("where would a visitor find parking?", 0),
        ("parking", 0),
    ],
)
def test_a_statement_is_not_taken_for_a_question_that_interrupts(message, choice):
    aside = Option("parking", "asks about parking", is_interjection=True)
    assert understand(question(message, aside, "is angry"), "A", embedder=WordEmbedder())[0].choice == choice


def test_a_larger_model_is_asked_only_when_the_small_one_is_unsure():
    class KnowsCars(WordEmbedder):
        async def embed(self, texts):
            return await super().embed([text.replace("car", "parking") for text in texts])

    class WithLarger(WordEmbedder):
        large = KnowsCars()

        async def larger(self):
            return self.large

    assert understand(question("parking?", CANCEL, PARKING), embedder=WithLarger())[0].choice == 1
    assert WithLarger.large.embedded == []
    found, _ = understand(question("my car", CANCEL, PARKING), embedder=WithLarger())
    assert (found.choice, found.method) == (1, "similarity")


def test_an_answer_that_touches_on_an_interjection_does_not_take_it(route):
    asked = "What was your last job?"
    assert route(question("Seven years designing stadium parking garages", *ASIDES, asked=asked)) == "model"
    assert route(question("Where is your nearest visitor parking?", *ASIDES, asked=asked)) == 1


@pytest.mark.parametrize(
    ("role", "choices"),
    [("ahead", [BOOK]), ("asked", [BOOK, "None of these"]), ("earlier", [BOOK, "None of these"])],
)
def test_a_model_that_reads_answers_is_kept_to_the_likely_options(role, choices):
    day = Field("day", role, "Which day?", "text", {"type": "string"})
    asked = question("book a table on Friday", BOOK, "needs nothing more", fields=[day])
    found, model = understand(asked, f'{{"choice": "{BOOK}", "day": "Friday"}}', embedder=WordEmbedder())
    assert model.requests[0].schema["properties"]["choice"]["enum"] == choices
    assert (found.choice, found.values) == (0, {"day": "Friday"})


WITHDRAW = Option("a", "wants to withdraw the application", is_interjection=True)


@pytest.mark.parametrize(
    ("message", "may_be_none"),
    [("I want to withdraw my application", False), ("how long would an application take to read", True)],
)
def test_a_clear_topic_beside_judgements_cannot_be_none_of_these(message, may_be_none):
    asked = question(message, "yes, is ready", "no, not now", WITHDRAW, asked="Is now a good time?")
    found, model = understand(asked, "C", embedder=WordEmbedder())
    assert '"no, not now"' in model.requests[0].choices
    assert ('"None of these"' in model.requests[0].choices, found.choice) == (may_be_none, 2)


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("message", "method"),
    [("refund", "similarity"), ("I want a refund", "similarity"), ("quiero un reembolso", "model")],
)
def test_a_word_of_the_sheets_own_is_not_taken_for_a_foreign_one(message, method):
    found, _ = understand(question(message, "wants a refund", PARKING), "A", embedder=Embedder())
    assert (found.choice, found.method) == (0, method)
