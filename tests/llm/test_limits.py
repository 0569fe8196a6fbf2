"""A request ends, in time and in size, whatever the server does."""

import asyncio
import gzip
import time
from dataclasses import replace

import pytest

from autograms_sheet.llm.local import EmbeddedModel
from autograms_sheet.llm.local import model as local_module
from autograms_sheet.llm.openai import client
from autograms_sheet.llm.openai import model as server_module
from autograms_sheet.llm.openai.model import ServerModel
from autograms_sheet.llm.protocol import Message, Request
from autograms_sheet.problems import ModelError
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.tasks.protocol import Option, Question
from tests.llm.stand_in import Answer, StandIn, fails, says, streams
from tests.llm.tiny_model import TinyModel

HELLO = Request([Message("user", "Hi")])
WORD = streams("word ", finish_reason=None, usage=None, done=False)
LATE = r"did not finish its answer in \d+ minutes?\. Try again"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(server_module, "RETRY_SECONDS", (0, 0, 0))
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def one_second(monkeypatch):
    monkeypatch.setattr(server_module, "DEADLINE_SECONDS", 1)


def ask(server, on_text=None):
    return asyncio.run(ServerModel("tiny", base_url=server.url).complete(HELLO, on_text))


@pytest.mark.parametrize(
    "answer",
    [
        replace(WORD, for_ever=WORD.body),
        replace(WORD, body=b"", for_ever=b": still here\n\n"),
        Answer(b"{", for_ever=b" "),
        Answer(b"{", 500, for_ever=b" "),
        fails(429, headers={"Retry-After": "50"}),
    ],
)
def test_a_server_that_never_finishes_is_given_up(server, one_second, answer):
    server.rule = lambda body: replace(answer, pause=0.02)
    began = time.monotonic()
    with pytest.raises(ModelError, match=LATE):
        ask(server, [].append)
    assert time.monotonic() - began < 20


@pytest.mark.parametrize(
    "answer",
    [fails(503), says(""), fails(400, "Your input exceeds the context window."), says("Not on offer.")],
)
def test_every_kind_of_retry_shares_the_deadline(server, one_second, answer):
    """One try fits in the time, but two do not."""
    server.rule = lambda body: time.sleep(0.6) or answer
    question = Question([], [Option("a", "wants tea"), Option("b", "wants coffee")])
    with pytest.raises(ModelError, match=LATE):
        asyncio.run(PromptedModel(ServerModel("tiny", base_url=server.url)).understand(question))
    assert len(server.requests) <= 2


def test_each_request_has_a_deadline_of_its_own(server, monkeypatch):
    monkeypatch.setattr(server_module, "DEADLINE_SECONDS", 3)
    server.rule = lambda body: time.sleep(0.7) or "Fine."

    async def several():
        model = ServerModel("tiny", base_url=server.url)
        return [(await model.complete(HELLO)).text for _ in range(5)]

    assert asyncio.run(several()) == ["Fine."] * 5


def test_the_turn_fails_in_plain_words(server, one_second, command, sheet_file):
    server.rule = lambda body: replace(WORD, for_ever=WORD.body, pause=0.02)
    sheet = sheet_file("| action | instruction |\n| chat | Greet. |")
    ran = command("chat", sheet, "--model", "tiny", "--base-url", server.url)
    assert 'The model "tiny" did not finish its answer in 1 minute.' in " ".join(ran.err.split())


def packed(answer):
    return replace(
        answer, body=gzip.compress(answer.body), headers=answer.headers | {"Content-Encoding": "gzip"}
    )


@pytest.mark.parametrize(
    "answer",
    [
        replace(WORD, for_ever=WORD.body * 100),
        replace(WORD, body=b"data: ", for_ever=b"x" * 9999),
        Answer(b"{", for_ever=b" " * 9999),
        Answer(b"{", 500, for_ever=b" " * 9999),
        Answer(b"", 307, {"Location": "/v1/chat/completions"}, for_ever=b" " * 9999),
        packed(says("x" * 200_000)),
    ],
)
def test_a_flood_is_cut_off_and_not_asked_for_again(server, monkeypatch, answer):
    monkeypatch.setattr(client, "MOST_BYTES", 100_000)
    server.rule = lambda body: answer
    with pytest.raises(ModelError, match="far more than any reply needs"):
        ask(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize("answer", [says("Whole"), streams("Who", "le", finish_reason=None)])
def test_a_compressed_answer_is_read(server, answer):
    server.queue(packed(answer))
    assert ask(server, [].append).text == "Whole"


def test_a_reply_that_speaks_of_the_end_mark_has_not_ended(server):
    server.queue(streams("\ndata: [DONE]", finish_reason=None, done=False))
    with pytest.raises(ModelError, match="broke off"):
        ask(server, [].append)


def test_the_embedded_model_has_time_for_its_work_however_long_the_queue(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache"))
    model = EmbeddedModel(str(TinyModel().save(tmp_path / "tiny")))
    asyncio.run(model.endpoint())
    for name, seconds in (("BEGIN", 0), ("READ_A_BYTE", 0), ("WRITE_A_TOKEN", 0.01)):
        monkeypatch.setattr(local_module, f"SECONDS_TO_{name}", seconds)
    send, computer = ServerModel._send, asyncio.Lock()

    async def slowly(*arguments):
        async with computer:
            await asyncio.sleep(0.7)
        await send(*arguments)

    async def talk():
        request = replace(HELLO, choices=["yes"], max_tokens=300)
        replies = await asyncio.gather(*(model.complete(request) for _ in range(6)))
        assert [reply.text for reply in replies] == ["yes"] * 6
        with pytest.raises(ModelError, match=LATE):
            await model.complete(replace(request, max_tokens=30))

    monkeypatch.setattr(ServerModel, "_send", slowly)
    try:
        asyncio.run(talk())
    finally:
        asyncio.run(model.close())
