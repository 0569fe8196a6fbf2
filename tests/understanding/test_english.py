import pytest

from autograms_sheet.understanding.english import is_english_sheet, is_foreign


@pytest.mark.parametrize("language", ["en", "EN-gb", "en_US", " English ", "British English"])
def test_english_is_known_by_any_of_its_names(language):
    assert is_english_sheet(language, ["hola"])


@pytest.mark.parametrize("language", ["es", "Spanish", "French", "Bengali", "日本語"])
def test_any_other_name_is_not_english(language):
    assert not is_english_sheet(language, ["hello"])


@pytest.mark.parametrize(
    ("cells", "is_english"),
    [
        (["Hi! How can I help?", "wants to reschedule", "asks about Dr Okonkwo's café"], True),
        ([], True),
        (["¡Hola! ¿En qué puedo ayudarle?", "quiere reservar una mesa"], False),
        (["Bonjour, comment puis-je vous aider ?", "veut annuler sa réservation"], False),
        (["Hallo, wie kann ich helfen?", "möchte einen Tisch buchen"], False),
        (["你好，需要什么帮助？", "想要退款"], False),
    ],
)
def test_the_sheets_text_tells_its_language(cells, is_english):
    assert is_english_sheet("", cells) == is_english


@pytest.mark.parametrize(
    "message",
    ["Quiero cancelar mi reserva", "ich habe mein Passwort vergessen", "je voudrais annuler", "我要退款", "хочу отменить"],
)  # fmt: skip
def test_a_message_in_another_language_is_foreign(message):
    assert is_foreign(message)


@pytest.mark.parametrize(
    "message",
    [
        *("What fertiliser suits orchids?", "vidoes and the forum", "Siddharth Raghunathan", "ls1 4ab", "refnud"),
        *("zoë.brontë@example.com", "I'm Íñigo Etxeberria", "tues pls", "👍", ""),
    ],
)  # fmt: skip
def test_names_slips_and_rare_words_are_not_foreign(message):
    assert not is_foreign(message)
