"""Runs one program in CPython, compiled, and from a workbook. Give a first and a last seed to run many."""

import asyncio
import sys
import tempfile
from collections import Counter
from pathlib import Path

from autograms_sheet.authoring.made import save_made
from autograms_sheet.compiler.files import compile_file
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.language.python.raised import describe_failure
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.problems import RunError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.protocol import Understanding
from autograms_sheet.tasks.scripted import ScriptedModel
from tests.compiler.programs import program


class User(ScriptedModel):
    """Plays the user and the model in a fixed way, and keeps all that was said and asked."""

    def __init__(self):
        super().__init__([])
        self.heard = []

    def reply(self, text):
        self.heard.append(str(text))
        return "{{ $a }}"[: len(self.heard) % 7 + 1]

    def multiple_choice(self, question, choices):
        self.heard.append(question)
        return len(self.heard) * 7 // 3 % len(choices)

    def yes_or_no(self, question):
        return self.multiple_choice(question, ["yes", "no"]) == 0

    def for_turn(self, number):
        return self

    async def understand(self, question):
        return Understanding(self.multiple_choice(question.question, question.options), "script", Usage())


def in_cpython(source):
    """What was heard, and whether the program failed. A turn that fails says nothing."""
    user = User()
    names = {name: getattr(user, name) for name in ("reply", "multiple_choice", "yes_or_no")}
    names["autograms_function"] = lambda: lambda function: function
    exec(source.partition("\n")[2], names)
    try:
        names["chatbot"]()
    except Exception as error:
        return user.heard, type(error).__name__
    return user.heard, None


async def _talk(graph):
    user = User()
    interpreter = Interpreter(graph, Models(graph, user))
    try:
        state = (await interpreter.start()).state
        while not state.done:
            state = (await interpreter.send(load_state(dump_state(state)), user.reply(state.reply))).state
    except RunError as error:
        return user.heard, describe_failure(error)["types"][0]
    return user.heard, None


def three_ways(source, folder):
    """The conversation is saved and read back at every turn."""
    file, workbook = folder / "program.py", folder / "program.xlsx"
    file.write_text(source, encoding="utf-8")
    compiled = load_graph(file)
    save_made(compile_file(file, for_sheet=True), workbook)
    from_workbook = load_graph(workbook)
    assert compiled[1] == from_workbook[1] == [], [str(each) for each in (*compiled[1], *from_workbook[1])]
    return in_cpython(source), asyncio.run(_talk(compiled[0])), asyncio.run(_talk(from_workbook[0]))


if __name__ == "__main__":
    tally = Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                expected, *others = three_ways(program(seed), Path(scratch))
            except Exception as error:
                expected, others = None, [repr(error)]
        if others == [expected, expected]:
            tally["agree, and raise" if expected[1] else "agree"] += 1
        else:
            tally["differ"] += 1
            print(seed, *(str(each)[-500:] for each in (expected, *others)), sep="\n  ", flush=True)
    print(dict(tally))
    sys.exit(bool(tally["differ"]))
