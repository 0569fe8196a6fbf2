"""Several of, ranges, money, lookup and typed options, in a conversation."""

import json
from datetime import date, time

import pytest

from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.language.parsers import lookup
from autograms_sheet.runtime.result import buttons_for
from tests.llm.stand_in import StandIn

TENANTS = "| postcode | name |\n| LS1 4AB | Ann |\n| ZX9 8QQ | Bo |"


def asking(cell, rule="v is None"):
    return f"""
        | name | action | instruction | transitions | conditions | save as | type   |
        |      | ask    | Which?      | held, other | {rule}     | v       | {cell} |
        | held | end    | Held.       |             |            |         |        |
        | other| end    | Other.      |             |            |         |        |
    """


@pytest.mark.parametrize(
    ("cell", "message", "rule", "saved"),
    [
        ("one of: 1, 2, 3", "two", "v + v == 4", 2),
        ("one of: 1, 2, more", "more", 'v == "more"', "more"),
        ("one of: £1,000, £2,500", "2500", "v > 2000", 2500),
        ("one of: 9:30, 7 pm", "19:00", "v > time(12, 0)", time(19)),
        ("one of: 5 Jan 2031, 6 Jan 2031", "5 Jan 2031", "v.day == 5", date(2031, 1, 5)),
        ("one of: 007, 010", "007", "v != 0", "007"),
        ("one of: 1.1, 1.10", "1.10", "v != 0", "1.10"),
        ("several of: 1, 2, 3", "3 and 1", "sum(v) == 4", [1, 3]),
        ("one of: 1, 2, 3", "1", 'v == "1" and v == 1', 1),
        ("one of: 9:30, 7 pm", "19:00", 'v == "7 pm"', "7 pm"),
        ("one of: 1, 2", "1", '{"1": 5}[v] == 5', "1"),
        ("one of: 1, 2, 3", "1", '"Room " + v == "Room 1"', "1"),
    ],
)
def test_options_are_saved_as_what_they_are_unless_the_sheet_uses_them_as_text(
    chat, cell, message, rule, saved
):
    talk = chat(asking(cell, rule)).send(message)
    assert (talk.reply, talk.variables["v"]) == ("Held.", saved)


def test_options_that_are_used_both_as_text_and_as_numbers_get_a_warning(problems):
    flow = asking("one of: 5%, 10%", 'v == "5%" or v > 0.07')
    assert [each[:3] for each in problems(flow)] == [("warning", "never-equal", "E2")]


def test_a_guess_is_put_to_the_user(chat):
    def guessed():
        talk = chat(asking("one of: Decaf coffee, Tea")).send("coffee")
        assert (talk.reply, talk.buttons, talk.variables) == ("Do you mean Decaf coffee?", ["Yes", "No"], {})
        talk.state = load_state(dump_state(talk.state))
        return talk

    assert guessed().send("yes").variables == {"v": "Decaf coffee"}
    assert guessed().send("tea").variables == {"v": "Tea"}
    assert guessed().send("no").reply == "Please choose Decaf coffee or Tea.\n\nWhich?"


@pytest.mark.parametrize(
    ("cell", "asks", "buttons"),
    [
        ("several of: a, b", {"type": "several of", "options": ["a", "b"]}, ["a", "b"]),
        ("1 to 3", {"type": "integer", "min": 1, "max": 3}, ["1", "2", "3"]),
        ("1 to 99", {"type": "integer", "min": 1, "max": 99}, []),
        ("money: EUR", {"type": "money", "currency": "EUR"}, []),
        ("date", {"type": "date"}, []),
        ("lookup: Tenants.postcode", {"type": "text"}, []),
    ],
)
def test_a_turn_says_what_it_asks_for(chat, cell, asks, buttons):
    talk = chat(asking(cell), Tenants=TENANTS)
    assert (talk.asks, talk.buttons, buttons_for(talk.interpreter, talk.state)) == (asks, buttons, buttons)


def test_the_terminal_says_that_several_may_be_chosen(command, sheet_file, script_file):
    ran = command("chat", sheet_file(asking("several of: tea, milk")), "--model", script_file(), say=["2"])
    assert ("(several of: 1. tea | 2. milk)" in ran.err, "Other." in ran.out) == (True, True)


def test_a_lookup_is_found_in_a_sentence_and_its_column_reaches_no_model(chat):
    flow = """
        | action | instruction | save as  | type                     |
        | ask    | Postcode?   | postcode | lookup: Tenants.postcode |
        | ask    | Rooms?      | rooms    | integer                  |
    """
    talk = chat(flow, Tenants=TENANTS).send("it is in Leeds", generations=[{"postcode": "ZX9 8QQ"}])
    assert (talk.reply.startswith("Sorry, I cannot find that."), talk.variables) == (True, {})
    assert talk.send("my postcode is ls14ab").variables == {"postcode": "LS1 4AB"}
    talk.send("sorry, it is LS1 9ZZ", generations=[{"postcode": "LS1 9ZZ"}])
    assert (talk.reply.startswith("Sorry, I cannot find that."), talk.variables) == (
        True,
        {"postcode": "LS1 4AB"},
    )
    assert talk.model.questions and "ZX9" not in repr(talk.model.questions)


def test_a_lookup_reads_its_column_once(chat, monkeypatch):
    table = "\n".join(["| id |", *(f"| A{number} |" for number in range(500))])
    talk, keyed, key = chat(asking("lookup: Ids.id"), Ids=table).send("b1"), [], lookup._key
    monkeypatch.setattr(lookup, "_key", lambda text: keyed.append(text) or key(text))
    assert talk.send("a 499").variables == {"v": "A499"}
    assert 0 < len(keyed) < 10


def test_money_is_exact_and_is_read_back_in_the_locales_way(chat):
    flow = """
        | action | instruction          | save as | type  |
        | ask    | Price?               | price   | money |
        | python | total = price * 3    |         |       |
        | review | total                |         |       |
    """
    talk = chat(flow, settings={"locale": "de-DE"}).send("4,35 €")
    assert (talk.variables["total"], "- total: 13,05\xa0€" in talk.reply) == (13.05, True)


@pytest.mark.parametrize(
    ("cell", "message", "reported", "reply"),
    [
        ("several of: tea, milk", "tea and some beer", ["tea"], "Do you mean just tea?"),
        (
            "one of: Decaf coffee, Tea",
            "I would love a coffee now",
            "Decaf coffee",
            "Do you mean Decaf coffee?",
        ),
        ("one of: बेटा, माँ", "वह मेरी बेटी है", "बेटा", "Please choose"),
        ("1 to 5", "I give it a solid 7", 5, "Please give a whole number"),
        ("money: GBP", "I can spend 20 dollars there", 20, "Please give the amount in British"),
        ("money: GBP", "I can spend 20 quid there", 20, "Other."),
        ("lookup: Tenants.postcode", "it is the one in Leeds", "LS1 4AB", "Sorry, I cannot find"),
    ],
)
def test_a_language_model_is_held_to_the_users_words(command, sheet_file, cell, message, reported, reply):
    path = sheet_file(asking(cell), Tenants=TENANTS, settings={"built-in replies": "no"})
    with StandIn(json.dumps({"v": reported})) as server:
        ran = command("chat", path, "--json", "--model", "m", "--base-url", server.url, say=[message])
    assert ran.lines[1]["reply"].startswith(reply)
    assert "LS1" not in json.dumps(server.requests)
