"""A .py agent's own functions and imports, and what it may not do."""

import sys

import pytest

from autograms_sheet import RunError, SheetError, load
from autograms_sheet.compiler.files import compile_file
from autograms_sheet.language.python import host
from autograms_sheet.runtime.loading import check_source


def test_ordinary_functions_classes_and_other_files_can_be_used(from_file, python_file, tmp_path):
    python_file("@autograms_function()\ndef ask_name():\n    return reply('Name?')", "shared_questions.py")
    chat = from_file("""
        from pathlib import Path
        import shared_questions

        class Full(LookupError):
            pass

        def sign_up(name):
            if Path("names.txt").exists():
                raise Full("no room")
            with open("names.txt", "w") as file:
                file.write(name)

        @autograms_function()
        def chatbot():
            while True:
                try:
                    sign_up(shared_questions.ask_name())
                except Full as problem:
                    EXIT({"reply": f"Sorry, {problem}."})
    """)
    assert chat.send("Ada").send("Bo").reply == "Sorry, no room."
    assert (tmp_path / "names.txt").read_text() == "Ada"


def test_a_failure_names_its_line_and_the_turn_can_be_tried_again(from_file):
    chat = from_file("""
        @autograms_function()
        def chatbot():
            text = reply("How many?")
            size = len(text)
            share = 12 // int(text)
            left = size - 1
            reply(share)
    """)
    with pytest.raises(RunError, match=r"^agent.py, line 6: ZeroDivisionError: .*by zero"):
        chat.send("0")
    assert chat.send("4").reply == "3"


def test_a_failure_in_an_ordinary_function_names_that_line_too(from_file):
    with pytest.raises(RunError, match=r"^agent.py, line 7: KeyError: 'a' \(in find, agent.py, line 3\)$"):
        from_file("""
            def find(key):
                return {}[key]

            @autograms_function()
            def chatbot():
                reply(find("a"))
        """)


@pytest.mark.parametrize(
    "value", ["Counter('aa')", "[{1: namedtuple('P', 'x')(1)}]", "(n for n in [1])", "range(10**12)"]
)
def test_what_would_come_back_different_is_not_saved_by_a_caller_either(from_file, value):
    with pytest.raises(RunError, match=r'line 11: "kept" is needed after the user has answered'):
        from_file(f"""
            from collections import Counter, namedtuple

            @autograms_function()
            def ask():
                reply("Ready?")

            @autograms_function()
            def chatbot():
                kept = {value}
                ask()
                reply(len(list(kept)))
        """)


def test_an_object_cannot_be_kept_while_the_agent_waits(from_file):
    with pytest.raises(RunError, match=r'line 7: "path" is needed after .* holds a \w*Path'):
        from_file("""
            from pathlib import Path

            @autograms_function()
            def chatbot():
                path = Path("a")
                reply("Ready?")
                reply(path.name)
        """)


def test_an_object_can_be_kept_between_rows_that_do_not_wait(from_file):
    chat = from_file("""
        from fractions import Fraction

        @autograms_function()
        def chatbot():
            while True:
                try:
                    share = Fraction(reply("A fraction?"))
                    share += 1
                except ValueError:
                    continue
                if share > 1:
                    reply(f"{share} is over one.")
    """)
    assert chat.send("eh").send("1/2").reply == "3/2 is over one."


def test_a_loop_that_never_ends_is_stopped(from_file, monkeypatch):
    monkeypatch.setattr(host, "_MOST_ROUNDS", 100)
    with pytest.raises(RunError, match="went round 100 times"):
        from_file("""
            @autograms_function()
            def chatbot():
                n = 1
                while n:
                    n += 1
        """)


def test_a_row_that_the_agent_adds_stays_in_the_sandbox(from_file):
    chat = from_file(
        """
        @autograms_function()
        def chatbot():
            code = reply("Code?")
            self.update_node("later", action="python", instruction=code, transitions="end")
            location("later")
        """,
        allow_self_modify=True,
    )
    with pytest.raises(RunError, match="zero or one string"):  # Only the sandbox refuses this.
        chat.send("x = str(ValueError(1, 2))")


def test_changing_a_global_that_cannot_be_copied_gets_a_warning(python_file):
    [warning] = load(
        python_file("""
        import queue; NAMES = queue.Queue()

        @autograms_function()
        def chatbot():
            NAMES.put(reply("Name?"))
        """)
    ).warnings
    assert warning.code == "shared-global"
    assert warning.message.startswith('agent.py, line 6: "NAMES" is changed here')


def test_a_changed_list_is_each_conversations_own(python_file):
    agent = load(
        python_file("""
        NAMES = []

        @autograms_function()
        def chatbot():
            NAMES.append(reply("Name?"))
            reply(NAMES)
        """)
    )
    assert agent.warnings == []
    assert [agent.start().send(name).reply for name in ("Ada", "Bo")] == ["['Ada']", "['Bo']"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("with open('a') as f: reply('b')", "cannot hold a step"),
        ("with open('a') as f: return", "or be left by return"),
        ("import os", "cannot import"),
        ("global total", "cannot use global"),
        ("def inner(): pass", "cannot define a function"),
        ("class Inner: pass", "cannot define a class"),
        ("yield 1", "cannot use yield"),
        ("x = 1; del x", "cannot be deleted"),
        ("replyy('a')", 'Did you mean "reply"?'),
        ("reply()", "missing a required argument"),
        ("reply(*['a'])", "cannot be unpacked"),
        ("reply_instruction('a', max_tokens=5)", "max_tokens"),
        ("reply_instruction('a', temperature=9)", "temperature"),
        ("say = reply", "not stored or passed on"),
        ("sorted([1], key=lambda x: reply(x))", "A lambda cannot call a step"),
        ("GOTO('greeet')", 'Did you mean "greet"?'),
        ("RETURNTO('greet')", "the root has no caller"),
        ("reply('b', ADDRESS='greet')", "already used"),
        ("reply('b', ADDRESS=str(1))", "must be written out"),
        ("multiple_choice('a', [])", "must be a list of texts"),
        ("TRANSITION('a', ['greet'])", "must be a dictionary"),
        ("f = lambda: 1; reply('b'); reply(f())", "Make it an ordinary function"),
        ("EXIT(3)", "EXIT takes nothing"),
        ("while True: pass", "for ever"),
        ("x = (", "This is not Python"),
    ],
)
def test_what_cannot_be_compiled_is_refused_with_its_line(python_file, statement, message):
    path = python_file(
        f"@autograms_function()\ndef chatbot():\n    reply('a', ADDRESS='greet')\n    {statement}\n"
    )
    [problem] = check_source(path)[1].errors
    assert problem.message.startswith("agent.py, line 5: ")
    assert message in problem.message


def test_all_refusals_are_listed_together(python_file):
    path = python_file("""
        @autograms_function()
        def chatbot():
            import os
            reply(nmae)
            match 1:
                case 1: pass
    """)
    assert [problem.message[:16] for problem in check_source(path)[1]] == [
        f"agent.py, line {n}" for n in (4, 5, 6)
    ]


@pytest.mark.parametrize(
    ("source", "code", "message"),
    [
        ("x = 1", "no-root", 'no function named "chatbot"'),
        ("x = 1 / 0", "cannot-load", "line 2: Loading the file failed: division by zero"),
        ("raise SystemExit", "cannot-load", "line 2"),
        ("from autograms.nodes import reply", "cannot-load", "from autograms_sheet import"),
        ("from autograms_sheet.nodes import reply", "cannot-load", "from autograms_sheet import"),
        ("reply('a')", "cannot-load", "line 2: reply() works only in"),
        ("@autograms_function()\nasync def chatbot(): pass", "unsupported-python", "line 2"),
        ("@autograms_function('wide')\ndef chatbot(): pass", "cannot-load", "conv_scope must be"),
        (
            "import functools\n@functools.cache\n@autograms_function()\ndef chatbot(): pass",
            "unsupported-python",
            "decorator",
        ),
    ],
)
def test_a_file_that_holds_no_agent(python_file, source, code, message):
    [problem] = check_source(python_file(source))[1]
    assert problem.code == code
    assert message in problem.message


@pytest.mark.parametrize(
    ("top", "use", "reason"),
    [
        ("import os", "os.getcwd()", '"os" cannot be in a sheet'),
        ("def read(): return open('a').read()", "read()", '"open", which "read" uses,'),
        ("from fractions import Fraction", "Fraction(1)", '"Fraction" cannot be in a sheet'),
        ("import re", "(m := re.match('a', 'a')) and reply('b') + m[0]", "cannot keep what re.match gives"),
        (
            "import os; PIN = os.environ.get('PIN', '1'); HINT = f'Try {PIN}'",
            "HINT",
            "comes from the environment",
        ),
        ("from datetime import date; DAY = date.today()", "DAY", "would hold its present value"),
        ("SEEN = []", "SEEN.append(1)", "no such shared variable"),
    ],
)
def test_what_needs_the_file_is_refused_for_a_workbook_only(python_file, top, use, reason):
    path = python_file(f"{top}\n@autograms_function()\ndef chatbot():\n    reply({use})\n")
    assert check_source(path)[1].errors == []
    with pytest.raises(SheetError, match=f"line 5: .*{reason}"):
        compile_file(path, for_sheet=True)


@pytest.mark.parametrize(
    ("top", "default", "use"),
    [
        ("from random import randint; KEY = randint(1, 9)", "0", "KEY"),
        ("from os import environ as env; KEY = env.get('KEY', '')", "0", "KEY"),
        ("import time; KEY = time.time()", "0", "KEY"),
        ("from own_keys import KEY", "0", "KEY"),
        ("from own_keys import *", "0", "KEY"),
        ("import own_keys; MINE = own_keys.KEY", "0", "MINE"),
        ("from own_keys import read_key; MINE = read_key()", "0", "MINE"),
        ("from own_keys import KEY", "KEY", "given"),
        ("import os\ndef key(it=os.getenv('KEY', '')): return it", "0", "key()"),
    ],
)
def test_no_route_takes_a_value_from_the_environment_into_a_workbook(python_file, top, default, use):
    keys = "import os\ndef read_key(): return os.getenv('KEY', '')\nKEY = read_key()\nSIZE = 2"
    python_file(keys, "own_keys.py")
    sys.modules.pop("own_keys", None)
    source = f"{top}\nfrom own_keys import SIZE\n@autograms_function()\n" + "def chatbot(given={}): reply({})"
    assert compile_file(python_file(source.format("SIZE", "SIZE")), for_sheet=True).tabs
    with pytest.raises(SheetError, match="comes from the environment"):
        compile_file(python_file(source.format(default, use)), for_sheet=True)
