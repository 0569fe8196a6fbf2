"""What each step of a Python agent does, from the file and from its workbook."""

import pytest

from autograms_sheet import RunError
from tests.conftest import Chat


def test_the_model_writes_thinks_and_follows_the_prompt(talk):
    chat = talk(
        """
        ROLE = "a tutor"

        @autograms_function()
        def chatbot():
            set_system_prompt(f"You are {ROLE}.")
            append_system_prompt("Be brief.")
            plan = thought("Plan a lesson.")
            secret = silent_thought("Pick a number.")
            answer = reply_instruction(f"Teach {plan}.", temperature=0.5)
            reply_suffix(f"Was it {secret}, or {answer}, or {extract_last_user_reply()}?")
        """,
        generations=["halves", "seven", "A half is..."],
    )
    task = chat.model.writings[-1]
    assert (chat.reply, task.instruction, task.temperature) == ("A half is...", "Teach halves.", 0.5)
    assert task.system_prompt == "You are a tutor.\nBe brief."
    assert [message.content for message in task.history] == ["Plan a lesson.\nhalves"]
    assert chat.send("two", generations=["Hm."]).reply == "Was it seven, or two, or two?"
    assert chat.send("bye").done


@pytest.mark.parametrize(
    ("scope", "shown_inside", "shown_after"),
    [("global", True, True), ("normal", True, False), ("local", False, False)],
)
def test_conv_scope_says_how_much_of_the_conversation_a_function_shares(
    talk, scope, shown_inside, shown_after
):
    chat = talk(f"""
        @autograms_function(conv_scope="{scope}")
        def inner():
            reply_instruction("Speak.")

        @autograms_function()
        def chatbot():
            reply("outer")
            inner()
            reply_instruction("Go on.")
    """)
    chat.send("a", generations=["inner"]).send("b", generations=["after"])
    inside, after = ([message.content for message in task.history] for task in chat.model.writings)
    assert ("outer" in inside, "inner" in after) == (shown_inside, shown_after)


def test_choices_may_be_worked_out_while_the_agent_runs(talk):
    chat = talk("""
        @autograms_function()
        def chatbot():
            dishes = reply("Name some dishes.").split()
            reply(dishes[multiple_choice("Which is sweet?", dishes)])
    """)
    assert chat.send("soup cake", generations=["cake"]).reply == "cake"


def test_a_choice_is_always_words_for_the_model(talk):
    chat = talk(
        """
        @autograms_function()
        def chatbot():
            age = 3
            reply(multiple_choice("Which?", ["age > 2", 'says "hi"; twice', "otherwise"]) + age)
    """,
        decisions=[2],
    )
    assert chat.reply == "5"
    assert [option.condition for option in chat.model.questions[0].options] == [
        "age > 2",
        "says 'hi'; twice",
        "otherwise",
    ]


JUMPS = """
    @autograms_function()
    def pay():
        if reply("Card?") == "menu":
            RETURNTO("menu")
        return "paid"

    @autograms_function()
    def order():
        return pay().upper()

    @autograms_function()
    def chatbot():
        visits = 0
        location("menu")
        visits += 1
        reply(f"Menu {visits}")
        TRANSITION("What now?", {"to order": "order", "to leave": "end", "unsure": "menu"})
        reply(order(ADDRESS="order"))
        GOTO(destination="menu")
        location(ADDRESS="end")
        EXIT({"reply": f"Bye after {visits}."})
"""


def test_jumps_go_to_addresses_here_and_in_callers(talk):
    chat = talk(JUMPS)
    assert chat.send("eh", ["menu"]).reply == "Menu 2"
    assert chat.send("food", ["order"]).reply == "Card?"
    assert chat.send("menu").reply == "Menu 3"
    assert chat.send("food", ["order"]).send("visa").reply == "PAID"
    assert chat.send("ok").reply == "Menu 4"
    assert (chat.send("bye", ["end"]).reply, chat.done) == ("Bye after 4.", True)


def test_goto_may_take_a_variable_but_only_names_an_address(talk):
    chat = talk("""
        @autograms_function()
        def chatbot():
            GOTO(reply("Where?"))
            reply("In A", ADDRESS="a")
            reply("In B", ADDRESS="b")
    """)
    with pytest.raises(RunError, match="no ADDRESS 'quit'"):
        chat.send("quit")
    assert chat.send("b").reply == "In B"


def test_a_root_that_calls_itself_or_returns_a_value_still_talks(talk):
    chat = talk("""
        @autograms_function()
        def chatbot(round=1):
            if reply(f"Round {round}") == "again":
                chatbot(round + 1)
            return round
    """)
    assert chat.send("again").reply == "Round 2"
    assert chat.send("stop").done


def test_every_kind_of_parameter(graph_of):
    chat = Chat(
        graph_of("""
        @autograms_function()
        def gather(a, /, b=2, *rest, c=(3,), **others):
            return [a, b, rest, c, others]

        @autograms_function()
        def main(n=1):
            return gather(n), gather(1, 5, 6, 7, z=9, c=8), gather(0, c=n)
    """)
    )
    assert chat.call("main") == ([1, 2, (), (3,), {}], [1, 5, (6, 7), 8, {"z": 9}], [0, 2, (), 1, {}])


def test_functions_named_like_keywords_or_like_each_other(graph_of):
    chat = Chat(
        graph_of("""
        @autograms_function()
        def end(): return 1
        @autograms_function()
        def End(): return 2
        @autograms_function()
        def _end(): return 3
        @autograms_function()
        def start():
            end_, next_ = End(), _end()
            return [end(), end_, next_]
    """)
    )
    assert chat.call("start") == [1, 2, 3]


def test_a_function_that_talks_need_not_be_marked(talk):
    chat = talk("""
        def ask(question):
            return reply(question).upper()

        @autograms_function
        def chatbot():
            reply(ask("Name?"))
    """)
    assert chat.send("ada").reply == "ADA"


def test_standard_modules_constants_and_simple_helpers_go_into_the_workbook(talk):
    chat = talk("""
        import math, re
        import datetime as dt
        from statistics import mean

        MENU = {"tea": 2.5, "since": dt.date(2020, 1, 2)}

        def double(n: int = 1) -> int:
            '''Twice.'''
            return 2 * n

        def price(n):
            return double(n) * MENU["tea"]

        @autograms_function()
        def chatbot():
            found = re.search(r"\\d+", reply("How many?"))
            n = int(found[0]) if found else 0
            if price(n) > math.pi:
                reply(f"{price(n):.2f}, {mean([n, 2])}, {MENU['since'] + dt.timedelta(days=n)}")
    """)
    assert chat.send("say 4").reply == "20.00, 3, 2020-01-06"


def test_a_match_can_be_tested_and_then_used(from_file):
    chat = from_file("""
        import re

        @autograms_function()
        def chatbot():
            while True:
                found = re.search(r"\\d+", reply("How many?"))
                if found:
                    reply(f"So, {found.group()}.")
    """)
    assert chat.send("some").reply == "How many?"
    assert chat.send("say 4").reply == "So, 4."


def test_an_empty_reply_still_waits(talk):
    chat = talk("""
        @autograms_function()
        def chatbot():
            reply(reply(""))
    """)
    assert (chat.done, chat.send("hi").reply) == (False, "hi")


def test_an_address_may_be_any_name(talk):
    chat = talk("""
        @autograms_function()
        def chatbot():
            reply("0")
            reply("1", ADDRESS="start1")
            reply("2", ADDRESS="next")
            reply("3", ADDRESS="x.n")
            reply("4", ADDRESS="# $a, b(c)")
            reply("5", ADDRESS="return 1")
            reply("6", ADDRESS="Next")
            GOTO("x.n")
    """)
    assert [chat.reply, *(chat.send("ok").reply for _ in range(10))] == list("01234563456")
