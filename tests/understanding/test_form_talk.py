"""Messy answers to a form, read by the real reader."""

import pytest

from autograms_sheet import load

FORM = """
    | action | instruction                  | save as  | type                          | valid if    | invalid message |
    | ask    | What is your postcode?       | postcode | lookup: Tenants.postcode      |             |                 |
    | ask    | Which drinks would you like? | drinks   | several of: tea, coffee, milk |             |                 |
    | ask    | What is your budget?         | budget   | money: GBP                    | budget >= 5 | Too little.     |
    | ask    | What could be better?        | comment  | text                          |             |                 |
    | review |                              |          |                               |             |                 |
"""


@pytest.mark.parametrize(
    ("messages", "name", "saved", "reply"),
    [
        (["LS1 4AB, and I'd like tea and milk"], "drinks", ["tea", "milk"], "What is your budget?"),
        (["ls14ab", "I fancy tea and milk today"], "drinks", ["tea", "milk"], "What is your budget?"),
        (["ls14ab", "I'm allergic to milk"], "drinks", None, "Please choose any"),
        (
            ["ls14ab", "tea", "actually I want coffee as well", "yes"],
            "drinks",
            ["tea", "coffee"],
            "I have changed",
        ),
        (
            ["ls14ab", "tea", "I can spend about 20 dollars"],
            "budget",
            None,
            "Please give the amount in British",
        ),
        (["ls14ab", "tea", "10", "actually my budget is £2"], "budget", 10, "Too little."),
        (
            ["ls14ab", "tea", "10", "the coffee was too cold last time"],
            "drinks",
            ["tea"],
            "Here is what I have",
        ),
    ],
)
def test_a_form_is_filled_in(sheet_file, tmp_path, monkeypatch, messages, name, saved, reply):
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path))
    with load(sheet_file(FORM, Tenants="| postcode |\n| LS1 4AB |"), "local") as agent:
        session = agent.start()
        turn = [session.send(message) for message in messages][-1]
    assert (turn.variables.get(name), turn.reply[: len(reply)], turn.model_calls) == (saved, reply, 0)
