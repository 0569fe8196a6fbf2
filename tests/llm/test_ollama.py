"""Ollama drops the start of a long prompt, and says nothing."""

import asyncio
import json

import pytest

from autograms_sheet.llm.openai.model import ServerModel
from autograms_sheet.llm.protocol import Message
from autograms_sheet.problems import ModelError
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.tasks.protocol import Writing
from tests.llm.stand_in import Answer, StandIn, streams

LOADED = [{"name": "other:latest", "context_length": 99}, {"name": "tiny:latest", "context_length": 2048}]


class Ollama(StandIn):
    loaded = Answer(json.dumps({"models": LOADED}).encode())

    def answer(self, method, path, headers, body):
        if path == "/api/ps":
            return self.loaded
        self.queue(streams({"system_fingerprint": "fp_ollama", "choices": [{"delta": {"content": "Yes."}}]}))
        return super().answer(method, path, headers, body)


def write(server, messages, instruction="Reply."):
    history = [Message(("user", "assistant")[n % 2], "word " * 40) for n in range(messages)]
    model, pieces = PromptedModel(ServerModel("tiny", base_url=server.url)), []
    written = asyncio.run(model.write(Writing("reply", "Be kind.", history, instruction), pieces.append))
    return written, pieces, model.language_model.context_tokens


def test_a_long_conversation_is_fitted_before_any_of_the_reply_is_shown():
    with Ollama() as server:
        written, pieces, context_tokens = write(server, 100)
    assert (pieces, context_tokens, written.messages_left_out > 0) == (["Yes."], 2048, True)
    assert [len(json.dumps(body["messages"])) < 2048 * 3 for body in server.requests] == [False, True]


def test_a_short_one_is_asked_once():
    with Ollama() as server:
        assert (write(server, 3)[1:], len(server.requests)) == ((["Yes."], 2048), 1)


def test_an_instruction_that_cannot_fit_fails():
    with Ollama() as server, pytest.raises(ModelError, match=r"reads 2048 tokens.*OLLAMA_CONTEXT_LENGTH"):
        write(server, 1, "word " * 3000)


@pytest.mark.parametrize(
    "loaded", [Answer(b"", 404), Answer(b"<html>", 200, {}), Answer(b'{"models": null}')]
)
def test_a_proxy_that_hides_the_limit_does_not_stop_the_reply(loaded):
    with Ollama() as server:
        server.loaded = loaded
        assert write(server, 3)[1:] == (["Yes."], 16_384)
