import asyncio
import json
import math
import random
import traceback

import pytest

from autograms_sheet.llm.openai import model as server_module
from autograms_sheet.llm.openai.model import ServerModel
from autograms_sheet.llm.openai.request import alternating
from autograms_sheet.llm.protocol import ContextOverflow, Message, NoNativeTools, Request, Usage
from autograms_sheet.problems import ModelError
from tests.llm.stand_in import Answer, StandIn, fails, says, streams

HELLO = [Message("user", "Hi")]
SCHEMA = {"type": "object"}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(server_module, "RETRY_SECONDS", (0, 0, 0))


@pytest.fixture
def server():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def model(server):
    return ServerModel("tiny", base_url=server.url)


def ask(model, on_text=None, **options):
    async def once():
        try:
            return await model.complete(Request(HELLO, **options), on_text)
        finally:
            await model.close()

    return asyncio.run(once())


def test_a_reply_comes_with_its_usage_and_loopback_needs_no_key_or_proxy(server, model, monkeypatch):
    with StandIn() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-server")
        server.queue(" Hello.\n")
        reply = ask(model)
    assert (reply.text, reply.usage, reply.cut_short) == ("Hello.", Usage(1, 7, 3), False)
    assert server.keys == ["Bearer no-key"]


def test_every_history_becomes_one_system_message_and_alternating_turns():
    chance = random.Random(1)
    for _ in range(300):
        roles = chance.choices(["system", "user", "assistant"], k=chance.randrange(7))
        messages = [Message(role, chance.choice([f"<{n}>", " "])) for n, role in enumerate(roles)]
        sent = alternating(messages)
        assert [m.role for m in sent] == ["system", "user", *["assistant", "user"] * (len(sent) // 2 - 1)]
        assert all(m.content.strip() for m in sent)
        for role, text in messages:
            assert not text.strip() or [m.role for m in sent if text in m.content] == [role]


def test_the_agent_may_speak_first(server, model):
    server.queue("Fine.")
    asyncio.run(model.complete(Request([Message("assistant", "Welcome"), *HELLO, *HELLO])))
    assert [m["role"] for m in server.requests[0]["messages"]] == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize(
    ("answer", "usage"),
    [
        (streams("One ", "\u2028退款", " \n"), Usage(1, 7, 3)),
        (streams("One \u2028退款", usage=None, done=False), Usage(1)),
        (streams("One \u2028退款", finish_reason=None), Usage(1, 7, 3)),
        (says("One \u2028退款", usage=None), Usage(1)),
        (says([{"type": "thinking"}, {"type": "text", "text": "One \u2028退款"}]), Usage(1, 7, 3)),
    ],
)
def test_streamed_pieces_add_up_to_the_reply(server, model, answer, usage):
    server.queue(answer)
    pieces = []
    reply = ask(model, pieces.append)
    assert ("".join(pieces), reply.text, reply.usage) == ("One \u2028退款", "One \u2028退款", usage)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 100])
def test_reasoning_is_never_shown_however_it_is_split(server, model, size):
    text = "\n<think>a < b</think>\n\n<b>Use</b> a <think> tag."
    server.queue(streams(*(text[start : start + size] for start in range(0, len(text), size))))
    pieces = []
    assert ask(model, pieces.append).text == "".join(pieces) == "<b>Use</b> a <think> tag."


@pytest.mark.parametrize(
    ("content", "text"), [("<think>x</think>B", "B"), ("x\n</think>\n\nB", "B"), ("<", "<")]
)
def test_reasoning_is_dropped_from_a_whole_reply(server, model, content, text):
    server.queue(content)
    assert ask(model).text == text


@pytest.mark.parametrize(
    "broken",
    [
        streams("Half", finish_reason=None, usage=None, done=False),
        streams("Half", {"error": {"message": "The engine died."}}),
        Answer(
            streams("Half", finish_reason=None, done=False).body,
            200,
            {"Content-Type": "text/event-stream", "Content-Length": "9999"},
        ),
    ],
)
def test_a_broken_stream_is_neither_cut_short_nor_doubled(server, model, broken):
    server.queue(broken, streams("Half and half"))
    pieces = []
    with pytest.raises(ModelError, match="Try again"):
        ask(model, pieces.append)
    assert pieces == ["Half"]


def test_a_stream_that_breaks_before_any_text_is_tried_again(server, model):
    server.queue(streams("<think>", finish_reason=None, done=False), streams("Whole"))
    pieces = []
    assert ask(model, pieces.append).text == "".join(pieces) == "Whole"


def test_passing_trouble_is_retried_and_not_counted(server, model):
    server.queue(fails(429, headers={"Retry-After": "0"}), fails(500), fails(503), "At last.")
    assert ask(model).usage.requests == 1
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("answer", "words", "requests"),
    [
        (fails(401, "Incorrect API key provided: sk-secret"), "Set OPENAI_API_KEY", 1),
        (fails(400, "Bad header: Bearer sk-secret"), r"rejected.*Bearer \[key\]", 1),
        (fails(404, 'model "tiny" not found, try pulling it first'), 'no model named "tiny"', 1),
        (fails(404, "No.", code="model_not_found"), 'no model named "tiny"', 1),
        (fails(429, "You exceeded your quota", code="insufficient_quota"), "run out of credit", 1),
        (fails(429), "too many requests", 4),
        (fails(429, headers={"Retry-After": "3600"}), "too many requests", 1),
        (Answer(b"<html>Bad gateway</html>", 502, {}), "Try again later.$", 4),
        (Answer(b"<html>Welcome</html>", 200, {}), "ends in /v1", 1),
        (Answer(b'{"status": "ok"}'), "ends in /v1", 1),
        (says(None, refusal="I cannot help."), "declined to answer. I cannot help.", 1),
        (says("", "content_filter"), "declined", 1),
        (says(" \n"), "empty reply", 2),
        (says("<think>and then", "length"), "reasoning", 2),
    ],
)
def test_a_failure_is_explained_without_the_key(server, answer, words, requests):
    server.rule = lambda body: answer
    with pytest.raises(ModelError, match=words) as caught:
        ask(ServerModel("tiny", base_url=server.url, api_key="sk-" + "secret\n"))
    assert "sk-secret" not in "".join(traceback.format_exception(caught.value))
    assert server.keys == ["Bearer sk-secret"] * requests


def test_mistakes_in_the_address_or_key_are_explained(server):
    with StandIn() as stopped:
        pass
    for options, words in [
        (
            {"base_url": stopped.url.replace("//", "//me:password@")},
            f"connect to the model server at {stopped.url}",
        ),
        ({"base_url": server.address}, "ends in /v1"),
        ({"base_url": "localhost:11434"}, "not a web address"),
        ({"base_url": "http://localhost:port"}, "not a web address"),
        ({"base_url": server.url, "api_key": "“sk-1”"}, "Copy the key again"),
        ({}, "needs a key"),
    ]:
        with pytest.raises(ModelError, match=words):
            ask(ServerModel("tiny", **options))


def test_a_silent_server_times_out(server):
    server.queue(Answer(b"", then_stall=True))
    with pytest.raises(ModelError, match="did not answer in time"):
        ask(ServerModel("tiny", base_url=server.url, timeout=0.2))


@pytest.mark.parametrize("style", ["openai", "fastapi"])
@pytest.mark.parametrize(
    "field", ["max_tokens", "temperature", "logprobs", "response_format", "stream_options", "stream"]
)
def test_a_refused_field_is_dropped_for_good_and_the_rest_are_kept(server, model, field, style):
    def rule(body):
        if field not in body:
            return "B"
        if style == "openai":
            return fails(400, f"Unsupported parameter: '{field}'", param=field)
        detail = [{"loc": ["body", field], "msg": "Extra inputs are not permitted", "input": body}]
        return Answer(json.dumps({"detail": detail}).encode(), 422)

    server.rule = rule
    options = {"temperature": 0, "schema": SCHEMA, "choices": "AB"}
    assert ask(model, [].append, **options).usage.requests == 1
    first, so_far = server.requests[0], len(server.requests)
    assert ask(model, [].append, **options).text == "B"
    assert len(server.requests) == so_far + 1
    companions = {"logprobs": {"top_logprobs"}, "stream": {"stream_options"}}
    assert first.keys() - server.requests[-1].keys() == {field} | companions.get(field, set())


def test_the_alternative_to_a_refused_field_is_used(server, model):
    server.queue(
        fails(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        fails(400, "'response_format' of type 'json_schema' is not supported"),
        "{}",
    )
    ask(model, max_tokens=9, schema=SCHEMA)
    first, _, last = server.requests
    assert first["response_format"]["json_schema"]["schema"] == SCHEMA
    assert (last["max_completion_tokens"], last["response_format"]) == (9, {"type": "json_object"})


def test_a_change_that_did_not_help_is_forgotten(server, model):
    server.queue(*[fails(400, "Your text about temperature was flagged.")] * 2, "Fine.")
    with pytest.raises(ModelError, match="flagged"):
        ask(model, temperature=0.5)
    ask(model, temperature=0.5)
    assert server.requests[-1]["temperature"] == 0.5


def test_room_for_reasoning_is_added_once_and_remembered(server, model):
    server.rule = lambda body: says(None, "length") if body["max_tokens"] < 1000 else "B"
    assert ask(model, max_tokens=2).usage == Usage(2, 14, 6)
    assert ask(model, max_tokens=2).usage == Usage(1, 7, 3)


def test_concurrent_requests_adapt_and_get_their_own_replies(server, model):
    server.rule = lambda body: (
        fails(400, "no max_tokens") if "max_tokens" in body else body["messages"][-1]["content"]
    )

    async def many():
        return await asyncio.gather(*(model.complete(Request([Message("user", str(n))])) for n in range(20)))

    assert [reply.text for reply in asyncio.run(many())] == [str(n) for n in range(20)]
    assert ask(model).text == "Hi"
    assert "max_completion_tokens" in server.requests[-1]


@pytest.mark.parametrize(
    ("message", "lowered"),
    [
        ("This model's maximum context length is 4096 tokens. However, you requested 9000", 4096),
        ("request (9000 tokens) exceeds the available context size (2048 tokens), try increasing it", 2048),
        ("'max_tokens' is too large: 512. This model's maximum context length is 8192 tokens", 8192),
        ("Your input exceeds the context window of this model.", 10922),
    ],
)
def test_an_overlong_prompt_lowers_the_context(server, model, message, lowered):
    server.queue(fails(400, message))
    with pytest.raises(ContextOverflow, match="too long"):
        ask(model)
    assert model.context_tokens == lowered


def token(text, **rivals):
    top = [{"token": rival, "logprob": math.log(p)} for rival, p in rivals.items()]
    return {"token": text, "logprob": math.log(rivals.get(text, 0.5)), "top_logprobs": top}


@pytest.mark.parametrize(
    ("choices", "tokens", "confidence"),
    [
        ("AB", [token(" B"), token(".")], 0.5),
        ("AB", [token("B", B=0.3, b=0.3, A=0.2, The=0.2)], 0.75),
        (["1", "2", "12"], [token("1", **{"1": 0.8, "2": 0.2}), token("2", **{"2": 0.5, ".": 0.5})], 0.4),
        ("AB", [token("Perhaps")], None),
    ],
)
def test_confidence_is_the_share_among_the_choices(server, model, choices, tokens, confidence):
    server.queue(says("".join(t["token"] for t in tokens), logprobs={"content": tokens}))
    assert ask(model, choices=choices).confidence == pytest.approx(confidence)


def test_without_logprobs_the_answer_stands_and_confidence_is_unknown(server, model):
    server.queue(says(" B.", logprobs=None))
    reply = ask(model, choices="AB")
    assert (reply.text, reply.confidence) == ("B.", None)


def like_openai(body):
    """The complaints of OpenAI's models that reason unless they are told not to."""
    if body.get("top_logprobs", 0) > 5:
        return fails(400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
    for field in ("tools", "temperature", "logprobs"):
        if field in body and body.get("reasoning_effort") != "none":
            return fails(400, f"Unsupported parameter: '{field}' is not supported with this model.")
    return "B"


@pytest.mark.parametrize("options", [{"temperature": 0}, {"choices": "AB"}, {"tools": [{"name": "f"}]}])
def test_reasoning_is_switched_off_for_what_needs_it(server, model, options):
    server.rule = like_openai
    assert (ask(model, **options).text, len(server.requests)) == ("B", 1)


@pytest.mark.parametrize(("name", "effort"), [("tiny", None), ("gpt-6-luna", "none")])
def test_plain_writing_may_reason_except_on_the_default_model(server, name, effort):
    server.queue("Hello.")
    ask(ServerModel(name, base_url=server.url))
    assert server.requests[0].get("reasoning_effort") == effort


@pytest.mark.parametrize(
    "complaint",
    [
        "Unrecognized request argument supplied: reasoning_effort",
        "Budget 0 is invalid. This model only works in thinking mode.",
    ],
)
def test_a_server_that_rejects_the_reasoning_effort_is_not_sent_it_again(server, model, complaint):
    server.rule = lambda body: fails(400, complaint) if "reasoning_effort" in body else "B"
    assert [ask(model, temperature=0).text for _ in range(2)] == ["B", "B"]
    sent = [("reasoning_effort" in body, "temperature" in body) for body in server.requests]
    assert sent == [(True, True), (False, True), (False, True)]


def test_forbidden_logprobs_are_no_fault_of_the_key(server, model):
    forbidden = fails(403, "You are not allowed to request logprobs from this model")
    server.rule = lambda body: forbidden if "logprobs" in body else "B"
    assert ask(model, choices="AB").text == "B"
    server.rule = lambda body: fails(403, "Forbidden")
    with pytest.raises(ModelError, match="OPENAI_API_KEY"):
        ask(model, choices="AB")


def test_an_error_for_reaching_the_output_limit_raises_the_limit(server, model):
    reached = fails(400, "Could not finish the message because max_tokens or model output limit was reached.")
    server.rule = lambda body: reached if body["max_tokens"] < 1000 else "B"
    assert [ask(model, max_tokens=2).text for _ in range(2)] == ["B", "B"]
    assert len(server.requests) == 3
    server.rule = lambda body: reached
    with pytest.raises(ModelError, match="whole allowance"):
        ask(model)


@pytest.mark.parametrize("status", [400, 404])
def test_a_model_of_the_responses_api_alone_is_explained(server, model, status):
    server.queue(
        fails(status, "This model is only supported in v1/responses and not in v1/chat/completions.")
    )
    with pytest.raises(ModelError, match=r'"tiny" does not take chat requests.*Responses API'):
        ask(model)


def test_a_model_whose_tools_alone_need_the_responses_api_does_without_them(server, model):
    said = (
        "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
    )
    server.rule = lambda body: fails(400, said)
    with pytest.raises(NoNativeTools):
        ask(model, tools=[{"name": "f"}])


def counting(written, **more):
    return {"prompt_tokens": 7, "completion_tokens": written, **more}


@pytest.mark.parametrize(
    "cut",
    [
        says("refund", "length", usage=None),
        says("refund " * 9, "length", usage=counting(9, total_tokens=39)),
        says("refund " * 9, "length", usage=counting(32, completion_tokens_details={"reasoning_tokens": 23})),
        says("refund " * 9, "length", reasoning_content="Let me see."),
        says("<think>Let me see.</think>" + "refund " * 9, "length"),
    ],
)
def test_an_answer_that_reasoning_cut_short_is_asked_for_again_with_room(server, model, cut):
    server.queue(cut, "refund_status")
    reply = ask(model, max_tokens=32, choices=["refund", "refund_status"])
    assert (reply.text, reply.cut_short) == ("refund_status", False)
    assert [each["max_tokens"] for each in server.requests] == [32, 32 + server_module.REASONING_TOKENS]


def test_a_choice_that_is_cut_short_again_is_not_taken(server, model):
    server.rule = lambda body: says("1", "length")
    with pytest.raises(ModelError, match="allowance"):
        ask(model, max_tokens=32, choices=["1", "12"])


def test_an_answer_that_is_itself_too_long_is_marked_and_not_asked_for_again(server, model):
    server.queue(says("word " * 8, "length", usage=counting(8, total_tokens=15)))
    assert ask(model, max_tokens=8).cut_short


def test_streamed_text_after_reasoning_waits_until_it_is_known_to_be_whole(server, model):
    thinking = {"choices": [{"delta": {"reasoning_content": "Hm."}}]}
    server.queue(
        streams(thinking, "We open", finish_reason="length"), streams(thinking, "We open", " at six.")
    )
    pieces = []
    assert ask(model, pieces.append).text == "We open at six."
    assert pieces == ["We open", " at six."]


def test_a_reply_that_hidden_reasoning_cut_after_it_was_shown_fails_once(server, model):
    server.rule = lambda body: streams(
        "We open", finish_reason="length" if body["max_tokens"] < 999 else "stop"
    )
    with pytest.raises(ModelError, match="Try again"):
        ask(model, lambda piece: None)
    assert not ask(model, lambda piece: None).cut_short


def test_gemini_has_room_from_the_start_and_its_reasoning_is_counted(server):
    server.queue(streams("Hi.", usage=counting(2, total_tokens=509)))
    reply = ask(ServerModel("gemini-3.6-flash", base_url=server.url), lambda piece: None)
    assert server.requests[0]["max_tokens"] > server_module.REASONING_TOKENS
    assert reply.usage == Usage(1, 7, 502)


class Azure(StandIn):
    def answer(self, method, path, headers, body):
        if path != "/openai/deployments/mine/chat/completions?api-version=2024-10-21":
            return fails(
                404, "The API deployment for this resource does not exist.", code="DeploymentNotFound"
            )
        is_known = headers["api-key"] == "key" if "api-key" in headers else "eyJ" in headers["Authorization"]
        return says("Hello.") if is_known else fails(401)


@pytest.mark.parametrize("key", ["key", "eyJ0.signed.token"])
@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_azure_address_keeps_its_version(ending, key):
    with Azure() as azure:
        url = f"{azure.address}/openai/deployments/mine{ending}?api-version=2024-10-21"
        assert ask(ServerModel("mine", base_url=url, api_key=key)).text == "Hello."
        with pytest.raises(ModelError, match="no model named"):
            ask(ServerModel("other", base_url=url.replace("mine", "other"), api_key=key))
