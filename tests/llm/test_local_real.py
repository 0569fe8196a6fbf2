import asyncio
import json

import pytest

from autograms_sheet.llm.local import EmbeddedModel
from autograms_sheet.llm.local.runtimes import LLAMA_CPP, usable_runtimes
from autograms_sheet.llm.openai.model import ServerModel
from autograms_sheet.llm.protocol import ContextOverflow, Message, Request
from autograms_sheet.problems import ModelError
from autograms_sheet.util.resources import SAMPLE_SHEETS

pytestmark = pytest.mark.real_model

CAPITAL = [Message("assistant", "Ask me anything."), Message("user", "What is the capital of France?")]


SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct"


@pytest.fixture(scope="module")
def llama_cpp():
    model = EmbeddedModel(SMALL, LLAMA_CPP)
    yield model
    asyncio.run(model.close())


@pytest.fixture(scope="module", params=usable_runtimes(), ids=lambda runtime: runtime.name)
def embedded(request, llama_cpp):
    model = llama_cpp if request.param == LLAMA_CPP else EmbeddedModel(SMALL, request.param)
    yield model
    asyncio.run(model.close())


@pytest.fixture(params=["embedded", "server"])
def model(request, embedded):
    if request.param == "embedded":
        return embedded
    url, key = asyncio.run(embedded.endpoint())
    return ServerModel("smol", base_url=url, api_key=key)


def test_a_reply_is_streamed(model):
    pieces = []
    reply = asyncio.run(model.complete(Request(CAPITAL, max_tokens=16, temperature=0), pieces.append))
    assert "Paris" in reply.text
    assert "".join(pieces) == reply.text
    assert reply.usage.input_tokens > reply.usage.output_tokens >= len(pieces) > 1


def test_a_schema_is_kept_to(model):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    reply = asyncio.run(model.complete(Request(CAPITAL, max_tokens=30, temperature=0, schema=schema)))
    assert json.loads(reply.text)["city"] == "Paris"


def test_a_choice_comes_with_its_confidence(embedded):
    reply = asyncio.run(embedded.complete(Request(CAPITAL, temperature=0, choices=["Rome", "Paris"])))
    assert reply.text == "Paris"
    assert 0.5 < reply.confidence <= 1


def test_a_reply_that_reaches_its_own_limit_is_not_taken_for_reasoning(model):
    story = Request([Message("user", "Write a long story.")], max_tokens=6, temperature=0)
    reply = asyncio.run(model.complete(story))
    assert (reply.cut_short, reply.usage.requests) == (True, 1)


def test_the_server_s_own_complaint_of_a_long_prompt_gives_its_limit(embedded):
    url, key = asyncio.run(embedded.endpoint())
    server = ServerModel("smol", base_url=url, api_key=key)
    with pytest.raises(ContextOverflow):
        asyncio.run(server.complete(Request([Message("user", "1 " * 9000)])))
    assert server.context_tokens == embedded.context_tokens


def test_a_wrong_key_is_explained(embedded):
    url = asyncio.run(embedded.endpoint()).base_url
    with pytest.raises(ModelError, match="OPENAI_API_KEY"):
        asyncio.run(ServerModel("smol", base_url=url, api_key="wrong").complete(Request(CAPITAL)))


def test_a_cancelled_reply_makes_way_for_the_next(embedded):
    async def interrupt():
        started = asyncio.Event()
        story = Request([Message("user", "Write a long story.")], max_tokens=4000)
        task = asyncio.create_task(embedded.complete(story, lambda piece: started.set()))
        await started.wait()
        task.cancel()
        return task, await embedded.complete(Request(CAPITAL, max_tokens=16, temperature=0))

    task, reply = asyncio.run(interrupt())
    assert task.cancelled()
    assert "Paris" in reply.text


def test_a_sample_is_talked_through_on_a_real_server(llama_cpp, command, monkeypatch):
    url, key = asyncio.run(llama_cpp.endpoint())
    monkeypatch.setenv("OPENAI_API_KEY", key)
    said = ["what's on the menu?", "yes please", "There will be five of us"]
    ran = command(
        "chat", SAMPLE_SHEETS / "starter.xlsx", "--json", "--model", "smol", "--base-url", url, say=said
    )
    assert ran.status == 0
    _, menu, party, answered = ran.lines
    assert (menu["visited"], menu["model_calls"], party["visited"]) == (["menu"], 1, ["party"])
    assert len(menu["reply"].split()) > 3
    # So small a model may misread the sentence, but then it must be asked again.
    assert answered["variables"] == {"guests": 5} or not answered["done"]
