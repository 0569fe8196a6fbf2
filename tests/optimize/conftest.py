import re
from types import SimpleNamespace

import openpyxl
import pytest

from tests.llm.stand_in import StandIn


def words(text):
    return set(re.findall(r"[a-z]{4,}", text.lower()))


class ToyModel(StandIn):
    """Routes by shared words, shouts when told or shown to, and rewrites as `rewrites` says."""

    def __init__(self):
        super().__init__()
        self.rewrites = lambda prompt: "Do it well."
        self.rule = lambda body: self.reply(body["messages"][-1]["content"])

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def reply(self, prompt):
        if "technical name" in prompt:
            return "loud words"
        if re.search("Reply with only the (new|instruction)", prompt):
            return self.rewrites(prompt)
        if re.search(r"Which (option|letter)\?", prompt):
            said = words(re.findall(r"(?:User|Agent): (.*)", prompt)[-1])
            options = re.findall(r"^([A-Z])\. (.*)", prompt, re.MULTILINE)
            return max(reversed(options), key=lambda option: len(words(option[1]) & said))[0]
        word = (re.findall(r"<(\w+)>", prompt) or ["nothing"])[-1]
        return word.upper() + "!!1" if re.search(r"[Ss]hout|→ [A-Z]+!!1", prompt) else word


@pytest.fixture
def toy(monkeypatch, tmp_path):
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache"))
    with ToyModel() as server:
        yield server


@pytest.fixture
def optimize(command, toy, tmp_path):
    """Runs the command on the toy model. The result has the JSON's fields, `book` and `out`."""

    def run(source, *options, status=0, out="better.xlsx"):
        model = () if "--model" in options else ("--model", "toy")
        ran = command(
            "optimize", source, "-o", tmp_path / out, "--json", "--base-url", toy.url, *model, *options
        )
        assert ran.status == status, ran.err
        if status:
            return ran.out + ran.err
        return SimpleNamespace(
            **ran.lines[0], out=tmp_path / out, book=openpyxl.load_workbook(tmp_path / out)
        )

    return run
