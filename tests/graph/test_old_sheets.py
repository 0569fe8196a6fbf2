"""Unusual sheets that AutoGRAMS 0.1.2 runs, with the replies that it gives."""

import pytest

HEAD = "| name | action | instruction | transitions | state_category |"


@pytest.mark.parametrize(
    ("rows", "reply"),
    [
        ("a | thought_exact | | b / b | chat_exact | Hi | b", "Hi"),
        ("a | append_prompt | | b / b | chat_exact | Hi | b", "Hi"),
        ("a | thought_exact | class=5b | b / b | chat_exact | In $class | b", "In 5b"),
        ("a | transition | A remark on $nothing | b / b | chat_exact | Hi | b", "Hi"),
        ("a | chat_exact | Really?{ no | a", "Really?{ no"),
        (
            "a | python_function | type='b' | b / b | python_function | x=type*2 | c / c | chat_exact | $x | c",
            "bb",
        ),
    ],
)
def test_it_opens_and_says_the_same(chat, rows, reply):
    assert chat("\n".join([HEAD, *(f"| {row} |" for row in rows.split(" / "))])).reply == reply


def test_a_blank_chat_exact_lets_the_user_speak_first(chat):
    talk = chat(f"{HEAD}\n| a | chat_exact | | b |\n| b | chat_exact | Hi | b |")
    assert not talk.reply
    assert talk.send("Hello").reply == "Hi"
