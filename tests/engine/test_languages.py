"""One sheet, several languages. No model is at hand: a request to one would fail the test."""

import pytest

from autograms_sheet import GraphBuilder, load
from autograms_sheet.engine.dialogue.filled_in import link_of
from autograms_sheet.engine.state import State
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.phrases import CATALOGUED, Phrases
from autograms_sheet.runtime.result import buttons_for
from autograms_sheet.tasks.classify.likeness import Likeness
from autograms_sheet.tasks.classify.setup import Setup
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.tasks.writing import build_request
from tests.tasks.classify_parts import QueuedModel, WordEmbedder

FORM = """
    | action | instruction           | instruction (es)         | save as | save as (es) | type               | type (es)   | optional |
    | ask    | Which drink?          | ¿Qué bebida?             | drink   | bebida       | one of: Tea, Juice | Té, Zumo    |          |
    | ask    | When?                 | ¿Cuándo?                 | day     | día          | date               |             | yes      |
    | ask    | Your name?            | ¿Su nombre?              | who     | nombre       | text               |             |          |
    | review |                       |                          |         |              |                    |             |          |
    | end    | {{ drink }}, $who.    | {{ drink }} para $who{% if drink == "Tea" %}, caliente{% endif %}. | | |  |             |          |
"""
PLAIN = """
    | action | instruction | save as | type    |
    | ask    | How many?   | guests  | integer |
    | ask    | Happy?      | happy   | yes/no  |
"""
DESK = """
    | name   | action     | instruction | instruction (es) | transitions | conditions       | conditions (es)    |
    | hello  | chat_exact | Yes?        | ¿Sí?             | refund      | wants a refund   | quiere reembolso   |
    |        |            |             |                  | late        | order is late    | pedido con retraso |
    | refund | chat_exact | Refund.     | Reembolso.       | hello       |                  |                    |
    | late   | chat_exact | Late.       | Retraso.         | hello       |                  |                    |
"""


def no_language_model():
    model = PromptedModel(QueuedModel(), Setup(True, is_english=lambda: False, is_at_hand=lambda: False))
    model._classifier._likenesses = {False: Likeness(WordEmbedder())}
    return model


@pytest.fixture
def opened(agent):
    def start(flow, language=None, browser=(), model=None, generations=(), **tabs):
        talk = agent(flow, model, **tabs)
        link = link_of(talk.interpreter.graph, {"language": language}, browser=browser)
        return talk.take(talk.interpreter.start(State(link=link)), generations=generations)

    return start


def buttons(talk):
    return buttons_for(talk.interpreter, talk.state)


def test_a_form_is_all_in_spanish_and_saves_the_first_language(opened):
    talk = opened(FORM, "es", model=no_language_model())
    assert (talk.reply, buttons(talk)) == ("¿Qué bebida?", ["Té", "Zumo"])
    assert talk.send("cerveza").reply == "Por favor, elija Té o Zumo.\n\n¿Qué bebida?"
    assert buttons(talk.send("te")) == ["Omitir"]
    assert talk.send("31/02/2031").reply.startswith("Esa fecha no existe")
    talk.state = load_state(dump_state(talk.send("03/04/2031").state))
    assert talk.send("Juice").reply == (
        "Esto es lo que tengo:\n- bebida: Té\n- día: 3 de abril de 2031\n- nombre: Juice\n\n¿Es correcto?"
    )
    assert buttons(talk) == ["Sí", "No"]
    assert buttons(talk.send("No")) == ["Bebida", "Día", "Nombre"]
    talk.send("Día").send("Omitir")
    assert talk.send("Sí").reply == "Té para Juice, caliente."
    assert talk.variables == {"language": "es", "drink": "Tea", "day": None, "who": "Juice"}


@pytest.mark.parametrize(
    ("link", "browser", "message", "language"),
    [
        ("Español", ["en"], "the tea please", "es"),
        ("en", ["es"], "quiero un té", "en"),
        ("tlh", ["ja", "es-MX"], "tea", "es"),
        (None, ["en-GB"], "quiero un té", "en"),
        (None, ["ja"], "quiero un té", "es"),
        (None, [], "tea", "en"),
    ],
)
def test_the_link_comes_before_the_browser_and_that_before_the_message(
    opened, link, browser, message, language
):
    flow = "| action | instruction | instruction (es) |\n| chat_exact | Hi. | Hola. |\n| end | In $language. | En $language. |"
    assert opened(flow, link, browser).send(message).reply == {"es": "En es.", "en": "In en."}[language]


def test_a_value_in_a_sentence_is_confirmed_unless_it_is_an_option(opened):
    talk = opened(FORM, "es", model=no_language_model())
    assert talk.send("no quiero zumo").reply == "¿Quiere decir zumo?"
    assert talk.send("No").send("quiero un té").variables["drink"] == "Tea"
    assert talk.send("quiero ir el 3 de marzo de 2031").reply == "¿Quiere decir el 3 de marzo de 2031?"
    assert talk.send("Sí").variables["day"].isoformat() == "2031-03-03"
    assert "guests" not in opened(PLAIN, "es", model=no_language_model()).send("tengo una pregunta").variables


def test_only_the_first_message_counts(opened):
    talk = opened(FORM).send("tea").send("skip").send("José quiere")
    assert talk.reply.startswith("Here is what I have")


def test_a_row_may_set_the_language_and_a_link_passes_it(opened):
    flow = """
        | action | instruction | instruction (es) | save as  | type                     |
        | ask    | Language?   | ¿Idioma?         | language | one of: English, Español |
        | ask    | Happy?      | ¿Feliz?          | happy    | yes/no                   |
    """
    assert opened(flow, browser=["es"]).send("English").reply == "Happy?"
    assert buttons(opened(flow).send("Español")) == ["Sí", "No"]
    assert opened(flow, "es").reply == "¿Feliz?"


def test_a_sheet_in_one_language_keeps_to_it(opened):
    assert buttons(talk := opened(PLAIN, browser=["es"]).send("2")) == ["Yes", "No"]
    assert talk.variables == {"guests": 2}
    assert buttons(opened(PLAIN, "es", settings={"language": "German"}).send("2")) == ["Ja", "Nein"]
    assert buttons(opened(PLAIN, settings={"locale": "de-DE"}).send("2")) == ["Yes", "No"]
    own = PLAIN.replace("guests ", "language").replace("integer", "text")
    assert buttons(opened(own, "fr").send("Spanish")) == ["Yes", "No"]
    assert buttons(opened(PLAIN, "fr").send("2")) == ["Oui", "Non"]


def test_an_arabic_sheet_needs_no_setting(opened):
    talk = opened(PLAIN.replace("How many?", "كم عدد الضيوف؟").replace("Happy?", "هل أنت سعيد؟"))
    assert talk.send("٢٫٥").reply == "يرجى إدخال عدد صحيح.\n\nكم عدد الضيوف؟"
    assert talk.send("٢").send(buttons(talk)[0]).variables == {"guests": 2, "happy": True}


@pytest.mark.parametrize("language", CATALOGUED[1:])
def test_talk_works_with_no_language_model(opened, language):
    say, talk = Phrases(language), opened(PLAIN, language, model=no_language_model()).send("2")
    command = {words.split(" /")[0]: say(words).split(" /")[0] for words in say.by_english}
    assert talk.send(command["repeat"]).reply == "Happy?"
    assert talk.send(command["why"]).reply.startswith(say("I ask so that I can help you properly."))
    assert talk.send(command["skip"]).reply.startswith(say("Sorry, I need an answer to this to go on."))
    assert talk.send(command["go back"]).reply == "How many?"
    talk.send("3").send(command["start over"]).send(buttons(talk)[0])
    assert (talk.reply, talk.variables) == ("How many?", {"language": language})
    assert not talk.send(command["stop"]).send(buttons(talk)[1]).done
    assert talk.send(command["stop"]).send(buttons(talk)[0]).done


def test_a_branch_is_taken_or_asked_about_in_the_visitors_words(opened):
    talk = opened(DESK, "es", model=no_language_model())
    assert talk.send("un reembolso").reply == "Reembolso."
    talk.send("vale").send("no quiero reembolso")
    assert buttons(talk) == ["Quiere reembolso", "Otra cosa"]


def test_a_translation_can_be_edited_under_a_waiting_conversation(opened, agent):
    def go_on(talk, flow):
        edited = agent(flow, no_language_model())
        edited.state = load_state(dump_state(talk.state))
        return edited

    asked = opened(DESK, "es", model=no_language_model()).send("no quiero reembolso")
    assert go_on(asked, DESK.replace("quiere reembolso", "pide su dinero")).send("1").reply == "Reembolso."
    waiting = opened(FORM, "es")
    assert go_on(waiting, FORM.replace("¿Qué bebida?", "¿Qué toma?")).send("Zumo").reply == "¿Cuándo?"
    assert "drink" not in go_on(waiting, FORM.replace("Zumo", "Jugo")).send("Zumo").variables
    assert go_on(waiting, FORM.replace("(es)", "(old)")).send("Juice").reply == "When?"


def test_a_tables_columns_are_translated_where_they_are_shown(opened):
    flow = """
        | action | instruction         | instruction::French (fr) | save as | type                    |
        | ask    | Which?              | Lesquels ?               | picked  | several of: Items.label |
        | end    | {{ picked }}        | $picked. {{ Items[0].tip }} |      |                         |
    """
    items = """
        | label | label (fr) | tip   | tip (fr) |
        | Bread | Pain       | Warm. | Chaud.   |
        | Pain  | Douleur    |       |          |
        | Jam   |            |       |          |
    """
    talk = opened(flow, "fr", Items=items)
    assert buttons(talk) == ["Pain", "Douleur", "Jam"]
    assert talk.send("Pain\nDouleur").reply == "Pain et Douleur. Chaud."
    assert talk.variables["picked"] == ["Bread", "Pain"]


@pytest.mark.parametrize(
    ("locale", "language", "slots", "said"),
    [
        ("", None, ["9:00", "16:00"], "16:00, 2031-04-03"),
        ("en-US", None, ["9:00 AM", "4:00 PM"], "4:00 PM, April 3, 2031"),
        ("en-US", "de", ["09:00", "16:00"], "16:00, 3. April 2031"),
    ],
)
def test_dates_and_times_follow_the_locale_only_where_people_read_them(opened, locale, language, slots, said):
    flow = """
        | action | instruction                                     | save as | type                |
        | ask    | When?                                           | slot    | one of: 9:00, 16:00 |
        | ask    | Which day?                                      | day     | date                |
        | python | key = "$day $slot"                              |         |                     |
        | end    | {{ slot }}, {{ day }} https://x.example/?d=$day |         |                     |
    """
    talk = opened(flow, language, settings={"locale": locale})
    assert buttons(talk) == slots
    assert talk.send(slots[1]).send("2031-04-03").reply == f"{said} https://x.example/?d=2031-04-03"
    assert talk.variables["key"] == "2031-04-03 16:00"


def test_money_keeps_the_sheets_currency(opened):
    flow = "| action | instruction | instruction (de) | save as | type |\n| ask | Cost? | Preis? | cost | money |\n| end | $cost | | | |"
    talk = opened(flow, "de", settings={"locale": "en-GB"})
    assert talk.send("5 €").reply.startswith("Bitte geben Sie den Betrag in Britische Pfund an.")
    assert talk.send("1.250,50").reply == "1.250,50\xa0£"


def test_the_phrases_tab_rewords_and_supplies_a_language(opened):
    flow = "| action | instruction | instruction (cy) | save as | type | optional |\n| ask | Happy? | Hapus? | happy | yes/no | yes |\n| ask | More? | Mwy? | more | yes/no | |"
    phrases = """
        | phrase                   | wording         | wording (cy) |
        | Yes                      | You bet         | Ydw          |
        | Skip                     |                 | Hepgor       |
        | Please answer yes or no. | A yes, or a no? |              |
    """
    talk = opened(flow, Phrases=phrases)
    assert buttons(talk) == ["You bet", "No", "Skip"]
    assert talk.send("You bet").variables["happy"] is True
    assert opened(flow, "cy", Phrases=phrases).send("Hepgor").send("Ydw").variables["more"] is True


def test_settings_are_translated_and_a_model_is_told_the_language(opened):
    flow = "| action | instruction | save as | type |\n| thought | Plan. | | |\n| chat | Greet them. | n | integer |"
    settings = """
        | setting       | value       | value (fr)            |
        | system prompt | Be kind.    | Sois gentil. $language |
        | retry message | Once more?  | Encore ?              |
    """
    talk = opened(flow, "fr", generations=["Hm.", "Salut"], Settings=settings)
    thought, reply = (build_request(task, 4000)[0].messages for task in talk.model.writings)
    assert reply[0].content == "Sois gentil. fr"
    assert reply[-1].content.endswith("Write it in French.]") and "French" not in thought[-1].content
    assert talk.send("2,5", generations=["Salut"]).reply.startswith("Encore ?")


def test_a_program_can_build_and_choose_a_language(script_file):
    builder = GraphBuilder()
    builder.add_node(
        "hi",
        "ask",
        "Size?",
        save_as="size",
        type="one of: big, small",
        instruction_fr="Taille ?",
        **{"type (fr)": "grand, petit"},
    )
    with load(builder, script_file()) as agent:
        session = agent.start({"language": "French"})
        assert session.send("petit").variables == {"language": "fr", "size": "small"}


def test_a_slot_shown_without_its_zero_is_still_the_morning(opened):
    flow = "| action | instruction | save as | type |\n| ask | When? | slot | one of: 09:00, 16:00 |"
    talk = opened(flow, "es")
    assert buttons(talk) == ["9:00", "16:00"]
    assert "slot" not in talk.send("21:00").variables
