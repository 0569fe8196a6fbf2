"""The 23 faults of AutoGRAMS 0.1, in order."""

import pytest

from autograms_sheet.problems import RunError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.tasks.protocol import Understanding
from tests.conftest import Chat, QueuedModel
from tests.engine.prompts import prompt

HEAD = "| name | action | instruction | transitions | transition question | transition choice a | transition choice b |"


def sheet(*rows):
    return "\n".join([HEAD, *(f"| {row} |" for row in rows)])


def test_01_code_reaches_no_file_and_a_message_is_never_run(chat, problems):
    for code in ("x=open('f')", "x=__import__('os')"):
        assert problems(sheet(f"a | python_function | {code} | quit"))[0].code == "not-allowed"
    talk = chat(sheet("a | chat_exact | Hi | b", "b | python_function | x=$_last_user_reply | a"))
    assert talk.send("len('abc')").variables == {"x": "len('abc')"}


def test_02_steps_and_recursion_are_limited(agent):
    talk = agent(
        sheet(
            "f(n) | local_function | f(n + 1) | return",
            "g() | python_function | to='g()' | $to",
        )
    )
    with pytest.raises(RunError, match="nested"):
        talk.call("f", 0)
    with pytest.raises(RunError, match="10,000 rows"):
        talk.call("g")


def test_03_an_unusable_answer_takes_no_branch(agent):
    class Rambling(QueuedModel):
        async def understand(self, question):
            return Understanding(None, "model", unusable="Lovely weather.")

    talk = agent(sheet("a | chat_exact | Book? | a, quit | Book? | yes | no"), Rambling())
    talk.take(talk.interpreter.start())
    with pytest.raises(RunError, match="Lovely weather"):
        talk.send("hmm")


def test_04_a_failure_leaves_nothing_half_done(chat):
    talk = chat(
        sheet(
            "a | chat_exact | Number? | b",
            "b | function | x=inverse(int(_last_user_reply)) | a",
            "inverse(n) | python_function | 1 / n | return",
        )
    )
    with pytest.raises(RunError):
        talk.send("0")
    assert talk.send("2").variables == {"x": 0.5}
    with pytest.raises(RunError):
        talk.call("inverse", 0)
    assert talk.call("inverse", 4) == 0.25


@pytest.mark.parametrize("text", ["Your slot is 10:30 on Monday.", "Options:"])
def test_05_model_text_keeps_its_colons(chat, text):
    assert chat(sheet("a | chat | Reply. | a"), generations=[text]).reply == text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Remember 2+2=4 today", "Remember 2+2=4 today"),
        ("https://shop.example/?a=1", "https://shop.example/?a=1"),
        (r"E\=mc2", "E=mc2"),
    ],
)
def test_06_an_equals_sign_in_prose_assigns_nothing(chat, text, said):
    talk = chat(sheet(f"a | chat_exact | {text} | a"))
    assert (talk.reply, talk.send("ok").variables) == (said, {})


def test_07_prose_that_parses_as_python_is_kept(chat):
    talk = chat(sheet("a | thought_exact | x=Hello, world | b", "b | chat_exact | $x | b"))
    assert talk.reply == "Hello, world"


def test_08_a_stray_dollar_never_fails_mid_conversation(chat, problems):
    assert chat(sheet("a | chat_exact | $ 5 or 5$, or $ | a")).reply == "$ 5 or 5$, or $"
    [found] = problems(sheet("a | chat_exact | In $USD | a"))
    assert (found.severity, found.cell, r"\$USD" in found.message) == ("error", "C2", True)


def test_09_optional_blocks_survive_messages_braces_and_dollars(chat):
    talk = chat(
        sheet(
            "a | chat_exact | Hi | b",
            "b | python_function | x=_last_user_reply | c",
            "c | chat | Smile :} ?{quoting $x}?{ and $never}. | c",
        )
    )
    assert "Smile :} quoting $word." in prompt(talk.send("$word", generations=["Ok"]))


@pytest.mark.parametrize("scope", ["function", "global_function"])
def test_10_a_callers_variables_mask_nothing(chat, scope):
    talk = chat(
        sheet(
            "a | python_function | n=1 | b",
            "b | python_function | m=2 | c",
            f"c | {scope} | r=f(10) | quit",
            "f(n) | python_function | m=20 | return n + m",
        )
    )
    assert talk.variables["r"] == 30


def test_11_the_target_of_a_call_may_be_its_argument(chat):
    rows = (
        "a | python_function | n=1 | b",
        "b | function | n=f(n) | quit",
        "f(n) | transition | | return n + 1",
    )
    assert chat(sheet(*rows)).variables == {"n": 2}


def test_12_the_last_user_reply_is_never_stale(chat):
    talk = chat(sheet("a | chat_exact | Hi | b", "b | python_function | x=_last_user_reply | a"))
    assert [talk.send(text).variables["x"] for text in ("one", "two")] == ["one", "two"]


def test_13_a_message_consumed_in_a_function_stays_in_the_history(chat):
    talk = chat(
        sheet(
            "a | chat_exact | Hi | b",
            "b | function | f() | c",
            "c | chat | Reply. | c",
            "f() | thought | Think. | return",
        )
    )
    assert "I like plums" in prompt(talk.send("I like plums", generations=["Hm", "Ok"]))


def test_14_any_name_works_and_comprehensions_see_variables(chat):
    talk = chat(
        sheet(
            "a | python_function | items=[1, 2] | b",
            "b | python_function | keys=10 | c",
            "c | python_function | values=[i * keys for i in items] | quit",
        )
    )
    assert talk.variables["values"] == [10, 20]


def test_15_assignments_and_keywords_mean_what_they_do_in_python(chat):
    talk = chat(
        sheet(
            "a | python_function | d={} | b",
            "b | python_function | d['k']=1 | c",
            "c | python_function | x,y=1,2 | d",
            "d | function | n=f(b=x, a=y) | e",
            "e | python_function | same=$n==1 | quit",
            "f(a, b) | transition | | return a - b",
        )
    )
    assert talk.variables == {"d": {"k": 1}, "x": 1, "y": 2, "n": 1, "same": True}


def test_16_a_bare_return_keeps_the_value_before_a_transition_row(agent):
    assert agent(sheet("f() | python_function | 6 * 7 | b", "b | transition | | return")).call("f") == 42


def test_17_names_that_look_like_keywords_or_patterns_are_names(chat):
    talk = chat(
        sheet(
            "a | transition | | return_policy",
            "return_policy | transition | | ask.name",
            "ask.name | function | x=f(1, 2) | quit",
            "f(a,b) | transition | | return max(a,b)",
        )
    )
    assert (talk.visited, talk.variables) == (["a", "return_policy", "ask.name", "f()"], {"x": 2})


def test_18_each_choice_stays_with_its_own_transition(chat):
    talk = chat(sheet("a | chat_exact | Book? | a, b | Book? | unsure | yes", "b | chat_exact | Booked. | b"))
    assert talk.send("Yes", ["b"]).reply == "Booked."
    options = talk.model.questions[0].options
    assert [(each.condition, each.target) for each in options] == [("unsure", "a"), ("yes", "b")]


def test_19_many_interjections_a_missing_question_and_a_blank_guard(chat, problems):
    rows = "\n".join(f"| i{n} | chat_exact | Topic {n} | a | asks about {n} |" for n in range(8))
    talk = chat(
        f"| name | action | instruction | transitions | condition interjection |\n| a | chat_exact | Hi | a | |\n{rows}"
    )
    assert talk.send("seven", ["i7"]).reply == "Topic 7"
    assert chat(sheet("a | chat_exact | Stay? | a, quit | | yes | no")).send("no", ["quit"]).done
    found = problems("""
        | name | action     | instruction | transitions | boolean condition |
        | a    | transition |             | x.*         |                   |
        | x.a  | chat_exact | A           | a           | 1 > 2             |
        | x.b  | chat_exact | B           | a           |                   |
        | x.c  | chat_exact | C           | a           |                   |
    """)
    assert [each[:3] for each in found] == [("error", "missing-condition", "E4")]


def test_20_visit_history_cells_warn_and_the_others_work(chat, problems):
    flow = """
        | name | action     | instruction | transitions | transition choice a | transition choice b | required revisit | transition context | transition probs |
        | a    | function   | x=f()       | b           |      |      | b |   |          |
        | b    | chat_exact | Got $x      | b, quit     | more | done |   | 2 | 0.7, 0.3 |
        | f()  | transition |             | return 5    |      |      |   |   |          |
    """
    assert [each[:3] for each in problems(flow)] == [("warning", "no-effect", "G2")]
    talk = chat(flow).send("first", ["b"]).send("second", ["b"])
    assert [each.content for each in talk.model.questions[-1].exchange] == [
        "Got 5",
        "first",
        "Got 5",
        "second",
    ]


def test_21_append_user_prompt_appends(chat):
    rows = (
        "a | set_user_prompt | Be a cook. | b",
        "b | append_user_prompt | Be brief. | c",
        "c | chat_exact | Hi | c",
    )
    assert chat(sheet(*rows)).state.frames[-1].user_prompt == ["Be a cook.", "Be brief."]


def opened(path, text):
    path.write_text(text, encoding="utf-8-sig")
    talk = Chat(load_graph(path)[0])
    return talk.take(talk.interpreter.start())


def test_22_cells_are_text(tmp_path):
    talk = opened(tmp_path / "a.csv", "name,action,instruction,transitions\n007,chat_exact,N/A,007\n")
    assert (talk.visited, talk.reply) == (["007"], "N/A")


def test_23_untidy_files_open(tmp_path):
    text = 'NAME,Action,Instruction,Transitions,,\n,,,,,\na,chat_exact,Hi,"b,",,\nb,chat_exact,Bye,,,\n'
    assert opened(tmp_path / "a.csv", text).send("ok").reply == "Bye"
