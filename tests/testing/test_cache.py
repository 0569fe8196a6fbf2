import asyncio
import os
from dataclasses import replace

import pytest

from autograms_sheet.llm.cache import ResponseCache, separate_samples
from autograms_sheet.llm.local import EmbeddedModel
from autograms_sheet.llm.openai.model import ServerModel
from autograms_sheet.llm.protocol import Completion, Message, Request, Usage

HELLO = Request([Message("user", "hello")])


@pytest.fixture
def asked(monkeypatch):
    """The requests that got past the cache. Each is answered with its number."""
    requests = []

    async def complete(self, request, on_text=None):
        requests.append(request)
        return Completion(f"answer {len(requests)}", Usage(1), 0.5)

    monkeypatch.setattr(ServerModel, "complete", complete)
    monkeypatch.setattr(EmbeddedModel, "complete", complete)
    return requests


def ask(model, request=HELLO):
    return asyncio.run(ResponseCache().wrap(model).complete(request))


def test_a_repeat_costs_nothing(asked):
    assert ask(ServerModel("m")) == Completion("answer 1", Usage(1), 0.5)
    assert ask(ServerModel("m")) == Completion("answer 1", Usage(), 0.5)


def test_another_server_model_or_request_is_asked_afresh(asked):
    ask(ServerModel("m"))
    ask(ServerModel("n"))
    ask(ServerModel("m", base_url="http://localhost:1/v1"))
    for change in ({"max_tokens": 1}, {"temperature": 0}, {"choices": ["a"]}, {"schema": {"type": "string"}}):
        ask(ServerModel("m"), replace(HELLO, **change))
    assert len(asked) == 7


def test_replaced_weights_are_asked_afresh(asked, tmp_path):
    texts = []
    for weights in (b"GGUF one", None, b"GGUF and another"):
        if weights:
            (tmp_path / "m.gguf").write_bytes(weights)
        texts.append(ask(EmbeddedModel(str(tmp_path / "m.gguf"))).text)
    assert texts == ["answer 1", "answer 1", "answer 2"]


def test_voters_who_ask_alike_each_keep_their_own_answer(asked):
    for _ in range(2):
        with separate_samples():
            assert [ask(ServerModel("m")).text for _ in range(2)] == ["answer 1", "answer 2"]


def test_a_damaged_entry_is_asked_again(asked):
    ask(ServerModel("m"))
    next(ResponseCache().folder.rglob("*.json")).write_text('{"text": ', encoding="ascii")
    assert [ask(ServerModel("m")).text for _ in range(2)] == ["answer 2", "answer 2"]


def test_a_cache_that_cannot_be_written_loses_no_answer(asked, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way", encoding="ascii")
    assert ask(ServerModel("m")).text == "answer 1"


def test_the_test_command_says_what_came_from_the_cache(asked, command, sheet_file):
    source = sheet_file(
        "| name | action | instruction |\n| hi | chat | Greet. |",
        Tests="| test | expect reply |\n| a | answer |",
    )
    runs = [
        command("test", source, "--json", "--model", "m", *more).lines[0] for more in ([], [], ["--no-cache"])
    ]
    assert [(run["model_calls"], run["cached_answers"]) for run in runs] == [(1, 0), (0, 1), (1, 0)]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_answers_are_for_their_owner_alone_even_in_a_folder_that_was_open(asked):
    (folder := ResponseCache().folder).mkdir(parents=True)
    folder.chmod(0o755)
    ask(ServerModel("m"))
    assert folder.stat().st_mode & 0o777 == 0o700
