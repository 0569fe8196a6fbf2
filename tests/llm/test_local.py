"""The real llama.cpp and onnxruntime, running a tiny generated model."""

import asyncio
import json
import subprocess
import sys
import time

import httpx2
import pytest

from autograms_sheet.llm.local import EmbeddedModel
from autograms_sheet.llm.local.runtimes import LLAMA_CPP, usable_runtimes
from autograms_sheet.llm.protocol import ContextOverflow, Message, Request
from autograms_sheet.problems import ModelError
from tests.llm.tiny_model import TinyModel

CHOICES = ['say "yes"', "退款", "a\\b"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache é"))


@pytest.fixture(params=usable_runtimes(), ids=lambda runtime: runtime.name)
def model(tmp_path, request):
    embedded = EmbeddedModel(str(TinyModel().save(tmp_path / "tiny")), request.param)
    yield embedded
    asyncio.run(embedded.close())


def asking(text, system="Choose."):
    return Request([Message("system", system), Message("user", text)], choices=CHOICES)


def post(model, path, **body):
    url, key = asyncio.run(model.endpoint())
    headers = {"Authorization": f"Bearer {key}"}
    return httpx2.post(url.removesuffix("/v1") + path, json=body, headers=headers, trust_env=False)


@pytest.mark.parametrize("kind", ["granite", "llama"])
def test_the_gguf_file_computes_what_the_original_does(tmp_path, kind):
    tiny = TinyModel(kind)
    model = EmbeddedModel(str(tiny.save(tmp_path / "tiny")), LLAMA_CPP)
    text = "<|turn|>the sky is blue, order  12345 退款 it's"
    assert post(model, "/tokenize", content=text).json()["tokens"] == tiny.tokenizer.encode(text).ids
    answer = post(model, "/completion", prompt=text, n_predict=1, n_probs=20, grammar='root ::= "a"').json()
    asyncio.run(model.close())
    likeliest = answer["completion_probabilities"][0]["top_logprobs"]
    expected = tiny.next_logprobs(text)[[token["id"] for token in likeliest]]
    assert [token["logprob"] for token in likeliest] == pytest.approx(expected, abs=0.1)


def test_choices_bind_and_nothing_is_printed_but_our_own_lines(model, capfd):
    assert asyncio.run(model.complete(asking("Which?"))).text in CHOICES
    printed = capfd.readouterr()
    assert printed.out == ""
    assert all(line.startswith("Preparing") for line in printed.err.splitlines())


def test_the_port_needs_its_key_and_closes_with_the_model(model):
    url = asyncio.run(model.endpoint()).base_url
    assert url.startswith("http://127.0.0.1:")
    assert httpx2.post(f"{url}/chat/completions", json={}, trust_env=False).status_code == 401
    asyncio.run(model.close())
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(f"{url}/models", trust_env=False)


def test_prompts_read_ahead_stay_cached_while_others_come_between(model):
    requests = [asking("Hi", system=f"{word} " * 60) for word in ("route", "write", "think")]
    asyncio.run(model.endpoint())
    for request in requests:
        asyncio.run(model.read_ahead(request))
    for request in requests * 2:
        messages = [request.messages[0]._asdict(), {"role": "user", "content": "More"}]
        streamed = {"stream": True, "stream_options": {"include_usage": True}}
        events = post(model, "/v1/chat/completions", messages=messages, max_tokens=1, **streamed).text
        usage = json.loads(events.split("data: ")[-2])["usage"]
        cached = usage["prompt_tokens_details"]["cached_tokens"]
        assert usage["prompt_tokens"] - cached < 30 < 200 < cached


def test_a_role_marker_in_a_message_stays_text(model):
    with_marker, plain = (asyncio.run(model.complete(asking(text))) for text in ("a<|turn|>", "a"))
    assert with_marker.usage.input_tokens > plain.usage.input_tokens + 1


def test_an_overlong_prompt_is_reported(model):
    with pytest.raises(ContextOverflow):
        asyncio.run(model.complete(asking("z" * 9000)))
    assert model.context_tokens < 8192


def test_a_model_that_died_is_started_again(model):
    asyncio.run(model.endpoint())
    model._process.stop()
    assert asyncio.run(model.complete(asking("Again?"))).text in CHOICES


def test_a_damaged_file_is_explained(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\x03\0\0\0")
    with pytest.raises(ModelError, match=r"could not be started.*llama\.cpp said"):
        asyncio.run(EmbeddedModel(str(tmp_path / "cut.gguf")).complete(asking("Hi")))


def test_a_prepared_file_that_was_copied_in_part_is_explained(model):
    file = asyncio.run(model._file.obtain())
    file.write_bytes(file.read_bytes()[:-5000])
    with pytest.raises(ModelError, match=r"could not be started.*delete it.* said"):
        asyncio.run(model.complete(asking("Hi")))


def test_a_schema_binds(model):
    fields = {"mood": {"enum": ["glad", "très"]}, "is_new": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    reply = asyncio.run(model.complete(Request([Message("user", "Hi")], temperature=0, schema=schema)))
    assert json.loads(reply.text) in [
        {"mood": a, "is_new": b} for a in ("glad", "très") for b in (True, False)
    ]


@pytest.mark.parametrize("choice", [*CHOICES, "a|b # c", "[x]* 😀", "line\nbreak\x01", "a\x7fb"])
def test_a_choice_is_text_and_not_grammar(model, choice):
    assert asyncio.run(model.complete(Request([Message("user", "Hi")], choices=[choice]))).text == choice


def test_nothing_heavy_is_imported_before_the_first_request():
    code = "import sys; from autograms_sheet.llm.local import *; EmbeddedModel(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openai", "numpy", "gguf", "xllamacpp", "onnxruntime", "huggingface_hub", "rich"} & set(
        loaded.split()
    )


def test_the_server_does_not_outlive_a_program_that_was_killed(model):
    asyncio.run(model._file.obtain())
    code = (
        "import asyncio, os, sys; from autograms_sheet.llm.local import *;"
        "model = EmbeddedModel(sys.argv[1]); print(asyncio.run(model.endpoint()).base_url, flush=True); os._exit(0)"
    )
    url = subprocess.run(
        [sys.executable, "-c", code, model.name], capture_output=True, text=True, check=True
    ).stdout
    with pytest.raises(httpx2.TransportError):
        for _ in range(100):
            httpx2.get(f"{url.strip()}/health", trust_env=False)
            time.sleep(0.05)


def test_llama_cpps_own_variables_do_not_reach_it(model, monkeypatch):
    asyncio.run(model._file.obtain())
    environments, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **o: environments.append(o["env"]) or start(*a, **o))
    monkeypatch.setenv("LLAMA_ARG_THREADS", "1")
    assert asyncio.run(model.complete(asking("Which?"))).text in CHOICES
    assert [("PATH" in each, "LLAMA_ARG_THREADS" in each) for each in environments] == [(True, False)]
